"""Making a folder of Parquet files a Delta table."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, Literal

from lochan import _checks, _executors
from lochan._arrow import SchemaExportable
from lochan._handle import Place, Statement
from lochan.exceptions import DeltaError, InvalidArgumentError
from lochan.schema import Schema, _as_schema
from lochan.table import DeltaTable
from lochan.transaction import (
    CommitProperties,
    PostCommitHookProperties,
    _definition,
    _write_options,
)


def convert_to_deltalake(
    uri: str | os.PathLike[str],
    mode: Literal["error", "ignore"] = "error",
    partition_by: Schema | SchemaExportable | None = None,
    partition_strategy: Literal["hive"] | None = None,
    name: str | None = None,
    description: str | None = None,
    configuration: Mapping[str, str | None] | None = None,
    storage_options: dict[str, str] | None = None,
    *args: Any,
    commit_properties: CommitProperties | None = None,
    post_commithook_properties: PostCommitHookProperties | None = None,
    executor: object = None,
) -> None:
    """Gives a folder of Parquet files a Delta log, and leaves the files as they are.

    Args:
        mode: What to do if it is a Delta table already.
        partition_by: The partition columns with their types. Default: found from the folders.
        partition_strategy: "hive", for folders such as day=3. It must go with `partition_by`.
        executor: A SparkSession or a `concurrent.futures.Executor` that reads the files.
    """
    write = _write_options(commit_properties, post_commithook_properties, None, args)
    write |= _definition(name, description, configuration)
    _checks.choice("mode", mode, ("error", "ignore"))
    _checks.choice("partition_strategy", partition_strategy, (None, "hive"))
    if partition_by is not None and partition_strategy is None:
        raise InvalidArgumentError('partition_by needs partition_strategy="hive"')
    place = Place.of("uri", uri, storage_options)
    if mode == "error" and DeltaTable.is_deltatable(uri, storage_options):
        error = DeltaError(f'[DELTA_PATH_EXISTS] "{place.location}" is already a Delta table')
        error.error_class, error.sqlstate = "DELTA_PATH_EXISTS", "42K04"
        raise error
    text = f"CONVERT TO DELTA {place.sql_name('parquet')}"
    if partition_by is not None and (fields := _as_schema("partition_by", partition_by).fields):
        text += f" PARTITIONED BY ({', '.join(field._sql() for field in fields)})"
    Statement().run(place, text, write | _executors.options(executor, place.storage))
