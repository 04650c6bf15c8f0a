"""Most recipes start from the crystal that is prepared here: relaxed within its symmetry, with its spin settled."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from ase import Atoms
from ase.units import GPa

from matlore.engines.contract import Array, Calculation, Output
from matlore.engines.parameters import Parameter
from matlore.records import Diagnosis, Geometry, Parameters, Quantity, digest
from matlore.tasks.convergence.metals import unseen_in_metal
from matlore.tasks.convergence.series import Series
from matlore.tasks.convergence.steps import ConvergenceTest, cutoff_tests, mesh_tests, smearing_tests
from matlore.tasks.convergence.study import Limit, Study, Values
from matlore.tasks.outputs import is_metallic
from matlore.tasks.relaxation import spin
from matlore.tasks.relaxation.birch_murnaghan import Curve, estimate
from matlore.tasks.relaxation.first_guess import guessed_volume
from matlore.tasks.relaxation.given_cell import GivenCell
from matlore.tasks.relaxation.minimum import loose_directions
from matlore.tasks.relaxation.scout import scouted_start
from matlore.tasks.relaxation.symmetric import (
    FORCE_TOLERANCE_EV_PER_ANGSTROM,
    Point,
    Relaxer,
    Shape,
    geometry_of,
    moves_part,
    strain_part,
    volume_per_atom,
)
from matlore.tasks.structures.frames import lengths_of

RELAX_FIRST = Parameter(
    name="relax_first",
    description="Whether the cell is relaxed first. With false, your cell is kept.",
    choices=("auto", "true", "false"),
    start="auto",
)
# With this, `relax` does only what the other recipes do as their first step. They set it in their child runs.
AS_REFERENCE = Parameter(
    name="as_reference", description="Whether to relax only as the other recipes do in their first step.", type="flag"
)
# As for `eos`: 0.1% of the length, and 0.5% of one axis.
VOLUME_TOLERANCE = 0.003
LIMITS = {"volume_per_atom": Limit("Å^3", share=VOLUME_TOLERANCE)} | {axis: Limit("Å", share=0.005) for axis in "abc"}
SHEET_LIMITS = {axis: Limit("Å", share=0.001) for axis in "abc"}
# A size is the logarithm of the volume, or of a sheet's area, over the given one. The search for it calculates this far
# on either side of its guess, and ends when the guess moves by less than `NEAR`.
PROBE = 0.02
NEAR = 0.04
MOST_PROBES = 8
# A given cell this near to the relaxed one counts as relaxed.
GIVEN_STRAIN = 0.002
GIVEN_MOVE_ANGSTROM = 0.01


@dataclass(frozen=True)
class Crystal:
    """The structure from which a recipe starts, in the series' working cell."""

    series: Series
    atoms: Atoms  # With its starting moments.
    output: Output
    values: dict[str, Quantity]  # Its size, if it was relaxed.
    loose: Array | None = None  # Directions, as rows, in which no force restores its size.

    @property
    def is_dft(self) -> bool:
        """Whether the engine treats electrons, as opposed to being a potential."""
        return self.series.is_dft

    @property
    def is_metal(self) -> bool:
        """Whether its own calculation showed it to be a metal."""
        return bool(is_metallic(self.output))

    def calculation(self, changed: Parameters, *, with_k: bool = False) -> Calculation:
        """Describe a calculation of this very cell. `with_k` puts a hexagonal cell's K point on the mesh."""
        mesh = self.series.meshes.for_working_cell(changed, with_k=with_k)
        return self.series.calculation(self.atoms, changed, mesh)

    def require_rest(self) -> None:
        """Check that the atoms are at rest, as a response needs. A pressure is the user's choice; a force is not."""
        force = _largest_force_component(self.output)
        if force > 2 * FORCE_TOLERANCE_EV_PER_ANGSTROM:
            diagnosis = Diagnosis(symptom="atoms_not_at_rest", message=f"a force of {force:.2g} eV/Å")
            self.series.failed("at rest", diagnosis)


