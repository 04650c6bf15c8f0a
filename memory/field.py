"""A map of where the memory has lately been active. It is a cache, and follows from the ledger alone."""

import hashlib
import math
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from matlore.memory.ledger import Event, Ledger
from matlore.memory.words import words

CELLS = 128
INJECTION_WIDTH_CELLS = 2.0
SECONDS_A_DAY = 86_400
# The field's time step, a tenth of a day as in its paper. Events within one step are injected together.
STEP_SECONDS = SECONDS_A_DAY / 10
Grid = NDArray[np.float32]


def position(text: str) -> tuple[int, int]:
    """A fixed random projection of the text's words, so that texts that share words lie close together."""
    distinct = set(words(text))
    hashes = [np.frombuffer(hashlib.blake2b(w.encode(), digest_size=4).digest(), "<u2") for w in distinct]
    normal = (np.reshape(hashes, (-1, 2)) / 2**16 - 0.5).sum(axis=0) * math.sqrt(12 / max(len(distinct), 1))
    row, column = (round((CELLS - 1) * (1 + math.erf(x / math.sqrt(2))) / 2) for x in normal)
    return row, column


def _bump(text: str) -> Grid:
    row, column = (np.exp(-((np.arange(CELLS) - at) ** 2) / (2 * INJECTION_WIDTH_CELLS**2)) for at in position(text))
    return np.outer(row, column).astype(np.float32)


@dataclass
class Field:
    amplitude: Grid = field(default_factory=lambda: np.zeros((CELLS, CELLS), np.float32))
    importance: Grid = field(default_factory=lambda: np.zeros((CELLS, CELLS), np.float32))
    time: float = 0
    last_event: int = 0

    def strength(self, text: str) -> float:
        return float(self.amplitude[position(text)])

    def absorb(self, event: Event) -> None:
        """A new record is injected. Use injects again, and raises the importance, which slows fading."""
        if event.time - self.time > STEP_SECONDS:
            if self.last_event:
                from matlore.memory.diffusion import evolve  # JAX takes a second to import.

                self.amplitude = np.array(
                    evolve(self.amplitude, self.importance, (event.time - self.time) / SECONDS_A_DAY)
                )
            self.time = event.time
        if event.kind == "record" and event.payload["version"] == 1:
            self.amplitude += _bump(event.payload["text"])
        elif event.kind == "use":
            for bump in map(_bump, event.payload["texts"].values()):
                self.amplitude += bump
                self.importance += bump * (1 - self.importance) / 2
        self.last_event = event.sequence


def _load(path: Path) -> Field:
    try:
        with np.load(path) as saved:
            return Field(saved["amplitude"], saved["importance"], float(saved["time"]), int(saved["last_event"]))
    except (OSError, EOFError, ValueError, KeyError, BadZipFile):  # Missing or damaged: it is rebuilt.
        return Field()


def current_field(ledger: Ledger) -> Field:
    """The field as of the last event."""
    path = ledger.database.home / "cache" / f"field-{ledger.database.memory_id}.npz"
    path.parent.mkdir(exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        state = _load(path)
        with ledger.view() as view:
            unseen = view.events_after(state.last_event)
        for event in unseen:
            state.absorb(event)
        if unseen:
            np.savez(path, **vars(state))
    return state
