"""Delta-Spark's `delta.tables`, without the Spark session. Expressions are Spark SQL, as text."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Container, Mapping
from typing import Any
from warnings import warn

from lochan import _checks, _input, _native, _quoting, connection
from lochan._handle import SPARK, Statement, Version, advising
from lochan.exceptions import DeltaWarning, InvalidArgumentError, TableNotFoundError
from lochan.merge import BY_SOURCE, MATCHED, NOT_MATCHED, _given, _Merge
from lochan.result import Aliased, Result

__all__ = ["DeltaMergeBuilder", "DeltaOptimizeBuilder", "DeltaTable"]

_UPKEEP = ("OPTIMIZE", "VACUUM START", "VACUUM END")
_OVERWRITES = (
    "another writer has changed the table since toDF(), and this change may overwrite that; "
    "if it was computed from those rows, call toDF() again first"
)


def _session_and(name: str, first: Any, second: Any) -> tuple[connection.Connection, Any]:
    """Spark's methods take the session first. Here it is a connection, None, or left out."""
    if second is None and not isinstance(first, connection.Connection):
        first, second = None, first
    if second is None:
        raise TypeError(f"{name} is missing")
    if first is None:
        return connection._default_connection(), second
    return _checks.instance("the session", first, connection.Connection), second


def _keeps_rows(read: Version, latest: Version, own: Container[int | None] = ()) -> bool:
    """Whether other writers have left the rows of the earlier version as they were."""
    infos = latest.commits_since(read.number)
    return len(infos) == max(latest.number - read.number, 0) and all(
        number in own or info.get("isBlindAppend") or info.get("operation") in _UPKEEP
        for number, info in infos.items()
    )


class _Reading:
    """The last `toDF` of a table or its aliases."""

    def __init__(self) -> None:
        self.start(None)

    def start(self, version: Version | None) -> None:
        self.version = version  # up to which no other writer has changed those rows
        self.own: set[int | None] = set()  # what the changes since have committed

    def guard(self, sets_values: bool) -> Version | None:
        """The version that a change must work on, or None for the latest."""
        read = self.version
        if read is None or (self.own and not sets_values):
            return None
        latest = read.place.load()
        is_current = _keeps_rows(read, latest, self.own)
        if not self.own:
            return latest if is_current else read
        if not is_current:
            warn(_OVERWRITES, DeltaWarning, stacklevel=4)
        self.version, self.own = latest if is_current else None, {None}
        return None


