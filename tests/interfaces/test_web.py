"""`matlore ui`, in Chromium."""

import re

import httpx
import pytest
from ase.build import bulk
from playwright.sync_api import expect
from workbench import Workbench

from matlore import Memory

MARKUP = "<img src=x onerror=\"document.title='run'\"></textarea><b>Cu</b>"
RUN_MS = 240_000


def press(page, name):
    """By the keyboard alone."""
    for _ in range(80):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.innerText").strip().startswith(name):
            return page.keyboard.press("Enter")
    pytest.fail(f"Tab never reaches {name}")


def test_a_lesson_is_exported_edited_imported_approved_and_then_prevents_the_failure(
    matlore, server, tmp_path, page, ui, over_mcp
):
    theirs = {"MATLORE_HOME": str(tmp_path / "theirs")}
    assert matlore.json("run", "eos", "Al", **theirs)[0]["attempts"] == 2
    matlore.json("memory", "export", pack := tmp_path / "pack", "--kind", "guardrail", **theirs)
    (path,) = pack.rglob("*.md")
    edited = re.sub(r"(?m)^  new: .*", "  new: 16.0", path.read_text()) + "Rounded at the group meeting.\n"
    path.write_text(edited, newline="\r\n")
    (rule,) = [line["id"] for line in matlore.json("memory", "import", pack)]
    assert matlore.json("run", "eos", "Al", "--dry-run")[0]["guardrails_applied"] == []

    page.goto(ui())
    press(page, "Review")
    expect(page.get_by_role("article")).to_contain_text("It sets scan_centre=16 for")
    press(page, "Approve")
    expect(page.get_by_text("Nothing waits")).to_be_visible()

    press(page, "Runs")
    page.get_by_label("Formulas").fill("Al")
    page.keyboard.press("Enter")
    expect(page.get_by_text("It passed every check.")).to_be_visible(timeout=RUN_MS)
    (result,) = matlore.json("runs")
    assert (result["attempts"], result["guardrails_applied"], result["settings"]["scan_centre"]) == (1, [rule], 16)
    expect(page.get_by_role("link", name="In Prefect")).to_have_attribute("href", re.compile(result["flow_run_id"]))
    page.get_by_role("link", name="group meeting").first.click()
    expect(page.get_by_role("link", name="eos Al", exact=True)).to_be_visible()

    found = over_mcp(lambda client: client.call_tool("recall", {"query": "why did the aluminium scan miss"}))
    assert any(one["id"] == rule and "group meeting" in one["text"] for one in found.structured_content["records"])


def test_a_file_is_submitted_and_its_run_tells_its_story(server, tmp_path, page, ui):
    page.goto(ui())
    page.get_by_label("Formulas").fill("Xx")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("alert")).to_contain_text("Xx is not an element")

    bulk("Al").write(path := tmp_path / "<b>é al.cif")
    page.get_by_label("Formulas").fill("")
    page.get_by_label("structure file").set_input_files(path)
    page.get_by_label("Pinned").fill("scan_points = 7")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_text("It passed every check.")).to_be_visible(timeout=RUN_MS)
    expect(page.get_by_role("heading", level=1)).to_contain_text(path.name)
    expect(page.locator(".values")).to_contain_text(re.compile(r"3\.99\d* ± [\d.]+ Å"))
    expect(page.locator(".story")).to_contain_text(re.compile("Attempt 1.*Attempt 2.*scan_centre", re.DOTALL))
    expect(page.get_by_alt_text("The plot")).not_to_have_js_property("naturalWidth", 0, timeout=60_000)
    page.get_by_text("Inputs and logs").click()
    page.locator("#logs").get_by_role("link", name=re.compile(r"\.json$")).first.click()
    expect(page.locator("pre").first).not_to_be_empty()


