"""Reads the field at every element, to show where the lab predicts well and where it has never been."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from matlore.agent.learning.crystal_traits import CONSTANTS, MappedCrystal, Trait, on_map
from matlore.agent.learning.neighbours import in_own_unit
from matlore.measurements import CrystalMeasurements
from matlore.memory import transfer
from matlore.memory.field.chemistry_map import USUAL_IMPORTANCE, lay_out, pettifor_numbers, read_field, responses
from matlore.memory.ledger.view import View
from matlore.memory.records import Fact

LATEST_CRYSTALS = 200  # The work grows as the cube of this.
# The crystals for which the map can be drawn: a family, and the atoms beside one of the element.
MAP_SHEETS: dict[str, tuple[str, dict[str, int]]] = {
    "fcc elements": ("fcc", {}),
    "bcc elements": ("bcc", {}),
    "rock-salt oxides": ("rocksalt", {"O": 1}),
    "fluorite oxides": ("fluorite", {"O": 2}),
}


@dataclass(frozen=True)
class FieldAtElement:
    """What the field says of one element's crystal."""

    value: float
    spread: float  # One standard deviation: of the value's logarithm, or of a chance.
    crystals: int  # How many of the measured crystals contain the element.


def survey(view: View, trait: Trait, sheet: str) -> dict[str, FieldAtElement]:
    """Return the field at each element, by its symbol. It is empty until a crystal has been measured."""
    family, partners = MAP_SHEETS[sheet]
    facts = view.some([label.id for label in view.crystal_labels(LATEST_CRYSTALS)]).values()
    sources: dict[str, MappedCrystal] = {}
    for fact in facts:
        crystal = on_map(fact.crystal) if isinstance(fact, Fact) and fact.crystal else None
        if crystal and crystal.outcome(trait) is not None:
            sources[fact.id] = crystal
    if not sources:
        return {}
    targets = {}
    for symbol in pettifor_numbers().keys() - partners.keys():
        crystal = on_map(CrystalMeasurements(composition={symbol: 1, **partners}, family=family))
        if crystal and trait in crystal.guessed:
            targets[symbol] = crystal

    response = responses(lay_out([one.place for one in (*sources.values(), *targets.values())]), CONSTANTS[trait])
    outcomes = np.array([source.outcome(trait) for source in sources.values()])
    scored = transfer.importance_of(view, list(sources), family)
    importance = np.array([scored.get(source_id, USUAL_IMPORTANCE) for source_id in sources])
    counts = Counter(symbol for source in sources.values() for symbol in source.place.elements)
    readings = {}
    for place, (symbol, target) in enumerate(targets.items(), len(sources)):
        kept = [*range(len(sources)), place]
        weights, spread = read_field(response[np.ix_(kept, kept)], CONSTANTS[trait].scatter, outcomes, importance)
        shift = float(weights @ outcomes)
        value = in_own_unit(trait, target.guessed[trait] + shift)
        readings[symbol] = FieldAtElement(value, spread, counts[symbol])
    return readings
