"""The Python that scripts get, and a sandbox that really isolates them."""

import os
from pathlib import Path

from matlore.errors import MatloreError
from matlore.job import Job, python_job
from matlore.sandbox.choice import choose_sandbox
from matlore.settings import SandboxName, Settings


def script_job(environment: Path | None, *arguments: str, files: dict[str, str]) -> Job:
    """For a virtual or conda environment, or else matlore's own. It is known by its layout, so none of it runs here."""
    if environment is None:
        return python_job(*arguments, files=files)
    program = (environment / "bin/python").resolve()
    packages = sorted({path.resolve() for path in environment.glob("lib*/python3*/site-packages")})
    if not (program.is_file() and packages):
        raise MatloreError(
            f"script_environment is {environment}, which has no bin/python with packages. "
            "Name the folder of a virtual or conda environment."
        )
    libraries = [path for name in ("lib", "lib64") if (path := program.parents[1] / name).is_dir()]
    return Job(
        command=(str(program), "-B", "-s", *arguments),
        files=files,
        environment={"PYTHONPATH": os.pathsep.join(map(str, packages))},
        mounts=(program, *libraries, *packages),
    )


def isolating_sandbox(settings: Settings) -> SandboxName:
    settings.home.mkdir(parents=True, exist_ok=True)
    if (name := choose_sandbox(settings)) == "process":
        raise MatloreError(
            "A script's imports are tried only in a real sandbox, and a plain process is none. "
            "Install the package bubblewrap, or start Docker. `matlore doctor` shows which work."
        )
    return name
