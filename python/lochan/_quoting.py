"""Names and text inside SQL."""

from __future__ import annotations

import re
from collections.abc import Iterable

from lochan import _checks
from lochan.exceptions import InvalidArgumentError

_PART = r'`(?:[^`]|``)*`|"(?:[^"]|"")*"|[^.`"]+'


def quote(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def dotted(parts: Iterable[str]) -> str:
    return ".".join(map(quote, parts))


def literal(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def properties(pairs: Iterable[tuple[str, str]]) -> str:
    return f"({', '.join(f'{literal(key)} = {literal(value)}' for key, value in pairs)})"


def split_name(argument: str, name: object) -> list[str]:
    """The parts of a.b.c, any of which may be in backticks or double quotes."""
    text = _checks.text(argument, name)
    parts = re.findall(_PART, text)
    if not parts or ".".join(parts) != text:
        raise InvalidArgumentError(f"{argument} must be a name, not {text!r}")
    return [part[1:-1].replace(part[0] * 2, part[0]) if part[0] in '`"' else part for part in parts]
