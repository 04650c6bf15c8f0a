"""The recipe `vacancy` finds the formation energy of a neutral vacancy in an element, in eV.

It takes one atom out of a supercell of N sites, and relaxes the others at the crystal's own volume. The formation
energy is E(N − 1) − E(N) × (N − 1) / N, with both cells on the same mesh. The vacancy's neighbours start from several
places, each distinct site is tried, and the lowest end counts. A larger supercell must give the same value.

A child run of `relax` relaxes the crystal. The removed atom goes back into that crystal, unless the input `reference`
names another structure of the element. A second child relaxes that one, and its energy is the chemical potential.
"""

from dataclasses import replace

import numpy as np
from ase import Atoms
from ase.build import make_supercell

from matlore.engines.contract import Calculation
from matlore.records import Parameters
from matlore.tasks.contract import NamedInput
from matlore.tasks.convergence.cell_sizes import supercell_test
from matlore.tasks.convergence.steps import cutoff_tests, sampling_tests
from matlore.tasks.convergence.study import Limit, Study, Values
from matlore.tasks.crystal_task import Crystal, crystal_task
from matlore.tasks.outputs import energy_of, required
from matlore.tasks.recipes.relax import RELAX
from matlore.tasks.relaxation.from_child import REFERENCE_SETTINGS, other_crystal_from_child
from matlore.tasks.relaxation.minimum import lowest_of
from matlore.tasks.sites.cell_size import report_defect_cell
from matlore.tasks.sites.vacancies import NeighbourStart, starts_for, with_vacancy
from matlore.tasks.structures.frames import sites_of_given
from matlore.tasks.structures.magnetic_orders import unknown_order
from matlore.tasks.structures.material import Material
from matlore.tasks.structures.supercells import SUPERCELL, supercell_matrix
from matlore.tasks.structures.symmetry import operations_of

NAME = "vacancy_formation_energy"
REFERENCE = "reference"
DFT_LIMIT = Limit("eV", 0.05)
POTENTIAL_LIMIT = Limit("eV", 0.002)
# A machine-learned potential is slow enough to need DFT's sizes and limits.
# The distance between a vacancy and its image, in Å: on DFT, on a potential, and in the test of the cutoff.
DFT_SUPERCELL = 7
POTENTIAL_SUPERCELL = 14
SMALLEST_SUPERCELL = 5
# The atoms relax to these forces, in eV/Å.
DFT_FORCE = 0.02
POTENTIAL_FORCE = 1e-3


def _energy_per_atom(crystal: Crystal, changed: Parameters) -> float:
    return energy_of(crystal.series.calculate_one(crystal.calculation(changed))) / len(crystal.atoms)


class Vacancies:
    """A vacancy on each distinct site of one crystal."""

    def __init__(self, crystal: Crystal, reference: Crystal | None) -> None:
        self.crystal = crystal
        self.reference = reference
        self.series = crystal.series
        self.usual_supercell = DFT_SUPERCELL if self.series.is_costly else POTENTIAL_SUPERCELL
        self.starts = starts_for(crystal)
        _, _, images_of_atoms = operations_of(crystal.atoms)
        # For each atom, the first one that symmetry makes equal to it.
        self.first_alike = np.min(images_of_atoms, axis=0)
        self.start_of_site = dict.fromkeys(np.unique(self.first_alike).tolist(), self.starts[0])

    def perfect_cell(self, changed: Parameters) -> Calculation:
        """Describe the calculation of the whole supercell. Its first atoms are the crystal's own."""
        length = float(self.series.setting(SUPERCELL, changed, self.usual_supercell))
        matrix = supercell_matrix(self.series.material, self.crystal.atoms, length)
        return self.series.calculation(make_supercell(self.crystal.atoms, matrix), changed)

    def _vacant_cell(self, perfect: Calculation, site: int, start: NeighbourStart) -> Calculation:
        force_limit = DFT_FORCE if self.series.is_costly else POTENTIAL_FORCE
        return replace(perfect, atoms=with_vacancy(perfect.atoms, site, start), force_limit=force_limit)

    def formation_energies(self, changed: Parameters) -> list[float]:
        """Return the formation energy at each distinct site, in eV."""
        perfect = self.perfect_cell(changed)
        vacant = [self._vacant_cell(perfect, site, start) for site, start in self.start_of_site.items()]
        perfect_energy, *vacant_energies = map(energy_of, self.series.calculate([perfect, *vacant]))
        same_atoms_in_bulk = perfect_energy * (1 - 1 / len(perfect.atoms))
        to_reference = self.reference_above_bulk(changed)
        return [energy - same_atoms_in_bulk + to_reference for energy in vacant_energies]

    def reference_above_bulk(self, changed: Parameters) -> float:
        """Return how much more energy an atom has in the reference than in the crystal, in eV."""
        if self.reference is None:
            return 0
        return _energy_per_atom(self.reference, changed) - _energy_per_atom(self.crystal, changed)

    @property
    def narrowest_gap_ev(self) -> float | None:
        """The gap that decides whether the smearing is tested: the crystal's, or the reference's if that is less."""
        gap = self.crystal.output.gap_ev
        if self.reference is None or gap is None:
            return gap
        return min(gap, self.reference.output.gap_ev or 0)

    def measure(self, changed: Parameters) -> Values:
        """Return the lowest formation energy."""
        return {NAME: min(self.formation_energies(changed))}

    def choose_starts(self) -> None:
        """Relax each site from every start, and keep the start that ends lowest."""
        perfect = self.perfect_cell({})
        for site in self.start_of_site:
            calculations = [self._vacant_cell(perfect, site, start) for start in self.starts]
            self.start_of_site[site] = self.starts[lowest_of(self.series, calculations)]
        lowest_site = list(self.start_of_site)[int(np.argmin(self.formation_energies({})))]
        best = self.start_of_site[lowest_site]
        detail = f"of {len(self.starts)} starts, none ends lower than with the neighbours {best.description}"
        self.series.passed("minimum", detail)

    def relaxed_cell(self) -> Atoms:
        """Return the relaxed supercell with the vacancy that costs least."""
        perfect = self.perfect_cell({})
        site = list(self.start_of_site)[int(np.argmin(self.formation_energies({})))]
        vacant = self._vacant_cell(perfect, site, self.start_of_site[site])
        relaxed: Atoms = vacant.atoms.copy()
        relaxed.positions = required(self.series.calculate_one(vacant).positions, "positions")
        return relaxed

    def table(self) -> dict[str, list[float]]:
        """Return each site's energy beside the number of its first atom in the user's file, counted from 1."""
        given = self.first_alike[sites_of_given(self.series.material)].tolist()
        # In an antiferromagnet's doubled cell, a site may stand for no atom of the user's cell.
        numbers: list[float] = [given.index(site) + 1 if site in given else 0 for site in self.start_of_site]
        return {"atom": numbers, NAME: self.formation_energies({})}


