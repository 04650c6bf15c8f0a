"""Start-up time, and the time and memory of a warm run on emt, each beside its floor.

    uv run python benchmarks/speed.py [COMMAND ...]

Given a command, it measures that once.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MATLORE = str(Path(sys.executable).with_name("matlore"))
REPEATS = 5
LIBRARIES = "import ase.io, jax, matplotlib.figure, prefect.flows, pymatgen.symmetry.analyzer, sqlalchemy"


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds, and the peak memory in MB of the largest process."""
    started = time.monotonic()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.monotonic() - started, usage.ru_maxrss / 1024


def report(label: str, command: list[str], target: str = "") -> None:
    seconds, memory = zip(*(measure(command) for _ in range(REPEATS)), strict=True)
    print(f"{label:<42} {statistics.median(seconds):5.2f} s {max(memory):5.0f} MB  {target}")


if __name__ == "__main__" and sys.argv[1:]:
    print("{:.2f} s, {:.0f} MB".format(*measure(sys.argv[1:])))
elif __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["MATLORE_HOME"] = home
        try:
            report("floor: Python starts", [sys.executable, "-c", ""])
            report("matlore --help", [MATLORE, "--help"], "target 0.4 s")
            print(f"{'first run, which starts the server':<42} {measure([MATLORE, 'run', 'eos', 'Cu'])[0]:5.2f} s")
            report("floor: the libraries are imported", [sys.executable, "-c", LIBRARIES])
            report("warm matlore run eos Cu", [MATLORE, "run", "eos", "Cu"], "target 10 s, 1,000 MB")
        finally:
            subprocess.run([MATLORE, "stop"], stdout=subprocess.DEVNULL, check=True)
