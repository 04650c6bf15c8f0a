"""The recipe `atom` finds the energy of an element's free atom, in eV. `cohesive` asks for it as a child run.

The atom sits alone in a box of unequal sides, without symmetry. It has the spin of Hund's rule, from ASE's table of
ground states. The size of the box is tested. The cutoff is not, as its error cancels from a difference of energies, and
the recipe that takes the difference tests it there.
"""

from dataclasses import replace

import numpy as np
from ase import Atoms
from ase.data import atomic_numbers, ground_state_magnetic_moments

from matlore.engines.contract import Calculation, Output
from matlore.engines.parameters import Parameter
from matlore.records import Diagnosis, Parameters
from matlore.tasks.contract import KINDS, Calculate, Outcome, RecipeInput, Task, by_name
from matlore.tasks.convergence.series import POLARISED, UNPOLARISED, Series
from matlore.tasks.convergence.steps import EV_PER_RY, parameter_test
from matlore.tasks.convergence.study import Limit, Study, Values
from matlore.tasks.crystal_task import SYMPTOMS, attempt
from matlore.tasks.outputs import energy_of
from matlore.tasks.structures.chemistry import has_open_shell
from matlore.tasks.structures.loading import load_material
from matlore.tasks.structures.material import Material

BOX = Parameter(
    name="box",
    description="The side of the box around a free atom.",
    parameter_class="accuracy",
    type="number",
    unit="Å",
    default=9,
    bounds=(5, 60),
    ladder=(9, 11, 13, 16, 20),
)
NAME = "atom_energy"
LIMIT = Limit("eV", 0.015)
# The sides are unequal, so that no two orbitals are degenerate.
SIDES = np.array([0.95, 1, 1.05])
# In a large box, any wider smearing shares the electrons evenly, and the atom stays spherical.
ATOM_SMEARING_RY = 1e-6
# A d or f shell may have no state with whole occupations, and needs some width to converge at all.
OPEN_SHELL_SMEARING_RY = 2e-4
# The entropy term, in widths of the smearing. Whole occupations have none, and a level with half an electron has 0.28.
MOST_ENTROPY = 0.03


def _smearing_ry(element: str) -> float:
    return OPEN_SHELL_SMEARING_RY if has_open_shell(element) else ATOM_SMEARING_RY


def free_atom(series: Series, element: str, changed: Parameters) -> Calculation:
    """Describe the calculation of a free atom, which has its own mesh, smearing and spin."""
    atom = Atoms(element, cell=float(series.setting(BOX, changed)) * SIDES, pbc=True)
    atom.center()
    smearing = series.input.parameter("smearing")
    if not smearing:
        return series.calculation(atom, changed)
    unpaired = float(np.nan_to_num(ground_state_magnetic_moments[atomic_numbers[element]]))
    atom.set_initial_magnetic_moments([unpaired])
    occupations = series.input.parameters[series.name("occupations")]
    for_atom: Parameters = {
        series.name("spin"): POLARISED if unpaired else UNPOLARISED,
        smearing.name: _smearing_ry(element) / smearing.in_common_units,
        occupations.name: occupations.start or 0,
    }
    calculation = series.calculation(atom, changed | for_atom, mesh=(1, 1, 1))
    return replace(calculation, is_symmetric=False, is_energy_enough=True, moment_bohr=unpaired or None)


def _judge_occupations(series: Series, element: str, atom: Output) -> None:
    """Check that a free atom has settled into one state, in which each level is either full or empty."""
    entropy = abs(energy_of(atom) - atom.energy_ev) / (_smearing_ry(element) * EV_PER_RY)
    kind = "fractional" if entropy > MOST_ENTROPY else "whole"
    detail = f"{element} has {abs(atom.moment_bohr):.2f} μB, and {kind} occupations"
    diagnosis = Diagnosis(symptom="atom_not_settled", message=detail, excess=entropy / MOST_ENTROPY)
    series.judge(f"atom {element}", diagnosis)


def _calculate_atom(series: Series) -> Output:
    (element,) = series.material.elements

    def measure(changed: Parameters) -> Values:
        return {NAME: series.calculate_one(free_atom(series, element, changed)).energy_ev}

    study = Study(series, "free atom", {NAME: LIMIT})
    box_test = parameter_test(series, BOX)
    if not study.has_evidence(box_test):  # The two boxes then run side by side.
        series.calculate([free_atom(series, element, {}), free_atom(series, element, box_test.tighter.changed)])
    study.run([box_test], measure)
    study.report(measure({}))

    calculation = free_atom(series, element, {})
    output = series.calculate_one(calculation)
    outcome = series.outcome
    outcome.structure = calculation.atoms
    # Its energy is not converged in these, so an atom at other settings does not contradict it.
    for name, parameter in series.input.parameters.items():
        if name in series.settings and parameter.parameter_class != "solver":
            outcome.specific_to[name] = series.settings[name]
    outcome.conditions.append(f"A free {element} atom sat in a box of {series.setting(BOX, {})} Å with unequal sides.")
    if series.is_dft:
        _judge_occupations(series, element, output)
        outcome.conditions.append(
            f"It had the spin of Hund's rule, the Γ point alone, and a smearing of {_smearing_ry(element):g} Ry."
        )
        outcome.notes.append("The atom's energy is not converged in the cutoff. Compare it only at the same cutoff.")
    return output


def _atom_energy(recipe_input: RecipeInput, calculate: Calculate) -> Outcome:
    # Of the structure, only the element counts.
    material = load_material(Atoms(recipe_input.material.elements))
    series = Series(replace(recipe_input, material=material), calculate, material.volume_per_atom)
    return attempt(series, _calculate_atom)


def _objection(material: Material, _pins: Parameters) -> str | None:
    if len(material.elements) > 1:
        return "it has several elements. Give one, such as Si, or use cohesive."
    return None


ATOM = Task(
    name="atom",
    goal="Find the energy of an element's free atom",
    gives={NAME: "eV"},
    steps=("calculate the atom with spin, in a box of unequal sides", "test the box"),
    parameters=by_name(BOX),
    symptoms=SYMPTOMS,
    recipe=_atom_energy,
    objection=_objection,
    takes=tuple(KINDS),
    takes_large_cells=True,
    sets_itself=("mesh", "smearing", "occupations", "spin"),
)
