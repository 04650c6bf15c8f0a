"""What a person's search finds in a new home: lessons, symptoms, or nothing."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from matlore.agent.lab import Lab
from matlore.agent.lookup import look_up, read_any_record
from matlore.agent.symptom_records import known_symptoms
from matlore.agent.symptom_search import printed_symptoms
from matlore.engines.symptoms import load_table
from matlore.engines.vasp.parse import known_errors
from matlore.errors import MatloreError
from matlore.memory.notes import add_note
from matlore.memory.records import Fact, Provenance, topic_of
from matlore.memory.search.query import Query, elements_asked_about
from matlore.scope import Scope
from matlore.settings import Settings


@pytest.fixture
def lab(home):
    """With the starter memory, and no embedding model."""
    return Lab(Settings(starter_memory=True, embedding_model="none"))


def found(lab, text, limit=3, **options):
    return [hit.record for hit in look_up(lab.memory, Query(text, limit=limit, **options))]


def ids(lab, text, limit=3):
    return [record.id for record in found(lab, text, limit)]


def note(lab, text):
    with lab.ledger.transaction() as ledger:
        return add_note(ledger, text, "ada")[0]


def test_an_elements_lessons_come_before_any_number_of_measurements(lab):
    with lab.ledger.transaction() as ledger:
        for number in range(120):
            topic = ("evidence", "measurement")[number % 2]
            fields = {"scope": Scope(material="Fe:bcc"), "provenance": Provenance(author="matlore")}
            ledger.add(Fact(id=f"f-{number:010x}", topic=topic, text=f"Fe:bcc at {number} Ry.", **fields), "measured")
    for text in ("iron", "Fe", "fe", "What do we know about iron?"):
        records = found(lab, text, limit=4)
        assert (records[0].change.parameter, records[0].scope.elements) == ("nspin", ("Fe",))
        assert {topic_of(record) for record in records} == {"guardrail"}
    assert found(lab, "plutonium") == []


@pytest.mark.parametrize(
    ("text", "elements"),
    [
        ("lead", {"Pb"}),
        ("In", {"In"}),
        ("W", {"W"}),
        ("anything on gallium arsenide?", {"Ga", "As"}),
        ("alumina", {"Al", "O"}),
        ("cutoff for iron", set()),
        ("what should I do", set()),
        ("SCF", set()),
    ],
)
def test_a_query_that_names_only_a_material_is_told_from_a_question(text, elements):
    assert elements_asked_about(text) == elements


def test_a_guardrail_is_not_about_the_materials_that_it_excepts(lab):
    assert not [record for record in found(lab, "strontium", limit=50) if "Sr:fcc" in record.scope.excluded]


def test_an_id_or_its_start_finds_its_record_and_an_unknown_one_nothing(lab):
    mine = note(lab, "The queue is closed on public holidays")
    assert ids(lab, mine.id) == ids(lab, mine.id[:9].upper()) == [mine.id]
    assert ids(lab, f"why does {mine.id} say that?")[0] == mine.id
    assert ids(lab, "g-0000000000") == ids(lab, "r-0000000000") == []
    assert ids(lab, "symptom-vasp-zbrent") == ["symptom-vasp-zbrent"]
    assert "IBRION = 1" in read_any_record(lab.memory, "symptom-vasp-zbrent").text
    with pytest.raises(MatloreError, match="symptom-vasp-zbrent"):
        read_any_record(lab.memory, "symptom-vasp-zbrant")


def test_a_pasted_error_finds_the_labs_own_note_and_then_its_symptom(lab):
    error = "Error in routine cdiaghg (161):\n     problems computing cholesky"
    assert ids(lab, error)[0] == "symptom-qe-diagonaliser_failed"
    mine = note(lab, "cdiaghg had problems computing cholesky on the old nodes, until we changed the library.")
    assert ids(lab, error)[:2] == [mine.id, "symptom-qe-diagonaliser_failed"]
    assert found(lab, error, tokens=5) == []


@pytest.mark.parametrize(
    ("log", "symptom"),
    [
        ("decks/qe-scf/finished/pw.out", "qe-scf_step_limit"),
        ("decks/abacus-bands/finished/abacus.out", "abacus-too_few_bands"),
        ("decks/lammps-timestep/finished/lammps.out", "lammps-lost_atoms"),
        ("vasp/logs/vasp.zbrent", "vasp-zbrent"),
    ],
)
def test_a_real_log_shows_its_symptom(lab, shared, log, symptom):
    assert f"symptom-{symptom}" in ids(lab, (shared / log).read_text())


@pytest.mark.parametrize(
    "log", ["qe-si/finished/pw.out", "abacus-si/finished/abacus.out", "lammps-cu/finished/lammps.out"]
)
def test_the_log_of_a_good_run_shows_no_symptom(shared, log):
    assert printed_symptoms((shared / "decks" / log).read_text(), None) == []


@pytest.mark.slow
def test_each_message_that_custodian_knows_leads_to_its_symptom():
    for name, messages in known_errors().items():
        if f"symptom-vasp-{name}" in known_symptoms():
            for message in messages:
                shown = {one.symptom.record.symptom for one in printed_symptoms(message, "vasp")}
                assert name in shown or (name, shown) == ("tet", {"tetirr"}), message


def test_each_wording_is_of_a_symptom_that_exists():
    for table, rows in load_table("matlore.agent", "symptom_wording.toml").items():
        assert {f"symptom-{table}-{name}" for name in rows} <= known_symptoms().keys()


@pytest.mark.slow
def test_meaning_finds_a_symptom_or_a_note_and_an_unknown_error_finds_nothing(home, embedding_model):
    lab = Lab(Settings(starter_memory=True))
    assert "symptom-lammps-lost_atoms" in ids(lab, "my LAMMPS dynamics blew up")
    holidays = note(lab, "The queue is closed on public holidays")
    assert ids(lab, "is the cluster open at Christmas")[0] == holidays.id
    for text in (
        "ERROR: could not open the ticket database",
        "TypeError: 'NoneType' object is not callable",
        "giraffe",
    ):
        assert ids(lab, text, limit=200) == [], text


@pytest.mark.slow
def test_any_text_can_be_looked_up(lab):
    @settings(max_examples=40, deadline=None, derandomize=True)
    @given(st.lists(st.sampled_from(["ERROR", "\n", "Fe", "g-abcd", "symptom-", "lost atoms", " "]) | st.text()))
    def within_the_limit(pieces):
        records = ids(lab, "".join(pieces))
        assert len(set(records)) == len(records) <= 3

    within_the_limit()


@pytest.mark.slow
def test_the_command_line_finds_an_elements_lessons_and_a_symptom(matlore):
    settings = {"MATLORE_STARTER_MEMORY": "true", "MATLORE_EMBEDDING_MODEL": "none"}
    matlore("memory", "add", "The lab opens at nine.", **settings)
    about_iron = matlore.json("memory", "search", "iron", "--limit", "2", **settings)
    assert [record["change"]["parameter"] for record in about_iron] == ["nspin", "nspin"]
    found = matlore.json("memory", "search", "ERROR: Lost atoms: original 500 current 3", **settings)
    assert "symptom-lammps-lost_atoms" in [record["id"] for record in found[:2]]
    assert not any(record.get("topic") == "evidence" for record in found)


def test_a_known_message_gives_its_symptoms_and_no_rule_or_skill_about_something_else(lab):
    records = found(lab, "convergence NOT achieved after 100 iterations: stopping", limit=10)
    assert {getattr(record, "symptom", None) for record in records} == {"scf_step_limit", "scf_stalled"}
