"""Answers a search by a person or an outside agent, from the memory and from the symptom tables.

A query may be a question, an error or a whole log, the name of a material, or ids. If nothing is about it, the answer
is empty.
"""

import re
from contextlib import suppress
from dataclasses import replace

from matlore.agent.symptom_records import is_symptom_id, known_symptoms
from matlore.agent.symptom_search import printed_symptoms, symptoms_like
from matlore.errors import MatloreError, nearest
from matlore.memory.ledger.runs import RunStore
from matlore.memory.records import Guardrail, Record, Skill, is_unverified, topic_of
from matlore.memory.search.index import IMPORTANCE
from matlore.memory.search.logs import engine_of, gist, looks_like_an_error
from matlore.memory.search.query import Query, elements_asked_about
from matlore.memory.search.ranking import Hit, fitting
from matlore.memory.search.reading import read_record
from matlore.memory.search.words import words
from matlore.memory.store import Store

ID = re.compile(r"\b(?:[fgser]-[0-9a-f]{4,}|symptom-[\w-]+)\b", re.IGNORECASE)
LONGEST_WITH_IDS = 1000  # In a longer text, such as a log, an id is not what is asked for.
WEIGHED_FOR_A_MATERIAL = 50
SYMPTOMS_SHOWN = 3
# These three are on the scale of relevance.py, and were tuned with benchmarks/recall.py.
SYMPTOM_FITS_A_QUESTION = 0.5
SYMPTOM_FITS_AN_ERROR = 0.9  # Its pattern did not match, so the error is probably another one.
LESSON_LEAD = 0.1  # Each further symptom must be this much more relevant than the lab's own lesson to come before it.
LESSON_IMPORTANCE = 0.8  # What is less important, such as evidence, is no lesson, and has no such lead.


def read_any_record(store: Store, record_id: str) -> Record:
    """Return a stored record or a symptom, by its id."""
    if not is_symptom_id(record_id):
        with store.ledger.view() as view:
            return view.get(record_id)
    symptoms = known_symptoms()
    whole_id = record_id.strip().lower()
    if whole_id not in symptoms:
        raise MatloreError(f"There is no symptom {record_id!r}.{nearest(whole_id, symptoms)} Search for its words.")
    return symptoms[whole_id].record


def _named_by_id(store: Store, ids: list[str]) -> list[Hit]:
    """Return the records with these ids. A run's id stands for what it learned, and the guardrails that it used."""
    hits = []
    for given in ids:
        with suppress(MatloreError):
            record_ids = [given]
            if given.lower().startswith("r-"):
                result = RunStore(store.ledger.database, lease_seconds=0).result(given)
                record_ids = result["learned"] + result["guardrails_applied"]
            hits += [Hit(read_any_record(store, record_id), {}) for record_id in record_ids]
    return hits


def _rules_naming(store: Store, elements: frozenset[str], *, but: set[str]) -> list[Hit]:
    """Return the guardrails whose text has the symbol of one of the elements. Measurements can crowd them out."""
    with store.ledger.view() as view:
        rules = view.active(Guardrail, "guardrail")
    return [Hit(rule, {}) for rule in rules if rule.id not in but and any(symbol in rule.text for symbol in elements)]


def _about_materials(store: Store, query: Query, elements: frozenset[str]) -> list[Hit]:
    """Return the records that name these elements. Lessons come first, and before all those on the physics."""
    wanted = {f"element:{symbol}" for symbol in elements}
    asked_terms = set(words(query.text))
    ranks = {}
    hits = store.search(replace(query, limit=max(query.limit, WEIGHED_FOR_A_MATERIAL), tokens=None))
    hits += _rules_naming(store, elements, but={hit.record.id for hit in hits})
    for hit in hits:
        record = hit.record
        reading = read_record(record)
        shared = wanted.intersection(reading.entities)
        if not shared and not (asked_terms and asked_terms <= set(reading.terms)):
            continue
        is_trusted = record.status == "active" and not is_unverified(record)
        is_lesson = is_trusted and IMPORTANCE[topic_of(record)] == 1
        is_physics = is_lesson and isinstance(record, Guardrail) and record.change.parameter_class == "model"
        ranks[record.id] = (len(shared), is_physics, is_lesson)
    about_them = [hit for hit in hits if hit.record.id in ranks]
    return sorted(about_them, key=lambda hit: ranks[hit.record.id], reverse=True)


