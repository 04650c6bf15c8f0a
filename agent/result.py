"""This module defines what a run reports. Its JSON is the line that `matlore run --json` prints."""

from typing import TYPE_CHECKING, Literal

from pydantic import JsonValue

from matlore.errors import MatloreError
from matlore.measurements import Prediction
from matlore.memory.records import Loss, Retrieved
from matlore.records import Change, Check, Diagnosis, Frozen, Geometry, Parameters, Quantity, Theory
from matlore.structure import Structure

if TYPE_CHECKING:
    from ase import Atoms

Status = Literal["queued", "running", "needs_approval", "cancelled", "ok", "partial", "failed"]


class AttemptSummary(Frozen):
    """One attempt in a run's history."""

    number: int
    changes: list[Change]  # Made before it ran.
    diagnoses: list[Diagnosis]
    jobs: list[str]  # Folders under the run's `jobs`, with inputs and outputs.


class LabFact(Frozen):
    """A person's fact that bears on the run."""

    id: str
    text: str
    author: str


class Budget(Frozen):
    """The core-hours that a run and its batch may use, as they were set when the run was submitted."""

    run: float | None = None
    batch: float | None = None


class Question(Frozen):
    """What a run needs to know before it can go on, and what a plain yes to it would approve."""

    text: str
    options: list[str] = []
    engine: str | None = None
    settings: Parameters = {}
    core_hours: float | None = None


class Verification(Frozen):
    """The run that repeated a result on a second engine."""

    run_id: str
    engine: str
    status: Status
    values: dict[str, Quantity]


class Result(Frozen):
    """A run's status and values, with how they were obtained and what they cost."""

    run_id: str | None  # None for a dry run.
    flow_run_id: str | None = None
    deployment: str | None = None
    task: str
    structure: str
    engine: str
    status: Status
    values: dict[str, Quantity] = {}
    attempts: int = 0
    engine_calls: int = 0
    cpu_seconds: float = 0
    guardrails_applied: list[str] = []
    learned: list[str] = []
    warnings: list[str] = []
    sandbox: str | None = None
    tokens: int = 0
    tool_calls: int = 0

    model: str | None = None  # Set if it was asked.
    cost_usd: float | None = None  # None where the model has no known price.
    answer: dict[str, JsonValue] = {}  # All that scripts returned. Its plain numbers are in `values` too.
    validation: Literal["validated", "unverified"] | None = None  # Of a model's scripts.
    stdout: str = ""  # The end of what the last script printed.
    summary: str = ""  # The answer to a sentence, in words. Each number in it was found in a result.
    question: Question | None = None  # Why a sentence ended needs_approval.
    choices: list[str] = []  # The settings that a model chose, each with the words that implied it.
    cited: list[str] = []  # The runs and records from which a question about the lab was answered.
    follows: str | None = None  # The run that this sentence continues.
    recipe_runs: list[str] = []  # The ids of the recipes' runs that a sentence asked for.
    children: list[str] = []  # The ids of the runs on which its values rest, those that were reused included.
    parent: str | None = None  # The id of the run that asked for this one.
    verified: Verification | None = None
    lessons_lost: list[Loss] = []

    submitted_by: str | None = None
    batch: str | None = None
    budget: Budget = Budget()
    interrupted: bool = False  # It ended before it could be judged, and a retry goes on from its finished jobs.
    resumes: int = 0  # How often it was handed to another worker.
    retry_of: str | None = None  # The judged run that this one repeats. Its good jobs are taken over, at no cost.

    dry_run: bool = False
    inputs: dict[str, str] = {}  # For each named input, the name or the path that the user gave.
    formula: str
    family: str
    reused: list[str] = []  # Skills, earlier results and evidence that changed the plan or spared a test.
    facts: list[LabFact] = []
    retrieved: list[Retrieved] = []
    notes: list[str] = []
    conditions: list[str] = []  # Sentences that say what was calculated: the face, the pressure, what was held fixed.
    predictions: list[Prediction] = []  # What the memory expected, beside what was measured.
    checks: list[Check] = []
    history: list[AttemptSummary] = []
    theory: Theory
    settings: Parameters = {}
    versions: dict[str, str] = {}  # Of matlore, and the libraries that shape a result.
    fingerprint: str | None = None  # Of all settings that can move an energy.
    protocol: str | None = None
    crystal: Structure | None = None  # As it came out, in the cell and the atom order that were given.
    defect_site: list[float] | None = None  # Where the point defect of that structure lies, in Å.
    geometry: Geometry | None = None  # The working cell, if it was relaxed within its symmetry.
    folder: str | None = None
    files: dict[str, str] = {}
    wall_seconds: float = 0
    engine_wall_seconds: float = 0  # The part of that in which an engine was running.

    def to_atoms(self) -> "Atoms":
        """Return the final structure, for ASE."""
        if not self.crystal:
            raise MatloreError(f"This run has no final structure, and is {self.status}. Read its warnings.")
        return self.crystal.atoms()
