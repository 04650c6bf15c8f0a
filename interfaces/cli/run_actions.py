"""This module has the steps of the command `runs`: choosing runs, and each thing that can be done with them."""

import getpass
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import get_args

from matlore.agent.lab import Lab
from matlore.agent.result import Result, Status
from matlore.errors import notify
from matlore.flows.server.orphans import end_orphans
from matlore.interfaces.api import Memory
from matlore.interfaces.cli.display import Progress, announce
from matlore.interfaces.cli.options import emit, report, require_choice
from matlore.interfaces.cli.run_display import progress_with_results, show_result, show_retrieved
from matlore.interfaces.cli.run_table import show_runs
from matlore.memory.ledger.runs import LIVE
from matlore.sharing.exports import FIGURES, export, mixed_settings
from matlore.sharing.stored_results import StoredResults

POLL_SECONDS = 1
# While queued runs wait and nothing runs, the user is asked whether a worker is running.
FIRST_REMINDER_SECONDS = 30
LATER_REMINDER_SECONDS = 600


def end_killed_runs(lab: Lab) -> None:
    """End what killed processes have left, in the store and in Prefect, and name the machines that are silent."""
    lab.reclaim()
    end_orphans(lab.host)
    for machine in sorted(lab.runs.silent_machines()):
        notify(
            f"A command on {machine} has runs, and has fallen silent. It goes on if it was only suspended. "
            "If it was killed, use --cancel and then --retry on its runs."
        )


def _runs_named(lab: Lab, name: str) -> list[str]:
    """List the ids of a batch's runs, or else the one run whose id starts with this name."""
    if batch := lab.runs.ids(batch=name.lower()):
        return batch
    return [lab.runs.result(name)["run_id"]]


def choose_runs(lab: Lab, names: Sequence[str], status: str | None, submitter: str | None) -> list[str]:
    """List the ids of the named runs and batches, or of all runs, that have this status and submitter."""
    if status:
        require_choice("status", status, get_args(Status))
    if names:
        named_ids = [run_id for name in names for run_id in _runs_named(lab, name)]
        run_ids = list(dict.fromkeys(named_ids))
    else:
        run_ids = lab.runs.ids()
    if status:
        with_status = set(lab.runs.ids(status=[status.lower()]))
        run_ids = [run_id for run_id in run_ids if run_id in with_status]
    if submitter is not None:
        run_ids = [result["run_id"] for result in lab.runs.each(run_ids) if result.get("submitted_by") == submitter]
    return run_ids


def without_children(lab: Lab, run_ids: Sequence[str]) -> list[str]:
    """Keep the ids of the runs that a user asked for. A recipe's child is retried and awaited with its parent."""
    return [result["run_id"] for result in lab.runs.each(run_ids) if result.get("batch") or not result.get("parent")]


def names_one_run(lab: Lab, names: Sequence[str], run_ids: Sequence[str]) -> bool:
    """Tell whether the user named a single run. A batch of one is still listed as a batch."""
    if not names or len(run_ids) != 1:
        return False
    batch = lab.runs.result(run_ids[0]).get("batch")
    return list(names) != [batch]


def only_live(lab: Lab, run_ids: Sequence[str]) -> list[str]:
    """Keep the ids of the runs that are queued or running."""
    live = set(lab.runs.live())
    return [run_id for run_id in run_ids if run_id in live]


def has_failure(results: Sequence[Result]) -> bool:
    """Tell whether any of the runs has ended, and is not ok."""
    return any(result.status not in (*LIVE, "ok") for result in results)


def cancel_runs(lab: Lab, run_ids: Sequence[str]) -> None:
    """Cancel those of the runs that have not ended, and say how many they were."""
    cancelled = lab.cancel_all(run_ids, f"It was cancelled by {getpass.getuser()}.")
    message = f"Cancelled {cancelled} of {len(run_ids)}."
    if cancelled < len(run_ids):
        message += " The others had ended."
    notify(message)


def retry_runs(lab: Lab, results: StoredResults) -> StoredResults:
    """Run again those that did not end ok, and return the new results."""
    from matlore.flows.queue import retrying
    from matlore.flows.server.connection import connected

    with connected(lab.settings), Progress(announce) as progress:
        return retrying.retry(lab, results, progress)


def _report_states(lab: Lab, run_ids: Sequence[str], on_state: Callable[[Result], None]) -> list[str]:
    """Report each of these runs that is running or has ended, and return the ids of those that have not ended."""
    live = set(lab.runs.live())
    running = set(lab.runs.ids(status=["running"]))
    started = [run_id for run_id in run_ids if run_id in running or run_id not in live]
    ended = set()
    for result in StoredResults(lab.runs, started):
        on_state(result)
        if result.status not in LIVE:
            ended.add(result.run_id)
    return [run_id for run_id in run_ids if run_id not in ended]


def follow_runs(lab: Lab, run_ids: Sequence[str], *, prints_each: bool, as_json: bool, verbose: bool) -> None:
    """Show how the runs go on until all have ended. With `prints_each`, print each one as it ends."""
    progress = progress_with_results(as_json=as_json, verbose=verbose) if prints_each else Progress(lambda _: None)
    reminder_due = time.monotonic() + FIRST_REMINDER_SECONDS
    with progress:
        while True:
            lab.reclaim()
            run_ids = _report_states(lab, run_ids, progress)
            if not run_ids:
                return
            if lab.runs.ids(status=["running"]):
                reminder_due = time.monotonic() + FIRST_REMINDER_SECONDS
            elif time.monotonic() > reminder_due:
                notify(f"Nothing has taken up the {len(run_ids)} queued yet. Is `matlore serve` or a worker running?")
                reminder_due = time.monotonic() + LATER_REMINDER_SECONDS
            time.sleep(POLL_SECONDS)


def _show_in_full(result: Result, verbose: bool) -> None:
    from matlore.agent.plots import with_plot

    memory = Memory()
    show_result(with_plot(result), memory.show, verbose=verbose, in_full=True)
    show_retrieved(result, memory)


def print_runs(
    lab: Lab, results: Sequence[Result], value: str | None, *, is_one_run: bool, as_json: bool, verbose: bool
) -> None:
    """Print the runs as JSON or as a table, or one run in full."""
    if as_json:
        for result in results:
            emit(result.model_dump(mode="json"))
    elif not results:
        print("No run matches." if lab.runs.has() else "There are no runs yet. Try: matlore run eos Cu")
    elif is_one_run:
        _show_in_full(results[0], verbose)
    else:
        show_runs(results, value)


def export_runs(results: Sequence[Result], path: Path, value: str | None, as_json: bool) -> None:
    """Write the results to a file, and warn of those that should not be compared or trusted."""
    written = export(results, path, value)
    warnings = []
    is_figure = path.suffix.lower() in FIGURES
    if mixed := mixed_settings(results):
        warnings.append(mixed)
    if written < len(results):
        lacking = "no such value" if is_figure else "no structure"
        warnings.append(f"{len(results) - written} runs gave {lacking}, and were left out.")
    doubtful = sum(1 for result in results if result.values and result.status != "ok")
    if doubtful:
        warnings.append(f"{doubtful} of them have values, but did not end ok. --status ok leaves those out.")
    for warning in warnings:
        notify(warning)
    line = {"path": str(path), "results": written, "warnings": warnings}
    report(as_json, line, f"Wrote {written} results to {path}.")
