"""The recipe `voltage` finds the average voltage of an electrode against its ion's metal, in V.

The structure is the discharged one, such as LiCoO2. Taking n ions of charge z out of it gives
V = (E(charged) + n E(metal) − E(discharged)) / (n z). Child runs of `relax` relax all three with the same settings,
and each settles its own spin. Where ions remain, several of their arrangements are relaxed, and the lowest counts.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from ase.units import C, mol
from pymatgen.core import Element

from matlore.engines.parameters import Parameter
from matlore.errors import MatloreError
from matlore.records import Diagnosis, Parameters, Quantity
from matlore.tasks.contract import NamedInput
from matlore.tasks.convergence.series import Series
from matlore.tasks.convergence.steps import engine_tests
from matlore.tasks.convergence.study import Limit, Study, Values
from matlore.tasks.crystal_task import Crystal, crystal_task
from matlore.tasks.phases.corrections import require_one_level
from matlore.tasks.phases.elements import lacking_ground_state
from matlore.tasks.phases.orderings import cells_needed, partly_emptied
from matlore.tasks.phases.relaxed import Phase, narrowest_gap_ev, relax_elements, relax_phases
from matlore.tasks.recipes import plots
from matlore.tasks.recipes.relax import RELAX
from matlore.tasks.relaxation.from_child import REFERENCE_SETTINGS
from matlore.tasks.relaxation.symmetric import volume_per_atom
from matlore.tasks.structures.bonding import METALS
from matlore.tasks.structures.loading import load_material
from matlore.tasks.structures.magnetic_orders import unknown_order
from matlore.tasks.structures.material import Material

ION = Parameter(name="ion", description="The element that leaves the electrode, such as Li.")
ION_CHARGE = Parameter(
    name="ion_charge", description="The electrons that each ion carries.", type="integer", bounds=(1, 4)
)
EXTRACTED = Parameter(
    name="extracted",
    description="The shares of the ions that are taken out, such as 0.5,1.",
    type="verbatim",
    default="1",
)
CHARGED = "charged"
LIMIT = Limit("V", 0.02)
# Without `ion`, it is the first of these that the structure has.
USUAL_IONS = ("Li", "Na", "K", "Mg", "Ca", "Zn", "Al")
# How many arrangements of the remaining ions are relaxed, on DFT and on a potential.
DFT_ORDERINGS = 4
POTENTIAL_ORDERINGS = 12
MOST_CELLS = 4
MOST_STEPS = 8
LARGEST_DENOMINATOR = 24
# Intercalation hosts breathe by up to about this much, in percent. Beyond it the framework has given way.
LARGE_VOLUME_CHANGE = 25
# It turns electrons for each atomic mass unit into mAh/g.
CAPACITY_MAH_PER_GRAM = mol / C / 3.6


@dataclass(frozen=True)
class ChargeState:
    """The host with some of its ions. Amounts are for each atom of the host, which is all but the ions."""

    phase: Phase
    ion: str

    @property
    def ions(self) -> float:
        """The number of ions."""
        share = self.phase.shares.get(self.ion, 0)
        return share / (1 - share)

    @property
    def volume(self) -> float:
        """The volume, in Å^3."""
        return volume_per_atom(self.phase.atoms) * (1 + self.ions)

    def energy_above_metal(self, metal: Phase, changed: Parameters) -> float:
        """Return the energy less that of its ions as metal, in eV."""
        return self.phase.energy(changed) * (1 + self.ions) - self.ions * metal.energy(changed)


def _ion_of(material: Material, settings: Parameters) -> str:
    usual = next((ion for ion in USUAL_IONS if ion in material.elements), USUAL_IONS[0])
    return str(settings.get(ION.name, usual)).capitalize()


def _shares_extracted(settings: Parameters) -> list[Fraction]:
    """Read `extracted`, as in 0.5,1 or 1/3. Raise `MatloreError` for anything else."""
    written = str(settings.get(EXTRACTED.name, EXTRACTED.default))
    try:
        numbers = [part.partition("/") for part in written.split(",")]
        shares = {Fraction(float(top) / float(bottom or 1)) for top, _, bottom in numbers}
    except (ValueError, ArithmeticError):
        shares = set()
    simple = {share.limit_denominator(LARGEST_DENOMINATOR) for share in shares}
    if not 0 < len(simple) <= MOST_STEPS or min(simple) <= 0 or max(shares) > 1:
        raise MatloreError(
            f"extracted cannot be {written!r:.60}. Give up to {MOST_STEPS} shares of the ions, as in 0.5 or 1/3,2/3,1."
        )
    return sorted(simple)


def _lowest_arrangement(crystal: Crystal, ion: str, share: Fraction) -> ChargeState:
    """Take this share of the ions out in each distinct way, and return the cell that relaxes lowest."""
    series = crystal.series
    atoms = crystal.atoms.copy()
    if not series.material.has_moments:  # These are matlore's own, and the charged cell must settle its spin anew.
        atoms.set_initial_magnetic_moments(None)
    cells = partly_emptied(atoms, ion, share)
    tried = cells[: DFT_ORDERINGS if series.is_dft else POTENTIAL_ORDERINGS]
    materials = {f"{share} extracted {number}": load_material(cell) for number, cell in enumerate(tried, 1)}
    if any(material.kind != series.material.kind for material in materials.values()):
        message = f"without {share} of its {ion}, the atoms that are left do not touch"
        series.abandon("host", Diagnosis(symptom="host_lost", message=message))
    phases = sorted(relax_phases(series, materials).values(), key=lambda phase: phase.relaxed_energy)
    if len(cells) > 1:
        spread = phases[-1].relaxed_energy - phases[0].relaxed_energy
        series.outcome.conditions.append(
            f"With {share} of the {ion} gone, the most evenly spread {len(tried)} of {len(cells)} arrangements in "
            f"cells of {len(cells[0])} atoms were relaxed. They span {spread:.3f} eV an atom, and the lowest counts."
        )
    return ChargeState(phases[0], ion)


def _charged_states(crystal: Crystal, ion: str) -> list[ChargeState]:
    series = crystal.series
    if CHARGED not in series.input.inputs:
        return [_lowest_arrangement(crystal, ion, share) for share in _shares_extracted(series.input.settings)]
    given = ChargeState(relax_phases(series, {CHARGED: series.input.inputs[CHARGED]})[CHARGED], ion)
    own = ChargeState(Phase.of_crystal(crystal), ion)
    host = {element: share * (1 + own.ions) for element, share in own.phase.shares.items() if element != ion}
    is_same_host = all(np.isclose(given.phase.shares.get(one, 0) * (1 + given.ions), host[one]) for one in host)
    if not is_same_host or given.ions >= own.ions - 1e-9:
        message = f"{given.phase.material.formula} is not {series.material.formula} with less {ion}"
        series.abandon("host", Diagnosis(symptom="other_host", message=message))
    series.outcome.conditions.append(f"The charged phase was {given.phase.label}, as given.")
    inner = [share for share in _shares_extracted(series.input.settings) if share < 1 - given.ions / own.ions - 1e-9]
    return [*(_lowest_arrangement(crystal, ion, share) for share in inner), given]


def _voltage_steps(states: list[ChargeState], metal: Phase, charge: int) -> dict[str, list[float]]:
    """Return the plateaus of the charging curve. A state above the hull of the others makes no step."""
    energies = [state.energy_above_metal(metal, {}) for state in states]
    table: dict[str, list[float]] = {"extracted": [], "voltage": []}
    present = 0
    while present < len(states) - 1:
        voltages = {}
        for later in range(present + 1, len(states)):
            ions = states[present].ions - states[later].ions
            voltages[later] = (energies[later] - energies[present]) / (ions * charge)
        following = min(voltages, key=voltages.__getitem__)
        table["extracted"] += [1 - states[index].ions / states[0].ions for index in (present, following)]
        table["voltage"] += [voltages[following]] * 2
        present = following
    return table


def _charge_of(series: Series, ion: str) -> int:
    common = [charge for charge in Element(ion).common_oxidation_states if charge > 0]
    return int(series.input.settings.get(ION_CHARGE.name, min(common, default=1)))


def _voltage(crystal: Crystal) -> None:
    series = crystal.series
    outcome = series.outcome
    ion = _ion_of(series.material, series.input.settings)
    charge = _charge_of(series, ion)
    require_one_level(series, series.material.elements, [ion])
    metal = relax_elements(series, [ion])[ion]
    states = [ChargeState(Phase.of_crystal(crystal), ion), *_charged_states(crystal, ion)]
    discharged = states[0]
    charged = states[-1]
    moved = discharged.ions - charged.ions

    def measure(changed: Parameters) -> Values:
        gained = charged.energy_above_metal(metal, changed) - discharged.energy_above_metal(metal, changed)
        return {"voltage": gained / (moved * charge)}

    defined_by: Parameters = {"ion": ion, "charge": charge, "extracted": round(moved / discharged.ions, 4)}
    study = Study(series, "voltage", {"voltage": LIMIT}, defined_by=defined_by)
    study.run(engine_tests(series, narrowest_gap_ev(series, [discharged.phase, charged.phase, metal])), measure)
    outcome.values["voltage"] = study.quantity("voltage", measure({})["voltage"], 0)

    volume_change = 100 * (charged.volume / discharged.volume - 1)
    if crystal.loose is None and charged.phase.crystal.loose is None and series.material.form == "crystal":
        outcome.values["volume_change"] = Quantity(value=volume_change, unit="%")
    else:
        outcome.notes.append("There is no volume_change, as nothing settles the size of a cell in one direction.")
    mass = crystal.atoms.get_masses().mean() * (1 + discharged.ions)
    outcome.values["capacity"] = Quantity(value=CAPACITY_MAH_PER_GRAM * moved * charge / mass, unit="mAh/g")
    if abs(volume_change) > LARGE_VOLUME_CHANGE and CHARGED not in series.input.inputs:
        outcome.caveats.append(
            f"The host's volume changes by {volume_change:+.0f}%, so the real charged phase may have another "
            "structure. Give that as --set charged=STRUCTURE."
        )
    outcome.table = _voltage_steps(states, metal, charge)
    outcome.structure = charged.phase.atoms
    outcome.conditions.append(
        f"It is the average voltage from {series.material.formula} to {charged.phase.material.formula} at 0 K, against "
        f"{metal.label}, for ions of charge +{charge}. Each cell was relaxed within its symmetry. "
        "The volume's change is that on charging."
    )


def _objection(material: Material, pins: Parameters) -> str | None:
    ion = _ion_of(material, pins)
    if ion not in METALS:
        return f"ion cannot be {ion!r}. Give a metal, such as Li, Na or Mg."
    if ion not in material.elements or len(material.elements) == 1:
        return f"it must be the discharged electrode: a host with {ion} in it. Give that, or name another ion."
    for share in _shares_extracted(pins):
        if cells_needed(material.symbols.count(ion), share) > MOST_CELLS:
            return f"extracting {share} of its {ion} takes over {MOST_CELLS} primitive cells. Give a simpler share."
    return lacking_ground_state([ion]) or unknown_order(material, pins)


def _objection_to_charged(charged: Material, discharged: Material) -> str | None:
    if not set(charged.elements) <= set(discharged.elements):
        return f"it must be {discharged.formula} with fewer ions."
    return RELAX.refusal(charged, REFERENCE_SETTINGS)


CHARGED_INPUT = NamedInput(
    description="the charged phase, where that has a structure of its own",
    takes=("crystal", "monolayer"),
    is_optional=True,
    objection=_objection_to_charged,
)
VOLTAGE = crystal_task(
    name="voltage",
    goal="Find the average voltage of a battery electrode",
    gives={"voltage": "V", "volume_change": "%", "capacity": "mAh/g"},
    work=_voltage,
    steps=("take ions out, in each distinct way", "relax the charged cells and the metal", "test the difference"),
    parameters=(ION, ION_CHARGE, EXTRACTED),
    phrases=("intercalation voltage", "average voltage", "open circuit voltage"),
    plot=plots.curves("share of the ions extracted", "voltage (V)"),
    objection=_objection,
    takes=("crystal", "monolayer"),
    needs_size=False,
    relaxes_in_child=True,
    inputs={CHARGED: CHARGED_INPUT},
)
