"""Named inputs and child runs: on an engine whose errors are formulas, on emt and LAMMPS, and from the command line."""

import csv
import threading
from dataclasses import replace

import numpy as np
import pytest
from ase.build import bulk, molecule
from ase.calculators.emt import EMT
from ase.optimize import BFGS
from direct_emt import _run_jobs as run_emt_jobs
from direct_emt import values
from model_engine import ModelEngine, Truth, run_steps
from scipy.optimize import minimize_scalar
from workbench import symptoms_of

from matlore.agent.child_store import hold_child
from matlore.agent.context import RunContext
from matlore.agent.intake import CheckedRequests, check_input
from matlore.agent.lab import Lab
from matlore.agent.loop import run_loop, run_request
from matlore.agent.named_inputs import load_inputs
from matlore.agent.request import make_request
from matlore.agent.result import Result
from matlore.agent.stored_requests import request_of_run
from matlore.agent.task_on_engine import TaskOnEngine
from matlore.agent.user_input import UserInput
from matlore.engines.contract import Output
from matlore.engines.registry import open_engine
from matlore.errors import Cancelled, MatloreError
from matlore.evaluation.rounds import _with_childrens_repairs
from matlore.flows.queue.batches import new_batch, store_group
from matlore.flows.queue.run_queue import GroupRunner, ignore_progress, run_now
from matlore.flows.server.connection import connected
from matlore.interfaces.web.calculation_form import CalculationForm, requests_of
from matlore.job import Exit
from matlore.memory.ledger.audit import retire
from matlore.records import Diagnosis, Quantity
from matlore.sandbox.contract import SandboxUnavailable
from matlore.settings import Settings, load_settings
from matlore.sharing.past_runs import past_run
from matlore.tasks.child_runs import ChildRequest
from matlore.tasks.contract import NamedInput, Outcome, Task
from matlore.tasks.crystal_task import SYMPTOMS
from matlore.tasks.registry import open_task
from matlore.tasks.structures.loading import load_material

ATOM_EV = {"Cu": 3.5, "Au": 3.0, "Fe": 4.0}
EV_PER_RY_OF_CUTOFF = 0.01  # Every atom's energy falls by this, bound or free. It cancels only at one cutoff.


class EngineWithAtoms(ModelEngine):
    """A crystal's least energy is 0. A free atom has `ATOM_EV`, and `box_error_ev` more in a box of 9 Å."""

    box_error_ev = 0
    entropy_ev = 0

    def own_choices(self, calculation):
        return [] if calculation.is_symmetric else ["A lone atom had a looser threshold."]

    def output(self, calculation):
        atoms = calculation.atoms
        offset = -EV_PER_RY_OF_CUTOFF * calculation.settings["ecutwfc"] * len(atoms)
        if atoms.get_volume() / len(atoms) < 200:
            output = super().output(calculation)
            unsmeared = output.unsmeared_energy_ev + offset
            return replace(output, energy_ev=output.energy_ev + offset, unsmeared_energy_ev=unsmeared)
        energy = ATOM_EV[atoms.symbols[0]] + offset + (self.box_error_ev if atoms.cell[1, 1] < 10 else 0)
        return Output(energy, np.zeros((1, 3)), np.zeros((3, 3)), unsmeared_energy_ev=energy + self.entropy_ev)


def request_on(lab, engine, task, structure, protocol=None, inputs=None, **pins):
    task_on_engine = TaskOnEngine(open_task(task) if isinstance(task, str) else task, engine)
    lab.keep_open(task_on_engine)
    parsed = task_on_engine.parse_pins(pins)
    material = load_material(structure)
    return make_request(lab, task_on_engine, "given", material, parsed, protocol, load_inputs(inputs or {}))


def run(engine, task, structure, settings=None, **options):
    lab = Lab(settings or Settings())
    request = request_on(lab, engine, task, structure, **options)
    return run_steps(lab, request.task_on_engine(lab), request)


def run_on_emt(task, structure, **pins):
    checked = check_input(UserInput(Settings(), task, [structure], pins))
    return run_request(checked.lab, checked.requests[0], run_emt_jobs, draws_plot=False)


