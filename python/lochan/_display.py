"""HTML for notebooks. Whatever comes from a table stays text."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import islice

SHOWN_ROWS = 20
_LONGEST_VALUE = 200


def _text(value: object) -> str:
    from html import escape

    if value is None:
        return "<i>NULL</i>"
    text = str(value)
    return escape(text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "…")


def _table(head: Iterable[str], body: Iterable[Iterable[object]]) -> str:
    top = "".join(f"<th>{cell}</th>" for cell in head)
    lines = ("".join(f"<td>{_text(value)}</td>" for value in row) for row in body)
    rest = "".join(f"<tr>{line}</tr>" for line in lines)
    return f"<table><thead><tr>{top}</tr></thead><tbody>{rest}</tbody></table>"


def rows(columns: Iterable[tuple[str, str]], values: Iterable[Iterable[object]]) -> str:
    first = list(islice(values, SHOWN_ROWS + 1))
    head = (f"{_text(name)}<br><small>{_text(kind)}</small>" for name, kind in columns)
    count = f"{len(first)} row{'' if len(first) == 1 else 's'}"
    note = f"The first {SHOWN_ROWS} rows" if len(first) > SHOWN_ROWS else count
    return f"{_table(head, first[:SHOWN_ROWS])}<p><small>{note}</small></p>"


def columns(fields: Iterable[tuple[str, str, bool]]) -> str:
    return _table(("column", "type", "nullable"), fields)


def heading(title: str, *facts: str) -> str:
    return f"<p><b>{_text(title)}</b><br>{' · '.join(map(_text, facts))}</p>"
