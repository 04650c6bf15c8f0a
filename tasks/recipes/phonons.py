"""The recipe `phonons` finds the harmonic phonons, in cm^-1, and the zero-point energy, in meV an atom.

It moves atoms by a small distance in a supercell, and phonopy turns the forces into force constants (Togo and Tanaka,
"First principles phonon calculations in materials science"). The acoustic sum rule is checked, and then imposed. Where
the engine has perturbation theory, that gives the frequency at Γ, which must agree with the displacements, and the Born
charges for LO-TO splitting. A larger supercell must give the same values.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from ase import Atoms
from ase.units import Bohr, Hartree, invcm

from matlore.engines.contract import Array, Response
from matlore.engines.parameters import Parameter
from matlore.records import Diagnosis, Parameters, Quantity
from matlore.tasks.contract import CRYSTALS_AND_SHEETS
from matlore.tasks.convergence.cell_sizes import supercell_test
from matlore.tasks.convergence.series import Series
from matlore.tasks.convergence.steps import engine_tests, parameter_test
from matlore.tasks.convergence.study import Limit, Study, Values
from matlore.tasks.crystal_task import Crystal, crystal_task
from matlore.tasks.recipes import plots
from matlore.tasks.structures.supercells import SUPERCELL, supercell_matrix

if TYPE_CHECKING:
    from phonopy import Phonopy

DISPLACEMENT = Parameter(
    name="displacement",
    description="How far each atom is moved to find its forces.",
    parameter_class="accuracy",
    type="number",
    unit="Å",
    default=0.01,
    bounds=(1e-4, 0.1),
    ladder=(0.01, 0.005, 0.002),
)
FREQUENCY_LIMIT = Limit("cm^-1", 2, 0.01)
LIMITS = {
    "optical_phonon": FREQUENCY_LIMIT,
    "highest_phonon": Limit("cm^-1", 3, 0.02),
    "zero_point_energy": Limit("meV/atom", 0.2, 0.015),
}
# The distance between an atom and its image, in Å.
DFT_SUPERCELL = 7
POTENTIAL_SUPERCELL = 11
PER_CM_A_THZ = 33.35641
# An imaginary frequency is written as a negative one. Noise stays above this.
IMAGINARY_PER_CM = -5
# The force constants may miss the sum rule by this share of the largest.
SUM_RULE_TOLERANCE = 0.02
# The two methods may differ at Γ by this share of the highest frequency.
METHODS_TOLERANCE = 0.015
# An insulator's supercell takes a coarser mesh for as long as that moves no value by this share of its limit. Below
# this gap, in eV, it may be a metal that the mesh has missed.
COARSE_MESH_MARGIN = 0.5
INSULATOR_GAP_EV = 0.5
GAMMA = [[0.0, 0, 0]]
# phonopy chooses its mesh of q-points from this length.
SAMPLING_ANGSTROM = 25.0
PATH_POINTS_PER_INVERSE_ANGSTROM = 40
# ph.x has no perturbation theory with these settings,
BEYOND_RESPONSE = ("hubbard_u", "vdw_corr", "input_dft", "tot_magnetization", "assume_isolated")
# unless they have these values, which only spell out a plain functional.
PLAIN_VALUES = ("pbe", "pbesol", "pz", "pw", "lda", "none")


@dataclass(frozen=True)
class HarmonicModel:
    """A crystal's force constants, as phonopy holds them."""

    phonopy: "Phonopy"
    sum_rule_error: float  # Before the rule was imposed, as a share of the largest force constant.

    def frequencies(self, qpoints: Any, toward: list[float] | None = None) -> Array:
        """Return the frequencies in cm^-1, by q-point and branch. `toward` is the direction of approach to Γ."""
        return np.array(self.phonopy.run_qpoints(qpoints, nac_q_direction=toward).frequencies * PER_CM_A_THZ)

    def sample(self, length_angstrom: float) -> tuple[Array, Array]:
        """Return the frequencies in cm^-1 on a mesh, by q-point and branch, and the weights of the q-points."""
        cell = self.phonopy.primitive
        # phonopy's symmetry takes no account of isotopes, so with several it is not used.
        has_isotopes = len(set(zip(cell.symbols, cell.masses, strict=True))) > len(set(cell.symbols))
        mesh: Any = self.phonopy.run_mesh(length_angstrom, is_mesh_symmetry=not has_isotopes)
        return mesh.frequencies * PER_CM_A_THZ, mesh.weights


