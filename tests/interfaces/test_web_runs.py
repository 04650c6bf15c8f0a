"""Finding, comparing, repeating and cancelling runs, in Chromium."""

import csv
import io
import re
import zipfile
from pathlib import Path

import pytest
from ase.build import bulk
from playwright.sync_api import expect
from services import serving
from workbench import Workbench

from matlore.agent.lab import Lab
from matlore.interfaces.web.wording import for_reading, without_flags
from matlore.settings import load_settings

RUN_MS = 240_000
PHONE = {"width": 360, "height": 700}


def listed(page):
    return page.locator("table.runs tbody tr")


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path().read_bytes()


def test_runs_are_found_sorted_compared_and_exported_also_on_a_phone(page, ui):
    emt = Workbench("emt", sandbox="process")
    for face in ("111", "100"):
        emt.run("surface", "Cu", miller=face)
    emt.run("eos", "Al")
    hull = emt.run("formation", "Cu3Au:l12", more_competitors="none")
    Path(hull.files["plot"]).unlink()  # The workbench draws none, and the page then does.
    root = ui()
    page.goto(root)
    root = root.partition("/?")[0]
    expect(listed(page)).to_have_count(4)

    page.get_by_label("Find by").fill("cu miller = 100")
    page.keyboard.press("Enter")
    expect(listed(page)).to_have_text([re.compile(r"surface Cu.*miller=100.*J/m².*\d{4}-\d\d-\d\d", re.DOTALL)])
    page.goto(f"{root}/runs?until=2001-01-01")
    expect(page.get_by_text("No run matches")).to_be_visible()
    page.goto(f"{root}/runs?task=surface")
    page.get_by_role("link", name="Result").click()
    expect(listed(page)).to_contain_text(["miller=111", "miller=100"])  # The close-packed face costs least.

    page.goto(f"{root}/runs")
    for row in listed(page).filter(has_text="surface").all():
        row.get_by_role("checkbox").check()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("thead")).to_have_text(re.compile(r"surface energy\s*miller\s*$"))
    expect(page.locator("mark")).to_have_text(["111"])
    expect(page.get_by_alt_text("The figure")).not_to_have_js_property("naturalWidth", 0)
    table = csv.DictReader(io.StringIO(downloaded(page, page.get_by_role("link", name="CSV")).decode()))
    assert [(row["set_miller"], "(111) face" in row["conditions"]) for row in table] == [("100", False), ("111", True)]

    page.goto(f"{root}/runs/{hull.run_id}")
    expect(listed(page)).to_contain_text(["relax Cu3Au", "relax Au", "relax Cu"])
    expect(page.get_by_alt_text("The plot")).not_to_have_js_property("naturalWidth", 0)
    expect(page.get_by_role("link", name="formation.csv")).to_be_visible()
    page.get_by_text("Inputs and logs").click()
    page.get_by_role("link", name="stderr.txt").first.click()
    expect(page.locator("body")).to_have_text("[This file is empty.]")

    page.set_viewport_size(PHONE)
    for path in ("/", "/compare", f"/runs/{hull.run_id}", "/memory", "/lessons", "/elements/Cu", "/map", "/nowhere"):
        page.goto(root + path)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
    page.get_by_role("link", name="Find a run").click()
    expect(listed(page)).to_have_count(4)


def test_the_form_keeps_its_file_previews_starts_once_and_repeats_with_one_change(server, tmp_path, page, ui):
    page.goto(ui())
    expect(page.get_by_label("Recipe")).not_to_contain_text("bands")
    expect(page.get_by_label("Engine")).not_to_contain_text("vasp")
    bulk("Cu").write(path := tmp_path / "copper.cif")
    page.get_by_label("structure file").set_input_files(path)
    page.get_by_label("Recipe").select_option("adsorption")
    expect(page.get_by_label("adsorbate")).to_be_visible()
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("alert")).to_have_text(re.compile("needs the atom .* Add the setting adsorbate="))

    page.reload()
    page.get_by_label("Recipe").select_option("eos")
    page.get_by_text("Settings", exact=True).click()
    page.get_by_label("scan_points").fill("7")
    page.get_by_role("button", name="Preview").click()
    plan = re.compile("eos copper.cif.*cost about.*scan_points=7", re.DOTALL)
    expect(page.locator("section.card")).to_contain_text(plan)
    runs = Lab(load_settings()).runs
    assert runs.ids() == []
    page.evaluate("f = document.forms.calculation; void fetch(f.action, {method: 'POST', body: new FormData(f)})")
    page.get_by_role("button", name="Run").dblclick()
    expect(page.get_by_text("It passed every check.")).to_be_visible(timeout=RUN_MS)
    expect(page.locator(".values")).to_contain_text("Å³")
    assert len(runs.ids()) == 1

    path.unlink()
    page.get_by_role("link", name="Run again").click()
    expect(page.get_by_label("scan_points")).to_have_value("7")
    page.get_by_label("scan_points").fill("9")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_text("It passed every check.")).to_be_visible(timeout=RUN_MS)
    expect(page.locator("#settings")).to_contain_text("scan_points=9 (pinned)")
    assert [(one["structure"], one["engine_calls"]) for one in runs.results()] == [("copper.cif", 7), ("copper.cif", 9)]


