"""Submits a job to Slurm in the form that the site accepts, and tells a passing refusal from a lasting one."""

import math
import os
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pysqa import QueueAdapter

from matlore.sandbox.contract import SandboxUnavailable
from matlore.sandbox.slurm_queue import run_command
from matlore.settings import Site

MemoryOption = Literal["--mem", "--mem-per-cpu", ""]
MEMORY_OPTIONS: tuple[MemoryOption, ...] = ("--mem", "--mem-per-cpu", "")  # In the order in which they are tried.
# The words of Slurm's slurm_errno.c and job_state_reason.c, and then those of sites' own filters.
PASSING_REFUSAL = re.compile(
    r"SubmitJob|MaxJobCount|queue full|temporarily|try again|standby|Rate limit|nodes are busy"
    r"|too many (\w+ )*jobs|(maximum|max) number of (\w+ )*jobs",
    re.IGNORECASE,
)
LOST_ANSWER = re.compile("Unable to contact|timed out|Zero Bytes")
# Slurm gives this for a limit on queued jobs, and for one on a job's size or time. It may name the limit before it.
POLICY_REFUSAL = "violates accounting/QOS policy"
NAMED_LIMIT = re.compile(r"\b(QOS|Assoc|Max)[A-Z]\w+")

_accepted_memory_options: dict[str, MemoryOption] = {}  # By site, once it has refused the first.


@dataclass(frozen=True)
class JobSize:
    """What a job asks Slurm for."""

    minutes: int
    memory_mb: int
    ranks: int
    threads: int

    def options(self, memory_option: MemoryOption) -> list[str]:
        """Return it as options of sbatch."""
        options = [f"--time={self.minutes}", f"--ntasks={self.ranks}", f"--cpus-per-task={self.threads}"]
        if memory_option == "--mem":
            options.append(f"--mem={self.memory_mb}M")
        elif memory_option == "--mem-per-cpu":
            options.append(f"--mem-per-cpu={math.ceil(self.memory_mb / (self.ranks * self.threads))}M")
        return options


def may_have_arrived(refusal: SandboxUnavailable) -> bool:
    """Tell whether Slurm may have taken the job after all, and only its answer was lost."""
    return bool(LOST_ANSWER.search(str(refusal)))


def may_pass(refusal: SandboxUnavailable) -> bool:
    """Tell whether Slurm may take the same job later, as at a limit on queued jobs or with its controller down."""
    words = str(refusal)
    if PASSING_REFUSAL.search(words) or may_have_arrived(refusal):
        return True
    return POLICY_REFUSAL in words and not NAMED_LIMIT.search(words)


def memory_option_of(site: Site) -> MemoryOption:
    """Return the option by which jobs ask for memory here. It is empty where that is left to the site."""
    has_own_option = any(re.match("--mem(-per-[cg]pu)?(=|$)", option) for option in site.sbatch)
    if has_own_option or not site.memory_mb:
        return ""
    return _accepted_memory_options.get(site.model_dump_json(), MEMORY_OPTIONS[0])


def _sbatch(site: Site, options: Sequence[str]) -> str:
    """Run sbatch, and return its answer without the cluster's name.

    Options go on the command line, as an SBATCH_ variable would overrule those in a script.
    """
    if "SBATCH_CLUSTERS" in os.environ or any(re.match("-M|--clusters?(=|$)", option) for option in site.sbatch):
        raise SandboxUnavailable("name the cluster only in SLURM_CLUSTERS, which squeue and scancel read too")
    return run_command(["sbatch", *site.sbatch, *options]).partition(";")[0]


def _try_size(site: Site, size: JobSize, memory_option: MemoryOption) -> None:
    _sbatch(site, [*size.options(memory_option), "--test-only", "--wrap=true"])


def _takes(site: Site, size: JobSize, memory_option: MemoryOption) -> bool:
    try:
        _try_size(site, size, memory_option)
    except SandboxUnavailable:
        return False
    return True


def _find_memory_option(site: Site, size: JobSize) -> bool:
    """After a refusal, look for an option for memory that the site takes, keep it, and tell whether there is one.

    The trials ask for the usual amount. A repair that asks for more than a node has is simply refused again.
    """
    present = memory_option_of(site)
    if not present:
        return False
    usual = replace(size, memory_mb=site.memory_mb)
    for option in MEMORY_OPTIONS[MEMORY_OPTIONS.index(present) :]:
        if not _takes(site, usual, option):
            continue
        # The cause may have been a limit on queued jobs, which has lifted since the first trial.
        if option != present and not _takes(site, usual, present):
            _accepted_memory_options[site.model_dump_json()] = option
        return True
    return False


def submit(site: Site, size: JobSize, options: Sequence[str], script: str) -> None:
    """Hand a script to Slurm. Raise `SandboxUnavailable`, in Slurm's words, if it is refused."""

    def execute(commands: list[str], **_: object) -> str:
        return _sbatch(site, [*size.options(memory_option_of(site)), *options, *commands[1:]])

    adapter = QueueAdapter(queue_type="SLURM", execute_command=execute)
    with tempfile.TemporaryDirectory() as scratch:  # pysqa refuses a folder with a space.
        tried = memory_option_of(site)
        try:
            adapter.submit_job(working_directory=scratch, command=script, submission_template="{{command}}")
        except SandboxUnavailable as refusal:
            if may_pass(refusal):
                raise
            has_other_run_found_one = memory_option_of(site) != tried
            if not (has_other_run_found_one or _find_memory_option(site, size)):
                raise
            adapter.submit_job(working_directory=scratch, command=script, submission_template="{{command}}")


def refusal_of(site: Site) -> SandboxUnavailable | None:
    """Return Slurm's refusal of this site's usual job, or None if it would take it."""
    size = JobSize(site.minutes, site.memory_mb, site.ranks, site.threads)
    try:
        _try_size(site, size, memory_option_of(site))
    except SandboxUnavailable as refusal:
        if may_pass(refusal) or not _find_memory_option(site, size):
            return refusal
    return None
