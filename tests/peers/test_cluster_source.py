"""`format("lochan")` on two executor processes of Spark, which has no Delta jars."""

import json
import os
import signal
import sys
from pathlib import Path

import deltalake
import pytest
from pyspark import TaskContext, cloudpickle

import lochan
from lochan import _spark_write

sys.path.append(str(Path(__file__).parents[1] / "python"))

from executor_support import strays  # noqa: E402

SECRET = "not-to-be-shown"
RICH = (
    "TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'delta.enableDeletionVectors' = 'true', "
    "'delta.enableChangeDataFeed' = 'true')"
)
EVERY_TYPE = (
    "true b, 1Y y, 2S s, 3 i, 0.1F f, 0.5D d, 12.30 n, 'é' `t x`, X'00FF' x, DATE '2024-02-29' dt, "
    "TIMESTAMP '2024-02-29 01:02:03.5Z' ts, TIMESTAMP_NTZ '2024-03-01 04:05:06' ntz, "
    "array(1, NULL) a, map('k', array('v')) m, named_struct('p q', 1, 'v', parse_json('2')) r, "
    "parse_json('{\"v\":[1.5]}') v, array(parse_json('null')) vs"
)


@pytest.fixture(scope="module")
def spark(cluster):
    lochan.spark.register(cluster, storage_options={"aws_secret_access_key": SECRET})
    return cluster


def sql(path, text):
    return lochan.sql(text.replace("@", f"delta.`{path}`")).fetchall()


def read(spark, path, **options):
    return spark.read.format("lochan").options(**options).load(str(path))


def save(frame, path, mode="append", **options):
    frame.write.format("lochan").mode(mode).options(**options).save(str(path))


def ids(frame):
    return sorted(row.id for row in frame.collect())


def test_every_type_both_ways(spark, tmp_path):
    expected = spark.sql(f"SELECT id, {EVERY_TYPE} FROM range(0, 4, 1, 3)")
    save(expected, path := tmp_path / "t", partitionBy="dt, `t x`", saveMode="error")
    assert deltalake.DeltaTable(path).metadata().partition_columns == ["dt", "t x"]
    as_json = "SELECT to_json(struct(*)) FROM {} ORDER BY id"
    assert sql(path, as_json.format("@")) == sql(
        path, as_json.format(f"(SELECT id, {EVERY_TYPE} FROM range(4))")
    )
    found = read(spark, path)
    assert found.schema == expected.schema.toNullable()
    assert sorted(found.toJSON().collect()) == sorted(expected.toJSON().collect())
    plans = found._jdf.queryExecution().toString()
    assert "lochan" in plans and SECRET not in plans


def test_reading(spark, tmp_path):
    path = tmp_path / "t"
    sql(path, f"CREATE TABLE @ PARTITIONED BY (p) {RICH} AS SELECT id, id % 3 p FROM range(9)")
    sql(path, "DELETE FROM @ WHERE id = 4; ALTER TABLE @ RENAME COLUMN p TO q")
    assert ids(read(spark, path, versionAsOf=0)) == list(range(9))
    time = sql(path, "DESCRIBE HISTORY @ LIMIT 1")[0][1].replace(tzinfo=None).isoformat(" ")
    chosen = read(spark, path, timestampAsOf=time, columns="Q, id", filter="id > 5")
    assert sorted(map(tuple, chosen.collect())) == [(0, 6), (1, 7), (2, 8)]

    spark.conf.set("spark.sql.python.filterPushdown.enabled", "true")
    try:
        reused = read(spark, path)
        assert ids(reused.filter("q = 1")) == [1, 7]
        assert len(ids(reused)) == 8
        for (name,) in sql(path, "SELECT DISTINCT _metadata.file_path FROM @ WHERE q <> 1"):
            os.remove(name.removeprefix("file:"))
        pushing = read(spark, path, pushFilters=True)
        assert ids(pushing.filter("q = 1 AND id IN (1, 4)")) == [1]
        assert ids(pushing) == [1], "if Spark no longer reuses the plan, push filters by default"
    finally:
        spark.conf.unset("spark.sql.python.filterPushdown.enabled")
    assert ids(read(spark, path, filter="q = 1")) == [1, 7]
    assert ids(read(spark, path, filter="q = 5")) == []
    with pytest.raises(Exception, match="has no option 'aws_region'"):
        read(spark, path, aws_region="x").collect()


