"""This module says in words what each job of a run calculates, since its folder is named by a hash."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from matlore.engines.contract import Calculation, Engine
from matlore.job import read_output
from matlore.tasks.convergence.meshes import spell
from matlore.whole_files import write_whole

TITLES = "job_titles.json"  # In the run's folder.
ROLES_SHOWN = ("cutoff", "smearing")


def _action(calculation: Calculation) -> str:
    if calculation.force_limit:
        return "Relaxation"
    if calculation.kpoints is not None:
        return "Bands"
    return "Single point" if calculation.is_static else "Dynamics"


def title_of(engine: Engine, calculations: Sequence[Calculation]) -> str:
    """Describe a job, as in "Single point of Si2, 20.4 Å^3 an atom, 8×8×8 mesh, ecutwfc=30"."""
    first = calculations[0]
    atoms = first.atoms
    if len(calculations) > 1:
        return f"{len(calculations)} single points of {atoms.get_chemical_formula()}"
    parts = [f"{_action(first)} of {atoms.get_chemical_formula()}"]
    if atoms.cell.rank == 3:
        parts.append(f"{atoms.get_volume() / len(atoms):.4g} Å^3 an atom")
    if first.mesh:
        parts.append(f"{spell(first.mesh)} mesh")
    for name, value in first.settings.items():
        role = engine.parameters[name].role if name in engine.parameters else None
        if role in ROLES_SHOWN:
            parts.append(f"{name}={value}")
        elif role == "spin" and value != 1:
            parts.append("with spin")
    return ", ".join(parts)


def read_titles(run_folder: Path) -> dict[str, str]:
    """Return each job's title by its name, in the order in which they were started."""
    titles: dict[str, str] = json.loads(read_output(run_folder, TITLES) or "{}")
    return titles


def add_titles(run_folder: Path, titles: Mapping[str, str]) -> None:
    """Keep these titles beside those of the run's earlier jobs."""
    run_folder.mkdir(parents=True, exist_ok=True)
    write_whole(run_folder / TITLES, json.dumps({**read_titles(run_folder), **titles}, indent=1).encode())
