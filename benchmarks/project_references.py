"""Calculates references for the suite `projects` with ASE alone, where no published value at the same level was found.

    python benchmarks/project_references.py qe PW_X SSSP_FOLDER
    ENGINES/ml-VERSION/bin/python benchmarks/project_references.py ml

tests/direct_ase.py has those on EMT, and liquid_copper.in that on LAMMPS.
"""

import sys
import tempfile

import numpy as np
from ase import Atoms
from ase.build import add_adsorbate, bulk, fcc111, molecule
from ase.constraints import FixAtoms
from ase.filters import FrechetCellFilter
from ase.optimize import BFGS
from plain_pw import attach_pw


def on_qe(program, pseudo_folder):
    def energy(atoms, mesh, cutoff=40, calculation="scf", **system):
        keywords = {"ecutwfc": cutoff, "ecutrho": 8 * cutoff, "degauss": 0.02, "conv_thr": 1e-7}
        with tempfile.TemporaryDirectory() as folder:
            attach_pw(atoms, program, pseudo_folder, folder, mesh, calculation=calculation, **keywords | system)
            return atoms.get_potential_energy()

    def lowest(build, lengths, mesh):
        parabola = np.polynomial.Polynomial.fit(lengths, [energy(build(a), mesh) for a in lengths], 2)
        return parabola(parabola.deriv().roots()[0])

    # The other sizes are the all-electron ones, and the bond is PBE's. Energies are stationary there.
    oxygen = Atoms("O2", [(0, 0, 0), (0, 0, 1.23)], cell=[8, 8.2, 9], magmoms=[1, 1], pbc=True)
    gas = energy(oxygen, None, 50, smearing="gaussian", degauss=0.001)
    metal = energy(bulk("Mg", a=3.19, c=5.17), (15, 15, 9), 50)
    oxide = energy(bulk("MgO", "rocksalt", 4.254), (6, 6, 6), 50)
    print(f"formation of MgO: {(oxide - metal / 2 - gas / 2) / 2:.4f} eV/atom", flush=True)

    alloy = lowest(lambda a: bulk("LiAl", "cesiumchloride", a), [3.04, 3.10, 3.16], (12, 12, 12))
    parts = energy(bulk("Al", a=4.04), (18, 18, 18)) + energy(bulk("Li", a=3.44), (14, 14, 14))
    print(f"voltage of LiAl: {parts - alloy:.4f} V", flush=True)

    clean = fcc111("Al", (1, 1, 5), a=4.04, vacuum=6, periodic=True)
    clean.set_constraint(FixAtoms([0, 1]))
    clean.positions[-1, 2] += 0.02  # Or pw.x finds an inversion, which the fixed atoms then break.
    covered = clean.copy()
    add_adsorbate(covered, "H", 0.95, "fcc")
    for_slab = {"forc_conv_thr": 2e-3, "etot_conv_thr": 1e-3, "mixing_mode": "local-TF", "mixing_beta": 0.4}
    slabs = [energy(slab, (14, 14, 1), 30, "relax", **for_slab) for slab in (covered, clean)]
    # pw.x is wrong with an empty spin, so the atom's energy is extrapolated from two moments just under 1.
    hydrogen = Atoms("H", cell=[8] * 3, magmoms=[0.9], pbc=True)
    narrow = {"smearing": "gaussian", "degauss": 1e-5}
    far, near = (energy(hydrogen, None, 30, tot_magnetization=moment, **narrow) for moment in (0.99, 0.995))
    atom = 2 * near - far
    print(f"a monolayer of H on Al(111): {slabs[0] - slabs[1] - atom:.4f} eV")


def on_ml():
    from sevenn.calculator import SevenNetCalculator

    calculator = SevenNetCalculator("7net-l3i5", device="cpu")

    def relaxed(atoms, cell=False):
        atoms.calc = calculator
        BFGS(FrechetCellFilter(atoms) if cell else atoms, logfile=None).run(0.02)
        return atoms.get_potential_energy()

    platinum = bulk("Pt", a=3.97)
    relaxed(platinum, cell=True)
    clean = fcc111("Pt", (2, 2, 5), a=platinum.cell.lengths()[0] * np.sqrt(2), vacuum=8, periodic=True)
    clean.set_constraint(FixAtoms(mask=clean.get_tags() > 3))
    gas = molecule("CO", vacuum=8, pbc=True)
    apart = relaxed(clean) + relaxed(gas)
    for site, height in [("ontop", 1.9), ("fcc", 1.35)]:
        covered = clean.copy()
        add_adsorbate(covered, molecule("CO"), height, site, mol_index=1)
        print(f"CO on Pt(111), {site}: {relaxed(covered) - apart:.4f} eV")


if __name__ == "__main__":
    {"qe": on_qe, "ml": on_ml}[sys.argv[1]](*sys.argv[2:])
