"""Works out what the form may offer: the engines that are ready here, their recipes, and the settings of both."""

import time
from contextlib import suppress
from dataclasses import dataclass

from matlore.agent.catalogue import Catalogue, SettingEntry, read_catalogue
from matlore.agent.lab import Lab
from matlore.engines.program import NotSupplied
from matlore.errors import MatloreError
from matlore.tasks.registry import open_task
from matlore.tasks.structures.loading import load_material

EXAMPLES = ("Cu", "Cu3Au:l12", "LiAl:cscl")
FRESH_SECONDS = 60  # An engine that is installed meanwhile is offered after this time.
ENGINE_ROLES = {
    "cutoff": "The plane-wave cutoff.",
    "mesh": "The spacing of the k-points.",
    "smearing": "The width of the smearing.",
    "spin": "With 2, the calculation has spin.",
}
OF_POTENTIALS = {
    "potential": "The interatomic potential.",
    "dispersion": "Whether D3(BJ) dispersion is added.",
    "calculator": "One of the calculators that the lab's settings list.",
}
# The form takes one structure for each run, so it cannot have a path's two ends. The input `final` can.
NOT_IN_FORM = ("path", "as_reference", "charge")


@dataclass(frozen=True)
class FormField:
    """One setting in the form. If it is left empty, matlore chooses."""

    name: str
    description: str
    unit: str = ""
    usual: str = ""  # Its default, which is shown as a placeholder.
    choices: tuple[str, ...] = ()
    is_required: bool = False


def _field(setting: SettingEntry, description: str = "") -> FormField:
    choices = ("true", "false") if setting.type == "flag" else tuple(map(str, setting.choices))
    usual = "" if setting.default is None else str(setting.default)
    return FormField(setting.name, description or setting.description, setting.unit, usual, choices)


class Offers:
    """What can be run in one lab."""

    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._catalogue: Catalogue | None = None
        self._ready: list[str] = []
        self._read_at = 0.0

    @property
    def catalogue(self) -> Catalogue:
        """All recipes and engines, whether they are ready or not."""
        if self._catalogue is None or time.monotonic() - self._read_at > FRESH_SECONDS:
            catalogue = read_catalogue(self._lab)
            self._ready = [name for name in catalogue.engines if self._is_ready(catalogue, name)]
            self._catalogue = catalogue
            self._read_at = time.monotonic()
        return self._catalogue

    def _is_ready(self, catalogue: Catalogue, name: str) -> bool:
        entry = catalogue.engines[name]
        if entry.missing:
            return False
        if any(setting.name == "calculator" for setting in entry.settings):
            return bool(self._lab.settings.calculators)
        try:
            self._lab.task_on_engine("energy", name).engine.theory(["Al"], {})
        except MatloreError as error:  # Any other refusal is about aluminium, or asks for a setting.
            return not isinstance(error, NotSupplied)
        return True

    @property
    def engines(self) -> list[str]:
        """The engines that can run here now."""
        return [name for name in self.catalogue.engines if name in self._ready]

    @property
    def not_installed(self) -> list[str]:
        """The engines that `matlore install` would add."""
        return [name for name, entry in self.catalogue.engines.items() if entry.missing]

    def recipes_on(self, engine: str) -> list[str]:
        """Return the recipes that this engine can run."""
        return [name for name, recipe in self.catalogue.recipes.items() if engine in recipe.engines]

    def example(self, task: str, engine: str) -> str:
        """Return a structure that this recipe takes on this engine, or nothing if none of the examples fits."""
        known_elements = set(self.catalogue.engines[engine].elements)
        for name in EXAMPLES:
            material = load_material(name)
            has_elements = not known_elements or known_elements.issuperset(material.elements)
            with suppress(MatloreError):
                if has_elements and not open_task(task).refusal(material, {}):
                    return name
        return ""

    def required_fields(self, task: str, engine: str) -> list[FormField]:
        """Return what must be given beside the structure."""
        return [field for field in self.fields(task, engine) if field.is_required]

    def fields(self, task: str, engine: str) -> list[FormField]:
        """Return the recipe's inputs and its own settings, and then the engine's main ones."""
        recipe = self.catalogue.recipes[task]
        entry = self.catalogue.engines[engine]
        fields = []
        for name, given in self._lab.task_on_engine(task, engine).task.inputs.items():
            description = f"{given.description[0].upper()}{given.description[1:]}."
            fields.append(FormField(name, description.replace("files or ", ""), is_required=not given.is_optional))
        for setting in recipe.settings:
            needs_spin = setting.name == "magnetic_order" and not entry.is_dft
            if not (needs_spin or setting.name in NOT_IN_FORM):
                fields.append(_field(setting))
        for setting in entry.settings:
            if setting.role in ENGINE_ROLES:
                fields.append(_field(setting, ENGINE_ROLES[setting.role]))
            elif setting.name in OF_POTENTIALS and not entry.is_dft:
                fields.append(self._field_of_potential(setting, engine))
        return fields

    def _field_of_potential(self, setting: SettingEntry, engine: str) -> FormField:
        field = _field(setting, OF_POTENTIALS[setting.name])
        if setting.name == "dispersion":
            return field
        potentials = [offer.name for offer in self.catalogue.engines[engine].potentials]
        choices = tuple(self._lab.settings.calculators if setting.name == "calculator" else potentials)
        return FormField(field.name, field.description, "", field.usual, choices, is_required=not field.usual)
