"""These classes find what a tighter setting would do to an equation of state, without repeating the scan.

A tighter setting at one geometry gives the change of pressure, which moves the minimum. The smearing needs no
calculation at all, because the entropy term already is the free energy's derivative with respect to the width. All
shifts are shares of their value.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from matlore.tasks.convergence.sensitivity import Limit, Measurement, Values
from matlore.tasks.convergence.series import Series
from matlore.tasks.convergence.steps import SettingValue
from matlore.tasks.convergence.study import Study
from matlore.tasks.relaxation.birch_murnaghan import Curve, CurveShift, fit_curve, shift_between
from matlore.tasks.relaxation.symmetric import Point, Shape, pressures_of, volumes_of

# Both are below the spread between good DFT codes and pseudopotentials. The length is the cube root of the volume.
LENGTH_TOLERANCE = 0.001
MODULUS_TOLERANCE = 0.03
# One axis of a non-cubic cell may move further: a metal's axial ratio swings with the mesh long after its volume has
# settled. The uncertainty of the axes carries that shift.
AXIS_TOLERANCE = 0.005
# On the engine's stress, as a share of the bulk modulus. It is wider than the length's, because an incomplete basis
# biases the stress (Pulay) long after differences of energy, from which the values come, have settled.
STRESS_TOLERANCE = 0.01
LIMITS = {
    "length": Limit("", LENGTH_TOLERANCE),
    "axis": Limit("", AXIS_TOLERANCE),
    "modulus": Limit("", MODULUS_TOLERANCE),
    "stress": Limit("", STRESS_TOLERANCE),
}
# A message names one axis if that moves by this much more than the mean length.
NOTABLE_AXIS_SHIFT = 1e-4

# The next two come from tests at two volumes on Sol27LC's solids.
# The slope of the energies moved by at most this share of what the cutoff did to the stress.
BASIS_SHARE_OF_STRESS = 0.3
# The bulk modulus moved by up to about this many times the share by which the volume did.
MODULUS_OVER_VOLUME_SHIFT = 10

# The extrapolation to no smearing removes the leading term of the error. At the usual width or less, what is left is
# taken to be this share of that term. It grows with the square of a larger width.
LEFT_BY_EXTRAPOLATION = 1 / 3
USUAL_SMEARING_RY = 0.015


def scan_study(series: Series) -> Study:
    """Return a study with the limits of an equation of state."""
    label = f"eos {LENGTH_TOLERANCE} {AXIS_TOLERANCE} {MODULUS_TOLERANCE} {STRESS_TOLERANCE}"
    return Study(series, "", LIMITS, limits_label=label)


def _describe(shifts: Values) -> str:
    lattice = f"{shifts['length']:.3%}"
    if shifts["axis"] - shifts["length"] > NOTABLE_AXIS_SHIFT:
        lattice += f" (one axis by {shifts['axis']:.2%})"
    return f"the lattice by {lattice} and the bulk modulus by about {shifts['modulus']:.1%}"


def shifts_from_stress(
    stress_gpa: float, curve: Curve, *, is_of_basis: bool, strains: Sequence[float] = (0,)
) -> Values:
    """Return how far a curve moves if a setting changes its pressure by this much, and its axes by these strains."""
    stress = stress_gpa / curve.modulus_gpa
    volume = BASIS_SHARE_OF_STRESS * stress if is_of_basis else stress
    return {
        "length": abs(volume) / 3,
        "axis": max(abs(volume / 3 + strain) for strain in strains),
        "modulus": MODULUS_OVER_VOLUME_SHIFT * abs(volume),
        "stress": abs(stress),
    }


@dataclass(frozen=True)
class AtOneShape:
    """The sensitivity of a curve to any setting, from the stress of one cell with both values of that setting."""

    series: Series
    shape: Shape
    curve: Curve
    is_of_basis: bool = False  # Whether the setting is the cutoff.

    @property
    def volume(self) -> float:
        """The volume of the curve's minimum, in Å^3 an atom."""
        return self.curve.volume

    def points(self, *settings: SettingValue) -> list[Point]:
        """Calculate the shape with each setting, one after another, so that each starts from the last one's density."""
        series = self.series
        calculations = [series.calculation_at(self.shape, setting.changed, setting.mesh) for setting in settings]
        return [Point(self.shape, series.calculate_one(calculation)) for calculation in calculations]

    def measure(self, before: SettingValue, after: SettingValue) -> Measurement:
        """Return the change of the pressure, and that of each axis at a fixed volume. Evidence stores their names."""
        old, new = self.points(before, after)
        strains = np.log(np.divide(self._lengths_at_rest(new), self._lengths_at_rest(old)))
        numbers = {"volume": self.shape.volume, "stress_gpa": new.output.pressure_gpa - old.output.pressure_gpa}
        numbers |= {f"strain_{axis}": float(strain) for axis, strain in zip("abc", strains, strict=True)}
        return Measurement(numbers, (self.shape.volume, self.shape.volume))

    def _lengths_at_rest(self, point: Point) -> list[float]:
        """Return a, b and c in Å of the cell to which the point's stress would relax it."""
        relaxer = self.series.relaxer
        shape = relaxer.at_rest(point.shape, point.output, self.curve.modulus_gpa)
        return self.series.material.conventional_lengths(relaxer.atoms(shape))

    def _stress_gpa(self, numbers: Values) -> float:
        # An error of the basis belongs to the atom, so in a denser crystal it is a higher pressure.
        return numbers["stress_gpa"] * (numbers["volume"] / self.curve.volume if self.is_of_basis else 1)

    def shifts(self, numbers: Values) -> Values:
        """Return how far the measured change moves the curve, and the stress."""
        strains = [numbers[f"strain_{axis}"] for axis in "abc"]
        return shifts_from_stress(self._stress_gpa(numbers), self.curve, is_of_basis=self.is_of_basis, strains=strains)

    def describe(self, numbers: Values, worst: str) -> str:
        """Say how far the stress moves, and what follows for the curve."""
        return f"moves the stress by {abs(self._stress_gpa(numbers)):.3g} GPa, {_describe(self.shifts(numbers))}"


