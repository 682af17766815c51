"""Spark Structured Streaming and lochan, each reading what the other streams."""

import lochan


def stream(spark, source, sink):
    reader = spark.readStream.format("delta").option("maxFilesPerTrigger", 2).load(str(source))
    writer = reader.writeStream.format("delta").option("checkpointLocation", f"{sink}.progress")
    writer.trigger(availableNow=True).start(str(sink)).awaitTermination()


def test_a_relay_through_both(spark, cli):
    first, second, third = (cli.folder / name for name in ("first", "second", "third"))
    (cli.folder / "in").mkdir()
    cli("sql", f"CREATE TABLE delta.`{first}` (id INT); CREATE TABLE delta.`{third}` (id INT)")
    for turn in range(2):
        (cli.folder / "in" / f"{turn}.csv").write_text(f"id\n{2 * turn}\n{2 * turn + 1}\n")
        cli("sql", f"COPY INTO delta.`{first}` FROM 'in' FILEFORMAT = CSV")
        stream(spark, first, second)
        lochan.for_each_batch(second, lambda batch: batch.rows, third)
    stream(spark, third, cli.folder / "last")
    rows = spark.read.format("delta").load(str(cli.folder / "last")).collect()
    assert sorted(row.id for row in rows) == [0, 1, 2, 3]


def test_a_pipeline_between_two_spark_streams(spark, cli):
    first, second = cli.folder / "first", cli.folder / "second"
    (cli.folder / "p.sql").write_text(f"""
        CREATE STREAMING TABLE t (CONSTRAINT c EXPECT (id % 3 > 0) ON VIOLATION QUARANTINE)
            AS SELECT * FROM STREAM delta.`{second}` WITH (maxFilesPerTrigger = 1)""")
    for turn in range(2):
        spark.range(4 * turn, 4 * turn + 4).write.format("delta").mode("append").save(str(first))
        stream(spark, first, second)
        cli("pipeline", "run", "p.sql")
        cli("sql", "OPTIMIZE t")
        stream(spark, cli.folder / "lochan-warehouse" / "t", cli.folder / "last")
    rows = spark.read.format("delta").load(str(cli.folder / "last")).collect()
    assert sorted(row.id for row in rows) == [1, 2, 4, 5, 7]
