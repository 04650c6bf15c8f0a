"""The recipe `relax` finds the nearest minimum of the energy, or under a pressure of the enthalpy.

A crystal whose cell is free is first relaxed in its primitive cell, by BFGS steps within its symmetry. Anything else is
relaxed in the cell as given. Either is then disturbed, as symmetry alone can hold a structure on a saddle. With
`as_reference`, a crystal or a sheet gets only the first of these steps.

It gives the lengths in Å, the volume in Å^3 an atom and the energy in eV an atom, and returns the user's own atoms.
"""

from functools import partial

import numpy as np
from ase.constraints import FixSymmetry

from matlore.engines.constraints import other_constraints
from matlore.engines.contract import Array, Output
from matlore.engines.parameters import Parameter
from matlore.records import Parameters
from matlore.tasks.contract import KINDS, Calculate, Outcome, RecipeInput, Task, by_name
from matlore.tasks.convergence.series import Series
from matlore.tasks.convergence.steps import mesh_tests, step_up
from matlore.tasks.crystal_task import BUILDS_ON, FIRST_STEP, Crystal, attempt, on_relaxed_crystal
from matlore.tasks.outputs import energy_of
from matlore.tasks.recipes.energy import SYMPTOMS_AS_GIVEN, objection_as_given, series_as_given
from matlore.tasks.recipes.relax_report import report_crystal, report_given_cell, report_reference
from matlore.tasks.relaxation.equilibrium import AS_REFERENCE
from matlore.tasks.relaxation.given_cell import ADDED_VACUUM, CellState, GivenCell
from matlore.tasks.relaxation.minimum import (
    DFT_PROBE_ANGSTROM,
    POTENTIAL_PROBE_ANGSTROM,
    Curvature,
    Disturbance,
    rattle,
)
from matlore.tasks.relaxation.molecule import cell_as_given
from matlore.tasks.structures.frames import has_given_axes, identify, in_given_cell
from matlore.tasks.structures.magnetic_orders import ORDER, PLAIN, unknown_order
from matlore.tasks.structures.material import Material

CELL = Parameter(
    name="cell",
    description="Whether the cell stays fixed, changes its shape at one volume, or is fully free.",
    choices=("fixed", "shape", "full"),
)
PRESSURE = Parameter(
    name="pressure",
    description="The pressure at which the cell is relaxed.",
    type="number",
    unit="GPa",
    bounds=(-100, 2000),
)
KEEP_SYMMETRY = Parameter(
    name="keep_symmetry", description="Whether to leave out the search for a lower state of less symmetry.", type="flag"
)
# With more atoms in the primitive cell, a potential's own minimiser is quicker than single calculations.
MOST_ATOMS_BY_SINGLE_STEPS = 12
# The curvature is measured in a cell of up to this many atoms, by up to this many distortions. Past either limit,
# the structure is disturbed at random and relaxed again.
MOST_ATOMS_TO_PROBE = 64
MOST_PROBES = 6


def cell_freedom_of(material: Material, settings: Parameters) -> str:
    """Return the value of `cell`. A slab, a wire or a molecule keeps its own, and so does a sheet that is held."""
    is_free = material.form == "crystal" or (material.kind == "monolayer" and not material.has_constraints)
    return str(settings.get(CELL.name, "full" if is_free else "fixed"))


def _keeps_symmetry(recipe_input: RecipeInput) -> bool:
    constraints = recipe_input.material.given_atoms().constraints
    is_constrained = any(isinstance(constraint, FixSymmetry) for constraint in constraints)
    return is_constrained or recipe_input.settings.get(KEEP_SYMMETRY.name) == "true"


def _works_in_primitive_cell(material: Material, settings: Parameters) -> bool:
    mesh_needs_given_cell = "kpts" in settings and not has_given_axes(material)
    is_free_crystal = material.form == "crystal" and cell_freedom_of(material, settings) == "full"
    return is_free_crystal and not (material.is_as_given or mesh_needs_given_cell)


def _way_down(given: GivenCell, curvature: Curvature, probes: list[Array]) -> Disturbance | None:
    """Return a distortion that lowers the energy, or None at a minimum.

    A mesh that is enough for a metal's volume may not be for its shear, so two denser ones must agree.
    """
    meshes: list[Parameters] = [{}]
    tests = mesh_tests(given.series)
    if tests:
        parameter = tests[0].parameter
        denser = tests[0].tighter.value
        meshes += [{parameter.name: denser}, {parameter.name: step_up(parameter, denser)}]
    way_down = None
    for changed in meshes:
        way_down = curvature.way_down(probes, partial(given.calculate, changed=changed))
        if way_down is None:
            break
    return way_down


