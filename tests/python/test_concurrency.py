"""Writers in separate processes, all at once."""

import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import lochan
from transaction_support import Accounts
from write_support import actions, rows

WRITERS = 4
NO_RETRIES = "SET lochan.conflictRetries = 0"
KINDS = {
    "plain": {},
    "tracked": {
        "delta.enableDeletionVectors": "true",
        "delta.enableRowTracking": "true",
        "delta.enableInCommitTimestamps": "true",
    },
}


def race(cli, t, scripts):
    """Runs each list of statements in a process. None starts until all have been launched."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    processes = [cli.start("sql", "--quiet", "-f", "-", text=True, **pipes) for _ in scripts]
    for process, script in zip(processes, scripts):
        process.stdin.write(";\n".join(script).replace("{t}", t.name))
    for process in processes:
        process.stdin.close()
    errors = [process.stderr.read() for process in processes]
    statuses = [process.wait() for process in processes]
    for process in processes:
        process.stderr.close()
    assert statuses == [0] * len(scripts), errors
    assert not t.stray_files()


@pytest.mark.parametrize("kind", KINDS)
def test_transfers_keep_the_total_at_every_version(cli, tmp_path, kind):
    t = Accounts(tmp_path / "t", KINDS[kind], files=[(0, 1, 2), (3, 4), (5,)])
    expected, scripts, chance = dict.fromkeys(range(6), 100), [], random.Random(5)
    for _ in range(WRITERS):
        scripts.append([])
        for _ in range(20):
            (giver, taker), amount = chance.sample(range(6), 2), chance.randint(1, 9)
            expected[giver] -= amount
            expected[taker] += amount
            scripts[-1].append(
                f"UPDATE {{t}} SET balance = balance + IF(id = {giver}, -{amount}, {amount})"
                f" WHERE id IN ({giver}, {taker})"
            )
    race(cli, t, scripts)
    assert t.version == 3 + WRITERS * 20
    assert {row[0]: row[1] for row in rows(t.path)} == expected
    for version in range(3, t.version + 1):
        totals = f"SELECT count(*), sum(balance) FROM {{t}} VERSION AS OF {version}"
        assert t.sql(totals) == [(6, 600)]


@pytest.mark.parametrize("kind", KINDS)
def test_racing_upserts_never_duplicate_a_key(cli, tmp_path, kind):
    t = Accounts(tmp_path / "t", KINDS[kind], files=[(0,)])
    script = [
        f"MERGE INTO {{t}} t USING (SELECT {key} AS id, 1 AS balance, 0 AS region) s ON t.id = s.id"
        " WHEN MATCHED THEN UPDATE SET balance = t.balance + 1 WHEN NOT MATCHED THEN INSERT *"
        for key in range(1, 11)
    ]
    race(cli, t, [script] * WRITERS)
    assert rows(t.path) == [(0, 100, 0), *((key, WRITERS, 0) for key in range(1, 11))]


def test_inserts_that_read_the_table_run_again(cli, tmp_path):
    t = Accounts(tmp_path / "t", files=[(0,)])
    race(cli, t, [["INSERT INTO {t} SELECT max(id) + 1, 0, 0 FROM {t}"] * 10] * WRITERS)
    assert [row[0] for row in rows(t.path)] == list(range(WRITERS * 10 + 1))


@pytest.mark.parametrize(("column", "partitioned"), [("region", True), ("id", False)])
def test_writers_of_different_partitions_or_key_ranges_never_conflict(
    cli, tmp_path, column, partitioned
):
    t = Accounts(tmp_path / "t", partitioned=partitioned, files=[(i,) for i in range(WRITERS)])
    statements = [
        "UPDATE {{t}} SET balance = balance + 1 WHERE {column} = {own}",
        "MERGE INTO {{t}} t USING (SELECT {own} AS own) s ON t.{column} = s.own"
        " WHEN MATCHED THEN UPDATE SET balance = balance + 1",
        "INSERT INTO {{t}} VALUES ({own}, -9, {own})",
        "DELETE FROM {{t}} WHERE {column} = {own} AND balance < 0",
    ]
    scripts = [
        [NO_RETRIES, *(text.format(column=column, own=own) for text in statements * 5)]
        for own in range(WRITERS)
    ]
    race(cli, t, scripts)
    assert t.balances() == dict.fromkeys(range(WRITERS), 110)


def test_racing_idempotent_writes_land_once(cli, tmp_path):
    t = Accounts(tmp_path / "t", files=[])
    script = [NO_RETRIES, "SET spark.databricks.delta.write.txnAppId = loader"]
    for batch in range(20):
        script.append(f"SET spark.databricks.delta.write.txnVersion = {batch}")
        script.append(f"INSERT INTO {{t}} VALUES ({batch}, 0, 0)")
    race(cli, t, [script] * WRITERS)
    assert [row[0] for row in rows(t.path)] == list(range(20))


def test_racing_appends_get_distinct_row_ids_and_rising_timestamps(cli, tmp_path):
    t = Accounts(tmp_path / "t", KINDS["tracked"], files=[])
    race(cli, t, [[NO_RETRIES] + ["INSERT INTO {t} VALUES (1, 1, 1), (2, 2, 2)"] * 10] * WRITERS)
    versions = range(1, t.version + 1)
    adds = [add for version in versions for add in actions(t.path, version, "add")]
    assert [add["baseRowId"] for add in adds] == list(range(0, WRITERS * 20, 2))
    assert [add["defaultRowCommitVersion"] for add in adds] == list(versions)
    times = [t.log(version)[0]["commitInfo"]["inCommitTimestamp"] for version in versions]
    assert times == sorted(set(times))
    checksums = {int(path.stem): json.loads(path.read_text()) for path in t.path.rglob("*.crc")}
    assert t.version in checksums
    assert all(checksum["numFiles"] == version for version, checksum in checksums.items())


def test_racing_overwrites_with_tables_in_memory_run_again(tmp_path):
    def overwrite(number):
        lochan.write_deltalake(tmp_path / "t", pa.table({"n": [number]}), mode="overwrite")

    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(overwrite, range(20)))
    assert lochan.DeltaTable(tmp_path / "t").version() == 19
    assert len(rows(tmp_path / "t")) == 1


def test_a_pinned_version_is_never_run_again(tmp_path):
    t = Accounts(tmp_path / "t")
    pinned = lochan.DeltaTable(t.path, version=t.version)
    t.sql("UPDATE {t} SET balance = 150 WHERE id = 1")
    with pytest.raises(lochan.exceptions.CommitFailedError):
        t.connection.sql("UPDATE old SET balance = 110 WHERE id = 1", tables={"old": pinned})
    assert t.balances()[1] == 150


def test_a_stream_that_was_used_up_is_not_run_again(tmp_path):
    t = Accounts(tmp_path / "t")
    rows_in = pa.table({"id": [9], "balance": [9], "region": pa.array([0], pa.int32())})

    def batches():
        t.rival("INSERT INTO {t} VALUES (5, 50, 0)")
        yield from rows_in.to_batches()

    stream = pa.RecordBatchReader.from_batches(rows_in.schema, batches())
    with pytest.raises(lochan.exceptions.CommitFailedError):
        t.connection.sql(f"INSERT OVERWRITE {t.name} SELECT * FROM s", tables={"s": stream})
    assert len(t.balances()) == 5


def test_racing_loads_run_again(cli, tmp_path):
    cli("sql", "CREATE TABLE t (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT)")
    (tmp_path / "in.csv").write_text("n\n" + "1\n" * 20000)
    racers = [cli.start("load", "--quiet", "t", "in.csv") for _ in range(6)]
    assert [racer.wait() for racer in racers] == [0] * 6
    counts = cli.query("SELECT count(*) AS n, count(DISTINCT id) AS ids FROM t").to_pylist()
    assert counts == [{"n": 120000, "ids": 120000}]
