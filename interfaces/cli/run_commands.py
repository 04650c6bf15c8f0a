"""This module has the commands that start calculations: `run`, `exec` and `submit`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from matlore.errors import notify
from matlore.interfaces.cli.options import (
    CoreHours,
    Json,
    ModelName,
    Verbose,
    Yes,
    ask_consent,
    emit,
    parse_pins,
    text_argument,
    text_option,
)
from matlore.interfaces.cli.pairs import LEGEND, PAIRS

if TYPE_CHECKING:
    from matlore.agent.result import Result
    from matlore.settings import Settings

app = typer.Typer()
TaskName = Annotated[
    str, text_argument("TASK", "A recipe such as eos, deck, a list, a bundle, or a sentence in quotes.")
]
Structures = Annotated[
    list[str] | None, text_argument("STRUCTURE", "Cu, Li:fcc, GaAs:zincblende, a file, or a deck's folder.")
]
EngineName = Annotated[str | None, text_option("NAME", "emt (the default), ml, qe, abacus, vasp, lammps or ase.")]
Pins = Annotated[list[str] | None, text_option("KEY=VALUE", "Pin a setting. It is never changed.", "--set")]
ProtocolName = Annotated[str | None, text_option("NAME", "Use these frozen settings. The first run freezes them.")]
SandboxChoice = Annotated[str | None, text_option("NAME", "docker, bubblewrap or process.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Ask the model although a skill fits, and compare the two.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the first attempt's plan, and stop.")]
Verify = Annotated[str | None, text_option("ENGINE", "Repeat each result on this second engine, such as qe.")]
VerifyDoubtful = Annotated[bool, typer.Option("--verify-doubtful", help="Verify only the results that are not ok.")]
VerifyBest = Annotated[int | None, typer.Option(metavar="N", help="Verify only the best N, by --lowest or --highest.")]
Lowest = Annotated[str | None, text_option("VALUE", "The best have the lowest of this value.")]
Highest = Annotated[str | None, text_option("VALUE", "The best have the highest of this value.")]


def _settings(
    sandbox: str | None, engine: str | None = None, model: str | None = None, core_hours: float | None = None
) -> "Settings":
    from matlore.settings import load_settings

    if sandbox:
        sandbox = sandbox.lower()
    return load_settings(sandbox=sandbox, engine=engine, model=model, max_batch_core_hours=core_hours)


@app.command(epilog=f"\b\n{PAIRS}\n\n{LEGEND}")
def run(
    task: TaskName,
    structures: Structures = None,
    engine: EngineName = None,
    pins: Pins = None,
    protocol: ProtocolName = None,
    model: ModelName = None,
    fresh: Fresh = False,
    sandbox: SandboxChoice = None,
    verify: Verify = None,
    verify_doubtful: VerifyDoubtful = False,
    verify_best: VerifyBest = None,
    lowest: Lowest = None,
    highest: Highest = None,
    dry_run: DryRun = False,
    yes: Yes = False,
    core_hours: CoreHours = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Calculate, repair what goes wrong, and remember it."""
    from matlore.agent.user_input import UserInput, verify_choice
    from matlore.interfaces.api import run_input
    from matlore.interfaces.cli.ask_command import settle_questions
    from matlore.interfaces.cli.run_display import progress_with_results
    from matlore.interfaces.cli.run_table import show_summary

    settings = _settings(sandbox, engine, model, core_hours)
    pinned = parse_pins(pins or [])
    choice = verify_choice(verify, verify_doubtful, verify_best, lowest, highest)
    user_input = UserInput(
        settings, task, structures or [], pinned, protocol, ask_consent(yes), fresh, dry_run, verify=choice
    )
    with progress_with_results(as_json=as_json, verbose=verbose) as progress:
        results = run_input(user_input, progress)
    results = settle_questions(user_input, results, as_json=as_json, verbose=verbose)
    if len(results) > 1 and not (as_json or dry_run):
        show_summary(results, choice)
    is_all_well = all(result.status == "ok" or result.dry_run for result in results)
    raise typer.Exit(0 if is_all_well else 1)


@app.command("exec")
def execute(
    script: Annotated[Path, typer.Argument(metavar="SCRIPT", help="A Python script.")],
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="A folder that it may read.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Run it although pre-flight finds an error.")] = False,
    sandbox: SandboxChoice = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Check a script, run it in the sandbox, judge how it ended, and remember it."""
    from matlore.agent.intake import CheckedRequests
    from matlore.agent.lab import Lab
    from matlore.agent.llm.request import make_script_request
    from matlore.flows.queue.run_queue import run_now
    from matlore.interfaces.cli.run_display import progress_with_results
    from matlore.memory.ledger.home import require_writable

    settings = _settings(sandbox)
    require_writable(settings.home)
    request = make_script_request(settings, script, data, force)
    with progress_with_results(as_json=as_json, verbose=verbose) as progress:
        (result,) = run_now(CheckedRequests(Lab(settings), [request]), progress)
    raise typer.Exit(0 if result.status == "ok" else 1)


def _print_queued(results: Sequence["Result"], as_json: bool) -> None:
    from matlore.interfaces.cli import display

    if as_json:
        for result in results:
            emit(result.model_dump(mode="json"))
        return
    display.table((result.run_id, f"{result.task} {result.structure} on {result.engine}") for result in results)
    print(f"Queued. Follow it with `matlore runs {results[0].batch} --follow`.")


@app.command()
def submit(
    context: typer.Context,
    task: TaskName,
    structures: Structures = None,
    engine: EngineName = None,
    pins: Pins = None,
    protocol: ProtocolName = None,
    model: ModelName = None,
    fresh: Fresh = False,
    sandbox: SandboxChoice = None,
    verify: Verify = None,
    verify_doubtful: VerifyDoubtful = False,
    dry_run: DryRun = False,
    yes: Yes = False,
    core_hours: CoreHours = None,
    verbose: Verbose = False,
    as_json: Json = False,
) -> None:
    """Hand calculations to `matlore serve` or the lab's workers, and return at once."""
    from matlore.agent.user_input import UserInput, verify_choice
    from matlore.flows.queue.accept import accept_input
    from matlore.flows.queue.batches import new_batch
    from matlore.flows.queue.serving import is_served
    from matlore.flows.server.connection import connected
    from matlore.memory.ledger.home import require_writable

    if dry_run:
        run(**context.params)  # A plan is the same wherever it would run. This ends the command.
    settings = _settings(sandbox, engine, model, core_hours)
    require_writable(settings.home)
    pinned = parse_pins(pins or [])
    choice = verify_choice(verify, verify_doubtful)
    user_input = UserInput(
        settings, task, structures or [], pinned, protocol, ask_consent(yes), fresh, is_remote=True, verify=choice
    )
    checked = accept_input(user_input)
    with connected(settings):
        from matlore.flows.queue import dispatch

        results = dispatch.submit_batch(checked, new_batch(settings))
    if not (is_served(settings.home) or os.environ.get("PREFECT_API_URL")):
        notify("It waits in the queue until you start `matlore serve`.")
    _print_queued(results, as_json)
