"""pw.x and ABACUS give a wrong energy where one spin has no electron, as in a hydrogen atom. This module avoids that.

Their mixing leaves the empty spin's density slightly negative, and there they seem to drop the gradient term of the
correlation. The atom's energy then comes out up to 0.4 eV too low, by an amount that changes from one SCF step to the
next. So a little of an electron stays in that spin, and its cost is taken off afterwards.
"""

from dataclasses import replace

from matlore.engines.contract import Calculation, Output

MINORITY_ELECTRONS = 0.005  # With a tenth of this, the density still turned negative.


def _minority_electrons(calculation: Calculation, electrons: float) -> float:
    """Return how many of the cell's valence electrons are moved into a spin that would be empty. Mostly, none are."""
    return MINORITY_ELECTRONS if calculation.moment_bohr == round(electrons, 6) else 0


def moment_to_hold(calculation: Calculation, electrons: float) -> float:
    """Return the moment, in μB, to write for a calculation that holds its own fixed."""
    return (calculation.moment_bohr or 0) - 2 * _minority_electrons(calculation, electrons)


def fully_polarised(output: Output, calculation: Calculation) -> Output:
    """Return the output as it would be with those electrons moved back."""
    bands = output.bands
    if bands is None or not _minority_electrons(calculation, bands.electrons):
        return output
    # By Janak's theorem, moving them costs the difference between the two levels.
    majority, minority = bands.energies_ev
    highest_filled_ev = majority[:, round(bands.electrons) - 1].max()
    cost_ev = MINORITY_ELECTRONS * float(minority.min() - highest_filled_ev)
    unsmeared = output.unsmeared_energy_ev
    return replace(
        output,
        energy_ev=output.energy_ev - cost_ev,
        unsmeared_energy_ev=None if unsmeared is None else unsmeared - cost_ev,
        moment_bohr=bands.electrons,
        absolute_moment_bohr=bands.electrons,
    )