def stored(run_id):
    return Result.model_validate(Lab(Settings()).runs.result(run_id))


def children_of(result):
    return [stored(run_id) for run_id in result.children]


def all_runs():
    return [Result.model_validate(document) for document in Lab(Settings()).runs.results()]


def test_the_bulk_and_each_atom_are_runs_of_their_own_that_the_parent_pays_for():
    result = run(EngineWithAtoms({"AuCu3": Truth(volume=13)}), "cohesive", "Cu3Au:l12")
    assert values(result)["cohesive_energy"] == pytest.approx(0.75 * 3.5 + 0.25 * 3.0, abs=1e-3)
    children = children_of(result)
    assert sorted((child.task, child.formula) for child in children) == [
        ("atom", "Au"),
        ("atom", "Cu"),
        ("relax", result.formula),
    ]
    assert {(child.parent, child.status) for child in children} == {(result.run_id, "ok")}
    distinct_jobs = {job for one in [result, *children] for attempt in one.history for job in attempt.jobs}
    assert result.cpu_seconds == len(distinct_jobs) > sum(child.cpu_seconds for child in children)
    assert result.recipe_runs == []
    methods = past_run(Lab(Settings()), result).methods
    assert methods.count("It rests on this calculation") == 3
    assert "A lone atom had a looser threshold." in methods
    assert all(run_id in methods for run_id in result.children)


def test_a_childs_tighter_cutoff_reaches_the_parent_and_the_siblings():
    result = run(EngineWithAtoms({"Cu": Truth(volume=12, cutoff=58)}), "cohesive", "Cu")
    assert values(result)["cohesive_energy"] == pytest.approx(3.5, abs=1e-3)
    relaxation, atom = children_of(result)
    assert "cutoff_too_low" in symptoms_of(relaxation)
    assert symptoms_of(result) == ["child_changed_settings"]
    assert result.settings["ecutwfc"] == relaxation.settings["ecutwfc"] == atom.settings["ecutwfc"] >= 58
    assert len(all_runs()) == 3
    with Lab(Settings()).ledger.view() as view:
        assert {rule.provenance.run for rule in view.guardrails("model")} == {relaxation.run_id}


@pytest.mark.parametrize("specific_to", [{}, {"products": "Au"}])
def test_a_later_childs_repair_makes_an_earlier_sibling_run_again(specific_to):
    def difference(recipe_input, calculate):
        children = recipe_input.run_children({"own": ChildRequest("relax"), "gold": ChildRequest("relax", "Au")})
        energy = children["gold"].values["total_energy"].value - children["own"].values["total_energy"].value
        values = {"difference": Quantity(value=energy, unit="eV")}
        return Outcome(values=values, structure=children["own"].structure, specific_to=specific_to)

    task = Task("difference", "Compare with gold", (), {}, SYMPTOMS, difference)
    result = run(EngineWithAtoms({"Cu": Truth(volume=12), "Au": Truth(volume=17, cutoff=58)}), task, "Cu")
    assert values(result)["difference"] == pytest.approx(0, abs=1e-3)
    assert {child.settings["ecutwfc"] for child in children_of(result)} == {result.settings["ecutwfc"]}
    (replaced,) = [other for other in all_runs() if other.parent and other.run_id not in result.children]
    assert (replaced.formula, replaced.run_id in " ".join(result.notes)) == ("Cu", True)

    # The same question never starts too low again, although the lesson was gold's.
    engine = EngineWithAtoms({"Cu": Truth(volume=12), "Au": Truth(volume=17, cutoff=58)})
    assert [symptoms_of(run(engine, task, "Cu")) for _ in range(2)] == [[], []]


def test_the_parent_takes_the_spin_that_its_bulk_settled():
    result = run(EngineWithAtoms({"Fe": Truth(volume=11.8, magnetic_gain=0.5)}), "cohesive", "Fe")
    assert values(result)["cohesive_energy"] == pytest.approx(4.5, abs=1e-3)
    assert result.settings["nspin"] == 2


