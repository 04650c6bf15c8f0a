"""Writing, editing and reviewing the memory, in Chromium."""

import re

from playwright.sync_api import expect
from workbench import Workbench

from matlore import Memory

QE_ERROR = """\
 %%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%
     Error in routine cdiaghg (161):
      problems computing cholesky
 %%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%%
"""


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_rule_is_previewed_written_edited_and_narrowed_and_no_change_is_lost(matlore, page, ui):
    emt = Workbench("emt", sandbox="process")
    for structure in ("Cu", "Ag", "Cu:bcc"):
        emt.run("eos", structure)
    page.goto(ui())
    page.get_by_role("link", name="Memory").click()
    page.get_by_role("link", name="Write down").click()
    page.get_by_label("What have you").fill("Silver is soft, so look at its fit.")
    button(page, "Preview").click()
    expect(page.locator("table.runs tbody tr")).to_have_text([re.compile("eos Ag")])

    page.get_by_label("What have you").fill("We fit to 9 volumes in this project.")
    page.get_by_label("Engine").select_option("emt")
    page.get_by_label("Setting").fill("scan_point")
    page.get_by_label("Value").fill("9")
    page.get_by_label("family").select_option("fcc")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("scan_points")
    page.get_by_label("Setting").fill("scan_points")
    button(page, "Preview").click()
    expect(page.get_by_text("2 of the lab's runs so far lie in its scope")).to_be_visible()
    button(page, "Save").dblclick()
    expect(page.locator(".lead")).to_contain_text("start with scan_points=9. We fit to 9 volumes")
    (rule,) = [one for one in Memory().list("guardrail") if one.change.parameter == "scan_points"]
    assert matlore.json("run", "eos", "Au", "--dry-run")[0]["guardrails_applied"] == [rule.id]

    def edit(label, typed):
        page.get_by_role("link", name="Edit or narrow").click()
        page.get_by_label(label).fill(typed)
        button(page, "Save").dblclick()

    edit("Text", "")
    expect(page.get_by_role("alert")).to_contain_text("The text is empty, so nothing was saved")
    page.get_by_role("link", name="Go back").click()
    edit("Text", "Use 9 volumes, as agreed.")
    expect(page.get_by_text("Edited by", exact=True)).to_be_visible()
    expect(page.get_by_text("Approved by", exact=True)).to_have_count(0)
    edit("Leave out", "Ag")
    expect(page.get_by_text("(except Ag:fcc)")).to_be_visible()
    edit("New value", "11")
    expect(page.locator(".lead")).to_have_text("Use 11 volumes, as agreed.")

    page.go_back()
    page.get_by_label("Text").fill("An older thought.")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("was changed after you opened it")
    expect(page.get_by_label("Text")).to_have_value("An older thought.")
    stored = Memory().show(rule.id)
    assert (stored.text, stored.change.new, stored.scope.excluded) == ("Use 11 volumes, as agreed.", 11, ("Ag:fcc",))


def test_a_record_that_waited_waits_again_and_is_approved_with_its_edit(matlore, tmp_path, page, ui):
    (tmp_path / "rule.md").write_text("---\nengine: emt\nparameter: scan_points\nvalue: 7\n---\nSeven suit copper.\n")
    (imported,) = matlore.json("memory", "import", tmp_path / "rule.md")
    page.goto(ui())
    page.get_by_role("link", name="Review").click()
    twice = "f = document.querySelector('main form'); post = () => fetch(f.action.replace('approve', 'reject'), "
    twice += "{method: 'POST', body: new FormData(f)}); Promise.all([post(), post()]).then(all => all.map(a => a.ok))"
    assert page.evaluate(twice) == [True, True]

    page.get_by_role("link", name="Memory").click()
    page.get_by_label("Status").select_option("retired")
    page.get_by_label("Element").fill("copper")
    page.get_by_label("Search").fill("seven")
    button(page, "Find").click()
    page.get_by_role("link", name="Seven suit copper").click()
    button(page, "Bring back").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("quarantined")

    page.get_by_role("link", name="Review").click()
    page.get_by_role("link", name="Edit or narrow").click()
    page.get_by_label("Text").fill("Seven suit every metal.")
    button(page, "Approve with these changes").click()
    expect(page.get_by_text("Nothing waits")).to_be_visible()
    stored = Memory().show(imported["id"])
    assert (stored.status, stored.text, stored.version) == ("active", "Seven suit every metal.", 5)


def test_the_starter_memory_answers_for_an_error_an_element_and_a_map(matlore, installed, monkeypatch, page, ui):
    installed("qe")
    monkeypatch.setenv("MATLORE_STARTER_MEMORY", "true")
    page.goto(ui())
    page.get_by_role("link", name="Memory").click()
    output = "     total cpu time spent up to now is       12.3 secs\n" * 1800 + QE_ERROR
    # Playwright's fill has Chromium lay the box out again for every line, which takes half a minute.
    page.get_by_label("Search").evaluate("(box, text) => box.value = text", output)
    button(page, "Find").click()
    page.get_by_role("link", name=re.compile("the diagonaliser broke down.*diagonalization")).click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Diagonaliser failed")
    page.get_by_role("link", name="Memory").click()
    page.get_by_label("Search").fill("error: the espresso machine has no water")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Nothing known")).to_be_visible()

    page.get_by_role("link", name="Maps").click()
    expect(page.locator("#field").get_by_role("link", name=re.compile("^U: .*never measured"))).to_be_visible()
    page.locator("#field").get_by_role("link", name=re.compile("^Mo: .*measured in")).click()
    root = page.url.rpartition("/")[0]
    for symbol in ("Mo", "Fe"):
        page.goto(f"{root}/{symbol}")
        (plan,) = matlore.json("run", "eos", symbol, "--engine", "qe", "--dry-run")
        shown = page.locator("#on-qe > p").first.locator("code").all_inner_texts()
        assert shown == [f"{name}={value}" for name, value in plan["settings"].items()]
    expect(page.locator("#known")).to_contain_text("Spin lowers the energy of Fe:bcc")
    page.locator("#on-qe").get_by_role("link", name="nspin=2. Seen on").click()
    expect(page.locator("#evidence")).to_contain_text(re.compile("meV an atom below.*ships with matlore", re.DOTALL))
    expect(page.locator("#evidence a")).to_have_count(0)

    page.get_by_role("link", name="Memory").click()
    page.get_by_label("Kind").select_option("skill")
    button(page, "Find").click()
    page.get_by_role("link", name="Find the band structure").first.click()
    expect(page.locator("#steps ol")).to_contain_text("Calculate the bands")
