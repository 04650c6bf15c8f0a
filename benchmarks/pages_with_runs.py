"""The time in which each page loads in Chromium, with its pictures, in a home with 10,000 runs.

    python benchmarks/pages_with_runs.py [COUNT]

It copies the present home, which should have a few real runs of several recipes, and repeats those runs in batches.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from playwright.sync_api import sync_playwright

from matlore.agent.lab import Lab
from matlore.memory.records import new_id
from matlore.settings import load_settings

BATCH = 1000
REPEATS = 3


def fill(home, count):
    """Return the addresses to load."""
    lab = Lab(load_settings(home=home))
    real = lab.runs.results()
    originals = [(lab.runs.request(result["run_id"]), result) for result in real if not result["parent"]]
    for start in range(len(real), count, BATCH):
        batch = new_id("batch")
        chosen = [originals[number % len(originals)] for number in range(start, min(start + BATCH, count))]
        lab.runs.submit([(request, one | {"run_id": new_id("run"), "batch": batch}) for request, one in chosen])
    with lab.ledger.view() as view:
        (rule,), (skill,) = view.page(1, kind="guardrail"), view.page(1, kind="skill")
    one_of_each = {result["task"]: result["run_id"] for _, result in originals}.values()
    return [
        "/static/style.css",
        *("/", "/runs?q=Cu+miller", "/runs?sort=value", "/runs?sort=formula&page=150", f"/runs?batch={batch}"),
        *(f"/compare?batch={batch}", "/compare?" + "&".join(f"run={run_id}" for run_id in one_of_each)),
        *(f"/runs/{run_id}" for run_id in one_of_each),
        *("/new", f"/new?like={real[0]['run_id']}", "/memory", "/memory?q=why+did+the+scan+miss", "/lessons"),
        *(f"/memory/{rule.id}", f"/memory/{rule.id}/edit", f"/memory/{skill.id}", "/elements/Cu", "/elements/Fe"),
        *("/map", "/review", "/evaluations"),
    ]


def load_all(url, paths):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(url)
        for path in paths:
            taken = []
            for _ in range(REPEATS):
                started = time.perf_counter()
                assert page.goto(url.partition("/?")[0] + path).ok, path
                taken.append(1000 * (time.perf_counter() - started))
            print(f"{path[:40]:40} first {taken[0]:5.0f} ms, slowest {max(taken):5.0f} ms", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        shutil.copytree(load_settings().home, home, symlinks=True, ignore=shutil.ignore_patterns("prefect"))
        paths = fill(home, int(sys.argv[1]) if sys.argv[1:] else 10_000)
        command = [Path(sys.executable).with_name("matlore"), "ui", "--json"]
        started = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | {"MATLORE_HOME": str(home)}) as server:
            try:
                url = json.loads(server.stdout.readline())["url"]
                print(f"matlore ui starts in {time.perf_counter() - started:.1f} s")
                load_all(url, paths)
                print(f"It holds {psutil.Process(server.pid).memory_info().rss // 2**20} MB")
            finally:
                server.terminate()
