"""This module turns the memory's measurements into the start of a DFT run, and into predictions that the run tests."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ase.units import GPa

from matlore.agent.learning.costs import expected_rate
from matlore.agent.learning.cutoff_choice import Tolerance, choose_cutoff
from matlore.agent.learning.measurements import cutoff_errors, pseudopotential_facts
from matlore.agent.learning.neighbours import Estimate, Expectation, expect
from matlore.agent.learning.recognition import own_physics
from matlore.agent.request import Request
from matlore.agent.task_on_engine import TaskOnEngine
from matlore.engines.parameters import Parameter
from matlore.memory.ledger.view import View
from matlore.memory.records import Fact, Guardrail, Record
from matlore.records import Parameters, Value
from matlore.tasks.convergence.forecast import Forecast
from matlore.tasks.recipes.eos_sensitivity import STRESS_TOLERANCE
from matlore.tasks.relaxation.equilibrium import VOLUME_TOLERANCE

# The values of these follow from the stress. Any other recipe may need more than the size does, so it never starts
# from less than the usual settings.
MAY_START_CHEAPER = ("eos", "relax", "elastic", "magnetism")
LIKELY = 0.75  # A chance above this is acted on.
WORTH_A_LOOK = 0.3  # With this chance of a moment, it is looked for first.
RATES_READ = 100


@dataclass(frozen=True)
class PredictedValue:
    """A starting value that follows from measurements."""

    parameter: str
    value: Value
    record: str  # The id of the measurement that weighed most.
    reason: str


@dataclass(frozen=True)
class StartForecast:
    """What the memory's measurements say of a request. It is empty for a potential, and for an empty memory."""

    for_recipe: Forecast = field(default_factory=Forecast)
    expectation: Expectation = field(default_factory=Expectation)
    values: list[PredictedValue] = field(default_factory=list)
    # For a role, the value of its parameter that the crystal is expected to pass with.
    enough: Parameters = field(default_factory=dict)
    seconds_per_work: float | None = None
    rate_records: list[str] = field(default_factory=list)
    runs: dict[str, str] = field(default_factory=dict)  # For each record behind it, the run that last measured that.


def usual_settings(task_on_engine: TaskOnEngine, request: Request) -> Parameters:
    """Return the settings from which a run with no memory and no pins would start."""
    parameters = task_on_engine.parameters
    settings = {name: parameter.start for name, parameter in parameters.items() if parameter.start is not None}
    return settings | task_on_engine.engine.starting_values(request.elements, request.pins)


def _main_source(estimate: Estimate) -> str | None:
    return max(estimate.sources, key=estimate.sources.__getitem__, default=None)


class _Forecaster:
    def __init__(self, task_on_engine: TaskOnEngine, request: Request, expectation: Expectation) -> None:
        self.request = request
        self.material = request.material
        self.expectation = expectation
        self.usual = usual_settings(task_on_engine, request)
        # A protocol's settings serve other crystals too.
        self.may_be_cheaper = request.task in MAY_START_CHEAPER and not request.protocol
        self.values: list[PredictedValue] = []
        self.enough: Parameters = {}

    def choose_cutoff(self, forecast: Forecast, parameter: Parameter) -> None:
        known = forecast.cutoff_errors
        if not known:
            return
        usual = float(self.usual[parameter.name])
        usual_dual = float(self.usual.get("dual", 0))
        # A compound's usual dual may be below that of one of its files, at a higher cutoff than that file needs.
        dual = float(self.request.pins.get("dual", max(usual_dual, *(errors.dual for errors in known.values()))))
        share = STRESS_TOLERANCE if self.request.task == "eos" else VOLUME_TOLERANCE
        volume = forecast.volume or self.material.volume_per_atom
        tolerance = Tolerance.of(share, volume, self.expectation.modulus)
        if not self.may_be_cheaper:
            tolerance = Tolerance(0, tolerance.if_stiff_ev)
        cutoff = parameter.parse(choose_cutoff(forecast, self.material.symbols, parameter, usual, dual, tolerance))
        cutoff_ry = float(cutoff) * parameter.in_common_units
        if all(forecast.cutoff_error([element], cutoff_ry, dual) for element in known):
            self.enough["cutoff"] = cutoff
        if cutoff == usual:
            return
        at_usual = [forecast.cutoff_error([element], usual * parameter.in_common_units, dual) for element in known]
        worst = max(filter(None, at_usual), key=lambda expected: abs(expected.error_ev), default=None)
        record = worst.records[0] if worst else next(iter(known.values())).record
        if float(cutoff) < usual:
            reason = "its pseudopotentials' measured errors are small enough there for so stiff a crystal"
        else:
            stress_gpa = abs(worst.error_ev) / GPa / volume if worst else 0
            reason = f"at {usual:g} {parameter.unit}, one of its pseudopotentials is off by about {stress_gpa:.2g} GPa"
        self.values.append(PredictedValue(parameter.name, cutoff, record, reason))
        if float(cutoff) < usual and dual > usual_dual:
            self.values.append(PredictedValue("dual", int(dual), record, "its pseudopotentials were measured so"))

    def choose_mesh(self, parameter: Parameter) -> None:
        """A mesh that is too coarse costs one cheap job, and one too dense doubles the run. So lean coarse."""
        estimate = self.expectation.mesh_spacing
        record = _main_source(estimate) if estimate else None
        if not (estimate and record):
            return
        usual = float(self.usual[parameter.name])
        coarsest_likely = estimate.value * math.exp(estimate.spread) / parameter.in_common_units
        spacing = min(parameter.ladder, key=lambda value: abs(math.log(value / coarsest_likely)))
        gap = self.expectation.gap
        if spacing < usual:
            reason = "the crystals nearest to it in chemistry needed so dense a mesh"
        elif spacing > usual and self.may_be_cheaper and gap and gap.value >= LIKELY:
            # Only for an insulator does one denser mesh show the whole error. A metal's two may agree by chance.
            spacing = float(parameter.cheaper(usual) or usual)
            reason = "the crystals nearest to it in chemistry are insulators, for which a coarser mesh was enough"
        else:
            self.enough["mesh"] = usual
            return
        self.enough["mesh"] = spacing
        self.values.append(PredictedValue(parameter.name, spacing, record, reason))


