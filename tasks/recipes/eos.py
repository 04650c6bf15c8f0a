"""The recipe `eos` finds a crystal's equilibrium cell and its bulk modulus from an equation of state.

It scans volumes of the primitive cell on one k-mesh, relaxes at each whatever symmetry leaves free, and fits the
third-order Birch-Murnaghan equation to the energies. The engine's stress must agree with that fit. The usual scan has
the ±6% of the Delta benchmark. The cheap tests come first and the ends of the scan last, so that a repair wastes
little. On DFT, three volumes are enough if their energies and their stresses tell the same story.

It gives lengths in Å, the volume in Å^3 an atom, the bulk modulus in GPa and the energy in eV an atom.
"""

import contextlib
import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from matlore.engines.parameters import Parameter
from matlore.engines.symptoms import load_symptoms
from matlore.records import Diagnosis, Parameters
from matlore.tasks.contract import Calculate, Outcome, RecipeInput, Task, by_name
from matlore.tasks.convergence.meshes import spell
from matlore.tasks.convergence.metals import unseen_in_metal
from matlore.tasks.convergence.series import NeedsRepair, Series
from matlore.tasks.convergence.steps import scan_mesh_tests, scan_smearing_test
from matlore.tasks.outputs import is_metallic
from matlore.tasks.recipes.eos_fit import ScanFit
from matlore.tasks.recipes.eos_pilot import Pilot
from matlore.tasks.recipes.eos_report import plot, report_curve, unsmeared_energies
from matlore.tasks.recipes.eos_sensitivity import AtOneShape, ByEntropyTerm, scan_study
from matlore.tasks.relaxation import spin
from matlore.tasks.relaxation.birch_murnaghan import Curve, CurveShift, estimate_from_one, fit_curve
from matlore.tasks.relaxation.first_guess import guessed_volume, is_volume_sure
from matlore.tasks.relaxation.minimum import loose_directions, no_restoring_force
from matlore.tasks.relaxation.scout import scouted_curve
from matlore.tasks.relaxation.symmetric import Point, Shape, interpolate, pressures_of, rough_curve, volumes_of
from matlore.tasks.structures.magnetic_orders import ORDER, unknown_order

# Half the scan, as a share of the volume. ±6% is the window of the Delta benchmark.
WIDTH = 0.06
# A magnet's moment changes with volume, and bends its curve sooner.
MAGNETIC_WIDTH = 0.04
USUAL_POINTS = 5
FEWEST_POINTS = 3
# A scan that has been given its centre is not begun if the coarse mesh puts the minimum further off than this share.
FAR = 0.15
# One pressure and a rough stiffness may misjudge the distance to the minimum by this factor.
ROUGHNESS = 1.2
MOST_MOVES = 6
FLAT_EV = 1e-8  # For an atom. Even solid helium's curve is thousands of times deeper.

PARAMETERS = [
    ORDER,
    Parameter(
        name="scan_points",
        description="The number of volumes.",
        parameter_class="solver",
        type="integer",
        bounds=(5, 41),
    ),
    Parameter(
        name="scan_width",
        description="Half the scan, as a share of the volume, such as 0.06.",
        parameter_class="solver",
        type="number",
        bounds=(0.005, 0.3),
        belongs_to="material",
    ),
    Parameter(
        name="scan_centre",
        description="The volume in the middle of the scan.",
        parameter_class="solver",
        type="number",
        unit="Å^3 an atom",
        bounds=(1, 400),
        overrides="volume_factor",
        belongs_to="material",
    ),
    # It scales the tabulated size of a named structure, where there is no scan_centre.
    Parameter(
        name="volume_factor",
        description="Scales the tabulated volume at which a named crystal starts.",
        parameter_class="solver",
        type="number",
        bounds=(0.5, 2),
    ),
]


@dataclass(frozen=True)
class ScanCheckpoint:
    """What one attempt has found out about the curve, and leaves for the next."""

    state: tuple[str, bool]  # The magnetic order that it belongs to, and whether spin was on.
    curve: Curve  # A rough one.
    screened_volume: float | None = None  # Where the coarse mesh looked for a moment.
    # The next three are set once the scan proper has begun. Its meshes are those for `mesh_volume`.
    mesh_volume: float | None = None
    centre: float | None = None
    shapes: list[Shape] = field(default_factory=list)


