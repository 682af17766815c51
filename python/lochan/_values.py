"""Python values as SQL parameters, and Arrow values as Python ones."""

from __future__ import annotations

import sys
from collections.abc import Callable
from datetime import date, datetime, timedelta, timezone
from typing import TYPE_CHECKING, Any

from lochan import _checks
from lochan.exceptions import InvalidArgumentError

if TYPE_CHECKING:
    from decimal import Decimal

_EPOCH = datetime(1970, 1, 1)
_EPOCH_UTC = _EPOCH.replace(tzinfo=timezone.utc)
_MICROSECOND = timedelta(microseconds=1)
_MAX_PRECISION = 38


def microseconds(moment: datetime) -> int:
    """Since 1970 in UTC. A naive time is local, as everywhere in Python."""
    return (moment.astimezone(timezone.utc) - _EPOCH_UTC) // _MICROSECOND


def _decimal_parameter(name: str, value: Decimal) -> tuple[str, str]:
    digits = format(value, "f")
    whole, _, fraction = digits.lstrip("-").partition(".")
    precision = max(len(whole.lstrip("0")) + len(fraction), 1)
    if not value.is_finite() or precision > _MAX_PRECISION:
        raise InvalidArgumentError(f"{name} is {value}, which no DECIMAL holds")
    return digits, f"DECIMAL({precision},{len(fraction)})"


def _integer_parameter(name: str, value: int) -> tuple[str, str]:
    if -(2**63) <= value < 2**63:
        return str(int(value)), "INT" if -(2**31) <= value < 2**31 else "BIGINT"
    from decimal import Decimal

    return _decimal_parameter(name, Decimal(value))


def _time_parameter(name: str, value: datetime) -> tuple[str, str]:
    if getattr(value, "nanosecond", 0):
        raise InvalidArgumentError(f"{name} has nanoseconds, which a timestamp does not hold")
    if value.utcoffset() is None:
        return value.isoformat(), "TIMESTAMP_NTZ"
    return value.astimezone(timezone.utc).isoformat(), "TIMESTAMP"


def unwrap(value: Any) -> Any:
    """The Python value inside a pyarrow, pandas or NumPy scalar."""
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NaT or value is pandas.NA):
        return None
    if hasattr(value, "as_py"):
        return value.as_py()
    numpy = sys.modules.get("numpy")
    if not numpy or not isinstance(value, numpy.generic):
        return value
    if isinstance(value, (numpy.datetime64, numpy.timedelta64)) and isinstance(value.item(), int):
        # In units or years that Python lacks, item() is a bare count.
        coarse = value.astype(f"{type(value).__name__}[us]")
        return coarse.item() if coarse == value and not isinstance(coarse.item(), int) else value
    return value.item()


def parameter(name: str, value: object) -> tuple[str | bytes | None, str]:
    """The text and the SQL type that stand for a value."""
    value = unwrap(value)
    if value is None:
        return None, "VOID"
    if isinstance(value, bool):
        return str(value).lower(), "BOOLEAN"
    if isinstance(value, int):
        return _integer_parameter(name, value)
    if isinstance(value, float):
        return float.__repr__(value), "DOUBLE"
    if isinstance(value, str):
        return value, "STRING"
    if isinstance(value, (bytes, bytearray, memoryview)):
        return bytes(value), "BINARY"
    if isinstance(value, datetime):
        return _time_parameter(name, value)
    if isinstance(value, date):
        return value.isoformat(), "DATE"
    from decimal import Decimal

    if isinstance(value, Decimal):
        return _decimal_parameter(name, value)
    raise _checks.wrong_type(name, "None, a bool, number, str, bytes, date or datetime", value)


def _decimal_finisher(arrow_format: str) -> Callable[[bytes], Decimal]:
    from decimal import Decimal

    scale = arrow_format.split(",")[1]
    # Through text, because arithmetic would round to the context's precision.
    return lambda raw: Decimal(f"{int.from_bytes(raw, sys.byteorder, signed=True)}e-{scale}")


def _finish_map(entries: list[dict[str, Any]]) -> Any:
    pairs = [tuple(entry.values()) for entry in entries]
    try:
        found = dict(pairs)
    except TypeError:  # the keys are structs or arrays
        return pairs
    return found if len(found) == len(pairs) else pairs


_FINISHERS: dict[str, Callable[[Any], Any]] = {
    "+m": _finish_map,
    "tdD": lambda days: _EPOCH.date() + timedelta(days),
    "tsu:": lambda count: _EPOCH + count * _MICROSECOND,
    "tsu:UTC": lambda count: _EPOCH_UTC + count * _MICROSECOND,
    "tDu": lambda count: count * _MICROSECOND,
}


def finisher_for(arrow_format: str) -> Callable[[Any], Any] | None:
    """What turns the plain value that the extension reads into the one that users get."""
    if arrow_format.startswith("d:"):
        return _decimal_finisher(arrow_format)
    return _FINISHERS.get(arrow_format)
