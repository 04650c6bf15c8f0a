"""This module writes ABACUS's INPUT, STRU and KPT."""

import numpy as np
from ase.data import atomic_masses, atomic_numbers
from numpy.typing import NDArray

from matlore.engines.abacus.input_file import HEADER
from matlore.engines.contract import Array, Calculation
from matlore.engines.electrons import (
    DIPOLE_STEP,
    band_count,
    bands_to_show,
    format_row,
    free_axes,
    kpoint_pools,
    kpoint_rows,
)
from matlore.engines.empty_spin import moment_to_hold
from matlore.engines.upf import Library
from matlore.records import Parameters

BOHR_PER_ANGSTROM = 1 / 0.5291770  # ABACUS's own constant, so that lengths go in unchanged.
SINGLE_POINT: Parameters = {
    "calculation": "scf",
    "basis_type": "pw",
    "cal_force": 1,
    "cal_stress": 1,
    "pseudo_dir": "./",
}
# The recipe uses these. kspacing in INPUT would let the mesh jump from one volume to the next.
NOT_FOR_INPUT = ("kspacing", "kpts", "relax_nmax", "empty_bands")
# With one of these, the user has moved the electrons, and ABACUS counts the bands itself.
MOVING_ELECTRONS = {"nelec", "nelec_delta", "nupdown", "nbands_mul"}
# ABACUS says nothing of up to five unconverged bands at a k-point, so along a path they get ten times its 50 steps.
PATH_DIAGONALISER_STEPS = 500


def _free_axes(calculation: Calculation) -> NDArray[np.bool_]:
    return free_axes(calculation, np.eye(3), "ABACUS")


def _moments(calculation: Calculation) -> Array:
    """Return the starting moments as they are written. Without spin there are none."""
    if calculation.settings["nspin"] != 2:
        return np.zeros(len(calculation.atoms))
    return np.array(calculation.atoms.get_initial_magnetic_moments().round(2))


def _may_use_symmetry(calculation: Calculation) -> bool:
    """Tell whether atoms of one element are alike. ABACUS finds symmetry from elements and positions alone."""
    symbols = calculation.atoms.symbols
    kinds_of_atom = set(zip(symbols, _moments(calculation), strict=True))
    are_moments_alike = len(kinds_of_atom) == len(set(symbols))
    return calculation.is_symmetric and are_moments_alike and bool(_free_axes(calculation).all())


def _as_text(lines: list[str]) -> str:
    return "\n".join(lines) + "\n"


def _stru_text(calculation: Calculation) -> str:
    atoms = calculation.atoms
    elements = sorted(set(atoms.symbols))
    lines = ["ATOMIC_SPECIES"]
    lines += [f"{element} {atomic_masses[atomic_numbers[element]]:.3f} {element}.upf" for element in elements]
    lines += ["", "LATTICE_CONSTANT", f"{BOHR_PER_ANGSTROM:.12f}"]
    lines += ["", "LATTICE_VECTORS", *map(format_row, atoms.cell)]
    lines += ["", "ATOMIC_POSITIONS", "Direct"]
    fractions = atoms.get_scaled_positions()
    moments = _moments(calculation)
    is_free = _free_axes(calculation)
    for element in elements:
        indices = np.flatnonzero(atoms.symbols == element)
        lines += ["", element, "0.0", str(len(indices))]
        for index in indices:
            flags = "{:d} {:d} {:d}".format(*is_free[index].tolist())
            lines.append(f"{format_row(fractions[index])} m {flags} mag {moments[index]:.2f}")
    return _as_text(lines)


def _keywords_of_settings(calculation: Calculation, electrons: float, ranks: int) -> Parameters:
    settings = dict(calculation.settings)
    if not settings.keys() & MOVING_ELECTRONS and settings["smearing_method"] != "fixed":
        # ABACUS's own ten empty bands double a small cell's time.
        settings.setdefault("nbands", band_count(calculation, electrons))
    if ranks > 1:
        settings.setdefault("kpar", kpoint_pools(calculation, ranks))
    return {name: value for name, value in sorted(settings.items()) if name not in NOT_FOR_INPUT}


def _keywords_of_what_is_asked(calculation: Calculation, electrons: float) -> Parameters:
    """Return the keywords for what the calculation asks beyond a plain SCF."""
    keywords: Parameters = {}
    if calculation.force_limit:
        keywords["calculation"] = "relax"
        keywords["force_thr_ev"] = calculation.force_limit
        keywords["relax_nmax"] = calculation.settings["relax_nmax"]
    if not _free_axes(calculation).all():
        # With held atoms, its conjugate gradients can creep for twenty steps where BFGS needs six.
        keywords |= {"relax_new": 0, "relax_method": "bfgs"}
    if not _may_use_symmetry(calculation):
        keywords["symmetry"] = 0
    if calculation.moment_bohr:
        keywords["nupdown"] = moment_to_hold(calculation, electrons)
    if calculation.has_dipole:
        keywords |= {"efield_flag": 1, "dip_cor_flag": 1, "efield_dir": 2, "efield_amp": 0}
        keywords |= {"efield_pos_max": 1 - DIPOLE_STEP / 2, "efield_pos_dec": DIPOLE_STEP}
    if calculation.wants_potential:
        keywords["out_pot"] = 2
    return keywords


def _keywords_along_path(of_scf: Parameters, bands: int) -> Parameters:
    """Return the keywords of the run that finds the bands at chosen k-points, from the SCF's density."""
    return of_scf | {
        "calculation": "nscf",
        "init_chg": "file",
        "symmetry": -1,
        "cal_force": 0,
        "cal_stress": 0,
        "kpoint_file": "KPT.bands",
        "nbands": max(int(of_scf.get("nbands", 0)), bands),
        "out_band": 1,
        "diago_smooth_ethr": 0,
        "pw_diag_thr": 1e-7,
        "pw_diag_nmax": max(int(of_scf.get("pw_diag_nmax", 0)), PATH_DIAGONALISER_STEPS),
    }


def _input_text(keywords: Parameters) -> str:
    rows = [f"{name:<20} {value}" for name, value in keywords.items()]
    return _as_text([HEADER, *rows])


def input_files(calculation: Calculation, library: Library, ranks: int) -> dict[str, str]:
    """Return each file's text by its name. The pseudopotentials are among them, so a job can be rerun anywhere."""
    symbols = list(calculation.atoms.symbols)
    electrons = library.electrons(symbols)
    keywords = SINGLE_POINT | _keywords_of_settings(calculation, electrons, ranks)
    keywords |= _keywords_of_what_is_asked(calculation, electrons)
    files = {"INPUT": _input_text(keywords)}
    kpoints = calculation.kpoints
    if kpoints is not None:
        files["INPUT.bands"] = _input_text(_keywords_along_path(keywords, bands_to_show(calculation, electrons)))
        files["KPT.bands"] = _as_text(["K_POINTS", str(len(kpoints)), "Direct", *kpoint_rows(kpoints)])
    files["STRU"] = _stru_text(calculation)
    mesh = calculation.mesh or (1, 1, 1)
    files["KPT"] = _as_text(["K_POINTS", "0", "Gamma", "{} {} {} 0 0 0".format(*mesh)])
    for element, file in library.of(symbols).items():
        files[f"{element}.upf"] = file.text
    return files