def test_save_modes_and_the_tables_rules(spark, tmp_path):
    path = tmp_path / "t"
    columns = "id BIGINT, p BIGINT GENERATED ALWAYS AS (id % 2)"
    sql(path, f"CREATE TABLE @ ({columns}) PARTITIONED BY (p) {RICH}")
    sql(path, "ALTER TABLE @ ADD CONSTRAINT small CHECK (id < 100)")
    save(spark.range(4).selectExpr("id", "'x' more"), path, mergeSchema=True)
    save(spark.range(4), path, saveMode="ignore")
    with pytest.raises(Exception, match="already exists"):
        save(spark.range(4), path, saveMode="error")
    writer = spark.range(4).write.format("lochan")
    with pytest.raises(Exception, match="UNSUPPORTED_DATA_SOURCE_SAVE_MODE"):
        writer.save(str(path))
    with pytest.raises(Exception, match="partitioning"):
        writer.mode("append").partitionBy("id").save(str(path))
    spark.conf.set("spark.sql.sources.partitionOverwriteMode", "dynamic")
    try:
        save(spark.range(7, 8), path, "overwrite")
    finally:
        spark.conf.unset("spark.sql.sources.partitionOverwriteMode")
    expected = [(0, 0, "x"), (2, 0, "x"), (7, 1, None)]
    assert sql(path, "SELECT * FROM @ ORDER BY id") == expected
    with pytest.raises(Exception, match="small"):
        save(spark.range(90, 101, 1, 3), path, "overwrite")
    assert sql(path, "SELECT * FROM @ ORDER BY id") == expected and strays(path) == []
    save(spark.range(0), path, "overwrite")
    assert sql(path, "SELECT * FROM @") == []


@pytest.mark.parametrize("kills", [False, True])
def test_a_task_is_lost_after_writing(spark, tmp_path, kills):
    class Unlucky(_spark_write.Writer):
        def write(self, iterator):
            part, task = super().write(iterator), TaskContext.get()
            if task.partitionId() or task.attemptNumber():
                return part
            (tmp_path / "lost").touch()
            if kills:
                daemon = Path(f"/proc/{os.getppid()}/stat").read_text()
                jvm = int(daemon.rpartition(")")[2].split()[1])
                assert b"CoarseGrainedExecutorBackend" in Path(f"/proc/{jvm}/cmdline").read_bytes()
                os.kill(jvm, signal.SIGKILL)
                os._exit(1)
            raise OSError("the disk hiccupped")

    class Source(lochan.spark._Source):
        _access = lochan.spark.Access((), str(tmp_path), "UTC", 2)

        @classmethod
        def name(cls):
            return "unlucky"

        def writer(self, schema, overwrite):
            return Unlucky(self._options(), schema, overwrite)

    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    spark.dataSource.register(Source)
    spark.range(0, 1000, 1, 3).write.format("unlucky").mode("append").option("table", "t").save()
    with lochan.connect(warehouse=tmp_path) as catalog:
        assert catalog.sql("SELECT count(*), sum(id) FROM t").fetchall() == [(1000, 499500)]
    assert (tmp_path / "lost").exists() and strays(tmp_path / "t") == []


def test_a_stream_from_table_to_table_is_exactly_once(spark, tmp_path):
    source, sink, checkpoint = (tmp_path / name for name in ("source", "sink", "checkpoint"))
    sql(source, f"CREATE TABLE @ {RICH} AS SELECT * FROM range(3); DELETE FROM @ WHERE id = 1")

    def start(**options):
        rows = spark.readStream.format("lochan").option("readChangeFeed", True).options(**options)
        writer = rows.load(str(source)).selectExpr("id", "_change_type kind").writeStream
        return writer.format("lochan").option("checkpointLocation", str(checkpoint))

    assert start().trigger(availableNow=True).start(str(sink)).awaitTermination(600)
    # As if Spark had died between the table's commit and its own.
    for note in (checkpoint / "commits").glob("*0*"):
        note.unlink()
    sql(source, "DELETE FROM @ WHERE id = 0; INSERT INTO @ VALUES (7)")
    query = start(maxFilesPerTrigger=1).start(str(sink))
    try:
        query.processAllAvailable()
    finally:
        query.stop()
    sql(source, "INSERT INTO @ VALUES (8); INSERT INTO @ VALUES (9)")
    assert start().trigger(availableNow=True).start(str(sink)).awaitTermination(600)
    inserts = [(id, "insert") for id in (0, 2, 7, 8, 9)]
    assert sql(sink, "SELECT * FROM @ ORDER BY ALL") == [(0, "delete"), *inserts]
    query_id = json.loads((checkpoint / "metadata").read_text())["id"]
    assert deltalake.DeltaTable(sink).transaction_version(query_id) == 3
    assert strays(sink) == []
    assert not any(SECRET.encode() in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())


def test_a_streams_totals_replace_the_sink(spark, tmp_path):
    source, sink = tmp_path / "source", tmp_path / "sink"
    sql(source, "CREATE TABLE @ AS SELECT * FROM range(3)")
    totals = spark.readStream.format("lochan").load(str(source)).selectExpr("sum(id) total")
    writer = totals.writeStream.format("lochan").outputMode("complete")
    query = writer.option("checkpointLocation", str(tmp_path / "checkpoint")).start(str(sink))
    try:
        query.processAllAvailable()
        assert sql(sink, "SELECT * FROM @") == [(3,)]
        sql(source, "INSERT INTO @ VALUES (10); OPTIMIZE @")
        query.processAllAvailable()
    finally:
        query.stop()
    assert sql(sink, "SELECT * FROM @") == [(13,)]