@dataclass(frozen=True)
class CrystalCheckpoint:
    """The shape from which a relaxation starts. One attempt leaves it for the next."""

    shape: Shape
    modulus_gpa: float
    volume: float  # The series' meshes are for this one, in Å^3 an atom.
    order: str  # These two are the magnetic state that it belongs to.
    is_polarised: bool


def _largest_force_component(output: Output) -> float:
    return float(np.abs(output.forces_ev_per_angstrom).max())


class CrystalRelaxation:
    """One attempt's relaxation of a crystal or a sheet, with its size free and its symmetry kept."""

    def __init__(self, series: Series) -> None:
        material = series.material
        self.series = series
        self.filled = material.filled
        self.is_sheet = material.vacuum_axis is not None
        series.relaxer = Relaxer(material.atoms(), self.filled, is_noisy=series.is_dft)
        self.given = series.relaxer.unstrained(material.volume_per_atom)
        self._measured_modulus_gpa: float | None = None

    def as_given(self, *, tries_every_order: bool) -> Crystal:
        """Return the crystal unrelaxed, with only its spin settled."""
        series = self.series
        (output,) = series.calculate_at([self.given])
        spin.settle_in_fixed_cell(series, Point(self.given, output), tries_every_order=tries_every_order)
        series.outcome.specific_to["structure"] = digest([series.material.cell, series.material.fractional_positions])
        series.outcome.conditions.append(
            f"The cell was taken as given: its pressure is {output.pressure_gpa:.2g} GPa, "
            f"and its largest force {_largest_force_component(output):.2g} eV/Å."
        )
        return Crystal(series, series.calculation_at(self.given).atoms, output, {})

    def relax(self, *, tries_every_order: bool) -> Crystal:
        """Relax the crystal, test the settings on its size, and settle its spin."""
        series = self.series
        start = self._start()
        modulus = start.modulus_gpa
        series.volume = start.volume
        series.outcome.checkpoint = start
        study = Study(series, "cell", SHEET_LIMITS if self.is_sheet else LIMITS)

        basis_tests = cutoff_tests(series, symptom="cutoff_too_low")
        if basis_tests and self._cutoff_is_known_to_pass(study, basis_tests[0], start):
            del basis_tests[0]
        study.run(basis_tests, partial(self._measure, start.shape, modulus))
        point = self._relax_from(start)
        tests = mesh_tests(series, symptom="mesh_too_coarse")
        tests += smearing_tests(series, point.output.gap_ev, symptom="smearing_too_wide")
        study.run(tests, partial(self._measure, point.shape, modulus))

        size_at_rest = self._size_at_rest(point.shape, point.output, modulus)
        curve = Curve(size_at_rest["volume_per_atom"], modulus, energy_ev=point.output.energy_ev / series.atom_count)
        spin.settle(series, point, curve, tries_every_order=tries_every_order)
        calculation = series.calculation_at(point.shape)
        series.outcome.geometry = geometry_of(calculation.atoms, modulus)
        series.outcome.measured.volume = curve.volume
        series.outcome.measured.modulus_gpa = self._measured_modulus_gpa
        loose = loose_directions(series, calculation, point.output)
        self._notice_change(point.shape)

        # The values are those of the cell that was calculated. What its stress would still change adds to their error.
        size = self._size_at_rest(point.shape, replace(point.output, stress_gpa=np.zeros((3, 3))), modulus)
        is_dft_metal = series.is_dft and not self.is_sheet and is_metallic(point.output)
        unseen_in_length = unseen_in_metal(series)["length"] if is_dft_metal else 0
        values = {}
        for name in study.limits:
            if name in size:
                unseen = unseen_in_length * size[name] * (3 if name == "volume_per_atom" else 1)
                values[name] = study.quantity(name, size[name], size_at_rest[name] - size[name], unseen)
        return Crystal(series, calculation.atoms, point.output, values, loose)

    def _cutoff_is_known_to_pass(self, study: Study, test: ConvergenceTest, start: CrystalCheckpoint) -> bool:
        """Pass the cutoff if the measurements of the crystal's pseudopotentials show that it hardly moves the size."""
        expected = self.series.expected_cutoff_error()
        if expected is None or self.is_sheet:
            return False
        atoms = self.series.relaxer.atoms(start.shape)
        sizes = lengths_of(self.series.material, atoms) | {"volume_per_atom": volume_per_atom(atoms)}
        share = abs(expected.error_ev) / GPa / sizes["volume_per_atom"] / start.modulus_gpa
        errors = {name: size * share / 3 for name, size in sizes.items()}
        errors["volume_per_atom"] = sizes["volume_per_atom"] * share
        return study.rest_on(test, expected, errors, sizes)

    def taken_over(self, geometry: Geometry) -> Crystal:
        """Return the crystal at the geometry to which a child run has relaxed it, with one fresh calculation."""
        series = self.series
        shape = series.relaxer.shape_at(geometry)
        series.volume = self._mesh_volume(geometry.volume)
        series.reached_volume = geometry.volume
        self._notice_change(shape)
        calculation = series.calculation_at(shape)
        output = series.calculate_one(calculation)
        return Crystal(series, calculation.atoms, output, {}, loose_directions(series, calculation, output))

    def _start(self) -> CrystalCheckpoint:
        """Return the best start: the last attempt's end, else an earlier run's, else one that is searched for."""
        series = self.series
        earlier = series.input.start
        series.outcome.used_start = earlier is not None
        last = series.input.checkpoint
        if isinstance(last, CrystalCheckpoint):
            if (last.order, last.is_polarised) == (series.order, series.is_polarised):
                return last
            earlier = Geometry(volume=last.volume)  # Of another magnetic state, only the volume is a guide.
        if earlier and earlier.modulus_gpa:
            shape = series.relaxer.shape_of(earlier)
            if shape:
                return self._checkpoint(shape, earlier.modulus_gpa, earlier.volume)

        series.volume = round(earlier.volume if earlier and not self.is_sheet else self._first_volume(), 1)
        size = 0 if self.is_sheet else math.log(series.volume / self.given.volume)
        spin.screen(series, self._with_size(size + NEAR))
        if scouted := scouted_start(series, self.given):
            return self._checkpoint(
                scouted.shape, scouted.modulus_gpa, volume_per_atom(series.relaxer.atoms(scouted.shape))
            )
        return self._find_size(size)

    def _first_volume(self) -> float:
        return guessed_volume(replace(self.series.input, material=self.series.material))

    def _checkpoint(self, shape: Shape, modulus_gpa: float, volume: float) -> CrystalCheckpoint:
        series = self.series
        return CrystalCheckpoint(shape, modulus_gpa, self._mesh_volume(volume), series.order, series.is_polarised)

    def _mesh_volume(self, volume: float) -> float:
        return self.given.volume if self.is_sheet else round(volume, 1)

    def _with_size(self, size: float) -> Shape:
        strain = self.filled * size / np.trace(self.filled)
        return replace(self.given, coordinates=np.append(strain, np.zeros(3 * self.series.atom_count)))

    def _find_size(self, size: float) -> CrystalCheckpoint:
        """Close in on the size from the pressure at two sizes, on the ordinary mesh however dense the real one is."""
        series = self.series
        mesh = series.meshes.ordinary
        for _ in range(MOST_PROBES):
            probed_sizes = size + np.array([-PROBE, PROBE])
            outputs = series.calculate_at([self._with_size(probed) for probed in probed_sizes], mesh)
            stresses = [output.stress_gpa for output in outputs]
            pressures = -np.einsum("nij,ij->n", stresses, self.filled) / np.trace(self.filled)
            curve = estimate(np.exp(probed_sizes), pressures)
            previous_size = size
            size = math.log(curve.volume)
            if abs(size - previous_size) < NEAR:
                break
        else:
            message = f"after {MOST_PROBES} tries it is {math.exp(size):.2g} times the given size"
            series.abandon("relaxation", Diagnosis(symptom="no_equilibrium", message=message))
        self._measured_modulus_gpa = curve.modulus_gpa
        shape = self._with_size(size)
        return self._checkpoint(shape, curve.modulus_gpa, volume_per_atom(series.relaxer.atoms(shape)))

    def _relax_from(self, start: CrystalCheckpoint) -> Point:
        series = self.series
        (output,) = series.calculate_at([start.shape])
        first = Point(start.shape, output)
        (point,) = series.relaxer.relax([first], series.calculate_at, start.modulus_gpa, series.relax_steps)
        if point.is_relaxed and not series.is_dft:
            # With a potential, one more step is free.
            closer = series.relaxer.at_rest(point.shape, point.output, start.modulus_gpa)
            (output,) = series.calculate_at([closer])
            point = Point(closer, output, is_relaxed=True)
        series.outcome.checkpoint = replace(start, shape=point.shape)
        series.reached_volume = volume_per_atom(series.relaxer.atoms(point.shape))

        force = _largest_force_component(point.output)
        stress = np.abs(self.filled @ point.output.stress_gpa @ self.filled).max()
        left = f"forces of up to {force:.1g} eV/Å and stresses of up to {stress:.1g} GPa are left"
        if not point.is_relaxed:
            message = f"after {series.relax_steps} steps, {left}"
            series.abandon("relaxation", Diagnosis(symptom="relaxation_unfinished", message=message))
        series.passed("relaxation", f"in a fresh calculation of the relaxed crystal's cell, {left}")
        return point

    def _measure(self, shape: Shape, modulus_gpa: float, changed: Parameters) -> Values:
        """Return the size to which the crystal would relax with changed settings, from one calculation."""
        series = self.series
        atoms = series.calculation_at(shape).atoms
        output = series.calculate_one(series.calculation(atoms, changed, series.meshes.for_working_cell(changed)))
        return self._size_at_rest(shape, output, modulus_gpa)

    def _size_at_rest(self, shape: Shape, output: Output, modulus_gpa: float) -> Values:
        relaxer = self.series.relaxer
        atoms = relaxer.atoms(relaxer.at_rest(shape, output, modulus_gpa))
        return lengths_of(self.series.material, atoms) | {"volume_per_atom": volume_per_atom(atoms)}

    def _notice_change(self, shape: Shape) -> None:
        """Fail a check if the relaxation has changed the user's own cell, which must not happen in silence."""
        series = self.series
        if series.input.settings.get(RELAX_FIRST.name) != "auto" or series.material.size_is_guess:
            return
        strain = np.abs(strain_part(shape.coordinates)).max()
        move = np.abs(moves_part(shape.coordinates)).max()
        if strain > GIVEN_STRAIN or move > GIVEN_MOVE_ANGSTROM:
            message = f"relaxing strains it by up to {strain:.1%}, and moves an atom by up to {move:.2f} Å"
            series.failed("relaxed cell", Diagnosis(symptom="cell_not_relaxed", message=message))


