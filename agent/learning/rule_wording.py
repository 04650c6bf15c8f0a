"""This module words a guardrail, and keeps its words true when its value or its scope changes."""

import re
from collections.abc import Sequence

from matlore.memory.records import Guardrail, Justification
from matlore.records import Change, Value
from matlore.scope import Scope

WORD = r"[\w+-]+(?:\.[\w+-]+)*"  # A number or a word, without the full stop that may follow it.


def opening(change: Change, scope: Scope) -> str:
    """Return the sentence that says where a guardrail holds, and what it sets."""
    return f"For {scope}, start with {change.parameter}={change.new}."


def _what_was_seen(evidence: Sequence[Justification]) -> str:
    return f"Seen on {evidence[0].material}: {evidence[0].failure}." if evidence else ""


def rule_text(change: Change, scope: Scope, evidence: Sequence[Justification]) -> str:
    """Return a guardrail in words: where it holds, what it sets, and why."""
    return f"{opening(change, scope)} {_what_was_seen(evidence) or change.reason}"


def _alone(value: Value) -> str:
    """Return a pattern for a value that is no part of a longer number or word. A unit may follow a number."""
    end = r"(?![\w-])" if isinstance(value, str) else r"(?:\.0+)?(?!\.?\d)"
    return rf"(?<![\w.]){re.escape(str(value))}{end}"


def _with_value(words: str, old: Change, new: Change) -> str | None:
    """Return a person's words with the new value. Return None if it is not clear where they name the old one."""
    name = re.escape(old.parameter)
    as_setting = re.compile(rf"(\b{name}\s*(?:=|of|to|at)?\s*){_alone(old.new)}", re.IGNORECASE)
    if as_setting.search(words):
        return as_setting.sub(lambda found: f"{found[1]}{new.new}", words)
    if re.search(_alone(new.new), words):
        return words
    if len(re.findall(_alone(old.new), words)) == 1:
        return re.sub(_alone(old.new), lambda _: str(new.new), words)
    return None


def reworded(before: Guardrail, after: Guardrail) -> str:
    """Return the text of `after`, brought in line with what has changed since `before`. A person's words are kept."""
    if (before.change.new, before.scope) == (after.change.new, after.scope):
        return after.text
    if after.text == rule_text(before.change, before.scope, before.evidence):
        return rule_text(after.change, after.scope, after.evidence)
    old_opening = opening(before.change, before.scope)
    new_opening = opening(after.change, after.scope)
    text = after.text.replace(old_opening, new_opening)
    if before.change.new == after.change.new:
        return text
    # What a run showed stays as it was, although it may name the old value.
    seen = _what_was_seen(before.evidence)
    parts = text.split(seen) if seen else [text]
    followed = [_with_value(part, before.change, after.change) for part in parts]
    if not any(followed):
        return f"{new_opening} {text}"
    return seen.join(new or old for new, old in zip(followed, parts, strict=True))


def value_named_in(text: str, parameter: str) -> str | None:
    """Return the value with which a guardrail's text says to start, if it says so in matlore's own words."""
    found = re.search(rf"start with {re.escape(parameter)}=({WORD}(?: \d+ \d+)?)", text)
    return found[1] if found else None
