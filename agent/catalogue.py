"""This module says what the lab can run: its recipes, its engines with their potentials, and what a run costs.

All of it is read from the registries and from the lab's own runs, so a plug-in's recipe or engine appears here too.
"""

import inspect
import math
import statistics
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

from ase.data import chemical_symbols

from matlore.agent.lab import Lab
from matlore.engines.contract import Engine
from matlore.engines.offers import OffersPotentials, PotentialOffer
from matlore.engines.parameters import Parameter
from matlore.engines.registry import engine_names, open_engine
from matlore.errors import MatloreError
from matlore.memory.ledger.runs import Document
from matlore.records import Frozen, ParameterClass, Value
from matlore.tasks.contract import Task
from matlore.tasks.registry import open_task, task_names

RUNS_READ = 300  # A typical cost comes from this many of the latest runs.
# Orders of magnitude for a small cell, in CPU seconds. They stand in until the lab has run a recipe on an engine.
ASSUMED_DFT_SECONDS = 600
ASSUMED_POTENTIAL_SECONDS = 10
# Up to this many atoms a cell counts as small. Beyond it, plane-wave DFT grows about as the square of the atoms.
SMALL_CELL_ATOMS = 8


class SettingEntry(Frozen):
    """A setting that `--set` can pin."""

    name: str
    type: str
    parameter_class: ParameterClass
    description: str = ""
    role: str | None = None
    unit: str = ""
    default: Value | None = None
    choices: tuple[Value, ...] = ()
    bounds: tuple[float, float] | None = None

    def __str__(self) -> str:
        """Write it in a few characters, as in "cell=full (fixed|shape|full)" or "pressure (GPa)"."""
        text = self.name if self.default is None else f"{self.name}={self.default}"
        hint = "|".join(map(str, self.choices)) or self.unit
        return f"{text} ({hint})" if hint else text


class RecipeEntry(Frozen):
    """A recipe, with what it takes and what it gives."""

    name: str
    goal: str
    takes: tuple[str, ...]  # The kinds of structure.
    settings: tuple[SettingEntry, ...]  # Its own. Those of the engine are in `EngineEntry`.
    inputs: dict[str, str]  # What each further structure is, by the name under which it is set.
    values: dict[str, str]  # The unit of each value that it may give, by name.
    engines: tuple[str, ...]  # Those that are able to run it, whether installed or not.
    cpu_seconds: dict[str, float]  # The median of the lab's own ok runs, for each engine that has any.


class EngineEntry(Frozen):
    """An engine, with what it can calculate here."""

    name: str
    description: str
    missing: tuple[str, ...]  # What would have to be downloaded first. Empty if it is ready.
    abilities: tuple[str, ...]
    elements: tuple[str, ...]  # Empty unless the engine itself is limited to these.
    potentials: tuple[PotentialOffer, ...]
    settings: tuple[SettingEntry, ...]

    @property
    def is_dft(self) -> bool:
        """Whether it calculates electrons."""
        return "electrons" in self.abilities

    def potentials_for(self, elements: Collection[str]) -> list[PotentialOffer]:
        """List its potentials that have all these elements."""
        return [offer for offer in self.potentials if offer.covers(set(elements))]


class Catalogue(Frozen):
    """All that the lab can run, by name."""

    recipes: dict[str, RecipeEntry]
    engines: dict[str, EngineEntry]

    def expected_seconds(self, recipe: str, engine: str, atom_count: int = 1) -> float:
        """Estimate the CPU seconds of one run. This is an order of magnitude, and no more."""
        is_dft = engine in self.engines and self.engines[engine].is_dft
        assumed = ASSUMED_DFT_SECONDS if is_dft else ASSUMED_POTENTIAL_SECONDS
        measured = self.recipes[recipe].cpu_seconds if recipe in self.recipes else {}
        typical = measured.get(engine, assumed)
        if not is_dft:
            return typical
        return typical * max(atom_count / SMALL_CELL_ATOMS, 1) ** 2


def _setting_entry(parameter: Parameter) -> SettingEntry:
    return SettingEntry(
        name=parameter.name,
        type=parameter.type,
        parameter_class=parameter.parameter_class,
        description=parameter.description,
        role=parameter.role,
        unit=parameter.unit,
        default=parameter.default if parameter.start is None else parameter.start,
        choices=parameter.choices,
        bounds=parameter.bounds if all(map(math.isfinite, parameter.bounds)) else None,
    )


def _elements_known_to(engine: Engine) -> tuple[str, ...]:
    """Ask an engine about each element, unless its elements depend on a file, a calculator or pseudopotentials."""
    names_a_file = any(parameter.type == "verbatim" for parameter in engine.parameters.values())
    if names_a_file or "electrons" in engine.abilities or isinstance(engine, OffersPotentials) or engine.missing():
        return ()
    known = []
    for symbol in chemical_symbols[1:]:
        with suppress(MatloreError):
            engine.theory([symbol], {})
            known.append(symbol)
    return tuple(known) if len(known) < len(chemical_symbols[1:]) else ()


def _engine_entry(engine: Engine) -> EngineEntry:
    description = inspect.getdoc(engine) or ""
    return EngineEntry(
        name=engine.name,
        description=description.partition("\n")[0],
        missing=tuple(engine.missing()),
        abilities=tuple(sorted(engine.abilities)),
        elements=_elements_known_to(engine),
        potentials=tuple(engine.potentials()) if isinstance(engine, OffersPotentials) else (),
        settings=tuple(_setting_entry(parameter) for parameter in engine.parameters.values()),
    )


def _recipe_entry(task: Task, engines: Collection[EngineEntry], ok_runs: list[Document]) -> RecipeEntry:
    seconds = defaultdict(list)
    values = {}
    for run in ok_runs:
        seconds[run["engine"]].append(run["cpu_seconds"])
        values.update({name: quantity["unit"] for name, quantity in run["values"].items()})
    return RecipeEntry(
        name=task.name,
        goal=task.goal,
        takes=task.takes,
        settings=tuple(_setting_entry(parameter) for parameter in task.parameters.values()),
        inputs={name: declared.description for name, declared in task.inputs.items()},
        values=dict(task.gives) or values,  # A recipe that declares none has those that it has given here.
        engines=tuple(engine.name for engine in engines if not task.needs or task.needs in engine.abilities),
        cpu_seconds={engine: round(statistics.median(spent), 1) for engine, spent in seconds.items()},
    )


def read_catalogue(lab: Lab) -> Catalogue:
    """Return what this lab can run today. No engine is started, and a plug-in that cannot be loaded is left out."""
    engines = {}
    for name in engine_names():
        with suppress(MatloreError):
            engines[name] = _engine_entry(open_engine(name, lab.settings))

    ok_runs = defaultdict(list)
    for run in lab.runs.latest(RUNS_READ):
        if run["status"] == "ok" and not run.get("retry_of"):  # A retry pays for only some of its jobs.
            ok_runs[run["task"]].append(run)
    recipes = {}
    for name in task_names():
        with suppress(MatloreError):
            recipes[name] = _recipe_entry(open_task(name), engines.values(), ok_runs[name])
    return Catalogue(recipes=recipes, engines=engines)
