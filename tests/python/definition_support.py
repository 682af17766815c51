"""A table to run statements on, and its log as plain values."""

import json

import lochan
from write_support import actions, read, refused


class Table:
    """In its statements, {t} stands for its name."""

    def __init__(self, path):
        self.path = path
        self.connection = lochan.connect(warehouse=str(path.parent / "warehouse"))

    def __call__(self, *statements):
        """The rows of the last statement."""
        for statement in statements:
            rows = self.connection.sql(statement.replace("{t}", f"delta.`{self.path}`")).fetchall()
        return rows

    def refuses(self, statement, error_class, *words):
        with refused(self.path, error_class, *words):
            self(statement)

    def rows(self):
        return sorted(self("SELECT * FROM {t}"), key=repr)

    def peer_rows(self):
        """As deltalake reads them."""
        table = read(self.path).select([field["name"] for field in self.fields()])
        return sorted((tuple(row.values()) for row in table.to_pylist()), key=repr)

    @property
    def version(self):
        return max(
            int(file.name[:20]) for file in self.path.glob("_delta_log/" + "?" * 20 + ".json")
        )

    def actions(self, kind):
        return actions(self.path, self.version, kind)

    def latest(self, kind):
        versions = range(self.version, -1, -1)
        return next(action for version in versions for action in actions(self.path, version, kind))

    def fields(self):
        return json.loads(self.latest("metaData")["schemaString"])["fields"]

    def field(self, name):
        return next(field for field in self.fields() if field["name"] == name)

    def properties(self):
        return self.latest("metaData")["configuration"]

    def protocol(self):
        protocol = self.latest("protocol")
        features = sorted(protocol.get("writerFeatures", []))
        return protocol["minReaderVersion"], protocol["minWriterVersion"], *features

    def operation(self):
        (info,) = self.actions("commitInfo")
        return info["operation"], info["operationParameters"]

    def metrics(self, *names):
        (info,) = self.actions("commitInfo")
        return [int(info["operationMetrics"][name]) for name in names]

    def changes(self):
        """The change feed of the last commit."""
        columns = "* EXCEPT (_commit_version, _commit_timestamp)"
        return sorted(self(f"SELECT {columns} FROM table_changes('{self.path}', {self.version})"))
