"""The recipe `formation` finds a crystal's formation energy and its height above the convex hull, in eV an atom.

Child runs of `relax` relax the crystal, each element's ground state and each competitor, all with the same settings.
pymatgen builds the hull. The cutoff, the mesh and the smearing are tested here, on the two differences themselves.
All is at 0 K and no pressure, without zero-point energy.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pymatgen.analysis.phase_diagram import PDEntry, PhaseDiagram
from pymatgen.core import Composition

from matlore.engines.parameters import Parameter
from matlore.records import Diagnosis, Parameters, Quantity
from matlore.tasks.contract import NamedInput
from matlore.tasks.convergence.series import Series
from matlore.tasks.convergence.steps import engine_tests
from matlore.tasks.convergence.study import Limit, Study, Values
from matlore.tasks.crystal_task import Crystal, crystal_task
from matlore.tasks.phases.corrections import (
    correction_per_atom,
    elements_with_u,
    fits_materials_project,
    has_learned_correction,
    require_one_level,
)
from matlore.tasks.phases.elements import ground_state, lacking_ground_state
from matlore.tasks.phases.prototypes import listed_competitors, prototypes_of
from matlore.tasks.phases.relaxed import Phase, narrowest_gap_ev, relax_elements, relax_phases
from matlore.tasks.recipes import plots
from matlore.tasks.recipes.relax import RELAX
from matlore.tasks.relaxation.from_child import REFERENCE_SETTINGS
from matlore.tasks.structures.chemistry import has_open_shell_ions
from matlore.tasks.structures.material import Material

FORMATION_ENERGY = "formation_energy"
ABOVE_HULL = "energy_above_hull"
DECOMPOSITION = "decomposition_energy"  # Against the competitors alone, so it is negative for a stable crystal.
COMPETITORS = "competitors"
MORE_COMPETITORS = Parameter(
    name="more_competitors",
    description="Which phases compete beside yours: common prototypes, the lab's own crystals, both or none.",
    default="all",
    choices=("all", "lab", "prototypes", "none"),
)
UNIT = "eV/atom"
# A fifth of the 25 meV an atom that is often taken as the edge of stability.
LIMIT = Limit(UNIT, 0.005)
# Of the lab's crystals, the hull takes this many of the latest, with up to this many atoms in the primitive cell.
MOST_FROM_LAB = 40
MOST_ATOMS_FROM_LAB = 60
# Stackings of close-packed layers differ by less than this, in eV an atom.
NEGLIGIBLE_EV = 0.005


@dataclass(frozen=True)
class Competitor:
    """A phase on the hull, and where it came from."""

    phase: Phase
    origin: str  # "element", "given", "lab" or "prototype".


def _given_materials(series: Series) -> list[Material]:
    return [material for name, material in series.input.inputs.items() if name.startswith(COMPETITORS)]


def _from_lab(series: Series, known: set[str]) -> list[Material]:
    found = series.input.lab_structures(series.material.elements)
    others = [material for material in found if material.name not in known]
    taken = [material for material in others if len(material.symbols) <= MOST_ATOMS_FROM_LAB][:MOST_FROM_LAB]
    if len(taken) < len(others):
        series.outcome.caveats.append(
            f"The hull lacks {len(others) - len(taken)} of the lab's crystals. It takes the latest {MOST_FROM_LAB} "
            f"of up to {MOST_ATOMS_FROM_LAB} atoms; give any other in --set competitors."
        )
    return taken


def _relax_competitors(series: Series) -> list[Competitor]:
    """Relax the elements, and then each other structure once."""
    elements = series.material.elements
    with_ground_state = [element for element in elements if ground_state(element)]
    competitors = [Competitor(phase, "element") for phase in relax_elements(series, with_ground_state).values()]
    known = {series.input.material.name, *(competitor.phase.material.name for competitor in competitors)}

    def add(origin: str, materials: list[Material]) -> None:
        new = {f"{origin} {material.name}": material for material in materials if material.name not in known}
        known.update(material.name for material in new.values())
        phases = relax_phases(series, new, is_optional=origin != "given")
        competitors.extend(Competitor(phase, origin) for phase in phases.values())
        if left_out := [new[name].name for name in new if name not in phases]:
            series.outcome.caveats.append(f"The hull lacks {', '.join(left_out)}, whose relaxation did not end ok.")

    add("given", _given_materials(series))
    sources = series.setting(MORE_COMPETITORS, {})
    if sources in ("all", "prototypes"):
        add("prototype", prototypes_of(elements))
    if sources in ("all", "lab"):
        add("lab", _from_lab(series, known))
    return competitors


def _references(series: Series, competitors: list[Competitor]) -> dict[str, Phase]:
    """Return the state of each element: its ground state, or a lower one that the user gave.

    One from the lab never counts, or the same request would give another value on another day.
    """
    references = {}
    for element in series.material.elements:
        states = [competitor for competitor in competitors if competitor.phase.material.elements == (element,)]
        allowed = [state.phase for state in states if state.origin in ("element", "given")]
        if not allowed:
            message = f"{lacking_ground_state([element])}".removesuffix(".")
            series.abandon("elements", Diagnosis(symptom="ground_state_unknown", message=message))
        references[element] = min(allowed, key=lambda phase: phase.relaxed_energy)
        lowest = min((state.phase for state in states), key=lambda phase: phase.relaxed_energy)
        below = references[element].relaxed_energy - lowest.relaxed_energy
        if below > NEGLIGIBLE_EV:
            series.outcome.caveats.append(
                f"At this level of theory, {lowest.label} lies {below:.3f} eV an atom below "
                f"{references[element].label}. To measure against it, give it in --set competitors."
            )
    return references


def _phase_of(entry: Any) -> Phase:
    """Return the phase that one of pymatgen's entries was made from."""
    phase: Phase = entry.attribute
    return phase


