"""A table as a pyarrow Dataset.

pyarrow cannot be given a new kind of fragment from Python. So the dataset is a real one, which is
right by itself for the C++ code that may be handed it (joins, `write_dataset`), and its `scanner`
is overridden to read through lochan, which skips by the filter and the columns.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import pyarrow
import pyarrow.dataset
import pyarrow.fs

from lochan import _checks, _native
from lochan._filters import Hint, Predicate, copy_conditions
from lochan._handle import Version
from lochan.exceptions import NotSupportedError
from lochan.fs import DeltaStorageHandler
from lochan.result import Result

_COMPARISONS = {
    "equal": "=",
    "not_equal": "!=",
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
}
_JUNCTIONS = {"and": "and", "and_kleene": "and", "or": "or", "or_kleene": "or"}
_MIRRORED = str.maketrans("<>", "><")

# ("field", name), ("nested", name), ("literal", scalar), or (function, arguments, options).
_Node = tuple[Any, ...]


class _Analysis:
    """What an Expression reads and implies. It shows its tree only in the form that it pickles to:
    one row of values, with the nodes in prefix order as its metadata."""

    def __init__(self, expression: Any) -> None:
        self.columns: set[str] | None = set()
        self.hint: Hint = None
        try:
            self._values = pyarrow.ipc.open_file(expression.__reduce__()[1][0]).get_batch(0)
            entries = _native.schema_read(self._values.schema.__arrow_c_schema__())[3]
            self._entries = [(key.decode(), value.decode()) for key, value in reversed(entries)]
            self.hint = _hint(self._node())
        except (
            pyarrow.ArrowException,
            LookupError,
            TypeError,
            ValueError,
            ArithmeticError,
            RecursionError,
        ):
            self.columns = None  # any of them

    def _node(self) -> _Node:
        kind, text = self._entries.pop()
        if kind == "literal":
            return "literal", self._values.column(int(text))[0]
        if kind == "field_ref":
            self.columns = (self.columns or set()) | {text}
            return "field", text
        if kind == "nested_field_ref":
            column = self._node()
            del self._entries[len(self._entries) - int(text) + 1 :]
            return "nested", column[1]
        if kind != "call":
            raise ValueError(kind)
        arguments = []
        while self._entries[-1][0] not in ("options", "end"):
            arguments.append(self._node())
        kind, index = self._entries.pop()
        if kind == "end":
            return text, arguments, None
        self._entries.pop()
        return text, arguments, self._values.column(int(index))[0]


def _hint(node: _Node) -> Hint:
    if len(node) == 2:
        return ("=", node[1], True) if node[0] == "field" else None
    function, arguments, options = node
    if function in _JUNCTIONS:
        return _JUNCTIONS[function], _hint(arguments[0]), _hint(arguments[1])
    kinds = [argument[0] for argument in arguments]
    if function in _COMPARISONS and kinds == ["field", "literal"]:
        return _COMPARISONS[function], arguments[0][1], arguments[1][1].as_py()
    if function in _COMPARISONS and kinds == ["literal", "field"]:
        return _COMPARISONS[function].translate(_MIRRORED), arguments[1][1], arguments[0][1].as_py()
    if kinds != ["field"]:
        return None
    if function == "is_in":
        return "in", arguments[0][1], options["value_set"].as_py()
    if function == "is_null" and not options["nan_is_null"].as_py():
        return "is null", arguments[0][1], None
    return ("is not null", arguments[0][1], None) if function == "is_valid" else None


def _narrow(schema: Any, where: Predicate, columns: Any, filter: Any) -> tuple[str, ...]:
    """Adds what the filter implies to the predicate, and gives the columns that must be read."""
    reads = list(columns.values()) if isinstance(columns, dict) else []
    needed: set[str] | None = set()
    if columns is None or not isinstance(columns, (dict, list, tuple)):
        needed = None
    elif not isinstance(columns, dict):
        needed = {*columns} if {*columns} <= {*schema.names} else None
    for expression in [*reads, filter] if filter is not None else reads:
        analysis = _Analysis(expression)
        known = analysis.columns is not None and analysis.columns <= {*schema.names}
        needed = needed | (analysis.columns or set()) if needed is not None and known else None
        if expression is filter:
            where.add_hint(analysis.hint)
    return tuple(name for name in schema.names if needed is None or name in needed)


def read_filtered(version: Version, where: Predicate, columns: _native.Names, filter: Any) -> Any:
    schema = version.schema().to_arrow()
    # pyarrow loses count of rows that have no column.
    names = _narrow(schema, where, columns, filter) or tuple(schema.names[:1])
    rows = Result(version.scan(names, where))
    parts = [pyarrow.schema(rows).empty_table(), *map(pyarrow.table, rows._record_batches())]
    kept = pyarrow.concat_tables(part.filter(filter) for part in parts)
    return kept if columns is None else kept.select(columns)


class _Stream:
    def __init__(self, capsule: object) -> None:
        self.__arrow_c_stream__ = lambda requested_schema=None: capsule


def _reader(version: Version, where: Predicate, schema: Any) -> Any:
    """pyarrow reads it on threads of its own, so it must never need the GIL."""
    rows = version.scan(tuple(schema.names), where, calls_back=False)
    reader = pyarrow.RecordBatchReader.from_stream(_Stream(_native.result_stream(rows)))
    return reader if reader.schema == schema else reader.cast(schema)


class _WholeTable(pyarrow.fs.FileSystemHandler):  # type: ignore[misc]
    """One Arrow file with every row, made in memory when it is opened."""

    def __init__(self, version: Version, partitions: Any) -> None:
        self._version, self._partitions = version, partitions

    def get_type_name(self) -> str:
        return "lochan"

    def normalize_path(self, path: str) -> str:
        return path

    def open_input_file(self, path: str) -> Any:
        where = self._version.predicate("partitions", self._partitions)
        rows = _reader(self._version, where, self._version.schema().to_arrow())
        sink = pyarrow.BufferOutputStream()
        with pyarrow.ipc.new_file(sink, rows.schema) as writer:
            for batch in rows:
                writer.write_batch(batch)
        return pyarrow.BufferReader(sink.getvalue())

    def _refuse(self, *_: Any, **__: Any) -> Any:
        raise NotSupportedError("the rows of this dataset are in no file")

    open_input_stream = open_input_file
    get_file_info = get_file_info_selector = create_dir = delete_dir = delete_file = _refuse
    delete_dir_contents = delete_root_dir_contents = move = copy_file = _refuse
    open_output_stream = open_append_stream = _refuse


def _file_path(version: Version, location: str, is_relative: bool) -> str:
    return location.removeprefix(version.place.location + "/") if is_relative else location


def _partition_guarantee(schema: Any, values: dict[str, str | None]) -> Any:
    guarantee = pyarrow.dataset.scalar(True)
    for name in values.keys() & schema.names:
        field, kind, text = pyarrow.dataset.field(name), schema.field(name).type, values[name]
        if text is None:
            guarantee &= field.is_null()
            continue
        if getattr(kind, "tz", None) and not text.endswith("Z"):
            text += "Z"
        guarantee &= field == pyarrow.scalar(text).cast(kind)
    return guarantee


def _parquet_files(version: Version, partitions: Any, schema: Any, root: Any, options: Any) -> Any:
    """The arguments of a FileSystemDataset. `root` is a file system on the table's folder."""
    format = pyarrow.dataset.ParquetFileFormat(read_options=options)
    filesystem = root or pyarrow.fs.LocalFileSystem()
    files = version.files(
        ("location", "partition_values"), version.predicate("partitions", partitions)
    )
    fragments = [
        format.make_fragment(
            _file_path(version, location, root is not None),
            filesystem,
            _partition_guarantee(schema, values),
        )
        for location, values in files
    ]
    for name in {*format.read_options.dictionary_columns} & {*schema.names}:
        field = schema.field(name)
        coded = field.with_type(pyarrow.dictionary(pyarrow.int32(), field.type))
        schema = schema.set(schema.get_field_index(name), coded)
    return fragments, schema, format, filesystem


