"""Serves the page of evaluations: whether the memory helped in each, case by case."""

import re
from itertools import islice

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse

from matlore.evaluation.kinds import REPORT_KINDS
from matlore.evaluation.reports import PLOT
from matlore.interfaces.web.site import CurrentSite

router = APIRouter()
MOST_SHOWN = 12  # Of each kind.
EVALUATION_ID = re.compile(r"[0-9a-f-]{1,40}")


@router.get("/evaluations")
def evaluations(site: CurrentSite) -> HTMLResponse:
    """Show the newest evaluations that have finished a round."""
    shown = []
    for kind in REPORT_KINDS:
        newest = islice(kind.read_all(site.lab.settings.home), MOST_SHOWN)
        shown += [report for report in newest if report.rounds]
    return site.page("evaluations", shown=shown)


@router.get("/evaluations/{name}.png")
def curves(site: CurrentSite, name: str) -> Response:
    """Send the plot of one evaluation."""
    if EVALUATION_ID.fullmatch(name):
        for kind in REPORT_KINDS:
            path = site.lab.settings.home / kind.FOLDER / name / PLOT
            if path.is_file():
                return Response(path.read_bytes(), media_type="image/png")
    raise HTTPException(404, "This evaluation has no plot yet.")
