"""An engine whose errors are formulas, so that the loop's decisions can be checked against a known truth.

It has ABACUS's keywords and symptoms. It tests matlore's logic, and is no evidence about any real code.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from ase.eos import birchmurnaghan
from ase.units import GPa

from matlore.agent.loop import run_request
from matlore.engines.abacus.engine import Abacus
from matlore.engines.contract import Engine, Output
from matlore.engines.symptoms import CalculationFailed
from matlore.job import Exit, Job
from matlore.records import Diagnosis, Theory
from matlore.settings import Settings


@dataclass
class Truth:
    volume: float
    modulus: float = 100
    cutoff: float = 0  # Below this, the pressure is off by a GPa for each Ry that is missing.
    mesh: int = 0  # Likewise 0.2 GPa for each missing point along the first axis.
    smearing_gpa: float = 0  # The error of the pressure at a width of 0.015.
    magnetic_gain: float = 0  # eV an atom.
    moment_step: float = 0  # Added to the moment above the equilibrium volume.
    mixing: float = 1  # The SCF stalls with a larger mixing_beta.
    path_energy: float = 0  # The energy differs by this times mixing_beta.
    gap: float = 0
    # In GPa Å^3 an atom, by cutoff. A real basis adds this to the stress, and not to the energy's slope.
    pulay: Callable[[float], float] = lambda cutoff: 0
    opposed_gain: float = 0  # eV an atom below the ferromagnet, if some moments start upside down.
    turns_parallel: bool = False  # Such a start ends with the ferromagnet's moment, and its gain is an error.


class ModelEngine(Engine):
    name = "model"
    one_job_for_all = True
    abilities = frozenset({"electrons"})

    def __init__(self, truths, version="1"):
        real = Abacus(Settings())
        self.parameters, self.symptoms = real.parameters, real.symptoms
        self.truths, self._version = truths, version
        self.asked = []

    def theory(self, elements, settings):
        files = {element: f"{element}.upf@0" for element in elements}
        return Theory(engine=self.name, version=self._version, method="formulas", pseudopotentials=files)

    def version(self):
        return self._version

    def write(self, calculations):
        described = [(c.atoms.cell.tolist(), c.atoms.arrays, sorted(c.settings.items()), c.mesh) for c in calculations]
        return Job(command=("true",), files={"input": repr(described)})

    def read(self, calculations, folder, ended):
        self.asked += calculations
        return [self.output(calculation) for calculation in calculations]

    def output(self, calculation):
        atoms, settings = calculation.atoms, calculation.settings
        truth, volume = self.truths[atoms.get_chemical_formula(empirical=True)], atoms.get_volume() / len(atoms)
        mixing = settings.get("mixing_beta", 0.8)
        if mixing > truth.mixing:
            raise CalculationFailed(Diagnosis(symptom="scf_stalled", message="it oscillates"))
        magnetic = settings["nspin"] == 2 and truth.magnetic_gain != 0
        smearing = truth.smearing_gpa * (settings["smearing_sigma"] / 0.015) ** 2
        error = max(truth.cutoff - settings["ecutwfc"], 0) + max(truth.mesh - calculation.mesh[0], 0) / 5 + smearing

        is_opposed = atoms.get_initial_magnetic_moments().min() < 0
        stays_opposed = is_opposed and not truth.turns_parallel
        offset = truth.path_energy * mixing - magnetic * (truth.magnetic_gain + is_opposed * truth.opposed_gain)

        def energy(v):
            exact = birchmurnaghan(v, 0, truth.modulus * GPa, 4.5, truth.volume)
            return exact - error * GPa * (v - truth.volume) + offset

        pressure = -(energy(volume + 1e-5) - energy(volume - 1e-5)) / 2e-5 / GPa
        pressure += truth.pulay(settings["ecutwfc"]) / volume
        moment = magnetic * (2 + truth.moment_step * (volume > truth.volume * math.sqrt(1.001))) * len(atoms)
        return Output(
            energy_ev=energy(volume) * len(atoms),
            forces_ev_per_angstrom=np.zeros((len(atoms), 3)),
            stress_gpa=-pressure * np.eye(3),
            unsmeared_energy_ev=(energy(volume) + smearing * GPa * (volume - truth.volume)) * len(atoms),
            moment_bohr=0 if stays_opposed else moment,
            absolute_moment_bohr=moment,
            gap_ev=truth.gap,
        )


def run_steps(lab, task_on_engine, request):
    """The loop without Prefect or a sandbox. Every job takes one CPU second."""

    def run_jobs(jobs, on_end):
        for job, _ in jobs:
            on_end(job, Exit(code=0, cpu_seconds=1, wall_seconds=0))

    lab.keep_open(task_on_engine)
    return run_request(lab, request, run_jobs)
