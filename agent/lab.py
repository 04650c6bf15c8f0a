"""This module opens a home: its settings, its memory and its runs."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from matlore.errors import notify
from matlore.memory.ledger.database import Database
from matlore.memory.ledger.home import is_home, make_private_folder, similar_home
from matlore.memory.ledger.log import Ledger
from matlore.memory.ledger.runs import Document, RunStore
from matlore.memory.starter import seed
from matlore.memory.store import Store
from matlore.settings import Settings

if TYPE_CHECKING:
    from matlore.agent.task_on_engine import TaskOnEngine
    from matlore.engines.contract import Engine


def retry_advice(run_id: str | None) -> str:
    """Return the sentence that tells how to go on with a run that was interrupted."""
    return f"`matlore runs {run_id} --retry` goes on from its finished jobs."


def for_reading(settings: Settings) -> Settings:
    """Return the settings for a command that only reads, and so must not make a home of a mistyped folder.

    In place of such a folder they name a temporary home, which holds what a new one starts with.
    """
    is_default = "home" not in settings.model_fields_set
    if is_default or settings.database_url or is_home(settings.home):
        return settings
    notify(
        f"{settings.home} is not a home yet, so this is about a new, unused one. "
        f"If you expected yours, check MATLORE_HOME.{similar_home(settings.home)}"
    )
    temporary_home = tempfile.mkdtemp(prefix="matlore-")
    atexit.register(shutil.rmtree, temporary_home, ignore_errors=True)
    return settings.model_copy(update={"home": Path(temporary_home)})


class Lab:
    """An open home.

    Attributes:
        settings: Its settings.
        host: The home whose cores and Prefect server it uses. For all but a scratch lab, that is its own.
        ledger: The log of all that the memory has stored.
        memory: The memory, with its search.
        runs: The stored runs, with their requests and results.
    """

    def __init__(self, settings: Settings, host: Path | None = None, holder: str | None = None) -> None:
        """Open the home, or start it. `holder` names a lease on runs that another process has handed to this one."""
        is_new = not (host or settings.database_url or os.path.lexists(settings.home))
        database = Database.of(settings)
        if is_new:
            notify(f"Started a new home in {settings.home}.{similar_home(settings.home)}")
        self.settings = settings
        self.host = host or settings.home
        self.ledger = Ledger(database)
        if settings.starter_memory and not database.is_read_only:
            seed(self.ledger)
        self.memory = Store(self.ledger, settings)
        self.runs = RunStore(database, settings.lease_seconds, holder)
        self._tasks_on_engines: dict[tuple[str, str], TaskOnEngine] = {}
        self._engines: dict[str, Engine] = {}

    def task_on_engine(self, task: str, engine: str) -> "TaskOnEngine":
        """Return a task on an engine. Runs share it, since an engine starts its program to find its version."""
        # Imported here, so that a command that only reads the memory does not wait for ASE and pymatgen.
        from matlore.agent.task_on_engine import TaskOnEngine
        from matlore.engines.registry import open_engine
        from matlore.tasks.registry import open_task

        if (task, engine) not in self._tasks_on_engines:
            opened_task = open_task(task)
            opened_engine = self._engines.get(engine) or open_engine(engine, self.settings)
            self._engines[engine] = opened_engine
            self._tasks_on_engines[task, engine] = TaskOnEngine(opened_task, opened_engine, self.settings)
        return self._tasks_on_engines[task, engine]

    def keep_open(self, task_on_engine: "TaskOnEngine") -> None:
        """Have this lab's runs use a task and an engine that the caller has opened already."""
        self._tasks_on_engines[task_on_engine.task.name, task_on_engine.engine.name] = task_on_engine
        self._engines[task_on_engine.engine.name] = task_on_engine.engine

    def folder(self, run_id: str) -> Path:
        """Return where a run keeps its files."""
        runs = self.settings.home / "runs"
        # The folder of all runs is made here, so that it is private from the start. A read-only home can still be read.
        with suppress(OSError):
            make_private_folder(runs, share_with_group=self.settings.share_with_group)
        return runs / run_id

    def remove_containers(self, result: Document) -> None:
        """Remove the Docker containers that a run has left behind."""
        if result["sandbox"] == "docker":
            from matlore.sandbox.containers import remove_containers

            remove_containers(result["run_id"])

    def interrupt(self, result: Document, status: str, reason: str) -> None:
        """End a run that this process holds. Its Slurm jobs go on, unless it is cancelled."""
        if status == "cancelled" and result["sandbox"] == "slurm":
            from matlore.sandbox.slurm import withdraw

            tickets = self.folder(result["run_id"]).glob("jobs/*.ticket")
            withdraw(*(ticket.with_suffix("") for ticket in tickets))
        self.runs.release(result | {"status": status, "interrupted": True, "warnings": [reason]})

    def break_off(self, result: Document, status: str, cause: str) -> None:
        """End a run that this process holds, with a warning that gives the cause and tells how to go on."""
        self.interrupt(result, status, f"{cause} {retry_advice(result['run_id'])}")

    def reclaim(self) -> None:
        """Take over the runs of dead processes. A deployment's runs wait for another worker, and the others end."""
        if self.ledger.database.is_read_only:
            return
        expired = self.runs.seize_expired()
        if not expired:
            return
        for result in expired:
            if result["status"] == "running":
                self.remove_containers(result)
        with self.runs.together():  # A killed list leaves up to 10,000 runs.
            for result in expired:
                if result.get("deployment"):
                    self.runs.release(result | {"status": "queued", "warnings": ["Its worker stopped answering."]})
                else:
                    self.break_off(result, "failed", "The process that ran it was killed.")

    def cancel(self, run_id: str, reason: str) -> bool:
        """Cancel a run, and return False if it had ended. A process that is running it notices within seconds."""
        result = self.runs.seize(run_id)
        if not result:
            return False
        self.interrupt(result, "cancelled", reason)
        return True

    def cancel_all(self, run_ids: Sequence[str], reason: str) -> int:
        """Cancel those of the runs that have not ended, and return how many they were."""
        queued = set(self.runs.ids(status=["queued"]))
        with self.runs.together():  # These go first, so that none starts in place of one that is stopped.
            cancelled = sum(self.cancel(run_id, reason) for run_id in run_ids if run_id in queued)
        live = set(self.runs.live())
        return cancelled + sum(self.cancel(run_id, reason) for run_id in run_ids if run_id in live)

    def abandon_runs(self) -> None:
        """Cancel every live run. The caller must know that no process is running them."""
        for run_id in self.runs.live():
            self.remove_containers(self.runs.result(run_id))
            self.cancel(run_id, "It was interrupted before it finished.")
