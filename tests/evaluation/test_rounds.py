"""Rounds, arms, resuming and regressions, on the model engine, whose true sizes are known."""

from dataclasses import replace

import pytest
from model_engine import ModelEngine, Truth, run_steps

from matlore import MatloreError
from matlore.agent.lab import Lab
from matlore.agent.request import make_request
from matlore.agent.task_on_engine import TaskOnEngine
from matlore.evaluation.kinds import prepare_evaluation
from matlore.evaluation.options import EvaluationOptions
from matlore.evaluation.suite_report import SuiteReport
from matlore.memory.ledger import audit
from matlore.memory.starter import FROM_STARTER
from matlore.settings import Settings
from matlore.tasks.recipes.eos import EOS
from matlore.tasks.structures.loading import load_material

SIZES = {"Cu": 3.61234, "Ag": 4.09123, "Au": 4.08123}
PLOT = SuiteReport.plot
WITHOUT_PLOT = replace(EOS, plot=lambda *_: None)


class Bench:
    def __init__(self, home):
        self.home, self.ran, self.stop_at = home, [], None
        self.groups = []
        self.engine = ModelEngine({name: Truth(size**3 / 4, cutoff=65) for name, size in SIZES.items()})
        self.write_suite(SIZES)

    def write_suite(self, references, keys=""):
        cases = ", ".join(f'{{ structure = "{name}", reference = {size} }}' for name, size in references.items())
        (self.home / "ours.toml").write_text(f"fixed = {{ ecutwfc = 90 }}\n{keys}\ncases = [{cases}]")

    def run_group(self, lab, group, _label):
        method = group.task_on_engine
        self.groups.append(list(group.case_names))
        for request in group.requests:
            if len(self.ran) == self.stop_at:
                raise KeyboardInterrupt
            self.ran.append(request)
            run_steps(lab, TaskOnEngine(replace(method.task, plot=WITHOUT_PLOT.plot), method.engine), request)

    def evaluate(self, resume=True, **given):
        options = EvaluationOptions(str(self.home / "ours.toml"), **{"rounds": 2} | given)
        self.last = prepare_evaluation(options, consent=None)
        with self.last.locked(resume=resume):
            self.last.run_rounds(self.run_group, lambda _: None)
            self.last.save(finished=True)
        return self.last.report

    def run_in_lab(self, name):
        lab, method = Lab(Settings()), TaskOnEngine(WITHOUT_PLOT, self.engine)
        return run_steps(lab, method, make_request(lab, method, name, load_material(name), {}, None))


@pytest.fixture
def bench(home, monkeypatch):
    bench = Bench(home)
    monkeypatch.setenv("MATLORE_EMBEDDING_MODEL", "none")
    monkeypatch.setattr("matlore.evaluation.design.open_engine", lambda *_: bench.engine)
    monkeypatch.setattr("matlore.evaluation.suite_report.SuiteReport.plot", lambda *_: None)
    return bench


def test_the_memory_learns_beside_controls_that_do_not_and_the_lab_is_untouched(bench, home):
    fixed, none, first, second = bench.evaluate(arms=["memory", "none", "fixed"]).rounds
    assert [(done.correct, done.first_attempt) for done in (fixed, none, first, second)] == [
        (3, 3),
        (3, 0),
        (3, 2),
        (3, 3),
    ]
    assert (fixed.engine_calls, second.engine_calls) == (15, 9), "round 2 really recalculates"
    assert [(d.repeated_errors["fcc"].avoided, d.repeated_errors["fcc"].repeated) for d in (first, second)] == [
        (2, 0),
        (3, 0),
    ]
    assert not (home / "memory.sqlite").exists()
    with Lab(Settings(home=bench.last.folder / "memory")).ledger.view() as view:
        assert list(audit.snapshots(view)) == ["round-1", "round-2"]


@pytest.mark.slow
def test_a_suite_says_how_it_is_taken_and_its_report_compares_the_costs(bench, home):
    keys = 'rounds = 1\narms = ["none", "memory"]\none_at_a_time = true\nstarter_memory = true'
    bench.write_suite(SIZES, keys)
    report = bench.evaluate(rounds=None)
    none, first = report.rounds
    assert bench.groups == [[name] for name in [*SIZES, *SIZES]]
    assert first.cpu_ratios == {"none": pytest.approx(first.cpu_seconds / none.cpu_seconds, abs=0.01)}
    ratios = {own.name: own.cpu_seconds / other.cpu_seconds for own, other in zip(first.cases, none.cases, strict=True)}
    assert first.worst_case.name == max(ratios, key=ratios.get)
    curve = report.overview(home)[-1]
    assert [float(row[2]) for row in curve.rows] == pytest.approx(list(ratios.values()), abs=0.01)
    PLOT(report, home / "curve.png")
    for arm, has_starter in {"memory": True, "none": False}.items():
        with Lab(Settings(home=bench.last.folder / arm, starter_memory=False)).ledger.view() as view:
            assert any(event.reason == FROM_STARTER for event in view.events_after(0, 1)) == has_starter


