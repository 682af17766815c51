"""What holds for every call inside a `with` block."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from lochan import _checks, _native


class _Options(NamedTuple):
    progress: Callable[[int, int], object] | None = None
    truncate_nanoseconds: bool = False


_CUTS = "lochan.truncateNanoseconds"
_DEFAULTS = _Options()
_current = ContextVar("lochan.options", default=_DEFAULTS)
current = _current.get


@contextmanager
def options(
    *,
    progress: Callable[[int, int], object] | None = None,
    truncate_nanoseconds: bool | None = None,
) -> Iterator[None]:
    """Sets options for the calls that this thread or task makes inside a `with` block.

    Args:
        progress: Called with the bytes of input done and their total, which is 0 if not known: some
            ten times a second, and once at the end. An exception in it cancels the call.
        truncate_nanoseconds: Rounds Arrow timestamps down to microseconds, instead of refusing
            those that would change.
    """
    if progress is not None and not callable(progress):
        raise _checks.wrong_type("progress", "a function", progress)
    outer = current()
    cuts = outer.truncate_nanoseconds if truncate_nanoseconds is None else truncate_nanoseconds
    progress = outer.progress if progress is None else progress
    token = _current.set(_Options(progress, _checks.flag("truncate_nanoseconds", cuts)))
    try:
        yield
    finally:
        _current.reset(token)


def cut_nanoseconds(connection: _native.Connection, cuts: bool) -> None:
    _native.connection_set(connection, _CUTS, str(cuts))


def cuts_nanoseconds(connection: _native.Connection) -> bool:
    """Whether the connection does so by its own setting."""
    row = _native.sql(connection, f"SET {_CUTS}", (), ())
    schema, batch = _native.result_schema(row), _native.result_next(row)
    return _native.to_values(schema, batch, lambda _: None)[0][1] == ["true"]
