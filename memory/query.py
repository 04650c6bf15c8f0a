"""What is asked of the memory."""

import re
from dataclasses import dataclass

from matlore.memory.entities import mentions

ALARM = re.compile(
    r"error|warn|fail|fatal|abort|crash|\bstop|bad news|\bbug\b|exceed|cannot|can't|\bnot\b|\btoo\b|lost|\bnan\b",
    re.IGNORECASE,
)
# A text with more lines than this is taken for a log.
PLAIN_LINES = 8
LINES_AFTER_ALARM, GIST_LINES = 3, 12


def gist(text: str) -> str:
    """Of a log, the last lines that raise an alarm and those just after them. The rest is alike in every log."""
    lines = text.splitlines()
    if len(lines) <= PLAIN_LINES:
        return text
    distinct: dict[str, str] = {}
    since_alarm = LINES_AFTER_ALARM + 1
    for line in lines:
        if re.search(r"[^\W\d_]{3}", line):
            since_alarm = 0 if ALARM.search(line) else since_alarm + 1
            if since_alarm <= LINES_AFTER_ALARM:
                distinct.setdefault(re.sub(r"[\W\d]+", " ", line), " ".join(re.findall(r"\S*\w\S*", line)))
    return "\n".join(list(distinct.values())[-GIST_LINES:]) or text


@dataclass(frozen=True)
class Query:
    text: str
    engine: str | None = None
    family: str | None = None
    limit: int = 10
    tokens: int | None = None  # What the texts that are returned may add up to.
    archive: bool = True

    def entities(self, text: str) -> list[str]:
        given = [f"{kind}:{name}" for kind, name in (("engine", self.engine), ("family", self.family)) if name]
        return list(dict.fromkeys([*given, *mentions(text).entities]))
