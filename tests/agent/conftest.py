from dataclasses import replace

import pytest
from model_engine import ModelEngine, run_steps

from matlore.agent.lab import Lab
from matlore.agent.request import Method, make_request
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
        return run_steps(lab, method, request)

    def guardrails(self, parameter):
        with Lab(Settings()).ledger.view() as view:
            return [rule for rule in view.guardrails("model") if rule.change.parameter == parameter]


@pytest.fixture
def lab(home):
    return ModelLab()
