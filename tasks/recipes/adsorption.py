"""The recipe `adsorption` finds the energy with which an atom or a molecule binds to a surface, in eV.

It is E(slab with adsorbate) − E(clean slab) − E(free adsorbate), so a negative value binds. A child run gives the free
adsorbate, with its own spin. The adsorbate is relaxed on each distinct site, with the slab's lower half fixed. The
lowest end in which it is still whole counts, and is named for where it ended. Zero-point energy is left out.
"""

import re
from dataclasses import replace

import numpy as np
from ase import Atoms

from matlore.engines.constraints import other_constraints
from matlore.engines.contract import Output
from matlore.engines.parameters import Parameter
from matlore.records import Diagnosis, Parameters, Quantity
from matlore.tasks.contract import CRYSTALS_AND_SHEETS, Calculate, NamedInput, Outcome, RecipeInput
from matlore.tasks.convergence.series import Series
from matlore.tasks.convergence.steps import cutoff_tests, on_coarse_mesh, parameter_test, sampling_tests
from matlore.tasks.convergence.study import Limit, Study, Values
from matlore.tasks.crystal_task import Crystal, attempt, crystal_task
from matlore.tasks.outputs import energy_of
from matlore.tasks.phases.corrections import require_one_level
from matlore.tasks.recipes import atom, plots
from matlore.tasks.recipes.adsorption_search import ADSORBATE, Adsorbed, AdsorptionSearch, FreeAdsorbate, rank
from matlore.tasks.recipes.energy import series_as_given
from matlore.tasks.recipes.surface import SLAB_PARAMETERS
from matlore.tasks.relaxation.given_cell import VACUUM
from matlore.tasks.relaxation.minimum import least_gain_ev
from matlore.tasks.sites.adsorbates import lowered_onto, orientations_of
from matlore.tasks.sites.impurity_spin import require_known_order, settle_local_spin, with_added_atoms
from matlore.tasks.sites.relaxed_slabs import RelaxedSlabs
from matlore.tasks.sites.substrates import SURFACE_CELL, CutSubstrate, Substrate, read_surface_cell
from matlore.tasks.sites.surface_sites import SITE_KINDS, SurfaceSite, sites_of_slab
from matlore.tasks.structures import slabs
from matlore.tasks.structures.loading import is_name
from matlore.tasks.structures.magnetic_orders import ORDER, PLAIN
from matlore.tasks.structures.material import Material

NAME = "adsorption_energy"
SITE = Parameter(
    name="site", description="The kind of site to try. By default, all are tried.", choices=(*SITE_KINDS, "ontop")
)
COSTLY_LIMIT = Limit("eV", 0.05)
CHEAP_LIMIT = Limit("eV", 0.01)
# The cutoff and the vacuum are tested on the thinnest slab, and the cutoff on a free atom in a small box.
SMALLEST_CELLS: Parameters = {slabs.THICKNESS.name: slabs.THINNEST, atom.BOX.name: 7}
# An atom of the slab that moves further than this, in Å, has left its site.
REARRANGED_ANGSTROM = 1.0
# An adsorbate without a bond counts as held only below this energy, in eV. PBE alone gives up to about half of it.
PHYSISORBED_EV = -0.1


def _sites_to_try(substrate: Substrate, kind: str | None) -> list[SurfaceSite]:
    sites = sites_of_slab(substrate.repeating_unit())
    wanted = [site for site in sites if kind is None or site.is_of_kind(kind)]
    if not wanted:
        message = f"it has only {', '.join(dict.fromkeys(site.kind for site in sites))}"
        substrate.series.abandon("site", Diagnosis(symptom="no_such_site", message=message))
    return wanted


def _lowest(series: Series, ends: list[Adsorbed], kind: str | None) -> Adsorbed:
    """Return the lowest whole end, of those on the kind of site that was asked for."""
    stayed = [end for end in ends if kind is None or end.fate.site.is_of_kind(kind)]
    best = min(stayed or ends, key=rank)
    if not stayed:
        series.failed("site", Diagnosis(symptom="site_left", message=f"from {kind} it went to {best.fate}"))
    return best


def _after_push(search: AdsorptionSearch, best: Adsorbed, ends: list[Adsorbed], kind: str | None) -> Adsorbed:
    """Push the lowest end, and return the one that counts. An end to which the push has led is added to `ends`."""
    series = search.series
    pushed = search.pushed(best)
    gain = best.energy_ev - pushed.energy_ev
    if gain < 5 * least_gain_ev(series):
        series.passed("minimum", "pushed off its place, the adsorbate comes no lower")
        return best
    ends.append(pushed)
    series.passed("minimum", f"pushed off its place, it ended {pushed.fate}, {gain:.3f} eV lower")
    if not pushed.fate.is_dissociated and (kind is None or pushed.fate.site.is_of_kind(kind)):
        return pushed
    if kind is None and not best.fate.is_dissociated:
        message = f"only symmetry keeps it whole, and once pushed it breaks and falls to {pushed.energy_ev:.2f} eV"
        series.failed("minimum", Diagnosis(symptom="dissociated", message=message))
        return best
    series.outcome.caveats.append(
        f"Only symmetry holds the adsorbate where it is ({best.fate}). Once pushed, it ends {gain:.3f} eV lower "
        f"({pushed.fate})."
    )
    return best


