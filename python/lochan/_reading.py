"""The half of `DeltaTable` that reads."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from lochan import _arrow, _checks, _display, _native, _values
from lochan._engine import limited_engine
from lochan._filters import FilterConjunctionType, FilterType
from lochan._handle import LATEST, Place, Statement, Version
from lochan._quoting import quote
from lochan._readers import Readers, Unseen
from lochan.exceptions import DeltaProtocolError, InvalidArgumentError, TableNotFoundError
from lochan.result import Result
from lochan.schema import Schema

if TYPE_CHECKING:
    import pandas
    import polars
    import pyarrow
    from pyarrow.dataset import Dataset, Expression, ParquetReadOptions
    from pyarrow.fs import FileSystem


def _at_version(name: str, version: object, clamp: bool = False) -> _native.AsOf:
    return 1, _checks.integer(name, version, 0), clamp


def _at_time(name: str, moment: object, clamp: bool) -> _native.AsOf:
    if isinstance(moment, str):
        text = moment
        try:
            moment = datetime.fromisoformat(text.upper().replace("Z", "+00:00"))
        except ValueError:
            moment = None
        if moment is None or moment.tzinfo is None:
            example = "2026-01-31T12:00:00Z"
            raise InvalidArgumentError(f"{name} must be a time such as {example}, not {text!r}")
    if not isinstance(moment, datetime):
        raise _checks.wrong_type(name, "a str or a datetime", moment)
    return 2, _values.microseconds(moment), clamp


class Metadata:
    """What a table's `metaData` action says."""

    def __init__(self, action: dict[str, Any]) -> None:
        self.id: str = action["id"]
        self.name: str | None = action.get("name")
        self.description: str | None = action.get("description")
        self.partition_columns: list[str] = action.get("partitionColumns") or []
        self.created_time: int | None = action.get("createdTime")
        """Milliseconds since 1970."""
        self.configuration: dict[str, str] = action.get("configuration") or {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Metadata) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"Metadata({', '.join(f'{name}: {value}' for name, value in vars(self).items())})"


class ProtocolVersions(NamedTuple):
    """What a reader and a writer of the table must support."""

    min_reader_version: int
    min_writer_version: int
    writer_features: list[str] | None
    reader_features: list[str] | None


class DeltaTableConfig(NamedTuple):
    """What a table was opened with."""

    without_files: bool
    log_buffer_size: int
    skip_stats: bool = False


