"""Delta-Spark reads, and then writes to, tables with each feature of the log."""

import runpy
from pathlib import Path

import pytest

import lochan

support = runpy.run_path(str(Path(__file__).parents[1] / "python" / "transaction_support.py"))
Accounts = support["Accounts"]

FEATURES = {
    "plain": {"delta.isolationLevel": "WriteSerializable"},
    "everything": {
        "delta.checkpointPolicy": "v2",
        "delta.enableInCommitTimestamps": "true",
        "delta.enableRowTracking": "true",
        "delta.enableDeletionVectors": "true",
        "delta.enableChangeDataFeed": "true",
        "delta.feature.vacuumProtocolCheck": "supported",
        "delta.feature.checkpointProtection": "supported",
    },
}


def run(spark, t, statement):
    return sorted(map(tuple, spark.sql(statement.replace("{t}", t.name)).collect()))


def check_checksum(spark, t):
    """Spark rebuilds the state, and compares it with the checksum file."""
    jvm = spark._jvm
    log = jvm.org.apache.spark.sql.delta.DeltaLog
    log.clearCache()
    snapshot = log.forTable(spark._jsparkSession, str(t.path)).unsafeVolatileSnapshot()
    assert snapshot.checksumOpt().isDefined()
    assert snapshot.validateChecksum(jvm.PythonUtils.toScalaMap({}))


@pytest.mark.parametrize("features", FEATURES)
def test_spark_and_lochan_take_turns(spark, tmp_path, features):
    t = Accounts(tmp_path / "t", {"delta.checkpointInterval": "3", **FEATURES[features]})
    t.sql("""
        SET spark.databricks.delta.write.txnAppId = loader;
        SET spark.databricks.delta.write.txnVersion = 7;
        BEGIN;
        INSERT INTO {t} VALUES (5, 50, 0), (6, 60, 0);
        UPDATE {t} SET balance = balance + 1 WHERE id IN (1, 5);
        DELETE FROM {t} WHERE id = 3;
        COMMIT;
        RESET;
        INSERT INTO {t} VALUES (7, 70, 0)""")
    for version in range(3):
        for suffix in ("json", "crc"):
            (t.path / "_delta_log" / f"{version:020}.{suffix}").unlink()
    expected = {1: 101, 2: 100, 4: 100, 5: 51, 6: 60, 7: 70}
    assert dict(run(spark, t, "SELECT id, balance FROM {t}")) == expected
    check_checksum(spark, t)

    repeated = spark.sql("SELECT 9L AS id, 9L AS balance, 0 AS region").write.format("delta")
    repeated.options(txnAppId="loader", txnVersion=7).mode("append").save(str(t.path))
    run(spark, t, "INSERT INTO {t} VALUES (8, 80, 0)")
    run(spark, t, "DELETE FROM {t} WHERE id = 6")
    t.sql("INSERT INTO {t} VALUES (6, 66, 0)")
    expected.update({6: 66, 8: 80})
    assert dict(run(spark, t, "SELECT id, balance FROM {t}")) == t.balances() == expected
    check_checksum(spark, t)
    if features == "everything":
        ids = dict(run(spark, t, "SELECT id, _metadata.row_id FROM {t}"))
        assert len(set(ids.values())) == len(expected)
        assert [ids[key] for key in (1, 2, 4, 5)] == [0, 1, 3, 4]


def test_spark_takes_over_features_that_were_switched_on_later(spark, tmp_path):
    t = Accounts(tmp_path / "t")
    t.sql("""ALTER TABLE {t} SET TBLPROPERTIES (
        'delta.enableRowTracking' = 'true', 'delta.enableInCommitTimestamps' = 'true')""")
    t.sql("UPDATE {t} SET balance = 0 WHERE id = 1")
    lochan.DeltaTable(t.path).compact_logs(1, 4)
    run(spark, t, "UPDATE {t} SET balance = 1 WHERE id = 3")
    tracked = "SELECT id, balance, _metadata.row_id, _metadata.row_commit_version FROM {t}"
    assert run(spark, t, tracked) == [(1, 0, 0, 4), (2, 100, 1, 3), (3, 1, 2, 5), (4, 100, 3, 3)]
    commit = spark.sql(f"DESCRIBE HISTORY {t.name}").where("version = 4")
    (stamp,) = commit.selectExpr("unix_millis(timestamp)").first()
    assert stamp == t.log(4)[0]["commitInfo"]["inCommitTimestamp"]
