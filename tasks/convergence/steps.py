"""A convergence test takes one setting a step tighter. These functions say which steps to test.

There are two sets. A recipe that calculates its values again uses the first. Its evidence is a verdict on one property
of one material. A scan of volumes uses the second, whose evidence is a response that is judged anew for each crystal.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from matlore.engines.contract import Mesh
from matlore.engines.parameters import SMALLEST_STEP, Parameter
from matlore.records import Parameters, Value
from matlore.tasks.convergence.meshes import PILOT_SPACING_PER_BOHR, as_mesh, spell
from matlore.tasks.convergence.series import Series

EV_PER_RY = 13.6057
# With a gap this many times the smearing's width, hardly any state is partly filled.
GAP_OVER_WIDTH = 5
# Where no listed spacing gives a denser mesh, each count grows by this factor.
MESH_GROWTH = 4 / 3


@dataclass(frozen=True)
class SettingValue:
    """One value of a setting, and how to calculate with it."""

    value: Value
    label: str  # As in "going from LABEL to LABEL".
    changed: Parameters  # The settings that differ from the attempt's.
    # What evidence of a step from this value records of it. None if no evidence is sought or kept.
    conditions: Parameters | None = None
    mesh: Mesh | None = None  # Set where the test chooses the mesh itself.


@dataclass(frozen=True)
class ConvergenceTest:
    """A setting to test, with its present value and its next one."""

    name: str
    parameter: Parameter
    symptom: str  # What a failure is diagnosed as.
    present: SettingValue
    tighter: SettingValue
    # Tried too if a guardrail set the present value, so that no material pays for more than it needs.
    cheaper: SettingValue | None = None
    ignores: tuple[str, ...] = ()  # The settings in which its evidence may differ from the attempt.
    holds_for_any_material: bool = False
    # If true, evidence is judged again for the present crystal, and holds only for the very value that it was measured
    # at. If false, evidence is a verdict, which holds for any tighter value too.
    is_judged_anew: bool = False


def step_up(parameter: Parameter, value: Value) -> Value:
    """Return the next tighter value: the next listed one, or one beyond the end of the list."""
    is_rising = parameter.ladder[-1] > parameter.ladder[0]
    factor = SMALLEST_STEP**2 if is_rising else SMALLEST_STEP**-2
    return parameter.tighter(value) or float(f"{float(value) * factor:.3g}")


def _with_followers(series: Series, cutoff: Parameter, value: Value) -> Parameters:
    """Return a cutoff together with the settings that rise in proportion to it, such as the density's cutoff."""
    changed = {cutoff.name: value}
    for name, follower in series.settings.items():
        if series.input.parameters[name].follows == cutoff.name:
            changed[name] = round(float(follower) * float(value) / float(series.settings[cutoff.name]))
    return changed


def _plain_test(
    series: Series, parameter: Parameter, present: Value, tighter: Value, symptom: str, cheap: Parameters | None
) -> ConvergenceTest:
    """Return the test of one parameter between two values. Both are calculated with the settings `cheap`."""
    cheap = cheap or {}
    changed = {parameter.name: tighter}
    if parameter.role == "cutoff":
        changed = _with_followers(series, parameter, tighter)
    # Each of these has a test of its own.
    ignores = (*series.names("cutoff", "mesh", "smearing", "timestep", "bands"), "kpts", "empty_bands")
    return ConvergenceTest(
        name=parameter.name,
        parameter=parameter,
        symptom=symptom,
        present=SettingValue(present, f"{parameter.name} {present}", cheap, {parameter.name: present}),
        tighter=SettingValue(tighter, f"{tighter} {parameter.unit}".rstrip(), cheap | changed),
        ignores=ignores,
    )


def parameter_test(
    series: Series,
    parameter: Parameter,
    *,
    usual: Value | None = None,
    cheap: Parameters | None = None,
    tighten: Callable[[Value], Value] | None = None,
) -> ConvergenceTest:
    """Return the test of any parameter with a list of values. A failure is diagnosed as `NAME_moves_value`.

    `usual` is its value where the attempt has none. `cheap` has other settings, on which its error hardly depends, to
    test it with. `tighten` gives the value to compare with, where the next listed one would not do.
    """
    present = series.setting(parameter, {}, usual)
    tighter = tighten(present) if tighten else step_up(parameter, present)
    return _plain_test(series, parameter, present, tighter, f"{parameter.name}_moves_value", cheap)


