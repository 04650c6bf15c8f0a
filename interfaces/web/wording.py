"""Rewords, for a reader in a browser, what matlore wrote for the command line."""

import re

from matlore.tasks.structures.wording import structures_in_words
from matlore.text import with_superscripts

# They are applied in this order.
FLAGS_IN_WORDS = [
    (r"--set (\S+) is not KEY=VALUE\. Write it as in --set ", r"\1 is not a setting with a value. Write it as in "),
    (r"--set gives", "The form gives"),
    (r"Add --engine with one of", "Choose one of these engines"),
    (r"\bAdd --engine ", "Choose the engine "),
    (r"\badd --engine ", "choose the engine "),
    (r" by --set\b", " by the request"),
    (r"(?<=with )--set(?= against|\.)", "the settings"),
    (r"--set ", "the setting "),
    (r"--engine ", "the engine "),
    (r"--protocol ", "the protocol "),
    (r"\badd --verify ", "have it verified on "),
    (r"--verify ", "Verifying "),
]


def without_flags(message: str) -> str:
    """Name the form's fields in place of flags. A whole command, which stands in backticks, is left alone."""
    parts = message.split("`")
    for index in range(0, len(parts), 2):
        for pattern, words in FLAGS_IN_WORDS:
            parts[index] = re.sub(pattern, words, parts[index])
    return "`".join(parts)


def for_reading(text: str) -> str:
    """Write Å³ for Å^3, and a structure's symmetry in words."""
    if "^" in text:
        text = with_superscripts(text)
    return structures_in_words(text) if "-" in text else text


def duration(seconds: float) -> str:
    """Write a time span, as in "42 s", "3 min 5 s" or "2 h 10 min"."""
    minutes, whole_seconds = divmod(max(round(seconds), 0), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours} h {minutes} min"
    return f"{minutes} min {whole_seconds} s" if minutes else f"{whole_seconds} s"
