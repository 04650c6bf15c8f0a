"""All plane-wave codes share these rules for counting bands, holding atoms, and judging an SCF and its occupations."""

import io
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from ase import Atoms
from numpy.typing import NDArray

from matlore.engines.contract import Array, Bands, Calculation, Output
from matlore.engines.decks.text import to_number
from matlore.engines.symptoms import CalculationFailed, Symptom, seen
from matlore.errors import MatloreError
from matlore.records import Diagnosis

GPA_PER_KBAR = 0.1
# A calculation has at least this many empty bands, and at least this share of its filled ones.
EMPTY_BANDS = 3
EMPTY_SHARE = 0.2
SLAB_ANGSTROM_AN_EMPTY_BAND = 2  # A slab has at least one empty band for each such length of its thickness.
# With more than this in the highest band, electrons belong in bands that were not calculated.
MAX_ELECTRONS_IN_TOP_BAND = 1e-4
# An SCF whose error has not fallen tenfold in this many steps will not converge by running longer.
STALL_STEPS = 20
# A dipole correction's potential steps within this share of the cell, about its end.
DIPOLE_STEP = 0.06
# In radians. A constraint that is turned less than this from an axis is taken to lie along it.
ALONG_AN_AXIS = 1e-5


@dataclass(frozen=True)
class DftResults:
    """The numbers that a job left, before anything has judged them. They must all be finite."""

    output: Output
    electrons_in_top_band: float  # Zero with fixed occupations, where the highest band may well be full.

    def __post_init__(self) -> None:
        """Raise `ValueError` if the energy, a force or the stress is not a number."""
        output = self.output
        values = [output.energy_ev, *output.forces_ev_per_angstrom.flat, *output.stress_gpa.flat]
        if not np.isfinite(values).all():
            raise ValueError("The energy, a force or the stress is not a number.")


def format_row(values: Iterable[float]) -> str:
    """Write numbers on one line of an input file, with twelve decimals."""
    # Adding 0.0 drops the sign of -0.0.
    return " ".join(f"{round(value, 12) + 0.0:.12f}" for value in values)


def kpoint_rows(kpoints: Array) -> list[str]:
    """Write one line for each k-point, with a weight of 1."""
    return [f"{format_row(point)} 1" for point in kpoints]


def order_by_element(atoms: Atoms) -> list[int]:
    """Return the atoms' indices in the order of a file that groups them by element."""
    return sorted(range(len(atoms)), key=lambda index: atoms.symbols[index])


def in_given_order(atoms: Atoms, rows: Array) -> Array:
    """Take one row for each atom of a file that groups them by element, and put the rows in the order of `atoms`."""
    return rows[np.argsort(order_by_element(atoms))]


def objection_to_moments(atoms: Atoms, program: str) -> str | None:
    """Object to initial moments that are vectors, as matlore runs only collinear spin."""
    if atoms.get_initial_magnetic_moments().ndim == 1:
        return None
    return (
        f"its initial moments are non-collinear, and matlore runs {program} only with collinear spin; "
        "give each atom one number, or run a deck of your own"
    )


def free_axes(calculation: Calculation, axes: Array, program: str) -> NDArray[np.bool_]:
    """Tell for each atom whether it may move along each of three axes. Constraints hold only while atoms relax."""
    if not calculation.force_limit:
        return np.ones((len(calculation.atoms), 3), dtype=bool)
    return constraint_flags(calculation.atoms, axes, program)


def constraint_flags(atoms: Atoms, axes: Array, program: str) -> NDArray[np.bool_]:
    """Return a flag for each atom and axis, true where it may move. A DFT code can keep no other constraint."""
    # ASE's constraints import SciPy, which `check` should not wait for.
    from matlore.engines.constraints import free_motion, other_constraints

    if others := other_constraints(atoms):
        raise MatloreError(f"{program} cannot keep the constraint {type(others[0]).__name__}. Remove it.")
    projectors = free_motion(atoms)
    directions = axes / np.linalg.norm(axes, axis=1, keepdims=True)
    is_free = np.linalg.norm(directions @ projectors - directions, axis=2) < ALONG_AN_AXIS
    degrees_of_freedom = np.trace(projectors, axis1=1, axis2=2).round()
    askew = np.flatnonzero(is_free.sum(axis=1) != degrees_of_freedom)
    if askew.size:
        raise MatloreError(
            f"{program} cannot keep the constraint on atom {askew[0] + 1}, whose free directions do not lie along "
            "the axes in which it holds atoms. Fix that atom wholly, or free it."
        )
    return np.array(is_free)


