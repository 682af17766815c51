"""A table's handles in the library, and the statements that are run on it."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from lochan import _checks, _native, _options, _values
from lochan._engine import default_engine
from lochan._filters import Predicate
from lochan._quoting import dotted
from lochan.exceptions import CommitFailedError
from lochan.result import Result
from lochan.schema import Schema

SPARK, DELTALAKE = 0, 1  # lochan_dialect
LATEST = (0, 0, False)  # lochan_as_of
_HINT = "\nhint: "


class Place(NamedTuple):
    """Where a table is, or will be."""

    engine: _native.Engine
    storage: _native.Pairs
    table: _native.Table

    @classmethod
    def open(cls, location: str, storage: _native.Pairs, engine: _native.Engine) -> Place:
        connection = _native.connection_open(engine, None, storage, True)
        return cls(engine, storage, _native.table_open(connection, os.fsencode(location)))

    @classmethod
    def of(
        cls, name: str, uri: object, storage_options: Any, engine: _native.Engine | None = None
    ) -> Place:
        """From a caller's arguments. As in `deltalake`, a store's URL is percent-encoded."""
        storage = _checks.pairs("storage_options", storage_options)
        location = _checks.location(name, uri)
        if "%" in location and _is_in_store(location):
            from urllib.parse import unquote

            location = unquote(location)
        return cls.open(location, storage, engine or default_engine())

    @property
    def location(self) -> str:
        return _native.table_location(self.table)

    @property
    def url(self) -> str:
        return as_url(self.location)

    def sql_name(self, format: str = "delta") -> str:
        # A path need not be UTF-8, but SQL must.
        is_text = self.location.isprintable() or _is_in_store(self.location)
        return dotted((format, self.location if is_text else self.url))

    def connect(self, calls_back: bool = True) -> _native.Connection:
        """One for each call, so that threads can share a table."""
        connection = _native.connection_open(self.engine, None, self.storage, calls_back)
        if _options.current().truncate_nanoseconds:
            _options.cut_nanoseconds(connection, True)
        return connection

    def load(self, as_of: _native.AsOf = LATEST) -> Version:
        return Version(self, _native.table_snapshot(self.connect(), self.table, as_of))


def _is_in_store(location: str) -> bool:
    scheme, separator, _ = location.lower().partition("://")
    return bool(separator) and scheme.isalnum() and scheme not in ("file", "http", "https")


def as_url(location: str) -> str:
    from urllib.parse import quote

    if _is_in_store(location):
        return quote(location, safe="/!$&'()*+,;=:@[]")
    if not location.startswith("/"):
        return location
    return "file://" + quote(os.fsencode(location), safe="/!$&'()*+,;=:@")


class Version(NamedTuple):
    """One version of a table."""

    place: Place
    snapshot: _native.Snapshot

    @property
    def number(self) -> int:
        return _native.snapshot_version(self.snapshot)

    def action(self, name: str) -> dict[str, Any]:
        action: dict[str, Any] = json.loads(_native.snapshot_json(self.snapshot))[name]
        return action

    def is_of_table(self, other: Version) -> bool:
        """Not so if the table was deleted between them, and another made in its place."""
        return bool(self.action("metaData")["id"] == other.action("metaData")["id"])

    def schema(self) -> Schema:
        return Schema.from_json(self.action("metaData")["schemaString"])

    def predicate(self, name: str = "", partitions: Any = None) -> Predicate:
        predicate = Predicate(self.schema())
        if partitions is not None:
            columns = self.action("metaData").get("partitionColumns") or []
            predicate.add_partitions(name, partitions, columns)
        return predicate

    def scan(
        self, columns: _native.Names, where: Predicate, calls_back: bool = True
    ) -> _native.Result:
        connection = self.place.connect(calls_back)
        return _native.snapshot_scan(
            connection, self.snapshot, columns, where.text, where.parameters
        )

    def files(self, columns: _native.Names, where: Predicate) -> Result:
        connection = self.place.connect()
        return Result(
            _native.snapshot_files(connection, self.snapshot, columns, where.text, where.parameters)
        )

    def commits_since(self, number: int) -> dict[int, dict[str, Any]]:
        """What each commit after that version says of itself, if it is still in the log."""
        count = max(self.number - number, 0)
        commits = Result(_native.snapshot_history(self.place.connect(), self.snapshot, count))
        return {version: json.loads(info or "{}") for version, _, info in commits}

    def query(self, text: str) -> Result:
        """The table goes by the name t."""
        return Result(_native.sql(self.place.connect(), text, (), (("t", self.snapshot),)))

    def on(self, engine: _native.Engine) -> Version:
        if engine is self.place.engine:
            return self
        place = Place.open(self.place.location, self.place.storage, engine)
        return place.load((1, self.number, False))

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.place.location, self.place.storage, self.number)


def _reopen(location: str, storage: _native.Pairs, number: int) -> Version:
    return Place.open(location, storage, default_engine()).load((1, number, False))


class Outcome:
    """What a change did."""

    def __init__(self, handle: _native.Result) -> None:
        self.snapshot = _native.result_snapshot(handle)
        self.commit = _native.result_commit(handle)
        self.metrics: dict[str, str] = json.loads(_native.result_metrics(handle) or "{}")
        self.rows = Result(handle)
        self.rows._report_end()

    def counts(self, **names: str) -> dict[str, Any]:
        """Metrics under other names. One that was not measured is 0."""
        return {key: int(self.metrics.get(name, 0)) for key, name in names.items()}


@contextmanager
def advising(is_stale_for_good: bool, advice: str) -> Iterator[None]:
    """A change on a version of the caller's would only lose again, so its conflict says how to go
    on instead."""
    try:
        yield
    except CommitFailedError as error:
        if is_stale_for_good:
            error.hint = f"Nothing was committed. {advice}"
            error.args = (f"{str(error).partition(_HINT)[0]}{_HINT}{error.hint}",)
        raise


class Statement:
    """All of a statement but its text. The caller's expressions and values never go into that."""

    def __init__(self, dialect: int = DELTALAKE) -> None:
        self._dialect = dialect
        self._expressions: list[tuple[str, str, int]] = []
        self.parameters: list[_native.Parameter] = []
        self.inputs: dict[str, object] = {}
        self.in_memory: set[str] = set()  # those of them that can be read again

    def expression(self, name: str, text: object) -> str:
        key = f"lochan_e{len(self._expressions)}"
        self._expressions.append((key, _checks.text(name, text), self._dialect))
        return f":{key}"

    def clause(self, word: str, name: str, text: object) -> str:
        """ " WHERE …" and its like, or nothing for None."""
        return "" if text is None else f" {word} {self.expression(name, text)}"

    def value(self, name: str, value: object) -> str:
        if isinstance(value, (list, tuple)):
            return f"array({', '.join(self.value(name, item) for item in value)})"
        key = f"lochan_v{len(self.parameters)}"
        self.parameters.append((key, *_values.parameter(name, value)))
        return f":{key}"

    def where(self, predicate: Predicate) -> str:
        self.parameters += predicate.parameters
        return f" WHERE {predicate.text}" if predicate.text else ""

    def start(
        self, connection: _native.Connection, text: str, write: _native.Write | None = None
    ) -> _native.Result:
        parameters, inputs = tuple(self.parameters), tuple(self.inputs.items())
        expressions = tuple(self._expressions)
        in_memory = tuple(name in self.in_memory for name in self.inputs)
        return _native.sql(
            connection, text, parameters, inputs, expressions, SPARK, write, in_memory
        )

    def run(self, place: Place, text: str, write: _native.Write | None = None) -> Outcome:
        return Outcome(self.start(place.connect(), text, write))
