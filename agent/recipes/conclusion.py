"""This module turns a recipe's attempts into its status, its values and its files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from matlore.agent.context import RunContext
from matlore.agent.plots import keep_data
from matlore.agent.recipes.act import RecipeAttempt
from matlore.agent.recipes.plan import RecipePlan, review_plan
from matlore.agent.recipes.repairs import explain
from matlore.agent.recipes.retrieve import FACTS_SHOWN, RecipeRecall
from matlore.agent.request import Request
from matlore.agent.result import Status
from matlore.agent.task_on_engine import TaskOnEngine
from matlore.agent.work import Conclusion
from matlore.records import digest
from matlore.settings import Site
from matlore.structure import Structure
from matlore.tasks.contract import Outcome, Task
from matlore.tasks.structures.output import write_structure_files

NO_ISOLATION = "The jobs ran as plain processes, without isolation, on inputs that matlore itself wrote."


def preview(task_on_engine: TaskOnEngine, request: Request, recall: RecipeRecall, plan: RecipePlan) -> Conclusion:
    """Return what a dry run says: the first settings, what they leave out, and the material's earlier failures."""
    review = review_plan(task_on_engine, request, plan)
    needing_approval = [f"It would end needs_approval, as {diagnosis.message}." for diagnosis in review.diagnoses]
    return Conclusion(
        faults=[*needing_approval, *review.caveats],
        caveats=[f"{fact.text} [{fact.id}]" for fact in recall.warnings],
        notes=_notes_on_memory(recall),
        settings=plan.settings,
        fingerprint=_fingerprint(task_on_engine, plan),
        guardrails_applied=_guardrails_applied(recall, plan),
        reused=_reused(recall, plan),
    )


def conclude(
    context: RunContext,
    task_on_engine: TaskOnEngine,
    request: Request,
    recall: RecipeRecall,
    attempts: Sequence[RecipeAttempt],
) -> Conclusion:
    """Return what the last attempt found, and write its files. No job's exit code decides anything here."""
    first_plan = attempts[0].plan
    last = attempts[-1]
    outcome = last.outcome
    if not outcome.used_start:
        recall = replace(recall, start=None)

    caveats = []
    if outcome.values:
        caveats += outcome.caveats
        caveats += task_on_engine.engine.caveats(request.material.elements, last.plan.settings)
    if context.result.sandbox in ("process", "slurm"):
        caveats.append(_where_it_ran(context.lab.settings.site_of(request.engine)))
    spared_tests = [check.remembered for check in outcome.checks if check.remembered]
    return Conclusion(
        status=_status(last),
        values=outcome.values,
        faults=_faults(task_on_engine, last),
        caveats=caveats,
        notes=[*dict.fromkeys(outcome.notes), *_notes_on_memory(recall)],
        conditions=list(dict.fromkeys(outcome.conditions)),
        checks=outcome.checks,
        settings=last.plan.settings,
        fingerprint=_fingerprint(task_on_engine, last.plan),
        crystal=Structure.of(outcome.structure) if outcome.values and outcome.structure else None,
        defect_site=outcome.defect_site,
        geometry=outcome.geometry if outcome.values else None,
        files=_write_files(task_on_engine.task, outcome, context.folder),
        plotting_task=task_on_engine.task,
        guardrails_applied=_guardrails_applied(recall, first_plan),
        reused=[*_reused(recall, first_plan), *spared_tests],
    )


def _status(last: RecipeAttempt) -> Status:
    if last.outcome.values and not last.diagnoses:
        return "ok"
    if last.plan.awaits_approval:
        return "needs_approval"
    return "partial" if last.outcome.values else "failed"


def _faults(task_on_engine: TaskOnEngine, last: RecipeAttempt) -> list[str]:
    """Return, for each fault that is left, what it is and why it was not repaired."""
    sentences = []
    for diagnosis in last.diagnoses:
        advice = last.plan.beyond_repair.get(diagnosis.symptom, "")
        text = f"{explain(task_on_engine, diagnosis)}. {advice}".strip()
        sentences.append(text[0].upper() + text[1:])
    return sentences


def _fingerprint(task_on_engine: TaskOnEngine, plan: RecipePlan) -> str:
    """It is equal for different elements from one library. A result's `theory` has each file's own hash."""
    theory = plan.theory
    if theory.library:
        libraries = {theory.library}
    else:
        libraries = {file.split("@")[0][len(element) :] for element, file in theory.pseudopotentials.items()}
    settings = task_on_engine.affecting_result(plan.settings)
    return digest([theory.engine, theory.version, theory.method, sorted(libraries), settings])


def _guardrails_applied(recall: RecipeRecall, first_plan: RecipePlan) -> list[str]:
    rules = {change.rule for change in first_plan.changes}
    return [guardrail.id for guardrail in recall.guardrails if guardrail.id in rules]


def _reused(recall: RecipeRecall, first_plan: RecipePlan) -> list[str]:
    """Return the ids of the other records that changed the first plan, or gave the starting geometry."""
    rules = {change.rule for change in first_plan.changes}
    offered = [record.id for record in (recall.earlier, recall.raised_by_children, recall.skill) if record]
    offered += [value.record.id for value in recall.from_other_engines]
    reused = [record_id for record_id in dict.fromkeys(offered) if record_id in rules]
    if recall.start:
        reused.append(recall.start.id)
    return reused


def _notes_on_memory(recall: RecipeRecall) -> list[str]:
    notes = []
    if recall.start:
        notes.append(f"Its relaxation started from the earlier {recall.start.context} [{recall.start.id}].")
    notes += recall.outvoted
    not_shown = len(recall.notes) - FACTS_SHOWN
    if not_shown > 0:
        notes.append(
            f"{not_shown} more of the lab's facts bear on this run, less closely. `matlore memory search` finds them."
        )
    return notes


def _where_it_ran(site: Site) -> str:
    if not site.is_outside:
        return NO_ISOLATION
    ways = []
    if site.scheduler:
        ways.append("through Slurm")
    if site.has_own_build:
        ways.append("on the site's own build")
    if site.modules:
        ways.append(f"with the modules {' '.join(site.modules)}")
    return f"The jobs ran outside the sandbox, {', '.join(ways)} (ranks {site.ranks}, threads {site.threads})."


def _write_files(task: Task, outcome: Outcome, folder: Path) -> dict[str, str]:
    """Write the final structure and the table, and return their paths by name."""
    if not (outcome.values and outcome.structure):
        return {}
    files = write_structure_files(outcome.structure, folder)
    if outcome.table:
        rows = [outcome.table.keys(), *zip(*outcome.table.values(), strict=True)]
        lines = [",".join(map(str, row)) + "\n" for row in rows]
        files["table"] = folder / f"{task.name}.csv"
        files["table"].write_text("".join(lines))
        if task.plot:
            keep_data(outcome, folder)
    return {name: str(path) for name, path in files.items()}
