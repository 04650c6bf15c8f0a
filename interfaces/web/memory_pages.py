"""Serves the search of the memory, and its review queue."""

from typing import Annotated, Any, get_args
from urllib.parse import urlencode

import numpy as np
from ase.data import atomic_names, atomic_numbers, chemical_symbols
from fastapi import APIRouter, Form
from fastapi.responses import HTMLResponse, RedirectResponse

from matlore.agent.lookup import look_up
from matlore.agent.symptom_records import is_symptom_id
from matlore.engines.registry import engine_names
from matlore.errors import MatloreError
from matlore.interfaces.web.site import PAGE, CurrentSite, PageNumber
from matlore.memory.records import Kind, Record, Standing
from matlore.memory.search.index import Index
from matlore.memory.search.query import Query
from matlore.memory.search.reading import read_record
from matlore.memory.search.words import words
from matlore.memory.store import Store

router = APIRouter()
Text = Annotated[str, Form()]
# The most of each thing that a page takes.
SEARCHED = 200
FOUND_FOR_A_LOG = 8
NEWEST_OF_AN_ELEMENT = 5000
RETIRED_SEARCHED = 1000
CHARACTERS_IN_ADDRESS = 300  # A longer search is kept on the server.


def element_symbol(typed: str) -> str:
    """Return the symbol of an element that was given by its symbol or its name, in any letter case."""
    word = typed.strip().capitalize()
    if word in atomic_names[1:]:
        return str(chemical_symbols[atomic_names.index(word)])
    if not atomic_numbers.get(word):
        raise MatloreError(f"{typed[:40]!r} is not an element. Give a symbol, such as Fe.")
    return word


def rows_about(index: Index, element: str) -> np.ndarray:
    """Return the index's rows of the live records on an element, without the episodes."""
    rows = index.postings.holders([f"element:{element}"])
    return np.asarray(rows[index.traits["is_live"][rows] & ~index.traits["is_episode"][rows]])


def ids_about(store: Store, element: str) -> list[str]:
    """Return the ids of the newest live records on an element."""
    with store.reading() as (_, index, _):
        return [index.ids[row] for row in rows_about(index, element)[-NEWEST_OF_AN_ELEMENT:].tolist()]


def _retired(store: Store, text: str, element: str, filters: dict[str, Any]) -> list[Record]:
    """The index forgets a retired record, so these are found by their words alone."""
    wanted = set(words(text))
    with store.ledger.view() as view:
        records = view.page(RETIRED_SEARCHED, **filters)
    found = []
    for record in records:
        reading = read_record(record)
        if wanted <= set(reading.terms) and (not element or f"element:{element}" in reading.entities):
            found.append(record)
    return found


def _searched(store: Store, text: str, among: list[str] | None, filters: dict[str, Any]) -> list[Record]:
    """Return the symptoms and the records that are about the text and pass the filters, the best first."""
    is_log = "\n" in text
    hits = look_up(store, Query(text, filters["engine"], limit=FOUND_FOR_A_LOG if is_log else SEARCHED))
    stored = {hit.record.id for hit in hits if not is_symptom_id(hit.record.id)}
    with store.ledger.view() as view:
        passing = {record.id for record in view.page(None, among=stored & set(among or stored), **filters)}
    if among == []:
        return []
    shows_symptoms = among is None and not (filters["kind"] or filters["status"])
    return [hit.record for hit in hits if hit.record.id in passing or (shows_symptoms and hit.record.id not in stored)]


def _found(store: Store, text: str, element: str, filters: dict[str, Any], skip: int) -> list[Record]:
    limit = PAGE + 1  # One more than is shown tells whether there is another page.
    if filters["status"] == "retired" and (text or element):
        return _retired(store, text, element, filters)[skip : skip + limit]
    among = ids_about(store, element) if element else None
    if text:
        return _searched(store, text, among, filters)[skip : skip + limit]
    with store.ledger.view() as view:
        return view.page(limit, skip, among=among, **filters)


@router.get("/memory")
def records(
    site: CurrentSite,
    q: str = "",
    kind: str = "",
    engine: str = "",
    status: str = "",
    element: str = "",
    page: PageNumber = 1,
    pasted: str = "",
) -> HTMLResponse:
    """List the records that pass the filters: the newest first or, with a question `q`, the best first."""
    found = []
    error = ""
    try:
        if pasted:
            q = site.server.pasted_searches.get(pasted) or ""
            if not q:
                raise MatloreError("The text that was pasted is no longer kept. Paste it again.")
        element = element_symbol(element) if element.strip() else ""
        filters = {"kind": kind or None, "engine": engine or None, "status": status or None}
        found = _found(site.lab.memory, q.strip(), element, filters, (page - 1) * PAGE)
    except MatloreError as refusal:
        error = str(refusal)
    typed = {"q": q, "kind": kind, "engine": engine, "status": status, "element": element}
    choices = {"kind": get_args(Kind), "engine": [*engine_names(), "python"], "status": get_args(Standing)}
    return site.page("memory", 400 if error else 200, found=found, typed=typed, choices=choices, page=page, error=error)


@router.post("/memory")
def search(
    site: CurrentSite, q: Text = "", kind: Text = "", engine: Text = "", status: Text = "", element: Text = ""
) -> RedirectResponse:
    """Turn a search into an address. A pasted log would be too long for one."""
    text = q.replace("\r\n", "\n")
    asked = {"q": text} if len(text) <= CHARACTERS_IN_ADDRESS else {"pasted": site.server.pasted_searches.put(text)}
    asked |= {"kind": kind, "engine": engine, "status": status, "element": element[:40]}
    return RedirectResponse(f"/memory?{urlencode({name: value for name, value in asked.items() if value})}", 303)


@router.get("/review")
def review(site: CurrentSite, page: PageNumber = 1, done: str = "") -> HTMLResponse:
    """List the records that wait for a person. `done` is the one that was just decided."""
    with site.lab.ledger.view() as view:
        waiting = view.page(PAGE + 1, (page - 1) * PAGE, awaiting=True)
        named = {done}
        for waiting_record in waiting:
            named.update(waiting_record.contradicts)
            named.add(waiting_record.replaces or "")
        others = view.some(named)
    return site.page("review", waiting=waiting, others=others, page=page, done=others.get(done))
