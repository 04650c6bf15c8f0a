"""The loop, as a Prefect flow: retrieve, plan, act, reflect, and plan again or update."""

import threading
from collections.abc import Callable
from contextlib import closing
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from prefect import flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run

from matlore.agent.lab import Lab
from matlore.agent.request import Method
from matlore.agent.result import Result
from matlore.agent.run import Run
from matlore.flows.artifact import markdown
from matlore.flows.cores import Cores
from matlore.sandbox.choice import open_sandbox
from matlore.settings import SandboxName

T = TypeVar("T")


@dataclass(frozen=True)
class Workplace:
    """What a flow run needs that cannot travel as a parameter."""

    lab: Lab
    method: Method
    sandbox: SandboxName
    cancelled: threading.Event
    on_progress: Callable[[Result], None]


WORKPLACE: ContextVar[Workplace] = ContextVar("workplace")


class NotOk(Exception):
    """Turns the flow run red in Prefect's UI. The result is already stored."""


def step(name: str, label: str, work: Callable[[], T]) -> T:
    """A Prefect task. Its caching and retries stay off: repair and reuse are the loop's own business."""
    return task(name=name, task_run_name=label, cache_policy=NO_CACHE, persist_result=False, retries=0)(work)()


@flow(name="matlore calculation", flow_run_name="{title}", persist_result=False, retries=0)
def calculation(run_id: str, title: str) -> None:
    place = WORKPLACE.get()
    with closing(open_sandbox(place.sandbox, place.lab.settings, run_id)) as sandbox:
        cores = Cores(place.lab.host, place.lab.settings.cores, sandbox, place.cancelled)
        run = Run(place.lab, place.method, run_id, flow_run.id, cores.run, place.on_progress)
        step("retrieve", "retrieve what the lab knows", run.retrieve)
        while not run.verdict.status:
            step("plan", "plan a repair" if run.attempts else "plan", run.plan)
            step("act", f"act: attempt {run.next.number}", run.act)
            step("reflect", f"reflect on attempt {run.next.number}", run.reflect)
        result = step("update", "update the memory", run.update)
    create_markdown_artifact(markdown(result), key="result", description=f"{result.formula}: {result.status}")
    if result.status == "failed":
        raise NotOk(result.warnings[0])
