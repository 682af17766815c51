"""`deltalake`'s filter tuples as a Spark SQL predicate with parameters."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any, TypeAlias

from lochan import _checks, _native, _values
from lochan._quoting import quote
from lochan.exceptions import InvalidArgumentError
from lochan.schema import Schema

FilterLiteralType: TypeAlias = tuple[str, str, Any]
FilterConjunctionType: TypeAlias = list[FilterLiteralType]
FilterDNFType: TypeAlias = list[FilterConjunctionType]
FilterType: TypeAlias = FilterConjunctionType | FilterDNFType

# What another library's filter implies: ("and" or "or", hint, hint), or (operator, column, value)
# with "is null" and "is not null" among the operators. None says nothing.
Hint: TypeAlias = tuple[str, Any, Any] | None

_OPERATORS = ("=", "==", "!=", "<", "<=", ">", ">=", "in", "not in")


def _unpack(name: str, condition: Any) -> tuple[str, str, Any]:
    if not isinstance(condition, (tuple, list)) or len(condition) != 3:
        raise InvalidArgumentError(f"{name} must hold (column, operator, value), not {condition!r}")
    column = _checks.text(f"a column in {name}", condition[0])
    operator = _checks.choice(f"an operator in {name}", condition[1], _OPERATORS)
    value = condition[2]
    if not operator.endswith("in"):
        return column, operator, value
    if isinstance(value, (str, bytes)) or not isinstance(value, Iterable):
        raise _checks.wrong_type(f"the value of {operator!r} in {name}", "a list", value)
    if type(value).__module__.partition(".")[0] == "pandas":  # where NaN is a missing value
        return column, operator, [None if _is_nan(item) else item for item in value]
    return column, operator, list(value)


def _is_nan(value: object) -> bool:
    value = _values.unwrap(value)
    return isinstance(value, float) and math.isnan(value)


def copy_conditions(name: str, conditions: Any) -> FilterConjunctionType:
    """For use later and more than once: the caller's may change, or hold a generator."""
    if not isinstance(conditions, (list, tuple)):
        raise _checks.wrong_type(name, "a list", conditions)
    return [_unpack(name, condition) for condition in conditions]


