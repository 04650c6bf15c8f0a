"""Serves the form for a new calculation, previews its plan, and starts it."""

import secrets
from dataclasses import asdict, dataclass, replace
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response, UploadFile
from fastapi.responses import HTMLResponse, RedirectResponse

from matlore.agent.loop import dry_run
from matlore.agent.request import Request as RecipeRequest
from matlore.agent.result import Result
from matlore.agent.stored_requests import AnyRequest
from matlore.errors import MatloreError
from matlore.flows.queue import detached
from matlore.flows.queue.batches import new_batch
from matlore.interfaces.web.calculation_form import CalculationForm, form_like, requests_of
from matlore.interfaces.web.site import CurrentSite, WebState
from matlore.records import digest

router = APIRouter()
Text = Annotated[str, Form()]
FIELD_PREFIX = "set."
MOST_PREVIEWED = 6


@dataclass(frozen=True)
class PlanPreview:
    """A dry run, and what the real one may cost."""

    plan: Result
    cpu_seconds: float
    basis: str  # What that estimate rests on.


def form_values(site: WebState, form: CalculationForm | None = None) -> dict[str, object]:
    """Return what the form's template needs. An engine or a recipe that cannot run here gives way to one that can."""
    offers = site.server.offers
    form = form or CalculationForm("eos", site.lab.settings.engine.lower())
    engine = form.engine if form.engine in offers.engines else "emt"
    recipes = offers.recipes_on(engine)
    task = form.task if form.task in recipes else "eos"
    return {
        "form": replace(form, task=task, engine=engine),
        "offers": offers,
        "recipes": recipes,
        "fields": offers.fields(task, engine),
        "example": offers.example(task, engine),
        "once": secrets.token_hex(8),
    }


@router.get("/new")
def new(site: CurrentSite, task: str = "eos", engine: str = "", like: str = "", draft: str = "") -> HTMLResponse:
    """Show the form: empty, filled in to repeat the run `like`, or as it was when it was last refused."""
    form = site.server.drafts.get(draft) or CalculationForm(task, engine or site.lab.settings.engine.lower())
    if like:
        form = form_like(site.lab, site.server.offers, like)
    return site.page("new", draft=draft, previews=[], **form_values(site, form))


async def _setting_fields(request: Request) -> dict[str, str]:
    posted = await request.form()
    return {name.removeprefix(FIELD_PREFIX): str(posted[name]) for name in posted if name.startswith(FIELD_PREFIX)}


def _preview(site: WebState, request: AnyRequest) -> PlanPreview:
    plan = dry_run(site.lab, request)
    for prediction in plan.predictions:
        if prediction.name == "cpu_seconds":
            return PlanPreview(plan, prediction.value, "from the jobs of earlier runs, if nothing needs repair")
    catalogue = site.server.offers.catalogue
    atom_count = len(request.material.symbols) if isinstance(request, RecipeRequest) else 1
    seconds = catalogue.expected_seconds(plan.task, plan.engine, atom_count)
    if plan.engine in catalogue.recipes[plan.task].cpu_seconds:
        return PlanPreview(plan, seconds, "from the lab's usual run of this recipe")
    return PlanPreview(plan, seconds, "as a rough guess, since the lab has not run this recipe on this engine")


def _start(site: WebState, form: CalculationForm, once: str) -> str:
    """Start the runs and return their address. The same form, sent twice by a double click, starts them once."""
    key = digest([once, asdict(replace(form, file_content=b"")) | {"file_content": len(form.file_content)}])
    with site.server.starting:
        address = site.server.started.get(key) if once else None
        if address is None:
            results = detached.start(site.lab, requests_of(site.lab, form), new_batch(site.lab.settings))
            address = f"/runs/{results[0].run_id}" if len(results) == 1 else f"/runs?batch={results[0].batch}"
            site.server.started.put(address, key)
    return address


@router.post("/runs")
def submit(
    site: CurrentSite,
    fields: Annotated[dict[str, str], Depends(_setting_fields)],
    task: Text,
    engine: Text,
    structure: Text = "",
    settings: Text = "",
    file: UploadFile | None = None,
    protocol: Text = "",
    verify: Text = "",
    like: Text = "",
    like_structure: Text = "",
    file_of_draft: Text = "",
    once: Text = "",
    preview: Text = "",
) -> Response:
    """Start the calculations, or show the form again with their plans or with the reason for refusing them."""
    form = CalculationForm(task, engine, structure, fields, settings, protocol, verify, like, like_structure)
    previews = []
    total = 0
    try:
        if file and file.filename:
            form = replace(form, file_name=file.filename, file_content=file.file.read())
        elif file_of_draft:
            earlier = site.server.drafts.get(file_of_draft)
            if earlier is None:
                raise MatloreError("The file that you chose earlier is no longer kept. Choose it again.")
            form = replace(form, file_name=earlier.file_name, file_content=earlier.file_content)
        if not preview:
            return RedirectResponse(_start(site, form, once), 303)
        requests = requests_of(site.lab, form)
        previews = [_preview(site, request) for request in requests[:MOST_PREVIEWED]]
        total = len(requests)
    except MatloreError as error:
        form = replace(form, error=str(error))
    draft = site.server.drafts.put(form)
    status = 400 if form.error else 200
    return site.page("new", status, draft=draft, previews=previews, total=total, **form_values(site, form))
