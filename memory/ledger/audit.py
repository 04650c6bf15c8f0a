"""A person edits, approves and retires records here, and takes, compares and restores snapshots. Each is an event."""

import re
from dataclasses import dataclass, replace
from typing import Any

from matlore.errors import MatloreError, nearest
from matlore.memory.contradictions import flag, settle
from matlore.memory.ledger.events import Edge, Event, apply, is_entity
from matlore.memory.ledger.log import Transaction, View
from matlore.memory.ledger.versions import version_of
from matlore.memory.notes import flag_rivals
from matlore.memory.records import RECORD, Episode, Fact, Record, Skill, is_unverified
from matlore.memory.search.reading import read_record

ENTITIES_CORRECTED = 2  # An edited record gets a correction edge from this many of its entities.
EVENTS_AT_ONCE = 4000
CHANGED_BY_USE = {"version", "track", "tier", "evidence"}


def _reason(action: str, author: str, why: str) -> str:
    return f"{action} by {author}: {why}" if why else f"{action} by {author}"


def _count_override(ledger: Transaction, record: Record, reason: str) -> None:
    """Tell the drift monitor that a person went against a record that matlore wrote."""
    if record.provenance.author == "matlore":
        ledger.append("override", None, reason, {"record": record.id})


def _retire_circuits(ledger: Transaction, step: Record, reason: str) -> None:
    """Retire the circuits that have this record among their steps."""
    for circuit in ledger.active(Skill, "circuit", step.scope.engine):
        if step.id in circuit.stands_for:
            ledger.revise(circuit, f"its step {step.id} was {reason}", status="retired")


def _link_to_entities(ledger: Transaction, edited: Record, reason: str) -> None:
    """Replace the correction edges that tie an edited record strongly to what it is about."""
    for edge in ledger.edges_at(edited.id):
        if edge.kind == "correction" and is_entity(edge.source):
            ledger.unlink(edge, reason)
    entities = [entity for entity in read_record(edited).entities if not entity.startswith("engine:")]
    for entity in entities[:ENTITIES_CORRECTED]:
        ledger.link(entity, edited.id, "correction", 1, reason)


def edit(ledger: Transaction, record: Record, author: str, why: str, **changed: Any) -> Record:
    """Change fields of a record, and return the new version. If nothing differs, return the record as it was."""
    if isinstance(record, Episode):
        raise MatloreError(f"{record.id} tells what happened in a run, and cannot be edited. Add a fact about it.")
    if record.status == "retired":
        raise MatloreError(f"{record.id} is retired. Bring it back first with `matlore memory approve {record.id}`.")
    if all(getattr(record, name) == value for name, value in changed.items()):
        return record
    reason = _reason("edited", author, why)
    settle(ledger, record, f"{record.id} was {reason}")
    standing = {"validation": "unverified", "approved_by": None, "edited_by": author}
    provenance = record.provenance.model_copy(update=standing)
    edited = ledger.revise(record, reason, provenance=provenance, contradicts=(), tier="semantic", **changed)
    _link_to_entities(ledger, edited, reason)
    _retire_circuits(ledger, record, reason)
    _count_override(ledger, record, reason)
    if isinstance(edited, Fact) and edited.topic == "note":
        return flag_rivals(ledger, edited)
    return edited


def correct(ledger: Transaction, wrong: Record, right: Record, author: str) -> None:
    """Link a wrong record to the right one, so that a search finds both. The wrong one stays in force until retired."""
    if wrong.id == right.id or wrong.status == "retired":
        raise MatloreError(f"{wrong.id} is retired, or says the same. Leave out --corrects, or name another record.")
    reason = f"corrected by {author} in {right.id}"
    ledger.link(wrong.id, right.id, "correction", 1, reason)
    ledger.revise(wrong, reason, track=wrong.track.after(helped=False, material=None))
    _count_override(ledger, wrong, reason)


def approve(ledger: Transaction, record: Record, author: str, why: str) -> Record:
    """Vouch for a record. It loses its flags, comes back from retirement or the archive, and is returned."""
    is_in_force = record.status == "active" and record.tier != "archive" and not record.contradicts
    if record.provenance.approved_by and is_in_force and not is_unverified(record):
        return record
    reason = _reason("approved", author, why)
    settle(ledger, record, f"{record.id} was {reason}")
    if record.replaces:
        for replaced in ledger.some([record.replaces]).values():
            retire(ledger, replaced, author, f"{record.id} takes its place")
    validation = "validated" if is_unverified(record) else record.provenance.validation
    provenance = record.provenance.model_copy(update={"approved_by": author, "validation": validation})
    tier = "episodic" if isinstance(record, Episode) else "semantic"
    return ledger.revise(
        record, reason, provenance=provenance, status="active", tier=tier, contradicts=(), replaces=None
    )


def retire(ledger: Transaction, record: Record, author: str, why: str) -> Record:
    """Take a record out of use, with the circuits that build on it, and return it."""
    if record.status == "retired":
        return record
    reason = _reason("retired", author, why)
    settle(ledger, record, f"{record.id} was {reason}")
    _retire_circuits(ledger, record, reason)
    _count_override(ledger, record, reason)
    return ledger.revise(record, reason, status="retired", contradicts=())


def bring_back(ledger: Transaction, record: Record, author: str, why: str) -> Record:
    """Undo a retirement, and return the record. One that waited for review before waits again."""
    if record.status != "retired":
        return record
    versions = (RECORD.validate_python(event.payload) for event in reversed(ledger.history(record.id)))
    before = next((version for version in versions if version.status != "retired"), None)
    status = before.status if before else "quarantined"  # A pack may bring a record that is retired already.
    restored = ledger.revise(record, _reason("brought back", author, why), status=status)
    for rival in ledger.some(before.contradicts if before else ()).values():
        if rival.status != "retired":
            restored = flag(ledger, restored, rival)
    return restored


