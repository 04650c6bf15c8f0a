"""This module chooses the settings with which a recipe starts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from matlore.agent.attempts import AttemptPlan
from matlore.agent.learning import trust
from matlore.agent.recipes.forecast import usual_settings
from matlore.agent.recipes.retrieve import RecipeRecall
from matlore.agent.request import Request
from matlore.agent.request_checks import SPIN_POLARISED
from matlore.agent.task_on_engine import TaskOnEngine
from matlore.engines.levels import DftEngine
from matlore.engines.parameters import Parameter
from matlore.errors import MatloreError
from matlore.memory.records import Guardrail
from matlore.records import Change, Parameters, Theory, Value
from matlore.tasks.omissions import Review, dispersion_to_add, review_theory, why_dispersion_binds
from matlore.tasks.relaxation.molecule import molecule_settings
from matlore.tasks.structures.magnetic_orders import ORDER


@dataclass(frozen=True, kw_only=True)
class RecipePlan(AttemptPlan):
    """The settings of one attempt at a recipe."""

    theory: Theory
    inherited: frozenset[str] = frozenset()  # The parameters that are still at a guardrail's value.
    follows_protocol: bool = False  # An earlier run froze its settings.
    # For each symptom that will not be repaired, why not and what a person can do.
    beyond_repair: dict[str, str] = field(default_factory=dict)
    awaits_approval: bool = False  # A person could approve the repair of one of those.


def make_change(parameter: Parameter, settings: Parameters, new: Value, rule: str, reason: str) -> Change:
    """Return the record of a parameter's move from its value in `settings` to a new one."""
    old = settings.get(parameter.name, parameter.default)
    return Change(
        parameter=parameter.name, old=old, new=new, parameter_class=parameter.parameter_class, rule=rule, reason=reason
    )


def first_plan(task_on_engine: TaskOnEngine, request: Request, recall: RecipeRecall) -> RecipePlan:
    """Return the usual settings, changed first by what the user asked for and then by what the memory knows."""
    draft = _DraftPlan(task_on_engine, request, recall)
    draft.apply_protocol_and_pins()
    draft.apply_parents_settings()
    draft.keep_initial_moments()
    draft.give_molecule_its_spin()
    draft.add_dispersion()
    draft.apply_guardrails()
    draft.apply_values_from_other_engines()
    draft.apply_predicted_values()
    draft.apply_starting_values()
    draft.apply_needs_of_children()
    draft.go_on_from_last_try()
    return draft.finish()


def review_plan(
    task_on_engine: TaskOnEngine, request: Request, plan: RecipePlan, gap_ev: float | None = None
) -> Review:
    """Return what the plan's level of theory leaves out, for the values that were asked for."""
    engine = task_on_engine.engine
    if not isinstance(engine, DftEngine):
        return Review([], [], [])
    return review_theory(
        engine, request.task, request.material, plan.settings, follows_protocol=plan.follows_protocol, gap_ev=gap_ev
    )


