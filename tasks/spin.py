"""Settles by energy whether a crystal is non-magnetic or ferromagnetic."""

from collections.abc import Sequence

import numpy as np
from ase.units import GPa

from matlore.engines.contract import Output
from matlore.records import Diagnosis, Evidence, Parameters
from matlore.tasks.chemistry import antiferromagnetism_is_likely, has_open_shell
from matlore.tasks.curve import Curve
from matlore.tasks.relaxation import Point, Shape
from matlore.tasks.series import Series

# A starting moment that dies leaves less than this on each atom that could carry one.
NO_MOMENT_BOHR = 0.05
# A smaller moment that gains no energy is a nearly magnetic metal's, and no sign of moments that could order otherwise.
LOCAL_MOMENT_BOHR = 0.5
# Orders closer than this are not told apart by converged DFT, so the present one stays.
SAME_ENERGY_EV_PER_ATOM = 0.001
# More than the pilot mesh gets a difference between two orders wrong by.
DECISIVE_ON_PILOT_EV_PER_ATOM = 0.04
# Between neighbouring volumes. Smooth growth in iron, which is among the fastest, is half of this.
JUMP_BOHR = 0.3
TRIED = "tried non-magnetic and ferromagnetic"


def _carriers(series: Series) -> int:
    return sum(map(has_open_shell, series.material.symbols)) or 1


def _keeps_moment(series: Series, output: Output) -> bool:
    return output.absolute_moment_bohr / _carriers(series) > NO_MOMENT_BOHR


def _conditions(series: Series) -> Parameters:
    # Cutoff and mesh have tests of their own.
    unrelated = [*series.names("cutoff", "mesh"), "kpts"]
    return series.conditions(any_value_of=unrelated, material=series.material.name)


def _evidence(series: Series, summary: str, *, keeps_moment: bool) -> Evidence:
    measured = {"keeps_moment": float(keeps_moment)}
    return Evidence(test="spin", summary=f"{TRIED}: {summary}", conditions=_conditions(series), measured=measured)


def _other_is_lower(series: Series, gain_ev_per_atom: float, polarised: Output) -> None:
    lower, higher = ("non-magnetic", "ferromagnetic")[:: 1 if series.is_polarised else -1]
    message = (
        f"{TRIED}: the {lower} state lies {1000 * gain_ev_per_atom:.0f} meV an atom below the {higher} one "
        f"(ferromagnetic moment {abs(polarised.moment_bohr) / series.atom_count:.2f} μB an atom)"
    )
    suggested: Parameters = {series.name("spin"): 1 if series.is_polarised else 2}
    series.failed("spin", Diagnosis(symptom="other_spin_order_lower", message=message, suggested=suggested))


def screen(series: Series, expanded: Shape) -> None:
    """A cheap first look on the pilot mesh, at the scan's largest volume, where a moment survives best."""
    if series.value("spin") != 1 or series.known("spin", _conditions(series)):
        return
    plain, polarised = series.calculate(
        [series.calculation(expanded, mesh=series.pilot_mesh, **{series.name("spin"): spins}) for spins in (1, 2)]
    )
    gain = (plain.energy_ev - polarised.energy_ev) / series.atom_count
    if _keeps_moment(series, polarised):
        if gain > DECISIVE_ON_PILOT_EV_PER_ATOM:
            _other_is_lower(series, gain, polarised)
    # A coarse mesh can miss a narrow d or f band at the Fermi level, so those elements wait for `settle`.
    elif not any(map(has_open_shell, series.material.elements)):
        series.note_evidence(_evidence(series, "the starting moment died away", keeps_moment=False))


def _compare(series: Series, point: Point, curve: Curve) -> Evidence | None:
    """Calculates the other order at the scan's lowest point. None if that order wins."""
    if series.is_polarised and not _keeps_moment(series, point.output):
        series.outcome.sufficient[series.name("spin")] = 1
        return _evidence(series, "the starting moment died away", keeps_moment=False)
    other_spins = {series.name("spin"): 1 if series.is_polarised else 2}
    (other,) = series.calculate([series.calculation(point.shape, mesh=None, **other_spins)])
    polarised = point.output if series.is_polarised else other
    if not _keeps_moment(series, polarised):
        return _evidence(series, "the starting moment died away", keeps_moment=False)
    # Each order is taken to its own minimum, by the work that its pressure would do.
    to_minimum = other.pressure_gpa**2 / (2 * curve.modulus_gpa) * GPa * point.shape.volume
    gain = curve.energy_ev - (other.energy_ev / series.atom_count - to_minimum)
    if gain > SAME_ENERGY_EV_PER_ATOM:
        _other_is_lower(series, gain, polarised)
        return None
    kept = "ferromagnetic" if series.is_polarised else "non-magnetic"
    summary = f"{kept} is lower by {-1000 * gain:.0f} meV an atom" if gain < 0 else "they agree within 1 meV an atom"
    is_local = polarised.absolute_moment_bohr / _carriers(series) > LOCAL_MOMENT_BOHR
    return _evidence(series, summary, keeps_moment=series.is_polarised or is_local)


def settle(series: Series, points: Sequence[Point], curve: Curve) -> None:
    if not series.brief.parameter("spin"):
        return
    lowest = min(points, key=lambda point: point.output.energy_ev)
    evidence = series.known("spin", _conditions(series)) or _compare(series, lowest, curve)
    if evidence:
        series.passed("spin", evidence.summary, evidence.record)
        if not evidence.record:
            series.note_evidence(evidence)
    keeps_moment = bool(evidence.measured["keeps_moment"]) if evidence else True
    if antiferromagnetism_is_likely(series.material, keeps_moment=keeps_moment):
        message = f"{series.material.formula} may well order antiferromagnetically, but matlore only {TRIED}"
        series.failed("antiferromagnetism", Diagnosis(symptom="antiferromagnetism_untried", message=message))


def judge_continuity(series: Series, points: Sequence[Point], narrower: Parameters) -> None:
    if not series.is_polarised:
        return
    moments = [point.output.absolute_moment_bohr / _carriers(series) for point in points]
    jump = float(np.abs(np.diff(moments)).max())
    detail = f"the moment changes by up to {jump:.2f} μB a magnetic atom between neighbouring volumes"
    series.judge(
        "moment", Diagnosis(symptom="moment_jumps", message=detail, suggested=narrower, excess=jump / JUMP_BOHR)
    )
