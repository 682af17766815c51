"""MERGE, clause by clause."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from lochan import _checks, _input, _native, _options
from lochan._handle import Statement
from lochan._quoting import dotted, quote, split_name
from lochan.exceptions import InvalidArgumentError
from lochan.schema import DataType, PrimitiveType, Schema, StructType

if TYPE_CHECKING:
    from lochan.table import DeltaTable

MATCHED, NOT_MATCHED, BY_SOURCE = "MATCHED", "NOT MATCHED", "NOT MATCHED BY SOURCE"


def _assignment(path: list[str], value: str, lenient: Schema | None) -> tuple[str, str]:
    """Both sides. Given the table's schema, a value that does not fit is rounded or made NULL."""
    kind: DataType | None = lenient
    for name in path:
        field = kind._find(name) if isinstance(kind, StructType) else None
        kind = field.type if field else None
    # A cast would pair the fields of structs by position, and write text in Spark's way.
    if isinstance(kind, PrimitiveType) and kind.type != "string":
        value = f"try_cast({value} AS {kind._sql()})"
    return dotted(path), value


class _Clause(NamedTuple):
    when: str
    action: str
    condition: str
    values: list[tuple[list[str], str]] | None  # None stands for every column of the source
    left_out: tuple[str, ...] = ()


class _Merge:
    """The statement, for either kind of builder."""

    def __init__(
        self,
        statement: Statement,
        source: object,
        condition: object,
        source_alias: str | None,
        target_alias: str | None,
    ) -> None:
        self.statement = statement
        self.evolves = self.is_lenient = False
        self._source = _checks.optional_text("source_alias", source_alias) or "source"
        self._target = _checks.optional_text("target_alias", target_alias) or "target"
        self._condition = statement.expression("predicate", condition)
        self._clauses: list[_Clause] = []
        self._stream: object | None = _input.to_relation("source", source)
        self._source_columns = _input.column_names(self._stream)

    def add(
        self,
        when: str,
        action: str,
        condition: object,
        values: Mapping[str, str] | None = None,
        left_out: object = None,
    ) -> None:
        pairs = [
            (split_name("a column", key), self.statement.expression(f"the value of {key!r}", text))
            for key, text in _checks.items("updates", values)
        ]
        test = self.statement.clause("AND", "predicate", condition)
        skipped = tuple(name.lower() for name in _checks.names("except_cols", left_out) or ())
        self._clauses.append(_Clause(when, action, test, pairs or None, skipped))

    def text(self, schema: Schema | None) -> str:
        """All that follows the table's name: by the rules of `deltalake` if given the table's
        schema, else by Spark's. This takes the source, so it can be done once."""
        if not self._clauses:
            raise InvalidArgumentError("a merge needs a clause, such as when_matched_update_all")
        if self._stream is None:
            raise InvalidArgumentError("the merge has been executed, and its source read")
        text = f"AS {quote(self._target)} USING lochan_source AS {quote(self._source)}"
        text += f" ON {self._condition}"
        for when in (MATCHED, NOT_MATCHED, BY_SOURCE):
            for clause in (clause for clause in self._clauses if clause.when == when):
                text += f" WHEN {when}{clause.condition} THEN {self._action(clause, schema)}"
                if not clause.condition and schema:
                    break  # deltalake allows clauses that no row can reach
        self.statement.inputs["lochan_source"], self._stream = self._stream, None
        return text

    def head(self, table: str) -> str:
        return f"MERGE{' WITH SCHEMA EVOLUTION' if self.evolves else ''} INTO {table}"

    def _action(self, clause: _Clause, schema: Schema | None) -> str:
        if clause.action == "DELETE":
            return "DELETE"
        given = clause.values or (schema and self._every_column(clause, schema))
        if not given:
            return "INSERT *" if clause.action == "INSERT" else "UPDATE SET *"
        pairs = [
            _assignment(self._unqualified(path), value, schema if self.is_lenient else None)
            for path, value in given
        ]
        if clause.action == "UPDATE":
            return f"UPDATE SET {', '.join(map(' = '.join, pairs))}"
        columns, values = zip(*pairs)
        return f"INSERT ({', '.join(columns)}) VALUES ({', '.join(values)})"

    def _unqualified(self, path: list[str]) -> list[str]:
        return path[1:] if len(path) > 1 and path[0].lower() == self._target.lower() else path

    def _every_column(self, clause: _Clause, schema: Schema) -> list[tuple[list[str], str]]:
        """Unlike Spark's *, it lets the source lack columns."""
        known = {name.lower() for name in self._source_columns}
        for name in clause.left_out:
            if name not in known and not schema._find(name):
                raise InvalidArgumentError(f"except_cols names {name!r}, which is no column")
        values = [
            ([name], self.statement.expression(name, dotted((self._source, name))))
            for name in self._source_columns
            if name.lower() not in clause.left_out and (self.evolves or schema._find(name))
        ]
        if not values:
            raise InvalidArgumentError("the source has no column of the table's to set")
        return values


