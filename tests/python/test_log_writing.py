"""What we put in the log, as deltalake and pyarrow read it."""

import datetime as dt
import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, QueryBuilder, write_deltalake

from delta_logs import Log, field, inline_vector, metadata, protocol, remove


@pytest.fixture
def log(tmp_path):
    return Log(tmp_path / "t")


def peer_rows(log, columns="id"):
    query = QueryBuilder().register("t", DeltaTable(log.root))
    rows = pa.table(query.execute(f"SELECT {columns} FROM t ORDER BY id").read_all()).to_pylist()
    return [tuple(row.values()) for row in rows]


def forget_before(log, version):
    for file in log.folder.glob("0*"):
        if int(file.name[:20]) < version:
            file.unlink()


def test_taking_turns_with_deltalake_across_each_others_checkpoints(cli, log):
    for n in range(24):
        if n % 2:
            rows = pa.table({"id": [n], "p": ["a/b %"]})
            write_deltalake(log.root, rows, mode="append", partition_by=["p"])
        else:
            cli("load", log.root, "-", "--partition-by", "p", input=f"id,p\n{n},a/b %\n")
        if n == 15:
            DeltaTable(log.root).create_checkpoint()
        if n in (10, 15, 20):
            forget_before(log, n)
    assert json.loads((log.folder / "_last_checkpoint").read_text())["numOfAddFiles"] == 21
    assert peer_rows(log, "id, p") == [(n, "a/b %") for n in range(24)]
    assert log.ids(cli, "WHERE p = 'a/b %'") == list(range(24))


@pytest.mark.parametrize(
    "properties",
    [
        {"delta.checkpointPolicy": "v2"},
        {"delta.columnMapping.mode": "name"},
        {"delta.enableInCommitTimestamps": "true"},
        {"delta.enableDeletionVectors": "true", "delta.enableChangeDataFeed": "true"},
        {"delta.checkpoint.writeStatsAsStruct": "true"},
    ],
)
def test_features_that_we_write(cli, log, properties):
    pairs = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
    cli(
        "sql",
        f"CREATE TABLE {log.name} (id BIGINT, s STRUCT<x: INT>, p INT) USING DELTA "
        f"PARTITIONED BY (p) TBLPROPERTIES ('delta.checkpointInterval' = '3', {pairs});"
        f"INSERT INTO {log.name} VALUES (1, NULL, 1);"
        f"INSERT OVERWRITE {log.name} VALUES (2, named_struct('x', 20), 2);"
        f"INSERT INTO {log.name} VALUES (3, NULL, NULL)",
    )
    forget_before(log, 3)
    assert peer_rows(log, "id, s, p") == [(2, {"x": 20}, 2), (3, None, None)]
    actions = pa.table(DeltaTable(log.root).get_add_actions(flatten=True))
    maxima = next(name for name in actions.column_names if name.startswith("max."))
    assert sorted(actions[maxima].to_pylist()) == [2, 3]
    assert log.ids(cli, "WHERE s.x = 20") == [2]


def test_a_checkpoint_with_typed_statistics_alone(cli, log):
    table = metadata(
        field("id", "long"),
        field("p", "integer"),
        partitions=["p"],
        checkpointInterval="1",
        checkpoint_writeStatsAsStruct="true",
        checkpoint_writeStatsAsJson="false",
    )
    log.commit(protocol(), table)
    cli("sql", f"INSERT INTO {log.name} VALUES (1, 7), (2, 7)")
    (add,) = pq.read_table(log.file(1, "checkpoint.parquet"))["add"].drop_null().to_pylist()
    assert "stats" not in add
    assert add["stats_parsed"]["maxValues"] == {"id": 2}
    assert add["partitionValues_parsed"] == {"p": 7}


def test_the_hint_stays_readable_to_spark(cli, log):
    log.commit(protocol(), metadata(checkpointInterval="1"))
    hadoop_checksum = log.folder / "._last_checkpoint.crc"
    hadoop_checksum.write_bytes(b"of an earlier hint")
    cli("sql", f"INSERT INTO {log.name} VALUES (1)")
    assert not hadoop_checksum.exists()
    fields = json.loads((log.folder / "_last_checkpoint").read_text())["checkpointSchema"]["fields"]
    columns = pq.read_schema(log.file(1, "checkpoint.parquet")).names
    assert [field["name"] for field in fields] == columns


def test_partition_values_of_every_type(cli, log):
    values = {
        "b": ("true", True),
        "i": ("-7", -7),
        "f": ("1e10D", 1e10),
        "n": ("-0.50", Decimal("-0.50")),
        "d": ("DATE '0001-01-01'", dt.date.min),
        "z": ("TIMESTAMP '1969-12-31 23:59:59.5'", dt.datetime.fromtimestamp(-0.5, dt.UTC)),
        "l": ("TIMESTAMP_NTZ '2024-01-01 01:02:03'", dt.datetime(2024, 1, 1, 1, 2, 3)),
        "s": (f"'{'é:' * 200}'", "é:" * 200),
    }
    columns = ", ".join(f"{sql} AS {name}" for name, (sql, _) in values.items())
    names = ", ".join(values)
    cli("sql", f"CREATE TABLE {log.name} PARTITIONED BY ({names}) AS SELECT 1 id, {columns}")
    expected = tuple(value for _, value in values.values())
    assert peer_rows(log, names) == [expected]
    assert tuple(cli.query(f"SELECT {names} FROM {log.name}").to_pylist()[0].values()) == expected


