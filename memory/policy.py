"""How search weighs its signals, and how deep a run reads. Consolidation fits both to the outcomes of runs."""

from matlore.records import Frozen

# The first four measure how well a record matches. The others scale that, so they never lift one that does not.
WEIGHTS = {
    "dense": 1.0,
    "words": 0.5,
    "entities": 0.2,
    "graph": 1.0,
    "field": 0.05,
    "importance": 1.0,
    "recency": 0.05,
    "tier": 0.2,
    "outcome": 0.4,
}
FULL_DEPTH = 16


class Policy(Frozen):
    weights: dict[str, float] = WEIGHTS
    depth: int = FULL_DEPTH
