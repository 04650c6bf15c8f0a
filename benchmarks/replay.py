"""Replays MatTools' recorded answers, and compares each verdict with the recorded one.

    uv run python benchmarks/replay.py [ANSWERS]

The answers are a seeded sample of those that can be graded, 1,000 by default.
"""

import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MATLORE = str(Path(sys.executable).with_name("matlore"))
DATA = Path(__file__).parents[2] / "shared/mattools"

if __name__ == "__main__":
    rows = csv.DictReader((DATA / "verdicts.csv").read_text().splitlines())
    recorded = {(row["run"], row["question"]): (row["outcome"], int(row["subtasks_correct"])) for row in rows}
    answers = map(json.loads, (DATA / "answers.jsonl").read_bytes().splitlines())
    gradable = [answer for answer in answers if (answer["run"], answer["question"]) in recorded]
    sample = random.Random(0).sample(gradable, int(sys.argv[1]) if sys.argv[1:] else 1000)
    subprocess.run([MATLORE, "install", "mattools", "--data", DATA], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        (path := Path(scratch, "answers.jsonl")).write_text("\n".join(map(json.dumps, sample)))
        started = time.monotonic()
        printed = subprocess.check_output([MATLORE, "eval", "mattools", "--replay", path, "--json"])
    *verdicts, summary = map(json.loads, printed.splitlines())
    differing = [v for v in verdicts if recorded[v["run"], v["question"]] != (v["outcome"], v["subtasks_correct"])]
    for verdict in differing:
        print("recorded as", *recorded[verdict["run"], verdict["question"]], verdict)
    print(f"{len(verdicts)} answers in {time.monotonic() - started:.0f} s; {len(differing)} differ\n{summary}")
    print(f"repair adds {summary['subtasks_correct_repaired'] / summary['subtasks_correct'] - 1:.1%} to the subtasks")
