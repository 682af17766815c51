"""The forms that pipelines written for Databricks come in."""

import json
import random
import shutil

import pytest

from lochan.exceptions import DeltaError
from pipeline_support import Lake, bag


@pytest.fixture
def lake(cli):
    return Lake(cli)


def test_a_notebook_with_variables(cli, lake):
    lake.land([{"id": 1, "at": "2026-01-01T23:00:00Z"}, {"id": 2, "at": "2026-01-02T01:00:00Z"}])
    lake.define("""-- Databricks notebook source
-- MAGIC %md it's ${nothing}

-- COMMAND ----------

USE CATALOG spark_catalog; SET least = 5; SET my.folder = 'in'; SET day = '2026-01-01';
CREATE INCREMENTAL LIVE TABLE raw AS SELECT * FROM cloud_files("${my.folder}", "json")

-- COMMAND ----------

CREATE LIVE TABLE utc AS SELECT hour(at) h, '${x}' || ${day} x FROM live.raw

-- COMMAND ----------

SET spark.sql.session.timeZone = Asia/Tokyo; SET spark.sql.ansi.enabled = false;
CREATE STREAMING LIVE TABLE tokyo (
    CONSTRAINT a EXPECT (h > 0) CONSTRAINT b EXPECT (id >= ${least}) ON VIOLATION DROP ROW
) AS SELECT id, hour(at) h, int('x') x FROM STREAM(live.raw) WITH (SKIPCHANGECOMMITS)
""")
    cli("pipeline", "run", "p.sql", "--param", "least=2")
    assert sorted(lake.rows("utc")) == [(1, "${x}2026-01-01"), (23, "${x}2026-01-01")]
    assert lake.rows("tokyo") == [("2", 10, None)]


def test_options_of_auto_loader(lake):
    folder = lake.folder / "in/day=1/hour=2"
    folder.mkdir(parents=True)
    (folder / "a.json").write_text('{"id": 1, "o": {"p": 2, "q": [3], "r": 4}}\n')
    lake.define("""CREATE STREAMING TABLE t AS SELECT * FROM STREAM(cloud_files('$IN', 'json', map(
        'cloudFiles.inferColumnTypes', 'true', 'cloudFiles.useNotifications', 'false',
        'cloudFiles.partitionColumns', 'hour',
        'cloudFiles.schemaHints', 'id DECIMAL(3, 1), o.p STRING, o.q.element INT')))""").run()
    assert [row[:2] for row in lake.sql("DESCRIBE t")] == [
        ("id", "decimal(3,1)"),
        ("o", "struct<p:string,q:array<int>,r:bigint>"),
        ("hour", "int"),
        ("_rescued_data", "string"),
    ]


def test_a_record_that_names_the_rescue_column_does_not_stop_the_stream(lake):
    lake.define("CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files('$IN')")
    for records in [{"id": 1}], [{"id": 2, "_rescued_data": "own"}, {"id": "x"}], [{"id": 3}]:
        lake.land(records)
        lake.run()
    lake.land([{"id": 4, "_rescued_data": "more"}])
    lake.run()
    rescued = "get_json_object(_rescued_data, '$.id')"
    assert bag(lake.sql(f"SELECT id, _rescued_data_in_file, {rescued} FROM t")) == bag(
        [(1, None, None), (2, "own", None), (None, None, "x"), (3, None, None), (4, "more", None)]
    )


def test_private_tables(lake):
    lake.sql("CREATE TABLE src AS SELECT * FROM range(5); CREATE TABLE a AS SELECT 'other' x")
    lake.define("""
        CREATE PRIVATE STREAMING TABLE a (CONSTRAINT c EXPECT (id > 0) ON VIOLATION QUARANTINE)
            AS SELECT * FROM STREAM src;
        CREATE TEMPORARY LIVE TABLE b AS SELECT count(*) n FROM live.a;
        CREATE STREAMING TABLE c AS SELECT a.id FROM STREAM a;
        CREATE MATERIALIZED VIEW d AS SELECT b.n, id FROM b, a_quarantine""")
    for more, refresh in (1, False), (2, False), (3, ["a"]):
        lake.sql("INSERT INTO src VALUES (9)")
        lake.run(full_refresh=refresh)
        assert (len(lake.rows("c")), lake.rows("d")) == (4 + more, [(4 + more, 0)])
    assert [row[1] for row in lake.sql("SHOW TABLES")] == ["a", "c", "d", "lochan_event_log", "src"]
    assert lake.rows("a") == [("other",)]
    assert len(lake.rows(lake.plan()["a"]["location"])) == 7


