"""The recipe `surface` finds the energy of a relaxed, unreconstructed surface, in J/m^2, from a slab.

The energy is (E(slab) − E(bulk of as many atoms)) / 2A. The bulk shares the slab's cell and mesh in the plane, or its
error would grow with the thickness. The slab is also relaxed from a disturbed start, and the lower end counts. A
thicker slab and a wider vacuum must give the same value.
"""

from dataclasses import replace

from ase import Atoms
from ase.units import J, m

from matlore.engines.contract import Calculation
from matlore.records import Diagnosis, Parameters
from matlore.tasks.convergence.cell_sizes import thickness_test
from matlore.tasks.convergence.steps import ConvergenceTest, cutoff_tests, parameter_test, sampling_tests
from matlore.tasks.convergence.study import Limit, Study, Values
from matlore.tasks.crystal_task import Crystal, crystal_task
from matlore.tasks.outputs import energy_of
from matlore.tasks.relaxation.given_cell import VACUUM
from matlore.tasks.relaxation.minimum import lowest_of, rattle
from matlore.tasks.relaxation.symmetric import Relaxer
from matlore.tasks.structures import slabs
from matlore.tasks.structures.slabs import MILLER, THICKNESS, THINNEST, find_facet, has_equal_faces

SLAB_PARAMETERS = (MILLER, THICKNESS, VACUUM)
SLAB_STEP = "cut a slab between its most distant planes, and relax it"
# The cutoff and the vacuum are tested on the thinnest slab.
THINNEST_SLAB: Parameters = {THICKNESS.name: THINNEST}
DFT_LIMIT = Limit("J/m^2", 0.02, 0.02)
POTENTIAL_LIMIT = Limit("J/m^2", 0.001, 0.002)
# The atoms relax to these forces, in eV/Å.
DFT_FORCE = 0.02
POTENTIAL_FORCE = 1e-3


class Surface:
    """The face of a crystal that the settings ask for, and the calculations of its slabs."""

    def __init__(self, crystal: Crystal) -> None:
        """Find the face, and end the attempt if no slab of it can be cut."""
        series = crystal.series
        facet = find_facet(series.material, crystal.atoms, series.input.settings)
        if isinstance(facet, Diagnosis):
            series.abandon("surface", facet)
        series.outcome.specific_to["face"] = facet.name
        self.series = series
        self.facet = facet
        self.force_limit = DFT_FORCE if series.is_costly else POTENTIAL_FORCE

    def slab(self, changed: Parameters) -> Calculation:
        """Describe the calculation of a slab, whose atoms relax as far as its symmetry lets them."""
        series = self.series
        atoms = self.facet.build(float(series.setting(THICKNESS, changed)), float(series.setting(VACUUM, changed)))
        mesh = None
        if series.is_dft:
            mesh = series.meshes.for_atoms(atoms, changed, open_axes=[2], with_k=self.facet.is_sheet)
        # A sheet has been relaxed already, as the crystal.
        must_relax = not self.facet.is_sheet and Relaxer(atoms).atoms_may_move
        return replace(
            series.calculation(atoms, changed, mesh),
            force_limit=self.force_limit if must_relax else None,
            is_slab=True,
            has_dipole=series.is_dft and not has_equal_faces(atoms),
        )

    def disturbed_slab(self, changed: Parameters) -> Calculation:
        """Describe the relaxation of a slab whose atoms start at random small distances from their sites."""
        slab = self.slab(changed)
        return replace(slab, atoms=rattle(len(slab.atoms)).applied_to(slab.atoms), force_limit=self.force_limit)

    def relaxed_atoms(self, slab: Calculation) -> Atoms:
        """Run a slab's calculation, and return its atoms where they came to rest."""
        output = self.series.calculate_one(slab)
        atoms: Atoms = slab.atoms.copy()
        if output.positions is not None:
            atoms.positions = output.positions
        return atoms

    def size_tests(self) -> list[ConvergenceTest]:
        """Return the tests of the vacuum and, unless it is a sheet, of the thickness."""
        tests = [parameter_test(self.series, VACUUM, cheap=THINNEST_SLAB)]
        if not self.facet.is_sheet:
            tests.append(thickness_test(self.series, self.facet))
        return tests


def _energy_of_slab(surface: Surface, slab: Calculation, changed: Parameters) -> float:
    """Return the surface energy that this slab gives, in J/m^2."""
    series = surface.series
    bulk = surface.facet.bulk
    mesh = None
    if slab.mesh:
        mesh = (slab.mesh[0], slab.mesh[1], series.meshes.for_atoms(bulk, changed)[2])
    slab_output, bulk_output = series.calculate([slab, series.calculation(bulk, changed, mesh)])
    excess_ev = energy_of(slab_output) - energy_of(bulk_output) * len(slab.atoms) / len(bulk)
    return float(excess_ev / (2 * slab.atoms.cell.area(2)) / (J / m**2))


def _surface_energy(crystal: Crystal) -> None:
    series = crystal.series
    outcome = series.outcome
    surface = Surface(crystal)
    slab_for = surface.slab

    def measure(changed: Parameters) -> Values:
        return {"surface_energy": _energy_of_slab(surface, slab_for(changed), changed)}

    limit = DFT_LIMIT if series.is_costly else POTENTIAL_LIMIT
    study = Study(series, "surface energy", {"surface_energy": limit}, defined_by={"facet": surface.facet.name})
    study.run(cutoff_tests(series, cheap=THINNEST_SLAB), measure)
    if lowest_of(series, [surface.slab({}), surface.disturbed_slab({})]) == 0:
        series.passed("minimum", "a random disturbance of the atoms relaxes back")
    else:
        series.passed("minimum", "a random disturbance of the atoms lowers the slab's energy, and is kept")
        slab_for = surface.disturbed_slab
    # A surface may have states in the crystal's gap, so the smearing is tested as for a metal.
    gap_ev = None if crystal.output.gap_ev is None else 0
    study.run([*sampling_tests(series, gap_ev), *surface.size_tests()], measure)
    study.report(measure({}))

    slab = slab_for({})
    outcome.structure = surface.relaxed_atoms(slab)
    outcome.conditions.append(
        f"The surface is {surface.facet.description}, relaxed and not reconstructed, "
        f"in a slab of {len(slab.atoms)} atoms."
    )
    if not has_equal_faces(slab.atoms):
        outcome.conditions.append("The slab's two faces differ, so this is the mean of their energies.")


SURFACE = crystal_task(
    name="surface",
    goal="Find the energy of a surface",
    gives={"surface_energy": "J/m^2"},
    work=_surface_energy,
    steps=(SLAB_STEP, "compare it with the bulk in the same cell and mesh", "test thickness and vacuum"),
    parameters=SLAB_PARAMETERS,
    phrases=("surface energy", "surface energies"),
    objection=slabs.objection,
)
