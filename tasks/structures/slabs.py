"""Cuts slabs that are whole stacks of one bulk cell, so that the two can share their mesh."""

import math
import re
from dataclasses import dataclass
from itertools import product

import numpy as np
from ase import Atoms
from ase.build import make_supercell
from ase.spacegroup.symmetrize import prep_symmetry
from numpy.typing import ArrayLike, NDArray
from pymatgen.core import Element, Structure

from matlore.engines.parameters import Parameter
from matlore.records import Diagnosis, Parameters
from matlore.tasks.structures.bonding import bonding_of
from matlore.tasks.structures.frames import LAST_ORTHORHOMBIC_GROUP, reported_axes, whole_indices
from matlore.tasks.structures.magnetic_orders import unknown_order
from matlore.tasks.structures.material import Material

MILLER = Parameter(name="miller", description="The face, such as 111.", type="verbatim")
THICKNESS = Parameter(
    name="thickness",
    description="The slab's thickness.",
    parameter_class="accuracy",
    type="number",
    unit="Å",
    default=11,
    bounds=(2, 150),
    ladder=(11, 15, 20, 26, 34),
)
# The most stable face of each prototype. For a layered crystal it lies along the layers, and for any other across c.
USUAL_FACES = {
    "fcc": "111",
    "diamond": "111",
    "l12": "111",
    "fluorite": "111",
    "bcc": "110",
    "cscl": "110",
    "zincblende": "110",
    "wurtzite": "100",
}
HIGHEST_INDEX = 4
THINNEST = 4  # Å. A slab of this thickness is enough to test the cutoff and the vacuum.
# A cell is polar if its electronegativities, weighted by the fractional heights of the atoms, are this far off centre.
POLAR_IMBALANCE = 0.02


def parse_miller(written: object) -> list[int] | None:
    """Read Miller indices such as 111, 1-10, (1 1 1), 1,1,1 or the hexagonal 0001. Return None for anything else."""
    text = str(written).replace("−", "-")
    if re.search(r"[^-\d\s,()\[\]{}]", text):
        return None
    indices = [int(index) for index in re.findall(r"-?\d", text)]
    if len(indices) == 4 and sum(indices[:3]) == 0:
        del indices[2]
    if len(indices) != 3:
        return None
    highest = max(abs(index) for index in indices)
    return indices if 0 < highest <= HIGHEST_INDEX else None


def objection(material: Material, pins: Parameters) -> str | None:
    """Say why no slab can be cut from this material with these pins. Return None if one can."""
    if MILLER.name in pins and material.vacuum_axis is not None:
        return "it is a sheet already. Leave out miller."
    if not parse_miller(pins.get(MILLER.name, "001")):
        advice = f"Give indices of up to {HIGHEST_INDEX}, as in 111, 1-10 or 0001."
        return f"miller cannot be {pins[MILLER.name]!r:.40}. {advice}"
    if material.form == "crystal" and np.abs(_normal(material, pins)).max() > 2 * HIGHEST_INDEX:
        face = _spelled(material.to_conventional @ _normal(material, pins))
        return (
            f"miller refers to the cell as given, and in the conventional cell that face is {face}, which is too "
            "finely stepped to cut. Give the conventional cell, or other indices."
        )
    return unknown_order(material, pins)


def _spelled(indices: ArrayLike) -> str:
    whole = whole_indices(indices).tolist()
    separator = " " if max(map(abs, whole)) > 9 else ""
    return f"({separator.join(map(str, whole))})"


def _normal(material: Material, settings: Parameters) -> NDArray[np.int_]:
    """The face's Miller indices in the working cell. Those that the user gives refer to the user's own cell."""
    conventional = np.array(material.to_conventional)
    given = material.to_given @ conventional if material.given else conventional
    if material.vacuum_axis is not None:
        # The top face is the one that the user's own axis across the sheet points out of.
        normal = np.eye(3, dtype=int)[material.vacuum_axis]
        return np.array(normal if max(given @ normal, key=abs) > 0 else -normal)
    if MILLER.name in settings:
        axes = given
        written = settings[MILLER.name]
    elif material.bonded_dimensions == 2:
        across = np.array(material.cell) @ np.cross(*material.bonding.bonded)
        return whole_indices((across / np.abs(across).max()).round(6))
    else:
        axes = conventional if material.space_group > LAST_ORTHORHOMBIC_GROUP else reported_axes(material)
        written = USUAL_FACES.get(material.family, "001")
    return whole_indices(np.linalg.solve(axes, np.array(parse_miller(written))))


