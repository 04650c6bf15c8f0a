"""A note is a fact in a person's own words. This module stores notes, and finds those that bear on a run."""

import re
from collections.abc import Collection
from datetime import UTC, datetime
from enum import IntEnum
from typing import Literal

import numpy as np

from matlore.memory.claims import claim, wording
from matlore.memory.contradictions import flag
from matlore.memory.ledger.log import Transaction
from matlore.memory.records import Fact, Provenance, Record, new_id
from matlore.memory.search.entities import ELEMENT_OF, Mentions, mentions
from matlore.memory.search.words import words
from matlore.memory.store import Store
from matlore.redaction import without_secrets
from matlore.scope import Case

# A text was stored as a new note, as evidence for a note that says the same, or not at all.
Stored = Literal["new", "evidence", "nothing"]
# A note that names no material, engine or parameter bears on a run if its meaning is this near to the task's.
BEARING_COSINE = 0.35
# With one of these words, the materials that a note names are only examples of their family.
SPEAKS_OF_A_CLASS = re.compile(r"\b(?:metals|crystals|compounds|alloys|materials|such as|like)\b", re.IGNORECASE)


class NoteRelevance(IntEnum):
    """The most specific thing that a note and a run have in common."""

    NOTHING = 0
    TOPIC = 1  # The engine, a keyword or the task.
    FAMILY = 2
    MATERIAL = 3


def _signature(author: str, date: datetime) -> str:
    return f"{author}, {date:%Y-%m-%d}"


def add_note(ledger: Transaction, text: str, author: str) -> tuple[Fact, Stored]:
    """Store a note, and return it with how it was stored.

    A repeat by another person, or on another day, becomes evidence for the note that is already there.
    """
    text = without_secrets(text)
    date = datetime.fromtimestamp(ledger.now, UTC)
    existing = ledger.note_worded(wording(text))
    if existing is None:
        note = Fact(id=new_id("fact"), text=text, provenance=Provenance(author=author, date=date))
        ledger.add(note, f"written by {author}")
        return flag_rivals(ledger, note), "new"
    repeat = _signature(author, date)
    original = _signature(existing.provenance.author, existing.provenance.date)
    if repeat == original or repeat in existing.evidence:
        return existing, "nothing"
    revised = ledger.revise(existing, f"repeated by {author}", evidence=(*existing.evidence, repeat), tier="semantic")
    return revised, "evidence"


def flag_rivals(ledger: Transaction, note: Fact) -> Fact:
    """Flag a note against the latest one that differs from it in one quantity or by a negation, and return it."""
    its_claim = claim(note.text)
    for other in ledger.notes_claiming(its_claim.subject):
        if its_claim.clashes_with(claim(other.text)):
            return flag(ledger, note, other)
    return note


def relevance_of(text: str, mentioned: Mentions, case: Case, keywords: Collection[str], cosine: float) -> NoteRelevance:
    """Tell how a note bears on a run. `cosine` says how near its meaning is to the task's."""
    engines = mentioned.of("engine")
    families = mentioned.of("family")
    if engines and case.engine not in engines:
        return NoteRelevance.NOTHING
    if any(material.issubset(case.elements) for material in mentioned.materials + mentioned.doubtful):
        return NoteRelevance.MATERIAL
    if case.family in families and (not mentioned.materials or SPEAKS_OF_A_CLASS.search(text)):
        return NoteRelevance.FAMILY
    if mentioned.materials or families:
        return NoteRelevance.NOTHING
    its_words = set(re.findall(r"\w+", text.lower()))
    if case.engine in engines or not its_words.isdisjoint(keywords) or cosine >= BEARING_COSINE:
        return NoteRelevance.TOPIC
    return NoteRelevance.NOTHING


def _index_terms(case: Case, keywords: Collection[str]) -> list[str]:
    """Return the words and entities under which the index lists a note that names something of this run."""
    element_names = [ELEMENT_OF[symbol] for symbol in case.elements]
    terms = words(" ".join([*keywords, *case.elements, *element_names]))
    terms.append(f"engine:{case.engine}")
    terms.append(f"family:{case.family}")
    terms.extend(f"element:{symbol}" for symbol in case.elements)
    return terms


def notes_bearing_on(store: Store, case: Case, goal: str, parameters: Collection[str]) -> list[Record]:
    """Return the notes that bear on a run, the most specific first and then the newest.

    They are found by what they name, in the archive too, so that none is missed.
    """
    keywords = {case.task, case.engine, *parameters}
    with store.reading(goal) as (view, index, goal_vector):
        rows = index.live_notes()
        cosines = np.zeros(len(rows), np.float32)
        if goal_vector is not None:
            cosines = index.vectors.cosines(goal_vector, rows)
        shares_a_term = np.isin(rows, index.postings.holders(_index_terms(case, keywords)))
        is_candidate = shares_a_term | (cosines >= BEARING_COSINE)
        candidate_ids = [index.ids[row] for row in rows[is_candidate].tolist()]
        candidates = view.some(candidate_ids).values()
    cosine_of = dict(zip(candidate_ids, cosines[is_candidate], strict=True))
    relevance = {
        note.id: relevance_of(note.text, mentions(note.text), case, keywords, cosine_of[note.id]) for note in candidates
    }
    relevant = [note for note in candidates if relevance[note.id] > NoteRelevance.NOTHING and note.status == "active"]
    return sorted(relevant, key=lambda note: (relevance[note.id], note.provenance.date), reverse=True)
