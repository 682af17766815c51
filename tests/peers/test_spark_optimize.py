"""Delta-Spark reads what OPTIMIZE and REORG leave, and each goes on from the other's clustering."""

import pytest

import lochan


def ours(sql):
    return lochan.sql(sql).to_pyarrow_table().to_pylist()


def theirs(spark, sql):
    return [row.asDict(recursive=True) for row in spark.sql(sql).collect()]


@pytest.mark.parametrize(
    "statement", ["OPTIMIZE {}", "OPTIMIZE {} ZORDER BY (v)", "REORG TABLE {} APPLY (PURGE)"]
)
def test_spark_reads_the_same_rows_and_ids(spark, tmp_path, statement):
    table = f"delta.`{tmp_path}/t`"
    ours(
        f"""CREATE TABLE {table} (id BIGINT, v STRING, p BIGINT) PARTITIONED BY (p) TBLPROPERTIES
        (delta.enableRowTracking = true, delta.enableDeletionVectors = true)"""
    )
    for first in (0, 100):
        ours(f"INSERT INTO {table} SELECT id, md5(string(id)), id % 2 FROM range({first}, 300)")
    ours(f"DELETE FROM {table} WHERE id % 7 = 0")
    query = f"SELECT *, _metadata.row_id, _metadata.row_commit_version FROM {table} ORDER BY row_id"
    before = ours(query)
    assert ours(statement.format(table))[0]["metrics"]["numFilesRemoved"] == 4
    assert theirs(spark, query) == before


def test_clustering_goes_on_in_either_engine(spark, tmp_path):
    table = f"delta.`{tmp_path}/t`"
    insert = f"INSERT INTO {table} SELECT id, struct(-id) FROM range(100)"
    optimize = f"OPTIMIZE {table}"
    ours(
        f"CREATE TABLE {table} (a BIGINT, s STRUCT<`b c`: BIGINT>) CLUSTER BY (a, s.`b c`) "
        "TBLPROPERTIES (delta.columnMapping.mode = 'name')"
    )
    ours(insert)
    assert ours(optimize)[0]["metrics"]["numFilesRemoved"] == 1
    assert theirs(spark, optimize)[0]["metrics"]["numFilesRemoved"] == 0
    ours(insert)
    assert theirs(spark, optimize)[0]["metrics"]["numFilesRemoved"] == 2
    assert ours(optimize)[0]["metrics"]["numFilesRemoved"] == 0
    ours(insert)
    assert ours(optimize)[0]["metrics"]["numFilesRemoved"] == 2
    assert theirs(spark, f"SELECT count(*) AS n FROM {table}") == [{"n": 300}]
