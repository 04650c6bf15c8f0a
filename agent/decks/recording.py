"""This module writes what decks have taught. A record's id follows from its content, so nothing is learned twice."""

from collections.abc import Sequence

from matlore.agent.decks.pairing import FIXED, NOT_FIXED, SLIPS, Changes, Pair
from matlore.agent.learning.rule_wording import rule_text
from matlore.checks.decks.examination import Examination
from matlore.checks.decks.guardrails import TASK, case_of
from matlore.engines.decks.model import Ending, Finding
from matlore.engines.readers import reader_of
from matlore.memory.ledger.log import Transaction
from matlore.memory.ledger.view import View
from matlore.memory.records import Fact, Guardrail, Justification, Protocol, Provenance, new_id
from matlore.records import Change, Value, digest
from matlore.redaction import shareable
from matlore.scope import Case, Scope

MOST_EVIDENCE = 20
ID_DIGITS = 10
VALUE_CHARACTERS = 60
# The last sentence of the fact about a failed run, by what is known of a later one.
ENDINGS = {
    NOT_FIXED: "No later run is known to have fixed it.",
    "unclear": "A later run passed, with {}. It cannot be told what the fix was.",
    "loosened": "A later run passed, with {}. That loosened the accuracy or a check, which is no fix.",
    FIXED: "A later run passed, with {}.",
}
# Facts that earlier versions have stored end in the second way.
UNFIXED_ENDINGS = (ENDINGS[NOT_FIXED], "No later run is known to have cured it.")


def in_words(changes: Changes) -> str:
    """Return the changes between two runs as a phrase, such as "mixing_beta 0.7 → 0.3"."""
    phrases = []
    for name, change in changes.items():
        old = _shown(change.old)
        new = _shown(change.new)
        phrases.append(f"a change of {name}" if old == new else f"{name} {old} → {new}")
    return ", ".join(phrases) or "no other value of any keyword"


