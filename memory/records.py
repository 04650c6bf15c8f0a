"""This module defines the four kinds of record: facts, guardrails, skills and episodes.

The names of the fields are stored in every home and pack, so they never change.
"""

import secrets
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from matlore.measurements import CrystalMeasurements, PseudopotentialMeasurements
from matlore.memory.procedures import Criterion, Failed, Procedure
from matlore.records import Change, Evidence, Frozen, Geometry, Parameters, Quantity, Theory
from matlore.scope import Case, Scope

Kind = Literal["fact", "guardrail", "skill", "episode"]
# Only an active record reaches a run. A stale one no longer held on a new version, and a quarantined one comes from
# elsewhere: both can be found, and wait for a person or a run to vouch for them.
Standing = Literal["active", "stale", "quarantined", "retired"]
# "cure" is the stored name of the topic that tells what fixed a script.
Topic = Literal[
    "note", "warning", "result", "evidence", "measurement", "protocol", "cure", "observation", "rubric", "history"
]
Tier = Literal["episodic", "semantic", "archive"]
# A record reaches a run by an exact match of its scope, as a person's fact that bears on the run, or by search.
# One that search ranked past the run's depth or token budget is unread.
Route = Literal["scope", "mention", "search", "unread"]
MATURITY_GAIN = 0.2  # A success closes this share of a maturity's way to 1.
MATURITY_LOSS = 0.3  # A failure closes this share of its way to 0.
MATERIALS_TRACKED = 16


def now() -> datetime:
    """Return the present time in UTC."""
    return datetime.now(UTC)


def new_id(kind: str) -> str:
    """Return a random id that starts with the first letter of its kind, such as g-522da0a060 for a guardrail."""
    return f"{kind[0]}-{secrets.token_hex(5)}"


class Provenance(Frozen):
    """Where a record comes from, and who has confirmed it."""

    author: str  # "matlore", or a person's login name.
    date: datetime = Field(default_factory=now)
    task: str | None = None
    run: str | None = None
    engine_version: str | None = None
    validation: Literal["validated", "unverified"] = "unverified"
    submitted_by: str | None = None  # Who submitted that run.
    approved_by: str | None = None
    edited_by: str | None = None
    imported_from: str | None = None  # A pack's name.
    model: str | None = None  # The language model that it came from.

    @property
    def is_a_persons_decision(self) -> bool:
        """Whether a person has approved the record, or edited it."""
        return bool(self.approved_by or self.edited_by)

    @property
    def is_unverified_model_claim(self) -> bool:
        """Whether only a language model vouches for the record."""
        return bool(self.model) and self.validation != "validated"


class Track(Frozen):
    """A record's track record. It counts the runs whose plan it changed, by whether that change needed repair."""

    held: int = 0
    failed: int = 0
    maturity: float = 0.5  # Follows the latest outcomes.
    generalisability: float = 0  # Grows with the number of materials on which it has held.
    held_on: tuple[str, ...] = ()

    def after(self, helped: bool, material: str | None) -> "Track":
        """Return the track record after one more run, on this material."""
        held = self.held
        failed = self.failed
        held_on = tuple(name for name in self.held_on if name != material)
        if helped:
            held += 1
            maturity = self.maturity + MATURITY_GAIN * (1 - self.maturity)
            if material:
                held_on = (*held_on, material)[-MATERIALS_TRACKED:]
        else:
            failed += 1
            maturity = self.maturity * (1 - MATURITY_LOSS)
        return Track(
            held=held,
            failed=failed,
            maturity=round(maturity, 4),
            generalisability=round(1 - 1 / max(len(held_on), 1), 4),
            held_on=held_on,
        )

    @property
    def reliability(self) -> float:
        """The share of runs in which it held, with one success and one failure added so that it starts at 0.5."""
        return (self.held + 1) / (self.held + self.failed + 2)


class BaseRecord(Frozen):
    """The fields that every kind of record has."""

    id: str
    text: str
    scope: Scope = Scope()
    status: Standing = "active"
    provenance: Provenance
    version: int = 1
    track: Track = Track()
    tier: Tier = "semantic"
    contradicts: tuple[str, ...] = ()  # The ids of rival records, until a person approves or retires one of them.
    replaces: str | None = None  # Approving this one retires that one.

    @property
    def tokens(self) -> int:
        """The length of its text in tokens, at the four characters to a token that are usual for English."""
        return len(self.text) // 4 + 1


class RecordedResult(Frozen):
    """A result, kept as a starting guess for the next run of its material."""

    case: Case
    values: dict[str, Quantity]
    structure: str  # As CIF.
    settings: Parameters
    pinned_model: Parameters  # The user's own physics. Only runs with the same start from this.
    best_start: Parameters
    transferable: dict[str, float]
    geometry: Geometry | None = None


