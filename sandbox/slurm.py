"""Hands jobs to Slurm, through pysqa. It isolates nothing.

A job's name in the queue follows from its folder, so a run that goes on finds it again. It ends by leaving the
supervisor's report in its ticket, or else Slurm leaves the reason there. No accounting database is needed.
A job that is resumed after its wall time runs in several parts, each with a folder of its own in the ticket.
"""

import re
import shlex
import shutil
import time
from contextlib import suppress
from pathlib import Path

from matlore.errors import notify
from matlore.job import (
    STDERR,
    STDOUT,
    STOPPED_NOT_RESUMABLE,
    STOPPED_RESUMABLE,
    Exit,
    Job,
    Limits,
    StopCause,
    read_output,
    ticket_of,
)
from matlore.sandbox.contract import SandboxUnavailable, read_report, supervised
from matlore.sandbox.slurm_queue import COMMAND_SECONDS, SharedQueue, job_name_of, list_queue, run_command
from matlore.sandbox.slurm_submission import JobSize, may_have_arrived, may_pass, memory_option_of, submit
from matlore.settings import SandboxOrScheduler, Site

LOOK_SECONDS = 0.5  # Between two looks at a job's files, which cost the controller nothing.
# The pause between two questions to Slurm is this share of the time waited so far, up to so many times the site's.
BACK_OFF_SHARE = 0.25
MOST_BACK_OFF = 10
# A limit on queued jobs that holds for this long while the user has none will not lift by itself.
REFUSED_SECONDS = 3600
# A job that has written its report stays in the queue while its node cleans up, and counts against a site's limit.
CLEAN_UP_SECONDS = 60
# An engine is asked to stop this long before the wall time. The share is that of aiida-quantumespresso's max_seconds.
STOP_SHARE = 0.05
SHORTEST_STOP_SECONDS = 120
MOST_PARTS = 10  # A job that needs more counts as out of time, so that the run asks for longer ones.
NO_LIMIT = 10**8
# The files of one part of a job.
REPORT = "report.json"
SLURM_OUTPUT = "slurm.txt"
STARTED = "started"
CAUSES: dict[StopCause, str] = {
    "slurm_time": r"DUE TO TIME LIMIT",
    "slurm_memory": r"(?i)oom[-_]kill|exceeded (job |virtual )?memory limit",
}


def withdraw(*folders: Path) -> None:
    """Cancel these folders' jobs, wait until they have left the queue, and remove their tickets."""
    deadline = time.monotonic() + COMMAND_SECONDS
    pause_seconds = 1
    while folders and time.monotonic() < deadline:
        listing = list_queue()
        if not listing.is_answered:
            return
        job_ids = [str(job_id) for folder in folders for job_id in listing.ids_of(folder)]
        if not job_ids:
            break
        with suppress(SandboxUnavailable):
            run_command(["scancel", *job_ids])
        time.sleep(pause_seconds)
        pause_seconds *= 2
    for folder in folders:
        shutil.rmtree(ticket_of(folder), ignore_errors=True)


def seconds_until_stop(minutes: int) -> int:
    """Return the time from a job's start until its engine is asked to save its state and stop."""
    seconds = 60 * minutes
    margin = max(STOP_SHARE * seconds, SHORTEST_STOP_SECONDS)
    return round(seconds - min(margin, seconds / 2))


class Slurm:
    """Hands one run's jobs to Slurm, which then enforces their limits of time, memory and processes."""

    name: SandboxOrScheduler = "slurm"

    def __init__(self, limits: Limits, site: Site, home: Path) -> None:
        left_to_slurm = dict.fromkeys(("seconds", "memory_mb", "processes"), NO_LIMIT)
        self.limits = limits.model_copy(update=left_to_slurm)
        self.site = site
        self.queue = SharedQueue(home)
        self.opened_at = time.time()
        self.submitted: set[Path] = set()  # The folders of the jobs that Slurm has.
        self.next_try_at = 0.0  # After a refusal, all the run's jobs wait until then.
        self._refused_since: float | None = None
        self._last_had_jobs_at = 0.0
        self._last_ended_at = 0.0

    def start(self, job: Job, folder: Path) -> "SlurmHandle":
        """Submit the job, or find it again if an interrupted run has submitted it."""
        return SlurmHandle(job, folder, self)

    def close(self) -> None:
        """Nothing is kept between jobs."""

    def pause_after(self, waited_seconds: float) -> float:
        """Return the seconds between two questions to Slurm about something that has taken this long already."""
        shortest = self.site.poll_seconds
        return min(max(BACK_OFF_SHARE * waited_seconds, shortest), MOST_BACK_OFF * shortest)

    def note_accepted(self, folder: Path) -> None:
        """Note that Slurm has this folder's job."""
        self.submitted.add(folder)
        self._refused_since = None

    def note_ended(self, folder: Path) -> None:
        """Note that this folder's job has ended, which may make room for a refused one."""
        if folder in self.submitted:
            self._last_ended_at = time.time()
        self.submitted.discard(folder)
        self.next_try_at = 0

    def note_refusal(self, refusal: SandboxUnavailable) -> None:
        """Set the time of the next try, or raise the refusal if waiting cannot help and would lose no other job."""
        now = time.time()
        may_have_jobs = self.submitted or now - self._last_ended_at < CLEAN_UP_SECONDS
        if not (may_pass(refusal) or may_have_jobs):
            raise refusal
        if self._refused_since is None:
            self._refused_since = now
            self._last_had_jobs_at = now
            notify(f"Slurm does not take a job just now ({refusal}). It will be offered again.")
        pause_seconds = self.pause_after(now - self._refused_since)
        listing = self.queue.listing(0, pause_seconds)
        if self.submitted or (listing and not listing.is_empty):
            self._last_had_jobs_at = now
        if now - self._last_had_jobs_at > REFUSED_SECONDS:
            raise refusal
        self.next_try_at = now + pause_seconds


