"""A recipe takes a disordered crystal here: child runs do it on several quasirandom cells, and their mean is reported.

The standard deviation between the cells is each value's `_spread`, and a part of its uncertainty.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from ase import Atoms

from matlore.engines.contract import Ability
from matlore.engines.parameters import Parameter
from matlore.records import Parameters, Quantity, headline
from matlore.tasks.child_runs import ChildRequest, ChildResult
from matlore.tasks.contract import Calculate, NamedInput, Outcome, RecipeInput, Task, by_name
from matlore.tasks.outputs import required
from matlore.tasks.structures.disorder import MOST_SITES, by_occupancy
from matlore.tasks.structures.loading import DFT_SITES, load_material
from matlore.tasks.structures.material import Material
from matlore.tasks.structures.quasirandom import quasirandom_cells
from matlore.tasks.structures.symmetry import dataset_of

CELLS = Parameter(
    name="ordered_cells",
    description="How many ordered cells stand in for a disordered crystal.",
    parameter_class="accuracy",
    type="integer",
    default=3,
    bounds=(2, 20),
)
SITES = Parameter(
    name="ordered_sites",
    description="The most sites that each of those ordered cells may have.",
    parameter_class="accuracy",
    type="integer",
    bounds=(2, MOST_SITES),
)
POTENTIAL_SITES = 32
# The values of these recipes belong to the crystal as a whole. That of a defect or a surface depends on its site.
AVERAGED_RECIPES = (
    *("energy", "relax", "eos", "elastic", "cohesive", "formation"),
    *("bands", "dos", "magnetism", "phonons", "expansion"),
)
LENGTHS = ("lattice_constant", "a", "b", "c")  # A child's are those of its supercell.
FIRST_CUBIC_GROUP = 195
CELL_COLUMN = "ordered_cell"
MOST_PANELS = 4
USE_ONE_CELL = "Run relax on it, and go on with the structure of one of that run's ordered cells."


def cells_for(material: Material, settings: Parameters, abilities: frozenset[Ability]) -> list[Atoms]:
    """Return the ordered cells that stand for a disordered crystal under these settings."""
    sites = int(settings.get(SITES.name, DFT_SITES if abilities & {"electrons", "costly"} else POTENTIAL_SITES))
    count = int(settings.get(CELLS.name, CELLS.default or 0))
    return quasirandom_cells(material.given_atoms(), material.occupancies, sites, count)


def _given_lengths(material: Material, start: Atoms, child: ChildResult) -> dict[str, Quantity]:
    """Return the lengths of the user's own cell, strained as the child's supercell was."""
    settled = [child.values[axis] for axis in LENGTHS if axis in child.values]
    if not settled:
        return {}
    given = material.given_atoms()
    deformation = np.linalg.solve(start.cell.array, required(child.structure, "structure").cell.array)
    share = max((length.uncertainty or 0) / length.value for length in settled)
    lengths = {}
    for axis, vector in zip("abc", given.cell.array, strict=True):
        if np.linalg.norm(vector @ material.filled) > 0.999 * np.linalg.norm(vector):
            lengths[axis] = float(np.linalg.norm(vector @ deformation))
    if material.form == "crystal":
        symmetry = dataset_of(by_occupancy(given, material.occupancies))
        if symmetry.number >= FIRST_CUBIC_GROUP:
            lengths = {"lattice_constant": symmetry.std_lattice[0, 0] * math.cbrt(np.linalg.det(deformation))}
    return {name: Quantity(value=value, unit="Å", uncertainty=share * value or None) for name, value in lengths.items()}


def _mean(quantities: Sequence[Quantity]) -> tuple[Quantity, Quantity]:
    """Return the mean, whose uncertainty holds both the spread and the cells' own, and the spread."""
    values = [quantity.value for quantity in quantities]
    unit = quantities[0].unit
    spread = float(np.std(values, ddof=1)) if len(values) > 1 else 0.0
    own = max(quantity.uncertainty or 0 for quantity in quantities)
    mean = Quantity(value=float(np.mean(values)), unit=unit, uncertainty=math.hypot(spread, own) or None)
    return mean, Quantity(value=spread, unit=unit)


def _report_means(outcome: Outcome, of_each_cell: Sequence[dict[str, Quantity]]) -> None:
    """Add the values that every cell has, and a table of them."""
    outcome.table[CELL_COLUMN] = list(range(1, len(of_each_cell) + 1))
    main_values = headline(of_each_cell[0])
    spreads = {}
    for name in of_each_cell[0]:
        if not all(name in values for values in of_each_cell):
            continue
        quantities = [values[name] for values in of_each_cell]
        outcome.table[name] = [quantity.value for quantity in quantities]
        outcome.values[name], spread = _mean(quantities)
        if len(quantities) > 1 and (name in main_values or name in LENGTHS):
            spreads[f"{name}_spread"] = spread
    outcome.values |= spreads