class TableMerger:
    """A merge in the making. Of the clauses of one kind, the first whose predicate holds is taken.

    `updates` has an expression for each column to set.
    """

    def __init__(
        self, table: DeltaTable, merge: _Merge, write: _native.Write, limits: tuple[int, int]
    ) -> None:
        """Use `DeltaTable.merge` to make one."""
        self._table, self._merge, self._write = table, merge, write
        self._limits = limits

    def when_matched_update(
        self, updates: dict[str, str], predicate: str | None = None
    ) -> TableMerger:
        """Sets columns of a matched row."""
        self._merge.add(MATCHED, "UPDATE", predicate, _given(updates))
        return self

    def when_matched_update_all(
        self, predicate: str | None = None, except_cols: list[str] | None = None
    ) -> TableMerger:
        """Sets each column of a matched row that the source has."""
        self._merge.add(MATCHED, "UPDATE", predicate, None, except_cols)
        return self

    def when_matched_delete(self, predicate: str | None = None) -> TableMerger:
        """Deletes a matched row."""
        self._merge.add(MATCHED, "DELETE", predicate)
        return self

    def when_not_matched_insert(
        self, updates: dict[str, str], predicate: str | None = None
    ) -> TableMerger:
        """Inserts a row for a source row that matches none."""
        self._merge.add(NOT_MATCHED, "INSERT", predicate, _given(updates))
        return self

    def when_not_matched_insert_all(
        self, predicate: str | None = None, except_cols: list[str] | None = None
    ) -> TableMerger:
        """Inserts a source row that matches none."""
        self._merge.add(NOT_MATCHED, "INSERT", predicate, None, except_cols)
        return self

    def when_not_matched_by_source_update(
        self, updates: dict[str, str], predicate: str | None = None
    ) -> TableMerger:
        """Sets columns of a row that no source row matches."""
        self._merge.add(BY_SOURCE, "UPDATE", predicate, _given(updates))
        return self

    def when_not_matched_by_source_delete(self, predicate: str | None = None) -> TableMerger:
        """Deletes a row that no source row matches."""
        self._merge.add(BY_SOURCE, "DELETE", predicate)
        return self

    def execute(self) -> dict[str, Any]:
        """Runs the merge in one commit, and gives its metrics."""
        merge, table = self._merge, self._table
        # The statement will work on the latest version, whose columns are the ones that count.
        version = table._version if table._guards(self._write) else table._version.place.load()
        text = merge.text(version.schema())
        with _options.options(truncate_nanoseconds=merge.is_lenient or None):
            done = table._change(
                merge.statement,
                lambda name: f"{merge.head(name)} {text}",
                self._write,
                limits=self._limits,
            )
        metrics = done.counts(
            num_source_rows="numSourceRows",
            num_target_rows_inserted="numTargetRowsInserted",
            num_target_rows_updated="numTargetRowsUpdated",
            num_target_rows_deleted="numTargetRowsDeleted",
            num_target_rows_copied="numTargetRowsCopied",
            num_output_rows="numOutputRows",
            num_target_files_scanned="numTargetFilesAfterSkipping",
            num_target_files_skipped_during_scan="numTargetFilesBeforeSkipping",
            num_target_files_added="numTargetFilesAdded",
            num_target_files_removed="numTargetFilesRemoved",
            execution_time_ms="executionTimeMs",
            scan_time_ms="scanTimeMs",
            rewrite_time_ms="rewriteTimeMs",
        )
        metrics["num_target_files_skipped_during_scan"] -= metrics["num_target_files_scanned"]
        return metrics


def _given(values: Mapping[str, str] | None, name: str = "updates") -> Mapping[str, str]:
    """So that none never passes for every column."""
    if not (pairs := _checks.items(name, values)):
        raise InvalidArgumentError(f"{name} must name a column")
    return dict(pairs)
