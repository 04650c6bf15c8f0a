"""Predicts a new crystal from its chemical neighbours in the memory, and scores that prediction after the run.

A prediction only chooses where a run starts. It never stands in for a result.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from matlore.agent.learning.crystal_traits import (
    CHANCES,
    CONSTANTS,
    TRAITS,
    MappedCrystal,
    Trait,
    guessed_mesh,
    measured_traits,
    on_map,
)
from matlore.measurements import CrystalMeasurements
from matlore.memory import transfer
from matlore.memory.drift import paused
from matlore.memory.field.chemistry_map import (
    USUAL_IMPORTANCE,
    FieldReading,
    lay_out,
    pettifor_distance,
    read_field,
    responses,
)
from matlore.memory.ledger.log import Transaction, View
from matlore.memory.ledger.view import CrystalLabel
from matlore.memory.records import Fact
from matlore.memory.transfer import SourceKind
from matlore.tasks.structures.material import Material

# Of the crystals that were measured last, the nearest are read. So the work is bounded however large the memory is.
LATEST_CRYSTALS = 5000
NEAREST_CRYSTALS = 150
OTHER_FAMILY_STEPS = 0.5  # In that choice, another family counts as this many steps on Pettifor's scale.
SOURCES_NAMED = 4
LEAST_NAMED_WEIGHT = 0.05
# How far a crystal's own record may be off, when it comes from another engine or other settings.
OWN_SPREAD: dict[Trait, float] = {"gap": 0.02, "spin": 0.02, "volume": 0.01, "modulus": 0.08, "mesh_spacing": 0.1}
SCORED_TRAITS: tuple[Trait, ...] = ("volume", "mesh_spacing")  # An error in these costs jobs.


@dataclass(frozen=True)
class Estimate:
    """A predicted value, and how far to trust it."""

    value: float
    spread: float  # One standard deviation of its natural logarithm. For a chance, of the value itself.
    sources: dict[str, float] = field(default_factory=dict)  # The weight of each of the few records that matter.
    # How far each of those, and each kind of source, moved that logarithm from what the tables suggest.
    shifts: dict[str, float] = field(default_factory=dict)
    shifts_by_kind: dict[SourceKind, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Expectation:
    """What the memory expects of a crystal. A field is None where it knows too little."""

    volume: Estimate | None = None  # In Å^3 an atom.
    modulus: Estimate | None = None  # In GPa.
    # In 1/bohr: the coarsest at which a 1.32 times denser mesh would move the pressure by under 0.3% of the modulus.
    mesh_spacing: Estimate | None = None
    spin: Estimate | None = None  # The chance that spin lowers the energy.
    gap: Estimate | None = None  # The chance that it is an insulator.


@dataclass(frozen=True)
class _Neighbour:
    """A measured crystal, and how it bears on the new one."""

    id: str
    crystal: MappedCrystal
    kind: SourceKind
    kind_weight: float
    importance: float
    circuit_id: str | None


def in_own_unit(trait: Trait, carried: float) -> float:
    """Turn what the field carries back into the trait's own unit."""
    return min(max(carried, 0), 1) if trait in CHANCES else math.exp(carried)


def _nearest_first(labels: Sequence[CrystalLabel], elements: Collection[str], family: str) -> list[str]:
    """Return the ids of these crystals, the nearest on Pettifor's scale first, and among equals the newest."""

    def distance(label: CrystalLabel) -> float:
        its_elements = re.findall("[A-Z][a-z]?", label.material.partition(":")[0])
        return pettifor_distance(elements, its_elements) + (0 if label.family == family else OTHER_FAMILY_STEPS)

    return [label.id for label in sorted(labels, key=distance)]


def _kind(source: MappedCrystal, target: MappedCrystal) -> SourceKind:
    if source.place.elements & target.place.elements:
        return "element"
    return "family" if source.place.family == target.place.family else "distant"


def _neighbours(
    view: View, labels: Sequence[CrystalLabel], target: MappedCrystal, off: Collection[str]
) -> list[_Neighbour]:
    """Return the crystals to learn from, the nearest first. One whose edges have been cut is left out."""
    family = target.place.family
    has_edges = "edges" not in off
    circuits = transfer.circuits_for(view, family) if has_edges and "circuits" not in off else {}
    ids = _nearest_first(labels, target.place.elements, family)[:NEAREST_CRYSTALS]
    ids += [source_id for source_id in circuits if source_id not in ids][:NEAREST_CRYSTALS]
    importance = transfer.importance_of(view, ids, family) if has_edges else {}
    importance |= dict.fromkeys(circuits, 1)
    weights = {} if "weights" in off else transfer.source_weights(view)
    facts = view.some(ids)
    neighbours = []
    for source_id in ids:
        fact = facts.get(source_id)
        crystal = on_map(fact.crystal) if isinstance(fact, Fact) and fact.crystal and fact.status == "active" else None
        its_importance = importance.get(source_id, USUAL_IMPORTANCE)
        if crystal and its_importance >= transfer.CUT_IMPORTANCE:
            kind = _kind(crystal, target)
            circuit_id = circuits[source_id].id if source_id in circuits else None
            neighbours.append(_Neighbour(source_id, crystal, kind, weights.get(kind, 1), its_importance, circuit_id))
    return neighbours


