"""`RunStore` keeps the runs: their requests, their states and their results.

One process at a time holds a live run, under a lease. Only that one can store its result, so a run that was cancelled
or handed to another worker is never recorded twice.
"""

import secrets
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import islice
from typing import Any, NamedTuple

import sqlalchemy as sql

from matlore.errors import Cancelled, MatloreError
from matlore.memory.ledger.database import Database
from matlore.memory.ledger.home import in_this_home
from matlore.memory.ledger.leases import is_abandoned, other_machine_of, with_this_process
from matlore.memory.ledger.tables import runs
from matlore.redaction import without_secrets_in

LIVE = ("queued", "running")
IS_LIVE = runs.c.status.in_(LIVE)
IS_FREE = runs.c.holder.is_(None)
RESULTS_NEWEST_FIRST = sql.select(runs.c.result).order_by(runs.c.submitted.desc())
# Renewing rewrites every row of a batch, so a lease is left alone until this share of it has passed.
RENEWAL_SHARE = 0.25
RESULTS_AT_ONCE = 100
Document = dict[str, Any]  # A request or a result, as JSON.
Condition = sql.ColumnElement[bool]


class RunProgress(NamedTuple):
    """When a run was submitted, and how far it has come."""

    id: str
    submitted: float  # In seconds since 1970.
    status: str
    cpu_seconds: float


def _result_columns(result: Document) -> dict[str, Any]:
    stored = without_secrets_in(result)
    return {"status": result["status"], "cpu_seconds": result.get("cpu_seconds", 0), "result": stored}


