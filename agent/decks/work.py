"""This module supplies a deck's part of the loop. A deck is a person's own input for an engine.

Only solver settings are changed, and only on a copy. Any other change is proposed in a warning.
"""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import cast

from pydantic import RootModel

from matlore.agent.attempts import Attempt, AttemptPlan, Repair, changes_in
from matlore.agent.context import RunContext
from matlore.agent.decks import conclusion, controls
from matlore.agent.decks.attempts import DeckAttempt, DeckJobs, DeckOutcome
from matlore.agent.decks.request import DECK_HASH, DeckRequest
from matlore.agent.decks.stored_copy import hash_of_folder
from matlore.agent.decks.update import DeckUpdate
from matlore.agent.finished_jobs import Costs
from matlore.agent.learning.lessons import ControlRun, Lesson
from matlore.agent.result import LabFact
from matlore.agent.work import Conclusion, KindOfWork
from matlore.checks.decks.examination import Examination, examine
from matlore.checks.decks.guardrails import apply_guardrails, case_of, load_guardrails
from matlore.checks.decks.remedies import current_value, edits_by_file, offer_remedies, set_keywords, write_edits
from matlore.engines.decks.model import CalculationFiles, Finding
from matlore.engines.readers import reader_of
from matlore.engines.registry import open_engine
from matlore.memory.records import Guardrail, Retrieved, is_unverified
from matlore.records import Change, Diagnosis, Value
from matlore.whole_files import write_whole


class DeckRecall(RootModel[list[Guardrail]]):
    """The guardrails that object to something in the deck."""

    @property
    def retrieved(self) -> list[Retrieved]:
        """Return each guardrail as a result lists it."""
        return [Retrieved(id=rule.id, version=rule.version, by="scope") for rule in self.root]

    @property
    def facts(self) -> list[LabFact]:
        """Return nothing, as people's facts are not searched for a deck."""
        return []


