"""A table of accounts, and connections that work on it."""

import json

import pyarrow as pa

import lochan


class Accounts:
    """A table (id, balance, region). In statements, `{t}` stands for it."""

    def __init__(self, path, properties=None, partitioned=False, files=((1, 2), (3, 4))):
        self.path, self.name = path, f"delta.`{path}`"
        self.connection = lochan.connect(threads=2)
        pairs = ", ".join(f"'{key}' = '{value}'" for key, value in (properties or {}).items())
        self.sql(
            "CREATE TABLE {t} (id BIGINT, balance BIGINT, region INT) USING DELTA"
            + (" PARTITIONED BY (region)" if partitioned else "")
            + (f" TBLPROPERTIES ({pairs})" if pairs else "")
        )
        for region, ids in enumerate(files):
            self.sql("INSERT INTO {t} VALUES " + ", ".join(f"({i}, 100, {region})" for i in ids))

    def sql(self, statements, connection=None):
        """The last result, as sorted tuples."""
        result = (connection or self.connection).sql(statements.replace("{t}", self.name))
        return sorted(tuple(row.values()) for row in pa.table(result).to_pylist())

    def rival(self, statements):
        with lochan.connect(threads=1) as connection:
            return self.sql(statements, connection)

    def balances(self):
        """As another connection sees them."""
        return dict(self.rival("SELECT id, balance FROM {t}"))

    @property
    def version(self):
        return max(
            int(path.stem) for path in (self.path / "_delta_log").glob("[0-9]" * 20 + ".json")
        )

    def log(self, version, suffix="json"):
        text = (self.path / "_delta_log" / f"{version:020}.{suffix}").read_text()
        return [json.loads(line) for line in text.splitlines()]

    def stray_files(self):
        """Parquet files that no commit names."""
        named = {
            action[kind]["path"]
            for version in range(self.version + 1)
            for action in self.log(version)
            for kind in ("add", "cdc")
            if kind in action
        }
        found = {str(path.relative_to(self.path)) for path in self.path.rglob("*.parquet")}
        return {name for name in found - named if not name.startswith("_delta_log")}