def _stacking(atoms: Atoms, normal: NDArray[np.int_]) -> NDArray[np.int_]:
    """Find the two shortest translations in the plane, and the shortest to the next plane.

    They make a cell as small as the primitive one. pymatgen's oriented cell is several times as large for most
    stepped faces.
    """
    span = range(-2 * HIGHEST_INDEX, 2 * HIGHEST_INDEX + 1)
    steps = np.array(list(product(span, repeat=3)))
    lengths = np.linalg.norm(steps @ atoms.cell.array, axis=1).round(6)
    steps = steps[np.argsort(lengths, kind="stable")][1:]  # The shortest is zero.
    first, *others = steps[steps @ normal == 0]
    second = next(step for step in others if np.cross(first, step).any())
    to_next_plane = steps[steps @ normal == 1][0]
    matrix = np.array([first, second, to_next_plane])
    if np.linalg.det(matrix @ atoms.cell.array) < 0:
        matrix[1] *= -1
    return matrix


def _terminations(cell: Atoms) -> list[float]:
    """List the fractional heights at which the cell can be cut, with those in the widest gaps first."""
    from pymatgen.core.surface import SlabGenerator

    fractions = cell.get_scaled_positions()
    structure = Structure(cell.cell.array, list(cell.symbols), fractions)
    generator = SlabGenerator(structure, (0, 0, 1), min_slab_size=1, min_vacuum_size=1)

    def widest_then_lowest(cut: float) -> tuple[float, float]:
        half_gap = ((cut - fractions[:, 2]) % 1).min()
        plane_below = round(cut - half_gap, 5) % 1
        return -round(half_gap, 5), plane_below

    return sorted(generator.gen_possible_terminations(), key=widest_then_lowest)


def _cut_at(cell: Atoms, cut: float) -> Atoms:
    atoms: Atoms = cell.copy()
    atoms.set_scaled_positions((cell.get_scaled_positions() - [0, 0, cut]) % 1)
    return atoms


def _is_polar(cell: Atoms) -> bool:
    if len(set(cell.symbols)) == 1:
        return False
    electronegativities = np.array([Element(symbol).X for symbol in cell.symbols])
    charges = electronegativities - electronegativities.mean()
    dipole = charges @ cell.get_scaled_positions()[:, 2]
    return bool(abs(dipole) >= POLAR_IMBALANCE)


def _splits_molecules(cell: Atoms) -> bool:
    return bonding_of(Atoms(cell, pbc=(True, True, False))).pieces > bonding_of(cell).pieces


@dataclass(frozen=True)
class Facet:
    """One face of a crystal, from which slabs of any thickness can be built."""

    name: str  # By the conventional cell, so that it is the same for every file of the crystal.
    description: str  # By the user's cell.
    bulk: Atoms  # Its first two axes lie in the surface, which is across z.
    is_sheet: bool

    def layers(self, thickness: object) -> int:
        """Return how many bulk cells make a slab of at least this thickness, in Å."""
        return 1 if self.is_sheet else math.ceil(float(str(thickness)) / self.bulk.cell[2, 2])

    def build(self, thickness: float, vacuum: float) -> Atoms:
        """Build a slab of at least this thickness, with this much vacuum between its images. Both are in Å."""
        atoms: Atoms = self.bulk.repeat((1, 1, self.layers(thickness)))
        atoms.cell[2] = [0, 0, 1]
        atoms.center(vacuum / 2, axis=2)
        atoms.wrap()
        return atoms


def has_equal_faces(slab: Atoms) -> bool:
    """Tell whether a symmetry operation turns the slab upside down."""
    return bool((prep_symmetry(slab, symprec=1e-3)[0][:, 2, 2] == -1).any())


def _describe_face(material: Material, normal: NDArray[np.int_], name: str) -> str:
    """Name the face by the user's own cell, and by the conventional cell too where that differs."""
    if not material.given:
        return f"the {name} face"
    in_given_cell = _spelled(np.array(material.to_given) @ material.to_conventional @ normal)
    description = f"the {in_given_cell} face of the given cell"
    if in_given_cell != name:
        description += f", which is {name} in the conventional cell"
    return description


def find_facet(material: Material, atoms: Atoms, settings: Parameters) -> Facet | Diagnosis:
    """Find the face that the settings ask for, on `atoms`, which is a relaxed copy of the working cell.

    Return a diagnosis instead if every cut splits a molecule, or leaves a polar surface.
    """
    normal = _normal(material, settings)
    bulk = make_supercell(atoms, _stacking(atoms, normal))
    bulk.set_cell(bulk.cell.standard_form()[0], scale_atoms=True)
    cells = [_cut_at(bulk, cut) for cut in _terminations(bulk)]
    if material.vacuum_axis is not None:
        return Facet("the sheet", "the sheet", cells[0], is_sheet=True)
    name = _spelled(material.to_conventional @ normal)
    description = _describe_face(material, normal, name)
    if material.bonded_dimensions == 0:
        cells = [cell for cell in cells if not _splits_molecules(cell)]
        if not cells:
            return Diagnosis(symptom="molecules_cut", message=description)
    if not material.expected_metallic:
        cells = [cell for cell in cells if not _is_polar(cell)]
        if not cells:
            return Diagnosis(symptom="polar_surface", message=description)
    return Facet(name, description, cells[0], is_sheet=False)
