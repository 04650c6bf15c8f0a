from dataclasses import replace

import pytest
from model_engine import ModelEngine

from matlore.agent.conclusion import blank_result
from matlore.agent.lab import Lab
from matlore.agent.request import Method, make_request
from matlore.agent.run import Run
from matlore.job import Exit
from matlore.memory.records import new_id
from matlore.settings import Settings
from matlore.tasks.eos import EOS
from matlore.tasks.structures import load_material

WITHOUT_PLOT = replace(EOS, plot=lambda *_: None)  # Drawing would be half of each test's time.


class ModelLab:
    """The five steps on the model engine, without Prefect or a sandbox."""

    def __init__(self):
        self.truths = {}
        self.engine = ModelEngine(self.truths)
        self.settings = {}

    def run(self, structure, protocol=None, **pins):
        lab, method = Lab(Settings(**self.settings)), Method(WITHOUT_PLOT, self.engine)
        self.engine.asked.clear()
        request = make_request(lab, method, structure, load_material(structure), method.parse_pins(pins), protocol)
        run_id = new_id("run")
        lab.runs.submit(
            [(request.model_dump(mode="json"), blank_result(request, run_id, None).model_dump(mode="json"))]
        )

        def run_jobs(jobs, on_end):
            for job, _ in jobs:
                on_end(job, Exit(code=0, cpu_seconds=1, wall_seconds=0))

        run = Run(lab, method, run_id, None, run_jobs, lambda _: None)
        run.retrieve()
        while not run.verdict.status:
            run.plan()
            run.act()
            run.reflect()
        return run.update()

    def guardrails(self, parameter):
        with Lab(Settings()).ledger.view() as view:
            return [rule for rule in view.guardrails("model") if rule.change.parameter == parameter]


@pytest.fixture
def lab(home):
    return ModelLab()
