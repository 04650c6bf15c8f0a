"""This module says what a kind of work supplies to the loop: a recipe, a deck, or a sentence or script.

A kind of work knows how to run its own input and how to read the outcome. It decides nothing else. The steps of the
loop number the attempts, choose among the repairs, stop the run, run the controls, give credit and store the result.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from pydantic import JsonValue

from matlore.agent.attempts import Attempt, OutcomeT, PlanT, Repair, Verdict
from matlore.agent.context import RunContext
from matlore.agent.finished_jobs import Costs
from matlore.agent.learning.lessons import ControlRun, Lesson
from matlore.agent.learning.writer import MemoryUpdate
from matlore.agent.result import LabFact, Question, Status
from matlore.engines.parameters import Parameter
from matlore.measurements import Prediction
from matlore.memory.records import Retrieved
from matlore.records import Change, Check, Geometry, Parameters, Quantity
from matlore.structure import Structure
from matlore.tasks.contract import Task


class Recall(Protocol):
    """What the memory had for a request. pydantic must be able to store it, so that a resumed run can keep it."""

    @property
    def retrieved(self) -> list[Retrieved]:
        """Return each record that was found, and how it was found."""

    @property
    def facts(self) -> list[LabFact]:
        """Return the facts that people have stated, and that bear on the request."""


@dataclass(frozen=True, kw_only=True)
class Conclusion:
    """What a kind of work contributes to the result. `Result` explains the fields that it shares."""

    status: Status = "queued"
    values: dict[str, Quantity] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)  # Why it is not ok. These are the first warnings.
    caveats: list[str] = field(default_factory=list)  # These are the last warnings.
    notes: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    settings: Parameters = field(default_factory=dict)
    fingerprint: str | None = None
    crystal: Structure | None = None
    defect_site: list[float] | None = None
    geometry: Geometry | None = None
    files: dict[str, str] = field(default_factory=dict)
    plotting_task: Task | None = None  # The task whose plot is drawn.
    guardrails_applied: list[str] = field(default_factory=list)
    reused: list[str] = field(default_factory=list)
    answer: dict[str, JsonValue] = field(default_factory=dict)
    stdout: str = ""
    validation: str | None = None
    summary: str = ""
    question: Question | None = None
    choices: list[str] = field(default_factory=list)
    cited: list[str] = field(default_factory=list)
    predictions: list[Prediction] = field(default_factory=list)


RecallT = TypeVar("RecallT", bound=Recall)


class KindOfWork(ABC, Generic[RecallT, PlanT, OutcomeT]):
    """The part of one run that depends on what was asked for. Only the abstract methods have to be written."""

    recall_type: type[RecallT]
    # Where in its folder a run keeps what it retrieved. With None, a resumed run searches the memory again.
    recall_file: ClassVar[str | None] = "recall.json"
    runs_scripts: ClassVar[bool] = False  # Its sandbox holds the Python for scripts, and not an engine.
    recall: RecallT  # The retrieve step sets this.

    def __init__(self, context: RunContext) -> None:
        self.context = context

    @abstractmethod
    def search_memory(self) -> RecallT:
        """Return what the memory has for the request."""

    @abstractmethod
    def first_plan(self) -> PlanT:
        """Return the plan of the first attempt. This must run no job, as a dry run calls it too."""

    @abstractmethod
    def run(self, plan: PlanT, earlier: Sequence[Attempt[PlanT, OutcomeT]]) -> Attempt[PlanT, OutcomeT]:
        """Run one attempt, and diagnose it."""

    @property
    @abstractmethod
    def costs(self) -> Costs:
        """Return what its jobs have cost so far."""

    @abstractmethod
    def preview(self, plan: PlanT) -> Conclusion:
        """Return what a dry run says of the first plan."""

    @abstractmethod
    def conclude(self, attempts: Sequence[Attempt[PlanT, OutcomeT]], lessons: Sequence[Lesson]) -> Conclusion:
        """Return the status and the values that the attempts come to, and write the run's files."""

    @abstractmethod
    def memory_update(self, attempts: Sequence[Attempt[PlanT, OutcomeT]]) -> MemoryUpdate | None:
        """Return what writes the run's own records, or None if nothing is remembered. No lock is held yet."""

    @property
    def parameters(self) -> Mapping[str, Parameter]:
        """Return the declared parameters, by name."""
        return {}

    def repairs(self, attempts: Sequence[Attempt[PlanT, OutcomeT]]) -> Iterable[Repair]:
        """Offer the declared repairs for the last attempt, the most promising first."""
        return ()

    def repair_by_model(self, attempts: Sequence[Attempt[PlanT, OutcomeT]]) -> Repair | None:
        """Offer a language model's repair. This is asked only when no declared repair can be made."""
        return None

    def attempts_used(self, attempts: Sequence[Attempt[PlanT, OutcomeT]]) -> int:
        """Return how many of these count towards the setting `max_attempts`."""
        return attempts[-1].plan.number

    def can_carry_on(self, attempt: Attempt[PlanT, OutcomeT]) -> bool:
        """Tell whether the attempt stopped at a fault that it could go past, for a partial result."""
        return False

    def complete_plan(self, plan: PlanT, last: Attempt[PlanT, OutcomeT], verdict: Verdict) -> PlanT:
        """Bring the kind's own fields of a later plan up to date. Its number and settings are set already."""
        return plan

    def needs_control(self, change: Change) -> bool:
        """Tell whether the change could have led the engine's solver to another state."""
        return change.parameter_class == "solver"

    def run_control(self, attempts: Sequence[Attempt[PlanT, OutcomeT]], change: Change) -> ControlRun | None:
        """Repeat a calculation that passed by another solver path. Return None if no other path gives an energy."""
        return None

    def report_progress(self) -> None:
        """Store and show the result so far, with the present costs."""
        self.context.note_costs(self.costs)
        self.context.report()


AnyWork = KindOfWork[Any, Any, Any]
