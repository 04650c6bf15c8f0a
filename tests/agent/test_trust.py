import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from model_engine import Truth

from matlore import MatloreError, Memory

CU, AG, FE = 11.76, 17.1, 11.82


@pytest.mark.slow
@pytest.mark.parametrize(("pinned", "status"), [(30, "failed"), (78, "partial"), (80, "ok"), (93.5, "ok")])
def test_a_pin_outlasts_guardrails_and_repairs(lab, pinned, status):
    lab.truths["Cu"] = Truth(CU, cutoff=80)
    lab.run("Cu")
    result = lab.run("Cu", ecutwfc=pinned)
    assert (result.status, result.attempts) == (status, 1)
    assert {c.settings["ecutwfc"] for c in lab.engine.asked if not c.is_test} <= {pinned}
    assert bool(result.values) == (status != "failed")
    if status != "ok":
        assert "cutoff is too low" in result.warnings[0]
        assert f"pinned at {pinned}" in result.warnings[0]
        assert any("proposes ecutwfc=80" in warning for warning in result.warnings)


PINS = {"ecutwfc": st.integers(60, 110), "kspacing": st.floats(0.1, 0.3), "mixing_beta": st.floats(0.05, 0.9)}


@pytest.mark.slow
@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(pins=st.fixed_dictionaries({}, optional=PINS), cutoff=st.sampled_from([60, 80, 100]), mesh=st.integers(9, 15))
def test_whatever_the_lab_has_learned_no_pinned_value_changes(lab, pins, cutoff, mesh):
    """One memory serves all the examples, so its guardrails pile up."""
    lab.truths["Cu"] = Truth(CU, cutoff=cutoff, mesh=mesh, mixing=0.3)
    lab.run("Cu")
    assert lab.guardrails("mixing_beta")
    result = lab.run("Cu", **pins)
    assert all(pins.items() <= c.settings.items() for c in lab.engine.asked if not c.is_test)
    assert pins.items() <= result.settings.items()


def test_an_unrepaired_failure_becomes_a_warning_and_no_guardrail(lab):
    lab.truths["Cu"] = Truth(CU, cutoff=80, mesh=13)
    result = lab.run("Cu", ecutwfc=78)
    assert {Memory().show(record).topic for record in result.learned} == {"measurement", "warning"}


def test_a_pinned_mesh_is_tested_and_kept(lab):
    lab.truths["Cu"] = Truth(CU, mesh=13)
    result = lab.run("Cu", kpts="11x11x11")
    assert result.status == "partial"
    assert "kpts is pinned" in result.warnings[0]
    assert {c.mesh for c in lab.engine.asked if not c.is_test} == {(11, 11, 11)}


def test_iron_pinned_without_spin_gets_its_values_but_is_not_ok(lab):
    lab.truths["Fe"] = Truth(FE, magnetic_gain=0.5)
    result = lab.run("Fe", nspin=1)
    assert result.status == "partial"
    assert "ferromagnetic state lies 500 meV an atom below" in result.warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize(("structure", "formula", "volume"), [("Cr", "Cr", 11.9), ("NiO:rocksalt", "NiO", 9)])
def test_an_antiferromagnet_is_found_and_then_started_from(lab, structure, formula, volume):
    lab.truths[formula] = Truth(volume, magnetic_gain=0.2, opposed_gain=0.1)
    result = lab.run(structure)
    assert (result.status, result.settings["magnetic_order"][:4], result.values["magnetic_moment"].value) == (
        "ok",
        "afm-",
        0,
    )
    assert result.values["total_energy"].value == pytest.approx(-0.3, abs=1e-3)
    assert lab.run(structure).attempts == 1
    pinned = lab.run(structure, magnetic_order="plain")
    assert pinned.values["total_energy"].value == pytest.approx(-0.2, abs=1e-3)
    assert any("no antiferromagnetic one was tried" in condition for condition in pinned.conditions)


def test_a_moment_that_jumps_at_the_minimum_is_never_ok(lab):
    lab.truths["Fe"] = Truth(FE, magnetic_gain=0.5, moment_step=0.6)
    result = lab.run("Fe")
    assert result.status == "partial"
    assert "jumps" in result.warnings[0]


def test_a_protocol_freezes_its_first_run_and_then_memory_only_proposes(lab):
    lab.truths |= {"Cu": Truth(CU, cutoff=80), "Ag": Truth(AG, cutoff=81)}
    copper = lab.run("Cu", protocol="paper")
    assert lab.run("Ag").settings["ecutwfc"] == 100
    silver = lab.run("Ag", protocol="paper")
    assert (silver.status, silver.settings["ecutwfc"], silver.fingerprint) == ("partial", 80, copper.fingerprint)
    assert any("proposes ecutwfc=100" in warning and "frozen" in warning for warning in silver.warnings)
    with pytest.raises(MatloreError, match="froze ecutwfc=80, not 100"):
        lab.run("Ag", protocol="paper", ecutwfc=100)


def test_no_attempt_is_made_twice_and_remedies_run_out(lab):
    lab.truths["Cu"] = Truth(CU, mixing=0)
    result = lab.run("Cu")
    tried = [str(attempt.changes[0]) for attempt in result.history[1:]]
    assert (result.status, result.values) == ("failed", {})
    assert len(tried) == len(set(tried))
    assert {attempt.changes[0].parameter for attempt in result.history[1:]} == {
        "mixing_beta",
        "mixing_ndim",
        "scf_nmax",
    }


def test_a_remedy_that_needs_two_steps_is_found(lab):
    lab.truths["Cu"] = Truth(CU, mixing=0.2)
    result = lab.run("Cu")
    assert (result.status, result.settings["mixing_beta"]) == ("ok", 0.1)


def test_attempts_are_bounded(lab):
    lab.truths["Cu"] = Truth(CU, cutoff=200)
    lab.settings = {"max_attempts": 2}
    result = lab.run("Cu")
    assert (result.attempts, result.status) == (2, "failed")
    assert "MATLORE_MAX_ATTEMPTS" in result.warnings[0]


def test_core_hours_are_bounded(lab):
    lab.truths["Cu"] = Truth(CU)
    lab.settings = {"max_core_hours": 2 / 3600}
    result = lab.run("Cu")
    assert (result.status, result.cpu_seconds) == ("failed", 2)
    assert "MATLORE_MAX_CORE_HOURS" in result.warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize(("opposed_gain", "is_ordered"), [(0, False), (0.1, True)])
def test_orders_whose_moments_die_are_ruled_out_on_a_coarse_mesh(lab, opposed_gain, is_ordered):
    lab.truths["OTi"] = Truth(10, magnetic_gain=opposed_gain, opposed_gain=opposed_gain)
    result = lab.run("TiO:rocksalt")
    (orders,) = [check.detail for check in result.checks if check.name == "orders"]
    assert result.status == "ok"
    assert ("died away, on a coarse mesh" in orders) != is_ordered
    assert str(result.settings.get("magnetic_order")).startswith("afm") == is_ordered


@pytest.mark.slow
def test_an_order_that_turns_into_the_ferromagnet_is_not_reported_as_the_lowest(lab):
    lab.truths["CoNi"] = Truth(11, magnetic_gain=0.1, opposed_gain=0.02, turns_parallel=True)
    result = lab.run("CoNi:cscl")
    (orders,) = [check.detail for check in result.checks if check.name == "orders"]
    assert result.status == "ok"
    assert result.settings.get("magnetic_order", "plain") == "plain"
    assert "lowest: ferromagnetic 0, non-magnetic 100;" in orders
    assert "turned parallel" in orders
