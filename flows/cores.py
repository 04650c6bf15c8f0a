"""Runs jobs side by side. Only a job holds a core, and all commands of one home share the cores."""

import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from matlore.errors import Cancelled
from matlore.job import Exit, Job
from matlore.sandbox.contract import Handle, Sandbox

# Looking costs CPU time that the jobs could have, so a wait that has been long is polled less often.
POLL_SECONDS, LONGEST_POLL_SECONDS, POLL_SHARE = 0.02, 0.25, 0.01


class Cores:
    def __init__(self, home: Path, count: int, sandbox: Sandbox, cancelled: threading.Event) -> None:
        self._sandbox, self._cancelled = sandbox, cancelled
        (home / "cores").mkdir(exist_ok=True)
        # The kernel frees a file lock when its holder dies, so a crash never leaks a core.
        self._locks = [FileLock(home / "cores" / f"{core}.lock") for core in range(count)]

    def _take_core(self) -> FileLock | None:
        for lock in self._locks:
            if not lock.is_locked:
                try:
                    lock.acquire(blocking=False)
                except Timeout:
                    continue
                return lock
        return None

    def run(self, jobs: Sequence[tuple[Job, Path]], on_end: Callable[[Job, Exit], None]) -> None:
        waiting, started = deque(jobs), time.monotonic()
        running: dict[Handle, tuple[Job, FileLock]] = {}
        try:
            while waiting or running:
                for handle in list(running):
                    if ended := handle.poll():
                        job, lock = running.pop(handle)
                        lock.release()
                        on_end(job, ended)
                while waiting and (core := self._take_core()):
                    job, folder = waiting.popleft()
                    running[self._sandbox.start(job, folder)] = job, core
                pause = min(max(POLL_SECONDS, POLL_SHARE * (time.monotonic() - started)), LONGEST_POLL_SECONDS)
                if self._cancelled.wait(pause if waiting or running else 0):
                    raise Cancelled
        finally:
            for handle in running:
                handle.cancel()
            for lock in self._locks:
                lock.release(force=True)
