"""This module prints the table of runs. It keeps only each row's text, so that 10,000 rows are quick and small."""

import heapq
from collections.abc import Iterable, Sequence

from rich.cells import cell_len, set_cell_size
from rich.style import Style

from matlore.agent.result import Result
from matlore.agent.user_input import VerifyChoice
from matlore.interfaces.cli.display import COLOURS, out, shortened
from matlore.interfaces.cli.options import printable
from matlore.records import headline

HEADER = ("run", "by", "task", "structure", "engine", "status", "attempts", "calls", "first value")
STATUS_COLUMN = HEADER.index("status")
TASK_CHARACTERS = 32
SUMMARY_ROWS = 20
STRUCTURE_CHARACTERS = 24  # The last ones are kept, since a path differs most at its end.


def _value(result: Result, name: str | None) -> str:
    """Write the value of this name, or else the first, with what a second engine made of it."""
    name = name or next(iter(headline(result.values) or result.values), "")
    text = str(result.values.get(name, ""))
    if result.verified and name in result.verified.values:
        doubt = "" if result.verified.status == "ok" else f" ({result.verified.status})"
        text += f"; {result.verified.values[name]} on {result.verified.engine}{doubt}"
    return text


def _row(result: Result, value_name: str | None) -> tuple[str, ...]:
    first_value = _value(result, value_name)
    cells = (
        result.run_id,
        result.submitted_by or "",
        shortened(result.task, TASK_CHARACTERS),
        result.structure[-STRUCTURE_CHARACTERS:],
        result.engine,
        result.status,
        result.attempts,
        result.engine_calls,
        f"{first_value} (child of {result.parent})" if result.parent else first_value,
    )
    return tuple(printable(" ".join(str(cell).split())) for cell in cells)


def show_runs(results: Iterable[Result], value_name: str | None = None) -> None:
    """Print one line for each run, with its value of this name or else its first."""
    header = (*HEADER[:-1], value_name) if value_name else HEADER
    rows = [header, *(_row(result, value_name) for result in results)]
    widths = [max(cell_len(row[column]) for row in rows) for column in range(len(HEADER))]
    has_colour = out.color_system is not None and not out.no_color
    for row in rows:
        cells = [set_cell_size(cell, width) for cell, width in zip(row, widths, strict=True)]
        if has_colour:
            style = Style(bold=True, color=COLOURS.get(row[STATUS_COLUMN]))
            cells[STATUS_COLUMN] = style.render(cells[STATUS_COLUMN])
        print("  ".join(cells).rstrip())


def show_summary(results: Sequence[Result], choice: VerifyChoice | None) -> None:
    """End a command that made several runs: list them, or the best by one value, and name their batch."""
    if choice and (name := choice.lowest or choice.highest):
        sign = 1 if choice.lowest else -1
        with_value = (result for result in results if name in result.values)
        best = heapq.nsmallest(SUMMARY_ROWS, with_value, key=lambda result: sign * result.values[name].value)
        verified = {result.structure for result in best if result.verified}
        show_runs([result for result in best if result.verified or result.structure not in verified], name)
    elif len(results) <= SUMMARY_ROWS:
        show_runs(results)
    batch = results[0].batch
    print(f"These runs are the batch {batch}. To save them: matlore runs {batch} --export results.csv")
