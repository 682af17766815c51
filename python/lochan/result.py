"""The rows of a query."""

from __future__ import annotations

import atexit
from _thread import RLock
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakSet

from lochan import _checks, _display, _native, _options, _values
from lochan.exceptions import InvalidArgumentError

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow


class Result:
    """Rows that are computed as they are read, and can be read once.

    Anything that takes an Arrow stream takes a result. It stays valid after its connection is
    closed. A statement with no rows to give, such as INSERT, has a result with no columns.
    """

    def __init__(self, handle: _native.Result) -> None:
        self._handle: _native.Result | None = handle
        self._columns = _native.result_columns(handle)
        self._lock = RLock()
        self._is_taken = self._has_ended = False
        self._shown: list[object] = []  # batches that were shown, and are still to be read
        _results.add(self)
        if not self._columns:
            self._report_end()

    @property
    def columns(self) -> list[str]:
        """The name of each column."""
        return [name for name, _ in self._columns]

    @property
    def types(self) -> list[str]:
        """The SQL type of each column, such as "BIGINT"."""
        return [kind for _, kind in self._columns]

    def fetchall(self) -> list[tuple[Any, ...]]:
        """Every row, as a tuple of Python values. Structs and maps are dicts."""
        return list(self)

    def to_pyarrow_table(self) -> pyarrow.Table:
        """Every row, as a pyarrow Table."""
        import pyarrow

        return pyarrow.RecordBatchReader.from_stream(self._read_whole()).read_all()

    def to_pandas(self) -> pandas.DataFrame:
        """Every row, as a pandas DataFrame. It needs pyarrow."""
        return self.to_pyarrow_table().to_pandas()

    def to_polars(self) -> polars.DataFrame:
        """Every row, as a Polars DataFrame."""
        import polars

        return polars.DataFrame(self._read_whole())

    def alias(self, name: str) -> Aliased:
        """These rows under a name, as the source of a merge in `lochan.tables`."""
        return Aliased(self, _checks.text("name", name))

    def close(self) -> None:
        """Stops the query and frees what it holds. Dropping the last reference does the same."""
        with self._lock:
            self._handle = None
            self._shown.clear()

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        """The rows one by one, as `fetchall` gives them."""
        return self._rows(self._batches())

    def __arrow_c_schema__(self) -> object:
        with self._lock:
            return _native.result_schema(self._open_handle())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        self._check_unread()
        if requested_schema is not None:
            import pyarrow

            return pyarrow.RecordBatchReader.from_stream(self).__arrow_c_stream__(requested_schema)
        batches = ((None, batch) for batch in self._batches())
        return _native.make_stream(self.__arrow_c_schema__, batches)

    def __enter__(self) -> Result:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<lochan.Result ({', '.join(f'{name} {kind}' for name, kind in self._columns)})>"

    def __str__(self) -> str:
        return self._show(_display.rows_as_text) or repr(self)

    def _repr_html_(self) -> str | None:
        return self._show(_display.rows)

    def _show(self, lay_out: _display.Layout) -> str | None:
        """The first rows, which stay to be read."""
        with self._lock:
            if self._handle is None or self._is_taken or not self._columns:
                return None
            while sum(map(_native.array_length, self._shown)) <= _display.SHOWN_ROWS:
                if (batch := _native.result_next(self._handle)) is None:
                    break
                self._shown.append(batch)
            return lay_out(self._columns, self._rows(self._shown))

    def _rows(self, batches: Iterable[object]) -> Iterator[tuple[Any, ...]]:
        schema = self.__arrow_c_schema__()
        for batch in batches:
            columns, offset, length = _native.to_values(schema, batch, _values.finisher_for)
            yield from zip(*(values[offset : offset + length] for values in columns), strict=True)

    def _dicts(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row)) for row in self]

    def _report_end(self) -> None:
        if (callback := _options.current().progress) and not self._has_ended:
            done, self._has_ended = _native.result_progress(self._open_handle()), True
            callback(done, done)

    def _open_handle(self) -> _native.Result:
        if self._handle is None:
            raise InvalidArgumentError("the result is closed")
        return self._handle

    def _check_unread(self) -> None:
        self._open_handle()
        if self._is_taken:
            raise InvalidArgumentError("the result was already read; run the query again")

    def _next_batch(self) -> object | None:
        with self._lock:
            handle = self._open_handle()
            batch = self._shown.pop(0) if self._shown else _native.result_next(handle)
        if batch is None:
            self._report_end()
        return batch

    def _batches(self) -> Iterator[object]:
        """Array capsules. Some consumers open a stream for its schema alone, so only the first
        request for a batch uses the result up."""
        with self._lock:
            self._check_unread()
            self._is_taken = True
        yield from iter(self._next_batch, None)

    def _record_batches(self) -> Iterator[pyarrow.RecordBatch]:
        import pyarrow

        for batch in self._batches():
            yield from pyarrow.RecordBatchReader.from_stream(_Batches(self, [batch]))

    def _read_whole(self) -> _Batches:
        """Reads here and not in the consumer, to which an exception would be mere text."""
        return _Batches(self, list(self._batches()))


_results: WeakSet[Result] = WeakSet()


@atexit.register
def _stop_unfinished() -> None:
    """The threads that work ahead of a half-read result may release the caller's arrays. That takes
    the interpreter, which aborts the process if it is asked for while it shuts down."""
    for result in list(_results):
        if result._is_taken and not result._has_ended and result._lock.acquire(blocking=False):
            result.close()
            result._lock.release()


class Aliased(NamedTuple):
    """What `Result.alias` gives."""

    rows: Result
    name: str


class _Batches:
    """Batches already read from a result, for one consumer to take."""

    def __init__(self, result: Result, batches: list[object]) -> None:
        self._result = result
        self._batches = [(None, batch) for batch in batches]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return _native.make_stream(self._result.__arrow_c_schema__, self._batches)
