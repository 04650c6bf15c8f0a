"""The recipe `expansion` finds the linear coefficient of thermal expansion, in 1e-6/K, by molecular dynamics.

It runs a supercell at no pressure, below and above the temperature, and takes a third of the relative change of the
mean volume for each kelvin. The noise comes from block averages. Classical dynamics has too large a heat capacity, and
by Grüneisen's relation the expansion follows that. So the value is scaled by the share of the classical heat capacity
that the crystal's quantum phonons have, and both are reported.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from ase import Atoms
from ase.build import make_supercell
from ase.geometry import find_mic
from ase.units import invcm, kB

from matlore.engines.contract import Array, Dynamics, Output
from matlore.engines.parameters import Parameter
from matlore.records import Diagnosis, Parameters, Quantity
from matlore.tasks.contract import Task, by_name
from matlore.tasks.convergence.cell_sizes import supercell_test
from matlore.tasks.convergence.series import Series
from matlore.tasks.convergence.steps import parameter_test
from matlore.tasks.convergence.study import Limit, Study, Values
from matlore.tasks.crystal_task import BUILDS_ON, FIRST_STEP, SYMPTOMS, Crystal, on_relaxed_crystal
from matlore.tasks.outputs import required
from matlore.tasks.recipes import plots
from matlore.tasks.recipes.phonons import SAMPLING_ANGSTROM, Vibrations, mass_conditions
from matlore.tasks.relaxation.equilibrium import RELAX_FIRST
from matlore.tasks.relaxation.symmetric import volume_per_atom
from matlore.tasks.structures.supercells import SUPERCELL, supercell_matrix

TEMPERATURE = Parameter(
    name="temperature",
    description="The temperature at which the coefficient is wanted.",
    type="number",
    unit="K",
    start=300,
    bounds=(5, 6000),
)
DURATION = Parameter(
    name="duration",
    description="How long the dynamics runs.",
    parameter_class="accuracy",
    type="number",
    unit="ps",
    start=20,
    bounds=(2, 10_000),
    ladder=(20, 50, 125, 300),
)
SEED = Parameter(
    name="seed",
    description="The seed of the random velocities.",
    parameter_class="solver",
    type="integer",
    start=1,
    bounds=(1, 10**8),
)
NAME = "thermal_expansion"
LIMIT = Limit("1e-6/K", 0.5, 0.08)
USUAL_SUPERCELL_ANGSTROM = 14
# The two runs lie this share of the temperature below and above it, and at most this far.
OFFSET_SHARE = 1 / 3
LARGEST_OFFSET_KELVIN = 150
# This share of a run is left out while it settles, and the rest is cut into so many blocks.
DISCARDED_SHARE = 0.25
BLOCKS = 10
# The standard error may be this share of the limit.
NOISE_SHARE = 0.3
# The two halves of a run may differ by so many standard errors in volume.
DRIFT_ERRORS = 4
# The mean temperature may be off by this share.
TEMPERATURE_TOLERANCE = 0.03
# The atoms' mean displacement over their spacing. Crystals melt at about half of this.
MELTED = 0.35


def _standard_error(block_means: Array) -> float:
    return float(block_means.std(ddof=1) / math.sqrt(len(block_means)))


@dataclass(frozen=True)
class Simulation:
    """One run of molecular dynamics, at one temperature."""

    kelvin: float
    start: Atoms
    output: Output

    @property
    def trajectory(self) -> Array:
        """The temperature and the cell's volume, at even times."""
        return required(self.output.trajectory, "trajectory")

    def _block_means(self) -> Array:
        kept = self.trajectory[round(DISCARDED_SHARE * len(self.trajectory)) :]
        return np.array([block.mean(axis=0) for block in np.array_split(kept, BLOCKS)])

    @property
    def volumes(self) -> Array:
        """The cell's mean volume in each block, in Å^3."""
        return self._block_means()[:, 1]

    @property
    def temperature_error(self) -> float:
        """How far the mean temperature is from the one that was asked for, as a share of that."""
        return float(abs(self._block_means()[:, 0].mean() / self.kelvin - 1))

    @property
    def drift(self) -> float:
        """How far the mean volumes of its two halves differ, in standard errors."""
        early, late = np.split(self.volumes, 2)
        return float(abs(early.mean() - late.mean()) / math.hypot(_standard_error(early), _standard_error(late)))

    @property
    def displacement(self) -> float:
        """How far the atoms end from their sites, over their spacing, and less the drift of the whole."""
        moves, _ = find_mic(required(self.output.positions, "positions") - self.start.positions, self.start.cell)
        moves, _ = find_mic(moves - moves[0], self.start.cell)
        return float(np.sqrt(moves.var(axis=0).sum()) / np.cbrt(volume_per_atom(self.start)))


def _simulate(crystal: Crystal, changed: Parameters) -> list[Simulation]:
    """Run the dynamics below and above the temperature, side by side."""
    series = crystal.series
    kelvin = float(series.setting(TEMPERATURE, changed))
    picoseconds = float(series.setting(DURATION, changed))
    seed = int(series.setting(SEED, changed))
    offset = min(OFFSET_SHARE * kelvin, LARGEST_OFFSET_KELVIN)
    runs = [Dynamics(kelvin - offset, picoseconds, seed), Dynamics(kelvin + offset, picoseconds, seed + 1)]
    length = float(series.setting(SUPERCELL, changed, USUAL_SUPERCELL_ANGSTROM))
    atoms = make_supercell(crystal.atoms, supercell_matrix(series.material, crystal.atoms, length))
    outputs = series.calculate([replace(series.calculation(atoms, changed), dynamics=run) for run in runs])
    return [Simulation(run.kelvin, atoms, output) for run, output in zip(runs, outputs, strict=True)]


