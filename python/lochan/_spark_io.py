"""What the Spark data source's readers and writers share: its options, and reaching the table."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from pyspark import TaskContext

from lochan import _checks, _native
from lochan._engine import default_engine
from lochan._executors import worker_engine
from lochan.exceptions import InvalidArgumentError

ZONE = "spark.sql.session.timeZone"


@dataclass(frozen=True)
class Access:
    storage: _native.Pairs = field(repr=False)
    warehouse: str
    zone: str
    slots: int

    def connect(self, settings: Mapping[str, str] | None = None) -> _native.Connection:
        task = TaskContext.get()
        engine = worker_engine(task.cpus()) if task else default_engine()
        connection = _native.connection_open(engine, self.warehouse, self.storage, True)
        for key, value in {ZONE: self.zone, **(settings or {})}.items():
            _native.connection_set(connection, key, value)
        return connection


class Options:
    """Each is taken as it is read, so that those which nothing reads can be refused."""

    def __init__(self, given: Mapping[str, str], access: Access) -> None:
        self._left = {key.lower(): value for key, value in given.items()}
        path, name = self.text("path"), self.text("table")
        if (path is None) == (name is None):
            raise InvalidArgumentError('give either one path, or the option "table" with a name')
        self.table = os.fsencode(name if name is not None else _checks.location("path", path))
        self.zone = self.text("timeZone")
        self.access = replace(access, zone=self.zone or access.zone)

    def text(self, key: str) -> str | None:
        return self._left.pop(key.lower(), None)

    def flag(self, key: str) -> bool:
        value = (self.text(key) or "false").lower()
        return _checks.choice(f"the option {key}", value, ("true", "false")) == "true"

    def number(self, key: str) -> int | None:
        value = self.text(key)
        if value is not None and not (value.isascii() and value.isdigit() and len(value) < 19):
            raise InvalidArgumentError(f"the option {key} must be a whole number, not {value!r}")
        return None if value is None else int(value)

    def names(self, key: str) -> tuple[str, ...] | None:
        """Between commas. One in backticks may hold anything."""
        value = self.text(key)
        if value is None:
            return None
        names, is_quoted = [""], False
        for character in value:
            is_quoted ^= character == "`"
            if character == "," and not is_quoted:
                names.append("")
            else:
                names[-1] += character
        stripped = (name.strip() for name in names if value.strip())
        return tuple(n[1:-1].replace("``", "`") if n.startswith("`") else n for n in stripped)

    def rest(self) -> _native.Pairs:
        left, self._left = tuple(self._left.items()), {}
        return left

    def finish(self, use: str) -> None:
        if self._left:
            raise InvalidArgumentError(
                f"{use} has no option {', '.join(map(repr, self._left))}. "
                "Credentials go to lochan.spark.register, as storage_options."
            )
