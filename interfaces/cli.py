"""The command line. Each command imports what it needs, so that `--help` is instant."""

import atexit
import gc
import json
import signal
import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from matlore.errors import MatloreError

if TYPE_CHECKING:
    from matlore.agent.result import Result
    from matlore.memory.records import Record

app = typer.Typer(
    help="A lab partner for computational materials scientists that never makes the same mistake twice.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
memory = typer.Typer(help="Read and add to what the lab knows.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(memory, name="memory")

Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Consent to downloads. Never to a change of physics.")]
RecordId = Annotated[str, typer.Argument(metavar="ID", help="A record's id, or its start.")]


def _emit(line: dict[str, Any]) -> None:
    print(json.dumps(line), flush=True)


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

    def consent(downloads: str) -> None:
        question = f"This needs {downloads}."
        if not (yes or (sys.stdin.isatty() and typer.confirm(f"{question} Download now?", default=True, err=True))):
            raise MatloreError(f"{question} Add --yes to download, or run `matlore install {settings.engine}`.")

    def show(result: "Result") -> None:
        if as_json:
            _emit(result.model_dump(mode="json"))
        else:
            display.show_result(result, Memory().show)

    with display.Progress(show) as progress:
        results = run_with(
            settings, task, list(structures or []), _parse_pins(pins or []), protocol, dry_run, consent, progress
        )
    raise typer.Exit(any(result.status != "ok" and not result.dry_run for result in results))


@app.command()
def runs(
    run_id: Annotated[str | None, typer.Argument(metavar="RUN", help="A run's id, or its start.")] = None,
    as_json: Json = False,
) -> None:
    """List past runs, or show one with its attempts and files."""
    from matlore.agent.lab import Lab
    from matlore.agent.result import Result
    from matlore.interfaces import display
    from matlore.interfaces.api import Memory
    from matlore.settings import load_settings

    lab = Lab(load_settings())
    lab.reclaim()
    results = [lab.runs.result(run_id)] if run_id else lab.runs.results()
    if as_json:
        for result in results:
            _emit(result)
    elif run_id:
        display.show_result(Result.model_validate(results[0]), Memory().show, in_full=True)
    elif results:
        display.show_runs([Result.model_validate(result) for result in results])
    else:
        print("There are no runs yet. Try: matlore run eos Cu")


@app.command()
def install(
    engine: Annotated[str, typer.Argument(metavar="ENGINE", help="abacus")], yes: Yes = False, as_json: Json = False
) -> None:
    """Download an engine and its pseudopotentials."""
    from matlore.engines.registry import open_engine
    from matlore.settings import load_settings

    chosen = open_engine(engine, load_settings())
    downloaded = chosen.missing()
    chosen.install()
    if as_json:
        _emit({"engine": chosen.name, "version": chosen.version(), "downloaded": downloaded})
    else:
        print(f"{chosen.name} {chosen.version()} is ready.")


@app.command()
def doctor(as_json: Json = False) -> None:
    """Check the memory, sandboxes, engines and Prefect server."""
    from matlore.interfaces import display
    from matlore.interfaces.doctor import examine
    from matlore.settings import load_settings

    findings = list(examine(load_settings()))
    if as_json:
        for finding in findings:
            _emit(finding.model_dump())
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
    if as_json:
        _emit({"stopped": stopped})
    else:
        print("Stopped the Prefect server." if stopped else "No Prefect server of matlore's was running.")


def _print_records(records: "list[tuple[Record, dict[str, Any]]]", as_json: bool, if_none: str) -> None:
    """Each record comes with the keys that this command adds to it."""
    from matlore.interfaces import display

    if as_json:
        for record, extra in records:
            _emit(record.model_dump(mode="json") | extra)
    elif records:
        display.table((record.id, record.kind, record.text) for record, _ in records)
    else:
        print(if_none)


@memory.command("list")
def list_records(
    kind: Annotated[str | None, typer.Option(metavar="NAME", help="fact, guardrail, skill or episode.")] = None,
    as_json: Json = False,
) -> None:
    """List the records, the last changed first."""
    from matlore.interfaces.api import Memory

    _print_records([(record, {}) for record in Memory().list(kind)], as_json, "There are no such records yet.")


@memory.command()
def search(
    text: Annotated[list[str], typer.Argument(metavar="TEXT")],
    limit: Annotated[int, typer.Option(metavar="N", min=1)] = 10,
    as_json: Json = False,
) -> None:
    """Find records by their words."""
    from matlore.interfaces.api import Memory

    hits = Memory().search(" ".join(text), limit)
    found = [(hit.record, {"score": hit.score, "signals": hit.signals}) for hit in hits]
    _print_records(found, as_json, "No record has any of these words.")


@memory.command()
def add(text: Annotated[list[str], typer.Argument(metavar="TEXT")], as_json: Json = False) -> None:
    """Store a fact in your own words."""
    from matlore.interfaces.api import Memory

    _print_records([(Memory().add(" ".join(text)), {})], as_json, "")


@memory.command()
def show(record_id: RecordId, as_json: Json = False) -> None:
    """Show one record with its scope, evidence and provenance."""
    from matlore.interfaces import display
    from matlore.interfaces.api import Memory

    record = Memory().show(record_id)
    if as_json:
        _emit(record.model_dump(mode="json"))
    else:
        display.show_record(record)


@memory.command()
def history(record_id: RecordId, as_json: Json = False) -> None:
    """Show every version of a record, and why it was made."""
    from matlore.interfaces import display
    from matlore.interfaces.api import Memory

    versions = Memory().history(record_id)
    if as_json:
        _print_records([(record, {"reason": reason}) for record, reason in versions], as_json, "")
    else:
        display.table((f"v{record.version}", f"{reason}\n{record.text}") for record, reason in versions)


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
