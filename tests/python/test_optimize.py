"""OPTIMIZE, Z-order, clustering, REORG and auto compaction, read back by deltalake."""

import json
import random

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

T = "delta.`./t`"


def rows(cli, sql, *flags):
    return [tuple(row.values()) for row in cli.query(sql, *flags).to_pylist()]


def optimize(cli, sql, *flags):
    return cli.query(sql, *flags).to_pylist()[0]["metrics"]


def files(cli):
    table = deltalake.DeltaTable(cli.folder / "t")
    return pa.table(table.get_add_actions(flatten=True)).to_pylist()


def last_commit(cli):
    newest = max((cli.folder / "t" / "_delta_log").glob("?" * 20 + ".json"))
    return [json.loads(line) for line in newest.read_text().splitlines()]


def contents(cli):
    reader = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(cli.folder / "t"))
    return sorted(map(repr, pa.table(reader.execute("SELECT * FROM t").read_all()).to_pylist()))


def fill(cli, definition, select, batches, size):
    inserts = "".join(
        f"INSERT INTO {T} SELECT {select} FROM range({i * size}, {(i + 1) * size});"
        for i in range(batches)
    )
    cli("sql", f"CREATE TABLE {T} {definition}; {inserts}")


def test_compaction_keeps_rows_and_their_order(cli):
    fill(cli, "(id BIGINT, p INT) PARTITIONED BY (p)", "id, nullif(id % 3, 0)", 5, 30)
    before = contents(cli)
    metrics = optimize(cli, f"OPTIMIZE {T} WHERE p IS NULL OR p = 1")
    assert (metrics["numFilesRemoved"], metrics["numFilesAdded"]) == (10, 2)
    assert metrics["partitionsOptimized"] == 2 and len(files(cli)) == 7
    actions = [action.get("add") or action.get("remove") for action in last_commit(cli)]
    assert [action["dataChange"] for action in actions if action] == [False] * 12
    assert contents(cli) == before
    assert rows(cli, f"SELECT id FROM {T} WHERE p = 1") == [(i,) for i in range(1, 150, 3)]
    assert optimize(cli, "OPTIMIZE './t'; OPTIMIZE './t'")["numFilesRemoved"] == 0
    assert deltalake.DeltaTable(cli.folder / "t").version() == 7


def test_an_oversized_file_is_split(cli):
    fill(cli, "(id BIGINT, text STRING)", "id, md5(string(id))", 1, 40000)
    before = contents(cli)
    cli("sql", f"SET spark.databricks.delta.optimize.maxFileSize = 200000; OPTIMIZE {T}")
    sizes = [file["size_bytes"] for file in files(cli)]
    assert len(sizes) >= 5 and max(sizes) < 300000 and contents(cli) == before


def share_read(found, **point):
    hits = [
        file
        for file in found
        if all(file[f"min.{name}"] <= value <= file[f"max.{name}"] for name, value in point.items())
    ]
    return len(hits) / len(found)


@pytest.mark.parametrize("clustered", [False, True])
def test_skewed_numbers_and_strings_cluster_evenly(cli, clustered):
    chance = random.Random(1)
    count = 60000
    data = pa.table(
        {
            "a": [int(chance.paretovariate(0.3) * 100) % 2**62 for _ in range(count)],
            "b": [f"https://example.org/{chance.random() ** 4:.9f}" for _ in range(count)],
            "noise": [chance.random() for _ in range(count)],
        }
    )
    pq.write_table(data, cli.folder / "in.parquet")
    layout = "CLUSTER BY (a, b)" if clustered else ""
    cli("sql", f"CREATE TABLE {T} {layout} AS SELECT * FROM parquet.`in.parquet`")
    before, size = contents(cli), sum(file["size_bytes"] for file in files(cli))
    cli(
        "sql",
        f"""ALTER TABLE {T} SET TBLPROPERTIES (delta.targetFileSize = {size // 64 + 1});
        OPTIMIZE {T} {"" if clustered else "ZORDER BY (a, b)"}""",
        "--set",
        "lochan.forceSpill=true",
    )
    found = files(cli)
    counts = [file["num_records"] for file in found]
    assert len(found) == 64 and max(counts) < 1.6 * min(counts) and contents(cli) == before
    probes = data.slice(0, 100).to_pylist()
    assert sum(share_read(found, a=row["a"], b=row["b"]) for row in probes) < 100 * 0.03
    assert sum(share_read(found, a=row["a"]) for row in probes) < 100 * 0.17
    assert sum(share_read(found, b=row["b"]) for row in probes) < 100 * 0.17