def test_an_atom_repairs_its_own_box():
    engine = EngineWithAtoms({"Cu": Truth(volume=12)})
    engine.box_error_ev = 0.1
    result = run(engine, "cohesive", "Cu")
    assert values(result)["cohesive_energy"] == pytest.approx(3.5, abs=1e-3)
    assert (result.attempts, children_of(result)[1].settings["box"]) == (1, 11)


def test_a_child_that_is_not_ok_keeps_its_parent_from_being_ok_and_is_not_reused():
    engine = EngineWithAtoms({"Cu": Truth(volume=12)})
    engine.entropy_ev = 0.01
    result = run(engine, "cohesive", "Cu")
    atom = children_of(result)[1]
    assert (result.status, atom.status) == ("partial", "partial")
    assert atom.run_id in result.warnings[0]
    assert "fractional occupations" in result.warnings[0]
    assert atom.run_id not in run(engine, "cohesive", "Cu").children


def test_a_childs_need_for_approval_passes_upward():
    question = Diagnosis(symptom="hubbard_u_missing", message="add a U")
    asking = Task("asking", "Ask", (), {}, SYMPTOMS, lambda *_: Outcome(diagnoses=[question]))
    parent = replace(asking, name="parent", recipe=lambda given, _: given.run_children({"a": ChildRequest("asking")}))
    lab, engine = Lab(Settings()), EngineWithAtoms({})
    lab.keep_open(TaskOnEngine(asking, engine))
    request = request_on(lab, engine, parent, "Cu")
    result = run_steps(lab, request.task_on_engine(lab), request)
    assert (result.status, "add a U" in result.warnings[0]) == ("needs_approval", True)


def test_a_recipe_that_asks_for_itself_is_stopped():
    endless = Task(
        "endless", "Recur", (), {}, SYMPTOMS, lambda given, _: given.run_children({"a": ChildRequest("endless")})
    )
    result = run(EngineWithAtoms({}), endless, "Cu")
    assert (result.status, "nested only 3 deep" in result.warnings[0], len(all_runs())) == ("failed", True, 4)


def test_pins_reach_the_children_and_a_pinned_mesh_only_the_bulk():
    result = run(EngineWithAtoms({"Cu": Truth(volume=12, cutoff=61)}), "cohesive", "Cu", ecutwfc=60, kpts=9, box=11)
    relaxation, atom = children_of(result)
    assert (relaxation.settings["ecutwfc"], atom.settings["ecutwfc"], atom.settings["box"]) == (60, 60, 11)
    assert (relaxation.settings["kpts"], "kpts" in atom.settings) == ("9 9 9", False)
    assert (result.status, "pinned" in " ".join(result.warnings)) == ("partial", True)


def test_only_the_parent_freezes_a_protocol_and_later_children_keep_to_it():
    engine = EngineWithAtoms({"Cu": Truth(volume=12, cutoff=58), "Au": Truth(volume=17)})
    first = run(engine, "cohesive", "Cu", protocol="metals")
    assert [child.protocol for child in children_of(first)] == [None, None]
    second = run(engine, "cohesive", "Au", protocol="metals")
    assert (second.status, second.warnings) == ("ok", [])
    for result in [second, *children_of(second)]:
        assert (result.protocol, result.settings["ecutwfc"]) == ("metals", first.settings["ecutwfc"])


@pytest.mark.slow
def test_an_atom_is_reused_by_a_compound_but_only_under_the_same_settings():
    engine = EngineWithAtoms({"Cu": Truth(volume=12), "AuCu3": Truth(volume=13)})
    copper_atom = run(engine, "cohesive", "Cu").children[1]
    compound = run(engine, "cohesive", "Cu3Au:l12")
    assert copper_atom in compound.children
    assert f"the run {copper_atom} was reused" in " ".join(compound.notes)
    assert copper_atom not in run(engine, "cohesive", "Cu", ecutwfc=90).children
    assert copper_atom not in run(engine, "cohesive", "Cu", Settings(memory_off="children")).children
    assert copper_atom not in run(EngineWithAtoms(engine.truths, version="2"), "cohesive", "Cu").children


