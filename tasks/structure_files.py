"""Reads structure files with pymatgen and ASE, and guards against what they would misread without a word."""

import bz2
import gzip
import io
import lzma
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import IO, cast

from ase import Atoms
from ase.data import atomic_numbers

from matlore.errors import MatloreError

MAX_FILE_BYTES = 20 * 2**20
OPENERS: dict[str, Callable[..., object]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
SUFFIXES = {
    **dict.fromkeys([".cif", ".mcif"], "CIF"),
    **dict.fromkeys([".vasp", ".poscar"], "POSCAR"),
    **dict.fromkeys([".xyz", ".extxyz"], "extended XYZ"),
    **dict.fromkeys([".pwi", ".in"], "pw.x input"),
}


class _Unusable(Exception):
    """The file was understood, and does not hold one ordered crystal."""


def _from_cif(text: str) -> Atoms:
    from pymatgen.io.cif import CifParser

    if len(re.findall(r"(?im)^\s*_cell[_.]length_a\b", text)) > 1:
        raise _Unusable("it has several data blocks with a cell. Keep the one block that you mean")
    # Sites that are listed twice merge; shared sites stay partial, and are refused below.
    parser = CifParser.from_str(text, occupancy_tolerance=100, check_cif=False)
    structure = parser.parse_structures(primitive=False, on_error="raise")[0]
    if not structure.is_ordered:
        raise _Unusable("a site has partial or shared occupancy. Give an ordered structure")
    return Atoms([s.specie.symbol for s in structure], positions=structure.cart_coords, cell=structure.lattice.matrix)


def _from_poscar(text: str) -> Atoms:
    title, *rest = text.splitlines()
    rows = [row for line in rest if (row := re.split(r"[!#]", line)[0].split())]
    if rows[4][0].isdigit():  # Readers would guess from the title, or invent hydrogen and helium.
        raise _Unusable("it has no species line. Add the elements' symbols above the line of counts")
    rows[4] = [re.split(r"[_/]", label)[0].capitalize() for label in rows[4]]
    first_position = 8 if rows[6][0][0] in "sS" else 7
    if (listed := len(rows) - first_position) < (declared := sum(map(int, rows[5]))):
        raise _Unusable(f"it declares {declared} atoms and lists coordinates for {listed}. Restore the missing lines")
    return _from_ase("\n".join([title, *map(" ".join, rows[: first_position + declared])]) + "\n", "vasp")


def _from_pw_input(text: str) -> Atoms:
    if re.search(r"(?i)\bibrav\s*=\s*-?[1-9]", text):
        raise _Unusable("it gives its cell by ibrav. Use ibrav=0 with CELL_PARAMETERS, or a CIF or POSCAR")
    return _from_ase(text, "espresso-in")


def _from_ase(text: str, ase_format: str) -> Atoms:
    from ase.io import read

    images = cast(list[Atoms], read(io.StringIO(text), index=":2", format=ase_format))
    if len(images) > 1:
        raise _Unusable("it holds several structures. Keep the one that you mean")
    return images[0]


def _from_xyz(text: str) -> Atoms:
    atoms = _from_ase(text.strip() + "\n", "extxyz")
    if not atoms.pbc.all():
        raise _Unusable('it is not periodic in three directions. Give it a Lattice="..." on its second line')
    return atoms


READERS = {"CIF": _from_cif, "POSCAR": _from_poscar, "extended XYZ": _from_xyz, "pw.x input": _from_pw_input}


def _format(path: Path) -> str:
    name = Path(path.stem if path.suffix.lower() in OPENERS else path.name)
    if name.suffix.lower() in SUFFIXES:
        return SUFFIXES[name.suffix.lower()]
    if re.search(r"POSCAR|CONTCAR", name.name, re.IGNORECASE):
        return "POSCAR"
    raise MatloreError(
        f"{path} is not in a format whose species and cell matlore reads. Give a CIF (.cif), a POSCAR "
        "(POSCAR, CONTCAR, .vasp), an extended XYZ (.xyz) or a pw.x input (.pwi)."
    )


def _text(path: Path) -> str:
    opener = OPENERS.get(path.suffix.lower(), open)
    with cast(IO[str], opener(path, "rt", encoding="utf-8-sig", errors="replace")) as file:
        text = file.read(MAX_FILE_BYTES + 1)
    if len(text) > MAX_FILE_BYTES:
        raise _Unusable(f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MB. Give one structure alone")
    if "\0" in text or not text.strip():
        raise _Unusable("it is empty, or is not UTF-8 text. Save the structure again as plain text")
    return text


def read_structure_file(path: Path) -> Atoms:
    if not path.is_file():
        raise MatloreError(f"There is no file {path}. Check the path; a folder will not do.")
    file_format = _format(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            atoms = READERS[file_format](_text(path))
        if not all(atomic_numbers.get(symbol) for symbol in atoms.symbols):
            raise _Unusable("one of its species is not an element. Name each by its symbol")
    except _Unusable as error:
        raise MatloreError(f"Cannot use {path}: {error}.") from None
    except PermissionError:
        raise MatloreError(f"Cannot read {path}: permission denied. Make it readable.") from None
    except Exception as error:  # The libraries' parsers raise whatever they happen to hit.
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise MatloreError(
            f"Cannot read {path} as {file_format} ({cause}). Check that it is whole, and that its name fits its format."
        ) from None
    atoms.pbc = True
    return atoms
