"""One run's five steps, and the state that they hand on."""

import time
from collections.abc import Callable

from matlore.agent.act import Attempt, act
from matlore.agent.conclusion import Trace, conclude, summarise
from matlore.agent.jobs import Jobs, RunJobs
from matlore.agent.lab import Lab
from matlore.agent.lessons import find_lessons
from matlore.agent.plan import first_plan, next_plan
from matlore.agent.reflect import Verdict, reflect
from matlore.agent.request import Method, Request
from matlore.agent.result import Result
from matlore.agent.retrieve import retrieve
from matlore.agent.update import update


class Run:
    def __init__(
        self,
        lab: Lab,
        method: Method,
        run_id: str,
        flow_run_id: str | None,
        run_jobs: RunJobs,
        on_progress: Callable[[Result], None],
    ) -> None:
        self.lab, self.method, self._on_progress = lab, method, on_progress
        self.request = Request.model_validate(lab.runs.request(run_id))
        self.folder = lab.folder(run_id)
        self.jobs = Jobs(method.engine, self.folder / "jobs", run_jobs, lab.settings.max_core_hours, self._report)
        self.attempts: list[Attempt] = []
        self.verdict = Verdict(None)
        self._started = time.monotonic()
        queued = Result.model_validate(lab.runs.result(run_id))
        # A submitted run keeps the id that its user was given, of the flow run above this one.
        self._result = queued.model_copy(
            update={"status": "running", "flow_run_id": queued.flow_run_id or flow_run_id, "folder": str(self.folder)}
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
        self._on_progress(result)

    def retrieve(self) -> None:
        self.recall = retrieve(self.lab, self.method, self.request)
        self._result = self._result.model_copy(update=self.recall.shown)

    def plan(self) -> None:
        if self.attempts:
            self.next = next_plan(self.attempts[-1].plan, self.verdict.repairs, frozenset(self.verdict.beyond_repair))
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
