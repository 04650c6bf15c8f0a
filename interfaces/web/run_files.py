"""Lists a run's jobs and files for its page, and packs them into a zip file."""

import csv
import io
import time
import zipfile
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from matlore.agent import job_archive
from matlore.agent.finished_jobs import EXIT_SUFFIX
from matlore.agent.job_titles import read_titles
from matlore.agent.result import Result
from matlore.errors import MatloreError
from matlore.evaluation.reports import Table
from matlore.job import STDERR, STDOUT, Exit, read_output, read_output_bytes
from matlore.memory.ledger.runs import LIVE

FILES_OF_A_JOB = 30
TABLE_ROWS = 30
TABLE_COLUMNS = 8
MOST_ZIPPED_BYTES = 2 * 10**9


@dataclass(frozen=True)
class ListedJob:
    """One job on a run's page."""

    name: str
    title: str
    attempts: list[int]
    files: list[str]
    ended: Exit | None
    running_seconds: float | None  # How long it has been running, if it still is.


def _files_of_jobs(run_folder: Path) -> dict[str, list[str]]:
    """The files of each job, on the disk or in the archive that `matlore clean` has made."""
    jobs = job_archive.listing(run_folder)
    for folder in run_folder.glob("jobs/*"):
        if folder.is_dir():
            jobs[folder.name] = sorted(
                path.name for path in folder.iterdir() if path.is_file() and not path.is_symlink()
            )
    return {name: files for name, files in jobs.items() if "." not in name}


def _exit_of(run_folder: Path, job: str) -> Exit | None:
    with suppress(ValueError):
        return Exit.model_validate_json(text_of(run_folder, f"jobs/{job}{EXIT_SUFFIX}"))
    return None


def _running_seconds(job_folder: Path) -> float | None:
    """The sandbox opens both logs as it starts a job, and most jobs never write to the second."""
    with suppress(OSError):
        return time.time() - min((job_folder / name).lstat().st_mtime for name in (STDOUT, STDERR))
    return None


def listed_jobs(result: Result) -> list[ListedJob]:
    """Return a run's jobs in the order in which they were asked for."""
    folder = Path(str(result.folder))
    files = _files_of_jobs(folder)
    titles = read_titles(folder)
    in_history = [job for attempt in result.history for job in attempt.jobs]
    jobs = []
    for name in dict.fromkeys([*titles, *in_history, *sorted(files)]):
        if name not in files:
            continue
        ended = _exit_of(folder, name)
        is_live = result.status in LIVE and ended is None
        jobs.append(
            ListedJob(
                name=name,
                title=titles.get(name, f"A job of {result.engine}"),
                attempts=[attempt.number for attempt in result.history if name in attempt.jobs],
                files=files[name][:FILES_OF_A_JOB],
                ended=ended,
                running_seconds=_running_seconds(folder / "jobs" / name) if is_live else None,
            )
        )
    return jobs


def result_files(result: Result) -> list[str]:
    """Return the names, within the run's folder, of the structures, tables and scripts that it gave."""
    names = [path.partition(f"/{result.run_id}/")[2] for path in result.files.values()]
    return [name for name in dict.fromkeys(names) if name and not name.endswith(".png")]


def text_of(run_folder: Path, name: str) -> str:
    """Read one of a run's files, and never through a link. The text is empty if that cannot be done."""
    return read_output(run_folder, name) or job_archive.read_text(run_folder, name)


def is_empty_file(run_folder: Path, name: str) -> bool:
    """Tell whether a file without text is there all the same, as the error log of a good job is."""
    match name.split("/"):
        case ["jobs", job, file_name]:
            path = run_folder / name
            is_listed = file_name in _files_of_jobs(run_folder).get(job, [])
            return is_listed and not (path.exists() and path.stat().st_size)
    return False


def _rounded(cell: str) -> str:
    try:
        return f"{float(cell):.7g}"
    except ValueError:
        return cell[:60]


def start_of_table(result: Result) -> Table | None:
    """Return the first rows and columns of the table behind a run's values, if it has one."""
    name = result.files.get("table", "").partition(f"/{result.run_id}/")[2]
    text = text_of(Path(str(result.folder)), name) if name else ""
    with suppress(csv.Error, ValueError):
        header, *rows = (row[:TABLE_COLUMNS] for row in islice(csv.reader(io.StringIO(text)), TABLE_ROWS + 1))
        return Table(header, [[_rounded(cell) for cell in row] for row in rows])
    return None


def write_zip(run_folder: Path, target: Path) -> None:
    """Zip the regular files of a run's folder. Links, such as those to licensed pseudopotentials, are left out."""
    paths = list(job_archive.regular_files(run_folder))
    if not paths:
        raise MatloreError("This run's files are not on this machine. Look for them in the home of its worker.")
    if sum(path.lstat().st_size for path in paths) > MOST_ZIPPED_BYTES:
        raise MatloreError(f"This run has over {MOST_ZIPPED_BYTES // 10**9} GB of files. Copy them from {run_folder}.")
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        left_out = []
        for path in paths:
            name = str(path.relative_to(run_folder))
            content = read_output_bytes(run_folder, name)
            if content or not (path.exists() and path.lstat().st_size):
                archive.writestr(f"{run_folder.name}/{name}", content)
            else:
                left_out.append(f"{name} is too large, and is only in {run_folder}.\n")
        if left_out:
            archive.writestr(f"{run_folder.name}/left_out.txt", "".join(left_out))
