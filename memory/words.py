"""Words as materials scientists write them, and how well a query's match a record's."""

import math
import re
from collections import Counter
from collections.abc import Sequence

# BM25's customary constants.
K1, B = 1.2, 0.75
SHORTEST_STEM = 5


def words(text: str) -> list[str]:
    """`scf_nmax` gives itself and its parts, `Cu2O` itself and its elements, and a long word its stem."""
    found = []
    for word in re.findall(r"\w+", text):
        is_formula = re.fullmatch(r"([A-Z][a-z]?\d*)+", word) and not (word.isalpha() and word.isupper())
        parts = re.findall(r"[A-Z][a-z]?", word) if is_formula else word.split("_")
        stem = [word[:SHORTEST_STEM] + "*"] if word.isalpha() and len(word) >= SHORTEST_STEM else []
        found += [word, *(parts if len(parts) > 1 else []), *stem]
    return [word.casefold() for word in found]


def bm25(query: str, documents: Sequence[str]) -> list[float]:
    counts = [Counter(words(document)) for document in documents]
    mean_length = sum(count.total() for count in counts) / max(len(counts), 1) or 1
    scores = [0.0] * len(counts)
    for word in set(words(query)):
        holders = [index for index, count in enumerate(counts) if word in count]
        rarity = math.log(1 + (len(counts) - len(holders) + 0.5) / (len(holders) + 0.5))
        for index in holders:
            frequency, length = counts[index][word], counts[index].total()
            scores[index] += rarity * frequency * (K1 + 1) / (frequency + K1 * (1 - B + B * length / mean_length))
    return scores