def _judge_fate(series: Series, best: Adsorbed, ends: list[Adsorbed]) -> None:
    fate = best.fate
    if fate.is_dissociated:
        series.failed("adsorbate", Diagnosis(symptom="dissociated", message="from every start, a bond broke"))
    elif not fate.binding and best.energy_ev > PHYSISORBED_EV:
        series.failed("adsorbate", Diagnosis(symptom="desorbed", message=f"it ended {fate}"))
    else:
        series.passed("adsorbate", f"it stayed whole, and ended {fate}")
        if broken := [end.energy_ev for end in ends if end.fate.is_dissociated]:
            series.outcome.values["dissociated_energy"] = Quantity(value=min(broken), unit="eV")
            series.outcome.caveats.append(
                f"From {len(broken)} of its starts the adsorbate came apart, at {min(broken):.2f} eV. "
                "The value is that of the whole molecule."
            )
    if fate.slab_move_angstrom > REARRANGED_ANGSTROM:
        message = f"an atom of the slab moved by {fate.slab_move_angstrom:.1f} Å"
        series.failed("surface", Diagnosis(symptom="surface_changed", message=message))


def _report(search: AdsorptionSearch, best: Adsorbed, ends: list[Adsorbed]) -> None:
    outcome = search.series.outcome
    outcome.values["height"] = Quantity(value=best.fate.height_angstrom, unit="Å")
    outcome.structure = best.atoms.copy()
    if not search.series.material.has_moments:
        outcome.structure.set_initial_magnetic_moments(None)
    outcome.table = {"start": list(range(1, len(ends) + 1)), NAME: [end.energy_ev for end in ends]}
    outcome.ticks = {float(number): end.start for number, end in enumerate(ends, 1)}
    listed = [f"{number} {end.start} → {end.fate}: {end.energy_ev:.3f} eV" for number, end in enumerate(ends, 1)]
    outcome.notes.append(f"The starts, by their numbers in the table, ended so: {'; '.join(listed)}.")
    outcome.conditions.append(search.substrate.conditions())
    which = f"Of {len(ends)} relaxations, the value is that of the one that" if len(ends) > 1 else "The adsorbate"
    outcome.conditions.append(
        f"{which} ended {best.fate}. The energy is against free {search.free.formula} and without zero-point "
        "energy, and a negative value binds."
    )


def _difference(substrate: Substrate, covered: Atoms, clean: Atoms, changed: Parameters) -> float:
    """Return the energy of a covered slab less that of a clean one, in eV, with no atom moved."""
    outputs = substrate.series.calculate([substrate.calculation(atoms, changed) for atoms in (covered, clean)])
    return energy_of(outputs[0]) - energy_of(outputs[1])


def _test_settings(study: Study, search: AdsorptionSearch, end: Adsorbed) -> None:
    """Test the mesh, the smearing and the slab's thickness on one relaxed end."""
    substrate = search.substrate

    def measure_in_place(changed: Parameters) -> Values:
        if not changed:
            return {NAME: end.energy_ev}
        return {NAME: _difference(substrate, end.atoms, search.clean, changed) - search.free.energy_ev}

    def measure_anew(changed: Parameters) -> Values:
        if not changed:
            return {NAME: end.energy_ev}
        thicker = AdsorptionSearch(substrate, search.free, changed, search.found([end]))
        return {NAME: thicker.relax([(end.start, thicker.moved_here(end.start))])[0].energy_ev}

    # An adsorbate may have states in the crystal's gap, so the smearing is tested as for a metal.
    study.run(sampling_tests(search.series, None if end.output.gap_ev is None else 0), measure_in_place)
    study.run(substrate.size_tests(), measure_anew)


