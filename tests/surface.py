"""Each name that a program may rely on. To promise the new ones: python tests/surface.py >> tests/surface.txt"""

import inspect
from dataclasses import fields
from pathlib import Path

import typer

import matlore
from matlore.agent.result import AttemptSummary, Result
from matlore.engines.registry import engine_names
from matlore.evaluation import grading, locomo
from matlore.evaluation.mattools import replay, scores
from matlore.flows import consolidation, evaluation, inbox, recovery, revalidation, submission
from matlore.interfaces.cli import app as cli
from matlore.interfaces.mcp import Tools
from matlore.interfaces.notebook import Calculated, Results
from matlore.interfaces.web.app import PAGES
from matlore.memory.records import Episode, Fact, Guardrail, Provenance, Skill
from matlore.memory.search.ranking import Hit
from matlore.records import Change, Check, Diagnosis, Quantity, Theory
from matlore.scope import Scope
from matlore.settings import Settings, Site
from matlore.tasks.registry import task_names

PROMISED = Path(__file__).with_suffix(".txt")
FLOWS = (
    *(submission.calculations, consolidation.consolidation, evaluation.evaluation),
    *(inbox.inbox, recovery.recovery, revalidation.revalidation),
)
OF_A_RUN = (Result, AttemptSummary, Change, Check, Diagnosis, Quantity, Theory)
OF_AN_EVALUATION = {
    "eval": (grading.SuiteRound, grading.GradedCase, grading.Repeats),
    "eval locomo": (locomo.RecallScore,),
    "eval mattools": (
        scores.MatToolsRound,
        scores.QuestionScore,
        scores.Share,
        scores.Transfer,
        replay.AnswerGrade,
        replay.ReplaySummary,
    ),
}


def commands(command, path="matlore"):
    yield " ".join([path, *(name for one in command.params for name in one.opts if name.startswith("-"))])
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{path} {name}")


def _signature(function):
    return " ".join(name for name in inspect.signature(function).parameters if name not in ("self", "context"))


def _methods(kind):
    return {name: one for name, one in vars(kind).items() if inspect.isfunction(one) and not name.startswith("_")}


def offered():
    """Each line is a thing, a colon, and its parts."""
    for line in commands(typer.main.get_command(cli.app)):
        path, dash, flags = line.partition(" -")
        yield f"command {path}:{dash}{flags}"
    yield f"engines: {' '.join(engine_names())}"
    yield f"recipes: {' '.join(task_names())}"
    yield f"python matlore: {' '.join(matlore.__all__)}"
    yield f"python Hit: {' '.join(field.name for field in fields(Hit))}"
    functions = {"run": matlore.run, "Memory": matlore.Memory}
    for kind in (matlore.Memory, Result, Calculated, Results):
        functions |= {f"{kind.__name__}.{name}": one for name, one in _methods(kind).items()}
    yield from (f"python {name}: {_signature(function)}" for name, function in functions.items())
    for model in (*OF_A_RUN, Fact, Guardrail, Skill, Episode, Provenance, Scope, Settings, Site):
        yield f"keys {model.__name__}: {' '.join(model.model_fields)}"
    for command, models in OF_AN_EVALUATION.items():
        yield from (f"keys {command} {model.__name__}: {' '.join(model.model_fields)}" for model in models)
    for group in Tools.__mro__:
        yield from (f"tool {name}: {_signature(tool)}" for name, tool in _methods(group).items())
    yield from (f"flow {flow.name}: {_signature(flow.fn)}" for flow in FLOWS)
    for route in (route for pages in PAGES for route in pages.router.routes):
        named = [one.name for one in (*route.dependant.query_params, *route.dependant.body_params)]
        yield f"route {min(route.methods)} {route.path.replace(':path', '')}: {' '.join(named)}"


def names(lines):
    return {
        (thing, part) for thing, _, parts in (line.partition(":") for line in lines) for part in ["", *parts.split()]
    }


if __name__ == "__main__":
    known = names(PROMISED.read_text().splitlines())
    print(*(line.strip() + "\n" for line in offered() if names([line]) - known), sep="", end="")
