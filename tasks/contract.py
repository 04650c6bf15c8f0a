"""A recipe is a function from a `RecipeInput` and `calculate` to an `Outcome`, and a `Task` describes it.

A recipe is deterministic. The loop calls it anew for each attempt, with the settings that a repair has changed.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from ase import Atoms

from matlore.engines.contract import Ability, Calculation, Output
from matlore.engines.parameters import Parameter, Role
from matlore.engines.symptoms import Symptom
from matlore.records import Check, Diagnosis, Evidence, Geometry, Parameters, Quantity, Theory, digest
from matlore.tasks.child_runs import RunChildren, no_children
from matlore.tasks.convergence.forecast import Forecast, RunMeasurements
from matlore.tasks.structures.material import Material
from matlore.tasks.structures.repeats import MAX_PRIMITIVE_ATOMS

# Beside its children, this is a recipe's only contact with the world. Asking for a calculation again costs nothing.
Calculate = Callable[[Sequence[Calculation]], list[Output]]
# The kinds of structure, as `Material.kind` names them and as a message does.
KINDS = {
    "crystal": "a bulk crystal",
    "monolayer": "a sheet",
    "slab": "a slab",
    "wire": "a wire",
    "molecule": "a molecule or cluster",
}
# What a refusal tells the user to run on each kind.
ADVICE_FOR_KIND = {
    "crystal": "Use relax or energy.",
    "monolayer": "Use relax, energy, elastic, phonons, bands or work-function.",
    "slab": "Use relax, energy or work-function; for a surface energy, give surface the bulk crystal.",
    "wire": "Use relax or energy.",
    "molecule": "Use relax or energy. If it is meant as a crystal, check its cell, and that its lengths are in Å.",
}
SHEETS = ("monolayer", "slab")
CRYSTALS_AND_SHEETS = ("crystal", *SHEETS)


@dataclass(frozen=True)
class RecipeInput:
    """What a recipe is given for one attempt."""

    material: Material
    theory: Theory
    parameters: Mapping[str, Parameter]  # The engine's.
    settings: Parameters  # The engine's and the recipe's.
    evidence: Sequence[Evidence] = ()  # Of earlier runs and attempts. The recipe decides what it covers.
    inherited: frozenset[str] = frozenset()  # Set by a guardrail, so a test also tries a cheaper value.
    beyond_repair: frozenset[str] = frozenset()  # Symptoms to report and carry on from.
    checkpoint: object = None  # What the last attempt's outcome left for this one.
    start: Geometry | None = None  # From an earlier run of this crystal. A guess, and never an answer.
    abilities: frozenset[Ability] = frozenset()  # The engine's.
    mesh_steps: int = 1  # How many successive denser meshes must agree.
    inputs: Mapping[str, Material] = field(default_factory=dict)  # The named inputs that the user gave.
    run_children: RunChildren = no_children
    # It returns the crystals of these elements that the lab has calculated on this engine, the latest first.
    lab_structures: Callable[[Sequence[str]], list[Material]] = lambda elements: []
    pinned: frozenset[str] = frozenset()  # The parameters that the user has pinned or frozen.
    forecast: Forecast = field(default_factory=Forecast)  # What the memory expects. It never stands in for a value.
    scout: Calculate | None = None  # A machine-learned potential, whose results may only choose where to start.

    def parameter(self, role: Role) -> Parameter | None:
        """Return the engine's parameter in this role, if it has one."""
        return next((parameter for parameter in self.parameters.values() if parameter.role == role), None)


@dataclass
class Outcome:
    """What a recipe hands back from one attempt. The attempt is ok only if it has values and no diagnosis."""

    values: dict[str, Quantity] = field(default_factory=dict)
    diagnoses: list[Diagnosis] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)  # Measured in this run.
    sufficient: Parameters = field(default_factory=dict)  # Cheaper than inherited, and shown to be enough.
    best_start: Parameters = field(default_factory=dict)  # Where another run of this material should begin.
    transferable: dict[str, float] = field(default_factory=dict)  # Ratios to start its family with.
    caveats: list[str] = field(default_factory=list)  # The user sees these as warnings.
    notes: list[str] = field(default_factory=list)
    conditions: list[str] = field(default_factory=list)  # Sentences for a methods paragraph, on what was calculated.
    structure: Atoms | None = None  # The final one, which the user gets.
    defect_site: list[float] | None = None  # Where its point defect lies, in Å.
    geometry: Geometry | None = None  # The relaxed working cell, from which a later run may start.
    metallic: bool | None = None
    table: dict[str, list[float]] = field(default_factory=dict)  # The data behind the values, by column.
    ticks: dict[float, str] = field(default_factory=dict)  # Labels along its first column.
    checkpoint: object = None  # The next attempt gets it as `RecipeInput.checkpoint`.
    # What the values depend on besides the material and the pins, such as the file's axes. Results that differ in
    # this are never compared.
    specific_to: Parameters = field(default_factory=dict)
    used_start: bool = False  # Whether it began from `RecipeInput.start`.
    measured: RunMeasurements = field(default_factory=RunMeasurements)  # What carries over to other crystals.

    def checked(self) -> "Outcome":
        """Return this outcome, or a failure if any value or uncertainty is not a finite number."""
        broken = []
        for name, quantity in self.values.items():
            if not (math.isfinite(quantity.value) and math.isfinite(quantity.uncertainty or 0)):
                broken.append(name)
        if not broken:
            return self
        diagnosis = Diagnosis(symptom="value_not_finite", message=", ".join(broken))
        return replace(self, values={}, diagnoses=[*self.diagnoses, diagnosis])


