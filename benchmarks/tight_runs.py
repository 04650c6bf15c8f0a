"""Whether the uncertainty of `eos` covers the distance to a much tighter run of pw.x alone.

    matlore run eos Al:bcc CaO:rocksalt --engine qe --json > results.jsonl
    uv run python benchmarks/tight_runs.py PW_X SSSP_FOLDER results.jsonl CaO:rocksalt

It takes cubic crystals without spin. Those named at the end are insulators, and get a coarser mesh. Each crystal gets
two volumes, whose energies and difference of pressure fix the minimum and the bulk modulus of a Birch-Murnaghan curve.
The absolute stress is not used, as the cutoff biases it most.
"""

import json
import math
import sys
import tempfile
from pathlib import Path

import ase.io
import numpy as np
import spglib
from ase import Atoms
from ase.eos import birchmurnaghan
from ase.units import GPa
from plain_pw import attach_pw, mesh_for, pseudopotential_of
from scipy.optimize import fsolve

from matlore.engines.symptoms import load_table

VOLUMES = (0.975, 1.025)  # As shares of the one that matlore found.
CUTOFF_FACTOR = 1.25  # Over the higher of SSSP's cutoff and the run's.
METAL_SPACING = 0.10  # In 1/Å.
INSULATOR_SPACING = 0.18
SMEARING_RY = 0.01


def primitive_cell(result):
    atoms = ase.io.read(result["files"]["structure"])
    cell, positions, numbers = spglib.find_primitive((atoms.cell, atoms.get_scaled_positions(), atoms.numbers), 1e-3)
    return Atoms(numbers, cell=cell, scaled_positions=positions, pbc=True)


def tight_keywords(result, atoms, pseudo_folder):
    recommended = load_table("matlore.engines.qe", "sssp.toml")
    cutoffs = np.max([recommended[pseudopotential_of(symbol, pseudo_folder)] for symbol in atoms.symbols], axis=0)
    ecutwfc = CUTOFF_FACTOR * float(max(cutoffs[0], result["settings"]["ecutwfc"]))
    ecutrho = ecutwfc * float(cutoffs[1] / cutoffs[0])
    return {"ecutwfc": ecutwfc, "ecutrho": ecutrho, "degauss": SMEARING_RY, "conv_thr": 1e-9, "tstress": True}


def tight_values(result, program, pseudo_folder, spacing):
    """Return the lattice constant in Å and the bulk modulus in GPa."""
    crystal = primitive_cell(result)
    mesh = mesh_for(crystal, spacing)
    keywords = tight_keywords(result, crystal, pseudo_folder) | {"disk_io": "nowf"}
    energies = []
    pressures = []
    with tempfile.TemporaryDirectory() as folder:
        for share in VOLUMES:
            atoms = crystal.copy()
            atoms.set_cell(crystal.cell * math.cbrt(share), scale_atoms=True)
            start = "file" if energies else "atomic"
            attach_pw(atoms, program, pseudo_folder, folder, mesh, startingpot=start, **keywords)
            energies.append(atoms.get_potential_energy())
            pressures.append(-atoms.get_stress()[:3].mean())

    volumes = np.array(VOLUMES) * crystal.get_volume()
    values = {name: quantity["value"] for name, quantity in result["values"].items()}

    def misfit(unknowns):
        volume, modulus = unknowns

        def curve(at):
            return birchmurnaghan(at, 0, modulus, values["bulk_modulus_derivative"], volume)

        its_pressures = (curve(volumes - 1e-3) - curve(volumes + 1e-3)) / 2e-3
        return [np.diff(curve(volumes) - energies).item(), np.diff(its_pressures - pressures).item()]

    volume, modulus = fsolve(misfit, [crystal.get_volume(), values["bulk_modulus"] * GPa])
    length = values["lattice_constant"] * math.cbrt(volume / crystal.get_volume())
    return {"lattice_constant": length, "bulk_modulus": modulus / GPa}


if __name__ == "__main__":
    program, pseudo_folder, results_file, *insulators = sys.argv[1:]
    print("| crystal | lattice constant, Å | tight | covered | bulk modulus, GPa | tight | covered |")
    print("|---" * 7 + "|")
    for line in Path(results_file).read_text(encoding="utf-8").splitlines():
        result = json.loads(line)
        cells = [result["structure"]]
        spacing = INSULATOR_SPACING if result["structure"] in insulators else METAL_SPACING
        for name, tight in tight_values(result, program, pseudo_folder, spacing).items():
            found = result["values"][name]
            is_covered = abs(found["value"] - tight) <= found["uncertainty"]
            cells += [f"{found['value']:.5g} ± {found['uncertainty']:.2g}", f"{tight:.5g}"]
            cells.append("yes" if is_covered else "no")
        print(f"| {' | '.join(cells)} |", flush=True)