class SlurmHandle:
    """A job that is with Slurm, or waits until Slurm takes it."""

    def __init__(self, job: Job, folder: Path, slurm: Slurm) -> None:
        site = slurm.site
        self._job = job
        self._folder = folder
        self._slurm = slurm
        self._size = JobSize(
            minutes=max(site.minutes, min(job.allowance.get("slurm_minutes", 0), site.max_minutes)),
            memory_mb=max(site.memory_mb, min(job.allowance.get("slurm_memory_mb", 0), site.max_memory_mb)),
            ranks=job.cores // job.threads,
            threads=job.threads,
        )
        self._exit: Exit | None = None
        self._looked_at = 0.0
        self._submitted_at: float | None = None
        self._left_queue_at: float | None = None
        self._earlier_parts = sorted(ticket_of(folder).glob("part-*"))[:-1]
        # An interrupted run may have submitted it, and so may an sbatch whose answer was lost.
        self._maybe_submitted_at = slurm.opened_at if ticket_of(folder).exists() else None
        self._offer()

    @property
    def _part(self) -> Path:
        """The folder of the present part."""
        return ticket_of(self._folder) / f"part-{len(self._earlier_parts) + 1:02d}"

    def _script(self) -> str:
        job = self._job
        # An allocation that matlore itself runs in says nothing of the job's.
        inherited = {name: value for name, value in job.inherited.items() if not name.startswith("SLURM_")}
        inherited["SRUN_CPUS_PER_TASK"] = str(job.threads)  # Since 22.05, srun may not take it from sbatch.
        job = job.model_copy(update={"inherited": inherited})
        lines = [
            "#!/bin/sh",
            "export SLURM_EXPORT_ENV=ALL",  # Or a site's --export=NONE would keep the modules from srun's tasks.
            shlex.join(["touch", str(self._part / STARTED)]),
        ]
        if job.resumption:
            stop_file = shlex.quote(job.resumption.stop_file)
            lines.append(f"(sleep {seconds_until_stop(self._size.minutes)} && touch {stop_file}) &")
        if job.resumption and self._earlier_parts:
            lines.append(f"mv {STDOUT} part-{len(self._earlier_parts)}.{STDOUT}")
            job = job.model_copy(update={"command": job.resumption.command})
        if job.most_cpu_seconds is not None:
            spent = sum(self._report_of(part).cpu_seconds for part in self._earlier_parts)
            job = job.model_copy(update={"most_cpu_seconds": job.most_cpu_seconds - spent})
        passed_on = ("SLURM_", "CUDA_VISIBLE", "ROCR_VISIBLE")
        job = supervised(job, self._slurm.limits, ends_with_stdin=False, passed_on=passed_on)
        command = shlex.join(["env", *(f"{name}={value}" for name, value in job.environment.items()), *job.command])
        lines.append(f"exec {command} > {shlex.quote(str(self._part / REPORT))}\n")
        return "\n".join(lines)

    def _options(self) -> list[str]:
        output = str(self._part / SLURM_OUTPUT).replace("%", "%%")
        options = [f"--job-name={job_name_of(self._folder)}", f"--chdir={self._folder}", "--no-requeue"]
        options += [f"--output={output}", f"--error={output}"]
        if not self._job.is_launched:
            options.append("--nodes=1")
        return options

    def _has_arrived(self) -> bool | None:
        """Tell whether Slurm has the job already. Return None while that cannot be known."""
        if self._maybe_submitted_at is None:
            return False
        listing = self._slurm.queue.listing(self._maybe_submitted_at, self._slurm.site.poll_seconds)
        if (self._part / STARTED).exists():
            return True
        if listing:
            return bool(listing.ids_of(self._folder))
        if time.time() - self._maybe_submitted_at > REFUSED_SECONDS + 2 * self._slurm.site.poll_seconds:
            raise SandboxUnavailable("squeue has not answered for an hour")
        return None

    def _offer(self) -> None:
        """Submit the job, unless Slurm has it already or has just refused one."""
        if time.time() < self._slurm.next_try_at:
            return
        has_arrived = self._has_arrived()
        if has_arrived is None:
            return
        if not has_arrived:
            self._part.mkdir(parents=True, exist_ok=True)
            try:
                submit(self._slurm.site, self._size, self._options(), self._script())
            except SandboxUnavailable as refusal:
                self._maybe_submitted_at = None
                if may_have_arrived(refusal):  # A busy controller may get to it only later.
                    self._maybe_submitted_at = time.time() + self._slurm.site.poll_seconds
                elif not self._earlier_parts:
                    shutil.rmtree(ticket_of(self._folder), ignore_errors=True)
                self._slurm.note_refusal(refusal)
                return
        self._submitted_at = time.time()
        self._slurm.note_accepted(self._folder)

    def _report_of(self, part: Path) -> Exit:
        """Read how a part ended. Without a report, its time runs from its start to Slurm's last message."""
        seconds = 0.0
        with suppress(OSError):
            seconds = max((part / SLURM_OUTPUT).stat().st_mtime - (part / STARTED).stat().st_mtime, 0)
        return read_report(read_output(part, REPORT).encode(), seconds, self._slurm.limits)

    def _limit_reached(self, ended: Exit) -> StopCause | None:
        if ended.code == 0:
            return None
        if self._job.resumption and ended.code in (STOPPED_RESUMABLE, STOPPED_NOT_RESUMABLE):
            return "slurm_time"
        messages = read_output(self._part, SLURM_OUTPUT) + read_output(self._folder, STDERR)[-10_000:]
        return next((cause for cause, pattern in CAUSES.items() if re.search(pattern, messages)), None)

    def _larger_allowance(self, cause: StopCause) -> dict[str, int]:
        """Suggest twice the limit at which Slurm stopped the job, if the site allows more."""
        site = self._slurm.site
        if cause == "slurm_time" and self._size.minutes < site.max_minutes:
            return {"slurm_minutes": min(2 * self._size.minutes, site.max_minutes)}
        if cause == "slurm_memory" and memory_option_of(site) and self._size.memory_mb < site.max_memory_mb:
            return {"slurm_memory_mb": min(2 * self._size.memory_mb, site.max_memory_mb)}
        return {}

    def _whole_job(self, ended: Exit) -> Exit:
        """Complete the report of the last part with Slurm's reason, and with what the earlier parts have cost."""
        if cause := self._limit_reached(ended):
            seconds = ended.wall_seconds
            at_limit = {"stopped": cause, "suggested": self._larger_allowance(cause)}
            ended = ended.model_copy(update=at_limit | {"cpu_seconds": seconds * self._job.cores})
        parts = [ended, *map(self._report_of, self._earlier_parts)]
        cpu_seconds = sum(part.cpu_seconds for part in parts)
        wall_seconds = sum(part.wall_seconds for part in parts)
        return ended.model_copy(update={"cpu_seconds": cpu_seconds, "wall_seconds": wall_seconds})

    def _has_left_queue(self, ended: Exit, submitted_at: float) -> bool:
        """Ask Slurm: seldom while the job shows no sign of its end, and at the site's shortest pause once it does."""
        shortest = self._slurm.site.poll_seconds
        waited_seconds = time.time() - submitted_at
        if waited_seconds < shortest:
            return False
        is_ending = ended.stopped != "lost" or "CANCELLED" in read_output(self._part, SLURM_OUTPUT)
        pause_seconds = shortest if is_ending else self._slurm.pause_after(waited_seconds)
        if self._left_queue_at is None:
            listing = self._slurm.queue.listing(submitted_at, pause_seconds)
            if not listing or listing.ids_of(self._folder):
                return False
            self._left_queue_at = time.time()
        # A network file system may show the job's last file a minute late.
        has_reason = ended.stopped != "lost" or self._limit_reached(ended) is not None
        return has_reason or time.time() - self._left_queue_at > shortest

    def _resume(self) -> None:
        self._earlier_parts.append(self._part)
        self._submitted_at = None
        self._left_queue_at = None
        self._maybe_submitted_at = None
        self._offer()

    def poll(self) -> Exit | None:
        """Return how the job ended, or None while it waits or runs."""
        if self._exit or time.monotonic() - self._looked_at < LOOK_SECONDS:
            return self._exit
        self._looked_at = time.monotonic()
        if self._submitted_at is None:
            self._offer()
            return None
        ended = self._report_of(self._part)
        can_resume = bool(self._job.resumption) and ended.code == STOPPED_RESUMABLE and not ended.stopped
        # Slurm names a limit only as the job leaves the queue, so only a failure has to wait for that.
        if not (ended.code == 0 or can_resume or self._has_left_queue(ended, self._submitted_at)):
            return None
        self._slurm.note_ended(self._folder)
        if can_resume and len(self._earlier_parts) + 1 < MOST_PARTS:
            self._resume()
            return None
        ended = self._report_of(self._part)  # It may have been written while Slurm was being asked.
        self._exit = self._whole_job(ended)
        shutil.rmtree(ticket_of(self._folder), ignore_errors=True)
        return self._exit

    def cancel(self) -> None:
        """Take the job out of the queue, unless it has ended."""
        if not self._exit and ticket_of(self._folder).exists():
            withdraw(self._folder)
        self._slurm.note_ended(self._folder)
