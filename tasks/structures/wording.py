"""Names a structure in words, where its name in the memory is a space group's number and a digest."""

import re
from functools import cache

# The last space group of each crystal system.
SYSTEMS = {
    2: "triclinic",
    15: "monoclinic",
    74: "orthorhombic",
    142: "tetragonal",
    167: "trigonal",
    194: "hexagonal",
    230: "cubic",
}
BY_SPACE_GROUP = re.compile(r"\bspacegroup-(\d{1,3})\b")
DIGEST = r"-(?:[0-9a-f]{4}){1,2}\b"
# A formula, a family and the digest of the sites, as in CuAu:spacegroup-123-b97a04c1.
WITH_DIGEST = re.compile(rf"\b([A-Z][\w()]*):(spacegroup-\d+\b|[a-z][a-z0-9]*(?={DIGEST}))(?:{DIGEST})?")


@cache
def _space_group_in_words(number: int) -> str:
    from ase.spacegroup import Spacegroup

    system = next((name for last, name in SYSTEMS.items() if 0 < number <= last), None)
    if system is None:
        return "of unknown symmetry"
    return f"{system} {Spacegroup(number).symbol.replace(' ', '')}"


def family_in_words(text: str) -> str:
    """Write each family such as spacegroup-123 as "tetragonal P4/mmm". The others have a word for a name."""
    return BY_SPACE_GROUP.sub(lambda found: _space_group_in_words(int(found[1])), text)


def structures_in_words(text: str) -> str:
    """Write each material and each family in a text as a scientist would, such as "CuAu (tetragonal P4/mmm)"."""
    return family_in_words(WITH_DIGEST.sub(r"\1 (\2)", text))
