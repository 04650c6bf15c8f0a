"""`matlore install mattools` and `matlore eval mattools`."""

import tempfile
import threading
from contextlib import closing
from pathlib import Path

from matlore.agent.scripts.environment import isolating_sandbox
from matlore.engines.downloads import is_complete
from matlore.errors import MatloreError, nearest
from matlore.evaluation.mattools import data as mattools
from matlore.evaluation.mattools.replay import Summary, replay
from matlore.flows.cores import Cores
from matlore.interfaces import display
from matlore.interfaces.options import ask_consent, emit, report
from matlore.memory.records import new_id
from matlore.sandbox.choice import open_sandbox
from matlore.settings import Settings, load_settings


def _install_environment(settings: Settings) -> None:
    with display.err.status("Building MatTools' environment"):
        mattools.install_environment(settings)


def install(data: Path | None, as_json: bool) -> None:
    mattools.install_data(settings := load_settings(), data)
    _install_environment(settings)
    report(as_json, {"environment": str(mattools.environment_of(settings))}, "MatTools is ready.")


def _progress(done: int, total: int) -> None:
    display.err.print(f"{done} of {total} scripts run")


def _show(summary: Summary) -> None:
    rows = [(outcome, count, summary.flagged_by_outcome[outcome]) for outcome, count in summary.outcomes.items()]
    display.table(rows, ["outcome", "answers", "flagged beforehand"])
    display.say(
        f"\n{summary.subtasks_correct} of {summary.subtasks_total} subtasks are correct, and "
        f"{summary.subtasks_correct_repaired} after repair, which made {summary.made_worse} answers worse. "
        f"{summary.not_gradable} answers are to questions that cannot be graded."
    )


def evaluate(path: Path, folder: Path | None, only: list[str], yes: bool, as_json: bool) -> None:
    data = mattools.load_data(settings := load_settings(), folder)
    for name in (name for name in only if name not in data.rules):
        raise MatloreError(f"MatTools has no question {name!r}.{nearest(name, data.rules) or ' Correct --only.'}")
    answers = [answer for answer in mattools.read_answers(path, data) if answer.question in only or not only]
    if not answers:
        raise MatloreError(f"{path} has no answers{' to those questions' * bool(only)}. Name another file.")
    name = isolating_sandbox(settings)
    if not is_complete(mattools.environment_of(settings)):
        ask_consent(yes)("MatTools' Python packages (1.2 GB)")
        _install_environment(settings)
    display.err.print(f"Checking and running {len(answers)} answers")
    with (
        tempfile.TemporaryDirectory(prefix="replay-", dir=settings.home) as scratch,
        closing(open_sandbox(name, settings, new_id("run"))) as sandbox,
    ):
        run_jobs = Cores(settings.home, settings.cores, sandbox, threading.Event()).run
        verdicts, summary = replay(settings, data, answers, run_jobs, Path(scratch), _progress)
    if as_json:
        for line in (*verdicts, summary):
            emit(line.model_dump())
    else:
        _show(summary)
