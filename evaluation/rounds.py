"""One evaluation: its folder, its scratch memories, and its rounds, which can be taken up again at any case."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

from filelock import FileLock, Timeout
from pydantic import ValidationError

from matlore.agent.lab import Lab
from matlore.agent.request import Method, Request
from matlore.agent.result import Result
from matlore.errors import Cancelled, notify
from matlore.evaluation.design import Design
from matlore.evaluation.grading import Arm, Round, grade_round
from matlore.memory import audit
from matlore.memory.consolidation import STEPS
from matlore.memory.embedding import NO_MODEL
from matlore.memory.records import new_id
from matlore.memory.runs import LIVE
from matlore.records import Frozen
from matlore.settings import Mechanism, Settings

# Takes requests to their end in a lab, whose run store then has the results.
RunCases = Callable[[Lab, Method, Sequence[Request]], object]
REPORT = "report.json"


class Report(Frozen):
    evaluation: str
    design: Design
    rounds: list[Round] = []
    finished: bool = False
    regression: list[str] = []  # How it fell below the last one, and what changed between them.


def folder_of(home: Path, evaluation: str) -> Path:
    return home / "evaluations" / evaluation


def reports(home: Path) -> Iterator[Report]:
    """The newest first."""
    for path in sorted((home / "evaluations").glob(f"*/{REPORT}"), reverse=True):
        try:
            yield Report.model_validate_json(path.read_bytes())
        except ValidationError:
            notify(f"{path} is damaged or from a newer matlore, and is passed over.")


class Evaluation:
    def __init__(self, settings: Settings, report: Report) -> None:
        self.settings, self.report, self.design = settings, report, report.design
        self.folder = folder_of(settings.home, report.evaluation)

    def save(self, **changed: object) -> None:
        self.report = self.report.model_copy(update=changed)
        (partial := self.folder / f"{REPORT}.part").write_text(self.report.model_dump_json(indent=1), encoding="utf-8")
        partial.replace(self.folder / REPORT)

    @property
    def steps(self) -> list[tuple[Arm, int]]:
        """A control learns nothing, so it runs once."""
        rounds = self.design.rounds
        return [(arm, n) for arm in self.design.arms for n in range(1, (rounds if arm == "memory" else 1) + 1)]

    def _lab(self, arm: Arm) -> Lab:
        scratch = {"home": self.folder / arm, "qdrant_url": None, "neo4j_url": None, "starter_memory": False}
        forgetful = (
            {"memory_off": frozenset(get_args(Mechanism)), "embedding_model": NO_MODEL} if arm != "memory" else {}
        )
        unrepaired = {"max_attempts": 1} if arm == "fixed" else {}
        lab = Lab(self.settings.model_copy(update=scratch | forgetful | unrepaired), host=self.settings.home)
        if arm == "memory" and self.design.start:
            with Lab(self.settings).ledger.view() as source, lab.ledger.transaction() as ledger:
                audit.copy_history(source, ledger, self.design.start)
        return lab

    def _ended(self, lab: Lab) -> dict[str, Result]:
        """The results of the round under way. Each was stored with what it taught, so none is taught twice."""
        graded = {case.run_id for done in self.report.rounds for case in done.cases}
        results = (Result.model_validate(stored) for stored in lab.runs.results() if stored["run_id"] not in graded)
        return {result.structure: result for result in results if result.status not in (*LIVE, "cancelled")}

    def run_round(self, arm: Arm, number: int, run_cases: RunCases) -> Round:
        for done in self.report.rounds:
            if (done.arm, done.round) == (arm, number):
                return done
        lab, method, cases = self._lab(arm), self.design.method(arm, self.settings), self.design.suite.cases
        lab.abandon_runs()  # This process holds the evaluation's lock, so no other is running them.
        ended = self._ended(lab)
        if waiting := [self.design.request(arm, case, method) for case in cases if case.name not in ended]:
            run_cases(lab, method, waiting)
            ended = self._ended(lab)
        if len(ended) < len(cases):
            raise Cancelled
        if arm == "memory":
            self._end_round(lab, f"round-{number}")
        ran = [(case, ended[case.name]) for case in cases]
        graded = grade_round(self.report.evaluation, self.design.suite.name, arm, number, ran, self.report.rounds)
        self.save(rounds=[*self.report.rounds, graded])
        return graded

    @staticmethod
    def _end_round(lab: Lab, name: str) -> None:
        """As the night would, between two days' work."""
        for step, work in STEPS.items():
            if step not in lab.memory.off:
                work(lab.memory)
        with lab.ledger.transaction() as ledger:
            if name not in audit.snapshots(ledger):
                audit.snapshot(ledger, name, "matlore")


@contextmanager
def open_evaluation(settings: Settings, design: Design, *, resume: bool) -> Iterator[Evaluation]:
    """The last unfinished one of this design that nothing is running, or else a new one."""
    unfinished = [r for r in reports(settings.home) if not r.finished and r.design == design] if resume else []
    new = Report(evaluation=f"{datetime.now(UTC):%Y%m%d-%H%M%S}{new_id('evaluation')[1:6]}", design=design)
    for report in [*unfinished, new]:
        evaluation = Evaluation(settings, report)
        evaluation.folder.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(evaluation.folder / "lock").acquire(blocking=False)
        except Timeout:
            continue
        with held:
            if report is not new:
                notify(f"Going on with the evaluation {report.evaluation}. --restart would begin a new one.")
            evaluation.save()
            yield evaluation
        return
