"""Writes a run's methods paragraph: what was calculated, how, and which tests stand behind it.

It goes into papers, so every sentence comes from the run's own stored result, and none from what is usual.
"""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import PurePath

from matlore.agent.result import Result
from matlore.checks.decks.guardrails import TASK as DECK
from matlore.engines.parameters import Parameter
from matlore.engines.registry import engine_names, open_engine
from matlore.memory.procedures import SCRIPTS
from matlore.memory.records import Fact, Record
from matlore.records import Check, headline
from matlore.settings import Settings
from matlore.tasks.registry import open_task, task_names
from matlore.text import joined_with_and

PROGRAMS = {"qe": "Quantum ESPRESSO", "abacus": "ABACUS", "vasp": "VASP", "lammps": "LAMMPS"}
ROLES = {
    "cutoff": "a plane-wave cutoff of",
    "mesh": "Γ-centred k-point meshes spaced by at most",
    "smearing": "a smearing width of",
}
# These say under which conditions the other values hold, so they are stated although they have no uncertainty.
ALWAYS_STATED = ("total_energy", "pressure", "max_force", "magnetic_moment", "imaginary_phonon")
# Notes and warnings about the lab's memory and machines. All others are about the calculation, and are stated.
HOUSEKEEPING = re.compile(
    r"\b[fgs]-[0-9a-f]{10}\b|`matlore |--protocol|MATLORE_|sandbox|without isolation|^The memory has paused"
    r"|^The child run |^No value rests on|^Another run froze|^Only solver settings|^For a person to judge"
)
LONGEST_REQUEST = 500  # Characters.


@cache
def _parameters(task: str, engine: str) -> dict[str, Parameter]:
    of_engine = open_engine(engine, Settings(site={})).parameters if engine in engine_names() else {}
    of_task = open_task(task).parameters if task in task_names() else {}
    return {**of_engine, **of_task}


def _subject(result: Result) -> str:
    if not result.formula:
        return ""
    return result.formula if result.family == "unknown" else f"{result.formula} ({result.family})"


def _program(result: Result) -> str:
    theory = result.theory
    return f"{PROGRAMS[theory.engine]} {theory.version}" if theory.engine in PROGRAMS else theory.version


def _potentials(result: Result) -> list[str]:
    files = []
    for element, file in result.theory.pseudopotentials.items():
        name, _, start_of_hash = file.partition("@")
        # A calculator's hash is that of its arguments, which the method states.
        has_hash = start_of_hash and result.theory.engine in PROGRAMS
        files.append(f"{name} (SHA-256 {start_of_hash}…) for {element}" if has_hash else f"{name} for {element}")
    return [f"The potentials were {joined_with_and(files)}."] if files else []


def _recipe_settings(result: Result) -> list[str]:
    parameters = _parameters(result.task, result.engine)
    known = [parameters[name] for name in result.settings if name in parameters]
    idle = {parameter.overrides for parameter in known}
    if any(parameter.role == "occupations" and result.settings[parameter.name] == "fixed" for parameter in known):
        idle |= {parameter.name for parameter in known if parameter.role == "smearing"}
    if result.task in task_names():  # The result's conditions say what the recipe used in place of these.
        idle |= {parameter.name for parameter in known if parameter.role in open_task(result.task).sets_itself}
    named = []
    others = []
    for name, value in result.settings.items():
        if name in idle:
            continue
        parameter = parameters.get(name) or Parameter(name=name)
        amount = f"{value} {parameter.unit}".strip()
        if parameter.role in ROLES:
            named.append(f"{ROLES[parameter.role]} {amount} ({name})")
        else:
            others.append(f"{name} = {amount}")
    sentences = [f"We used {joined_with_and(named)}."] if named else []
    if others:
        opening = "The other settings" if named else "The settings"
        sentences.append(f"{opening} were {joined_with_and(others)}.")
    return sentences


def _of_recipe(result: Result) -> list[str]:
    verb = "made" if result.values else "attempted"
    opening = f"The {result.task} calculation of {_subject(result)} was {verb} with {_program(result)}"
    return [f"{opening} ({result.theory.method}).", *_potentials(result), *_recipe_settings(result)]


def _of_deck(result: Result) -> list[str]:
    """Its settings are quoted as they stand, as only the deck says what their units are."""
    name = f"The deck {PurePath(result.structure).name}"
    subject = _subject(result)
    if subject:
        name += f", of {subject},"
    verb = "was run with" if result.engine_calls or result.values else "was not run. It is for"
    sentences = [f"{name} {verb} {_program(result)}.", *_potentials(result)]
    settings = [f"{keyword} = {value}" for keyword, value in result.settings.items()]
    if settings:
        sentences.append(f"Its settings, in the deck's own units, were: {'; '.join(settings)}.")
    changes = [str(change) for attempt in result.history for change in attempt.changes]
    if changes:
        sentences.append(f"In its solver settings, matlore changed {joined_with_and(changes)}.")
    return sentences


