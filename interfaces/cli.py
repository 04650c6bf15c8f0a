"""The command line. Each command imports what it needs, so that `--help` is instant."""

import atexit
import gc
import signal
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from matlore.errors import MatloreError
from matlore.interfaces import audit_commands, eval_command, memory_commands, upkeep_commands
from matlore.interfaces.options import Json, Yes, ask_consent, emit, report

if TYPE_CHECKING:
    from matlore.agent.result import Result

app = typer.Typer(
    help="A lab partner for computational materials scientists that never makes the same mistake twice.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
memory_commands.app.add_typer(audit_commands.app)
memory_commands.app.add_typer(upkeep_commands.app)
app.add_typer(memory_commands.app, name="memory")
app.add_typer(eval_command.app)


def _parse_pins(given: list[str]) -> dict[str, str]:
    pins: dict[str, str] = {}
    for pin in given:
        key, equals, value = (part.strip() for part in pin.partition("="))
        if not (key and equals and value):
            raise MatloreError(f"--set {pin!r} is not KEY=VALUE. Write it as in --set ecutwfc=80.")
        if pins.setdefault(key.lower(), value) != value:
            raise MatloreError(f"--set gives {key} two values. Keep one.")
    return pins


@app.command()
def run(
    task: Annotated[str, typer.Argument(metavar="TASK", help="A recipe: eos.")],
    structures: Annotated[
        list[str] | None, typer.Argument(metavar="STRUCTURE", help="Cu, Li:fcc, GaAs:zincblende or a file.")
    ] = None,
    engine: Annotated[str | None, typer.Option(metavar="NAME", help="emt (the default) or abacus.")] = None,
    pins: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Pin a setting. It is never changed.")
    ] = None,
    protocol: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use these frozen settings. The first run freezes them.")
    ] = None,
    sandbox: Annotated[str | None, typer.Option(metavar="NAME", help="docker, bubblewrap or process.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the first attempt's plan, and stop.")] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Calculate, repair what goes wrong, and remember it."""
    from matlore.interfaces import display
    from matlore.interfaces.api import Memory, run_with
    from matlore.settings import load_settings

    settings = load_settings(engine=engine, sandbox=sandbox and sandbox.lower())

    def show(result: "Result") -> None:
        if as_json:
            emit(result.model_dump(mode="json"))
        else:
            display.show_result(result, Memory().show)

    with display.Progress(show) as progress:
        results = run_with(
            settings,
            task,
            list(structures or []),
            _parse_pins(pins or []),
            protocol,
            dry_run,
            ask_consent(yes),
            progress,
        )
    raise typer.Exit(any(result.status != "ok" and not result.dry_run for result in results))


@app.command()
def runs(
    run_id: Annotated[str | None, typer.Argument(metavar="RUN", help="A run's id, or its start.")] = None,
    as_json: Json = False,
) -> None:
    """List past runs, or show one with its attempts, its files and what it retrieved."""
    from matlore.agent.lab import Lab
    from matlore.agent.result import Result
    from matlore.interfaces import display
    from matlore.interfaces.api import Memory
    from matlore.settings import load_settings

    lab = Lab(load_settings())
    lab.reclaim()
    results = [lab.runs.result(run_id)] if run_id else lab.runs.results()
    if as_json:
        for line in results:
            emit(line)
    elif run_id:
        memory, result = Memory(), Result.model_validate(results[0])
        display.show_result(result, memory.show, in_full=True)
        display.show_retrieved(result, lambda found: memory.history(found.id)[found.version - 1][0])
    elif results:
        display.show_runs([Result.model_validate(result) for result in results])
    else:
        print("There are no runs yet. Try: matlore run eos Cu")


@app.command()
def install(
    engine: Annotated[str, typer.Argument(metavar="ENGINE", help="abacus, or embeddings")],
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Download an engine and its pseudopotentials, or the embedding model."""
    from matlore.engines.registry import open_engine
    from matlore.settings import load_settings

    if engine.lower() == "embeddings":
        from matlore.memory.embedding import install_model

        settings = load_settings()
        install_model(settings.embedding_model, settings.engines)
        report(as_json, {"embedding_model": settings.embedding_model}, f"{settings.embedding_model} is ready.")
        return
    chosen = open_engine(engine, load_settings())
    downloaded = chosen.missing()
    chosen.install()
    line = {"engine": chosen.name, "version": chosen.version(), "downloaded": downloaded}
    report(as_json, line, f"{chosen.name} {chosen.version()} is ready.")


@app.command()
def doctor(as_json: Json = False) -> None:
    """Check the memory, sandboxes, engines and Prefect server."""
    from matlore.interfaces import display
    from matlore.interfaces.doctor import examine
    from matlore.settings import load_settings

    findings = list(examine(load_settings()))
    if as_json:
        for finding in findings:
            emit(finding.model_dump())
    else:
        display.table((finding.part, finding.state, finding.detail) for finding in findings)
    raise typer.Exit(any(finding.state == "broken" for finding in findings))


@app.command()
def stop(as_json: Json = False) -> None:
    """Stop the local Prefect server. It also stops by itself when idle."""
    from matlore.agent.lab import Lab
    from matlore.flows.server import stop_server
    from matlore.settings import load_settings

    lab = Lab(load_settings())
    lab.reclaim()
    stopped = stop_server(lab.settings.home)
    sentence = "Stopped the Prefect server." if stopped else "No Prefect server of matlore's was running."
    report(as_json, {"stopped": stopped}, sentence)


def main() -> None:
    # Importing the scientific libraries makes millions of lasting objects, which are not worth scanning for garbage.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # A batch system's or a closed terminal's signal cancels in the same good order as Ctrl-C.
    for stop_signal in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop_signal) != signal.SIG_IGN:
            signal.signal(stop_signal, signal.default_int_handler)
    try:
        app(prog_name="matlore")
    except (MatloreError, OSError) as error:
        advice = ". Check that it exists, is writable and has room." * isinstance(error, OSError)
        print(f"matlore: {error}{advice}", file=sys.stderr)
        sys.exit(2)
