"""Writing to a Delta table."""

from __future__ import annotations

import os
import time
from collections.abc import Mapping
from typing import Any, Literal
from warnings import warn

from lochan import _checks, _input, _native
from lochan._handle import DELTALAKE, Outcome, Place, advising
from lochan.exceptions import CommitFailedError, InvalidArgumentError, TableNotFoundError
from lochan.properties import WriterProperties
from lochan.table import _CATCH_UP, DeltaTable
from lochan.transaction import (
    CommitProperties,
    PostCommitHookProperties,
    _definition,
    _layout,
    _schema_mode,
    _write_options,
)
from lochan.warnings import DeltaWarning

_MOST_RUNS = 200
_LONGEST_PAUSE = 0.5  # seconds


def write_deltalake(
    table_or_uri: str | os.PathLike[str] | DeltaTable,
    data: _input.ArrowData,
    *,
    partition_by: list[str] | str | None = None,
    mode: Literal["error", "append", "overwrite", "ignore"] = "error",
    name: str | None = None,
    description: str | None = None,
    configuration: Mapping[str, str | None] | None = None,
    schema_mode: Literal["merge", "overwrite"] | None = None,
    storage_options: dict[str, str] | None = None,
    predicate: str | None = None,
    target_file_size: int | None = None,
    writer_properties: WriterProperties | None = None,
    commit_properties: CommitProperties | None = None,
    post_commithook_properties: PostCommitHookProperties | None = None,
) -> None:
    """Writes the data in one commit, and creates the table if there is none.

    After a conflict the write runs again, if the data is a table in memory and `table_or_uri` is
    no `DeltaTable` that has been read or set to a version.

    Args:
        table_or_uri: A path or URL, or a table, which then moves to the new version.
        data: Anything with `__arrow_c_stream__` or `__arrow_c_array__`, or an iterable of record
            batches or frames. It is streamed.
        partition_by: The partition columns. Default: an existing table's.
        mode: What to do if the table exists.
        name: A new table's name.
        description: A new table's description.
        configuration: A new table's properties. A value of None leaves one unset.
        schema_mode: "merge" adds the columns that the table lacks. "overwrite", with the mode
            "overwrite", replaces its schema.
        storage_options: Endpoints and credentials of an object store.
        predicate: With the mode "overwrite": only the rows that pass it are replaced, and every new
            row must pass it.
        target_file_size: The bytes at which a file is ended and the next begun.
        writer_properties: Compression, row groups and bloom filters.
    """
    write = _write_options(commit_properties, post_commithook_properties, writer_properties)
    write |= _layout(mode, partition_by) | _definition(name, description, configuration)
    write["schema_mode"] = _schema_mode(schema_mode)
    if mode != "overwrite" and (schema_mode == "overwrite" or predicate is not None):
        culprit = 'schema_mode="overwrite"' if predicate is None else "predicate"
        raise InvalidArgumentError(f'{culprit} needs mode="overwrite"')
    write |= {
        "target_file_size": _checks.count_or_default("target_file_size", target_file_size),
        "replace_where": _checks.optional_text("predicate", predicate),
        "dialect": DELTALAKE,
    }

    keeps_schema = schema_mode is None and mode in ("append", "overwrite")
    if not isinstance(table_or_uri, DeltaTable):
        place = Place.of("table_or_uri", table_or_uri, storage_options)
        _write(place, _fit_index(place, data) if keeps_schema else data, write, True)
        return
    table, place = table_or_uri, table_or_uri._version.place
    if not {*_checks.pairs("storage_options", storage_options)} <= {*place.storage}:
        raise InvalidArgumentError("storage_options are not those that the table was opened with")
    data = _fit_index(place, data) if keeps_schema else data
    is_blind = mode != "overwrite"
    base = table._base(write, is_blind)
    if not _input.can_be_read_again(data):  # opening it may be what reads the table
        data = _input.Opened(_input.to_stream("data", data))
    write |= base or table._base(write, is_blind)
    with advising("base" in write, _CATCH_UP):
        table._move(_write(place, data, write, not table._guards(write)))


def _fit_index(place: Place, data: Any) -> Any:
    """`deltalake` never stores a range index, so a table may lack the column for it."""
    name = _input.range_index(data)
    try:
        if name is None or place.load().schema()._find(name):
            return data
    except TableNotFoundError:
        return data
    message = f"the index {name!r} is not written, since the table has no such column"
    warn(f'{message}. schema_mode="merge" adds it', DeltaWarning, stacklevel=3)
    return data.reset_index(drop=True)


def _write(place: Place, data: object, write: _native.Write, may_repeat: bool) -> Outcome:
    """The library takes a stream, which it can read only once, so running again is done here."""
    may_repeat = may_repeat and _input.can_be_read_again(data)
    most_runs = (write.get("max_attempts") or _MOST_RUNS) if may_repeat else 1
    run = 1
    while True:
        try:
            rows = _input.to_stream("data", data)
            return Outcome(_native.table_write(place.connect(), place.table, rows, write))
        except CommitFailedError:
            if run == most_runs:
                raise
        time.sleep(min(2.0 ** min(run, 10) / 2000, _LONGEST_PAUSE) * os.urandom(1)[0] / 255)
        run += 1