def _of_script_or_sentence(result: Result) -> list[str]:
    if result.task == "exec":
        verb = "was run" if result.engine_calls else "was not run"
        return [f"The Python script {PurePath(result.structure).name} {verb}. What it calculates is stated in it."]
    request = " ".join(result.task.split())
    if len(request) > LONGEST_REQUEST:
        request = f"{request[:LONGEST_REQUEST]}…"
    sentences = [f"The request was: “{request}”"]
    if result.structure:
        sentences.append(f"It was made for {result.structure}.")
    if any(name.startswith("script") for name in result.files):
        if result.model:
            sentences.append(f"Python scripts were run, under the direction of the language model {result.model}.")
        else:
            sentences.append("The Python scripts of a stored skill were run again.")
        if result.validation != "validated":
            sentences.append("Nothing independent has verified these scripts.")
    sentences += [f"A language model chose {choice}." for choice in result.choices]
    parameters = [f"{name} = {value}" for name, value in result.settings.items()]
    if parameters:
        sentences.append(f"Its parameters were {joined_with_and(parameters)}.")
    return sentences


def _masses(result: Result) -> list[str]:
    """Those that the user gave, where the recipe has not stated them itself."""
    if not (result.crystal and result.crystal.masses) or any("mass" in sentence for sentence in result.conditions):
        return []
    masses = [
        f"{symbol} {mass:g} u" for symbol, mass in zip(result.crystal.symbols, result.crystal.masses, strict=True)
    ]
    return [f"The structure has the masses {joined_with_and(list(dict.fromkeys(masses)))}."]


def _described(check: Check) -> str:
    if check.name == "converged":  # A deck's.
        return "the engine ended normally, and met the deck's own criteria"
    return f"{check.name}: {check.detail.rstrip('.')}" if check.detail else check.name


def _source(record_id: str, used: Mapping[str, Record]) -> str:
    record = used.get(record_id)
    if isinstance(record, Fact) and record.context:
        return f"from an earlier {record.context}, record {record_id}"
    return f"from the record {record_id}"


def _tests(result: Result, used: Mapping[str, Record]) -> list[str]:
    made = [check for check in result.checks if check.passed and not check.remembered]
    passed = [_described(check) for check in made if check.detail not in result.notes]  # The notes are stated anyway.
    recalled = [
        f"{_described(check)} ({_source(check.remembered, used)})" for check in result.checks if check.remembered
    ]
    failed = [check.name for check in result.checks if not check.passed]
    sentences = []
    if passed:
        sentences.append(f"This run made and passed these tests: {'; '.join(dict.fromkeys(passed))}.")
    if recalled:
        sentences.append(f"These tests were not made in this run, but rest on earlier evidence: {'; '.join(recalled)}.")
    if failed:
        sentences.append(f"It did not pass these: {'; '.join(dict.fromkeys(failed))}.")
    return sentences


def _values(result: Result) -> list[str]:
    stated = headline(result.values)
    if not stated or result.engine == SCRIPTS:
        stated = result.values
    stated = stated | {name: result.values[name] for name in ALWAYS_STATED if name in result.values}
    values = [f"{name.replace('_', ' ')} {value}" for name, value in stated.items()]
    return [f"The result is {joined_with_and(values)}."] if values else []


def _remarks(result: Result) -> list[str]:
    """An instability, or a cell under pressure, is among these."""
    remarks = [*result.notes, *result.warnings]
    return [" ".join(remark.split()) for remark in remarks if not HOUSEKEEPING.search(remark)]


def _origin(result: Result) -> str:
    versions = dict(result.versions)
    program = f"matlore {versions.pop('matlore', '')}".strip()
    # A script may run in another environment, and a deck needs none of these libraries.
    if versions and result.engine != SCRIPTS and result.task != DECK:
        program += f", with {joined_with_and([f'{name} {version}' for name, version in versions.items()])}"
    labels = {
        "run": result.run_id,
        "settings fingerprint": result.fingerprint,
        "protocol": result.protocol,
        "language model": result.model,
    }
    return f"It was run by {program} ({', '.join(f'{name} {value}' for name, value in labels.items() if value)})."


def methods_paragraph(result: Result, used: Mapping[str, Record], of_recipes: Sequence[str] = ()) -> str:
    """Write the paragraph. `used` has the records that the run read, and `of_recipes` the paragraphs of its recipes."""
    sentences = []
    if result.status != "ok":
        sentences.append(f"This run ended {result.status}, so its values should not be published as converged.")
    if result.engine == SCRIPTS:
        sentences += _of_script_or_sentence(result)
    elif result.task == DECK:
        sentences += _of_deck(result)
    else:
        sentences += _of_recipe(result)
    sentences += [*result.conditions, *_masses(result), *_tests(result, used), *_values(result)]
    sentences += [*_remarks(result), _origin(result)]
    kept = []
    for sentence in dict.fromkeys(sentences):
        if not any(sentence in paragraph for paragraph in of_recipes):
            kept.append(sentence)
    kept += [f"It rests on this calculation: {paragraph}" for paragraph in of_recipes]
    return " ".join(kept)
