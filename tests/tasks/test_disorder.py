"""Crystals with partial occupancies: their ordered cells, and the mean over those."""

from collections import Counter

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, mx2
from ase.calculators.emt import EMT
from ase.constraints import FixAtoms
from ase.filters import UnitCellFilter
from ase.io import read
from ase.neighborlist import neighbor_list
from ase.optimize import BFGS
from direct_emt import run_emt, values
from pymatgen.core import Lattice, Structure

from matlore import MatloreError
from matlore.tasks.contract import Outcome
from matlore.tasks.ordered_cells import cells_for
from matlore.tasks.registry import open_task
from matlore.tasks.structures.loading import load_material
from matlore.tasks.structures.output import write_structure_files


def mixed(atoms, **sites):
    """Each atom of a named element becomes a site with these occupancies."""
    atoms.info["site_occupancies"] = [sites.get(symbol, {symbol: 1}) for symbol in atoms.symbols]
    return atoms


def cells(atoms, **settings):
    return cells_for(load_material(atoms), settings, frozenset())


def copper_gold():
    return mixed(bulk("Cu", a=3.85, cubic=True), Cu={"Cu": 0.5, "Au": 0.5})


def test_the_cells_differ_and_their_neighbours_are_paired_as_at_random():
    found = cells(copper_gold())
    assert len({tuple(cell.numbers) for cell in found}) == 3
    for cell in found:
        first, second, distances = neighbor_list("ijd", cell, 4)
        is_unlike = cell.numbers[first] != cell.numbers[second]
        assert (is_unlike[distances < 3].mean(), is_unlike[distances > 3].mean()) == (0.5, 0.5)
    assert [cell.numbers.tolist() for cell in cells(copper_gold())] == [cell.numbers.tolist() for cell in found]


@pytest.mark.parametrize(
    ("average", "ratio"),
    [
        (mixed(bulk("Ni"), Ni={"Ni": 0.333, "Cu": 0.333, "Pd": 0.333}), {"Ni": 1, "Cu": 1, "Pd": 1}),
        (mixed(bulk("Ti"), Ti={"Ti": 0.8, "Zr": 0.2}), {"Ti": 4, "Zr": 1}),
        (mixed(bulk("ZrO2", "fluorite", a=5.1), Zr={"Zr": 0.8, "Y": 0.2}, O={"O": 0.95}), {"Zr": 8, "Y": 2, "O": 19}),
        (mixed(mx2(vacuum=7), S={"S": 0.75, "Se": 0.25}), {"Mo": 2, "S": 3, "Se": 1}),
    ],
    ids=["thirds", "hcp", "two sublattices and vacancies", "sheet"],
)
def test_a_cell_has_the_composition_and_the_sites_of_the_crystal(average, ratio):
    cell = cells(average, ordered_cells=1)[0]
    counts = Counter(cell.symbols)
    assert len({counts[element] / share for element, share in ratio.items()}) == 1
    offsets = average.cell.scaled_positions(cell.positions)[:, None] - average.get_scaled_positions()
    assert np.abs(offsets - offsets.round())[..., average.pbc].max(axis=2).min(axis=1).max() < 1e-6
    assert load_material(cell).form == load_material(average).form
    assert cell.cell.minkowski_reduce()[0].lengths().min() > 6


def with_fixed_atom():
    atoms = copper_gold()
    atoms.set_constraint(FixAtoms([0]))
    return atoms


@pytest.mark.parametrize(
    ("atoms", "cause"),
    [
        (mixed(Atoms("Li2Al", [(0, 0, 0), (0.9, 0, 0), (2, 2, 2)], cell=[3.6] * 3, pbc=True), Li={"Li": 0.5}), "apart"),
        (mixed(bulk("Cu"), Cu={"Cu": 0.999, "Au": 0.001}), "Round them"),
        (mixed(bulk("Cu"), Cu={"Cu": 0.8, "Au": 0.8}), "at most 1"),
        (mixed(Atoms("Cu2", [(0, 0, 0), (2.3, 0, 0)]), Cu={"Cu": 0.5, "Au": 0.5}), "no crystal"),
        (with_fixed_atom(), "constraints"),
    ],
)
def test_what_no_random_filling_describes_is_refused(atoms, cause):
    with pytest.raises(MatloreError, match=cause):
        load_material(atoms)


@pytest.mark.parametrize(
    ("task", "structure", "pins"),
    [("surface", copper_gold(), {}), ("relax", copper_gold(), {"magnetic_order": "plain"})],
)
def test_what_needs_one_known_cell_is_refused(task, structure, pins):
    with pytest.raises(MatloreError, match="partial occupancies"):
        run_emt(task, structure, **pins)


def test_each_form_of_input_gives_the_same_crystal(tmp_path):
    structure = Structure.from_spacegroup(225, Lattice.cubic(3.85), [{"Cu": 0.75, "Au": 0.25}], [[0, 0, 0]])
    structure.to(cif := str(tmp_path / "alloy.cif"))
    material = load_material(cif)
    exported = write_structure_files(material.given_atoms(), tmp_path)["full_structure"]
    assert (material.formula, material.family) == ("Cu3Au", "disordered")
    assert {load_material(other).name for other in (exported, read(cif))} == {material.name}


@pytest.mark.slow
def test_relax_gives_the_mean_and_the_spread_that_ase_finds_for_the_same_cells(tmp_path):
    result = run_emt("relax", copper_gold(), ordered_sites=16)
    energies, lengths = [], []
    for cell in cells(copper_gold(), ordered_sites=16):
        cell.calc = EMT()
        BFGS(UnitCellFilter(cell), logfile=None).run(1e-4)
        energies.append(cell.get_potential_energy() / 16)
        lengths.append(np.cbrt(cell.get_volume() / 4))
    found = values(result)
    assert (len(result.children), "a" in found) == (3, False)
    assert found["lattice_constant"] == pytest.approx(np.mean(lengths), abs=5e-4)
    assert found["total_energy"] == pytest.approx(np.mean(energies), abs=2e-5)
    assert found["total_energy_spread"] == pytest.approx(np.std(energies, ddof=1), abs=2e-5)
    assert result.values["total_energy"].uncertainty >= found["total_energy_spread"] > 0

    table = {"ordered_cell": [1, 2, 3], "total_energy": energies}
    open_task("eos").plot(Outcome(values=result.values, table=table), "CuAu", tmp_path / "cells.png")
    assert (tmp_path / "cells.png").stat().st_size > 5000