class Recorder:
    """Writes facts and guardrails about decks. `learned` lists the ids of those that are new knowledge."""

    def __init__(self, ledger: Transaction, reason: str, run_id: str | None = None) -> None:
        self._ledger = ledger
        self._reason = reason
        self._run_id = run_id
        self.learned: list[str] = []

    @property
    def view(self) -> View:
        """The memory as it stands, with what this recorder has written."""
        return self._ledger

    def good_run(self, run: Examination, name: str) -> str:
        """Store that a run ended well, with its energy and its settings. Return the fact's id."""
        setup = run.require_setup()
        ending = _ending_of(run)
        case = case_of(run)
        kind = "run" if setup.kind in (None, "other") else setup.kind
        text = f"The {kind} of {case.material} on {case.engine} ended with no fault found"
        if ending.energy_ev is not None and run.atoms and setup.electrons:
            text += f", at {ending.energy_ev:.6f} eV for {len(run.atoms)} atoms"
        keywords = [*reader_of(case.engine).rules.energy, "kpts"]
        if used := " ".join(f"{key}={setup.settings[key]}" for key in keywords if key in setup.settings):
            text += f", with {used}"
        return self._store_history(ending.digest, case, f"{text}.", [name])

    def failure(self, pair: Pair, names: Sequence[str]) -> list[str]:
        """Store a failed run, and a candidate guardrail for what fixed it. Return the records' ids.

        `names` are those of the failed run, and of the one that passed.
        """
        case = case_of(pair.failed)
        failure = pair.failure
        key = pair.witness or _ending_of(pair.failed).digest
        ending = ENDINGS[pair.outcome].format(in_words(pair.changes))
        text = f"A run of {case.material} on {case.engine} went wrong. {failure.message} {ending}"
        record_ids = [self._store_history([key, "failure"], case, text, names, failure)]
        if pair.outcome != FIXED or failure.symptom in SLIPS:
            return record_ids

        rules = reader_of(case.engine).rules
        keywords = rules.parameters.keys() if case.engine == "lammps" else rules.known.keys()
        for name, (old, new) in pair.changes.items():
            if new is None or name == "kpts" or name not in keywords:
                continue
            change = Change(
                parameter=name,
                old=old,
                new=new,
                parameter_class=rules.class_of(name),
                reason=shareable(failure.message.rstrip(".")),
                rule=failure.symptom,
            )
            record_ids.append(self.guardrail(case, change, f"{names[0]} ({key[:8]})", is_validated=False))
        return record_ids

    def guardrail(
        self,
        case: Case,
        change: Change,
        source: str,
        *,
        is_validated: bool,
        attempts: tuple[int, int] = (1, 2),
        control: str | None = None,
    ) -> str:
        """Store a guardrail, or add to its evidence, and return its id. One that a person has retired stays so.

        The last word of `source` tells one run from another. `attempts` are the failing one and the passing one.
        """
        scope = _first_scope(case, change.parameter)
        failing_attempt, passing_attempt = attempts
        evidence = Justification(
            run=source,
            material=case.material,
            family=case.family,
            failing_attempt=failing_attempt,
            passing_attempt=passing_attempt,
            failure=change.reason,
            control=control,
        )
        rule_id = f"g-{digest([scope.model_dump(exclude_defaults=True), change.parameter, change.new], ID_DIGITS)}"
        old = self._ledger.some([rule_id]).get(rule_id)
        if not isinstance(old, Guardrail):
            rule = Guardrail(
                id=rule_id,
                text=rule_text(change, scope, [evidence]),
                scope=scope,
                provenance=self._provenance(case, is_validated=is_validated),
                symptom=change.rule,
                change=change,
                evidence=(evidence,),
            )
            self._ledger.add(rule, self._reason)
            self.learned.append(rule_id)
        elif _takes_evidence(old, source):
            self._ledger.revise(old, f"seen again, on {case.material}", evidence=(*old.evidence, evidence))
            self.learned.append(rule_id)
        if is_validated:
            self.validate(rule_id, case, control)
        return rule_id

    def validate(self, rule_id: str, case: Case, control: str | None) -> None:
        """Make a candidate a guardrail, as a run of ours has passed with it, and so has its control."""
        rule = self._ledger.some([rule_id]).get(rule_id)
        if not isinstance(rule, Guardrail) or rule.status != "active" or rule.provenance.validation == "validated":
            return
        evidence = rule.evidence
        if control and evidence and not any(seen.control for seen in evidence):
            control_with_source = f"{control}, for {case.material} in run {self._run_id}"
            evidence = (evidence[0].model_copy(update={"control": control_with_source}), *evidence[1:])
        provenance = rule.provenance.model_copy(update={"validation": "validated"})
        self._ledger.revise(rule, f"validated by run {self._run_id}", provenance=provenance, evidence=evidence)
        if rule.id not in self.learned:
            self.learned.append(rule.id)

    def protocol(self, protocol: Protocol, case: Case, names: Sequence[str]) -> Fact:
        """Store the settings that these old runs shared as a protocol, and return its fact."""
        used = " ".join(f"{keyword}={value}" for keyword, value in protocol.settings.items())
        text = (
            f"The protocol {protocol.name} has what {len(names)} old runs on {case.engine} {case.version} shared: "
            f"{used}. None of it was tested."
        )
        fact = Fact(
            id=f"f-{digest(protocol.name, ID_DIGITS)}",
            topic="protocol",
            text=text,
            scope=Scope(engine=case.engine),
            provenance=self._provenance(case, is_validated=False),
            protocol=protocol,
            evidence=tuple(names[:MOST_EVIDENCE]),
        )
        self.add_if_new(fact)
        return fact

    def add_if_new(self, fact: Fact) -> None:
        """Store a fact whose id follows from its content, unless it is there already."""
        if not self._ledger.some([fact.id]):
            self._ledger.add(fact, self._reason)
            self.learned.append(fact.id)

    def measurement(self, old: Fact | None, *, case: Case, source: str, **fields: object) -> Fact:
        """Store a fact with these fields, or revise `old` unless it has them or the runs of `source` already.

        The last word of `source` tells one set of runs from another.
        """
        if old is None:
            provenance = self._provenance(case, is_validated=True)
            fact = Fact.model_validate(
                {"id": new_id("fact"), "evidence": (source,), "provenance": provenance, **fields}
            )
            self.add_if_new(fact)
            return fact
        has_source = any(seen.split()[-1:] == source.split()[-1:] for seen in old.evidence)
        if has_source or all(getattr(old, name) == value for name, value in fields.items()):
            return old
        self.learned.append(old.id)
        return self._ledger.revise(old, self._reason, evidence=(*old.evidence, source)[-MOST_EVIDENCE:], **fields)

    def _provenance(self, case: Case, *, is_validated: bool) -> Provenance:
        return Provenance(
            author="matlore",
            task=TASK,
            run=self._run_id,
            engine_version=case.version or None,
            validation="validated" if is_validated else "unverified",
        )

    def _store_history(
        self, key: object, case: Case, text: str, names: Sequence[str], failure: Finding | None = None
    ) -> str:
        """Store how a run ended. A fact that knew of no fix is brought up to date once a later run shows one."""
        fact = Fact(
            id=f"f-{digest(key, ID_DIGITS)}",
            topic="history",
            text=shareable(text),
            scope=Scope(task=TASK, engine=case.engine, material=case.material),
            provenance=self._provenance(case, is_validated=True),
            evidence=tuple(names),
            symptom=failure.symptom if failure else None,
            next_action=shareable(failure.fix) if failure else "",
        )
        old = self._ledger.some([fact.id]).get(fact.id)
        if old is None:
            self._ledger.add(fact, self._reason)
            self.learned.append(fact.id)
        elif old.version == 1 and old.text.endswith(UNFIXED_ENDINGS) and not text.endswith(UNFIXED_ENDINGS):
            self._ledger.revise(old, self._reason, text=fact.text, evidence=fact.evidence)
            self.learned.append(fact.id)
        return fact.id


def _shown(value: Value | None) -> str:
    return "unset" if value is None else str(value)[:VALUE_CHARACTERS]


def _ending_of(run: Examination) -> Ending:
    if run.ending is None:
        raise ValueError(f"{run.path} has no outputs to learn from.")
    return run.ending


def _takes_evidence(rule: Guardrail, source: str) -> bool:
    """Tell whether the rule is in force, has room for more evidence, and does not name this run yet."""
    known_runs = {seen.run.split()[-1] for seen in rule.evidence}
    return rule.status == "active" and len(rule.evidence) < MOST_EVIDENCE and source.split()[-1] not in known_runs


def _first_scope(case: Case, name: str) -> Scope:
    """Return the scope in which a recipe's lesson about this parameter would start."""
    parameter = reader_of(case.engine).rules.parameters.get(name)
    belongs_to = parameter.belongs_to if parameter else "family"
    scope = Scope(task=TASK, engine=case.engine)
    if belongs_to == "pseudopotential" and case.pseudopotentials:
        return scope.model_copy(update={"pseudopotentials": case.pseudopotentials})
    if belongs_to == "material" or not case.elements:
        return scope.model_copy(update={"material": case.material})
    if belongs_to != "family" or case.family == "unknown":
        return scope.model_copy(update={"elements": case.elements})
    pins = {}
    if name == "timestep" and "units" in case.pins:  # A time step means nothing without its units.
        pins["units"] = case.pins["units"]
    return scope.model_copy(update={"family": case.family, "metallic": case.metallic is not False, "pins": pins})
