"""Reads the settings: from flags, then from MATLORE_* variables, then from config.toml in the home."""

import os
import re
import shlex
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
import psutil
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    TypeAdapter,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from matlore.errors import MatloreError, nearest
from matlore.job import Limits

SandboxName = Literal["docker", "bubblewrap", "process"]
SandboxOrScheduler = Literal[SandboxName, "slurm"]  # Where jobs run.
FullPath = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
Signal = Literal["dense", "words", "entities", "graph", "field", "importance", "recency", "tier", "outcome"]
InRuns = Literal[
    "crowding",
    "guardrails",
    "starts",
    "children",
    "evidence",
    "feedback",
    "maturity",
    "drift",
    "edges",
    "weights",
    "diffusion",
]
InConsolidation = Literal["circuits", "contradictions", "policy", "depth", "fading"]
Mechanism = Literal[Signal, InRuns, InConsolidation, "scripts"]


def _split_names(given: object) -> object:
    return given.lower().replace(",", " ").split() if isinstance(given, str) else given


def _split_at_commas(given: object) -> object:
    if not isinstance(given, str):
        return given
    return [name.strip() for name in re.split("[,;]", given) if name.strip()]


def _split_at_semicolons(given: object) -> object:
    if not isinstance(given, str):
        return given
    return [call.strip() for call in given.split(";") if call.strip()]


def _split_shell_words(given: object) -> object:
    return shlex.split(given) if isinstance(given, str) else given


def _lower_keys(given: object, depth: int = 2) -> object:
    if not (depth and isinstance(given, dict)):
        return given
    return {str(name).lower(): _lower_keys(value, depth - 1) for name, value in given.items()}


def _lower_case(given: object) -> object:
    return given.lower() if isinstance(given, str) else given


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Site(BaseModel, extra="forbid", frozen=True):
    """How one engine is run here."""

    program: str | None = None
    """The site's own build of the engine."""
    modules: Annotated[list[str], NoDecode, BeforeValidator(_split_shell_words)] = []
    """The modules to load first."""
    launcher: Annotated[list[str], NoDecode, BeforeValidator(_split_shell_words)] = []
    """What starts the program, such as `srun -n {ranks}`."""
    ranks: int = Field(1, ge=1, le=100_000)
    """The MPI ranks of each job."""
    threads: int = Field(1, ge=1, le=1024)
    """The threads of each rank."""
    environment: dict[str, str] = {}
    """Further variables for its jobs."""
    decks: bool = False
    """Whether people's own decks and model files may run there too, although those can run any command."""
    version: str | None = None
    """The version of a program that does not start without its launcher."""
    scheduler: Annotated[Literal["slurm"] | None, BeforeValidator(_lower_case)] = None
    """With `slurm`, each job is sent to Slurm."""
    sbatch: Annotated[list[str], NoDecode, BeforeValidator(_split_shell_words)] = []
    """Further options for sbatch, such as the partition."""
    minutes: PositiveInt = 60
    """The wall time that a job asks for at first."""
    max_minutes: PositiveInt = 24 * 60
    """The most wall time that a job may ask for."""
    memory_mb: int = Field(4000, ge=0)
    """The memory that a job asks for at first, on each node. 0 leaves it to the scheduler."""
    max_memory_mb: PositiveInt = 128_000
    """The most memory that a job may ask for."""
    jobs: int = Field(20, ge=1, le=1000)
    """The most jobs in the scheduler's queue at once."""
    poll_seconds: float = Field(60, ge=1, le=3600)
    """The shortest time between two questions to the scheduler."""

    @property
    def has_own_build(self) -> bool:
        """Whether the site's own build of the engine is used, in place of the one that matlore installs."""
        return bool(self.program or self.modules or self.launcher)

    @property
    def is_outside(self) -> bool:
        """Whether its jobs run outside the sandbox."""
        return self.has_own_build or bool(self.scheduler)


Sites = Annotated[dict[str, Site], BeforeValidator(_lower_keys)]  # By engine.
SITES = TypeAdapter(dict[str, Sites])


