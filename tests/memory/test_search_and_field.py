import numpy as np
import pytest

from matlore import Memory
from matlore.memory.database import Database
from matlore.memory.diffusion import ALPHA, DECAY, DIFFUSION, evolve
from matlore.memory.field import current_field
from matlore.memory.ledger import Ledger
from matlore.memory.search import search

NOTES = ["Cu2O needs a Hubbard U", "raise scf_nmax when slabs converge slowly", "graphite needs dispersion"]


@pytest.mark.parametrize(("query", "found"), [("cu", 0), ("NMAX", 1), ("slow convergence", 1), ("Graphite!", 2)])
def test_search_knows_formulas_keywords_and_word_stems(query, found):
    memory = Memory()
    for note in NOTES:
        memory.add(note)
    assert [hit.record.text for hit in memory.search(query)] == [NOTES[found]]


def test_an_edge_that_has_helped_breaks_a_tie(home):
    first, second = Memory().add("mixing one"), Memory().add("mixing two")
    ledger = Ledger(Database(home))
    for winner, node in [(first, "fcc"), (second, "bcc")]:
        with ledger.transaction() as transaction:
            transaction.reinforce(node, winner.id, "procedural", helped=True, reason="")
        assert search(ledger, "mixing", 1, near=node)[0].record.id == winner.id


@pytest.mark.parametrize("importance", [0, 1])
@pytest.mark.parametrize("days", [10, 200])
def test_a_gaussian_spreads_and_decays_as_theory_says(importance, days):
    x = np.arange(128) - 64
    start = np.exp(-(x[:, None] ** 2 + x**2) / 18).astype(np.float32)
    end = np.array(evolve(start, np.full_like(start, importance), days))
    slowing = 1 / (1 + ALPHA * importance)
    assert end.sum() / start.sum() == pytest.approx(np.exp(-DECAY * slowing * days), rel=1e-3)
    assert (end.sum(axis=0) @ x**2) / end.sum() == pytest.approx(9 + 2 * DIFFUSION * slowing * days, rel=1e-3)


def test_the_field_stays_stable_after_centuries_of_idleness():
    noise = np.random.default_rng(1).random((128, 128), np.float32)
    assert 0 <= evolve(noise, np.zeros_like(noise), 1e5).max() < 1e-6


def test_the_field_fades_with_time_less_where_used_and_can_be_rebuilt(home, monkeypatch):
    used, idle = Memory().add(NOTES[0]), Memory().add(NOTES[2])
    ledger = Ledger(Database(home))
    with ledger.transaction() as transaction:
        transaction.note_use([used], "a run")
    before = current_field(ledger)
    monkeypatch.setattr("matlore.memory.ledger.time.time", lambda: before.time + 30 * 86_400)
    Memory().add(NOTES[1])
    after = current_field(ledger)
    kept = [after.strength(record.text) / before.strength(record.text) for record in (idle, used)]
    assert 0.3 < kept[0] < kept[1] < 1
    next((home / "cache").glob("*.npz")).write_text("damaged")
    assert np.array_equal(current_field(ledger).amplitude, after.amplitude)
