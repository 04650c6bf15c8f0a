"""What one slab's relaxations have found is the start for a thicker slab, or for the same one after a repair."""

from dataclasses import dataclass, field

import numpy as np
from ase import Atoms
from ase.geometry import get_distances

from matlore.engines.constraints import free_part
from matlore.engines.contract import Array

# An atom of a new slab stands for one of the old if their sites lie this near, in Å, counted from the top.
SAME_SITE_ANGSTROM = 0.3
# A repair moves the lattice constant by much less than this share. A cell that differs by more is another one.
SAME_CELL = 0.03


@dataclass(frozen=True)
class RelaxedSlabs:
    """A clean slab before and after it relaxed, and the relaxed covered slabs by the words for their start."""

    unrelaxed: Atoms
    clean: Atoms
    covered: dict[str, Atoms] = field(default_factory=dict)

    def fits(self, slab: Atoms) -> bool:
        """Tell whether an unrelaxed slab has the same surface cell."""
        plane = self.unrelaxed.cell[:2, :2]
        return bool(np.allclose(slab.cell[:2, :2], plane, rtol=0, atol=SAME_CELL * np.abs(plane).max()))

    def _carried(self, positions: Array, slab: Atoms) -> Array:
        """Return where these points lie in the cell of another unrelaxed slab, at the same depth."""
        carried: Array = positions.copy()
        carried[:, 2] -= self.unrelaxed.positions[:, 2].max()
        carried[:, :2] = carried[:, :2] @ np.linalg.solve(self.unrelaxed.cell[:2, :2], slab.cell[:2, :2])
        carried[:, 2] += slab.positions[:, 2].max()
        return carried

    def moved_like(self, relaxed: Atoms, slab: Atoms) -> Atoms:
        """Return a copy of `slab` whose free atoms have moved as in `relaxed`, one of the slabs kept here."""
        old = self.unrelaxed
        old_moves = relaxed.positions[: len(old)] - old.positions
        _, distances = get_distances(slab.positions, self._carried(old.positions, slab), slab.cell, [True, True, False])
        moves = old_moves[distances.argmin(axis=1)]
        moves[distances.min(axis=1) > SAME_SITE_ANGSTROM] = 0
        moved: Atoms = slab.copy()
        moved.positions += free_part(slab, moves)
        return moved

    def adsorbate_on(self, covered: Atoms, slab: Atoms) -> Atoms:
        """Return the adsorbate of one of these covered slabs, at its place over another unrelaxed slab."""
        first = len(self.unrelaxed)
        return Atoms(covered.numbers[first:], self._carried(covered.positions[first:], slab))
