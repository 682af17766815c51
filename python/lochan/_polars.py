"""A table as a Polars LazyFrame.

Polars applies its filter itself, to the rows that lochan could not rule out.
"""

from __future__ import annotations

import io
import json
from collections.abc import Iterator
from typing import Any

import polars
from polars.io.plugins import register_io_source

from lochan import _arrow
from lochan._filters import Hint
from lochan._handle import Version
from lochan.result import Result

_COMPARISONS = {"Eq": "=", "NotEq": "!=", "Lt": "<", "LtEq": "<=", "Gt": ">", "GtEq": ">="}
_JUNCTIONS = {"And": "and", "LogicalAnd": "and", "Or": "or", "LogicalOr": "or"}
_NULL_TESTS = {"IsNull": "is null", "IsNotNull": "is not null"}
_MIRRORED = str.maketrans("<>", "><")
_FRAME_ROWS = 1 << 17


def _literal(node: Any) -> Any:
    if "Literal" not in node:
        raise LookupError("not a literal")
    expression = polars.Expr.deserialize(io.StringIO(json.dumps(node)), format="json")
    values = polars.select(expression).to_series()
    kind = getattr(values.dtype, "inner", values.dtype)
    if getattr(kind, "time_unit", None) == "ns":  # Python would round them
        raise ValueError("nanoseconds")
    (value,) = values.to_list()
    return value


def _comparison(operator: str, left: Any, right: Any) -> Hint:
    if "Column" in right:
        left, operator, right = right, operator.translate(_MIRRORED), left
    return operator, left["Column"], _literal(right)


def _understand(node: Any) -> Hint:
    if "Column" in node:
        return "=", node["Column"], True
    if binary := node.get("BinaryExpr"):
        if binary["op"] in _JUNCTIONS:
            return _JUNCTIONS[binary["op"]], _hint(binary["left"]), _hint(binary["right"])
        return _comparison(_COMPARISONS[binary["op"]], binary["left"], binary["right"])
    first, *others = node["Function"]["input"]
    function = node["Function"]["function"]["Boolean"]
    if "IsBetween" in function:
        return "and", _comparison(">=", first, others[0]), _comparison("<=", first, others[1])
    if "IsIn" in function:
        values = _literal(others[0])
        return ("in", first["Column"], values) if isinstance(values, list) else None
    return _NULL_TESTS[function], first["Column"], None


def _hint(node: Any) -> Hint:
    """Polars promises no format, so whatever is not recognized just says nothing."""
    try:
        return _understand(node)
    except (LookupError, TypeError, ValueError, AttributeError, polars.exceptions.PolarsError):
        return None


def _tree(predicate: Any) -> Any:
    try:
        return json.loads(predicate.meta.serialize(format="json"))
    except (ImportError, RecursionError, polars.exceptions.PolarsError):  # as for a Python function
        return None


def _frames(rows: Result) -> Iterator[Any]:
    """Of several batches each, since Polars pays for every frame."""
    schema, batches = _arrow.Field.of("rows", rows), []
    for batch in rows._batches():
        batches.append(batch)
        if (table := _arrow.Table(schema, batches)).num_rows >= _FRAME_ROWS:
            yield polars.DataFrame(table.to_reader())
            batches = []
    yield polars.DataFrame(_arrow.Table(schema, batches).to_reader())


class _Source:
    """A class, so that the frame pickles."""

    def __init__(self, version: Version) -> None:
        self._version = version

    def __call__(
        self, columns: list[str] | None, predicate: Any, limit: int | None, batch_size: int | None
    ) -> Iterator[Any]:
        where = self._version.predicate()
        names = [field.name for field in self._version.schema().fields]
        needed = {*(names if columns is None else columns)}
        if predicate is not None:
            where.add_hint(_hint(_tree(predicate)))
            needed |= {*predicate.meta.root_names()}
        if limit is not None:  # it counts rows before the filter
            where = self._version.predicate()
        read = tuple(name for name in names if name in needed) or (names[0],)
        for frame in _frames(Result(self._version.scan(read, where))):
            if limit is not None:
                frame = frame.head(limit)
                limit -= frame.height
            if predicate is not None:
                frame = frame.filter(predicate)
            yield frame if columns is None else frame[columns]
            if limit == 0:
                return


def scan(version: Version) -> Any:
    empty = _arrow.Table(version.schema()._arrow(large=False), [])
    return register_io_source(_Source(version), schema=polars.DataFrame(empty.to_reader()).schema)
