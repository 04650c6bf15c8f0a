"""The recipe `barrier` finds a migration barrier, in eV, by the climbing-image nudged elastic band.

For a defect, it runs a band for each distinct short hop. The value is the lowest saddle over which the defect can cross
the whole crystal, measured from its lowest site. For two given ends, it is the largest rise on the way from the first
to the second. The ends are relaxed first, and the cell stays fixed. More images must give the same value, and for a
defect so must a larger supercell.
"""

from dataclasses import dataclass, replace

import numpy as np
from ase import Atoms
from ase.geometry import find_mic

from matlore.engines.constraints import free_part, other_constraints
from matlore.engines.contract import Array, Output
from matlore.engines.parameters import Parameter
from matlore.records import Diagnosis, Parameters, Quantity
from matlore.tasks.contract import CRYSTALS_AND_SHEETS, Calculate, NamedInput, Outcome, RecipeInput
from matlore.tasks.convergence.series import Series
from matlore.tasks.convergence.steps import cutoff_tests, parameter_test, sampling_tests
from matlore.tasks.convergence.study import Limit, Study, Values
from matlore.tasks.crystal_task import Crystal, attempt, crystal_task
from matlore.tasks.kinetics.band import BAND_STEPS, IMAGES, Band, BandSearch, PathImage
from matlore.tasks.kinetics.path_ends import (
    SAME_PLACE_ANGSTROM,
    distances_along,
    first_path,
    longest_move,
    matched_moves,
)
from matlore.tasks.outputs import energy_of
from matlore.tasks.recipes import plots
from matlore.tasks.recipes.energy import series_as_given
from matlore.tasks.relaxation.given_cell import GivenCell
from matlore.tasks.sites import point_defects
from matlore.tasks.sites.cell_size import in_given_axes, judge_cell_size, perfect_supercell
from matlore.tasks.sites.hops import Hop, crosses_crystal, hops_between
from matlore.tasks.sites.impurity_spin import require_known_order, settle_local_spin, with_added_atoms
from matlore.tasks.sites.point_defects import CHARGE, DEFECT, Defect, read_defect
from matlore.tasks.structures.magnetic_orders import ORDER, PLAIN, unknown_order
from matlore.tasks.structures.material import Material
from matlore.tasks.structures.supercells import SUPERCELL

NAME = "migration_barrier"
PATH = Parameter(
    name="path", description="Whether the two structures that are given are the ends of one path.", type="flag"
)
FINAL = "final"
COSTLY_LIMIT = Limit("eV", 0.03, 0.03)
CHEAP_LIMIT = Limit("eV", 0.01, 0.01)
# Without `defect`, the vacancy is of the first of these that the crystal has, or else of its commonest element.
MOBILE_IONS = ("Li", "Na", "K")
MOST_HOPS = 12
# Both ends start this far off their places, in Å, so that neither stays on a saddle.
NUDGE_ANGSTROM = 0.01
# An interstitial that relaxes further than this, in Å, has left its void.
LEFT_VOID_ANGSTROM = 0.6
SAME_CELL_ANGSTROM = 0.01


@dataclass(frozen=True)
class MigrationPath:
    """A converged path, with the search that found it."""

    search: BandSearch
    bands: list[Band]

    @property
    def images(self) -> list[PathImage]:
        """All its images in order, with each minimum once."""
        return [self.bands[0][0], *(image for band in self.bands for image in band[1:])]

    @property
    def saddle(self) -> PathImage:
        """Its highest image."""
        return max(self.images, key=lambda image: image.energy_ev)

    @property
    def lowest(self) -> PathImage:
        """Its lowest image."""
        return min(self.images, key=lambda image: image.energy_ev)

    @property
    def largest_rise(self) -> tuple[PathImage, PathImage]:
        """The minimum and the later maximum that lie furthest apart in energy."""
        images = self.images
        pairs = [(low, high) for index, low in enumerate(images) for high in images[index:]]
        return max(pairs, key=lambda pair: pair[1].energy_ev - pair[0].energy_ev)


def _study(series: Series, defined_by: Parameters) -> Study:
    return Study(series, "barrier", {NAME: COSTLY_LIMIT if series.is_costly else CHEAP_LIMIT}, defined_by)


def _rise(search: BandSearch, low: Array, high: Array, changed: Parameters) -> Values:
    """Both are stationary points, so to first order a changed setting need not move them."""
    low_output, high_output = search.calculate([low, high], changed)
    return {NAME: energy_of(high_output) - energy_of(low_output)}


