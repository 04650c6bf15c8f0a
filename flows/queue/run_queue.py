"""This module runs stored requests in this process, several at a time, with each family's pilot run first."""

import gc
import importlib
import itertools
import os
import threading
import time
from collections import deque
from collections.abc import Collection, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context
from functools import partial

from matlore.agent.child_store import hold_child
from matlore.agent.intake import CheckedRequests
from matlore.agent.lab import Lab
from matlore.agent.request import Request
from matlore.agent.request_kind import pinned_folders
from matlore.agent.result import Result
from matlore.agent.stored_requests import AnyRequest
from matlore.errors import Cancelled, notify
from matlore.flows.queue.batches import Batch, HeldGroup, new_batch, protocol_is_open, store_group
from matlore.flows.queue.screening import chosen_rows, without_verification
from matlore.flows.queue.unfinished_runs import INFRASTRUCTURE_ERRORS, OnProgress, holding, settle_run, settle_runs
from matlore.flows.server.connection import connected, require_users_server
from matlore.flows.server.local_server import state_file
from matlore.flows.server.supervisor import HEARTBEAT_SECONDS
from matlore.memory.ledger.database import Unreachable
from matlore.settings import SandboxOrScheduler
from matlore.sharing.stored_results import StoredResults

# A plot's megabytes are freed only by a full collection of garbage, which Python seldom starts in a process this large.
RUNS_BETWEEN_COLLECTIONS = 20
FEWEST_IN_BULK = 10  # As for the chunks that a worker takes.
_ended_runs = itertools.count(1)


def ignore_progress(result: Result) -> None:
    """Do nothing with a run's new state."""


def run_now(checked: CheckedRequests, on_progress: OnProgress) -> StoredResults:
    """Store all the requests as one batch, and then run one group after another.

    `on_progress` gets every state of every run, from several threads, and each final one in the given order.
    """
    lab = checked.lab
    batch = new_batch(lab.settings)
    if not checked.screening:
        return StoredResults(lab.runs, _run_batch(checked, batch, on_progress))
    run_ids = _run_batch(CheckedRequests(lab, without_verification(checked.requests)), batch, on_progress)
    rows = chosen_rows(StoredResults(lab.runs, run_ids), checked.screening)
    if rows:
        # A finished run's record never changes, so each of these is a new run that ends with its verification.
        notify(f"Verifying {len(rows):,} of {len(run_ids):,} on {checked.screening.engine}.")
        run_ids += _run_batch(CheckedRequests(lab, [checked.requests[row] for row in rows]), batch, on_progress)
    return StoredResults(lab.runs, run_ids)


def _run_batch(checked: CheckedRequests, batch: Batch, on_progress: OnProgress) -> list[str]:
    """Store and run the requests, and return the ids of their runs."""
    lab = checked.lab
    lab.reclaim()
    on_progress(checked.requests[0].blank_result(None, None))
    require_users_server()
    groups = _store_batch(checked, batch)
    run_ids = [run_id for group in groups for run_id in group.requests]
    try:
        with holding(lab, run_ids, on_progress), connected(lab.settings):
            for group in groups:
                GroupRunner(group, on_progress, in_bulk=_is_screened_in_bulk(group)).run()
    except KeyboardInterrupt:
        if len(run_ids) > 1:
            notify(f"All {len(run_ids):,} runs are stored. `matlore runs {batch.id} --retry` goes on with them.")
        raise
    return run_ids


def _is_screened_in_bulk(group: HeldGroup) -> bool:
    """Tell whether the group is a long list on a machine-learned potential, with no run that is sure to need DFT."""
    first = group.first
    if not isinstance(first, Request) or len(group.requests) < FEWEST_IN_BULK:
        return False
    return first.engine == "ml" and not (first.verify and not first.verify.only_if_doubtful)


