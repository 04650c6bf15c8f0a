"""pw.x gives a starting moment and a mass to a species, so atoms that differ in either get a label each.

Its search for symmetry overlooks constraints. So fixed atoms get labels of their own too, which keeps it from mapping
them onto free ones.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from ase import Atoms
from ase.data import atomic_masses

from matlore.engines.contract import Calculation
from matlore.engines.electrons import free_axes
from matlore.errors import MatloreError

MOST_SPECIES = 10  # `ntypx` in pw.x's Modules/parameters.f90.
MOMENT_DECIMALS = 2  # A moment is only a start, and finer differences would split species for nothing.


@dataclass(frozen=True, order=True)
class Species:
    """What pw.x must know of an atom, beside its position."""

    element: str
    moment_bohr: float
    mass: float  # In atomic mass units.
    is_fixed: bool = False


def _species(atoms: Atoms, *, with_moments: bool, with_masses: bool) -> list[Species]:
    moments = atoms.get_initial_magnetic_moments().round(MOMENT_DECIMALS) if with_moments else [0.0] * len(atoms)
    masses = atoms.get_masses() if with_masses else atomic_masses[atoms.numbers]
    return [
        Species(element, float(moment), float(mass))
        for element, moment, mass in zip(atoms.symbols, moments, masses, strict=True)
    ]


def _objection_to_count(count: int) -> str | None:
    if count <= MOST_SPECIES:
        return None
    return (
        f"its elements, initial moments and masses make {count} species, and pw.x takes at most {MOST_SPECIES}; "
        "give like atoms the same moment and mass, or use --engine abacus"
    )


def species_of(calculation: Calculation) -> list[Species]:
    """Return each atom's species.

    More species mean less symmetry, so moments count only with spin, and masses only for ph.x.
    """
    has_spin = calculation.settings["nspin"] == 2
    species = _species(calculation.atoms, with_moments=has_spin, with_masses=bool(calculation.response))
    is_free = free_axes(calculation, np.eye(3), "pw.x")
    with_fixed = [replace(one, is_fixed=not axes.any()) for one, axes in zip(species, is_free, strict=True)]
    # No label can keep a rotation from turning an atom's held axis into a free one.
    is_any_partly_held = any(axes.any() and not axes.all() for axes in is_free)
    if is_any_partly_held or len(set(with_fixed)) > MOST_SPECIES:
        return species
    return with_fixed


def labels_of(species_of_atoms: Sequence[Species]) -> dict[Species, str]:
    """Return the distinct species in pw.x's order, each with a label such as Fe, or Fe1 and Fe2."""
    distinct = sorted(set(species_of_atoms))
    if objection := _objection_to_count(len(distinct)):
        raise MatloreError(f"pw.x cannot take this structure: {objection}.")
    labels = {}
    for species in distinct:
        of_element = [other for other in distinct if other.element == species.element]
        number = of_element.index(species) + 1
        labels[species] = f"{species.element}{number}" if len(of_element) > 1 else species.element
    return labels


def objection_to_species(atoms: Atoms) -> str | None:
    """Object to more species than pw.x takes."""
    distinct = set(_species(atoms, with_moments=True, with_masses=True))
    return _objection_to_count(len(distinct))
