"""The recipe `converge` finds the settings that converge one property, and saves them as a protocol.

It runs the recipe that gives the property, and so has that recipe's method, values and units. In addition, two
successive denser meshes must agree, because a metal converges with the mesh by oscillating.
"""

from dataclasses import replace

from matlore.engines.parameters import Parameter
from matlore.records import Parameters
from matlore.tasks.contract import CRYSTALS_AND_SHEETS, SHEETS, Calculate, Outcome, RecipeInput, Task, by_name
from matlore.tasks.crystal_task import SYMPTOMS
from matlore.tasks.recipes.bands import BANDS
from matlore.tasks.recipes.cohesive import COHESIVE
from matlore.tasks.recipes.elastic import ELASTIC
from matlore.tasks.recipes.eos import EOS
from matlore.tasks.recipes.magnetism import MAGNETISM
from matlore.tasks.recipes.phonons import PHONONS
from matlore.tasks.recipes.surface import SURFACE
from matlore.tasks.recipes.vacancy import VACANCY
from matlore.tasks.recipes.work_function import WORK_FUNCTION
from matlore.tasks.structures.material import Material

TASK_OF_PROPERTY = {
    "lattice_constant": EOS,
    "volume_per_atom": EOS,
    "bulk_modulus": EOS,
    "c11": ELASTIC,
    "c12": ELASTIC,
    "c44": ELASTIC,
    "shear_modulus": ELASTIC,
    "cohesive_energy": COHESIVE,
    "vacancy_formation_energy": VACANCY,
    "surface_energy": SURFACE,
    "band_gap": BANDS,
    "optical_phonon": PHONONS,
    "work_function": WORK_FUNCTION,
    "magnetic_moment": MAGNETISM,
}
PROPERTY = Parameter(
    name="property",
    description="The value that is to be converged.",
    start="lattice_constant",
    choices=tuple(TASK_OF_PROPERTY),
)
TOLERANCE = Parameter(
    name="tolerance",
    description="How far a tighter setting may move that value, in its own unit.",
    type="number",
    bounds=(1e-6, 1000),
)


def _converge(recipe_input: RecipeInput, calculate: Calculate) -> Outcome:
    task = TASK_OF_PROPERTY[str(recipe_input.settings[PROPERTY.name])]
    return task.recipe(replace(recipe_input, mesh_steps=2), calculate)


def _objection(material: Material, pins: Parameters) -> str | None:
    name = str(pins.get(PROPERTY.name, PROPERTY.start))
    task = TASK_OF_PROPERTY[name]
    if TOLERANCE.name in pins and task is EOS:
        return f"the tolerance of {name} is that of eos. Leave it out."
    return task.refusal(material, pins)


def _all_parameters() -> dict[str, Parameter]:
    parameters = by_name(PROPERTY, TOLERANCE)
    for task in TASK_OF_PROPERTY.values():
        parameters.update(task.parameters)
    return parameters


CONVERGE = Task(
    name="converge",
    goal="Find the settings that converge a property, and save them as a protocol",
    steps=("run the property's own recipe", "require two successive denser meshes to agree", "freeze the settings"),
    parameters=_all_parameters(),
    symptoms=SYMPTOMS,
    recipe=_converge,
    phrases=("convergence test", "convergence study"),
    needs="electrons",
    builds_on=("eos", "relax"),
    objection=_objection,
    takes=CRYSTALS_AND_SHEETS,
    keeps_constraints=SHEETS,
    saves_protocol=True,
)
