"""Birch-Murnaghan fits, and how they answer to a small change. Volumes and energies are per atom."""

from dataclasses import dataclass

import numpy as np
from ase.units import GPa
from numpy.polynomial import Polynomial
from numpy.typing import ArrayLike

from matlore.engines.contract import Array

# Most solids have a pressure derivative of the bulk modulus between 3.5 and 5.5.
USUAL_DERIVATIVE = 4.5
# The furthest that two pressures are trusted to point, as a ratio of volumes.
LONGEST_JUMP = 1.3


@dataclass(frozen=True)
class Curve:
    volume: float
    modulus_gpa: float
    derivative: float = USUAL_DERIVATIVE
    energy_ev: float = 0

    def _compression(self, volumes: ArrayLike) -> Array:
        return np.asarray((self.volume / np.asarray(volumes, dtype=float)) ** (2 / 3))

    def energy(self, volumes: ArrayLike) -> Array:
        x = self._compression(volumes)
        shape = (x - 1) ** 3 * self.derivative + (x - 1) ** 2 * (6 - 4 * x)
        return np.asarray(self.energy_ev + 9 / 16 * self.volume * self.modulus_gpa * GPa * shape)

    def pressure_gpa(self, volumes: ArrayLike) -> Array:
        x = self._compression(volumes)
        return np.asarray(1.5 * self.modulus_gpa * (x**3.5 - x**2.5) * (1 + 0.75 * (self.derivative - 4) * (x - 1)))


def _minimum(energy: Polynomial, near: float) -> Curve | None:
    """Third-order Birch-Murnaghan is a cubic in x = V^(-2/3), so fits are linear and need no start."""
    roots = [complex(root) for root in energy.deriv().roots()]
    minima = [x.real for x in roots if not x.imag and x.real > 0 and energy.deriv(2)(x.real) > 0]
    if not minima or abs(np.log(minima[0] ** -1.5 / near)) > np.log(LONGEST_JUMP):
        return None
    x = minima[0]
    second, third = float(energy.deriv(2)(x)), float(energy.deriv(3)(x))
    return Curve(x**-1.5, 4 / 9 * x**3.5 * second / GPa, 4 + 2 / 3 * x * third / second, float(energy(x)))


def fit_energies(volumes: Array, energies: Array) -> Curve | None:
    """None if there is no minimum anywhere near."""
    return _minimum(Polynomial.fit(volumes ** (-2 / 3), energies, 3), volumes.mean())


def fit_pressures(volumes: Array, pressures_gpa: Array) -> Curve | None:
    slope = Polynomial.fit(volumes ** (-2 / 3), 1.5 * pressures_gpa * GPa * volumes ** (5 / 3), 2)
    return _minimum(slope.integ(), volumes.mean())


def estimate(volumes: Array, pressures_gpa: Array) -> Curve:
    """A rough curve from the pressures at two volumes, by Murnaghan's equation."""
    middle, pressure = float(np.sqrt(volumes.prod())), float(pressures_gpa.mean())
    modulus = float(-np.diff(pressures_gpa)[0] / np.diff(np.log(volumes))[0])
    # Past the inflection point the modulus says nothing, but the sign of the pressure still shows the way.
    if modulus <= max(USUAL_DERIVATIVE * pressure, 0):
        return Curve(middle * LONGEST_JUMP ** np.sign(pressure), max(abs(modulus), abs(pressure), 1e-6))
    pressure -= USUAL_DERIVATIVE * modulus * float(np.diff(np.log(volumes))[0]) ** 2 / 8  # The chord lies above.
    at_minimum = modulus - USUAL_DERIVATIVE * pressure
    ratio = np.clip((modulus / at_minimum) ** (1 / USUAL_DERIVATIVE), 1 / LONGEST_JUMP, LONGEST_JUMP)
    return Curve(middle * float(ratio), at_minimum)


@dataclass(frozen=True)
class Shift:
    """Relative changes of the result."""

    volume: float
    axis: float  # The largest among a, b and c.
    modulus: float


def shift_between(first: Curve, second: Curve) -> Shift:
    volume = abs(second.volume / first.volume - 1)
    return Shift(volume, volume / 3, abs(second.modulus_gpa / first.modulus_gpa - 1))
