"""MatTools' questions and recorded answers, and the pinned environment that they run in."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from filelock import FileLock
from pydantic import BaseModel, TypeAdapter, ValidationError
from uv import find_uv_bin

from matlore.engines.downloads import COMPLETE, is_complete
from matlore.errors import MatloreError, nearest
from matlore.evaluation.mattools.grading import Expected
from matlore.settings import Settings

PINS = Path(__file__).with_name("pins.txt")
STATUS, QUESTIONS, INPUTS = "question_status.json", "questions", "test_files"
MAX_ANSWERS_BYTES = 200 * 10**6
ADVICE = f"Give --data a folder with {STATUS}, {QUESTIONS} and {INPUTS}, as the manual's page on evaluation describes."
Content = TypeVar("Content")


class Status(BaseModel):
    gradable: bool


class Answer(BaseModel, coerce_numbers_to_str=True):
    run: str = ""
    question: str
    function_name: str | None
    code: str | None

    @property
    def script(self) -> str:
        return f"{self.code or ''}\nprint({self.function_name}())\n"


@dataclass(frozen=True)
class Data:
    inputs: Path  # The only part that a sandbox may see.
    rules: dict[str, dict[str, Expected] | None]  # By question and property. None where it cannot be graded.


def _read(path: Path, shape: type[Content]) -> Content:
    try:
        return TypeAdapter(shape).validate_json(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise MatloreError(f"Cannot read {path}: {getattr(error, 'strerror', 'it is damaged')}. {ADVICE}") from None


def load_data(settings: Settings, given: Path | None) -> Data:
    folder = given.expanduser().resolve() if given else settings.engines / "mattools/data"
    if not (folder / INPUTS).is_dir():
        cause = f"{folder} has no {INPUTS}" if given else "MatTools' data does not ship with matlore"
        raise MatloreError(f"{cause}. {ADVICE}")
    rules = {
        name: _read(folder / QUESTIONS / name / "expected.json", dict[str, Expected]) if status.gradable else None
        for name, status in _read(folder / STATUS, dict[str, Status]).items()
    }
    return Data((folder / INPUTS).resolve(), rules)


def read_answers(path: Path, data: Data) -> list[Answer]:
    if path.stat().st_size > MAX_ANSWERS_BYTES:
        raise MatloreError(f"{path} is larger than {MAX_ANSWERS_BYTES // 10**6} MB. Split it.")
    answers = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig", errors="replace").split("\n"), 1):
        if not line.strip():
            continue
        try:
            answers.append(answer := Answer.model_validate_json(line))
        except ValidationError as error:
            fault = error.errors()[0]
            raise MatloreError(
                f"{path}, line {number}: {' '.join([*map(str, fault['loc']), fault['msg'].lower()])}. "
                "Each line is a JSON object with run, question, function_name and code."
            ) from None
        if answer.question not in data.rules:
            hint = nearest(answer.question, data.rules) or " Correct or remove that line."
            raise MatloreError(f"{path}, line {number}: MatTools has no question {answer.question!r}.{hint}")
    return answers


def environment_of(settings: Settings) -> Path:
    return settings.engines / "mattools/environment"


def install_environment(settings: Settings) -> None:
    (folder := environment_of(settings)).parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if is_complete(folder):
            return
        create = ["venv", "--clear", "--python", "3.11", str(folder)]
        fill = ["pip", "install", "--compile-bytecode", "--python", str(folder), "--requirement", str(PINS)]
        for arguments in (create, fill):
            done = subprocess.run([find_uv_bin(), "-q", *arguments], cwd=folder.parent, capture_output=True, text=True)
            if done.returncode:
                raise MatloreError(
                    f"Could not build MatTools' environment: {' '.join(done.stderr.split()):.300}. "
                    "Check the network and the free disk space."
                )
        (folder / COMPLETE).touch()


def install_data(settings: Settings, given: Path | None) -> None:
    load_data(settings, given)
    if given and (source := given.expanduser().resolve()) != (target := settings.engines / "mattools/data"):
        for name in (QUESTIONS, INPUTS):
            # Without its permissions, or a read-only source could never be copied again.
            shutil.copytree(source / name, target / name, dirs_exist_ok=True, copy_function=shutil.copyfile)
        shutil.copyfile(source / STATUS, target / STATUS)
