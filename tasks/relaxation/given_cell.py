"""A structure is calculated and relaxed here in the user's own cell, with its constraints and periodic directions.

The engine's own minimiser moves the atoms. If the cell is free, quasi-Newton steps on its strain go around that.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations_with_replacement

import numpy as np
from ase import Atoms
from ase.geometry import find_mic
from ase.units import GPa
from scipy.linalg import orth

from matlore.engines.constraints import free_motion, free_part, other_constraints
from matlore.engines.contract import Array, Calculation, Output
from matlore.engines.parameters import Parameter
from matlore.records import Diagnosis, Parameters
from matlore.tasks.convergence.series import Series
from matlore.tasks.convergence.steps import ConvergenceTest, cutoff_tests, parameter_test, sampling_tests
from matlore.tasks.convergence.study import Limit, Study
from matlore.tasks.outputs import energy_of
from matlore.tasks.relaxation import spin
from matlore.tasks.relaxation.minimum import Disturbance, least_gain_ev, strained
from matlore.tasks.relaxation.scout import scouted_positions
from matlore.tasks.relaxation.symmetric import LONGEST_STRAIN_STEP, Point, Relaxer, updated_hessian, volume_per_atom
from matlore.tasks.structures.bonding import boxed

VACUUM = Parameter(
    name="vacuum",
    description="The empty space between periodic images.",
    parameter_class="accuracy",
    type="number",
    unit="Å",
    default=12,
    bounds=(4, 100),
    ladder=(12, 16, 20, 26),
)
# `energy` and `relax` take the same setting with no one default, as a molecule starts with less. Its cost grows with
# the cube of the box, and small molecules have met their limits at this width.
ADDED_VACUUM = VACUUM.model_copy(update={"default": None, "ladder": (8, 10, *VACUUM.ladder)})
MOLECULE_VACUUM_ANGSTROM = 8
# A relaxation ends when the forces are below these, in eV/Å,
DFT_FORCE = 0.005
POTENTIAL_FORCE = 1e-4
# and when its next strain would be below these.
DFT_STRAIN = 3e-4
POTENTIAL_STRAIN = 2e-5
# A smaller move is the rounding of the engine's output. Taking it would have a later attempt repeat every job.
PRINTED_ANGSTROM = 1e-7
# For each atom and unit of strain. It is 100 GPa at 16 Å^3.
TYPICAL_STIFFNESS_EV = 10
# A distortion of the cell must also gain this much, in eV an atom, as a k-mesh alone can give less.
MESH_NOISE_EV = 0.0005
LIMITS = {
    "total_energy": Limit("eV/atom", 0.003),
    "forces": Limit("eV/Å", 0.03, 0.03),
    "pressure": Limit("GPa", 0.5, 0.02),
    "strain": Limit("", 0.003),
}
# The cutoff's error in an absolute energy belongs to the atoms, and cancels from every difference.
ENERGY_UNDER_CUTOFF = Limit("eV/atom", 0.1)


@dataclass(frozen=True)
class CellState:
    """A structure in the user's terms, and what the engine gave for it."""

    atoms: Atoms
    output: Output
    hessian: Array | None = None  # Against the free strains, with the atoms relaxed.

    @property
    def largest_force(self) -> float:
        """The largest force on any atom, less what its constraints bear, in eV/Å."""
        forces = free_part(self.atoms, self.output.forces_ev_per_angstrom)
        for constraint in other_constraints(self.atoms):
            constraint.adjust_forces(self.atoms, forces)
        return float(np.linalg.norm(forces, axis=1).max())


@dataclass(frozen=True)
class GivenCellCheckpoint:
    """The structure that one attempt leaves for the next, and the magnetic state that it belongs to."""

    atoms: Atoms
    order: str
    is_polarised: bool


def free_strains(filled: Array, cell: str) -> list[Array]:
    """Return an orthonormal basis of the strains that `cell=fixed`, `shape` or `full` leaves free.

    `filled` projects onto the directions that the structure fills.
    """
    if cell == "fixed" or not filled.any():
        return []
    strains = []
    for row, column in combinations_with_replacement(range(3), 2):
        strain = np.outer(filled[row], filled[column]) + np.outer(filled[column], filled[row])
        if cell == "shape":
            strain -= filled * np.trace(strain) / np.trace(filled)
        strains.append(strain.ravel())
    return list(orth(np.transpose(strains), 1e-6).T.reshape(-1, 3, 3))


