"""`matlore check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from matlore.interfaces.options import Json, emit

if TYPE_CHECKING:
    from matlore.agent.scripts.preflight import Examined

app = typer.Typer()
NEVER_CHECKED = "values, files and physics, as the script is not run"


def _line(path: Path, examined: "Examined") -> dict[str, Any]:
    own = [f"your own module {name}" for name in examined.own_modules]
    return {
        "path": str(path),
        "kind": "script",
        "findings": [finding.model_dump() for finding in examined.findings],
        "not_checked": [f"anything, as {examined.failure}"] if examined.failure else [*own, NEVER_CHECKED],
        "fixable": examined.repaired is not None,
    }


def _show(line: dict[str, Any]) -> None:
    from matlore.interfaces.display import say

    if line["diff"]:
        say(f"{line['diff']}\nThe original is {line['original']}.")
    for finding in line["findings"]:
        say(f"{line['path']}:{finding['line']}: {finding['severity']}: {finding['message']} {finding['fix']}")
    if line["fixable"]:
        say(f"{line['path']}: --fix can repair imports here.")
    elif not line["findings"]:
        verdict = "no fault found" if NEVER_CHECKED in line["not_checked"] else "cannot tell"
        say(f"{line['path']}: {verdict}. Not checked: {'; '.join(line['not_checked'])}.")


@app.command()
def check(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH", help="Python scripts.")],
    fix: Annotated[bool, typer.Option("--fix", help="Repair imports, show the change and keep the original.")] = False,
    as_json: Json = False,
) -> None:
    """Find wrong imports, attributes and calls in a script, without running it."""
    from matlore.agent.scripts.files import read_script
    from matlore.agent.scripts.preflight import examine
    from matlore.settings import load_settings

    settings, files = load_settings(), [read_script(path) for path in {p.resolve(): p for p in paths}.values()]
    found = dict(zip(files, examine(settings, [file.script for file in files]), strict=True))
    sources = {file: examined.repaired for file, examined in found.items() if fix and examined.repaired is not None}
    if sources:
        scripts = [file.script.model_copy(update={"source": source}) for file, source in sources.items()]
        found.update(zip(sources, examine(settings, scripts), strict=True))
    for file, examined in found.items():
        line = _line(file.path, examined) | {"diff": None, "original": None}
        if file in sources:
            line |= {"diff": file.diff(sources[file]), "original": str(file.rewrite(sources[file]))}
        (emit if as_json else _show)(line)
    raise typer.Exit(any(examined.findings or examined.failure for examined in found.values()))
