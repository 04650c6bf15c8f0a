"""pw.x through ASE alone, for the benchmarks that compare matlore with a calculation that owes nothing to it."""

import math
from pathlib import Path

from ase.calculators.espresso import Espresso, EspressoProfile


def pseudopotential_of(symbol, pseudo_folder):
    """Return the name of an element's file, however SSSP spells it."""
    for path in Path(pseudo_folder).iterdir():
        if path.name.lower().replace("_", ".").split(".")[0] == symbol.lower():
            return path.name
    raise FileNotFoundError(f"{pseudo_folder} has no file for {symbol}.")


def mesh_for(atoms, spacing):
    """Return the smallest k-mesh with at most this spacing, in 1/Å."""
    return [math.ceil(2 * math.pi * length / spacing) for length in atoms.cell.reciprocal().lengths()]


def attach_pw(atoms, program, pseudo_folder, folder, mesh, **keywords):
    """Give the atoms a calculator that runs in this folder, with cold smearing unless the keywords name another."""
    files = {symbol: pseudopotential_of(symbol, pseudo_folder) for symbol in atoms.symbols}
    keywords = {"occupations": "smearing", "smearing": "mv", **keywords}
    profile = EspressoProfile(program, pseudo_folder)
    atoms.calc = Espresso(profile=profile, directory=folder, pseudopotentials=files, input_data=keywords, kpts=mesh)
