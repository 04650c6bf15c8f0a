"""Reads a pack, whether matlore or a person wrote it. One fault refuses it whole."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, cast, get_args

from pydantic import ValidationError

from matlore.agent.learning.rule_wording import opening
from matlore.engines.decks.text import UnreadableFile, read_input
from matlore.errors import MatloreError, nearest
from matlore.memory.ledger.events import Edge, EdgeKind
from matlore.memory.records import RECORD, Episode, Fact, Guardrail, Provenance, Record, Skill
from matlore.records import Change, digest
from matlore.scope import Scope
from matlore.sharing.packs.front_matter import FrontMatter, Malformed, read_yaml, split
from matlore.sharing.packs.shorthand import Unfit, complete_fields
from matlore.sharing.packs.writing import SKILL_FILE, SKILL_RECORD, as_read, as_shown, description_of

MOST_FILES = 200_000
MOST_BYTES = 2 * 2**20
MOST_CHARACTERS = 20_000
ENDINGS = (".md", ".markdown")
NO_RECORDS = ("readme", "license", "licence", "changelog", "contributing")
RULE = re.compile(r"For .*?, start with \S+=.*?\.(?= Seen on )")
KEYS = {name for model in (Fact, Guardrail, Skill, Episode, Scope, Provenance, Change) for name in model.model_fields}


@dataclass
class PackedRecord:
    """One record of a pack, with its edges and any remark for the person who imports it."""

    path: Path
    record: Record
    links: list[Edge] = field(default_factory=list)
    remark: str = ""


def _text_of(path: Path) -> str:
    if path.is_symlink() or not path.is_file():
        raise Malformed(f"{path.name} is missing, or is a link. Put the file itself there")
    if path.stat().st_size > MOST_BYTES:
        raise Malformed(f"it is larger than {MOST_BYTES // 2**20} MB. Shorten it")
    try:
        return read_input(path)
    except UnreadableFile as error:
        raise Malformed(str(error), error.line or 1) from None


def _link(source: str, written: str) -> Edge:
    kind, weight, target = written.split()
    if kind not in get_args(EdgeKind) or not 0 < float(weight) <= 1:
        raise ValueError(written)
    return Edge(source, target, cast(EdgeKind, kind), float(weight))


def _links(source: str, written: object, line: int) -> list[Edge]:
    if not written:
        return []
    entries = written if isinstance(written, list) else [written]
    try:
        return [_link(source, str(entry)) for entry in entries]
    except ValueError:
        raise Malformed("a link is not a kind, a weight up to 1 and an id. Correct or remove it", line) from None


def _validated(fields: dict[str, Any], matter: FrontMatter) -> Record:
    try:
        return RECORD.validate_python(fields)
    except ValidationError as error:
        fault = error.errors()[0]
    place = fault["loc"][1:]  # The first part is the record's kind.
    if not place:
        raise Malformed("kind is not fact, guardrail, skill or episode. Correct it", matter.line_of("kind"))
    name = ".".join(map(str, place))
    cause = f": {fault['msg'].lower()}. Correct it"
    if fault["type"] == "extra_forbidden":
        cause = f" is no key of a {fields['kind']}.{nearest(str(place[-1]), KEYS - {place[-1]})} Correct or remove it"
    raise Malformed(f"{name:.80}{cause}", max(matter.line_of(*place), matter.line_of(place[-1])))


def _mend_rule_text(packed: PackedRecord) -> None:
    """Make a guardrail's text follow its value and scope, which a person may have edited."""
    rule = packed.record
    written = RULE.match(rule.text)
    if not (written and isinstance(rule, Guardrail)):
        return
    meant = opening(rule.change, rule.scope)
    if written[0] != meant:
        packed.record = rule.model_copy(update={"text": meant + rule.text[written.end() :]})
        packed.remark = f"Its text said {written[0]!r}, and now follows its front matter, which is what counts."


def _record_text(exact: object, body: str) -> str:
    """Take the text below the front matter or, if that is unedited, the exact text that Markdown could not hold."""
    text = body
    if isinstance(exact, str) and body in ("", as_shown(exact).strip()):
        text = exact
    if not 0 < len(text.strip()) <= MOST_CHARACTERS:
        raise Malformed(f"it needs 1 to {MOST_CHARACTERS:,} characters of text below its front matter. Write them")
    return text


