"""Holds the report of a model on MatTools, and shows its rounds as tables and as a plot."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from matlore.evaluation.mattools.scores import Arm, MatToolsRound, Share
from matlore.evaluation.reports import Report, Table
from matlore.records import Frozen

if TYPE_CHECKING:
    from matplotlib.axes import Axes

KEY = "In brackets, 95% intervals over the questions. A gain is in points of subtasks over bare."
ARM_OFFSET = 0.03  # Of a round. It keeps the error bars of the arms apart.


class MatToolsDesign(Frozen):
    """All that decides what an evaluation on MatTools asks."""

    model: str
    data: Path
    questions: list[str]
    arms: list[Arm]
    rounds: int
    start: int | None  # The event of the lab's ledger that the memory starts from. None for an empty one.
    teachers: dict[str, str]  # The evaluation of each teacher, by model.
    off: list[str]  # The mechanisms of the memory that are switched off.

    def is_comparable_to(self, other: "MatToolsDesign") -> bool:
        """Tell whether the scores of two evaluations can be set side by side."""
        return self.model == other.model and self.questions == other.questions and self.off == other.off


def _plot_shares(axes: "Axes", positions: Sequence[float], shares: Sequence[Share]) -> None:
    below = [max(share.value - share.low, 0) for share in shares]
    above = [max(share.high - share.value, 0) for share in shares]
    axes.errorbar(positions, [share.value for share in shares], [below, above], fmt="o-", elinewidth=0.6)


class MatToolsReport(Report):
    """The report of one model on MatTools."""

    FOLDER = "evaluations/mattools"

    design: MatToolsDesign
    rounds: list[MatToolsRound] = []

    @property
    def suite_name(self) -> str:
        """The name by which `matlore eval` knows MatTools."""
        return "mattools"

    @property
    def title(self) -> str:
        """The benchmark and the model."""
        return f"MatTools with {self.design.model}"

    def _rounds_by_arm(self) -> dict[str, list[MatToolsRound]]:
        arms: dict[str, list[MatToolsRound]] = {}
        for scored in self.rounds:
            arms.setdefault(scored.arm_name, []).append(scored)
        return arms

    def rounds_table(self) -> Table:
        """Tabulate the scores, with a row for each round of each arm."""
        header = ["arm", "round", "runnable %", "subtasks %", "wrong, but ok", "tokens", "tools", "gain a 1,000 tokens"]
        rows: list[list[object]] = []
        for name, rounds in self._rounds_by_arm().items():
            for scored in rounds:
                scores = [scored.runnable_percent, scored.subtask_percent, scored.wrong_called_ok]
                costs = [scored.tokens, scored.tool_calls, scored.gain_per_thousand_tokens or ""]
                rows.append([name, scored.round, *scores, *costs])
        return Table(header, rows)

    def cases_across_rounds(self) -> Table:
        """Tabulate each question's correct subtasks in every round."""
        cells: dict[str, list[object]] = {question: [question] for question in self.design.questions}
        for scored in self.rounds:
            for case in scored.cases:
                cells[case.question].append(f"{case.subtasks_correct} of {case.subtasks_total}")
        header = ["question", *(f"{scored.arm_name}, round {scored.round}" for scored in self.rounds)]
        return Table(header, list(cells.values()))

    @property
    def verdict(self) -> str:
        """Whether the correct subtasks rose from the first round to the last, in the last arm that has several."""
        repeated = [rounds for rounds in self._rounds_by_arm().values() if len(rounds) > 1]
        if not repeated:
            return "This cannot tell whether the memory helped. That needs two rounds."
        first, *_, last = repeated[-1]
        effect = "made no clear difference to the answers"
        if last.subtask_percent.value > first.subtask_percent.high:
            effect = "helped"
        elif last.subtask_percent.value < first.subtask_percent.low:
            effect = "did harm"
        return (
            f"The memory {effect} when the questions came again: {last.subtasks_correct} of {last.subtasks_total} "
            f"subtasks correct against {first.subtasks_correct}, for {last.tokens:,} tokens against {first.tokens:,}."
        )

    def transfer_table(self, home: Path) -> Table:
        """Tabulate the latest transfer from each teacher to each student, over all evaluations of these questions."""
        cells = {}
        for report in [*reversed(finished_reports(home)), self]:
            if report.design.questions != self.design.questions:
                continue
            for transfer in (scored.transfer for scored in report.rounds if scored.transfer):
                subtasks = f"{transfer.subtasks_gained} gained, {transfer.subtasks_lost} lost"
                cells[transfer.teacher, transfer.student] = f"{transfer.points} points: {subtasks}"
        teachers = dict.fromkeys(teacher for teacher, _ in cells)
        students = dict.fromkeys(student for _, student in cells)
        rows: list[list[object]] = []
        for teacher in teachers:
            rows.append([teacher, *(cells.get((teacher, student), "") for student in students)])
        return Table(["memory of", *(f"given to {student}" for student in students)], rows)

    def details(self, home: Path) -> list[str | Table]:
        """Tabulate the transfers, and explain the figures."""
        return [self.transfer_table(home), KEY]

    def plot(self, path: Path) -> None:
        """Draw each arm's scores and tokens against the round."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(5.6, 7.5), layout="constrained")
        runnable, subtasks, tokens = figure.subplots(3)
        for index, (name, rounds) in enumerate(self._rounds_by_arm().items()):
            positions = [scored.round + ARM_OFFSET * index for scored in rounds]
            _plot_shares(runnable, positions, [scored.runnable_percent for scored in rounds])
            _plot_shares(subtasks, positions, [scored.subtask_percent for scored in rounds])
            label = name.replace("$", "")  # Matplotlib would read it as mathematics.
            tokens.plot(positions, [scored.tokens / scored.questions for scored in rounds], "o-", label=label)
        ticks = range(1, max(scored.round for scored in self.rounds) + 1)
        runnable.set(title="runnable questions (%)", xlabel="round", xticks=ticks, ylim=(-3, 103))
        subtasks.set(title="correct subtasks (%)", xlabel="round", xticks=ticks, ylim=(-3, 103))
        tokens.set(title="tokens a question", xlabel="round", xticks=ticks)
        figure.legend(loc="outside lower center", ncols=3, frameon=False)
        figure.suptitle(f"{self.design.model} on {len(self.design.questions)} questions of MatTools", parse_math=False)
        figure.savefig(path, dpi=150)


def finished_reports(home: Path) -> list[MatToolsReport]:
    """Read a home's finished evaluations on MatTools, the newest first."""
    return [report for report in MatToolsReport.read_all(home) if report.finished]
