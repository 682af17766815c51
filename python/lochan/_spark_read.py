"""The Spark data source's readers. The driver cuts splits, and each task scans one."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import pyarrow
from pyspark.sql import datasource
from pyspark.sql.datasource import InputPartition
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from lochan import _native, _values
from lochan._filters import Hint, Predicate
from lochan._handle import LATEST
from lochan._quoting import quote
from lochan._spark_io import Access, Options
from lochan.exceptions import InvalidArgumentError, NotSupportedError
from lochan.result import Result
from lochan.schema import Schema

_CHANGE_COLUMNS = {
    "_change_type": "STRING",
    "_commit_version": "BIGINT",
    "_commit_timestamp": "TIMESTAMP",
}
_OFFSET_FORMAT = 1
_OPERATORS = {
    "EqualTo": "=",
    "GreaterThan": ">",
    "GreaterThanOrEqual": ">=",
    "LessThan": "<",
    "LessThanOrEqual": "<=",
    "In": "in",
    "IsNull": "is null",
    "IsNotNull": "is not null",
}


def _as_of(options: Options, connection: _native.Connection) -> _native.AsOf:
    version, time = options.number("versionAsOf"), options.text("timestampAsOf")
    if time is None:
        return LATEST if version is None else (1, version, False)
    if version is not None:
        raise InvalidArgumentError("give versionAsOf or timestampAsOf, not both")
    query = "SELECT CAST(:time AS TIMESTAMP)"
    moment: datetime
    ((moment,),) = Result(_native.sql(connection, query, (("time", time, "STRING"),), ()))
    return 2, _values.microseconds(moment), False


def _open(access: Access, table: bytes, as_of: _native.AsOf) -> _native.Snapshot:
    connection = access.connect()
    return _native.table_snapshot(connection, _native.table_open(connection, table), as_of)


def columns_of(options: Options) -> tuple[str, int]:
    """As Spark's DDL, and the version that has them."""
    connection = options.access.connect()
    snapshot = _open(options.access, options.table, _as_of(options, connection))
    with Result(_native.snapshot_scan(connection, snapshot, None, None, ())) as rows:
        types = dict(zip(rows.columns, rows.types))
    if options.flag("readChangeFeed") or options.flag("readChangeData"):
        types |= _CHANGE_COLUMNS
    by_folded = {name.lower(): name for name in types}
    wanted = options.names("columns")
    for name in wanted or ():
        if name.lower() not in by_folded:
            raise InvalidArgumentError(f"the option columns has {name!r}, which the table has not")
    names = [by_folded[name.lower()] for name in wanted] if wanted else types
    columns = ", ".join(f"{quote(name)} {types[name]}" for name in names)
    return columns, _native.snapshot_version(snapshot)


class _Scan:
    """What the tasks of both readers do."""

    def __init__(self, options: Options, schema: StructType) -> None:
        options.text("columns")  # the schema has them
        self._access, self._table, self._schema = options.access, options.table, schema
        self._filter = options.text("filter")
        self._parameters: tuple[_native.Parameter, ...] = ()
        self._cutting = self._access.slots, options.number("splitSize") or 0

    def read(self, partition: InputPartition | None) -> Iterator[pyarrow.RecordBatch]:
        if partition is None or partition.value is None:  # Spark's stand-in for no splits
            return
        wanted = to_arrow_schema(self._schema)
        connection, names = self._access.connect(), tuple(wanted.names)
        scan = _native.split_scan(
            connection, partition.value, names, self._filter, self._parameters
        )
        with Result(scan) as rows:
            for batch in rows._record_batches():
                yield batch.rename_columns(wanted.names).cast(wanted)


def _partitions(splits: _native.Result) -> list[InputPartition]:
    return [InputPartition(split) for (split,) in Result(splits)]


