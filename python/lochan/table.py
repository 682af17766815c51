"""A Delta table, with the methods that `deltalake` has."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping
from datetime import datetime
from typing import Any, Literal

from lochan import _checks, _executors, _input, _native, _quoting
from lochan._arrow import SchemaExportable
from lochan._engine import limited_engine
from lochan._filters import FilterConjunctionType, FilterDNFType, FilterLiteralType, FilterType
from lochan._handle import Outcome, Place, Statement, Version, advising
from lochan._reading import DeltaTableConfig, Metadata, ProtocolVersions, TableReader, _at_time
from lochan.alter import TableAlterer, _check_keys
from lochan.exceptions import InvalidArgumentError
from lochan.merge import TableMerger, _assignment, _Merge
from lochan.optimize import TableOptimizer, _spill_limits
from lochan.properties import WriterProperties
from lochan.schema import Schema, _as_schema
from lochan.transaction import (
    AddAction,
    CommitProperties,
    PostCommitHookProperties,
    _add_files,
    _definition,
    _layout,
    _positional,
    _write_options,
)

__all__ = [
    "DeltaTable",
    "DeltaTableConfig",
    "FilterConjunctionType",
    "FilterDNFType",
    "FilterLiteralType",
    "FilterType",
    "Metadata",
    "ProtocolVersions",
    "TableAlterer",
    "TableMerger",
    "TableOptimizer",
]

_CATCH_UP = "Call update_incremental(), read again what the change rests on, and repeat it."


class DeltaTable(TableReader):
    """One version of a Delta table. It moves only when asked to, or when changed through.

    A change works on the latest version, and runs again if it loses to another writer. But once
    rows have been read through this object, or a version was asked for, the change may have been
    computed from them. Until the next read or update, it then raises `CommitFailedError` if another
    writer has touched since what it reads. To a thread that has read, other threads count too.

    Expressions mean what they mean in `deltalake`: "double quotes" name a column, and 7 / 2 is 3.
    """

    @classmethod
    def create(
        cls,
        table_uri: str | os.PathLike[str],
        schema: Schema | SchemaExportable,
        mode: Literal["error", "append", "overwrite", "ignore"] = "error",
        partition_by: list[str] | str | None = None,
        name: str | None = None,
        description: str | None = None,
        configuration: Mapping[str, str | None] | None = None,
        storage_options: dict[str, str] | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
        raise_if_key_not_exists: bool = True,
    ) -> DeltaTable:
        """Makes a table without rows.

        Args:
            mode: What to do if it exists. "overwrite" replaces all but its history, and "append"
                is an error like "error".
            raise_if_key_not_exists: Refuses a key of `configuration` that is not Delta's or ours.
        """
        commit, hooks, is_strict = _positional(
            args,
            commit_properties=(commit_properties, None),
            post_commithook_properties=(post_commithook_properties, None),
            raise_if_key_not_exists=(raise_if_key_not_exists, True),
        )
        write = _write_options(commit, hooks) | _definition(name, description, configuration)
        write |= _layout("error" if mode == "append" else mode, partition_by)
        _check_keys("raise_if_key_not_exists", is_strict, write["properties"])
        place = Place.of("table_uri", table_uri, storage_options)
        columns = _as_schema("schema", schema).to_json()
        _native.table_create(place.connect(), place.table, columns, write)
        return cls(table_uri, storage_options=storage_options)

    @property
    def alter(self) -> TableAlterer:
        """The changes to the table's columns, constraints and properties."""
        return TableAlterer(self)

    @property
    def optimize(self) -> TableOptimizer:
        """Compaction and Z-ordering."""
        return TableOptimizer(self)

    def delete(
        self,
        predicate: str | None = None,
        writer_properties: WriterProperties | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
        executor: object = None,
    ) -> dict[str, Any]:
        """Deletes the rows that pass the predicate, or all of them, and gives the metrics."""
        hooks = post_commithook_properties
        write = _write_options(commit_properties, hooks, writer_properties, args, hooks_first=True)
        write |= _executors.options(executor, self._version.place.storage)
        statement = Statement()
        where = statement.clause("WHERE", "predicate", predicate)
        return self._change(statement, lambda t: f"DELETE FROM {t}{where}", write).counts(
            num_added_files="numAddedFiles",
            num_removed_files="numRemovedFiles",
            num_deleted_rows="numDeletedRows",
            num_copied_rows="numCopiedRows",
            execution_time_ms="executionTimeMs",
            scan_time_ms="scanTimeMs",
            rewrite_time_ms="rewriteTimeMs",
        )

    def update(
        self,
        updates: dict[str, str] | None = None,
        new_values: dict[str, Any] | None = None,
        predicate: str | None = None,
        writer_properties: WriterProperties | None = None,
        error_on_type_mismatch: bool = True,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
        executor: object = None,
    ) -> dict[str, Any]:
        """Changes the rows that pass the predicate, or all of them, and gives the metrics.

        Args:
            updates: An expression for each column to set.
            new_values: Or a Python value for each.
            error_on_type_mismatch: If false, a value that does not fit its column is rounded where
                CAST would round it, and otherwise becomes NULL.
        """
        hooks = post_commithook_properties
        write = _write_options(commit_properties, hooks, writer_properties, args, hooks_first=True)
        write |= _executors.options(executor, self._version.place.storage)
        if (updates is None) == (new_values is None):
            raise InvalidArgumentError("give either updates or new_values")
        statement, schema = Statement(), self.schema()
        lenient = None if _checks.flag("error_on_type_mismatch", error_on_type_mismatch) else schema
        values = {
            key: statement.expression(f"updates[{key!r}]", text)
            for key, text in _checks.items("updates", updates)
        }
        for key, value in _checks.items("new_values", new_values):
            field = schema._find(_quoting.split_name("a key of new_values", key)[0])
            if isinstance(value, datetime) and field and field.type.type == "timestamp":
                value = value.astimezone()  # a naive one is local, as everywhere in Python
            values[key] = statement.value(f"new_values[{key!r}]", value)
        if not values:
            raise InvalidArgumentError("updates or new_values must name a column")
        changes = ", ".join(
            " = ".join(_assignment(_quoting.split_name("a column", key), value, lenient))
            for key, value in values.items()
        )
        where = statement.clause("WHERE", "predicate", predicate)
        return self._change(statement, lambda t: f"UPDATE {t} SET {changes}{where}", write).counts(
            num_added_files="numAddedFiles",
            num_removed_files="numRemovedFiles",
            num_updated_rows="numUpdatedRows",
            num_copied_rows="numCopiedRows",
            execution_time_ms="executionTimeMs",
            scan_time_ms="scanTimeMs",
        )

    def merge(
        self,
        source: _input.ArrowData,
        predicate: str,
        source_alias: str | None = None,
        target_alias: str | None = None,
        merge_schema: bool = False,
        error_on_type_mismatch: bool = True,
        writer_properties: WriterProperties | None = None,
        streamed_exec: bool = True,
        max_spill_size: int | None = None,
        max_temp_directory_size: int | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> TableMerger:
        """Begins a merge. Add its clauses to what this returns, and then `execute` it.

        Args:
            source: Arrow data, as `write_deltalake` takes it.
            predicate: When a row of the source matches a row of the table.
            source_alias: Default: "source".
            target_alias: Default: "target".
            merge_schema: Adds the source's columns that the clauses set and the table lacks.
            error_on_type_mismatch: As for `update`. If false, nanoseconds are cut too.
            streamed_exec: Either way the source is streamed, and its keys skip files.
            max_spill_size: The bytes of rows to hold in memory before more go to disk.
            max_temp_directory_size: The most bytes that those may take there, or else it fails.
        """
        hooks = post_commithook_properties
        write = _write_options(commit_properties, hooks, writer_properties, args, hooks_first=True)
        _checks.flag("streamed_exec", streamed_exec)
        merge = _Merge(Statement(), source, predicate, source_alias, target_alias)
        merge.evolves = _checks.flag("merge_schema", merge_schema)
        merge.is_lenient = not _checks.flag("error_on_type_mismatch", error_on_type_mismatch)
        return TableMerger(
            self, merge, write, _spill_limits(max_spill_size, max_temp_directory_size)
        )

    def restore(
        self,
        target: int | datetime | str,
        *,
        ignore_missing_files: bool = False,
        protocol_downgrade_allowed: bool = False,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> dict[str, Any]:
        """Commits the table as it was at a version, a datetime or an RFC 3339 time."""
        statement = Statement()
        options = _options(
            ignoreMissingFiles=_checks.flag("ignore_missing_files", ignore_missing_files),
            protocolDowngradeAllowed=_checks.flag(
                "protocol_downgrade_allowed", protocol_downgrade_allowed
            ),
        )
        text = f"TO {_as_of('target', target)}{options}"
        write = _write_options(commit_properties, post_commithook_properties)
        done = self._maintain(statement, lambda t: f"RESTORE TABLE {t} {text}", write)
        if done.commit is not None:  # it has undone whatever others did after its target
            if isinstance(target, (str, datetime)):
                target = self._version.place.load(_at_time("target", target, True)).number
            with self._readers.lock:
                self._readers.excuse(target + 1, done.commit)
        return done.counts(numRemovedFile="numRemovedFiles", numRestoredFile="numRestoredFiles")

    def vacuum(
        self,
        retention_hours: int | None = None,
        dry_run: bool = True,
        enforce_retention_duration: bool = True,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
        full: bool = False,
        keep_versions: list[int] | None = None,
    ) -> list[str]:
        """Deletes the files that no recent version needs, and gives their paths within the table.

        Args:
            retention_hours: How long a file stays after its removal. Default: the table's property,
                else a week.
            dry_run: Only lists them. This is the default.
            enforce_retention_duration: Refuses a retention shorter than the table's.
            full: Also deletes files that the log never named.
            keep_versions: Keeps the files of these versions too.
        """
        hooks, commit, full, keep_versions = _positional(
            args,
            post_commithook_properties=(post_commithook_properties, None),
            commit_properties=(commit_properties, None),
            full=(full, False),
            keep_versions=(keep_versions, None),
        )
        text = "FULL" if _checks.flag("full", full) else "LITE"
        if retention_hours is not None:
            text += f" RETAIN {_checks.integer('retention_hours', retention_hours, 0)} HOURS"
        text += " DRY RUN" if _checks.flag("dry_run", dry_run) else ""
        kept = [_checks.integer("each of keep_versions", v, 0) for v in keep_versions or ()]
        text += _options(
            listFiles=True,
            recordEmpty=False,
            retentionCheck=_checks.flag("enforce_retention_duration", enforce_retention_duration),
            keepVersions=",".join(map(str, kept)) or None,
        )
        write = _write_options(commit, hooks)
        done = self._maintain(Statement(), lambda t: f"VACUUM {t} {text}", write, not dry_run)
        return [path for (path,) in done.rows]

    def repair(
        self,
        dry_run: bool = False,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> dict[str, Any]:
        """Removes from the log the data files that are gone, or with `dry_run` only lists them."""
        hooks = post_commithook_properties
        write = _write_options(commit_properties, hooks, None, args, hooks_first=True)
        ending = " DRY RUN" if _checks.flag("dry_run", dry_run) else ""
        done = self._maintain(
            Statement(), lambda t: f"FSCK REPAIR TABLE {t}{ending}", write, not dry_run
        )
        return {"dry_run": bool(dry_run), "files_removed": [row[0] for row in done.rows]}

    def generate(self) -> None:
        """Writes `_symlink_format_manifest`, for engines that cannot read the log."""
        text = "GENERATE symlink_format_manifest FOR TABLE"
        self._maintain(Statement(), lambda t: f"{text} {t}", moves=False)

    def create_checkpoint(self) -> None:
        """Writes a checkpoint of this version."""
        _native.snapshot_checkpoint(self._connect(), self._version.snapshot)

    def compact_logs(self, starting_version: int, ending_version: int) -> None:
        """Writes one file that stands for these commits, both included."""
        first = _checks.integer("starting_version", starting_version, 0)
        last = _checks.integer("ending_version", ending_version, first)
        latest = self._version.place.load()
        _native.snapshot_compact_log(self._connect(), latest.snapshot, first, last)

    def cleanup_metadata(self) -> None:
        """Deletes the commits that have expired and that a checkpoint stands for."""
        self._maintain(Statement(), lambda t: f"VACUUM {t} LOG", moves=False)

    def create_write_transaction(
        self,
        actions: list[AddAction],
        mode: str,
        schema: Schema | SchemaExportable,
        partition_by: list[str] | str | None = None,
        partition_filters: FilterType | None = None,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Commits Parquet files that are in the table's folder already. They are not read.

        With the mode "overwrite", `partition_filters` chooses the partitions that they replace.
        """
        write = _write_options(commit_properties, post_commithook_properties, None, args)
        write |= _layout(mode, partition_by)
        where = self._version.predicate("partition_filters", partition_filters)
        write |= {"replace_where": where.text, "parameters": where.parameters}
        write |= self._base(write, is_blind=mode != "overwrite")
        self._move(Outcome(_add_files(self._version.place, schema, "actions", actions, write)))

    def clone(
        self,
        target: str | os.PathLike[str],
        *,
        shallow: bool = False,
        replace: bool = False,
        configuration: Mapping[str, str] | None = None,
    ) -> DeltaTable:
        """Makes a new table of this version, and gives it.

        Args:
            shallow: Shares the data files, instead of copying them.
            replace: Replaces a table that is there.
            configuration: Properties to set on top of this table's.
        """
        place, storage = self._version.place, dict(self._version.place.storage)
        text = "CREATE OR REPLACE" if _checks.flag("replace", replace) else "CREATE"
        text += f" TABLE {Place.of('target', target, storage).sql_name()}"
        text += " SHALLOW" if _checks.flag("shallow", shallow) else " DEEP"
        text += f" CLONE {place.sql_name()} VERSION AS OF {self.version()}"
        if properties := _checks.pairs("configuration", configuration):
            text += f" TBLPROPERTIES {_quoting.properties(properties)}"
        Statement().run(place, text)
        return type(self)(target, storage_options={k: v for k, v in storage.items() if v})

    def erase(self, predicate: str, *, dry_run: bool = False) -> dict[str, Any]:
        """Deletes rows so that no file of the table holds them, and gives what that took.

        It ends time travel to every earlier version. `dry_run` only says what would be done.
        """
        statement = Statement()
        ending = f"{statement.expression('predicate', predicate)} TRUNCATE HISTORY"
        ending += " DRY RUN" if _checks.flag("dry_run", dry_run) else ""
        start = self._version.place.load().number
        done = self._maintain(statement, lambda t: f"ERASE FROM {t} WHERE {ending}", moves=False)
        if not dry_run:  # it takes several commits
            latest = self._version.place.load()
            commits = latest.commits_since(start).items()
            own = {n for n, info in commits if info.get("operation") in ("ERASE", "OPTIMIZE")}
            self._pass_to(latest, own)
        return done.rows._dicts()[0]

    def verify(self, *, deep: bool = False, executor: object = None) -> list[dict[str, Any]]:
        """What is wrong with the log and its files; with `deep`, with what they hold too."""
        ending = " DEEP" if _checks.flag("deep", deep) else ""
        write = _executors.options(executor, self._version.place.storage)
        done = self._maintain(Statement(), lambda t: f"VERIFY TABLE {t}{ending}", write, False)
        return done.rows._dicts()

    def inspect(self) -> list[dict[str, Any]]:
        """Findings on the latest version's layout and log, with the statements worth running."""
        return self._maintain(
            Statement(), lambda t: f"INSPECT TABLE {t}", moves=False
        ).rows._dicts()

    def _guards(self, write: _native.Write) -> bool:
        """Whether a change must be made on this very version. To begin on a later one would be a
        kind of retry too."""
        return self._is_pinned or self._was_read or write.get("max_attempts") == 1

    def _base(self, write: _native.Write, is_blind: bool = False) -> _native.Write:
        guards = write.get("max_attempts") == 1 if is_blind else self._guards(write)
        (_, base), unseen = self._standing()
        return unseen.options(base) | {"base": base} if guards else {}

    def _pass_to(self, version: Version, own: Collection[int | None]) -> None:
        with self._readers.lock:
            if version.number <= self._version.number and version.is_of_table(self._version):
                for number in filter(None, own):  # another thread has moved it past them
                    self._readers.excuse(number, number)
                return
            if self._is_pinned or self._was_read:
                self._readers.pass_over(self._version, version, own)
            self._version = version

    def _move(self, outcome: Outcome) -> None:
        """To the very version that a change left."""
        if outcome.snapshot is not None:
            self._pass_to(Version(self._version.place, outcome.snapshot), (outcome.commit,))

    def _change(
        self,
        statement: Statement,
        text_for: Callable[[str], str],
        write: _native.Write,
        keeps_rows: bool = False,
        owes_to_rows: bool = True,
        threads: int = 0,
        limits: tuple[int, int] = (0, 0),
    ) -> Outcome:
        """Runs the statement that `text_for` makes of the table's name."""
        version, unseen = self._standing()
        if threads or any(limits):
            version = version.on(limited_engine(threads, *limits))
        name = version.place.sql_name()
        if not keeps_rows and self._guards(write):
            name = "lochan_target"
            statement.inputs[name] = version.snapshot
            if owes_to_rows:
                write = write | unseen.options(version.snapshot)
        with advising("lochan_target" in statement.inputs, _CATCH_UP):
            outcome = statement.run(version.place, text_for(name), write)
        if outcome.snapshot is not None:
            left = Version(version.place, outcome.snapshot).on(self._version.place.engine)
            self._pass_to(left, (outcome.commit,))
        return outcome

    def _maintain(
        self,
        statement: Statement,
        text_for: Callable[[str], str],
        write: _native.Write | None = None,
        moves: bool = True,
    ) -> Outcome:
        """The same for what owes nothing to any rows, and so always takes the latest version."""
        place = self._version.place
        outcome = statement.run(place, text_for(place.sql_name()), write)
        if moves:
            self._pass_to(place.load(), (outcome.commit,))
        return outcome


def _options(**values: object) -> str:
    given = [(key, str(value).lower()) for key, value in values.items() if value is not None]
    return f" OPTIONS {_quoting.properties(given)}"


def _as_of(name: str, target: object) -> str:
    if isinstance(target, (str, datetime)):
        return f"TIMESTAMP AS OF timestamp_micros({_at_time(name, target, True)[1]})"
    return f"VERSION AS OF {_checks.integer(name, target, 0)}"