def test_a_run_behind_which_a_rule_was_retired_is_not_reused():
    engine = EngineWithAtoms({"Cu": Truth(volume=12), "Au": Truth(volume=17)})
    engine.box_error_ev = 0.1
    run(engine, "cohesive", "Cu")
    atom = children_of(run(engine, "cohesive", "Au"))[1]
    (rule,) = atom.guardrails_applied
    assert atom.run_id in run(engine, "cohesive", "Au").children
    with Lab(Settings()).ledger.transaction() as ledger:
        retire(ledger, ledger.get(rule), "tester", "it was wrong")
    assert atom.run_id not in run(engine, "cohesive", "Au").children


def test_children_spend_the_parents_budget():
    engine = EngineWithAtoms({"Cu": Truth(volume=12)})
    result = run(engine, "cohesive", "Cu", Settings(max_core_hours=3 / 3600))
    assert (result.status, result.interrupted, result.cpu_seconds) == ("failed", True, 3)
    assert "core-hours" in result.warnings[0]


def test_a_resumed_run_repeats_no_child_and_no_job():
    lab = Lab(Settings(memory_off="children"))
    request = request_on(lab, EngineWithAtoms({"Cu": Truth(volume=12, cutoff=58)}), "cohesive", "Cu")
    ran = []

    def run_jobs(jobs, on_end):
        for job, folder in jobs:
            is_in_atom = lab.runs.result(folder.parent.parent.name)["task"] == "atom"
            if is_in_atom and "interrupted" not in ran:
                ran.append("interrupted")
                raise Cancelled
            ran.append(folder)
            on_end(job, Exit(code=0, cpu_seconds=1, wall_seconds=0))

    def start_child(child, queued):
        hold_child(lab, child, queued)
        return run_loop(RunContext(lab, child, queued.run_id, run_jobs, start_child))

    with pytest.raises(Cancelled):
        run_request(lab, request, run_jobs)
    lab.abandon_runs()
    parent, *children = lab.runs.results()
    assert [child["status"] for child in children] == ["ok", "cancelled"]
    assert lab.runs.revive(parent | {"status": "queued", "interrupted": False})
    run_id = parent["run_id"]
    result = run_loop(RunContext(lab, request_of_run(lab, run_id), run_id, run_jobs, start_child))
    assert (result.status, result.children) == ("ok", [child["run_id"] for child in children])
    assert len(ran) == len(set(ran)) == result.cpu_seconds + 1


def emt_energy_per_atom(atoms):
    atoms.calc = EMT()
    return atoms.get_potential_energy() / len(atoms)


@pytest.mark.slow
def test_a_vacancy_against_another_structure_agrees_with_ase_and_is_kept_apart():
    fcc = minimize_scalar(lambda a: emt_energy_per_atom(bulk("Cu", "fcc", a=a)), (3.5, 3.6))
    bcc = minimize_scalar(lambda a: emt_energy_per_atom(bulk("Cu", "bcc", a=a)), (2.8, 2.9))
    vacant = bulk("Cu", a=fcc.x, cubic=True).repeat(3)[1:]
    vacant.calc = EMT()
    BFGS(vacant, logfile=None).run(1e-3)
    expected = vacant.get_potential_energy() - 108 * fcc.fun + bcc.fun

    plain = run_on_emt("vacancy", "Cu", supercell=10)
    against_bcc = run_on_emt("vacancy", "Cu", supercell=10, reference=bulk("Cu", "bcc", a=2.9))
    energy, plain_energy = (result.values["vacancy_formation_energy"].value for result in (against_bcc, plain))
    assert energy - plain_energy == pytest.approx(bcc.fun - fcc.fun, abs=1e-4)
    assert energy == pytest.approx(expected, abs=0.005)
    assert (against_bcc.children[0], len(against_bcc.children)) == (plain.children[0], 2)
    assert not any("disagrees" in warning for warning in against_bcc.warnings)
    assert not any(check.remembered for check in against_bcc.checks)


