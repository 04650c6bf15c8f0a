"""A real Slurm, behind the rules that sites put in front of it.

Slurm's own limits on queued jobs need an accounting database. So a script before sbatch refuses, in Slurm's words.
"""

import os
import re
import shutil
import subprocess
import sys
import threading
import time

import pytest
from ase.build import bulk
from workbench import Workbench

from matlore.flows.cores import Cores
from matlore.interfaces.cli.doctor import _check_slurm
from matlore.job import STDOUT, STOPPED_NOT_RESUMABLE, STOPPED_RESUMABLE, Job, Resumption, read_output
from matlore.sandbox import slurm as slurm_sandbox
from matlore.sandbox.choice import open_sandbox_or_scheduler
from matlore.sandbox.contract import SandboxUnavailable, run_to_end
from matlore.sandbox.slurm_submission import may_pass
from matlore.settings import load_settings

POLICY = (
    "sbatch: error: Batch job submission failed: "
    "Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)"
)


@pytest.fixture
def site(slurm, monkeypatch):
    monkeypatch.setenv("SLURM_CONF", str(slurm.conf))
    monkeypatch.setattr("matlore.sandbox.slurm_submission._accepted_memory_options", {})

    def site(**settings):
        for name, value in ({"scheduler": "slurm", "poll_seconds": 1} | settings).items():
            monkeypatch.setenv(f"MATLORE_SITE__QE__{name.upper()}", str(value))
        return open_sandbox_or_scheduler("slurm", load_settings(), "qe", "test")

    return site


@pytest.fixture
def put_before(tmp_path, monkeypatch):
    """Run some shell before one of Slurm's commands, which is then $real."""
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")

    def put_before(name, script):
        (tmp_path / name).write_text(f'#!/bin/sh\nreal={shutil.which(name)}\n{script}\nexec $real "$@"\n')
        (tmp_path / name).chmod(0o755)

    return put_before


def run_side_by_side(sandbox, home, *commands):
    jobs = [(Job(command=("sh", "-c", command)), home / f"job-{number}") for number, command in enumerate(commands)]
    for job, folder in jobs:
        job.write(folder)
    codes = []
    Cores(home, 20, sandbox, threading.Event()).run(jobs, lambda _, ended: codes.append(ended.code))
    return codes


@pytest.mark.parametrize(
    ("words", "passes"),
    [
        (f"sbatch: error: QOSMaxSubmitJobPerUserLimit {POLICY}", True),
        (f"sbatch: error: AssocMaxSubmitJobLimit {POLICY}", True),
        (POLICY, True),
        ("sbatch: error: Batch job submission failed: Unable to contact slurm controller (connect failure)", True),
        (f"sbatch: error: QOSMaxWallDurationPerJobLimit {POLICY}", False),
        ("sbatch: error: Batch job submission failed: Invalid account or account/partition combination", False),
    ],
)
def test_only_a_refusal_that_can_pass_is_waited_out(words, passes):
    assert may_pass(SandboxUnavailable(words)) is passes


@pytest.mark.parametrize("words", ["QOSMaxSubmitJobPerUserLimit", "one at a time, please"])
def test_a_job_refused_at_a_limit_waits_and_its_siblings_go_on(site, slurm, put_before, home, capsys, words):
    put_before("sbatch", f'[ -z "$(squeue -h -o %Z | grep -F "{home}")" ] || {{ echo "{words}" >&2; exit 1; }}')
    assert run_side_by_side(site(), home, "sleep 1", "sleep 1; true") == [0, 0]
    assert len(slurm.jobs(home)) == 2
    assert words in capsys.readouterr().err


def test_a_job_that_has_ended_may_still_count_against_the_limit(site, put_before, home):
    sandbox = site(memory_mb=0)
    assert run_to_end(sandbox, Job(command=("true",)), home / "first").code == 0
    put_before("sbatch", f'[ -e "{home}/left" ] || {{ touch "{home}/left"; echo "one at a time" >&2; exit 1; }}')
    assert run_to_end(sandbox, Job(command=("true",)), home / "second").code == 0
    assert (home / "left").exists()


def test_a_limit_that_never_lifts_is_reported(site, put_before, home, monkeypatch):
    monkeypatch.setattr(slurm_sandbox, "REFUSED_SECONDS", 0.5)
    put_before("sbatch", "echo AssocMaxSubmitJobLimit >&2; exit 1")
    put_before("squeue", "exit 0")
    with pytest.raises(SandboxUnavailable, match="AssocMaxSubmitJobLimit"):
        run_side_by_side(site(), home, "true")


def test_a_job_whose_answer_was_lost_is_not_submitted_twice(site, slurm, put_before, home):
    put_before("sbatch", '$real "$@"; echo "Socket timed out on send/recv operation" >&2; exit 1')
    assert run_side_by_side(site(), home, "sleep 1") == [0]
    assert len(slurm.jobs(home)) == 1


