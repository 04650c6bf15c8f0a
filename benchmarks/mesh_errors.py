"""Whether a metal's allowance covers the distance from a mesh that passes its test to a much denser one.

    uv run python benchmarks/mesh_errors.py PW_X SSSP_FOLDER FOLDER

It runs pw.x alone, at a low cutoff, and keeps the results in FOLDER. Each metal gets two volumes. The difference of
their energies gives the shift of the lattice constant, and that of their pressures gives the bulk modulus.
"""

import json
import math
import sys
import tempfile
from pathlib import Path

import numpy as np
from ase.build import bulk
from plain_pw import attach_pw, mesh_for

from matlore.tasks.convergence.metals import UNSEEN_IN_LENGTH, UNSEEN_IN_MODULUS
from matlore.tasks.recipes.eos_sensitivity import MODULUS_OVER_VOLUME_SHIFT

# The lattice constants are in Å, and need only be near the minimum.
METALS = {
    "fcc": {"Al": 4.04, "P": 3.88, "Ca": 5.53, "Pb": 5.04, "Cu": 3.63, "B": 2.87, "Si": 3.87, "S": 3.99, "As": 4.24},
    "bcc": {"Si": 3.08, "Be": 2.50, "Li": 3.44, "As": 3.37, "Mo": 3.16, "Nb": 3.31, "Ga": 3.37, "Ti": 3.25}
    | {"W": 3.19, "Ge": 3.38, "P": 3.06, "S": 3.16, "Se": 3.43, "B": 2.31},
    "sc": {"Si": 2.53, "P": 2.44, "Al": 2.72, "Mg": 3.02, "Ge": 2.69, "S": 2.58, "As": 2.73, "Se": 2.84, "Be": 2.17}
    | {"Li": 2.73, "Sn": 3.09},
}
SOFT_ELEMENTS = ("Al", "Si", "P", "Mg", "As", "Se", "S")
SPACINGS = (0.3, 0.23, 0.17, 0.098)  # In 1/Å. The last is the reference.
VOLUMES = (0.96, 1.04)
LIMIT = 0.001  # A mesh passes if the next one moves the lattice constant by less than this share.


def keywords_for(symbol):
    cutoffs = {"ecutwfc": 35 if symbol == "Cu" else 30, "ecutrho": 180}
    if symbol in SOFT_ELEMENTS:
        cutoffs = {"ecutwfc": 20, "ecutrho": 100}
    return cutoffs | {"smearing": "gaussian", "degauss": 0.015, "conv_thr": 1e-10, "tstress": True, "disk_io": "nowf"}


def on_each_mesh(crystal, volume_share, program, pseudo_folder):
    """Return the energy and the pressure for each spacing."""
    atoms = crystal.copy()
    atoms.set_cell(crystal.cell * math.cbrt(volume_share))
    results = []
    with tempfile.TemporaryDirectory() as folder:
        for spacing in SPACINGS:
            mesh = mesh_for(crystal, spacing)
            keywords = keywords_for(atoms[0].symbol) | {"startingpot": "file" if results else "atomic"}
            attach_pw(atoms, program, pseudo_folder, folder, mesh, **keywords)
            results.append({"pressure": -atoms.get_stress()[:3].mean(), "energy": atoms.get_potential_energy()})
    return results


def errors_of_first_passing_mesh(crystal, results):
    """Return its spacing, and the error and the uncertainty of the length and of the modulus. None if none passes."""
    pressures = np.array([[result["pressure"] for result in at_volume] for at_volume in results])
    energies = np.array([[result["energy"] for result in at_volume] for at_volume in results])
    moduli = (pressures[0] - pressures[1]) / math.log(VOLUMES[1] / VOLUMES[0])
    slopes = (energies[0] - energies[1]) / (crystal.get_volume() * (VOLUMES[1] - VOLUMES[0]))
    for mesh, spacing in enumerate(SPACINGS[:-2]):
        volume_shift = abs(np.mean(pressures[:, mesh + 1] - pressures[:, mesh])) / moduli[mesh]
        if volume_shift / 3 < LIMIT:
            length_error = (slopes[mesh] - slopes[-1]) / moduli[-1] / 3
            modulus_error = moduli[mesh] / moduli[-1] - 1
            of_length = (length_error, math.hypot(volume_shift / 3, UNSEEN_IN_LENGTH))
            of_modulus = (modulus_error, math.hypot(MODULUS_OVER_VOLUME_SHIFT * volume_shift, UNSEEN_IN_MODULUS))
            return spacing, of_length, of_modulus
    return None


if __name__ == "__main__":
    program, pseudo_folder, folder = sys.argv[1:]
    Path(folder).mkdir(exist_ok=True)
    print("| metal | spacing | lattice: error, uncertainty | covered | modulus: error, uncertainty | covered |")
    print("|---" * 6 + "|")
    for lattice, constants in METALS.items():
        for symbol, constant in constants.items():
            crystal = bulk(symbol, lattice, constant)
            kept = Path(folder, f"{symbol}-{lattice}.json")
            if not kept.exists():
                kept.write_text(json.dumps([on_each_mesh(crystal, share, program, pseudo_folder) for share in VOLUMES]))
            found = errors_of_first_passing_mesh(crystal, json.loads(kept.read_text()))
            if found is None:
                continue
            spacing, *values = found
            cells = [f"{symbol}:{lattice}", str(spacing)]
            for error, uncertainty in values:
                cells += [f"{error:+.2%}, {uncertainty:.2%}", "yes" if abs(error) <= uncertainty else "no"]
            print(f"| {' | '.join(cells)} |", flush=True)