class Hull:
    """The crystal, its competitors and the convex hull of their energies."""

    def __init__(self, own: Phase, competitors: list[Competitor], references: dict[str, Phase]) -> None:
        self.own = own
        self.references = references
        self.others = [competitor.phase for competitor in competitors]
        self.corrections: dict[Phase, float] = {}  # What is added to each energy, in eV an atom.

    def _entry(self, phase: Phase) -> PDEntry:
        energy = phase.relaxed_energy + self.corrections.get(phase, 0)
        return PDEntry(Composition(phase.shares), energy, name=phase.name, attribute=phase)

    def products(self) -> dict[Phase, float]:
        """Return the lowest mixture of competitors with the crystal's composition, each with its share of the atoms."""
        diagram = PhaseDiagram([self._entry(phase) for phase in self.others])
        mixture = diagram.get_decomposition(Composition(self.own.shares))
        return {_phase_of(entry): float(share) for entry, share in mixture.items()}

    def elements_of(self, phase: Phase) -> dict[Phase, float]:
        """Return the mixture of the elements with this phase's composition."""
        return {self.references[element]: share for element, share in phase.shares.items()}

    def above(self, mixture: Mapping[Phase, float], changed: Parameters) -> float:
        """Return how far the crystal lies above a mixture, in eV an atom."""
        weights = {self.own: 1.0} | {phase: -share for phase, share in mixture.items()}
        return sum(share * (phase.energy(changed) + self.corrections.get(phase, 0)) for phase, share in weights.items())

    def table(self) -> dict[str, list[float]]:
        """Return a row for the crystal, as phase 0, and one for each competitor."""
        phases = [self.own, *self.others]
        entries = [self._entry(phase) for phase in phases]
        diagram = PhaseDiagram(entries)
        table: dict[str, list[float]] = {"phase": list(range(len(phases)))}
        for element in self.references:
            table[f"share_{element}"] = [phase.shares.get(element, 0) for phase in phases]
        table[FORMATION_ENERGY] = []
        for phase, entry in zip(phases, entries, strict=True):
            apart = sum(share * element.relaxed_energy for element, share in self.elements_of(phase).items())
            table[FORMATION_ENERGY].append(entry.energy - apart)
        table[ABOVE_HULL] = [max(float(diagram.get_e_above_hull(entry) or 0), 0) for entry in entries]
        return table


def _correct(series: Series, hull: Hull) -> None:
    """Add the scheme to the hull where it must join two levels of theory, and say what was done."""
    theory = series.input.theory
    conditions = series.outcome.conditions
    if has_learned_correction(theory):
        conditions.append("The potential has learned the Materials Project's correction of 2020, so it is included.")
    elif not fits_materials_project(theory):
        require_one_level(series, series.material.elements, *([element] for element in series.material.elements))
        conditions.append("No correction was added, as no published scheme fits these settings.")
    elif elements_with_u(theory, series.material.elements):
        hull.corrections = {phase: correction_per_atom(phase.atoms) for phase in [hull.own, *hull.others]}
        conditions.append(
            "The potential has learned its metals without a Hubbard U, and their oxides and fluorides with one. "
            "The Materials Project's correction of 2020 joins the two, and is included in all the energies."
        )
    else:
        conditions.append(
            f"Only corrected_{FORMATION_ENERGY} includes the Materials Project's correction of 2020, "
            "which brings it nearer to experiment."
        )


