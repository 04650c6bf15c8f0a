"""Describes what may be set: each parameter's type, its trust class, and the values that a repair steps through."""

import math
import re
from typing import Literal

from matlore.engines.symptoms import load_table
from matlore.errors import MatloreError
from matlore.records import Frozen, ParameterClass, Value

# What a recipe asks for, whatever the engine calls it.
Role = Literal["cutoff", "mesh", "smearing", "occupations", "spin", "bands", "relax_steps", "timestep"]
# The next value of a ladder must differ by at least this factor, or it would test nothing.
SMALLEST_STEP = 1.15
# Words, numbers and lists of them: nothing that could start a comment or another line of an input deck.
PLAIN_TEXT = re.compile(r"[A-Za-z0-9_.+\- ]{1,200}")
FLAGS = {"true": ("true", "t", "yes", "on", "1"), "false": ("false", "f", "no", "off", "0")}
# Recipes and other engines count in 1/bohr and Ry.
COMMON_UNITS = {"1/Å": 0.529177, "eV": 1 / 13.605693}
VERBATIM_CHARACTERS = 4000


class Parameter(Frozen):
    """One setting of an engine or a recipe. Its `ladder` lists the values that tests and repairs try, in order."""

    name: str
    description: str = ""  # For the form and the reference. An engine's own keywords have theirs in its manual.
    parameter_class: ParameterClass = "model"
    # A verbatim value is never written into an input deck.
    type: Literal["integer", "number", "flag", "text", "mesh", "verbatim"] = "text"
    section: str = ""  # Of the input file.
    unit: str = ""
    role: Role | None = None
    start: Value | None = None  # What a first run uses. Without one, the engine is left to its default.
    default: Value | None = None  # The engine's default, where a repair needs to know it.
    choices: tuple[Value, ...] = ()
    bounds: tuple[float, float] = (-math.inf, math.inf)
    ladder: tuple[int | float, ...] = ()  # From the cheapest value to the safest.
    overrides: str | None = None  # Another parameter, which has no effect once this one is set.
    follows: str | None = None  # Another parameter, with which a test raises it in proportion.
    # How far a lesson about it reaches at first.
    belongs_to: Literal["family", "pseudopotential", "elements", "material"] = "family"

    def parse(self, given: Value) -> Value:
        """Return the value with its proper type. Raise an error that says what is allowed if it has none."""
        text = str(given).strip().strip("'\"").lower()
        value: Value
        if self.type == "text":
            value = self._parse_text(text, given)
        elif self.type == "verbatim":
            value = self._parse_verbatim(given)
        elif self.type == "flag":
            value = self._parse_flag(text, given)
        elif self.type == "mesh":
            value = self._parse_mesh(text, given)
        else:
            value = self._parse_number(text)
        if self.choices and value not in self.choices:
            raise self._refusal(given, "one of " + ", ".join(map(str, self.choices)))
        return value

    def _parse_text(self, text: str, given: Value) -> str:
        if not PLAIN_TEXT.fullmatch(text):
            raise self._refusal(given, "letters, digits, spaces and _ . + - only")
        return text

    def _parse_verbatim(self, given: Value) -> str:
        text = str(given).strip()
        if not 0 < len(text) <= VERBATIM_CHARACTERS:
            raise self._refusal(text[:50], f"1 to {VERBATIM_CHARACTERS} characters")
        return text

    def _parse_flag(self, text: str, given: Value) -> str:
        for flag, spellings in FLAGS.items():
            if text.strip(".") in spellings:  # Fortran writes .true.
                return flag
        raise self._refusal(given, "true or false")

    def _parse_mesh(self, text: str, given: Value) -> str:
        counts = re.split(r"[\s,x×]+", text)
        if len(counts) == 1:
            counts = 3 * counts
        if len(counts) != 3 or not all(re.fullmatch(r"[1-9][0-9]?", count) for count in counts):
            raise self._refusal(given, "three whole numbers from 1 to 99, such as 12x12x8")
        return " ".join(counts)

    def _parse_number(self, text: str) -> int | float:
        low, high = self.bounds
        try:
            number = float(text.replace("d", "e"))  # Fortran's 1d-8.
        except ValueError:
            number = math.nan
        must_be_whole = self.type == "integer"
        is_in_range = math.isfinite(number) and low <= number <= high
        if not is_in_range or (must_be_whole and not number.is_integer()):
            allowed = "a whole number" if must_be_whole else "a number"
            if math.isfinite(low):
                allowed += f" from {low:g} to {high:g}"
            if self.unit:
                allowed += f" (in {self.unit}; leave the unit out)"
            raise self._refusal(text, allowed)
        return int(number) if number.is_integer() else number

    def _refusal(self, given: Value, allowed: str) -> MatloreError:
        return MatloreError(f"{self.name} cannot be {given!r}. Give {allowed}.")

    @property
    def in_common_units(self) -> float:
        """The factor that turns a value into Ry or 1/bohr, in which recipes count."""
        return COMMON_UNITS.get(self.unit, 1)

    def like(self, other: "Parameter", value: Value) -> Value:
        """Return the value of the ladder that is nearest to a value of another engine's parameter in the same role."""
        if not self.ladder:
            return value
        wanted = float(value) * other.in_common_units / self.in_common_units
        return min(self.ladder, key=lambda step: abs(math.log(step / wanted)))

    def is_tighter(self, value: Value, present: Value | None) -> bool:
        """Tell whether `value` is safer than the present one."""
        if self.role == "bands" and not self.ladder:
            return float(value) > float(present or 0)
        return present is not None and self.tightness(value) > self.tightness(present)

    def tightness(self, value: Value) -> float:
        """Return a number that grows towards the safe end of the ladder, logarithmically. It is 0 without a ladder."""
        if not self.ladder or isinstance(value, str):
            return 0
        larger_is_safer = self.ladder[-1] > self.ladder[0]
        return math.log(value) if larger_is_safer else -math.log(value)

    def tighter(self, value: Value) -> Value | None:
        """Return the next safer value of the ladder, or None at its end."""
        least = self.tightness(value) + math.log(SMALLEST_STEP)
        return next((step for step in self.ladder if self.tightness(step) >= least), None)

    def cheaper(self, value: Value) -> Value | None:
        """Return the next cheaper value of the ladder, or None at its start."""
        return next((step for step in self.ladder[::-1] if self.tightness(step) < self.tightness(value)), None)


def load_keywords(package: str) -> dict[str, Parameter]:
    """Read an engine's keywords.toml. It has a row for each keyword that matlore changes, and groups of the others."""
    table = load_table(package, "keywords.toml")
    parameters = {name: Parameter(name=name, **row) for name, row in table["classed"].items()}
    for group in table.get("others", []):
        shared = {key: value for key, value in group.items() if key != "names"}
        for name in group["names"].split():
            parameters[name] = Parameter(name=name, **shared)
    return parameters