class DeltaTable:
    """A table, always at its latest version.

    The first change after `toDF` may have been computed from those rows. So if another writer has
    changed them since, it works on their version, and a conflict raises an error. A later update
    or merge only warns: call `toDF` before each one that is computed from it.
    """

    def __init__(self, session: connection.Connection, name: str) -> None:
        """Use `forPath` or `forName` to make one."""
        self._session, self._name = session, name
        self._alias: str | None = None
        self._read = _Reading()  # shared with its aliases
        self._run(f"DESCRIBE TABLE {name}").close()

    @classmethod
    def forPath(
        cls,
        session: connection.Connection | str | os.PathLike[str] | None = None,
        path: str | os.PathLike[str] | None = None,
    ) -> DeltaTable:
        """The table at a path or URL: `forPath(path)`, or `forPath(connection, path)`."""
        on, given = _session_and("path", session, path)
        return cls(
            on, _quoting.dotted(("delta", on._place(_checks.location("path", given)).location))
        )

    @classmethod
    def forName(
        cls, session: connection.Connection | str | None = None, tableOrViewName: str | None = None
    ) -> DeltaTable:
        """A table of the warehouse: `forName(name)`, or `forName(connection, name)`."""
        on, given = _session_and("tableOrViewName", session, tableOrViewName)
        return cls(on, _quoting.dotted(_quoting.split_name("tableOrViewName", given)))

    @classmethod
    def isDeltaTable(
        cls,
        session: connection.Connection | str | os.PathLike[str] | None = None,
        identifier: str | os.PathLike[str] | None = None,
    ) -> bool:
        """Whether there is a Delta table at a path or URL."""
        try:
            cls.forPath(session, identifier)
        except TableNotFoundError:
            return False
        return True

    def alias(self, aliasName: str) -> DeltaTable:
        """The same table, under a name for expressions to use."""
        aliased = copy.copy(self)
        aliased._alias = _checks.text("aliasName", aliasName)
        return aliased

    def toDF(self) -> Result:
        """The rows."""
        if self._session.in_transaction:  # which guards what it reads itself
            return self._run(f"SELECT * FROM {self._name}")
        version = self._session._place(self._location()).load()
        self._read.start(version)
        statement = Statement()
        statement.inputs["t"] = version.snapshot
        return self._run("SELECT * FROM t", statement)

    def delete(self, condition: str | None = None) -> None:
        """Deletes the rows that meet the condition, or all of them."""
        statement = Statement(SPARK)
        ending = self._as() + statement.clause("WHERE", "condition", condition)
        self._change(statement, lambda name: f"DELETE FROM {name}{ending}", sets_values=False)

    def update(self, condition: str | None = None, set: Mapping[str, str] | None = None) -> None:
        """Sets columns to expressions, in the rows that meet the condition or in all of them."""
        statement = Statement(SPARK)
        changes = [
            f"{_quoting.dotted(_quoting.split_name('a key of set', key))} = "
            + statement.expression(f"set[{key!r}]", text)
            for key, text in _checks.items("set", set)
        ]
        if not changes:
            raise InvalidArgumentError("set must name a column")
        where = statement.clause("WHERE", "condition", condition)
        ending = f"{self._as()} SET {', '.join(changes)}{where}"
        self._change(statement, lambda name: f"UPDATE {name}{ending}")

    def merge(
        self,
        source: _input.ArrowData | Aliased | DeltaTable,
        condition: str,
        sourceAlias: str | None = None,
    ) -> DeltaMergeBuilder:
        """Begins a merge. Add its clauses to what this returns, and then `execute` it.

        The source is Arrow data, a result or a table. It goes by its own alias or `sourceAlias`,
        or else by "source", and this table by its alias or "target".
        """
        rows: object = source
        if isinstance(source, DeltaTable):
            rows, sourceAlias = source.toDF(), sourceAlias or source._alias
        elif isinstance(source, Aliased):
            rows, sourceAlias = source.rows, sourceAlias or source.name
        _checks.text("condition", condition)
        return DeltaMergeBuilder(
            self, _Merge(Statement(SPARK), rows, condition, sourceAlias, self._alias)
        )

    def history(self, limit: int | None = None) -> Result:
        """The commits, newest first."""
        ending = "" if limit is None else f" LIMIT {_checks.integer('limit', limit, 0)}"
        return self._run(f"DESCRIBE HISTORY {self._name}{ending}")

    def detail(self) -> Result:
        """One row about the table: its location, size, properties and protocol."""
        return self._run(f"DESCRIBE DETAIL {self._name}")

    def vacuum(self, retentionHours: float | None = None) -> Result:
        """Deletes the files that no version within the retention needs."""
        hours = retentionHours
        if hours is not None and (isinstance(hours, bool) or not isinstance(hours, (int, float))):
            raise _checks.wrong_type("retentionHours", "a number", hours)
        ending = "" if hours is None else f" RETAIN {hours:f} HOURS"
        return self._run(f"VACUUM {self._name}{ending}")

    def optimize(self) -> DeltaOptimizeBuilder:
        """Begins a compaction or a Z-ordering."""
        return DeltaOptimizeBuilder(self)

    def restoreToVersion(self, version: int) -> Result:
        """Commits the table as it was at a version."""
        return self._restore(f"VERSION AS OF {_checks.integer('version', version, 0)}")

    def restoreToTimestamp(self, timestamp: str) -> Result:
        """Commits the table as it was at a time, such as "2026-01-31 12:00:00"."""
        text = _quoting.literal(_checks.text("timestamp", timestamp))
        return self._restore(f"TIMESTAMP AS OF {text}")

    def generate(self, mode: str) -> None:
        """Writes a manifest. The only mode is "symlink_format_manifest"."""
        _checks.choice("mode", _checks.text("mode", mode).lower(), ("symlink_format_manifest",))
        self._run(f"GENERATE {mode} FOR TABLE {self._name}")

    def __repr__(self) -> str:
        return f"<lochan.tables.DeltaTable {self._name}{self._as()}>"

    def _as(self) -> str:
        return "" if self._alias is None else f" AS {_quoting.quote(self._alias)}"

    def _location(self) -> str:
        parts = _quoting.split_name("the name", self._name)
        return parts[1] if parts[0] == "delta" and "/" in parts[-1] else ".".join(parts)

    def _run(self, text: str, statement: Statement | None = None) -> Result:
        return self._session._run(text, statement or Statement())

    def _restore(self, target: str) -> Result:
        self._read.start(None)
        return self._run(f"RESTORE TABLE {self._name} TO {target}")

    def _change(
        self, statement: Statement, text_for: Callable[[str], str], sets_values: bool = True
    ) -> Result:
        name = self._name
        if self._session.in_transaction:  # which guards what it reads itself
            self._read.start(None)
        elif base := self._read.guard(sets_values):
            name = "lochan_target"
            statement.inputs[name] = base.snapshot
        with advising(name != self._name, "The rows of toDF() are stale: call it again first."):
            done = self._run(text_for(name), statement)
        if self._read.version:
            self._read.own.add(_native.result_commit(done._open_handle()))
        return done


