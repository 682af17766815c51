"""The caller's data as an Arrow stream."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Protocol, TypeAlias
from warnings import warn

from lochan import _checks, _native
from lochan.exceptions import DeltaWarning, InvalidArgumentError


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


ArrowData: TypeAlias = ArrowStream | ArrowArray | Iterable[ArrowArray | ArrowStream]

_OBJECTS = "holds Python objects, of which Polars gives only the addresses"
_WANTED = "Arrow data (with __arrow_c_stream__ or __arrow_c_array__) or an iterable of batches"


def range_index(data: Any) -> str | None:
    """The name of a pandas index that its own export would leave out. `set_index` makes one of any
    evenly spaced integers."""
    if not _checks.is_from(data, "pandas", "DataFrame"):
        return None
    if not _checks.is_from(data.index, "pandas", "RangeIndex") or data.index.name is None:
        return None
    name = str(data.index.name)
    return None if name in map(str, data.columns) else name


def _faithful(name: str, data: Any) -> Any:
    """A frame whose export has all of its values."""
    if range_index(data) is not None:
        import pyarrow

        return pyarrow.Table.from_pandas(data, preserve_index=True)
    if objects := _object_columns(data):
        raise InvalidArgumentError(
            f"column {objects[0]!r} of {name} {_OBJECTS}. Convert it to a Polars type, or drop it"
        )
    return data


def _object_columns(data: Any) -> list[str]:
    if not any(_checks.is_from(data, "polars", kind) for kind in ("DataFrame", "LazyFrame")):
        return []
    columns = (data.collect_schema() if hasattr(data, "collect_schema") else data.schema).items()
    return [column for column, kind in columns if _checks.is_from(kind, "polars", "Object")]


def to_relation(name: str, data: Any) -> object:
    """A stream capsule for a statement, which may not need every column."""
    objects = _object_columns(data)
    for column in objects:
        warn(f"column {column!r} of {name} is left out: it {_OBJECTS}", DeltaWarning, stacklevel=4)
    return to_stream(name, data.drop(objects) if objects else data)


def _export(name: str, item: Any) -> Iterator[tuple[object, object]]:
    """The schema and array capsules of each batch in a batch, table or frame."""
    item = _faithful(name, item)
    if hasattr(item, "__arrow_c_array__"):
        yield item.__arrow_c_array__()
    elif hasattr(item, "__arrow_c_stream__"):
        stream = item.__arrow_c_stream__()
        while (batch := _native.stream_next(stream)) is not None:
            yield _native.stream_schema(stream), batch
    else:
        raise _checks.wrong_type(f"each item of {name}", "an Arrow batch or a frame", item)


def _stream_of_batches(name: str, items: Iterator[Any]) -> object:
    try:
        first = _faithful(name, next(items))
    except StopIteration:
        raise InvalidArgumentError(f"{name} has no batch to take a schema from") from None
    if hasattr(first, "__arrow_c_stream__") and not hasattr(first, "__arrow_c_array__"):
        opened = Opened(first.__arrow_c_stream__())
        first, make_schema = opened, opened.schema
    else:
        make_schema = lambda: next(_export(name, first))[0]  # noqa: E731
    exported = (pair for item in chain([first], items) for pair in _export(name, item))
    return _native.make_stream(make_schema, exported)


class Opened:
    """A stream that is asked for its schema too, though its source may give only one stream."""

    def __init__(self, stream: object) -> None:
        self._stream = stream

    def schema(self) -> object:
        return _native.stream_schema(self._stream)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._stream


def can_be_read_again(data: object) -> bool:
    """Whether it is a table in memory. A reader would give nothing the second time."""
    if isinstance(data, (list, tuple)):
        return all(map(can_be_read_again, data))
    return any(
        kind.__name__ in ("Table", "RecordBatch", "DataFrame")
        and kind.__module__.partition(".")[0] in ("pyarrow", "pandas", "polars", "arro3", "lochan")
        for kind in type(data).__mro__
    )


def column_names(stream: object) -> list[str]:
    """Of a stream capsule, which stays unread."""
    return [child[1] for child in _native.schema_read(_native.stream_schema(stream))[4]]


def to_stream(name: str, data: Any) -> object:
    """A stream capsule."""
    if _checks.is_from(data, "pyarrow", "RecordBatchReader"):
        # Its own stream would turn an exception in the caller's generator into mere text.
        exported = (batch.__arrow_c_array__() for batch in data)
        return _native.make_stream(data.schema.__arrow_c_schema__, exported)
    if _checks.is_from(data, "polars", "LazyFrame"):
        frames = data.collect_batches() if hasattr(data, "collect_batches") else [data.collect()]
        return _stream_of_batches(name, chain([data.clear().collect()], frames))
    if _checks.is_from(data, "pyarrow.dataset", "Dataset"):
        return data.scanner().to_reader().__arrow_c_stream__()
    if hasattr(data, "__arrow_c_stream__"):
        return _faithful(name, data).__arrow_c_stream__()
    if hasattr(data, "__arrow_c_array__"):
        return _stream_of_batches(name, iter([data]))
    if isinstance(data, Iterable) and not isinstance(data, (str, bytes, dict)):
        return _stream_of_batches(name, iter(data))
    raise _checks.wrong_type(name, _WANTED, data)
