"""This module starts, widens and narrows guardrails, by what a recipe's run has shown."""

from collections.abc import Sequence

from matlore.agent.learning.lessons import Lesson
from matlore.agent.learning.rule_wording import reworded, rule_text
from matlore.agent.task_on_engine import TaskOnEngine
from matlore.engines.parameters import Parameter
from matlore.engines.symptoms import load_symptoms
from matlore.memory.ledger.log import Transaction
from matlore.memory.records import Guardrail, Justification, Provenance, RecordedResult, new_id
from matlore.records import Change, Value
from matlore.scope import Case, Scope


class GuardrailEditor:
    """Edits the guardrails in the light of one run. `learned` lists the ids of those that it taught something."""

    def __init__(
        self,
        ledger: Transaction,
        task_on_engine: TaskOnEngine,
        case: Case,
        provenance: Provenance,
        earlier_results: Sequence[RecordedResult],
    ) -> None:
        self._ledger = ledger
        self._task_on_engine = task_on_engine
        self._case = case
        self._provenance = provenance
        self._earlier_results = earlier_results
        self.learned: list[str] = []

    def learn(self, lesson: Lesson, passing_attempt: int) -> None:
        """Start a guardrail from a lesson, or add the lesson to the guardrail that says the same."""
        change = lesson.change
        material = self._case.material
        parameter = self._task_on_engine.parameters[change.parameter]
        justification = Justification(
            run=str(self._provenance.run),
            material=material,
            family=self._case.family,
            failing_attempt=lesson.failing_attempt or 0,
            passing_attempt=passing_attempt,
            failure=change.reason,
            control=lesson.control,
        )
        task = self._task_taught(parameter, change.rule)
        for first_scope in self._first_scopes(parameter):
            rule, scope = self._same_lesson(parameter, change, first_scope.model_copy(update={"task": task}))
            scope = self._without_counter_examples(parameter, change.new, scope)
            if rule is None:
                self._add(change, scope, (justification,), f"a repair fixed {material}")
                continue
            is_widened = rule.scope.family != scope.family
            reason = "widened: the same lesson in a second family" if is_widened else "seen again"
            evidence = (*rule.evidence, justification)
            self._revise(rule, f"{reason}, on {material}", scope=scope, change=change, evidence=evidence)

    def narrow(self, name: str, enough: Value) -> None:
        """Take this material, which did with less, out of every rule that asks for more. It keeps what it needs."""
        parameter = self._task_on_engine.parameters[name]
        material = self._case.material
        in_force = [rule for rule in self._rules_on(name) if rule.scope.covers(self._case)]
        too_wide = [
            rule
            for rule in in_force
            if rule.change.new != enough and parameter.tightness(rule.change.new) >= parameter.tightness(enough)
        ]
        reason = f"{name}={enough} was enough for {material}"
        for rule in too_wide:
            scope = rule.scope.model_copy(update={"excluded": (*rule.scope.excluded, material)})
            self._revise(rule, f"narrowed: {reason}", scope=scope)
        starts_there_anyway = enough == parameter.start or any(rule.change.new == enough for rule in in_force)
        if too_wide and not starts_there_anyway:
            parent = too_wide[0]
            change = parent.change.model_copy(update={"new": enough})
            self._add(change, self._narrowest_scope(parameter), parent.evidence, f"split from {parent.id}: {reason}")

    def _rules_on(self, name: str) -> list[Guardrail]:
        guardrails = self._ledger.guardrails(self._case.engine, material=self._case.material)
        return [rule for rule in guardrails if rule.change.parameter == name]

    def _add(self, change: Change, scope: Scope, evidence: tuple[Justification, ...], reason: str) -> None:
        rule = Guardrail(
            id=new_id("guardrail"),
            text=rule_text(change, scope, evidence),
            scope=scope,
            provenance=self._provenance.model_copy(update={"model": change.proposed_by}),
            symptom=change.rule,
            change=change,
            evidence=evidence,
        )
        self._ledger.add(rule, reason)
        self.learned.append(rule.id)

    def _revise(self, rule: Guardrail, reason: str, **changed: object) -> None:
        text = reworded(rule, rule.model_copy(update=changed))
        self._ledger.revise(rule, reason, text=text, **changed)
        self.learned.append(rule.id)

    def _same_lesson(self, parameter: Parameter, change: Change, scope: Scope) -> tuple[Guardrail | None, Scope]:
        """Return the guardrail that this lesson adds to, if there is one, and the scope that it should then have."""
        for rule in self._rules_on(parameter.name):
            # A material has one value at a time. Elsewhere each value is a lesson of its own.
            if rule.change.new != change.new and not scope.material:
                continue
            reach = rule.scope.model_copy(update={"excluded": ()})
            if reach == scope:
                return rule, rule.scope
            if parameter.belongs_to == "family" and reach.model_copy(update={"family": scope.family}) == scope:
                return rule, rule.scope.model_copy(update={"family": None})
        return None, scope

    def _without_counter_examples(self, parameter: Parameter, value: Value, scope: Scope) -> Scope:
        """Return the scope without the materials that have already passed with less."""
        excluded = set(scope.excluded)
        for result in self._earlier_results:
            used = result.settings.get(parameter.name, parameter.default)
            if used is None or used == value or not scope.covers(result.case):
                continue
            if parameter.tightness(used) <= parameter.tightness(value):
                excluded.add(result.case.material)
        excluded.discard(self._case.material)
        return scope.model_copy(update={"excluded": tuple(sorted(excluded))})

    def _task_taught(self, parameter: Parameter, symptom: str) -> str | None:
        """What the relaxation at the start of a task has taught, it has taught every task that starts with one."""
        task = self._task_on_engine.task
        if not task.builds_on:
            return task.name
        if parameter.role == "spin" or parameter.name == "magnetic_order":
            return None
        is_solver = parameter.parameter_class == "solver" and parameter.name in self._task_on_engine.engine.parameters
        if is_solver or symptom in load_symptoms("matlore.tasks"):
            return task.builds_on[0]
        return task.name

    def _first_scopes(self, parameter: Parameter) -> list[Scope]:
        """A cutoff belongs to its files wherever they are used, and is also the best start for its family."""
        of_family = {"family": self._case.family, "metallic": self._case.metallic is not False}
        family_scope = self._widest_scope(parameter).model_copy(update=of_family)
        if parameter.belongs_to == "family":
            return [family_scope]
        if parameter.belongs_to == "pseudopotential":
            return [self._narrowest_scope(parameter), family_scope]
        return [self._narrowest_scope(parameter)]

    def _narrowest_scope(self, parameter: Parameter) -> Scope:
        case = self._case
        scope = self._widest_scope(parameter)
        if parameter.belongs_to == "pseudopotential":
            return scope.model_copy(update={"pseudopotentials": case.pseudopotentials})
        if parameter.belongs_to == "elements":
            return scope.model_copy(update={"elements": case.elements})
        return scope.model_copy(update={"material": case.material, "pseudopotentials": case.pseudopotentials})

    def _widest_scope(self, parameter: Parameter) -> Scope:
        """A failure that a pin may have caused, such as a narrow smearing's need of k-points, holds only with it."""
        keywords = self._task_on_engine.engine.parameters
        pins = {
            name: value
            for name, value in self._case.pins.items()
            if name in keywords and _may_cause_need(keywords[name], parameter)
        }
        return Scope(task=self._case.task, engine=self._case.engine, pins=pins)


def _may_cause_need(pinned: Parameter, needed: Parameter) -> bool:
    """Tell whether a pin of one parameter may be why another had to change."""
    if needed.belongs_to == "family":
        return pinned.role not in ("cutoff", "mesh")
    return pinned.parameter_class == "model" and needed.belongs_to != "pseudopotential"
