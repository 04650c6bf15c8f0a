"""Serves the page of one element, and the maps of chemistry."""

import math
from contextlib import suppress
from dataclasses import dataclass

from ase.data import atomic_names, atomic_numbers
from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse

from matlore.agent.learning.crystal_traits import CHANCES, Trait
from matlore.agent.learning.field_survey import MAP_SHEETS, FieldAtElement, survey
from matlore.agent.loop import dry_run
from matlore.agent.request import make_request
from matlore.agent.request_checks import require_fit
from matlore.agent.result import Result
from matlore.errors import MatloreError
from matlore.interfaces.web import drawings
from matlore.interfaces.web.element_knowledge import ElementKnowledge
from matlore.interfaces.web.memory_pages import element_symbol, ids_about, rows_about
from matlore.interfaces.web.site import CurrentSite, ServerState
from matlore.memory.field.grid import CELLS
from matlore.tasks.structures.loading import is_name, load_material

router = APIRouter()
RECORDS_READ = 1000
MARKED = 150
TRAIT_TITLES: dict[Trait, str] = {
    "volume": "volume (Å^3 an atom)",
    "modulus": "bulk modulus (GPa)",
    "mesh_spacing": "k-spacing that is enough (1/bohr)",
    "spin": "chance of a moment",
    "gap": "chance of a gap",
}
DARKEST = 4


@dataclass(frozen=True)
class MapCell:
    """One element on a map."""

    shade: int  # From 0 to `DARKEST`.
    figure: str
    words: str
    is_visited: bool


def plans_for(server: ServerState, structure: str, task: str) -> list[Result]:
    """Return the dry run on each engine that is ready here and can take the structure without a further setting."""
    lab = server.lab
    offers = server.offers
    if not is_name(structure):
        raise MatloreError("Give the structure by its name, such as Fe:bcc or FeO:rocksalt.")
    material = load_material(structure)
    plans = []
    for engine in sorted(offers.engines, key=lambda name: not offers.catalogue.engines[name].is_dft):
        if task in offers.recipes_on(engine) and not offers.required_fields(task, engine):
            task_on_engine = lab.task_on_engine(task, engine)
            with suppress(MatloreError):
                require_fit(task_on_engine, material, {}, lab.settings)
                plans.append(dry_run(lab, make_request(lab, task_on_engine, structure, material, {}, None)))
    return plans


@router.get("/elements/{name}")
def element(site: CurrentSite, name: str, structure: str = "", task: str = "eos") -> HTMLResponse:
    """Say what the lab knows about an element, and what a run of it would start from."""
    try:
        symbol = element_symbol(name)
    except MatloreError as error:
        raise HTTPException(404, str(error)) from None
    structure = structure.strip() or symbol
    plans = []
    refusal = ""
    try:
        plans = plans_for(site.server, structure, task)
    except MatloreError as error:
        refusal = str(error)
    about_it = ids_about(site.lab.memory, symbol)
    with site.lab.ledger.view() as view:
        records = view.page(RECORDS_READ, status="active", kind="fact", among=about_it)
        records += view.page(RECORDS_READ, status="active", kind="guardrail", among=about_it)
        used = view.some({change.rule for plan in plans for attempt in plan.history for change in attempt.changes})
    runs = [row for row in site.server.run_rows.by_id().values() if symbol in row.elements]
    return site.page(
        "element",
        name=atomic_names[atomic_numbers[symbol]],
        known=ElementKnowledge(symbol, records, runs),
        plans=plans,
        used=used,
        applied={record_id for plan in plans for record_id in plan.guardrails_applied},
        refusal=refusal,
        structure=structure,
        task=task,
        recipes=list(site.server.offers.catalogue.recipes),
    )


def _field_cells(readings: dict[str, FieldAtElement], trait: Trait, *, shows_trust: bool) -> dict[str, MapCell]:
    """Shade each element by the predicted value, or by how sure the field is of it."""
    is_chance = trait in CHANCES

    def strength(reading: FieldAtElement) -> float:
        if shows_trust:
            return -math.log(reading.spread)
        return reading.value if is_chance else math.log(reading.value)

    least = min(map(strength, readings.values()), default=0)
    span = max(map(strength, readings.values()), default=0) - least
    cells = {}
    for symbol, reading in readings.items():
        value = f"{reading.value:.0%}" if is_chance else f"{reading.value:.3g}"
        spread = f"±{reading.spread:.0%}"
        shade = round(DARKEST * (strength(reading) - least) / span) if span else 0
        visits = f"measured in {reading.crystals} of the lab's crystals" if reading.crystals else "never measured"
        words = f"{symbol}: {value} {spread}, {visits}"
        cells[symbol] = MapCell(shade, spread if shows_trust else value, words, bool(reading.crystals))
    return cells


@router.get("/map")
def maps(site: CurrentSite, trait: Trait = "volume", sheet: str = "", show: str = "trust") -> HTMLResponse:
    """Show the periodic table twice: shaded by the field's predictions, and by the number of records."""
    table = drawings.periodic_table()
    sheet = sheet if sheet in MAP_SHEETS else next(iter(MAP_SHEETS))
    with site.lab.memory.reading() as (view, index, _):
        readings = survey(view, trait, sheet)
        counts = {symbol: len(rows_about(index, symbol)) for row in table for symbol in row if symbol}
        marks = []
        for guardrail in view.page(MARKED, kind="guardrail", status="active"):
            if guardrail.id in index.row_of:
                cell = int(index.traits["cell"][index.row_of[guardrail.id]])
                marks.append((guardrail, *divmod(cell, CELLS)))
    record_cells = {
        symbol: MapCell(drawings.shade(count, list(counts.values())), str(count), f"{symbol}: {count} records", True)
        for symbol, count in counts.items()
        if count
    }
    return site.page(
        "map",
        table=table,
        field_cells=_field_cells(readings, trait, shows_trust=show == "trust"),
        record_cells=record_cells,
        chosen={"trait": trait, "sheet": sheet, "show": show},
        traits=TRAIT_TITLES,
        sheets=list(MAP_SHEETS),
        marks=marks,
        cells=CELLS,
    )


@router.get("/map/field.png")
def field(site: CurrentSite) -> Response:
    """Send the picture of the field on which the records lie."""
    with site.lab.memory.reading() as (_, index, _):
        return Response(drawings.field_image(index.field.amplitude), media_type="image/png")
