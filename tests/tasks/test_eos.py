"""The recipe as a plain function, against ASE's own equation of state and optimiser."""

import numpy as np
import pytest
from ase.build import bulk
from ase.calculators.emt import EMT
from ase.eos import birchmurnaghan
from ase.filters import UnitCellFilter
from ase.optimize import BFGS
from ase.units import GPa
from hypothesis import given
from hypothesis import strategies as st

from matlore.engines.calculator.emt import Emt
from matlore.engines.contract import Output
from matlore.settings import Settings
from matlore.tasks.contract import RecipeInput
from matlore.tasks.recipes.eos import equation_of_state
from matlore.tasks.relaxation.birch_murnaghan import estimate, fit_curve, fit_energies, fit_pressures
from matlore.tasks.structures.loading import load_material


def run(atoms, spoil=lambda volume: (0, 0), **settings):
    """`spoil` gives an error of the energy and of the pressure at each volume."""

    def calculate(calculations):
        outputs = []
        for calculation in calculations:
            crystal = calculation.atoms.copy()
            crystal.calc = EMT()
            energy, pressure = spoil(crystal.get_volume() / len(crystal))
            stress = crystal.get_stress(voigt=False) / GPa - pressure * np.eye(3)
            outputs.append(Output(crystal.get_potential_energy() + energy, crystal.get_forces(), stress))
        return outputs

    engine, material = Emt(Settings()), load_material(atoms)
    settings = {"scan_points": 5, "relax_steps": 60} | settings
    return equation_of_state(
        RecipeInput(material, engine.theory(material.elements, {}), engine.parameters, settings), calculate
    )


def relaxed_by_ase(atoms):
    atoms = atoms.copy()
    atoms.calc = EMT()
    BFGS(UnitCellFilter(atoms), logfile=None).run(fmax=1e-5)
    return atoms


@given(st.floats(5, 100), st.floats(2, 500), st.floats(3, 7), st.floats(-0.04, 0.04))
def test_both_fits_recover_a_birch_murnaghan_curve(volume, modulus, derivative, offset):
    volumes = volume * (1 + offset) * np.linspace(0.94, 1.06, 5)
    energies = birchmurnaghan(volumes, -5000, modulus * GPa, derivative, volume)
    shifted = [birchmurnaghan(volumes + step, 0, modulus * GPa, derivative, volume) for step in (-1e-4, 1e-4)]
    pressures = (shifted[0] - shifted[1]) / 2e-4 / GPa
    for curve in fit_energies(volumes, energies), fit_pressures(volumes, pressures):
        assert (curve.volume, curve.modulus_gpa, curve.derivative) == pytest.approx(
            (volume, modulus, derivative), rel=1e-4
        )
        assert curve.pressure_gpa(volumes) == pytest.approx(pressures, abs=1e-4 * modulus)
    assert estimate(volumes[[0, -1]], pressures[[0, -1]]).volume == pytest.approx(volume, rel=0.01)


@given(st.floats(5, 100), st.floats(2, 500), st.floats(3, 7), st.floats(-0.03, 0.03), st.floats(-0.02, 0.02))
def test_three_points_give_the_curve_whatever_the_basis_adds_to_the_stress(volume, modulus, derivative, offset, bias):
    volumes = volume * (1 + offset) * np.array([0.94, 1, 1.06])
    energies = birchmurnaghan(volumes, -5000, modulus * GPa, derivative, volume)
    shifted = [birchmurnaghan(volumes + step, 0, modulus * GPa, derivative, volume) for step in (-1e-4, 1e-4)]
    pressures = (shifted[0] - shifted[1]) / 2e-4 / GPa + bias * modulus * volume / volumes
    curve = fit_curve(volumes, energies, pressures)
    assert (curve.volume, curve.modulus_gpa, curve.derivative) == pytest.approx((volume, modulus, derivative), rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("ratio", [1.5, 1.633, 1.75])
def test_a_hexagonal_cell_finds_the_same_shape_from_any_start(ratio):
    expected = relaxed_by_ase(bulk("Cu", "hcp", a=2.54)).cell.lengths()
    outcome = run(bulk("Cu", "hcp", a=2.54 * (1.633 / ratio) ** (1 / 3), covera=ratio))
    assert not outcome.diagnoses
    assert [outcome.values[axis].value for axis in "abc"] == pytest.approx(expected, rel=3e-4)
    assert "lattice_constant" not in outcome.values


@pytest.mark.slow
def test_an_alloy_without_symmetry_relaxes_its_atoms_too():
    alloy = bulk("Cu", a=3.72, cubic=True).repeat((2, 1, 1))
    alloy.symbols[[0, 1, 6]] = ["Au", "Ag", "Pd"]
    expected, outcome = relaxed_by_ase(alloy), run(alloy)
    assert not outcome.diagnoses
    assert outcome.values["volume_per_atom"].value == pytest.approx(expected.get_volume() / 8, rel=1e-3)
    assert outcome.values["total_energy"].value == pytest.approx(expected.get_potential_energy() / 8, abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "symptom"),
    [
        ({"atoms": bulk("Cu", a=3.8)}, "minimum_not_bracketed"),
        ({"atoms": bulk("Cu", a=3.59), "spoil": lambda v: (0.001 * (abs(v - 11.57) < 0.1), 0)}, "fit_is_poor"),
        ({"atoms": bulk("Cu", a=3.59), "spoil": lambda v: (0, 2)}, "stress_disagrees"),
        ({"atoms": bulk("Cu", a=3.59), "spoil": lambda v: (0, 0.7 * (11.57 - v))}, "stress_disagrees"),
        ({"atoms": bulk("Cu", "hcp", a=2.6, covera=1.5), "relax_steps": 2}, "relaxation_unfinished"),
    ],
)
def test_a_run_that_misses_the_rubric_reports_no_value(arguments, symptom):
    outcome = run(**arguments)
    assert ([diagnosis.symptom for diagnosis in outcome.diagnoses], outcome.values) == ([symptom], {})
