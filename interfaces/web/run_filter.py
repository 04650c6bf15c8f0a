"""Chooses and orders runs by what was typed above their list."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date

from ase.data import atomic_numbers

from matlore.errors import MatloreError
from matlore.sharing.run_rows import RunRow


def _by_value(row: RunRow) -> tuple[str, float]:
    """Values of one name stand together, and a run without a value stands last."""
    for name, quantity in row.main_values.items():
        return name, quantity.value
    return "~", 0


SORT_KEYS: dict[str, Callable[[RunRow], tuple[str, float]]] = {
    "date": lambda row: ("", row.submitted),
    "recipe": lambda row: (row.task, 0),
    "formula": lambda row: (row.formula, 0),
    "engine": lambda row: (row.engine, 0),
    "status": lambda row: (row.status, 0),
    "value": _by_value,
    "cost": lambda row: ("", row.cpu_seconds),
}


def _day(typed: str) -> date | None:
    try:
        return date.fromisoformat(typed) if typed else None
    except ValueError:
        raise MatloreError(f"{typed[:40]!r} is no date. Write it as 2026-03-31.") from None


def _has_word(row: RunRow, word: str) -> bool:
    """An element's symbol finds the runs that have that element. Its two letters are part of many other words."""
    if word.capitalize() in atomic_numbers:
        return word.capitalize() in row.elements
    return word.lower() in row.searched_text


@dataclass(frozen=True)
class RunListFilter:
    """The parameters of the list's address. One that is empty lets every run pass."""

    q: str = ""
    task: str = ""
    engine: str = ""
    status: str = ""
    by: str = ""
    since: str = ""
    until: str = ""
    batch: str = ""
    children: bool = False  # Whether the runs that a recipe asked for are listed too.
    sort: str = "-date"  # A key of `SORT_KEYS`. After a minus sign, the largest comes first.

    def apply(self, rows: Iterable[RunRow]) -> list[RunRow]:
        """Return the rows that pass, in the order that was asked for."""
        kept = [row for row in rows if self.children or row.batch or not row.parent]
        wanted = {"task": self.task, "engine": self.engine, "status": self.status}
        for name, value in (wanted | {"submitted_by": self.by, "batch": self.batch}).items():
            if value:
                kept = [row for row in kept if getattr(row, name) == value]
        for word in set(re.sub(r"\s*=\s*", "=", self.q).split()):
            kept = [row for row in kept if _has_word(row, word)]
        if since := _day(self.since):
            kept = [row for row in kept if row.date.date() >= since]
        if until := _day(self.until):
            kept = [row for row in kept if row.date.date() <= until]
        key = SORT_KEYS.get(self.sort.removeprefix("-"), SORT_KEYS["date"])
        return sorted(kept, key=key, reverse=self.sort.startswith("-"))
