"""One home: its settings, its memory and its runs."""

from pathlib import Path

from matlore.memory.database import Database
from matlore.memory.ledger import Ledger
from matlore.memory.runs import Document, RunStore
from matlore.memory.starter import seed
from matlore.memory.store import Store
from matlore.settings import Settings


class Lab:
    def __init__(self, settings: Settings, host: Path | None = None) -> None:
        """A scratch lab shares the cores and the Prefect server of the home `host`."""
        database = Database(settings.home)
        self.settings, self.host = settings, host or settings.home
        self.ledger = Ledger(database)
        if settings.starter_memory:
            seed(self.ledger)
        self.memory = Store(self.ledger, settings)
        self.runs = RunStore(database)

    def folder(self, run_id: str) -> Path:
        return self.settings.home / "runs" / run_id

    def _end(self, result: Document, status: str, reason: str) -> None:
        if result["sandbox"] == "docker":
            from matlore.sandbox.containers import remove_containers

            remove_containers(result["run_id"])
        self.runs.save(result | {"status": status, "warnings": [reason]})

    def reclaim(self) -> None:
        """Ends the runs whose process has died, and removes their containers."""
        for result in self.runs.expired():
            self._end(result, "failed", "The process that ran it was killed before it finished. Run it again.")

    def abandon_runs(self) -> None:
        """For a caller who knows that no process is running them."""
        for result in self.runs.live() + self.runs.expired():
            self._end(result, "cancelled", "It was interrupted before it finished.")
