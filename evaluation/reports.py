"""Defines what every kind of evaluation stores in its report, and reads the reports of earlier ones."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

from pydantic import ValidationError

from matlore.errors import notify
from matlore.records import Frozen

REPORT = "report.json"
PLOT = "rounds.png"


class Table(NamedTuple):
    """A table that the command line, the web pages and Prefect each draw in their own way."""

    header: list[str]
    rows: list[list[object]]


class RoundKey(NamedTuple):
    """Names one round of one arm. `teacher` is the model whose memory it starts from, if any."""

    arm: str
    number: int
    teacher: str | None = None


class ScoredRound(Frozen):
    """One finished round. A subclass adds the scores, and its JSON is a line that `matlore eval --json` prints."""

    @property
    def key(self) -> RoundKey:
        """Which round of which arm this is."""
        raise NotImplementedError

    @property
    def run_ids(self) -> list[str]:
        """The runs that were scored."""
        raise NotImplementedError

    @property
    def summary(self) -> str:
        """One line on how the round went."""
        raise NotImplementedError


class Report(Frozen):
    """The content of an evaluation's report.json. A subclass gives `design` and `rounds` their types."""

    FOLDER: ClassVar[str]  # Where in a home the evaluations of this kind lie.

    evaluation: str
    finished: bool = False
    regression: list[str] = []  # How it fell below the last evaluation, and what changed between the two.
    design: Any  # An unfinished evaluation with an equal design is resumed.
    rounds: Sequence[ScoredRound] = []

    @classmethod
    def read_all(cls, home: Path) -> Iterator[Self]:
        """Read a home's reports of this kind, the newest first."""
        for path in sorted((home / cls.FOLDER).glob(f"*/{REPORT}"), reverse=True):
            try:
                yield cls.model_validate_json(path.read_bytes())
            except ValidationError:
                notify(f"{path} is damaged or from a newer matlore, and is passed over.")

    def folder(self, home: Path) -> Path:
        """Return the folder with this report, its plot and the home of each arm."""
        return home / self.FOLDER / self.evaluation

    @property
    def suite_name(self) -> str:
        """The name of the suite that was taken."""
        raise NotImplementedError

    @property
    def title(self) -> str:
        """What was evaluated, in a few words."""
        raise NotImplementedError

    def rounds_table(self) -> Table:
        """Set the scores of all rounds side by side."""
        raise NotImplementedError

    def cases_across_rounds(self) -> Table:
        """Tabulate the cases, with a column for each round."""
        raise NotImplementedError

    @property
    def verdict(self) -> str:
        """Whether the memory helped, in a sentence or two."""
        raise NotImplementedError

    @property
    def has_failed_runs(self) -> bool:
        """Whether `matlore eval` should end with the exit status 1."""
        return False

    def overview(self, home: Path) -> list[str | Table]:
        """List the sentences and tables that `matlore eval` prints at the end."""
        return [self.verdict, self.rounds_table(), *self.details(home)]

    def details(self, home: Path) -> list[str | Table]:
        """List the sentences and tables that follow the table of rounds in a full report."""
        raise NotImplementedError

    def plot(self, path: Path) -> None:
        """Draw the learning curves into a PNG file."""
        raise NotImplementedError
