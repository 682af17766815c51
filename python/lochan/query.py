"""SQL in the dialect of `deltalake`."""

from __future__ import annotations

import re
from typing import Any

from lochan import _arrow, _checks, _native
from lochan._engine import default_engine
from lochan._handle import DELTALAKE, Version
from lochan.exceptions import NotSupportedError
from lochan.result import Result
from lochan.table import DeltaTable

__all__ = ["QueryBuilder"]

_FIRST_WORD = r"(?:[\s(]|--[^\n]*\n|/\*.*?\*/)*(\w*)"
# In `deltalake` these fail, or touch only the builder's memory. Here they would reach the disk.
_CHANGES = ("CREATE", "DROP", "ALTER", "INSERT", "UPDATE", "DELETE", "MERGE", "TRUNCATE", "COPY")


class QueryBuilder:
    """Queries over `DeltaTable`s, whose expressions mean what they mean in `deltalake`.

    `lochan.sql` speaks Spark SQL, and has many more functions.
    """

    def __init__(self) -> None:
        self._tables: dict[str, Version] = {}

    def register(self, table_name: str, delta_table: DeltaTable) -> QueryBuilder:
        """Names a table, at the version that it has now."""
        table = _checks.instance("delta_table", delta_table, DeltaTable)
        self._tables[_checks.text("table_name", table_name)] = table._reading()
        return self

    def execute(self, sql: str) -> Any:
        """Runs a query, and gives an Arrow `RecordBatchReader` over its rows."""
        start = re.match(_FIRST_WORD, _checks.text("sql", sql), re.DOTALL)
        if start and start[1].upper() in _CHANGES:
            raise NotSupportedError(
                f"QueryBuilder runs queries, not {start[1].upper()}: name a query with WITH, "
                "or change tables with lochan.sql"
            )
        engine = default_engine()
        inputs = tuple((name, table.on(engine).snapshot) for name, table in self._tables.items())
        connection = _native.connection_open(engine, None, (), True)
        rows = _native.sql(connection, sql, (), inputs, (), DELTALAKE)
        return _arrow.export_reader(Result(rows))