def _estimates(expectation: Expectation) -> list[Estimate]:
    all_five = (expectation.volume, expectation.modulus, expectation.mesh_spacing, expectation.spin, expectation.gap)
    return [estimate for estimate in all_five if estimate]


def _last_runs(records: Iterable[Record]) -> dict[str, str]:
    return {record.id: record.provenance.run for record in records if record.provenance.run}


def make_forecast(
    view: View, task_on_engine: TaskOnEngine, request: Request, name: str, off: Collection[str]
) -> StartForecast:
    """Return what the measurements predict for a request. `name` is that by which the memory knows its material."""
    cutoff = task_on_engine.find("cutoff")
    mesh = task_on_engine.find("mesh")
    task = task_on_engine.task
    material = request.material
    finds_size = task.name == "eos" or "eos" in task.builds_on
    if not (cutoff and mesh and finds_size) or material.form != "crystal":
        return StartForecast()

    # A size or a stiffness that was measured with the usual physics is no guide under a pressure or with a U.
    has_own_physics = bool(own_physics(material, task_on_engine.model_part(request.pins)).keys() - {"nspin"})
    expectation = Expectation()
    if "starts" not in off and not has_own_physics:
        expectation = expect(view, material.named(name), off)
    files: dict[str, Fact] = {}
    if "evidence" not in off:
        files = pseudopotential_facts(view, request.engine, request.theory.version, request.theory.pseudopotentials)
    if task_on_engine.model_part(request.pins).keys() & task_on_engine.engine.parameters.keys() - {"nspin"}:
        files = {}  # They were measured with the files' own functional.
    for_recipe = Forecast(
        volume=expectation.volume.value if expectation.volume else None,
        volume_spread=expectation.volume.spread if expectation.volume else 1,
        modulus_gpa=expectation.modulus.value if expectation.modulus else None,
        is_spin_likely=bool(expectation.spin and expectation.spin.value >= WORTH_A_LOOK),
        cutoff_errors=cutoff_errors(files),
    )
    forecaster = _Forecaster(task_on_engine, request, expectation)
    forecaster.choose_cutoff(for_recipe, cutoff)
    forecaster.choose_mesh(mesh)

    crystals = [fact for fact in view.newest(Fact, "measurement", RATES_READ) if fact.scope.engine == request.engine]
    rate, rate_facts = expected_rate(crystals, material.elements) or (None, [])
    sources = view.some({record for estimate in _estimates(expectation) for record in estimate.sources})
    return StartForecast(
        for_recipe=for_recipe,
        expectation=expectation,
        values=forecaster.values,
        enough=forecaster.enough,
        seconds_per_work=rate,
        rate_records=[fact.id for fact in rate_facts[:3]],
        runs=_last_runs([*files.values(), *sources.values(), *rate_facts[:3]]),
    )


def _is_needless(rule: Guardrail, parameter: Parameter, forecast: StartForecast, request: Request) -> bool:
    elements = request.material.elements
    if parameter.role == "spin":
        spin = forecast.expectation.spin
        has_other_elements = not set(elements) <= set(rule.scope.elements)
        return bool(rule.scope.elements) and has_other_elements and not (spin and spin.value >= LIKELY)
    enough = forecast.enough.get(parameter.role or "")
    if enough is None or not parameter.is_tighter(rule.change.new, enough):
        return False
    if parameter.role != "cutoff":
        return True
    measured = forecast.for_recipe.cutoff_errors.keys()
    measured_files = {request.theory.pseudopotentials[element] for element in measured}
    return bool(measured_files & set(rule.scope.pseudopotentials)) or measured >= set(elements)


def needless_guardrails(
    forecast: StartForecast,
    guardrails: Sequence[Guardrail],
    parameters: Mapping[str, Parameter],
    request: Request,
    name: str,
) -> dict[str, str]:
    """Return a sentence, by id, for each rule that would make this crystal pay for what only another one needed.

    A rule that a person wrote or approved always holds, and so does one that this very crystal taught.
    """
    reasons = {}
    for rule in guardrails:
        parameter = parameters.get(rule.change.parameter)
        taught_by = {seen.material for seen in rule.evidence}
        is_own = name in (*taught_by, rule.scope.material)
        if not (parameter and taught_by) or is_own or rule.provenance.is_a_persons_decision:
            continue
        if _is_needless(rule, parameter, forecast, request):
            setting = f"{parameter.name}={rule.change.new}"
            reasons[rule.id] = (
                f"Guardrail {rule.id} ({setting}) is not applied: {rule.evidence[0].material} needed it, but nothing "
                f"that was measured says that {name} does. It is tested as usual."
            )
    return reasons
