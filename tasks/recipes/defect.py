"""The recipe `defect` finds the formation energy of a neutral vacancy, substitution or interstitial, in eV.

It is E(defect) − E(perfect) − Σ n μ, where the crystal gains n atoms of an element with the chemical potential μ. Both
supercells have the crystal's own volume and the same mesh. Each μ is the energy of an atom in the element's ground
state, which a child run relaxes, plus any shift that the user sets. Each distinct site is relaxed from starts that
break its symmetry, and the lowest end counts. A larger supercell must give the same value.
"""

import re
from dataclasses import replace

import numpy as np
from ase import Atoms
from ase.units import GPa

from matlore.engines.contract import Calculation
from matlore.engines.parameters import Parameter
from matlore.errors import MatloreError
from matlore.records import Parameters, Quantity
from matlore.tasks.convergence.steps import cutoff_tests, sampling_tests
from matlore.tasks.convergence.study import Limit, Study, Values
from matlore.tasks.crystal_task import Crystal, crystal_task
from matlore.tasks.outputs import energy_of, required
from matlore.tasks.phases.corrections import require_one_level
from matlore.tasks.phases.elements import lacking_ground_state
from matlore.tasks.phases.relaxed import Phase, relax_elements
from matlore.tasks.recipes import plots
from matlore.tasks.relaxation.minimum import least_gain_ev
from matlore.tasks.sites import point_defects
from matlore.tasks.sites.cell_size import judge_cell_size, perfect_supercell, report_defect_cell
from matlore.tasks.sites.impurity_spin import settle_local_spin
from matlore.tasks.sites.point_defects import CHARGE, DEFECT, Defect, DefectStart, read_defect
from matlore.tasks.structures.magnetic_orders import unknown_order
from matlore.tasks.structures.material import Material
from matlore.tasks.structures.supercells import SUPERCELL

NAME = "defect_formation_energy"
CHEMICAL_POTENTIALS = Parameter(
    name="chemical_potentials",
    description="Shifts from the elements' ground states, in eV, such as Cu:-0.02.",
    type="verbatim",
)
SHIFT = re.compile(r"\s*([A-Z][a-z]?)\s*[:= ]\s*([-+]?\d{1,3}(?:\.\d*)?)\s*(?:,|$)")
COSTLY_LIMIT = Limit("eV", 0.05, 0.02)
CHEAP_LIMIT = Limit("eV", 0.01, 0.01)
# The atoms relax to these forces, in eV/Å.
COSTLY_FORCE = 0.02
CHEAP_FORCE = 2e-3
SMALL_CELL: Parameters = {SUPERCELL.name: 5}  # It is enough to see the cutoff's error.
# In a larger cell, a site that lies up to this far above the lowest, in eV, could become the lowest.
CLOSE_RIVAL_EV = 0.15


def _shifts(settings: Parameters) -> dict[str, float]:
    """Read the chemical potentials, in eV from each element's ground state. Raise `MatloreError` if they are amiss."""
    written = str(settings.get(CHEMICAL_POTENTIALS.name, "")).replace("−", "-")
    if SHIFT.sub("", written):
        raise MatloreError(
            f"chemical_potentials cannot be {written!r:.60}. Give them in eV from each element's ground state, "
            "as in O:-1.5,Mg:-4."
        )
    return {element: float(shift) for element, shift in SHIFT.findall(written)}


