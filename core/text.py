"""Turns what comes from outside into valid text, which all other code can then assume, and helps to word sentences."""

import re
from collections.abc import Sequence

POWER_OF_UNIT = re.compile(r"(?:(?<=Å)|(?<=\bm)|(?<=\bcm))\^(-?[1-3])\b")
SUPERSCRIPTS = str.maketrans("-123", "⁻¹²³")


def decode_text(content: bytes) -> str:
    """Read bytes as UTF-8, without a byte order mark. A byte that is not UTF-8 becomes U+FFFD."""
    return content.decode("utf-8-sig", errors="replace")


def valid_text(text: str) -> str:
    """Replace lone surrogates, which a command line or a JSON escape can bring, and which no file can hold."""
    return text.encode(errors="replace").decode()


def with_superscripts(text: str) -> str:
    """Write the powers of units as they are printed, such as Å³ for Å^3."""
    return POWER_OF_UNIT.sub(lambda found: found[1].translate(SUPERSCRIPTS), text)


def joined_with_and(parts: Sequence[str]) -> str:
    """Write a list as a sentence does, as in "Cu, Ag and Au"."""
    if len(parts) < 2:
        return "".join(parts)
    return f"{', '.join(parts[:-1])} and {parts[-1]}"
