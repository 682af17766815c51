"""Spark SQL."""

from __future__ import annotations

import os
from _thread import RLock, _local
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TypeAlias

from lochan import _checks, _executors, _input, _native, _options, _values
from lochan._engine import default_engine
from lochan._handle import Place, Statement
from lochan.exceptions import InvalidArgumentError
from lochan.result import Result
from lochan.table import DeltaTable

Tables: TypeAlias = Mapping[str, _input.ArrowData | DeltaTable]


class Connection:
    """Settings and temporary views, on an engine. Threads that share one take turns."""

    def __init__(
        self, engine: _native.Engine, warehouse: str | None = None, storage: _native.Pairs = ()
    ) -> None:
        """Use `connect` to make one."""
        self._engine: _native.Engine | None = engine
        self._handle: _native.Connection | None = _native.connection_open(
            engine, warehouse, storage, True
        )
        self._storage = storage
        self._lock = RLock()
        self._is_running = False

    def sql(
        self,
        query: str,
        params: Mapping[str, object] | None = None,
        tables: Tables | None = None,
        *,
        executor: object = None,
    ) -> Result:
        """Runs Spark SQL statements in order, and gives the last one's result.

        Args:
            query: Statements, separated by semicolons. Outside BEGIN, each commits by itself.
            params: The value of each `:name`.
            tables: Arrow data and `DeltaTable`s, by the names that this call knows them by.
            executor: A SparkSession or a `concurrent.futures.Executor` that does the work of
                OPTIMIZE, REORG, DELETE, UPDATE, CONVERT or VERIFY.
        """
        statement = Statement()
        statement.parameters += (
            (name, *_values.parameter(f"params[{name!r}]", value))
            for name, value in _checks.items("params", params)
        )
        engine, given = self._open()[0], []
        write = _executors.options(executor, self._storage)
        for name, data in _checks.items("tables", tables):
            if isinstance(data, DeltaTable):
                version, missed = data._standing()
                given.append((data, version))
                statement.inputs[name] = base = version.on(engine).snapshot
                if unseen := missed.options(base):
                    write["unseen"] = write.get("unseen", ()) + unseen["unseen"]
                data._was_read = True
            else:
                statement.inputs[name] = _input.to_relation(f"tables[{name!r}]", data)
                if _input.can_be_read_again(data):
                    statement.in_memory.add(name)
        with self._turn() as handle:
            done = statement.start(handle, _checks.text("query", query), write or None)
        if given and _native.result_snapshot(done) is None:  # it was a query
            for table, version in given:
                table._has_read(version)
        return Result(done)

    @property
    def in_transaction(self) -> bool:
        """Whether BEGIN has run, and neither COMMIT nor ROLLBACK since."""
        with self._lock:
            return self._handle is not None and _native.connection_in_transaction(self._handle)

    def interrupt(self) -> None:
        """Cancels the running statement and the open results, from any thread."""
        if (handle := self._handle) is not None:
            _native.connection_interrupt(handle)

    def close(self) -> None:
        """Frees the connection. Its results stay valid."""
        with self._lock:
            self._handle = self._engine = None

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _open(self) -> tuple[_native.Engine, _native.Connection]:
        engine, handle = self._engine, self._handle
        if engine is None or handle is None:
            raise InvalidArgumentError("the connection is closed")
        return engine, handle

    def _place(self, name: str) -> Place:
        with self._lock:
            engine, handle = self._open()
            return Place(engine, self._storage, _native.table_open(handle, os.fsencode(name)))

    def _run(self, text: str, statement: Statement) -> Result:
        with self._turn() as handle:
            return Result(statement.start(handle, text))

    @contextmanager
    def _turn(self) -> Iterator[_native.Connection]:
        with self._lock:
            if self._is_running:
                raise InvalidArgumentError("a statement's input cannot use the same connection")
            handle = self._open()[1]
            cuts = _options.current().truncate_nanoseconds and not _options.cuts_nanoseconds(handle)
            try:
                self._is_running = True
                if cuts:
                    _options.cut_nanoseconds(handle, True)
                yield handle
            finally:
                self._is_running = False
                if cuts:
                    _options.cut_nanoseconds(handle, False)


def _bytes_of(name: str, limit: int | str | None) -> int:
    if not isinstance(limit, str):
        return _checks.count_or_default(name, limit)
    size = _native.parse_size(_checks.text(name, limit))
    if not size:
        raise InvalidArgumentError(f'{name} must be a size such as "2GB", not {limit!r}')
    return size


def connect(
    warehouse: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    memory_limit: int | str | None = None,
    storage_options: Mapping[str, str] | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
    cache_limit: int | str | None = None,
) -> Connection:
    """Opens a connection with an engine of its own.

    Args:
        warehouse: Where named tables live. Default: $LOCHAN_WAREHOUSE, else ./lochan-warehouse.
        threads: Default: $LOCHAN_THREADS, else every core.
        memory_limit: Bytes, or a size such as "2GB". Default: $LOCHAN_MEMORY_LIMIT, else half of
            the machine's memory.
        storage_options: Endpoints and credentials of object stores.
        cache_dir: Keeps what is read from those; "" for no cache. Default: $LOCHAN_CACHE_DIR.
        cache_limit: Of that folder. Default: $LOCHAN_CACHE_LIMIT, else 10GB.
    """
    location = None if warehouse is None else _checks.location("warehouse", warehouse)
    folder = None if cache_dir is None else ""
    if cache_dir:
        folder = _checks.location("cache_dir", cache_dir)
    engine = _native.engine_open(
        _checks.count_or_default("threads", threads),
        _bytes_of("memory_limit", memory_limit),
        0,
        folder,
        _bytes_of("cache_limit", cache_limit),
    )
    return Connection(engine, location, _checks.pairs("storage_options", storage_options))


_thread_state = _local()


def _default_connection() -> Connection:
    engine = default_engine()
    connection: Connection | None = getattr(_thread_state, "connection", None)
    if connection is None or connection._engine is not engine:
        connection = _thread_state.connection = Connection(engine)
    # A generator that feeds a statement may run SQL itself.
    return Connection(engine) if connection._is_running else connection


def sql(
    query: str,
    params: Mapping[str, object] | None = None,
    tables: Tables | None = None,
    *,
    executor: object = None,
) -> Result:
    """As `Connection.sql`, on the default engine. Each thread keeps its own settings and views."""
    return _default_connection().sql(query, params, tables, executor=executor)