def mass_conditions(atoms: Atoms) -> list[str]:
    """Return a sentence that names the masses, if the user gave any."""
    if not atoms.has("masses"):
        return []
    kinds = dict.fromkeys(f"{symbol} {mass:g}" for symbol, mass in zip(atoms.symbols, atoms.get_masses(), strict=True))
    return [f"The masses were those of the structure, in atomic units: {', '.join(kinds)}."]


class Vibrations:
    """The displacements of one crystal, and the phonons that their forces give."""

    def __init__(self, crystal: Crystal) -> None:
        self.crystal = crystal
        self.series = crystal.series
        self.usual_supercell = DFT_SUPERCELL if self.series.is_costly else POTENTIAL_SUPERCELL
        material = self.series.material
        self.is_polar = len(material.elements) > 1 and not (crystal.is_metal or material.expected_metallic)
        self.response: Response | None = None
        self.coarser_mesh: Parameters = {}  # The supercell's spacing, where it is not the attempt's.
        self.mesh_shifts: Values = {}  # How far that spacing moves each value.

    def find_coarser_mesh(self, cheap: Parameters) -> None:
        """Find the coarsest mesh that leaves an insulator's values as they are, in the small cell of `cheap`.

        The attempt's mesh was chosen for the stress. The forces need much less, and a supercell pays for each point.
        """
        series = self.series
        mesh = series.input.parameter("mesh")
        is_insulator = (self.crystal.output.gap_ev or 0) > INSULATOR_GAP_EV and series.material.bonded_dimensions == 3
        if not (mesh and is_insulator) or mesh.name in series.input.pinned:
            return
        converged = self.measure(cheap)
        spacing = series.settings[mesh.name]
        while wider := mesh.cheaper(spacing):
            values = self.measure(cheap | {mesh.name: wider})
            shifts = {name: abs(values[name] - converged[name]) for name in converged}
            if any(shifts[name] > COARSE_MESH_MARGIN * LIMITS[name].allowed(converged[name]) for name in shifts):
                break
            spacing = wider
            self.coarser_mesh = {mesh.name: spacing}
            self.mesh_shifts = shifts
        if self.coarser_mesh:
            series.outcome.conditions.append(
                f"The supercells had a k-spacing of {spacing} {mesh.unit}, as tested in the primitive cell."
            )

    def add_perturbation_theory(self) -> None:
        """Calculate Γ by perturbation theory, if the engine has that for this crystal and these settings."""
        series = self.series
        crystal = self.crystal
        has_plain_settings = all(series.settings.get(name, "none") in PLAIN_VALUES for name in BEYOND_RESPONSE)
        if "response" not in series.input.abilities or not has_plain_settings or series.is_polarised:
            return
        if series.material.vacuum_axis is not None or crystal.output.gap_ev is None or len(crystal.atoms) == 1:
            return
        calculation = replace(crystal.calculation({}), response="metal" if crystal.is_metal else "insulator")
        self.response = series.calculate_one(calculation).response

    def _with_displacements(self, changed: Parameters) -> "Phonopy":
        from phonopy import Phonopy
        from phonopy.structure.atoms import PhonopyAtoms

        atoms = self.crystal.atoms
        cell = PhonopyAtoms(
            list(atoms.symbols),
            cell=atoms.cell.array,
            scaled_positions=atoms.get_scaled_positions(),
            magnetic_moments=atoms.get_initial_magnetic_moments() if atoms.has("initial_magmoms") else None,
            masses=atoms.get_masses() if atoms.has("masses") else None,
        )
        length = float(self.series.setting(SUPERCELL, changed, self.usual_supercell))
        phonopy = Phonopy(cell, supercell_matrix(self.series.material, atoms, length).T, "P", symprec=1e-4)
        phonopy.generate_displacements(float(self.series.setting(DISPLACEMENT, changed)))
        return phonopy

    def _forces(self, phonopy: "Phonopy", changed: Parameters) -> Array:
        """Calculate each displaced supercell. Its atoms are copies of the crystal's, with their moments and masses."""
        originals = [phonopy.supercell.u2u_map[index] for index in phonopy.supercell.s2u_map]
        calculations = []
        for displaced in phonopy.supercells_with_displacements or []:
            supercell = self.crystal.atoms[originals]
            supercell.cell = phonopy.supercell.cell
            supercell.positions = displaced.positions
            calculations.append(self.series.calculation(supercell, self.coarser_mesh | changed))
        return np.array([output.forces_ev_per_angstrom for output in self.series.calculate(calculations)])

    def solve(self, changed: Parameters) -> HarmonicModel:
        """Calculate the force constants."""
        phonopy = self._with_displacements(changed)
        phonopy.forces = self._forces(phonopy, changed)
        phonopy.produce_force_constants(calculate_full_force_constants=False, show_drift=False)
        constants = np.array(phonopy.force_constants)
        sum_rule_error = float(np.abs(constants.sum(axis=1)).max() / np.abs(constants).max())
        phonopy.symmetrize_force_constants(show_drift=False)
        response = self.response
        if self.is_polar and response and response.born_charges is not None:
            field: Any = {"born": response.born_charges, "dielectric": response.dielectric, "factor": Hartree * Bohr}
            phonopy.nac_params = field
        return HarmonicModel(phonopy, sum_rule_error)

    def measure(self, changed: Parameters) -> Values:
        """Return the highest frequency, the zero-point energy and, with several atoms, the highest frequency at Γ."""
        model = self.solve(changed)
        frequencies, weights = model.sample(SAMPLING_ANGSTROM)
        mean_frequency = float(np.average(frequencies.clip(0).mean(axis=1), weights=weights))
        # An atom has three modes, each with half a quantum.
        zero_point_mev = 1000 * 3 / 2 * invcm * mean_frequency
        values = {"highest_phonon": float(frequencies.max()), "zero_point_energy": zero_point_mev}
        if len(self.crystal.atoms) > 1:
            optical = max(float(model.frequencies(GAMMA, toward=axis).max()) for axis in np.eye(3).tolist())
            values["optical_phonon"] = optical
            values["highest_phonon"] = max(values["highest_phonon"], optical)
        return values


