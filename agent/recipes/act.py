"""This module calls a recipe. Every calculation that the recipe asks for is checked before it runs."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from matlore.agent.attempts import Attempt
from matlore.agent.jobs import Jobs
from matlore.agent.recipes.children import ChildRuns
from matlore.agent.recipes.plan import RecipePlan, review_plan
from matlore.agent.recipes.retrieve import RecipeRecall
from matlore.agent.request import Request
from matlore.agent.task_on_engine import TaskOnEngine
from matlore.engines.contract import Calculation, Output
from matlore.engines.symptoms import CalculationFailed
from matlore.errors import MatloreError, nearest
from matlore.tasks.contract import Calculate, Outcome, RecipeInput

RecipeAttempt = Attempt[RecipePlan, Outcome]

# With only these symptoms left, the numerical settings have still been shown to be good.
ABOUT_THE_PHYSICS = ("antiferromagnetism_untried", "other_spin_order_lower", "spin_orbit_missing")


def run_recipe(
    task_on_engine: TaskOnEngine,
    request: Request,
    recall: RecipeRecall,
    plan: RecipePlan,
    earlier: Sequence[RecipeAttempt],
    jobs: Jobs,
    children: ChildRuns,
    scout: Calculate | None = None,
) -> RecipeAttempt:
    """Run one attempt. No job runs at a level of theory that is known beforehand to need a person's approval."""
    children.begin_attempt()
    if needing_approval := review_plan(task_on_engine, request, plan).diagnoses:
        return _attempt(plan, Outcome(diagnoses=needing_approval), [])
    engine = task_on_engine.engine
    engines_choices: list[str] = []

    def calculate(calculations: Sequence[Calculation]) -> list[Output]:
        if request.material.form == "molecule" and "electrons" in engine.abilities:
            # The stress of its box means nothing, and pw.x has none with some settings that are made for molecules.
            calculations = [replace(calculation, is_energy_enough=True) for calculation in calculations]
        for calculation in calculations:
            _check_calculation(task_on_engine, plan, calculation)
            engines_choices.extend(engine.own_choices(calculation))
        return jobs.calculate(calculations)

    last = earlier[-1].outcome if earlier else Outcome()
    recipe_input = RecipeInput(
        material=request.material.named(recall.case.material),
        theory=plan.theory,
        parameters=engine.parameters,
        settings=plan.settings,
        evidence=[*last.evidence, *recall.evidence],
        inherited=plan.inherited,
        beyond_repair=frozenset(plan.beyond_repair),
        checkpoint=last.checkpoint,
        start=recall.geometry or request.start,
        abilities=engine.abilities,
        inputs={name: given.material for name, given in request.inputs.items()},
        forecast=recall.forecast.for_recipe,
        pinned=frozenset(plan.held),
        lab_structures=children.lab_structures,
        scout=scout,
        run_children=partial(children.run, plan),
    )
    jobs_before = len(jobs.asked_for)
    jobs.allowance = {name: int(plan.settings[name]) for name in task_on_engine.allowances if name in plan.settings}
    try:
        outcome = task_on_engine.task.recipe(recipe_input, calculate).checked()
    except CalculationFailed as failure:
        outcome = Outcome(diagnoses=[failure.diagnosis], evidence=last.evidence, checkpoint=last.checkpoint)
    _require_known_symptoms(task_on_engine, outcome)
    outcome.conditions.extend(dict.fromkeys(engines_choices))
    outcome = children.added_to(outcome)
    outcome = _with_omissions(task_on_engine, request, plan, outcome)
    return _attempt(plan, outcome, jobs.asked_for[jobs_before:])


def _attempt(plan: RecipePlan, outcome: Outcome, job_names: Sequence[str]) -> RecipeAttempt:
    has_numerical_fault = any(diagnosis.symptom not in ABOUT_THE_PHYSICS for diagnosis in outcome.diagnoses)
    has_passed = bool(outcome.values) and not has_numerical_fault
    return Attempt(plan, outcome, list(outcome.diagnoses), list(dict.fromkeys(job_names)), has_passed)


def _require_known_symptoms(task_on_engine: TaskOnEngine, outcome: Outcome) -> None:
    """Refuse a diagnosis whose symptom has no row, which is a slip in the recipe or the engine."""
    for diagnosis in outcome.diagnoses:
        if diagnosis.symptom not in task_on_engine.symptoms:
            raise MatloreError(
                f"{task_on_engine.task.name} found the symptom {diagnosis.symptom!r}, which no table has."
                f"{nearest(diagnosis.symptom, task_on_engine.symptoms)} "
                "Correct its name, or add a row for it to the symptoms of the recipe or of the engine."
            )


def _check_calculation(task_on_engine: TaskOnEngine, plan: RecipePlan, calculation: Calculation) -> None:
    """Refuse a bad value, or a change of a held parameter. Either is a fault of the recipe, and ends the run."""
    keywords = task_on_engine.engine.parameters
    for name, value in calculation.settings.items():
        keywords[name].parse(value)
    if calculation.is_test:
        return
    for name in plan.held.keys() & keywords.keys():
        if calculation.settings.get(name) != plan.settings.get(name):
            raise ValueError(f"the recipe changed {name}, which {plan.held[name]}")


def _with_omissions(task_on_engine: TaskOnEngine, request: Request, plan: RecipePlan, outcome: Outcome) -> Outcome:
    """Add what the level of theory left out. Some of that shows only in the band gap that was found."""
    if not outcome.values:
        return outcome
    gap = outcome.values.get("band_gap")
    review = review_plan(task_on_engine, request, plan, gap.value if gap else None)
    return replace(
        outcome,
        diagnoses=[*outcome.diagnoses, *review.diagnoses],
        caveats=[*outcome.caveats, *review.caveats],
        notes=[*outcome.notes, *review.notes],
    )