@pytest.mark.parametrize(
    "key",
    [
        "IF(id % 5 = 0, NULL, id % 7)",
        "element_at(array(double('NaN'), -0.0D, 1e300, double('-Infinity')), int(id % 4) + 1)",
        "CAST(id * 7 % 1000 - 500 AS DECIMAL(30, 3))",
        "date_add(DATE '2026-01-01', int(id % 50))",
        "repeat('x', int(id % 200))",
        "tinyint(1)",
        "string(NULL)",
    ],
)
def test_any_key_keeps_every_row(cli, key):
    query = f"SELECT id, {key} AS k, IF(id % 9 = 0, NULL, struct(-id AS n)) AS s, id % 2 AS p"
    cli("sql", f"CREATE TABLE {T} PARTITIONED BY (p) AS {query} FROM range(3000)")
    before = contents(cli)
    for columns in ("k", "s.n, K, id"):
        sized = "SET spark.databricks.delta.optimize.maxFileSize = 4000"
        assert optimize(cli, f"{sized}; OPTIMIZE {T} ZORDER BY {columns}")["numFilesAdded"] >= 2
        assert contents(cli) == before


@pytest.mark.parametrize("statement", ["OPTIMIZE {}", "OPTIMIZE {} ZORDER BY (v)"])
def test_row_ids_stay_and_deleted_rows_go(cli, statement):
    features = (
        "delta.enableRowTracking = true, delta.enableDeletionVectors = true, "
        "delta.enableChangeDataFeed = true, delta.columnMapping.mode = 'name'"
    )
    fill(cli, f"(id BIGINT, v BIGINT) TBLPROPERTIES ({features})", "id, -id", 3, 100)
    query = f"SELECT *, _metadata.row_id, _metadata.row_commit_version FROM {T} ORDER BY id"
    before = rows(cli, f"DELETE FROM {T} WHERE id % 10 = 0; {query}")
    assert optimize(cli, statement.format(T))["numDeletionVectorRowsRemoved"] == 30
    assert rows(cli, query) == before and len(before) == 270
    assert rows(cli, "SELECT * FROM table_changes('./t', 5)") == []


def test_clustering_is_incremental(cli):
    definition = "(a BIGINT, b BIGINT) CLUSTER BY (a) TBLPROPERTIES (delta.targetFileSize = 20000)"
    fill(cli, definition, "hash(id), hash(-id)", 4, 5000)
    first = optimize(cli, f"OPTIMIZE {T}")
    adds = [action["add"] for action in last_commit(cli) if "add" in action]
    assert {add["clusteringProvider"] for add in adds} == {"liquid"}
    assert len({add["tags"]["ZCUBE_ID"] for add in adds}) == 1 and len(adds) > 4
    assert optimize(cli, f"OPTIMIZE {T}")["numFilesRemoved"] == 0
    more = f"INSERT INTO {T} VALUES (1, 2); OPTIMIZE {T}"
    assert optimize(cli, more)["numFilesRemoved"] == 1
    assert optimize(cli, more)["numFilesRemoved"] == 2
    assert optimize(cli, f"ALTER TABLE {T} CLUSTER BY (b); OPTIMIZE {T}")["numFilesRemoved"] == 0
    assert optimize(cli, f"OPTIMIZE {T} FULL")["numFilesRemoved"] == first["numFilesAdded"] + 1
    assert optimize(cli, f"OPTIMIZE {T} FULL")["numFilesRemoved"] == 0
    assert rows(cli, f"SELECT count(*) FROM {T} WHERE b = 2") == [(2,)]


def test_reorg_purges_deleted_rows_and_dropped_columns(cli):
    features = "delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name'"
    definition = f"(id BIGINT, s STRUCT<a: INT, secret: STRING>) TBLPROPERTIES ({features})"
    fill(cli, definition, "id, struct(1, 'hush')", 3, 100)
    reorg = f"REORG TABLE {T} APPLY (PURGE)"
    assert optimize(cli, f"DELETE FROM {T} WHERE id = 5; {reorg}")["numFilesRemoved"] == 1
    assert optimize(cli, f"ALTER TABLE {T} DROP COLUMN s.secret; {reorg}")["numFilesRemoved"] == 3
    assert optimize(cli, reorg)["numFilesRemoved"] == 0
    [file] = files(cli)
    assert "hush" not in str(pq.read_table(cli.folder / "t" / file["path"]).to_pylist())
    assert rows(cli, f"SELECT count(*), sum(s.a) FROM {T}") == [(299, 299)]


