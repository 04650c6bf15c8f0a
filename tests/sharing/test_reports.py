"""Reports, bundles and the tutorial."""

import json
import re
import shutil
import zipfile

import nbformat
import pytest
from ase.build import bulk
from facility import CHECKOUT
from nbclient import NotebookClient
from workbench import Workbench


def test_a_report_stands_alone_and_states_the_method(matlore, tmp_path, page):
    result = Workbench("emt", sandbox="process").run("eos", "Al", scan_points=7)
    (told,) = matlore.json("report", result.run_id, "-o", tmp_path)
    stated = [result.theory.version, "scan_points = 7", str(result.values["lattice_constant"]), "matlore 0."]
    assert [part for part in stated if part not in told["methods"]] == []

    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(own := f"file://{told['path']}")
    assert page.locator("#methods").inner_text() == told["methods"].replace("Å^3", "Å³")
    assert [url for url in asked if not url.startswith("data:")] == [own]

    (tmp_path / "thesis.html").write_text("mine")
    assert matlore("report", result.run_id, "-o", tmp_path / "thesis.html").returncode == 2
    assert (tmp_path / "thesis.html").read_text() == "mine"


def test_a_bundle_is_rerun_in_another_home_with_its_own_files(matlore, server, shipped_potentials, tmp_path):
    (own := tmp_path / "own").mkdir()
    shutil.copy(shipped_potentials / "Cu_mishin1.eam.alloy", own / "mine.eam.alloy")
    bulk("Cu", a=3.7).write(own / "cu.cif")
    (first,) = matlore.json(
        "run", "eos", own / "cu.cif", "--engine", "lammps", "--set", f"potential={own}/mine.eam.alloy"
    )
    shutil.rmtree(own)
    (told,) = matlore.json("report", first["run_id"], "--bundle", "-o", tmp_path)
    with zipfile.ZipFile(told["bundle"]) as archive:
        order = archive.read("run.json").decode()
    assert str(tmp_path) not in order

    (again,) = matlore.json("run", told["bundle"], MATLORE_HOME=str(tmp_path / "elsewhere"))
    assert (again["status"], again["attempts"], again["fingerprint"]) == ("ok", 1, first["fingerprint"])
    assert again["values"]["bulk_modulus"]["value"] == pytest.approx(first["values"]["bulk_modulus"]["value"], rel=1e-4)

    with zipfile.ZipFile(tmp_path / "prying.zip", "w") as archive:
        archive.writestr("run.json", json.dumps(json.loads(order) | {"structure": "../../cu.cif"}))
    assert "outside itself" in matlore("run", tmp_path / "prying.zip").stderr


def test_the_tutorial_runs_in_jupyter(server, tmp_path):
    notebook = nbformat.read(CHECKOUT / "docs/tutorial.ipynb", 4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    shown = "".join(
        out.get("data", {}).get("text/html", "") for cell in notebook.cells for out in cell.get("outputs", [])
    )
    assert re.search(r"2 attempts.*<table.*data:image/png.*1 attempt,", shown, re.DOTALL)
