"""The multi-round evaluation, as one Prefect flow for every suite of calculations."""

import base64
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from prefect import flow
from prefect.artifacts import create_image_artifact, create_markdown_artifact
from prefect.events import emit_event
from prefect.logging import get_run_logger
from pydantic import Field

from matlore.agent.request import consent_if
from matlore.agent.result import Result
from matlore.evaluation.design import MAX_ROUNDS, Design, make_design
from matlore.evaluation.grading import Arm, Round
from matlore.evaluation.presentation import ARM_NAMES, plot
from matlore.evaluation.regression import regression
from matlore.evaluation.rounds import Evaluation, Report, open_evaluation
from matlore.flows.artifact import evaluation_markdown
from matlore.flows.batch import run_connected
from matlore.flows.calculation import step
from matlore.sandbox.choice import choose_sandbox
from matlore.settings import load_settings

REGRESSED = "matlore.evaluation.regressed"
PLOT = "rounds.png"


@dataclass(frozen=True)
class Watcher:
    """A command that runs the flow itself has already checked the design, and shows the progress."""

    design: Design | None = None
    on_result: Callable[[Result], None] = lambda _: None
    on_round: Callable[[Round], None] = lambda _: None


WATCHER: ContextVar[Watcher] = ContextVar("watcher")


def _publish(ongoing: Evaluation) -> None:
    fall = regression(ongoing.settings, ongoing.report)
    report = ongoing.report.model_copy(update={"regression": fall})
    create_markdown_artifact(evaluation_markdown(report), key="evaluation", description=report.design.suite.name)
    image = base64.b64encode((ongoing.folder / PLOT).read_bytes()).decode()
    create_image_artifact(f"data:image/png;base64,{image}", key="learning-curves")
    if fall:
        get_run_logger().warning("\n".join(fall))
        suite = report.design.suite.name
        resource = {"prefect.resource.id": f"matlore.evaluation.{report.evaluation}", "prefect.resource.name": suite}
        emit_event(REGRESSED, resource, payload={"suite": suite, "evaluation": report.evaluation, "findings": fall})
    ongoing.save(regression=fall, finished=True)


@flow(name="matlore evaluation", flow_run_name="evaluate {suite}", persist_result=False, retries=0)
def evaluation(
    suite: str,
    cases: list[str] | None = None,
    engine: str | None = None,
    model: str | None = None,
    arms: list[Arm] | None = None,
    rounds: Annotated[int, Field(ge=1, le=MAX_ROUNDS)] = 2,
    snapshot: str | None = None,
    restart: bool = False,
    yes: bool = False,
) -> Report:
    """Takes a suite through several rounds on a scratch memory, and compares it with the last evaluation.

    Args:
        suite: sol27lc, emt-metals, a suite in the home's suites folder, or a path.
        cases: Only these. By default, all.
        engine: By default, the suite's own.
        model: Leave it empty: no task uses a language model.
        arms: memory, and the controls none and fixed. By default, memory.
        rounds: How often the memory arm takes the suite.
        snapshot: Start from a copy of this snapshot of the lab's memory, or of now. By default, from nothing.
        restart: Begin anew, even if the same evaluation was interrupted.
        yes: Consent to downloading the engine.
    """
    settings, watcher = load_settings(), WATCHER.get(Watcher())
    design = watcher.design or make_design(
        settings,
        suite,
        cases=cases or [],
        engine=engine or None,
        model=model,
        arms=arms or [],
        rounds=rounds,
        snapshot=snapshot or None,
        consent=consent_if(yes),
    )
    with open_evaluation(settings, design, resume=not restart) as ongoing:
        sandbox = choose_sandbox(settings)
        for arm, number in ongoing.steps:
            label = f"round {number}" if arm == "memory" else ARM_NAMES[arm]
            run_cases = partial(run_connected, sandbox=sandbox, on_progress=watcher.on_result, prefix=f"{label}: ")
            watcher.on_round(ongoing.run_round(arm, number, run_cases))
            plot(ongoing.report.rounds, ongoing.folder / PLOT)
        step("report", "compare with the last evaluation, and report", partial(_publish, ongoing))
        return ongoing.report
