"""Finds tasks by name, matlore's own and a lab's alike."""

from importlib.metadata import entry_points

from matlore.errors import MatloreError, nearest
from matlore.tasks.contract import Task


def open_task(name: str) -> Task:
    tasks = entry_points(group="matlore.tasks")
    if name.lower() not in tasks.names:
        names = sorted(tasks.names)
        raise MatloreError(f"There is no task {name!r}.{nearest(name.lower(), names)} Choose from: {', '.join(names)}.")
    task: Task = tasks[name.lower()].load()
    return task