def test_flows_that_run_once(lake):
    lake.land([{"id": 1}])
    lake.sql("CREATE TABLE src AS SELECT 2L id; CREATE TABLE old AS SELECT 3L id")
    lake.define("""
        CREATE STREAMING TABLE t AS SELECT * FROM STREAM src;
        CREATE FLOW a AS INSERT INTO ONCE t BY NAME SELECT id FROM read_files('$IN');
        CREATE FLOW b AS INSERT ONCE INTO t BY NAME SELECT * FROM STREAM old;
        CREATE STREAMING TABLE once;
        CREATE FLOW c AS AUTO CDC ONCE INTO once FROM STREAM old KEYS (id) SEQUENCE BY id;
        CREATE MATERIALIZED VIEW n AS SELECT count(*) FROM t, once""")
    lake.run()
    lake.land([{"id": 11}])
    lake.sql("INSERT INTO src VALUES (12); INSERT INTO old VALUES (13)")
    lake.run()
    assert (sorted(lake.rows("t")), lake.rows("once")) == ([(1,), (2,), (3,), (12,)], [(3,)])
    lake.run(full_refresh=True)
    assert lake.rows("n") == [(12,)]
    shutil.rmtree(lake.folder / "in")
    lake.sql("DROP TABLE old; INSERT INTO src VALUES (22)")
    lake.run()
    assert lake.rows("n") == [(14,)]
    with pytest.raises(DeltaError, match="old"):
        lake.run(full_refresh=True)
    assert len(lake.rows("t")) == 7


def test_a_flow_that_runs_once_waits_for_a_file_being_written(cli, lake):
    lake.land([{"id": 1}])
    lake.define("""CREATE STREAMING TABLE t TBLPROPERTIES (delta.columnMapping.mode = 'name');
        CREATE FLOW f AS INSERT INTO ONCE t BY NAME SELECT id FROM STREAM read_files('$IN')""")
    with (lake.folder / "in/late.json").open("w") as file:
        print('{"id": 2}', file=file, flush=True)
        assert "later run" in cli("pipeline", "run", "p.sql").stderr
    lake.run()
    lake.land([{"id": 3}])
    lake.run()
    assert lake.sql("SELECT id FROM t ORDER BY id") == [(1,), (2,)]


@pytest.mark.parametrize("clause", ["", "IGNORE NULL UPDATES"])
def test_truncations_in_any_order(lake, clause):
    chance = random.Random(len(clause))
    changes = [
        {
            "k": chance.choice([None, *range(9)]),
            "v": chance.choice([None, n]),
            "n": n,
            "op": "truncate" if n in (9, 22, 38) else chance.choice(["put"] * 5 + ["delete"]),
        }
        for n in range(56)
    ]
    changes.sort(key=lambda change: change["n"] + chance.uniform(0, 25))
    lake.define(f"""CREATE STREAMING TABLE t;
        APPLY CHANGES INTO t
        FROM STREAM read_files('$IN', schema => 'k INT, v INT, n INT, op STRING')
        KEYS (k) {clause} APPLY AS DELETE WHEN op = 'delete' APPLY AS TRUNCATE WHEN op = 'truncate'
        SEQUENCE BY n COLUMNS k, v""")
    for end in range(7, 57, 7):
        lake.land(map(json.dumps, changes[end - 7 : end]))
        lake.run()
        rows = {}
        for change in sorted(changes[:end], key=lambda change: change["n"]):
            key, value = change["k"], change["v"]
            if change["op"] == "truncate":
                rows.clear()
            elif change["op"] == "delete":
                rows.pop(key, None)
            else:
                rows[key] = rows.get(key) if clause and value is None else value
        assert bag(lake.rows("t")) == bag(rows.items())


def test_going_on_past_a_cleaned_log(cli, lake):
    sql = "CREATE STREAMING TABLE t AS SELECT * FROM STREAM src"
    lake.sql("CREATE TABLE src TBLPROPERTIES (delta.checkpointInterval = 3) AS SELECT 0 id")
    lake.define(sql).run()
    lake.sql(";".join(f"INSERT INTO src VALUES ({n})" for n in range(1, 5)))
    for version in range(3):
        (lake.warehouse / f"src/_delta_log/{version:020}.json").unlink()
    assert "failOnDataLoss" in cli("pipeline", "run", "p.sql", status=1).stderr
    lake.define(f"{sql} WITH (failOnDataLoss = false)")
    assert "versions 1 to 2" in cli("pipeline", "run", "p.sql").stderr
    assert "warning" not in cli("pipeline", "run", "p.sql").stderr
    assert sorted(lake.rows("t")) == [(0,), (3,), (4,)]
