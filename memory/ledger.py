"""The append-only log of all that the lab has learned, and the tables that follow from it."""

import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import sqlalchemy as sql

from matlore.errors import MatloreError
from matlore.memory.database import Database, about, edges, events, records
from matlore.memory.records import RECORD, Fact, Guardrail, Record, Skill

R = TypeVar("R", bound=Record)
EdgeKind = Literal["procedural", "causal"]
NEW_EDGE_WEIGHT = 0.5
# A success closes this share of the way to 1, and a failure this share of the way to 0.
STRENGTHEN, WEAKEN = 0.2, 0.5


@dataclass(frozen=True)
class Event:
    sequence: int
    key: str
    time: float
    kind: str  # "record": a new version. "edge": a new weight. "use": records that changed a plan.
    record: str | None
    reason: str
    payload: dict[str, Any]


def apply(connection: sql.Connection, event: Event) -> None:
    """Appends an event and brings the tables in line with it. Replaying a ledger is this, for each event."""
    connection.execute(events.insert().values(**vars(event)))
    connection.execute(about.update().values(last_event=event.sequence))
    body = event.payload
    if event.kind == "record":
        connection.execute(records.delete().where(records.c.id == event.record))
        columns = {"topic": body.get("topic", body["kind"]), "engine": body["scope"]["engine"]}
        connection.execute(records.insert().values(id=event.record, last_event=event.sequence, body=body, **columns))
    elif event.kind == "edge":
        connection.execute(edges.delete().filter_by(source=body["source"], target=body["target"], kind=body["kind"]))
        connection.execute(edges.insert().values(**body))


class View:
    """Reads the ledger."""

    def __init__(self, connection: sql.Connection) -> None:
        self._connection = connection

    def _records(self, *conditions: sql.ColumnElement[bool]) -> list[Record]:
        query = sql.select(records.c.body).where(*conditions).order_by(records.c.last_event.desc())
        return [RECORD.validate_python(body) for body in self._connection.scalars(query)]

    def all(self) -> list[Record]:
        """The last changed first, as in every list from here."""
        return self._records()

    def get(self, record_id: str) -> Record:
        """By its id, or by a start of it that only one record has."""
        found = self._records(records.c.id.startswith(record_id, autoescape=True))
        if len(found) != 1:
            count = "Several records have ids that start with" if found else "There is no record"
            raise MatloreError(f"{count} {record_id!r}. `matlore memory list` shows the ids.")
        return found[0]

    def _active(self, kind: type[R], topic: str, engine: str | None) -> list[R]:
        found = self._records(records.c.topic == topic, records.c.engine == engine if engine else sql.true())
        return [record for record in found if isinstance(record, kind) and record.status == "active"]

    def guardrails(self, engine: str) -> list[Guardrail]:
        return self._active(Guardrail, "guardrail", engine)

    def skills(self, engine: str) -> list[Skill]:
        return self._active(Skill, "skill", engine)

    def facts(self, topic: str, engine: str | None = None) -> list[Fact]:
        return self._active(Fact, topic, engine)

    def protocol(self, name: str) -> Fact | None:
        return next((fact for fact in self.facts("protocol") if fact.protocol and fact.protocol.name == name), None)

    def weights_from(self, source: str) -> dict[str, float]:
        return {row.target: row.weight for row in self._connection.execute(edges.select().filter_by(source=source))}

    def _events(self, condition: sql.ColumnElement[bool]) -> list[Event]:
        rows = self._connection.execute(events.select().where(condition).order_by(events.c.sequence))
        return [Event(**row._mapping) for row in rows]

    def events_after(self, sequence: int) -> list[Event]:
        return self._events(events.c.sequence > sequence)

    def history(self, record_id: str) -> list[Event]:
        return self._events(events.c.record == self.get(record_id).id)


class Transaction(View):
    """Reads and writes under the write lock. All of it is stored, or none."""

    @property
    def connection(self) -> sql.Connection:
        return self._connection

    def _append(self, kind: str, record: str | None, reason: str, payload: dict[str, Any]) -> None:
        sequence = self._connection.execute(sql.select(about.c.last_event)).scalar_one() + 1
        apply(self._connection, Event(sequence, uuid.uuid4().hex, time.time(), kind, record, reason, payload))

    def add(self, record: R, reason: str) -> R:
        self._append("record", record.id, reason, record.model_dump(mode="json"))
        return record

    def revise(self, record: R, reason: str, **changed: Any) -> R:
        """A new version, from the stored one. The old one stays in the log."""
        stored = self.get(record.id)
        return self.add(type(record)(**dict(stored) | changed | {"version": stored.version + 1}), reason)

    def reinforce(self, source: str, target: str, kind: EdgeKind, *, helped: bool, reason: str) -> None:
        edge = {"source": source, "target": target, "kind": kind}
        weight = self._connection.scalar(sql.select(edges.c.weight).filter_by(**edge)) or NEW_EDGE_WEIGHT
        weight += STRENGTHEN * (1 - weight) if helped else -WEAKEN * weight
        self._append("edge", None, reason, edge | {"weight": weight})

    def note_use(self, used: Sequence[Record], reason: str) -> None:
        self._append("use", None, reason, {"texts": {record.id: record.text for record in used}})


class Ledger:
    def __init__(self, database: Database) -> None:
        self.database = database

    @contextmanager
    def view(self) -> Iterator[View]:
        with self.database.reading() as connection:
            yield View(connection)

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        with self.database.writing() as connection:
            yield Transaction(connection)
