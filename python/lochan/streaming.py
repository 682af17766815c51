"""The new rows of a table, batch by batch. docs/streaming.md has the options."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from lochan import _checks, _native
from lochan._handle import Place
from lochan.result import Result
from lochan.table import DeltaTable
from lochan.transaction import CommitProperties, Transaction
from lochan.writer import write_deltalake

_LONGEST_WAIT_SECONDS = 60.0


class Batch(NamedTuple):
    """What `read_stream` yields."""

    rows: Result
    position: str
    """Save it once the rows are dealt with, and pass it to `read_stream` to go on after them."""


class RecordedBatch(NamedTuple):
    """What `for_each_batch` passes. After a crash the same rows come with the same number."""

    rows: Result
    number: int
    commit_properties: CommitProperties
    """A write that has these happens at most once in each table. Write to the sink last."""


def read_stream(
    table: Any,
    position: str | None = None,
    *,
    wait: float | None = 0,
    storage_options: dict[str, str] | None = None,
    **options: object,
) -> Iterator[Batch]:
    """Yields a table's rows in batches, and then those that are added to it.

    Args:
        table: A path, a URL or a `DeltaTable`.
        position: That of the last batch that was dealt with. Default: the start.
        wait: It ends once no batch has come for this many seconds. With None it never does.
        storage_options: For the table's store. A `DeltaTable` has its own, which these amend.
        options: Those of a stream from a table, such as `readChangeFeed=True`.
    """
    source = _place("table", table, storage_options, is_for_tables=True)
    connection = source.connect()
    start = None if position is None else _checks.text("position", position)
    feed = _native.feed_open(connection, source.table, _pairs(options), start, None, None)

    def batches(patience: _Patience) -> Iterator[Batch]:
        while True:
            rows, after = _native.feed_next(connection, feed)
            if rows is not None and after is not None:
                yield Batch(Result(rows), after)
                patience.restart()
            elif not patience.wait(connection, feed):
                return

    return batches(_Patience(wait))


def for_each_batch(
    table: Any,
    function: Callable[[RecordedBatch], Any],
    sink: Any,
    *,
    name: str = "default",
    wait: float | None = 0,
    storage_options: dict[str, str] | None = None,
    **options: object,
) -> int:
    """Runs a function on each new batch of a table, and returns how many there were.

    What the function returns is appended to the sink, exactly once however often the program is
    killed and however many copies of it run. It may instead write for itself, with the batch's
    `commit_properties`, and return None.

    Args:
        sink: A table that exists. It keeps the progress.
        name: Tells the streams into one sink apart.
        wait: As for `read_stream`, as are `table` and `options`.
        storage_options: For each of the two that is a path or a URL. If neither is, they amend
            those of both.
    """
    is_for_tables = isinstance(table, DeltaTable) and isinstance(sink, DeltaTable)
    source = _place("table", table, storage_options, is_for_tables)
    target = _place("sink", sink, storage_options, is_for_tables)
    connection, patience, count = source.connect(), _Patience(wait), 0
    name = _checks.text("name", name)
    feed = _native.feed_open(connection, source.table, _pairs(options), None, target.table, name)
    storage = {key: value for key, value in target.storage if value is not None}
    written = DeltaTable(target.url, storage_options=storage)

    def run(rows: _native.Result, app_id: str, number: int) -> None:
        properties = CommitProperties(app_transactions=[Transaction(app_id, number)])
        result = function(RecordedBatch(Result(rows), number, properties))
        if result is not None:
            written.update_incremental()
            write_deltalake(written, result, mode="append", commit_properties=properties)

    while True:
        if _native.feed_step(connection, feed, run):
            count += 1
            patience.restart()
        elif not patience.wait(connection, feed):
            return count


class _Patience:
    def __init__(self, seconds: float | None) -> None:
        self._seconds = math.inf if seconds is None else float(seconds)
        self.restart()

    def restart(self) -> None:
        self._end = time.monotonic() + self._seconds

    def wait(self, connection: _native.Connection, feed: _native.Feed) -> bool:
        """False if the time is up."""
        left = min(self._end - time.monotonic(), _LONGEST_WAIT_SECONDS)
        if left > 0:
            _native.feed_wait(connection, feed, math.ceil(left * 1000))
        return left > 0


def _place(name: str, table: Any, storage_options: Any, is_for_tables: bool) -> Place:
    if not isinstance(table, DeltaTable):
        return Place.of(name, table, storage_options)
    own, more = table._version.place, _checks.pairs("storage_options", storage_options)
    if not more or not is_for_tables:
        return own
    return Place.open(own.location, tuple((dict(own.storage) | dict(more)).items()), own.engine)


def _pairs(options: dict[str, object]) -> _native.Pairs:
    return tuple((key, str(value)) for key, value in options.items() if value is not None)