class Reader(_Scan, datasource.DataSourceReader):
    def __init__(self, options: Options, schema: StructType, version: int | None) -> None:
        super().__init__(options, schema)
        as_of = _as_of(options, self._access.connect())
        self._as_of = as_of if version is None else (1, version, False)
        options.finish("a read")

    def partitions(self) -> list[InputPartition]:
        snapshot = _open(self._access, self._table, self._as_of)
        return _partitions(
            _native.snapshot_split(
                self._access.connect(), snapshot, self._filter, self._parameters, self._cutting
            )
        )


def _hint(condition: datasource.Filter) -> Hint:
    operator = _OPERATORS.get(type(condition).__name__)
    path: tuple[str, ...] = getattr(condition, "attribute", ())
    value = getattr(condition, "value", None)
    return (operator, path[0], value) if operator and len(path) == 1 else None


class PushingReader(Reader):
    """Spark 4.1 keeps one plan for each `load()`, and gives the last one that it pushed filters
    into to every later scan, filtered or not. So this reader must be asked for."""

    def pushFilters(self, filters: list[datasource.Filter]) -> Iterable[datasource.Filter]:
        described = _native.snapshot_json(_open(self._access, self._table, self._as_of))
        predicate = Predicate(Schema.from_json(json.loads(described)["metaData"]["schemaString"]))
        for condition in filters:
            predicate.add_hint(_hint(condition))
        if predicate.text:
            self._filter = predicate.text + (f" AND ({self._filter}\n)" if self._filter else "")
            self._parameters = predicate.parameters
        return filters


class StreamReader(_Scan, datasource.DataSourceStreamReader):
    """An offset, which Spark stores, has the library's batches since the offset before it.

    Spark does not say where a stream is when it asks for the next offset. After a restart it first
    asks for the partitions of its last offset, and that is how the position is known."""

    def __init__(self, options: Options, schema: StructType) -> None:
        super().__init__(options, schema)
        self._options = options.rest()
        self._is_bounded = any(key.startswith("max") for key, _ in self._options)
        self._latest = self.initialOffset()
        self._feed: tuple[_native.Connection, _native.Table, _native.Feed] | None = None

    def _opened(self) -> tuple[_native.Connection, _native.Table, _native.Feed]:
        if self._feed is None:
            connection = self._access.connect()
            table = _native.table_open(connection, self._table)
            position = self._latest["position"]
            feed = _native.feed_open(connection, table, self._options, position, None, None)
            self._feed = connection, table, feed
        return self._feed

    def initialOffset(self) -> dict[str, Any]:
        return {"format": _OFFSET_FORMAT, "after": None, "batches": [], "position": None}

    def latestOffset(self) -> dict[str, Any]:
        # The trigger availableNow asks only once, so without a bound this takes all that there is.
        connection, table, feed = self._opened()
        last = _native.snapshot_version(_native.table_snapshot(connection, table, LATEST))
        batches: list[str] = []
        while True:
            batch, position = _native.feed_pass(connection, feed)
            batches += [batch] if batch else []
            if (
                not (batch and position)
                or self._is_bounded
                or json.loads(position)["version"] > last
            ):
                break
        if position != self._latest["position"]:
            after = self._latest["position"]
            self._latest = self._latest | {"after": after, "batches": batches, "position": position}
        return self._latest

    def partitions(self, start: dict[str, Any], end: dict[str, Any]) -> list[InputPartition]:
        if end.get("format") != _OFFSET_FORMAT:
            raise NotSupportedError(
                f"the checkpoint has an offset of format {end.get('format')}, "
                f"and this lochan reads format {_OFFSET_FORMAT}"
            )
        if self._feed is None:
            self._latest = end
        if start == end:
            return []
        if start["position"] != end["after"]:
            raise InvalidArgumentError("Spark asks for a batch that does not follow its last one")
        connection, _, feed = self._opened()
        splits = (_native.feed_split(connection, feed, b, self._cutting) for b in end["batches"])
        return [partition for each in splits for partition in _partitions(each)]
