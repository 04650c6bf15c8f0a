"""Runs the local Prefect server as its child, and stops it once it is idle or its home is gone."""

import signal
import subprocess
import sys
import time
from pathlib import Path

from matlore.flows.server import server_lock, state_file

LOOK_SECONDS = 2
# A live run touches the state file this often, so no shorter idle time can be told from work.
HEARTBEAT_SECONDS = 5
# On a busy machine, this long may pass before the run that started the server first touches it.
START_SECONDS = 60


def _is_idle(home: Path, idle_seconds: float) -> bool:
    if not state_file(home).parent.exists():
        return True
    with server_lock(home):  # So that no run takes up a server that is about to stop.
        if state_file(home).exists() and time.time() - state_file(home).stat().st_mtime < idle_seconds:
            return False
        state_file(home).unlink(missing_ok=True)
    return True


def keep(home: Path, port: str, idle_seconds: float) -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    server = subprocess.Popen(
        [sys.executable, "-m", "prefect", "server", "start", "--host", "127.0.0.1", "--port", port]
    )
    started = time.monotonic()
    try:
        while server.poll() is None:
            time.sleep(LOOK_SECONDS)
            shortest = START_SECONDS if time.monotonic() - started < START_SECONDS else 3 * HEARTBEAT_SECONDS
            if _is_idle(home, max(idle_seconds, shortest)):
                break
    finally:
        server.terminate()
        try:
            server.wait(10)
        except subprocess.TimeoutExpired:
            server.kill()


if __name__ == "__main__":
    keep(Path(sys.argv[1]), sys.argv[2], float(sys.argv[3]))
