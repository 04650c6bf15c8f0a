"""The calculations behind an adsorption energy: the free adsorbate, and its relaxations on one slab."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from ase import Atoms
from ase.geometry import find_mic

from matlore.engines.constraints import free_part
from matlore.engines.contract import Output
from matlore.records import Parameters
from matlore.tasks.child_runs import ChildRequest
from matlore.tasks.convergence.series import Series
from matlore.tasks.outputs import energy_of, required
from matlore.tasks.phases.relaxed import relax_phases
from matlore.tasks.recipes import atom
from matlore.tasks.sites.adsorbates import Fate, Orientation, fate_of, lowered_onto, orientations_of
from matlore.tasks.sites.impurity_spin import with_added_atoms
from matlore.tasks.sites.relaxed_slabs import RelaxedSlabs
from matlore.tasks.sites.substrates import Substrate
from matlore.tasks.sites.surface_sites import SurfaceSite

ADSORBATE = "adsorbate"
# The atoms relax to these forces, in eV/Å. On Al(111), pw.x takes three times the steps to reach 0.02, for 2 meV.
DFT_FORCE = 0.05
COSTLY_FORCE = 0.02
CHEAP_FORCE = 2e-3
# A remaining force F could lower the energy by F^2 / 2k. This is that k, in eV/Å^2, and is chosen on the soft side.
SOFT_SPRING = 0.5
# The lowest adsorbate is pushed by about this much, in Å, to see whether symmetry held it on a saddle.
PUSH_ANGSTROM = 0.15


class FreeAdsorbate:
    """The adsorbate alone, as a child run of `atom` or `relax` has found it."""

    def __init__(self, series: Series) -> None:
        material = series.input.inputs[ADSORBATE]
        self._series = series
        self.formula = material.formula
        if len(material.symbols) == 1:
            self.atoms = Atoms(material.symbols)
            self._molecule = None
            child = series.input.run_children({ADSORBATE: ChildRequest("atom", self.atoms)})[ADSORBATE]
            self.energy_ev = child.values[atom.NAME].value
        else:
            self._molecule = relax_phases(series, {ADSORBATE: material})[ADSORBATE]
            self.atoms = Atoms(self._molecule.atoms.numbers, self._molecule.atoms.positions)
            self.energy_ev = self._molecule.relaxed_energy * len(self.atoms)

    def energy_with(self, changed: Parameters) -> float:
        """Return its energy in eV, calculated anew with changed settings."""
        if self._molecule:
            return self._molecule.energy(changed) * len(self.atoms)
        return self._series.calculate_one(atom.free_atom(self._series, self.atoms.symbols[0], changed)).energy_ev


@dataclass(frozen=True)
class Adsorbed:
    """One relaxed slab with the adsorbate on it."""

    start: str
    atoms: Atoms
    output: Output
    energy_ev: float  # Of adsorption.
    fate: Fate

    @property
    def left_to_gain_ev(self) -> float:
        """A generous estimate of what further relaxation would gain."""
        forces = free_part(self.atoms, self.output.forces_ev_per_angstrom)
        return float((forces**2).sum() / (2 * SOFT_SPRING))


class AdsorptionSearch:
    """The relaxations of one adsorbate on one slab."""

    def __init__(
        self, substrate: Substrate, free: FreeAdsorbate, changed: Parameters, earlier: RelaxedSlabs | None
    ) -> None:
        """Relax the clean slab. Each relaxation starts from its end in `earlier`, if it has one there."""
        self.series = substrate.series
        self.substrate = substrate
        self.free = free
        self.changed = changed
        self._starts: Counter[str] = Counter()
        self.unrelaxed = substrate.clean(changed)
        if earlier is None or not earlier.fits(self.unrelaxed):
            earlier = RelaxedSlabs(self.unrelaxed, self.unrelaxed)
        self._earlier = earlier
        start = earlier.moved_like(earlier.clean, self.unrelaxed)
        ((self.clean, clean_output),) = self._relax([start])
        self.apart_ev = energy_of(clean_output) + free.energy_ev

    def _relax(self, cells: list[Atoms], *, is_symmetric: bool = True) -> list[tuple[Atoms, Output]]:
        force_limit = COSTLY_FORCE if self.series.is_costly else CHEAP_FORCE
        if self.series.is_dft:
            force_limit = DFT_FORCE
        static = [self.substrate.calculation(atoms, self.changed) for atoms in cells]
        moving = [replace(calculation, force_limit=force_limit, is_symmetric=is_symmetric) for calculation in static]
        outputs = self.series.calculate(moving)
        ends = []
        for atoms, output in zip(cells, outputs, strict=True):
            relaxed = atoms.copy()
            relaxed.positions += find_mic(required(output.positions, "positions") - atoms.positions, atoms.cell)[0]
            # An engine may add the dipole correction only at the end, which leaves a force on a very polar slab.
            forces = free_part(relaxed, output.forces_ev_per_angstrom)
            is_at_rest = np.abs(forces).max() <= 2 * force_limit
            if self.series.is_dft and is_symmetric and not is_at_rest:
                ends += self._relax([relaxed], is_symmetric=False)
            else:
                ends.append((relaxed, output))
        return ends

    def relax(self, starts: list[tuple[str, Atoms]]) -> list[Adsorbed]:
        """Relax these covered slabs, each of which comes with words for its start."""
        ends = []
        for (words, _), (atoms, output) in zip(starts, self._relax([atoms for _, atoms in starts]), strict=True):
            fate = fate_of(atoms, self.clean, self.free.atoms)
            ends.append(Adsorbed(words, atoms, output, energy_of(output) - self.apart_ev, fate))
        return ends

    def moved_here(self, words: str) -> Atoms:
        """Return this slab with the geometry in which the start named `words` ended in the earlier search."""
        covered = self._earlier.covered[words]
        slab = self._earlier.moved_like(covered, self.unrelaxed)
        return with_added_atoms(self.series, slab, self._earlier.adsorbate_on(covered, self.unrelaxed))

    def found(self, ends: list[Adsorbed]) -> RelaxedSlabs:
        """Return the clean slab and these ends, for another search to start from."""
        return RelaxedSlabs(self.unrelaxed, self.clean, {end.start: end.atoms for end in ends})

    def _numbered(self, words: str) -> str:
        """Tell apart the starts that have the same words, such as those on two kinds of bridge."""
        self._starts[words] += 1
        return words if self._starts[words] == 1 else f"{words} ({self._starts[words]})"

    def on_sites(self, sites: list[SurfaceSite], orientations: list[Orientation]) -> list[Adsorbed]:
        """Relax the adsorbate from each of these sites, in each of these orientations."""
        starts = []
        for site in sites:
            for orientation in orientations:
                words = self._numbered(f"{site} {orientation.description}".strip())
                if words in self._earlier.covered:
                    covered = self.moved_here(words)
                else:
                    covered = with_added_atoms(self.series, self.clean, lowered_onto(self.clean, orientation, site))
                starts.append((words, covered))
        return self.relax(starts) if starts else []

    def on_all_sites(self, sites: list[SurfaceSite]) -> list[Adsorbed]:
        """Try every orientation on the least and the most hollow site, and on the others those that won there."""
        orientations = orientations_of(self.free.atoms)
        if not self.series.is_costly or len(sites) < 3:
            return self.on_sites(sites, orientations)
        ends = []
        winners = set()
        for site in (sites[0], sites[-1]):
            on_site = self.on_sites([site], orientations)
            winners.add(min(range(len(on_site)), key=lambda index: rank(on_site[index])))
            ends += on_site
        return ends + self.on_sites(sites[1:-1], [orientations[index] for index in sorted(winners)])

    def pushed(self, adsorbed: Adsorbed) -> Adsorbed:
        """Push the adsorbate off its place, and relax it again."""
        atoms = adsorbed.atoms.copy()
        push = np.random.default_rng(0).normal(size=(len(self.free.atoms), 2))
        atoms.positions[len(self.clean) :, :2] += PUSH_ANGSTROM * push / np.linalg.norm(push, axis=1, keepdims=True)
        return self.relax([(f"{adsorbed.start}, then pushed", atoms)])[0]


def rank(adsorbed: Adsorbed) -> tuple[bool, float]:
    """Sort whole adsorbates before broken ones, and then by energy."""
    return adsorbed.fate.is_dissociated, adsorbed.energy_ev
