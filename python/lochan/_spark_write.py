"""The Spark data source's writers. The driver plans, each task writes a part, and Spark hands the
driver one outcome of each task to commit."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import pyarrow
from pyspark import TaskContext
from pyspark.sql import datasource
from pyspark.sql.pandas.types import is_variant, to_arrow_schema
from pyspark.sql.types import StructType

from lochan import _checks, _input, _native
from lochan._spark_io import ZONE, Options
from lochan.exceptions import InvalidArgumentError

_OVERWRITE_MODE = "spark.sql.sources.partitionOverwriteMode"
_VARIANT = pyarrow.struct(
    [pyarrow.field(name, pyarrow.binary(), nullable=False) for name in ("metadata", "value")]
)


def _with_arrow_variants(field: pyarrow.Field) -> pyarrow.Field:
    """Spark has a layout of its own for them."""
    kind, types = field.type, pyarrow.types
    if types.is_struct(kind) and is_variant(kind):
        marks = {"ARROW:extension:name": "arrow.parquet.variant"}
        return field.with_type(_VARIANT).with_metadata(marks)
    if types.is_struct(kind):
        kind = pyarrow.struct(map(_with_arrow_variants, kind))
    elif types.is_map(kind):
        kind = pyarrow.map_(kind.key_field, _with_arrow_variants(kind.item_field))
    elif types.is_list(kind):
        kind = pyarrow.list_(_with_arrow_variants(kind.value_field))
    return field.with_type(kind)


@dataclass
class _Part(datasource.WriterCommitMessage):
    plan: bytes  # the writer that commits a stream's batch is not the one that planned it
    outcome: bytes | None
    settings: dict[str, str]  # of the session, which Spark shows only to tasks
    query: str | None  # the id of a streaming query, which outlasts restarts


class _Parts:
    """What both writers do."""

    def __init__(self, options: Options, schema: StructType, mode: str) -> None:
        self._access, self._table, self._schema = options.access, options.table, schema
        chosen = {ZONE: options.zone, _OVERWRITE_MODE: options.text("partitionOverwriteMode")}
        self._settings = {key: value for key, value in chosen.items() if value is not None}
        self._commit: _native.Write = {"user_metadata": options.text("userMetadata")}
        app, version = options.text("txnAppId"), options.number("txnVersion")
        if (app is None) != (version is None):
            raise InvalidArgumentError("the options txnAppId and txnVersion need each other")
        if app is not None and version is not None:
            self._commit["app_versions"] = ((app, version, 0),)
        merges, replaces = options.flag("mergeSchema"), options.flag("overwriteSchema")
        write: _native.Write = {
            "mode": mode,
            "schema_mode": 2 if replaces else int(merges),
            "partition_by": options.names("partitionBy"),
            "replace_where": options.text("replaceWhere"),
            "compression": options.text("compression"),
            "merge_schema_hint": "the option mergeSchema",
            "overwrite_schema_hint": 'mode("overwrite") with the option overwriteSchema',
        }
        options.finish("a write")
        connection = self._access.connect(self._settings)
        table = _native.table_open(connection, self._table)
        plan = _native.parts_plan(connection, table, schema.toNullable().json(), write)
        self._plan = _native.result_outcome(plan)

    def write(self, iterator: Iterator[pyarrow.RecordBatch]) -> _Part:
        task = TaskContext.get()
        assert task is not None
        session = {key: task.getLocalProperty(key) for key in (ZONE, _OVERWRITE_MODE)}
        settings = {key: value for key, value in session.items() if value} | self._settings
        part = _Part(self._plan, None, settings, task.getLocalProperty("sql.streaming.queryId"))
        if not self._plan:
            return part
        first = next(iterator, None)
        given = to_arrow_schema(self._schema) if first is None else first.schema
        schema = pyarrow.schema(map(_with_arrow_variants, given))
        batches: Iterable[pyarrow.RecordBatch] = chain([] if first is None else [first], iterator)
        if schema != given:
            batches = (batch.cast(schema) for batch in batches)
        rows = _input.to_stream("rows", pyarrow.RecordBatchReader.from_batches(schema, batches))
        connection = self._access.connect(settings)
        done = _native.parts_write(connection, self._plan, rows, task.attemptNumber())
        part.outcome = _native.result_outcome(done)
        return part

    def _finish(self, messages: list[Any], write: _native.Write) -> None:
        plan, settings = (messages[0].plan, messages[0].settings) if messages else (self._plan, {})
        if plan:
            connection = self._access.connect(settings | self._settings)
            table = _native.table_open(connection, self._table)
            outcomes = tuple(part.outcome for part in messages)
            _native.parts_commit(connection, table, plan, outcomes, write)

    def _abandon(self, messages: list[Any], plans: Iterable[bytes]) -> None:
        # If every task has succeeded, it is the commit that failed. That has deleted the files
        # itself, unless it may yet turn out to have happened.
        if None in messages:
            for plan in set(plans) - {b""}:
                _native.parts_abort(self._access.connect(), plan)


class Writer(_Parts, datasource.DataSourceArrowWriter):
    def __init__(self, options: Options, schema: StructType, overwrite: bool) -> None:
        # Spark lets only append and overwrite through to a Python data source.
        mode = (options.text("saveMode") or ("overwrite" if overwrite else "append")).lower()
        modes = ("overwrite",) if overwrite else ("append", "error", "errorifexists", "ignore")
        super().__init__(options, schema, _checks.choice("the option saveMode", mode, modes))

    def commit(self, messages: list[Any]) -> None:
        self._finish(messages, self._commit)

    def abort(self, messages: list[Any]) -> None:
        self._abandon(messages, [self._plan])


class StreamWriter(_Parts, datasource.DataSourceStreamArrowWriter):
    def __init__(self, options: Options, schema: StructType, overwrite: bool) -> None:
        for key in ("checkpointLocation", "queryName"):  # Spark's own
            options.text(key)
        super().__init__(options, schema, "overwrite" if overwrite else "append")
        if "app_versions" in self._commit:
            raise InvalidArgumentError("a stream takes no txnAppId: its query's id is used")

    def commit(self, messages: list[Any], batchId: int) -> None:
        write = self._commit.copy()
        if messages:
            write["app_versions"] = ((messages[0].query, batchId, 0),)
        self._finish(messages, write)

    def abort(self, messages: list[Any], batchId: int) -> None:
        self._abandon(messages, (part.plan for part in messages if part))
