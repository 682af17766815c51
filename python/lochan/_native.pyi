from collections.abc import Callable, Iterable, Iterator
from typing import Any, NewType, TypeAlias, TypedDict

Engine = NewType("Engine", object)
Connection = NewType("Connection", object)
Table = NewType("Table", object)
Snapshot = NewType("Snapshot", object)
Result = NewType("Result", object)
Feed = NewType("Feed", object)

AsOf: TypeAlias = tuple[int, int, bool]
Names: TypeAlias = tuple[str, ...] | None
Parameter: TypeAlias = tuple[str, str | bytes | None, str]
Pairs: TypeAlias = tuple[tuple[str, str | None], ...]
ColumnOptions: TypeAlias = tuple[str | None, int, int, int, float, int]
DataFile: TypeAlias = tuple[str, int, int, Pairs, str | None]
FileInfo: TypeAlias = tuple[bytes, int, int, bool]
# Its format, name, flags, metadata, children and dictionary.
Described: TypeAlias = tuple[
    str, str, int, list[tuple[bytes, bytes]], list[Described], Described | None
]

class Write(TypedDict, total=False):
    mode: str
    schema_mode: int
    partition_by: Names
    name: str | None
    description: str | None
    properties: Pairs
    target_file_size: int
    compression: str | None
    compression_level: int
    row_group_rows: int
    page_rows: int
    page_bytes: int
    dictionary_bytes: int
    bound_bytes: int
    columns: tuple[ColumnOptions, ...]
    user_metadata: str | None
    base: Snapshot
    replace_where: str | None
    parameters: tuple[Parameter, ...]
    dialect: int
    checkpoint: int
    clean_log: int
    max_attempts: int
    keeps_rows: bool
    merge_schema_hint: str
    overwrite_schema_hint: str
    encodings: tuple[tuple[str | None, str], ...]
    commit_info: Pairs
    app_versions: tuple[tuple[str, int, int], ...]
    unseen: tuple[tuple[Snapshot, int, int], ...]
    executor: tuple[Callable[[list[bytes]], Iterator[bytes]], int]

VERSION: str

