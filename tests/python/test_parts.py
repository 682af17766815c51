"""The calls behind the Spark data source, without Spark: reading by splits and writing in parts."""

import json
import shutil

import deltalake
import pyarrow as pa
import pytest

import lochan
from executor_support import strays
from lochan import _native
from lochan._engine import default_engine
from lochan.exceptions import DeltaError
from lochan.result import Result

RICH = (
    "TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'delta.enableDeletionVectors' = 'true', "
    "'delta.enableChangeDataFeed' = 'true', 'delta.enableRowTracking' = 'true')"
)


class Table:
    def __init__(self, path):
        self.path = path
        self.connection = _native.connection_open(default_engine(), None, (), True)
        self.handle = _native.table_open(self.connection, bytes(path))

    def sql(self, text):
        return lochan.sql(text.replace("@", f"delta.`{self.path}`")).fetchall()

    def rows(self):
        return self.sql("SELECT * FROM @ ORDER BY ALL")

    def plan(self, *parts, attempt=0, **write):
        schema = lochan.Schema.from_arrow(pa.table(parts[0]).schema).to_json()
        plan = _native.result_outcome(
            _native.parts_plan(self.connection, self.handle, schema, write)
        )
        streams = [pa.table(part).__arrow_c_stream__() for part in parts if plan]
        done = [_native.parts_write(self.connection, plan, rows, attempt) for rows in streams]
        return plan, tuple(map(_native.result_outcome, done))

    def commit(self, plan, outcomes, **write):
        done = _native.parts_commit(self.connection, self.handle, plan, outcomes, write)
        return _native.result_commit(done)

    def write(self, *parts, **write):
        return self.commit(*self.plan(*parts, **write))

    def scan(self, splits, where=None):
        scans = [_native.split_scan(self.connection, s, None, where, ()) for (s,) in splits]
        return sorted(row for scan in scans for row in Result(scan))


@pytest.fixture
def table(tmp_path):
    return Table(tmp_path / "t")


def failure(function, *arguments, **options):
    with pytest.raises(DeltaError) as caught:
        function(*arguments, **options)
    return caught.value.error_class


def test_splits_of_a_version(table):
    table.sql(f"CREATE TABLE @ (id BIGINT, p STRING, d DATE) PARTITIONED BY (p, d) {RICH}")
    table.sql(
        "INSERT INTO @ SELECT id, array('a b/%', 'é\"', 'c')[id % 3], DATE '2024-02-29' "
        "FROM range(99); DELETE FROM @ WHERE id % 10 = 0; ALTER TABLE @ RENAME COLUMN p TO q"
    )
    snapshot = _native.table_snapshot(table.connection, table.handle, (0, 0, False))

    def split(where, *cutting):
        return list(Result(_native.snapshot_split(table.connection, snapshot, where, (), cutting)))

    expected, some = table.rows(), "q = 'c' AND id > 50"
    cuts = [split(None, 1, 0), split(None, 100, 0), split(None, 1, 1), split(some, 100, 0)]
    assert list(map(len, cuts)) == [1, 3, 3, 1] and split("id < 0", 1, 0) == []
    shutil.rmtree(table.path / "_delta_log")
    assert table.scan(cuts[0]) == table.scan(cuts[1]) == expected
    assert table.scan(cuts[3], some) == [row for row in expected if row[1] == "c" and row[0] > 50]
    ((whole,),) = cuts[0]
    assert (
        failure(table.scan, [(whole.replace(b"task ", b"task 9", 1),)]) == "TASK_VERSION_MISMATCH"
    )
    assert failure(table.scan, [(whole[:-9],)]) == "MALFORMED_TASK"
    assert failure(_native.task_run, table.connection, whole, 0) == "MALFORMED_TASK"
    assert failure(table.commit, whole, ()) == "MALFORMED_TASK"


@pytest.mark.parametrize("options", [{"readChangeFeed": "true"}, {"skipChangeCommits": "true"}])
@pytest.mark.parametrize("start", [{}, {"startingVersion": "0"}])
def test_splits_of_a_stream(table, options, start):
    table.sql(f"CREATE TABLE @ PARTITIONED BY (p) {RICH} AS SELECT id, id % 2 p FROM range(20)")
    table.sql(
        "DELETE FROM @ WHERE id = 3; UPDATE @ SET id = -id WHERE id = 5; DELETE FROM @ WHERE p = 0;"
        "INSERT INTO @ VALUES (50, 7); RESTORE @ TO VERSION AS OF 1"
    )
    options = {**options, **start, "maxFilesPerTrigger": "3"}

    def feed():
        pairs = tuple(options.items())
        return _native.feed_open(table.connection, table.handle, pairs, None, None, None)

    planner, found = feed(), []
    while batch := _native.feed_pass(table.connection, planner)[0]:
        found.append(
            table.scan(Result(_native.feed_split(table.connection, feed(), batch, (9, 0))))
        )
    assert found == [sorted(b.rows) for b in lochan.read_stream(table.path, **options)] != []


