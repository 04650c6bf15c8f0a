"""The main job on ABACUS from an empty memory: accuracy, cost, and matlore's share of the wall time.

    uv run python benchmarks/dft.py [NAME ...]

The floor is the time in which an engine was running. Reference values are read here, and never by matlore.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ase.build import bulk

MATLORE = str(Path(sys.executable).with_name("matlore"))
SHARED = Path(__file__).parents[2] / "shared"
# In order, on one memory. Each is a name, then the arguments of `matlore run eos`.
CASES = [
    ("Cu", "Cu"),
    ("Cu", "Cu"),
    ("Ag", "Ag"),
    ("Si", "Si"),
    ("MgO", "MgO:rocksalt"),
    ("Fe", "Fe"),
    ("Fe", "Fe"),
    ("Mg", "Mg-1.5.cif"),
    ("Mg", "Mg-1.75.cif"),
    ("pins", "Cu --set ecutwfc=40"),
    ("pins", "Cu --set ecutwfc=90"),
]


def references() -> dict[str, tuple[str, float, float]]:
    """All-electron PBE: the name of the size, the size, and the bulk modulus."""
    rows = csv.DictReader((SHARED / "sol27lc/reference.csv").read_text().splitlines())
    cubic = {row["element"]: ("lattice_constant", float(row["a_pbe"]), float(row["B_pbe"])) for row in rows}
    return cubic | {"Mg": ("volume_per_atom", 22.94, 36), "MgO": ("lattice_constant", 4.254, 149)}


def run_case(arguments: str, folder: str) -> str:
    started = time.monotonic()
    command = [MATLORE, "run", "eos", *arguments.split(), "--engine", "abacus", "--json"]
    result = json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True).stdout)
    wall = time.monotonic() - started
    name, size, modulus = references()[result["formula"]]
    cells = [f"`{arguments}`", result["status"]]
    for key, reference, decimals in [(name, size, 3), ("bulk_modulus", modulus, 1)]:
        if found := result["values"].get(key):
            value = f"{found['value']:.{decimals}f} ± {found['uncertainty']:.{decimals}f} {found['unit']}"
        cells.append(f"{value} ({found['value'] / reference - 1:+.2%})" if found else "none")
    cells += [result["attempts"], result["engine_calls"], round(result["cpu_seconds"]), round(wall)]
    cells.append(f"{1 - result['engine_wall_seconds'] / wall:.1%}")
    return f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["MATLORE_HOME"] = os.environ.get("BENCHMARK_HOME", f"{folder}/home")
        os.environ["MATLORE_STARTER_MEMORY"] = "false"
        os.environ.setdefault("MATLORE_PSEUDO_DIR", str(SHARED / "pseudopotentials/sg15"))
        for ratio in (1.5, 1.75):  # At the experimental volume.
            magnesium = bulk("Mg", "hcp", a=3.21 * (1.624 / ratio) ** (1 / 3), covera=ratio)
            magnesium.write(f"{folder}/Mg-{ratio}.cif")
        print(
            "| arguments | status | size | bulk modulus | attempts | engine calls | CPU s | wall s | matlore's share |"
        )
        print("|---" * 9 + "|", flush=True)
        try:
            subprocess.run([MATLORE, "run", "eos", "Pt"], capture_output=True, check=True)  # Warms the server.
            for name, arguments in CASES:
                if name in sys.argv[1:] or not sys.argv[1:]:
                    print(run_case(arguments, folder), flush=True)
        finally:
            subprocess.run([MATLORE, "stop"], stdout=subprocess.DEVNULL, check=True)
