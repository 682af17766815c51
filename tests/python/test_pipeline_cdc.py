"""AUTO CDC and its state: batches that the table refuses, and flows that race."""

import pytest

import lochan
import stand_in
from lochan.exceptions import DeltaError
from pipeline_support import Lake, bag


@pytest.fixture
def lake(cli):
    return Lake(cli)


@pytest.mark.parametrize(
    ("span", "nulls", "kind", "expected"),
    [
        ("", "", 1, [(1, 5), (2, 7)]),
        ("", "IGNORE NULL UPDATES", 1, [(1, 5), (2, 7)]),
        (", __START_AT INT, __END_AT INT", "", 2, [(1, 5, 1, None), (2, 7, 1, None)]),
    ],
)
def test_a_change_that_the_table_refuses_can_be_set_aside(lake, span, nulls, kind, expected):
    def define(test):
        return lake.define(f"""
            CREATE STREAMING TABLE t
                (id INT, v INT{span}, CONSTRAINT fine EXPECT ({test}) ON VIOLATION QUARANTINE);
            CREATE FLOW f AS AUTO CDC INTO t FROM STREAM changes KEYS (id) {nulls}
            SEQUENCE BY at COLUMNS id, v STORED AS SCD TYPE {kind}""")

    lake.sql("""CREATE TABLE changes AS SELECT * FROM
        VALUES (1, '5', 1), (1, 'x', 2), (2, '7', 1), (-1, '0', 1) AS c(id, v, at)""")
    with pytest.raises(DeltaError, match="CAST_INVALID_INPUT"):
        define("id > 0").run()
    for table in ("t", "t__cdc_state", "t_quarantine"):
        assert not list((lake.warehouse / table).glob("*.parquet"))
    define("id > 0 AND v != 'x'").run()
    assert bag(lake.rows("t")) == bag(expected)
    assert sorted(lake.sql("SELECT id, v FROM t_quarantine")) == [(-1, "0"), (1, "x")]


def test_a_sequence_that_outgrows_its_type_names_the_way_out(lake):
    lake.sql("""CREATE TABLE changes TBLPROPERTIES (delta.enableTypeWidening = true)
        AS SELECT 1 AS id, 'a' AS v, 1 AS at""")
    lake.define("""CREATE STREAMING TABLE t; CREATE FLOW f AS AUTO CDC INTO t
        FROM STREAM changes KEYS (id) SEQUENCE BY at COLUMNS id, v""").run()
    lake.sql("ALTER TABLE changes ALTER COLUMN at TYPE BIGINT")
    lake.sql("INSERT INTO changes VALUES (1, 'b', 10000000000)")
    with pytest.raises(DeltaError, match="--full-refresh t"):
        lake.run()
    lake.run(full_refresh=True)
    assert lake.rows("t") == [(1, "b")]


def test_a_delete_that_overtakes_the_insert_of_another_flow(lake, monkeypatch):
    lake.sql("CREATE TABLE inserts AS SELECT 1 AS id, 1 AS at")
    lake.sql("CREATE TABLE deletes AS SELECT 1 AS id, 2 AS at")
    table = "CREATE STREAMING TABLE t LOCATION 's3://lake/t';"
    flow = "CREATE FLOW {0} AS AUTO CDC INTO t FROM STREAM {0} KEYS (id) {1} SEQUENCE BY at;"
    deleting = flow.format("deletes", "APPLY AS DELETE WHEN at > 0")
    lake.define(table + flow.format("inserts", "") + deleting)
    (lake.folder / "rival.sql").write_text(table + deleting)
    serve, rivals = stand_in.Bucket.serve, []

    def connect():
        return lochan.connect(warehouse=lake.warehouse, storage_options=bucket.options())

    def overtake(bucket, exchange):
        if not rivals and "/t/_delta_log/" in exchange.path and b'"add"' in exchange.body:
            rivals.append(lochan.Pipeline(lake.folder / "rival.sql", connect()))
            rivals[0].run()
        serve(bucket, exchange)

    monkeypatch.setattr(stand_in.Bucket, "serve", overtake)
    with stand_in.serving() as bucket:
        lochan.Pipeline(lake.path, connect()).run()
        assert rivals
        assert connect().sql("SELECT * FROM t").fetchall() == []


def test_the_state_is_compacted_as_the_session_asks(lake):
    lake.sql("SET spark.databricks.delta.autoCompact.enabled = true")
    lake.sql("SET spark.databricks.delta.autoCompact.minNumFiles = 2")
    lake.sql("CREATE TABLE changes (id INT, at INT)")
    lake.define("""CREATE STREAMING TABLE t; CREATE FLOW f AS AUTO CDC INTO t
        FROM STREAM changes KEYS (id) SEQUENCE BY at STORED AS SCD TYPE 2""")
    for at in range(2):
        lake.sql(f"INSERT INTO changes VALUES (1, {at})")
        lake.run()
    assert "OPTIMIZE" in [row[4] for row in lake.sql("DESCRIBE HISTORY t__cdc_state")]
