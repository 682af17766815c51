"""A Delta table as a source, through the package."""

import random
import shutil
import subprocess
import sys
import threading
import time

import deltalake
import pyarrow as pa
import pytest

import lochan
import stand_in
from lochan.exceptions import DeltaError


def append(path, *ids, **options):
    deltalake.write_deltalake(
        path, pa.table({"id": pa.array(ids, pa.int64())}), mode="append", **options
    )


def drain(path, position=None, **options):
    batches = []
    for batch in lochan.read_stream(path, position, **options):
        batches.append(sorted(row[0] for row in batch.rows))
        position = batch.position
    return batches, position


def ids(path):
    return sorted(deltalake.DeltaTable(path).to_pyarrow_table()["id"].to_pylist())


def test_the_snapshot_in_chunks_and_then_the_tail(tmp_path):
    for i in range(5):
        append(tmp_path, i)
    first = next(lochan.read_stream(tmp_path, maxFilesPerTrigger=2))
    assert sorted(first.rows) == [(0,), (1,)]
    append(tmp_path, 5)
    deltalake.DeltaTable(tmp_path).optimize.compact()
    deltalake.DeltaTable(tmp_path).create_checkpoint()
    append(tmp_path, 6)
    batches, position = drain(tmp_path, first.position, maxFilesPerTrigger=2)
    assert batches == [[2, 3], [4], [5, 6]]
    assert drain(tmp_path, position)[0] == []
    assert drain(tmp_path, startingVersion=4, maxBytesPerTrigger=1)[0] == [[4], [5], [6]]
    assert drain(tmp_path, startingVersion="latest")[0] == []
    assert drain(tmp_path, startingTimestamp="2000-01-01")[0] == [list(range(7))]


def test_changes_stop_the_stream_unless_it_is_told(tmp_path):
    append(tmp_path, 1, 2, configuration={"delta.enableChangeDataFeed": "true"})
    append(tmp_path, 3)
    position = drain(tmp_path)[1]
    fed = drain(tmp_path, readChangeFeed=True)[1]
    lochan.DeltaTable(tmp_path).delete("id = 3")
    with pytest.raises(DeltaError, match="ignoreDeletes"):
        drain(tmp_path, position)
    assert drain(tmp_path, position, ignoreDeletes=True)[0] == []
    lochan.DeltaTable(tmp_path).update({"id": "9"}, predicate="id = 1")
    append(tmp_path, 4)
    with pytest.raises(DeltaError, match="skipChangeCommits"):
        drain(tmp_path, position, ignoreDeletes=True)
    assert drain(tmp_path, position, skipChangeCommits=True)[0] == [[4]]
    (batch,) = lochan.read_stream(tmp_path, fed, readChangeFeed=True)
    assert sorted(row[:3] for row in batch.rows) == [
        (1, "update_preimage", 3),
        (3, "delete", 2),
        (4, "insert", 4),
        (9, "update_postimage", 3),
    ]


def test_a_source_that_cannot_be_followed(cli):
    path = cli.folder / "t"
    mapped = "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
    cli("sql", f"CREATE TABLE delta.`t` {mapped} AS SELECT 1 id, 2 v")
    position = drain(path)[1]
    cli("sql", "ALTER TABLE delta.`t` RENAME COLUMN v TO w; INSERT INTO delta.`t` VALUES (2, 2)")
    with pytest.raises(DeltaError, match='"v" .* was renamed'):
        drain(path, position)
    assert drain(path, position, allowSourceColumnRename="always")[0] == [[2]]
    cli("sql", "ERASE FROM delta.`t` WHERE id = 2 TRUNCATE HISTORY")
    with pytest.raises(DeltaError, match="full-refresh"):
        drain(path, position, allowSourceColumnRename="always")
    shutil.rmtree(path)
    append(path, 1)
    with pytest.raises(DeltaError, match="made again"):
        drain(path, position)
    with pytest.raises(Exception, match="startingVersion"):
        drain(path, startingVersoin=1)


def test_a_commit_wakes_a_waiting_stream(tmp_path):
    append(tmp_path, 1)
    batches = lochan.read_stream(tmp_path, wait=None, pollInterval="1 hour")
    next(batches)
    threading.Timer(0.3, append, (tmp_path, 2)).start()
    assert next(batches).rows.fetchall() == [(2,)]


def test_a_failed_batch_comes_again_as_it_was(tmp_path):
    source, sink, other = tmp_path / "source", tmp_path / "sink", tmp_path / "other"
    append(source, 1)
    append(sink, 0)
    seen = []

    def handle(batch):
        rows = batch.rows.to_pyarrow_table()
        seen.append((batch.number, rows["id"].to_pylist()))
        lochan.write_deltalake(
            other, rows, mode="append", commit_properties=batch.commit_properties
        )
        if len(seen) == 1:
            raise KeyError("once")
        return rows

    with pytest.raises(KeyError):
        lochan.for_each_batch(source, handle, sink)
    append(source, 2)
    assert lochan.for_each_batch(source, handle, sink) == 2
    assert seen == [(0, [1]), (0, [1]), (1, [2])]
    assert (ids(sink), ids(other)) == ([0, 1, 2], [1, 2])


RUNNER = """
import sys, lochan
print(flush=True)
lochan.for_each_batch(sys.argv[1], lambda batch: batch.rows, sys.argv[2], maxFilesPerTrigger=1)
"""


def test_kills_and_rivals(cli):
    source, sink = cli.folder / "source", cli.folder / "sink"
    cli("sql", "CREATE TABLE delta.`source` PARTITIONED BY (p) AS SELECT id, id p FROM range(80)")
    cli("sql", "CREATE TABLE delta.`sink` (id BIGINT, p BIGINT)")
    chance, command = random.Random(2), [sys.executable, "-c", RUNNER, source, sink]
    for turn in range(8):
        cli("sql", f"INSERT INTO delta.`source` VALUES ({80 + turn}, 0)")
        runners = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
        for runner in runners if turn < 7 else ():
            runner.stdout.readline()
            time.sleep(chance.random() * 0.5)
            runner.kill()
        for runner in runners:
            runner.communicate()
            assert runner.returncode in (0, -9)
    assert ids(sink) == list(range(88))


def test_the_storage_options_of_a_table_and_of_the_call(tmp_path):
    def count(**options):
        return sum(len(batch.rows.fetchall()) for batch in lochan.read_stream(table, **options))

    append(tmp_path / "t", 1, 2)
    with stand_in.serving() as bucket:
        bucket.upload(tmp_path / "t", "t")
        table = lochan.DeltaTable("s3://lake/t", storage_options=bucket.options("first"))
        assert count() == 2
        bucket.refuses = lambda reader, key: reader != "second"
        assert count(storage_options={"AWS_ACCESS_KEY_ID": "second"}) == 2