def test_a_worker_runs_lammps_and_dft_and_a_batch_is_cancelled(matlore, server, installed, monkeypatch, page, ui):
    installed("lammps"), installed("qe")
    monkeypatch.setenv("MATLORE_SANDBOX", "bubblewrap")
    monkeypatch.setenv("MATLORE_DEPLOYMENT_NAME", "pages")
    with serving(matlore):
        page.goto(ui())
        page.get_by_label("Engine").select_option("lammps")
        page.get_by_label("potential").select_option("Cu_mishin1.eam.alloy")
        page.get_by_label("Recipe").select_option("vacancy")
        expect(page.locator("#needed")).to_contain_text("vacancy")
        page.get_by_label("Formulas").fill(page.get_by_label("Formulas").get_attribute("placeholder"))
        page.get_by_role("button", name="Run").click()
        expect(page.get_by_role("link", name="Report")).to_be_visible(timeout=RUN_MS)
        expect(page.locator(".values")).to_contain_text("1.27")  # Mishin et al. give 1.272 eV.
        expect(page.locator("svg.structure circle.vacancy")).to_have_count(1)
        expect(page.locator("svg.structure circle")).to_have_count(1 + 12 + 6)

        page.get_by_text("Inputs and logs").click()
        expect(page.locator("#logs")).to_contain_text(re.compile(r"Relaxation of Cu\d+"))
        names = zipfile.ZipFile(io.BytesIO(downloaded(page, page.get_by_role("link", name="zip")))).namelist()
        assert {"structure.cif", "stderr.txt"} <= {name.rpartition("/")[2] for name in names}

        page.get_by_role("link", name="Runs").click()
        page.get_by_label("Engine").select_option("qe")
        page.get_by_label("Formulas").fill("W Mo Cr")
        page.get_by_role("button", name="Run").click()
        page.get_by_role("link", name="eos W").click()
        running = re.compile(r"for \d+ s: Single point of W.*mesh.*ecutwfc")
        expect(page.get_by_text(running).first).to_be_visible(timeout=RUN_MS)
        page.get_by_role("link", name="Its batch of 3").click()
        page.get_by_role("button", name="Cancel the batch").click()
        expect(listed(page)).to_contain_text(["cancelled"] * 3)
    asked_for = [result for result in Lab(load_settings()).runs.results() if not result["parent"]]
    assert {result["deployment"] for result in asked_for} == {"matlore calculations/pages"}


def test_a_tab_says_that_it_is_out_of_date_once_its_token_is_refused(page, ui):
    page.clock.install()
    page.goto(ui())
    page.context.clear_cookies()  # A restart has the same effect, as it makes a new token.
    page.clock.run_for(6000)
    expect(page.get_by_role("alert")).to_contain_text("matlore ui was restarted")


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("15.9 Å^3, 1.2 J/m^2, 504 cm^-1 and x^2", "15.9 Å³, 1.2 J/m², 504 cm⁻¹ and x^2"),
        ("eos of CuAu:spacegroup-123-b97a", "eos of CuAu (tetragonal P4/mmm)"),
        ("TiO2:spacegroup-136 and Zn:hcp-0a1b2c3d", "TiO2 (tetragonal P42/mnm) and Zn (hcp)"),
        ("Cu:fcc in r-0a1b2c3d4e, non-magnetic", "Cu:fcc in r-0a1b2c3d4e, non-magnetic"),
    ],
)
def test_units_and_structures_are_written_as_in_a_paper(written, shown):
    assert for_reading(written) == shown


def test_a_message_names_no_flag_except_in_a_whole_command():
    message = "Add --engine qe for DFT, or add --set cell=fixed. Try `matlore run eos Cu --engine qe`."
    expected = "Choose the engine qe for DFT, or add the setting cell=fixed. Try `matlore run eos Cu --engine qe`."
    assert without_flags(message) == expected
