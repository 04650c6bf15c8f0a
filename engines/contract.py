"""Defines what every engine offers. An engine writes inputs and reads outputs, and never runs a job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

import numpy as np
from ase import Atoms
from numpy.typing import NDArray

from matlore.engines.parameters import Parameter
from matlore.engines.symptoms import Symptom
from matlore.job import Exit, Job
from matlore.records import Parameters, Theory

Array = NDArray[np.float64]
Mesh = tuple[int, int, int]
# Electrons: a mesh, spin, bands and a potential. Response: perturbation theory at Γ.
# Costly: a potential whose every call takes so long that cells must stay as small as on DFT.
Ability = Literal["electrons", "dynamics", "response", "costly"]


@dataclass(frozen=True)
class Dynamics:
    """Molecular dynamics at a constant temperature. The cell's angles stay."""

    kelvin: float
    picoseconds: float
    seed: int
    # What follows a pressure of zero: each length, the volume alone, or nothing. ASE's calculators keep the shape.
    cell: Literal["lengths", "volume", "fixed"] = "lengths"
    is_warm: bool = False  # Whether the atoms start with thermal displacements, and not at a minimum.
    frame_steps: int = 0  # If set, the positions are kept at the start and after each so many steps. For a fixed cell.


@dataclass(frozen=True)
class Calculation:
    """Energy, forces and stress of one structure.

    `atoms` carries the cell with its axes, the atom order, the periodic directions, the initial moments, the masses and
    the constraints. An engine honours all of them, or names in `Engine.objection` the one that it cannot honour.
    Constraints act only while atoms relax to `force_limit`. Dynamics refuses them, as it scales the whole cell.
    """

    atoms: Atoms
    settings: Parameters
    mesh: Mesh | None = None  # Centred on Γ.
    is_test: bool = False  # A convergence test: it may move a pinned value, and its energy is not reported.
    force_limit: float | None = None  # In eV/Å. If set, the atoms first relax to it, in the fixed cell.
    dynamics: Dynamics | None = None
    is_symmetric: bool = True  # Whether the engine may hold the density to the cell's symmetry.
    is_energy_enough: bool = False  # Then the engine may leave out the stress.
    moment_bohr: float | None = None  # The cell's, if it is held fixed.
    is_slab: bool = False  # It has vacuum across z, for which an engine may choose its mixing and its bands.
    # A slab across z, in the middle of its cell, whose faces differ. If the energy is enough and symmetry is allowed,
    # an engine may relax the atoms first and correct for the dipole afterwards. The forces are the corrected ones.
    has_dipole: bool = False
    # At most one of these follows the SCF.
    kpoints: Array | None = None  # For their bands. In units of the reciprocal cell.
    wants_potential: bool = False
    response: Literal["metal", "insulator"] | None = None

    @property
    def is_static(self) -> bool:
        """Whether the atoms stay where they are."""
        return not (self.force_limit or self.dynamics)


@dataclass(frozen=True)
class Bands:
    """The eigenvalues on the mesh of an SCF."""

    energies_ev: Array  # By spin, k-point and band.
    weights: Array  # Of the k-points. They add up to 1.
    fermi_ev: float
    electrons: float


@dataclass(frozen=True)
class Response:
    """The results of perturbation theory at Γ."""

    frequencies_per_cm: Array  # At Γ, with no macroscopic field. An imaginary one is negative.
    born_charges: Array | None  # These two, of an insulator.
    dielectric: Array | None