@dataclass(frozen=True)
class ByEntropyTerm:
    """The sensitivity of a curve to the smearing, from the energies that each point gives for no smearing."""

    series: Series
    points: Sequence[Point]
    curve: Curve

    @property
    def volume(self) -> float:
        """The volume of the curve's minimum, in Å^3 an atom."""
        return self.curve.volume

    @property
    def unsmeared_curve(self) -> Curve | None:
        """The curve through the energies for no smearing, or None if those have no minimum."""
        unsmeared = np.array([point.output.unsmeared_energy_ev for point in self.points]) / self.series.atom_count
        return fit_curve(volumes_of(self.points), unsmeared, pressures_of(self.points))

    def measure(self, before: SettingValue, after: SettingValue) -> Measurement:
        """Return the error that the extrapolation to no smearing is taken to leave."""
        width_ry = float(before.value) * self.series.input.parameters[self.series.name("smearing")].in_common_units
        share = min(LEFT_BY_EXTRAPOLATION * max(width_ry / USUAL_SMEARING_RY, 1) ** 2, 1)
        unsmeared_curve = self.unsmeared_curve
        whole = shift_between(self.curve, unsmeared_curve) if unsmeared_curve else CurveShift(1, 1, 1)
        shifts = {name: share * shift for name, shift in asdict(whole).items()}
        return Measurement(shifts, (self.points[0].shape.volume, self.points[-1].shape.volume))

    def shifts(self, numbers: Values) -> Values:
        """Return the numbers, as they are the shifts themselves."""
        return numbers

    def describe(self, numbers: Values, worst: str) -> str:
        """Say how far the curve may move."""
        return f"may move {_describe(numbers)}, to judge by the entropy term"
