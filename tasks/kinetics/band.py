"""ASE's climbing-image nudged elastic band, with the forces of any engine. One step calculates all the images."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from ase import Atoms
from ase.calculators.singlepoint import SinglePointCalculator
from ase.geometry import find_mic
from ase.mep import NEB
from ase.optimize import FIRE, LBFGS

from matlore.engines.constraints import free_part
from matlore.engines.contract import Array, Calculation, Output
from matlore.engines.parameters import Parameter
from matlore.records import Diagnosis, Parameters
from matlore.tasks.convergence.series import Series
from matlore.tasks.kinetics.path_ends import SAME_PLACE_ANGSTROM, first_path, longest_move, resampled
from matlore.tasks.outputs import energy_of, required
from matlore.tasks.relaxation.minimum import least_gain_ev

IMAGES = Parameter(
    name="images",
    description="The number of images between the two ends.",
    parameter_class="accuracy",
    type="integer",
    default=5,
    bounds=(1, 60),
    ladder=(5, 9, 15, 25),
)
BAND_STEPS = Parameter(
    name="band_steps",
    description="The most steps that the band may take.",
    parameter_class="solver",
    type="integer",
    default=150,
    bounds=(1, 5000),
    ladder=(150, 400, 1000),
)
# The band converges to these forces, in eV/Å, and its ends to half of them.
COSTLY_FORCE = 0.03
CHEAP_FORCE = 0.005
# The highest image starts to climb once the forces are below this, in eV/Å.
CLIMB_BELOW = 0.5
# In eV/Å^2. The springs are about as stiff as the path is curved, and the first guess is that of a stiff solid.
SPRING = 1.0
FIRST_CURVATURE = 20
LONGEST_STEP_ANGSTROM = 0.1
# The band's forces have no energy, so L-BFGS may circle. After this many steps with no new best, FIRE takes over.
PATIENCE = 15
PROBE_ANGSTROM = 0.05
# A path is cut at intermediate minima this many times over, which allows for seven of them.
MOST_CUTS = 3


@dataclass(frozen=True)
class PathImage:
    """One structure on a path. Its positions are not wrapped, so that they join those of its neighbours."""

    positions: Array
    energy_ev: float


# The converged images from one minimum to the next, both included.
Band = list[PathImage]


class BandSearch:
    """The search for the lowest path between structures that have the same atoms, cell and constraints."""

    def __init__(self, series: Series, atoms: Atoms, describe: Callable[[Atoms, Parameters], Calculation]) -> None:
        """`describe` gives the calculation of a structure with changed settings, in which nothing moves."""
        self.series = series
        self.force_limit = COSTLY_FORCE if series.is_costly else CHEAP_FORCE
        self._atoms = atoms
        self._describe = describe

    def atoms_at(self, positions: Array) -> Atoms:
        """Return the structure with these positions."""
        atoms: Atoms = self._atoms.copy()
        atoms.positions = positions
        return atoms

    def calculation(self, positions: Array, changed: Parameters) -> Calculation:
        """Describe the calculation of one image."""
        return replace(self._describe(self.atoms_at(positions), changed), is_energy_enough=True)

    def calculate(self, path: list[Array], changed: Parameters) -> list[Output]:
        """Calculate these images side by side."""
        return self.series.calculate([self.calculation(positions, changed) for positions in path])

    def relax(self, starts: list[Array]) -> list[PathImage]:
        """Return the minimum that each of these positions relaxes to."""
        calculations = [replace(self.calculation(start, {}), force_limit=self.force_limit / 2) for start in starts]
        minima = []
        for calculation, start, output in zip(calculations, starts, self.series.calculate(calculations), strict=True):
            moves = required(output.positions, "positions") - calculation.atoms.positions
            moves, _ = find_mic(moves, calculation.atoms.cell, calculation.atoms.pbc)
            minima.append(PathImage(start + moves, energy_of(output)))
        return minima

    def between(self, start: PathImage, end: PathImage, image_count: int) -> list[Band]:
        """Return the lowest path between two minima, as one band for each step from a minimum to the next."""
        path = first_path(self.atoms_at(start.positions), end.positions, image_count)
        return self._cut_at_minima(self._converge(start, path[1:-1], end), MOST_CUTS)

    def refined(self, bands: list[Band], image_count: int) -> list[Band]:
        """Return the same path, converged again with this many images in each band."""
        finer = []
        for band in bands:
            path = resampled([image.positions for image in band], image_count)
            finer += self._cut_at_minima(self._converge(band[0], path[1:-1], band[-1]), 1)
        return finer

    def _converge(self, start: PathImage, inner: list[Array], end: PathImage) -> Band:
        series = self.series
        # These have no cell, so that ASE takes the plain differences of their positions.
        images = [Atoms(self._atoms.numbers, positions) for positions in [start.positions, *inner, end.positions]]
        for image, minimum in ((images[0], start), (images[-1], end)):
            image.calc = SinglePointCalculator(image, energy=minimum.energy_ev, forces=np.zeros((len(image), 3)))
        neb = NEB(images, k=SPRING, method="improvedtangent")
        stepper = BandStepper(neb)
        most_steps = int(series.setting(BAND_STEPS, {}))
        for _ in range(most_steps):
            outputs = self.calculate([image.positions for image in images[1:-1]], {})
            for image, output in zip(images[1:-1], outputs, strict=True):
                forces = free_part(self._atoms, output.forces_ev_per_angstrom)
                image.calc = SinglePointCalculator(image, energy=energy_of(output), forces=forces)
            has_peak = max(map(energy_of, outputs)) > max(start.energy_ev, end.energy_ev)
            force = stepper.largest_force(may_climb=has_peak)
            if force < self.force_limit:
                break
            stepper.step(force)
        else:
            message = f"after {most_steps} steps, a force of {force:.2g} eV/Å is left"
            series.abandon("band", Diagnosis(symptom="band_unfinished", message=message))
        return [PathImage(image.positions.copy(), image.get_potential_energy()) for image in images]

    def _suspects(self, band: Band) -> list[int]:
        """Return the images that may lie in a minimum: those in a dip, and the highest if the path curves up there."""
        energies = [image.energy_ev for image in band]
        inner = range(1, len(band) - 1)
        dips = [index for index in inner if energies[index] < min(energies[index - 1], energies[index + 1])]
        top = int(np.argmax(energies))
        if dips or top not in inner:
            return sorted(dips, key=energies.__getitem__)
        # By symmetry, the middle image has no force along the path even where it lies between two peaks.
        tangent = band[top + 1].positions - band[top - 1].positions
        probe = PROBE_ANGSTROM * tangent / np.linalg.norm(tangent)
        before, after = self.calculate([band[top].positions - probe, band[top].positions + probe], {})
        is_restoring = np.vdot(after.forces_ev_per_angstrom - before.forces_ev_per_angstrom, probe) < 0
        return [top] if is_restoring else []

    def _cut_at_minima(self, band: Band, cuts_left: int) -> list[Band]:
        """Give each side of an intermediate minimum a band of its own, as only one image of a band can climb."""
        for index in self._suspects(band) if cuts_left else []:
            (middle,) = self.relax([band[index].positions])
            if min(longest_move(middle.positions, end.positions) for end in (band[0], band[-1])) < SAME_PLACE_ANGSTROM:
                continue
            halves = []
            for part in ([*band[:index], middle], [middle, *band[index + 1 :]]):
                path = resampled([image.positions for image in part], len(band) - 2)
                halves.append(self._converge(part[0], path[1:-1], part[-1]))
            peaks = [max(image.energy_ev for image in half) for half in halves]
            if min(peaks) > middle.energy_ev + least_gain_ev(self.series):
                return [piece for half in halves for piece in self._cut_at_minima(half, cuts_left - 1)]
        return [band]


class BandStepper:
    """Moves a band's images by L-BFGS, which starts afresh whenever what it has learned no longer holds."""

    def __init__(self, neb: NEB) -> None:
        self._neb = neb
        self._optimiser: Any = None
        self._climbing_image: int | None = None
        self._least_force = np.inf
        self._steps_since_best = 0
        self._last: tuple[Array, Array] | None = None  # The positions and the forces before the last step.

    def largest_force(self, *, may_climb: bool) -> float:
        """Return the largest force on the band, in eV/Å. Its highest image climbs once the band is near its path."""
        neb = self._neb
        neb.climb = may_climb and (neb.climb or np.linalg.norm(neb.get_forces(), axis=1).max() < CLIMB_BELOW)
        return float(np.linalg.norm(neb.get_forces(), axis=1).max())

    def step(self, force: float) -> None:
        """Move the images once. `force` is the present largest one."""
        neb = self._neb
        positions = neb.get_positions()
        forces = neb.get_forces()
        climbing_image = int(neb.imax) if neb.climb else None
        is_new_problem = climbing_image != self._climbing_image
        if is_new_problem and self._climbing_image is None:
            self._least_force = np.inf
        self._climbing_image = climbing_image
        self._steps_since_best = 0 if force < self._least_force else self._steps_since_best + 1
        self._least_force = min(force, self._least_force)

        if not isinstance(self._optimiser, FIRE):
            is_concave = self._last is None or np.vdot(positions - self._last[0], forces - self._last[1]) >= 0
            if self._steps_since_best >= PATIENCE:
                self._optimiser = FIRE(neb, logfile=None, maxstep=LONGEST_STEP_ANGSTROM)
            elif is_new_problem or is_concave:
                self._optimiser = LBFGS(neb, logfile=None, maxstep=LONGEST_STEP_ANGSTROM, alpha=FIRST_CURVATURE)
        self._last = (positions, forces)
        self._optimiser.step()
