"""Step 1: what the lab knows that bears on this request."""

from dataclasses import dataclass

from matlore.agent.lab import Lab
from matlore.agent.request import Method, Request
from matlore.memory.records import Fact, Guardrail, Skill
from matlore.memory.search import Hit, family_node, search
from matlore.records import Evidence
from matlore.scope import Case

SEARCH_DEPTH = 30


@dataclass(frozen=True)
class Recall:
    case: Case
    guardrails: list[Guardrail]
    evidence: list[Evidence]
    skill: Skill | None
    earlier: Fact | None  # The last result for this very material.
    protocol: Fact | None
    warnings: list[Fact]  # Failures of this material that no repair cured.
    hits: list[Hit]


def retrieve(lab: Lab, method: Method, request: Request) -> Recall:
    material = request.material
    case = Case(
        task=request.task,
        engine=request.engine,
        version=request.theory.version,
        pseudopotentials=tuple(request.theory.pseudopotentials.values()),
        family=material.family,
        elements=material.elements,
        material=material.name,
        metallic=material.expected_metallic,
        pins=request.pins,
    )
    own_physics = method.model_part(request.pins)
    query = " ".join([request.task, request.engine, material.family, material.formula, *material.elements])
    hits = search(lab.ledger, query, SEARCH_DEPTH, near=family_node(request.engine, material.family))
    # By exact scope, never by similarity, so that none is missed.
    with lab.ledger.view() as view:
        results = [fact for fact in view.facts("result", case.engine) if fact.scope.covers(case)]
        earlier = next((fact for fact in results if fact.finding and fact.finding.pinned_model == own_physics), None)
        if earlier and earlier.finding:
            case = case.model_copy(update={"metallic": earlier.finding.case.metallic})
        return Recall(
            case=case,
            guardrails=[rule for rule in view.guardrails(case.engine) if rule.scope.covers(case)],
            evidence=[
                fact.proof.model_copy(update={"record": fact.id})
                for fact in view.facts("evidence", case.engine)
                if fact.proof and fact.scope.covers(case)
            ],
            skill=next((skill for skill in view.skills(case.engine) if skill.scope.covers(case)), None),
            earlier=earlier,
            protocol=view.protocol(request.protocol) if request.protocol else None,
            warnings=[fact for fact in view.facts("warning", case.engine) if fact.scope.covers(case)],
            hits=hits,
        )
