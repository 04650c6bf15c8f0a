import csv

import pytest

from matlore import MatloreError
from matlore.evaluation.suite import load_suite

CLEAN = 'tolerance = 0.01\ncases = [\n  { structure = "Cu", reference = 3.6 },\n]\n'


def test_sol27lc_has_the_published_references(shared, home):
    rows = csv.DictReader((shared / "sol27lc/reference.csv").read_text().splitlines())
    assert [
        (c.structure, c.reference, c.experiment, c.fixed.get("nspin")) for c in load_suite("Sol27LC", home).cases
    ] == [
        (
            f"{r['element']}:{r['structure']}",
            float(r["a_pbe"]),
            float(r["a_exp"]),
            2 if r["magnetic"] == "true" else None,
        )
        for r in rows
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff# Our metals\n\n" + CLEAN,
        CLEAN.replace("tolerance", "Tolerance").replace("structure", "STRUCTURE"),
        'tolerance = "0.01"\n[[cases]]\nstructure = " Cu "\nreference = "3.6"\n',
    ],
)
def test_a_suite_as_people_save_it_reads_like_a_clean_one(home, tmp_path, text):
    (home / "suites").mkdir()
    (home / "suites/ours.toml").write_text(CLEAN)
    (tmp_path / "ours.toml").write_bytes(text.encode())
    assert load_suite(str(tmp_path / "ours.toml"), home) == load_suite("ours", home)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("reference", "refrence"), "cases 1 refrence: there is no such key. Did you mean reference"),
        (CLEAN.replace("3.6", "nan"), "finite"),
        (CLEAN.replace("3.6", "0"), "reference of 0"),
        (CLEAN.replace("0.01", "5"), "tolerance: input should be less than 1"),
        (CLEAN.replace("3.6", "3,6"), "line 3"),
        (CLEAN.replace("},", '}, { structure = "cu", reference = 1 }'), "two cases called cu"),
        ("cases = []", "at least 1"),
        ("#" * 2_000_001, "larger than 2 MB"),
    ],
    ids=range(8),
)
def test_a_faulty_suite_is_refused_with_the_cause(home, text, cause):
    (home / "ours.toml").write_text(text)
    with pytest.raises(MatloreError, match=cause):
        load_suite(str(home / "ours.toml"), home)


def test_a_structure_file_is_looked_for_beside_its_suite(home):
    (home / "ours.toml").write_text(CLEAN.replace('"Cu"', '"cells/cu.cif"'))
    (case,) = load_suite(str(home / "ours.toml"), home).cases
    assert (case.name, case.structure) == ("cells/cu.cif", str(home / "cells/cu.cif"))
