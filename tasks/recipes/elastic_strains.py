"""The recipe `elastic` strains a crystal or a sheet here, and fits the constants that its symmetry allows."""

from dataclasses import replace

import numpy as np

from matlore.engines.contract import Array, Calculation
from matlore.engines.parameters import Parameter
from matlore.records import Parameters
from matlore.tasks.convergence.study import Limit, Values
from matlore.tasks.crystal_task import Crystal
from matlore.tasks.relaxation.symmetric import Relaxer

STRAIN = Parameter(
    name="strain",
    description="The size of each strain, such as 0.01.",
    parameter_class="accuracy",
    type="number",
    bounds=(1e-4, 0.05),
    ladder=(0.01, 0.005, 0.002, 0.001),
)
DFT_STRAIN = 0.01
POTENTIAL_STRAIN = 0.002
# The atoms relax to these forces, in eV/Å. A strain of 1% gives forces of about 0.1.
DFT_FORCE = 2e-3
POTENTIAL_FORCE = 1e-5
# In a basis of tensors, anything smaller is zero.
NEGLIGIBLE = 1e-3


def _needed_strains(basis: Array) -> list[int]:
    """Return the Voigt directions of strain, each of which determines more of the tensor than those before it."""
    needed: list[int] = []
    known_rank = 0
    for direction in range(basis.shape[-1]):
        stresses = basis[..., [*needed, direction]].reshape(len(basis), -1)
        rank = np.linalg.matrix_rank(stresses, NEGLIGIBLE)
        if rank > known_rank:
            needed.append(direction)
            known_rank = rank
    return needed


def is_stable(voigt: Array) -> bool:
    """Tell whether every strain raises the energy."""
    return bool(np.linalg.eigvalsh(voigt).min() > 0)


class Strains:
    """The strains of one structure, and the Voigt matrix that their stresses give. A subclass sets the attributes."""

    unit_strains: Array  # One 3 × 3 tensor for each of Voigt's directions, in the working cell's axes.
    basis: Array  # Of the Voigt matrices that the symmetry leaves unchanged.
    constants: dict[str, tuple[int, int]]  # The row and the column of each that is reported.
    modulus_names: tuple[str, ...]
    limit: Limit
    unit_per_gpa: float = 1

    def __init__(self, crystal: Crystal) -> None:
        self.crystal = crystal
        self.series = crystal.series
        self.usual_strain = DFT_STRAIN if self.series.is_costly else POTENTIAL_STRAIN

    def moduli(self, voigt: Array) -> Values:
        """Return the values of `modulus_names` for a stable structure."""
        raise NotImplementedError

    def report(self, voigt: Array) -> Array:
        """Add what follows from the tested values, and return the matrix in the axes of the user's file."""
        raise NotImplementedError

    def _calculation(self, direction: int, size: float, changed: Parameters) -> Calculation:
        unstrained = self.crystal.calculation(changed)
        atoms = unstrained.atoms.copy()
        atoms.set_cell(atoms.cell @ (np.eye(3) + size * self.unit_strains[direction]), scale_atoms=True)
        force_limit = DFT_FORCE if self.series.is_costly else POTENTIAL_FORCE
        return replace(unstrained, atoms=atoms, force_limit=force_limit if Relaxer(atoms).atoms_may_move else None)

    def fit_tensor(self, changed: Parameters) -> tuple[Array, float]:
        """Return the Voigt matrix, and the largest stress for each unit of strain that it leaves unexplained."""
        size = float(self.series.setting(STRAIN, changed, self.usual_strain))
        directions = _needed_strains(self.basis)
        calculations = []
        for direction in directions:
            calculations += [self._calculation(direction, sign * size, changed) for sign in (-1, 1)]
        tensors = [output.stress_gpa for output in self.series.calculate(calculations)]
        stresses = self.unit_per_gpa * np.einsum("nij,vij->nv", tensors, self.unit_strains)
        slopes = ((stresses[1::2] - stresses[::2]) / (2 * size)).T.ravel()
        design = self.basis[..., directions].reshape(len(self.basis), -1).T
        weights = np.linalg.lstsq(design, slopes)[0]
        return np.tensordot(weights, self.basis, 1), float(np.abs(design @ weights - slopes).max())

    def measure(self, changed: Parameters) -> Values:
        """Return the constants and, if the structure is stable, its moduli."""
        voigt, _ = self.fit_tensor(changed)
        values = {name: float(voigt[pair]) for name, pair in self.constants.items()}
        if is_stable(voigt):
            values |= self.moduli(voigt)
        return values
