"""The recipe `magnetism` finds the collinear magnetic order of lowest energy, and its moments in μB an atom.

It compares the total energies of the non-magnetic state, the ferromagnetic state and, for anything with an open d or f
shell, antiferromagnetic orders in at most a doubled cell. It relaxes the crystal in the lowest, and tests its moments
against the cutoff, the mesh and the smearing. It also gives the crystal's size and energy, as `relax` does.
"""

from matlore.records import Parameters
from matlore.tasks.contract import CRYSTALS_AND_SHEETS, SHEETS
from matlore.tasks.convergence.series import Series
from matlore.tasks.convergence.steps import engine_tests
from matlore.tasks.convergence.study import Limit, Study, Values
from matlore.tasks.crystal_task import Crystal, crystal_task
from matlore.tasks.recipes.relax_report import report_crystal
from matlore.tasks.relaxation.spin_states import FERROMAGNETIC, NO_MOMENT_BOHR, NON_MAGNETIC, local_moment

LIMITS = {"magnetic_moment": Limit("μB", 0.05), "local_moment": Limit("μB", 0.05)}


def _name_of_state(series: Series, local_moment_bohr: float) -> str:
    if local_moment_bohr <= NO_MOMENT_BOHR:
        return NON_MAGNETIC
    return f"antiferromagnetic ({series.order})" if series.material.spins else FERROMAGNETIC


def _moments(crystal: Crystal) -> None:
    series = crystal.series

    def measure(changed: Parameters) -> Values:
        output = series.calculate_one(crystal.calculation(changed))
        return {
            "magnetic_moment": abs(output.moment_bohr) / series.atom_count,
            "local_moment": local_moment(series, output),
        }

    values = measure({})
    study = Study(series, "moment", LIMITS)
    if series.is_polarised:
        study.run(engine_tests(series, crystal.output.gap_ev), measure)
    report_crystal(crystal)
    study.report(values)
    notes = series.outcome.notes
    if not series.material.has_moments:
        notes.insert(0, f"Of the orders tried, the lowest is {_name_of_state(series, values['local_moment'])}.")
    notes.append("local_moment is the absolute magnetisation for each atom with an open d or f shell.")


MAGNETISM = crystal_task(
    name="magnetism",
    goal="Find the magnetic order of lowest energy, and its moments",
    gives=dict.fromkeys(("magnetic_moment", "local_moment"), "μB"),
    work=_moments,
    steps=("compare non-magnetic, ferromagnetic and antiferromagnetic orders", "test the moments"),
    phrases=("magnetic moment", "magnetic order", "magnetic ground state"),
    needs="electrons",
    takes=CRYSTALS_AND_SHEETS,
    keeps_constraints=SHEETS,
    tries_every_order=True,
)
