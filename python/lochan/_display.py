"""HTML for notebooks, and text for `print`. Whatever comes from a table stays text."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import islice

SHOWN_ROWS = 20
_LONGEST_VALUE = 200

Layout = Callable[[Iterable[tuple[str, str]], Iterable[Iterable[object]]], str]


def _cut(value: object) -> str:
    text = str(value)
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…"


def _text(value: object) -> str:
    from html import escape

    return "<i>NULL</i>" if value is None else escape(_cut(value))


def _plain(value: object) -> str:
    text = "NULL" if value is None else _cut(value)
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _count(rows: int) -> str:
    if rows > SHOWN_ROWS:
        return f"The first {SHOWN_ROWS} rows"
    return f"{rows} row{'' if rows == 1 else 's'}"


def _table(head: Iterable[str], body: Iterable[Iterable[object]]) -> str:
    top = "".join(f"<th>{cell}</th>" for cell in head)
    lines = ("".join(f"<td>{_text(value)}</td>" for value in row) for row in body)
    rest = "".join(f"<tr>{line}</tr>" for line in lines)
    return f"<table><thead><tr>{top}</tr></thead><tbody>{rest}</tbody></table>"


def rows(columns: Iterable[tuple[str, str]], values: Iterable[Iterable[object]]) -> str:
    first = list(islice(values, SHOWN_ROWS + 1))
    head = (f"{_text(name)}<br><small>{_text(kind)}</small>" for name, kind in columns)
    return f"{_table(head, first[:SHOWN_ROWS])}<p><small>{_count(len(first))}</small></p>"


def rows_as_text(columns: Iterable[tuple[str, str]], values: Iterable[Iterable[object]]) -> str:
    first = list(islice(values, SHOWN_ROWS + 1))
    cells = [
        [_plain(name) for name, _ in columns],
        *([*map(_plain, r)] for r in first[:SHOWN_ROWS]),
    ]
    widths = [max(map(len, column)) for column in zip(*cells)]
    lines = [" | ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    rule = "-+-".join("-" * width for width in widths)
    return "\n".join([lines[0], rule, *lines[1:], f"({_count(len(first)).lower()})"])


def columns(fields: Iterable[tuple[str, str, bool]]) -> str:
    return _table(("column", "type", "nullable"), fields)


def heading(title: str, *facts: str) -> str:
    return f"<p><b>{_text(title)}</b><br>{' · '.join(map(_text, facts))}</p>"
