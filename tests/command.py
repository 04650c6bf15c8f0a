"""The real command, in a process of its own."""

import atexit
import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import threading
from multiprocessing import forkserver
from pathlib import Path
from unittest.mock import patch

from matlore.flows.server.folder import NO_TELEMETRY

FORKS = multiprocessing.get_context("forkserver")


def start_forks(prefect_home):
    """Start the process from which commands are forked, as imports are most of a short command's time."""
    # Prefect reads these as it is imported. Each command then gives it the address of its own test's server.
    environment = NO_TELEMETRY | {"PREFECT_HOME": str(prefect_home), "PYTHONPATH": str(Path(__file__).parent)}
    FORKS.set_forkserver_preload(["preloaded"])
    with patch.dict(os.environ, environment):
        forkserver.ensure_running()


def _main(arguments, environment, streams):
    for number, path in enumerate([os.devnull, *streams]):
        os.dup2(os.open(path, os.O_RDWR), number)
    os.environ.clear()
    os.environ |= environment
    sys.argv = arguments
    from matlore.interfaces.cli.main import run_in_this_process

    try:
        run_in_this_process()
    finally:  # As the interpreter would, and multiprocessing does not.
        threading._shutdown()
        atexit._run_exitfuncs()


class Command:
    program = str(Path(sys.executable).with_name("matlore"))

    def __call__(self, *arguments, **environment):
        arguments, own = [self.program, *map(str, arguments)], os.environ | {"COLUMNS": "400"} | environment
        if "PYTHONPATH" in environment:  # Only a new interpreter reads it.
            return subprocess.run(arguments, capture_output=True, text=True, stdin=subprocess.DEVNULL, env=own)
        with tempfile.NamedTemporaryFile("r") as out, tempfile.NamedTemporaryFile("r") as err:
            (process := FORKS.Process(target=_main, args=(arguments, own, [out.name, err.name]))).start()
            process.join()
            return subprocess.CompletedProcess(arguments, process.exitcode, out.read(), err.read())

    def json(self, *arguments, status=0, **environment):
        done = self(*arguments, "--json", **environment)
        assert done.returncode == status, done.stdout + done.stderr
        assert "Traceback" not in done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]
