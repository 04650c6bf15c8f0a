"""Finds engines by name, matlore's own and a lab's alike."""

from importlib.metadata import entry_points

from matlore.engines.contract import Engine
from matlore.errors import MatloreError, nearest
from matlore.settings import Settings


def engine_names() -> list[str]:
    return sorted(entry_points(group="matlore.engines").names)


def open_engine(name: str, settings: Settings) -> Engine:
    names = engine_names()
    if name.lower() not in names:
        raise MatloreError(
            f"There is no engine {name!r}.{nearest(name.lower(), names)} Choose from: {', '.join(names)}."
        )
    engine: Engine = entry_points(group="matlore.engines")[name.lower()].load()(settings)
    return engine
