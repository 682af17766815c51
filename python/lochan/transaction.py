"""What goes into a commit besides rows, and committing files that the caller wrote."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from lochan import _checks, _native
from lochan._arrow import SchemaExportable
from lochan._handle import Place
from lochan.exceptions import InvalidArgumentError
from lochan.properties import WriterProperties, _choice, _Record
from lochan.schema import Schema, _as_schema

__all__ = [
    "AddAction",
    "CommitProperties",
    "PostCommitHookProperties",
    "Transaction",
    "create_table_with_add_actions",
]

_MODES = ("error", "append", "overwrite", "ignore")
_SCHEMA_MODES = (None, "merge", "overwrite")  # in the order of lochan_schema_mode


class Transaction(_Record):
    """How far an application has got. A commit that the table already has this far is skipped."""

    def __init__(self, app_id: str, version: int, last_updated: int | None = None) -> None:
        self.app_id = _checks.text("app_id", app_id)
        self.version = _checks.integer("version", version, -(2**63))
        self.last_updated = last_updated
        """Milliseconds since 1970. Default: the time of the commit."""


class CommitProperties(_Record):
    """How one commit is made.

    Args:
        custom_metadata: More entries for the history.
        max_commit_retries: How often to try again after another writer. With 0, any commit since
            the version of the `DeltaTable` is a conflict.
        app_transactions: Recorded with the commit, which is skipped if the table has them all.
    """

    def __init__(
        self,
        custom_metadata: dict[str, str] | None = None,
        max_commit_retries: int | None = None,
        app_transactions: list[Transaction] | None = None,
    ) -> None:
        self.custom_metadata = custom_metadata
        self.max_commit_retries = max_commit_retries
        self.app_transactions = app_transactions

    def _options(self) -> _native.Write:
        entries = dict(_checks.items("custom_metadata", self.custom_metadata))
        note = _checks.optional_text("userMetadata", entries.pop("userMetadata", None))
        try:
            info = tuple((key, json.dumps(item, allow_nan=False)) for key, item in entries.items())
        except (TypeError, ValueError) as error:
            raise TypeError(f"custom_metadata must hold what JSON can: {error}") from None
        apps = (
            _checks.instance("each of app_transactions", app, Transaction)
            for app in self.app_transactions or ()
        )
        retries = self.max_commit_retries
        attempts = 0 if retries is None else _checks.integer("max_commit_retries", retries, 0) + 1
        return {
            "user_metadata": note,
            "commit_info": info,
            "max_attempts": min(attempts, 2**32 - 1),
            "app_versions": tuple(
                (app.app_id, app.version, _checks.integer("last_updated", app.last_updated or 0, 0))
                for app in apps
            ),
        }


class PostCommitHookProperties(_Record):
    """What follows a commit.

    Args:
        create_checkpoint: Whether to write a checkpoint if one is due.
        cleanup_expired_logs: Whether to delete expired commits then. Default: the table's property.
    """

    def __init__(
        self, create_checkpoint: bool = True, cleanup_expired_logs: bool | None = None
    ) -> None:
        self.create_checkpoint = create_checkpoint
        self.cleanup_expired_logs = cleanup_expired_logs

    def _options(self) -> _native.Write:
        return {
            "checkpoint": _choice("create_checkpoint", self.create_checkpoint),
            "clean_log": _choice("cleanup_expired_logs", self.cleanup_expired_logs),
        }


class AddAction(_Record):
    """A Parquet file that the caller wrote, as Delta's log describes one.

    `data_change=False` says that the commit only moves rows between files, so that streams and the
    change feed pass it by. The actions of one commit must agree on it.
    """

    def __init__(
        self,
        path: str,
        size: int,
        partition_values: Mapping[str, str | None],
        modification_time: int,
        data_change: bool,
        stats: str,
    ) -> None:
        self.path, self.size, self.partition_values = path, size, partition_values
        self.modification_time, self.data_change, self.stats = modification_time, data_change, stats

    def _file(self) -> _native.DataFile:
        values = _checks.items("partition_values", self.partition_values)
        return (
            _checks.text("path", self.path),
            _checks.integer("size", self.size, 0),
            _checks.integer("modification_time", self.modification_time, 0),
            tuple((key, _checks.optional_text("a partition value", item)) for key, item in values),
            _checks.optional_text("stats", self.stats or None),
        )


def _positional(args: tuple[Any, ...], **keywords: tuple[Any, Any]) -> list[Any]:
    """The value of each keyword argument, given with its default. `deltalake` still takes them in
    this order by position too."""
    if len(args) > len(keywords):
        raise TypeError(f"too many positional arguments: pass {', '.join(keywords)} by name")
    for name, (value, default) in list(keywords.items())[: len(args)]:
        if value is not default:
            raise TypeError(f"got multiple values for {name!r}")
    if args:
        from lochan._hooks import callers_level

        message = f"pass {', '.join(keywords)} by name, not by position"
        warnings.warn(message, DeprecationWarning, stacklevel=callers_level())
    return [*args, *(value for value, _ in list(keywords.values())[len(args) :])]


def _write_options(
    commit: CommitProperties | None,
    hooks: PostCommitHookProperties | None,
    files: WriterProperties | None = None,
    args: tuple[Any, ...] = (),
    hooks_first: bool = False,
) -> _native.Write:
    if hooks_first:
        hooks, commit = _positional(
            args, post_commithook_properties=(hooks, None), commit_properties=(commit, None)
        )
    else:
        commit, hooks = _positional(
            args, commit_properties=(commit, None), post_commithook_properties=(hooks, None)
        )
    write: _native.Write = {}
    if commit is not None:
        write |= _checks.instance("commit_properties", commit, CommitProperties)._options()
    if hooks is not None:
        name = "post_commithook_properties"
        write |= _checks.instance(name, hooks, PostCommitHookProperties)._options()
    if files is not None:
        write |= _checks.instance("writer_properties", files, WriterProperties)._options()
    return write


def _definition(
    name: str | None, description: str | None, configuration: Mapping[str, str | None] | None
) -> _native.Write:
    return {
        "name": _checks.optional_text("name", name),
        "description": _checks.optional_text("description", description),
        "properties": _checks.pairs("configuration", configuration),
    }


def _schema_mode(name: str | None) -> int:
    return _SCHEMA_MODES.index(_checks.choice("schema_mode", name, _SCHEMA_MODES))


def _layout(mode: str, partition_by: Iterable[str] | str | None) -> _native.Write:
    names = [partition_by] if isinstance(partition_by, str) else partition_by
    return {
        "mode": _checks.choice("mode", mode, _MODES),
        "partition_by": _checks.names("partition_by", names),
    }


def _add_files(
    place: Place,
    schema: Schema | SchemaExportable,
    name: str,
    actions: Iterable[AddAction],
    write: _native.Write,
) -> _native.Result:
    given = [_checks.instance(f"each of {name}", action, AddAction) for action in actions]
    changes = {_checks.flag("data_change", action.data_change) for action in given}
    if len(changes) > 1:
        raise InvalidArgumentError(f"all of {name} must have the same data_change")
    write["keeps_rows"] = False in changes
    files = tuple(action._file() for action in given)
    if len({file[0] for file in files}) < len(files):
        raise InvalidArgumentError(f"{name} names a file twice")
    if write["mode"] == "overwrite" and not write.get("replace_where"):
        write["schema_mode"] = _schema_mode("overwrite")
    columns = _as_schema("schema", schema).to_json()
    return _native.table_add_files(place.connect(), place.table, columns, files, write)


def create_table_with_add_actions(
    table_uri: str | os.PathLike[str],
    schema: Schema | SchemaExportable,
    add_actions: list[AddAction],
    mode: Literal["error", "append", "overwrite", "ignore"] = "error",
    partition_by: list[str] | str | None = None,
    name: str | None = None,
    description: str | None = None,
    configuration: Mapping[str, str | None] | None = None,
    storage_options: dict[str, str] | None = None,
    *args: Any,
    commit_properties: CommitProperties | None = None,
    post_commithook_properties: PostCommitHookProperties | None = None,
) -> None:
    """Makes a table of Parquet files that are in its folder already. They are not read."""
    write = _write_options(commit_properties, post_commithook_properties, None, args)
    write |= _layout(mode, partition_by) | _definition(name, description, configuration)
    place = Place.of("table_uri", table_uri, storage_options)
    _add_files(place, schema, "add_actions", add_actions, write)
