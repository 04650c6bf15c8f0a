"""The recipe `diffusion` finds the self-diffusivity of one element, in cm^2/s, by molecular dynamics.

A supercell first finds its volume at the temperature and no pressure, and then runs at that fixed volume. The
diffusivity is a sixth of the slope of the mean squared displacement. A liquid is melted first, as a perfect crystal can
be overheated by hundreds of kelvin. Several temperatures also give the activation energy, in eV.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from ase import Atoms, units
from ase.build import make_supercell
from ase.geometry import find_mic
from pymatgen.core import Element

from matlore.engines.contract import Array, Dynamics, Output
from matlore.engines.parameters import Parameter
from matlore.errors import MatloreError
from matlore.records import Diagnosis, Parameters, Quantity
from matlore.tasks.contract import Calculate, Outcome, RecipeInput, Task, by_name
from matlore.tasks.convergence.series import Series
from matlore.tasks.crystal_task import BUILDS_ON, SYMPTOMS, attempt
from matlore.tasks.kinetics.displacements import (
    Displacements,
    arrhenius_fit,
    displacements_of,
    mean_squared_displacements,
)
from matlore.tasks.outputs import required
from matlore.tasks.recipes import expansion, plots
from matlore.tasks.recipes.energy import series_as_given
from matlore.tasks.relaxation.from_child import own_crystal_from_child
from matlore.tasks.relaxation.symmetric import volume_per_atom
from matlore.tasks.structures.bonding import METALS
from matlore.tasks.structures.material import Material
from matlore.tasks.structures.supercells import SUPERCELL, supercell_matrix

SPECIES = Parameter(name="species", description="The element that diffuses.")
TEMPERATURES = Parameter(
    name="temperature",
    description="One temperature, or several for an activation energy, such as 1400,1600.",
    type="verbatim",
    unit="K",
)
PHASE = Parameter(
    name="phase",
    description="Whether the crystal is melted first.",
    default="auto",
    choices=("auto", "solid", "liquid"),
)
DURATION = expansion.DURATION.model_copy(update={"start": 40, "ladder": (40, 100, 250, 600, 1500)})
NAME = "diffusivity"
UNIT = "cm^2/s"
CM2_PER_S = 1e-4  # In one Å^2/ps.
MOST_TEMPERATURES = 10
# Without `species`, a compound's is the first of these that it has.
MOBILE_ELEMENTS = ("Li", "Na", "H")
# The distance between an atom and its image, in Å. A given cell that has the smaller one is not repeated.
CHEAP_SUPERCELL = 14
COSTLY_SUPERCELL = 9
FRAMES = 400
# The volume settles for this share of the duration, and at least for this long. Only the second half counts.
SETTLING_SHARE = 0.25
LEAST_SETTLING_PS = 6
DISCARDED_SHARE = 0.05  # Of the run at fixed volume, whose velocities start afresh.
# A crystal is melted for this long, at these multiples of its elements' mean melting point.
MELTING_PS = 5
OVERHEATINGS = (1.7, 2.3, 3.0)
MOLTEN = 0.6  # The atoms' displacement over their spacing.
# Every element of a liquid diffuses faster than this, in Å^2/ps. A melt has ten times as much, and a crystal a tenth.
LIQUID_DIFFUSIVITY = 0.02
# The time step times the atoms' angular frequency. Verlet's method then shifts that frequency by 0.3%.
LONGEST_STEP_RADIANS = 0.25
# Two estimates agree within this many standard errors, or else within these shares.
AGREEING_ERRORS = 4
SAME_VOLUME = 0.005
SAME_DIFFUSIVITY = 0.2
TEMPERATURE_TOLERANCE = 0.05
# With the first number of hops, counting them errs by a tenth. With fewer than the second there is no value.
ENOUGH_HOPS = 100
FEWEST_HOPS = 20
LARGEST_ERROR = 0.15
# Yeh and Hummer's 2.837 kT / 6πηL, with the viscosity from Stokes and Einstein's D = kT / 4πηR, is this times D R / L.
SIZE_EFFECT = 2.837 * 4 / 6


def _temperatures(settings: Parameters) -> list[float]:
    """Read one temperature or several, in kelvin. Raise `MatloreError` for anything else."""
    parts = str(settings[TEMPERATURES.name]).replace(",", " ").split()
    kelvins = list(dict.fromkeys(float(expansion.TEMPERATURE.parse(part)) for part in parts))
    if not 0 < len(kelvins) <= MOST_TEMPERATURES:
        raise MatloreError(f"temperature lists {len(kelvins)} values. Give 1 to {MOST_TEMPERATURES}, as in 1400,1600.")
    return kelvins


def _species_of(material: Material, settings: Parameters) -> str:
    usual = [element for element in MOBILE_ELEMENTS if element in material.elements]
    if len(material.elements) == 1:
        usual = list(material.elements)
    return str(settings.get(SPECIES.name, usual[0] if usual else "")).capitalize()


def _melting_points(atoms: Atoms) -> list[float]:
    """Return the measured melting point of each atom's element, or infinity where there is none."""
    return [float(Element(symbol).melting_point or math.inf) for symbol in atoms.symbols]


