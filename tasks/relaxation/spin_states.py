"""These functions measure magnetic states: the moments of one, and the energies of several orders side by side."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from ase.units import GPa
from pymatgen.core import Element

from matlore.engines.contract import Calculation, Output
from matlore.engines.symptoms import CalculationFailed
from matlore.records import Diagnosis, Evidence, Parameters, digest
from matlore.tasks.convergence.meshes import PILOT_SPACING_PER_BOHR, SPACING_STEP
from matlore.tasks.convergence.series import POLARISED, UNPOLARISED, Series
from matlore.tasks.relaxation.birch_murnaghan import Curve
from matlore.tasks.relaxation.symmetric import Point, Shape, volume_per_atom
from matlore.tasks.structures.chemistry import has_f_shell, has_open_shell, starting_moments
from matlore.tasks.structures.magnetic_orders import ORDER, PLAIN, ordered
from matlore.tasks.structures.material import Material
from matlore.text import joined_with_and

# A starting moment that dies leaves less than this on each atom that could carry one.
NO_MOMENT_BOHR = 0.05
# The meshes of two cells may make the net moment of one state differ by this share.
SAME_MOMENT_SHARE = 0.05
# Converged DFT does not tell apart orders that are closer than this, so the present one stays.
SAME_ENERGY_EV_PER_ATOM = 0.001
# The meshes of two cells may make their energies differ by this much.
CLOSE_EV_PER_ATOM = 0.015
# The pilot mesh gets a difference between two orders wrong by less than this.
DECISIVE_ON_PILOT_EV_PER_ATOM = 0.04
# These, and the elements with an open f shell, can have a large moment although the state without spin looks stable.
HIGH_SPIN_3D = ("V", "Cr", "Mn", "Fe", "Co", "Ni")
NON_MAGNETIC = "non-magnetic"
FERROMAGNETIC = "ferromagnetic"
# The states that fit the plain cell. Any other is named by its antiferromagnetic order.
SIMPLE_STATES = (NON_MAGNETIC, FERROMAGNETIC)


def may_be_high_spin(elements: Sequence[str]) -> bool:
    """Tell whether any of the elements has a late 3d or an open f shell."""
    return any(element in HIGH_SPIN_3D or has_f_shell(Element(element)) for element in elements)


def local_moment(series: Series, output: Output) -> float:
    """Return the absolute moment in μB for each atom that could carry one, in a cell of any size."""
    symbols = series.material.symbols
    carriers_in_working_cell = max(sum(map(has_open_shell, symbols)), 1)
    carriers = carriers_in_working_cell * len(output.forces_ev_per_angstrom) / len(symbols)
    return output.absolute_moment_bohr / carriers


def keeps_moment(series: Series, output: Output) -> bool:
    """Tell whether the starting moment has survived the SCF."""
    return local_moment(series, output) > NO_MOMENT_BOHR


def energy_at_minimum(output: Output, atom_count: int, curve: Curve) -> float:
    """Return a state's energy in eV an atom, less the work that its pressure would do on a crystal of this curve."""
    work = output.pressure_gpa**2 / (2 * curve.modulus_gpa) * GPa * curve.volume
    return output.energy_ev / atom_count - float(work)


def volume_of(series: Series, shape: Shape) -> float:
    """Return the volume of the working cell in this shape, in Å^3 an atom."""
    return volume_per_atom(series.relaxer.atoms(shape))


def spin_conditions(series: Series) -> Parameters:
    """Return the conditions under which evidence about the spin holds. Cutoff and mesh have tests of their own."""
    return series.evidence.conditions(ignoring=[*series.names("cutoff", "mesh"), "kpts"])


def order_conditions(series: Series) -> Parameters:
    """Return the conditions under which evidence about antiferromagnetic orders holds.

    An order's label goes by the working cell's axes and the order of its atoms, which may differ between files.
    """
    material = series.input.material
    if len(material.symbols) == 1 and not material.is_as_given:
        return spin_conditions(series)
    # Adding 0 turns -0.0 into 0.0, whose digest is another.
    cell = np.round(np.array(material.cell) / np.cbrt(material.volume_per_atom), 1) + 0
    positions = np.round(material.fractional_positions, 1) + 0
    return spin_conditions(series) | {"frame": digest([material.symbols, cell.tolist(), positions.tolist()])}