def _is_plain(version: Version) -> bool:
    """Whether the data files are all that there is to know."""
    properties = version.action("metaData").get("configuration") or {}
    if properties.get("delta.columnMapping.mode", "none").lower() != "none":
        return False
    features = version.action("protocol").get("readerFeatures") or []
    if any(feature.startswith("variant") for feature in features):
        return False
    if "deletionVectors" not in features:
        return True
    deletions = _native.snapshot_deletions(version.place.connect(), version.snapshot)
    return _native.result_next(deletions) is None


class DeltaDataset(pyarrow.dataset.FileSystemDataset):  # type: ignore[misc]
    """One version of a Delta table. A scanner of it can be read once."""

    def __init__(self, version: Version, partitions: Any, schema: Any, filter: Any = None) -> None:
        self._version, self._partitions = version, partitions
        self._has_files = version.place.location.startswith("/") and _is_plain(version)
        if self._has_files:
            super().__init__(*_parquet_files(version, partitions, schema, None, None))
        else:
            format = pyarrow.dataset.IpcFileFormat()
            filesystem = pyarrow.fs.PyFileSystem(_WholeTable(version, partitions))
            fragment = format.make_fragment(version.place.location, filesystem)
            super().__init__([fragment], schema, format, filesystem)
        if filter is not None:
            self._scan_options = {"filter": filter}

    def scanner(self, columns: Any = None, filter: Any = None, **options: Any) -> Any:
        filter = self._scanner_options({"filter": filter})["filter"]
        own = self._version.schema().to_arrow()
        if not {*self.schema.names} <= {*own.names}:
            return pyarrow.dataset.Scanner.from_dataset(
                self, columns=columns, filter=filter, **options
            )
        where = self._predicate()
        # Under another type, the filter may not mean what it would on the table's.
        same = all(field.type == own.field(field.name).type for field in self.schema)
        same = same or self.schema == self._version.schema().to_arrow(as_large_types=True)
        names = _narrow(self.schema, where if same else self._predicate(), columns, filter)
        schema = self.schema
        if len(names) < len(schema):
            schema = pyarrow.schema([schema.field(name) for name in names])
        rows = _reader(self._version, where, schema)
        return pyarrow.dataset.Scanner.from_batches(rows, columns=columns, filter=filter, **options)

    def filter(self, expression: Any) -> DeltaDataset:
        both = self._scanner_options({"filter": expression})["filter"]
        return DeltaDataset(self._version, self._partitions, self.schema, both)

    def get_fragments(self, filter: Any = None) -> Iterator[Any]:
        fragments: Iterator[Any] = super().get_fragments(filter)
        if filter is None or not self._has_files:
            return fragments
        where = self._predicate()
        where.add_hint(_Analysis(filter).hint)
        kept = {location for (location,) in self._version.files(("location",), where)}
        return (fragment for fragment in fragments if fragment.path in kept)

    def __reduce__(self) -> tuple[Any, ...]:
        filter = self._scan_options.get("filter")
        return DeltaDataset, (self._version, self._partitions, self.schema, filter)

    def _predicate(self) -> Predicate:
        return self._version.predicate("partitions", self._partitions)


def make_dataset(
    version: Version, partitions: Any, schema: Any, filesystem: Any, read_options: Any
) -> Any:
    if not hasattr(schema, "__arrow_c_schema__"):
        raise _checks.wrong_type("schema", "a pyarrow Schema", schema)
    schema = pyarrow.schema(schema)
    partitions = None if partitions is None else copy_conditions("partitions", partitions)
    version.predicate("partitions", partitions)  # to check them now
    if filesystem is None and read_options is None:
        return DeltaDataset(version, partitions, schema)
    if not _is_plain(version):
        raise NotSupportedError(
            "with filesystem or parquet_read_options pyarrow reads the files, which it cannot "
            "under deletion vectors, column mapping or variants"
        )
    if filesystem is None and not version.place.location.startswith("/"):
        options: Any = dict(version.place.storage)
        filesystem = pyarrow.fs.PyFileSystem(DeltaStorageHandler(version.place.url, options))
    if isinstance(filesystem, str):
        store, folder = pyarrow.fs.FileSystem.from_uri(filesystem)
        filesystem = pyarrow.fs.SubTreeFileSystem(folder, store)
    return pyarrow.dataset.FileSystemDataset(
        *_parquet_files(version, partitions, schema, filesystem, read_options)
    )