@dataclass(frozen=True)
class Output:
    """A converged calculation. Energies are for the whole cell.

    Forces, stress and positions are in the atom order and the Cartesian axes of `Calculation.atoms`. The forces are
    raw: no constraint has zeroed them. A component of the stress along a direction that is not periodic is zero.
    Where the cell lacks a vector, the stress is that of `cell.complete()`, in which the vector is 1 Å long.
    """

    energy_ev: float  # The free energy, of which forces and stress are the derivatives.
    forces_ev_per_angstrom: Array
    stress_gpa: Array  # 3 × 3; positive when the cell is under tension.
    unsmeared_energy_ev: float | None = None  # Extrapolated to no smearing.
    smearing_power: int = 2  # The energy leaves that limit as the width to this power.
    moment_bohr: float = 0
    absolute_moment_bohr: float = 0
    gap_ev: float | None = None  # On the calculation's own mesh.
    scf_steps: int = 0
    bands: Bands | None = None
    energies_at_kpoints_ev: Array | None = None  # By spin, k-point and band.
    potential_ev: Array | None = None  # The electrostatic one, averaged over planes at even steps of z.
    response: Response | None = None
    positions: Array | None = None  # After the atoms have moved, in the cell as it was given. They may be wrapped.
    frames: Array | None = None  # Of dynamics, if asked for: the unwrapped positions, by time and atom.
    trajectory: Array | None = None  # Of dynamics, at even times: the temperature, and the cell's volume.

    @property
    def pressure_gpa(self) -> float:
        """The mean pressure, which is positive when the cell is compressed."""
        return -float(np.trace(self.stress_gpa)) / 3


class Engine(Protocol):
    """One simulation code. A subclass takes `Settings`, and is registered under the entry point `matlore.engines`."""

    name: str
    parameters: Mapping[str, Parameter]
    symptoms: Mapping[str, Symptom]
    one_job_for_all: bool = False  # Whether one process does a whole list of static calculations.
    runs_users_code: bool = False
    abilities: frozenset[Ability] = frozenset()
    # The files in which a job leaves its density for a later one. Each lies one folder deep.
    density_files: tuple[str, ...] = ()
    scales_density: bool = False  # Whether a density is also a good start for the same cell at another volume.

    def missing(self) -> list[str]:
        """List, in words, what `install` would download."""
        return []

    def install(self) -> None:
        """Download the program and its data."""
        return

    def take_pins(self, pins: Parameters) -> Parameters:
        """Check the user's pins further than their types do, and keep a copy of any file that they name."""
        return pins

    def pins_for(self, elements: Sequence[str], pins: Parameters) -> Parameters:
        """Return a parent's pins as they apply to a child run, which may have only some of its elements."""
        return pins

    def starting_values(self, elements: Sequence[str], pins: Parameters) -> Parameters:
        """Return the starting values that depend on the elements. They outrank each parameter's `start`."""
        return {}

    def version(self) -> str:
        """Return the program's version. Raise `MatloreError` if it does not start."""

    def theory(self, elements: Sequence[str], settings: Parameters) -> Theory:
        """Return the level of theory. Raise `MatloreError` if the engine cannot do these elements."""

    def objection(self, atoms: Atoms) -> str | None:
        """Say what of this structure the engine cannot honour, and the next step. Return None if there is nothing.

        It is a clause that starts in lower case and has no full stop at its end, such as "LAMMPS cannot keep the
        constraint FixBondLengths; remove it, or use --engine ase". It is asked before anything runs.
        """
        return None

    def caveats(self, elements: Sequence[str], settings: Parameters) -> list[str]:
        """List the known weaknesses of the potential or the pseudopotentials."""
        return []

    def own_choices(self, calculation: Calculation) -> list[str]:
        """List, in sentences for a methods paragraph, where the input departs from the calculation's settings."""
        return []

    def deck_job(self, name: str) -> Job:
        """Make the job that runs a person's own deck. Its main file, `name`, is in the job's folder already."""
        raise NotImplementedError

    def write(self, calculations: Sequence[Calculation]) -> Job:
        """Make the job for these calculations. There is only one calculation, unless `one_job_for_all` is set."""

    def inputs_from_density(self, job: Job) -> dict[str, str]:
        """Return the input files that differ if the job starts from `density_files`. Empty if it cannot."""
        return {}

    def read(self, calculations: Sequence[Calculation], folder: Path, ended: Exit) -> list[Output]:
        """Read a finished job's outputs. Raise `CalculationFailed` unless every calculation converged."""
