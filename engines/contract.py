"""What every engine offers. It writes inputs and reads outputs; it never runs a job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from ase import Atoms
from numpy.typing import NDArray

from matlore.engines.parameters import Parameter
from matlore.engines.symptoms import Symptom
from matlore.job import Exit, Job
from matlore.records import Parameters, Theory

Array = NDArray[np.float64]
Mesh = tuple[int, int, int]


@dataclass(frozen=True)
class Calculation:
    """Energy, forces and stress of one fixed structure. Starting moments are those of `atoms`."""

    atoms: Atoms
    settings: Parameters
    mesh: Mesh | None = None  # Centred on Γ.
    is_test: bool = False  # A convergence test: it may move a pinned value, and its energy is not reported.


@dataclass(frozen=True)
class Output:
    """A converged calculation. Energies are for the whole cell."""

    energy_ev: float  # The free energy, of which forces and stress are the derivatives.
    forces_ev_per_angstrom: Array
    stress_gpa: Array  # 3 × 3; positive when the cell is under tension.
    unsmeared_energy_ev: float | None = None  # Extrapolated to no smearing.
    smearing_power: int = 2  # The energy leaves that limit as the width to this power.
    moment_bohr: float = 0
    absolute_moment_bohr: float = 0
    gap_ev: float | None = None  # On the calculation's own mesh.

    @property
    def pressure_gpa(self) -> float:
        return -float(np.trace(self.stress_gpa)) / 3


class Engine(Protocol):
    """Constructed from `Settings`, and registered under the entry point `matlore.engines`."""

    name: str
    parameters: Mapping[str, Parameter]
    symptoms: Mapping[str, Symptom]
    one_job_for_all: bool  # Whether one process does a whole list of calculations.

    def missing(self) -> list[str]:
        """What `install` would download, in words."""

    def install(self) -> None: ...

    def version(self) -> str:
        """Raises `MatloreError` if the program does not start."""

    def theory(self, elements: Sequence[str], settings: Parameters) -> Theory:
        """Raises `MatloreError` if these elements cannot be done."""

    def caveats(self, elements: Sequence[str]) -> list[str]:
        """Known weaknesses of the potential or the pseudopotentials."""

    def write(self, calculations: Sequence[Calculation]) -> Job: ...

    def read(self, calculations: Sequence[Calculation], folder: Path, ended: Exit) -> list[Output]:
        """Raises `CalculationFailed` unless every calculation converged."""
