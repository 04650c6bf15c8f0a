"""Fills in what a person who writes a record by hand leaves out, and checks a guardrail against its engine."""

import re
from datetime import UTC, datetime
from typing import Any

from dateutil import parser

from matlore.agent.learning.rule_conflicts import settable_parameters
from matlore.engines.parameters import PLAIN_TEXT, Parameter
from matlore.errors import MatloreError, nearest
from matlore.memory.records import Provenance
from matlore.scope import Scope

Fields = dict[str, Any]
# Keys that other tools put in front matter, and that mean nothing here.
IGNORED_KEYS = ("title", "tags", "name", "license", "compatibility", "allowed_tools", "metadata", "description")


class Unfit(Exception):
    """A field that cannot be used. `keys` lead to where it may have been written."""

    def __init__(self, cause: str, *keys: str) -> None:
        super().__init__(cause.rstrip("."))
        self.keys = keys


def _table(written: object, name: str) -> Fields:
    """Check that something is a table, and spell its keys in lower case with underscores."""
    if not written:
        return {}
    if not isinstance(written, dict):
        raise Unfit(f"{name} is not a list of key: value. Indent its keys under it", name)
    table = {re.sub(r"[\s-]+", "_", key.strip().lower()): value for key, value in written.items()}
    if len(table) < len(written):
        raise Unfit(f"{name or 'it'} has a key twice. Keep one", name)
    return table


def _take_table(fields: Fields, name: str, keys: set[str]) -> Fields:
    """Take a table out of the fields, together with those of its keys that were written at the top level."""
    table = _table(fields.pop(name, None), name)
    for key in sorted(keys & fields.keys()):
        value = fields.pop(key)
        if table.setdefault(key, value) != value:
            raise Unfit(f"{key} has two values. Keep one", key)
    return {key: value for key, value in table.items() if value is not None}


def _date(written: str) -> datetime:
    is_year_first = bool(re.match(r"\s*\d{4}\D", written))
    try:
        date: datetime = parser.parse(written)
        with_day_first = date if is_year_first else parser.parse(written, dayfirst=True)
    except (ValueError, OverflowError):
        raise Unfit(f"{written!r:.40} is no date. Write it as 2026-03-31", "provenance", "date") from None
    if date != with_day_first:
        raise Unfit(f"{written!r} could be two dates. Write it as 2026-03-31", "provenance", "date")
    return date.replace(tzinfo=date.tzinfo or UTC)


def _take_provenance(fields: Fields) -> Fields:
    provenance = {"author": "unknown"} | _take_table(
        fields, "provenance", set(Provenance.model_fields) - {"validation"}
    )
    for key in {"author", "engine_version"} & provenance.keys():
        provenance[key] = str(provenance[key])
    if "date" in provenance:
        provenance["date"] = _date(str(provenance["date"]))
    return provenance


def _take_scope(fields: Fields, kind: str) -> Fields:
    if "element" in fields:
        fields.setdefault("elements", fields.pop("element"))
    keys = set(Scope.model_fields) - {"version"}  # At the top level, that is the record's own version.
    if kind == "episode":
        keys.remove("family")  # An episode has a field of that name too.
    scope = _take_table(fields, "scope", keys)
    for key in {"elements", "excluded", "pseudopotentials"} & scope.keys():
        if not isinstance(scope[key], list):
            scope[key] = re.findall(r"[^\s,;]+", str(scope[key]))
    if "elements" in scope:
        scope["elements"] = [str(symbol).capitalize() for symbol in scope["elements"]]
    for key in {"engine", "task"} & scope.keys():
        scope[key] = str(scope[key]).lower()
    family = str(scope.get("family", ""))
    if family.replace("-", "").isalpha():
        scope["family"] = family.lower()
    if "version" in scope:
        scope["version"] = str(scope["version"])
    return scope


