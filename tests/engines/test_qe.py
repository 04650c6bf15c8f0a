"""Against the real pw.x, with SSSP."""

from dataclasses import replace

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, graphene
from ase.constraints import FixAtoms
from workbench import Workbench

from matlore import MatloreError
from matlore.engines.symptoms import CalculationFailed, diagnose_crash
from matlore.job import Exit


@pytest.fixture
def bench(installed, require_sandbox):
    installed("qe")
    require_sandbox("bubblewrap")
    return Workbench("qe", {"ecutwfc": 15, "dual": 4})


@pytest.mark.parametrize(
    ("changed", "symptom"),
    [
        ({"electron_maxstep": 2}, "scf_step_limit"),
        ({"mixing_beta": 0.005, "mixing_ndim": 1, "electron_maxstep": 25}, "scf_stalled"),
        ({"occupations": "fixed"}, "needs_smearing"),
        ({"nbnd": 1}, "too_few_bands"),
        ({"nbnd": 3, "degauss": 0.1}, "too_few_bands"),
        ({"vdw_corr": "psychic", "input_dft": "psychic"}, "bad_keyword"),
        ({"max_seconds": 0.01}, "stopped_time"),
    ],
)
def test_a_real_failure_gets_its_own_diagnosis(bench, changed, symptom):
    with pytest.raises(CalculationFailed) as failure:
        bench.one(bulk("Al"), (4, 4, 4), **changed)
    assert failure.value.diagnosis.symptom == symptom


def test_a_dispersion_correction_that_would_be_ignored_is_refused(bench):
    method = bench.method("eos")
    assert method.parse_pins({"vdw_corr": "DFT-D3"}) == {"vdw_corr": "dft-d3"}
    with pytest.raises(MatloreError, match="grimme-d3"):
        method.parse_pins({"vdw_corr": "d3"})


def test_a_sheet_can_be_cut_off_from_its_images(bench):
    sheet = graphene(vacuum=6)
    sheet.pbc, sheet.positions[:, 2] = True, 0
    pins = bench.method("eos").parse_pins({"assume_isolated": "2D"})
    assert bench.one(sheet, (2, 2, 1), conv_thr=1e-5, **pins).energy_ev < 0


def test_fixed_atoms_keep_the_symmetry_that_does_not_move_them(bench):
    """The mirror between the two atoms would hold the free one too. The rotations about the bond are harmless."""
    dimer = Atoms("Si2", [(0, 0, 0), (0, 0, 2.0)], cell=[3.5, 3.5, 7], pbc=True, constraint=FixAtoms([0]))
    relaxed = bench.one(dimer, (3, 3, 1), force_limit=0.05, conv_thr=1e-6, degauss=0.03)
    assert relaxed.positions[0] == pytest.approx([0, 0, 0], abs=1e-6)
    assert relaxed.positions[1, 2] > 2.05
    assert np.abs(relaxed.forces_ev_per_angstrom).max() < 0.05
    assert len(relaxed.bands.weights) == 3  # Without the rotations, there are five k-points.


def test_a_dipole_correction_that_comes_last_gives_the_same_energy_and_forces(bench):
    polar = Atoms("LiH", [(0, 0, 3.2), (0, 0, 4.8)], cell=[3, 3, 8], pbc=True)
    # With so loose a limit no atom moves, so all three are of one geometry.
    plain = replace(bench.calculation(polar, (2, 2, 1), force_limit=5, etot_conv_thr=1e3), is_slab=True)
    plain = replace(plain, is_energy_enough=True)
    last = replace(plain, has_dipole=True)
    uncorrected, at_end, throughout = bench.calculate(plain, last, replace(last, is_symmetric=False))
    assert abs(uncorrected.energy_ev - throughout.energy_ev) > 0.01
    assert at_end.energy_ev == pytest.approx(throughout.energy_ev, abs=1e-4)
    assert at_end.forces_ev_per_angstrom == pytest.approx(throughout.forces_ev_per_angstrom, abs=0.01)


@pytest.mark.parametrize(
    ("settings", "written", "stated"),
    [
        ({}, ["conv_thr = 2e-07", "mixing_mode = 'local-TF'"], ["conv_thr = 2e-07", "mixing_mode = local-TF"]),
        ({"conv_thr": 1e-11, "mixing_mode": "plain"}, ["conv_thr = 1e-11", "mixing_mode = 'plain'"], []),
    ],
)
def test_what_a_slab_gets_in_place_of_the_runs_settings_is_stated(bench, settings, written, stated):
    calculation = bench.calculation(bulk("Al", cubic=True), **settings)
    slab = replace(calculation, is_slab=True, is_energy_enough=True)
    text = bench.engine.write([slab]).files["pw.in"]
    assert all(line in text for line in written)
    assert bench.engine.own_choices(slab) == [f"A slab was calculated with {choice}." for choice in stated]
    assert bench.engine.own_choices(calculation) == []


def test_bands_follow_an_scf_with_tetrahedra(bench):
    scf = bench.calculation(bulk("Si"), (2, 2, 2), occupations="tetrahedra")
    (output,) = bench.calculate(replace(scf, kpoints=np.zeros((1, 3))))
    assert output.energies_at_kpoints_ev[0, 0, :4] == pytest.approx(output.bands.energies_ev[0, 0, :4], abs=0.01)


def test_too_few_bands_for_the_ranks_is_blamed_on_the_ranks(bench):
    ended = Exit(code=1, cpu_seconds=0, wall_seconds=0)
    assert diagnose_crash(bench.engine.symptoms, "Too few bands for required ndiag", ended).symptom == "too_many_ranks"


def test_every_sssp_file_is_read_and_has_its_cutoffs(bench):
    names = list(bench.engine._sssp_cutoffs)
    for element in (name.split(".")[0].split("_")[0].split("-")[0].capitalize() for name in names):
        assert bench.engine.theory([element], {}).method.startswith("PBE, plane waves, SSSP"), element
    assert bench.engine.starting_values(["Fe", "O"], {}) == {"ecutwfc": 90, "dual": 12}


def test_silicon_from_an_empty_memory_and_then_its_gap(matlore, server, bench):
    (size,) = matlore.json("run", "eos", "Si", "--engine", "qe", "--yes", "--set", "dual=4")
    assert size["values"]["lattice_constant"]["value"] == pytest.approx(5.470, rel=0.003)
    (bands,) = matlore.json("run", "bands", "Si", "--engine", "qe", "--set", "dual=4")
    assert bands["values"]["band_gap"]["value"] == pytest.approx(0.6, abs=0.05)
    assert "started from the earlier eos" in " ".join(bands["notes"])
