"""The commands and the links in the README and the docs."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys

import pytest
import typer
from ase.build import bulk, fcc111
from facility import CHECKOUT
from scripted_model import NAME
from surface import commands

from matlore.interfaces.cli import app as cli

PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted(CHECKOUT.glob("docs/**/*.md"))]
TUTORIAL = CHECKOUT / "docs/tutorial.md"
SHOWN = re.compile(r"^    (?:uv run )?(matlore .*?(?:\n {6,}\[.*)*)(?: +#.*)?$", re.MULTILINE)
LINES = list(dict.fromkeys(line for page in PAGES for line in SHOWN.findall(page.read_text())))
SYNOPSIS = re.compile(r"\[-|\.\.\.| \| |\bID\b|\b[A-Z]{3,}\b(?<!RUN)(?<!NAME)")
# These take hours, never end, or need workers. Other tests run them, and here they are only parsed.
ELSEWHERE = re.compile(r"matlore (serve|ui|mcp|submit|eval|install|doctor|memory restore|runs --status failed) ?")
# These are slow, and the tests of their recipes run the like.
PLANNED_ONLY = re.compile(r"matlore run .*(--engine (qe|ml)|--model|Li:fcc|PBEsol|formation|voltage|adsorption|defect)")


def test_each_command_that_is_shown_has_those_flags():
    known = [line.split() for line in commands(typer.main.get_command(cli.app))]
    for line in LINES:
        words = set(re.findall(r"[\w-]+", line))
        meant = [one for one in known if {word for word in one if not word.startswith("-")} <= words]
        assert len(meant) > 1, line
        assert {word for word in words if word.startswith("--")} <= {word for one in meant for word in one}, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings], (name, anchor)


def test_the_reference_is_what_the_code_says_today():
    for page, text in runpy.run_path(str(CHECKOUT / "docs/generate_reference.py"))["pages"]().items():
        assert page.read_text() == text, "Run python docs/generate_reference.py"


def test_the_site_builds_with_every_page_in_its_menu(tmp_path):
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path / "site"], cwd=CHECKOUT, check=True)
    assert 'href="how-to/screen-candidates/"' in (tmp_path / "site/index.html").read_text()


def test_the_tutorial_runs_word_for_word_and_prints_what_it_shows(matlore, server, installed, tmp_path, monkeypatch):
    installed("qe")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MATLORE_STARTER_MEMORY", "true")
    printed = ""
    for line in SHOWN.findall(TUTORIAL.read_text()):
        if line == "matlore ui":  # It never ends. The tests of the pages start it.
            continue
        if "RUN" in line:
            (silicon,) = [run["run_id"] for run in matlore.json("runs") if run["structure"] == "Si"]
            line = line.replace("RUN", silicon)
        done = matlore(*shlex.split(line)[1:])
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        printed += done.stdout
    for shown in ("lattice constant  5.47", "guardrail: For bcc metals on qe, start with kspacing=0.23"):
        assert shown in printed
        assert shown in TUTORIAL.read_text()
    assert "kspacing 0.3 → 0.23: the k-mesh is too coarse for Al:bcc otherwise" in printed


def test_the_examples_run(matlore, server, installed, shipped_potentials, shared, model, tmp_path, monkeypatch):
    installed("qe")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MATLORE_SANDBOX", "bubblewrap")
    monkeypatch.setenv("MATLORE_STARTER_MEMORY", "true")
    for name in ("cell.cif", "my_crystal.cif"):
        bulk("Cu").write(name)
    fcc111("Cu", (1, 1, 3), vacuum=6, periodic=True).write("slab.vasp")
    bulk("Cu", cubic=True).write("cluster.xyz", format="xyz")
    shutil.copy(shipped_potentials / "Cu_mishin1.eam.alloy", "Cu.eam.alloy")
    for folder in ("my_runs", "old_runs", "my_deck", "inputs"):
        (tmp_path / folder).mkdir()
        cell = "lattice fcc 3.6\nregion r block 0 2 0 2 0 2\ncreate_box 1 r\ncreate_atoms 1 box\n"
        potential = "pair_style eam/alloy\npair_coeff * * Cu_mishin1.eam.alloy Cu\n"
        (tmp_path / folder / "in.copper").write_text(f"units metal\n{cell}{potential}run 0\n")
    (tmp_path / "scan.py").write_text("from ase.build import bulk\nprint({'atoms': len(bulk('Cu'))})\n")
    (tmp_path / "pw.out").write_text("convergence NOT achieved after 100 iterations: stopping\n")
    (tmp_path / "batch.csv").write_text("task,structure\neos,Cu\n")

    (tmp_path / "candidates.csv").write_text("structure\nBN:zincblende\n")

    run_id = None
    examples = dict.fromkeys(line for page in PAGES if page != TUTORIAL for line in SHOWN.findall(page.read_text()))
    for line in (line for line in examples if not (SYNOPSIS.search(line) or ELSEWHERE.match(line))):
        words = shlex.split(line.replace("RUN", str(run_id)).replace("NAME", NAME))[1:]
        is_for_dft = {"MATLORE_ENGINE": "qe"} if re.search("--model|Li:fcc|PBEsol", line) else {}
        done = matlore(*words, "--dry-run", **is_for_dft) if PLANNED_ONLY.search(line) else matlore(*words)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        run_id = run_id or matlore.json("runs")[0]["run_id"]