def _relax_slab(series: Series, *, tries_every_order: bool) -> Crystal:
    """Relax a slab's atoms. It keeps the cell of the crystal that it was cut from, and its constraints."""
    given = GivenCell(series, "slab")
    state = given.relax_from_start()
    given.pass_relaxation(state)
    given.settle_spin(state, tries_every_order=tries_every_order)
    given.state_conditions(state.atoms)
    series.outcome.conditions.append("The atoms of the slab were relaxed, and its cell was kept.")
    series.outcome.specific_to["structure"] = digest(series.material.cell)
    atoms = series.with_moments(state.atoms, series.settings)
    atoms.set_constraint()
    atoms.cell = series.material.cell
    atoms.pbc = True
    return Crystal(series, atoms, state.output, {})


def prepare_crystal(series: Series, *, tries_every_order: bool) -> Crystal:
    """Relax the series' structure as far as its kind and the setting `relax_first` allow, and settle its spin."""
    material = series.material
    if series.input.settings.get(RELAX_FIRST.name) == "false":
        return CrystalRelaxation(series).as_given(tries_every_order=tries_every_order)
    if material.kind == "slab" or material.has_constraints:
        return _relax_slab(series, tries_every_order=tries_every_order)
    return CrystalRelaxation(series).relax(tries_every_order=tries_every_order)
