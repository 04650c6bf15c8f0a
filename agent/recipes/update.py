"""This module writes what a recipe's run has taught: guardrails, evidence, its result, warnings and a skill."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import median

from matlore.agent.attempts import FOLLOWS_CHILD, changes_in, symptoms_in
from matlore.agent.lab import Lab
from matlore.agent.learning import earlier_results
from matlore.agent.learning.agreement import differing_values, disagreements
from matlore.agent.learning.guardrails import GuardrailEditor
from matlore.agent.learning.lessons import Lesson
from matlore.agent.learning.measurements import store_crystal, store_cutoff_steps
from matlore.agent.learning.neighbours import score_transfer
from matlore.agent.learning.recognition import own_physics
from matlore.agent.learning.writer import EpisodeOutline, MemoryUpdate, RunWriter
from matlore.agent.recipes.act import RecipeAttempt
from matlore.agent.recipes.measuring import RunFindings
from matlore.agent.recipes.protocols import freeze_protocol
from matlore.agent.recipes.repairs import explain
from matlore.agent.recipes.retrieve import RecipeRecall
from matlore.agent.request import Request
from matlore.agent.task_on_engine import TaskOnEngine
from matlore.memory.contradictions import flag
from matlore.memory.records import Fact, Provenance, RecordedResult, Skill, new_id
from matlore.records import Evidence, Parameters, headline
from matlore.scope import Scope
from matlore.tasks.convergence.evidence import covers


class RecipeUpdate(MemoryUpdate):
    """Writes the records of one run of a recipe. Under the write lock it reads only results of its own material."""

    def __init__(
        self,
        lab: Lab,
        task_on_engine: TaskOnEngine,
        request: Request,
        recall: RecipeRecall,
        attempts: Sequence[RecipeAttempt],
        findings: RunFindings,
        saved_share: float | None,
    ) -> None:
        self._findings = findings
        self._saved_share = saved_share
        self._off = lab.settings.memory_off
        self._task_on_engine = task_on_engine
        self._request = request
        self._recall = recall
        self._attempts = attempts
        self._last = attempts[-1]
        self._outcome = self._last.outcome
        case = recall.case
        if self._outcome.metallic is not None:
            case = case.model_copy(update={"metallic": self._outcome.metallic})
        self._case = case
        self._title = f"{case.task} of {case.material} on {case.engine}"
        self._material_scope = Scope(
            task=case.task, engine=case.engine, material=case.material, pseudopotentials=case.pseudopotentials
        )
        self._family_scope = Scope(task=case.task, engine=case.engine, family=case.family)
        self._family_results: list[Fact] = []
        self._comparable_results: list[RecordedResult] = []
        with lab.ledger.view() as view:
            if self._last.has_passed:
                self._family_results = earlier_results.latest_of_family(view, case)
            if self._last.has_passed and len(attempts) > 1:  # Only a repair can start a guardrail.
                self._comparable_results = earlier_results.comparable_results(view, case.engine, case)

    def write(self, writer: RunWriter, lessons: Sequence[Lesson]) -> EpisodeOutline:
        """Write the records. Guardrails, evidence and protocols come only from a run whose numerical checks passed."""
        status = writer.result.status
        if self._last.has_passed:
            self._write_guardrails(writer, lessons)
            self._write_evidence(writer)
            freeze_protocol(writer, self._task_on_engine, self._request.protocol, self._fact_fields(writer))
        self._write_measurements(writer)
        stored_result = self._write_result(writer) if status == "ok" else None
        self._write_warnings(writer)
        if stored_result:
            self._refine_skill(writer, stored_result)
        elif status == "partial" and not self._attempts[0].plan.held:  # Or else a pin may have caused it.
            self._narrow_skill(writer)

        symptoms = symptoms_in(self._attempts)
        after_symptoms = f", after {', '.join(dict.fromkeys(symptoms))}" if symptoms else ""
        return EpisodeOutline(
            text=f"{self._title} ended {status} at attempt {self._last.plan.number}{after_symptoms}.",
            scope=self._material_scope,
            provenance=self._provenance(writer),
            family=self._case.family,
            symptoms=symptoms,
            weights=self._recall.weights,
            saved_share=self._saved_share,
        )

    def _provenance(self, writer: RunWriter) -> Provenance:
        return Provenance(
            author="matlore",
            task=self._case.task,
            run=writer.run_id,
            engine_version=self._case.version,
            validation="validated",
            submitted_by=writer.result.submitted_by,
        )

    def _fact_fields(self, writer: RunWriter) -> dict[str, object]:
        """Return the fields that all facts of this run share."""
        return {"context": self._title, "provenance": self._provenance(writer)}

    def _write_guardrails(self, writer: RunWriter, lessons: Sequence[Lesson]) -> None:
        editor = GuardrailEditor(
            writer.ledger, self._task_on_engine, self._case, self._provenance(writer), self._comparable_results
        )
        for name, sufficient_value in self._outcome.sufficient.items():
            if name in self._last.plan.inherited:
                editor.narrow(name, sufficient_value)
        for lesson in lessons:
            parameter = self._task_on_engine.parameters[lesson.change.parameter]
            was_inherited = parameter.name in self._attempts[0].plan.inherited
            if was_inherited and not parameter.ladder and parameter.belongs_to != "material":
                editor.narrow(parameter.name, lesson.change.new)  # The rule was wrong here, and not merely too weak.
            else:
                editor.learn(lesson, self._last.plan.number)
        writer.learned += dict.fromkeys(editor.learned)

    def _write_evidence(self, writer: RunWriter) -> None:
        """Store the evidence of the tests that passed, at the settings that passed."""
        known = writer.ledger.facts("evidence", self._case.engine, material=self._case.material)
        passed = {check.name for check in self._outcome.checks if check.passed}
        for evidence in self._outcome.evidence:
            if evidence.test not in passed:
                continue
            scope = self._material_scope.model_copy(update={"task": None, "version": self._case.version})
            where = ""
            if "material" not in evidence.conditions:
                scope = scope.model_copy(update={"material": None})
            elif evidence.volumes:
                volumes = dict.fromkeys(f"{volume:.4g}" for volume in evidence.volumes)
                where = f" at {' to '.join(volumes)} Å^3 an atom"
            writer.store_fact(
                next((fact for fact in known if fact.proof and _is_same_test(fact.proof, evidence)), None),
                topic="evidence",
                text=f"The {evidence.test} test passed for {self._title}{where}: {evidence.summary}.",
                scope=scope,
                significance="It stands in for the same test under the same conditions.",
                proof=evidence,
                **self._fact_fields(writer),
            )

    def _write_measurements(self, writer: RunWriter) -> None:
        """Store what the run has measured. A run that did not pass has measured it just as well."""
        case = self._case
        store = partial(writer.store_fact, context=self._title, provenance=self._provenance(writer))
        files = self._request.theory.pseudopotentials
        store_cutoff_steps(writer.ledger, store, case.engine, case.version, files, self._findings.cutoff_steps)
        if self._findings.crystal:
            fact = store_crystal(writer.ledger, store, case.engine, case.material, self._findings.crystal)
            expectation = self._recall.forecast.expectation
            score_transfer(writer.ledger, expectation, fact, writer.reason, self._off, saved_share=self._saved_share)

    def _needed_by_children(self, writer: RunWriter) -> Parameters:
        """Return the accuracy that a child run has forced on this one, or on the last, so that the next starts there.

        The guardrail is the child's alone, and its scope need not cover this material.
        """
        earlier = (self._recall.earlier, self._recall.raised_by_children)
        rules = {FOLLOWS_CHILD, *(fact.id for fact in earlier if fact)}
        settings = writer.result.settings
        return {
            change.parameter: settings[change.parameter]
            for change in changes_in(self._attempts)
            if change.rule in rules and change.parameter_class == "accuracy" and change.parameter in settings
        }

    def _recorded_result(self, writer: RunWriter) -> RecordedResult:
        physics = own_physics(self._request.material, self._task_on_engine.model_part(self._request.pins))
        return RecordedResult(
            case=self._case.model_copy(update={"builds_on": ()}),
            values=writer.result.values,
            structure=Path(writer.result.files["structure"]).read_text(),
            settings=writer.result.settings,
            pinned_model=physics | self._request.input_identities | self._outcome.specific_to,
            best_start=self._needed_by_children(writer) | self._outcome.best_start,
            transferable=self._outcome.transferable,
            geometry=self._outcome.geometry,
        )

    def _write_result(self, writer: RunWriter) -> Fact:
        """Store the result as a new version of one that it agrees with, or else beside those that it contradicts."""
        finding = self._recorded_result(writer)
        of_material = writer.ledger.results(self._case.engine, material=self._case.material)
        for sentence in disagreements(finding, of_material, self._task_on_engine.engine.parameters):
            writer.warn(sentence)

        agreeing = []
        rivals = []
        for fact in of_material:
            if (
                fact.scope == self._material_scope
                and fact.finding
                and fact.finding.pinned_model == finding.pinned_model
            ):
                if names := differing_values(finding, fact.finding):
                    rivals.append((fact, names))
                else:
                    agreeing.append(fact)
        values = ", ".join(f"{name} {value}" for name, value in headline(finding.values).items())
        stored = writer.store_fact(
            agreeing[0] if agreeing else None,
            topic="result",
            text=f"{self._title} ({writer.result.theory.method}): {values}.",
            scope=self._material_scope,
            next_action="Start from it; never report it in place of a calculation.",
            finding=finding,
            **self._fact_fields(writer),
        )
        for rival, names in rivals:
            if stored.version == 1 or rival.id in stored.contradicts:
                flag(writer.ledger, stored, rival)
                writer.warn(
                    f"It disagrees in {' and '.join(names)} with an earlier result: {rival.text} Both are kept; "
                    f"compare them, and retire {rival.id} or {stored.id}."
                )
        return stored

    def _write_warnings(self, writer: RunWriter) -> None:
        """Store a warning for each fault that was not repaired."""
        changes = changes_in(self._attempts)
        pins = "".join(f", with {name}={value}" for name, value in self._request.pins.items())
        known = writer.ledger.facts("warning", self._case.engine, material=self._case.material)
        for diagnosis in self._last.diagnoses:
            symptom = diagnosis.symptom
            if self._task_on_engine.symptoms[symptom].awaits_approval:
                continue  # It is a question to the user, and no failure of the material.
            writer.store_fact(
                next((fact for fact in known if fact.symptom == symptom and fact.scope == self._material_scope), None),
                topic="warning",
                text=f"Not repaired in {self._title}{pins}: {explain(self._task_on_engine, diagnosis)}.",
                scope=self._material_scope,
                significance=f"The run ended {writer.result.status}.",
                next_action=self._last.plan.beyond_repair.get(symptom, ""),
                symptom=symptom,
                reached=self._reached(),
                tried=tuple(dict.fromkeys(change.parameter for change in changes if change.rule == symptom)),
                **self._fact_fields(writer),
            )

    def _reached(self) -> Parameters:
        """Return the values that this and earlier tries have repaired. Under a pin, they may only make up for it."""
        if self._attempts[0].plan.held:
            return {}
        earlier_tries = {warning.id for warning in self._recall.warnings}
        names = [change.parameter for change in self._attempts[0].plan.changes if change.rule in earlier_tries]
        names += [change.parameter for change in changes_in(self._attempts[1:])]
        settings = self._last.plan.settings
        # A solver fix has had no control, so it is not handed on.
        keywords = self._task_on_engine.engine.parameters
        of_solver = {name for name, keyword in keywords.items() if keyword.parameter_class == "solver"}
        return {name: settings[name] for name in names if name in settings and name not in of_solver}

    def _family_skill(self, writer: RunWriter) -> Skill | None:
        for skill in writer.ledger.skills(self._case.engine):
            if skill.scope.model_copy(update={"excluded": ()}) == self._family_scope:
                return skill
        return None

    def _failure_modes(self, old: Skill | None) -> tuple[str, ...]:
        known = old.failure_modes if old else ()
        return tuple(dict.fromkeys([*known, *symptoms_in(self._attempts)]))

    def _narrow_skill(self, writer: RunWriter) -> None:
        """Take this material out of its family's skill."""
        old = self._family_skill(writer)
        if old is None:
            return
        material = self._case.material
        scope = old.scope.model_copy(update={"excluded": tuple(sorted({*old.scope.excluded, material}))})
        reason = f"narrowed: {material} was partial"
        writer.ledger.revise(old, reason, scope=scope, failure_modes=self._failure_modes(old))

    def _refine_skill(self, writer: RunWriter, stored_result: Fact) -> None:
        """Register the family's skill, or refine it by this success."""
        material = self._case.material
        task = self._task_on_engine.task
        old = self._family_skill(writer)
        excluded = set(old.scope.excluded) - {material} if old else set()
        sources = old.sources if old else {}
        fields = {
            "scope": self._family_scope.model_copy(update={"excluded": tuple(sorted(excluded))}),
            "parameters": self._typical_start(stored_result),
            "validation": tuple(check.name for check in self._outcome.checks),
            "failure_modes": self._failure_modes(old),
            "sources": sources | {material: writer.run_id},
            "provenance": self._provenance(writer),
            "tier": "semantic",
        }
        if old:
            writer.ledger.revise(old, f"refined by {material}", **fields)
            return
        prerequisites = [f"the {self._case.engine} engine"]
        if task.builds_on and task.name != "relax":
            prerequisites.append("a relaxed cell")
        fields |= {
            "id": new_id("skill"),
            "text": f"{task.goal}: {task.name} for {self._family_scope}.",
            "recipe": task.name,
            "steps": task.steps,
            "prerequisites": tuple(prerequisites),
        }
        writer.add(Skill.model_validate(fields))

    def _typical_start(self, stored_result: Fact) -> dict[str, float]:
        """Return the median, over the family's results, of each ratio that carries over to another material."""
        results = {fact.id: fact for fact in [*self._family_results, stored_result]}
        ratios: dict[str, list[float]] = {}
        for finding in earlier_results.findings_of(results.values()):
            if finding.pinned_model:
                continue
            for name, ratio in finding.transferable.items():
                # A ratio of 1 counts too, so that one odd material cannot throw the next one off.
                ratios.setdefault(name, [1]).append(ratio)
        return {name: round(median(values), 4) for name, values in ratios.items()}


def _is_same_test(old: Evidence, new: Evidence) -> bool:
    """A test at another volume is other evidence, and both are kept."""
    if old.test != new.test or old.conditions != new.conditions:
        return False
    if not (old.volumes and new.volumes):
        return True
    middle_volume = sum(new.volumes) / 2
    return covers(old, middle_volume)
