"""The four kinds of record."""

import secrets
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

from matlore.records import Change, Evidence, Frozen, Parameters, Quantity, Theory
from matlore.scope import Case, Scope

Kind = Literal["fact", "guardrail", "skill", "episode"]


def now() -> datetime:
    return datetime.now(UTC)


def new_id(kind: str) -> str:
    return f"{kind[0]}-{secrets.token_hex(5)}"


class Provenance(Frozen):
    author: str  # "matlore", or a person's login name.
    date: datetime = Field(default_factory=now)
    task: str | None = None
    run: str | None = None
    engine_version: str | None = None
    validation: Literal["validated", "unverified"] = "unverified"


class Track(Frozen):
    """Runs whose plan the record changed, by whether that change then needed repair."""

    held: int = 0
    failed: int = 0

    @property
    def reliability(self) -> float:
        return (self.held + 1) / (self.held + self.failed + 2)


class Entry(Frozen):
    id: str
    text: str
    scope: Scope = Scope()
    status: Literal["active", "retired"] = "active"
    provenance: Provenance
    version: int = 1
    track: Track = Track()


class Finding(Frozen):
    """A result, kept as a starting guess for the next run of its material."""

    case: Case
    values: dict[str, Quantity]
    structure: str  # CIF.
    settings: Parameters
    pinned_model: Parameters  # The user's own physics. Only runs with the same start from this.
    best_start: Parameters
    transferable: dict[str, float]


class Protocol(Frozen):
    name: str
    theory: Theory
    settings: Parameters


class Fact(Entry):
    """`text` is the event. At most one of `finding`, `proof` and `protocol` is set, as `topic` says."""

    kind: Literal["fact"] = "fact"
    topic: Literal["note", "warning", "result", "evidence", "protocol"] = "note"
    context: str = ""
    significance: str = ""
    evidence: tuple[str, ...] = ()  # Run ids.
    next_action: str = ""
    symptom: str | None = None
    tried: tuple[str, ...] = ()  # Parameters whose change did not cure the symptom.
    finding: Finding | None = None
    proof: Evidence | None = None
    protocol: Protocol | None = None


class Justification(Frozen):
    run: str
    material: str
    family: str
    failing_attempt: int
    passing_attempt: int
    failure: str
    control: str | None = None  # For a solver rule: that energy and moment did not move.


class Guardrail(Entry):
    """A fact with a change that a machine can apply."""

    kind: Literal["guardrail"] = "guardrail"
    symptom: str
    change: Change
    evidence: tuple[Justification, ...]


class Skill(Entry):
    """`text` is the goal and `scope` the applicability. It runs as the recipe `recipe` with `parameters`."""

    kind: Literal["skill"] = "skill"
    recipe: str
    parameters: Parameters = {}
    prerequisites: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    validation: tuple[str, ...] = ()
    failure_modes: tuple[str, ...] = ()
    sources: dict[str, str] = {}  # Material: the last run that passed.


class Retrieved(Frozen):
    id: str
    signals: dict[str, float]  # Each signal's share of the score.


class Episode(Entry):
    kind: Literal["episode"] = "episode"
    outcome: str
    retrieved: tuple[Retrieved, ...] = ()
    used: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    symptoms: tuple[str, ...] = ()


Record = Fact | Guardrail | Skill | Episode
RECORD: TypeAdapter[Record] = TypeAdapter(Annotated[Record, Field(discriminator="kind")])
