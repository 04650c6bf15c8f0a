"""A guardrail's words follow its value and its scope, and rules that disagree are found."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from matlore.agent.learning.edits import edited_fields
from matlore.agent.learning.rule_conflicts import overruling
from matlore.agent.learning.rule_wording import reworded
from matlore.errors import MatloreError
from matlore.memory.records import Guardrail, Justification, Provenance, new_id
from matlore.records import Change
from matlore.scope import Scope
from matlore.settings import Settings

SEEN = Justification(
    run="r-0", material="Cu:fcc", family="fcc", failing_attempt=1, passing_attempt=2, failure="40 to 60 Ry moved it"
)


def rule(value, text="", parameter="ecutwfc", evidence=(), **scope):
    change = Change(parameter=parameter, old=None, new=value, parameter_class="accuracy", reason="", rule="stated")
    return Guardrail(
        id=new_id("guardrail"),
        text=text,
        scope=Scope(engine="qe", **scope),
        provenance=Provenance(author="matlore"),
        symptom="stated",
        change=change,
        evidence=evidence,
    )


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Use 60Ry for copper.", "Use 80Ry for copper."),
        ("Set ecutwfc = 60, as 60 runs showed.", "Set ecutwfc = 80, as 60 runs showed."),
        ("80 Ry, since 60 was too little.", "80 Ry, since 60 was too little."),
        ("It has 160.60 GPa.", "For all crystals on qe, start with ecutwfc=80. It has 160.60 GPa."),
        ("Take 60. Seen on Cu:fcc: 40 to 60 Ry moved it.", "Take 80. Seen on Cu:fcc: 40 to 60 Ry moved it."),
    ],
)
def test_a_persons_words_follow_a_new_value(written, expected):
    assert reworded(rule(60, written, evidence=(SEEN,)), rule(80, written, evidence=(SEEN,))) == expected


@given(st.text(max_size=60), st.integers(20, 200))
def test_narrowing_keeps_any_words_and_a_new_value_is_always_named(words, value):
    assert reworded(rule(60, words), rule(60, words, excluded=("Ag:fcc",))) == words
    assert value == 60 or str(value) in reworded(rule(60, words), rule(value, words))


def test_a_text_that_names_another_value_is_refused():
    with pytest.raises(MatloreError, match="says ecutwfc=90, but the guardrail sets 60"):
        edited_fields(Settings(), rule(60), "For copper, start with ecutwfc=90.", None, [])


@pytest.mark.parametrize(
    ("new", "ours", "is_conflict"),
    [
        (rule(40, material="Cu:fcc"), rule(80, family="fcc", task="eos"), True),
        (rule(40, material="Cu2O:fluorite"), rule(80, pseudopotentials=("Cu_ONCV.upf@0",)), True),
        (rule(90, material="Cu:fcc"), rule(80, family="fcc"), False),  # The tighter one is used.
        (rule(40, material="Cu:bcc"), rule(80, family="fcc"), False),
        (rule(40, material="Cu:fcc"), rule(80, family="fcc", excluded=("Cu:fcc",)), False),
        (rule(40, material="Cu:fcc", task="bands"), rule(80, family="fcc", task="phonons"), False),
        (rule(1, parameter="nspin", family="bcc"), rule(2, parameter="nspin", material="Fe:bcc"), True),
    ],
)
def test_a_rule_conflicts_with_one_of_another_scope_that_would_win(new, ours, is_conflict):
    assert overruling(new, [ours]) == ([ours] if is_conflict else [])


@pytest.mark.slow
def test_an_imported_rule_that_would_never_be_used_is_a_conflict_and_is_not_approved(matlore, tmp_path):
    (tmp_path / "ours.md").write_text("---\nengine: qe\nfamily: fcc\nparameter: ecutwfc\nvalue: 80\n---\nOurs.\n")
    (tmp_path / "new.md").write_text("---\nengine: qe\nmaterial: Cu\nparameter: ecutwfc\nvalue: 40\n---\nTheirs.\n")
    (ours,) = matlore.json("memory", "import", tmp_path / "ours.md", "--approve")
    (new,) = matlore.json("memory", "import", tmp_path / "new.md", "--approve")
    assert (new["outcome"], new["conflicts_with"]) == ("conflict", ours["id"])
    assert [record["id"] for record in matlore.json("memory", "review")] == [new["id"]]
    matlore.json("memory", "approve", new["id"])
    assert matlore.json("memory", "show", ours["id"])[0]["status"] == "active"