def test_a_seed_gives_one_order_and_an_engine_its_own_fixed_protocol(bench):
    def design(**given):
        options = EvaluationOptions(str(bench.home / "ours.toml"), None, arms=["fixed"], **given)
        return prepare_evaluation(options, consent=None).report.design

    orders = [tuple(case.name for case in design(shuffle=seed).suite.cases) for seed in (0, 0, 1, 2, 3)]
    assert orders[0] == orders[1]
    assert len(set(orders)) > 1
    assert {frozenset(order) for order in orders} == {frozenset(SIZES)}
    bench.write_suite(SIZES, "fixed_on.model = { ecutwfc = 70 }")
    bench.evaluate(arms=["fixed"], cases=["Cu"])
    assert {calculation.settings["ecutwfc"] for calculation in bench.engine.asked} == {70}


def test_a_reference_changes_the_grade_and_nothing_that_is_run(bench):
    bench.evaluate(rounds=1)
    asked = [(c.atoms.get_volume(), c.settings) for c in bench.engine.asked]
    bench.engine.asked.clear()
    bench.write_suite(SIZES | {"Cu": 3.7})
    (done,) = bench.evaluate(rounds=1).rounds
    assert [(c.atoms.get_volume(), c.settings) for c in bench.engine.asked] == asked
    assert (done.correct, done.partial, done.wrong_called_ok) == (2, 1, 1)
    assert done.cases[0].error_percent == pytest.approx(100 * (SIZES["Cu"] / 3.7 - 1), abs=1e-3)


def test_a_run_without_a_value_is_an_error_and_an_error_met_again_is_counted(bench):
    bench.engine.truths["Ag"].mixing = bench.engine.truths["Au"].mixing = 0
    (done,) = bench.evaluate(rounds=1).rounds
    assert (done.correct, done.partial, done.error, done.wrong_called_ok) == (1, 0, 2, 0)
    assert done.repeated_errors["fcc"].model_dump() == {"avoided": None, "repeated": 1}


@pytest.mark.slow
@pytest.mark.parametrize("stop_at", [1, 3, 5])
def test_an_interrupted_evaluation_goes_on_at_the_next_case(bench, stop_at):
    bench.stop_at = stop_at
    with pytest.raises(KeyboardInterrupt):
        bench.evaluate()
    interrupted, bench.stop_at = bench.last.report.evaluation, None
    report = bench.evaluate()
    assert report.evaluation == interrupted
    assert [request.structure for request in bench.ran] == [*SIZES, *SIZES]
    assert [(done.correct, done.first_attempt) for done in report.rounds] == [(3, 2), (3, 3)]


def test_a_finished_evaluation_is_never_resumed_nor_is_one_that_is_restarted(bench):
    first = bench.evaluate(rounds=1, cases=["cu"])
    bench.stop_at = 1
    with pytest.raises(KeyboardInterrupt):
        bench.evaluate(rounds=1, cases=["cu"])
    second, bench.stop_at = bench.last.report, None
    third = bench.evaluate(rounds=1, cases=["cu"], resume=False)
    assert len({report.evaluation for report in (first, second, third)}) == 3


def test_a_fall_names_what_changed_in_the_labs_memory(bench):
    bench.run_in_lab("Cu")
    ledger = Lab(Settings()).ledger
    with ledger.transaction() as transaction:
        audit.snapshot(transaction, "taught", "a scientist")
    good = bench.evaluate(rounds=1, snapshot="now")
    assert (good.rounds[0].first_attempt, good.regression) == (3, [])

    with ledger.transaction() as transaction:
        rule = next(rule for rule in transaction.guardrails("model") if rule.scope.family)
        audit.retire(transaction, rule, "a scientist", "")
        events = transaction.last_event()
    worse = bench.evaluate(rounds=1, snapshot="now")
    assert worse.regression[:2] == [
        f"It fell below the evaluation {good.evaluation}, on Ag.",
        "Round 1: first attempt went from 3 to 2.",
    ]
    assert worse.regression[2] == f"{rule.id}, which a case that got worse used, was retired: {rule.text}"

    recovered = bench.evaluate(rounds=1, snapshot="taught")
    assert (recovered.rounds[0].first_attempt, recovered.regression) == (3, [])
    with ledger.view() as view:
        assert view.last_event() == events


@pytest.mark.parametrize(
    ("given", "cause"),
    [({"snapshot": "monday"}, "no snapshot"), ({"arms": ["fix"]}, "mean fixed"), ({"model": "any"}, "no provider")],
)
def test_a_faulty_design_is_refused_before_anything_runs(bench, home, given, cause):
    with pytest.raises(MatloreError, match=cause):
        bench.evaluate(**given)
    assert not (home / "evaluations").exists()
