"""Takes a pack into the memory: without duplicates, in quarantine, and beside whatever it conflicts with."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NamedTuple

from matlore.agent.learning.rule_conflicts import describe_conflict, overruling
from matlore.memory.claims import claim, wording
from matlore.memory.ledger import audit
from matlore.memory.ledger.log import Transaction, View
from matlore.memory.records import RECORD, Episode, Fact, Guardrail, Record, topic_of
from matlore.records import Frozen, digest
from matlore.sharing.packs.reading import PackedRecord
from matlore.sharing.packs.scrubbing import scrubbed

MergeOutcome = Literal["added", "updated", "known", "conflict"]
# These fields change with use, and do not change what a record says.
INCIDENTAL = {
    "id",
    "version",
    "status",
    "provenance",
    "track",
    "tier",
    "contradicts",
    "replaces",
    "evidence",
    "sources",
}


class Merged(Frozen):
    """What became of one file of a pack. Its JSON is a line that `matlore memory import --json` prints."""

    path: str
    id: str
    outcome: MergeOutcome
    conflicts_with: str | None = None
    remark: str = ""


def content_hash(record: Record) -> str:
    """Hash what a record says, leaving out its history and its standing."""
    return digest(scrubbed(record).model_dump(mode="json", exclude=INCIDENTAL))


def conflicting_id(record: Record) -> str:
    """Return the id under which a version of a record is kept if it conflicts with the lab's own."""
    return f"{record.id[0]}-{digest([record.id, content_hash(record)], 10)}"


def has_ever_said(view: View, record: Record) -> bool:
    """Tell whether some version of the record with that id says what this one does."""
    versions = (RECORD.validate_python(event.payload) for event in reversed(view.history(record.id)))
    return content_hash(record) in map(content_hash, versions)


def _subject(record: Record) -> object:
    """Return a key that is equal for two records on the same subject, which may disagree."""
    if isinstance(record, Guardrail):
        return record.scope.model_dump_json(), record.change.parameter
    if isinstance(record, Fact) and record.protocol:
        return record.protocol.name
    return claim(record.text).subject if topic_of(record) == "note" else None


def _duplicate_key(record: Record) -> object:
    """Return a key that is equal for duplicates."""
    if isinstance(record, Episode):
        return record.id
    if topic_of(record) == "note":
        return wording(record.text), record.scope.model_dump_json()
    return content_hash(record)


def _clashes(record: Record, other: Record) -> bool:
    return topic_of(record) != "note" or claim(record.text).clashes_with(claim(other.text))


class Placement(NamedTuple):
    """Where one record of a pack ended up."""

    id: str  # In this lab.
    outcome: MergeOutcome
    conflicts_with: str | None = None
    remark: str = ""


class Merger:
    """Compares a pack's records with the lab's, and adds those that are new."""

    def __init__(self, ledger: Transaction, pack: Sequence[PackedRecord], name: str) -> None:
        self._ledger = ledger
        self._name = name
        self._ours = {record.id: record for record in ledger.all()}
        self._duplicate_keys: dict[object, str] = {}
        self._by_subject: dict[object, list[Record]] = defaultdict(list)
        packed_ids = {packed.record.id for packed in pack}
        topics = {topic_of(packed.record) for packed in pack} - {"episode"}
        self._rules: list[Guardrail] = []  # The lab's own that are in force, and that the pack lacks.
        for record in self._ours.values():
            if record.id in packed_ids or topic_of(record) not in topics:
                continue
            as_exported = scrubbed(record)
            self._duplicate_keys[_duplicate_key(as_exported)] = record.id
            if record.status == "active":
                self._by_subject[_subject(as_exported)].append(as_exported)
                if isinstance(record, Guardrail):
                    self._rules.append(record)

    def _quarantined(self, record: Record, replaces: str | None) -> Record:
        source = record.provenance.imported_from or self._name
        provenance = record.provenance.model_copy(update={"imported_from": source})
        status = "retired" if record.status == "retired" else "quarantined"
        return record.model_copy(update={"status": status, "provenance": provenance, "replaces": replaces})

    def _add(self, record: Record, replaces: str | None) -> None:
        payload = self._quarantined(record, replaces).model_dump(mode="json")
        self._ledger.append("record", record.id, f"imported from {self._name}", payload)

    def _merge_with_same_id(self, record: Record, ours: Record) -> Placement:
        if has_ever_said(self._ledger, record):
            if record.status == "retired" and ours.status != "retired":
                return Placement(ours.id, "conflict", ours.id, "The pack has retired it, and it stays in force here.")
            return Placement(ours.id, "known")
        if ours.status == "quarantined":
            fields = dict(self._quarantined(record, ours.replaces))
            self._ledger.revise(ours, f"imported again from {self._name}", **fields)
            return Placement(ours.id, "updated")
        new_id = conflicting_id(record)
        if new_id in self._ours:
            return Placement(new_id, "known")
        self._add(record.model_copy(update={"id": new_id}), replaces=ours.id)
        return Placement(new_id, "conflict", ours.id)

    def merge(self, record: Record) -> Placement:
        """Add the record in quarantine, unless the lab has it already."""
        if record.id in self._ours:
            return self._merge_with_same_id(record, self._ours[record.id])
        duplicate = self._duplicate_keys.get(_duplicate_key(record))
        if duplicate:
            return Placement(duplicate, "known")
        subject = _subject(record)
        on_subject = self._by_subject.get(subject, []) if subject else []
        for other in on_subject:
            if isinstance(record, Guardrail) and isinstance(other, Guardrail) and other.change.new == record.change.new:
                return Placement(other.id, "known")
        rival = next((other.id for other in on_subject if _clashes(record, other)), None)
        if not rival and isinstance(record, Guardrail) and record.status != "retired":
            for other in overruling(record, self._rules):
                # Its scope is another, so approving the new rule must not retire this one.
                self._add(record.model_copy(update={"contradicts": (other.id,)}), replaces=None)
                return Placement(record.id, "conflict", other.id, describe_conflict(record, other))
        self._add(record, replaces=rival)
        return Placement(record.id, "conflict" if rival else "added", rival)


def _add_links(ledger: Transaction, pack: Sequence[PackedRecord], placements: dict[str, Placement], name: str) -> None:
    """Add the pack's edges between the records that are new. A pack never changes the edges of the lab's own."""
    added = set()
    for placement in placements.values():
        if placement.outcome == "added" and ledger.get(placement.id).status != "retired":
            added.add(placement.id)
    for packed in pack:
        for link in packed.links:
            if link.source in added and link.target in added and link.source != link.target:
                ledger.link(link.source, link.target, link.kind, link.weight, f"imported from {name}")


def merge(ledger: Transaction, pack: Sequence[PackedRecord], name: str, approver: str | None = None) -> list[Merged]:
    """Import a pack, and say what became of each file. An `approver` approves all but the conflicts."""
    merger = Merger(ledger, pack, name)
    placements = {}
    merged = []
    for packed in sorted(pack, key=lambda packed: packed.record.provenance.date):
        placement = merger.merge(packed.record)
        placements[packed.record.id] = placement
        with_remark = placement._replace(remark=placement.remark or packed.remark)
        merged.append(Merged(path=str(packed.path), **with_remark._asdict()))
    _add_links(ledger, pack, placements, name)
    if approver:
        for record in ledger.some({placement.id for placement in placements.values()}).values():
            if record.status == "quarantined" and not (record.replaces or record.contradicts):
                audit.approve(ledger, record, approver, f"with all of {name}")
    return sorted(merged, key=lambda line: line.path)