def _formation_energy(crystal: Crystal) -> None:
    series = crystal.series
    outcome = series.outcome
    reference = None
    if REFERENCE in series.input.inputs:
        reference = other_crystal_from_child(series, REFERENCE, series.input.inputs[REFERENCE])
    vacancies = Vacancies(crystal, reference)
    study = Study(series, "vacancy", {NAME: DFT_LIMIT if series.is_costly else POTENTIAL_LIMIT})
    study.run(cutoff_tests(series, cheap={SUPERCELL.name: SMALLEST_SUPERCELL}), vacancies.measure)
    vacancies.choose_starts()
    study.run(sampling_tests(series, vacancies.narrowest_gap_ev), vacancies.measure)
    study.run([supercell_test(series, crystal.atoms, vacancies.usual_supercell)], vacancies.measure)
    study.report(vacancies.measure({}))

    perfect = vacancies.perfect_cell({}).atoms
    report_defect_cell(series, perfect, vacancies.relaxed_cell())
    site_count = len(perfect)
    outcome.conditions.append(
        f"The atoms around the vacancy were relaxed in a supercell of {site_count} sites, at the crystal's own volume."
    )
    if reference:
        outcome.conditions.append(
            f"The removed atom's chemical potential is its energy in relaxed {reference.series.material.name}, "
            f"which differs from that in the crystal by {vacancies.reference_above_bulk({}):+.4f} eV."
        )
    distinct_count = len(vacancies.start_of_site)
    if distinct_count > 1:
        outcome.table = vacancies.table()
        outcome.notes.append(f"It is the lowest of {distinct_count} distinct sites, which the table lists.")
    if crystal.is_dft and not crystal.is_metal:
        outcome.conditions.append("The vacancy is neutral, and has the spin of the crystal.")


def _objection(material: Material, pins: Parameters) -> str | None:
    if len(material.elements) > 1:
        return "in a compound, a vacancy's energy depends on the chemical potentials. Use defect."
    return unknown_order(material, pins)


def _objection_to_reference(reference: Material, crystal: Material) -> str | None:
    if reference.elements != crystal.elements:
        return f"it must be a structure of {crystal.elements[0]} alone, the element that is removed."
    return RELAX.refusal(reference, REFERENCE_SETTINGS)


REFERENCE_INPUT = NamedInput(
    description="the structure that sets the removed atom's chemical potential",
    takes=("crystal", "monolayer"),
    is_optional=True,
    objection=_objection_to_reference,
)
VACANCY = crystal_task(
    name="vacancy",
    goal="Find the formation energy of a vacancy",
    gives={NAME: "eV"},
    work=_formation_energy,
    steps=("relax a supercell without one atom", "compare it with the whole one", "test a larger one"),
    parameters=(SUPERCELL,),
    phrases=("vacancy formation energy", "vacancy energy", "monovacancy formation energy"),
    objection=_objection,
    takes=("crystal", "monolayer"),
    relaxes_in_child=True,
    inputs={REFERENCE: REFERENCE_INPUT},
)
