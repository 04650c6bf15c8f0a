"""Serves one record of the memory, and stores a person's edits and decisions."""

import re
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Form, HTTPException, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from matlore.agent.learning.edits import edited_fields
from matlore.agent.learning.rule_conflicts import overruling
from matlore.agent.lookup import read_any_record
from matlore.agent.symptom_records import is_symptom_id
from matlore.errors import MatloreError
from matlore.interfaces.api import checked_text
from matlore.interfaces.web.site import PAGE, CurrentSite, WebState
from matlore.memory.ledger import audit
from matlore.memory.ledger.log import Transaction
from matlore.memory.ledger.versions import version_of
from matlore.memory.records import RECORD, Episode, Guardrail, Record, Skill, awaits_review
from matlore.memory.starter import FROM_STARTER

router = APIRouter()
Text = Annotated[str, Form()]
Action = Literal["approve", "reject", "edit", "restore"]
NEIGHBOURS = 14
VERSIONS = 30
CHANGED = "This record was changed after you opened it. Read it as it is now, and then decide again."


@dataclass(frozen=True)
class TypedEdit:
    """The fields of the form that edits a record."""

    text: str = ""
    value: str = ""
    exclude: str = ""
    reason: str = ""
    back: str = ""  # "review", if the person came from that queue.


def _record(site: WebState, record_id: str) -> Record:
    try:
        return read_any_record(site.lab.memory, record_id)
    except MatloreError as error:
        raise HTTPException(404, str(error)) from None


@router.get("/memory/{record_id}")
def record(site: CurrentSite, record_id: str) -> HTMLResponse:
    """Show one record with its evidence, its neighbours, its versions and the runs that it touched."""
    found = _record(site, record_id)
    if is_symptom_id(found.id):
        return site.page("symptom", record=found)
    edges = sorted(site.lab.memory.edges(found.id), key=lambda edge: -edge[2])[:NEIGHBOURS]
    steps = found.stands_for if isinstance(found, Skill) else ()
    with site.lab.ledger.view() as view:
        others = view.some([*(name for name, *_ in edges), *found.contradicts, found.replaces or "", *steps])
        events = view.history(found.id)
        is_rule = isinstance(found, Guardrail) and found.status != "retired"
        rules = view.guardrails(str(found.scope.engine)) if is_rule else []
    rows = site.server.run_rows.by_id()
    return site.page(
        "record",
        record=found,
        edges=edges,
        others=others,
        overruled_by=overruling(found, rules) if isinstance(found, Guardrail) else [],
        versions=[(RECORD.validate_python(event.payload), event.reason) for event in reversed(events[-VERSIONS:])],
        is_from_starter=events[0].reason == FROM_STARTER,
        runs_here=rows,
        touched=[row for row in rows.values() if found.id in row.used][:PAGE],
    )


def _edit_page(site: WebState, shown: Record, version: int, typed: TypedEdit, error: str, status: int) -> HTMLResponse:
    return site.page("edit", status, record=shown, version=version, typed=typed, error=error)


@router.get("/memory/{record_id}/edit")
def edit(site: CurrentSite, record_id: str, version: int = 0, back: str = "") -> HTMLResponse:
    """Show the form that edits a record. The version is in its address, so going back to it shows a later change."""
    shown = _record(site, record_id)
    if is_symptom_id(shown.id) or isinstance(shown, Episode) or shown.status == "retired":
        raise MatloreError("A symptom, an episode or a retired record cannot be edited. Write a lesson about it.")
    with site.lab.ledger.view() as view:
        has_changed = bool(version) and audit.has_changed_since(view, shown, version)
    typed = TypedEdit(text=shown.text, back=back)
    return _edit_page(site, shown, version or shown.version, typed, CHANGED if has_changed else "", 200)


def _changed_fields(site: WebState, opened: Record, typed: TypedEdit) -> dict[str, Any]:
    """Return what differs from the version that the person had opened."""
    words = re.sub(r"\r\n?", "\n", typed.text).strip()  # A browser sends every line end as CR LF.
    is_reworded = words and words != re.sub(r"\r\n?", "\n", opened.text).strip()
    text = checked_text(words) if is_reworded else None
    excluded = re.findall(r"[^\s,;]+", typed.exclude)
    fields = edited_fields(site.lab.settings, opened, text, typed.value.strip() or None, excluded)
    return {name: value for name, value in fields.items() if value != getattr(opened, name)}


def _is_done(record: Record, action: Action, fields: dict[str, Any], user: str) -> bool:
    """Tell whether the record is already as this action would leave it, as after the first click of two."""
    has_edit = all(getattr(record, name) == value for name, value in fields.items())
    is_retired = record.status == "retired"
    done = {
        "edit": not is_retired and record.provenance.edited_by == user and bool(fields),
        "approve": record.status == "active" and record.provenance.approved_by == user and not awaits_review(record),
        "reject": is_retired,
        "restore": not is_retired,
    }
    return has_edit and done[action]


def _store(ledger: Transaction, record: Record, action: Action, fields: dict[str, Any], user: str, why: str) -> None:
    if action == "reject":
        audit.retire(ledger, record, user, why)
    elif action == "restore":
        audit.bring_back(ledger, record, user, why)
    else:
        edited = audit.edit(ledger, record, user, why, **fields) if fields else record
        if action == "approve":
            audit.approve(ledger, edited, user, why)


class _ChangedMeanwhile(MatloreError):
    """The record is no longer as the person saw it."""


def _decide(site: WebState, shown: Record, action: Action, version: int, typed: TypedEdit) -> None:
    why = checked_text(typed.reason.strip()) if typed.reason.strip() else ""
    with site.lab.ledger.view() as view:
        opened = version_of(view, shown.id, version) or shown
    fields = _changed_fields(site, opened, typed) if action in ("edit", "approve") else {}
    with site.lab.ledger.transaction() as ledger:
        now = ledger.get(shown.id)
        if audit.has_changed_since(ledger, now, version):
            if _is_done(now, action, fields, site.user):
                return
            raise _ChangedMeanwhile(CHANGED)
        if action == "edit" and not fields:
            problem = "Nothing was changed" if typed.text.strip() else "The text is empty"
            raise MatloreError(f"{problem}, so nothing was saved. Change a field, or retire the record.")
        _store(ledger, now, action, fields, site.user, why)
    if action == "reject":
        site.lab.memory.purge()
    else:
        site.lab.memory.publish()


@router.post("/memory/{record_id}/{action}")
def decide(
    site: CurrentSite,
    record_id: str,
    action: Action,
    version: Annotated[int, Form()],
    text: Text = "",
    value: Text = "",
    exclude: Text = "",
    reason: Text = "",
    back: Text = "",
) -> Response:
    """Edit, approve, retire or bring back a record, unless it has changed since its page was opened."""
    shown = _record(site, record_id)
    typed = TypedEdit(text, value, exclude, reason, back)
    try:
        _decide(site, shown, action, version, typed)
    except MatloreError as error:
        if action != "edit" and not text:
            raise
        # The form comes back with what was typed. The person now sees the newer version, and may save over it.
        now = _record(site, record_id)
        is_stale = isinstance(error, _ChangedMeanwhile)
        return _edit_page(site, now, now.version if is_stale else version, typed, str(error), 400)
    return RedirectResponse(f"/review?done={shown.id}" if back == "review" else f"/memory/{shown.id}", 303)
