"""The loop, as a Prefect flow: retrieve, plan, act, reflect, and plan again or update."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from prefect import flow, task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run

from matlore.agent.act import Attempt, act
from matlore.agent.conclusion import Trace, conclude, summarise
from matlore.agent.jobs import Jobs
from matlore.agent.lab import Lab
from matlore.agent.lessons import find_lessons
from matlore.agent.plan import first_plan, next_plan
from matlore.agent.reflect import Verdict, reflect
from matlore.agent.request import Method, Request
from matlore.agent.result import Result
from matlore.agent.retrieve import retrieve
from matlore.agent.update import update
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


def _step(name: str, label: str, work: Callable[[], T]) -> T:
    """A Prefect task. Its caching and retries stay off: repair and reuse are the loop's own business."""
    return task(
        work, name=name, task_run_name=label, cache_policy=NO_CACHE, persist_result=False, retries=0
    )()


class Run:
    """The state of one run, which the steps hand on."""

    def __init__(self, run_id: str, place: Workplace, cores: Cores) -> None:
        self.lab, self.method, self._place = place.lab, place.method, place
        self.request = Request.model_validate(self.lab.runs.request(run_id))
        self.folder = self.lab.folder(run_id)
        self.attempts: list[Attempt] = []
        self.verdict = Verdict(None)
        self._started = time.monotonic()
        self._result = Result.model_validate(self.lab.runs.result(run_id)).model_copy(
            update={"status": "running", "flow_run_id": flow_run.id, "folder": str(self.folder)}
        )
        self.jobs = Jobs(
            self.method.engine,
            self.folder / "jobs",
            cores.run,
            self.lab.settings.max_core_hours,
            self._report,
        )

    def _so_far(self) -> Result:
        return self._result.model_copy(
            update={
                "engine_calls": self.jobs.engine_calls,
                "cpu_seconds": round(self.jobs.cpu_seconds, 2),
                "wall_seconds": round(time.monotonic() - self._started, 2),
                "engine_wall_seconds": round(self.jobs.engine_wall_seconds, 2),
            }
        )

    def _report(self) -> None:
        self.lab.runs.save((result := self._so_far()).model_dump(mode="json"))
        self._place.on_progress(result)

    def retrieve(self) -> None:
        self.recall = retrieve(self.lab, self.method, self.request)

    def plan(self) -> None:
        if self.attempts:
            self.next = next_plan(
                self.attempts[-1].plan, self.verdict.repairs, frozenset(self.verdict.beyond_repair)
            )
        else:
            self.next = first_plan(self.method, self.request, self.recall)
        history = summarise([*self._other_attempts(), Attempt(self.next)])
        self._result = self._result.model_copy(update={"attempts": self.next.number, "history": history})
        self._report()

    def _other_attempts(self) -> list[Attempt]:
        """An attempt that is carried on replaces its first part."""
        return [attempt for attempt in self.attempts if attempt.plan.number != self.next.number]

    def act(self) -> None:
        attempt = act(self.method, self.request, self.recall, self.next, self.attempts, self.jobs)
        self.attempts = [*self._other_attempts(), attempt]

    def reflect(self) -> None:
        self.verdict = reflect(self.lab, self.method, self.recall.case.family, self.attempts, self.verdict)

    def update(self) -> Result:
        lessons = find_lessons(self.method, self.attempts, self.jobs)
        trace = Trace(self.request, self.recall, self.attempts, self.verdict, lessons)
        return update(self.lab, self.method, trace, conclude(self.method, trace, self._so_far(), self.folder))


@flow(name="matlore calculation", flow_run_name="{title}", persist_result=False, retries=0)
def calculation(run_id: str, title: str) -> None:
    place = WORKPLACE.get()
    with closing(open_sandbox(place.sandbox, place.lab.settings, run_id)) as sandbox:
        run = Run(run_id, place, Cores(place.lab.settings, sandbox, place.cancelled))
        _step("retrieve", "retrieve what the lab knows", run.retrieve)
        while not run.verdict.status:
            _step("plan", "plan a repair" if run.attempts else "plan", run.plan)
            _step("act", f"act: attempt {run.next.number}", run.act)
            _step("reflect", f"reflect on attempt {run.next.number}", run.reflect)
        result = _step("update", "update the memory", run.update)
    create_markdown_artifact(markdown(result), key="result", description=f"{result.formula}: {result.status}")
    if result.status == "failed":
        raise NotOk(result.warnings[0])
