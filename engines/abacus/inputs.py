"""Writes INPUT, STRU and KPT."""

import math
from collections.abc import Iterable, Mapping

import numpy as np
from ase import Atoms
from ase.data import atomic_masses, atomic_numbers

from matlore.engines.abacus.pseudopotentials import Pseudopotential
from matlore.engines.contract import Calculation

BOHR_PER_ANGSTROM = 1 / 0.5291770  # ABACUS's own constant, so that lengths go in unchanged.
SINGLE_POINT = {"calculation": "scf", "basis_type": "pw", "cal_force": 1, "cal_stress": 1, "pseudo_dir": "./"}
# Used by the recipe. kspacing in INPUT would let the mesh jump from one volume to the next.
NOT_FOR_INPUT = ("kspacing", "kpts", "relax_nmax")
# ABACUS's own ten empty bands double the time of a small cell. An occupied top band is diagnosed, and repaired.
EMPTY_BANDS, EMPTY_SHARE = 3, 0.2


def written_order(atoms: Atoms) -> list[int]:
    """STRU groups the atoms by element."""
    return sorted(range(len(atoms)), key=lambda index: atoms.symbols[index])


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{round(value, 12) + 0.0:.12f}" for value in values)  # Adding 0.0 drops the sign of -0.0.


def _structure(atoms: Atoms) -> str:
    elements = sorted(set(atoms.symbols))
    lines = ["ATOMIC_SPECIES", *(f"{e} {atomic_masses[atomic_numbers[e]]:.3f} {e}.upf" for e in elements)]
    lines += ["", "LATTICE_CONSTANT", f"{BOHR_PER_ANGSTROM:.12f}", "", "LATTICE_VECTORS", *map(_numbers, atoms.cell)]
    lines += ["", "ATOMIC_POSITIONS", "Direct"]
    positions, moments = atoms.get_scaled_positions(), atoms.get_initial_magnetic_moments()
    for element in elements:
        indices = np.flatnonzero(atoms.symbols == element)
        lines += ["", element, "0.0", str(len(indices))]
        lines += [f"{_numbers(positions[i])} m 1 1 1 mag {moments[i]:.2f}" for i in indices]
    return "\n".join(lines) + "\n"


def _bands(calculation: Calculation, pseudopotentials: Mapping[str, Pseudopotential]) -> dict[str, int]:
    """Left to ABACUS where the user has changed the electrons, or no band is empty."""
    atoms, settings = calculation.atoms, calculation.settings
    if settings.keys() & {"nelec", "nelec_delta", "nupdown", "nbands_mul"} or settings["smearing_method"] == "fixed":
        return {}
    electrons = sum(pseudopotentials[symbol].valence for symbol in atoms.symbols)
    filled = math.ceil((electrons + abs(atoms.get_initial_magnetic_moments().sum())) / 2)
    return {"nbands": filled + max(EMPTY_BANDS, math.ceil(EMPTY_SHARE * filled))}


def input_files(calculation: Calculation, pseudopotentials: Mapping[str, Pseudopotential]) -> dict[str, str]:
    """The pseudopotentials are among them, so that a job's folder can be rerun anywhere."""
    settings = _bands(calculation, pseudopotentials) | calculation.settings
    keywords = {name: value for name, value in sorted(settings.items()) if name not in NOT_FOR_INPUT}
    return {
        "INPUT": "INPUT_PARAMETERS\n" + "".join(f"{k:<20} {v}\n" for k, v in (SINGLE_POINT | keywords).items()),
        "STRU": _structure(calculation.atoms),
        "KPT": "K_POINTS\n0\nGamma\n{} {} {} 0 0 0\n".format(*calculation.mesh or (1, 1, 1)),
        **{f"{element}.upf": file.text for element, file in pseudopotentials.items()},
    }
