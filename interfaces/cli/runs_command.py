"""This module has the command `runs`, which lists, shows, follows, cancels, retries and exports runs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from matlore.errors import MatloreError, notify
from matlore.interfaces.cli.labs import require_memory
from matlore.interfaces.cli.options import CoreHours, Json, Verbose, text_argument, text_option

if TYPE_CHECKING:
    from matlore.agent.lab import Lab

app = typer.Typer()


def _require_clear_choice(*, cancel: bool, retry: bool, has_chosen_runs: bool) -> None:
    if not (cancel or retry):
        return
    if (cancel and retry) or not has_chosen_runs:
        raise MatloreError("Give either --cancel or --retry, and say which runs: by their ids, --status or --by.")


def _open_lab(core_hours: float | None, *, will_run: bool, will_export: bool) -> "Lab":
    """Open the lab, without making a home of a mistyped folder."""
    from matlore.agent.lab import Lab, for_reading
    from matlore.memory.ledger.home import require_writable
    from matlore.settings import load_settings

    settings = load_settings(max_batch_core_hours=core_hours)
    if will_run:
        require_writable(settings.home)
    if will_export:
        require_memory(settings, "nothing was exported")
    return Lab(for_reading(settings))


@app.command()
def runs(
    named: Annotated[list[str] | None, text_argument("RUN", "A run's id or its start, or a batch's id.")] = None,
    status: Annotated[str | None, text_option("STATUS", "Only those in this state.", "--status")] = None,
    by: Annotated[str | None, text_option("NAME", "Only those that this person submitted.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Show each as it goes on, until all end.")] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Return once all have ended; with 1 unless all are ok.")] = False,
    cancel: Annotated[bool, typer.Option("--cancel", help="Stop those that have not ended.")] = False,
    retry: Annotated[bool, typer.Option("--retry", help="Run again those that did not end ok.")] = False,
    core_hours: CoreHours = None,
    export: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a .csv, .json, .db or .png.")] = None,
    value: Annotated[str | None, text_option("NAME", "The value that the table or a figure shows.", "--value")] = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """List runs, or show one. Follow, wait for, cancel, retry or export them."""
    from matlore.interfaces.cli import run_actions
    from matlore.sharing.exports import check_target
    from matlore.sharing.stored_results import StoredResults

    names = named or []
    value = value.strip().lower() if value else None
    _require_clear_choice(cancel=cancel, retry=retry, has_chosen_runs=bool(names or status or by))
    if export:
        export = export.expanduser()
        check_target(export)
    lab = _open_lab(core_hours, will_run=retry, will_export=export is not None)
    run_actions.end_killed_runs(lab)
    run_ids = run_actions.choose_runs(lab, names, status, by)
    is_one_run = run_actions.names_one_run(lab, names, run_ids)
    if follow and not (names or status or retry):
        run_ids = run_actions.only_live(lab, run_ids)
    if not names and (follow or wait or cancel or retry or export):
        run_ids = run_actions.without_children(lab, run_ids)
    if cancel:
        run_actions.cancel_runs(lab, run_ids)
    results = StoredResults(lab.runs, run_ids)
    if retry:
        results = run_actions.retry_runs(lab, results)
    if follow or wait:
        prints_each = follow and not export
        run_actions.follow_runs(lab, results.ids, prints_each=prints_each, as_json=as_json, verbose=verbose)

    if export:
        run_actions.export_runs(results, export, value, as_json)
    elif not follow:
        run_actions.print_runs(lab, results, value, is_one_run=is_one_run, as_json=as_json, verbose=verbose)
    elif not results:
        notify("Nothing is queued or running.")
    has_waited = follow or wait or retry
    raise typer.Exit(1 if has_waited and run_actions.has_failure(results) else 0)