def test_auto_compaction(cli):
    fill(cli, "(id BIGINT) TBLPROPERTIES (delta.autoOptimize.autoCompact = true)", "id", 49, 1)
    assert len(files(cli)) == 49
    cli("sql", f"INSERT INTO {T} VALUES (49)")
    assert len(files(cli)) == 1 and len(contents(cli)) == 50
    assert last_commit(cli)[0]["commitInfo"]["operationParameters"]["auto"] in ("true", True)
    eager = f"SET spark.databricks.delta.autoCompact.minNumFiles = 2; INSERT INTO {T} VALUES (0)"
    cli("sql", eager, "--set", "spark.databricks.delta.autoCompact.enabled=false")
    assert len(files(cli)) == 2
    cli("sql", eager)
    assert len(files(cli)) == 1


def test_auto_compaction_keeps_to_the_partitions_of_the_commit(cli):
    fill(cli, "(id BIGINT, p INT) PARTITIONED BY (p)", "id, nullif(id % 3, 0)", 3, 3)
    settings = ["enabled=true", "minNumFiles=3"]
    flags = [f"--set=spark.databricks.delta.autoCompact.{setting}" for setting in settings]
    cli("sql", f"INSERT INTO {T} VALUES (9, 7)", *flags)
    assert len(files(cli)) == 10
    cli("sql", f"INSERT INTO {T} VALUES (10, NULL), (11, 1)", *flags)
    assert sorted(file["partition.p"] or 0 for file in files(cli)) == [0, 1, 2, 2, 2, 7]
    assert len(contents(cli)) == 12


def test_zorder_of_many_small_partitions_and_a_large_one(cli):
    definition = "(id BIGINT, s STRING, p INT) PARTITIONED BY (p)"
    select = "id, md5(string(id)), if(id % 20 = 0, id % 6000, NULL)"
    fill(cli, f"{definition} TBLPROPERTIES (delta.enableRowTracking = true)", select, 2, 15_000)
    query = f"SELECT *, _metadata.row_id FROM {T} ORDER BY id"
    before = rows(cli, query)
    metrics = optimize(cli, f"OPTIMIZE {T} ZORDER BY (s, id)", "--memory-limit", "64MB")
    assert (metrics["numFilesRemoved"], metrics["numFilesAdded"]) == (602, 301)
    assert rows(cli, query) == before and len(contents(cli)) == 30_000
    cli("verify", "./t", "--deep")


def test_nothing_to_do_is_said(cli):
    fill(cli, "(id BIGINT)", "id", 1, 1)
    assert "needed to be rewritten" in cli("sql", f"OPTIMIZE {T}").stderr


def test_beside_appenders_and_deleters(cli):
    fill(cli, "(id BIGINT)", "id", 5, 10)
    scripts = [
        "".join(f"INSERT INTO {T} VALUES ({100 + i});" for i in range(25)),
        "".join(f"DELETE FROM {T} WHERE id = {i};" for i in range(25)),
        f"OPTIMIZE {T};" * 15,
        f"OPTIMIZE {T} ZORDER BY id;" * 15,
    ]
    with (cli.folder / "output").open("w") as output:
        racers = [cli.start("sql", "--quiet", script, stdout=output) for script in scripts]
        assert [racer.wait() for racer in racers] == [0] * 4
    expected = [(i,) for i in (*range(25, 50), *range(100, 125))]
    assert rows(cli, f"SELECT * FROM {T} ORDER BY id") == expected


@pytest.mark.parametrize(
    ("rest", "cause"),
    [
        ("ZORDER BY (p)", "DELTA_ZORDERING_ON_PARTITION_COLUMN"),
        ("ZORDER BY (late)", "DELTA_ZORDERING_ON_COLUMN_WITHOUT_STATS"),
        ("ZORDER BY (list)", "DELTA_ZORDERING_ON_COLUMN_WITHOUT_STATS"),
        ("ZORDER BY (id.x)", "DELTA_ZORDERING_COLUMN_DOES_NOT_EXIST"),
        ("WHERE id = 1", "DELTA_NON_PARTITION_COLUMN_REFERENCE"),
        ("FULL", "DELTA_OPTIMIZE_FULL_NOT_SUPPORTED"),
    ],
)
def test_refusals(cli, rest, cause):
    definition = """(id BIGINT, list ARRAY<INT>, late INT, p INT) PARTITIONED BY (p)
        TBLPROPERTIES (delta.dataSkippingNumIndexedCols = 2)"""
    fill(cli, definition, "id, NULL, 1, 1", 2, 2)
    assert cause in cli("sql", f"OPTIMIZE {T} {rest}", status=1).stderr
    assert len(list(cli.folder.rglob("*.parquet"))) == 2
