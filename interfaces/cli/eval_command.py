"""Implements `matlore eval`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from matlore.errors import Cancelled, MatloreError, notify
from matlore.interfaces.cli.options import Json, ModelName, Yes, ask_consent, emit, text_option

if TYPE_CHECKING:
    from matlore.evaluation.options import EvaluationOptions
    from matlore.evaluation.reports import Report, ScoredRound

app = typer.Typer()


def _locomo(data: Path | None, only: str | None, as_json: bool) -> None:
    from matlore.evaluation import locomo
    from matlore.interfaces.cli import display
    from matlore.settings import load_settings

    if not data:
        raise MatloreError(f"LoCoMo's data does not ship with matlore. {locomo.ADVICE}")
    recalls = locomo.evaluate(data, load_settings(), only, display.err.print)
    if as_json:
        for recall in recalls:
            emit(recall.model_dump())
    else:
        rows = [(recall.configuration, f"{recall.recall_at_10:.3f}", recall.questions) for recall in recalls]
        display.table(rows, ["configuration", "recall@10", "questions"])


def _names(given: str | None) -> list[str]:
    return [name.strip() for name in re.split(r"[,;]", given or "") if name.strip()]


def _show(report: "Report", home: Path) -> None:
    from matlore.evaluation.reports import Table
    from matlore.interfaces.cli import display

    for part in report.overview(home):
        if not isinstance(part, Table):
            print(part)
        elif part.rows:
            display.table(part.rows, part.header)
            print()


def _run_rounds(options: "EvaluationOptions", *, restart: bool, yes: bool, as_json: bool) -> None:
    from matlore.evaluation.kinds import prepare_evaluation
    from matlore.evaluation.reports import PLOT, REPORT
    from matlore.flows.server.connection import connected
    from matlore.interfaces.cli import display

    def on_round(scored: "ScoredRound") -> None:
        display.err.print(scored.summary)
        if as_json:
            emit(scored.model_dump(mode="json"))

    ongoing = prepare_evaluation(options, ask_consent(yes))
    if options.data and options.suite.lower() != "mattools":
        notify(f"{ongoing.report.suite_name} has its own reference values, so --data is not read.")
    with connected(ongoing.settings), display.Progress(display.announce) as progress:
        from matlore.flows.evaluation import FROM_COMMAND_LINE, FromCommandLine, evaluation

        FROM_COMMAND_LINE.set(FromCommandLine(ongoing, progress, on_round))
        report = evaluation(  # Prefect's UI shows these parameters.
            options.suite,
            cases=list(options.cases),
            engine=options.engine,
            model=options.model,
            arms=list(options.arms),
            rounds=options.rounds,
            snapshot=options.snapshot,
            restart=restart,
            yes=yes,
            teachers=list(options.teachers),
            shuffle=options.shuffle,
        )
    if not as_json:
        _show(report, ongoing.settings.home)
    for sentence in report.regression:
        notify(sentence)
    console = display.err if as_json else display.out
    console.print(f"{ongoing.folder} holds {REPORT}, {PLOT} and every run", soft_wrap=True)
    if report.has_failed_runs:
        raise typer.Exit(1)


@app.command("eval")
def evaluate(
    suite: Annotated[
        str, typer.Argument(metavar="SUITE", help="new-crystals, sol27lc, emt-metals, locomo, mattools or a file.")
    ],
    rounds: Annotated[int | None, typer.Option(metavar="N", help="How often to take the suite. Most take 2.")] = None,
    only: Annotated[str | None, text_option("A,B", "Only these cases, or configurations.")] = None,
    engine: Annotated[str | None, text_option("NAME", "By default, the suite's own.")] = None,
    model: ModelName = None,
    arms: Annotated[
        str | None, text_option("A,B", "memory, none, fixed. For mattools: bare, sandbox, memory, full.")
    ] = None,
    snapshot: Annotated[str | None, text_option("NAME", "Start from a copy of this snapshot, or of `now`.")] = None,
    shuffle: Annotated[int | None, typer.Option(metavar="SEED", help="Take the cases in a random order.")] = None,
    restart: Annotated[bool, typer.Option("--restart", help="Do not resume an interrupted evaluation.")] = False,
    data: Annotated[Path | None, typer.Option(metavar="PATH", help="The data of locomo or mattools.")] = None,
    replay: Annotated[Path | None, typer.Option(metavar="FILE", help="For mattools: recorded answers.")] = None,
    teachers: Annotated[
        str | None, text_option("A,B", "For mattools: models evaluated before, whose memories it gets.")
    ] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Measure the memory on a suite, round by round. The lab's own memory is not touched."""
    from matlore.evaluation.options import EvaluationOptions

    is_mattools = suite.lower() == "mattools"
    has_round_flags = bool(engine or model or arms or snapshot or shuffle is not None or rounds not in (None, 1))
    if is_mattools and (engine or (replay and (has_round_flags or teachers))):
        raise MatloreError("mattools takes no engine, and with --replay only --data and --only. Leave out the rest.")
    if not is_mattools and (replay or teachers):
        raise MatloreError(f"Only mattools takes --replay and --teachers. Leave them out for {suite}.")
    if replay:
        from matlore.interfaces.cli.mattools_command import replay_answers

        replay_answers(replay, data, _names(only), yes, as_json)
        return
    if suite.lower() == "locomo":
        if has_round_flags:
            raise MatloreError("locomo runs no calculation, and has one round. Give it only --data and --only.")
        _locomo(data, only, as_json)
        return
    options = EvaluationOptions(
        suite=suite,
        rounds=rounds,
        cases=_names(only),
        arms=_names(arms),
        engine=engine,
        model=model,
        snapshot=snapshot,
        teachers=_names(teachers),
        data=data,
        shuffle=shuffle,
    )
    try:
        _run_rounds(options, restart=restart, yes=yes, as_json=as_json)
    except Cancelled:
        raise MatloreError("One of its runs was cancelled. The same command goes on from there.") from None
