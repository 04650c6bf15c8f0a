"""Reads ABACUS's log. A final energy and an exit code of 0 do not mean that it converged."""

import math
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from matlore.engines.abacus.inputs import written_order
from matlore.engines.contract import Array, Calculation, Output
from matlore.engines.symptoms import CalculationFailed, Symptom, diagnose_crash
from matlore.job import STDERR, STDOUT, Exit, read_output
from matlore.records import Diagnosis

NUMBER = r"[-+]?\d+\.?\d*(?:[eE][-+]?\d+)?"
GPA_PER_KBAR = 0.1
# The free energy leaves its limit as the width to this power, so the limit is F + TS / power.
SMEARING_POWER = {"gaussian": 2, "gauss": 2, "fd": 2, "mv": 3, "cold": 3, "mp": 4, "mp2": 6}
# With more than this in the highest band, electrons belong in bands that were not calculated.
MAX_ELECTRONS_IN_TOP_BAND = 1e-4
# An SCF whose error has not fallen tenfold in this many steps will not converge by running longer.
STALL_STEPS = 20


def _every(label: str, log: str) -> list[float]:
    return [float(number) for number in re.findall(rf"{label}\s*=?\s*({NUMBER})", log)]


def _table(title: str, rows: int, log: str) -> Array:
    """The last three numbers on each row under the last such title."""
    lines = log[log.rindex(title) :].splitlines()[2 : 2 + rows]
    return np.array([line.split()[-3:] for line in lines], dtype=float).reshape(rows, 3)


def _bands(log: str) -> Array:
    """Energy and occupation, indexed by k-point (each spin in turn) and band."""
    blocks = re.findall(r"kpoint \(Cartesian\).*\n((?: +\d+ +\S+ +\S+\n)+)", log[log.rindex("STATE ENERGY") :])
    return np.array([np.array(block.split(), dtype=float).reshape(-1, 3)[:, 1:] for block in blocks])


def _gap(energies: Array, fermi: float, spins: int) -> float:
    below = energies <= fermi
    counts = below.sum(axis=1).reshape(spins, -1)
    if (counts != counts[:, :1]).any() or below.all() or not below.any():
        return 0
    return float(energies[~below].min() - energies[below].max())


def _unconverged(errors: list[float], symptoms: Mapping[str, Symptom]) -> Diagnosis:
    stalled = len(errors) > STALL_STEPS and min(errors[-STALL_STEPS:]) > min(errors[:-STALL_STEPS]) / 10
    symptom = symptoms["scf_stalled" if stalled else "scf_step_limit"]
    message = f"{symptom.cause} (density error {errors[-1]:.1e} after {len(errors)} steps)"
    return Diagnosis(symptom=symptom.name, message=message, excess=min(errors))


def _parse(calculation: Calculation, log: str, bands: Array) -> Output:
    energy = _every("!FINAL_ETOT_IS", log)[-1]
    forces = np.empty((len(calculation.atoms), 3))
    forces[written_order(calculation.atoms)] = _table("TOTAL-FORCE", len(forces), log)
    stress = -_table("TOTAL-STRESS", 3, log) * GPA_PER_KBAR
    if not np.isfinite([energy, *forces.flat, *stress.flat]).all():
        raise ValueError("not a number")
    power = SMEARING_POWER.get(str(calculation.settings["smearing_method"]))
    spins = int(calculation.settings["nspin"])
    fermi = _every("EFERMI", log)
    return Output(
        energy_ev=energy,
        forces_ev_per_angstrom=forces,
        stress_gpa=stress,
        unsmeared_energy_ev=energy - _every(rf"E_entropy\(-TS\)\s+{NUMBER}\s", log)[-1] / power if power else None,
        smearing_power=power or 0,
        moment_bohr=_every(r"total magnetism \(Bohr mag/cell\)", log)[-1] if spins == 2 else 0,
        absolute_moment_bohr=_every(r"absolute magnetism \(Bohr mag/cell\)", log)[-1] if spins == 2 else 0,
        gap_ev=_gap(bands[..., 0], fermi[-1], spins) if power and fermi else None,
    )


def read_calculation(
    calculation: Calculation, folder: Path, ended: Exit, symptoms: Mapping[str, Symptom], electrons: float
) -> Output:
    log = read_output(folder, "OUT.ABACUS/running_scf.log")
    more_bands = {"nbands": math.ceil(max(0.75 * electrons, 1.3 * max(_every("NBANDS", log), default=0))) + 10}

    def crash() -> CalculationFailed:
        messages = "\n".join(read_output(folder, name) for name in (STDOUT, STDERR, "OUT.ABACUS/warning.log"))
        diagnosis = diagnose_crash(symptoms, messages, ended)
        return CalculationFailed(diagnosis.model_copy(update={"suggested": more_bands}))

    errors = _every("Density error is", log)
    if ended.code or ended.stopped or not errors:
        raise crash()
    if "charge density convergence is achieved" not in log:
        raise CalculationFailed(_unconverged(errors, symptoms))
    try:
        bands = _bands(log)
        output = _parse(calculation, log, bands)
    except (IndexError, ValueError):  # Cut short, or full of NaN.
        raise crash() from None
    if output.unsmeared_energy_ev is not None and bands[:, -1, 1].sum() > MAX_ELECTRONS_IN_TOP_BAND:
        message = f"{symptoms['too_few_bands'].cause}: the highest one is occupied"
        raise CalculationFailed(Diagnosis(symptom="too_few_bands", message=message, suggested=more_bands))
    return output