def _test_cutoff(study: Study, search: BandSearch, start: Atoms, moves: Array) -> None:
    """Test it on the unrelaxed path, before the band is paid for."""
    if tests := cutoff_tests(study.series):
        _, middle, _ = first_path(start, start.positions + moves, 1)
        study.run(tests, lambda changed: _rise(search, start.positions, middle, changed))


def _find_path(search: BandSearch, start: Atoms, moves: Array) -> MigrationPath:
    """Relax both ends, and converge the band between them."""
    series = search.series
    nudge = free_part(start, np.random.default_rng(0).normal(scale=NUDGE_ANGSTROM, size=moves.shape))
    first, last = search.relax([start.positions + nudge, start.positions + moves + nudge])
    apart = longest_move(first.positions, last.positions)
    if apart < SAME_PLACE_ANGSTROM:
        series.abandon("ends", Diagnosis(symptom="ends_coincide", message=f"no atom lies over {apart:.2f} Å apart"))
    series.passed("ends", f"both are relaxed to {search.force_limit / 2:g} eV/Å, and an atom moves {apart:.2f} Å")
    settle_local_spin(series, search.calculation(first.positions, {}), first.energy_ev, "start")
    return MigrationPath(search, search.between(first, last, int(series.setting(IMAGES, {}))))


def _test_path(study: Study, path: MigrationPath, low: PathImage, high: PathImage, gap_ev: float | None) -> None:
    """Check the band, and test the mesh and the smearing on the rise from `low` to `high`."""
    series = study.series
    search = path.search
    if high is path.images[0] or high is path.images[-1]:
        series.failed("saddle", Diagnosis(symptom="no_barrier", message="its highest point is one of its ends"))
    series.passed("band", f"with its highest image climbing, forces are below {search.force_limit:g} eV/Å")
    # A defect may have states in the crystal's gap, so the smearing is tested as for a metal.
    tests = sampling_tests(series, None if gap_ev is None else 0)
    study.run(tests, lambda changed: _rise(search, low.positions, high.positions, changed))


def _test_images(study: Study, path: MigrationPath) -> None:
    search = path.search

    def with_images(changed: Parameters) -> Values:
        bands = search.refined(path.bands, int(changed[IMAGES.name])) if changed else path.bands
        bottom, top = MigrationPath(search, bands).largest_rise
        return {NAME: top.energy_ev - bottom.energy_ev}

    study.run([parameter_test(study.series, IMAGES)], with_images)


def _report_path(series: Series, path: MigrationPath) -> None:
    outcome = series.outcome
    images = path.images
    energies = [image.energy_ev - images[0].energy_ev for image in images]
    outcome.table = {"distance": distances_along([image.positions for image in images]).tolist(), "energy": energies}
    outcome.values["reaction_energy"] = Quantity(value=energies[-1], unit="eV")
    outcome.conditions.append(
        f"A climbing-image nudged elastic band of {len(path.bands[0]) - 2} images joined the relaxed ends, in a fixed "
        f"cell of {len(images[0].positions)} atoms. The saved structure is its saddle."
    )
    if between := [band[0].energy_ev - images[0].energy_ev for band in path.bands[1:]]:
        outcome.values["intermediate_energy"] = Quantity(value=min(between), unit="eV")
        listed = " and ".join(f"{energy:+.3f}" for energy in between)
        outcome.conditions.append(
            f"The path passes an intermediate minimum, at {listed} eV from its start. Each step had a band of its own."
        )


def _defect_of(material: Material, settings: Parameters) -> Defect:
    usual = next((ion for ion in MOBILE_IONS if ion in material.elements), None)
    return read_defect(settings.get(DEFECT.name, f"V_{usual or max(material.elements, key=material.symbols.count)}"))


def _lowest_void(crystal: Crystal, element: str) -> Array:
    """Return the void in which an interstitial stays, and has the lowest energy of all."""
    series = crystal.series
    perfect = perfect_supercell(crystal, {})
    voids = point_defects.voids_of(crystal.atoms)
    cells = [point_defects.with_interstitial(series, element, void, perfect) for void in voids]
    search = BandSearch(series, cells[0], series.calculation)
    minima = search.relax([cell.positions for cell in cells])
    lowest_ev = min(minimum.energy_ev for minimum in minima)
    for void, minimum in zip(voids, minima, strict=True):
        has_stayed = np.linalg.norm(minimum.positions[-1] - void) < LEFT_VOID_ANGSTROM
        if has_stayed and minimum.energy_ev < lowest_ev + COSTLY_LIMIT.amount:
            break
    else:
        series.abandon("hops", Diagnosis(symptom="no_simple_hop", message=f"{element} lies lowest outside every void"))
    return void