def _from_nearest(trait: Trait, target: MappedCrystal, sources: Sequence[_Neighbour]) -> FieldReading:
    """With no diffusion, all weight is on the nearest crystal, if possible one with the same type of bond."""
    is_alike = [source.crystal.place.bond_type == target.place.bond_type for source in sources]
    weights = np.zeros(len(sources))
    weights[np.argmax(is_alike)] = 1
    return FieldReading(weights, math.hypot(CONSTANTS[trait].spread, CONSTANTS[trait].scatter))


def _from_neighbours(
    trait: Trait, guess: float, target: MappedCrystal, neighbours: Sequence[_Neighbour], *, diffuses: bool
) -> Estimate | None:
    """Correct the tables' guess by how far the neighbours lay from theirs."""
    sources = [neighbour for neighbour in neighbours if neighbour.crystal.outcome(trait) is not None]
    if not sources:
        return None
    outcomes = np.array([source.crystal.outcome(trait) for source in sources])
    if diffuses:
        response = responses(lay_out([*(source.crystal.place for source in sources), target.place]), CONSTANTS[trait])
        importance = np.array([source.importance for source in sources])
        weights, spread = read_field(response, CONSTANTS[trait].scatter, outcomes, importance)
        if trait in SCORED_TRAITS:
            weights = weights * [source.kind_weight for source in sources]
    else:
        weights, spread = _from_nearest(trait, target, sources)

    shifts = weights * outcomes
    shifts_by_kind: dict[SourceKind, float] = defaultdict(float)
    for source, shift in zip(sources, shifts.tolist(), strict=True):
        shifts_by_kind[source.kind] += shift
    named = {}
    named_shifts = {}
    for row in np.argsort(-weights)[:SOURCES_NAMED]:
        if weights[row] >= LEAST_NAMED_WEIGHT:
            source = sources[row]
            named[source.id] = round(float(weights[row]), 3)
            named_shifts[source.id] = float(shifts[row])
            if source.circuit_id:
                named[source.circuit_id] = named[source.id]
    return Estimate(in_own_unit(trait, guess + float(shifts.sum())), spread, named, named_shifts, dict(shifts_by_kind))


def _from_own_records(view: View, ids: Sequence[str]) -> dict[Trait, Estimate]:
    """Take each trait from the newest of the crystal's own records that has it."""
    estimates: dict[Trait, Estimate] = {}
    facts = view.some(ids)
    for fact in (facts[record_id] for record_id in ids):
        if isinstance(fact, Fact) and fact.crystal:
            for trait, measured in measured_traits(fact.crystal).items():
                estimates.setdefault(trait, Estimate(in_own_unit(trait, measured), OWN_SPREAD[trait], {fact.id: 1}))
    return estimates


def expect_crystal(
    view: View, name: str, composition: Mapping[str, int], family: str, off: Collection[str]
) -> Expectation:
    """Predict the crystal of this name and family, whose cell has these many atoms of each element."""
    estimates = _from_own_records(view, [label.id for label in view.crystal_labels(NEAREST_CRYSTALS, material=name)])
    target = on_map(CrystalMeasurements(composition=dict(composition), family=family))
    if target and "field" not in off and len(estimates) < len(TRAITS):
        neighbours = _neighbours(view, view.crystal_labels(LATEST_CRYSTALS), target, off)
        for trait, guess in target.guessed.items():
            if trait == "mesh_spacing" and "gap" in estimates:
                guess = guessed_mesh(estimates["gap"].value)
            if trait not in estimates:
                estimate = _from_neighbours(trait, guess, target, neighbours, diffuses="diffusion" not in off)
                if estimate:
                    estimates[trait] = estimate
    return Expectation(**estimates)


def expect(view: View, material: Material, off: Collection[str]) -> Expectation:
    """Predict a crystal from the measured ones of all DFT engines. Its own record decides, where it has one."""
    if material.form != "crystal":
        return Expectation()
    return expect_crystal(view, material.name, Counter(material.symbols), material.family, off)


def score_transfer(
    ledger: Transaction,
    expectation: Expectation,
    fact: Fact,
    reason: str,
    off: Collection[str],
    saved_share: float | None = None,
) -> None:
    """Score a prediction against the measurements in `fact`, and move the edges, the circuits and the weights.

    `saved_share` is the share of the run's CPU time that the memory saved. Without it, the weights stay.
    """
    if not fact.crystal or "feedback" in off or ("drift" not in off and paused(ledger)):
        return
    measured = measured_traits(fact.crystal)
    gains: dict[str, float] = defaultdict(float)
    pulls: dict[SourceKind, float] = defaultdict(float)
    for trait in SCORED_TRAITS:
        estimate: Estimate | None = getattr(expectation, trait)
        if not estimate or trait not in measured:
            continue
        miss = measured[trait] - math.log(estimate.value)
        for source_id, shift in estimate.shifts.items():
            gains[source_id] += ((miss + shift) ** 2 - miss**2) / estimate.spread**2
        for kind, shift in estimate.shifts_by_kind.items():
            pulls[kind] += miss * shift / estimate.spread**2

    if "edges" not in off:
        # A person may have retired a source while the run was going on.
        found = ledger.some(gains.keys() - {fact.id}).values()
        sources = [source for source in found if isinstance(source, Fact) and source.status == "active"]
        transfer.move_edges(ledger, {source.id: gains[source.id] for source in sources}, fact, reason)
        if sources and "circuits" not in off:
            transfer.consolidate_paths(ledger, sources, fact, fact.crystal.family, reason)
    if pulls and saved_share and "weights" not in off:
        transfer.reward_kinds(ledger, pulls, saved_share, reason)