class GivenCell:
    """One attempt's work in the series' working cell, which is the user's own if `series.material` is as given."""

    def __init__(self, series: Series, study_name: str, cell: str = "fixed") -> None:
        material = series.material
        self.series = series
        self.study = Study(series, study_name, LIMITS, defined_by={"cell": cell})
        self.strains = free_strains(material.filled, cell)
        self.is_wholly_free = len(self.strains) == 6
        # An antiferromagnetic order may need twice the user's cell.
        self.is_doubled = len(material.symbols) != len(series.input.material.symbols)
        self.start = material.given_atoms() if material.is_as_given and not self.is_doubled else material.atoms()
        if material.is_as_given:
            self.start.pbc = material.given_atoms().pbc
        # A crystal's pressure is a result. So is that of any box, where it costs nothing.
        self.has_pressure = bool(self.start.pbc.all()) and (material.form == "crystal" or not series.is_dft)
        self.force_limit = DFT_FORCE if series.is_costly else POTENTIAL_FORCE
        self.usual_vacuum = MOLECULE_VACUUM_ANGSTROM if material.form == "molecule" else VACUUM.default

    def box(self, changed: Parameters) -> Atoms:
        """Return the start with vacuum across each direction that is not periodic, as DFT needs it."""
        return boxed(self.start, float(self.series.setting(ADDED_VACUUM, changed, self.usual_vacuum)))

    def calculation(self, atoms: Atoms, changed: Parameters) -> Calculation:
        """Describe a calculation in which nothing moves. DFT gets vacuum across each direction that is not periodic."""
        series = self.series
        atoms = series.with_moments(atoms, series.settings)
        if series.is_dft:
            atoms.cell = np.where(atoms.pbc[:, None], atoms.cell.array, self.box(changed).cell.array)
            atoms.pbc = True
        calculation = series.calculation(atoms, changed, series.meshes.for_working_cell(changed))
        return replace(calculation, is_energy_enough=not (self.has_pressure or self.strains))

    def calculate(self, structures: Sequence[Atoms], changed: Parameters) -> list[Output]:
        """Calculate each structure once, with nothing moving."""
        return self.series.calculate([self.calculation(atoms, changed) for atoms in structures])

    def calculate_start(self) -> CellState:
        """Calculate the structure as it was given."""
        return CellState(self.start, self.series.calculate_one(self.calculation(self.start, {})))

    def _with_atoms_at_rest(self, atoms: Atoms) -> CellState:
        calculation = self.calculation(atoms, {})
        if len(atoms) > 1 and free_motion(atoms).any():
            calculation = replace(calculation, force_limit=self.force_limit)
        output = self.series.calculate_one(calculation)
        moved = atoms.copy()
        if output.positions is not None:
            # The engine may have wrapped the atoms into its cell.
            moves, _ = find_mic(output.positions - atoms.positions, calculation.atoms.cell, calculation.atoms.pbc)
            if np.abs(moves).max() > PRINTED_ANGSTROM:
                moved.positions += moves
        return CellState(moved, output)

    def _gradient(self, state: CellState, changed: Parameters) -> Array:
        """Return the derivative of the energy for each atom against each free strain."""
        volume = self.calculation(state.atoms, changed).atoms.cell.complete().volume / len(state.atoms)
        return np.array([np.sum(strain * state.output.stress_gpa) * GPa * volume for strain in self.strains])

    def strain_left(self, state: CellState, changed: Parameters) -> Array:
        """Return the strain that would take the cell to its minimum, by the curvature that is known."""
        if state.hessian is None:
            return np.zeros((3, 3))
        step = -np.linalg.solve(state.hessian, self._gradient(state, changed))
        return np.array(np.tensordot(step, self.strains, 1))

    def relax(self, atoms: Atoms, hessian: Array | None = None) -> CellState:
        """Return the nearest point at which the free forces and stresses vanish."""
        state = self._with_atoms_at_rest(atoms)
        if not self.strains:
            return state
        if hessian is None:
            hessian = TYPICAL_STIFFNESS_EV * np.eye(len(self.strains))
        tolerance = DFT_STRAIN if self.series.is_costly else POTENTIAL_STRAIN
        for _ in range(self.series.relax_steps):
            state = replace(state, hessian=hessian)
            strain = self.strain_left(state, {})
            if np.abs(strain).max() < tolerance:
                break
            strain /= max(1, 2 * np.abs(strain).max() / LONGEST_STRAIN_STEP)
            after = self._with_atoms_at_rest(strained(state.atoms, strain))
            step = np.array([np.sum(direction * strain) for direction in self.strains])
            hessian = updated_hessian(hessian, step, self._gradient(after, {}) - self._gradient(state, {}))
            state = after
        else:
            message = f"the cell still moves after {self.series.relax_steps} steps"
            self.series.abandon("relaxation", Diagnosis(symptom="relaxation_unfinished", message=message))
        return state

    def descend(self, state: CellState, disturbance: Disturbance) -> CellState | None:
        """Disturb a state and relax it again. Return None if that finds nothing lower."""
        again = self.relax(disturbance.applied_to(state.atoms), state.hessian)
        gain = energy_of(state.output) - energy_of(again.output)
        least_gain = least_gain_ev(self.series)
        if self.series.is_dft and self.strains:
            least_gain += MESH_NOISE_EV * len(state.atoms)
        return again if gain > least_gain else None

    def _measure(self, state: CellState, changed: Parameters) -> dict[str, float | Array]:
        output = state.output
        if changed:
            output = self.series.calculate_one(self.calculation(state.atoms, changed))
        values: dict[str, float | Array] = {
            "total_energy": energy_of(output) / len(state.atoms),
            "forces": output.forces_ev_per_angstrom,
        }
        if state.hessian is not None:
            values["strain"] = self.strain_left(replace(state, output=output), changed)
        if self.has_pressure and not self.is_wholly_free:
            values["pressure"] = output.pressure_gpa
        return values

    def _test_cutoff(self, state: CellState) -> None:
        self.study.limits["total_energy"] = ENERGY_UNDER_CUTOFF
        self.study.run(cutoff_tests(self.series), partial(self._measure, state), hopeless_past=math.inf)
        self.study.limits["total_energy"] = LIMITS["total_energy"]

    def sampling_tests(self, state: CellState) -> list[ConvergenceTest]:
        """Return the tests of the mesh and of the smearing."""
        return sampling_tests(self.series, state.output.gap_ev)

    def test(self, state: CellState) -> None:
        """Test the cutoff, the mesh, the smearing and any vacuum that matlore added.

        A run whose pinned settings fail by far still keeps its values, as people scan such settings on purpose.
        """
        series = self.series
        if not series.is_dft:
            return
        if self.strains:
            series.reached_volume = volume_per_atom(self.calculation(state.atoms, {}).atoms)
        self._test_cutoff(state)
        tests = self.sampling_tests(state)
        if not state.atoms.pbc.all():
            tests.append(parameter_test(series, ADDED_VACUUM, usual=self.usual_vacuum))
        self.study.run(tests, partial(self._measure, state), hopeless_past=math.inf)

    def relax_from_start(self) -> CellState:
        """Relax from where the last attempt got to, or else from the start, and leave the result for the next."""
        series = self.series
        last = series.input.checkpoint
        series.outcome.checkpoint = last
        magnetic_state = (series.order, series.is_polarised)
        if isinstance(last, GivenCellCheckpoint) and (last.order, last.is_polarised) == magnetic_state:
            state = self.relax(last.atoms)
        else:
            self.test_start()
            state = self.relax(self._scouted_start())
        series.outcome.checkpoint = GivenCellCheckpoint(state.atoms, series.order, series.is_polarised)
        return state

    def _scouted_start(self) -> Atoms:
        """Return the start, with its atoms where a machine-learned potential puts them if DFT bears that out."""
        start: Atoms = self.start.copy()
        positions = None if self.strains else scouted_positions(self.series, self.calculation(start, {}))
        if positions is not None:
            start.positions = positions
        return start

    def test_start(self) -> None:
        """Test the cutoff and the spin before relaxing. With either far off, it could end in another valley."""
        series = self.series
        if not series.is_dft:
            return
        first_look = GivenCell(series, "start")
        state = first_look.calculate_start()
        first_look._test_cutoff(state)
        if not series.material.has_moments:
            first_look.settle_spin(state)
        # The relaxed structure gets a spin test of its own.
        outcome = series.outcome
        outcome.evidence = [evidence for evidence in outcome.evidence if evidence.test not in ("spin", "orders")]

    def pass_relaxation(self, state: CellState) -> None:
        """Record the forces that the relaxation left."""
        self.series.passed("relaxation", f"forces of up to {state.largest_force:.1g} eV/Å are left")

    def settle_spin(self, state: CellState, *, tries_every_order: bool = False) -> None:
        """Compare the magnetic orders in this very cell."""
        series = self.series
        if not series.input.parameter("spin"):
            return
        atoms = self.calculation(state.atoms, {}).atoms
        atoms.set_constraint()
        series.relaxer = Relaxer(atoms)
        point = Point(series.relaxer.unstrained(volume_per_atom(atoms)), state.output)
        spin.settle_in_fixed_cell(series, point, tries_every_order=tries_every_order)

    def in_lowest_spin_state(self, state: CellState, *, relaxes: bool) -> CellState:
        """Settle the spin of the final structure, and return that. Only a molecule may end in another state here."""
        self.settle_spin(state)
        return state

    def state_conditions(self, atoms: Atoms) -> None:
        """Say in the outcome what was held fixed, and what box stood in for open space."""
        conditions = self.series.outcome.conditions
        if atoms.constraints:
            fixed_count = int((~free_motion(atoms).any(axis=(1, 2))).sum())
            names = ", ".join(dict.fromkeys(type(constraint).__name__ for constraint in atoms.constraints))
            held = f", and hold {fixed_count} of its {len(atoms)} atoms wholly fixed" if fixed_count else ""
            conditions.append(f"The structure's constraints ({names}) were kept{held}.")
        if not atoms.pbc.all():
            axes = " and ".join(axis for axis, is_periodic in zip("abc", atoms.pbc, strict=True) if is_periodic)
            sentence = f"The structure is periodic only along {axes}." if axes else "The structure is not periodic."
            if self.series.is_dft:
                vacuum = self.series.setting(ADDED_VACUUM, {}, self.usual_vacuum)
                sentence += f" It was calculated with {vacuum} Å of vacuum around it."
            conditions.append(sentence)
