"""Operations that take an executor, each checked against the same one in a single process."""

import json
import random
import shutil
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq

import lochan

FEATURES = {
    "plain": {},
    "rich": {
        "delta.enableDeletionVectors": "true",
        "delta.enableChangeDataFeed": "true",
        "delta.enableRowTracking": "true",
        "delta.columnMapping.mode": "name",
    },
    "feed": {"delta.enableChangeDataFeed": "true", "delta.enableRowTracking": "true"},
}


def rows(first, count):
    draw = random.Random(first)
    ids = range(first, first + count)
    return pa.table(
        {
            "id": pa.array(ids, pa.int64()),
            "day": [("a b", "c/d", None)[i % 3] for i in ids],
            "x": [draw.randrange(10_000) for _ in ids],
            "s": [f"{draw.getrandbits(64):x}" if i % 11 else None for i in ids],
            "at": [datetime(2024, 1, 1) + timedelta(hours=i) for i in ids],
        }
    )


def make_table(path, features="plain", partitioned=False, files=8, size=600):
    for i in range(files):
        lochan.write_deltalake(
            path,
            rows(i * size, size),
            mode="append",
            partition_by=["day"] if partitioned else None,
            configuration=None if i else FEATURES[features],
        )
    if features == "rich":
        lochan.DeltaTable(path).delete("id % 50 = 7")


def sql(text):
    return pa.table(lochan.sql(text)).to_pylist()


def state(path):
    """All that two tables with the same history must agree on."""
    table = lochan.DeltaTable(path)
    properties = table.metadata().configuration
    found = {"version": table.version(), "schema": str(pa.schema(table.schema()).types)}
    found["rows"] = sorted(map(repr, sql(f"SELECT * FROM delta.`{path}`")))
    if "delta.enableRowTracking" in properties:
        found["ids"] = sql(
            f"SELECT id, _metadata.row_id, _metadata.row_commit_version FROM delta.`{path}`"
            " ORDER BY id"
        )
    if "delta.enableChangeDataFeed" in properties:
        changes = f"SELECT * EXCEPT (_commit_timestamp) FROM table_changes('{path}', 0)"
        found["changes"] = sorted(map(repr, sql(changes)))
    assert table.verify(deep=True) == []
    return found


def strays(path):
    """The files in a table's folder that no commit names."""
    named = set()
    for commit in (path / "_delta_log").glob("*.json"):
        for line in commit.read_text().splitlines():
            ((kind, action),) = json.loads(line).items()
            if kind in ("add", "cdc"):
                named.add(action["path"].rpartition("/")[2])
                named.add((action.get("deletionVector") or {}).get("pathOrInlineDv"))
    files = [f for f in path.rglob("*") if f.is_file() and "_delta_log" not in f.parts]
    vectors = [f for f in files if f.suffix == ".bin"]
    extra = [f for f in files if f.suffix != ".bin" and f.name not in named]
    return extra + vectors[sum(len(name or "") == 20 for name in named) :]


def write_inputs(folder, kind, files=6):
    folder.mkdir()
    for i in range(files):
        part = rows(i * 300, 300)
        if kind == "parquet":
            (folder / f"n={i % 2}").mkdir(exist_ok=True)
            pq.write_table(part.drop(["s"] if i == 0 else []), folder / f"n={i % 2}/{i}.parquet")
            continue
        records = [{**row, "at": str(row["at"])} for row in part.to_pylist()]
        if i == files - 1:  # what only the last file shows
            records = [{**row, "x": row["x"] + 0.5, "late": True} for row in records]
        if kind == "json":
            lines = [json.dumps({**row, "nested": {"k": [row["id"]]}}) for row in records]
        else:
            lines = [",".join(records[0])]
            lines += [",".join("" if v is None else str(v) for v in r.values()) for r in records]
        (folder / f"{i}.{kind}").write_text("\n".join(lines) + "\n")


def _changes(change, **shape):
    def operation(path, executor):
        change(lochan.DeltaTable(path), executor)

    return lambda path: make_table(path, **shape), operation


def _clustered(path):
    make_table(path, "feed")
    lochan.sql(f"ALTER TABLE delta.`{path}` CLUSTER BY (x, s)")


def _loads(kind):
    return (
        lambda path: path.mkdir() or write_inputs(path / "_in", kind),
        lambda path, executor: lochan.load(
            path, path / "_in", partition_by="day", executor=executor
        ),
    )


def _compact(table, executor):
    table.optimize.compact(executor=executor)


def _z_order(table, executor):
    table.optimize.z_order(["x", "s"], target_size=20_000, executor=executor)


def _delete(table, executor):
    table.delete("x % 3 = 0 AND id > 700", executor=executor)


def _update(table, executor):
    table.update({"x": "x / 2", "day": "concat(day, '!')"}, predicate="x < 5000", executor=executor)


# Each makes a folder, and then works on it.
OPERATIONS = {
    "compact": _changes(_compact, partitioned=True),
    "compact rich": _changes(_compact, features="rich", partitioned=True),
    "zorder": _changes(_z_order),
    "zorder rich": _changes(_z_order, features="rich"),
    "zorder partitions": _changes(_z_order, partitioned=True),
    "cluster": (
        _clustered,
        lambda path, executor: lochan.DeltaTable(path).optimize.compact(
            target_size=20_000, executor=executor
        ),
    ),
    "delete": _changes(_delete, partitioned=True),
    "delete rich": _changes(_delete, features="rich"),
    "delete feed": _changes(_delete, features="feed"),
    "update": _changes(_update, partitioned=True),
    "update rich": _changes(_update, features="rich", partitioned=True),
    "load csv": _loads("csv"),
    "load json": _loads("json"),
    "load parquet": _loads("parquet"),
    "convert": (
        lambda path: write_inputs(path, "parquet"),
        lambda path, executor: lochan.convert_to_deltalake(path, executor=executor),
    ),
}


def check_operation(name, folder, executor):
    """Gives the table that the executor changed."""
    prepare, operation = OPERATIONS[name]
    alone, shared = folder / "alone", folder / "shared"
    prepare(alone)
    shutil.copytree(alone, shared)
    operation(alone, None)
    operation(shared, executor)
    found, expected = state(shared), state(alone)
    assert found == expected
    assert [f for f in strays(shared) if "_in" not in f.parts] == []
    return shared
