"""This module reads a defect's name, such as V_O, and builds the places from which the defect relaxes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from ase import Atoms
from ase.data import atomic_numbers, covalent_radii
from ase.geometry import find_mic, minkowski_reduce
from ase.neighborlist import neighbor_list
from scipy.spatial import KDTree, Voronoi

from matlore.engines.contract import Array
from matlore.engines.parameters import Parameter
from matlore.errors import MatloreError
from matlore.records import Parameters
from matlore.tasks.convergence.series import Series
from matlore.tasks.relaxation.equilibrium import Crystal
from matlore.tasks.sites.impurity_spin import with_added_atoms
from matlore.tasks.sites.vacancies import FIRST_SHELL, starts_for, with_vacancy
from matlore.tasks.structures.bonding import METALS
from matlore.tasks.structures.by_name import ELEMENTS
from matlore.tasks.structures.frames import sites_of_given
from matlore.tasks.structures.material import Material
from matlore.tasks.structures.symmetry import operations_of

DEFECT = Parameter(
    name="defect",
    description="V_O is a vacancy, Au_Cu is gold on a copper site, and Li_i is an interstitial.",
    type="verbatim",
)
CHARGE = Parameter(name="charge", description="The defect's charge. Only 0 can be calculated.", type="number")
DEFECT_NAME = re.compile(r"(?P<added>[A-Za-z]+)_(?P<site>[A-Z][a-z]?|i)(?P<charge>.*)")
NEUTRAL_ENDINGS = ("", "0", "^0", "_0", "^x", "^×")
CHARGE_KEYWORDS = ("tot_charge", "nelec", "nelec_delta", "nelect")
IS_CHARGED = (
    "a charged defect's energy depends on the Fermi level, and needs corrections for its periodic images and for the "
    "band gap, which matlore does not make. Give the neutral defect."
)
# Places that lie closer than this, in Å, are one site.
SAME_SITE_ANGSTROM = 0.4
# A void counts if the nearest atom is at least this share as far away as from the largest void.
SMALLEST_VOID = 0.75
MOST_VOIDS = 8
# The atoms within this distance of a defect start about this far off their places, in Å, so that they leave a saddle.
NEAR_ANGSTROM = 3.2
NUDGE_ANGSTROM = 0.04
OFF_CENTRE_ANGSTROM = 0.5
GENERAL_DIRECTION = np.array([0.7, 0.57, 0.43])  # It lies along no axis of symmetry.
DUMBBELL_AXES = ((1, 0, 0), (1, 1, 0), (1, 1, 1))
DUMBBELL_SHARE = 0.85  # Its length over the sum of the two covalent radii.


@dataclass(frozen=True)
class Defect:
    """A vacancy has no added element, and an interstitial has no removed one."""

    added: str | None
    removed: str | None

    def __str__(self) -> str:
        added = "vanadium" if self.added == "V" and self.removed else self.added
        return f"{added or 'V'}_{self.removed or 'i'}"

    @property
    def exchanged(self) -> dict[str, int]:
        """How many atoms of each element the crystal gains."""
        return {element: count for element, count in ((self.added, 1), (self.removed, -1)) if element}


def read_defect(written: object) -> Defect:
    """Read V_O, Au_Cu or Li_i. Raise `MatloreError` for anything else, and for a defect with a charge."""
    found = DEFECT_NAME.fullmatch(str(written).strip())
    if found:
        is_vacancy = found["added"].lower() in ("v", "va", "vac") and found["site"] != "i"
        added = None if is_vacancy else {"vanadium": "V"}.get(found["added"], found["added"])
        defect = Defect(added, None if found["site"] == "i" else found["site"])
        is_known = set(defect.exchanged) <= set(ELEMENTS) and defect.added != defect.removed
        if is_known and found["charge"].strip() in NEUTRAL_ENDINGS:
            return defect
        if is_known and not re.search(r"[A-Za-pr-z]", found["charge"]):
            raise MatloreError(f"defect cannot be {written!r:.60}: {IS_CHARGED}")
    raise MatloreError(
        f"defect cannot be {written!r:.60}. Give one defect, as in V_O for a vacancy, Au_Cu for gold on a copper "
        "site, or Li_i for an interstitial. Vanadium on a titanium site is vanadium_Ti."
    )


def added_elements(pins: Parameters) -> tuple[str, ...]:
    """Return the element that the pinned defect brings into the crystal, if there is one."""
    added = read_defect(pins[DEFECT.name]).added if DEFECT.name in pins else None
    return (added,) if added else ()


def objection_to_defect(defect: Defect, material: Material, pins: Parameters) -> str | None:
    """Say why this defect cannot be made in this crystal with these pins. Return None if it can."""
    if any(pins.get(keyword) for keyword in (CHARGE.name, *CHARGE_KEYWORDS)):
        return IS_CHARGED
    if defect.removed and defect.removed not in material.elements:
        return f"it has no {defect.removed} site. Name one of {', '.join(material.elements)} after the underscore."
    if not defect.removed and material.form != "crystal":
        return "a sheet has no voids for an interstitial. Use adsorption."
    return None


@dataclass(frozen=True)
class DefectStart:
    """One place and shape from which a defect relaxes."""

    site: str  # A few words. Starts on the same site share them.
    build: Callable[[Atoms], Atoms]  # From the perfect supercell. An added atom comes last.


def orbit_of(atoms: Atoms, position: Array) -> Array:
    """Return the distinct places in the cell that symmetry makes equal to this one, as Cartesian rows."""
    rotations, translations, _ = operations_of(atoms)
    fractions = (rotations @ atoms.cell.scaled_positions(position[None])[0] + translations) % 1
    orbit = [position]
    for image in fractions @ atoms.cell.array:
        if not _is_among(atoms, image, orbit):
            orbit.append(image)
    return np.array(orbit)


def _is_among(atoms: Atoms, position: Array, places: list[Array]) -> bool:
    return bool(places) and find_mic(np.array(places) - position, atoms.cell)[1].min() < SAME_SITE_ANGSTROM


def voids_of(atoms: Atoms) -> list[Array]:
    """Return the distinct voids of a crystal, the largest first: the corners and faces of its Voronoi cells."""
    cell = minkowski_reduce(atoms.cell.array)[0]
    reach = 2 if len(atoms) < 30 else 1
    shifts = (np.array(list(np.ndindex(*[2 * reach + 1] * 3))) - reach) @ cell
    points = (shifts[:, None] + (atoms.positions @ np.linalg.inv(cell) % 1) @ cell).reshape(-1, 3)
    voronoi = Voronoi(points)
    places = np.vstack([voronoi.vertices, points[voronoi.ridge_points].mean(axis=1)])
    places = places[(np.abs(places @ np.linalg.inv(cell) - 0.5) < 0.501).all(axis=1)]
    room = KDTree(points).query(places)[0].round(4)
    voids: list[Array] = []
    seen: list[Array] = []
    for index in np.argsort(-room, kind="stable"):
        if room[index] < SMALLEST_VOID * room.max() or len(voids) == MOST_VOIDS:
            break
        if not _is_among(atoms, places[index], seen):
            voids.append(places[index])
            seen += list(orbit_of(atoms, places[index]))
    return voids


def nudged_near(atoms: Atoms, position: Array) -> Atoms:
    """Return a copy in which the atoms near this place have made small random moves, the same ones in every run."""
    copy: Atoms = atoms.copy()
    is_near = find_mic(atoms.positions - position, atoms.cell)[1] < NEAR_ANGSTROM
    copy.positions[is_near] += np.random.default_rng(0).normal(scale=NUDGE_ANGSTROM, size=(is_near.sum(), 3))
    return copy


def with_interstitial(series: Series, element: str, position: Array, perfect: Atoms) -> Atoms:
    """Return the supercell with one more atom, at this place."""
    return nudged_near(with_added_atoms(series, perfect, Atoms(element, [position])), position)


def _with_substitute(series: Series, element: str, site: int, offset: Array, perfect: Atoms) -> Atoms:
    position = perfect.positions[site] + offset
    atoms = with_interstitial(series, element, position, perfect[np.arange(len(perfect)) != site])
    if perfect.get_initial_magnetic_moments()[site] < 0:  # It takes the direction of the moment that it replaces.
        atoms.arrays["initial_magmoms"][-1] *= -1
    return atoms


def _with_dumbbell(series: Series, element: str, site: int, half_axis: Array, perfect: Atoms) -> Atoms:
    host = perfect.copy()
    host.positions[site] -= half_axis
    return with_interstitial(series, element, perfect.positions[site] + half_axis, host)


def _distinct_sites(crystal: Crystal, element: str) -> dict[int, str]:
    """Return the first atom of each distinct site of the element, with words that point to it in the user's file."""
    first_alike = np.min(operations_of(crystal.atoms)[2], axis=0)
    given = first_alike[sites_of_given(crystal.series.material)].tolist()
    sites = [site for site in np.unique(first_alike).tolist() if crystal.atoms.symbols[site] == element]
    # In an antiferromagnet's doubled cell, a site may stand for no atom of the user's cell.
    return {site: f"atom {given.index(site) + 1}" if site in given else "a site of opposite spin" for site in sites}