def compare_orders(series: Series, point: Point, curve: Curve, orders: Sequence[str]) -> Evidence | None:
    """Calculate the simple states and these orders. If another than the present one is lowest, fail and return None."""
    candidates = list(orders)
    if series.material.spins and series.order not in candidates:
        candidates.append(series.order)
    start = common_start(series, point, curve)
    ruled_out = _ruled_out_on_pilot(series, start, candidates, curve)
    energies = _state_energies(series, start, [order for order in candidates if order not in ruled_out], curve)
    ranked = sorted(energies, key=energies.__getitem__)
    best = ranked[0]
    above_best_mev = {state: 1000 * (energies[state] - energies[best]) for state in ranked}
    listed = ", ".join(f"{state} {mev:.0f}" for state, mev in above_best_mev.items())
    summary = f"in meV an atom above the lowest: {listed}"
    if ruled_out:
        summary += "; on a coarse mesh: " + ", ".join(f"{order} {1000 * ev:.0f}" for order, ev in ruled_out.items())
    if lost := [order for order in candidates if order not in energies and order not in ruled_out]:
        summary += f"; the moments of {joined_with_and(lost)} died away or turned parallel"

    present = _present_state(series)
    if present in energies:
        present_energy = energies[present]
    elif series.material.spins:
        present_energy = math.inf  # The order has turned parallel, so another state must replace it.
    else:
        present_energy = energies[NON_MAGNETIC]  # The ferromagnet's moments have died.
    if present_energy - energies[best] <= SAME_ENERGY_EV_PER_ATOM:
        volume = volume_of(series, point.shape)
        return Evidence(
            test="orders",
            summary=summary,
            conditions=order_conditions(series),
            measured=above_best_mev,
            volumes=(volume, volume),
        )
    correction: Parameters = {series.name("spin"): _spin_setting(best), ORDER.name: best if best in orders else PLAIN}
    series.failed("orders", Diagnosis(symptom="other_spin_order_lower", message=summary, corrections=[correction]))
    return None


def _present_state(series: Series) -> str:
    if series.material.spins:
        return series.order
    return FERROMAGNETIC if series.is_polarised else NON_MAGNETIC


def _spin_setting(state: str) -> int:
    return UNPOLARISED if state == NON_MAGNETIC else POLARISED


def common_start(series: Series, point: Point, curve: Curve) -> Material:
    """Return the crystal, without an order, in whose geometry all states are compared."""
    material = series.input.material
    is_in_given_cell = material.is_as_given and len(material.symbols) == series.atom_count
    if is_in_given_cell or not series.material.spins:
        relaxed = series.relaxer.atoms(point.shape)
        return material.with_cell(relaxed.cell.array, relaxed.get_scaled_positions())
    if material.form == "crystal":
        # All start from the plain crystal, so that none has had the advantage of relaxing.
        return material.with_cell(material.usual_cell(curve.volume).array)
    return material


def _calculation(series: Series, start: Material, state: str, cell_of: str) -> Calculation:
    """Describe a calculation of one state in the cell of the order `cell_of`, on a mesh of the series' spacing."""
    material = ordered(start, cell_of)
    atoms = material.atoms()
    atoms.set_initial_magnetic_moments(None)
    if state != NON_MAGNETIC:
        spins = () if state == FERROMAGNETIC else material.spins
        atoms.set_initial_magnetic_moments(starting_moments(atoms, spins))
    is_working_cell = not (material.spins or series.material.spins)
    mesh = series.meshes.present if is_working_cell else series.meshes.for_material(material)
    return Calculation(atoms, series.settings | {series.name("spin"): _spin_setting(state)}, mesh, is_test=True)