class DeltaMergeBuilder:
    """A merge in the making. Of the clauses of one kind, the first that applies is taken."""

    def __init__(self, target: DeltaTable, merge: _Merge) -> None:
        """Use `DeltaTable.merge` to make one."""
        self._target, self._merge = target, merge

    def whenMatchedUpdate(
        self, condition: str | None = None, set: Mapping[str, str] | None = None
    ) -> DeltaMergeBuilder:
        """Sets columns of a matched row."""
        return self._add(MATCHED, "UPDATE", condition, _given(set, "set"))

    def whenMatchedUpdateAll(self, condition: str | None = None) -> DeltaMergeBuilder:
        """Sets every column of a matched row to the source's."""
        return self._add(MATCHED, "UPDATE", condition)

    def whenMatchedDelete(self, condition: str | None = None) -> DeltaMergeBuilder:
        """Deletes a matched row."""
        return self._add(MATCHED, "DELETE", condition)

    def whenNotMatchedInsert(
        self, condition: str | None = None, values: Mapping[str, str] | None = None
    ) -> DeltaMergeBuilder:
        """Inserts a row for a source row that matches none."""
        return self._add(NOT_MATCHED, "INSERT", condition, _given(values, "values"))

    def whenNotMatchedInsertAll(self, condition: str | None = None) -> DeltaMergeBuilder:
        """Inserts a source row that matches none."""
        return self._add(NOT_MATCHED, "INSERT", condition)

    def whenNotMatchedBySourceUpdate(
        self, condition: str | None = None, set: Mapping[str, str] | None = None
    ) -> DeltaMergeBuilder:
        """Sets columns of a row that no source row matches."""
        return self._add(BY_SOURCE, "UPDATE", condition, _given(set, "set"))

    def whenNotMatchedBySourceDelete(self, condition: str | None = None) -> DeltaMergeBuilder:
        """Deletes a row that no source row matches."""
        return self._add(BY_SOURCE, "DELETE", condition)

    def withSchemaEvolution(self) -> DeltaMergeBuilder:
        """Adds the source's columns that the clauses set and the table lacks."""
        self._merge.evolves = True
        return self

    def execute(self) -> Result:
        """Runs the merge in one commit, and gives the numbers of rows that it changed."""
        merge = self._merge
        text = merge.text(None)
        return self._target._change(merge.statement, lambda name: f"{merge.head(name)} {text}")

    def _add(
        self, when: str, action: str, condition: str | None, values: Mapping[str, str] | None = None
    ) -> DeltaMergeBuilder:
        self._merge.add(when, action, _checks.optional_text("condition", condition), values)
        return self


class DeltaOptimizeBuilder:
    """A compaction or a Z-ordering in the making."""

    def __init__(self, target: DeltaTable) -> None:
        """Use `DeltaTable.optimize` to make one."""
        self._target, self._statement = target, Statement(SPARK)
        self._filters: list[str] = []

    def where(self, partitionFilter: str) -> DeltaOptimizeBuilder:
        """Keeps to the partitions that pass a filter."""
        self._filters.append(self._statement.expression("partitionFilter", partitionFilter))
        return self

    def executeCompaction(self) -> Result:
        """Packs small files together, and gives the metrics."""
        return self._execute("")

    def executeZOrderBy(self, *cols: str | list[str] | tuple[str, ...]) -> Result:
        """Orders the rows so that a filter on any of these columns skips files."""
        names = cols[0] if len(cols) == 1 and not isinstance(cols[0], str) else cols
        keys = [_quoting.dotted(_quoting.split_name("each of cols", name)) for name in names]
        if not keys:
            raise InvalidArgumentError("cols must name at least one column")
        return self._execute(f" ZORDER BY ({', '.join(keys)})")

    def _execute(self, order: str) -> Result:
        where = f" WHERE {' AND '.join(self._filters)}" if self._filters else ""
        return self._target._run(f"OPTIMIZE {self._target._name}{where}{order}", self._statement)