def _beside_bonds(crystal: Crystal, element: str) -> list[Array]:
    """Return a place beside each distinct bond, from which an atom can enter it, as oxygen does in silicon."""
    atoms = crystal.atoms
    first, lengths, vectors = neighbor_list("idD", atoms, NEAR_ANGSTROM)
    places = []
    seen: list[Array] = []
    for bond in np.flatnonzero(lengths < FIRST_SHELL * lengths.min(initial=NEAR_ANGSTROM)):
        middle = atoms.positions[first[bond]] + vectors[bond] / 2
        if not _is_among(atoms, middle, seen):
            seen += list(orbit_of(atoms, middle))
            reach = covalent_radii[atomic_numbers[element]] + covalent_radii[atoms.numbers[first[bond]]]
            across = np.cross(vectors[bond], GENERAL_DIRECTION)
            aside = np.sqrt(max((0.9 * reach) ** 2 - lengths[bond] ** 2 / 4, OFF_CENTRE_ANGSTROM**2))
            places.append(middle + aside * across / np.linalg.norm(across))
    return places


def _interstitial_starts(crystal: Crystal, element: str) -> list[DefectStart]:
    series = crystal.series
    starts = []
    for number, void in enumerate(voids_of(crystal.atoms), 1):
        room = find_mic(crystal.atoms.positions - void, crystal.atoms.cell)[1].min()
        site = f"void {number}, {room:.2f} Å from an atom"
        starts.append(DefectStart(site, partial(with_interstitial, series, element, void)))
    half_length = DUMBBELL_SHARE * covalent_radii[atomic_numbers[element]]
    for index, words in _distinct_sites(crystal, element).items():
        for axis in DUMBBELL_AXES:
            half_axis = half_length * np.array(axis) / np.linalg.norm(axis)
            site = f"dumbbell {''.join(map(str, axis))} on {words}"
            starts.append(DefectStart(site, partial(_with_dumbbell, series, element, index, half_axis)))
    if element not in METALS and METALS.isdisjoint(crystal.atoms.symbols):
        for number, place in enumerate(_beside_bonds(crystal, element), 1):
            starts.append(DefectStart(f"bond {number}", partial(with_interstitial, series, element, place)))
    return starts


def starts_of(crystal: Crystal, defect: Defect) -> list[DefectStart]:
    """Return the starts of a defect: on each distinct site, and with its symmetry broken in several ways."""
    if not defect.removed:
        return _interstitial_starts(crystal, str(defect.added))
    offsets = [np.zeros(3)]
    if not (crystal.series.is_costly and METALS.issuperset([str(defect.added), *crystal.atoms.symbols])):
        offsets.append(OFF_CENTRE_ANGSTROM * GENERAL_DIRECTION)
    starts = []
    for index, words in _distinct_sites(crystal, defect.removed).items():
        if defect.added:
            builds = [partial(_with_substitute, crystal.series, defect.added, index, offset) for offset in offsets]
        else:
            builds = [partial(with_vacancy, site=index, start=start) for start in starts_for(crystal)]
        starts += [DefectStart(words, build) for build in builds]
    return starts