def on_coarse_mesh(series: Series) -> Parameters:
    """Return the setting for a very coarse mesh, on which to test what hardly depends on it. A potential has none."""
    mesh = series.input.parameter("mesh")
    if not mesh:
        return {}
    coarse_spacing = max(PILOT_SPACING_PER_BOHR, series.meshes.spacing_per_bohr) / mesh.in_common_units
    return {mesh.name: round(coarse_spacing, 3)}


def cutoff_tests(
    series: Series, cheap: Parameters | None = None, symptom: str = "cutoff_moves_value"
) -> list[ConvergenceTest]:
    """Return the tests of the cutoff and of each threshold that is looser than matlore's own, on a coarse mesh."""
    cutoff = series.input.parameter("cutoff")
    if not (cutoff and series.input.parameter("mesh")):
        return []
    cheap = on_coarse_mesh(series) | (cheap or {})
    present = series.settings[cutoff.name]
    tests = [replace(_plain_test(series, cutoff, present, step_up(cutoff, present), symptom, cheap), name="cutoff")]
    for name, value in series.settings.items():
        parameter = series.input.parameters[name]
        is_threshold = parameter.parameter_class == "accuracy" and not parameter.role
        if is_threshold and parameter.start and parameter.is_tighter(parameter.start, value):
            tests.append(_plain_test(series, parameter, value, parameter.start, "setting_too_loose", cheap))
    return tests


def mesh_tests(
    series: Series, cheap: Parameters | None = None, symptom: str = "mesh_moves_value"
) -> list[ConvergenceTest]:
    """Return the test against the next denser mesh, and against the one after if `RecipeInput.mesh_steps` asks."""
    mesh = series.input.parameter("mesh")
    smearing = series.input.parameter("smearing")
    if not (mesh and smearing) or series.material.form == "molecule":
        return []
    spacing = round(series.meshes.spacing_per_bohr / mesh.in_common_units, 4)
    # A narrower smearing needs a denser mesh, so the evidence holds for one width alone.
    conditions = {smearing.name: series.settings[smearing.name], mesh.name: spacing}
    tests = []
    denser: Value = spacing
    for name in mesh_test_names(series):
        denser = step_up(mesh, denser)
        test = _plain_test(series, mesh, spacing, denser, symptom, cheap)
        tests.append(replace(test, name=name, present=replace(test.present, conditions=conditions)))
    return tests


def mesh_test_names(series: Series) -> list[str]:
    """Return the name of the test against each of the denser meshes that must agree."""
    return ["mesh", "second mesh"][: series.input.mesh_steps]


def occupations_test(series: Series, cheap: Parameters | None = None) -> ConvergenceTest:
    """Return the test of fixed occupations against the narrowest smearing.

    A metal with an even number of electrons runs with fixed occupations, and is wrong.
    """
    occupations = series.input.parameters[series.name("occupations")]
    smearing = series.input.parameters[series.name("smearing")]
    present = series.settings[occupations.name]
    test = _plain_test(series, occupations, present, occupations.start or 0, "occupations_wrong", cheap)
    changed = test.tighter.changed | {smearing.name: smearing.ladder[-1]}
    return replace(test, name="smearing", tighter=replace(test.tighter, changed=changed))


def smearing_tests(
    series: Series, gap_ev: float | None, cheap: Parameters | None = None, symptom: str = "smearing_moves_value"
) -> list[ConvergenceTest]:
    """Return the test of the smearing, unless the gap is so wide that the smearing does nothing.

    With fixed occupations the gap is not known, and `gap_ev` is None.
    """
    smearing = series.input.parameter("smearing")
    if not smearing:
        return []
    occupations = series.input.parameters[series.name("occupations")]
    if gap_ev is None and series.settings[occupations.name] != occupations.start:
        return [occupations_test(series, cheap)]
    width = series.settings[smearing.name]
    width_ev = float(width) * smearing.in_common_units * EV_PER_RY
    if (gap_ev or 0) >= GAP_OVER_WIDTH * width_ev:
        return []
    test = _plain_test(series, smearing, width, step_up(smearing, width), symptom, cheap)
    return [replace(test, name="smearing")]


