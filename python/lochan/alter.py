"""Changes to a table's definition."""

from __future__ import annotations

import json
from enum import Enum
from typing import TYPE_CHECKING, Any

from lochan import _checks, _native, _quoting
from lochan._handle import Outcome, Statement
from lochan.exceptions import InvalidArgumentError
from lochan.schema import Field, Schema
from lochan.transaction import CommitProperties, PostCommitHookProperties, _write_options

if TYPE_CHECKING:
    from lochan.table import DeltaTable


class TableFeatures(Enum):
    """The features that `TableAlterer.add_feature` takes. Each value is the protocol's name."""

    ColumnMapping = "columnMapping"
    DeletionVectors = "deletionVectors"
    TimestampWithoutTimezone = "timestampNtz"
    V2Checkpoint = "v2Checkpoint"
    AppendOnly = "appendOnly"
    Invariants = "invariants"
    CheckConstraints = "checkConstraints"
    ChangeDataFeed = "changeDataFeed"
    GeneratedColumns = "generatedColumns"
    IdentityColumns = "identityColumns"
    RowTracking = "rowTracking"
    DomainMetadata = "domainMetadata"
    IcebergCompatV1 = "icebergCompatV1"

    def __repr__(self) -> str:
        return str(self)


_READER_FEATURES = ("columnMapping", "deletionVectors", "timestampNtz", "v2Checkpoint")


def _check_keys(argument: str, is_strict: object, properties: _native.Pairs) -> None:
    """The library refuses an unknown key of Delta's either way."""
    for key, _ in properties if _checks.flag(argument, is_strict) else ():
        if not key.lower().startswith(("delta.", "lochan.")):
            raise InvalidArgumentError(
                f"{key!r} is no property that Delta has; {argument}=False allows your own"
            )


class TableAlterer:
    """Changes to a table's columns, constraints and properties. Each is one commit."""

    def __init__(self, table: DeltaTable) -> None:
        self.table = table

    def add_feature(
        self,
        feature: TableFeatures | list[TableFeatures],
        allow_protocol_versions_increase: bool = False,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Lists features in the protocol, which takes writer version 7 and for some reader 3."""
        write = _write_options(commit_properties, post_commithook_properties, None, args)
        features = feature if isinstance(feature, (list, tuple)) else [feature]
        names = [_checks.instance("feature", one, TableFeatures).value for one in features]
        protocol = self.table.protocol()
        reader = 3 if {*names} & {*_READER_FEATURES} else protocol.min_reader_version
        argument = "allow_protocol_versions_increase"
        if not _checks.flag(argument, allow_protocol_versions_increase) and (
            protocol[:2] != (reader, 7)
        ):
            raise InvalidArgumentError(
                f"that needs reader version {reader} and writer version 7: pass {argument}=True"
            )
        properties = [(f"delta.feature.{name}", "supported") for name in dict.fromkeys(names)]
        properties += [("delta.minReaderVersion", str(reader)), ("delta.minWriterVersion", "7")]
        self._alter(Statement(), f"SET TBLPROPERTIES {_quoting.properties(properties)}", write)

    def add_columns(
        self,
        fields: Field | list[Field],
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Adds columns. A struct that the table has already gets the fields that it lacks."""
        write = _write_options(commit_properties, post_commithook_properties, None, args)
        more = Schema(list(fields) if isinstance(fields, (list, tuple)) else [fields])
        self._amend(write, columns=more.to_json())

    def add_constraint(
        self,
        constraints: dict[str, str],
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Adds CHECK constraints, by name, if the rows that are there meet them."""
        hooks = post_commithook_properties
        write = _write_options(commit_properties, hooks, None, args, hooks_first=True)
        statement = Statement()
        checks = [
            f"CONSTRAINT {_quoting.quote(name)} CHECK ({statement.expression(name, text)})"
            for name, text in _checks.items("constraints", constraints)
        ]
        if not checks:
            raise InvalidArgumentError("constraints must not be empty")
        self._alter(statement, f"ADD {', '.join(checks)}", write)

    def drop_constraint(
        self,
        name: str,
        raise_if_not_exists: bool = True,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Drops a CHECK constraint."""
        hooks = post_commithook_properties
        write = _write_options(commit_properties, hooks, None, args, hooks_first=True)
        words = "" if _checks.flag("raise_if_not_exists", raise_if_not_exists) else " IF EXISTS"
        quoted = _quoting.quote(_checks.text("name", name))
        if words:  # the statement would commit all the same
            keys = self.table._version.place.load().action("metaData").get("configuration") or {}
            if f"delta.constraints.{name}".lower() not in map(str.lower, keys):
                return
        self._alter(Statement(), f"DROP CONSTRAINT{words} {quoted}", write)

    def drop_column_not_null(
        self,
        column_name: str,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Lets a column hold NULL."""
        write = _write_options(commit_properties, post_commithook_properties)
        quoted = _quoting.quote(_checks.text("column_name", column_name))
        self._alter(Statement(), f"ALTER COLUMN {quoted} DROP NOT NULL", write)

    def set_table_properties(
        self,
        properties: dict[str, str],
        raise_if_not_exists: bool = True,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Sets properties, and raises the protocol as far as they need.

        With `raise_if_not_exists`, a key that is not Delta's or ours is refused.
        """
        write = _write_options(commit_properties, post_commithook_properties, None, args)
        pairs = [
            (key, _checks.text(f"properties[{key!r}]", value))
            for key, value in _checks.items("properties", properties)
        ]
        if not pairs:
            raise InvalidArgumentError("properties must not be empty")
        _check_keys("raise_if_not_exists", raise_if_not_exists, tuple(pairs))
        self._alter(Statement(), f"SET TBLPROPERTIES {_quoting.properties(pairs)}", write)

    def set_table_name(
        self,
        name: str,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Sets the name in the table's metadata. A catalog's name for it stays."""
        write = _write_options(commit_properties, post_commithook_properties, None, args)
        if not _checks.text("name", name):
            raise InvalidArgumentError("name must not be empty")
        self._amend(write, name=name)

    def set_table_description(
        self,
        description: str,
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Sets the table's description."""
        write = _write_options(commit_properties, post_commithook_properties, None, args)
        self._amend(write, description=_checks.text("description", description))

    def set_column_metadata(
        self,
        column: str,
        metadata: dict[str, str],
        *args: Any,
        commit_properties: CommitProperties | None = None,
        post_commithook_properties: PostCommitHookProperties | None = None,
    ) -> None:
        """Sets entries of a column's metadata. Those that writers act on are refused."""
        write = _write_options(commit_properties, post_commithook_properties, None, args)
        entries = tuple(
            (key, json.dumps(_checks.text(f"metadata[{key!r}]", value)))
            for key, value in _checks.items("metadata", metadata)
        )
        self._amend(write, column=_checks.text("column", column), metadata=entries)

    def _alter(self, statement: Statement, action: str, write: _native.Write) -> None:
        self.table._change(
            statement, lambda name: f"ALTER TABLE {name} {action}", write, owes_to_rows=False
        )

    def _amend(
        self,
        write: _native.Write,
        name: str | None = None,
        description: str | None = None,
        columns: str | None = None,
        column: str | None = None,
        metadata: _native.Pairs = (),
    ) -> None:
        place, write = self.table._version.place, write | self.table._base(write)
        done = _native.table_alter(
            place.connect(), place.table, name, description, columns, column, metadata, write
        )
        self.table._move(Outcome(done))