def parse_size(text: str, /) -> int | None: ...
def engine_open(
    threads: int,
    memory_limit: int,
    temp_limit: int = 0,
    cache_dir: str | None = None,
    cache_limit: int = 0,
    /,
) -> Engine: ...
def connection_open(
    engine: Engine, warehouse: str | None, storage: Pairs, calls_back: bool, /
) -> Connection: ...
def connection_set(connection: Connection, key: str, value: str, /) -> None: ...
def connection_in_transaction(connection: Connection, /) -> bool: ...
def connection_interrupt(connection: Connection, /) -> None: ...
def sql(
    connection: Connection,
    statements: str,
    parameters: tuple[Parameter, ...],
    inputs: tuple[tuple[str, object], ...],
    expressions: tuple[tuple[str, str, int], ...] = (),
    dialect: int = 0,
    write: Write | None = None,
    in_memory: tuple[bool, ...] = (),
    /,
) -> Result: ...
def pipeline(
    connection: Connection,
    path: bytes,
    runs: bool,
    name: str | None,
    parameters: tuple[Parameter, ...],
    continuous: bool,
    interval_micros: int,
    full_refresh: bool,
    refresh: tuple[str, ...],
    on_event: Callable[[bytes], object] | None,
    /,
) -> Result: ...
def result_columns(result: Result, /) -> list[tuple[str, str]]: ...
def result_schema(result: Result, /) -> object: ...
def result_next(result: Result, /) -> object | None: ...
def result_stream(result: Result, /) -> object: ...
def result_metrics(result: Result, /) -> str | None: ...
def result_commit(result: Result, /) -> int | None: ...
def result_progress(result: Result, /) -> int: ...
def result_snapshot(result: Result, /) -> Snapshot | None: ...
def table_open(connection: Connection, name: bytes, /) -> Table: ...
def table_location(table: Table, /) -> str: ...
def table_snapshot(connection: Connection, table: Table, as_of: AsOf, /) -> Snapshot: ...
def table_changes(
    connection: Connection,
    table: Table,
    first: AsOf,
    last: AsOf,
    columns: Names,
    filter: str | None,
    /,
) -> Result: ...
def table_write(connection: Connection, table: Table, rows: object, write: Write, /) -> Result: ...
def table_load(
    connection: Connection,
    table: Table,
    paths: Names,
    schema: str | None,
    options: Pairs,
    write: Write,
    /,
) -> Result: ...
def task_run(connection: Connection, task: bytes, attempt: int, /) -> Result: ...
def result_outcome(result: Result, /) -> bytes: ...
def snapshot_split(
    connection: Connection,
    snapshot: Snapshot,
    filter: str | None,
    parameters: tuple[Parameter, ...],
    cutting: tuple[int, int],
    /,
) -> Result: ...
def feed_pass(connection: Connection, feed: Feed, /) -> tuple[str | None, str | None]: ...
def feed_split(
    connection: Connection, feed: Feed, batch: str, cutting: tuple[int, int], /
) -> Result: ...
def split_scan(
    connection: Connection,
    split: bytes,
    columns: Names,
    filter: str | None,
    parameters: tuple[Parameter, ...],
    /,
) -> Result: ...
def parts_plan(connection: Connection, table: Table, schema: str, write: Write, /) -> Result: ...
def parts_write(connection: Connection, plan: bytes, rows: object, attempt: int, /) -> Result: ...
def parts_commit(
    connection: Connection, table: Table, plan: bytes, outcomes: tuple[bytes, ...], write: Write, /
) -> Result: ...
def parts_abort(connection: Connection, plan: bytes, /) -> None: ...
def table_create(connection: Connection, table: Table, schema: str, write: Write, /) -> Result: ...
def table_add_files(
    connection: Connection, table: Table, schema: str, files: tuple[DataFile, ...], write: Write, /
) -> Result: ...
def table_alter(
    connection: Connection,
    table: Table,
    name: str | None,
    description: str | None,
    add_columns: str | None,
    column: str | None,
    column_metadata: Pairs,
    write: Write,
    /,
) -> Result: ...
def file_stat(connection: Connection, table: Table, path: str, /) -> FileInfo | None: ...
def file_list(
    connection: Connection, table: Table, folder: str, recursive: bool, /
) -> list[FileInfo]: ...
def file_read(
    connection: Connection, table: Table, path: str, offset: int, size: int, /
) -> bytes: ...
def file_put(connection: Connection, table: Table, path: str, data: bytes, /) -> None: ...
def file_remove(connection: Connection, table: Table, path: str, /) -> None: ...
def snapshot_version(snapshot: Snapshot, /) -> int: ...
def snapshot_json(snapshot: Snapshot, /) -> str: ...
def snapshot_app_version(
    connection: Connection, snapshot: Snapshot, app_id: str, /
) -> int | None: ...
def snapshot_scan(
    connection: Connection,
    snapshot: Snapshot,
    columns: Names,
    filter: str | None,
    parameters: tuple[Parameter, ...],
    /,
) -> Result: ...
def snapshot_files(
    connection: Connection,
    snapshot: Snapshot,
    columns: Names,
    filter: str | None,
    parameters: tuple[Parameter, ...],
    /,
) -> Result: ...
def snapshot_add_actions(
    connection: Connection, snapshot: Snapshot, flatten: bool, /
) -> Result: ...
def snapshot_history(connection: Connection, snapshot: Snapshot, limit: int, /) -> Result: ...
def snapshot_checkpoint(connection: Connection, snapshot: Snapshot, /) -> None: ...
def snapshot_deletions(connection: Connection, snapshot: Snapshot, /) -> Result: ...
def snapshot_compact_log(
    connection: Connection, snapshot: Snapshot, first: int, last: int, /
) -> None: ...
def feed_open(
    connection: Connection,
    table: Table,
    options: Pairs,
    position: str | None,
    sink: Table | None,
    name: str | None,
    /,
) -> Feed: ...
def feed_next(connection: Connection, feed: Feed, /) -> tuple[Result | None, str | None]: ...
def feed_step(
    connection: Connection, feed: Feed, function: Callable[[Result, str, int], None], /
) -> bool: ...
def feed_wait(connection: Connection, feed: Feed, millis: int, /) -> None: ...
def schema_read(schema: object, /) -> Described: ...
def schema_make(described: Described, /) -> object: ...
def stream_schema(stream: object, /) -> object: ...
def stream_next(stream: object, /) -> object | None: ...
def array_share(array: object, child: int = -1, /) -> object: ...
def array_length(array: object, /) -> int: ...
def make_stream(
    make_schema: Callable[[], object], batches: Iterable[tuple[object | None, object]], /
) -> object: ...
def to_values(
    schema: object, batch: object, finisher_for: Callable[[str], Callable[[Any], Any] | None], /
) -> tuple[tuple[list[Any], ...], int, int]: ...
