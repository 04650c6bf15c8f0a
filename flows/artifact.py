"""A result as Markdown, for Prefect's UI."""

import re

from matlore.agent.result import Result


def _text(value: object) -> str:
    """Character references, so that a user's file name can never become markup."""
    return re.sub(r"[\\`*_\[\]<>|&#!\n]", lambda match: f"&#{ord(match[0])};", str(value))


def _table(header: list[str], rows: list[list[object]]) -> list[str]:
    lines = [header, ["---"] * len(header), *(list(map(_text, row)) for row in rows)]
    return ["", *(f"| {' | '.join(line)} |" for line in lines)] if rows else []


def markdown(result: Result) -> str:
    changes: list[list[object]] = [[a.number, c, c.rule, c.reason] for a in result.history for c in a.changes]
    lines = [
        f"# {_text(f'{result.task} {result.structure} on {result.engine}')}: {result.status}",
        *_table(["value", "result"], [[name, quantity] for name, quantity in result.values.items()]),
        *(f"\n{_text(sentence)}" for sentence in result.warnings + result.notes),
        *_table(["lab fact", "by"], [[fact.text, fact.author] for fact in result.facts]),
        *_table(
            ["check", "passed", "detail"], [[c.name, "yes" if c.passed else "no", c.detail] for c in result.checks]
        ),
        *_table(["attempt", "change", "rule", "reason"], changes),
        f"\n{result.engine_calls} engine calls, {result.cpu_seconds:.0f} CPU seconds.",
        f"\nInputs and outputs: `matlore runs {result.run_id}`",
    ]
    return "\n".join(lines)
