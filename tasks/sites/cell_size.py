"""A point defect feels its own periodic images. This module builds its supercell, and tests the size."""

from dataclasses import dataclass, replace

import numpy as np
from ase import Atoms
from ase.build import make_supercell

from matlore.records import Parameters, Value
from matlore.tasks.convergence.sensitivity import Measure, Measurement, Recalculation, Values
from matlore.tasks.convergence.series import Series
from matlore.tasks.convergence.steps import SettingValue, parameter_test, step_up
from matlore.tasks.convergence.study import Study
from matlore.tasks.relaxation.equilibrium import Crystal
from matlore.tasks.structures.frames import rotation_to_given
from matlore.tasks.structures.supercells import SUPERCELL, supercell_matrix

# The distance between a defect and its image, in Å: on DFT or a machine-learned potential, and on a classical one.
COSTLY_SUPERCELL = 7
CHEAP_SUPERCELL = 11
# The test's cell has at least this many times the atoms, as a smaller step would show too little of the error.
LEAST_GROWTH = 1.5


def _usual_length(series: Series) -> float:
    return COSTLY_SUPERCELL if series.is_costly else CHEAP_SUPERCELL


def perfect_supercell(crystal: Crystal, changed: Parameters) -> Atoms:
    """Return the crystal's supercell. Its first atoms are the crystal's own."""
    series = crystal.series
    length = float(series.setting(SUPERCELL, changed, _usual_length(series)))
    atoms: Atoms = make_supercell(crystal.atoms, supercell_matrix(series.material, crystal.atoms, length))
    return atoms


def in_given_axes(series: Series, supercell: Atoms) -> Atoms:
    """Return a supercell of the working cell, turned into the Cartesian axes of the user's structure."""
    atoms: Atoms = supercell.copy()
    atoms.set_cell(supercell.cell.array @ rotation_to_given(series.material), scale_atoms=True)
    if not series.material.has_moments:
        atoms.set_initial_magnetic_moments(None)
    return atoms


def report_defect_cell(series: Series, perfect: Atoms, relaxed: Atoms) -> None:
    """Make the relaxed supercell the run's final structure, and note where its defect lies."""
    site = relaxed.positions[-1]  # An atom that was added is the last one.
    if len(relaxed) < len(perfect):
        steps = perfect.get_scaled_positions()[:, None] - relaxed.get_scaled_positions()
        distances = np.linalg.norm((steps - np.rint(steps)) @ perfect.cell.array, axis=2)
        site = perfect.positions[distances.min(axis=1).argmax()]
    series.outcome.structure = in_given_axes(series, relaxed)
    series.outcome.defect_site = (site @ rotation_to_given(series.material)).tolist()


@dataclass(frozen=True)
class ExtrapolatedRecalculation(Recalculation):
    """The elastic energy of the images falls as one over the number of atoms, so a step shows only a known share."""

    share_of_error: float

    def measure(self, before: SettingValue, after: SettingValue) -> Measurement:
        """Return the whole errors that follow from the step."""
        step = super().measure(before, after)
        return replace(step, numbers={name: shift / self.share_of_error for name, shift in step.numbers.items()})

    def describe(self, numbers: Values, worst: str) -> str:
        """Say how far the worst value is from that of an endless crystal."""
        return f"puts {worst} {numbers[worst]:.2g} {self.limits[worst].unit} from its value in an endless crystal"


def judge_cell_size(study: Study, crystal: Crystal, measure: Measure) -> None:
    """Test the supercell against a clearly larger one, by the error that is left after extrapolation."""
    series = study.series

    def cell_count(length: Value) -> float:
        return abs(float(np.linalg.det(supercell_matrix(series.material, crystal.atoms, float(length)))))

    def enlarge(present: Value) -> Value:
        larger = step_up(SUPERCELL, present)
        while cell_count(larger) < LEAST_GROWTH * cell_count(present):
            larger = step_up(SUPERCELL, larger)
        return larger

    test = parameter_test(series, SUPERCELL, usual=_usual_length(series), tighten=enlarge)
    share = 1 - cell_count(test.present.value) / cell_count(test.tighter.value)
    study.judge(test, ExtrapolatedRecalculation(measure, study.limits, series.present_volume, share))
