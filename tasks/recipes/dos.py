"""The recipe `dos` finds the electronic density of states, in states for each eV and atom.

After an SCF of the relaxed crystal it calculates the bands on a denser mesh, which spglib reduces by symmetry. The
eigenvalues are counted into a histogram and broadened by a Gaussian. The curve must hold the crystal's electrons up to
the Fermi level. The gap, in eV, is counted as in `bands`, and has no broadening.
"""

from dataclasses import dataclass

import numpy as np
import spglib
from scipy.ndimage import gaussian_filter1d

from matlore.engines.contract import Array
from matlore.engines.parameters import Parameter
from matlore.records import Diagnosis, Parameters, Quantity
from matlore.tasks.contract import CRYSTALS_AND_SHEETS, SHEETS
from matlore.tasks.convergence.meshes import BOHR
from matlore.tasks.convergence.steps import engine_tests, parameter_test
from matlore.tasks.convergence.study import Limit, Study, Values
from matlore.tasks.crystal_task import Crystal, crystal_task
from matlore.tasks.recipes import plots
from matlore.tasks.recipes.bands import UNDERESTIMATED, calculate_spectrum

DOS_SPACING = Parameter(
    name="dos_spacing",
    description="The spacing of the k-points from which the states are counted.",
    parameter_class="accuracy",
    type="number",
    unit="1/Å",
    default=0.17,
    bounds=(0.01, 1),
    ladder=(0.17, 0.13, 0.098, 0.076, 0.057, 0.043),
)
BROADENING = Parameter(
    name="broadening",
    description="The width of the Gaussian that smooths the curve.",
    type="number",
    unit="eV",
    default=0.15,
    bounds=(0.005, 1),
)
LIMITS = {"band_gap": Limit("eV", 0.03), "dos_at_fermi": Limit("states/eV/atom", 0.02, 0.08)}
# The engine's own settings are tested on a mesh of this spacing, in 1/Å.
COARSE_SPACING = 0.3
BIN_EV = 0.002
# The curve may miss this many electrons an atom.
MISSING_ELECTRONS = 0.02
# The table starts at this energy, and has one bin in so many.
LOWEST_SHOWN_EV = -25
BINS_PER_ROW = 5


@dataclass(frozen=True)
class DensityOfStates:
    """A broadened density of states. All is for one atom."""

    energies_ev: Array  # Above the highest electron.
    states_per_ev: Array  # By spin and energy.
    gap_ev: float
    at_fermi: float
    electrons_held: float  # By the curve, up to the Fermi level.
    valence: float  # The electrons that it should hold.

    def values(self) -> Values:
        """Return the values that are tested and reported."""
        return {"band_gap": self.gap_ev, "dos_at_fermi": self.at_fermi}


def _irreducible_kpoints(crystal: Crystal, spacing_per_angstrom: float) -> tuple[Array, Array]:
    """Return the distinct points of a mesh with this spacing, and their weights."""
    series = crystal.series
    atoms = crystal.atoms
    parameter = series.input.parameters[series.name("mesh")]
    spacing: Parameters = {parameter.name: spacing_per_angstrom * BOHR / parameter.in_common_units}
    mesh = np.array(series.meshes.for_atoms(atoms, spacing, series.material.open_axes, with_k=True))
    for axis, count in enumerate(mesh):
        if count > 1 and count % 2 == 1:
            # An even count has the zone's faces on it. A multiple of three stays one, so that it keeps K.
            mesh[axis] += 3 if count % 3 == 0 else 1

    # Atoms with different moments are not alike.
    _, kinds = np.unique([atoms.numbers, atoms.get_initial_magnetic_moments()], axis=1, return_inverse=True)
    cell = (atoms.cell.tolist(), atoms.get_scaled_positions().tolist(), kinds.tolist())
    reduction = spglib.get_ir_reciprocal_mesh(mesh, cell)
    if reduction is None:
        raise ValueError("spglib could not reduce the k-mesh of this cell.")
    representatives, grid_points = reduction
    distinct, counts = np.unique(representatives, return_counts=True)
    return grid_points[distinct] / mesh, counts / mesh.prod()