class RunStore:
    """The runs in one store, as one process sees them. Lists start with the oldest run, unless they say otherwise."""

    def __init__(self, database: Database, lease_seconds: float, holder: str | None = None) -> None:
        """`holder` lets this process go on with runs that another one submitted under that name."""
        self._database = database
        self._lease_seconds = lease_seconds
        self._holder = holder or secrets.token_hex(8)
        self._named_holder = with_this_process(self._holder)
        self._is_mine = runs.c.holder.in_([self._holder, self._named_holder])
        self._thread = threading.local()

    def _new_lease(self) -> dict[str, Any]:
        return {"holder": self._holder, "lease_until": time.time() + self._lease_seconds}

    @contextmanager
    def together(self) -> Iterator[None]:
        """Make one transaction of all that this thread does to runs in the block, which is far quicker for many."""
        with self._database.writing() as connection:
            self._thread.connection = connection
            try:
                yield
            finally:
                self._thread.connection = None

    def _reading(self) -> AbstractContextManager[sql.Connection]:
        connection = getattr(self._thread, "connection", None)
        return nullcontext(connection) if connection else self._database.reading()

    def _writing(self) -> AbstractContextManager[sql.Connection]:
        connection = getattr(self._thread, "connection", None)
        return nullcontext(connection) if connection else self._database.writing(in_turn=False)

    def _update(self, values: dict[str, Any], *conditions: Condition) -> int:
        """Return the number of runs that met the conditions."""
        with self._writing() as connection:
            return connection.execute(runs.update().where(*conditions).values(values)).rowcount

    def _select(self, column: sql.ColumnElement[Any], *conditions: Condition) -> list[Any]:
        with self._reading() as connection:
            return list(connection.scalars(sql.select(column).where(*conditions).order_by(runs.c.submitted)))

    def _with_local_paths(self, result: Document) -> Document:
        return in_this_home(result, self._database.home)

    def _results(self, *conditions: Condition) -> list[Document]:
        return [self._with_local_paths(result) for result in self._select(runs.c.result, *conditions)]

    def submit(
        self, new_runs: Sequence[tuple[Document, Document]], pilots: Mapping[str, str] = {}, *, held: bool = True
    ) -> None:
        """Store new runs, each given as its request and its first result.

        `pilots` maps a run's id to that of its pilot: the run that goes first and finds out what it should start from.
        A run that is not `held` by this process waits for the flow run that its result names.
        """
        now = time.time()
        lease = self._new_lease() if held else {"holder": None, "lease_until": 0}
        rows = []
        for position, (request, result) in enumerate(new_runs):
            row = {
                "id": result["run_id"],
                "submitted": now + position * 1e-6,  # So that they are listed in the order given.
                "batch": result.get("batch"),
                "flow_run": result.get("flow_run_id"),
                "scout": pilots.get(result["run_id"]),
                "request": request,
            }
            rows.append(row | _result_columns(result) | lease)
        with self._writing() as connection:
            connection.execute(runs.insert(), rows)

    def claim(self, flow_run: str | None) -> list[Document]:
        """Take the runs that wait for this flow run, or with None those that wait for none. Return their results."""
        self._update(self._new_lease(), runs.c.flow_run == flow_run, IS_LIVE, IS_FREE)
        return self._results(runs.c.flow_run == flow_run, IS_LIVE, self._is_mine)

    def held(self) -> list[Document]:
        """Return the results of the live runs that this process holds."""
        return self._results(IS_LIVE, self._is_mine)

    def renew(self) -> set[str]:
        """Renew the leases of this process, and return the ids of the live runs that it still holds."""
        is_aged = runs.c.lease_until < time.time() + (1 - RENEWAL_SHARE) * self._lease_seconds
        is_unnamed = runs.c.holder == self._holder
        is_due = sql.and_(IS_LIVE, self._is_mine, is_aged | is_unnamed)
        if self.has(is_due):
            self._update(self._new_lease() | {"holder": self._named_holder}, is_due)
        return set(self._select(runs.c.id, IS_LIVE, self._is_mine))

    def save(self, result: Document, within: sql.Connection | None = None) -> None:
        """Store a run's result, in the transaction of `within` if that is given.

        Raises `Cancelled`, which undoes the transaction, if this process no longer holds the run.
        """
        statement = runs.update().where(runs.c.id == result["run_id"], self._is_mine).values(_result_columns(result))
        transaction = nullcontext(within) if within else self._writing()
        with transaction as connection:
            if not connection.execute(statement).rowcount:
                raise Cancelled

    def seize(self, run_id: str, condition: Condition = IS_LIVE) -> Document | None:
        """Take a run from whoever holds it, and return its result. Return None if it does not meet the condition."""
        if not self._update(self._new_lease(), runs.c.id == run_id, condition):
            return None
        return self.result(run_id)

    def _leases(self) -> dict[str, float]:
        """Return the holders of live runs, each with the time at which its last lease ends."""
        query = sql.select(runs.c.holder, sql.func.max(runs.c.lease_until)).where(IS_LIVE, ~IS_FREE)
        with self._reading() as connection:
            rows = connection.execute(query.group_by(runs.c.holder))
            return {holder: lease_until for holder, lease_until in rows}  # noqa: C416

    def seize_expired(self) -> list[Document]:
        """Take the runs whose process has died, never those of one that is only suspended. Return their results."""
        seized = []
        for holder, lease_until in self._leases().items():
            if is_abandoned(holder, lease_until, has_deployment=True):  # Those of a deployment expire first.
                seized.extend(self._seize_from(holder, lease_until))
        return seized

    def _seize_from(self, holder: str, lease_until: float) -> list[Document]:
        is_unrenewed = sql.and_(IS_LIVE, runs.c.holder == holder, runs.c.lease_until <= lease_until)
        abandoned_ids = []
        for result in self.each(self._select(runs.c.id, is_unrenewed)):
            if is_abandoned(holder, lease_until, has_deployment=bool(result.get("deployment"))):
                abandoned_ids.append(result["run_id"])
        if not abandoned_ids:
            return []
        with self.together():
            taken = [self.seize(run_id, is_unrenewed) for run_id in abandoned_ids]
        return [result for result in taken if result]

    def silent_machines(self) -> set[str]:
        """Return the other machines on which a process holds runs, and has let its lease lapse."""
        lapsed = [holder for holder, lease_until in self._leases().items() if lease_until < time.time()]
        return {machine for machine in map(other_machine_of, lapsed) if machine is not None}

    def revive(self, result: Document) -> bool:
        """Hold an ended run again, with this result. Return False if another process was first."""
        values = self._new_lease() | _result_columns(result)
        return bool(self._update(values, runs.c.id == result["run_id"], ~IS_LIVE))

    def release(self, result: Document) -> None:
        """Store a result and give up the run. A queued one then waits for the flow run that its result names."""
        flow_run = result.get("flow_run_id")
        # A lease of 0 says that no worker of that flow run has held it yet. See `was_taken_up`.
        lease_until = sql.case((runs.c.flow_run == flow_run, time.time()), else_=0)
        values = _result_columns(result) | {"holder": None, "lease_until": lease_until, "flow_run": flow_run}
        self._update(values, runs.c.id == result["run_id"], self._is_mine)

    def request(self, run_id: str) -> Document:
        """Return the request of the run with exactly this id."""
        return dict(self._select(runs.c.request, runs.c.id == run_id)[0])

    def result(self, run_id: str) -> Document:
        """Return a run's result by its id, or by a start of its id that no other run has."""
        prefix = run_id.strip().lower()
        found = self._select(runs.c.id, runs.c.id == prefix)
        if not found:
            found = self._select(runs.c.id, runs.c.id.startswith(prefix, autoescape=True))
        if len(found) != 1:
            problem = "Several runs have ids that start with" if found else "There is no run"
            raise MatloreError(f"{problem} {run_id!r}. `matlore runs` shows the ids.")
        return next(self.each(found))

    def results(self, batch: str | None = None) -> list[Document]:
        """Return the results of one batch, or of all runs."""
        return self._results(runs.c.batch == batch) if batch else self._results()

    def ids(self, batch: str | None = None, status: Collection[str] = ()) -> list[str]:
        """Return the ids of one batch, or of all runs. With `status`, only of those in one of these states."""
        conditions = []
        if batch:
            conditions.append(runs.c.batch == batch)
        if status:
            conditions.append(runs.c.status.in_(status))
        return self._select(runs.c.id, *conditions)

    def each(self, run_ids: Sequence[str]) -> Iterator[Document]:
        """Yield their results in this order. They are read a few at a time, so a slow reader blocks no writer."""
        for start in range(0, len(run_ids), RESULTS_AT_ONCE):
            page = run_ids[start : start + RESULTS_AT_ONCE]
            with self._reading() as connection:
                query = sql.select(runs.c.id, runs.c.result).where(runs.c.id.in_(page))
                results = {row.id: row.result for row in connection.execute(query)}
            for run_id in page:
                yield self._with_local_paths(results[run_id])

    def progress_of_all(self) -> list[RunProgress]:
        """Return how far every run has come, the newest first. No result is read, so this is quick."""
        query = sql.select(runs.c.id, runs.c.submitted, runs.c.status, runs.c.cpu_seconds)
        with self._reading() as connection:
            return [RunProgress(*row) for row in connection.execute(query.order_by(runs.c.submitted.desc()))]

    def each_with_request(self, run_ids: Sequence[str]) -> Iterator[tuple[Document, Document]]:
        """Yield the result and the request of each run, in any order."""
        for start in range(0, len(run_ids), RESULTS_AT_ONCE):
            page = run_ids[start : start + RESULTS_AT_ONCE]
            with self._reading() as connection:
                rows = connection.execute(sql.select(runs.c.result, runs.c.request).where(runs.c.id.in_(page))).all()
            yield from ((result, request) for result, request in rows)

    def latest(self, limit: int, skip: int = 0) -> list[Document]:
        """Return one page of results, the newest first."""
        with self._database.reading() as connection:
            results = connection.scalars(RESULTS_NEWEST_FIRST.limit(limit).offset(skip))
            return [self._with_local_paths(result) for result in results]

    def has(self, *conditions: Condition) -> bool:
        """Tell whether any run meets all the conditions."""
        with self._reading() as connection:
            return connection.scalar(sql.select(runs.c.id).where(*conditions).limit(1)) is not None

    def has_batch(self, batch: str) -> bool:
        """Tell whether there is a batch with exactly this id."""
        return self.has(runs.c.batch == batch)

    def has_run(self, run_id: str) -> bool:
        """Tell whether there is a run with exactly this id."""
        return self.has(runs.c.id == run_id)

    def touched_by(self, record_id: str, last: int | None = None) -> list[Document]:
        """Return the runs whose plan a record changed, or which it spared a test: all, or the `last` few."""
        mentions_it = sql.type_coerce(runs.c.result, sql.Text).contains(record_id, autoescape=True)
        with self._database.reading() as connection:
            candidates = connection.scalars(RESULTS_NEWEST_FIRST.where(mentions_it))
            touched = (result for result in candidates if record_id in result["guardrails_applied"] + result["reused"])
            newest_first = list(islice(touched, last))
        return [self._with_local_paths(result) for result in reversed(newest_first)]

    def live(self) -> list[str]:
        """Return the ids of the runs that are queued or running."""
        return self._select(runs.c.id, IS_LIVE)

    def running(self) -> list[Document]:
        """Return the results so far of the runs that are running."""
        return self._results(runs.c.status == "running")

    def awaited_flow_runs(self) -> set[str]:
        """Return the flow runs for which a run is waiting."""
        return set(self._select(runs.c.flow_run, IS_LIVE, IS_FREE, runs.c.flow_run.is_not(None)))

    def has_unsent(self) -> bool:
        """Tell whether a run waits for no flow run, because its command was stopped before it made one."""
        return self.has(IS_LIVE, IS_FREE, runs.c.flow_run.is_(None))

    def was_taken_up(self, flow_run: str) -> bool:
        """Tell whether a worker has held the live runs of this flow run, and none holds them now."""
        belongs_to_it = sql.and_(runs.c.flow_run == flow_run, IS_LIVE)
        return self.has(belongs_to_it, runs.c.lease_until > 0) and not self.has(belongs_to_it, ~IS_FREE)

    def awaiting_pilots(self, run_ids: Collection[str]) -> set[str]:
        """Return those of these runs whose pilot run is still live in another process."""
        pilot = runs.alias()
        has_pilot_elsewhere = sql.exists().where(
            pilot.c.id == runs.c.scout, pilot.c.status.in_(LIVE), pilot.c.holder != runs.c.holder
        )
        waiting = self._select(runs.c.id, self._is_mine, IS_LIVE, has_pilot_elsewhere)
        return set(waiting).intersection(run_ids)

    def spent_beside(self, batch: str, run_id: str) -> float:
        """Return the CPU seconds that the batch's other runs have spent."""
        query = sql.select(sql.func.sum(runs.c.cpu_seconds)).where(runs.c.batch == batch, runs.c.id != run_id)
        with self._database.reading() as connection:
            return float(connection.scalar(query) or 0)
