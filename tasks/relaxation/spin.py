"""These functions settle by energy whether a crystal is non-magnetic, ferromagnetic or antiferromagnetic."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from matlore.engines.contract import Mesh, Output
from matlore.engines.symptoms import CalculationFailed
from matlore.records import Diagnosis, Evidence, Parameters
from matlore.tasks.convergence.series import POLARISED, UNPOLARISED, Series
from matlore.tasks.outputs import states_at_fermi
from matlore.tasks.relaxation.birch_murnaghan import Curve
from matlore.tasks.relaxation.spin_states import (
    DECISIVE_ON_PILOT_EV_PER_ATOM,
    FERROMAGNETIC,
    NO_MOMENT_BOHR,
    NON_MAGNETIC,
    SAME_ENERGY_EV_PER_ATOM,
    calculation_on_pilot,
    common_start,
    compare_orders,
    energy_at_minimum,
    keeps_moment,
    local_moment,
    may_be_high_spin,
    order_conditions,
    spin_conditions,
    volume_of,
)
from matlore.tasks.relaxation.symmetric import Point, Shape
from matlore.tasks.structures.chemistry import antiferromagnetism_is_likely, has_open_shell
from matlore.tasks.structures.magnetic_orders import ORDER, antiferromagnetic_orders
from matlore.tasks.structures.material import Material

# A smaller moment that gains no energy is a nearly magnetic metal's, and no sign of moments that could order otherwise.
LOCAL_MOMENT_BOHR = 0.5
# A moment forms once the states at the Fermi level, for an eV and one spin, times the exchange integral reach 1. That
# integral is at most 2.3 eV in any element, and under 0.8 eV in an open d shell (Janak, Phys. Rev. B 16, 255).
FEW_STATES_IN_CELL = 0.35
FEW_STATES_ON_OPEN_SHELL = 1.0
EXPANSION = 1.06  # Of the volume. A moment survives best in an expanded cell.
TRIED = f"tried {NON_MAGNETIC} and {FERROMAGNETIC}"
NO_ORDER_TRIED = "The magnetic order was chosen to be plain, so no antiferromagnetic one was tried."
MOMENT_DIED = "the starting moment died away"


def require_for_order(series: Series) -> None:
    """End the attempt if it has a magnetic order, by name or by the structure's moments, and runs without spin."""
    material = series.material
    has_order = bool(material.spins) or material.has_moments
    if has_order and series.input.parameter("spin") and not series.is_polarised:
        suggested: Parameters = {series.name("spin"): POLARISED}
        message = "the structure has initial moments" if material.has_moments else f"it is {series.order}"
        series.abandon("spin", Diagnosis(symptom="order_needs_spin", message=message, suggested=suggested))


def _is_moment_likely(series: Series) -> bool:
    """Tell whether a moment is likely enough to be looked for before anything else is paid for."""
    material = series.material
    return material.form != "crystal" or may_be_high_spin(material.elements) or series.input.forecast.is_spin_likely


def screen(series: Series, expanded: Shape, mesh: Mesh | None = None) -> None:
    """Take a cheap first look for a moment, on the pilot mesh and in an expanded cell, where it survives best."""
    if series.value("spin") != UNPOLARISED or series.material.spins or not _is_moment_likely(series):
        return
    mesh = mesh or series.meshes.pilot
    if series.evidence.find("spin", spin_conditions(series)):
        return
    without_spin = series.calculation_at(expanded, {series.name("spin"): UNPOLARISED}, mesh)
    with_spin = series.calculation_at(expanded, {series.name("spin"): POLARISED}, mesh)
    try:
        unpolarised, polarised = series.calculate([without_spin, with_spin])
    except CalculationFailed as failure:
        series.calculate_one(without_spin)  # If this is the one that failed, it fails again here.
        if failure.diagnosis.symptom != "scf_stalled":
            raise
        return  # At a guessed size a moment may be on the verge of dying, which no solver settles. `settle` decides.

    if keeps_moment(series, polarised):
        gain = (unpolarised.energy_ev - polarised.energy_ev) / series.atom_count
        if gain > DECISIVE_ON_PILOT_EV_PER_ATOM:
            _fail_for_other_state(series, gain, polarised)
    elif not any(map(has_open_shell, series.material.elements)):
        # A coarse mesh can miss a narrow d or f band at the Fermi level, so those elements wait for `settle`.
        series.evidence.keep(_spin_evidence(series, expanded, MOMENT_DIED, has_moment=False))


