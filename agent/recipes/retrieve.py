"""This module finds what the lab knows that bears on a recipe's request."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

from pydantic import AliasChoices, Field

from matlore.agent.lab import Lab
from matlore.agent.learning.cross_engine import ValueFromOtherEngine, values_from_other_engines
from matlore.agent.learning.earlier_results import findings_of, results_with_label
from matlore.agent.learning.family_settings import reasons_not_to_apply
from matlore.agent.learning.recognition import is_in_same_valley, known_name, own_physics, sites_of
from matlore.agent.recipes.forecast import StartForecast, make_forecast, needless_guardrails
from matlore.agent.request import Request
from matlore.agent.result import LabFact
from matlore.agent.task_on_engine import TaskOnEngine
from matlore.memory.ledger.view import View
from matlore.memory.notes import notes_bearing_on
from matlore.memory.records import Fact, Guardrail, Record, Retrieved, Route, Skill
from matlore.memory.search.entities import ELEMENT_OF
from matlore.memory.search.policy import FULL_DEPTH
from matlore.memory.search.query import Query
from matlore.memory.search.ranking import Hit, fitting, weights_in_use
from matlore.records import Evidence, Geometry, Parameters
from matlore.scope import Case

FACTS_SHOWN = 50
# A run that was interrupted under an earlier version has stored the field under the second name.
_EITHER_NAME = Field(validation_alias=AliasChoices("from_other_engines", "loans"))


@dataclass(frozen=True)
class RecipeRecall:
    """What the memory had for a recipe's request."""

    case: Case
    guardrails: list[Guardrail]
    outvoted: list[str]  # A sentence for each guardrail in scope that this crystal is expected to do without.
    evidence: list[Evidence]
    skill: Skill | None
    earlier: Fact | None  # The last result of this task for this very material.
    start: Fact | None  # The last result, of any task, that has this crystal relaxed.
    from_other_engines: Annotated[list[ValueFromOtherEngine], _EITHER_NAME]
    protocol: Fact | None
    warnings: list[Fact]  # The failures of this material that no repair fixed.
    notes: list[Record]  # The facts that people have stated.
    retrieved: list[Retrieved]  # All of the above and what search found, each with how it was found.
    weights: dict[str, float]  # Of the search's signals.
    forecast: StartForecast = field(default_factory=StartForecast)
    # The last result of this task for this material whose children needed tighter settings. Unlike `earlier`, it may
    # be of another face or other competitors.
    raised_by_children: Fact | None = None

    @property
    def geometry(self) -> Geometry | None:
        """Return the geometry from which a relaxation can start."""
        return _geometry(self.start) if self.start else None

    @property
    def facts(self) -> list[LabFact]:
        """Return the closest of the facts that people have stated."""
        return [LabFact(id=note.id, text=note.text, author=note.provenance.author) for note in self.notes[:FACTS_SHOWN]]


@dataclass(frozen=True)
class _StartingPoints:
    """What the earlier results of one material offer a new run."""

    case: Case  # With the name by which the memory knows the material, and with whether it was found metallic.
    earlier: Fact | None
    start: Fact | None
    raised_by_children: Fact | None
    has_other_minimum: bool  # All its results lie at other volumes than this structure would relax to.


@dataclass(frozen=True)
class _SearchResults:
    hits: list[Hit]
    read: list[Hit]  # Those within the run's depth and token budget.
    weights: dict[str, float]


