"""Writes results as a table, as JSON, as an ASE database or as a figure."""

import csv
import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from matlore.agent.result import Result
from matlore.errors import MatloreError
from matlore.records import headline
from matlore.text import valid_text

NAMES = ("run_id", "batch", "submitted_by", "task", "structure", "formula", "family", "engine", "status")
COSTS = ("protocol", "fingerprint", "attempts", "engine_calls", "cpu_seconds")
SETTING = "set_"  # The start of the name of each setting's column.


def mixed_settings(results: Sequence[Result]) -> str | None:
    """Return a warning if the energies of these results cannot all be compared."""
    counts = Counter[str]()
    examples: dict[str, str] = {}
    for result in results:
        if result.values and result.fingerprint:
            counts[result.fingerprint] += 1
            examples.setdefault(result.fingerprint, f"{result.formula} on {result.engine}")
    if len(counts) < 2:
        return None
    shown = [f"{mark} ({count}, such as {examples[mark]})" for mark, count in counts.items()]
    if len(shown) > 5:
        shown[5:] = ["..."]
    return (
        f"These results have {len(counts)} fingerprints of settings, so their energies cannot all be compared: "
        f"{', '.join(shown)}. --protocol keeps one for a project."
    )


def row_of(result: Result) -> dict[str, object]:
    """Flatten a result into one row of a table, by column name."""
    row: dict[str, object] = {name: getattr(result, name) for name in NAMES}
    for name, quantity in result.values.items():
        unit = f" ({quantity.unit})" if quantity.unit else ""
        row |= {f"{name}{unit}": quantity.value, f"{name}_uncertainty{unit}": quantity.uncertainty}
    row |= {"method": result.theory.method, "conditions": " ".join(result.conditions)}
    row |= {f"{SETTING}{name}": value for name, value in (result.inputs | result.settings).items()}
    if verified := result.verified:
        row |= {"verified_engine": verified.engine, "verified_status": verified.status}
        row |= {f"verified_{name} ({one.unit})": one.value for name, one in headline(verified.values).items()}
    return row | {name: getattr(result, name) for name in COSTS} | {"warnings": " ".join(result.warnings)}


def _as_text(cell: object) -> object:
    """Mark as text a cell that a spreadsheet would take for a formula."""
    if not isinstance(cell, str):
        return cell
    text = valid_text(cell)  # The name of a user's file need not be UTF-8.
    return f"'{text}" if re.match(r"\s*[-+=@]|[\t\r]", text) else text


def _write_csv(results: Sequence[Result], path: Path) -> int:
    """In two passes, so that only one result is in memory at a time."""
    last = (*COSTS, "warnings")
    names = dict.fromkeys(name for result in results for name in row_of(result) if name not in last)
    header = [*sorted(names, key=lambda name: name.startswith(SETTING)), *last]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_as_text, header))
        for result in results:
            row = row_of(result)
            writer.writerow(_as_text(row.get(name)) for name in header)
    return len(results)


def _write_json(results: Sequence[Result], path: Path) -> int:
    with path.open("w", encoding="utf-8") as file:
        file.write("[")
        for number, result in enumerate(results):
            file.write(",\n" if number else "\n")
            file.write(json.dumps(result.model_dump(mode="json"), indent=1))
        file.write("\n]\n")
    return len(results)


def _write_ase(results: Sequence[Result], path: Path) -> int:
    """Only of the runs that gave a structure."""
    from ase.db import connect

    count = 0
    with connect(path, type="db") as database:
        for result in results:
            if not result.crystal:
                continue
            keys = {name: quantity.value for name, quantity in result.values.items()}
            # ASE refuses a text that looks like a number, and a key that looks like a formula.
            named = result.model_dump(
                include={"run_id", "batch", "task", "engine", "status", "family"}, exclude_none=True
            )
            data = result.model_dump(mode="json", exclude={"crystal", "retrieved"})
            database.write(result.to_atoms(), keys | named | {"settings": f"fingerprint-{result.fingerprint}"}, data)
            count += 1
    return count


def _write_figure(results: Sequence[Result], path: Path, value: str | None) -> int:
    from matlore.sharing.comparison import Comparison
    from matlore.sharing.run_rows import RunRow

    comparison = Comparison([RunRow.of(result.model_dump(mode="json")) for result in results])
    name = comparison.chosen_value(value)
    comparison.figure(name).savefig(path, dpi=200)
    return len(comparison.having(name))


WRITERS = {".csv": _write_csv, ".json": _write_json, ".db": _write_ase}
FIGURES = (".png", ".pdf", ".svg")


def check_target(path: Path) -> None:
    """Refuse a file that exists, or whose ending names no format."""
    if path.suffix.lower() not in (*WRITERS, *FIGURES):
        raise MatloreError(
            f"Cannot tell what to write to {path.name}. End its name in .csv, .json or, for ASE, .db. "
            "For a figure, end it in .png, .pdf or .svg."
        )
    if path.exists():
        raise MatloreError(f"{path} exists already, and is left as it is. Remove it, or choose another name.")


def export(results: Sequence[Result], path: Path, value: str | None = None) -> int:
    """Write the results in the format that the file's ending names, and return how many were written.

    A figure compares them by the value of this name, and by default by the first.
    """
    check_target(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    ending = path.suffix.lower()
    with TemporaryDirectory(dir=path.parent) as scratch:  # ASE puts a lock file beside its database.
        draft = Path(scratch, f"draft{ending}")
        count = _write_figure(results, draft, value) if ending in FIGURES else WRITERS[ending](results, draft)
        draft.replace(path)
    return count