def settle(series: Series, lowest: Point, curve: Curve, *, tries_every_order: bool = False) -> None:
    """Check that no other magnetic state is lower at this point. `curve` tells what relaxing its volume would gain.

    Antiferromagnetic orders are tried where they are likely, or with `tries_every_order` for any open d or f shell.
    """
    if not series.input.parameter("spin"):
        return
    material = series.input.material
    if material.has_moments:
        _keep_given_moments(series, lowest.output)
        return
    is_order_chosen = ORDER.name in series.input.pinned and ORDER.name in series.input.settings
    if is_order_chosen and series.material.spins:
        _keep_chosen_order(series, lowest.output)
        return
    is_moment_unlikely = False
    if not series.material.spins:
        has_moment = _settle_ferromagnetism(series, lowest, curve)
        is_asked_for = tries_every_order and any(map(has_open_shell, material.elements))
        if is_order_chosen:
            series.outcome.conditions.append(NO_ORDER_TRIED)
            return
        if not (is_asked_for or _may_be_antiferromagnetic(material, has_moment=has_moment)):
            return
        is_moment_unlikely = not (has_moment or is_asked_for or may_be_high_spin(material.elements))
    _settle_order(series, lowest, curve, is_moment_unlikely=is_moment_unlikely)


def settle_in_fixed_cell(series: Series, point: Point, *, tries_every_order: bool = False) -> None:
    """Do as `settle`, but compare the states in this very cell, so that no pressure may lower one."""
    rigid = Curve(point.shape.volume, math.inf, energy_ev=point.output.energy_ev / series.atom_count)
    settle(series, point, rigid, tries_every_order=tries_every_order)


def _keep_given_moments(series: Series, output: Output) -> None:
    """Pass the check without a test. The user chose where the moments start, so no other order replaces theirs."""
    if keeps_moment(series, output):
        ending = f"the absolute moment is {output.absolute_moment_bohr / series.atom_count:.2f} μB an atom"
    else:
        ending = "they died away"
    series.passed("spin", f"it started from the structure's own moments, and {ending}")
    series.outcome.conditions.append(
        f"The calculation started from the structure's own magnetic moments, and {ending}. No other order was tried."
    )


def _keep_chosen_order(series: Series, output: Output) -> None:
    """Pass the check without a search, as the user has named the order."""
    ending = "its moments survived" if keeps_moment(series, output) else "its moments died away"
    net_moment = abs(output.moment_bohr) / series.atom_count
    if net_moment > NO_MOMENT_BOHR:
        ending = f"it ended with a net moment of {net_moment:.2f} μB an atom"
    series.passed("spin", f"it started from the pinned order {series.order}, and {ending}")
    series.outcome.conditions.append(f"The magnetic order {series.order} was chosen, and {ending}. No other was tried.")


def _settle_ferromagnetism(series: Series, point: Point, curve: Curve) -> bool:
    """Judge the non-magnetic state against the ferromagnetic one, and tell whether the atoms may carry a moment."""
    evidence = series.evidence.find("spin", spin_conditions(series), volume_of(series, point.shape))
    if evidence is None:
        evidence = _rule_out_cheaply(series, point)
    if evidence is None:
        evidence = _compare_with_other_state(series, point, curve)
    if evidence is None:
        return True
    series.evidence.accept(evidence, evidence.summary)
    return bool(evidence.measured["keeps_moment"])


def _rule_out_cheaply(series: Series, point: Point) -> Evidence | None:
    """Return evidence that a crystal has no moment, without a calculation with spin on the real mesh. None if in doubt.

    A moment needs many states at the Fermi level (Stoner), unless an atom can jump to a high spin.
    """
    material = series.material
    parameters = series.input.parameters
    has_own_physics = any(
        parameters[name].parameter_class == "model" and value != parameters[name].start
        for name, value in series.settings.items()
    )
    if material.form != "crystal" or has_own_physics or may_be_high_spin(material.elements):
        return None
    states = states_at_fermi(point.output)
    if states is not None and states < FEW_STATES_IN_CELL:
        summary = f"no moment can form, as the cell has only {states:.2f} states an eV and spin at the Fermi level"
        return _spin_evidence(series, point.shape, "", has_moment=False).model_copy(update={"summary": summary})

    open_shells = Counter(filter(has_open_shell, material.symbols))
    if open_shells and (states is None or states >= FEW_STATES_ON_OPEN_SHELL * min(open_shells.values())):
        return None  # A coarse mesh can miss a narrow d band at the Fermi level.
    expanded = replace(point.shape, volume=point.shape.volume * EXPANSION)
    with_spin = series.calculation_at(expanded, {series.name("spin"): POLARISED}, series.meshes.pilot)
    try:
        if keeps_moment(series, series.calculate_one(with_spin)):
            return None
    except CalculationFailed as failure:
        if failure.diagnosis.symptom != "scf_stalled":
            raise
        return None
    return _spin_evidence(series, expanded, f"{MOMENT_DIED}, on a coarse mesh in an expanded cell", has_moment=False)


def _other_spin(series: Series) -> Parameters:
    return {series.name("spin"): UNPOLARISED if series.is_polarised else POLARISED}