# It draws an outcome under a title, and saves the picture to a path.
Plot = Callable[[Outcome, str, Path], None]
# It says why a recipe cannot take a structure with these pins, and what to do. It returns None if the recipe can.
Objection = Callable[[Material, Parameters], str | None]


def by_name(*parameters: Parameter) -> dict[str, Parameter]:
    """Return parameters as the mapping that a `Task` holds."""
    return {parameter.name: parameter for parameter in parameters}


@dataclass(frozen=True)
class NamedInput:
    """A further structure that a recipe takes. The user gives it as `--set NAME=STRUCTURE`."""

    description: str  # A noun phrase, such as "the molecule to adsorb".
    takes: tuple[str, ...] = ("crystal",)  # The kinds of structure, as `Material.kind` names them.
    is_optional: bool = False
    # From the input and the run's main structure, it says why the two do not go together, or returns None.
    objection: Callable[[Material, Material], str | None] = lambda given, main: None
    # From what the user wrote, it gives the names or paths to load. Several become the inputs NAME, "NAME 2" and so on.
    expand: Callable[[str], list[str]] = lambda written: [written]

    def refusal(self, given: Material, main: Material) -> str | None:
        """Say why the recipe cannot take this input beside this main structure. None if it can."""
        if given.kind not in self.takes:
            needs = " or ".join(KINDS[kind] for kind in self.takes)
            return f"by its bonds it is {KINDS[given.kind]}. Give {needs}."
        return self.objection(given, main)


def input_identities(inputs: Mapping[str, Material]) -> Parameters:
    """Return a text for each named input that is equal only for the very same structure, in the same cell."""
    identities: Parameters = {}
    for name, material in inputs.items():
        given = f" {digest(material.given.model_dump())}" if material.given else ""
        identities[f"input {name}"] = material.name + given
    return identities


@dataclass(frozen=True)
class Task:
    """A recipe with its description. It is registered under the entry point `matlore.tasks`."""

    name: str
    goal: str  # A person reads it, and so does a model that chooses a recipe.
    steps: tuple[str, ...]
    parameters: Mapping[str, Parameter]  # The recipe's own settings.
    symptoms: Mapping[str, Symptom]
    recipe: Callable[[RecipeInput, Calculate], Outcome]
    plot: Plot | None = None
    phrases: tuple[str, ...] = ()  # What a sentence may call it, in lower case.
    needs: Ability | None = None  # What an engine must be able to do.
    builds_on: tuple[str, ...] = ()  # Tasks whose lessons hold for this one too. It repeats the work of the first.
    objection: Objection = lambda material, pins: None
    saves_protocol: bool = False  # Whether its final settings are saved as a protocol.
    takes: tuple[str, ...] = ("crystal",)  # The kinds of structure, as `Material.kind` names them.
    keeps_constraints: tuple[str, ...] = ()  # The kinds whose constraints it honours.
    takes_large_cells: bool = False  # Those too large for their symmetry to be sought.
    inputs: Mapping[str, NamedInput] = field(default_factory=dict)  # Further structures, by their lower-case names.
    # The engine's settings that the recipe chooses for each calculation itself. A child run does not share these.
    sets_itself: tuple[Role, ...] = ()
    gives: Mapping[str, str] = field(default_factory=dict)  # The unit of each value that it may give, by name.
    # The elements that its pins bring in, such as a dopant. They belong to the run's level of theory.
    added_elements: Callable[[Parameters], tuple[str, ...]] = lambda pins: ()

    def refusal(self, material: Material, pins: Parameters) -> str | None:
        """Say why the recipe cannot take this structure with these pins, and what to do. None if it can."""
        if material.kind not in self.takes:
            needs = " or ".join(KINDS[kind] for kind in self.takes)
            advice = ADVICE_FOR_KIND[material.kind]
            return f"by its bonds it is {KINDS[material.kind]}, and this recipe needs {needs}. {advice}"
        if material.has_constraints and material.kind not in self.keeps_constraints:
            return (
                "it has constraints (selective dynamics), and this recipe must let every atom move. "
                "Remove them, or use relax or energy, which keep them."
            )
        if not (self.takes_large_cells or material.space_group):
            return (
                f"its primitive cell has over {MAX_PRIMITIVE_ATOMS} atoms, the limit. "
                "Give a smaller cell, or use relax or energy."
            )
        if not self.takes_large_cells and material.form == "sheet" and material.vacuum_axis is None:
            return "its plane lies along no two of its lattice vectors. Give a cell with two vectors in the plane."
        return self.objection(material, pins)
