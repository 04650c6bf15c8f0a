"""Gathers what the lab knows about one element, and says it in a few sentences."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from matlore.agent.learning.crystal_traits import SMALLEST_SPIN_GAIN_EV
from matlore.memory.records import Fact, Guardrail, Record
from matlore.sharing.run_rows import RunRow
from matlore.tasks.convergence.forecast import CutoffErrors
from matlore.text import joined_with_and

NAMED = 4  # A sentence names at most this many things.
# An error of the pressure times an atom's volume, in eV. This one moves a usual metal's lattice by about 0.1%.
SMALL_CUTOFF_ERROR_EV = 0.03


def _listed(names: Sequence[str]) -> str:
    shown = list(names[:NAMED])
    if len(names) > NAMED:
        shown.append(f"{len(names) - NAMED} more")
    return joined_with_and(shown)


@dataclass(frozen=True)
class MeasuredFile:
    """How the error of one pseudopotential falls with the cutoff."""

    fact: Fact
    name: str
    errors_ev: dict[float, float]  # By the cutoff in Ry.
    enough_ry: float | None  # From this cutoff on, every measured error is small.


def _measured_file(fact: Fact) -> MeasuredFile:
    assert fact.pseudopotential
    errors = CutoffErrors.from_steps(fact.pseudopotential.steps, fact.id)
    cutoffs = sorted(errors.by_cutoff_ev)
    enough = next((cutoff for cutoff in cutoffs if abs(errors.at(cutoff) or 0) < SMALL_CUTOFF_ERROR_EV), None)
    by_cutoff = {cutoff: errors.by_cutoff_ev[cutoff] for cutoff in cutoffs}
    return MeasuredFile(fact, fact.pseudopotential.file.partition("@")[0], by_cutoff, enough)


class ElementKnowledge:
    """The active records and the runs that are about one element, sorted by what they tell."""

    def __init__(self, symbol: str, records: Sequence[Record], runs: Sequence[RunRow]) -> None:
        self.symbol = symbol
        self.runs = runs
        facts = [record for record in records if isinstance(record, Fact)]
        self.crystals = [fact for fact in facts if fact.crystal and symbol in fact.crystal.composition]
        with_files = [fact for fact in facts if fact.pseudopotential and fact.pseudopotential.element == symbol]
        self.files = [
            _measured_file(fact) for fact in with_files if fact.pseudopotential and fact.pseudopotential.steps
        ]
        self.notes = [fact for fact in facts if fact.topic == "note"]
        self.failures = [fact for fact in facts if fact.topic == "warning"]
        self.rules = [record for record in records if isinstance(record, Guardrail)]

    def _on_runs(self) -> str:
        if not self.runs:
            return f"This lab has run nothing with {self.symbol} yet."
        formulas = list(dict(Counter(row.formula for row in self.runs).most_common()))
        good = sum(row.status == "ok" for row in self.runs)
        count = "one run" if len(self.runs) == 1 else f"{len(self.runs):,} runs"
        return f"This lab has {count} with {self.symbol}, on {_listed(formulas)}, and {good:,} ended ok."

    def _on_spin(self) -> str:
        magnets = []
        for fact in self.crystals:
            if fact.crystal and (fact.crystal.spin_gain_ev or 0) > SMALLEST_SPIN_GAIN_EV:
                magnets.append(str(fact.scope.material))
        for rule in self.rules:
            if rule.change.parameter in ("nspin", "ispin") and rule.change.new == 2:
                magnets += [seen.material for seen in rule.evidence]
        return f"Spin lowers the energy of {_listed(list(dict.fromkeys(magnets)))}." if magnets else ""

    def _on_cutoffs(self) -> list[str]:
        sentences = []
        for file in self.files[:NAMED]:
            if file.enough_ry:
                finding = f"the error of the cutoff is small from {file.enough_ry:g} Ry on"
            else:
                finding = f"the error of the cutoff is still large at {max(file.errors_ev):g} Ry"
            sentences.append(f"With {file.name} on {file.fact.scope.engine}, {finding}.")
        return sentences

    def sentences(self) -> list[str]:
        """Answer the question "what do we know about this element?"."""
        sentences = [self._on_runs()]
        if materials := list(dict.fromkeys(str(fact.scope.material) for fact in self.crystals)):
            sentences.append(f"DFT has measured {_listed(materials)}, and new crystals start from that.")
        else:
            sentences.append(
                "No crystal of it has measurements from DFT, so its neighbours in chemistry give its start."
            )
        sentences += [self._on_spin(), *self._on_cutoffs()]
        if self.notes:
            sentences.append(f"{self.notes[0].provenance.author} noted: {self.notes[0].text[:300]}")
        if failed := list(dict.fromkeys(fact.scope.material for fact in self.failures if fact.scope.material)):
            sentences.append(f"A run of {_listed(failed)} had a failure that no repair fixed.")
        return [sentence for sentence in sentences if sentence]
