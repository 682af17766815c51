"""Compaction and Z-ordering."""

from __future__ import annotations

import json
from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from lochan import _checks, _native
from lochan._filters import FilterConjunctionType
from lochan._handle import Statement
from lochan._quoting import dotted, quote
from lochan.exceptions import InvalidArgumentError, NotSupportedError
from lochan.properties import WriterProperties
from lochan.transaction import CommitProperties, PostCommitHookProperties, _write_options

if TYPE_CHECKING:
    from lochan.table import DeltaTable

_LEAST_MEMORY = 64 << 20


def _memory_limit(max_spill_size: int | None) -> int:
    """That of an engine which spills at this size: two fifths of its limit."""
    size = _checks.count_or_default("max_spill_size", max_spill_size)
    return size and min(max(size // 2 * 5, _LEAST_MEMORY), 2**62)


class TableOptimizer:
    """Rewrites a table's files, and never changes its rows."""

    def __init__(self, table: DeltaTable) -> None:
        self.table = table

    def compact(
        self,
        partition_filters: FilterConjunctionType | None = None,
        target_size: int | None = None,
        max_concurrent_tasks: int | None = None,
        max_spill_size: int | None = None,
        max_temp_directory_size: int | None = None,
        min_commit_interval: int | timedelta | None = None,
        writer_properties: WriterProperties | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> dict[str, Any]:
        """Packs small files together, and gives the metrics.

        Args:
            partition_filters: The partitions to work on, as for `DeltaTable.file_uris`.
            target_size: The bytes to aim at in a file. Default: the table's property.
            max_concurrent_tasks: The most threads to use.
            max_spill_size: The bytes of rows to hold in memory before more go to disk.
            max_temp_directory_size: Not supported.
            min_commit_interval: The seconds that must pass between commits. There is only one.
        """
        hooks = post_commithook_properties
        write = _write_options(commit_properties, hooks, writer_properties, args, hooks_first=True)
        _check_limits(max_temp_directory_size, min_commit_interval)
        return self._run(
            [], partition_filters, target_size, max_concurrent_tasks, max_spill_size, write
        )

    def z_order(
        self,
        columns: Iterable[str],
        partition_filters: FilterConjunctionType | None = None,
        target_size: int | None = None,
        max_concurrent_tasks: int | None = None,
        max_spill_size: int | None = None,
        max_temp_directory_size: int | None = None,
        min_commit_interval: int | timedelta | None = None,
        writer_properties: WriterProperties | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> dict[str, Any]:
        """As `compact`, and orders the rows so that a filter on any of the columns skips files."""
        hooks = post_commithook_properties
        write = _write_options(commit_properties, hooks, writer_properties, args, hooks_first=True)
        _check_limits(max_temp_directory_size, min_commit_interval)
        names = _checks.names("columns", columns)
        if not names:
            raise InvalidArgumentError("columns must name at least one column")
        schema = self.table.schema()
        keys = [quote(name) if schema._find(name) else dotted(name.split(".")) for name in names]
        return self._run(
            keys, partition_filters, target_size, max_concurrent_tasks, max_spill_size, write
        )

    def _run(
        self,
        keys: list[str],
        partition_filters: FilterConjunctionType | None,
        target_size: int | None,
        threads: int | None,
        spill_size: int | None,
        write: _native.Write,
    ) -> dict[str, Any]:
        statement, table = Statement(), self.table
        text = statement.where(table._version.predicate("partition_filters", partition_filters))
        text += f" ZORDER BY ({', '.join(keys)})" if keys else ""
        write["target_file_size"] = _checks.count_or_default("target_size", target_size)
        done = table._change(
            statement,
            lambda name: f"OPTIMIZE {name}{text}",
            write,
            keeps_rows=True,
            threads=_checks.count_or_default("max_concurrent_tasks", threads),
            memory_limit=_memory_limit(spill_size),
        )
        rows = done.rows._dicts()
        return _metrics(rows[0]["metrics"] if rows else {}, is_z_order=bool(keys))


def _check_limits(disk: int | None, interval: int | timedelta | None) -> None:
    _checks.refuse(max_temp_directory_size=disk)
    if interval is None:
        return
    seconds = int(interval.total_seconds()) if isinstance(interval, timedelta) else interval
    if not _checks.integer("min_commit_interval", seconds, 0):
        raise NotSupportedError("min_commit_interval=0, a commit a partition, is not supported")


def _sizes(sizes: dict[str, Any] | None) -> str:
    keys = ("max", "min", "totalFiles", "totalSize")
    known = {key: (sizes or {}).get(key) or 0 for key in ("avg", *keys)}
    return json.dumps(known | {"avg": float(known["avg"])}, separators=(",", ":"))


def _metrics(spark: dict[str, Any], is_z_order: bool) -> dict[str, Any]:
    counts = "partitionsOptimized numBatches totalConsideredFiles totalFilesSkipped".split()
    return {
        "numFilesAdded": spark.get("numFilesAdded", 0),
        "numFilesRemoved": spark.get("numFilesRemoved", 0),
        "filesAdded": _sizes(spark.get("filesAdded")),
        "filesRemoved": _sizes(spark.get("filesRemoved")),
        **{key: spark.get(key, 0) for key in counts},
        "preserveInsertionOrder": not is_z_order,
        "plannerStrategy": "zOrder" if is_z_order else "preserveLocality",
        "preservedStableOrder": not is_z_order,
        "maxBinSpanFiles": spark.get("maxBinSpanFiles", 0),
    }