class DeckWork(KindOfWork[DeckRecall, AttemptPlan, DeckOutcome]):
    """A person's own deck. A plan's settings are only those keywords that matlore has changed."""

    recall_type = DeckRecall
    recall_file = "guardrails.json"

    def __init__(self, context: RunContext) -> None:
        super().__init__(context)
        self._request = cast(DeckRequest, context.request)
        self._rules = reader_of(self._request.engine).rules
        self._control_runs: dict[tuple[str, Value], Examination] = {}

    @property
    def _copy(self) -> Path:
        """Return the folder of the copy that is edited and run."""
        return self.context.folder / "deck"

    @cached_property
    def _jobs(self) -> DeckJobs:
        engine = open_engine(self._request.engine, self.context.lab.settings)
        return DeckJobs(engine, self._request.deck, self.context)

    @cached_property
    def _as_given(self) -> Examination:
        """Return the deck before any edit, with what the guardrails find in it."""
        return self._examine(self._request.folder, self.recall.root)

    @property
    def costs(self) -> Costs:
        """Return what the attempts and the controls have cost so far."""
        return self._jobs.costs

    def search_memory(self) -> DeckRecall:
        """Return the guardrails that object to something in the deck."""
        guardrails = load_guardrails(self.context.lab.settings)
        objecting = {finding.rule for finding in self._examine(self._request.folder, guardrails).findings}
        return DeckRecall([rule for rule in guardrails if rule.id in objecting])

    def first_plan(self) -> AttemptPlan:
        """Return the edits that the guardrails ask for."""
        changes = self._changes_offered(self._as_given)
        # Neither a control nor a person has vouched for these.
        undecided = [rule for rule in self.recall.root if not rule.provenance.is_a_persons_decision]
        unproven = [rule.id for rule in undecided if is_unverified(rule)]
        settings = {change.parameter: change.new for change in changes}
        return AttemptPlan(settings=settings, changes=changes, unproven_rules=frozenset(unproven))

    def run(self, plan: AttemptPlan, earlier: Sequence[DeckAttempt]) -> DeckAttempt:
        """Edit the copy, and run it unless it has an error that would stop the engine."""
        if earlier:
            before = earlier[-1].outcome.examined
        else:
            shutil.copytree(self._request.folder, self._copy, dirs_exist_ok=True)
            before = self._examine(self._copy, self.recall.root)
        write_edits(edits_by_file(finding for finding in before.findings if finding.change))

        job = f"attempt-{plan.number}"
        examined = self._examine(self._copy, [])
        if not any(self._stops_engine(finding) for finding in examined.findings):
            examined = self._jobs.run(job, self._copy)
        tried = {(change.parameter, change.new) for change in [*changes_in(earlier), *plan.changes]}
        offer_remedies(examined, tried)

        ended = self._jobs.exits.get(job)
        return Attempt(
            plan,
            DeckOutcome(examined, ended),
            diagnoses=[Diagnosis(symptom=finding.symptom, message=finding.message) for finding in examined.findings],
            jobs=[job] if ended else [],
            has_passed=bool(examined.is_converged) and not examined.findings,
        )

    def repairs(self, attempts: Sequence[DeckAttempt]) -> Iterator[Repair]:
        """Offer the next remedy for the last run's failure, if there is one."""
        if changes := self._changes_offered(attempts[-1].outcome.examined):
            yield Repair(changes)

    def needs_control(self, change: Change) -> bool:
        """Tell whether it is more than a higher limit of steps, which only lets the same relaxation go on."""
        keyword = self._rules.companions.get(change.parameter, change.parameter)
        return keyword != self._rules.keyword_for("relax_steps")

    def run_control(self, attempts: Sequence[DeckAttempt], change: Change) -> ControlRun | None:
        """Repeat the whole deck by another path."""
        return controls.run_control(attempts, change, self._run_with)

    def preview(self, plan: AttemptPlan) -> Conclusion:
        """Return the faults of the deck that a run would not mend."""
        faults = [conclusion.in_words(finding) for finding in self._as_given.findings if not finding.change]
        return Conclusion(faults=faults, guardrails_applied=[change.rule for change in plan.changes])

    def conclude(self, attempts: Sequence[DeckAttempt], lessons: Sequence[Lesson]) -> Conclusion:
        """Return the energy of the last run, and all that is still wrong with the deck."""
        write_whole(self.context.folder / DECK_HASH, hash_of_folder(self._copy).encode())
        sandbox = self.context.result.sandbox
        return conclusion.conclude(self._request, self._as_given, attempts, lessons, self._copy, sandbox)

    def memory_update(self, attempts: Sequence[DeckAttempt]) -> DeckUpdate:
        """Return what writes the run's guardrails, and the fact of how it ended."""
        case = case_of(self._as_given).model_copy(update={"version": self._request.theory.version})
        return DeckUpdate(case, attempts)

    def _examine(self, folder: Path, guardrails: Sequence[Guardrail]) -> Examination:
        examined = examine(CalculationFiles(self._request.engine, folder / self._request.deck), [])
        if guardrails:
            apply_guardrails(examined, guardrails)
        return examined

    def _changes_offered(self, examined: Examination) -> tuple[Change, ...]:
        """Return the changes of those findings that come with an edit."""
        changes = []
        for finding in examined.findings:
            if finding.change and examined.deck:
                name, value = finding.change
                change = Change(
                    parameter=name,
                    old=current_value(examined.deck, name),
                    new=value,
                    parameter_class=self._rules.class_of(name),
                    reason=finding.message.rstrip("."),
                    rule=finding.rule or finding.symptom,
                )
                changes.append(change)
        return tuple(changes)

    def _stops_engine(self, finding: Finding) -> bool:
        if finding.severity != "error" and finding.symptom != "wrong_units":
            return False
        if finding.symptom in ("bad_keyword", "bad_value"):
            # Another version of the engine may know other keywords, and then has the last word.
            return self._rules.is_for(self._request.theory.version)
        return True

    def _run_with(self, name: str, value: Value) -> Examination:
        """Run the deck as it now stands, with one keyword at another value. Two lessons may share such a run."""
        if (name, value) not in self._control_runs:
            with tempfile.TemporaryDirectory(dir=self.context.folder) as scratch:
                inputs = shutil.copytree(self._copy, Path(scratch, "deck"))
                set_keywords(self._request.engine, inputs / self._request.deck, {name: value})
                job = f"control-{len(self._control_runs) + 1}"
                self._control_runs[name, value] = self._jobs.run(job, inputs)
        return self._control_runs[name, value]
