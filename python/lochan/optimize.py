"""Compaction and Z-ordering."""

from __future__ import annotations

import json
from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from lochan import _checks, _executors, _native
from lochan._filters import FilterConjunctionType, Predicate
from lochan._handle import Statement
from lochan._quoting import dotted, quote
from lochan.exceptions import InvalidArgumentError
from lochan.properties import WriterProperties
from lochan.transaction import CommitProperties, PostCommitHookProperties, _write_options

if TYPE_CHECKING:
    from lochan.table import DeltaTable

_LEAST_MEMORY = 64 << 20


def _spill_limits(max_spill_size: int | None, max_temp_size: int | None) -> tuple[int, int]:
    """An engine's limits on memory and on disk. It spills at two fifths of the first."""
    size = _checks.count_or_default("max_spill_size", max_spill_size)
    memory = size and min(max(size // 2 * 5, _LEAST_MEMORY), 2**62)
    return memory, _checks.count_or_default("max_temp_directory_size", max_temp_size)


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
        executor: object = None,
    ) -> dict[str, Any]:
        """Packs small files together, and gives the metrics.

        Args:
            partition_filters: The partitions to work on, as for `DeltaTable.file_uris`.
            target_size: The bytes to aim at in a file. Default: the table's property.
            max_concurrent_tasks: The most threads to use.
            max_spill_size: The bytes of rows to hold in memory before more go to disk.
            max_temp_directory_size: The most bytes that those may take there, or else it fails.
            min_commit_interval: 0 commits each partition by itself. Otherwise there is one commit.
            executor: A SparkSession or a `concurrent.futures.Executor` that rewrites the files.
        """
        hooks = post_commithook_properties
        write = _write_options(commit_properties, hooks, writer_properties, args, hooks_first=True)
        write |= _executors.options(executor, self.table._version.place.storage)
        limits = _spill_limits(max_spill_size, max_temp_directory_size)
        scopes = self._scopes(partition_filters, min_commit_interval, write)
        return self._run([], scopes, target_size, max_concurrent_tasks, limits, write)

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
        executor: object = None,
    ) -> dict[str, Any]:
        """As `compact`, and orders the rows so that a filter on any of the columns skips files."""
        hooks = post_commithook_properties
        write = _write_options(commit_properties, hooks, writer_properties, args, hooks_first=True)
        write |= _executors.options(executor, self.table._version.place.storage)
        limits = _spill_limits(max_spill_size, max_temp_directory_size)
        names = _checks.names("columns", columns)
        if not names:
            raise InvalidArgumentError("columns must name at least one column")
        schema = self.table.schema()
        keys = [quote(name) if schema._find(name) else dotted(name.split(".")) for name in names]
        scopes = self._scopes(partition_filters, min_commit_interval, write)
        return self._run(keys, scopes, target_size, max_concurrent_tasks, limits, write)

    def _scopes(
        self, filters: FilterConjunctionType | None, interval: object, write: _native.Write
    ) -> list[Predicate]:
        """What goes into each commit."""
        version = self.table._version
        whole = version.predicate("partition_filters", filters)
        seconds = int(interval.total_seconds()) if isinstance(interval, timedelta) else interval
        if seconds is None or _checks.integer("min_commit_interval", seconds, 0):
            return [whole]
        if write.get("app_versions"):  # each later commit would pass for a repeat of the first
            raise InvalidArgumentError(
                "min_commit_interval=0 and app_transactions exclude each other"
            )
        files = version.place.load().files(("partition_values",), whole)
        partitions = dict.fromkeys(tuple(values.items()) for (values,) in files)
        return [
            version.predicate("partitions", [(column, "=", text) for column, text in partition])
            for partition in partitions
        ]

    def _run(
        self,
        keys: list[str],
        scopes: list[Predicate],
        target_size: int | None,
        threads: int | None,
        limits: tuple[int, int],
        write: _native.Write,
    ) -> dict[str, Any]:
        order = f" ZORDER BY ({', '.join(keys)})" if keys else ""
        write["target_file_size"] = _checks.count_or_default("target_size", target_size)

        def run(scope: Predicate) -> list[dict[str, Any]]:
            statement = Statement()
            where = statement.where(scope)
            done = self.table._change(
                statement,
                lambda name: f"OPTIMIZE {name}{where}{order}",
                write,
                keeps_rows=True,
                threads=_checks.count_or_default("max_concurrent_tasks", threads),
                limits=limits,
            )
            return [row["metrics"] for row in done.rows._dicts()]

        return _metrics([metrics for scope in scopes for metrics in run(scope)], bool(keys))


def _sizes(runs: list[dict[str, Any]], key: str) -> str:
    parts = [run[key] for run in runs if run[key]["totalFiles"]]
    files, size = (sum(part[name] for part in parts) for name in ("totalFiles", "totalSize"))
    sizes = {
        "avg": size / (files or 1),
        "max": max((part["max"] for part in parts), default=0),
        "min": min((part["min"] for part in parts), default=0),
        "totalFiles": files,
        "totalSize": size,
    }
    return json.dumps(sizes, separators=(",", ":"))


def _metrics(runs: list[dict[str, Any]], is_z_order: bool) -> dict[str, Any]:
    """Those of the statements, added up in the form that `deltalake` has."""

    def totals(*keys: str) -> dict[str, int]:
        return {key: sum(run[key] for run in runs) for key in keys}

    keeps_order = all(run["preserveInsertionOrder"] for run in runs) and not is_z_order
    return {
        **totals("numFilesAdded", "numFilesRemoved"),
        "filesAdded": _sizes(runs, "filesAdded"),
        "filesRemoved": _sizes(runs, "filesRemoved"),
        **totals("partitionsOptimized", "numBatches", "totalConsideredFiles", "totalFilesSkipped"),
        "preserveInsertionOrder": keeps_order,
        "plannerStrategy": "zOrder" if is_z_order else "preserveLocality",
        "preservedStableOrder": keeps_order,
        "maxBinSpanFiles": max((run["maxBinSpanFiles"] for run in runs), default=0),
    }