def _starts_molten(series: Series, atoms: Atoms, kelvin: float) -> bool:
    """Without `phase`, a metal starts molten above the measured melting point of each of its elements."""
    phase = series.setting(PHASE, {})
    is_metal = METALS.issuperset(atoms.symbols)
    return phase == "liquid" or (phase == "auto" and is_metal and kelvin > max(_melting_points(atoms)))


def _run(series: Series, runs: list[tuple[Atoms, Dynamics]]) -> list[Output]:
    return series.calculate([replace(series.calculation(atoms, {}), dynamics=dynamics) for atoms, dynamics in runs])


def _after(atoms: Atoms, output: Output) -> Atoms:
    """Return the atoms where a run at no pressure has left them, at the mean volume of its second half."""
    volumes = required(output.trajectory, "trajectory")[:, 1]
    moved: Atoms = atoms.copy()
    moved.positions = required(output.positions, "positions")
    moved.set_cell(atoms.cell * np.cbrt(volumes[len(volumes) // 2 :].mean() / atoms.get_volume()), scale_atoms=True)
    return moved


def _melt(series: Series, crystal: Atoms, kelvin: float, seed: int) -> Atoms:
    known = [point for point in _melting_points(crystal) if math.isfinite(point)]
    melting_point = max(float(np.mean(known or [kelvin])), kelvin / OVERHEATINGS[0])
    for overheating in OVERHEATINGS:
        hot = round(overheating * melting_point)
        (output,) = _run(series, [(crystal, Dynamics(hot, MELTING_PS, seed, cell="volume"))])
        _, moves = find_mic(required(output.positions, "positions") - crystal.positions, crystal.cell)
        least = min(moves[crystal.numbers == number].mean() for number in np.unique(crystal.numbers))
        if least > MOLTEN * np.cbrt(volume_per_atom(crystal)):
            break
    else:
        series.abandon("melt", Diagnosis(symptom="not_molten", message=f"it is still solid at {hot} K"))
    series.outcome.conditions.append(f"The structure was first melted for {MELTING_PS} ps at {hot} K.")
    return _after(crystal, output)


def _judge_settling(series: Series, atoms: Atoms, output: Output, kelvin: float, step_ps: float) -> None:
    """Check the time step against the atoms' vibrations, and that the volume has stopped drifting."""
    # In equilibrium, the mean squared force is 3 m kT times the mean squared angular frequency.
    squared = (output.forces_ev_per_angstrom**2).sum(axis=1) / (3 * atoms.get_masses() * units.kB * kelvin)
    fastest = max(math.sqrt(squared[atoms.numbers == number].mean()) for number in np.unique(atoms.numbers))
    radians = fastest * 1000 * units.fs * step_ps
    detail = f"in a step of {step_ps:g} ps, the fastest element vibrates through {radians:.2f} radians"
    diagnosis = Diagnosis(symptom="timestep_moves_value", message=detail, excess=radians / LONGEST_STEP_RADIANS)
    series.judge(f"timestep ({kelvin:g} K)", diagnosis)

    volumes = required(output.trajectory, "trajectory")[:, 1]
    blocks = np.array([block.mean() for block in np.array_split(volumes[len(volumes) // 2 :], 8)]).reshape(2, 4)
    drift = abs(blocks[1].mean() / blocks[0].mean() - 1)
    noise = math.sqrt(blocks.var(axis=1, ddof=1).sum() / 4) / blocks.mean()
    excess = drift / max(AGREEING_ERRORS * noise, SAME_VOLUME)
    detail = f"at the end of its settling, the volume drifts by {drift:.2%}"
    series.judge(f"volume ({kelvin:g} K)", Diagnosis(symptom="not_equilibrated", message=detail, excess=excess))


@dataclass(frozen=True)
class DiffusionRun:
    """The run at one temperature, and what the atoms of the species did in it."""

    kelvin: float
    atoms: Atoms  # Where they ended.
    frames: Array
    moves: Displacements
    is_liquid: bool

    @property
    def size_effect(self) -> float:
        """The share by which a liquid would diffuse faster in an endless cell."""
        spacing_over_length = len(self.atoms) ** (-1 / 3)
        return SIZE_EFFECT * spacing_over_length / 2 if self.is_liquid else 0

    @property
    def diffusivity(self) -> Quantity:
        """The value in this cell. Its uncertainty has the noise, and a liquid's effect of size."""
        error = math.hypot(self.moves.error, self.size_effect * self.moves.diffusivity)
        return Quantity(value=CM2_PER_S * self.moves.diffusivity, unit=UNIT, uncertainty=CM2_PER_S * error)


def _analyse(atoms: Atoms, output: Output, kelvin: float, species: str, frame_ps: float) -> DiffusionRun:
    frames = required(output.frames, "frames")
    frames = frames[round(DISCARDED_SHARE * len(frames)) :]
    frames = frames - np.average(frames, axis=1, weights=atoms.get_masses())[:, None]
    of_element = {element: frames[:, atoms.symbols.search(element)] for element in set(atoms.symbols)}
    slowest = min(displacements_of(positions, frame_ps).diffusivity for positions in of_element.values())
    is_liquid = slowest > LIQUID_DIFFUSIVITY
    own = of_element[species]
    if not is_liquid and len(of_element) > 1:  # A solid's framework recoils from its mobile ions.
        own = own - frames[:, np.array(atoms.symbols) != species].mean(axis=1, keepdims=True)
    last = atoms.copy()
    last.positions = required(output.positions, "positions")
    return DiffusionRun(kelvin, last, own, displacements_of(own, frame_ps), is_liquid)


def _judge_hops(series: Series, run: DiffusionRun, species: str) -> None:
    """Check that the atoms left their sites, and made enough hops."""
    name = f"hops ({run.kelvin:g} K)"
    picoseconds = float(series.setting(DURATION, {}))
    moves = run.moves
    if not moves.atoms_moved:
        message = f"no {species} left its site in {picoseconds:g} ps at {run.kelvin:g} K"
        series.abandon(name, Diagnosis(symptom="only_rattles", message=message))
    excess = ENOUGH_HOPS / max(moves.hops, moves.atoms_moved / 10)
    long_enough = next((step for step in DURATION.ladder if step > picoseconds * excess), DURATION.ladder[-1])
    diagnosis = Diagnosis(
        symptom="too_few_hops",
        message=f"{moves.atoms_moved} atoms left their sites, and made about {moves.hops:.0f} hops",
        excess=excess,
        suggested={DURATION.name: max(long_enough, picoseconds)},
    )
    if moves.hops < FEWEST_HOPS:
        series.abandon(name, diagnosis)
    series.judge(name, diagnosis)


def _judge_statistics(series: Series, run: DiffusionRun, output: Output) -> None:
    """Check for a diffusive regime, for a steady state, and for the noise."""
    at = f"({run.kelvin:g} K)"
    moves = run.moves
    # Both the later slope and the difference of the halves have about twice the error of the whole.
    allowed = max(SAME_DIFFUSIVITY * moves.diffusivity, min(6 * moves.error, moves.diffusivity / 2))
    change = moves.late_diffusivity - moves.diffusivity
    detail = f"at four times the lag, the slope differs by {change / moves.diffusivity:+.0%}"
    series.judge(f"regime {at}", Diagnosis(symptom="not_diffusive", message=detail, excess=abs(change) / allowed))

    change = moves.halves[1] - moves.halves[0]
    off = abs(required(output.trajectory, "trajectory")[:, 0].mean() / run.kelvin - 1)
    detail = f"its halves differ by {change / moves.diffusivity:+.0%}, and its temperature is {off:.1%} off"
    excess = max(abs(change) / allowed, off / TEMPERATURE_TOLERANCE)
    series.judge(f"equilibrium {at}", Diagnosis(symptom="not_equilibrated", message=detail, excess=excess))

    noise = moves.error / moves.diffusivity
    detail = f"from blocks in time, the standard error is {noise:.1%}"
    series.judge(f"noise {at}", Diagnosis(symptom="too_noisy", message=detail, excess=noise / LARGEST_ERROR))


def _judge_phase(series: Series, run: DiffusionRun, *, started_molten: bool) -> None:
    at = f"{run.kelvin:g} K"
    if started_molten and not run.is_liquid:
        series.abandon(f"phase ({at})", Diagnosis(symptom="not_molten", message=f"at {at} it hardly flows"))
    if run.is_liquid and series.setting(PHASE, {}) == "solid":
        series.abandon(f"phase ({at})", Diagnosis(symptom="crystal_lost", message=f"at {at} all its atoms flow"))
    if run.is_liquid and not started_molten:
        series.outcome.caveats.append(f"At {at} all the atoms flow, so the value is that of a liquid.")


def _supercell(series: Series) -> Atoms:
    """A name's size is a guess, so that crystal is relaxed. A file keeps its atoms, its vacancies and its shape."""
    material = series.material
    atoms = own_crystal_from_child(series).atoms if material.size_is_guess else material.atoms()
    is_large = len(make_supercell(atoms, supercell_matrix(material, atoms, COSTLY_SUPERCELL))) == len(atoms)
    usual = COSTLY_SUPERCELL if is_large or series.is_costly else CHEAP_SUPERCELL
    matrix = supercell_matrix(material, atoms, float(series.setting(SUPERCELL, {}, usual)))
    supercell: Atoms = make_supercell(atoms, matrix)
    return supercell


def _report(series: Series, runs: list[DiffusionRun], species: str, frame_ps: float) -> None:
    outcome = series.outcome
    outcome.values[NAME] = runs[0].diffusivity
    if len(runs) > 1:
        outcome.values |= {f"{NAME}_{run.kelvin:g}_K": run.diffusivity for run in runs}
        outcome.notes.append(f"{NAME} is that at the first temperature, {runs[0].kelvin:g} K.")
        if len({run.is_liquid for run in runs}) > 1:
            liquid = ", ".join(f"{run.kelvin:g}" for run in runs if run.is_liquid)
            series.failed("one phase", Diagnosis(symptom="phases_differ", message=f"it is liquid at {liquid} K"))
        else:
            points = np.array([(1 / (units.kB * run.kelvin), run.moves.diffusivity, run.moves.error) for run in runs])
            energy, error = arrhenius_fit(*points.T)
            outcome.values["activation_energy"] = Quantity(value=energy, unit="eV", uncertainty=error)
    curves = {f"{run.kelvin:g}_K": mean_squared_displacements(run.frames) for run in runs}
    outcome.table = {"time": [lag * frame_ps for lag in range(len(next(iter(curves.values()))))], **curves}
    outcome.structure = runs[0].atoms
    states = ", ".join(f"{run.kelvin:g} K ({'liquid' if run.is_liquid else 'solid'})" for run in runs)
    outcome.conditions.append(
        f"It is the self-diffusivity of {species} at {states}, averaged over the three directions. A cell of "
        f"{len(runs[0].atoms)} atoms found its volume at no pressure, and then ran for {series.setting(DURATION, {})} "
        f"ps at that volume with a Nosé-Hoover thermostat and the seed {series.setting(expansion.SEED, {})}."
    )
    if effect := max(run.size_effect for run in runs):
        outcome.conditions.append(
            f"By Yeh and Hummer's relation, the liquid would diffuse about {effect:.0%} faster in an endless cell. "
            "That is not added to the value, and is part of its uncertainty."
        )
    if not all(run.is_liquid for run in runs):
        outcome.conditions.append("A solid's value holds for the defects of this cell, whose size was not tested.")


def _diffuse(series: Series) -> Output:
    species = _species_of(series.material, series.input.settings)
    kelvins = _temperatures(series.input.settings)
    picoseconds = float(series.setting(DURATION, {}))
    seed = int(series.setting(expansion.SEED, {}))
    step_ps = float(series.setting(series.input.parameters[series.name("timestep")], {}))
    crystal = _supercell(series)

    is_molten = [_starts_molten(series, crystal, kelvin) for kelvin in kelvins]
    melt = _melt(series, crystal, max(kelvins), seed) if any(is_molten) else crystal
    settling_ps = max(SETTLING_SHARE * picoseconds, LEAST_SETTLING_PS)
    settling = []
    for number, (kelvin, is_warm) in enumerate(zip(kelvins, is_molten, strict=True), 1):
        dynamics = Dynamics(kelvin, settling_ps, seed + number, cell="volume", is_warm=is_warm)
        settling.append((melt if is_warm else crystal, dynamics))

    frame_steps = max(round(picoseconds / step_ps / FRAMES), 1)
    sampling = []
    for (atoms, dynamics), output in zip(settling, _run(series, settling), strict=True):
        _judge_settling(series, atoms, output, dynamics.kelvin, step_ps)
        at_volume = replace(dynamics, picoseconds=picoseconds, cell="fixed", is_warm=True, frame_steps=frame_steps)
        sampling.append((_after(atoms, output), at_volume))

    runs = []
    for (atoms, dynamics), output, started_molten in zip(sampling, _run(series, sampling), is_molten, strict=True):
        run = _analyse(atoms, output, dynamics.kelvin, species, frame_steps * step_ps)
        _judge_phase(series, run, started_molten=started_molten)
        _judge_hops(series, run, species)
        _judge_statistics(series, run, output)
        runs.append(run)
    _report(series, runs, species, frame_steps * step_ps)
    return output


def _diffusion(recipe_input: RecipeInput, calculate: Calculate) -> Outcome:
    return attempt(series_as_given(recipe_input, calculate), _diffuse)


def _objection(material: Material, pins: Parameters) -> str | None:
    if TEMPERATURES.name not in pins:
        return "it needs a temperature. Add one or several in kelvin, as in --set temperature=1400,1600."
    _temperatures(pins)
    if _species_of(material, pins) not in material.elements:
        return f"it needs the element that diffuses. Add --set species with one of {', '.join(material.elements)}."
    return None


# It does not come from `crystal_task`, as a liquid or a cell with defects must not be relaxed first.
DIFFUSION = Task(
    name="diffusion",
    goal="Find a diffusivity and its activation energy, by molecular dynamics",
    gives={"diffusivity": "cm^2/s", "activation_energy": "eV"},
    steps=("melt a liquid", "find the volume at no pressure", "run at that volume", "check the hops and the regime"),
    parameters=by_name(SPECIES, TEMPERATURES, PHASE, DURATION, expansion.SEED, SUPERCELL),
    symptoms=SYMPTOMS,
    recipe=_diffusion,
    plot=plots.curves("time (ps)", "mean squared displacement (Å²)"),
    phrases=("diffusivity", "diffusion coefficient", "self diffusion coefficient"),
    needs="dynamics",
    builds_on=BUILDS_ON,
    objection=_objection,
    takes_large_cells=True,
)
