"""What the project recipes find, calculated with ASE's EMT and optimisers alone. Nothing here comes from matlore."""

import numpy as np
from ase import Atoms
from ase.build import add_adsorbate, bulk, fcc100, fcc111
from ase.calculators.emt import EMT
from ase.constraints import FixAtoms
from ase.filters import UnitCellFilter
from ase.mep import NEB
from ase.optimize import FIRE, LBFGS

FACE_CENTRES = [(0, 0.5, 0.5), (0.5, 0, 0.5), (0.5, 0.5, 0)]


def relaxed(atoms, *, cell=False):
    atoms = atoms.copy()
    atoms.calc = EMT()
    assert LBFGS(UnitCellFilter(atoms) if cell else atoms, logfile=None).run(1e-3, 500)
    return atoms


def per_atom(atoms):
    return relaxed(atoms, cell=True).get_potential_energy() / len(atoms)


def l12(face, corner):
    return Atoms([face] * 3 + [corner], scaled_positions=[*FACE_CENTRES, (0, 0, 0)], cell=[3.85] * 3, pbc=True)


def l10(first, second):
    return Atoms([first, second], scaled_positions=[(0, 0, 0), (0.5, 0.5, 0.5)], cell=[2.75, 2.75, 3.8], pbc=True)


def formation_energy(atoms):
    return per_atom(atoms) - np.mean([per_atom(bulk(symbol)) for symbol in atoms.symbols])


def supercell(element, repeats=5):
    return relaxed(bulk(element), cell=True).repeat(repeats)


def substitution_energy(solute, host):
    perfect = supercell(host)
    atoms = perfect.copy()
    atoms.symbols[0] = solute
    return relaxed(atoms).get_potential_energy() - (len(atoms) - 1) * per_atom(bulk(host)) - per_atom(bulk(solute))


def band_energies(start, end, image_count=3):
    start, end = relaxed(start), relaxed(end)
    images = [start, *(start.copy() for _ in range(image_count)), end]
    for image in images[1:-1]:
        image.calc = EMT()
    neb = NEB(images, climb=True, method="improvedtangent")
    neb.interpolate(apply_constraint=False)
    assert FIRE(neb, logfile=None).run(0.005, 500)
    return np.array([image.get_potential_energy() - start.get_potential_energy() for image in images])


def vacancy_hop(element, repeats):
    perfect = supercell(element, repeats)
    start = perfect[1:]
    end = start.copy()
    end.positions[0] = perfect.positions[0]
    return start, end


def slab_with_adatom(element, adatom, site, size=(2, 2, 6), build=fcc111):
    a = relaxed(bulk(element), cell=True).cell.lengths()[0] * np.sqrt(2)
    clean = build(element, size, a=a, vacuum=8)
    clean.set_constraint(FixAtoms(mask=clean.get_tags() > size[2] / 2))
    covered = clean.copy()
    add_adsorbate(covered, adatom, 2.3 if site == "ontop" else 1.9, site)
    return clean, covered


def adsorption_energy(element, adatom, site, **options):
    clean, covered = slab_with_adatom(element, adatom, site, **options)
    free = Atoms(adatom, calculator=EMT()).get_potential_energy()
    return relaxed(covered).get_potential_energy() - relaxed(clean).get_potential_energy() - free


def adatom_hop(element, adatom, site, build=fcc100):
    _, start = slab_with_adatom(element, adatom, site, (3, 3, 2), build)
    end = start.copy()
    end.positions[-1] += start.cell[0] / 3
    return start, end
