"""The clean slab on which an adsorbate sits: cut from a crystal, or as the user gave it. Its top faces up z."""

import re
from dataclasses import replace

import numpy as np
from ase import Atoms
from ase.constraints import FixAtoms
from ase.geometry import minkowski_reduce

from matlore.engines.constraints import cartesian_constraints, free_motion
from matlore.engines.contract import Calculation
from matlore.engines.parameters import Parameter
from matlore.errors import MatloreError
from matlore.records import Parameters
from matlore.tasks.convergence.cell_sizes import thickness_test
from matlore.tasks.convergence.series import Series
from matlore.tasks.convergence.steps import ConvergenceTest
from matlore.tasks.relaxation.given_cell import VACUUM
from matlore.tasks.sites.surface_sites import TOP_LAYER_ANGSTROM
from matlore.tasks.structures.slabs import THICKNESS, Facet

SURFACE_CELL = Parameter(
    name="surface_cell", description="The surface cell, which sets the coverage, such as 2x2.", type="verbatim"
)
MOST_REPEATS = 12
# An upright diatomic is at least this far from its images, in Å. It is the usual 2×2 cell of a close-packed metal.
LEAST_SPACING_ANGSTROM = 4.8
# A larger molecule keeps at least this gap from them, in Å.
LEAST_GAP_ANGSTROM = 3.4
# The vacuum is counted from the top of the adsorbate, which stands on a bond of about this length, in Å.
BOND_ANGSTROM = 2
SAME_HEIGHT_ANGSTROM = 0.1


def read_surface_cell(written: object) -> tuple[int, int]:
    """Read 3x2, or 3 for 3x3. Raise `MatloreError` for anything else."""
    found = re.fullmatch(r"\s*([1-9]\d?)(?:\s*[x×, ]\s*([1-9]\d?))?\s*", str(written))
    if not found or max(int(count) for count in found.groups("1")) > MOST_REPEATS:
        raise MatloreError(f"surface_cell cannot be {written!r:.40}. Give up to {MOST_REPEATS} repeats, as in 3x3.")
    return int(found[1]), int(found[2] or found[1])


def _with_lower_half_fixed(slab: Atoms) -> Atoms:
    heights = slab.positions[:, 2]
    middle = (heights.min() + heights.max()) / 2
    slab.set_constraint(FixAtoms(mask=heights < middle - SAME_HEIGHT_ANGSTROM))
    return slab


class Substrate:
    """A slab as the user gave it, with its own cell in the plane and its own constraints."""

    def __init__(self, series: Series, adsorbate: Atoms) -> None:
        self.series = series
        self.adsorbate_size = float(adsorbate.get_all_distances().max())

    @property
    def description(self) -> str:
        """Words for the surface."""
        return "the top of the given slab, whose thickness was not tested"

    def _bare(self, changed: Parameters) -> Atoms:
        series = self.series
        slab = series.with_moments(series.material.given_atoms(), series.settings)
        slab.set_constraint(cartesian_constraints(slab))
        if slab.pbc[2]:  # It may be cut in two by the edge of its cell.
            fractions = slab.get_scaled_positions(wrap=False)[:, 2]
            ordered = np.sort(fractions % 1)
            gaps = np.diff(ordered, append=ordered[0] + 1)
            in_vacuum = ordered[gaps.argmax()] + gaps.max() / 2
            slab.positions -= np.outer(np.floor(fractions - in_vacuum) + 1, slab.cell[2])
        return slab if slab.constraints else _with_lower_half_fixed(slab)

    def clean(self, changed: Parameters) -> Atoms:
        """Return the unrelaxed slab, in a cell that has the vacuum and room for the adsorbate."""
        slab = self._bare(changed)
        vacuum = float(self.series.setting(VACUUM, changed))
        slab.positions[:, 2] += vacuum / 2 - slab.positions[:, 2].min()
        slab.cell[2] = [0, 0, slab.positions[:, 2].max() + BOND_ANGSTROM + self.adsorbate_size + vacuum / 2]
        slab.pbc = True
        return slab

    def repeating_unit(self) -> Atoms:
        """Return the slab in which the distinct sites are looked for."""
        return self.clean({})

    def size_tests(self) -> list[ConvergenceTest]:
        """Return the tests of the slab's size, for which it is relaxed anew."""
        return []

    def calculation(self, atoms: Atoms, changed: Parameters) -> Calculation:
        """Describe a calculation of the slab, covered or not, in which nothing moves."""
        series = self.series
        mesh = series.meshes.for_atoms(atoms, changed, open_axes=[2]) if series.is_dft else None
        calculation = series.calculation(atoms, changed, mesh)
        return replace(calculation, is_slab=True, has_dipole=series.is_dft, is_energy_enough=True)

    def conditions(self) -> str:
        """Return the sentences on the slab and the coverage for a methods paragraph."""
        slab = self.clean({})
        heights = slab.positions[:, 2]
        top_count = int((heights > heights.max() - TOP_LAYER_ANGSTROM).sum())
        fixed_count = int((~free_motion(slab).any(axis=(1, 2))).sum())
        correction = " A dipole correction was applied across the vacuum." if self.series.is_dft else ""
        top_atoms = "atom" if top_count == 1 else f"{top_count} atoms"
        return (
            f"The surface is {self.description}. The slab had {len(slab)} atoms, of which {fixed_count} were fixed, "
            f"and {self.series.setting(VACUUM, {})} Å of vacuum above the adsorbate. The coverage is one adsorbate on "
            f"one side for each {top_atoms} of the top layer ({1 / top_count:.3g} monolayer), or for each "
            f"{slab.cell.area(2):.1f} Å^2.{correction}"
        )


class CutSubstrate(Substrate):
    """A slab that is cut from a relaxed crystal, or a repeated sheet."""

    def __init__(self, series: Series, adsorbate: Atoms, facet: Facet) -> None:
        super().__init__(series, adsorbate)
        self.facet = facet
        if SURFACE_CELL.name in series.input.settings:
            self.repeats = read_surface_cell(series.input.settings[SURFACE_CELL.name])
        else:
            spacing = max(LEAST_SPACING_ANGSTROM, self.adsorbate_size + LEAST_GAP_ANGSTROM)
            plane = minkowski_reduce(facet.bulk.cell.array, [True, True, False])[0][:2]
            first, second = np.ceil(spacing / np.linalg.norm(plane, axis=1)).astype(int).tolist()
            self.repeats = (first, second)

    @property
    def description(self) -> str:
        """Words for the surface."""
        return f"{self.facet.description}, not reconstructed, in a {self.repeats[0]}×{self.repeats[1]} cell"

    def _column(self, changed: Parameters) -> Atoms:
        """Return the slab in its smallest cell. Its top layer lies at the same x and y for every thickness."""
        layers = self.facet.layers(self.series.setting(THICKNESS, changed))
        slab: Atoms = self.facet.bulk.repeat((1, 1, layers))
        slab.positions -= (layers - 1) * self.facet.bulk.cell[2]
        return slab

    def _bare(self, changed: Parameters) -> Atoms:
        slab: Atoms = self._column(changed).repeat((*self.repeats, 1))
        return slab if self.facet.is_sheet else _with_lower_half_fixed(slab)

    def repeating_unit(self) -> Atoms:
        """Return the slab in its smallest cell."""
        slab = self._column({})
        slab.cell[2] = self.clean({}).cell[2]
        slab.center(axis=2)
        return slab

    def size_tests(self) -> list[ConvergenceTest]:
        """Return the test of the thickness, unless it is a sheet."""
        return [] if self.facet.is_sheet else [thickness_test(self.series, self.facet)]
