"""Finds what would fail in scripts, without running them. Their libraries are imported only in the sandbox."""

import tempfile
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

from matlore.agent.scripts.environment import answered, inside_job, isolating_sandbox
from matlore.engines.symptoms import load_symptoms
from matlore.job import Exit
from matlore.memory.records import new_id
from matlore.records import Frozen
from matlore.sandbox.choice import open_sandbox
from matlore.sandbox.contract import Sandbox, run_to_end
from matlore.settings import Settings

MAX_SECONDS = 600  # For one job, which takes many scripts.
SCRIPTS_A_JOB = 1000


class Script(Frozen):
    source: str
    own_modules: tuple[str, ...] = ()  # Those beside it, which the sandbox does not see.


class Finding(Frozen):
    severity: Literal["error", "warning"]
    line: int
    message: str
    fix: str


class Examined(Frozen):
    findings: list[Finding] = []
    own_modules: list[str] = []  # Those that it imports.
    repaired: str | None = None
    failure: str | None = None  # Why it could not be examined.


def _cause(ended: Exit) -> str:
    if ended.stopped:
        return load_symptoms("matlore.engines")[f"stopped_{ended.stopped}"].cause
    return f"Python ended with code {ended.code} while importing its libraries"


def _examine_some(settings: Settings, sandbox: Sandbox, scripts: Sequence[Script], folder: Path) -> list[Examined]:
    """Up to the first that brings the examiner down."""
    job = inside_job(settings.script_environment, "examiner", [script.model_dump() for script in scripts])
    ended = run_to_end(sandbox, job, folder)
    found = [Examined.model_validate_json(line) for line in answered(folder)]
    return found + [Examined(failure=_cause(ended))] * (len(found) < len(scripts))


def examine(settings: Settings, scripts: Sequence[Script]) -> list[Examined]:
    name, found = isolating_sandbox(settings), list[Examined]()
    settings = settings.model_copy(update={"job_seconds": min(settings.job_seconds, MAX_SECONDS)})
    with (
        tempfile.TemporaryDirectory(prefix="check-", dir=settings.home) as scratch,
        closing(open_sandbox(name, settings, new_id("run"))) as sandbox,
    ):
        while waiting := scripts[len(found) : len(found) + SCRIPTS_A_JOB]:
            found += _examine_some(settings, sandbox, waiting, Path(scratch, str(len(found))))
    return found
