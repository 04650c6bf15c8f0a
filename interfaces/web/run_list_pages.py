"""Serves the list of runs, and compares, exports or cancels several of them."""

import io
import tempfile
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, HTTPException, Query, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from matlore.errors import MatloreError
from matlore.interfaces.web.form_pages import form_values
from matlore.interfaces.web.run_filter import RunListFilter
from matlore.interfaces.web.site import PAGE, CurrentSite, PageNumber, WebState
from matlore.memory.ledger.runs import LIVE
from matlore.sharing.comparison import Comparison
from matlore.sharing.exports import export
from matlore.sharing.run_rows import RunRow
from matlore.sharing.stored_results import StoredResults

router = APIRouter()
Filter = Annotated[RunListFilter, Depends()]
MOST_COMPARED = 2000
ROWS_COMPARED = 200  # The table shows this many. The figure and the export have all.
VALUES_COMPARED = 4
MOST_CHOICES = 40  # In a filter's list. Each sentence counts as a task of its own.
MEDIA_TYPES = {"png": "image/png", "pdf": "application/pdf"}


def _list_values(site: WebState, chosen: RunListFilter, page: int) -> dict[str, object]:
    site.lab.reclaim()
    every = site.server.run_rows.by_id().values()
    rows = chosen.apply(every)
    choices = {}
    for name, attribute in [("task", "task"), ("engine", "engine"), ("status", "status"), ("by", "submitted_by")]:
        commonest = Counter(getattr(row, attribute) for row in every).most_common(MOST_CHOICES)
        choices[name] = sorted({*dict(commonest), getattr(chosen, name)} - {""})
    return {
        "rows": rows[(page - 1) * PAGE : page * PAGE + 1],
        "total": len(rows),
        "unfinished": sum(row.status in LIVE for row in rows),
        "has_picture": bool(chosen.batch) and 1 < sum(bool(row.values) for row in rows) <= MOST_COMPARED,
        "has_runs": bool(every),
        "chosen": chosen,
        "choices": choices,
        "page": page,
    }


@router.get("/")
def home(site: CurrentSite, page: PageNumber = 1) -> HTMLResponse:
    """List the latest runs, below the form that submits one."""
    return site.page("home", draft="", **_list_values(site, RunListFilter(), page), **form_values(site))


@router.get("/runs")
def runs(site: CurrentSite, chosen: Filter, page: PageNumber = 1) -> HTMLResponse:
    """List the runs that pass the filters."""
    return site.page("runs", **_list_values(site, chosen, page))


def _chosen_rows(site: CurrentSite, chosen: Filter, run: Annotated[list[str] | None, Query()] = None) -> list[RunRow]:
    """Return the runs that were ticked or, if none was, all that pass the filters."""
    rows = site.server.run_rows.by_id()
    if not run:
        return chosen.apply(rows.values())
    for run_id in set(run) - rows.keys():
        raise HTTPException(404, f"There is no run {run_id[:40]!r}.")
    return [rows[run_id] for run_id in dict.fromkeys(run)]


ChosenRows = Annotated[list[RunRow], Depends(_chosen_rows)]


def _comparison(rows: list[RunRow]) -> Comparison:
    if not 0 < len(rows) <= MOST_COMPARED:
        raise MatloreError(
            f"A comparison takes 1 to {MOST_COMPARED:,} runs, and these are {len(rows):,}. Tick some, or filter them."
        )
    return Comparison(rows)


@router.get("/compare")
def compare(site: CurrentSite, rows: ChosenRows, value: str = "", against: str = "") -> HTMLResponse:
    """Show runs side by side, with the settings in which they differ."""
    comparison = _comparison(rows)
    shown = [comparison.chosen_value(value)] if comparison.value_names else []
    main = {name for row in rows for name in row.main_values}
    shown += [name for name in comparison.value_names if name in main and name not in shown]
    return site.page(
        "compare", comparison=comparison, shown=shown[:VALUES_COMPARED], against=against, most=ROWS_COMPARED
    )


@router.get("/compare.{ending}")
def compare_figure(rows: ChosenRows, ending: Literal["png", "pdf"], value: str = "", against: str = "") -> Response:
    """Send the figure of a comparison."""
    comparison = _comparison(rows)
    axis = against if against in comparison.numeric_settings() else None
    image = io.BytesIO()
    comparison.figure(comparison.chosen_value(value), axis).savefig(image, format=ending, dpi=150)
    return Response(image.getvalue(), media_type=MEDIA_TYPES[ending])


@router.get("/export.{ending}")
def export_runs(site: CurrentSite, rows: ChosenRows, ending: Literal["csv", "json", "db"]) -> Response:
    """Send runs as a table, as JSON or as an ASE database."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, f"runs.{ending}")
        export(StoredResults(site.lab.runs, [row.run_id for row in rows]), path)
        content = path.read_bytes()
    saving = {"Content-Disposition": f'attachment; filename="{path.name}"'}
    return Response(content, media_type="application/octet-stream", headers=saving)


@router.post("/batches/{batch}/cancel")
def cancel_batch(site: CurrentSite, batch: str) -> RedirectResponse:
    """Cancel those runs of a batch that have not ended."""
    if not site.lab.runs.has_batch(batch):
        raise HTTPException(404, "There is no such batch.")
    site.lab.cancel_all(site.lab.runs.ids(batch=batch), f"It was cancelled by {site.user}.")
    return RedirectResponse(f"/runs?batch={batch}", 303)