def _hops_of(crystal: Crystal, defect: Defect) -> list[Hop]:
    atoms = crystal.atoms
    if defect.removed:
        sites = atoms.positions[atoms.symbols.search(defect.removed)]
    else:
        sites = point_defects.orbit_of(atoms, _lowest_void(crystal, str(defect.added)))
    hops = hops_between(atoms, sites)
    if not 0 < len(hops) <= MOST_HOPS:
        message = f"it has {len(hops)} kinds of short hop, and 1 to {MOST_HOPS} can be tried"
        crystal.series.abandon("hops", Diagnosis(symptom="no_simple_hop", message=message))
    return hops


def _start_of_hop(crystal: Crystal, defect: Defect, hop: Hop, changed: Parameters) -> tuple[BandSearch, Atoms, Array]:
    """Return the search in a supercell whose last atom is about to hop, with that supercell and its moves."""
    series = crystal.series
    atoms = perfect_supercell(crystal, changed)
    if defect.removed:
        mover, vacant = (
            int(find_mic(atoms.positions - place, atoms.cell)[1].argmin())
            for place in (hop.start, hop.start + hop.vector)
        )
        if mover == vacant:
            diagnosis = Diagnosis(symptom="supercell_moves_value", message="a hop leads to the atom's own image")
            series.abandon("supercell (barrier)", diagnosis)
        others = np.delete(np.arange(len(atoms)), [mover, vacant])
        atoms = atoms[others if defect.added else np.append(others, mover)]
    if defect.added:
        atoms = with_added_atoms(series, atoms, Atoms(defect.added, [hop.start]))
    moves = np.zeros((len(atoms), 3))
    moves[-1] = hop.vector
    return BandSearch(series, atoms, series.calculation), atoms, moves


def _barrier_of_defect(crystal: Crystal) -> None:
    series = crystal.series
    outcome = series.outcome
    defect = _defect_of(series.material, series.input.settings)
    study = _study(series, {DEFECT.name: str(defect)})
    hops = _hops_of(crystal, defect)
    _test_cutoff(study, *_start_of_hop(crystal, defect, hops[0], {}))
    paths = [_find_path(*_start_of_hop(crystal, defect, hop, {})) for hop in hops]

    by_height = sorted(range(len(hops)), key=lambda index: paths[index].saddle.energy_ev)
    needed = next(count for count in range(1, len(hops) + 1) if crosses_crystal(hops[i] for i in by_height[:count]))
    hop = hops[by_height[needed - 1]]
    path = paths[by_height[needed - 1]]
    lowest = min((other.lowest for other in paths), key=lambda image: image.energy_ev)
    _test_path(study, path, path.lowest, path.saddle, crystal.output.gap_ev)

    def in_supercell(changed: Parameters) -> Values:
        found = _find_path(*_start_of_hop(crystal, defect, hop, changed)) if changed else path
        return {NAME: found.saddle.energy_ev - found.lowest.energy_ev}

    judge_cell_size(study, crystal, in_supercell)
    _test_images(study, path)
    study.report({NAME: path.saddle.energy_ev - lowest.energy_ev})
    mechanism = f"{defect} exchanges places with a vacancy" if defect.added and defect.removed else f"{defect} moves"
    outcome.conditions.append(f"The neutral defect {mechanism} by a hop of {hop.length:.2f} Å.")
    _report_path(series, path)
    outcome.structure = in_given_axes(series, path.search.atoms_at(path.saddle.positions))
    if len(hops) > 1:
        saddles = [other.saddle.energy_ev - lowest.energy_ev for other in paths]
        listed = "; ".join(f"{one.length:.2f} Å: {saddle:.3f} eV" for one, saddle in zip(hops, saddles, strict=True))
        outcome.notes.append(
            f"Of these hops, it is the lowest saddle that lets the defect cross the crystal: {listed}."
        )


