"""The recipe `cohesive` finds the cohesive energy, in eV an atom: the energy of the free atoms less the crystal's.

A child run of `relax` relaxes the crystal, and a child run of `atom` calculates each free atom and tests its box. The
cutoff, the mesh and the smearing are tested here, on the difference itself. Zero-point energy is left out.
"""

from collections import Counter

from ase import Atoms

from matlore.records import Parameters, Quantity
from matlore.tasks.child_runs import ChildRequest
from matlore.tasks.convergence.steps import cutoff_tests, sampling_tests
from matlore.tasks.convergence.study import Limit, Study, Values
from matlore.tasks.crystal_task import Crystal, crystal_task
from matlore.tasks.outputs import energy_of
from matlore.tasks.recipes import atom

NAME = "cohesive_energy"
LIMITS = {NAME: Limit("eV", 0.015)}
# A box of this size is enough to see the cutoff's error.
SMALL_BOX_ANGSTROM = 7


def _cohesive_energy(crystal: Crystal) -> None:
    series = crystal.series
    shares = {element: count / series.atom_count for element, count in Counter(crystal.atoms.symbols).items()}
    study = Study(series, "cohesive energy", LIMITS)

    def difference(atom_energies: list[float], bulk_energy: float) -> Values:
        energy_apart = sum(share * energy for share, energy in zip(shares.values(), atom_energies, strict=True))
        return {NAME: energy_apart - bulk_energy / series.atom_count}

    def with_new_atoms(changed: Parameters) -> Values:
        free_atoms = [atom.free_atom(series, element, changed) for element in shares]
        bulk, *atoms = series.calculate([crystal.calculation(changed), *free_atoms])
        return difference([output.energy_ev for output in atoms], energy_of(bulk))

    # The cutoff goes first, as the children's large boxes would be calculated in vain if it had to be raised.
    study.run(cutoff_tests(series, cheap={atom.BOX.name: SMALL_BOX_ANGSTROM}), with_new_atoms)
    children = series.input.run_children(
        {f"atom {element}": ChildRequest("atom", Atoms(element)) for element in shares}
    )
    energies = {element: children[f"atom {element}"].values[atom.NAME] for element in shares}

    def with_childrens_atoms(changed: Parameters) -> Values:
        bulk = series.calculate_one(crystal.calculation(changed))
        return difference([energy.value for energy in energies.values()], energy_of(bulk))

    # A free atom has its own mesh and smearing, so these tests move only the crystal.
    study.run(sampling_tests(series, crystal.output.gap_ev), with_childrens_atoms)
    box_error = sum(share * (energies[element].uncertainty or 0) for element, share in shares.items())
    series.outcome.values[NAME] = study.quantity(NAME, with_childrens_atoms({})[NAME], box_error)
    for element, energy in energies.items():
        series.outcome.values[f"atom_energy_{element}"] = Quantity(value=energy.value, unit="eV")
    series.outcome.notes.append(
        "It is for each atom, without zero-point energy. Free atoms have the spin of Hund's rule."
    )


COHESIVE = crystal_task(
    name="cohesive",
    goal="Find the cohesive energy, against free atoms",
    gives={NAME: "eV"},
    work=_cohesive_energy,
    steps=("calculate each free atom with spin, in a box of unequal sides", "test the box and the settings"),
    parameters=(atom.BOX,),
    phrases=("cohesive energy", "cohesive energies", "atomisation energy", "atomization energy"),
    takes=("crystal", "monolayer"),
    needs_size=False,
    relaxes_in_child=True,
)
