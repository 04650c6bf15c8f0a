"""This module runs a recipe's calculations as jobs, reads their outputs, and counts what they cost."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from matlore.agent.attempts import BUDGET_SPENT
from matlore.agent.densities import ConvergedJob, delete_densities, write_job
from matlore.agent.finished_jobs import Costs, FinishedJobs, RunJobs
from matlore.agent.job_titles import add_titles, title_of
from matlore.agent.result import Result
from matlore.engines.contract import Calculation, Engine, Output
from matlore.engines.symptoms import CalculationFailed
from matlore.job import Exit, Job
from matlore.records import Diagnosis, digest

# From the CPU seconds that a run has used, it gives those that the run may still use.
SecondsLeft = Callable[[float], float]
OUT_OF_TIME = ("stopped_time", "stopped_slurm_time")
NO_MOVE_ANGSTROM = 1e-6


class _PlannedJob(NamedTuple):
    job: Job
    calculations: list[Calculation]
    start: str  # Where its relaxation first began, as a digest.


class Jobs:
    """The jobs of one run. Those of other runs are never reused, but for its children's and those it retries."""

    def __init__(
        self, engine: Engine, folder: Path, run_jobs: RunJobs, seconds_left: SecondsLeft, on_job: Callable[[], None]
    ) -> None:
        self.allowance: dict[str, int] = {}  # The time and memory that a job asks a scheduler for.
        self.engine_calls = 0
        self.cpu_seconds = 0.0
        self.asked_for: list[str] = []  # The name of each job, every time that it was asked for.
        self.last_failed = folder
        self.converged: dict[str, ConvergedJob] = {}  # By the job's name.
        self._engine = engine
        self._folder = folder
        self._seconds_left = seconds_left
        self._on_job = on_job
        self._finished = FinishedJobs(folder, run_jobs)
        self._exits: dict[str, Exit] = {}
        self._allowances_used: dict[str, dict[str, int]] = {}
        self._time_spans: list[tuple[float, float]] = []
        self._positions_reached: dict[str, list[list[float]]] = {}  # By the start of each unfinished relaxation.

    @property
    def engine_wall_seconds(self) -> float:
        """Return the time in which at least one job was running."""
        total = 0.0
        counted_until = 0.0
        for start, end in sorted(self._time_spans):
            total += max(end - max(start, counted_until), 0)
            counted_until = max(counted_until, end)
        return total

    @property
    def costs(self) -> Costs:
        """Return what the jobs have used so far."""
        return Costs(self.engine_calls, self.cpu_seconds, self.engine_wall_seconds)

    def offer_jobs_of(self, child: Result) -> None:
        """Let this run take over the finished jobs of one of its own children."""
        self._finished.offer_jobs_of(child)

    def delete_densities(self) -> None:
        """Free the room that the jobs' densities take, once no further job will start from them."""
        delete_densities(self._engine, self._folder)

    def calculate(self, calculations: Sequence[Calculation]) -> list[Output]:
        """Return the outputs, or raise `CalculationFailed` with the first failure.

        A relaxation that runs out of time goes on from its last geometry, for as long as that moves.
        """
        while True:
            reached_before = dict(self._positions_reached)
            try:
                return self._calculate_once(calculations)
            except CalculationFailed as failure:
                if failure.diagnosis.symptom not in OUT_OF_TIME or self._positions_reached == reached_before:
                    raise

    def _calculate_once(self, calculations: Sequence[Calculation]) -> list[Output]:
        planned_jobs = self._plan_jobs(calculations)
        self.asked_for += [planned.job.name for planned in planned_jobs]
        self._run([planned for planned in planned_jobs if self._must_run(planned.job.name)])
        outputs = []
        failures = []
        for planned in planned_jobs:
            try:
                outputs += self._read(planned)
            except CalculationFailed as failure:
                failures.append(self._note_failure(planned, failure))
        if failures:
            raise CalculationFailed(failures[0])
        return outputs

    def _plan_jobs(self, calculations: Sequence[Calculation]) -> list[_PlannedJob]:
        if self._engine.one_job_for_all and all(calculation.is_static for calculation in calculations):
            together = list(calculations)
            return [_PlannedJob(self._engine.write(together), together, start="")]
        planned_jobs = []
        for calculation in calculations:
            start = _start_of(calculation)
            if positions := self._positions_reached.get(start):
                atoms = calculation.atoms.copy()
                atoms.positions = positions
                calculation = replace(calculation, atoms=atoms)
            planned_jobs.append(_PlannedJob(self._engine.write([calculation]), [calculation], start))
        return planned_jobs

    def _must_run(self, name: str) -> bool:
        """A job that the scheduler stopped runs again once the allowance has changed."""
        ended = self._exits.get(name)
        if ended is None:
            return True
        return str(ended.stopped).startswith("slurm") and self._allowances_used[name] != self.allowance

    def _run(self, planned_jobs: Sequence[_PlannedJob]) -> None:
        waiting = {planned.job.name: planned for planned in planned_jobs}
        if waiting:
            titles = {name: title_of(self._engine, planned.calculations) for name, planned in waiting.items()}
            add_titles(self._folder.parent, titles)
        for name in [name for name in waiting if name not in self._exits]:
            if ended_earlier := self._finished.exit_of(name):
                self._count(waiting.pop(name), ended_earlier)
        if not waiting:
            return

        def on_end(job: Job, ended: Exit) -> None:
            now = time.monotonic()
            self._time_spans.append((now - ended.wall_seconds, now))
            self._count(waiting.pop(job.name), ended)
            self._on_job()
            if waiting:
                self._require_budget()

        limits = {"most_cpu_seconds": self._require_budget(), "allowance": self.allowance}
        jobs = {name: planned.job.model_copy(update=limits) for name, planned in waiting.items()}

        def write(job: Job, folder: Path) -> None:
            write_job(self._engine, job, waiting[job.name].calculations[0], folder, self.converged)

        self._finished.run(jobs, write, on_end)

    def _count(self, planned: _PlannedJob, ended: Exit) -> None:
        self._exits[planned.job.name] = ended
        self._allowances_used[planned.job.name] = self.allowance
        if not ended.taken_over:
            self.engine_calls += len(planned.calculations)
            self.cpu_seconds += ended.cpu_seconds

    def _require_budget(self) -> float:
        """Return the CPU seconds that are left, or raise `CalculationFailed` if there are none."""
        seconds_left = self._seconds_left(self.cpu_seconds)
        if seconds_left <= 0:
            message = "the run or its batch has used its core-hours"
            raise CalculationFailed(Diagnosis(symptom=BUDGET_SPENT, message=message))
        return seconds_left

    def _read(self, planned: _PlannedJob) -> list[Output]:
        name = planned.job.name
        ended = self._exits[name]
        outputs = self._engine.read(planned.calculations, self._folder / name, ended)
        self.converged[name] = ConvergedJob(planned.calculations[0], outputs[0], ended.cpu_seconds)
        return outputs

    def _note_failure(self, planned: _PlannedJob, failure: CalculationFailed) -> Diagnosis:
        """Keep how far a relaxation came, and return the diagnosis with the job's name in it."""
        self.last_failed = self._folder / planned.job.name
        if failure.reached is not None:
            largest_move = np.abs(failure.reached - planned.calculations[0].atoms.positions).max()
            if largest_move > NO_MOVE_ANGSTROM:
                self._positions_reached[planned.start] = failure.reached.tolist()
        message = f"{failure.diagnosis.message}, in job {planned.job.name}"
        return failure.diagnosis.model_copy(update={"message": message})


def _start_of(calculation: Calculation) -> str:
    """Return a digest of where a relaxation begins. It is empty for any other calculation."""
    if not calculation.force_limit:
        return ""
    atoms = calculation.atoms
    return digest([atoms.numbers.tolist(), atoms.cell.tolist(), atoms.positions.tolist(), calculation.mesh])
