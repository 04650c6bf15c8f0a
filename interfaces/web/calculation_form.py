"""Holds what a person has typed into the form for a new calculation, and turns it into checked requests."""

import re
import shlex
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from matlore.agent.intake import check_input
from matlore.agent.lab import Lab
from matlore.agent.named_inputs import listed_structures
from matlore.agent.request import Request
from matlore.agent.stored_requests import AnyRequest, request_of_run
from matlore.agent.user_input import GivenStructure, UserInput, verify_choice
from matlore.errors import MatloreError
from matlore.interfaces.cli.options import parse_pins
from matlore.records import Parameters
from matlore.sharing.past_runs import stored_result
from matlore.tasks.registry import input_names, task_names
from matlore.tasks.structures.loading import is_name
from matlore.tasks.structures.material import Material

if TYPE_CHECKING:
    from matlore.interfaces.web.offers import Offers


@dataclass(frozen=True)
class CalculationForm:
    """The form's fields, as they were typed."""

    task: str
    engine: str
    structure: str = ""
    fields: dict[str, str] = field(default_factory=dict)  # The settings that have a field of their own.
    settings: str = ""  # Any others, as in "ecutwfc=60 kpts=8x8x8".
    protocol: str = ""
    verify: str = ""
    like: str = ""  # The id of a run, whose structure and input files are used where none are given.
    like_structure: str = ""  # The name of that structure, if it came from a file.
    file_name: str = ""
    file_content: bytes = b""
    error: str = ""


def _recipe_request(lab: Lab, run_id: str) -> Request:
    request = request_of_run(lab, str(stored_result(lab, run_id).run_id))
    if not isinstance(request, Request):
        raise MatloreError("Only a recipe can be run again from here. For a deck or a sentence, use `matlore run`.")
    return request


def form_like(lab: Lab, offers: "Offers", run_id: str) -> CalculationForm:
    """Fill in the form so that it repeats a run. All that can move its energy is pinned, so one change shows alone."""
    request = _recipe_request(lab, run_id)
    result = stored_result(lab, run_id)
    task_on_engine = request.task_on_engine(lab)
    used = {} if request.protocol else task_on_engine.affecting_result(result.settings)
    for name, parameter in task_on_engine.task.parameters.items():
        if name in result.settings and parameter.parameter_class == "accuracy":
            used[name] = result.settings[name]
    spin = task_on_engine.find("spin")
    if spin and (request.inputs or result.children):
        used.pop(spin.name, None)  # As a pin it would reach the other structures, which settle their own.
    pins = {name: str(value) for name, value in (used | request.pins).items()}
    for numbered_name, given in request.inputs.items():
        name = numbered_name.partition(" ")[0]
        pins[name] = f"{pins[name]},{given.label}" if name in pins else given.label
    with_field = {one.name for one in offers.fields(request.task, request.engine)}
    is_named = request.material.size_is_guess and is_name(request.structure)
    return CalculationForm(
        task=request.task,
        engine=request.engine,
        structure=request.structure if is_named else "",
        fields={name: value for name, value in pins.items() if name in with_field},
        settings=" ".join(f"{name}={shlex.quote(value)}" for name, value in pins.items() if name not in with_field),
        protocol=request.protocol or "",
        like=str(result.run_id),
        like_structure="" if is_named else request.structure,
    )


def _no_download(downloads: str) -> None:
    raise MatloreError(f"This needs {downloads}. Run `matlore install` for it in a terminal, and submit again.")


def _pins_of(form: CalculationForm) -> dict[str, str]:
    """Read the fields, and the other pins, which are separated by spaces, commas or semicolons."""
    with_spaces = re.sub(r"[,;]\s*(?=\w+\s*=)", " ", form.settings)
    try:
        others = shlex.split(re.sub(r"\s*=\s*", "=", with_spaces))
    except ValueError:
        raise MatloreError("A quotation mark in the other pinned settings is not closed. Close it.") from None
    return parse_pins([*(f"{name}={value}" for name, value in form.fields.items() if value.strip()), *others])


def _as_given(material: Material) -> GivenStructure:
    return material.given_atoms() if material.given else material.conventional_atoms()


def _with_safe_inputs(task: str, pins: dict[str, str], earlier: Request | None) -> Parameters:
    """Refuse a path as a named input, as it would be one of the server's. The earlier run's own files are taken."""
    earlier_inputs = earlier.inputs if earlier else {}
    checked: dict[str, object] = dict(pins)
    for name in input_names(task) & pins.keys():
        if all(map(is_name, listed_structures(pins[name]))):
            continue
        if name not in earlier_inputs or earlier_inputs[name].label != pins[name]:
            raise MatloreError(f"Give {name} as a formula, such as Cu:bcc. For a file, use `matlore run`.")
        checked[name] = _as_given(earlier_inputs[name].material)
    return cast(Parameters, checked)


def requests_of(lab: Lab, form: CalculationForm) -> list[AnyRequest]:
    """Make a request for each name that was typed, and one for a file. Raise `MatloreError` if any cannot run."""
    labels = re.findall(r"[^\s,;]+", form.structure)
    if form.task not in task_names() or not all(map(is_name, labels)):
        raise MatloreError("Choose a recipe, and give formulas such as Cu or GaAs:zincblende, or choose a file.")
    earlier = _recipe_request(lab, form.like) if form.like else None
    pins = _with_safe_inputs(form.task, _pins_of(form), earlier)
    user_input = UserInput(
        lab.settings,
        form.task,
        pins=pins,
        protocol=form.protocol.strip() or None,
        consent=_no_download,
        is_remote=True,
        verify=verify_choice(form.verify),
    )
    structures: list[GivenStructure] = list(labels)
    with tempfile.TemporaryDirectory() as scratch:
        if form.file_name:
            path = Path(scratch, re.sub(r"^\.+|[/\\\0]", "_", form.file_name)[-100:])
            path.write_bytes(form.file_content)
            structures.append(str(path))
            labels.append(path.name)
        elif earlier and not labels:
            structures.append(_as_given(earlier.material))
            labels.append(earlier.structure)
        try:
            checked = check_input(replace(user_input, structures=structures).on_engine(form.engine), lab)
        except MatloreError as error:
            raise MatloreError(str(error).replace(f"{scratch}/", "")) from None
    return [request.with_label(label) for request, label in zip(checked.requests, labels, strict=True)]