class VolumeScan:
    """One attempt at an equation of state."""

    def __init__(self, series: Series) -> None:
        self.series = series
        self.study = scan_study(series)
        settings = series.input.settings
        self.width = float(settings.get("scan_width", MAGNETIC_WIDTH if series.is_polarised else WIDTH))
        self.centre = series.volume
        # A centre that the settings give moves only by a repair. So does a potential's, whose scan costs nothing.
        self.may_move = series.is_dft and "scan_centre" not in settings
        self.point_count = int(settings.get("scan_points", FEWEST_POINTS if series.is_dft else USUAL_POINTS))
        self.pilot = Pilot(series, self.study) if series.is_dft else None
        self.state = (series.order, series.is_polarised)
        self.checkpoint: ScanCheckpoint | None = None
        series.outcome.checkpoint = series.input.checkpoint
        if isinstance(series.input.checkpoint, ScanCheckpoint):
            self.checkpoint = series.input.checkpoint
        self.known_shapes = self.checkpoint.shapes if self.checkpoint and self.checkpoint.state == self.state else []
        self.half_window = self.width * self.centre  # In Å^3 an atom. It stays when the scan moves by it.
        self._points: dict[float, Point] = {}  # By volume.

    def run(self) -> None:
        """Test the settings, scan, fit, and add the values to the outcome."""
        series = self.series
        if self.pilot:
            rough = self._find_centre(self._rough_start(self.pilot))
            for mesh_test in scan_mesh_tests(series)[:1]:
                self.study.judge(mesh_test, AtOneShape(series, self._points[self.centre].shape, rough))
        tested_shape = self._points[self.centre].shape if self.pilot else None

        fit = self._scan()
        lowest = min(fit.points, key=lambda point: point.output.energy_ev)
        loose = loose_directions(series, series.calculation_at(lowest.shape), lowest.output)
        if loose is not None:
            series.abandon("restoring force", no_restoring_force(loose))
        if np.ptp(fit.energies) < FLAT_EV:
            message = "its energy is the same at every volume, so its atoms lie beyond the potential's reach"
            series.abandon("restoring force", Diagnosis(symptom="no_restoring_force", message=message))
        self._require_minimum(fit.curve or fit.curve_by_stress, within=self._bracket)
        curve = fit.judge(self.width)
        self._note(curve)
        if self.pilot and tested_shape:
            self._judge_settings(self.pilot, tested_shape, fit.points, curve)
        spin.settle(series, lowest, curve)
        if series.meshes.present:
            series.passed("scf", f"every SCF converged, on one {spell(series.meshes.present)} mesh for the whole scan")
        self._report(fit, curve)

    def _note(self, curve: Curve, **changed: float) -> None:
        """Keep the best curve so far, for the next attempt and for the memory."""
        old = self.checkpoint
        if old is None or old.state != self.state:
            old = ScanCheckpoint(self.state, curve)
        self.checkpoint = replace(old, curve=curve, shapes=self.known_shapes, **changed)  # type: ignore[arg-type]
        self.series.outcome.checkpoint = self.checkpoint
        if self._points:  # The coarse mesh is too rough to remember.
            self.series.outcome.measured.volume = curve.volume
            self.series.outcome.measured.modulus_gpa = curve.modulus_gpa

    def _rough_start(self, pilot: Pilot) -> Curve:
        """Return a rough curve, after the cutoff and the spin have had their first tests against it."""
        series = self.series
        earlier = self.checkpoint
        modulus = series.input.forecast.modulus_gpa
        if earlier and earlier.state == self.state:
            curve = earlier.curve
        elif earlier:  # In another magnetic state, the search goes on from where the moment was found.
            curve = pilot.find_minimum(earlier.screened_volume or earlier.curve.volume, earlier.curve.modulus_gpa)
        elif modulus and is_volume_sure(series.input, series.volume):
            curve = Curve(series.volume, modulus)
        elif self.may_move and (scouted := scouted_curve(series)):
            curve = scouted
        else:
            curve = pilot.find_minimum(series.volume, modulus)
        self._note(curve)
        pilot.judge_cutoff(curve)
        if not self.may_move:
            self._require_minimum(curve, within=FAR)
        if not self.known_shapes:
            volume = pilot.volume_to_screen(curve)
            self._note(curve, screened_volume=volume)
            pilot.look_for_moment(volume)
        return curve

    def _centre_on(self, volume: float, mesh_volume: float) -> None:
        self.centre = volume
        self.series.volume = mesh_volume
        self.half_window = self.width * mesh_volume

    def _find_centre(self, curve: Curve) -> Curve:
        """Calculate the middle of the scan, and move it until the minimum is near. Return a better rough curve."""
        earlier = self.checkpoint
        if self.may_move and earlier and earlier.centre and earlier.mesh_volume:
            self._centre_on(earlier.centre, earlier.mesh_volume)
        elif self.may_move:
            self._centre_on(round(curve.volume, 3), round(curve.volume, 3))
        previous = None
        for moves_left in reversed(range(MOST_MOVES)):
            (point,) = self._relax([self.centre], curve.modulus_gpa)
            if previous:
                curve = rough_curve([previous, point])
            else:
                curve = estimate_from_one(self.centre, point.output.pressure_gpa, curve.modulus_gpa)
            self._note(curve, centre=self.centre, mesh_volume=self.series.volume)
            distance = (curve.volume - self.centre) / self.half_window
            if not (self.may_move and moves_left) or abs(distance) <= ROUGHNESS / 2:
                break
            previous = point
            if abs(distance) <= 3 / 2:  # The point that is calculated then becomes one end of the scan.
                self.centre = round(self.centre + math.copysign(self.half_window, distance), 6)
            else:
                self._centre_on(round(curve.volume, 3), round(curve.volume, 3))
                self._points.clear()  # They may be on another mesh.
        self._require_minimum(curve, within=2 * self.width)
        return curve

    @property
    def _bracket(self) -> float:
        """The furthest share of its volume that the minimum may lie from the centre.

        With five or more points, two are then on each side of it.
        """
        return self.half_window / self.centre * (1 - 2 / (max(self.point_count, USUAL_POINTS) - 1))

    def _fit(self) -> ScanFit:
        offsets = np.linspace(-self.half_window, self.half_window, self.point_count)
        volumes = [round(self.centre + offset, 6) for offset in offsets.tolist()]
        modulus = self.checkpoint.curve.modulus_gpa if self.pilot and self.checkpoint else None
        return ScanFit(self.series, self._relax(volumes, modulus))

    def _scan(self) -> ScanFit:
        """Calculate the scan. Move it if its minimum is off centre, and fill it in if three points leave doubt."""
        fit = self._fit()
        last_move = 0.0
        for _ in range(MOST_MOVES if self.may_move else 0):
            offset = (fit.curve or fit.curve_by_stress).volume / self.centre - 1
            if abs(offset) <= self._bracket:
                break
            if offset * last_move < 0 and self.point_count == FEWEST_POINTS:
                # A minimum midway between two points would swing from one to the other. Five points can centre on it.
                self.point_count = USUAL_POINTS
            has_nearer_point = abs(offset) < self.width and self.point_count > FEWEST_POINTS
            last_move = math.copysign(self.half_window / 2 if has_nearer_point else self.half_window, offset)
            self.centre = round(self.centre + last_move, 6)
            fit = self._fit()
        if self.point_count == FEWEST_POINTS and not fit.is_convincing:
            self.point_count = USUAL_POINTS
            fit = self._fit()
        return fit

    def _judge_settings(self, pilot: Pilot, tested_shape: Shape, points: Sequence[Point], curve: Curve) -> None:
        """Give the verdicts on the cutoff and the mesh again, now against the real curve, and judge the smearing."""
        series = self.series
        pilot.judge_cutoff(curve)
        at_centre = AtOneShape(series, tested_shape, curve)
        mesh_tests = scan_mesh_tests(series)
        for mesh_test in mesh_tests[:1]:
            self.study.judge(mesh_test, at_centre)
        if series.input.parameter("smearing"):
            has_fixed_occupations = any(point.output.unsmeared_energy_ev is None for point in points)
            test = scan_smearing_test(series, has_fixed_occupations=has_fixed_occupations)
            by_entropy = ByEntropyTerm(series, points, curve)
            if not has_fixed_occupations and (unsmeared := by_entropy.unsmeared_curve):
                measured = series.outcome.measured
                measured.smearing_ry = float(test.present.value) * test.parameter.in_common_units
                measured.smearing_pressure_gpa = curve.modulus_gpa * math.log(unsmeared.volume / curve.volume)
            self.study.judge(test, at_centre if has_fixed_occupations else by_entropy, hopeless_past=math.inf)
        for second_mesh_test in mesh_tests[1:]:
            # It measures the same error as the first, so it stays out of the study that gives the uncertainty.
            scan_study(series).judge(second_mesh_test, at_centre)

    def _start_at(self, volume: float) -> Shape:
        return interpolate(self.known_shapes, volume) if self.known_shapes else self.series.relaxer.unstrained(volume)

    def _relax(self, volumes: Sequence[float], modulus_gpa: float | None) -> list[Point]:
        """Return the relaxed point at each volume. One that this attempt has already is not calculated again."""
        series = self.series
        by_volume = {volume: self._calculated_near(volume) for volume in volumes}
        missing = [volume for volume, point in by_volume.items() if point is None]
        if missing:
            starts = [self._start_at(volume) for volume in missing]
            coarser = series.meshes.ordinary
            if coarser and series.relaxer.has_freedom and not self.known_shapes:
                # The long first steps of a relaxation are taken on the ordinary mesh, however dense the real one is.
                starts = [point.shape for point in series.relaxed(starts, coarser, modulus_gpa)]
            self._points |= zip(missing, series.relaxed(starts, modulus_gpa=modulus_gpa), strict=True)
        points = [by_volume[volume] or self._points[volume] for volume in volumes]
        self._points |= zip(volumes, points, strict=True)
        shapes = {shape.volume: shape for shape in [*self.known_shapes, *(point.shape for point in points)]}
        self.known_shapes = list(shapes.values())
        if self.checkpoint:
            self._note(self.checkpoint.curve)
        else:
            self._note(rough_curve(points))
        if not all(point.is_relaxed for point in points):
            message = f"the cell or the atoms were still moving after {series.relax_steps} steps"
            series.abandon("relaxation", Diagnosis(symptom="relaxation_unfinished", message=message))
        detail = "relaxed at each volume" if series.relaxer.has_freedom else "symmetry leaves nothing to relax"
        series.passed("relaxation", detail)
        return points

    def _calculated_near(self, volume: float) -> Point | None:
        """Return the point at this volume, which rounding may have moved in its last digit."""
        return next((point for known, point in self._points.items() if math.isclose(known, volume, rel_tol=1e-5)), None)

    def _require_minimum(self, curve: Curve, *, within: float) -> None:
        """Check that the curve's minimum lies within this share of the scan's centre."""
        offset = curve.volume / self.centre - 1
        detail = f"the minimum lies {offset:+.1%} from the centre of a scan of ±{self.width:.1%} in volume"
        if abs(offset) <= within:
            self.series.passed("minimum", detail)
            return
        if (self.study.uncertainty("stress") or 0) > WIDTH:
            raise NeedsRepair  # A pinned setting has failed its test by so much that the stress cannot lead the way.
        suggested: Parameters = {"scan_centre": round(curve.volume, 3)}
        diagnosis = Diagnosis(symptom="minimum_not_bracketed", message=detail, suggested=suggested)
        if abs(offset) > self.width:
            self.series.abandon("minimum", diagnosis)
        self.series.failed("minimum", diagnosis)

    def _report(self, fit: ScanFit, curve: Curve) -> None:
        series = self.series
        points = fit.points
        # The tests are on the free energy, to which the stress belongs. The values leave out its known bias.
        curve = fit_curve(volumes_of(points), unsmeared_energies(series, points), pressures_of(points)) or curve
        at_rest = [series.relaxer.at_rest(point.shape, point.output, curve.modulus_gpa) for point in points]
        structure = series.relaxer.atoms(interpolate(at_rest, curve.volume))
        # The window that passed, and not the minimum: the same request then repeats the same scan, and its verdict.
        series.outcome.best_start = {"scan_centre": self.centre}
        is_metal = is_metallic(points[len(points) // 2].output)
        unseen = unseen_in_metal(series) if is_metal else {}
        errors = {
            name: self.study.uncertainty(name, shift, unseen.get(name, 0)) or 0
            for name, shift in asdict(fit.uncertainty).items()
        }
        report_curve(series, points, curve, structure, CurveShift(**errors))


def equation_of_state(recipe_input: RecipeInput, calculate: Calculate) -> Outcome:
    """Make one attempt at the equation of state."""
    settings = recipe_input.settings
    guess = guessed_volume(recipe_input)
    if "volume_factor" in settings:
        guess = recipe_input.material.volume_per_atom * float(settings["volume_factor"])
    series = Series(recipe_input, calculate, float(settings.get("scan_centre", round(guess, 3))))
    with contextlib.suppress(NeedsRepair):
        spin.require_for_order(series)
        VolumeScan(series).run()
    return series.outcome


EOS = Task(
    name="eos",
    goal="Find the equilibrium cell and the bulk modulus from an equation of state",
    steps=(
        "reduce the crystal to its primitive cell",
        "test the cutoff, find the minimum and look for a magnetic moment, on a coarse mesh",
        "test the mesh at the middle of the scan",
        "scan the volumes on one mesh, relaxing whatever symmetry leaves free",
        "fit a Birch-Murnaghan curve, compare it with the stress, and judge the smearing",
    ),
    parameters=by_name(*PARAMETERS),
    symptoms=load_symptoms("matlore.tasks"),
    recipe=equation_of_state,
    plot=plot,
    objection=unknown_order,
    gives=dict.fromkeys(("lattice_constant", "a", "b", "c"), "Å")
    | {"volume_per_atom": "Å^3", "bulk_modulus": "GPa", "bulk_modulus_derivative": "", "total_energy": "eV/atom"},
    phrases=(
        "equation of state",
        "equations of state",
        "bulk modulus",
        "bulk moduli",
        "equilibrium volume",
        "lattice constant",
        "lattice parameter",
        "volume per atom",
        "energy volume curve",
    ),
)