class Settings(BaseSettings):
    """Every setting of matlore. docs/reference/settings.md is made from the docstrings of its fields."""

    model_config = SettingsConfigDict(
        env_prefix="MATLORE_", env_ignore_empty=True, env_nested_delimiter="__", frozen=True
    )

    home: FullPath = Field(default_factory=lambda: platformdirs.user_data_path("matlore"))
    """The folder of the memory and the runs, by default `~/.local/share/matlore`. It cannot be set in config.toml."""
    engines: FullPath = Field(default_factory=lambda: platformdirs.user_cache_path("matlore"))
    """The folder for downloads, by default `~/.cache/matlore`. Several homes can share it."""
    engine: str = "emt"
    """The engine of a command that names none."""
    scout: bool = True
    """Whether a DFT run starts from what the engine `ml` finds, if that is installed."""
    gpu: bool = True
    """Whether the engines `ml` and `ase` may use an NVIDIA GPU."""
    pseudo_dir: FullPath | None = None
    """A folder of your own UPF files, with one for each element."""
    potcar_dir: FullPath | None = None
    """The folder of VASP's POTCARs. Without it, pymatgen's `PMG_VASP_PSP_DIR` is used."""
    abacus_program: FullPath | None = None
    """Your own build of ABACUS, in place of the download."""
    qe_program: FullPath | None = None
    """Your own pw.x, in place of the download."""
    lammps_program: FullPath | None = None
    """Your own build of LAMMPS, in place of the download."""
    vasp_program: FullPath | None = None
    """Your vasp_std, if it is not on the PATH."""
    site: Sites = {}
    """For each engine, how a cluster runs it."""
    calculators: Annotated[list[str], NoDecode, BeforeValidator(_split_at_semicolons)] = []
    """The ASE calculators that a submitted request or a model may name. In a variable, separate them with `;`."""
    sg15_url: str = "http://www.quantum-simulation.org/potentials/sg15_oncv/sg15_oncv_upf_2020-02-06.tar.gz"
    """Where the SG15 pseudopotentials are downloaded from. Change it to use a mirror."""
    sg15_sha256: str = "3f3bd74aa5d6e0b038218a6051bb99ed9469dc03d0f05b3ec8a523f0f7a7dff0"
    """The checksum that this download must have."""
    mattools_url: str = "https://github.com/Grenzlinie/MatTools/archive/44385630f2acf461512996468fc0b24f44ddcaaf.tar.gz"
    """Where the MatTools benchmark is downloaded from. Change it to use a mirror."""

    sandbox: SandboxName | None = None
    """`docker`, `bubblewrap` or `process`. By default, it is the first of these that works."""
    docker_base_image: str = "scratch"
    """The image that jobs run in. With `scratch`, they get this machine's system libraries."""
    script_environment: FullPath | None = None
    """A virtual or conda environment for scripts and ASE calculators, in place of matlore's own."""
    script_seconds: PositiveFloat = 600
    """The time limit of a script."""
    cores: PositiveInt = Field(default_factory=_usable_cores)
    """The cores that all commands of one home may use together. By default, they may use all."""
    job_seconds: PositiveFloat = 6 * 3600
    """The time limit of one job."""
    job_memory_mb: PositiveInt = Field(default_factory=lambda: psutil.virtual_memory().total // 2**21)
    """The memory limit of one job. By default, it is half of the machine's."""
    job_processes: PositiveInt = 256
    """The most processes that one job may start."""
    job_disk_mb: PositiveInt = 10_000
    """The most that one job may write to the disk."""
    job_output_mb: PositiveInt = 100
    """The most that one job may print."""
    job_quiet_seconds: PositiveFloat = 3600
    """A job that prints nothing for this long is stopped."""

    database_url: SecretStr | None = None
    """A PostgreSQL database for the memory and the runs, in place of the home's SQLite file."""
    share_with_group: bool = False
    """Whether the Unix group of the home's files keeps its access to them."""
    starter_memory: bool = True
    """Whether a new home begins with the lessons that ship with matlore."""
    embedding_model: str = "fastembed/Xenova/all-MiniLM-L6-v2"
    """The model with which search compares meanings. With `none`, it goes by words alone."""
    qdrant_url: SecretStr | None = None
    """A Qdrant server that holds the vectors of search."""
    qdrant_api_key: SecretStr | None = None
    """The key for that server."""
    neo4j_url: SecretStr | None = None
    """A Neo4j server that holds the graph."""
    retrieval_tokens: PositiveInt = 800
    """The most text that a run reads from its search of the memory."""
    max_active_records: PositiveInt = 20_000
    """With more records than this, the least used ones are archived."""
    memory_off: Annotated[frozenset[Mechanism], NoDecode, BeforeValidator(_split_names)] = frozenset()
    """Parts of the memory to switch off, separated by commas, to measure what each is worth."""

    model: str | None = None
    """A language model, by litellm's name for it. Recipes need none."""
    model_seconds: PositiveFloat = 300
    """The time limit of one call to that model."""
    max_tokens: PositiveInt = 200_000
    """The most tokens that one run may use."""
    max_cost_usd: PositiveFloat = 2
    """The most that one run may spend on a model whose price is known."""
    max_tool_calls: PositiveInt = 60
    """The most tool calls that a model may make in one run."""

    max_attempts: PositiveInt = 12
    """The most attempts that one run may make."""
    max_core_hours: PositiveFloat = 24
    """The budget of one run."""
    max_batch_core_hours: PositiveFloat | None = None
    """The budget of one batch. By default, it has none of its own."""
    lease_seconds: float = Field(60, ge=5, le=86_400)
    """A worker that is silent for this long loses its run to another."""
    server_idle_seconds: PositiveFloat = 1800
    """matlore's own Prefect server stops when nothing has been run for this long."""
    server_port: int = Field(0, ge=0, le=65535)
    """The port of that server. With 0, it takes any free one."""
    warm_start: bool = True
    """Whether commands start from a process that has already imported the libraries."""

    deployment_name: str = Field("lab", pattern=r"^[\w.-]{1,60}$")
    """The name of this lab's deployments. Each home that shares a Prefect server needs its own."""
    chunk_size: PositiveInt | None = None
    """How many quick runs a worker takes at once. By default, it is 10 to 125."""
    inbox: FullPath | None = None
    """A folder from which `matlore serve` takes structures, lists and decks."""
    inbox_schedule: str | int = 60
    """When the inbox is emptied. A schedule is a cron line in local time, a number of seconds, or `off`."""
    revalidation_schedule: str | int = "0 1 * * *"
    """When records are tested again after their engine has changed."""
    revalidation_core_hours: PositiveFloat = 4
    """The budget for those tests, each time."""
    consolidation_schedule: str | int = "0 2 * * *"
    """When the memory gets its upkeep."""
    evaluation_schedule: str | int = "0 3 * * 0"
    """When the memory is evaluated."""
    evaluation_suite: str | None = None
    """The suite of that evaluation. By default, it is `emt-metals` if `engine` is `emt`, and otherwise `sol27lc`."""
    evaluation_cases: Annotated[list[str], NoDecode, BeforeValidator(_split_at_commas)] = []
    """The cases of that suite to take. By default, all are taken."""
    evaluation_rounds: int = Field(1, ge=1, le=100)
    """The rounds of that evaluation."""

    @property
    def scheduled_suite(self) -> str:
        """The suite that the scheduled evaluation takes."""
        if self.evaluation_suite:
            return self.evaluation_suite
        return "emt-metals" if self.engine.lower() == "emt" else "sol27lc"

    @property
    def for_scripts(self) -> "Settings":
        """These settings, with the time limit of a job lowered to that of a script."""
        return self.model_copy(update={"job_seconds": min(self.job_seconds, self.script_seconds)})

    @property
    def limits(self) -> Limits:
        """The limits that a sandbox puts on each job."""
        return Limits(
            seconds=self.job_seconds,
            memory_mb=self.job_memory_mb,
            processes=self.job_processes,
            disk_mb=self.job_disk_mb,
            output_mb=self.job_output_mb,
            quiet_seconds=self.job_quiet_seconds,
        )

    def for_scratch(self, home: Path) -> "Settings":
        """Return the settings of a scratch memory in `home`, which never touches the lab's."""
        no_servers = {"database_url": None, "qdrant_url": None, "neo4j_url": None, "starter_memory": False}
        return self.model_copy(update=no_servers | {"home": home, "max_batch_core_hours": None})

    def site_of(self, engine: str) -> Site:
        """Return how this engine is run here."""
        return self.site.get(engine.lower(), Site())


def load_settings(**flags: Any) -> Settings:
    """Combine the flags, the environment and config.toml. A flag that is None was not given."""
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        # The flags and the environment are read first, as they say where config.toml is.
        overriding = Settings(**given)
        config = _read_config(overriding.home / "config.toml")
        values = config | overriding.model_dump(include=overriding.model_fields_set)
        values["site"] = _merge_sites(config, overriding)
        return Settings(**values)
    except ValidationError as error:
        raise MatloreError(_explain_invalid(error)) from None


def _merge_sites(config: dict[str, Any], overriding: Settings) -> dict[str, dict[str, Any]]:
    """Merge key by key, so that one variable does not discard the rest of a site in config.toml."""
    configured = SITES.validate_python({"site": config.get("site", {})})["site"]
    sites = {}
    for engine in configured | overriding.site:
        from_file = configured.get(engine, Site()).model_dump()
        from_environment = overriding.site_of(engine).model_dump(exclude_unset=True)
        sites[engine] = from_file | from_environment
    return sites


def _explain_invalid(error: ValidationError) -> str:
    fault = error.errors()[0]
    depth = 3 if fault["loc"][0] == "site" else 1  # As in site.qe.ranks.
    path = [str(part) for part in fault["loc"][:depth]]
    name = ".".join(path)
    if fault["type"] == "extra_forbidden":
        hint = nearest(path[-1], Site.model_fields) or f" A site has: {', '.join(Site.model_fields)}."
        return f"{name} is not a setting.{hint} Correct or remove it."
    return (
        f"The setting {name} cannot be {fault['input']!r}: {fault['msg'].lower()}. "
        f"Correct it in the flag, in MATLORE_{'__'.join(path).upper()} or in config.toml."
    )


def _read_config(path: Path) -> dict[str, Any]:
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except PermissionError:
        raise MatloreError(
            f"You may not read {path}. A home is private to its owner, unless share_with_group is set. "
            "Check its permissions, or point MATLORE_HOME at a folder of your own."
        ) from None
    except (OSError, ValueError) as error:
        raise MatloreError(f"Cannot read {path}: {error}. Correct the file, or move it away.") from None
    config = {name.lower(): value for name, value in written.items()}
    known = set(Settings.model_fields) - {"home"}
    for name in config:
        if name not in known:
            hint = nearest(name, known)
            raise MatloreError(f"{path} sets {name}, which is not a setting.{hint} Correct or remove it.")
    return config
