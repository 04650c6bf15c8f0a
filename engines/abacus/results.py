"""This part of the parser reads a job's tables: forces, stress, bands, positions and the potential."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from ase import Atoms
from ase.units import Ry

from matlore.engines.contract import Array, Bands, Calculation, Output
from matlore.engines.decks.text import NUMBER, Log
from matlore.engines.electrons import GPA_PER_KBAR, DftResults, gap_ev, in_given_order, planar_average
from matlore.engines.empty_spin import fully_polarised
from matlore.job import read_output

if TYPE_CHECKING:
    from matlore.engines.abacus.parse import AbacusRun

# The free energy leaves its limit as the width to this power, so the limit is F + TS / power.
SMEARING_POWER = {"gaussian": 2, "gauss": 2, "fd": 2, "mv": 3, "cold": 3, "mp": 4, "mp2": 6}


def last_positions(log: Log, atoms: Atoms) -> Array | None:
    """Return the last whole block of positions that a relaxation printed, in Å and in the order of `atoms`."""
    rows = re.findall(rf"(?m)^taud_\S+ +({NUMBER}) +({NUMBER}) +({NUMBER}) ", log.text)
    whole_blocks = len(rows) // len(atoms)
    if not whole_blocks:
        return None
    end = whole_blocks * len(atoms)
    fractions = np.array(rows[end - len(atoms) : end], dtype=float)
    return np.array(in_given_order(atoms, fractions) @ atoms.cell.array)


def _from_last(title: str, log: Log) -> str:
    """Return the log from the last such title on. Raise `ValueError` if it has none."""
    return log.text[log.text.rindex(title) :]


def _table(title: str, rows: int, log: Log) -> Array:
    """Return the last three numbers on each row under the last such title."""
    lines = _from_last(title, log).splitlines()[2 : 2 + rows]
    return np.array([line.split()[-3:] for line in lines], dtype=float).reshape(rows, 3)


def _kpoint_weights(log: Log, count: int) -> Array:
    listed = re.findall(rf"(?m)^ +\d+(?: +{NUMBER}){{3}} +({NUMBER})$", _from_last("K-POINTS DIRECT COORDINATES", log))
    weights = np.array(listed[:count], dtype=float)
    return np.array(weights / weights.sum())


def _fermi_level_ev(log: Log, energies: Array, occupations: Array, weights: Array) -> float:
    if "E_Fermi_up" in log.text:
        # A fixed moment gives each spin a level of its own, and EFERMI is printed as 0.
        is_half_full = occupations > 0.49 * weights[:, None]
        return float(energies[is_half_full].max())
    if printed := log.numbers(r"EFERMI\s*=?"):
        return printed[-1]
    return float(energies[occupations > 1e-9].max())


def _bands(log: Log, spins: int, electrons: float) -> tuple[Bands, float]:
    """Return the bands, and the electrons in the highest one."""
    blocks = re.findall(r"kpoint \(Cartesian\).*\n((?: +\d+ +\S+ +\S+\n)+)", _from_last("STATE ENERGY", log))
    # Each row has a band's number, its energy in eV, and its occupation times the k-point's weight.
    rows = np.array([np.array(block.split(), dtype=float).reshape(-1, 3) for block in blocks])
    energies = rows[..., 1].reshape(spins, -1, rows.shape[1])
    occupations = rows[..., 2].reshape(energies.shape)
    weights = _kpoint_weights(log, energies.shape[1])
    bands = Bands(energies, weights, _fermi_level_ev(log, energies, occupations, weights), electrons)
    return bands, float(occupations[..., -1].sum())


def _scf_results(run: "AbacusRun", calculation: Calculation, neutral_electrons: float) -> DftResults:
    log = run.log
    settings = calculation.settings
    spins = int(settings["nspin"])
    if run.energy_ev is None:
        raise ValueError("The log has no final energy.")
    electrons = float(settings.get("nelec", 0)) or neutral_electrons
    bands, electrons_in_top_band = _bands(log, spins, electrons + float(settings.get("nelec_delta", 0)))
    output = Output(
        energy_ev=run.energy_ev,
        forces_ev_per_angstrom=in_given_order(calculation.atoms, _table("TOTAL-FORCE", len(calculation.atoms), log)),
        stress_gpa=-_table("TOTAL-STRESS", 3, log) * GPA_PER_KBAR,
        smearing_power=SMEARING_POWER.get(str(settings["smearing_method"]), 0),
        bands=bands,
        positions=run.last_positions,
    )
    if spins == 2:
        if run.moment_bohr is None:
            raise ValueError("The log has no magnetic moment.")
        absolute_moment = log.numbers(r"absolute magnetism \(Bohr mag/cell\) =")[-1]
        output = replace(output, moment_bohr=run.moment_bohr, absolute_moment_bohr=absolute_moment)
        output = fully_polarised(output, calculation)
    if not output.smearing_power:
        return DftResults(output, electrons_in_top_band=0)
    # The log gives it in Ry, and then in eV.
    entropy_term_ev = log.numbers(rf"E_entropy\(-TS\)\s+{NUMBER}\s")[-1]
    output = replace(
        output,
        unsmeared_energy_ev=output.energy_ev - entropy_term_ev / output.smearing_power,
        gap_ev=gap_ev(bands) if "EFERMI" in log.text else None,
    )
    return DftResults(output, electrons_in_top_band)


def _with_extras(output: Output, folder: Path, calculation: Calculation) -> Output:
    """Add the bands at chosen k-points, or the potential, if the calculation asked for either."""
    if calculation.kpoints is not None:
        spins = int(calculation.settings["nspin"])
        tables = [read_output(folder, f"OUT.ABACUS/BANDS_{spin + 1}.dat").split() for spin in range(spins)]
        rows = np.array(tables, dtype=float).reshape(spins, len(calculation.kpoints), -1)
        # A row starts with the k-point's number and its distance along the path.
        return replace(output, energies_at_kpoints_ev=rows[..., 2:])
    if calculation.wants_potential:
        potential_ry = planar_average(read_output(folder, "OUT.ABACUS/ElecStaticPot.cube"))
        return replace(output, potential_ev=potential_ry * Ry)
    return output


def read_results(run: "AbacusRun", folder: Path, calculation: Calculation, electrons: float) -> DftResults | None:
    """Read the numbers of a job whose neutral cell has these electrons. Return None if any is missing or is NaN."""
    try:
        results = _scf_results(run, calculation, electrons)
        return replace(results, output=_with_extras(results.output, folder, calculation))
    except (IndexError, ValueError):
        return None