class Protocol(Frozen):
    """Accuracy and model settings that a project has frozen under a name, so that its energies compare."""

    name: str
    theory: Theory
    settings: Parameters


class Fact(BaseRecord):
    """Something that happened or was said, which `text` tells.

    At most one of `finding`, `proof`, `protocol`, `crystal` and `pseudopotential` is set, as `topic` says. The last two
    belong to the topic `measurement`.
    """

    kind: Literal["fact"] = "fact"
    topic: Topic = "note"
    context: str = ""
    significance: str = ""
    evidence: tuple[str, ...] = ()  # Run ids, or for a note who repeated it and when.
    next_action: str = ""
    symptom: str | None = None
    tried: tuple[str, ...] = ()  # Parameters whose change did not fix the symptom.
    finding: RecordedResult | None = None
    proof: Evidence | None = None
    protocol: Protocol | None = None
    crystal: CrystalMeasurements | None = None
    pseudopotential: PseudopotentialMeasurements | None = None
    request: str | None = None  # A hash of the words that a rubric or a script's warning is about.
    criteria: tuple[Criterion, ...] = ()
    failed: Failed | None = None
    entities: tuple[str, ...] = ()
    values: dict[str, Quantity] = {}  # What a run showed, for an observation.
    claim: str = ""  # What a model made of that, in its own words. Nothing has checked it.
    reached: Parameters = {}  # In a warning, the settings to which the run's repairs had come.


class Justification(Frozen):
    """The failing attempt and the passing attempt of one run, which together justify a guardrail."""

    run: str
    material: str
    family: str
    failing_attempt: int
    passing_attempt: int
    failure: str
    control: str | None = None  # For a solver rule, this tells that energy and moment did not move.


class Guardrail(BaseRecord):
    """A fact with a change that a machine can apply."""

    kind: Literal["guardrail"] = "guardrail"
    symptom: str
    change: Change
    evidence: tuple[Justification, ...]  # Empty if a person or an agent merely stated it.


class Skill(BaseRecord):
    """A way to reach the goal in `text`, wherever `scope` applies. It runs as `recipe` with `parameters`."""

    kind: Literal["skill"] = "skill"
    recipe: str
    parameters: Parameters = {}
    prerequisites: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    validation: tuple[str, ...] = ()
    failure_modes: tuple[str, ...] = ()
    sources: dict[str, str] = {}  # For each material, the last run that passed.
    stands_for: tuple[str, ...] = ()  # In a circuit, the ids of the records that are its steps.
    procedure: Procedure | None = None  # Set where `recipe` is "script".


class Retrieved(Frozen):
    """A record that a run retrieved: which version it read, and why."""

    id: str
    version: int
    by: Route
    signals: dict[str, float] = {}  # Each signal's share of the score.
    tokens: int = 0


class Loss(Frozen):
    """A lesson that did not reach the run that needed it."""

    stage: Literal["write", "retrieve", "use"]
    detail: str
    record: str | None = None


class Episode(BaseRecord):
    """The trace of one run: what it retrieved, what it used, and how it ended."""

    kind: Literal["episode"] = "episode"
    tier: Tier = "episodic"
    outcome: str
    family: str = ""
    weights: dict[str, float] = {}  # The weights that search gave its signals at the time.
    retrieved: tuple[Retrieved, ...] = ()
    used: tuple[str, ...] = ()
    helped: dict[str, bool] = {}  # For each record that the run used and tested, whether it held.
    changes: tuple[Change, ...] = ()
    symptoms: tuple[str, ...] = ()
    lessons_lost: tuple[Loss, ...] = ()
    # The share of the run's CPU time that the memory is estimated to have saved. It is negative for a loss.
    saved_share: float | None = None


Record = Fact | Guardrail | Skill | Episode
RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="kind")])


def topic_of(record: Record) -> str:
    """Return a fact's topic, "circuit" for a skill that stands for other records, and otherwise the kind."""
    if isinstance(record, Fact):
        return record.topic
    if isinstance(record, Skill) and record.stands_for:
        return "circuit"
    return record.kind


def is_unverified(record: Record) -> bool:
    """Tell whether it is an import, a model's claim, a script or a guardrail that nothing independent has confirmed."""
    if record.status == "quarantined" or record.provenance.is_unverified_model_claim:
        return True
    is_script = isinstance(record, Skill) and record.procedure is not None
    needs_validation = is_script or isinstance(record, Guardrail)
    return needs_validation and record.provenance.validation != "validated"


def awaits_review(record: Record) -> bool:
    """Tell whether a person should look at the record, to approve or retire it."""
    if record.status == "retired":
        return False
    if record.status != "active":
        return not isinstance(record, Episode)
    if record.contradicts:
        return True
    is_proposal = isinstance(record, Guardrail) or record.provenance.is_unverified_model_claim
    return is_proposal and is_unverified(record) and not record.provenance.is_a_persons_decision
