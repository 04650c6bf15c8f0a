"""Ranks records against a query. Search orders and suggests; it never decides a guardrail or a status."""

from dataclasses import dataclass

from matlore.memory.field import current_field
from matlore.memory.ledger import Ledger
from matlore.memory.records import Record
from matlore.memory.words import bm25

# Words decide. The others, which say what has been useful lately, break near ties.
WEIGHTS = {"words": 0.75, "graph": 0.1, "track": 0.1, "field": 0.05}
# An episode repeats the words of the lessons that came from it, and should stand behind them.
EPISODE_DISCOUNT = 0.6


@dataclass(frozen=True)
class Hit:
    record: Record
    signals: dict[str, float]

    @property
    def score(self) -> float:
        return sum(self.signals.values())


def family_node(engine: str, family: str) -> str:
    """The node of the graph from which edges lead to the records that such runs have used."""
    return f"family:{engine}:{family}"


def search(ledger: Ledger, query: str, limit: int, *, near: str | None = None) -> list[Hit]:
    """Only records that share a word with the query are found. `near` is a node of the graph."""
    with ledger.view() as view:
        records = [record for record in view.all() if record.status == "active"]
        weights = view.weights_from(near) if near else {}
    scores = bm25(query, [f"{record.text} {getattr(record, 'symptom', None) or ''}" for record in records])
    matches = [(record, score) for record, score in zip(records, scores, strict=True) if score]
    if not matches:
        return []
    field = current_field(ledger)
    best, peak = max(scores), float(field.amplitude.max()) or 1
    hits = []
    for record, score in matches:
        signals = {
            "words": score / best * (EPISODE_DISCOUNT if record.kind == "episode" else 1),
            "graph": weights.get(record.id, 0),
            "track": record.track.reliability,
            "field": field.strength(record.text) / peak,
        }
        hits.append(Hit(record, {name: round(WEIGHTS[name] * signal, 4) for name, signal in signals.items()}))
    return sorted(hits, key=lambda hit: -hit.score)[:limit]
