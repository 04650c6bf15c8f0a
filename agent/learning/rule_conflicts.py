"""This module finds the guardrails that keep another one from being used, although their scopes differ."""

import re
from collections.abc import Iterable
from functools import cache

from matlore.engines.parameters import Parameter
from matlore.memory.records import Guardrail
from matlore.scope import Scope
from matlore.settings import Settings


@cache
def settable_parameters(engine: str, task: str | None) -> dict[str, Parameter] | None:
    """Return what a guardrail may set. Return None for an engine or a task that is not installed, and for decks."""
    from matlore.agent.task_on_engine import ALLOWANCES
    from matlore.engines.registry import engine_names, open_engine
    from matlore.tasks.registry import open_task, task_names

    if engine not in engine_names() or (task and task not in task_names()):
        return None
    parameters = dict(open_engine(engine, Settings(site={})).parameters)
    for name in [task] if task else task_names():
        parameters.update(open_task(name).parameters)
    return parameters | ALLOWANCES


def _elements_of(scope: Scope) -> set[str]:
    """Return the elements that every material in the scope has. A pseudopotential's file starts with its element."""
    formula = (scope.material or "").partition(":")[0]
    of_files = [re.split(r"[^A-Za-z]", file)[0].capitalize() for file in scope.pseudopotentials]
    return {*scope.elements, *re.findall("[A-Z][a-z]?", formula), *of_files}


def _has_materials_of(wide: Scope, narrow: Scope) -> bool:
    """Tell whether the first scope takes in the materials that the second one names."""
    named_family = re.sub(r"-[0-9a-f]{4,8}$", "", (narrow.material or "").partition(":")[2])
    has_other_files = narrow.pseudopotentials and not set(wide.pseudopotentials) <= set(narrow.pseudopotentials)
    return (
        wide.material in (None, narrow.material)
        and wide.family in (None, narrow.family or named_family)
        and _elements_of(wide) <= _elements_of(narrow)
        and narrow.material not in wide.excluded
        and not has_other_files
    )


def _are_for_same_runs(first: Scope, second: Scope) -> bool:
    from matlore.tasks.registry import open_task, task_names

    def tasks_of(scope: Scope) -> set[str | None]:
        builds_on = open_task(str(scope.task)).builds_on if scope.task in task_names() else ()
        return {scope.task, *builds_on}

    conditions: list[tuple[object, object]] = [(first.version, second.version), (first.metallic, second.metallic)]
    conditions += [(first.pins[name], second.pins[name]) for name in first.pins.keys() & second.pins.keys()]
    if any(None not in pair and pair[0] != pair[1] for pair in conditions):
        return False
    if first.task is None or second.task is None:
        return "deck" not in (first.task, second.task)
    return first.task in tasks_of(second) or second.task in tasks_of(first)


def overruling(rule: Guardrail, others: Iterable[Guardrail]) -> list[Guardrail]:
    """Return those of the others that ask for another value where this one applies, and may win there."""
    name = rule.change.parameter
    rivals = []
    for other in others:
        is_on_same_setting = (other.scope.engine, other.change.parameter) == (rule.scope.engine, name)
        if other.id == rule.id or not is_on_same_setting or other.change.new == rule.change.new:
            continue
        parameter = (settable_parameters(str(rule.scope.engine), rule.scope.task) or {}).get(name)
        if parameter is None or not _are_for_same_runs(rule.scope, other.scope):
            continue
        is_wider = _has_materials_of(other.scope, rule.scope)
        if parameter.ladder:  # The tighter value wins, whatever the scopes.
            disagrees = is_wider and parameter.is_tighter(other.change.new, rule.change.new)
        else:
            disagrees = is_wider or _has_materials_of(rule.scope, other.scope)
        if disagrees:
            rivals.append(other)
    return rivals


def describe_conflict(rule: Guardrail, rival: Guardrail) -> str:
    """Say why the two cannot both be used, and what a person can do."""
    name = rule.change.parameter
    return (
        f"It sets {name}={rule.change.new}, but {rival.id} sets {name}={rival.change.new} for {rival.scope}. "
        "Where both apply, only one is used: the tighter value, or else the narrower scope. "
        "Narrow or retire the one that is wrong."
    )
