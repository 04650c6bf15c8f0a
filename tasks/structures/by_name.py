"""Builds `Cu`, `Li:fcc`, `GaAs:zincblende` and `H2O:molecule`. Their size is a starting guess, never a result."""

import math
import re

import numpy as np
from ase import Atoms
from ase.build import bulk, graphene
from ase.data import atomic_numbers, covalent_radii, reference_states

from matlore.errors import MatloreError, nearest
from matlore.tasks.structures.molecules import build_molecule

ELEMENTS = [symbol for symbol in atomic_numbers if symbol != "X"]
CLOSE_PACKED = ("fcc", "bcc", "hcp")
# The atoms of each element in the formula, as it is usually written.
FORMULAS = {
    **{name: [1] for name in (*CLOSE_PACKED, "sc", "diamond")},
    **{name: [1, 1] for name in ("zincblende", "rocksalt", "cscl", "wurtzite")},
    "fluorite": [1, 2],
    "l12": [3, 1],
    "perovskite": [1, 1, 3],
}
ALIASES = {"b1": "rocksalt", "nacl": "rocksalt", "b2": "cscl", "cesiumchloride": "cscl", "b3": "zincblende"}
ALIASES |= {"zb": "zincblende", "sphalerite": "zincblende", "b4": "wurtzite", "dia": "diamond"}
SHEETS = {"graphene": ("C2", 2.46), "hbn": ("BN", 2.5), "h-bn": ("BN", 2.5)}
FACE_CENTRES = [(0, 0.5, 0.5), (0.5, 0, 0.5), (0.5, 0.5, 0)]


def _ground_state(element: str) -> str | None:
    """The element's experimental structure in ASE's table, where that is a simple one."""
    symmetry = str((reference_states[atomic_numbers[element]] or {}).get("symmetry"))
    return symmetry if symmetry in FORMULAS else None


def _element(text: str) -> str:
    if text.capitalize() not in ELEMENTS:
        raise MatloreError(
            f"{text} is not an element.{nearest(text.capitalize(), ELEMENTS)} Give a symbol such as Cu, "
            "a formula with a prototype such as GaAs:zincblende, or the path of a structure file."
        )
    return text.capitalize()


def _elements_in_site_order(formula: str, prototype: str) -> list[str]:
    wanted = FORMULAS[prototype]
    if len(wanted) == 1 and len(formula) <= 2:
        return [_element(formula)]
    if not re.fullmatch(r"([A-Z][a-z]?\d?)+", formula):
        raise MatloreError(f"{formula} is not a formula. Write it with its capitals, as in GaAs or SrTiO3.")
    parts = [(_element(symbol), int(count or 1)) for symbol, count in re.findall(r"([A-Z][a-z]?)(\d?)", formula)]
    if sorted(count for _, count in parts) != sorted(wanted) or len(dict(parts)) < len(parts):
        pattern = ""
        for letter, count in zip("ABC", wanted, strict=False):
            pattern += letter if count == 1 else f"{letter}{count}"
        raise MatloreError(
            f"{formula} does not fit {prototype}, which needs a formula like {pattern}. "
            "Choose another prototype, or give a structure file."
        )
    return [symbol for symbol, _ in sorted(parts, key=lambda part: wanted.index(part[1]))]


def _unit_cell(elements: list[str], prototype: str) -> Atoms:
    if prototype == "l12":
        return Atoms([elements[0]] * 3 + [elements[1]], scaled_positions=[*FACE_CENTRES, (0, 0, 0)], cell=[1] * 3)
    if prototype == "perovskite":
        sites = [(0, 0, 0), (0.5, 0.5, 0.5), *FACE_CENTRES]
        return Atoms([*elements, elements[2], elements[2]], scaled_positions=sites, cell=[1] * 3)
    formula = "".join(elements)
    if prototype == "fluorite":
        formula += elements[1]
    ideal = np.sqrt(8 / 3) if prototype in ("hcp", "wurtzite") else None
    crystal: Atoms = bulk(formula, {"cscl": "cesiumchloride"}.get(prototype, prototype), a=1.0, covera=ideal)
    return crystal


def _scale(atoms: Atoms, prototype: str) -> float:
    """Metals keep their atomic volumes. Elsewhere, the shortest bond is the sum of two covalent radii."""
    if prototype in (*CLOSE_PACKED, "cscl", "l12") and all(_ground_state(s) in CLOSE_PACKED for s in atoms.symbols):
        crystals = [bulk(symbol) for symbol in atoms.symbols]
        volume = sum(crystal.get_volume() / len(crystal) for crystal in crystals)
        return math.cbrt(volume / atoms.get_volume())
    block = atoms.repeat(2)
    distances = block.get_all_distances(mic=True) + 99 * np.eye(len(block))
    pair = np.unravel_index(distances.argmin(), distances.shape)
    return float(covalent_radii[block.numbers[list(pair)]].sum() / distances.min())


def build_named(name: str) -> Atoms:
    """Build the crystal, sheet or molecule that a name stands for. A name that stands for none is refused."""
    sheet = SHEETS.get(name.strip().lower().removeprefix("c:"))
    if sheet:
        atoms: Atoms = graphene(*sheet, vacuum=7.5)
        atoms.pbc = True
        return atoms
    formula, _, given = (part.strip() for part in name.partition(":"))
    prototype: str | None = re.sub(r"[-_ ]", "", given.lower())
    if prototype == "molecule":
        return build_molecule(formula)
    if not prototype:
        if formula.capitalize() not in ELEMENTS and re.fullmatch(r"([A-Z][a-z]?\d*){2,}", formula):
            raise MatloreError(
                f"{formula} needs a prototype, as in GaAs:zincblende. Choose from {', '.join(FORMULAS)}, "
                f"write {formula}:molecule, or give a structure file."
            )
        prototype = _ground_state(_element(formula))
        if not prototype:
            raise MatloreError(
                f"{formula} has no simple tabulated crystal structure. Name one, as in {formula}:bcc, "
                f"write {formula}:molecule for the free atom, or give a structure file."
            )
    prototype = ALIASES.get(prototype, prototype)
    if prototype not in FORMULAS:
        raise MatloreError(
            f"There is no prototype {given!r}.{nearest(prototype, [*FORMULAS, 'molecule'])} "
            f"Choose from {', '.join(FORMULAS)}, or give a structure file."
        )
    elements = _elements_in_site_order(formula, prototype)
    if len(elements) == 1 and _ground_state(elements[0]) == prototype:
        tabulated: Atoms = bulk(elements[0])
        tabulated.set_initial_magnetic_moments(None)  # ASE adds them to iron, but a name leaves the spin open.
        return tabulated
    atoms = _unit_cell(elements, prototype)
    atoms.pbc = True
    atoms.set_cell(atoms.cell * _scale(atoms, prototype), scale_atoms=True)
    return atoms