def _test_settings(study: Study, vibrations: Vibrations) -> None:
    series = vibrations.series
    crystal = vibrations.crystal
    # All but the supercell itself is tested in the smallest one in which an atom can move against another.
    smallest = 2 if len(crystal.atoms) > 1 else 1.2 * float(crystal.atoms.cell.lengths().min())
    cheap: Parameters = {SUPERCELL.name: smallest}
    study.run(engine_tests(series, crystal.output.gap_ev, cheap), vibrations.measure)
    study.run([parameter_test(series, DISPLACEMENT, cheap=cheap)], vibrations.measure)
    vibrations.add_perturbation_theory()
    vibrations.find_coarser_mesh(cheap)
    study.run([supercell_test(series, crystal.atoms, vibrations.usual_supercell)], vibrations.measure)


def _judge_methods(series: Series, perturbative: float, displaced: float) -> None:
    """Check that the two methods give the same highest transverse frequency at Γ."""
    detail = f"at Γ, perturbation theory gives {perturbative:.1f} cm^-1, and finite displacements {displaced:.1f}"
    allowed = max(METHODS_TOLERANCE * perturbative, 2 * FREQUENCY_LIMIT.amount)
    excess = abs(perturbative - displaced) / allowed
    series.judge("methods", Diagnosis(symptom="methods_disagree", message=detail, excess=excess))


def _report_splitting(study: Study, vibrations: Vibrations, model: HarmonicModel, transverse: float) -> None:
    """Say whether a polar crystal's LO-TO splitting is included. On DFT, the values are wrong without it."""
    series = vibrations.series
    outcome = series.outcome
    if model.phonopy.nac_params:
        outcome.values["transverse_optical_phonon"] = Quantity(value=transverse, unit="cm^-1")
        outcome.notes.append("LO-TO splitting is included, from Born charges and the dielectric tensor.")
    elif series.is_dft and series.material.form == "crystal":
        message = "only the transverse optical frequency is right"
        series.failed("splitting", Diagnosis(symptom="splitting_missing", message=message))
        outcome.values = {"transverse_optical_phonon": study.quantity("optical_phonon", transverse)}
    else:
        outcome.conditions.append("No macroscopic electric field is included, and so no LO-TO splitting.")


