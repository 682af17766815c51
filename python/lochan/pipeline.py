"""Declarative pipelines, as docs/pipelines.md describes them."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal, TypeAlias

from lochan import _checks, _native, _values
from lochan.connection import Connection, _default_connection
from lochan.exceptions import InvalidArgumentError
from lochan.result import Result

Trigger: TypeAlias = Literal["available-now", "continuous"] | float | timedelta
Listener: TypeAlias = Callable[[dict[str, Any]], object]


def _interval_micros(trigger: Trigger) -> int:
    if trigger in ("available-now", "continuous"):
        return 0
    seconds = trigger.total_seconds() if isinstance(trigger, timedelta) else trigger
    if isinstance(seconds, bool) or not isinstance(seconds, int | float) or not 0 < seconds < 1e9:
        raise InvalidArgumentError(
            'trigger must be "available-now", "continuous", a timedelta or a number of seconds, '
            f"not {trigger!r}"
        )
    return max(1, round(seconds * 1e6))


class Pipeline:
    """The tables that a SQL file, or a folder of them, declares.

    Args:
        path: The file or folder. It is read anew by each call.
        connection: Gives the warehouse and the settings. Default: that of `lochan.sql`.
        params: The value of each `:name`.
        name: What the event log calls it. Default: the file's or folder's name.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        connection: Connection | None = None,
        params: Mapping[str, object] | None = None,
        name: str | None = None,
    ) -> None:
        self._path = os.fsencode(_checks.location("path", path))
        self._connection = connection
        self._name = None if name is None else _checks.text("name", name)
        self._parameters = tuple(
            (key, *_values.parameter(f"params[{key!r}]", value))
            for key, value in _checks.items("params", params)
        )

    def plan(self, full_refresh: bool | Sequence[str] = False) -> Result:
        """Checks the pipeline without writing, and gives a row for each table and view."""
        return self._start(False, "available-now", full_refresh, None)

    def run(
        self,
        trigger: Trigger = "available-now",
        full_refresh: bool | Sequence[str] = False,
        on_event: Listener | None = None,
    ) -> Result:
        """Updates the tables, and gives a row of counts for each.

        If one fails, the others do what they can, and then its error is raised.

        Args:
            trigger: "available-now", "continuous", or an interval. The last two run until
                Ctrl-C or `Connection.interrupt`.
            full_refresh: True, or the tables to compute anew with what depends on them.
            on_event: Gets each row of the event log as a dict. An exception ends the run.
        """
        return self._start(True, trigger, full_refresh, on_event)

    def _start(
        self, runs: bool, trigger: Trigger, refresh: bool | Sequence[str], listener: Listener | None
    ) -> Result:
        names = (
            () if isinstance(refresh, bool) else [refresh] if isinstance(refresh, str) else refresh
        )
        connection = self._connection or _default_connection()
        with connection._turn() as handle:
            return Result(
                _native.pipeline(
                    handle,
                    self._path,
                    runs,
                    self._name,
                    self._parameters,
                    trigger == "continuous",
                    _interval_micros(trigger),
                    refresh is True,
                    tuple(_checks.text("full_refresh", name) for name in names),
                    None if listener is None else lambda event: listener(json.loads(event)),
                )
            )
