"""This module turns an adsorbate and lowers it onto a slab, and tells afterwards what has become of it."""

from dataclasses import dataclass

import numpy as np
from ase import Atoms
from ase.data import covalent_radii
from ase.geometry import find_mic, get_distances

from matlore.tasks.sites.surface_sites import SurfaceSite, site_at
from matlore.tasks.structures.bonding import BOND, METALLIC_BOND

MOST_BINDING_ATOMS = 4
# An atom this near to the molecule's centre, in Å, cannot point at the surface.
CENTRAL_ANGSTROM = 0.2
# The adsorbate starts at least this far above the slab's highest atom, in Å, even over an open hollow.
# In a hollow its bonds are longer than the radii say, and a start that is too low pushes the slab out of shape.
LEAST_HEIGHT_ANGSTROM = 0.8
BELOW_SURFACE_ANGSTROM = 0.3  # An adsorbate that ends this far under that atom is below the surface.
# A molecule that lies flat starts this many bond lengths away, as several of its atoms touch at once.
FLAT_CONTACT = 1.1
# A bond that has grown to this many times its length has broken. That of a peroxide has grown by a fifth.
BROKEN_BOND = 1.45


@dataclass(frozen=True)
class Orientation:
    """An adsorbate that has been turned, with the point that goes over the site at the origin."""

    description: str
    atoms: Atoms
    contact: float = 1  # How near it is lowered, as a share of the sum of the covalent radii.


def orientations_of(molecule: Atoms) -> list[Orientation]:
    """Return the adsorbate with each distinct atom pointing down, and lying flat. Hydrogen binds only where alone."""
    atoms = Atoms(molecule.numbers, molecule.positions - molecule.positions.mean(axis=0))
    if len(atoms) == 1:
        return [Orientation("", atoms)]
    distances = atoms.get_all_distances()
    upright: dict[tuple[int, float], Orientation] = {}
    for index in np.argsort(-np.linalg.norm(atoms.positions, axis=1).round(3), kind="stable"):
        is_bound_hydrogen = atoms.numbers[index] == 1 and atoms.numbers.max() > 1
        if is_bound_hydrogen or np.linalg.norm(atoms.positions[index]) < CENTRAL_ANGSTROM:
            continue
        turned = atoms.copy()
        turned.rotate(atoms.positions[index], "-z")
        turned.positions -= turned.positions[index]
        kind = (int(atoms.numbers[index]), round(float(distances[index].sum()), 1))
        upright.setdefault(kind, Orientation(f"{atoms.symbols[index]} down", turned))
    flat = atoms.copy()
    axes = np.linalg.eigh(atoms.positions.T @ atoms.positions)[1][:, ::-1]
    flat.positions = atoms.positions @ (axes * np.sign(np.linalg.det(axes)))
    return [*list(upright.values())[:MOST_BINDING_ATOMS], Orientation("flat", flat, FLAT_CONTACT)]


def lowered_onto(slab: Atoms, orientation: Orientation, site: SurfaceSite) -> Atoms:
    """Return the adsorbate over the site, at the height at which it first comes within a bond of the slab."""
    atoms: Atoms = orientation.atoms.copy()
    atoms.positions[:, :2] += site.place
    atoms.positions[:, 2] += slab.positions[:, 2].max() - atoms.positions[:, 2].min()
    vectors, _ = get_distances(atoms.positions, slab.positions, slab.cell, [True, True, False])
    bonds = orientation.contact * (covalent_radii[atoms.numbers][:, None] + covalent_radii[slab.numbers])
    upright_squared = bonds**2 - (vectors[..., :2] ** 2).sum(axis=2)
    lifts = np.where(upright_squared > 0, vectors[..., 2] + np.sqrt(np.abs(upright_squared)), 0)
    atoms.positions[:, 2] += max(lifts.max(), LEAST_HEIGHT_ANGSTROM)
    return atoms


@dataclass(frozen=True)
class Fate:
    """What a relaxation has made of an adsorbate on a slab."""

    site: SurfaceSite
    binding: str  # The elements that are bonded to the slab, or empty if none is.
    distance_angstrom: float  # The shortest to the slab.
    height_angstrom: float  # Of its lowest atom, over the clean slab's highest.
    is_dissociated: bool
    slab_move_angstrom: float  # The longest of any atom of the slab.

    def __str__(self) -> str:
        if self.is_dissociated:
            return "dissociated"
        if not self.binding:
            return f"unbound, {self.distance_angstrom:.1f} Å away"
        below = "below the surface, " if self.height_angstrom < -BELOW_SURFACE_ANGSTROM else ""
        return f"{below}{self.site} through {self.binding}"


def fate_of(covered: Atoms, clean: Atoms, molecule: Atoms) -> Fate:
    """Compare a relaxed slab, whose last atoms are the adsorbate's, with the clean slab and the free molecule."""
    count = len(clean)
    adsorbate = covered.positions[count:]
    radii = covalent_radii[covered.numbers]
    _, distances = get_distances(adsorbate, covered.positions[:count], covered.cell, covered.pbc)
    is_bound = (distances < METALLIC_BOND * (radii[count:, None] + radii[:count])).any(axis=1)
    is_heavy_and_bound = is_bound & (molecule.numbers > 1)
    if is_heavy_and_bound.any():  # The hydrogens of a methyl group come near the surface, and form no bond.
        is_bound = is_heavy_and_bound
    anchors = adsorbate[is_bound] if is_bound.any() else adsorbate[[adsorbate[:, 2].argmin()]]

    free_lengths = molecule.get_all_distances()
    is_bond = free_lengths < BOND * (radii[count:, None] + radii[count:])
    _, lengths = get_distances(adsorbate, cell=covered.cell, pbc=covered.pbc)
    _, slab_moves = find_mic(covered.positions[:count] - clean.positions, clean.cell, clean.pbc)
    return Fate(
        site=site_at(clean, anchors[:, :2].mean(axis=0)),
        binding=" and ".join(sorted(set(molecule.symbols[is_bound]))) if is_bound.any() else "",
        distance_angstrom=float(distances.min()),
        height_angstrom=float(adsorbate[:, 2].min() - clean.positions[:, 2].max()),
        is_dissociated=bool((lengths[is_bond] > BROKEN_BOND * free_lengths[is_bond]).any()),
        slab_move_angstrom=float(slab_moves.max()),
    )
