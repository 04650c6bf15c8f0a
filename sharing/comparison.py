"""Sets runs side by side: their values, the settings in which they differ, and a figure."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from matlore.errors import MatloreError, nearest
from matlore.records import Parameters, Quantity
from matlore.sharing.run_rows import RunRow
from matlore.tasks.structures.wording import structures_in_words
from matlore.text import with_superscripts

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_NAMED = 40  # With more runs than this, a figure shows their ranks and not their names.
LABEL_CHARACTERS = 44
INCHES_A_RUN = 0.28


def _described(row: RunRow) -> Parameters:
    """Return all that says how a run was made."""
    theory = {"engine": f"{row.engine} {row.theory.version}".strip(), "method": row.theory.method}
    return {"recipe": row.task, **theory, **row.settings}


def _without_superseded(rows: Sequence[RunRow]) -> list[RunRow]:
    """Leave out the first pass of a screening where the same calculation was then verified."""

    def calculation(row: RunRow) -> object:
        return row.batch, row.task, row.structure, row.engine, str(row.pins)

    verified = {calculation(row) for row in rows if row.verified_on}
    return [row for row in rows if row.verified_on or calculation(row) not in verified]


class Comparison:
    """Some runs, to be compared."""

    def __init__(self, rows: Sequence[RunRow]) -> None:
        self.rows = rows
        self.settings = [_described(row) for row in rows]

    @cached_property
    def value_names(self) -> list[str]:
        """The names of the runs' values. Those that most runs show first come first."""
        main = Counter(name for row in self.rows for name in row.main_values)
        return list(dict.fromkeys([*dict(main.most_common()), *(name for row in self.rows for name in row.values)]))

    @cached_property
    def shared_settings(self) -> Parameters:
        """The settings that all the runs have alike."""
        first = self.settings[0] if self.settings else {}
        return {name: value for name, value in first.items() if all(one.get(name) == value for one in self.settings)}

    @cached_property
    def differing_settings(self) -> list[str]:
        """The names of the other settings."""
        names = dict.fromkeys(name for settings in self.settings for name in settings)
        return [name for name in names if name not in self.shared_settings]

    def chosen_value(self, given: str | None) -> str:
        """Return the name of the value that was asked for, or else of the first. Refuse one that no run has."""
        if not self.value_names:
            raise MatloreError("None of these runs has a value yet. Choose runs that have ended.")
        by_lower_case = {name.lower(): name for name in self.value_names}
        wanted = (given or self.value_names[0]).strip().lower().replace(" ", "_")
        if wanted not in by_lower_case:
            hint = nearest(wanted, self.value_names)
            raise MatloreError(f"No run has the value {wanted!r}.{hint} They have: {', '.join(self.value_names)}.")
        return by_lower_case[wanted]

    def having(self, name: str) -> list[RunRow]:
        """Return the runs that have this value in its commonest unit, the lowest first."""
        rows = [row for row in self.rows if name in row.values]
        ((unit, _),) = Counter(row.values[name].unit for row in rows).most_common(1)
        return sorted((row for row in rows if row.values[name].unit == unit), key=lambda row: row.values[name].value)

    def numeric_settings(self) -> list[str]:
        """Return the differing settings that are a number in every run, and so can be a figure's axis."""
        return [
            name
            for name in self.differing_settings
            if all(isinstance(settings.get(name), int | float) for settings in self.settings)
        ]

    def label(self, row: RunRow) -> str:
        """Name a run by its structure, and by what else sets it apart from other runs of that structure."""
        words = [structures_in_words(row.structure.rpartition("/")[2] or row.task)]
        own = _described(row)
        twins = [_described(other) for other in self.rows if other.structure == row.structure]
        # What a person chose tells more than what a repair did.
        for name in dict.fromkeys(["recipe", "engine", *row.pins]):
            if any(twin.get(name) != own[name] for twin in twins):
                words.append(f"{name}={own[name]}" if name in row.pins else str(own[name]).split()[0])
        return " ".join(words)[:LABEL_CHARACTERS]

    def figure(self, name: str, against: str | None = None) -> "Figure":
        """Draw one value with its uncertainty: of each run in rank order, or against a numeric setting."""
        from matplotlib.figure import Figure

        rows = _without_superseded(self.having(name))
        unit = with_superscripts(rows[0].values[name].unit)
        title = name.replace("_", " ") + (f" ({unit})" if unit else "")
        is_named = not against and len(rows) <= MOST_NAMED
        height = 1.3 + INCHES_A_RUN * len(rows) if is_named else 4
        figure = Figure(figsize=(5.6, max(height, 2.2)), layout="constrained")
        axes = figure.subplots()
        places = [float(row.settings[against]) if against else rank for rank, row in enumerate(rows, 1)]
        _draw_points(axes, rows, places, name, is_sideways=is_named)
        if is_named:
            axes.set_yticks(places, [self.label(row) for row in rows], parse_math=False)
            axes.set_ylim(len(rows) + 0.6, 0.4)
            axes.set_xlabel(title, parse_math=False)
            axes.locator_params(axis="x", nbins=5)
        else:
            axes.set_xlabel(against or "rank", parse_math=False)
            axes.set_ylabel(title, parse_math=False)
        axes.grid(alpha=0.3)
        figure.legend(loc="outside lower center", ncols=3, frameon=False)
        return figure


def _draw_points(
    axes: "Axes", rows: Sequence[RunRow], places: Sequence[float], name: str, *, is_sideways: bool
) -> None:
    """A run that did not end ok gets an open marker, so that its value is never taken for a good one."""
    series: dict[tuple[str, str], list[tuple[float, Quantity]]] = {}
    for row, place in zip(rows, places, strict=True):
        kind = "ok" if row.status == "ok" else "not ok"
        series.setdefault((row.engine, kind), []).append((place, row.values[name]))
        if name in row.verified_values:
            series.setdefault((str(row.verified_on), "verified"), []).append((place, row.verified_values[name]))
    engines = list(dict.fromkeys(engine for engine, _ in series))
    for (engine, kind), points in series.items():
        along = [place for place, _ in points]
        values = [quantity.value for _, quantity in points]
        errors = [quantity.uncertainty or 0 for _, quantity in points]
        x, y = (values, along) if is_sideways else (along, values)
        axes.errorbar(
            x,
            y,
            xerr=errors if is_sideways else None,
            yerr=None if is_sideways else errors,
            fmt="D" if kind == "verified" else "o",
            color=f"C{engines.index(engine)}",
            fillstyle="none" if kind == "not ok" else "full",
            markersize=5,
            capsize=2,
            label=engine if kind == "ok" else f"{engine}, {kind}",
        )