def search_memory(lab: Lab, task_on_engine: TaskOnEngine, request: Request) -> RecipeRecall:
    """Return what the memory has for the request. Guardrails are found by exact scope, so that none is missed."""
    off = lab.settings.memory_off
    material = request.material
    case = _case_of(task_on_engine, request)
    physics = own_physics(material, task_on_engine.model_part(request.pins)) | request.input_identities
    search = _search(lab, task_on_engine, request)
    notes = notes_bearing_on(lab.memory, case, task_on_engine.task.goal, task_on_engine.parameters)

    with lab.ledger.view() as view:
        points = _starting_points(view, task_on_engine, request, case, physics, offers_starts="starts" not in off)
        case = points.case
        guardrails = [] if "guardrails" in off else _guardrails(view, points)
        outvoted = reasons_not_to_apply(view, guardrails, task_on_engine.parameters, case)
        forecast = make_forecast(view, task_on_engine, request, case.material, off)
        outvoted = (
            needless_guardrails(forecast, guardrails, task_on_engine.parameters, request, case.material) | outvoted
        )
        measurements = view.some(forecast.runs)
        evidence = [] if "evidence" in off else _facts_covering(view, "evidence", case)
        warnings = _facts_covering(view, "warning", case)
        skill = None if "starts" in off else _skill(view, case)
        protocol = view.protocol(request.protocol) if request.protocol else None
        from_other_engines = []
        has_own_theory = bool(physics.keys() & task_on_engine.engine.parameters.keys())
        if not (points.earlier or points.start or has_own_theory):
            from_other_engines = values_from_other_engines(view, lab.settings, task_on_engine, case, material)

    in_scope: list[Record] = [*guardrails, *evidence, *warnings, *measurements.values()]
    starts = (points.earlier, points.start, points.raised_by_children)
    in_scope += [record for record in (*starts, skill, protocol) if record]
    in_scope += [value.record for value in from_other_engines]
    return RecipeRecall(
        case=case,
        guardrails=[rule for rule in guardrails if rule.id not in outvoted],
        outvoted=[] if points.earlier else list(outvoted.values()),
        evidence=[fact.proof.model_copy(update={"record": fact.id}) for fact in evidence if fact.proof],
        skill=skill,
        earlier=points.earlier,
        start=points.start,
        from_other_engines=from_other_engines,
        protocol=protocol,
        warnings=warnings,
        notes=notes,
        retrieved=_list_retrieved(search, in_scope, notes[:FACTS_SHOWN]),
        weights=search.weights,
        forecast=forecast,
        raised_by_children=points.raised_by_children,
    )


def _case_of(task_on_engine: TaskOnEngine, request: Request) -> Case:
    material = request.material
    return Case(
        task=request.task,
        engine=request.engine,
        version=request.theory.version,
        pseudopotentials=tuple(request.theory.pseudopotentials.values()),
        family=material.family,
        elements=material.elements,
        material=material.name,
        metallic=material.expected_metallic,
        pins=request.pins,
        builds_on=task_on_engine.task.builds_on,
        sites=sites_of(material),
    )


def _search(lab: Lab, task_on_engine: TaskOnEngine, request: Request) -> _SearchResults:
    material = request.material
    off = lab.settings.memory_off
    element_names = " and ".join(ELEMENT_OF[element] for element in material.elements)
    goal = f"{task_on_engine.task.goal}: {request.task} of {material.name} ({element_names}) on {request.engine}"
    hits = lab.memory.search(Query(goal, request.engine, material.family, FULL_DEPTH, archive=False))
    with lab.memory.reading() as (_, index, _):
        depth = FULL_DEPTH if "depth" in off else index.policy.depth
        weights = weights_in_use(index, off)
    return _SearchResults(hits, fitting(hits, depth, lab.settings.retrieval_tokens), weights)


def _starting_points(
    view: View, task_on_engine: TaskOnEngine, request: Request, case: Case, physics: Parameters, *, offers_starts: bool
) -> _StartingPoints:
    material = request.material
    candidates = results_with_label(view, case.engine, material.name)
    case = case.model_copy(update={"material": known_name(material, findings_of(candidates))})
    results = [fact for fact in candidates if fact.scope.material == case.material]
    nearby = [fact for fact in results if fact.finding and is_in_same_valley(material, fact.finding)]
    offered = nearby if offers_starts else []

    earlier = _last_result(physics, _of_same_task(case, offered))
    start = _relaxed_start(task_on_engine, case, physics, offered) if task_on_engine.task.builds_on else None
    known = earlier or start
    if known and known.finding:
        case = case.model_copy(update={"metallic": known.finding.case.metallic})
    raised = _raised_by_children(task_on_engine, physics, _of_same_task(case, offered))
    return _StartingPoints(case, earlier, start, raised, has_other_minimum=bool(results) and not nearby)