@pytest.mark.parametrize(
    ("reference", "cause"),
    [("Au", "Cu alone"), ("missing.cif", "The input reference"), (molecule("H2"), "a molecule"), (3, "cannot be 3")],
)
def test_a_bad_named_input_is_refused_before_anything_is_stored(home, reference, cause):
    with pytest.raises(MatloreError, match=cause):
        check_input(UserInput(Settings(), "vacancy", ["Cu"], {"reference": reference}))
    assert not (home / "runs").exists()


def _mixing_energy(recipe_input, calculate):
    inputs = recipe_input.inputs
    children = recipe_input.run_children(
        {
            "alloy": ChildRequest("relax"),
            "first": ChildRequest("relax", inputs["first"]),
            "second": ChildRequest("relax", inputs["second"]),
            "check": ChildRequest("relax", inputs["first"], {"potential": "Cu_mishin1.eam.alloy"}, engine="lammps"),
        }
    )
    energies = {name: child.values["total_energy"].value for name, child in children.items()}
    mixing = energies["alloy"] - (energies["first"] + energies["second"]) / 2
    found = {"mixing_energy": Quantity(value=mixing, unit="eV"), "a": children["check"].values["lattice_constant"]}
    return Outcome(values=found, structure=children["alloy"].structure)


MIXING = Task(
    name="mixing",
    goal="Find an alloy's energy of mixing",
    steps=(),
    parameters={},
    symptoms=SYMPTOMS,
    recipe=_mixing_energy,
    inputs={"first": NamedInput("the first metal"), "second": NamedInput("the second metal")},
)


def test_a_required_input_must_be_given():
    with pytest.raises(MatloreError, match=r"needs the second metal\. Add --set second="):
        request_on(Lab(Settings()), open_engine("emt", Settings()), MIXING, "CuAu:cscl", inputs={"first": "Cu"})


def test_a_second_engine_is_never_downloaded(tmp_path):
    lab = Lab(Settings(engines=tmp_path / "engines"))
    task = replace(
        MIXING, inputs={}, recipe=lambda given, _: given.run_children({"dft": ChildRequest("eos", engine="qe")})
    )
    result = run_request(lab, request_on(lab, open_engine("emt", lab.settings), task, "Cu"), run_emt_jobs)
    assert (result.status, "matlore install" in result.warnings[0]) == ("failed", True)
    assert not list(tmp_path.glob("engines/*"))


def test_two_named_inputs_and_a_child_on_a_second_engine(server, shipped_potentials, require_sandbox):
    require_sandbox("bubblewrap")
    lab = Lab(load_settings(sandbox="bubblewrap"))
    inputs = {"first": "Cu", "second": "Au"}
    request = request_on(lab, open_engine("emt", lab.settings), MIXING, "CuAu:cscl", inputs=inputs)
    (result,) = run_now(CheckedRequests(lab, [request]), ignore_progress)

    def least_energy(*crystal):
        return minimize_scalar(lambda a: emt_energy_per_atom(bulk(*crystal, a=a)), (3, 3.5)).fun

    expected = least_energy("CuAu", "cesiumchloride") - (least_energy("Cu") + least_energy("Au")) / 2
    children = children_of(result)
    assert [child.engine for child in children] == ["emt", "emt", "emt", "lammps"]
    assert values(result)["a"] == pytest.approx(3.615, abs=1e-3)  # Mishin's own value.
    assert values(result)["mixing_energy"] <= expected + 1e-4  # The alloy may relax away from the cubic cell.
    assert values(result)["mixing_energy"] == pytest.approx(expected, abs=0.05)
    assert (result.inputs, lab.runs.ids(batch=result.batch)) == (inputs, [result.run_id])