class TableReader:
    """One version of a Delta table. It moves only when asked to."""

    def __init__(
        self,
        table_uri: str | os.PathLike[str],
        version: int | None = None,
        storage_options: dict[str, str] | None = None,
        without_files: bool = False,
        log_buffer_size: int | None = None,
        skip_stats: bool = False,
    ) -> None:
        """Opens the table at a path or URL, at `version` or the latest.

        Opening never reads the list of files or their statistics, whatever `without_files` and
        `skip_stats` say.

        Args:
            storage_options: Endpoints and credentials of an object store.
            log_buffer_size: The most threads that read for this table.
        """
        threads = _checks.count_or_default("log_buffer_size", log_buffer_size)
        self._config = DeltaTableConfig(
            _checks.flag("without_files", without_files),
            threads or 4 * (os.cpu_count() or 1),
            _checks.flag("skip_stats", skip_stats),
        )
        place = Place.of("table_uri", table_uri, storage_options, limited_engine(threads))
        self._version = place.load(LATEST if version is None else _at_version("version", version))
        self._is_pinned = version is not None
        self._was_read = False
        self._readers = Readers(Unseen())

    @property
    def table_config(self) -> DeltaTableConfig:
        """What the table was opened with."""
        return self._config

    @staticmethod
    def is_deltatable(
        table_uri: str | os.PathLike[str], storage_options: dict[str, str] | None = None
    ) -> bool:
        """Whether there is a Delta table at this path or URL."""
        try:
            Place.of("table_uri", table_uri, storage_options).load()
        except TableNotFoundError:
            return False
        except DeltaProtocolError:
            pass
        return True

    @property
    def table_uri(self) -> str:
        """The table's folder, as a URL."""
        return self._version.place.url + "/"

    def version(self) -> int:
        """The version that is loaded."""
        return self._version.number

    def load_as_version(self, version: int | str | datetime) -> None:
        """Moves to a version, or to the one current at a datetime or an RFC 3339 time."""
        is_time = isinstance(version, (str, datetime))
        as_of = _at_time("version", version, True) if is_time else _at_version("version", version)
        self._load(as_of)

    def update_incremental(self) -> None:
        """Moves to the latest version, reading only the commits that are new."""
        self._load(LATEST)

    def schema(self) -> Schema:
        """The table's columns."""
        return self._version.schema()

    def metadata(self) -> Metadata:
        """The table's id, name, partition columns and properties."""
        return Metadata(self._version.action("metaData"))

    def protocol(self) -> ProtocolVersions:
        """The protocol versions and features that the table needs."""
        action = self._version.action("protocol")
        return ProtocolVersions(
            action["minReaderVersion"],
            action["minWriterVersion"],
            action.get("writerFeatures"),
            action.get("readerFeatures"),
        )

    def history(self, limit: int | None = None) -> list[dict[str, Any]]:
        """What each commit up to this version says of itself, newest first."""
        count = -1 if limit is None else _checks.integer("limit", limit, 0)
        commits = Result(_native.snapshot_history(self._connect(), self._version.snapshot, count))
        return [
            {
                "timestamp": _values.microseconds(time) // 1000,
                **json.loads(info or "{}"),
                "version": version,
            }
            for version, time, info in commits
        ]

    def count(self) -> int:
        """The exact number of rows; from the log alone where it has statistics."""
        ((rows,),) = self._reading().query("SELECT count(*) FROM t")
        return int(rows)

    def transaction_version(self, app_id: str) -> int | None:
        """The last version that an idempotent writer recorded, if any."""
        app_id = _checks.text("app_id", app_id)
        return _native.snapshot_app_version(self._connect(), self._version.snapshot, app_id)

    def to_pyarrow_table(
        self,
        partitions: FilterConjunctionType | None = None,
        columns: list[str] | dict[str, Expression] | None = None,
        filesystem: str | FileSystem | None = None,
        filters: FilterType | Expression | None = None,
    ) -> pyarrow.Table:
        """Reads the table.

        Args:
            partitions: Conditions on partition columns, as for `file_uris`.
            columns: The columns to read, or fields such as "address.city"; or a dict with a
                pyarrow Expression for each column to give. Default: all.
            filesystem: As for `to_pyarrow_dataset`.
            filters: `(column, operator, value)` conditions that must all hold, or a list of such
                lists of which one must; or a pyarrow Expression. They skip files and pages.
        """
        computes = isinstance(columns, dict)
        names = None if computes else _checks.names("columns", columns)
        has_paths = any("." in name and not self.schema()._find(name) for name in names or ())
        if filesystem is not None or has_paths or computes:
            from pyarrow.parquet import filters_to_expression

            return self.to_pyarrow_dataset(partitions, filesystem).to_table(
                columns=columns, filter=None if filters is None else filters_to_expression(filters)
            )
        version = self._reading()
        predicate = version.predicate("partitions", partitions)
        if _checks.is_from(filters, "pyarrow._compute", "Expression"):
            from lochan._dataset import read_filtered

            return read_filtered(version, predicate, names, filters)
        if filters is not None:
            predicate.add_filters(filters)
        return Result(version.scan(names, predicate)).to_pyarrow_table()

    def to_pyarrow_dataset(
        self,
        partitions: FilterConjunctionType | None = None,
        filesystem: str | FileSystem | None = None,
        parquet_read_options: ParquetReadOptions | None = None,
        schema: pyarrow.Schema | None = None,
        as_large_types: bool = False,
    ) -> Dataset:
        """This version as a pyarrow Dataset, whose scans skip by their filter and columns.

        Args:
            partitions: Conditions on partition columns, as for `file_uris`.
            filesystem: One whose root is the table's folder. With it or `parquet_read_options`,
                pyarrow reads the files, which it cannot under deletion vectors or column mapping.
            schema: The columns and types to give. Default: the table's.
            as_large_types: Gives strings, binaries and lists 64-bit offsets.
        """
        from lochan._dataset import make_dataset

        if schema is None:
            schema = self.schema().to_arrow(_checks.flag("as_large_types", as_large_types))
        return make_dataset(self._reading(), partitions, schema, filesystem, parquet_read_options)

    def scan(self, columns: list[str] | None = None, predicate: str | None = None) -> Any:
        """An Arrow `RecordBatchReader` over these columns of the rows that pass the predicate."""
        names = _checks.names("columns", columns)
        if names is not None and not names:
            raise InvalidArgumentError("columns must name a column")
        version, statement = self._reading(), Statement()
        statement.inputs["t"] = version.snapshot
        text = f"SELECT {', '.join(map(quote, names)) if names else '*'} FROM t"
        text += statement.clause("WHERE", "predicate", predicate)
        return _arrow.export_reader(Result(statement.start(self._connect(), text)))

    def to_polars(self) -> polars.LazyFrame:
        """This version as a Polars LazyFrame, whose scans skip by their filter and columns."""
        from lochan._polars import scan

        return scan(self._reading())

    def to_pandas(
        self,
        partitions: FilterConjunctionType | None = None,
        columns: list[str] | dict[str, Expression] | None = None,
        filesystem: str | FileSystem | None = None,
        filters: FilterType | Expression | None = None,
        types_mapper: Callable[[pyarrow.DataType], Any] | None = None,
    ) -> pandas.DataFrame:
        """As `to_pyarrow_table`. `types_mapper` picks the pandas type for an Arrow type."""
        table = self.to_pyarrow_table(partitions, columns, filesystem, filters)
        return table.to_pandas(types_mapper=types_mapper)

    def file_uris(self, partition_filters: FilterConjunctionType | None = None) -> list[str]:
        """The absolute path or URL of each data file.

        Args:
            partition_filters: `(column, operator, value)` conditions on partition columns. A value
                may be text, as in the log; "" is NULL.
        """
        return [location for (location,) in self._files("location", partition_filters)]

    def partitions(
        self, partition_filters: FilterConjunctionType | None = None
    ) -> list[dict[str, str]]:
        """The partitions that have files, each as its values in text; NULL is None."""
        found = self._files("partition_values", partition_filters)
        return list({frozenset(values.items()): values for (values,) in found if values}.values())

    def get_add_actions(self, flatten: bool = False) -> Any:
        """An Arrow `Table` of each data file with its size, statistics and partition values.

        With `flatten`, structs are spread into columns such as "min.id".
        """
        snapshot, flatten = self._reading().snapshot, _checks.flag("flatten", flatten)
        actions = _native.snapshot_add_actions(self._connect(), snapshot, flatten)
        return _arrow.export_reader(Result(actions)).read_all()

    def deletion_vectors(self) -> Any:
        """An Arrow `RecordBatchReader` with a row for each data file that has a deletion vector.

        `filepath` is the file's URL, and `selection_vector` is false for each deleted row.
        """
        files = Result(_native.snapshot_deletions(self._connect(), self._reading().snapshot))
        return _arrow.export_reader(files, {"filepath": "large_string"})

    def load_cdf(
        self,
        starting_version: int = 0,
        ending_version: int | None = None,
        starting_timestamp: str | None = None,
        ending_timestamp: str | None = None,
        columns: list[str] | None = None,
        predicate: str | None = None,
        allow_out_of_range: bool = False,
    ) -> Any:
        """The change feed between two versions or RFC 3339 times, both included.

        It is an Arrow `RecordBatchReader`, whose rows pass `predicate` and have `_change_type`,
        `_commit_version` and `_commit_timestamp`. A start after the last commit is an error, or
        with `allow_out_of_range` gives no rows.
        """
        predicate = _checks.optional_text("predicate", predicate)
        allow_out_of_range = _checks.flag("allow_out_of_range", allow_out_of_range)
        if starting_version and starting_timestamp is not None:
            raise InvalidArgumentError("starting_version and starting_timestamp exclude each other")
        if ending_version is not None and ending_timestamp is not None:
            raise InvalidArgumentError("ending_version and ending_timestamp exclude each other")

        if starting_timestamp is not None:
            first = _at_time("starting_timestamp", starting_timestamp, allow_out_of_range)
        else:
            first = _at_version("starting_version", starting_version or 0, allow_out_of_range)
        last = LATEST
        if ending_timestamp is not None:
            last = _at_time("ending_timestamp", ending_timestamp, clamp=True)
        elif ending_version is not None:
            last = _at_version("ending_version", ending_version, clamp=True)
        names = _checks.names("columns", columns)
        table = self._reading().place.table
        changes = _native.table_changes(self._connect(), table, first, last, names, predicate)
        types = {"_commit_version": "uint64", "_commit_timestamp": "timestamp[ms]"}
        return _arrow.export_reader(Result(changes), types)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        version = self._reading()
        return Result(version.scan(None, version.predicate())).__arrow_c_stream__(requested_schema)

    def __getstate__(self) -> dict[str, Any]:
        with self._readers.lock:
            return vars(self) | {"_readers": self._readers.unseen.runs}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _readers=Readers(Unseen(state.get("_readers", ()))))

    def __repr__(self) -> str:
        return f"DeltaTable({self._version.place.location!r}, version={self.version()})"

    def _repr_html_(self) -> str:
        metadata, facts = self.metadata(), [f"version {self.version()}"]
        if metadata.partition_columns:
            facts.append(f"partitioned by {', '.join(metadata.partition_columns)}")
        facts += filter(None, (metadata.name, metadata.description))
        rows = self._version.query(f"SELECT * FROM t LIMIT {_display.SHOWN_ROWS + 1}")
        heading = _display.heading(self._version.place.location, *facts)
        return heading + _display.rows(rows._columns, rows)

    def _connect(self) -> _native.Connection:
        return self._version.place.connect()

    def _reading(self) -> Version:
        """For whatever gives the caller rows, or facts about them, to compute a change from."""
        with self._readers.lock:
            self._was_read = True
            self._readers.read(Unseen())
            return self._version

    def _has_read(self, version: Version) -> None:
        """The same afterwards, when another thread may have moved it."""
        with self._readers.lock:
            self._readers.read(Unseen().after(version, self._version))

    def _standing(self) -> tuple[Version, Unseen]:
        """What a change that was computed from rows is checked against."""
        with self._readers.lock:
            return self._version, self._readers.unseen

    def _load(self, as_of: _native.AsOf) -> None:
        version = self._version.place.load(as_of)
        with self._readers.lock:
            self._readers.catch_up(self._version, version)
            self._version, self._is_pinned = version, as_of != LATEST

    def _files(self, column: str, partition_filters: FilterConjunctionType | None) -> Result:
        version = self._reading()
        return version.files((column,), version.predicate("partition_filters", partition_filters))