def _calculate(crystal: Crystal, changed: Parameters, broadening_ev: float) -> DensityOfStates:
    kpoints, weights = _irreducible_kpoints(crystal, float(crystal.series.setting(DOS_SPACING, changed)))
    spectrum = calculate_spectrum(crystal, changed, kpoints)
    levels = spectrum.energies_ev - spectrum.zero_ev
    atom_count = len(crystal.atoms)

    # Above the bottom of the last band, states would be missing.
    bin_edges = np.arange(levels.min() - 6 * broadening_ev, levels[..., -1].min(), BIN_EV)
    energies = bin_edges[:-1] + BIN_EV / 2
    states_per_level = np.broadcast_to(weights[:, None], levels.shape[1:]) * 2 / len(levels) / atom_count
    counted = np.array([np.histogram(of_spin, bin_edges, weights=states_per_level)[0] for of_spin in levels])
    density = gaussian_filter1d(counted / BIN_EV, broadening_ev / BIN_EV, mode="constant")

    if spectrum.gap_ev > 5 * BIN_EV:
        # The broadening would carry states across a narrow gap.
        electrons_held = counted[:, energies < spectrum.gap_ev / 2].sum()
        at_fermi = 0.0
    else:
        electrons_held = density[:, energies < 0].sum() * BIN_EV
        at_fermi = float(np.interp(0, energies, density.sum(axis=0)))
    valence = spectrum.electrons / atom_count
    return DensityOfStates(energies, density, spectrum.gap_ev, at_fermi, float(electrons_held), valence)


def _table(dos: DensityOfStates) -> dict[str, list[float]]:
    is_shown = (dos.energies_ev > LOWEST_SHOWN_EV) & (np.arange(len(dos.energies_ev)) % BINS_PER_ROW == 0)
    table = {"energy": dos.energies_ev[is_shown].tolist()}
    names = ("states",) if len(dos.states_per_ev) == 1 else ("up", "down")
    for name, states in zip(names, dos.states_per_ev, strict=True):
        table[name] = states[is_shown].tolist()
    return table


def _density_of_states(crystal: Crystal) -> None:
    series = crystal.series
    outcome = series.outcome
    broadening = float(series.setting(BROADENING, {}))

    def measure(changed: Parameters) -> Values:
        return _calculate(crystal, changed, broadening).values()

    study = Study(series, "density of states", LIMITS, defined_by={BROADENING.name: broadening})
    study.run(engine_tests(series, crystal.output.gap_ev, cheap={DOS_SPACING.name: COARSE_SPACING}), measure)
    study.run([parameter_test(series, DOS_SPACING)], measure)

    dos = _calculate(crystal, {}, broadening)
    # The Fermi level comes from the SCF's own, coarser mesh, and is known to about one broadening.
    allowed = MISSING_ELECTRONS + dos.at_fermi * broadening / 2
    detail = f"up to the Fermi level it holds {dos.electrons_held:.3f} of {dos.valence:g} electrons an atom"
    excess = abs(dos.electrons_held - dos.valence) / allowed
    series.judge("electrons", Diagnosis(symptom="electrons_missing", message=detail, excess=excess))

    study.report(dos.values())
    outcome.values["electrons"] = Quantity(value=dos.electrons_held, unit="per atom")
    outcome.table = _table(dos)
    outcome.notes.append(f"The curve has a Gaussian broadening of {broadening:g} eV, and the gap has none.")
    if dos.gap_ev > 0:
        outcome.notes.append(UNDERESTIMATED)


DOS = crystal_task(
    name="dos",
    goal="Find the electronic density of states",
    gives={"band_gap": "eV", "dos_at_fermi": "states/eV/atom", "electrons": "per atom"},
    work=_density_of_states,
    steps=("calculate the bands on a dense mesh", "check that they hold the electrons", "test a denser one"),
    parameters=(DOS_SPACING, BROADENING),
    plot=plots.curves("energy above the highest electron (eV)", "states for each eV and atom"),
    phrases=("density of states", "densities of states"),
    needs="electrons",
    takes=CRYSTALS_AND_SHEETS,
    keeps_constraints=SHEETS,
)
