"""Serves one run, with its plot, its report and its files."""

import os
import re
import shutil
import tempfile
import time
from pathlib import Path

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import FileResponse, HTMLResponse, PlainTextResponse, RedirectResponse
from starlette.background import BackgroundTask

from matlore.agent.plots import plot_image
from matlore.agent.result import Result
from matlore.errors import MatloreError
from matlore.flows.server.local_server import running_server
from matlore.interfaces.web import run_files
from matlore.interfaces.web.rendering import report_of
from matlore.interfaces.web.site import CurrentSite
from matlore.memory.ledger.runs import LIVE
from matlore.redaction import without_secrets
from matlore.sharing.past_runs import past_run, stored_result
from matlore.tasks.registry import task_names

router = APIRouter()
SHOWN_CHARACTERS = 2_000_000


def _result(site: CurrentSite, run_id: str) -> Result:
    try:
        return stored_result(site.lab, run_id)
    except MatloreError as error:
        raise HTTPException(404, str(error)) from None


def _prefect_page(site: CurrentSite, result: Result) -> str | None:
    """Return the address of the run in Prefect's UI, on the user's server or else on matlore's own."""
    root = os.environ.get("PREFECT_UI_URL")
    if not root:
        root = re.sub(r"(?<=//)[^/]*@|/api/?$", "", os.environ.get("PREFECT_API_URL", ""))  # Without any password.
    if not root:
        server = running_server(site.lab.settings.home)
        root = server.url if server else None
    if not (root and result.flow_run_id):
        return None
    return f"{root}/runs/flow-run/{result.flow_run_id}"


@router.get("/runs/{run_id}")
def run(site: CurrentSite, run_id: str) -> HTMLResponse:
    """Show one run, with the runs that it asked for."""
    site.lab.reclaim()
    result = _result(site, run_id)
    rows = site.server.run_rows.by_id()
    row = rows[str(result.run_id)]
    started_by_it = [other.run_id for other in reversed(rows.values()) if other.parent == result.run_id]
    child_ids = dict.fromkeys([*result.children, *result.recipe_runs, *started_by_it])
    is_drawable = Path(str(result.folder), "plot.json").is_file() or Path(result.files.get("plot", "")).is_file()
    return site.page(
        "run",
        run=result,
        row=row,
        past=past_run(site.lab, result),
        children=[rows[child_id] for child_id in child_ids if child_id in rows],
        batch_size=sum(other.batch == result.batch for other in rows.values()) if result.batch else 0,
        jobs=run_files.listed_jobs(result),
        files=run_files.result_files(result),
        table=run_files.start_of_table(result),
        plot=f"/runs/{result.run_id}/plot.png" if result.status not in LIVE and is_drawable else None,
        prefect=_prefect_page(site, result),
        is_recipe=result.task in task_names(),
        seconds_since=time.time() - row.submitted,
    )


@router.get("/runs/{run_id}/plot.png")
def plot(site: CurrentSite, run_id: str) -> Response:
    """Send a run's plot."""
    result = _result(site, run_id)
    # A run writes the plot's data just before it stores its values, and the plot needs both.
    image = None if result.status in LIVE else plot_image(result)
    if not image:
        raise HTTPException(404, "This run has no plot on this machine.")
    return Response(image, media_type="image/png")


@router.get("/runs/{run_id}/report.html")
def report(site: CurrentSite, run_id: str) -> HTMLResponse:
    """Send a run's report, to be saved as a file."""
    result = _result(site, run_id)
    saving = {"Content-Disposition": f'attachment; filename="{result.run_id}.html"'}
    return HTMLResponse(report_of(past_run(site.lab, result)), headers=saving)


@router.get("/runs/{run_id}/files.zip")
def all_files(site: CurrentSite, run_id: str) -> FileResponse:
    """Send a run's whole folder."""
    folder = Path(str(_result(site, run_id).folder))
    scratch = tempfile.mkdtemp(prefix="matlore-")
    path = Path(scratch, f"{folder.name}.zip")
    try:
        run_files.write_zip(folder, path)
    except BaseException:
        shutil.rmtree(scratch)
        raise
    return FileResponse(path, filename=path.name, background=BackgroundTask(shutil.rmtree, scratch))


@router.get("/runs/{run_id}/files/{name:path}")
def file_of_run(site: CurrentSite, run_id: str, name: str) -> PlainTextResponse:
    """Send one of a run's files. It is always sent as text."""
    is_inside = "\0" not in name and not {"", ".."} & set(name.split("/"))
    folder = Path(str(_result(site, run_id).folder))
    text = run_files.text_of(folder, name) if is_inside else ""
    if not text and is_inside and run_files.is_empty_file(folder, name):
        return PlainTextResponse("[This file is empty.]")
    if not text:
        raise HTTPException(404, "This file is too large to show, is on another machine, or is not one of the run's.")
    if len(text) > SHOWN_CHARACTERS:
        text = f"[Only its end is shown.]\n{text[-SHOWN_CHARACTERS:]}"
    return PlainTextResponse(without_secrets(text))


@router.post("/runs/{run_id}/cancel")
def cancel(site: CurrentSite, run_id: str) -> RedirectResponse:
    """Cancel a run."""
    whole_id = str(_result(site, run_id).run_id)
    site.lab.cancel(whole_id, f"It was cancelled by {site.user}.")
    return RedirectResponse(f"/runs/{whole_id}", 303)