def test_a_checkpoint_keeps_what_is_still_in_force(cli, log):
    adds = [log.add(f"{n}.parquet", [n, n]) for n in range(3)]
    adds[2]["add"] |= {"deletionVector": inline_vector(0), "tags": {"k": "v"}}
    domains = [{"domain": name, "configuration": "{}", "removed": False} for name in "ab"]
    log.commit(
        protocol(both=["deletionVectors"], writer=["domainMetadata"]),
        metadata(checkpointInterval="2"),
        {"txn": {"appId": "app", "version": 5}},
        *({"domainMetadata": domain} for domain in domains),
        *adds,
    )
    log.commit(
        remove(adds[0]),
        remove(adds[1], deletionTimestamp=1000),
        {"txn": {"appId": "app", "version": 4, "lastUpdated": 9}},
        {"domainMetadata": domains[0] | {"removed": True}},
    )
    cli("sql", f"INSERT INTO {log.name} VALUES (9)")
    table = pq.read_table(log.file(2, "checkpoint.parquet"))
    rows = {name: table[name].drop_null().to_pylist() for name in table.column_names}
    assert rows["txn"] == [{"appId": "app", "version": 4, "lastUpdated": 9}]
    assert rows["domainMetadata"] == [domains[1]]
    assert [tombstone["path"] for tombstone in rows["remove"]] == ["0.parquet"]
    assert rows["add"][0]["tags"] == [("k", "v")]
    forget_before(log, 2)
    assert log.ids(cli) == [2, 9]
    cli("sql", f"INSERT OVERWRITE {log.name} VALUES (7)")
    assert log.actions(3, "remove")[0]["deletionVector"] == inline_vector(0)
    assert peer_rows(log) == [(7,)]


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("teleportation", [protocol(writer=["teleportation"]), metadata()]),
        ("icebergCompatV2", [protocol(writer=["icebergCompatV2"]), metadata()]),
        ("invariant", [protocol(), metadata(field("id", "long", invariants="{}"))]),
    ],
)
def test_writer_features_are_refused_by_name(cli, log, name, table):
    log.commit(*table)
    assert name in cli("sql", f"INSERT INTO {log.name} VALUES (1)", status=1).stderr
    assert [file.name for file in log.root.rglob("*.*")] == [log.file(0).name]
    assert log.ids(cli) == []


def test_features_that_a_version_only_implies_bar_nothing(cli, log):
    log.commit(protocol(versions=(2, 6)), metadata())
    cli("sql", f"INSERT INTO {log.name} VALUES (1)")
    assert log.ids(cli) == [1]


def test_statistics_are_bounds_that_any_reader_can_trust(cli, log):
    cli(
        "sql",
        f"CREATE TABLE {log.name} USING DELTA AS SELECT * FROM VALUES "
        f"('{'é' * 40}', '{'a' * 33}', 1.5D, 12345678901234567890.123, "
        "TIMESTAMP '2024-01-01 00:00:00.000001', named_struct('n', 1, 'l', array(1))), "
        "(NULL, 'a', CAST('NaN' AS DOUBLE), NULL, NULL, NULL) AS t(u, a, f, d, ts, s)",
    )
    stats = json.loads(log.actions(0, "add")[0]["stats"], parse_float=str)
    exact = {"d": "12345678901234567890.123", "ts": "2024-01-01T00:00:00.000001Z", "s": {"n": 1}}
    assert stats == {
        "numRecords": 2,
        "minValues": {"u": "é" * 32, "a": "a", **exact},
        "maxValues": {"u": "é" * 32 + "\U0010ffff", "a": "a" * 32 + "\x7f", **exact},
        "nullCount": {"u": 1, "a": 0, "f": 0, "d": 1, "ts": 1, "s": {"n": 1, "l": 1}},
    }


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("'delta.dataSkippingNumIndexedCols' = '2'", {"a": 0, "s": {"x.y": 0}}),
        ("'delta.dataSkippingStatsColumns' = 'B, s.`x.y`'", {"s": {"x.y": 0}, "b": 0}),
    ],
)
def test_properties_choose_the_columns_with_statistics(cli, log, setting, expected):
    cli(
        "sql",
        f"CREATE TABLE {log.name} USING DELTA PARTITIONED BY (p) TBLPROPERTIES ({setting}) AS "
        "SELECT 1 p, 2 a, named_struct('x.y', 3, 'z', 4) s, 5 b",
    )
    assert json.loads(log.actions(0, "add")[0]["stats"])["nullCount"] == expected


def test_sixteen_writers_create_a_table_and_append_forty_times_each(cli, log):
    def write(writer):
        cli("load", log.root, "-", input=f"id\n{40 * writer}\n")
        rest = (f"INSERT INTO {log.name} VALUES ({40 * writer + n})" for n in range(1, 40))
        assert "warning" not in cli("sql", ";".join(rest)).stderr

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(write, range(16)))
    assert DeltaTable(log.root).version() == 639
    assert peer_rows(log) == [(n,) for n in range(640)]
