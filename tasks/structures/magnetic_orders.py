"""Lists and builds collinear antiferromagnetic orders, in the primitive cell or one twice its size.

`afm-101-ud` turns every moment over with each step along the first or the third axis. Within the primitive cell, the
first magnetic atom is up and the second is down.
"""

import re
from itertools import product

import numpy as np
from ase.build import make_supercell
from ase.geometry import minkowski_reduce
from ase.neighborlist import neighbor_list

from matlore.engines.parameters import Parameter
from matlore.records import Parameters
from matlore.tasks.structures.chemistry import has_open_shell
from matlore.tasks.structures.material import Material

PLAIN = "plain"  # Non-magnetic or ferromagnetic, as the engine's spin says.
ORDER = Parameter(
    name="magnetic_order",
    description="The order of the moments, such as afm-101-ud. By default, the lowest is found.",
    default=PLAIN,
    belongs_to="material",
)
LABEL = re.compile(r"afm-([01]{3})-([ud]+)")
MOST_CARRIERS = 8
MOST_ORDERS = 4
SHELLS_ANGSTROM = 7
# For each shell of magnetic neighbours: its radius, and by how many an atom's parallel ones outnumber the opposed.
Shells = tuple[tuple[float, float], ...]


def _carriers(material: Material) -> list[int]:
    """With no d or f shell, such as in solid oxygen, any atom may be one."""
    open_shells = [index for index, symbol in enumerate(material.symbols) if has_open_shell(symbol)]
    return open_shells or list(range(len(material.symbols)))


def _may_flip(material: Material) -> list[bool]:
    """The axes along which the cell may be doubled. Constraints belong to the cell that the user gave."""
    return [not material.has_constraints and axis not in material.open_axes for axis in range(3)]


def has_order(material: Material, label: str) -> bool:
    """Whether the label is that of an order in this working cell."""
    found = LABEL.fullmatch(label)
    if not found or material.has_moments:
        return label == PLAIN
    flips_fit = all(may or flip == "0" for may, flip in zip(_may_flip(material), found[1], strict=True))
    return flips_fit and len(found[2]) == len(_carriers(material))


def unknown_order(material: Material, pins: Parameters) -> str | None:
    """Say why the pinned `magnetic_order` does not fit this material. Return None if it does."""
    label = str(pins.get(ORDER.name, PLAIN))
    if material.has_moments and ORDER.name in pins:
        return "its initial moments already give its order. Leave out magnetic_order, or remove the moments."
    if has_order(material, label):
        return None
    return f"it has no magnetic_order {label}. Choose from: {', '.join([PLAIN, *antiferromagnetic_orders(material)])}."


def ordered(material: Material, label: str) -> Material:
    """Return the material with the spins of this order, in a doubled cell if the order needs one."""
    found = LABEL.fullmatch(label)
    if not found:
        return material
    flips = np.array(list(found[1]), dtype=int)
    atoms = material.atoms()
    spins = np.zeros(len(atoms), dtype=int)
    spins[_carriers(material)] = [1 if letter == "u" else -1 for letter in found[2]]
    if not flips.any():
        return material.model_copy(update={"spins": tuple(spins.tolist())})
    atoms.set_tags(range(len(atoms)))
    steps = np.eye(3, dtype=int)  # The translations with an even number of flips.
    steps[:, flips.argmax()] += flips
    steps = minkowski_reduce(steps @ atoms.cell.array, _may_flip(material))[1] @ steps
    cell = make_supercell(atoms, steps)
    origins = cell.get_tags()
    shifts = np.rint(atoms.cell.scaled_positions(cell.positions - atoms.positions[origins])).astype(int)
    return material.working_in(
        cell,
        spins=tuple((spins[origins] * (1 - 2 * (shifts @ flips % 2))).tolist()),
        to_conventional=(material.to_conventional @ np.linalg.inv(steps)).tolist(),
    )


def _correlations(material: Material) -> Shells:
    """Sum the products of spins in each shell. The sums are equal for orders that symmetry relates."""
    spins = np.array(material.spins)
    first, second, distances = neighbor_list("ijd", material.atoms()[spins != 0], SHELLS_ANGSTROM)
    products = spins[spins != 0][first] * spins[spins != 0][second]
    shells = distances.round(2)
    count = np.count_nonzero(spins)
    correlations = []
    for radius in np.unique(shells):
        mean_product = products[shells == radius].sum() / count
        correlations.append((float(radius), round(float(mean_product), 3)))
    return tuple(correlations)


def antiferromagnetic_orders(material: Material) -> list[str]:
    """List the distinct orders with no net moment. Of many, those most opposed among near neighbours are kept."""
    count = len(_carriers(material))
    if count > MOST_CARRIERS:
        return []
    distinct: dict[Shells, str] = {}
    # A cell with many magnetic atoms has orders enough of its own.
    choices = ["01" if may else "0" for may in _may_flip(material)]
    scaled = material.with_cell(material.usual_cell(20)) if material.form == "crystal" else material
    for flips, rest in product(product(*choices), product("ud", repeat=count - 1)):
        is_doubled = "1" in flips  # A doubled cell has no net moment, whatever the signs within each half.
        is_balanced = 2 * (rest.count("u") + 1) == count
        if (is_doubled and count <= 4) or (is_balanced and not is_doubled):
            label = f"afm-{''.join(flips)}-u{''.join(rest)}"
            distinct.setdefault(_correlations(ordered(scaled, label)), label)
    nearest_first = sorted(distinct, key=lambda shells: sum(value / shell**3 for shell, value in shells))
    # Direct exchange is strongest in the first shell, and superexchange often in the second.
    most_opposed = [
        min(nearest_first, key=lambda shells: shells[index][1])
        for index in range(2)
        if distinct and all(len(shells) > index for shells in distinct)
    ]
    return [distinct[shells] for shells in dict.fromkeys([*most_opposed, *nearest_first])][:MOST_ORDERS]
