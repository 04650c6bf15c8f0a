"""Holds the report on a suite of calculations, and shows its rounds as tables and as a plot."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from matlore.evaluation.design import SuiteDesign
from matlore.evaluation.grading import Arm, SuiteRound
from matlore.evaluation.learning_curve import ARM_NAMES, CONTROL_LINES, curve_table, plot_curve
from matlore.evaluation.reports import Report, Table
from matlore.evaluation.verdicts import suite_verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes

HEAD_START = "The fixed protocol starts at the reference size, is told which cases are magnetic, and tests nothing."
# The fields of a round that are plotted, each with its title.
PLOTTED_SCORES = {"correct": "correct", "first_attempt": "ok at the first attempt"}
PLOTTED_COSTS = {"engine_calls": "engine calls", "cpu_seconds": "CPU time (s)"}


def _percent(value: float | None, sign: str = "") -> str:
    return "" if value is None else f"{value:{sign}.2f}%"


def _repeats(scored: SuiteRound, family: str) -> str:
    repeats = scored.repeated_errors.get(family)
    if repeats is None:
        return ""
    if repeats.avoided is None:
        return f"{repeats.repeated} repeated"
    return f"{repeats.avoided} of {repeats.avoided + repeats.repeated}"


def _ratio(scored: SuiteRound, control: Arm) -> str:
    return f"{scored.cpu_ratios[control]:.2f}" if control in scored.cpu_ratios else ""


def _worst(scored: SuiteRound) -> str:
    return f"{scored.worst_case.cpu_ratio:.2f} ({scored.worst_case.name})" if scored.worst_case else ""


def _round_name(scored: SuiteRound) -> str:
    return f"round {scored.round}" if scored.arm == "memory" else ARM_NAMES[scored.arm]


def cases_table(scored: SuiteRound) -> Table:
    """Tabulate one round, with a row for each case."""
    has_experiment = any(case.experiment_percent is not None for case in scored.cases)
    rows: list[list[object]] = []
    for case in scored.cases:
        value = "" if case.value is None else f"{case.value:.5g} {case.unit}"
        errors = [_percent(case.error_percent, "+")]
        if has_experiment:
            errors.append(_percent(case.experiment_percent, "+"))
        rows.append([case.name, case.grade, case.status, value, *errors, case.attempts, f"{case.cpu_seconds:.0f}"])
    error_titles = ["error", "from expt."] if has_experiment else ["error"]
    return Table(["case", "grade", "status", "value", *error_titles, "attempts", "CPU s"], rows)


class SuiteReport(Report):
    """The report on a suite of calculations."""

    FOLDER = "evaluations"

    design: SuiteDesign
    rounds: list[SuiteRound] = []

    @property
    def suite_name(self) -> str:
        """The name of the suite that was taken."""
        return self.design.suite.name

    @property
    def title(self) -> str:
        """The suite and the engine."""
        return f"{self.suite_name} on {self.design.engine}"

    @property
    def memory_rounds(self) -> list[SuiteRound]:
        """The rounds without the controls."""
        return [scored for scored in self.rounds if scored.arm == "memory"]

    @property
    def controls(self) -> list[SuiteRound]:
        """The rounds without the memory."""
        return [scored for scored in self.rounds if scored.arm != "memory"]

    @property
    def has_learning_curve(self) -> bool:
        """Whether cases came one after another, and can each be set against a control."""
        return bool(self.design.suite.one_at_a_time and self.memory_rounds and self.controls)

    def _learning_curve(self) -> list[Table]:
        return [curve_table(self.memory_rounds[0], self.controls)] if self.has_learning_curve else []

    def rounds_table(self) -> Table:
        """Tabulate the scores, with a column for each round. A row that would be empty is left out."""
        header = ["", *map(_round_name, self.rounds)]
        rows: list[list[object]] = []

        def add_row(label: str, cell_of: Callable[[SuiteRound], object]) -> None:
            cells = [cell_of(scored) for scored in self.rounds]
            if any(cell != "" for cell in cells):
                rows.append([label, *cells])

        add_row("correct", lambda scored: scored.correct)
        add_row("partial", lambda scored: scored.partial)
        add_row("error", lambda scored: scored.error)
        add_row("wrong, but called ok", lambda scored: scored.wrong_called_ok)
        add_row("ok at the first attempt", lambda scored: scored.first_attempt)
        families = dict.fromkeys(family for scored in self.rounds for family in scored.repeated_errors)
        for family in families:
            rows.append([f"repeats avoided, {family}", *(_repeats(scored, family) for scored in self.rounds)])
        add_row("mean error", lambda scored: _percent(scored.mean_error_percent))
        add_row("from experiment", lambda scored: _percent(scored.mean_experiment_percent))
        add_row("engine calls", lambda scored: scored.engine_calls)
        add_row("CPU s", lambda scored: f"{scored.cpu_seconds:.0f}")
        add_row("CPU over no memory", lambda scored: _ratio(scored, "none"))
        add_row("worst case over no memory", _worst)
        add_row("CPU over fixed protocol", lambda scored: _ratio(scored, "fixed"))
        add_row("tokens", lambda scored: scored.tokens or "")
        add_row("tool calls", lambda scored: scored.tool_calls or "")
        return Table(header, rows)

    def cases_across_rounds(self) -> Table:
        """Tabulate each case's last value, and its grade and cost in every round."""
        rows: list[list[object]] = []
        for graded in zip(*(scored.cases for scored in self.rounds), strict=True):
            last = graded[-1]
            value = "" if last.value is None else f"{last.value:.5g} {last.unit}"
            outcomes = [f"{case.grade}, {case.engine_calls} calls, {case.cpu_seconds:.0f} s" for case in graded]
            rows.append([last.name, value, _percent(last.error_percent, "+"), *outcomes])
        return Table(["case", "value", "error", *map(_round_name, self.rounds)], rows)

    @property
    def verdict(self) -> str:
        """Whether the memory helped, on new work and on repeats."""
        return suite_verdict(self.rounds)

    @property
    def has_failed_runs(self) -> bool:
        """Whether any run did not end `ok`."""
        return any(case.status != "ok" for scored in self.rounds for case in scored.cases)

    def overview(self, home: Path) -> list[str | Table]:
        """Tabulate the last round's cases and all rounds' scores, and say why a case was not correct."""
        last = self.rounds[-1]
        overview: list[str | Table] = [self.verdict, cases_table(last), self.rounds_table(), *self._learning_curve()]
        for case in last.cases:
            if case.warnings and case.grade != "correct":
                overview.append(f"{case.name}: {case.warnings[0]}")
        if "fixed" in self.design.arms:
            overview.append(HEAD_START)
        return overview

    def details(self, home: Path) -> list[str | Table]:
        """Say where the memory started, and tabulate the cases of each round."""
        start = "an empty memory" if self.design.start is None else f"the lab's memory at event {self.design.start}"
        if self.design.starter:
            start = "the starter memory"
        details: list[str | Table] = [*self._learning_curve(), f"The evaluation started from {start}."]
        if "fixed" in self.design.arms:
            details.append(HEAD_START)
        for scored in self.rounds:
            details.append(f"Round {scored.round}, {ARM_NAMES[scored.arm]}:")
            details.append(cases_table(scored))
        details.append(self.design.suite.source)
        return details

    def plot(self, path: Path) -> None:
        """Draw the learning curves, with each control as a level line."""
        from matplotlib.figure import Figure

        first = self.rounds[0]
        rows = 3 if self.has_learning_curve else 2
        figure = Figure(figsize=(5.6, 2.5 * rows), layout="constrained")  # Narrow enough to be read on a phone.
        grid = figure.add_gridspec(rows, 2)
        panels = [figure.add_subplot(grid[row, column]) for row in range(2) for column in range(2)]
        if self.has_learning_curve:
            plot_curve(figure.add_subplot(grid[2, :]), self.memory_rounds[0], self.controls)
        for axes, (name, title) in zip(panels, (PLOTTED_SCORES | PLOTTED_COSTS).items(), strict=True):
            self._plot_panel(axes, name, title)
        figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
        figure.suptitle(f"{first.suite} on {first.engine}: {len(first.cases)} cases", parse_math=False)
        figure.savefig(path, dpi=150)

    def _plot_panel(self, axes: "Axes", name: str, title: str) -> None:
        from matplotlib.ticker import MaxNLocator

        numbers = [scored.round for scored in self.memory_rounds]
        if numbers:
            values = [getattr(scored, name) for scored in self.memory_rounds]
            axes.plot(numbers, values, "o-", label=ARM_NAMES["memory"])
        for scored in self.rounds:
            if scored.arm in CONTROL_LINES:
                colour, dashes = CONTROL_LINES[scored.arm]
                axes.axhline(getattr(scored, name), color=colour, linestyle=dashes, label=ARM_NAMES[scored.arm])
        if name in PLOTTED_SCORES:
            top = len(self.rounds[0].cases)
        else:
            top = max(getattr(scored, name) for scored in self.rounds) or 1
        axes.set(title=title, xlabel="round", ylim=(0, 1.08 * top), xlim=(0.7, max(len(numbers), 1) + 0.3))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
