"""Keeps the few fields of every run by which runs are found, sorted and compared.

A stored result is tens of kilobytes of JSON, which is too much to read for 10,000 runs at each request.
"""

import re
import threading
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Self

from matlore.memory.ledger.runs import Document, RunProgress, RunStore
from matlore.records import Parameters, Quantity, Theory, headline
from matlore.scope import Case
from matlore.tasks.structures.wording import structures_in_words


def _quantities(stored: Document) -> dict[str, Quantity]:
    return {name: Quantity(**quantity) for name, quantity in stored.items()}


@dataclass(frozen=True)
class RunRow:
    """One run in a list. `Result` explains the fields that it shares."""

    run_id: str
    submitted: float  # In seconds since 1970.
    task: str
    structure: str
    formula: str
    family: str
    material: str  # The name by which the memory knows it.
    engine: str
    theory: Theory
    status: str
    values: dict[str, Quantity]
    pins: Parameters  # With the named inputs and the protocol.
    settings: Parameters  # With the named inputs.
    conditions: tuple[str, ...]
    used: frozenset[str]  # The records that changed its plan, or spared it a test.
    attempts: int
    cpu_seconds: float
    submitted_by: str
    batch: str | None
    parent: str | None
    verified_on: str | None  # The second engine, if that ended ok.
    verified_values: dict[str, Quantity]

    @classmethod
    def of(cls, result: Document, request: Document | None = None, submitted: float = 0) -> Self:
        """Take the fields from a stored result and its request. Those of earlier formats lack some."""
        request = request or {}
        inputs = result.get("inputs", {})
        pins = request.get("pins", {}) | inputs
        if result.get("protocol"):
            pins["protocol"] = result["protocol"]
        verified = result.get("verified") or {}
        if verified.get("status") != "ok":
            verified = {}
        return cls(
            run_id=result["run_id"],
            submitted=submitted,
            task=result["task"],
            structure=result["structure"],
            formula=result["formula"],
            family=result["family"],
            material=request.get("material", {}).get("name", ""),
            engine=result["engine"],
            theory=Theory(**result["theory"]),
            status=result["status"],
            values=_quantities(result["values"]),
            pins=pins,
            settings=pins | result["settings"],
            conditions=tuple(result.get("conditions", ())),
            used=frozenset(result["guardrails_applied"] + result["reused"]),
            attempts=result["attempts"],
            cpu_seconds=result["cpu_seconds"],
            submitted_by=result.get("submitted_by") or "",
            batch=result.get("batch"),
            parent=result.get("parent"),
            verified_on=verified.get("engine"),
            verified_values=_quantities(verified.get("values", {})),
        )

    @property
    def date(self) -> datetime:
        """When it was submitted, in local time."""
        return datetime.fromtimestamp(self.submitted).astimezone()

    @cached_property
    def main_values(self) -> dict[str, Quantity]:
        """The values to show first."""
        return headline(self.values) or self.values

    @cached_property
    def elements(self) -> tuple[str, ...]:
        """The elements of its formula."""
        return tuple(sorted(set(re.findall("[A-Z][a-z]?", self.formula))))

    @cached_property
    def searched_text(self) -> str:
        """All the words by which it can be found, in lower case."""
        words = [self.run_id, self.task, self.structure, self.formula, self.family, self.engine, self.status]
        words += [structures_in_words(self.family), self.submitted_by, self.batch or "", self.parent or ""]
        words += [f"{name}={value}" for name, value in self.settings.items()]
        return " ".join(words).lower()

    def case(self, builds_on: tuple[str, ...] = ()) -> Case:
        """Describe it as a scope sees it."""
        return Case.model_construct(
            task=self.task,
            engine=self.engine,
            version=self.theory.version,
            pseudopotentials=tuple(self.theory.pseudopotentials.values()),
            family=self.family,
            elements=self.elements,
            material=self.material,
            metallic=None,
            pins=self.pins,
            builds_on=builds_on,
        )


class RunRows:
    """The rows of all runs in a store. Only a run that has moved on since the last look is read again."""

    def __init__(self, runs: RunStore) -> None:
        self._runs = runs
        self._rows: dict[str, RunRow] = {}
        self._read_at: dict[str, RunProgress] = {}
        self._lock = threading.Lock()

    def by_id(self) -> dict[str, RunRow]:
        """Return the row of every run, the newest first."""
        with self._lock:
            present = {run.id: run for run in self._runs.progress_of_all()}
            moved = [run.id for run in present.values() if run.status == "running" or run != self._read_at.get(run.id)]
            for result, request in self._runs.each_with_request(moved):
                run_id = result["run_id"]
                self._rows[run_id] = RunRow.of(result, request, present[run_id].submitted)
            self._read_at = present
            return {run_id: self._rows[run_id] for run_id in present}
