import os
from contextlib import closing
from pathlib import Path

import pytest
import stand_in_vasp
from command import Command, start_forks
from hypothesis import settings as hypothesis_settings
from scripted_model import ScriptedModel
from services import Postgres, Slurm

from matlore.engines.downloads import is_complete
from matlore.engines.registry import open_engine
from matlore.errors import MatloreError
from matlore.evaluation.mattools.data import environment_of, has_data
from matlore.flows.server.local_server import await_server, start_server, stop_server
from matlore.memory.search.embedding import install_model
from matlore.sandbox.choice import obstacle
from matlore.settings import Settings

pytest_plugins = ["client_fixtures", "deck_fixtures"]
hypothesis_settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
hypothesis_settings.load_profile("quick")

SHARED = Path(__file__).parents[2] / "shared"
LONGEST = (
    "test_slurm",
    "test_workers",
    "test_serve",
    "test_real_dft",
    "test_qe",
    "test_mattools_rounds",
    "test_recipes",
    "test_prefect",
    "test_manual",
    "test_web",
    "test_web_runs",
    "test_reports",
)
SLOW_PARTS = {"server", "installed", "require_sandbox", "postgres", "slurm", "page", "vasp", "own_server"}
# The tests never see the user's own memory or server. Only the installed engines are shared.
for name in list(os.environ):
    if name.startswith(("MATLORE_", "PREFECT_")) and name not in ("MATLORE_ENGINES", "MATLORE_ABACUS_PROGRAM"):
        del os.environ[name]
os.environ["MATLORE_STARTER_MEMORY"] = "false"
os.environ["MATLORE_SCOUT"] = "false"  # Or a test of DFT would depend on whether ml is installed.
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # For pytest's workers. Their idle threads would spin on each other's cores.


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="Also run the slow tests, as CI does.")


def is_slow(item):
    if item.get_closest_marker("quick"):
        return False
    return bool(item.get_closest_marker("slow") or SLOW_PARTS.intersection(item.fixturenames))


def wants_slow_tests(config):
    """In CI, with --slow, and where a test or a file was asked for by name."""
    names_a_file = any(".py" in argument for argument in config.args)
    return bool(os.environ.get("CI") or config.getoption("--slow") or names_a_file)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    items.sort(key=lambda item: item.path.stem not in LONGEST)  # So that no core is left idle at the end.
    for item in items:
        item.add_marker("slow" if is_slow(item) else "quick")
    if not wants_slow_tests(config):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


def pytest_terminal_summary(terminalreporter, config):
    if not wants_slow_tests(config):
        terminalreporter.write_line(
            "Skipped the slow tests: those that need an engine, Docker, a database server, Slurm or a browser, "
            "and those that take several seconds. Add --slow to run them."
        )


@pytest.fixture(scope="session")
def lacking():
    """In CI everything is there, so a skip would hide a broken set-up."""
    return lambda what: (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    home = tmp_path / "lab é home"
    home.mkdir()
    monkeypatch.setenv("MATLORE_HOME", str(home))
    return home


@pytest.fixture
def shared(lacking):
    if not SHARED.is_dir():
        lacking("the data in ../shared")
    return SHARED


@pytest.fixture
def pseudopotentials(shared, monkeypatch):
    monkeypatch.setenv("MATLORE_PSEUDO_DIR", str(shared / "pseudopotentials/sg15"))
    return shared / "pseudopotentials/sg15"


@pytest.fixture
def installed(home, lacking):
    def installed(name):
        if (engine := open_engine(name, Settings())).missing():
            lacking(f"{name}: run `matlore install {name}`")
        return engine

    return installed


@pytest.fixture
def abacus(pseudopotentials, installed):
    return installed("abacus")


@pytest.fixture
def shipped_potentials(installed):
    installed("lammps")
    return next(Settings().engines.glob("lammps-*/lammps/share/lammps/potentials"))


@pytest.fixture
def vasp(tmp_path, monkeypatch):
    """A stand-in, and POTCARs that are only headers."""
    program = stand_in_vasp.set_up(tmp_path / "vasp")
    monkeypatch.setenv("MATLORE_SITE__VASP__PROGRAM", str(program))
    monkeypatch.setenv("MATLORE_POTCAR_DIR", str(program.parent))
    return program


@pytest.fixture
def embedding_model(home, lacking):
    try:
        install_model(Settings().embedding_model, Settings().engines)
    except MatloreError:
        lacking("the embedding model: run `matlore install embeddings`")


@pytest.fixture
def mattools(require_sandbox, lacking):
    require_sandbox("bubblewrap")
    if not (is_complete(environment_of(Settings())) and has_data(Settings())):
        lacking("MatTools: run `matlore install mattools`")


@pytest.fixture
def require_sandbox(home, lacking):
    def require(name):
        if reason := obstacle(name, Settings()):
            lacking(f"the {name} sandbox: {reason}")

    return require


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    # A command that is given its address does not keep it from going idle.
    settings = Settings(home=tmp_path_factory.mktemp("server"), server_idle_seconds=86_400)
    server = start_server(settings)
    await_server(server, settings.home)
    yield server
    stop_server(settings.home)


@pytest.fixture
def server(shared_server, monkeypatch):
    """One real Prefect server for the whole test run, reached as a user's own would be."""
    monkeypatch.setenv("PREFECT_API_URL", shared_server.api_url)
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", shared_server.credentials)
    return shared_server


@pytest.fixture
def own_server(home):
    """For a test whose commands start one."""
    yield
    stop_server(home)


@pytest.fixture(scope="session")
def postgres(lacking):
    if not Postgres.programs:
        lacking("Debian's postgresql")
    with closing(Postgres()) as started:
        yield started


@pytest.fixture
def database(postgres, monkeypatch):
    monkeypatch.setenv("MATLORE_DATABASE_URL", url := postgres.new_database())
    return url


@pytest.fixture(scope="session")
def slurm(lacking):
    if not Slurm.is_available:
        lacking("root, and Debian's slurmctld, slurmd and munge")
    with closing(Slurm()) as started:
        yield started


@pytest.fixture
def model(monkeypatch):
    scripted = ScriptedModel()
    for name, value in scripted.environment.items():
        monkeypatch.setenv(name, value)
    yield scripted
    scripted.close()


@pytest.fixture(scope="session")
def matlore(tmp_path_factory):
    start_forks(tmp_path_factory.mktemp("prefect"))
    return Command()
