"""Chooses supercells by the distance between an atom and its nearest image."""

import numpy as np
from ase import Atoms
from ase.geometry import minkowski_reduce
from numpy.typing import NDArray

from matlore.engines.contract import Array
from matlore.engines.parameters import Parameter
from matlore.tasks.structures.material import Material

Flags = NDArray[np.bool_]
SUPERCELL = Parameter(
    name="supercell",
    description="The least distance between periodic images.",
    parameter_class="accuracy",
    type="number",
    unit="Å",
    bounds=(2, 150),
    ladder=(5, 7, 9, 11, 14, 18, 24, 32, 43),
)


def _smallest_multiple(unit: NDArray[np.int_], cell: Array, is_filled: Flags, length: float) -> NDArray[np.int_] | None:
    """Repeat a unit along its own axes until no lattice vector is shorter than `length`."""
    lengths = np.linalg.norm(unit @ cell, axis=1)
    for reach in length * 1.1 ** np.arange(20):
        repeats = np.where(is_filled, np.ceil(reach / lengths), 1).astype(int)
        matrix: NDArray[np.int_] = repeats[:, None] * unit
        reduced_cell, _ = minkowski_reduce(matrix @ cell, is_filled)
        if np.linalg.norm(reduced_cell[is_filled], axis=1).min() >= length:
            return matrix
    return None


def supercell_matrix(material: Material, atoms: Atoms, length: float) -> NDArray[np.int_]:
    """Find the smallest supercell in which an atom is at least `length` Å from its images.

    It is a multiple of the primitive or of the conventional cell, so it keeps the crystal's symmetry.
    """
    is_filled = np.arange(3) != material.vacuum_axis
    units = [np.eye(3, dtype=int)]
    conventional = np.array(material.to_conventional)
    if np.allclose(conventional, conventional.round()):
        units.append(conventional.round().astype(int))
    multiples = [_smallest_multiple(unit, atoms.cell.array, is_filled, length) for unit in units]
    found = [matrix for matrix in multiples if matrix is not None]
    return min(found, key=lambda matrix: round(abs(np.linalg.det(matrix))))