class Predicate:
    """A conjunction, built up from `partitions` and `filters` arguments."""

    def __init__(self, schema: Schema) -> None:
        self._types = {field.name: field.type.type for field in schema.fields}
        self._folded_types = {name.lower(): kind for name, kind in self._types.items()}
        self._parts: list[str] = []
        self._parameters: list[_native.Parameter] = []

    @property
    def text(self) -> str | None:
        return " AND ".join(self._parts) or None

    @property
    def parameters(self) -> tuple[_native.Parameter, ...]:
        return tuple(self._parameters)

    def add_partitions(self, name: str, conditions: Any, partition_columns: Sequence[str]) -> None:
        """Values may be text as in the log, where "" is NULL."""
        for column, operator, value in copy_conditions(name, conditions):
            if column not in partition_columns:
                raise InvalidArgumentError(f"{name} names {column!r}, which is no partition column")
            if operator != "not in" or value:
                self._parts.append(self._partition_condition(name, column, operator, value))

    def add_filters(self, filters: Any) -> None:
        """A list of conditions, or a list of such lists of which one must hold."""
        if not isinstance(filters, (list, tuple)):
            raise _checks.wrong_type("filters", "a list or a pyarrow Expression", filters)
        if not filters or not all(isinstance(part, (list, tuple)) and part for part in filters):
            raise InvalidArgumentError(f"filters must be a list of conditions, not {filters!r}")
        alternatives = [filters] if isinstance(filters[0][0], str) else filters
        joined = " OR ".join(
            " AND ".join(self._row_condition(*_unpack("filters", part)) for part in conjunction)
            for conjunction in alternatives
        )
        self._parts.append(f"({joined})")

    def add_hint(self, hint: Hint) -> None:
        """As much of it as is sure to keep every row that the filter behind it keeps."""
        if condition := self._hint_condition(hint):
            self._parts.append(condition)

    def _hint_condition(self, hint: Hint) -> str | None:
        if hint is None:
            return None
        operator, left, right = hint
        if operator in ("and", "or"):
            sides = [side for side in map(self._hint_condition, (left, right)) if side]
            is_known = len(sides) == 2 or (sides and operator == "and")
            return f"({f' {operator.upper()} '.join(sides)})" if is_known else None
        if left not in self._types:
            return None
        if operator.startswith("is"):
            return f"{quote(left)} {operator.upper()}"
        values = right if operator == "in" else [right]
        if not all(_compares_alike(self._types[left], value) for value in values):
            return None
        return self._row_condition(left, operator, right, keeps_nan=True)

    def _bind(self, value: str | bytes | None, kind: str) -> str:
        name = f"p{len(self._parameters)}"
        self._parameters.append((name, value, kind))
        return f":{name}"

    def _partition_condition(self, name: str, column: str, operator: str, value: Any) -> str:
        def bind(item: object) -> str | None:
            text, kind = _values.parameter(f"a value in {name}", item)
            if not text:
                return None
            # A float's type is the column's too, or 0.1 would match no FLOAT partition.
            is_text = kind == "STRING" or self._types[column] in ("string", "float")
            return self._bind(text, self._types[column] if is_text else kind)

        quoted = quote(column)
        if operator in ("<", "<=", ">", ">="):
            return f"{quoted} {operator} {bind(value) or 'NULL'}"
        bound = [bind(item) for item in (value if operator.endswith("in") else [value])]
        if operator in ("!=", "not in"):
            return f"{quoted} IS NOT NULL AND NOT {_is_one_of(quoted, bound)}"
        return _is_one_of(quoted, bound)

    def _row_condition(
        self, column: str, operator: str, value: Any, keeps_nan: bool = False
    ) -> str:
        """With pyarrow's meaning: a set may hold NULL, and NaN is not ordered."""

        def bind(item: object) -> str | None:
            # The members of a set take the column's type, so 0.1 is found among FLOATs, and a
            # whole float finds one BIGINT, not all that round to it.
            item, is_member = _values.unwrap(item), operator.endswith("in")
            if is_member and column_type == "long" and isinstance(item, float):
                item = int(item) if item.is_integer() and abs(item) < 2**63 else item
            text, kind = _values.parameter("a value in filters", item)
            narrows = is_member and column_type == "float" and kind == "DOUBLE"
            return None if text is None else self._bind(text, "FLOAT" if narrows else kind)

        quoted = quote(column)
        column_type = self._folded_types.get(column.lower())
        if operator.endswith("in"):
            bound = [bind(item) for item in value]
            member = _is_one_of(quoted, bound)
            if operator == "in":
                return member
            return f"NOT {member}" if None in bound else f"({quoted} IS NULL OR NOT {member})"
        if _is_nan(value):
            return f"{quoted} IS NOT NULL" + ("" if operator == "!=" else " AND FALSE")
        comparison = f"{quoted} {operator} {bind(value) or 'NULL'}"
        if operator in (">", ">=") and not keeps_nan and column_type in ("float", "double"):
            return f"{comparison} AND NOT isnan({quoted})"
        return comparison


def _compares_alike(column_type: str, value: object) -> bool:
    """Whether every library compares the two exactly, with no cast that could round."""
    if isinstance(value, bool):
        return column_type == "boolean"
    if isinstance(value, int) and column_type in ("byte", "short", "integer", "long"):
        return True
    if isinstance(value, (int, float)):
        return column_type == "double" and abs(value) < 2**53
    if isinstance(value, datetime):
        kind = "timestamp_ntz" if value.utcoffset() is None else "timestamp"
        return column_type == kind and not getattr(value, "nanosecond", 0)
    if type(value).__name__ == "Decimal":
        return column_type.startswith("decimal")
    return isinstance(value, {"string": str, "binary": bytes, "date": date}.get(column_type, ()))


def _is_one_of(column: str, bound: list[str | None]) -> str:
    """None stands for NULL."""
    values = [item for item in bound if item is not None]
    tests = [f"{column} IN ({', '.join(values)})"] if values else []
    if None in bound:
        tests.append(f"{column} IS NULL")
    return f"({' OR '.join(tests) or f'{column} IS NULL AND FALSE'})"
