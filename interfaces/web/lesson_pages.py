"""Serves the form in which a person writes down a lesson or a rule, and previews the runs that it would touch."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from matlore.agent.learning.rule_conflicts import overruling
from matlore.agent.learning.rule_wording import opening
from matlore.errors import MatloreError
from matlore.interfaces.api import checked_text, write_note
from matlore.interfaces.web.site import CurrentSite, WebState
from matlore.memory.ledger import audit
from matlore.memory.notes import relevance_of
from matlore.memory.records import Guardrail
from matlore.memory.search.entities import mentions
from matlore.redaction import without_secrets
from matlore.sharing.packs.front_matter import FrontMatter, Malformed
from matlore.sharing.packs.reading import from_matter
from matlore.sharing.run_rows import RunRow
from matlore.tasks.registry import open_task, task_names
from matlore.tasks.structures.families import PROTOTYPES, SHAPES
from matlore.tasks.structures.loading import is_name

router = APIRouter()
Text = Annotated[str, Form()]
RUNS_SHOWN = 20


@dataclass(frozen=True)
class LessonForm:
    """The form's fields. With a parameter and a value it is a rule, and otherwise a lesson in words."""

    text: Text = ""
    engine: Text = ""
    parameter: Text = ""
    value: Text = ""
    task: Text = ""
    family: Text = ""
    elements: Text = ""
    material: Text = ""
    preview: Text = ""

    @property
    def rule_fields(self) -> dict[str, str]:
        """Those fields of a rule that were filled in."""
        names = ("engine", "parameter", "value", "task", "family", "elements", "material")
        return {name: getattr(self, name).strip() for name in names if getattr(self, name).strip()}

    @property
    def words(self) -> str:
        """The text, without a browser's line ends."""
        return self.text.replace("\r\n", "\n").strip()


def _rule_of(form: LessonForm, author: str) -> Guardrail:
    """Check the rule as one from a pack is checked. Its id follows from what it says, so a repeat adds nothing."""
    fields = form.rule_fields
    if not {"engine", "parameter", "value"} <= fields.keys():
        raise MatloreError("A rule needs an engine, a setting and its value. Add them, or empty the rule's fields.")
    if not is_name(fields.get("material", "Cu")):
        raise MatloreError("Give the material by its name, such as Cu:fcc.")
    words = without_secrets(checked_text(form.words))
    try:
        rule = from_matter(Path(), FrontMatter({**fields, "author": author}), words, "guardrail").record
    except Malformed as error:
        raise MatloreError(f"{str(error)[0].upper()}{str(error)[1:]}.") from None
    assert isinstance(rule, Guardrail)
    first_sentence = opening(rule.change, rule.scope)
    return rule if first_sentence in rule.text else rule.model_copy(update={"text": f"{first_sentence} {rule.text}"})


def _covered_by(rule: Guardrail, rows: Sequence[RunRow]) -> list[RunRow]:
    builds_on = {name: open_task(name).builds_on for name in task_names()}
    on_engine = [row for row in rows if row.engine == rule.scope.engine and row.task in builds_on]
    return [row for row in on_engine if rule.scope.covers(row.case(builds_on[row.task]))]


def _named_by(text: str, rows: Sequence[RunRow]) -> list[RunRow]:
    """Return the runs whose material, family, engine, recipe or settings the text names."""
    mentioned = mentions(text)
    example_of = {(row.task, row.engine, row.family, row.elements): row for row in rows}

    @cache
    def bears_on(kind: tuple[str, str, str, tuple[str, ...]]) -> bool:
        row = example_of[kind]
        return bool(relevance_of(text, mentioned, row.case(), {row.task, row.engine, *row.settings}, cosine=0))

    return [row for row in rows if bears_on((row.task, row.engine, row.family, row.elements))]


def _preview(site: WebState, form: LessonForm) -> dict[str, object]:
    rows = list(site.server.run_rows.by_id().values())
    if not form.rule_fields:
        touched = _named_by(checked_text(form.words), rows)
        return {"rule": None, "count": len(touched), "rows": touched[:RUNS_SHOWN]}
    rule = _rule_of(form, site.user)
    touched = _covered_by(rule, rows)
    with site.lab.ledger.view() as view:
        rivals = overruling(rule, view.guardrails(str(rule.scope.engine)))
    different = sum(row.settings.get(rule.change.parameter) != rule.change.new for row in touched)
    return {"rule": rule, "count": len(touched), "rows": touched[:RUNS_SHOWN], "different": different, "rivals": rivals}


def _save_rule(site: WebState, rule: Guardrail) -> None:
    """A person who writes a rule has approved it."""
    with site.lab.ledger.transaction() as ledger:
        stored = ledger.some([rule.id]).get(rule.id) or ledger.add(rule, f"written by {site.user}")
        audit.approve(ledger, stored, site.user, "")
    site.lab.memory.publish()


def _form_page(site: WebState, form: LessonForm, preview: object = None, error: str = "") -> HTMLResponse:
    choices = {"engine": list(site.server.offers.catalogue.engines), "task": task_names()}
    choices["family"] = [*PROTOTYPES, *SHAPES]
    return site.page("lesson", 400 if error else 200, form=form, choices=choices, preview=preview, error=error)


@router.get("/lessons")
def empty_form(site: CurrentSite) -> HTMLResponse:
    """Show the form."""
    return _form_page(site, LessonForm())


@router.post("/lessons")
def write(site: CurrentSite, form: Annotated[LessonForm, Depends()]) -> Response:
    """Preview a lesson or a rule, or store it."""
    try:
        if form.preview:
            return _form_page(site, form, _preview(site, form))
        if form.rule_fields:
            rule = _rule_of(form, site.user)
            _save_rule(site, rule)
            return RedirectResponse(f"/memory/{rule.id}", 303)
        note, _ = write_note(site.lab, form.words, None)
    except MatloreError as error:
        return _form_page(site, form, error=str(error))
    return RedirectResponse(f"/memory/{note.id}", 303)
