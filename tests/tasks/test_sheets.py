"""Sheets are relaxed, strained and shaken in their plane, however they lie and whatever their vacuum."""

import numpy as np
import pytest
from ase import Atoms
from ase.build import fcc111, mx2
from ase.calculators.emt import EMT
from ase.filters import UnitCellFilter
from ase.optimize import BFGS
from ase.units import J, m
from direct_emt import run_emt, values

from matlore.tasks.recipes.plots import band_path
from matlore.tasks.registry import open_task
from matlore.tasks.structures.loading import load_material


def gold(vacuum=6):
    return fcc111("Au", (1, 1, 1), vacuum=vacuum, periodic=True)


def stripes(degrees=0):
    """Rows of copper and of gold, which make a rectangular cell."""
    atoms = Atoms("CuAu", scaled_positions=[(0, 0, 0.5), (0.5, 0.5, 0.5)], cell=[2.55, 4.3, 12], pbc=True)
    atoms.rotate(degrees, "z", rotate_cell=True)
    return atoms


def relaxed_by_ase(atoms):
    atoms = Atoms(atoms, calculator=EMT())
    BFGS(UnitCellFilter(atoms, mask=[1, 1, 0, 0, 0, 1]), logfile=None).run(1e-6)
    return atoms


def constants_from_energies(atoms, step=2e-3):
    """In N/m. matlore takes them from the stresses."""

    def energy(voigt):
        xx, yy, xy = step * voigt
        strained = Atoms(atoms, calculator=EMT())
        strained.set_cell(atoms.cell @ [[1 + xx, xy / 2, 0], [xy / 2, 1 + yy, 0], [0, 0, 1]], scale_atoms=True)
        return strained.get_potential_energy()

    scale = 4 * step**2 * atoms.cell.area(2) * J / m**2
    axes = dict(zip("126", np.eye(3), strict=True))
    pairs = {f"c{i}{j}": (axes[i], axes[j]) for i, j in ("11", "22", "12", "66", "16", "26")}
    return {
        name: (energy(u + v) - energy(u - v) - energy(v - u) + energy(-u - v)) / scale for name, (u, v) in pairs.items()
    }


@pytest.mark.slow
def test_relax_frees_the_plane_and_keeps_the_vacuum():
    result, expected = run_emt("relax", stripes(), keep_symmetry="true"), relaxed_by_ase(stripes())
    assert [values(result).get(axis) for axis in "abc"] == pytest.approx([*expected.cell.lengths()[:2], None], abs=1e-3)
    assert result.to_atoms().cell[2] == pytest.approx([0, 0, 12])


@pytest.mark.slow
@pytest.mark.parametrize("atoms", [gold(11), stripes(25)], ids=["hexagonal", "turned"])
def test_the_constants_are_in_newtons_a_metre_and_in_the_axes_of_the_file(atoms):
    result = run_emt("elastic", atoms)
    expected = constants_from_energies(relaxed_by_ase(atoms))
    assert {name: values(result).get(name, 0) for name in expected} == pytest.approx(expected, abs=0.3)
    assert (result.values["c11"].unit, "bulk_modulus" in result.values) == ("N/m", False)
    assert result.to_atoms().cell[2] == pytest.approx(atoms.cell[2])


@pytest.mark.slow
def test_a_sheet_across_x_has_the_same_constants():
    upright = Atoms(stripes().symbols, stripes().positions[:, [2, 0, 1]], cell=[12, 2.55, 4.3], pbc=[0, 1, 1])
    found = values(run_emt("elastic", upright))
    expected = constants_from_energies(relaxed_by_ase(stripes()))
    assert [found["c11"], found["c22"]] == pytest.approx([expected["c11"], expected["c22"]], abs=0.3)


def test_a_thick_sheet_of_a_compound_is_taken():
    bilayer = Atoms(mx2(vacuum=1.6), pbc=True).repeat((1, 1, 2))
    bilayer.center(vacuum=7, axis=2)
    assert open_task("elastic").refusal(load_material(bilayer), {}) is None


@pytest.mark.parametrize("seed", range(12))
def test_the_path_of_bands_and_phonons_stays_in_the_plane(seed):
    random = np.random.default_rng(seed)
    cell = [[2.5, 0, 0], [[0, 4.3, 0], [0.4, 4.3, 0], [1.25, 4.3, 0]][seed % 3], [seed // 6, 0, 12]]
    second = (1.25, 2.15, 0) if seed % 2 else (1.2, 2.1, 0.4)
    atoms = Atoms("CuAu", [(0, 0, 0), second], cell=np.array(cell)[random.permutation(3)], pbc=True)
    atoms.rotate(random.uniform(0, 180), random.normal(size=3), rotate_cell=True)
    material = load_material(atoms)
    path = band_path(material.atoms(), material.vacuum_axis, 5)
    assert np.linalg.matrix_rank(path.kpts, 1e-3) == 2
    assert np.abs(path.kpts[:, material.vacuum_axis]).max() < 1e-6


@pytest.mark.slow
def test_phonons_do_not_depend_on_the_vacuum():
    narrow, wide = (values(run_emt("phonons", gold(vacuum))) for vacuum in (4, 20))
    assert narrow["highest_phonon"] == pytest.approx(wide["highest_phonon"], rel=1e-3)
    assert narrow["zero_point_energy"] == pytest.approx(wide["zero_point_energy"], rel=1e-3)