def _compare_with_other_state(series: Series, point: Point, curve: Curve) -> Evidence | None:
    """Calculate the point with the other spin setting. If that is lower, fail the check and return None."""
    if series.is_polarised and not keeps_moment(series, point.output):
        series.outcome.sufficient[series.name("spin")] = UNPOLARISED
        return _spin_evidence(series, point.shape, MOMENT_DIED, has_moment=False)
    other = series.calculate_one(series.calculation_at(point.shape, _other_spin(series)))
    polarised = point.output if series.is_polarised else other
    if not keeps_moment(series, polarised):
        return _spin_evidence(series, point.shape, MOMENT_DIED, has_moment=False)

    gain = curve.energy_ev - energy_at_minimum(other, series.atom_count, curve)
    if gain > SAME_ENERGY_EV_PER_ATOM:
        _fail_for_other_state(series, gain, polarised)
        return None
    if gain < 0:
        present = FERROMAGNETIC if series.is_polarised else NON_MAGNETIC
        summary = f"{present} is lower by {-1000 * gain:.0f} meV an atom"
    else:
        summary = "they agree within 1 meV an atom"
    has_moment = series.is_polarised or local_moment(series, polarised) > LOCAL_MOMENT_BOHR
    return _spin_evidence(series, point.shape, summary, has_moment=has_moment)


def _spin_evidence(series: Series, shape: Shape, summary: str, *, has_moment: bool) -> Evidence:
    volume = volume_of(series, shape)
    return Evidence(
        test="spin",
        summary=f"{TRIED}: {summary}",
        conditions=spin_conditions(series),
        measured={"keeps_moment": float(has_moment)},
        volumes=(volume, volume),
    )


def _fail_for_other_state(series: Series, gain_ev_per_atom: float, polarised: Output) -> None:
    present = FERROMAGNETIC if series.is_polarised else NON_MAGNETIC
    other = NON_MAGNETIC if series.is_polarised else FERROMAGNETIC
    message = (
        f"{TRIED}: the {other} state lies {1000 * gain_ev_per_atom:.0f} meV an atom below the {present} one "
        f"(ferromagnetic moment {abs(polarised.moment_bohr) / series.atom_count:.2f} μB an atom)"
    )
    series.failed("spin", Diagnosis(symptom="other_spin_order_lower", message=message, suggested=_other_spin(series)))


def _may_be_antiferromagnetic(material: Material, *, has_moment: bool) -> bool:
    """Tell whether antiferromagnetic orders are worth trying.

    A moment alone is no sign of one in a molecule or a slab, or in cobalt or nickel with a defect.
    """
    if material.form == "crystal":
        is_ferromagnet = material.elements in (("Co",), ("Ni",))
        return not is_ferromagnet and antiferromagnetism_is_likely(material, keeps_moment=has_moment)
    return material.elements not in (("Fe",), ("O",)) and antiferromagnetism_is_likely(material, keeps_moment=False)


def _rule_out_orders_cheaply(series: Series, point: Point, curve: Curve, orders: Sequence[str]) -> Evidence | None:
    """Return evidence that no order keeps its moments, even in an expanded cell. None if one does, or in doubt."""
    expanded = replace(point, shape=replace(point.shape, volume=point.shape.volume * EXPANSION))
    start = common_start(series, expanded, curve)
    try:
        outputs = series.calculate([calculation_on_pilot(series, start, order, order) for order in orders])
    except CalculationFailed as failure:
        if failure.diagnosis.symptom != "scf_stalled":
            raise
        return None
    if any(keeps_moment(series, output) for output in outputs):
        return None
    volume = volume_of(series, point.shape)
    return Evidence(
        test="orders",
        summary="the moments of each antiferromagnetic order died away, on a coarse mesh in an expanded cell",
        conditions=order_conditions(series),
        measured={NON_MAGNETIC: 0.0},
        volumes=(volume, volume),
    )


def _settle_order(series: Series, point: Point, curve: Curve, *, is_moment_unlikely: bool) -> None:
    """Judge the present state against the antiferromagnetic orders that fit the cell."""
    material = series.input.material
    orders = antiferromagnetic_orders(material)
    if not orders:
        has_nothing_to_oppose = material.form == "molecule" and sum(map(has_open_shell, material.symbols)) < 2
        if not has_nothing_to_oppose:
            message = f"{material.formula} may well order antiferromagnetically, but that cannot be tried in its cell"
            series.failed("orders", Diagnosis(symptom="antiferromagnetism_untried", message=message))
        return
    evidence = series.evidence.find("orders", order_conditions(series), volume_of(series, point.shape))
    if evidence is None and is_moment_unlikely and material.form == "crystal":
        evidence = _rule_out_orders_cheaply(series, point, curve, orders)
    if evidence is None:
        evidence = compare_orders(series, point, curve, orders)
    if evidence:
        series.evidence.accept(evidence, evidence.summary)
    series.outcome.notes.append(
        f"Of antiferromagnetic orders, {len(orders)} collinear ones in at most a doubled cell were tried."
    )