def sampling_tests(series: Series, gap_ev: float | None, cheap: Parameters | None = None) -> list[ConvergenceTest]:
    """Return the tests of the mesh and of the smearing."""
    return [*mesh_tests(series, cheap), *smearing_tests(series, gap_ev, cheap)]


def engine_tests(series: Series, gap_ev: float | None, cheap: Parameters | None = None) -> list[ConvergenceTest]:
    """Return the tests of the cutoff, the mesh and the smearing. A potential has none."""
    return [*cutoff_tests(series, cheap), *sampling_tests(series, gap_ev, cheap)]


def scan_cutoff_test(series: Series) -> ConvergenceTest | None:
    """Return a scan's test of the cutoff, on the pilot mesh.

    Its evidence holds for any crystal that is made of the same pseudopotential files.
    """
    cutoff = series.input.parameter("cutoff")
    if not cutoff:
        return None

    def setting_value(value: Value) -> SettingValue:
        changed = _with_followers(series, cutoff, value)
        label = f"{cutoff.name} {value} {cutoff.unit}"
        return SettingValue(value, label, changed, conditions=changed, mesh=series.meshes.pilot)

    present = series.settings[cutoff.name]
    tighter = cutoff.tighter(present) or round(float(present) * SMALLEST_STEP)
    cheaper = cutoff.cheaper(present)
    return ConvergenceTest(
        name="cutoff",
        parameter=cutoff,
        symptom="cutoff_too_low",
        present=setting_value(present),
        tighter=setting_value(tighter),
        cheaper=setting_value(cheaper) if cheaper else None,
        ignores=(*series.names("mesh", "smearing", "occupations", "spin", "bands"), "kpts", "empty_bands"),
        holds_for_any_material=True,
        is_judged_anew=True,
    )


def _mesh_value(spacing: Value, mesh: Mesh) -> SettingValue:
    return SettingValue(spacing, f"a {spell(mesh)} mesh", {}, conditions={"mesh": spell(mesh)}, mesh=mesh)


def scan_mesh_tests(series: Series) -> list[ConvergenceTest]:
    """Return a scan's test against the next denser mesh, and against the one after if `RecipeInput.mesh_steps` asks.

    Their evidence holds for the same crystal, smearing and spin.
    """
    parameter = series.input.parameter("mesh")
    mesh = series.meshes.present
    if not (parameter and mesh):
        return []
    spacing = series.settings[parameter.name]
    # The present mesh is left to the series, so that these jobs are the scan's own.
    present = replace(_mesh_value(spacing, mesh), mesh=None)
    wider = parameter.cheaper(spacing)
    cheaper = _mesh_value(wider, series.meshes.with_spacing(float(wider))) if wider else None

    tests = []
    # The next listed spacing is the one that a repair would move to, so that the test's jobs are used again.
    listed = None if series.meshes.is_pinned else spacing
    for name in mesh_test_names(series):
        listed = parameter.tighter(listed) if listed else None
        mesh = _denser_mesh(series, mesh, listed)
        test = ConvergenceTest(
            name=name,
            parameter=parameter,
            symptom="mesh_too_coarse",
            present=present,
            tighter=_mesh_value(listed or spacing, mesh),
            cheaper=cheaper if name == "mesh" else None,
            ignores=(parameter.name, series.name("cutoff"), "kpts"),
            is_judged_anew=True,
        )
        tests.append(test)
    return tests


def _denser_mesh(series: Series, mesh: Mesh, spacing: Value | None) -> Mesh:
    """Return the mesh of `spacing`, or without one a third denser. It is denser than `mesh` in every direction."""
    if spacing:
        wanted = series.meshes.with_spacing(float(spacing))
    else:
        wanted = as_mesh([math.ceil(count * MESH_GROWTH) for count in mesh])
    return as_mesh([max(new, old + 1) for new, old in zip(wanted, mesh, strict=True)])


def scan_smearing_test(series: Series, *, has_fixed_occupations: bool) -> ConvergenceTest:
    """Return a scan's test of the smearing. It is cheap, so every run makes it, and it leaves no evidence."""
    if has_fixed_occupations:
        test = occupations_test(series)
    else:
        smearing = series.input.parameters[series.name("smearing")]
        width = series.settings[smearing.name]
        narrower = smearing.tighter(width) or float(width) / 2
        test = _plain_test(series, smearing, width, narrower, "smearing_too_wide", None)
    return replace(test, name="smearing", present=replace(test.present, conditions=None))