def _barrier_between_ends(series: Series) -> Output:
    outcome = series.outcome
    given = GivenCell(series, "barrier")
    start = given.start
    end = series.input.inputs[FINAL].given_atoms()
    moves, was_reordered = matched_moves(start, end)
    held_back = longest_move(moves, free_part(start, moves))
    if held_back > SAME_PLACE_ANGSTROM:
        message = f"a fixed atom lies {held_back:.2f} Å apart in the two"
        series.abandon("ends", Diagnosis(symptom="ends_differ", message=message))
    moves = free_part(start, moves)

    study = _study(series, {})
    search = BandSearch(series, start, given.calculation)
    _test_cutoff(study, search, start, moves)
    path = _find_path(search, start, moves)
    require_known_order(series)
    low, high = path.largest_rise
    (output,) = search.calculate([low.positions], {})
    _test_path(study, path, low, high, output.gap_ev)
    _test_images(study, path)
    outcome.values[NAME] = study.quantity(NAME, high.energy_ev - low.energy_ev)
    _report_path(series, path)
    back_low, back_high = MigrationPath(search, [band[::-1] for band in path.bands[::-1]]).largest_rise
    outcome.values["reverse_barrier"] = Quantity(value=back_high.energy_ev - back_low.energy_ev, unit="eV")
    outcome.structure = search.atoms_at(high.positions)
    given.state_conditions(start)
    outcome.conditions.append("The cell is the given one, and its size was not tested.")
    if was_reordered:
        outcome.conditions.append("The two ends list their atoms differently, so those were matched by their places.")
    return output


def _barrier(recipe_input: RecipeInput, calculate: Calculate) -> Outcome:
    if FINAL not in recipe_input.inputs:
        return FOR_DEFECTS.recipe(recipe_input, calculate)
    # A magnetic order that the memory knows could double the user's cell.
    in_own_cell = replace(recipe_input, settings=recipe_input.settings | {ORDER.name: PLAIN})
    return attempt(series_as_given(in_own_cell, calculate), _barrier_between_ends)


def _objection(material: Material, pins: Parameters) -> str | None:
    if pins.get(PATH.name) == "true":
        if others := sorted(pins.keys() & {DEFECT.name, CHARGE.name, SUPERCELL.name, ORDER.name}):
            return f"a path between two structures is taken in their own cell. Leave out {' and '.join(others)}."
        if constraints := other_constraints(material.given_atoms()):
            return f"a band cannot keep its constraint {type(constraints[0]).__name__}. Remove it."
        return None
    give_ends = "Give the two ends as structures, with --set path=true."
    if material.kind == "slab" or material.has_constraints or not material.space_group:
        return f"matlore finds the hops only in a crystal or a sheet of known symmetry and no constraints. {give_ends}"
    defect = _defect_of(material, pins)
    if not defect.removed and defect.added in material.elements:
        return f"an interstitial of the crystal's own element may move by pushing others along. {give_ends}"
    return point_defects.objection_to_defect(defect, material, pins) or unknown_order(material, pins)


def _objection_to_end(end: Material, start: Material) -> str | None:
    first = start.given_atoms()
    second = end.given_atoms()
    if sorted(first.symbols) != sorted(second.symbols):
        return f"it has the atoms {second.symbols.formula:hill}, and the start has {first.symbols.formula:hill}."
    is_same_cell = np.allclose(first.cell[first.pbc], second.cell[first.pbc], atol=SAME_CELL_ANGSTROM)
    if not is_same_cell:
        return "its cell is not that of the start, and a band keeps the cell fixed. Give both in the same cell."
    return None


FINAL_INPUT = NamedInput("the end of the path", CRYSTALS_AND_SHEETS, is_optional=True, objection=_objection_to_end)
FOR_DEFECTS = crystal_task(
    name="barrier",
    goal="Find a migration barrier, by the climbing-image nudged elastic band",
    gives=dict.fromkeys((NAME, "reaction_energy", "reverse_barrier", "intermediate_energy"), "eV"),
    work=_barrier_of_defect,
    steps=("relax both ends of each distinct hop", "converge a band between them", "test the images and the cell"),
    parameters=(DEFECT, CHARGE, PATH, IMAGES, BAND_STEPS, SUPERCELL),
    phrases=("migration barrier", "migration energy", "vacancy migration barrier", "vacancy migration energy"),
    plot=plots.curves("distance along the path (Å)", "energy (eV)", marker="o"),
    objection=_objection,
    takes=CRYSTALS_AND_SHEETS,
    keeps_constraints=CRYSTALS_AND_SHEETS,
    relaxes_in_child=True,
    inputs={FINAL: FINAL_INPUT},
)
BARRIER = replace(FOR_DEFECTS, recipe=_barrier, takes_large_cells=True, added_elements=point_defects.added_elements)
