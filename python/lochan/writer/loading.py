"""Loading CSV, JSON and Parquet files into a table."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from lochan import _checks, _executors, _native
from lochan._handle import Outcome, Place
from lochan.properties import WriterProperties
from lochan.transaction import CommitProperties, _definition, _layout, _schema_mode, _write_options

_Path = str | os.PathLike[str]


def load(
    uri: _Path,
    files: _Path | Iterable[_Path],
    *,
    mode: Literal["append", "overwrite", "error", "ignore"] = "append",
    schema: str | None = None,
    schema_mode: Literal["merge", "overwrite"] | None = None,
    partition_by: str | Iterable[str] | None = None,
    options: Mapping[str, str] | None = None,
    configuration: Mapping[str, str | None] | None = None,
    storage_options: Mapping[str, str] | None = None,
    writer_properties: WriterProperties | None = None,
    commit_properties: CommitProperties | None = None,
    executor: object = None,
) -> dict[str, Any]:
    """Loads files in one commit, as the command `lochan load` does, and gives the metrics.

    Args:
        uri: The table, which is created if there is none.
        files: Files, folders and globs.
        schema: "id BIGINT, …". Default: the table's, or inferred.
        options: As `read_files` takes them: format, sep, dateFormat, …
        executor: A SparkSession or a `concurrent.futures.Executor` that reads the files.
    """
    place = Place.of("uri", uri, storage_options)
    write = _write_options(commit_properties, None, writer_properties, ())
    write |= _definition(None, None, configuration) | _executors.options(executor, place.storage)
    write |= _layout(mode, partition_by) | {"schema_mode": _schema_mode(schema_mode)}
    listed = [files] if isinstance(files, (str, os.PathLike)) else files
    done = _native.table_load(
        place.connect(),
        place.table,
        tuple(_checks.location("files", path) for path in listed),
        None if schema is None else _checks.text("schema", schema),
        _checks.pairs("options", options),
        write,
    )
    return Outcome(done).counts(
        num_added_files="numFiles", num_added_rows="numOutputRows", num_added_bytes="numOutputBytes"
    )