def _coefficient(cool: Simulation, warm: Simulation) -> tuple[float, float]:
    """Return the classical linear coefficient and its standard error, in 1e-6/K."""
    scale = 1e6 / 3 / (warm.kelvin - cool.kelvin)
    relative_errors = [_standard_error(run.volumes) / run.volumes.mean() for run in (cool, warm)]
    return scale * math.log(warm.volumes.mean() / cool.volumes.mean()), scale * math.hypot(*relative_errors)


def _quantum_share(crystal: Crystal, kelvin: float) -> float:
    """Return the harmonic heat capacity over its classical value."""
    frequencies, weights = Vibrations(crystal).solve({}).sample(2 * SAMPLING_ANGSTROM)
    half_quantum_over_kt = (frequencies * invcm / (2 * kB * kelvin)).clip(1e-6, 300)
    capacities = (half_quantum_over_kt / np.sinh(half_quantum_over_kt)) ** 2
    return float(np.average(capacities.mean(axis=1), weights=weights))


def _judge_runs(series: Series, cool: Simulation, warm: Simulation) -> None:
    """Check that the crystal survived, that the runs were in equilibrium, and that they were long enough."""
    moved = max(cool.displacement, warm.displacement)
    if moved > MELTED:
        message = f"by {warm.kelvin:g} K its atoms have moved {moved:.2f} of their spacing"
        series.abandon("crystal", Diagnosis(symptom="crystal_lost", message=message))
    series.passed("crystal", f"its atoms stay within {moved:.2f} of their spacing from their sites")

    drift = max(cool.drift, warm.drift)
    off = max(cool.temperature_error, warm.temperature_error)
    detail = (
        f"the halves of a run differ by {drift:.1f} standard errors in volume, and its temperature is {off:.1%} off"
    )
    excess = max(drift / DRIFT_ERRORS, off / TEMPERATURE_TOLERANCE)
    series.judge("equilibrium", Diagnosis(symptom="not_equilibrated", message=detail, excess=excess))

    coefficient, noise = _coefficient(cool, warm)
    detail = f"from {BLOCKS} blocks, the standard error is {noise:.2g} {LIMIT.unit}"
    excess = noise / (NOISE_SHARE * LIMIT.allowed(coefficient))
    series.judge("noise", Diagnosis(symptom="too_noisy", message=detail, excess=excess))


def _table(series: Series, runs: list[Simulation]) -> dict[str, list[float]]:
    times = np.linspace(0, float(series.setting(DURATION, {})), len(runs[0].trajectory) + 1)[1:]
    table = {"time": times.tolist()}
    for run in runs:
        table[f"{run.kelvin:g}_K"] = (run.trajectory[:, 1] / len(run.start)).tolist()
    return table


def _thermal_expansion(crystal: Crystal) -> None:
    series = crystal.series
    outcome = series.outcome
    kelvin = float(series.setting(TEMPERATURE, {}))
    cool, warm = _simulate(crystal, {})
    _judge_runs(series, cool, warm)

    def measure(changed: Parameters) -> Values:
        coefficient, _ = _coefficient(*_simulate(crystal, changed))
        return {NAME: coefficient}

    study = Study(series, "expansion", {NAME: LIMIT}, defined_by={TEMPERATURE.name: kelvin})
    timestep = series.input.parameters[series.name("timestep")]
    study.run([parameter_test(series, timestep)], measure)
    study.run([supercell_test(series, crystal.atoms, USUAL_SUPERCELL_ANGSTROM)], measure)

    coefficient, noise = _coefficient(cool, warm)
    classical = study.quantity(NAME, coefficient, noise)
    share = _quantum_share(crystal, kelvin)
    atom_count = len(cool.start)
    volume = float(cool.volumes.mean() + warm.volumes.mean()) / 2 / atom_count
    outcome.values = {
        NAME: Quantity(value=share * coefficient, unit=LIMIT.unit, uncertainty=share * (classical.uncertainty or 0)),
        f"classical_{NAME}": classical,
        "volume_per_atom": Quantity(value=volume, unit="Å^3"),
    }
    outcome.table = _table(series, [cool, warm])
    seed = int(series.setting(SEED, {}))
    outcome.conditions += mass_conditions(crystal.atoms)
    outcome.conditions.append(
        f"It is the linear coefficient at {kelvin:g} K and no pressure, a third of the volume's, "
        f"between {cool.kelvin:g} and {warm.kelvin:g} K, from {atom_count} atoms and the seeds {seed} and {seed + 1}. "
        f"The classical value is scaled by {share:.3f}, the share of the heat capacity that quantum phonons have."
    )


# It does not come from `crystal_task`, because an engine with dynamics has no magnetic order to set.
EXPANSION = Task(
    name="expansion",
    goal="Find the coefficient of thermal expansion, by molecular dynamics",
    gives=dict.fromkeys(("thermal_expansion", "classical_thermal_expansion"), "1e-6/K"),
    steps=(FIRST_STEP, "run dynamics at no pressure below and above the temperature", "test time step and size"),
    parameters=by_name(RELAX_FIRST, TEMPERATURE, DURATION, SEED, SUPERCELL),
    symptoms=SYMPTOMS,
    recipe=on_relaxed_crystal(_thermal_expansion),
    plot=plots.curves("time (ps)", "volume (Å³/atom)"),
    phrases=("thermal expansion coefficient", "coefficient of thermal expansion", "thermal expansion"),
    needs="dynamics",
    builds_on=BUILDS_ON,
)