class DefectCells:
    """The supercells of one defect in one crystal, and their formation energies."""

    def __init__(self, crystal: Crystal, defect: Defect) -> None:
        series = crystal.series
        self.crystal = crystal
        self.series = series
        self.defect = defect
        self.shifts = _shifts(series.input.settings)
        # An element that is the whole crystal is its own reservoir.
        is_host = {element: (element,) == series.material.elements for element in defect.exchanged}
        self.reservoirs = relax_elements(series, [element for element in is_host if not is_host[element]])
        self.reservoirs |= {element: Phase.of_crystal(crystal) for element in is_host if is_host[element]}

    def formation_energy(self, energy_ev: float, changed: Parameters) -> float:
        """Return the formation energy of a cell with the defect that has this total energy."""
        series = self.series
        perfect = perfect_supercell(self.crystal, changed)
        perfect_energy = energy_of(series.calculate_one(series.calculation(perfect, changed)))
        formation = energy_ev - perfect_energy
        for element, count in self.defect.exchanged.items():
            if (element,) == series.material.elements:  # From the same cell and mesh, so that their errors cancel.
                in_reservoir = perfect_energy / len(perfect)
            else:
                in_reservoir = self.reservoirs[element].energy(changed)
            formation -= count * (in_reservoir + self.shifts.get(element, 0))
        return formation

    def calculation(self, atoms: Atoms, changed: Parameters) -> Calculation:
        """Describe a calculation of a cell with the defect, in which nothing moves."""
        return self.series.calculation(atoms, changed)

    def measure_as_it_is(self, atoms: Atoms, changed: Parameters) -> Values:
        """Return the formation energy of these very atoms."""
        output = self.series.calculate_one(self.calculation(atoms, changed))
        return {NAME: self.formation_energy(energy_of(output), changed)}

    def relax(self, starts: list[DefectStart], changed: Parameters) -> list[tuple[float, Atoms]]:
        """Relax each start, and return its total energy with its atoms."""
        force_limit = COSTLY_FORCE if self.series.is_costly else CHEAP_FORCE
        perfect = perfect_supercell(self.crystal, changed)
        cells = [start.build(perfect) for start in starts]
        calculations = [replace(self.calculation(atoms, changed), force_limit=force_limit) for atoms in cells]
        ends = []
        for atoms, output in zip(cells, self.series.calculate(calculations), strict=True):
            relaxed = atoms.copy()
            relaxed.positions = required(output.positions, "positions")
            ends.append((energy_of(output), relaxed))
        return ends


def _energy_of_pressure(cells: DefectCells, relaxed: Atoms) -> float:
    """Return what the cell would gain, in eV, if its volume gave way to the defect. An endless crystal does."""
    series = cells.series
    geometry = series.outcome.geometry
    if series.is_dft or series.material.form != "crystal" or not (geometry and geometry.modulus_gpa):
        return 0
    pressure = series.calculate_one(cells.calculation(relaxed, {})).pressure_gpa - cells.crystal.output.pressure_gpa
    return float(pressure**2 / (2 * geometry.modulus_gpa) * GPa * relaxed.get_volume())


def _close_rivals(starts: list[DefectStart], energies: list[float], same_ev: float) -> list[DefectStart]:
    """Return one start for each distinct end that lies near the lowest."""
    rivals: dict[float, DefectStart] = {}
    for start, energy in zip(starts, energies, strict=True):
        is_new = all(abs(energy - other) > same_ev for other in rivals)
        if energy < min(energies) + CLOSE_RIVAL_EV and (is_new or energy == min(energies)):
            rivals = {other: rival for other, rival in rivals.items() if abs(energy - other) > same_ev}
            rivals[energy] = start
    return list(rivals.values())


def _describe(cells: DefectCells, starts: list[DefectStart], formation_energies: list[float]) -> None:
    outcome = cells.series.outcome
    by_site: dict[str, float] = {}
    for start, energy in zip(starts, formation_energies, strict=True):
        by_site[start.site] = min(energy, by_site.get(start.site, energy))
    outcome.table = {"site": list(range(1, len(by_site) + 1)), NAME: list(by_site.values())}
    outcome.ticks = {float(number): site for number, site in enumerate(by_site, 1)}
    if len(by_site) > 1:
        listed = "; ".join(f"{number} {site}: {by_site[site]:.3f} eV" for number, site in enumerate(by_site, 1))
        outcome.notes.append(f"It is the lowest of these sites, each named for where it started: {listed}.")
    outcome.conditions.append(
        f"The neutral defect {cells.defect} was relaxed from {len(starts)} starts with broken symmetry, in a supercell "
        f"of {len(perfect_supercell(cells.crystal, {}))} sites at the crystal's own volume."
    )
    for element, reservoir in cells.reservoirs.items():
        shift = cells.shifts.get(element, 0)
        shifted = f", shifted by {shift:+g} eV" if shift else f", which is the {element}-rich limit"
        outcome.conditions.append(f"The chemical potential of {element} is its energy in {reservoir.label}{shifted}.")
        energy = reservoir.relaxed_energy + shift
        outcome.values[f"chemical_potential_{element}"] = Quantity(value=energy, unit="eV")