def _adsorb(substrate: Substrate, free: FreeAdsorbate) -> Output:
    series = substrate.series
    elements = set(series.material.elements)
    require_one_level(series, elements, elements | set(free.atoms.symbols), set(free.atoms.symbols))
    kind = str(series.input.settings[SITE.name]).removeprefix("on") if SITE.name in series.input.settings else None
    sites = _sites_to_try(substrate, kind)
    defined_by: Parameters = {"surface": substrate.description, SITE.name: kind or "any"}
    study = Study(series, "adsorption", {NAME: COSTLY_LIMIT if series.is_costly else CHEAP_LIMIT}, defined_by)

    def measure_slabs(changed: Parameters) -> Values:
        clean = substrate.clean(changed)
        covered = with_added_atoms(series, clean, lowered_onto(clean, orientations_of(free.atoms)[0], sites[-1]))
        return {NAME: _difference(substrate, covered, clean, changed)}

    def measure_with_free(changed: Parameters) -> Values:
        return {NAME: measure_slabs(changed)[NAME] - free.energy_with(changed)}

    # The cheap tests come first, so that a repair wastes little.
    study.run(cutoff_tests(series, cheap=SMALLEST_CELLS), measure_with_free)
    study.run([parameter_test(series, VACUUM, cheap=on_coarse_mesh(series) | SMALLEST_CELLS)], measure_slabs)
    earlier = series.input.checkpoint
    search = AdsorptionSearch(substrate, free, {}, earlier if isinstance(earlier, RelaxedSlabs) else None)
    ends = search.on_all_sites(sites)
    series.outcome.checkpoint = search.found(ends)
    lowest = _lowest(series, ends, kind)

    _test_settings(study, search, lowest)
    best = _after_push(search, lowest, ends, kind)
    errors = [best.left_to_gain_ev]
    if best is not lowest:
        pushed_study = Study(series, "adsorption, once pushed", study.limits, defined_by)
        _test_settings(pushed_study, search, best)
        errors.append(pushed_study.uncertainty(NAME) or 0)
    settle_local_spin(series, substrate.calculation(best.atoms, {}), energy_of(best.output), "covered slab")
    _judge_fate(series, best, ends)
    series.outcome.values = {NAME: study.quantity(NAME, best.energy_ev, *errors), **series.outcome.values}
    _report(search, best, ends)
    return best.output


def _on_crystal(crystal: Crystal) -> None:
    series = crystal.series
    facet = slabs.find_facet(series.material, crystal.atoms, series.input.settings)
    if isinstance(facet, Diagnosis):
        series.abandon("surface", facet)
    series.outcome.specific_to["face"] = facet.name
    free = FreeAdsorbate(series)
    _adsorb(CutSubstrate(series, free.atoms, facet), free)


def _on_given_slab(series: Series) -> Output:
    require_known_order(series)
    free = FreeAdsorbate(series)
    return _adsorb(Substrate(series, free.atoms), free)


def _adsorption(recipe_input: RecipeInput, calculate: Calculate) -> Outcome:
    if not _is_taken_as_given(recipe_input.material):
        return ON_CRYSTALS.recipe(recipe_input, calculate)
    # A magnetic order that the memory knows could double the user's cell.
    in_own_cell = replace(recipe_input, settings=recipe_input.settings | {ORDER.name: PLAIN})
    return attempt(series_as_given(in_own_cell, calculate), _on_given_slab)


def _is_taken_as_given(material: Material) -> bool:
    return material.kind == "slab" or material.has_constraints


def _objection(material: Material, pins: Parameters) -> str | None:
    read_surface_cell(pins.get(SURFACE_CELL.name, 1))
    if not _is_taken_as_given(material):
        return slabs.objection(material, pins)
    if others := sorted(pins.keys() & {slabs.MILLER.name, slabs.THICKNESS.name, SURFACE_CELL.name, ORDER.name}):
        return f"it is a slab already. Leave out {' and '.join(others)}, or give the bulk crystal."
    slab = material.given_atoms()
    if material.as_given().vacuum_axis != 2 or np.abs(slab.cell[:2, 2]).max() > 1e-3:
        return "its first two lattice vectors must lie in the surface, and in the x-y plane. Turn it."
    if constraints := other_constraints(slab):
        return f"its constraint {type(constraints[0]).__name__} cannot be kept beside an adsorbate. Remove it."
    return None


def _as_molecule(written: str) -> list[str]:
    """An adsorbate is a molecule or an atom, so that CO is no cobalt and H no crystal."""
    is_bare = is_name(written) and re.fullmatch(r"[\w\- ]+", written)
    return [f"{written.strip()}:molecule" if is_bare else written]


ON_CRYSTALS = crystal_task(
    name="adsorption",
    goal="Find the adsorption energy of an atom or a molecule on a surface",
    gives={NAME: "eV", "dissociated_energy": "eV", "height": "Å"},
    work=_on_crystal,
    steps=("relax the free adsorbate and a clean slab", "relax it on each distinct site", "test thickness and vacuum"),
    parameters=(*SLAB_PARAMETERS, SURFACE_CELL, SITE, atom.BOX),
    phrases=("adsorption energy", "adsorption energies"),
    plot=plots.bars(NAME, "adsorption energy (eV)"),
    objection=_objection,
    takes=CRYSTALS_AND_SHEETS,
    keeps_constraints=("slab", "monolayer"),
    relaxes_in_child=True,
    inputs={ADSORBATE: NamedInput("the atom or molecule to adsorb", takes=("molecule",), expand=_as_molecule)},
)
ADSORPTION = replace(ON_CRYSTALS, recipe=_adsorption)