def test_modes(table):
    a, b = {"id": [1, 2], "p": ["a", "b"]}, {"id": [3], "p": ["a"]}
    assert table.write(a, b, mode="error", partition_by=("p",)) == 0
    assert failure(table.plan, a, mode="error") == "DELTA_PATH_EXISTS"
    assert table.plan(a, mode="ignore") == (b"", ())
    assert failure(table.plan, {"other": [1]}) == "DELTA_METADATA_MISMATCH"
    table.write({"id": [4], "p": ["b"]}, mode="overwrite", replace_where="p = 'b'")
    table.write({"id": [0], "p": ["c"]}, mode="overwrite", replace_where="id < 2")
    assert table.rows() == [(0, "c"), (3, "a"), (4, "b")]
    outside = failure(table.plan, b, mode="overwrite", replace_where="p = 'b'")
    assert outside == "DELTA_REPLACE_WHERE_MISMATCH"
    _native.connection_set(table.connection, "spark.sql.sources.partitionOverwriteMode", "dynamic")
    table.write({"id": [5], "p": ["a"]}, {"id": [6], "p": ["d"]}, mode="overwrite")
    assert table.rows() == [(0, "c"), (4, "b"), (5, "a"), (6, "d")]
    _native.connection_set(table.connection, "spark.sql.sources.partitionOverwriteMode", "static")
    table.write({"x": [1.5]}, mode="overwrite", schema_mode=2, partition_by=())
    assert deltalake.DeltaTable(table.path).to_pyarrow_table().to_pydict() == {"x": [1.5]}
    assert strays(table.path) == []


def test_the_tables_rules_hold(table):
    table.sql(f"CREATE TABLE @ (id BIGINT NOT NULL, g BIGINT GENERATED ALWAYS AS (id * 2)) {RICH}")
    table.sql("ALTER TABLE @ ADD CONSTRAINT small CHECK (id < 100)")
    table.write({"id": [1], "new": ["x"]}, {"id": [2], "new": ["y"]}, schema_mode=1)
    assert table.rows() == [(1, 2, "x"), (2, 4, "y")]
    assert table.sql("SELECT _metadata.row_id FROM @ ORDER BY 1") == [(0,), (1,)]
    for rows in {"id": [100]}, {"id": [1, None]}, {"id": [1], "g": [3]}:
        assert "CONSTRAINT" in failure(table.plan, rows)
    table.write({"id": [3, 4]})
    version = table.write({"id": [3]}, mode="overwrite", replace_where="id = 3")
    changes = f"SELECT id, _change_type FROM table_changes('{table.path}', {version}) ORDER BY 2"
    assert table.sql(changes) == [(3, "delete"), (3, "insert")]
    table.sql("ALTER TABLE @ SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'false')")
    table.write({"id": [5, 6]})
    replaces = failure(table.write, {"id": [5]}, mode="overwrite", replace_where="id = 5")
    assert replaces == "UNSUPPORTED_ON_EXECUTOR"
    assert len(table.rows()) == 6 and strays(table.path) == []
    table.sql("REPLACE TABLE @ (id BIGINT, n BIGINT GENERATED ALWAYS AS IDENTITY)")
    assert failure(table.plan, {"id": [1]}) == "UNSUPPORTED_ON_EXECUTOR"


def test_only_the_given_attempts_are_committed_and_only_once(table):
    plan, (_, second) = table.plan({"id": [1]}, {"id": [1]}, attempt=1)
    assert table.commit(plan, (second, second)) == 0 and strays(table.path) == []
    table.write({"id": [2]})
    assert table.commit(plan, (second,)) is None
    _native.parts_abort(table.connection, plan)
    assert table.rows() == [(1,), (2,)]

    other, outcomes = table.plan({"id": [3]})
    assert failure(table.commit, plan, outcomes) == "MALFORMED_TASK"
    _native.parts_abort(table.connection, other)
    assert strays(table.path) == []

    once = {"app_versions": (("job", 1, 0),)}
    twins = table.plan({"id": [4]}), table.plan({"id": [4]})
    assert [table.commit(*twin, **once) for twin in twins] == [2, None]
    assert table.commit(*table.plan({"id": [4]}), **once) is None
    assert table.rows() == [(1,), (2,), (4,)] and strays(table.path) == []


@pytest.mark.parametrize(
    ("rival", "mode", "expected"),
    [
        ("INSERT INTO @ VALUES (2)", "append", None),
        ("UPDATE @ SET id = 2", "overwrite", "DELTA_CONCURRENT"),
        ("ALTER TABLE @ ADD CONSTRAINT c CHECK (id < 5)", "append", "DELTA_METADATA_CHANGED"),
    ],
)
def test_commits_since_the_plan(table, rival, mode, expected):
    table.sql("CREATE TABLE @ TBLPROPERTIES ('delta.minWriterVersion' = '3') AS SELECT 1L id")
    planned = table.plan({"id": [9]}, mode=mode)
    table.sql(rival)
    if expected:
        assert failure(table.commit, *planned).startswith(expected)
    else:
        assert table.commit(*planned) == 2
        info = (table.path / "_delta_log" / f"{2:020}.json").read_text().splitlines()[0]
        assert json.loads(info)["commitInfo"]["isBlindAppend"]
    assert ((9,) in table.rows()) == (not expected) and strays(table.path) == []


def test_rivals_that_create_delete_or_vacuum(table):
    plans = [
        table.plan({"id": [n]}, mode=mode) for n, mode in enumerate(["append"] * 2 + ["ignore"])
    ]
    late = table.plan({"id": [7]}, mode="error")
    assert [table.commit(*planned) for planned in plans] == [0, 1, None]
    assert failure(table.commit, *late)
    assert table.rows() == [(0,), (1,)] and strays(table.path) == []

    planned = table.plan({"id": [8]})
    lochan.DeltaTable(table.path).vacuum(
        0, dry_run=False, enforce_retention_duration=False, full=True
    )
    assert failure(table.commit, *planned) and table.rows() == [(0,), (1,)]

    planned = table.plan({"id": [9]})
    shutil.rmtree(table.path)
    table.sql("CREATE TABLE @ AS SELECT 1L id")
    assert failure(table.commit, *planned) == "DELTA_METADATA_CHANGED"
