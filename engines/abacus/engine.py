"""ABACUS with plane waves and norm-conserving pseudopotentials."""

import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from matlore.engines.abacus.inputs import input_files
from matlore.engines.abacus.outputs import read_calculation
from matlore.engines.abacus.pseudopotentials import SG15_NAME, Pseudopotential, find_pseudopotential
from matlore.engines.contract import Calculation, Output
from matlore.engines.downloads import install_from_conda_forge, is_complete, unpack_from_web
from matlore.engines.parameters import Parameter
from matlore.engines.symptoms import Symptom, load_symptoms, load_table
from matlore.errors import MatloreError
from matlore.job import Exit, Job
from matlore.records import Parameters, Theory
from matlore.settings import Settings

VERSION = "3.10.1"  # Keywords and logs differ between versions. This is the one that is tested.
# Fourier transforms are three quarters of a job, and on Intel's processors MKL's take half the time of FFTW's.
MKL = "mkl>=2024"
# From the published Delta benchmark tables for SG15.
WEAK_SG15_FILES = {
    "Fe": "SG15's iron is known to come out about 0.3% too large and 9-13% too soft; no convergence removes that.",
    "Cr": "SG15's chromium is known to come out about 2% too large when it is antiferromagnetic.",
}


def _load_keywords() -> dict[str, Parameter]:
    table = load_table("matlore.engines.abacus", "keywords.toml")
    others = {
        name: Parameter(name=name, parameter_class=kind)
        for kind, names in table["others"].items()
        for name in names.split()
    }
    return {name: Parameter(name=name, **row) for name, row in table["classed"].items()} | others


class Abacus:
    name = "abacus"
    one_job_for_all = False

    def __init__(self, settings: Settings) -> None:
        self.parameters: Mapping[str, Parameter] = _load_keywords()
        self.symptoms: Mapping[str, Symptom] = load_symptoms("matlore.engines.abacus") | load_symptoms(
            "matlore.engines"
        )
        self._settings = settings
        self._prefix = settings.engines / f"abacus-{VERSION}"
        self._mkl = settings.engines / "mkl"
        self._sg15 = settings.engines / "sg15"
        self._own_program = settings.abacus_program or shutil.which("abacus")
        self._files: dict[str, Pseudopotential] = {}

    @property
    def _lacks_program(self) -> bool:
        return not (self._own_program or is_complete(self._prefix))

    @property
    def _lacks_pseudopotentials(self) -> bool:
        return not (self._settings.pseudo_dir or is_complete(self._sg15))

    def missing(self) -> list[str]:
        program = [f"ABACUS {VERSION} from conda-forge (up to 3 GB)"] * self._lacks_program
        return program + ["the SG15 pseudopotentials (CC BY-SA 4.0)"] * self._lacks_pseudopotentials

    def install(self) -> None:
        self._settings.engines.mkdir(parents=True, exist_ok=True)
        with FileLock(self._settings.engines / "abacus.lock"):
            if self._lacks_program:
                if "GenuineIntel" in Path("/proc/cpuinfo").read_text():
                    install_from_conda_forge(MKL, self._mkl)
                install_from_conda_forge(f"abacus=={VERSION}", self._prefix)
            if self._lacks_pseudopotentials:
                otherwise = "Try again, or point MATLORE_PSEUDO_DIR at a folder of norm-conserving UPF files."
                unpack_from_web(self._settings.sg15_url, self._settings.sg15_sha256, self._sg15, otherwise=otherwise)

    @cached_property
    def _program(self) -> Path:
        return Path(self._own_program or self._prefix / "bin" / "abacus").resolve()

    @cached_property
    def _version(self) -> str:
        try:
            said = subprocess.run([self._program, "--version"], capture_output=True, text=True, timeout=60).stdout
        except (OSError, subprocess.TimeoutExpired):
            said = ""
        if not (version := re.search(r"ABACUS version v?(\S+)", said)):
            raise MatloreError(
                f"The ABACUS program {self._program} is missing or does not start. Correct "
                "MATLORE_ABACUS_PROGRAM or the PATH, or unset it and run `matlore install abacus`."
            )
        return version[1]

    def version(self) -> str:
        return self._version

    @cached_property
    def _bare_job(self) -> Job:
        """The program with what it needs to start, and no more of the user's files."""
        if not self._own_program and is_complete(self._mkl):
            faster = {"LD_PRELOAD": "libmkl_rt.so", "MKL_THREADING_LAYER": "SEQUENTIAL"}
            environment = faster | {"LD_LIBRARY_PATH": str(self._mkl / "lib")}  # LD_PRELOAD takes no path with a space.
            return Job(command=(str(self._program),), environment=environment, mounts=(self._prefix, self._mkl))
        if (self._program.parents[1] / "conda-meta").is_dir():
            return Job(command=(str(self._program),), mounts=(self._program.parents[1],))
        linked = subprocess.run(["ldd", self._program], capture_output=True, text=True).stdout
        folders = dict.fromkeys(Path(library).parent.resolve() for library in re.findall(r"=> (/.+) \(0x", linked))
        own = [folder for folder in folders if not folder.is_relative_to("/usr")]
        return Job(
            command=(str(self._program),),
            environment={"LD_LIBRARY_PATH": ":".join(map(str, folders))},
            mounts=(self._program, *own),
        )

    def _pseudopotentials(self, elements: Sequence[str]) -> dict[str, Pseudopotential]:
        for element in set(elements) - self._files.keys():
            self._files[element] = find_pseudopotential(self._settings.pseudo_dir or self._sg15, element)
        return {element: self._files[element] for element in sorted(set(elements))}

    def theory(self, elements: Sequence[str], settings: Parameters) -> Theory:
        files = self._pseudopotentials(elements)
        functionals = sorted({file.functional for file in files.values()})
        if len(functionals) > 1 and "dft_functional" not in settings:
            raise MatloreError(
                f"The pseudopotentials for {', '.join(files)} name different functionals "
                f"({' and '.join(functionals)}). Use files from one library."
            )
        method = str(settings.get("dft_functional", functionals[0])).upper()
        extras = [f"{name} {settings[name]}" for name in ("vdw_method", "hubbard_u") if name in settings]
        return Theory(
            engine=self.name,
            version=self._version,
            method=", ".join([method, *extras, "plane waves", "norm-conserving pseudopotentials"]),
            pseudopotentials={element: file.identity for element, file in files.items()},
        )

    def caveats(self, elements: Sequence[str]) -> list[str]:
        files = self._pseudopotentials(elements)
        weak = [WEAK_SG15_FILES[e] for e in files if e in WEAK_SG15_FILES and SG15_NAME.fullmatch(files[e].name)]
        untested = f"This is ABACUS {self._version}; matlore is tested with {VERSION}."
        return weak if self._version == VERSION else [*weak, untested]

    def write(self, calculations: Sequence[Calculation]) -> Job:
        (calculation,) = calculations
        files = input_files(calculation, self._pseudopotentials(list(calculation.atoms.symbols)))
        return self._bare_job.model_copy(update={"files": files})

    def read(self, calculations: Sequence[Calculation], folder: Path, ended: Exit) -> list[Output]:
        (calculation,) = calculations
        symbols = list(calculation.atoms.symbols)
        files = self._pseudopotentials(symbols)
        electrons = sum(files[symbol].valence for symbol in symbols)
        return [read_calculation(calculation, folder, ended, self.symptoms, electrons)]