def test_cancelling_a_parent_cancels_its_running_child(server):
    lab = Lab(load_settings(sandbox="process", lease_seconds=8))
    slow = replace(MIXING, inputs={}, recipe=lambda given, _: given.run_children({"md": ChildRequest("expansion")}))
    request = request_on(lab, open_engine("emt", lab.settings), slow, "Cu")
    group = store_group(lab, [request], "process", new_batch(lab.settings))
    (parent_id,) = group.requests
    has_ended = threading.Event()

    def cancel_once_the_child_runs():
        while len(lab.runs.running()) < 2 and not has_ended.wait(0.1):
            pass
        lab.cancel(parent_id, "It was cancelled.")

    threading.Thread(target=cancel_once_the_child_runs).start()
    try:
        with connected(lab.settings):
            GroupRunner(group).run()
    finally:
        has_ended.set()
    assert [(result.task, result.status) for result in all_runs()] == [
        ("mixing", "cancelled"),
        ("expansion", "cancelled"),
    ]


def test_from_the_command_line_a_run_keeps_its_input_and_names_its_children(matlore, server, tmp_path):
    reference = tmp_path / "bcc.cif"
    bulk("Al", "bcc", a=3.2).write(reference)
    (tmp_path / "list.csv").write_text("structure,reference,supercell\nAl,bcc.cif,10\n")
    (result,) = matlore.json("run", "vacancy", str(tmp_path / "list.csv"))
    run_id = result["run_id"]
    assert (result["status"], len(result["children"]), result["inputs"]) == ("ok", 2, {"reference": str(reference)})
    assert matlore("runs").stdout.count(f"child of {run_id}") == 2
    assert result["children"][1] in matlore("runs", run_id).stdout
    matlore("runs", "--export", str(tmp_path / "out.csv"))
    assert len(list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))) == 1

    reference.unlink()
    (report,) = matlore.json("report", run_id, "--bundle", "--output", str(tmp_path / "run.html"))
    (again,) = matlore.json("run", str(tmp_path / "run.zip"))
    energies = [one["values"]["vacancy_formation_energy"]["value"] for one in (result, again)]
    assert energies[0] == pytest.approx(energies[1], abs=1e-4)
    assert "chemical potential" in report["methods"]


def test_the_web_form_takes_a_named_input_by_name_and_never_by_path(tmp_path):
    bulk("Cu", "bcc", a=2.9).write(tmp_path / "private.cif")
    with pytest.raises(MatloreError, match="as a formula"):
        requests_of(Lab(Settings()), CalculationForm("vacancy", "emt", "Cu", {"Reference": f"{tmp_path}/private.cif"}))
    (request,) = requests_of(Lab(Settings()), CalculationForm("vacancy", "emt", "Cu", settings="reference=Cu:bcc"))
    assert request.inputs["reference"].material.family == "bcc"


def test_atoms_at_different_cutoffs_do_not_contradict_each_other():
    engine = EngineWithAtoms({"Cu": Truth(volume=11.76)})
    run(engine, "cohesive", "Cu")
    result = run(engine, "cohesive", "Cu", ecutwfc=100)
    assert result.status == "ok"
    assert [warning for warning in result.warnings if "disagrees" in warning] == []


def test_an_evaluation_counts_the_repair_of_a_child():
    engine = EngineWithAtoms({"Cu": Truth(volume=11.76)})
    engine.box_error_ev = 0.05
    result = run(engine, "cohesive", "Cu")
    counted = _with_childrens_repairs(Lab(Settings()), result)
    assert counted.attempts == result.attempts + sum(child.attempts - 1 for child in children_of(result))
    assert counted.attempts > result.attempts


def test_a_child_whose_sandbox_fails_leaves_a_submitted_parent_for_another_worker(server, monkeypatch):
    def refuse(*_):
        raise SandboxUnavailable("it has gone")

    monkeypatch.setattr("matlore.sandbox.local.Process.start", refuse)
    lab = Lab(load_settings(sandbox="process"))
    request = request_on(lab, open_engine("emt", lab.settings), "vacancy", "Cu")
    group = store_group(lab, [request], "process", new_batch(lab.settings))
    (parent_id,) = group.requests
    lab.runs.save(lab.runs.result(parent_id) | {"deployment": "lab"})
    with connected(lab.settings):
        GroupRunner(group).run()
    assert [(result.task, result.status) for result in all_runs()] == [("vacancy", "queued"), ("relax", "failed")]
