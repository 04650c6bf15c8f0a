"""A relaxed slab is the start for a thicker one."""

import numpy as np
import pytest
from ase import Atoms
from ase.build import fcc100
from ase.constraints import FixAtoms

from matlore.tasks.sites.relaxed_slabs import RelaxedSlabs


def slab(layers, a=3.6, repeats=1, vacuum=6):
    """ASE puts the top layer at the same place for every thickness, and tags it 1."""
    atoms = fcc100("Cu", (repeats, repeats, layers), a=a, vacuum=vacuum, periodic=True)
    atoms.set_constraint(FixAtoms(mask=atoms.get_tags() > 2))
    return atoms


def test_the_moves_of_the_top_layers_and_the_adsorbate_carry_over():
    thin = slab(4)
    relaxed = thin.copy()
    relaxed.positions[:, 2] += [0, 0.3, 0.02, -0.05]
    covered = relaxed + Atoms("H", [thin.positions[-1] + [1, 1, 0.9]])
    found = RelaxedSlabs(thin, relaxed, {"hollow": covered})

    thick = slab(7, a=3.636, vacuum=9)
    assert found.fits(thick)
    moves = found.moved_like(covered, thick).positions - thick.positions
    # The third layer is fixed in the thicker slab.
    assert moves[:, 2] == pytest.approx([0, 0, 0, 0, 0, 0.02, -0.05])
    assert moves[:, :2] == pytest.approx(np.zeros((7, 2)))
    (hydrogen,) = found.adsorbate_on(covered, thick)
    assert hydrogen.position - thick.positions[-1] == pytest.approx([1.01, 1.01, 0.9])
    assert not found.fits(slab(4, repeats=2))