def _store_batch(checked: CheckedRequests, batch: Batch) -> list[HeldGroup]:
    """Choose each group's sandbox, and then store all the groups or none."""
    lab = checked.lab
    # Choosing a sandbox runs a trial job in it, so it is done once for each kind of request and engine.
    sandboxes: dict[tuple[type, str, bool], SandboxOrScheduler] = {}

    def kind_of(request: AnyRequest) -> tuple[type, str, bool]:
        return type(request), request.engine, bool(pinned_folders(request.pins))  # A model file needs isolation.

    for request in checked.requests:
        if kind_of(request) not in sandboxes:
            sandboxes[kind_of(request)] = request.choose_sandbox(lab.settings)
    groups = []
    with lab.runs.together():
        for requests in checked.groups():
            sandbox = sandboxes[kind_of(requests[0])]
            groups.append(store_group(lab, requests, sandbox, batch))
    return groups


class RunQueue:
    """The runs that have not started. A run waits while its pilot is finding out what it should start from."""

    def __init__(self, lab: Lab, requests: Mapping[str, AnyRequest]) -> None:
        """Queue these requests, which are given by their runs' ids."""
        self._lab = lab
        self._requests = requests
        self._waiting = list(requests)
        self._pilot_of_family: dict[str, str] = {}
        self._with_pilot_elsewhere: set[str] = set()

    def look_for_pilots_elsewhere(self) -> None:
        """Find out which runs wait for a pilot that another process is running."""
        self._with_pilot_elsewhere = self._lab.runs.awaiting_pilots(self._waiting)

    def take(self, running: Collection[str]) -> str | None:
        """Remove and return the id of a run that may start beside those that are running, if there is one."""
        for run_id in self._waiting:
            if run_id in self._with_pilot_elsewhere:
                continue
            request = self._requests[run_id]
            pilot = self._pilot_of_family.setdefault(request.family, run_id)
            if pilot in running:
                continue
            if running and protocol_is_open(self._lab, request):
                return None
            self._waiting.remove(run_id)
            return run_id
        return None


