"""lochan verify finds each kind of damage, and none in sound tables."""

import json
import shutil
from datetime import datetime
from decimal import Decimal

import deltalake
import pyarrow as pa
import pytest

import upkeep_support
from upkeep_support import sql
from write_support import actions

t = upkeep_support.t


@pytest.fixture
def sound(t):
    t.create("id INT, s STRING", enableDeletionVectors="true", checkpointInterval=2)
    t.insert("(1, 'a'), (2, NULL)", "(3, 'c'), (4, 'd')", "(5, 'e'), (6, NULL)")
    sql(f"DELETE FROM {t} WHERE id = 3")
    return t.insert("(7, 'g'), (8, NULL)")


def problems(cli, table, *flags):
    done = cli("verify", table.path, "--format", "jsonl", *flags, status=None)
    found = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == (1 if found else 0), done.stderr
    return found


def last_file(table):
    return table.path / actions(table.path, 5, "add")[0]["path"]


def vector(table):
    return next(table.path.rglob("deletion_vector_*"))


def flip(file, at):
    data = bytearray(file.read_bytes())
    data[at] ^= 0x55
    file.write_bytes(data)


def misstate(table, old, new):
    def change(action):
        if "add" in action:
            assert old in action["add"]["stats"]
            action["add"]["stats"] = action["add"]["stats"].replace(old, new)

    table.edit(5, change)


def constrain(table, change):
    (metadata,) = actions(table.path, 0, "metaData")
    change(metadata)
    (protocol,) = actions(table.path, 0, "protocol")
    protocol["writerFeatures"].append("checkConstraints")
    lines = ({"protocol": protocol}, {"metaData": metadata})
    table.commit_file(6).write_text("".join(json.dumps(line) + "\n" for line in lines))


def add_check(metadata):
    metadata["configuration"]["delta.constraints.small"] = "id < 8 AND id <> 3"


def require(metadata):
    metadata["schemaString"] = metadata["schemaString"].replace("true", "false")


def checkpoint(table, version):
    return table.log / f"{version:020}.checkpoint.parquet"


def lose_a_line(table):
    lines = table.commit_file(1).read_text().splitlines(keepends=True)
    kept = (json.dumps(json.loads(line)) + "\n" for line in lines if '"add"' not in line)
    table.commit_file(1).write_text("".join(kept))  # written anew, so with no checksum to fail


PLAIN = {
    "missing file": (lambda t: last_file(t).unlink(), "file", "missing"),
    "size": (lambda t: last_file(t).write_text("short"), "file", "5 bytes"),
    "missing vector": (lambda t: vector(t).unlink(), "deletion vector", "missing"),
    "short vector": (lambda t: vector(t).write_text("x"), "deletion vector", "1 bytes"),
    "gap": (lambda t: t.commit_file(2).unlink(), "log", "version 2"),
    "commit": (lambda t: t.commit_file(5).write_text("{"), "log", "damaged"),
    "checkpoint": (lambda t: checkpoint(t, 4).write_text("x"), "log", "checkpoint"),
    "checksum": (lambda t: (t.log / f"{5:020}.crc").write_text("{"), "checksum", "damaged"),
}
DEEP = {
    "page": (lambda t: flip(last_file(t), 33), "contents", ""),
    "vector": (lambda t: flip(vector(t), -6), "deletion vector", "checksum"),
    "rows": (lambda t: misstate(t, '"numRecords":2', '"numRecords":3'), "statistics", "2 rows"),
    "minimum": (lambda t: misstate(t, '"id":7', '"id":8'), "statistics", "minimum"),
    "maximum": (lambda t: misstate(t, '8,"s":"g"', '8,"s":"f"'), "statistics", "'g'"),
    "nulls": (lambda t: misstate(t, '"s":1', '"s":0'), "statistics", "NULLs"),
    "check": (lambda t: constrain(t, add_check), "constraint", "id = 8"),
    "not null": (lambda t: constrain(t, require), "constraint", "NOT NULL"),
    "old checkpoint": (lambda t: checkpoint(t, 2).write_text("x"), "log", "checkpoint"),
    "disagreement": (lose_a_line, "log", "other files"),
}


@pytest.mark.parametrize("name", [*PLAIN, *DEEP])
def test_damage_is_found(sound, cli, name):
    damage, check, word = (PLAIN | DEEP)[name]
    damage(sound)
    before = sound.files()
    assert bool(problems(cli, sound)) == (name in PLAIN)
    found = problems(cli, sound, "--deep")
    assert found and all(p["check"] == check and word in p["problem"] for p in found), found
    assert sound.files() == before


def test_output(sound, cli, tmp_path):
    done = cli("verify", sound.path, "--deep")
    assert done.stdout == "" and "4 data files" in done.stderr and "0 problems" in done.stderr
    cli("verify", sound.path, "--format", "csv")
    lost = last_file(sound)
    lost.unlink()
    vector(sound).unlink()
    lines = cli("verify", sound.path, status=1).stdout.splitlines()
    assert len(lines) == 2 and f"file: {lost}: it is missing" in lines
    assert cli("verify", sound.path, "--format", "csv", status=1).stdout.count("\n") == 3
    shutil.rmtree(sound.log)
    assert "DELTA_MISSING_DELTA_TABLE" in cli("verify", sound.path, status=1).stderr
    cli("verify", status=2)


def test_the_habits_of_another_writer_are_no_damage(t, cli):
    data = {
        "id": [1, 2, 3],
        "p": ["a b", None, "c"],
        "x": [float("nan"), 1.5, float("inf")],
        "long": ["z" * 100, "a" * 100, None],
        "at": [datetime(2024, 1, 1, 0, 0, 0, 999)] * 3,
        "fine": pa.array([Decimal("98765432109876543210.0123456789")] * 3, pa.decimal128(38, 10)),
        "nested": [{"list": [1, None]}, {"list": []}, None],
    }
    deltalake.write_deltalake(t.path, pa.table(data), partition_by=["p"])
    deltalake.DeltaTable(t.path).create_checkpoint()
    assert problems(cli, t, "--deep") == []