def calculation_on_pilot(series: Series, start: Material, state: str, cell_of: str) -> Calculation:
    """Describe a calculation of one state in the cell of the order `cell_of`, on that cell's coarse pilot mesh."""
    mesh = series.meshes.pilot_for(ordered(start, cell_of))
    return replace(_calculation(series, start, state, cell_of), mesh=mesh)


def _has_turned_parallel(series: Series, output: Output, ferromagnet: Output) -> bool:
    """Tell whether an order has ended with the net moment of the ferromagnet. Its energy is then the ferromagnet's."""
    net_moment = abs(output.moment_bohr) / len(output.forces_ev_per_angstrom)
    of_ferromagnet = abs(ferromagnet.moment_bohr) / len(ferromagnet.forces_ev_per_angstrom)
    return keeps_moment(series, ferromagnet) and abs(net_moment - of_ferromagnet) < SAME_MOMENT_SHARE * of_ferromagnet


def _energies(series: Series, calculations: Mapping[str, Calculation], curve: Curve) -> dict[str, float]:
    """Run each state's calculation, and return its energy at its own minimum.

    A state is left out if its moments died, or if they turned parallel.
    """
    outputs = dict(zip(calculations, series.calculate(list(calculations.values())), strict=True))
    energies = {}
    for state, output in outputs.items():
        if state not in SIMPLE_STATES and _has_turned_parallel(series, output, outputs[FERROMAGNETIC]):
            continue
        if state in (NON_MAGNETIC, series.order) or keeps_moment(series, output):
            energies[state] = energy_at_minimum(output, len(calculations[state].atoms), curve)
    return energies


def _ruled_out_on_pilot(series: Series, start: Material, orders: Sequence[str], curve: Curve) -> dict[str, float]:
    """Return the orders that a coarse mesh puts far above the lowest state, each with how far, in eV an atom."""
    if series.meshes.spacing_per_bohr * SPACING_STEP**2 > PILOT_SPACING_PER_BOHR:  # It would save too little.
        return {}
    cells = dict.fromkeys(SIMPLE_STATES, PLAIN) | {order: order for order in orders}
    calculations = [calculation_on_pilot(series, start, state, cell_of) for state, cell_of in cells.items()]
    try:
        outputs = series.calculate(calculations)
    except CalculationFailed as failure:
        if failure.diagnosis.symptom != "scf_stalled":
            raise
        return {}  # An SCF is harder on a coarse mesh. The real one decides.
    energies = {
        state: energy_at_minimum(output, len(calculation.atoms), curve)
        for state, calculation, output in zip(cells, calculations, outputs, strict=True)
    }
    above_lowest = {order: energies[order] - min(energies.values()) for order in orders if order != series.order}
    return {order: above for order, above in above_lowest.items() if above > DECISIVE_ON_PILOT_EV_PER_ATOM}


def _state_energies(series: Series, start: Material, orders: Sequence[str], curve: Curve) -> dict[str, float]:
    """Return the energy of the simple states and of these orders, in eV an atom."""
    calculations = {state: _calculation(series, start, state, PLAIN) for state in SIMPLE_STATES}
    calculations |= {order: _calculation(series, start, order, order) for order in orders}
    energies = _energies(series, calculations, curve)

    # Two cells have two meshes. Where that could decide, a simple state is calculated in the larger cell too.
    reference = min((state for state in SIMPLE_STATES if state in energies), key=energies.__getitem__)
    lowest = min(energies.values())
    contenders = [order for order in orders if energies.get(order, math.inf) < lowest + CLOSE_EV_PER_ATOM]
    for order in contenders:
        distances = [abs(energies[order] - energy) for state, energy in energies.items() if state != order]
        if min(distances) >= CLOSE_EV_PER_ATOM:
            continue
        in_larger_cell = _energies(series, {reference: _calculation(series, start, reference, order)}, curve)
        if reference in in_larger_cell:
            energies[order] += energies[reference] - in_larger_cell[reference]
    return energies