def _describe(outcome: Outcome, cells: Sequence[Atoms]) -> None:
    formula = cells[0].get_chemical_formula("metal")
    if len(cells) == 1:
        outcome.conditions.append(f"The partial occupancies were represented by one ordered cell, {formula}.")
        outcome.caveats.append(
            f"Only one arrangement of {formula} was found, so there is no spread. "
            f"A larger --set {SITES.name} gives more."
        )
        return
    outcome.conditions.append(
        f"The partial occupancies were represented by {len(cells)} special quasirandom structures of {formula}, "
        "and each value is their mean."
    )
    outcome.notes.append(
        "An uncertainty includes the standard deviation between the ordered cells. It leaves out any short-range "
        f"order, and the error of the cells' size, which --set {SITES.name} changes."
    )
    outcome.notes.append("The final structure is that of the first ordered cell. The child runs have the others.")


def _on_ordered_cells(task: Task, recipe_input: RecipeInput, calculate: Calculate) -> Outcome:
    material = recipe_input.material
    if not material.occupancies:
        return task.recipe(recipe_input, calculate)
    cells = cells_for(material, recipe_input.settings, abilities=recipe_input.abilities)
    requests = {f"cell {number}": ChildRequest(task.name, cell) for number, cell in enumerate(cells, 1)}
    children = list(recipe_input.run_children(requests).values())

    of_each_cell = []
    for cell, child in zip(cells, children, strict=True):
        others = {name: quantity for name, quantity in child.values.items() if name not in LENGTHS}
        of_each_cell.append(_given_lengths(material, cell, child) | others)
    outcome = Outcome(structure=children[0].structure, specific_to={SITES.name: len(cells[0])})
    _report_means(outcome, of_each_cell)
    _describe(outcome, cells)
    outcome.conditions += [text for text in children[0].conditions if all(text in c.conditions for c in children)]
    return outcome


def _plot(task: Task, outcome: Outcome, title: str, path: Path) -> None:
    """Draw each cell's main values about their mean, or for an ordered crystal the recipe's own plot."""
    if task.plot and CELL_COLUMN not in outcome.table:
        task.plot(outcome, title, path)
        return
    from matplotlib.figure import Figure

    names = [name for name in outcome.table if name != CELL_COLUMN][:MOST_PANELS]
    figure = Figure(figsize=(6, 1 + 1.5 * len(names)), layout="constrained")
    figure.suptitle(title)
    panels = figure.subplots(len(names), sharex=True, squeeze=False)[:, 0]
    for axes, name in zip(panels, names, strict=True):
        axes.plot(outcome.table[CELL_COLUMN], outcome.table[name], "o")
        axes.axhline(outcome.values[name].value, color="grey", linewidth=0.5)
        axes.set_ylabel(f"{name.replace('_', ' ')}\n{outcome.values[name].unit}")
    panels[-1].set(xlabel="ordered cell", xticks=outcome.table[CELL_COLUMN])
    figure.savefig(path, dpi=120)


def _objection(task: Task, material: Material, pins: Parameters) -> str | None:
    if not material.occupancies:
        return task.objection(material, pins)
    if task.name not in AVERAGED_RECIPES:
        return f"it has partial occupancies, and this recipe needs to know each site's atom. {USE_ONE_CELL}"
    if for_one_cell := sorted(pins.keys() & {"kpts", "magnetic_order"}):
        return f"it has partial occupancies, and {for_one_cell[0]} would not fit its ordered cells. Leave it out."
    return task.objection(
        load_material(cells_for(material, {SITES.name: DFT_SITES} | pins | {CELLS.name: 1}, frozenset())[0]), pins
    )


def _objection_to_input(named: NamedInput, given: Material, main: Material) -> str | None:
    if given.occupancies or main.occupancies:
        return f"a named input cannot go together with partial occupancies. {USE_ONE_CELL}"
    return named.objection(given, main)


def with_ordered_cells(task: Task) -> Task:
    """Return the task, extended to a disordered crystal: by its mean over ordered cells, or by a refusal."""
    inputs = {name: replace(one, objection=partial(_objection_to_input, one)) for name, one in task.inputs.items()}
    guarded = replace(task, objection=partial(_objection, task), inputs=inputs)
    if task.name not in AVERAGED_RECIPES:
        return guarded
    return replace(
        guarded,
        parameters={**task.parameters, **by_name(CELLS, SITES)},
        recipe=partial(_on_ordered_cells, task),
        plot=partial(_plot, task) if task.plot else None,
    )