def _check_scope(scope: Fields) -> None:
    """Refuse a slip that would silently keep a guardrail from every run, and put names into their standard form."""
    from matlore.tasks.structures.by_name import ALIASES, ELEMENTS
    from matlore.tasks.structures.families import PROTOTYPES, SHAPES
    from matlore.tasks.structures.loading import is_name, load_material

    for symbol in scope.get("elements", ()):
        if symbol not in ELEMENTS:
            raise Unfit(f"{symbol:.40} is not an element.{nearest(symbol, ELEMENTS)} Correct it", "scope", "elements")
    family = str(scope.get("family", ""))
    if family and not family.startswith("spacegroup-"):
        family = ALIASES.get(family, family)
        known = [*PROTOTYPES, *SHAPES]
        if family not in known:
            raise Unfit(f"there is no family {family:.40}. Choose from: {', '.join(known)}", "scope", "family")
        scope["family"] = family
    material = str(scope.get("material", ""))
    ends_in_digest = re.search(r"-([0-9a-f]{4}){1,2}$", material)
    if material and is_name(material) and not ends_in_digest:
        try:
            scope["material"] = load_material(material).name
        except MatloreError as error:
            raise Unfit(str(error), "scope", "material") from None


def _parameters(engine: str, task: str | None) -> dict[str, Parameter] | None:
    """Return what a guardrail may set, and refuse a slip in the engine's name."""
    from matlore.engines.registry import engine_names

    hint = "" if engine in engine_names() else nearest(engine, engine_names())
    if hint:
        raise Unfit(f"there is no engine {engine!r}.{hint} Correct it", "scope", "engine")
    return settable_parameters(engine, task)


def _as_setting(written: object) -> object:
    """Write a flag or a list as the text that `--set` would be given."""
    if isinstance(written, bool):
        return str(written).lower()
    if isinstance(written, list):
        return " ".join(str(item) for item in written)
    return written


def _take_change(fields: Fields, text: str) -> Fields:
    written = _take_table(fields, "change", {"parameter", "value"})
    if "value" in written:
        written["new"] = written.pop("value")
    engine = fields["scope"].get("engine")
    if not (engine and "parameter" in written and "new" in written):
        raise Unfit("a guardrail needs an engine, a parameter and a value. Add them", "change")
    change = {"old": None, "parameter_class": "model", "reason": text, "rule": fields["symptom"]} | written
    name = str(written["parameter"]).lower()
    change["parameter"] = name
    change["new"] = _as_setting(written["new"])
    is_in_force = fields.get("status") not in ("stale", "retired")
    known = _parameters(engine, fields["scope"].get("task")) if is_in_force else None
    if known is None:
        without_brackets = re.sub("[()]", "", f"{name} {change['new']}")
        if not PLAIN_TEXT.fullmatch(without_brackets):
            raise Unfit("a guardrail's value has only letters, digits, spaces and _ . + -. Correct it", "change", "new")
        return change
    if name not in known or known[name].type == "verbatim":
        hint = nearest(name, known.keys() - {name})
        raise Unfit(f"a guardrail cannot set {name!r:.40} on {engine}.{hint} Correct it", "change", "parameter")
    try:
        change["new"] = known[name].parse(change["new"])
    except MatloreError as error:
        raise Unfit(str(error), "change", "new") from None
    change["parameter_class"] = known[name].parameter_class
    return change


def complete_fields(written: Fields, text: str, usual_kind: str) -> Fields:
    """Turn the front matter that a person wrote into all the fields of a record."""
    fields = {key: value for key, value in _table(written, "").items() if key not in IGNORED_KEYS}
    if "change" in fields or "parameter" in fields:
        usual_kind = "guardrail"
    kind = str(fields.pop("kind", None) or usual_kind).strip().lower()
    if kind == "note":
        kind = "fact"
    fields["scope"] = _take_scope(fields, kind)
    provenance = _take_provenance(fields)
    if kind == "guardrail":
        fields.setdefault("symptom", "stated")
        fields.setdefault("evidence", [])
        fields["change"] = _take_change(fields, text)
        if not fields["evidence"]:  # A guardrail with evidence got its scope from a run.
            _check_scope(fields["scope"])
    elif kind == "skill":
        fields.setdefault("recipe", "instructions")
    return fields | {"kind": kind, "text": text, "provenance": provenance}
