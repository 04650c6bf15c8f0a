"""The engine `qe` runs pw.x, with SSSP or with the user's own pseudopotentials."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from ase import Atoms
from filelock import FileLock

from matlore.engines.contract import Calculation, Output
from matlore.engines.downloads import install_from_conda_forge, is_complete
from matlore.engines.electrons import constraint_flags, kpoint_pools, objection_to_moments
from matlore.engines.levels import DftEngine, Level, Shell
from matlore.engines.parameters import load_keywords
from matlore.engines.program import Program, conda_build, in_turn
from matlore.engines.qe.diagnose import job_output
from matlore.engines.qe.level import hubbard_flag, hubbard_terms, level_of, require_sound
from matlore.engines.qe.parse import WATCH
from matlore.engines.qe.resume import resumable_job
from matlore.engines.qe.species import objection_to_species
from matlore.engines.qe.write import INPUT, SCF_XML, XML, input_files, solver_for_geometry
from matlore.engines.restarts import with_tighter_threshold
from matlore.engines.symptoms import CalculationFailed, engine_symptoms, load_table, seen
from matlore.engines.upf import Library, Pseudopotential
from matlore.job import Exit, Job
from matlore.records import Parameters, Theory
from matlore.settings import Settings

VERSION = "7.5"
SSSP_VERSION = "1.1.2"
UNKNOWN_CUTOFF_RY = 50  # For a file that neither is SSSP's nor suggests a cutoff.
# The settings that a level of theory is named by, beside the functional.
CORRECTIONS = ("vdw_corr", "dftd3_version", "dftd3_threebody", "hubbard_u")
FIRST_EIGENVALUE_THRESHOLD_RY = 1e-4  # From a stored density. pw.x's own, 1e-5, suits only the very same cell.
# A build writes the first or the second. The others are for PAW and for a Hubbard U.
DENSITY_FILES = tuple(
    f"pwscf.save/{name}" for name in ("charge-density.hdf5", "charge-density.dat", "paw.txt", "occup.txt")
)
TIGHTER_FROM_DENSITY = 10  # To 1e-10 Ry, as on ABACUS.
SECOND_STEP_PROGRAMS = ("pw", "pp", "ph")
# A second step needs the wavefunctions and the density on disk. Left there, they would fill the run's folder.
SCRATCH_FILES = ("-name", "*wfc*", "-o", "-name", "charge-density*", "-o", "-path", "./_ph0/*")
DELETE_SCRATCH = ("find", ".", "-type", "f", "(", *SCRATCH_FILES, ")", "-delete")


@dataclass(frozen=True)
class _CondaPackage:
    description: str
    requirement: str
    prefix: Path


class Qe(DftEngine):
    """Quantum ESPRESSO: pw.x, followed by pp.x for a potential or by ph.x for a response."""

    name = "qe"
    abilities = frozenset({"electrons", "response"})
    density_files = DENSITY_FILES
    scales_density = True

    def __init__(self, settings: Settings) -> None:
        self.parameters = load_keywords(__package__)
        self.symptoms = engine_symptoms(__package__)
        self._settings = settings
        self._sssp_cutoffs = load_table(__package__, "sssp.toml")
        self._prefix = settings.engines / f"qe-{VERSION}"
        self._sssp = settings.engines / f"sssp-{SSSP_VERSION}"
        self._library = Library(settings.pseudo_dir or self._sssp / "share/sssp/efficiency", separable_only=False)
        build = conda_build(self._prefix, "pw.x")
        self._program = Program(self.name, "pw.x", settings.site_of(self.name), settings.qe_program, build)

    def _missing_packages(self) -> list[_CondaPackage]:
        needed = []
        if self._program.is_ours:
            description = f"Quantum ESPRESSO {VERSION} from conda-forge (1 GB)"
            needed.append(_CondaPackage(description, f"qe=={VERSION}", self._prefix))
        if not self._settings.pseudo_dir:
            needed.append(_CondaPackage("the SSSP pseudopotentials (60 MB)", f"sssp=={SSSP_VERSION}", self._sssp))
        return [package for package in needed if not is_complete(package.prefix)]

    def missing(self) -> list[str]:
        """Say what `install` would download."""
        return [package.description for package in self._missing_packages()]

    def install(self) -> None:
        """Download pw.x and SSSP from conda-forge, unless the user has their own."""
        self._settings.engines.mkdir(parents=True, exist_ok=True)
        with FileLock(self._settings.engines / "qe.lock"):
            for package in self._missing_packages():
                install_from_conda_forge(package.requirement, package.prefix)

    @cached_property
    def _version(self) -> str:
        return self._program.version([], r"Program PWSCF v\.(\S+)")

    def version(self) -> str:
        """Return the version that pw.x prints."""
        return self._version

    def take_pins(self, pins: Parameters) -> Parameters:
        """Refuse a `hubbard_u` that cannot be read."""
        hubbard_terms(pins.get("hubbard_u", ""))
        return pins

    def _cutoffs_ry(self, file: Pseudopotential) -> tuple[float, float]:
        """Return the cutoffs of the wavefunctions and of the density that SSSP, or else the file, recommends."""
        if file.name in self._sssp_cutoffs:
            wavefunctions, density = self._sssp_cutoffs[file.name]
            return wavefunctions, density
        wavefunctions = 5 * math.ceil(file.suggested_cutoff_ry / 5) or UNKNOWN_CUTOFF_RY
        dual = 4 if file.norm_conserving else 8
        return wavefunctions, wavefunctions * dual

    def starting_values(self, elements: Sequence[str], pins: Parameters) -> Parameters:
        """Return the cutoffs that the hardest of the elements' files needs."""
        cutoffs = [self._cutoffs_ry(file) for file in self._library.of(elements).values()]
        ecutwfc = max(wavefunctions for wavefunctions, _ in cutoffs)
        ecutrho = max(density for _, density in cutoffs)
        return {"ecutwfc": ecutwfc, "dual": math.ceil(ecutrho / ecutwfc)}

    def theory(self, elements: Sequence[str], settings: Parameters) -> Theory:
        """Name the functional, its corrections and the pseudopotentials. Refuse what pw.x would get wrong."""
        files = self._library.of(elements)
        require_sound(files, settings, may_have_libxc=not self._program.is_ours)
        functional = level_of(files, settings).functional
        corrections = [f"{name} {settings[name]}" for name in CORRECTIONS if name in settings]
        is_sssp = all(file.name in self._sssp_cutoffs for file in files.values())
        library = f"SSSP {SSSP_VERSION} efficiency" if is_sssp else None
        return Theory(
            engine=self.name,
            version=self._version,
            method=", ".join([functional, *corrections, "plane waves", library or "pseudopotentials"]),
            pseudopotentials={element: file.identity for element, file in files.items()},
            library=library,
        )

    def level(self, elements: Sequence[str], settings: Parameters) -> Level:
        """Return the level of theory of a calculation of these elements."""
        return level_of(self._library.of(elements), settings)

    def hubbard_advice(self, elements: Sequence[str], settings: Parameters, shells: Sequence[Shell]) -> str:
        """Say how a user puts a U on these shells, and keeps any that is set already."""
        files = self._library.of(elements)
        present = hubbard_terms(settings.get("hubbard_u", ""))
        advice = f"add {hubbard_flag([*present, *shells])}"
        if all(files[shell.element].has_orbitals for shell in shells):
            return advice
        return f"unset MATLORE_PSEUDO_DIR, whose files have no atomic orbitals, and {advice}"

    def require_can_hold(self, atoms: Atoms) -> None:
        """Refuse a constraint that does not hold atoms along x, y or z."""
        constraint_flags(atoms, np.eye(3), "pw.x")

    def objection(self, atoms: Atoms) -> str | None:
        """Object to non-collinear moments, and to more species than pw.x takes."""
        return objection_to_moments(atoms, "pw.x") or objection_to_species(atoms)

    def caveats(self, elements: Sequence[str], settings: Parameters) -> list[str]:
        """Warn of weak pseudopotentials, and of a version that matlore is not tested with."""
        caveats = self._library.caveats(elements)
        if self._version != VERSION:
            caveats.append(f"This is Quantum ESPRESSO {self._version}; matlore is tested with {VERSION}.")
        return caveats

    def own_choices(self, calculation: Calculation) -> list[str]:
        """Say which of the SCF's keywords a slab or a lone atom gets in place of the run's."""
        subject = "A slab" if calculation.is_slab else "A lone atom"
        keywords = solver_for_geometry(calculation, self.parameters)
        return [f"{subject} was calculated with {name} = {value}." for name, value in keywords.items()]

    def deck_job(self, name: str) -> Job:
        """Return the job that runs a user's own input file of that name."""
        return self._program.job(self._program.command("-in", name), {}, WATCH)

    def write(self, calculations: Sequence[Calculation]) -> Job:
        """Return the job for one calculation. Refuse one that needs a stress which pw.x cannot give."""
        (calculation,) = calculations
        obstacle = self.level(list(calculation.atoms.symbols), calculation.settings).stress_obstacle
        if obstacle and not (calculation.is_energy_enough or calculation.has_dipole):
            raise CalculationFailed(seen(self.symptoms["no_stress"], obstacle.removesuffix(".")))
        files = input_files(calculation, self.parameters, self._library)
        pools = kpoint_pools(calculation, self._settings.site_of(self.name).ranks)
        commands: list[Sequence[str]] = [self._program.command("-nk", str(pools), "-in", INPUT)]
        for program in SECOND_STEP_PROGRAMS:
            input_name = f"after.{program}.in"
            if input_name in files:
                commands.append(["cp", XML, SCF_XML])
                commands.append(self._program.command("-in", input_name, sibling=f"{program}.x"))
                commands.append(DELETE_SCRATCH)
        if self._settings.site_of(self.name).scheduler:
            return resumable_job(self._program, commands, files)
        return self._program.job(in_turn(*commands), files, WATCH)

    def inputs_from_density(self, job: Job) -> dict[str, str]:
        """Return the input that reads the density, unless the user has chosen how an SCF starts or ends."""
        text = with_tighter_threshold(job.files[INPUT], self.parameters["conv_thr"], TIGHTER_FROM_DENSITY)
        if text is None or "startingpot" in text:
            return {}
        keywords = "  startingpot = 'file'\n"
        if "diago_thr_init" not in text:
            keywords += f"  diago_thr_init = {FIRST_EIGENVALUE_THRESHOLD_RY}\n"
        return {INPUT: text.replace("&ELECTRONS\n", f"&ELECTRONS\n{keywords}")}

    def read(self, calculations: Sequence[Calculation], folder: Path, ended: Exit) -> list[Output]:
        """Read a job's folder. Raise `CalculationFailed` unless its calculation converged."""
        (calculation,) = calculations
        electrons = self._library.electrons(list(calculation.atoms.symbols))
        return [job_output(calculation, folder, ended, self.symptoms, electrons)]
