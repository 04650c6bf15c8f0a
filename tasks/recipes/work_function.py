"""The recipe `work-function` finds the work function of a surface or a sheet, in eV.

It is the electrostatic potential in the vacuum beside a relaxed slab, less the energy of the slab's highest electron.
The potential is averaged over planes, and read where it is flat. A slab whose faces differ gets a dipole correction,
and a value for each face. A slab with a gap also gets its electron affinity.
"""

from dataclasses import dataclass, replace

import numpy as np

from matlore.engines.contract import Array, Calculation
from matlore.records import Diagnosis, Parameters, Quantity
from matlore.tasks.contract import CRYSTALS_AND_SHEETS, SHEETS
from matlore.tasks.convergence.steps import cutoff_tests, sampling_tests
from matlore.tasks.convergence.study import Limit, Study, Values
from matlore.tasks.crystal_task import Crystal, crystal_task
from matlore.tasks.outputs import METAL_GAP_EV, band_edges, required
from matlore.tasks.recipes import plots
from matlore.tasks.recipes.surface import SLAB_PARAMETERS, SLAB_STEP, THINNEST_SLAB, Surface
from matlore.tasks.structures import slabs

LIMITS = {"work_function": Limit("eV", 0.03), "work_function_underside": Limit("eV", 0.03)}
TOP = 1
UNDERSIDE = -1
# The potential is read at these shares of the way from a face to the middle of the vacuum,
PLATEAU = np.linspace(0.68, 0.82, 9)
# and may vary there by this much.
FLAT_EV = 0.01


@dataclass(frozen=True)
class SlabPotential:
    """The electrostatic potential across a slab, which lies in the middle of its cell."""

    slab: Calculation
    potential_ev: Array  # Above the highest electron, at even steps of z.
    counted_gap_ev: float  # From counting its levels. It is negative where bands overlap.
    engine_gap_ev: float | None

    @property
    def heights(self) -> Array:
        """The z of each value of the potential, in Å."""
        count = len(self.potential_ev)
        return np.array(np.arange(count) * self.slab.atoms.cell[2, 2] / count)

    def plateau(self, side: int) -> Array:
        """Return the potential at several heights in the vacuum on one side, which is `TOP` or `UNDERSIDE`."""
        cell_height = self.slab.atoms.cell[2, 2]
        half_vacuum = (cell_height - np.ptp(self.slab.atoms.positions[:, 2])) / 2
        # The middle of the vacuum is at z = 0, so the top face lies below that.
        heights = -side * half_vacuum * (1 - PLATEAU)
        return np.array(np.interp(heights, self.heights, self.potential_ev, period=cell_height))

    def work_functions(self) -> Values:
        """Return the work function of the top face, and that of the underside if the two differ."""
        values = {"work_function": float(self.plateau(TOP).mean())}
        if self.slab.has_dipole:
            values["work_function_underside"] = float(self.plateau(UNDERSIDE).mean())
        return values


def _calculate_potential(surface: Surface, changed: Parameters) -> SlabPotential:
    slab = surface.slab(changed)
    if slab.force_limit:
        slab = replace(slab, atoms=surface.relaxed_atoms(slab), force_limit=None)
    output = surface.series.calculate_one(replace(slab, wants_potential=True))
    bands = required(output.bands, "bands")
    top, bottom = band_edges(bands.energies_ev, bands.electrons)
    # In a gap, the Fermi level is wherever the smearing puts it.
    highest_electron = top if bottom - top > METAL_GAP_EV else bands.fermi_ev
    potential = required(output.potential_ev, "electrostatic potential") - highest_electron
    return SlabPotential(slab, potential, counted_gap_ev=bottom - top, engine_gap_ev=output.gap_ev)


def _work_function(crystal: Crystal) -> None:
    series = crystal.series
    outcome = series.outcome
    surface = Surface(crystal)

    def measure(changed: Parameters) -> Values:
        return _calculate_potential(surface, changed).work_functions()

    study = Study(series, "work function", LIMITS, defined_by={"facet": surface.facet.name})
    study.run(cutoff_tests(series, cheap=THINNEST_SLAB), measure)
    potential = _calculate_potential(surface, {})
    variation = max(float(np.ptp(potential.plateau(side))) for side in (TOP, UNDERSIDE))
    detail = f"the electrostatic potential varies by {1000 * variation:.1f} meV on the plateau"
    series.judge("plateau", Diagnosis(symptom="no_plateau", message=detail, excess=variation / FLAT_EV))
    study.run([*sampling_tests(series, potential.engine_gap_ev), *surface.size_tests()], measure)
    study.report(potential.work_functions())

    if not surface.facet.is_sheet:
        outcome.structure = potential.slab.atoms
    outcome.table = {"z": potential.heights.tolist(), "potential": potential.potential_ev.tolist()}
    correction = ", with a dipole correction" if potential.slab.has_dipole else ""
    outcome.conditions.append(f"The work function is that of {surface.facet.description}{correction}.")
    if potential.counted_gap_ev > METAL_GAP_EV:
        affinity = outcome.values["work_function"].value - potential.counted_gap_ev
        outcome.values["electron_affinity"] = Quantity(value=affinity, unit="eV")
        outcome.conditions.append("The slab has a gap, so this is measured from the top of its valence band.")


WORK_FUNCTION = crystal_task(
    name="work-function",
    goal="Find the work function of a surface or a sheet",
    gives=dict.fromkeys(("work_function", "work_function_underside", "electron_affinity"), "eV"),
    work=_work_function,
    steps=(SLAB_STEP, "read the electrostatic potential where it is flat", "test thickness and vacuum"),
    parameters=SLAB_PARAMETERS,
    plot=plots.curves("z (Å)", "electrostatic potential above the highest electron (eV)"),
    needs="electrons",
    objection=slabs.objection,
    takes=CRYSTALS_AND_SHEETS,
    keeps_constraints=SHEETS,
)
