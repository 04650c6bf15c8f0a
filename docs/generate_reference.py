"""Writes the pages under docs/reference from the code. Run it after you change a command, a recipe or a setting.

Usage: python docs/generate_reference.py
"""

import ast
import inspect
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import typer
from pydantic import BaseModel

from matlore.engines.parameters import Parameter
from matlore.engines.registry import engine_names, open_engine
from matlore.interfaces.cli.app import app
from matlore.settings import Settings, Site
from matlore.tasks.contract import KINDS
from matlore.tasks.registry import open_task, task_names

FOLDER = Path(__file__).with_name("reference")
NOTICE = "<!-- docs/generate_reference.py writes this page from the code. Do not edit it. -->"


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """Write a Markdown table."""
    names = list(header)
    lines = [" | ".join(names), " | ".join(["---"] * len(names))]
    lines += [" | ".join(cell.replace("|", " or ") for cell in row) for row in rows]
    return "\n".join(f"| {line} |" for line in lines)


def _as_typed(parameter: Any) -> str:
    """Write an argument or an option of a command as it is typed."""
    placeholder = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        typed = placeholder.removesuffix("...") + ("..." if parameter.nargs == -1 else "")
        return typed if parameter.required else f"[{typed}]"
    flags = ", ".join(parameter.opts)
    return flags if parameter.is_flag else f"{flags} {placeholder}"


def _command_sections(command: Any, path: str) -> Iterator[str]:
    for name, below in sorted(getattr(command, "commands", {}).items()):
        if hasattr(below, "commands"):
            yield from _command_sections(below, f"{path} {name}")
            continue
        parameters = [one for one in below.params if "--json" not in one.opts]
        arguments = [_as_typed(one) for one in parameters if one.param_type_name == "argument"]
        yield f"## {path} {name}"
        yield f"`{' '.join([path, name, *arguments])}`"
        yield inspect.cleandoc(below.help)
        rows = [(f"`{_as_typed(one)}`", one.help) for one in parameters if one.help]
        if rows:
            yield table(["argument or option", "meaning"], rows)


def commands_page() -> list[str]:
    """Describe every command, as its `--help` does."""
    introduction = "Every command also takes `--json`, and then prints [JSON Lines](../reference.md#json)."
    return ["# Commands", introduction, *_command_sections(typer.main.get_command(app), "matlore")]


def _setting_row(parameter: Parameter) -> tuple[str, str, str]:
    default = parameter.default if parameter.start is None else parameter.start
    meaning = parameter.description
    if parameter.unit:
        meaning += f" It is in {parameter.unit}."
    if parameter.choices:
        meaning += f" Choose from: {', '.join(f'`{choice}`' for choice in parameter.choices)}."
    if parameter.type == "flag":
        meaning += " Give `true` or `false`."
    return f"`{parameter.name}`", "" if default is None else str(default), meaning


def recipes_page() -> list[str]:
    """Describe every recipe that ships with matlore, with its steps, values and settings."""
    engines = [open_engine(name, Settings(site={})) for name in engine_names()]
    sections = [
        "# Recipes and their settings",
        "Run one as `matlore run RECIPE STRUCTURE`, and pin a setting with `--set NAME=VALUE`. matlore chooses a "
        "setting that has no default here. [How recipes work](../recipes.md) has their tests and tolerances, and "
        "[Engines](../engines.md) has each engine's own settings.",
    ]
    for task in map(open_task, task_names()):
        able = [f"`{engine.name}`" for engine in engines if not task.needs or task.needs in engine.abilities]
        kinds = ", or ".join(KINDS[kind] for kind in task.takes)
        sections += [f"## {task.name}", f"{task.goal}. It takes {kinds}, and runs on {', '.join(able)}."]
        sections.append(
            "\n".join(f"{number}. {step[0].upper()}{step[1:]}." for number, step in enumerate(task.steps, 1))
        )
        if task.gives:
            values = [f"`{name}` ({unit})" if unit else f"`{name}`" for name, unit in task.gives.items()]
            sections.append(f"Its main values are {', '.join(values)}.")
        rows = []
        for name, given in task.inputs.items():
            need = "You may give" if given.is_optional else "You must give"
            rows.append((f"`{name}`", "", f"{need} {given.description}."))
        rows += map(_setting_row, task.parameters.values())
        if rows:
            sections.append(table(["setting", "default", "meaning"], rows))
    return sections


def _field_rows(model: type[BaseModel]) -> Iterator[tuple[str, str, str]]:
    """Pair each field with the docstring below it. A default that depends on the machine is told in that docstring."""
    (definition,) = ast.parse(inspect.getsource(model)).body
    assert isinstance(definition, ast.ClassDef)
    meanings = {}
    for statement, following in pairwise(definition.body):
        if isinstance(statement, ast.AnnAssign) and isinstance(following, ast.Expr):
            meanings[ast.unparse(statement.target)] = " ".join(ast.literal_eval(following.value).split())
    for name, field in model.model_fields.items():
        is_shown = isinstance(field.default, int | float | str) and not name.endswith(("_url", "_sha256"))
        default = str(field.default).lower() if isinstance(field.default, bool) else str(field.default)
        yield f"`{name}`", f"`{default}`" if is_shown else "", meanings[name]


def settings_page() -> list[str]:
    """Describe every setting of matlore itself."""
    header = ["name", "default", "meaning"]
    return [
        "# Settings",
        "Put `cores = 8` into `config.toml` in the home, or `MATLORE_CORES=8` into the environment. A command's flag "
        "outranks the environment, which outranks the file.",
        table(header, _field_rows(Settings)),
        "## A site",
        "These go under `[site.qe]`, or another engine's name. As a variable, one reads `MATLORE_SITE__QE__RANKS`. "
        "[Run on our cluster](../how-to/run-on-a-cluster.md) has an example.",
        table(header, _field_rows(Site)),
    ]


def pages() -> dict[Path, str]:
    """Return the text of each page, by its path."""
    sections = {"commands": commands_page(), "recipes": recipes_page(), "settings": settings_page()}
    return {FOLDER / f"{name}.md": "\n\n".join([*parts, NOTICE]) + "\n" for name, parts in sections.items()}


if __name__ == "__main__":
    for page, text in pages().items():
        page.write_text(text, encoding="utf-8")
