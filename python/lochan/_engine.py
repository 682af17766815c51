"""The engine behind the module-level functions and `DeltaTable`."""

from __future__ import annotations

import os

from lochan import _native

_default: list[_native.Engine] = []

# Another thread may have been inside the engine at the fork, so the child starts its own.
os.register_at_fork(after_in_child=_default.clear)


def default_engine() -> _native.Engine:
    if not _default:
        _default.append(_native.engine_open(0, 0))
        del _default[1:]  # two threads may have got here at once
    return _default[0]


def limited_engine(threads: int, memory_limit: int = 0, temp_limit: int = 0) -> _native.Engine:
    """One of its own for a caller that asks for less than the default has. Zero is no limit."""
    most = int(os.environ.get("LOCHAN_THREADS") or os.cpu_count() or 1)
    threads = threads if threads < most else 0
    limits = threads, memory_limit, temp_limit
    return _native.engine_open(*limits) if any(limits) else default_engine()
