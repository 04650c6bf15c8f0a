"""Runs side by side, from the command line, and an evaluation's verdict."""

from types import SimpleNamespace

import pytest
from workbench import Workbench

from matlore.agent.lab import Lab
from matlore.evaluation.verdicts import suite_verdict
from matlore.settings import load_settings
from matlore.sharing.comparison import Comparison
from matlore.sharing.run_rows import RunRows


@pytest.mark.slow
def test_a_figure_ranks_the_runs_by_the_value_that_is_named(matlore, tmp_path):
    emt = Workbench("emt", sandbox="process")
    rows = RunRows(Lab(load_settings()).runs)
    assert rows.by_id() == {}
    emt.run("eos", "Pt"), emt.run("eos", "Cu", scan_points=7), emt.run("eos", "Cu", scan_points=9), emt.run("eos", "Al")
    comparison = Comparison(list(rows.by_id().values()))
    (axes,) = comparison.figure("bulk_modulus").axes
    labels = [label.get_text() for label in axes.get_yticklabels()]
    assert (labels[0], set(labels[1:3]), labels[3]) == ("Al", {"Cu scan_points=7", "Cu scan_points=9"}, "Pt")
    assert axes.get_xlabel() == "bulk modulus (GPa)"

    assert matlore("runs", "--export", tmp_path / "b.pdf", "--value", "Bulk_Modulus").returncode == 0
    assert (tmp_path / "b.pdf").read_bytes().startswith(b"%PDF")
    refused = matlore("runs", "--export", tmp_path / "c.png", "--value", "bulk_modulos")
    assert (refused.returncode, "bulk_modulus" in refused.stderr, (tmp_path / "c.png").exists()) == (2, True, False)


def scored(arm, correct=4, calls=40, seconds=400, wrong=0):
    costs = {"engine_calls": calls, "cpu_seconds": seconds}
    return SimpleNamespace(arm=arm, correct=correct, wrong_called_ok=wrong, cases=range(4), **costs)


@pytest.mark.parametrize(
    ("rounds", "said"),
    [
        ([scored("none"), scored("memory", seconds=280)], "helped in the first round"),
        ([scored("none"), scored("memory", seconds=530)], "cost time in the first round"),
        ([scored("none"), scored("memory", correct=3, seconds=100, wrong=1)], "did harm"),
        ([scored("none", seconds=2), scored("memory", seconds=3)], "made no clear difference"),
        ([scored("memory"), scored("memory", seconds=100)], "says nothing about new work"),
        ([scored("fixed"), scored("memory")], "cannot tell"),
    ],
)
def test_the_verdict_puts_right_answers_before_cost_and_new_work_before_repeats(rounds, said):
    assert said in suite_verdict(rounds)