def _disturbance_to_try(given: GivenCell, state: CellState) -> Disturbance | None:
    """Return the disturbance to relax from. If the curvature shows a minimum, pass the check and return None."""
    series = given.series
    atoms = state.atoms
    if not given.is_wholly_free or atoms.constraints or len(atoms) > MOST_ATOMS_TO_PROBE:
        return rattle(len(atoms), given.strains)
    curvature = Curvature(atoms, DFT_PROBE_ANGSTROM if series.is_costly else POTENTIAL_PROBE_ANGSTROM)
    probes = curvature.probes(MOST_PROBES)
    if probes is None:
        return rattle(len(atoms), given.strains)
    if not probes:
        series.passed("minimum", "it has no symmetry that could hold it on a saddle")
        return None
    way_down = _way_down(given, curvature, probes)
    if way_down is None:
        series.passed("minimum", f"every distortion of its {len(atoms)}-atom cell raises the energy")
    return way_down


def _lower_state(given: GivenCell, state: CellState) -> CellState | None:
    """Return a lower state that symmetry had kept out of reach, if a disturbance leads to one."""
    series = given.series
    disturbance = _disturbance_to_try(given, state)
    if disturbance is None:
        return None
    if given.strains and state.hessian is None:
        # The state comes from the primitive cell, whose mesh is another.
        state = given.relax(state.atoms)
    lower = given.descend(state, disturbance)
    if lower is None:
        series.passed("minimum", "disturbed and relaxed again, it comes no lower")
        return None
    gain_mev = 1000 * (energy_of(state.output) - energy_of(lower.output)) / len(state.atoms)
    gain = f"{gain_mev:.3g} meV an atom"
    series.passed("minimum", f"disturbed and relaxed again, it came {gain} lower")
    series.outcome.conditions.append(
        f"The start relaxed to a point that is no minimum. Once disturbed, it fell by a further {gain}."
    )
    return lower


def _relax_in_given_cell(series: Series, cell_freedom: str) -> Output:
    given = cell_as_given(series, "relaxed", cell_freedom)
    # The next attempt starts from this symmetric state, so that each attempt says what the disturbance did.
    state = given.relax_from_start()
    # Two atoms can only change their distance, so they have no saddle.
    is_diatomic = series.material.form == "molecule" and len(state.atoms) <= 2
    if not (is_diatomic or _keeps_symmetry(series.input)):
        state = _lower_state(given, state) or state
    state = given.in_lowest_spin_state(state, relaxes=True)
    report_given_cell(given, state)
    return state.output


def _disturb_crystal(crystal: Crystal) -> None:
    """Look for a lower state in the user's cell, and report that in place of the symmetric crystal if there is one."""
    series = crystal.series
    material = series.material
    if crystal.loose is not None or _keeps_symmetry(series.input):
        report_crystal(crystal)
        return

    is_too_large = series.is_dft and len(material.given_atoms()) > MOST_ATOMS_TO_PROBE
    stays_in_working_cell = bool(material.spins) or is_too_large
    atoms = crystal.atoms if stays_in_working_cell else in_given_cell(material, crystal.atoms)
    if series.is_dft and not (material.spins or material.has_moments):
        # These starting moments are matlore's own, and must not pass for the user's.
        atoms = atoms.copy()
        atoms.set_initial_magnetic_moments(None)
    settings = series.input.settings | {ORDER.name: PLAIN}
    given = GivenCell(series.continued_in(identify(atoms).as_given(), settings), "distorted", "full")
    lower = _lower_state(given, CellState(given.start, crystal.output))
    if lower is None:
        report_crystal(crystal)
        return

    if not material.spins:
        given.settle_spin(lower)
    report_given_cell(given, lower)
    series.outcome.geometry = None
    series.outcome.specific_to["ended_as"] = identify(lower.atoms).name
    if is_too_large and not material.spins:
        series.outcome.structure = in_given_cell(material, lower.atoms)


def _what_was_relaxed(recipe_input: RecipeInput, cell_freedom: str) -> str:
    if cell_freedom == "fixed":
        return "The atoms were relaxed, and the cell was kept as given."
    if recipe_input.material.form != "crystal":
        part = "shape" if cell_freedom == "shape" else "size"
        return f"The atoms were relaxed, and the cell's {part} in the directions that the structure fills."
    if cell_freedom == "shape":
        return "The atoms and the cell's shape were relaxed at the given volume."
    pressure = float(recipe_input.settings.get(PRESSURE.name, 0))
    return f"The atoms and the cell were relaxed at a pressure of {pressure:g} GPa."