@pytest.mark.parametrize(
    ("refused", "settings", "given", "told"),
    [
        ("--mem=", {}, ["SLURM_MEM_PER_CPU=300"], "--mem-per-cpu"),
        ("--mem", {}, [], "to the site"),
        ("--mem", {"memory_mb": 0}, [], "to the site"),
        ("--mem=", {"sbatch": "--mem-per-cpu=123"}, ["SLURM_MEM_PER_CPU=123"], "to the site"),
    ],
)
def test_memory_is_asked_for_in_the_way_that_the_site_allows(site, put_before, home, refused, settings, given, told):
    put_before("sbatch", f'case "$*" in *{refused}*) echo "sbatch: error: lua: not here" >&2; exit 1;; esac')
    ended = run_to_end(site(**{"memory_mb": 600} | settings), Job(command=("env",), cores=2), home / "job")
    assert ended.code == 0
    assert re.findall(r"SLURM_MEM_PER_\w+=[1-9]\d*", read_output(home / "job", STDOUT)) == given
    assert _check_slurm("qe", load_settings()).detail.endswith(told)


def test_a_limit_that_lifts_during_the_trials_is_not_taken_for_a_rule_on_memory(site, put_before, home):
    count = f'echo >> "{home}/tries"; [ $(wc -l < "{home}/tries") -gt 2 ]'
    put_before("sbatch", f'{count} || {{ echo "one at a time" >&2; exit 1; }}')
    assert run_to_end(site(memory_mb=600), Job(command=("env",)), home / "job").code == 0
    assert "SLURM_MEM_PER_NODE=600" in read_output(home / "job", STDOUT)


def test_a_repair_that_asks_for_more_than_a_node_has_is_refused(site, home):
    with pytest.raises(SandboxUnavailable, match="Memory specification"):
        run_to_end(site(), Job(command=("true",), allowance={"slurm_memory_mb": 64_000}), home / "job")


def test_short_jobs_that_end_well_need_no_squeue(site, put_before, home):
    put_before("squeue", f'touch "{home}/asked"')
    assert run_side_by_side(site(poll_seconds=60), home, "sleep 1", "true") == [0, 0]
    assert not (home / "asked").exists()


def test_all_the_commands_of_a_home_share_one_answer(site, put_before, home):
    put_before("squeue", f'echo >> "{home}/asked"')
    assert site().queue.listing(0, 60)
    code = f"from pathlib import Path; import matlore.sandbox.slurm_queue as q; home = Path({str(home)!r})"
    subprocess.run([sys.executable, "-c", f"{code}; assert q.SharedQueue(home).listing(0, 60)"], check=True)
    assert site().queue.listing(time.time(), 60) is None, "a newer answer has to wait its turn"
    assert (home / "asked").read_text() == "\n"
    assert [site(poll_seconds=60).pause_after(waited) for waited in (0, 1200, 86_400)] == [60, 300, 600]


@pytest.mark.parametrize(("code", "stopped"), [(STOPPED_RESUMABLE, None), (STOPPED_NOT_RESUMABLE, "slurm_time")])
def test_a_stopped_job_goes_on_in_its_folder_or_asks_for_more_time(site, home, monkeypatch, code, stopped):
    monkeypatch.setattr(slurm_sandbox, "seconds_until_stop", lambda minutes: 1)
    command = ("sh", "-c", f"until rm stop; do sleep 0.1; done; echo saved > state; exit {code}")
    job = Job(command=command, resumption=Resumption(stop_file="stop", command=("cat", "state")))
    ended = run_to_end(site(), job, home / "job")
    assert ended.stopped == stopped
    assert ended.suggested == ({"slurm_minutes": 120} if stopped else {})
    assert read_output(home / "job", STDOUT) == ("" if stopped else "saved\n")
    assert ended.wall_seconds > 0.3, "the first part counts too"


def test_pw_x_goes_on_to_the_same_relaxed_structure(installed, site, home, monkeypatch):
    installed("qe")
    silicon = bulk("Si")
    silicon.positions[1] += 0.12
    asked = {"force_limit": 0.002, "ecutwfc": 14}
    whole = Workbench("qe").one(silicon, **asked)

    # The stop is asked for once the atoms have moved, and not by the clock, so a slow machine changes nothing.
    def ask_to_stop():
        while not is_over.wait(0.02):
            for log in home.glob(f"*/*/{STDOUT}"):
                if (log.parent / "resume.pw.in").exists() and "ATOMIC_POSITIONS" in log.read_text():
                    (log.parent / "pwscf.EXIT").touch()
                    return

    site()
    is_over = threading.Event()
    threading.Thread(target=ask_to_stop).start()
    bench = Workbench("qe")
    try:
        resumed = bench.one(silicon, **asked)
    finally:
        is_over.set()
    (first_part,) = bench.folder.glob(f"*/part-1.{STDOUT}")
    log = read_output(first_part.parent, STDOUT)
    assert "The initial density is read from file" in log
    assert "Atomic positions and unit cell read from directory" in log
    assert resumed.energy_ev == pytest.approx(whole.energy_ev, abs=1e-4)
    assert resumed.positions == pytest.approx(whole.positions, abs=1e-3)
