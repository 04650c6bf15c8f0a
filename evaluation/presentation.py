"""An evaluation's rounds as tables and as a plot."""

from collections.abc import Sequence
from pathlib import Path

from matlore.evaluation.grading import Graded, Round

Table = tuple[list[str], list[list[object]]]
ARM_NAMES = {"memory": "with memory", "none": "no memory", "fixed": "fixed protocol"}
HEAD_START = "The fixed protocol starts at the reference size, is told which cases are magnetic, and tests nothing."


def _percent(value: float | None, sign: str = "") -> str:
    return "" if value is None else f"{value:{sign}.2f}%"


def _repeats(done: Round, family: str) -> str:
    if not (count := done.repeated_errors.get(family)):
        return ""
    if count.avoided is None:
        return f"{count.repeated} repeated"
    return f"{count.avoided} of {count.avoided + count.repeated}"


def rounds_table(rounds: Sequence[Round]) -> Table:
    """A column for each round."""
    families = dict.fromkeys(family for done in rounds for family in done.repeated_errors)
    repeats: list[list[object]] = [[f"repeats avoided, {f}", *(_repeats(done, f) for done in rounds)] for f in families]
    rows: list[list[object]] = [
        ["correct", *(done.correct for done in rounds)],
        ["partial", *(done.partial for done in rounds)],
        ["error", *(done.error for done in rounds)],
        ["wrong, but called ok", *(done.wrong_called_ok for done in rounds)],
        ["ok at the first attempt", *(done.first_attempt for done in rounds)],
        *repeats,
        ["mean error", *(_percent(done.mean_error_percent) for done in rounds)],
        ["from experiment", *(_percent(done.mean_experiment_percent) for done in rounds)],
        ["engine calls", *(done.engine_calls for done in rounds)],
        ["CPU s", *(f"{done.cpu_seconds:.0f}" for done in rounds)],
        ["tokens", *(done.tokens or "" for done in rounds)],
        ["tool calls", *(done.tool_calls or "" for done in rounds)],
    ]
    header = ["", *(f"round {done.round}" if done.arm == "memory" else ARM_NAMES[done.arm] for done in rounds)]
    return header, [row for row in rows if any(cell != "" for cell in row[1:])]


def cases_table(done: Round) -> Table:
    def row(case: Graded) -> list[object]:
        value = "" if case.value is None else f"{case.value:.5g} {case.unit}"
        errors = _percent(case.error_percent, "+"), _percent(case.experiment_percent, "+")
        return [case.name, case.grade, case.status, value, *errors, case.attempts, f"{case.cpu_seconds:.0f}"]

    return ["case", "grade", "status", "value", "error", "from experiment", "attempts", "CPU s"], [
        *map(row, done.cases)
    ]


def plot(rounds: Sequence[Round], path: Path) -> None:
    """Learning curves, with each control as a level line."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    scores = {"correct": "correct", "first_attempt": "ok at the first attempt"}
    costs = {"engine_calls": "engine calls", "cpu_seconds": "CPU time (s)"}
    learning, count = [done for done in rounds if done.arm == "memory"], len(rounds[0].cases)
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    for axes, (name, title) in zip(figure.subplots(1, 4), (scores | costs).items(), strict=True):
        if learning:
            axes.plot([d.round for d in learning], [getattr(d, name) for d in learning], "o-", label="with memory")
        for control in (done for done in rounds if done.arm != "memory"):
            colour, dashes = ("C1", "--") if control.arm == "none" else ("grey", ":")
            axes.axhline(getattr(control, name), color=colour, linestyle=dashes, label=ARM_NAMES[control.arm])
        top = count if name in scores else max(getattr(done, name) for done in rounds) or 1
        axes.set(title=title, xlabel="round", ylim=(0, 1.08 * top), xlim=(0.7, max(len(learning), 1) + 0.3))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(f"{rounds[0].suite} on {rounds[0].engine}: {count} cases", parse_math=False)
    figure.savefig(path, dpi=110)
