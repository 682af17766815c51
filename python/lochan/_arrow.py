"""The Arrow objects that methods return: pyarrow's if it is installed, else small ones of our own.

Those have the members that scripts use to look at a result, and any Arrow library takes them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from lochan import _checks, _native, _values
from lochan.result import Result

_NULLABLE = 2


class SchemaExportable(Protocol):
    def __arrow_c_schema__(self) -> object: ...


def optional_pyarrow() -> Any:
    try:
        import pyarrow
    except ImportError:
        return None
    return pyarrow


class Field:
    """A field, or without a name a type, or as a struct a schema."""

    def __init__(
        self,
        format: str,
        fields: Sequence[Field] = (),
        name: str = "",
        nullable: bool = True,
        metadata: Iterable[tuple[bytes, bytes]] = (),
        dictionary: Field | None = None,
    ) -> None:
        self.format, self.fields, self.dictionary = format, list(fields), dictionary
        self.name, self.nullable, self.metadata = name, nullable, dict(metadata)

    @classmethod
    def of(cls, argument: str, value: SchemaExportable) -> Field:
        if not hasattr(value, "__arrow_c_schema__"):
            raise _checks.wrong_type(argument, "an Arrow schema, field or type", value)
        return cls._build(_native.schema_read(value.__arrow_c_schema__()))

    @property
    def type(self) -> Field:
        return Field(self.format, self.fields)

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    @property
    def types(self) -> list[Field]:
        return [field.type for field in self.fields]

    def get_field_index(self, key: int | str) -> int:
        if not isinstance(key, str):
            return range(len(self.fields))[key]
        if key not in self.names:
            raise KeyError(key)
        return self.names.index(key)

    def field(self, key: int | str) -> Field:
        return self.fields[self.get_field_index(key)]

    __getitem__ = field

    def __len__(self) -> int:
        return len(self.fields)

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Field) and self._describe() == other._describe()

    def __repr__(self) -> str:
        parts = f"<{', '.join(map(repr, self.fields))}>" if self.fields else ""
        return f"{self.name}{': ' if self.name else ''}{self.format}{parts}"

    def __arrow_c_schema__(self) -> object:
        return _native.schema_make(self._describe())

    @classmethod
    def _build(cls, described: _native.Described) -> Field:
        format, name, flags, metadata, children, dictionary = described
        fields = [cls._build(child) for child in children]
        values = cls._build(dictionary) if dictionary else None
        return cls(format, fields, name, bool(flags & _NULLABLE), metadata, values)

    def _describe(self) -> _native.Described:
        if self.dictionary:
            values = self.dictionary
            metadata = self.metadata.items()
            return Field(
                values.format, values.fields, self.name, self.nullable, metadata
            )._describe()
        children = [field._describe() for field in self.fields]
        flags = _NULLABLE if self.nullable else 0
        return self.format, self.name, flags, list(self.metadata.items()), children, None


class Scalar(NamedTuple):
    value: Any

    def as_py(self) -> Any:
        return self.value


class Column:
    def __init__(self, table: Table, index: int) -> None:
        self._table, self._index = table, index
        self.field = table.schema.fields[index]
        self.type = self.field.type

    def to_pylist(self) -> list[Any]:
        return list(self._table._columns()[self._index])

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, row: int) -> Scalar:
        return Scalar(self._table._columns()[self._index][row])

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        chunks = ((None, _native.array_share(b, self._index)) for b in self._table._batches)
        return _native.make_stream(self.field.__arrow_c_schema__, chunks)


class Table:
    def __init__(self, schema: Field, batches: Iterable[object]) -> None:
        self.schema, self._batches = schema, list(batches)
        self.column_names, self.num_columns = schema.names, len(schema)
        self.num_rows = sum(map(_native.array_length, self._batches))
        self.shape = self.num_rows, self.num_columns
        self._values: list[list[Any]] | None = None

    @property
    def columns(self) -> list[Column]:
        return [Column(self, index) for index in range(self.num_columns)]

    def column(self, key: int | str) -> Column:
        return Column(self, self.schema.get_field_index(key))

    __getitem__ = column

    def to_pydict(self) -> dict[str, list[Any]]:
        return {column.field.name: column.to_pylist() for column in self.columns}

    def to_pylist(self) -> list[dict[str, Any]]:
        return [dict(zip(self.column_names, row)) for row in zip(*self._columns())]

    def to_batches(self) -> list[RecordBatch]:
        return list(self.to_reader())

    def to_reader(self) -> RecordBatchReader:
        return RecordBatchReader(self.schema, iter(self._batches))

    def __len__(self) -> int:
        return self.num_rows

    def __repr__(self) -> str:
        return f"<{self.num_rows} rows of {', '.join(self.column_names)}>"

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.to_reader().__arrow_c_stream__()

    def _columns(self) -> list[list[Any]]:
        if self._values is None:
            schema = self.__arrow_c_schema__()
            parts = [_native.to_values(schema, b, _values.finisher_for)[0] for b in self._batches]
            columns = range(self.num_columns)
            self._values = [[value for part in parts for value in part[i]] for i in columns]
        return self._values


class RecordBatch(Table):
    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.__arrow_c_schema__(), _native.array_share(self._batches[0])


class RecordBatchReader:
    def __init__(self, schema: Field, batches: Iterator[object]) -> None:
        self.schema, self._batches = schema, batches

    def read_all(self) -> Table:
        return Table(self.schema, self._batches)

    def read_next_batch(self) -> RecordBatch:
        return RecordBatch(self.schema, [next(self._batches)])

    __next__ = read_next_batch

    def __iter__(self) -> RecordBatchReader:
        return self

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        shared = ((None, _native.array_share(batch)) for batch in self._batches)
        return _native.make_stream(self.__arrow_c_schema__, shared)


def export_field(field: Field) -> Any:
    return pyarrow.field(field) if (pyarrow := optional_pyarrow()) else field


def export_schema(schema: Field) -> Any:
    return pyarrow.schema(schema) if (pyarrow := optional_pyarrow()) else schema


def export_reader(rows: Result, types: dict[str, str] | None = None) -> Any:
    """With pyarrow, `types` casts some columns, by pyarrow's aliases."""
    own = Field.of("rows", rows)
    if not (pyarrow := optional_pyarrow()):
        return RecordBatchReader(own, rows._batches())
    wanted = {name: pyarrow.type_for_alias(alias) for name, alias in (types or {}).items()}
    schema = pyarrow.schema(f.with_type(wanted.get(f.name, f.type)) for f in export_schema(own))
    batches = (pyarrow.record_batch(RecordBatch(own, [batch])) for batch in rows._batches())
    cast = (batch.cast(schema) if wanted else batch for batch in batches)
    return pyarrow.RecordBatchReader.from_batches(schema, cast)
