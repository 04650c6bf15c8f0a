"""A metal converges with the mesh by swinging, so two meshes can agree by chance. Its uncertainty allows for that."""

from matlore.tasks.convergence.sensitivity import Values
from matlore.tasks.convergence.series import Series

# As shares of the values. Of 26 metals that had passed the mesh's test, they cover the distance to a much denser mesh
# for all but one lattice constant and one bulk modulus. No other number of the two jobs told which those would be.
UNSEEN_IN_LENGTH = 0.0013
UNSEEN_IN_MODULUS = 0.07
DENSE_SPACING_PER_BOHR = 0.08  # Below this spacing, that error is taken to fall in proportion.


def unseen_in_metal(series: Series) -> Values:
    """Return the share by which a metal's length, one axis and bulk modulus can be off although its mesh has passed."""
    share = min(series.meshes.spacing_per_bohr / DENSE_SPACING_PER_BOHR, 1)
    length = share * UNSEEN_IN_LENGTH
    return {"length": length, "axis": length, "modulus": share * UNSEEN_IN_MODULUS}
