"""What works on this machine, and what to do about what does not."""

import os
from collections.abc import Iterator
from typing import Literal

from matlore.agent.lab import Lab
from matlore.engines.registry import engine_names, open_engine
from matlore.errors import MatloreError
from matlore.flows.server import answers, running_server, state_file
from matlore.records import Frozen
from matlore.sandbox.choice import BEST_FIRST, obstacle
from matlore.settings import Settings


class Finding(Frozen):
    part: str
    state: Literal["ok", "absent", "broken"]  # What is absent is optional.
    detail: str


def _engine(name: str, settings: Settings) -> Finding:
    engine = open_engine(name, settings)
    if missing := engine.missing():
        return Finding(part=name, state="absent", detail=f"`matlore install {name}` gets {' and '.join(missing)}")
    try:
        return Finding(part=name, state="ok", detail=f"version {engine.version()}")
    except MatloreError as error:
        return Finding(part=name, state="broken", detail=str(error))


def _prefect(settings: Settings) -> Finding:
    if url := os.environ.get("PREFECT_API_URL"):
        if answers(url, trust_env=True):
            return Finding(part="prefect", state="ok", detail="the server in PREFECT_API_URL answers")
        return Finding(
            part="prefect",
            state="broken",
            detail="the server in PREFECT_API_URL does not answer; start it, or unset that",
        )
    if server := running_server(settings.home):
        return Finding(
            part="prefect", state="ok", detail=f"{server.url}, with the credentials in {state_file(settings.home)}"
        )
    return Finding(part="prefect", state="ok", detail="a local server starts with the first run")


def examine(settings: Settings) -> Iterator[Finding]:
    try:
        with Lab(settings).ledger.view() as view:
            yield Finding(part="memory", state="ok", detail=f"{len(view.all())} records in {settings.home}")
    except MatloreError as error:
        yield Finding(part="memory", state="broken", detail=str(error))
        return
    for name in BEST_FIRST:
        if reason := obstacle(name, settings):
            yield Finding(part=name, state="broken" if name == settings.sandbox else "absent", detail=reason)
        else:
            yield Finding(part=name, state="ok", detail="ran a trial job")
    yield from (_engine(name, settings) for name in engine_names())
    if settings.pseudo_dir and not settings.pseudo_dir.is_dir():
        yield Finding(
            part="pseudopotentials",
            state="broken",
            detail=f"{settings.pseudo_dir} is no folder; correct MATLORE_PSEUDO_DIR",
        )
    yield _prefect(settings)
