"""One home: its settings, its memory and its runs."""

from pathlib import Path

from matlore.memory.database import Database
from matlore.memory.ledger import Ledger
from matlore.memory.runs import RunStore
from matlore.memory.store import Store
from matlore.settings import Settings


class Lab:
    def __init__(self, settings: Settings) -> None:
        database = Database(settings.home)
        self.settings = settings
        self.ledger = Ledger(database)
        self.memory = Store(self.ledger, settings)
        self.runs = RunStore(database)

    def folder(self, run_id: str) -> Path:
        return self.settings.home / "runs" / run_id

    def reclaim(self) -> None:
        """Ends the runs whose process has died, and removes their containers."""
        for result in self.runs.expired():
            if result["sandbox"] == "docker":
                from matlore.sandbox.containers import remove_containers

                remove_containers(result["run_id"])
            reason = "The process that ran it was killed before it finished. Run it again."
            self.runs.save(result | {"status": "failed", "warnings": [reason]})