def _report_correction(series: Series, hull: Hull) -> None:
    if not fits_materials_project(series.input.theory):
        return
    values = series.outcome.values
    correction = correction_per_atom(hull.own.atoms)
    uncorrected = values[FORMATION_ENERGY].value - hull.corrections.get(hull.own, 0)
    values["correction"] = Quantity(value=correction, unit=UNIT)
    values[f"uncorrected_{FORMATION_ENERGY}"] = Quantity(value=uncorrected, unit=UNIT)
    values[f"corrected_{FORMATION_ENERGY}"] = Quantity(value=uncorrected + correction, unit=UNIT)


def _describe(series: Series, hull: Hull, competitors: list[Competitor], products: Mapping[Phase, float]) -> None:
    outcome = series.outcome
    states = " and ".join(phase.label for phase in hull.references.values())
    outcome.conditions.append(f"The formation energy is against {states}, at 0 K and without zero-point energy.")
    listed = [f"{number} {one.phase.label} ({one.origin})" for number, one in enumerate(competitors, 1)]
    outcome.conditions.append(f"The hull had these competitors, by their numbers in the table: {'; '.join(listed)}.")
    mixture = " + ".join(f"{share:.3g} {phase.label}" for phase, share in products.items())
    outcome.notes.append(
        f"The lowest mixture of competitors is {mixture}, by atoms. A phase that the hull lacks could only raise "
        f"{ABOVE_HULL}."
    )
    outcome.ticks = {float(number): phase.label for number, phase in enumerate([hull.own, *hull.others])}
    if series.is_dft and has_open_shell_ions(series.material):
        outcome.caveats.append(
            "The compound has open-shell ions and its element is a metal. No one Hubbard U, and no lack of one, suits "
            "both, so the formation energy may be tenths of an eV an atom from experiment."
        )


def _formation_energy(crystal: Crystal) -> None:
    series = crystal.series
    outcome = series.outcome
    competitors = _relax_competitors(series)
    hull = Hull(Phase.of_crystal(crystal), competitors, _references(series, competitors))
    _correct(series, hull)
    elements = hull.elements_of(hull.own)
    products = hull.products()

    def measure(changed: Parameters) -> Values:
        return {FORMATION_ENERGY: hull.above(elements, changed), DECOMPOSITION: hull.above(products, changed)}

    # The lab's competitors change with time, so results and evidence hold only for the same products.
    decomposition: Parameters = {"products": " ".join(sorted(phase.material.name for phase in products))}
    outcome.specific_to |= decomposition
    study = Study(series, "formation", {FORMATION_ENERGY: LIMIT, DECOMPOSITION: LIMIT}, defined_by=decomposition)
    study.run(engine_tests(series, narrowest_gap_ev(series, [hull.own, *elements, *products])), measure)
    values = measure({})
    outcome.values[FORMATION_ENERGY] = study.quantity(FORMATION_ENERGY, values[FORMATION_ENERGY], 0)
    outcome.values[ABOVE_HULL] = study.quantity(DECOMPOSITION, max(values[DECOMPOSITION], 0), 0)
    outcome.values[DECOMPOSITION] = study.quantity(DECOMPOSITION, values[DECOMPOSITION], 0)
    _report_correction(series, hull)
    outcome.table = hull.table()
    _describe(series, hull, competitors, products)


def _objection_to_competitor(competitor: Material, crystal: Material) -> str | None:
    if others := [element for element in competitor.elements if element not in crystal.elements]:
        return f"{crystal.formula} has no {others[0]}, so it cannot decompose into that. Leave it out."
    return RELAX.refusal(competitor, {} if competitor.form == "molecule" else REFERENCE_SETTINGS)


COMPETITORS_INPUT = NamedInput(
    description="the phases that compete with it, as files or formulas separated by commas",
    takes=("crystal", "monolayer", "molecule"),
    is_optional=True,
    objection=_objection_to_competitor,
    expand=listed_competitors,
)
FORMATION = crystal_task(
    name="formation",
    goal="Find the formation energy, and the energy above the convex hull",
    gives=dict.fromkeys(("formation_energy", "energy_above_hull", "decomposition_energy"), "eV/atom"),
    work=_formation_energy,
    steps=("relax each element and each competitor with the same settings", "build the hull", "test the differences"),
    parameters=(MORE_COMPETITORS,),
    phrases=("energy above hull", "energy above the hull", "enthalpy of formation", "heat of formation"),
    plot=plots.convex_hull(),
    takes=("crystal", "monolayer"),
    needs_size=False,
    relaxes_in_child=True,
    inputs={COMPETITORS: COMPETITORS_INPUT},
)