def _defect_of(material: Material, settings: Parameters) -> Defect:
    return read_defect(settings.get(DEFECT.name, f"V_{material.elements[0]}"))


def _formation_energy(crystal: Crystal) -> None:
    series = crystal.series
    defect = _defect_of(series.material, series.input.settings)
    host = set(series.material.elements)
    require_one_level(series, host, host | defect.exchanged.keys(), *([element] for element in defect.exchanged))
    cells = DefectCells(crystal, defect)
    starts = point_defects.starts_of(crystal, defect)
    limit = COSTLY_LIMIT if series.is_costly else CHEAP_LIMIT
    study = Study(series, "defect", {NAME: limit}, defined_by={DEFECT.name: str(defect)})

    def measure_unrelaxed(changed: Parameters) -> Values:
        return cells.measure_as_it_is(starts[0].build(perfect_supercell(crystal, changed)), changed)

    study.run(cutoff_tests(series, cheap=SMALL_CELL), measure_unrelaxed)
    ends = cells.relax(starts, {})
    energies = [energy for energy, _ in ends]
    energy, relaxed = ends[int(np.argmin(energies))]
    spread = max(energies) - energy
    series.passed("minimum", f"of {len(starts)} starts the lowest counts, and the highest ends {spread:.3f} eV above")
    settle_local_spin(series, cells.calculation(relaxed, {}), energy, "defect")
    lowest = cells.formation_energy(energy, {})

    def measure_in_place(changed: Parameters) -> Values:
        return cells.measure_as_it_is(relaxed, changed) if changed else {NAME: lowest}

    def measure_anew(changed: Parameters) -> Values:
        rivals = _close_rivals(starts, energies, 5 * least_gain_ev(series))
        return {NAME: cells.formation_energy(min(energy for energy, _ in cells.relax(rivals, changed)), changed)}

    # A defect may have states in the crystal's gap, so the smearing is tested as for a metal.
    study.run(sampling_tests(series, None if crystal.output.gap_ev is None else 0), measure_in_place)
    judge_cell_size(study, crystal, measure_anew)
    # Two supercells of different shapes can agree by chance, so the cell's pressure gives a second estimate.
    tested = study.quantity(NAME, lowest)
    uncertainty = max(tested.uncertainty or 0, _energy_of_pressure(cells, relaxed))
    series.outcome.values[NAME] = tested.model_copy(update={"uncertainty": uncertainty})
    report_defect_cell(series, perfect_supercell(crystal, {}), relaxed)
    _describe(cells, starts, [lowest + other - energy for other in energies])


def _objection(material: Material, pins: Parameters) -> str | None:
    if DEFECT.name not in pins and len(material.elements) > 1:
        return f"it needs a defect. Add one, as in --set defect=V_{material.elements[-1]}."
    defect = _defect_of(material, pins)
    if others := sorted(_shifts(pins).keys() - {*material.elements, *defect.exchanged}):
        return f"neither it nor the defect has {others[0]}. Leave that out of chemical_potentials."
    from_outside = [element for element in defect.exchanged if (element,) != material.elements]
    return (
        point_defects.objection_to_defect(defect, material, pins)
        or lacking_ground_state(from_outside)
        or unknown_order(material, pins)
    )


DEFECT_TASK = replace(
    crystal_task(
        name="defect",
        goal="Find the formation energy of a vacancy, a substitution or an interstitial",
        gives={NAME: "eV"},
        work=_formation_energy,
        steps=("relax each element's ground state", "relax the defect on each distinct site", "test a larger cell"),
        parameters=(DEFECT, CHEMICAL_POTENTIALS, CHARGE, SUPERCELL),
        phrases=("defect formation energy", "defect energy"),
        plot=plots.bars(NAME, "formation energy (eV)"),
        objection=_objection,
        takes=("crystal", "monolayer"),
        relaxes_in_child=True,
    ),
    added_elements=point_defects.added_elements,
)
