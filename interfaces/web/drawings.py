"""Works out the geometry of the pictures, which the templates draw as SVG."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise, product

import numpy as np
from ase import Atoms
from ase.cell import Cell
from ase.data import atomic_numbers, chemical_symbols, covalent_radii
from ase.data.colors import jmol_colors
from ase.geometry import find_mic
from scipy.spatial.transform import Rotation

from matlore.engines.contract import Array
from matlore.memory.field.grid import Grid
from matlore.structure import Structure

# The view: turned about z, then tilted, so that no two corners of a cube coincide.
TURN = math.radians(20)
TILT = math.radians(-72)
MOST_ATOMS = 600
FRAME = 300
ON_A_FACE = 1e-3  # In units of the cell.
MARGIN_ANGSTROM = 0.9  # Room for the largest ball.
VACANCY = "X"
VACANCY_RADIUS_ANGSTROM = 1.5
ON_THE_SITE_ANGSTROM = 0.3
SHELLS_SHOWN = 1.5  # Around a defect, the atoms are drawn up to this many times the distance of the nearest.
LAST_OF_PERIOD = (2, 10, 18, 36, 54, 86, 118)
FIELD_COLOUR = (217, 100, 20)


@dataclass(frozen=True)
class Ball:
    """One atom in a picture, in the units of its frame."""

    x: float
    y: float
    radius: float
    symbol: str
    colour: str


def _with_images(given: Structure) -> list[tuple[str, Array]]:
    """The atoms, wrapped into the cell along its periodic directions, with their images on the cell's faces."""
    cell = Cell(given.cell).complete().array
    places = np.linalg.solve(cell.T, np.array(given.positions[:MOST_ATOMS]).T).T
    places = np.where(given.pbc, (places + ON_A_FACE) % 1 - ON_A_FACE, places)
    atoms = []
    for symbol, place in zip(given.symbols, places, strict=False):
        shifts = [(0, 1) if is_on_face else (0,) for is_on_face in given.pbc & (place < 2 * ON_A_FACE)]
        atoms += [(symbol, (place + shift) @ cell) for shift in product(*shifts)]
    return atoms


def _edges(given: Structure) -> Array:
    """The ends of the cell's edges. A direction that is not periodic has none."""
    vectors = np.array(given.cell)[list(given.pbc)]
    corners = [np.array(corner) for corner in product((0, 1), repeat=len(vectors))]
    pairs = [(one, other) for one, other in combinations(corners, 2) if np.abs(one - other).sum() == 1]
    return np.array([[one @ vectors, other @ vectors] for one, other in pairs]).reshape(-1, 2, 3)


def structure(given: Structure) -> tuple[list[Ball], list[list[float]]]:
    """Project a structure into the frame. Return the atoms from back to front, and the cell's edges."""
    view = Rotation.from_euler("zx", [TURN, TILT]).as_matrix().T
    atoms = [(symbol, place @ view) for symbol, place in _with_images(given)]
    atoms.sort(key=lambda atom: atom[1][2])
    edges = (_edges(given) @ view)[:, :, :2]
    points = np.vstack([[place[:2] for _, place in atoms], edges.reshape(-1, 2)])
    centre = (points.min(axis=0) + points.max(axis=0)) / 2
    scale = FRAME / 2 / (np.abs(points - centre).max() + MARGIN_ANGSTROM) * np.array([1, -1])
    balls = []
    for symbol, place in atoms:
        number = atomic_numbers[symbol]
        x, y = (place[:2] - centre) * scale
        colour = "#" + "".join(f"{round(255 * part):02x}" for part in jmol_colors[min(number, len(jmol_colors) - 1)])
        radius = VACANCY_RADIUS_ANGSTROM if symbol == VACANCY else covalent_radii[number]
        balls.append(Ball(round(x, 1), round(y, 1), round(0.35 * radius * scale[0], 1), symbol, colour))
    return balls, ((edges - centre) * scale).round(1).reshape(-1, 4).tolist()


def around_defect(given: Structure, site: Sequence[float]) -> Structure:
    """Return the atoms near a point defect, as a cluster. An empty site gets ASE's placeholder X."""
    atoms = given.atoms()
    vectors, distances = find_mic(atoms.positions - site, atoms.cell, atoms.pbc)
    nearest = distances[distances > ON_THE_SITE_ANGSTROM].min()
    is_near = distances < SHELLS_SHOWN * nearest
    cluster = Atoms(atoms.numbers[is_near], vectors[is_near])
    if distances.min() > ON_THE_SITE_ANGSTROM:
        cluster += Atoms(VACANCY)
    return Structure.of(cluster)


def in_a_ring(count: int, across: float, up: float) -> list[tuple[float, float]]:
    """Space points evenly on an ellipse with these two half-axes."""
    angles = [2 * math.pi * (index + 0.5) / count for index in range(count)]
    return [(round(across * math.sin(angle), 1), round(-up * math.cos(angle), 1)) for angle in angles]


def periodic_table() -> list[list[str]]:
    """Lay out the elements in nine rows of eighteen, with the f blocks last, and "" where there is no element."""
    rows = []
    f_blocks = []
    for previous, last in pairwise((0, *LAST_OF_PERIOD)):
        period = chemical_symbols[previous + 1 : last + 1]
        if len(period) == 32:
            f_blocks.append(["", "", *period[2:17], ""])
            period = [*period[:2], "", *period[17:]]
        left = 1 if len(period) == 2 else 2
        gap = [""] * (18 - len(period))
        rows.append([*period[:left], *gap, *period[left:]])
    return rows + f_blocks


def shade(count: int, counts: Sequence[int]) -> int:
    """Return a shade from 0 to 4, by the logarithm of a count among others."""
    return math.ceil(4 * math.log1p(count) / math.log1p(max(counts))) if count else 0


def field_image(amplitude: Grid) -> bytes:
    """Draw the field as a PNG in one colour, whose opacity follows the amplitude. That suits light and dark pages."""
    from PIL import Image

    strength = np.log1p(amplitude)
    opacity = 255 * strength / max(strength.max(), 1e-9)
    colour = [np.full_like(strength, channel) for channel in FIELD_COLOUR]
    pixels = np.dstack([*colour, opacity])
    image = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).save(image, "png")
    return image.getvalue()