def band_count(calculation: Calculation, electrons: float) -> int:
    """Count the bands of an SCF. Few are empty, as each costs time; an occupied top band is found and repaired."""
    moment = abs(calculation.atoms.get_initial_magnetic_moments().sum())
    filled: int = math.ceil((electrons + moment) / 2)
    fewest_empty = int(calculation.settings.get("empty_bands", EMPTY_BANDS))
    if calculation.is_slab:
        # The thicker a slab is, the more its number of filled bands varies from one k-point to another.
        thickness = float(np.ptp(calculation.atoms.positions[:, 2]))
        fewest_empty = max(fewest_empty, math.ceil(thickness / SLAB_ANGSTROM_AN_EMPTY_BAND))
    return filled + max(fewest_empty, math.ceil(EMPTY_SHARE * filled))


def bands_to_show(calculation: Calculation, electrons: float) -> int:
    """Count the bands to calculate at chosen k-points, which are enough for a plot."""
    return band_count(calculation, electrons) + max(2, len(calculation.atoms) // 2)


def more_bands(electrons: float, present: float) -> int:
    """Suggest a generous number of bands, after `present` of them were too few."""
    return math.ceil(max(0.75 * electrons, 1.3 * present)) + 10


def kpoint_pools(calculation: Calculation, ranks: int) -> int:
    """Count the pools of MPI ranks. Sharing out k-points needs the least communication, but each pool needs one."""
    fewest_points = max(calculation.mesh or (1,)) // 2 + 1
    most_pools = min(ranks, fewest_points)
    return max(count for count in range(1, most_pools + 1) if ranks % count == 0)


def planar_average(cube: str) -> Array:
    """Average the data of a Gaussian cube file over each plane across its third axis."""
    from ase.io.cube import read_cube

    data = read_cube(io.StringIO(cube))["data"]
    return np.array(data.mean(axis=(0, 1)))


def require_empty_top_band(results: DftResults, symptoms: Mapping[str, Symptom], keyword: str) -> None:
    """Raise `CalculationFailed` if the highest band is occupied, and suggest a value for the keyword of the bands."""
    bands = results.output.bands
    if bands and results.electrons_in_top_band > MAX_ELECTRONS_IN_TOP_BAND:
        diagnosis = seen(symptoms["too_few_bands"], "the highest one is occupied")
        suggested = {keyword: more_bands(bands.electrons, bands.energies_ev.shape[-1])}
        raise CalculationFailed(diagnosis.model_copy(update={"suggested": suggested}))


def gap_ev(bands: Bands) -> float:
    """Return the gap about the Fermi level, in eV. It is zero if a band crosses that level."""
    is_below = bands.energies_ev <= bands.fermi_ev
    counts = is_below.sum(axis=2)
    is_crossed = (counts != counts[:, :1]).any()
    if is_crossed or is_below.all() or not is_below.any():
        return 0
    return float(bands.energies_ev[~is_below].min() - bands.energies_ev[is_below].max())


def parse_scf_errors(words: Iterable[str]) -> list[float]:
    """Read an SCF's errors as a log prints them. NaN, and the stars of a Fortran overflow, count as infinite."""
    errors = [to_number(word) for word in words]
    return [math.inf if error is None else error for error in errors]


def unconverged(errors: Sequence[float], symptoms: Mapping[str, Symptom]) -> Diagnosis:
    """Tell from the error at each step whether an SCF that did not converge was slow, had stalled or had diverged."""
    if not errors or not np.isfinite(errors[-1]):
        return seen(symptoms["scf_diverged"])
    earlier = errors[:-STALL_STEPS]
    has_stalled = bool(earlier) and min(errors[-STALL_STEPS:]) > min(earlier) / 10
    name = "scf_stalled" if has_stalled else "scf_step_limit"
    return seen(symptoms[name], f"error {errors[-1]:.1e} after {len(errors)} steps", min(errors))
