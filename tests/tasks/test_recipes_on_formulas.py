"""Recipes on an engine whose errors, bands and potential are formulas, so that each answer is known exactly."""

import csv
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from ase import Atoms
from direct_emt import values
from model_engine import ModelEngine, Truth, run_steps
from workbench import symptoms_of

from matlore.agent.lab import Lab
from matlore.agent.request import make_request
from matlore.agent.task_on_engine import TaskOnEngine
from matlore.engines.contract import Bands
from matlore.engines.parameters import Parameter
from matlore.settings import Settings
from matlore.tasks.convergence.steps import engine_tests, parameter_test
from matlore.tasks.convergence.study import Limit, Study
from matlore.tasks.crystal_task import crystal_task
from matlore.tasks.registry import open_task
from matlore.tasks.structures.loading import load_material

SIMPLE_CUBIC = Atoms("Na", cell=[3, 3, 3], pbc=True)


class BandEngine(ModelEngine):
    """Its bands are a function of k. Its potential is 0 in the vacuum, and -12 eV within 2 Å of a plane of atoms."""

    def __init__(self, bands, electrons, fermi_ev, gap=0):
        super().__init__({"Na": Truth(volume=27, gap=gap)})
        self.bands_at, self.electrons, self.fermi_ev = bands, electrons, fermi_ev

    def output(self, calculation):
        atoms = calculation.atoms
        mesh = np.array(list(product([0, 0.5], repeat=3)))
        heights = np.arange(200) / 200 * atoms.cell[2, 2]
        is_inside = np.abs(heights[:, None] - atoms.positions[:, 2]).min(axis=1) < 2
        return replace(
            super().output(calculation),
            bands=Bands(self.bands_at(mesh)[None], np.full(8, 1 / 8), self.fermi_ev, self.electrons),
            energies_at_kpoints_ev=None if calculation.kpoints is None else self.bands_at(calculation.kpoints)[None],
            potential_ev=-12.0 * is_inside,
        )


def tight_binding(kpoints):
    """One s band of the simple cubic lattice with a hopping of 1 eV, from -6 to 6 eV, and an empty band at 9 eV."""
    band = -2 * np.cos(2 * np.pi * kpoints).sum(axis=1)
    return np.column_stack([band, np.full(len(band), 9.0)])


def flat_bands(kpoints):
    return np.tile([-6.0, -2.0], (len(kpoints), 1))


def run(engine, task, structure, **pins):
    task = open_task(task) if isinstance(task, str) else task
    lab, task_on_engine = Lab(Settings()), TaskOnEngine(replace(task, plot=lambda *_: None), engine)
    request = make_request(
        lab, task_on_engine, "given", load_material(structure), task_on_engine.parse_pins(pins), None
    )
    return run_steps(lab, task_on_engine, request)


def test_a_half_filled_cubic_band_has_the_known_density_at_its_centre():
    result = run(BandEngine(tight_binding, electrons=1, fermi_ev=0), "dos", SIMPLE_CUBIC, broadening=0.4)
    # Each spin has 0.1427 states for each unit of hopping: the imaginary part of the lattice's Green function.
    assert values(result) == pytest.approx({"band_gap": 0, "dos_at_fermi": 2 * 0.1427, "electrons": 1}, abs=0.01)
    (table,) = [path for path in result.files.values() if path.endswith("dos.csv")]
    rows = list(csv.DictReader(Path(table).read_text().splitlines()))
    states, energies = ([float(row[name]) for row in rows] for name in ("states", "energy"))
    assert np.trapezoid(states, energies) == pytest.approx(2, abs=0.01)


def test_a_full_band_has_its_gap_whatever_the_broadening():
    engine = BandEngine(tight_binding, electrons=2, fermi_ev=7, gap=3)
    found = values(run(engine, "dos", SIMPLE_CUBIC, broadening=1))
    assert found == pytest.approx({"band_gap": 3, "dos_at_fermi": 0, "electrons": 2})


def test_a_metals_work_function_is_measured_from_its_fermi_level():
    engine = BandEngine(tight_binding, electrons=1, fermi_ev=-4.3)
    assert values(run(engine, "work-function", SIMPLE_CUBIC)) == {"work_function": pytest.approx(4.3)}


@pytest.mark.parametrize("fermi_ev", [-3, -6], ids=["in the gap", "on the highest filled level"])
def test_an_insulator_is_measured_from_its_band_edges_wherever_the_fermi_level_is(fermi_ev):
    result = run(BandEngine(flat_bands, electrons=2, fermi_ev=fermi_ev, gap=4), "work-function", SIMPLE_CUBIC)
    assert values(result) == pytest.approx({"work_function": 6, "electron_affinity": 2})
    assert "top of its valence band" in " ".join(result.conditions)


