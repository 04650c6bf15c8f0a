"""This module has the commands that show the lab's work to people and to other programs: `ui`, `report` and `mcp`."""

import contextlib
import secrets
from pathlib import Path
from typing import Annotated

import typer

from matlore.errors import MatloreError, notify
from matlore.interfaces.cli.labs import open_lab, read_lab
from matlore.interfaces.cli.options import Json, report, text_argument

app = typer.Typer()
TOKEN_BYTES = 24


@app.command()
def ui(
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="By default, any free one.")] = 0,
    as_json: Json = False,
) -> None:
    """Serve the web pages on this machine: runs, the memory, its review queue, and evaluations."""
    from matlore.interfaces.web.app import application, listening, serve

    lab = open_lab()
    token = secrets.token_urlsafe(TOKEN_BYTES)
    listener = listening(port)
    pages = application(lab, token)
    _, port = listener.getsockname()
    url = f"http://127.0.0.1:{port}/?token={token}"
    report(as_json, {"url": url, "token": token}, f"Open {url}\nCtrl-C ends this, and runs go on.")
    with contextlib.suppress(KeyboardInterrupt):
        serve(pages, listener)


def _report_path(output: Path | None, run_id: str) -> Path:
    """Choose the report's file. Only an earlier report of the same run may be replaced."""
    path = (output or Path()).expanduser().resolve()
    if path.is_dir():
        path = path / f"{run_id}.html"
    if path.exists() and run_id.encode() not in path.read_bytes():
        raise MatloreError(f"{path} exists, and is no report of this run. Choose another --output.")
    return path


def _bundle_path(report_path: Path) -> Path:
    path = report_path.with_suffix(".zip")
    if path.exists() or path == report_path:
        raise MatloreError(f"{path} exists already, or is the report's own name. Choose another --output.")
    return path


@app.command("report")
def write_report(
    run_id: Annotated[str, text_argument("RUN", "A run's id, or its start.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", metavar="FILE", help="By default, RUN.html.")] = None,
    bundle: Annotated[bool, typer.Option("--bundle", help="Also a zip file that `matlore run` repeats.")] = False,
    as_json: Json = False,
) -> None:
    """Write a run as one HTML file, and print its methods paragraph."""
    from matlore.interfaces.web.rendering import report_of
    from matlore.memory.ledger.runs import LIVE
    from matlore.sharing.bundles import write_bundle
    from matlore.sharing.past_runs import past_run, stored_result
    from matlore.whole_files import write_whole

    lab = read_lab()
    result = stored_result(lab, run_id)
    if result.status in LIVE:
        raise MatloreError(f"{result.run_id} has not ended. Wait for it with `matlore runs {result.run_id} --wait`.")
    past = past_run(lab, result)
    page = report_of(past)
    path = _report_path(output, str(result.run_id))
    bundle_path = _bundle_path(path) if bundle else None
    path.parent.mkdir(parents=True, exist_ok=True)
    line = {"run_id": result.run_id, "path": str(path), "bundle": None, "methods": past.methods}
    written = str(path)
    if bundle_path:
        licensed_files = write_bundle(lab, result, bundle_path, page)
        for name in licensed_files:
            notify(f"{name} is licensed, and was left out of the bundle.")
        line["bundle"] = str(bundle_path)
        written += f" and {bundle_path}"
    write_whole(path, page.encode())
    report(as_json, line, f"{past.methods}\n\nWrote {written}.")


@app.command()
def mcp(
    skill: Annotated[Path | None, typer.Option(metavar="DIR", help="Only write the Agent Skill into DIR.")] = None,
    as_json: Json = False,
) -> None:
    """Give an agent host the lab's memory and engines, over standard input and output."""
    from matlore.interfaces.mcp import server_for, write_skill

    if skill:
        path = write_skill(skill.expanduser())
        report(as_json, {"path": str(path)}, f"Wrote {path}.")
        return
    with contextlib.suppress(KeyboardInterrupt):
        server_for(open_lab()).run()
