"""Symptoms and their candidate remedies, read from tables."""

import re
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any

from matlore.job import Exit
from matlore.records import Diagnosis, Frozen, Value


class Remedy(Frozen):
    """A parameter to change: to `value`, else to what the diagnosis suggests, else up its ladder."""

    parameter: str  # A name, or a role.
    value: Value | None = None


class Symptom(Frozen):
    name: str
    cause: str
    advice: str = ""  # What a person can do when no remedy is left.
    pattern: str | None = None  # Found in the engine's messages.
    remedies: tuple[Remedy, ...] = ()
    # A stated test decides it, so a model parameter that the user left open may change without approval.
    settled_by_test: bool = False


class CalculationFailed(Exception):
    """No usable output. A recipe lets this pass, and the loop repairs the whole series."""

    def __init__(self, diagnosis: Diagnosis) -> None:
        super().__init__(diagnosis.message)
        self.diagnosis = diagnosis


def load_table(package: str, name: str) -> dict[str, Any]:
    return tomllib.loads(files(package).joinpath(name).read_text(encoding="utf-8"))


def load_symptoms(package: str) -> dict[str, Symptom]:
    """The rows of `symptoms.toml` in a package, in the order in which they are looked for."""
    return {name: Symptom(name=name, **row) for name, row in load_table(package, "symptoms.toml").items()}


def diagnose_crash(symptoms: Mapping[str, Symptom], messages: str, ended: Exit) -> Diagnosis:
    """Why a job gave no result."""
    if ended.stopped:
        symptom = symptoms[f"stopped_{ended.stopped}"]
        return Diagnosis(symptom=symptom.name, message=symptom.cause)
    for symptom in symptoms.values():
        if symptom.pattern and re.search(symptom.pattern, messages, re.IGNORECASE):
            return Diagnosis(symptom=symptom.name, message=symptom.cause)
    return Diagnosis(symptom="unknown_crash", message=f"{symptoms['unknown_crash'].cause} (exit code {ended.code})")