def _of_same_task(case: Case, results: Sequence[Fact]) -> list[Fact]:
    return [fact for fact in results if fact.scope.task == case.task and fact.scope.covers(case)]


def _last_result(physics: Parameters, of_this_task: Sequence[Fact]) -> Fact | None:
    for fact in of_this_task:
        if fact.finding and fact.finding.pinned_model == physics:
            return fact
    return None


def _raised_by_children(task_on_engine: TaskOnEngine, physics: Parameters, of_this_task: Sequence[Fact]) -> Fact | None:
    """Return the last result whose child runs made it tighten a setting of the engine."""
    for fact in of_this_task:
        if not fact.finding:
            continue
        # Only a child run puts a setting of the engine into a result's best start.
        has_engine_settings = any(name in task_on_engine.engine.parameters for name in fact.finding.best_start)
        # A result may also name what the request does not, such as its face or its competitors.
        has_same_physics = all(fact.finding.pinned_model.get(name) == value for name, value in physics.items())
        if has_engine_settings and has_same_physics:
            return fact
    return None


def _relaxed_start(
    task_on_engine: TaskOnEngine, case: Case, physics: Parameters, results: Sequence[Fact]
) -> Fact | None:
    """Return a result of any task with the same crystal, files and physics. One with a whole geometry goes first."""

    def of_the_crystal(pins: Parameters) -> Parameters:
        keywords = task_on_engine.engine.parameters
        return {name: value for name, value in pins.items() if name in keywords or name == "variant"}

    with_volume_only = None
    for fact in results:
        if not fact.finding or of_the_crystal(fact.finding.pinned_model) != of_the_crystal(physics):
            continue
        if not fact.scope.model_copy(update={"task": None}).covers(case):
            continue
        if fact.finding.geometry:
            return fact
        if with_volume_only is None and _geometry(fact):
            with_volume_only = fact
    return with_volume_only


def _geometry(fact: Fact) -> Geometry | None:
    if not fact.finding:
        return None
    if fact.finding.geometry:
        return fact.finding.geometry
    centre = fact.finding.best_start.get("scan_centre")  # The starter memory has only where a scan was centred.
    return Geometry(volume=float(centre)) if centre else None


def _guardrails(view: View, points: _StartingPoints) -> list[Guardrail]:
    case = points.case
    guardrails = [rule for rule in view.guardrails(case.engine, material=case.material) if rule.scope.covers(case)]
    if points.has_other_minimum:  # The scan window that the memory knows may then lie around that other minimum.
        return [rule for rule in guardrails if rule.change.parameter != "scan_centre"]
    return guardrails


def _facts_covering(view: View, topic: str, case: Case) -> list[Fact]:
    return [fact for fact in view.facts(topic, case.engine, material=case.material) if fact.scope.covers(case)]


def _skill(view: View, case: Case) -> Skill | None:
    for skill in view.skills(case.engine):
        if skill.scope.task == case.task and skill.scope.covers(case):
            return skill
    return None


def _list_retrieved(search: _SearchResults, in_scope: Sequence[Record], notes: Sequence[Record]) -> list[Retrieved]:
    """What search ranked comes first and in its order, so that the gain at each rank can be measured."""
    routes: dict[str, Route] = {hit.record.id: "unread" for hit in search.hits}
    routes |= {hit.record.id: "search" for hit in search.read}
    routes |= {record.id: "scope" for record in in_scope}
    routes |= {note.id: "mention" for note in notes}
    signals = {hit.record.id: hit.signals for hit in search.hits}
    ranked = [hit.record for hit in search.hits]
    records = {record.id: record for record in [*ranked, *in_scope, *notes]}
    return [
        Retrieved(
            id=record.id,
            version=record.version,
            by=routes[record.id],
            signals=signals.get(record.id, {}),
            tokens=record.tokens,
        )
        for record in records.values()
    ]