def _line_of_fault(matter: FrontMatter, keys: tuple[str, ...]) -> int:
    """Find a key's line. It may be written in its table or at the top level, and `new` may be written as `value`."""
    spellings = [keys, keys[-1:]]
    if keys[-1] == "new":
        spellings += [("value",), ("change", "value")]
    for spelling in spellings:
        if spelling in matter.lines:
            return matter.lines[spelling]
    return matter.line_of(*keys)


def _record_id(fields: dict[str, Any]) -> str:
    """Take the id that is written, or else make one from what the record says. A person's label is no id."""
    letter = fields["kind"][:1]
    written = str(fields.get("id") or "").lower()
    if re.fullmatch(rf"{re.escape(letter)}-[0-9a-f]{{10}}", written):
        return written
    content = repr([fields["text"], fields["scope"], fields.get("change")])
    return f"{letter}-{digest(content, 10)}"


def from_matter(path: Path, matter: FrontMatter, body: str, usual_kind: str) -> PackedRecord:
    """Make a record from front matter and the text below it. Raise `Malformed` if they make none."""
    written = dict(matter.values)
    links = written.pop("links", None)
    text = _record_text(written.pop("text", None), body)
    try:
        fields = complete_fields(written, text, usual_kind)
    except Unfit as error:
        raise Malformed(str(error), _line_of_fault(matter, error.keys)) from None
    record_id = _record_id(fields)
    record = _validated(fields | {"id": record_id, "version": 1, "contradicts": ()}, matter)
    packed = PackedRecord(path, record, _links(record_id, links, matter.line_of("links")))
    _mend_rule_text(packed)
    return packed


def _load_scripts(folder: Path, matter: FrontMatter) -> None:
    """Replace the name of each of a skill's scripts by its source."""
    procedure = matter.values.get("procedure")
    if not (isinstance(procedure, dict) and isinstance(procedure.get("parts"), list)):
        return
    for index, part in enumerate(procedure["parts"]):
        name = str(part.pop("script", "")) if isinstance(part, dict) else ""
        if not name:
            continue
        if not re.fullmatch(r"scripts/[\w-]+\.py", name) or (folder / "scripts").is_symlink():
            line = matter.line_of("procedure", "parts", index, "script")
            raise Malformed("a script lies in the folder scripts. Move it", line)
        part["source"] = _text_of(folder / name)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Turn a fault into an error that names this file."""
    try:
        yield
    except Malformed as error:
        raise MatloreError(f"Cannot use {path}, line {error.line}: {error}. Nothing was imported.") from None


def read_record_file(path: Path) -> PackedRecord:
    """Read one record from its Markdown file. A skill that matlore wrote has more files beside that."""
    record_file = path.with_name(SKILL_RECORD)
    with _naming(path):
        matter, body = split(_text_of(path))
        if path.name.lower() != SKILL_FILE.lower():
            return from_matter(path, matter, body, "fact")
        body = as_read(body)
        description = str(matter.values.get("description") or "")
        if not os.path.lexists(record_file):
            return from_matter(path, matter, f"{description}\n\n{body}".strip(), "skill")
    with _naming(record_file):
        fields = read_yaml(_text_of(record_file))
        _load_scripts(path.parent, fields)
        packed = from_matter(path, fields, body, "skill")
    if description != description_of(body):
        packed.remark = "Its description differs from the text below it, which is what counts."
    return packed


def _record_files(root: Path) -> Iterator[Path]:
    if root.is_file():
        yield root.resolve()
    for folder, subfolders, names in os.walk(root):
        skill_files = [name for name in names if name.lower() == SKILL_FILE.lower()]
        if skill_files:  # All else in a skill's folder belongs to that skill.
            subfolders.clear()
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__")))
        for name in sorted(skill_files or names):
            path = Path(folder, name)
            if not name.startswith(".") and path.suffix.lower() in ENDINGS and path.stem.lower() not in NO_RECORDS:
                yield path


def read_pack(root: Path) -> list[PackedRecord]:
    """Read every record under a folder, or in one file."""
    paths = list(islice(_record_files(root), MOST_FILES + 1))
    if not 0 < len(paths) <= MOST_FILES:
        raise MatloreError(f"{root} is no pack of 1 to {MOST_FILES:,} Markdown files. Name the folder that holds them.")
    pack: dict[str, PackedRecord] = {}
    for packed in map(read_record_file, paths):
        first = pack.setdefault(packed.record.id, packed)
        if first.record.model_dump(exclude={"provenance"}) != packed.record.model_dump(exclude={"provenance"}):
            raise MatloreError(
                f"Cannot use {packed.path}, line 2: {first.path} has the same id. Remove the id from the copy. "
                "Nothing was imported."
            )
    return list(pack.values())
