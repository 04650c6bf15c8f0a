"""What the commands share."""

import json
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Consent to downloads. Never to a change of physics.")]
RecordId = Annotated[str, typer.Argument(metavar="ID", help="A record's id, or its start.")]


def emit(line: dict[str, Any]) -> None:
    print(json.dumps(line), flush=True)


def report(as_json: bool, line: dict[str, Any], sentence: str) -> None:
    if as_json:
        emit(line)
    else:
        print(sentence)
