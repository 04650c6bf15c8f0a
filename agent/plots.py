"""This module draws a run's plot. It can do so from the run's folder at any time, which spares a batch the wait."""

import json
import tempfile
from pathlib import Path

from matlore.agent.result import Result
from matlore.tasks.contract import Outcome, Task
from matlore.tasks.registry import open_task, task_names
from matlore.tasks.structures.wording import family_in_words, structures_in_words
from matlore.whole_files import drafted

DATA = "plot.json"  # In the run's folder.


def keep_data(outcome: Outcome, folder: Path) -> None:
    """Store what the plot is drawn from."""
    (folder / DATA).write_text(json.dumps([outcome.table, list(outcome.ticks.items())]))


def with_plot(result: Result, task: Task | None = None) -> Result:
    """Draw the plot if need be, and return the result with its path.

    The result stays as it was if it has no plot, or if its folder is on another machine or cannot be written.
    """
    task = _plotting_task(result, task)
    if task is None:
        return result
    path = _plot_path(result)
    if not path.exists():
        try:
            with drafted(path) as draft:
                _draw(result, task, draft)
        except OSError:
            return result
    return result.model_copy(update={"files": result.files | {"plot": str(path)}})


def plot_image(result: Result) -> bytes | None:
    """Return the plot as a PNG file, also in a home that cannot be written. Return None if the run has none here."""
    task = _plotting_task(result, None)
    if task is None:
        saved = Path(result.files.get("plot", ""))  # A sentence's run saves its plot as it ends.
        return saved.read_bytes() if saved.is_file() else None
    with_plot(result, task)
    path = _plot_path(result)
    if path.is_file():
        return path.read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        temporary = Path(scratch, path.name)
        _draw(result, task, temporary)
        return temporary.read_bytes()


def _plot_path(result: Result) -> Path:
    return Path(str(result.folder), f"{result.task}.png")


def _plotting_task(result: Result, task: Task | None) -> Task | None:
    """Return the run's task, if that has a plot and the run has kept the data for it."""
    if not (result.folder and Path(result.folder, DATA).is_file()):
        return None
    if task is None and result.task in task_names():
        task = open_task(result.task)
    return task if task and task.plot else None


def _draw(result: Result, task: Task, path: Path) -> None:
    table, ticks = json.loads(Path(str(result.folder), DATA).read_bytes())
    title = f"{result.formula} ({family_in_words(result.family)}) on {result.engine}: {result.status}"
    labels = {place: structures_in_words(label) for place, label in ticks}
    if task.plot:
        task.plot(Outcome(values=result.values, table=table, ticks=labels), title, path)
