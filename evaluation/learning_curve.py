"""Compares the cost of the first round with the controls', against the number of cases that the memory has seen."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING

from matlore.evaluation.grading import SuiteRound, cpu_ratio
from matlore.evaluation.reports import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes

ARM_NAMES = {"memory": "with memory", "none": "no memory", "fixed": "fixed protocol"}
CONTROL_LINES = {"none": ("C1", "--"), "fixed": ("grey", ":")}  # Colour and dashes.
STRETCHES = 4  # The table divides the cases into this many stretches. Single cases differ too much to show a trend.


def curve_table(first: SuiteRound, controls: Sequence[SuiteRound]) -> Table:
    """Tabulate the CPU time with the memory, and its ratio to each control's, for each stretch of the cases."""
    header = ["cases", "CPU s", *(f"over {ARM_NAMES[control.arm]}" for control in controls)]
    rows: list[list[object]] = []
    length = math.ceil(len(first.cases) / STRETCHES)
    for start in range(0, len(first.cases), length):
        stretch = slice(start, start + length)
        cases = first.cases[stretch]
        row: list[object] = [f"{start + 1} to {start + len(cases)}", f"{sum(case.cpu_seconds for case in cases):.0f}"]
        for control in controls:
            ratio = cpu_ratio(cases, control.cases[stretch])
            row.append("" if ratio is None else f"{ratio:.2f}")
        rows.append(row)
    return Table(header, rows)


def plot_curve(axes: "Axes", first: SuiteRound, controls: Sequence[SuiteRound]) -> None:
    """Draw each case's ratio of CPU time to each control's as a dot, and the ratio of the totals so far as a line."""
    from matplotlib.ticker import MaxNLocator

    def ratios(costs: Sequence[float], control_costs: Sequence[float]) -> list[float]:
        return [cost / other if other else math.nan for cost, other in zip(costs, control_costs, strict=True)]

    seen = range(len(first.cases))
    costs = [case.cpu_seconds for case in first.cases]
    for control in controls:
        colour, dashes = CONTROL_LINES[control.arm]
        control_costs = [case.cpu_seconds for case in control.cases]
        axes.plot(seen, ratios(costs, control_costs), ".", color=colour)
        so_far = ratios(list(accumulate(costs)), list(accumulate(control_costs)))
        axes.plot(seen, so_far, color=colour, linestyle=dashes)
    axes.axhline(1, color="black", linewidth=0.5)
    title = "CPU time with memory over the control's:\neach case of round 1, and all so far"
    axes.set(title=title, xlabel="cases seen before", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