class _DraftPlan:
    """A first plan while it is being made. Each change is recorded with its rule and its reason."""

    def __init__(self, task_on_engine: TaskOnEngine, request: Request, recall: RecipeRecall) -> None:
        self.task_on_engine = task_on_engine
        self.engine = task_on_engine.engine
        self.parameters = task_on_engine.parameters
        self.request = request
        self.material = request.material
        self.recall = recall
        self.settings = usual_settings(task_on_engine, request)
        frozen_protocol = request.protocol if recall.protocol else None
        self.held = trust.held_parameters(task_on_engine, request.pins, frozen_protocol)
        self.changes: list[Change] = []
        self.proposals: list[str] = []
        self.inherited: set[str] = set()

    def _set(self, name: str, value: Value, rule: str, reason: str) -> None:
        if self.settings.get(name) != value:
            self.changes.append(make_change(self.parameters[name], self.settings, value, rule, reason))
            self.settings[name] = value

    def apply_protocol_and_pins(self) -> None:
        if self.recall.protocol and self.recall.protocol.protocol:
            for name, value in self.recall.protocol.protocol.settings.items():
                self._set(name, value, f"protocol {self.request.protocol}", "frozen")
        for name, value in self.request.pins.items():
            self._set(name, value, "--set", "pinned")

    def apply_parents_settings(self) -> None:
        for name, value in self.request.from_parent.items():
            if name not in self.held:
                self._set(name, value, "parent", "as in the run that asked for this one")

    def keep_initial_moments(self) -> None:
        spin = self.task_on_engine.find("spin")
        if not (spin and self.material.has_moments):
            return
        if spin.name not in self.held:
            self._set(spin.name, SPIN_POLARISED, "structure", "the structure has initial moments")
        for name in self.parameters.keys() & {spin.name, ORDER.name}:
            self.held.setdefault(name, "is set by the structure's initial moments")

    def give_molecule_its_spin(self) -> None:
        for setting in molecule_settings(self.material, self.engine.parameters, self.request.pins):
            if setting.name not in self.held:
                self._set(setting.name, setting.value, "structure", setting.reason)

    def add_dispersion(self) -> None:
        if self.recall.protocol:
            return
        to_add: Parameters = {}
        if isinstance(self.engine, DftEngine):
            to_add = dispersion_to_add(self.material, self.engine.level(self.material.elements, self.settings))
        elif "dispersion" in self.engine.parameters and why_dispersion_binds(self.material):
            to_add = {"dispersion": "d3bj"}
        for name, value in to_add.items():
            if name not in self.held:
                reason = f"D3(BJ) is added, as {why_dispersion_binds(self.material)}"
                self._set(name, value, "dispersion_missing", reason)

    def apply_guardrails(self) -> None:
        for rule in _winning_guardrails(self.task_on_engine, self.recall.guardrails):
            name = rule.change.parameter
            value = rule.change.new
            parameter = self.parameters[name]
            present = self.settings.get(name)
            is_looser = present is not None and parameter.tightness(value) < parameter.tightness(present)
            if present == value or is_looser:
                continue
            if name in self.held:
                self.proposals.append(f"Guardrail {rule.id} proposes {name}={value}, but {name} {self.held[name]}.")
            else:
                self._set(name, value, rule.id, self._reason_for(rule))
                self.inherited.add(name)

    def _reason_for(self, rule: Guardrail) -> str:
        if not rule.evidence:
            return rule.text
        symptom = self.task_on_engine.symptoms.get(rule.symptom)
        cause = symptom.cause if symptom else "it went wrong"
        return f"{cause} for {rule.evidence[0].material} otherwise"

    def apply_values_from_other_engines(self) -> None:
        for offered in self.recall.from_other_engines:
            parameter = offered.parameter
            name = parameter.name
            if parameter.ladder:
                is_better = parameter.is_tighter(offered.value, self.settings.get(name))
            else:
                is_better = name not in self.inherited
            if is_better and name not in self.held and name not in self.request.from_parent:
                self._set(name, offered.value, offered.record.id, offered.reason)
                self.inherited.discard(name)

    def apply_predicted_values(self) -> None:
        """A predicted value may replace a usual one. Any other it may only tighten."""
        changed = {change.parameter for change in self.changes} | self.held.keys() | self.request.from_parent.keys()
        needed = {rule.change.parameter for rule in self.recall.guardrails}
        for predicted in self.recall.forecast.values:
            name = predicted.parameter
            is_tighter = self.parameters[name].is_tighter(predicted.value, self.settings.get(name))
            if name in self.held or name in self.request.from_parent:
                continue
            if is_tighter or name not in changed | needed:
                self._set(name, predicted.value, predicted.record, predicted.reason)
                self.inherited.discard(name)

    def go_on_from_last_try(self) -> None:
        """Take over the repairs of a run that did not end ok, unless the material has had a good one."""
        if self.recall.earlier or self.request.pins:
            return
        for warning in self.recall.warnings[:1]:
            for name, value in warning.reached.items():
                parameter = self.parameters.get(name)
                if parameter is None or name in self.held or name in self.request.from_parent:
                    continue
                if parameter.tightness(value) >= parameter.tightness(self.settings.get(name, value)):
                    self._set(name, value, warning.id, "the last try had come so far")

    def apply_starting_values(self) -> None:
        """Start as the material's last good run did, or else as its family's skill does."""
        recall = self.recall
        if recall.earlier and recall.earlier.finding:
            reason = f"as in the last good run of {recall.case.material}"
            self._start_from(recall.earlier.finding.best_start, recall.earlier.id, reason)
        elif recall.skill and self.material.size_is_guess and not recall.start and not self._has_own_guess():
            self._start_from(recall.skill.parameters, recall.skill.id, f"from earlier {recall.case.family} crystals")

    def apply_needs_of_children(self) -> None:
        """Start as tight as the children of an earlier run had to be, so that none of them runs twice."""
        fact = self.recall.raised_by_children
        if not (fact and fact.finding):
            return
        for name, value in fact.finding.best_start.items():
            if name not in self.engine.parameters or name in self.held or name in self.request.from_parent:
                continue
            if self.parameters[name].is_tighter(value, self.settings.get(name)):
                self._set(name, value, fact.id, f"a child run of {self.recall.case.material} needed it")
                self.inherited.discard(name)

    def _has_own_guess(self) -> bool:
        """On DFT, the forecast or the elements' tables give a better size than the family's mean ratio does."""
        return "electrons" in self.engine.abilities

    def _start_from(self, values: Parameters, record_id: str, reason: str) -> None:
        """Starting values give way to pins, guardrails and a parent's settings."""
        settled = {*self.held, *self.inherited, *self.request.from_parent}
        for name, value in values.items():
            if name in self.parameters and name not in settled:
                self._set(name, value, record_id, reason)

    def finish(self) -> RecipePlan:
        theory = self.request.theory
        if self.engine.abilities & {"electrons", "costly"}:  # Dispersion may have been added.
            theory = self.engine.theory(self.request.elements, self.settings)
        return RecipePlan(
            settings=self.settings,
            changes=tuple(self.changes),
            held=self.held,
            proposals=tuple(self.proposals),
            theory=theory,
            inherited=frozenset(self.inherited),
            follows_protocol=bool(self.recall.protocol),
        )


def _winning_guardrails(task_on_engine: TaskOnEngine, guardrails: Sequence[Guardrail]) -> list[Guardrail]:
    """Return one for each parameter. The tighter accuracy wins, then the narrower scope, then the better record."""

    def rank(rule: Guardrail) -> tuple[float, int, float]:
        tightness = task_on_engine.parameters[rule.change.parameter].tightness(rule.change.new)
        return tightness, rule.scope.narrowness, rule.track.reliability

    # The ledger lists the newest first. Of two equals the newer must come last, so that it stays.
    valid = [rule for rule in reversed(guardrails) if _is_valid(task_on_engine, rule)]
    winners = {rule.change.parameter: rule for rule in sorted(valid, key=rank)}
    return list(winners.values())


def _is_valid(task_on_engine: TaskOnEngine, rule: Guardrail) -> bool:
    try:
        return task_on_engine.parameters[rule.change.parameter].parse(rule.change.new) == rule.change.new
    except (KeyError, MatloreError):  # It was learned with keywords that this engine no longer has.
        return False
