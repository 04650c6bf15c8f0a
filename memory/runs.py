"""Runs, their states and their inputs. A live run holds a lease, so that a dead one can be told apart."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sql

from matlore.errors import MatloreError
from matlore.memory.database import Database, runs

LEASE_SECONDS = 60
NO_LEASE = 1e18
LIVE = ("queued", "running")
Document = dict[str, Any]


class RunStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def submit(self, given: Sequence[tuple[Document, Document]], *, leased: bool = True) -> None:
        """Requests with their first results. One that waits in Prefect's queue has no process to hold a lease."""
        with self._database.writing() as connection:
            for request, result in given:
                row = {"id": result["run_id"], "status": result["status"], "request": request, "result": result}
                until = time.time() + LEASE_SECONDS if leased else NO_LEASE
                connection.execute(runs.insert().values(submitted=time.time(), lease_until=until, **row))

    def save(self, result: Document, within: sql.Connection | None = None) -> None:
        statement = runs.update().filter_by(id=result["run_id"]).values(status=result["status"], result=result)
        if within:
            within.execute(statement)
        else:
            with self._database.writing() as connection:
                connection.execute(statement)

    def renew(self, run_ids: Sequence[str]) -> None:
        with self._database.writing() as connection:
            connection.execute(
                runs.update().where(runs.c.id.in_(run_ids)).values(lease_until=time.time() + LEASE_SECONDS)
            )

    def _select(self, column: sql.Column[Any], *conditions: sql.ColumnElement[bool]) -> list[Document]:
        with self._database.reading() as connection:
            return list(connection.scalars(sql.select(column).where(*conditions).order_by(runs.c.submitted)))

    def request(self, run_id: str) -> Document:
        return self._select(runs.c.request, runs.c.id == run_id)[0]

    def result(self, run_id: str) -> Document:
        """By its id, or by a start of it that only one run has."""
        found = self._select(runs.c.result, runs.c.id.startswith(run_id, autoescape=True))
        if len(found) != 1:
            count = "Several runs have ids that start with" if found else "There is no run"
            raise MatloreError(f"{count} {run_id!r}. `matlore runs` shows the ids.")
        return found[0]

    def results(self) -> list[Document]:
        return self._select(runs.c.result)

    def touched_by(self, record_id: str) -> list[Document]:
        """The runs whose plan a record changed, or which it spared a test."""
        naming = self._select(runs.c.result, sql.cast(runs.c.result, sql.Text).contains(record_id, autoescape=True))
        return [result for result in naming if record_id in result["guardrails_applied"] + result["reused"]]

    def live(self) -> list[Document]:
        return self._select(runs.c.result, runs.c.status.in_(LIVE), runs.c.lease_until >= time.time())

    def unclaimed(self) -> list[Document]:
        return self._select(runs.c.result, runs.c.status.in_(LIVE), runs.c.lease_until == NO_LEASE)

    def expired(self) -> list[Document]:
        return self._select(runs.c.result, runs.c.status.in_(LIVE), runs.c.lease_until < time.time())