def _merged(records: list[Hit], symptoms: list[Hit]) -> list[Hit]:
    """Put each symptom before the first record that is clearly less relevant. Both keep their own order."""
    merged = []
    waiting = list(records)
    for number, symptom in enumerate(symptoms, 1):
        while waiting:
            is_lesson = IMPORTANCE[topic_of(waiting[0].record)] >= LESSON_IMPORTANCE
            lead = number * LESSON_LEAD if is_lesson else 0
            if symptom.relevance > waiting[0].relevance + lead:
                break
            merged.append(waiting.pop(0))
        merged.append(symptom)
    return merged + waiting


def _for_a_question(store: Store, query: Query) -> list[Hit]:
    like = symptoms_like(store, replace(query, limit=SYMPTOMS_SHOWN))
    return _merged(store.search(query), [hit for hit in like if hit.relevance >= SYMPTOM_FITS_A_QUESTION])


def _explaining_errors(hits: list[Hit]) -> list[Hit]:
    """Leave out the records of what went well. A skill that a person wrote may be about an error, and stays."""
    kept = []
    for hit in hits:
        is_recipe_skill = isinstance(hit.record, Skill) and hit.record.recipe not in ("instructions", "script")
        if not (is_recipe_skill or topic_of(hit.record) in ("evidence", "measurement", "result")):
            kept.append(hit)
    return kept


def _is_for_other_symptom(record: Record, shown: set[str | None]) -> bool:
    """A guardrail that a run taught names its symptom, so it is known not to be about another one."""
    return isinstance(record, Guardrail) and bool(record.evidence) and record.symptom not in shown


def _for_an_error(store: Store, query: Query) -> list[Hit] | None:
    """Return what explains a program's output, or None if the text is no such output."""
    engine = engine_of(query.text) or query.engine
    printed = printed_symptoms(query.text, engine)[:SYMPTOMS_SHOWN]
    is_error = looks_like_an_error(query.text)
    if not (printed or is_error):
        return None
    query = replace(query, engine=query.engine or engine, is_error=is_error)
    if not printed:
        like = symptoms_like(store, replace(query, limit=SYMPTOMS_SHOWN))
        fitting_symptoms = [hit for hit in like if hit.relevance >= SYMPTOM_FITS_AN_ERROR]
        return _merged(_explaining_errors(store.search(query)), fitting_symptoms)

    # A person's note quotes the message, and a guardrail names its cause.
    telling = [gist(query.text), *(one.quote for one in printed), printed[0].symptom.cause]
    if not is_error:
        telling = [query.text]
    records = store.search(replace(query, text=" ".join(" ".join(dict.fromkeys(telling)).split())))
    shown = {one.symptom.record.symptom for one in printed}
    records = [hit for hit in _explaining_errors(records) if not _is_for_other_symptom(hit.record, shown)]
    symptoms = [Hit(one.symptom.record, {}) for one in printed]
    return [*records[:1], symptoms[0], *records[1:2], *symptoms[1:], *records[2:]]


def look_up(store: Store, query: Query) -> list[Hit]:
    """Return the records and the symptoms that are about a query, the best first."""
    hits: list[Hit] = []
    if len(query.text) <= LONGEST_WITH_IDS and (ids := ID.findall(query.text)):
        hits = _named_by_id(store, ids)
        query = replace(query, text=ID.sub(" ", query.text))
        if not words(query.text):
            return _fitted(hits, query)

    if elements := elements_asked_about(query.text):
        return _fitted(hits + _about_materials(store, query, elements), query)
    query = replace(query, related_only=True)
    found = _for_an_error(store, query)
    if found is None:
        found = _for_a_question(store, query)
    return _fitted(hits + found, query)


def _fitted(hits: list[Hit], query: Query) -> list[Hit]:
    """Return each record once, within the query's limits."""
    first_hits: dict[str, Hit] = {}
    for hit in hits:
        first_hits.setdefault(hit.record.id, hit)
    return fitting(first_hits.values(), query.limit, query.tokens) if query.limit > 0 else []
