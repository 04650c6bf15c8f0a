"""The DFT engines keep the user's constraints, moments and masses. Only VASP is a stand-in."""

from dataclasses import replace

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk
from ase.constraints import FixAtoms, FixBondLength, FixCartesian, FixScaled
from ase.geometry import find_mic
from workbench import Workbench

from matlore import MatloreError

CHEAP = {"qe": {"ecutwfc": 15, "dual": 4}, "abacus": {"ecutwfc": 15, "scf_thr": 1e-7}, "vasp": {}}


@pytest.fixture
def open_bench(request, installed, require_sandbox):
    def open_bench(engine):
        require_sandbox("bubblewrap")
        request.getfixturevalue(engine) if engine in ("abacus", "vasp") else installed(engine)
        return Workbench(engine, CHEAP[engine])

    return open_bench


def strained_trimer(engine):
    """Out of alphabetical order, in a left-handed cell. The first two atoms are held, and the last moves along z."""
    symbols, bond = ("CuAuAu", 2.1) if engine == "vasp" else ("SiHH", 1.45)
    positions = bond * np.array([[0, 0, 0], [0.9, 0, 0], [0, 0.2, 0.95]])
    atoms = Atoms(symbols, positions, cell=bond * np.array([[0, 2.5, 0], [3, 0, 0], [0, 0, 3]]), pbc=True)
    along_z = (FixCartesian if engine == "vasp" else FixScaled)([2], mask=[True, True, False])
    atoms.set_constraint([FixAtoms([0, 1]), along_z])
    return atoms


@pytest.mark.parametrize("engine", CHEAP)
def test_held_atoms_stay_and_their_forces_are_the_raw_ones(open_bench, engine):
    bench, atoms = open_bench(engine), strained_trimer(engine)
    relaxed = bench.one(atoms, (1, 1, 1), force_limit=0.05)
    moves = find_mic(relaxed.positions - atoms.positions, atoms.cell)[0]
    assert abs(moves[2, 2]) > 0.02
    assert moves.flat[:8] == pytest.approx(np.zeros(8), abs=1e-5)
    atoms.set_positions(relaxed.positions, apply_constraint=False)
    static = bench.one(atoms, (1, 1, 1))  # It still has the constraints.
    assert np.linalg.norm(static.forces_ev_per_angstrom[0]) > 0.3
    assert relaxed.forces_ev_per_angstrom == pytest.approx(static.forces_ev_per_angstrom, abs=0.01)
    assert relaxed.energy_ev == pytest.approx(static.energy_ev, abs=1e-3)


@pytest.mark.parametrize("engine", CHEAP)
def test_what_an_engine_cannot_keep_is_refused_by_name(open_bench, engine):
    bench, atoms = open_bench(engine), strained_trimer(engine)
    assert bench.engine.objection(atoms) is None
    atoms.set_constraint(FixBondLength(0, 1))
    bench.engine.write([bench.calculation(atoms)])  # Nothing moves, so it does not matter.
    with pytest.raises(MatloreError, match="cannot keep the constraint FixBondLength"):
        bench.engine.write([bench.calculation(atoms, force_limit=0.05)])
    atoms.rotate(30, "x", rotate_cell=True)
    atoms.set_constraint((FixCartesian if engine == "vasp" else FixScaled)([1], mask=[True, True, False]))
    with pytest.raises(MatloreError, match="constraint on atom 2"):
        bench.engine.write([bench.calculation(atoms, force_limit=0.05)])
    atoms.set_initial_magnetic_moments(np.eye(3))
    assert "non-collinear" in bench.engine.objection(atoms)


@pytest.mark.parametrize("engine", ["qe", "abacus"])
@pytest.mark.parametrize(("moments", "total"), [([1, 1, -1], 1), ([1, 1, 1], 3)])
def test_each_atom_starts_from_its_own_moment(open_bench, engine, moments, total):
    """Three distant hydrogen atoms keep the spins that they start with, though a translation makes them alike."""
    atoms = Atoms("H", cell=[3.5, 3.5, 3.5], pbc=True).repeat((1, 1, 3))
    atoms.set_initial_magnetic_moments(moments)
    bench = open_bench(engine)
    loose = {"scf_thr": 1e-3} if engine == "abacus" else {"conv_thr": 1e-4}
    (output,) = bench.calculate(replace(bench.calculation(atoms, (1, 1, 1), nspin=2, **loose), is_energy_enough=True))
    assert output.moment_bohr == pytest.approx(total, abs=0.1)
    assert output.absolute_moment_bohr > 2.5


def test_abacus_does_not_average_two_parallel_moments_of_one_element(open_bench):
    bench, iron = open_bench("abacus"), bulk("Fe", cubic=True)
    iron.set_initial_magnetic_moments([3, 1])
    with_spin, without = (bench.engine.write([bench.calculation(iron, nspin=n)]).files["INPUT"] for n in (2, 1))
    assert "symmetry" in with_spin
    assert "symmetry" not in without


def test_more_species_than_pw_takes_are_refused(open_bench):
    iron = bulk("Fe").repeat((1, 1, 11))
    iron.set_initial_magnetic_moments(np.linspace(1, 3, 11))
    assert "11 species" in open_bench("qe").engine.objection(iron)


def test_four_times_the_mass_halves_the_frequencies_from_ph(open_bench):
    bench, natural, heavy = open_bench("qe"), bulk("Si"), bulk("Si")
    heavy.set_masses(4 * natural.get_masses())
    scfs = [bench.calculation(atoms, (1, 1, 1), ecutwfc=8) for atoms in (natural, heavy)]
    outputs = bench.calculate(*(replace(scf, response="insulator") for scf in scfs))
    fast, slow = (output.response.frequencies_per_cm for output in outputs)
    assert slow == pytest.approx(fast / 2, rel=1e-3)


def test_two_isotopes_are_two_species_only_for_ph(open_bench):
    bench, mixed = open_bench("qe"), bulk("Si")
    mixed.set_masses([29.974, 27.977])
    scf = bench.calculation(mixed)
    assert "ntyp = 1" in bench.engine.write([scf]).files["pw.in"]
    written = bench.engine.write([replace(scf, response="insulator")]).files["pw.in"]
    assert "Si1 27.977 Si.upf\nSi2 29.974 Si.upf" in written
    assert "ATOMIC_POSITIONS angstrom\nSi2 " in written


@pytest.mark.parametrize(
    ("engine", "settings"),
    [("qe", {"ecutwfc": 45, "dual": 8, "degauss": 1e-6}), ("abacus", {"ecutwfc": 50, "smearing_sigma": 1e-6})],
)
def test_a_hydrogen_atom_has_the_energy_of_pbe(open_bench, engine, settings):
    """All-electron PBE gives -0.49999 Hartree. With one spin empty, both codes stray up to 0.4 eV below that."""
    bench = open_bench(engine)
    atom = Atoms("H", cell=[5.7, 6, 6.3], magmoms=[1], pbc=True)
    calculation = bench.calculation(atom, (1, 1, 1), nspin=2, **settings)
    (output,) = bench.calculate(replace(calculation, is_symmetric=False, is_energy_enough=True, moment_bohr=1))
    assert output.energy_ev == pytest.approx(-13.605, abs=0.02)
    assert output.moment_bohr == 1
