"""Reads structure files with pymatgen and ASE, and guards against what they would misread without a word."""

import bz2
import gzip
import io
import lzma
import re
import warnings
from collections.abc import Callable
from itertools import takewhile
from pathlib import Path
from typing import IO, cast

from ase import Atoms
from ase.data import atomic_numbers

from matlore.errors import MatloreError
from matlore.tasks.cif import UnusableStructure, read_cif

MAX_FILE_BYTES = 20 * 2**20
OPENERS: dict[str, Callable[..., object]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
SUFFIXES = {
    **dict.fromkeys([".cif", ".mcif"], "CIF"),
    **dict.fromkeys([".vasp", ".poscar"], "POSCAR"),
    **dict.fromkeys([".xyz", ".extxyz"], "extended XYZ"),
    **dict.fromkeys([".pwi", ".in"], "pw.x input"),
}


def _from_poscar(text: str) -> Atoms:
    lines = [re.split(r"[!#]", line)[0].split() for line in text.splitlines()]

    def is_vector(row: list[str]) -> bool:
        return len(row) >= 3 and all(re.fullmatch(r"[-+.\deEdD]*\d\.?|nan", word) for word in row[:3])

    # The title may be blank or absent, so the start is found from the lattice: three vectors, then none.
    filled = [index for index, row in enumerate(lines) if row]
    rows = [lines[index] for index in filled]
    start = next((i for i in range(5) if all(map(is_vector, rows[i + 1 : i + 4])) and not is_vector(rows[i + 4])), None)
    if start is None or rows[start + 4][0].isdigit():  # Readers would guess from the title, or invent hydrogen.
        raise UnusableStructure("it has no species line after the lattice. Add the symbols above the line of counts")
    rows[start + 4] = [re.split(r"[_/]", label)[0].capitalize() for label in rows[start + 4]]
    first = start + (8 if rows[start + 6][0][0] in "sS" else 7)
    declared = sum(map(int, rows[start + 5]))
    # A CONTCAR's velocities follow an empty line, so only a row straight after the last atom is one too many.
    listed = len(list(takewhile(is_vector, rows[first : first + declared])))
    if listed == declared:
        listed += len(list(takewhile(is_vector, lines[filled[first + declared - 1] + 1 :])))
    if listed != declared:
        raise UnusableStructure(f"it declares {declared} atoms and lists coordinates for {listed}. Make them agree")
    return _from_ase("\n".join(["", *map(" ".join, rows[start : first + declared])]) + "\n", "vasp")


def _from_pw_input(text: str) -> Atoms:
    if re.search(r"(?i)\bibrav\s*=\s*-?[1-9]", text):
        raise UnusableStructure("it gives its cell by ibrav. Use ibrav=0 with CELL_PARAMETERS, or a CIF or POSCAR")
    return _from_ase(text, "espresso-in")


def _from_ase(text: str, ase_format: str) -> Atoms:
    from ase.io import read

    images = cast(list[Atoms], read(io.StringIO(text), index=":2", format=ase_format))
    if len(images) > 1:
        raise UnusableStructure("it holds several structures. Keep the one that you mean")
    return images[0]


def _from_xyz(text: str) -> Atoms:
    atoms = _from_ase(text.strip() + "\n", "extxyz")
    if not atoms.pbc.all():
        raise UnusableStructure('it is not periodic in three directions. Give it a Lattice="..." on its second line')
    return atoms


READERS = {"CIF": read_cif, "POSCAR": _from_poscar, "extended XYZ": _from_xyz, "pw.x input": _from_pw_input}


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
        raise UnusableStructure(
            f"it is larger than the limit of {MAX_FILE_BYTES // 2**20} MB. Give one structure alone"
        )
    if "\0" in text or not text.strip():
        raise UnusableStructure("it is empty, or is not UTF-8 text. Save the structure again as plain text")
    return text


def read_structure_file(path: Path) -> Atoms:
    if not path.is_file():
        raise MatloreError(f"There is no file {path}. Check the path; a folder will not do.")
    file_format = _format(path)
    try:
        with warnings.catch_warnings(action="ignore"):
            atoms = READERS[file_format](_text(path))
        if not all(atomic_numbers.get(symbol) for symbol in atoms.symbols):
            raise UnusableStructure("one of its species is not an element. Name each by its symbol")
    except UnusableStructure as error:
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
