"""The Prefect server that matlore starts for itself: on loopback, behind a password, warm until it is idle."""

import contextlib
import os
import secrets
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
from filelock import FileLock

from matlore.errors import MatloreError
from matlore.records import Frozen
from matlore.settings import Settings

START_SECONDS = 240
NO_TELEMETRY = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
}


class Server(Frozen):
    url: str
    credentials: str  # user:password
    pid: int
    created: float  # With the pid, it tells the process from a later one with the same number.

    @property
    def api_url(self) -> str:
        return f"{self.url}/api"

    def process(self) -> psutil.Process | None:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if abs(process.create_time() - self.created) < 2 and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None


def state_file(home: Path) -> Path:
    """Its time of change is the time of the server's last use."""
    return home / "prefect" / "server.json"


def server_lock(home: Path) -> FileLock:
    state_file(home).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return FileLock(state_file(home).with_suffix(".lock"))


def answers(api_url: str, *, trust_env: bool = False) -> bool:
    try:
        return httpx.get(f"{api_url.rstrip('/')}/health", timeout=5, trust_env=trust_env).status_code < 404
    except (httpx.HTTPError, httpx.InvalidURL):
        return False


def running_server(home: Path) -> Server | None:
    try:
        server = Server.model_validate_json(state_file(home).read_bytes())
    except (OSError, ValueError):
        return None
    return server if server.process() else None


def _launch(settings: Settings) -> Server:
    folder = state_file(settings.home).parent
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", settings.server_port))
        except OSError as error:
            raise MatloreError(
                f"Cannot use port {settings.server_port}: {error.strerror}. Choose another server_port."
            ) from None
        port = probe.getsockname()[1]
    url, credentials = f"http://127.0.0.1:{port}", f"matlore:{secrets.token_urlsafe(24)}"
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")} | NO_TELEMETRY
    environment |= {
        "PREFECT_HOME": str(folder),
        "PREFECT_API_URL": f"{url}/api",
        "PREFECT_SERVER_API_AUTH_STRING": credentials,
        "PREFECT_API_AUTH_STRING": credentials,
        "PREFECT_SERVER_UI_STATIC_DIRECTORY": str(folder / "ui"),
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    with (folder / "server.log").open("wb") as log:  # An inherited pipe would hang whoever reads our output.
        keeper = subprocess.Popen(
            [
                sys.executable,
                "-m",
                "matlore.flows.keeper",
                str(settings.home),
                str(port),
                str(settings.server_idle_seconds),
            ],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    server = Server(url=url, credentials=credentials, pid=keeper.pid, created=psutil.Process(keeper.pid).create_time())
    state_file(settings.home).touch(mode=0o600)
    state_file(settings.home).write_text(server.model_dump_json())
    return server


def start_server(settings: Settings) -> Server:
    """Returns at once, with the running server or a new one. `await_server` waits until it answers."""
    with server_lock(settings.home):
        server = running_server(settings.home) or _launch(settings)
        state_file(settings.home).touch()
    return server


def await_server(server: Server, home: Path) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not answers(server.api_url):
        if not server.process() or time.monotonic() > deadline:
            log = state_file(home).with_suffix(".log")
            raise MatloreError(
                f"The local Prefect server did not start. Read {log}, run `matlore stop`, and try again."
            )
        time.sleep(0.2)


def stop_server(home: Path) -> bool:
    """False if none was running."""
    with server_lock(home):
        server = running_server(home)
        if not (keeper := server and server.process()):
            return False
        family = [keeper, *keeper.children(recursive=True)]
        keeper.terminate()
        deadline = time.monotonic() + 15
        while server and server.process() and time.monotonic() < deadline:
            time.sleep(0.1)
        for process in family:
            with contextlib.suppress(psutil.Error):
                process.kill()
        state_file(home).unlink(missing_ok=True)
    return True
