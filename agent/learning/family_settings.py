"""This module decides whether a family's more expensive setting is worth starting from, by what its crystals needed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from matlore.agent.learning.earlier_results import comparable_results
from matlore.engines.parameters import Parameter
from matlore.memory.ledger.view import View
from matlore.memory.records import Guardrail, RecordedResult
from matlore.scope import Case

# Starting one step too high doubles the cost of a run. Starting one step too low adds about a sixth.
MAJORITY = 2 / 3
# The mesh that a metal needs follows from its own Fermi surface, so one other crystal is too little to go by.
FEWEST_FOR_MESH = 2


class _Voter(NamedTuple):
    family: str
    material: str


def reasons_not_to_apply(
    view: View, guardrails: Sequence[Guardrail], parameters: Mapping[str, Parameter], case: Case
) -> dict[str, str]:
    """Return a sentence, by id, for each guardrail that too few crystals have needed. All are of one engine."""
    put_to_vote = [rule for rule in guardrails if _is_put_to_vote(rule, parameters.get(rule.change.parameter))]
    if not put_to_vote:
        return {}
    results = comparable_results(view, put_to_vote[0].scope.engine or case.engine, case)
    reasons = {}
    for rule in put_to_vote:
        parameter = parameters[rule.change.parameter]
        fewest = FEWEST_FOR_MESH if parameter.role == "mesh" else 1
        if why := _why_outvoted(_votes(rule, parameter, results), case, fewest):
            setting = f"{rule.change.parameter}={rule.change.new}"
            reasons[rule.id] = f"Guardrail {rule.id} ({setting}) is not applied: {why}. It is tested as usual."
    return reasons


def _is_put_to_vote(rule: Guardrail, parameter: Parameter | None) -> bool:
    """Only a rule on accuracy for whole families is, and only if no person has approved it."""
    scope = rule.scope
    if scope.material or scope.pseudopotentials or scope.elements or rule.provenance.is_a_persons_decision:
        return False
    return bool(parameter and parameter.ladder and parameter.parameter_class == "accuracy")


def _votes(rule: Guardrail, parameter: Parameter, results: Sequence[RecordedResult]) -> dict[_Voter, bool]:
    """Return, for each material within the rule's reach, whether its latest run needed that much."""
    reach = rule.scope.model_copy(update={"excluded": ()})
    wanted = parameter.tightness(rule.change.new)
    votes = {_Voter(seen.family, seen.material): True for seen in rule.evidence}
    for result in results:
        used = result.settings.get(parameter.name)
        if used is not None and parameter.name not in result.case.pins and reach.covers(result.case):
            votes.setdefault(_Voter(result.case.family, result.case.material), parameter.tightness(used) >= wanted)
    return {voter: needed and voter.material not in rule.scope.excluded for voter, needed in votes.items()}


def _why_outvoted(votes: Mapping[_Voter, bool], case: Case, fewest: int) -> str | None:
    """A material's own runs decide, or else its family's, or else all within the rule's reach."""
    of_material = [needed for voter, needed in votes.items() if voter.material == case.material]
    of_family = [needed for voter, needed in votes.items() if voter.family == case.family]
    deciding = of_material or of_family or list(votes.values())
    is_unanimous = bool(votes) and all(votes.values())
    if not of_material and is_unanimous and len(votes) < fewest:
        return f"only {next(iter(votes)).material} needed it"
    if sum(deciding) >= MAJORITY * len(deciding):
        return None
    if of_material:
        return f"{case.material} passed with less"
    return f"{sum(deciding)} of {len(deciding)} like crystals needed it"