def _report_instability(vibrations: Vibrations, model: HarmonicModel, lowest_on_path: float) -> None:
    """Report any imaginary mode. Only the q-points that the supercell holds are exact; the rest is interpolated."""
    from phonopy.harmonic.dynmat_to_fc import get_commensurate_points

    series = vibrations.series
    outcome = series.outcome
    material = series.material
    qpoints = get_commensurate_points(model.phonopy.supercell_matrix)
    lowest_exact = model.frequencies(qpoints).min(axis=1)
    if lowest_exact.min() < IMAGINARY_PER_CM:
        imaginary = -lowest_exact.min()
        outcome.values["imaginary_phonon"] = Quantity(value=imaginary, unit="cm^-1", uncertainty=FREQUENCY_LIMIT.amount)
        to_given = np.array(material.to_given) @ material.to_conventional if material.given else np.eye(3)
        qpoint = (to_given @ qpoints[lowest_exact.argmin()]).round(6) + 0  # Adding 0 turns -0.0 into 0.0.
        place = " ".join(f"{part:.3g}" for part in qpoint)
        outcome.caveats.append(
            f"The crystal is dynamically unstable: it has a mode of {imaginary:.0f}i cm^-1 at q = {place}."
        )
    elif lowest_on_path < IMAGINARY_PER_CM and material.form == "crystal":
        message = f"modes of up to {-lowest_on_path:.0f}i cm^-1 appear between the points that it holds"
        test = supercell_test(series, vibrations.crystal.atoms, vibrations.usual_supercell)
        suggested = {SUPERCELL.name: test.tighter.value}
        series.failed("stability", Diagnosis(symptom=test.symptom, message=message, suggested=suggested))
    elif lowest_on_path < IMAGINARY_PER_CM:
        # A sheet's bending mode is so flat that any interpolation dips.
        outcome.caveats.append(
            f"Modes of up to {-lowest_on_path:.0f}i cm^-1 are imaginary, but only between the points that the "
            "supercell holds. A larger --set supercell tells whether they are real."
        )


def _phonons(crystal: Crystal) -> None:
    crystal.require_rest()
    series = crystal.series
    outcome = series.outcome
    vibrations = Vibrations(crystal)
    study = Study(series, "phonons", LIMITS)
    _test_settings(study, vibrations)

    values = vibrations.measure({})
    model = vibrations.solve({})
    detail = f"before it was imposed, the force constants missed it by {model.sum_rule_error:.2%} of the largest"
    excess = model.sum_rule_error / SUM_RULE_TOLERANCE
    series.judge("sum rule", Diagnosis(symptom="sum_rule_broken", message=detail, excess=excess))
    transverse = float(model.frequencies(GAMMA).max())
    if vibrations.response:
        perturbative = float(vibrations.response.frequencies_per_cm.max())
        _judge_methods(series, perturbative, transverse)
        # The electric field adds to the square of the frequency, and that part is kept.
        values["optical_phonon"] = float(np.sqrt(perturbative**2 + values["optical_phonon"] ** 2 - transverse**2))
        outcome.notes.append("The frequency at Γ is from perturbation theory, and the rest from finite displacements.")
        transverse = perturbative
    for name in LIMITS:
        if name in values:
            shifts = [vibrations.mesh_shifts[name]] if vibrations.mesh_shifts else []
            outcome.values[name] = study.quantity(name, values[name], *shifts)
    outcome.conditions += mass_conditions(crystal.atoms)
    if vibrations.is_polar:
        _report_splitting(study, vibrations, model, transverse)

    path = plots.band_path(crystal.atoms, series.material.vacuum_axis, PATH_POINTS_PER_INVERSE_ANGSTROM)
    # Each point is moved a little along the path, because the splitting at Γ needs a direction.
    on_path = model.frequencies(path.kpts + 1e-3 * np.gradient(path.kpts, axis=0))
    branches = {f"branch_{number}": branch.tolist() for number, branch in enumerate(on_path.T, start=1)}
    plots.tabulate_path(outcome, path, branches)
    _report_instability(vibrations, model, float(on_path.min()))


PHONONS = crystal_task(
    name="phonons",
    goal="Find the phonon frequencies, and whether the crystal is dynamically stable",
    work=_phonons,
    steps=("displace atoms in a supercell", "check and impose the sum rule", "test a larger supercell"),
    parameters=(SUPERCELL, DISPLACEMENT),
    plot=plots.along_path("frequency (cm⁻¹); an imaginary one is negative"),
    phrases=("phonon dispersion", "optical phonon", "phonon frequencies", "phonon"),
    takes=CRYSTALS_AND_SHEETS,
    needs_size=False,
    gives={name: limit.unit for name, limit in LIMITS.items()},
)