@pytest.mark.parametrize(
    ("gains", "state", "net_moment", "local_moment"),
    [
        ({}, "non-magnetic", 0, 0),
        ({"magnetic_gain": 0.3, "opposed_gain": -0.1}, "ferromagnetic", 2, 2),
        ({"magnetic_gain": 0.3, "opposed_gain": 0.1}, "antiferromagnetic", 0, 2),
    ],
)
def test_magnetism_finds_the_state_of_lowest_energy(gains, state, net_moment, local_moment):
    result = run(ModelEngine({"Fe": Truth(volume=11.8, **gains)}), "magnetism", "Fe")
    found = values(result)
    assert (found["magnetic_moment"], found["local_moment"]) == pytest.approx((net_moment, local_moment))
    assert f"the lowest is {state}" in " ".join(result.notes)


class OscillatingMesh(ModelEngine):
    """The first two meshes of `eos` have the same error of 1 GPa, which the denser ones lack."""

    def output(self, calculation):
        self.truths["Cu"] = Truth(volume=12, mesh=calculation.mesh[0] + 5 if calculation.mesh[0] < 18 else 0)
        return super().output(calculation)


def test_converge_sees_through_two_meshes_that_agree_by_chance():
    fooled = run(OscillatingMesh({}), "eos", "Cu")
    assert values(fooled)["volume_per_atom"] == pytest.approx(12.12, abs=0.01)  # By 1 GPa in 100.
    converged = run(OscillatingMesh({}), "converge", "Cu")
    assert values(converged)["volume_per_atom"] == pytest.approx(12, abs=0.002)
    assert "mesh_too_coarse" in symptoms_of(converged)


class MisleadingPilot(ModelEngine):
    """The very coarse mesh puts the minimum at 12 Å^3, and every real mesh puts it at `volume`."""

    def __init__(self, volume):
        super().__init__({})
        self.volume = volume
        self.scanned = set()

    def output(self, calculation):
        is_pilot = calculation.mesh[0] < 7
        self.truths["Cu"] = Truth(volume=12 if is_pilot else self.volume, mesh=0)
        if not is_pilot:
            self.scanned.add(round(calculation.atoms.get_volume(), 3))
        return super().output(calculation)


@pytest.mark.parametrize("offset", [-0.05, -0.033, -0.02, 0.02, 0.033, 0.05])
def test_a_scan_that_starts_off_centre_costs_one_volume_more_at_most(offset):
    engine = MisleadingPilot(12 * (1 + offset))
    result = run(engine, "eos", "Cu")
    assert values(result)["volume_per_atom"] == pytest.approx(engine.volume, rel=1e-5)
    assert len(engine.scanned) <= 4


@pytest.mark.parametrize("task", ["eos", "relax"])
def test_only_a_metal_allows_for_meshes_that_agree_by_chance(task):
    def share_of_uncertainty(gap):
        length = run(ModelEngine({"Cu": Truth(volume=12, gap=gap)}), task, "Cu").values["lattice_constant"]
        return length.uncertainty / length.value

    assert share_of_uncertainty(gap=0) == pytest.approx(0.0013, rel=0.1)
    assert share_of_uncertainty(gap=2) < 0.0003


SQUEEZE = Parameter(name="squeeze", parameter_class="accuracy", type="number", default=0.04, ladder=(0.04, 0.01, 0.002))


def _stiffness(crystal):
    series = crystal.series

    def measure(changed):
        squeeze = float(series.setting(SQUEEZE, changed))
        atoms = crystal.atoms.copy()
        atoms.set_cell(atoms.cell * (1 - squeeze) ** (1 / 3), scale_atoms=True)
        at_rest = crystal.calculation(changed)
        before, after = series.calculate([at_rest, replace(at_rest, atoms=atoms)])
        return {"stiffness": (after.pressure_gpa - before.pressure_gpa) / squeeze}

    study = Study(series, "stiffness", {"stiffness": Limit("GPa", share=0.03)})
    study.run([*engine_tests(series, crystal.output.gap_ev), parameter_test(series, SQUEEZE)], measure)
    study.report(measure({}))


STIFFNESS = crystal_task("stiffness", "Find the bulk modulus from one squeeze", _stiffness, parameters=[SQUEEZE])


def test_a_new_recipes_own_setting_is_tested_repaired_and_remembered():
    engine = ModelEngine({"Cu": Truth(volume=12, modulus=100)})
    first = run(engine, STIFFNESS, "Cu")
    assert (symptoms_of(first), first.settings["squeeze"]) == (["squeeze_moves_value"], 0.01)
    # A squeeze s overshoots by s (B' + 1) / 2. That is 2.8% here, of which the next step would take away 2.2%.
    assert values(first)["stiffness"] == pytest.approx(102.8, abs=0.2)
    assert first.values["stiffness"].uncertainty == pytest.approx(2.2, abs=0.1)
    second = run(engine, STIFFNESS, "Cu")
    assert second.attempts == 1
    assert all(check.remembered for check in second.checks if check.name.endswith("(stiffness)"))