class GroupRunner:
    """Takes a group of runs through the loop, each in a thread. The caller must be connected to Prefect."""

    def __init__(
        self,
        group: HeldGroup,
        on_progress: OnProgress = ignore_progress,
        *,
        title_prefix: str = "",
        parent_cancelled: threading.Event | None = None,
        in_bulk: bool = False,
    ) -> None:
        """Prepare to run the group.

        Args:
            group: The runs.
            on_progress: Gets every state of every run, and each final one in the group's order.
            title_prefix: Starts the name of each flow run.
            parent_cancelled: Is set when the run that asked for these runs is cancelled.
            in_bulk: Whether to go without a flow run and a plot for each, as they are many quick ones.
        """
        self._group = group
        self._lab = group.lab
        self._on_progress = on_progress
        self._title_prefix = title_prefix
        self._parent_cancelled = parent_cancelled or threading.Event()
        self._in_bulk = in_bulk
        self._queue = RunQueue(group.lab, group.requests)
        self._cancelled = {run_id: threading.Event() for run_id in group.requests}
        self._running: dict[str, Future[None]] = {}
        self._ended: set[str] = set()
        self._last_error: BaseException | None = None
        self._unreported = deque(group.requests)
        self._heartbeat_seconds = min(HEARTBEAT_SECONDS, group.lab.settings.lease_seconds / 4)
        self._next_heartbeat = 0.0

    def run(self) -> StoredResults:
        """Run them all. Whatever happens, each run is left ended, or free for another worker."""
        # Prefect reads its settings when it is imported, so that waits for the connection. Threads must not race to it.
        importlib.import_module("matlore.flows.calculation")
        width = self._runs_at_once()
        pool = ThreadPoolExecutor(width)
        try:
            while self._unreported:
                self._heartbeat()
                while len(self._running) < width:
                    run_id = self._queue.take(self._running)
                    if not run_id:
                        break
                    self._running[run_id] = pool.submit(copy_context().run, self._run_one, run_id)
                self._wait()
                self._settle_finished()
                self._report_in_order()
                if self._parent_cancelled.is_set():
                    raise Cancelled
        finally:  # Ctrl-C arrives here.
            self._stop(pool)
        return StoredResults(self._lab.runs, self._group.requests)

    def _run_one(self, run_id: str) -> None:
        """Hand one run to the loop."""
        from matlore.flows.calculation import RunSetup, run_calculation

        if self._cancelled[run_id].is_set():
            return
        request = self._group.requests[run_id]
        setup = RunSetup(
            lab=self._lab,
            run_id=run_id,
            request=request,
            sandbox=self._group.sandbox,
            cancelled=self._cancelled[run_id],
            on_progress=self._on_progress,
            start_child=partial(self._run_child, run_id),
            title=self._title_prefix + request.title,
            in_bulk=self._in_bulk,
        )
        run_calculation(setup)

    def _run_child(self, parent_id: str, request: Request, queued: Result) -> Result:
        """Store and run a child of one of the group's runs. It is cancelled if that run is."""
        parent = self._group.requests[parent_id]
        if parent.chooses_recipes:  # The user cannot know which recipes a sentence will need.
            notify(f"Running {request.title}.")
        sandbox = self._sandbox_of_child(parent, request)
        hold_child(self._lab, request, queued.model_copy(update={"sandbox": sandbox}))
        runner = GroupRunner(
            HeldGroup(self._lab, {str(queued.run_id): request}, sandbox),
            title_prefix=self._title_prefix,
            parent_cancelled=self._cancelled[parent_id],
            in_bulk=self._in_bulk,
        )
        (child,) = copy_context().run(runner.run)
        if isinstance(runner._last_error, INFRASTRUCTURE_ERRORS) and not parent.chooses_recipes:
            raise runner._last_error  # The parent then goes to another worker, as if its own job had met this.
        return child

    def _sandbox_of_child(self, parent: AnyRequest, child: Request) -> SandboxOrScheduler:
        """A child stays in its parent's sandbox, unless it is on a recipe's second engine or on a site's own build."""
        if not parent.chooses_recipes:
            return self._group.sandbox if child.engine == parent.engine else child.choose_sandbox(self._lab.settings)
        site = self._lab.settings.site_of(child.engine)
        if site.is_outside:
            return site.scheduler or "process"
        return self._group.sandbox

    def _runs_at_once(self) -> int:
        settings = self._lab.settings
        if self._group.sandbox == "slurm":
            return settings.site_of(self._group.first.engine).jobs
        return settings.cores + 1  # More runs than cores, because a run that is between jobs holds none.

    def _heartbeat(self) -> None:
        """Renew the leases when that is due, and stop the runs that were cancelled or handed to another worker."""
        if time.monotonic() <= self._next_heartbeat:
            return
        with suppress(Unreachable):
            held = self._lab.runs.renew()
            for run_id in self._cancelled.keys() - held:
                self._cancelled[run_id].set()
            self._queue.look_for_pilots_elsewhere()
        with suppress(OSError):
            os.utime(state_file(self._lab.host))  # This keeps the local Prefect server from going idle.
        self._next_heartbeat = time.monotonic() + self._heartbeat_seconds

    def _wait(self) -> None:
        """Wait until a run ends or a heartbeat is due."""
        if not self._running:  # All wait for pilots elsewhere.
            time.sleep(self._heartbeat_seconds)
            return
        finished = wait(self._running.values(), self._heartbeat_seconds, FIRST_COMPLETED).done
        if not finished and not self._in_bulk:
            importlib.import_module("matplotlib.figure")  # While jobs are running, and not when the plot is due.

    def _settle_finished(self) -> None:
        finished = [run_id for run_id, future in self._running.items() if future.done()]
        for run_id in finished:
            error = self._running.pop(run_id).exception()
            self._last_error = error
            settle_run(self._lab, run_id, error)
            self._ended.add(run_id)
            if next(_ended_runs) % RUNS_BETWEEN_COLLECTIONS == 0 and not self._in_bulk:
                gc.collect()

    def _report_in_order(self) -> None:
        while self._unreported and self._unreported[0] in self._ended:
            run_id = self._unreported.popleft()
            self._on_progress(Result.model_validate(self._lab.runs.result(run_id)))

    def _stop(self, pool: ThreadPoolExecutor) -> None:
        """Cancel the runs that are still going, and settle and report all that are left."""
        for cancelled in self._cancelled.values():
            cancelled.set()
        pool.shutdown()
        self._settle_finished()
        unstarted = [run_id for run_id in self._group.requests if run_id not in self._ended]
        settle_runs(self._lab, unstarted, None)
        self._ended.update(unstarted)
        self._report_in_order()
