"""This module checks a person's edit of a record as strictly as a setting of a run.

The tasks and engines take seconds to import, which new words alone do not need, so they are imported late.
"""

from collections.abc import Sequence
from typing import Any

from matlore.agent.learning.rule_wording import reworded, value_named_in
from matlore.errors import MatloreError
from matlore.memory.records import Guardrail, Record, Skill
from matlore.records import Change
from matlore.scope import Scope
from matlore.settings import Settings


def edited_fields(
    settings: Settings, record: Record, text: str | None, value: str | None, exclude: Sequence[str]
) -> dict[str, Any]:
    """Return the fields that change if a record gets new words, a new value, or more materials to leave out."""
    fields: dict[str, Any] = {} if text is None else {"text": text}
    if value is not None or exclude:
        _require_editable(record, has_value=value is not None)
    if exclude:
        fields["scope"] = _with_excluded(record.scope, exclude)
    if isinstance(record, Guardrail):
        if value is not None:
            fields["change"] = _with_value(settings, record, value)
        edited = record.model_copy(update=fields)
        fields["text"] = reworded(record, edited)
        if text is not None:
            _require_agreement(fields["text"], edited.change)
    return fields


def _require_editable(record: Record, *, has_value: bool) -> None:
    if isinstance(record, Guardrail) or (isinstance(record, Skill) and not has_value):
        return
    raise MatloreError(
        f"{record.id} is a {record.kind}. --value is for a guardrail, and --exclude for a guardrail or a skill. "
        "Use --text."
    )


def _with_excluded(scope: Scope, structures: Sequence[str]) -> Scope:
    from matlore.tasks.structures.loading import load_material

    names = [load_material(structure).name for structure in structures]
    return scope.model_copy(update={"excluded": tuple(dict.fromkeys([*scope.excluded, *names]))})


def _require_agreement(text: str, change: Change) -> None:
    named = value_named_in(text, change.parameter)
    if named and named.removesuffix(".0") != str(change.new).removesuffix(".0"):
        raise MatloreError(
            f"The text says {change.parameter}={named}, but the guardrail sets {change.new}. "
            "Give the new value too, or leave it out of the text."
        )


def _with_value(settings: Settings, rule: Guardrail, value: str) -> Change:
    from matlore.agent.task_on_engine import open_task_on_engine
    from matlore.tasks.registry import open_task, task_names

    name = rule.change.parameter
    task = rule.scope.task
    if task not in task_names():  # Any task has the engine's keywords.
        task = next((other for other in task_names() if name in open_task(other).parameters), "relax")
    task_on_engine = open_task_on_engine(str(task), str(rule.scope.engine), settings)
    return rule.change.model_copy(update={"new": task_on_engine.parse_pins({name: value})[name]})