def test_the_memory_is_searched_mapped_and_corrected_and_its_text_stays_text(matlore, server, page, ui):
    Workbench("emt", sandbox="process").run("eos", "Al")
    matlore.json("eval", "emt-metals", "--only", "Cu", "--rounds", "1", "--arms", "memory,none")
    (rule,), note = Memory().list("guardrail"), Memory().add(MARKUP)
    wrong, right = (Memory().add(f"Ag needs ecutwfc={value}") for value in (30, 80))
    page.goto(ui())

    page.get_by_role("link", name="Maps").click()
    page.get_by_role("link", name="Cu: 1 records").click()
    page.get_by_role("link", name=MARKUP).click()
    page.get_by_role("link", name="Edit").click()
    assert (page.title(), page.get_by_label("Text").input_value()) == (f"Edit {note.id} · matlore", MARKUP)

    page.get_by_role("link", name="Review").click()
    page.locator(f"#{wrong.id}").get_by_role("button", name="Reject").click()
    expect(page.get_by_text("Nothing waits")).to_be_visible()
    assert (Memory().show(wrong.id).status, Memory().show(right.id).contradicts) == ("retired", ())

    page.get_by_role("link", name="Memory", exact=True).click()
    page.get_by_label("Kind").select_option("guardrail")
    page.get_by_label("Search").fill("aluminium scan")
    page.keyboard.press("Enter")
    expect(page.get_by_role("listitem")).to_have_count(1)
    page.get_by_role("listitem").get_by_role("link").click()
    expect(page.locator("svg.graph a").first).to_be_visible()
    page.get_by_text("Edit or narrow").click()
    page.get_by_label("Leave out").fill("Al")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Edited by", exact=True)).to_be_visible()
    assert rule.id not in matlore.json("run", "eos", "Al", "--dry-run")[0]["guardrails_applied"]

    page.get_by_role("link", name="Evaluations").click()
    expect(page.locator(".lead")).to_contain_text("The memory made no clear difference in the first round: 1 of 1")
    expect(page.get_by_role("row").nth(1)).to_contain_text(re.compile(r"Cu.*3\.5898 Å.*correct"))
    expect(page.get_by_alt_text("learning curves")).not_to_have_js_property("naturalWidth", 0)
    light = page.evaluate(colour := "getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(colour) != light


@pytest.mark.slow
def test_it_answers_only_its_own_pages_and_serves_only_a_runs_files(home, ui):
    run = Workbench("emt", sandbox="process").run("eos", "Cu").run_id
    (home / "private.txt").write_text("private")
    (home / "runs" / run / "link").symlink_to(home)
    (home / "runs" / run / "page.html").write_text(MARKUP)
    note = Memory().add("Cu is soft")
    with httpx.Client(base_url=(url := ui()).partition("/?")[0], trust_env=False) as client:
        assert [client.get(path).status_code for path in ("/", "/?token=é", "/static/style.css")] == [401] * 3
        assert "token" not in str(client.get(url, follow_redirects=True).raise_for_status().url)

        reject = {"url": f"/memory/{note.id}/reject", "data": {"version": 1}}
        for foreign in ({"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}, {"Host": "other.test"}):
            assert client.post(**reject, headers=foreign).status_code == 403
        assert client.post(f"/memory/{note.id}/edit", data={"version": 1, "text": "Cu is red"}).status_code == 303
        assert "changed after you opened it" in client.post(**reject).text
        assert Memory().show(note.id).status == "active"

        assert client.get(f"/runs/{run}/files/page.html").headers["content-type"].startswith("text/plain")
        for name in ("..%2F..%2Fprivate.txt", "link/private.txt", f"{home}/private.txt", "jobs", "%00"):
            assert client.get(f"/runs/{run}/files/{name}").status_code == 404
        assert client.post("/runs", data={"task": "eos", "engine": "emt", "structure": "/etc/x.cif"}).status_code == 400
        assert [client.get(path).status_code for path in ("/?page=0", "/runs/r-none", "/memory/x")] == [400, 404, 404]