def has_changed_since(view: View, record: Record, version: int) -> bool:
    """Tell whether a record differs from that version of it in more than what using it changes."""
    earlier = version_of(view, record.id, version)
    if earlier is None:
        return True
    return earlier.model_dump(exclude=CHANGED_BY_USE) != record.model_dump(exclude=CHANGED_BY_USE)


def mark_stale(ledger: Transaction, record: Record, reason: str) -> Record:
    """Keep a record that no longer held from reaching runs, and return it. A quarantined one stays quarantined."""
    _retire_circuits(ledger, record, reason)
    status = "stale" if record.status == "active" else record.status
    return ledger.revise(record, reason, status=status)


def snapshots(view: View) -> dict[str, Event]:
    """Return the event of each snapshot by its name, the oldest first."""
    return {event.payload["name"]: event for event in reversed(view.latest("snapshot"))}


def snapshot(ledger: Transaction, name: str | None, author: str) -> str:
    """Take a snapshot and return its name. It is only a name for a place in the ledger, and takes no room."""
    if name is None:
        name = f"event-{ledger.last_event() + 1}"
    if not re.fullmatch(r"\w[\w .:-]{0,99}", name) or name.isdecimal():
        raise MatloreError(
            f"{name!r} cannot name a snapshot. Use up to 100 letters, digits and dashes, not digits alone."
        )
    if name in snapshots(ledger):
        raise MatloreError(f"There already is a snapshot {name!r}. Choose another name.")
    ledger.append("snapshot", None, f"taken by {author}", {"name": name})
    return name


def position(view: View, point: str) -> int:
    """Return the number of the event that a user means by a snapshot's name or by a number."""
    known = snapshots(view)
    if point in known:
        return known[point].sequence
    if re.fullmatch(r"[0-9]{1,18}", point) and int(point) <= view.last_event():
        return int(point)
    raise MatloreError(f"There is no snapshot {point!r}.{nearest(point, known)} `matlore memory status` lists them.")


def copy_history(source: View, target: View, until: int) -> None:
    """Replay the source's events up to that number into an empty ledger. One that has them is left as it is."""
    reached = target.last_event()
    while reached < until:
        for event in source.events_after(reached, min(until - reached, EVENTS_AT_ONCE)):
            apply(target.connection, event)
        reached = target.last_event()


@dataclass(frozen=True)
class Difference:
    """How a record, an edge or a state changed. `before` or `after` is None where it did not exist."""

    kind: str
    subject: str
    before: dict[str, Any] | None
    after: dict[str, Any] | None

    @property
    def fields(self) -> list[str]:
        """The names of the fields that differ, apart from the version."""
        before = self.before or {}
        after = self.after or {}
        return [name for name in before | after if name != "version" and before.get(name) != after.get(name)]

    def reversed(self) -> "Difference":
        """Return the change that undoes this one."""
        return replace(self, before=self.after, after=self.before)


def _content(event: Event | None) -> dict[str, Any] | None:
    """Return what an event made of its subject, or None if there is no event or it removed an edge."""
    if event is None or event.payload.get("weight") == 0:
        return None
    return event.payload


def _is_in_use_on_either_side(difference: Difference) -> bool:
    sides = (difference.before, difference.after)
    return any(side.get("status") != "retired" for side in sides if side)


def diff(view: View, start: str, end: str | None = None) -> list[Difference]:
    """List what changed from one snapshot or event to another, or to the present. `end` may be the earlier one."""
    start_event = position(view, start)
    end_event = view.last_event() if end is None else position(view, end)
    earlier, later = sorted((start_event, end_event))
    last_changes = {event.subject: event for event in view.events_after(earlier, later - earlier) if event.subject}
    differences = []
    for subject, event in last_changes.items():
        before = _content(view.as_of(event.kind, subject, earlier))
        difference = Difference(event.kind, subject, before, _content(event))
        if start_event > end_event:
            difference = difference.reversed()
        if difference.fields and _is_in_use_on_either_side(difference):
            differences.append(difference)
    return differences


def _undo_record(ledger: Transaction, change: Difference, reason: str) -> None:
    present = ledger.get(change.subject)
    if change.before:
        earlier = RECORD.validate_python(change.before)
        ledger.revise(present, reason, **dict(earlier))
    else:
        ledger.revise(present, reason, status="retired")


def _undo_edges(ledger: Transaction, changes: list[Difference], reason: str) -> None:
    # New edges are removed first, so that no record passes its cap on the way.
    for change in changes:
        if change.after and not change.before:
            ledger.unlink(Edge(**change.after), reason)
    for change in changes:
        if change.before:
            ledger.put_edge(Edge(**change.before), reason)


def rollback(ledger: Transaction, point: str, author: str) -> tuple[list[Difference], str | None]:
    """Bring back the records, edges and weights of a snapshot or an event, as new versions.

    Returns what changed, and the name of a new snapshot that undoes the rollback, or None if nothing changed.
    """
    changes = diff(ledger, point)
    if not changes:
        return [], None
    undo_snapshot = snapshot(ledger, None, author)
    reason = f"rolled back to {point} by {author}"
    ledger.append("rollback", None, reason, {"to": position(ledger, point)})
    for change in changes:
        if change.kind == "record":
            _undo_record(ledger, change, reason)
        elif change.kind == "state":
            ledger.set_state(change.subject, change.before or {}, reason)
    _undo_edges(ledger, [change for change in changes if change.kind == "edge"], reason)
    return [change.reversed() for change in changes], undo_snapshot