def _note_given_lengths(outcome: Outcome) -> None:
    """Give the lengths of the user's own cell too, where they are not the reported a, b and c."""
    reported = [outcome.values[axis].value for axis in "abc" if axis in outcome.values]
    if outcome.structure is None or len(reported) < 3:
        return
    lengths = outcome.structure.cell.lengths()[outcome.structure.pbc]
    if not np.allclose(lengths, reported, rtol=1e-3):
        listed = ", ".join(f"{length:.4f}" for length in lengths)
        outcome.notes.append(f"a, b and c are those of the conventional cell. The given cell's are now {listed} Å.")


def _relax(recipe_input: RecipeInput, calculate: Calculate) -> Outcome:
    if recipe_input.settings.get(AS_REFERENCE.name) == "true":
        outcome = on_relaxed_crystal(report_reference, needs_size=False)(recipe_input, calculate)
        outcome.conditions.insert(0, "The crystal's cell and atoms were relaxed within its symmetry.")
        return outcome
    material = recipe_input.material
    cell_freedom = cell_freedom_of(material, recipe_input.settings)
    suits_single_steps = "electrons" in recipe_input.abilities or len(material.symbols) <= MOST_ATOMS_BY_SINGLE_STEPS
    if suits_single_steps and _works_in_primitive_cell(material, recipe_input.settings):
        recipe = on_relaxed_crystal(_disturb_crystal, needs_size=False)
        outcome = recipe(recipe_input, calculate)
    else:
        series = series_as_given(recipe_input, calculate)
        outcome = attempt(series, partial(_relax_in_given_cell, cell_freedom=cell_freedom))
    if not outcome.values:
        return outcome

    sentence = _what_was_relaxed(recipe_input, cell_freedom)
    if _keeps_symmetry(recipe_input):
        sentence += " The symmetry was kept, so the structure may lie on a saddle."
    outcome.conditions.insert(0, sentence)
    if cell_freedom != "fixed" and material.given:
        _note_given_lengths(outcome)
    return outcome


def _objection_to_reference(material: Material, pins: Parameters) -> str | None:
    if others := sorted(pins.keys() & {CELL.name, PRESSURE.name, KEEP_SYMMETRY.name, ADDED_VACUUM.name}):
        return f"as_reference frees the cell and keeps the symmetry, at no pressure. Leave out {' and '.join(others)}."
    if material.kind not in ("crystal", "monolayer") or material.has_constraints or not material.space_group:
        return "as_reference needs a crystal or a sheet of known symmetry, without constraints. Leave it out."
    return unknown_order(material, pins)


def _objection(material: Material, pins: Parameters) -> str | None:
    if pins.get(AS_REFERENCE.name) == "true":
        return _objection_to_reference(material, pins)
    cell = cell_freedom_of(material, pins)
    if material.form == "molecule" and cell != "fixed":
        return "it is a molecule or cluster, whose box has no size of its own. Leave out cell."
    if material.form == "wire" and cell == "shape":
        return "it is a wire, whose cell has no shape to relax. Choose cell=full or cell=fixed."
    if pins.get(PRESSURE.name) and material.form != "crystal":
        return f"it is {KINDS[material.kind]} in vacuum, on which no pressure can act. Leave out pressure."
    if pins.get(PRESSURE.name) and cell != "full":
        return f"a pressure sets the volume, which cell={cell} keeps. Leave out one of them."
    for constraint in other_constraints(material.given_atoms()):
        if cell != "fixed" and not isinstance(constraint, FixSymmetry):
            name = type(constraint).__name__
            return f"its constraint {name} cannot be kept while the cell changes. Add --set cell=fixed."
    if _works_in_primitive_cell(material, pins) and ADDED_VACUUM.name not in pins:
        return unknown_order(material, pins)
    return objection_as_given(material, pins)


RELAX = Task(
    name="relax",
    goal="Relax the cell and the atoms, until forces and stress vanish",
    steps=(FIRST_STEP, "disturb it, and go on down if symmetry held it on a saddle"),
    parameters=by_name(CELL, PRESSURE, KEEP_SYMMETRY, AS_REFERENCE, ORDER, ADDED_VACUUM),
    symptoms=SYMPTOMS_AS_GIVEN,
    recipe=_relax,
    phrases=("relaxation", "relaxed structure", "geometry optimisation", "geometry optimization"),
    builds_on=BUILDS_ON,
    objection=_objection,
    takes=tuple(KINDS),
    keeps_constraints=tuple(KINDS),
    takes_large_cells=True,
    gives={
        "lattice_constant": "Å",
        "a": "Å",
        "c": "Å",
        "volume_per_atom": "Å^3",
        "total_energy": "eV/atom",
        "bond_length": "Å",
        "bond_angle": "°",
    },
)
