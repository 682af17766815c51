"""The `deltalake`-shaped API gives that package's answers."""

import math
import os
import pickle
from datetime import date, datetime, timezone
from decimal import Decimal

import deltalake
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import lochan
from lochan import exceptions

MOMENT = datetime(2026, 1, 2, 3, 4, 5, tzinfo=timezone.utc)
DATA = pa.table(
    {
        "id": [1, 2, 3, 4],
        "p": ["a b", None, "x/y", "a b"],
        "day": [date(2026, 1, 1), date(2026, 1, 2), date(2026, 1, 10), date(2026, 1, 1)],
        "n": pa.array([9, 10, 11, 9], pa.int32()),
        "x": [0.5, None, 2.5, -1.0],
        "a.b c": ["it's", "", None, "z"],
        "price": [Decimal("1.50"), Decimal("2.25"), None, Decimal("0.01")],
        "at": [MOMENT, None, MOMENT.replace(year=2027), MOMENT],
        "nest": [{"a": 1, "l": [1]}, None, {"a": None, "l": []}, {"a": 4, "l": None}],
    }
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """Version 0 has the data, 1 a second copy of it, and 2 lacks the first row."""
    path = tmp_path_factory.mktemp("table")
    deltalake.write_deltalake(
        path,
        DATA,
        partition_by=["p", "day", "n"],
        name="things",
        description="Some things",
        configuration={"delta.enableChangeDataFeed": "true"},
    )
    once = deltalake.CommitProperties(app_transactions=[deltalake.Transaction("app", 7)])
    more = DATA.set_column(0, "id", pc.add(DATA["id"], 10))
    deltalake.write_deltalake(path, more, mode="append", commit_properties=once)
    deltalake.DeltaTable(path).delete("id = 1")
    return path


@pytest.fixture
def both(path):
    """Asks both packages, and gives the answer that they agree on."""

    def ask(question):
        ours = question(lochan.DeltaTable(path))
        assert ours == question(deltalake.DeltaTable(path))
        return ours

    return ask


def ids(table):
    return sorted(table["id"].to_pylist())


def test_descriptions(both):
    assert both(lambda t: (t.version(), t.count(), t.transaction_version("app"))) == (2, 7, 7)
    assert both(lambda t: t.transaction_version("other")) is None
    assert "things" in both(lambda t: str(t.metadata()))
    both(lambda t: (t.table_uri, t.protocol(), t.protocol()._fields))
    both(lambda t: (t.schema().to_json(), repr(t.schema())))
    both(lambda t: [pa.schema(t.schema().to_arrow(large)) for large in (False, True)])
    assert len(both(lambda t: t.history())) == 3
    assert len(both(lambda t: t.history(2))) == 2


def test_rows(both):
    assert len(both(lambda t: t.to_pyarrow_table().sort_by("id"))) == 7
    both(lambda t: t.to_pyarrow_table(columns=["p", "id"]).sort_by("id"))
    both(lambda t: t.to_pyarrow_table(columns=["id", "nest.a", "a.b c"]).sort_by("id"))
    assert both(lambda t: t.to_pyarrow_table(columns=[]).num_rows) == 7
    both(lambda t: t.to_pandas(columns=["id", "x"]).sort_values("id").to_csv(index=False))


@pytest.mark.parametrize(
    "filters",
    [
        [("id", ">", 3), ("x", "<=", 0.5)],
        [[("id", "==", 2)], [("p", "=", "x/y"), ("n", "!=", 9)]],
        [("p", "in", {"a b", None})],
        [("p", "not in", ["a b"])],
        [("p", "not in", ["a b", None])],
        [("id", "in", [])],
        [("p", "=", None)],
        [("day", ">=", date(2026, 1, 2))],
        [("at", ">", MOMENT)],
        [("price", "=", Decimal("2.25"))],
        [("a.b c", "=", "it's")],
        pc.field("x").is_null() | (pc.field("nest", "a") == 4),
    ],
    ids=lambda filters: str(filters)[:40],
)
def test_filters(both, filters):
    both(lambda t: ids(t.to_pyarrow_table(columns=["id"], filters=filters)))


def test_filters_order_nan_as_pyarrow_does(tmp_path):
    data = pa.table({"id": [1, 2, 3], "x": [1.0, math.nan, None]})
    lochan.write_deltalake(tmp_path, data)
    for operator in ("=", "!=", "<", ">", ">="):
        for value in (0.0, math.nan):
            filters = [("x", operator, value)]
            found = lochan.DeltaTable(tmp_path).to_pyarrow_table(filters=filters)
            assert ids(found) == ids(data.filter(pq.filters_to_expression(filters)))


@pytest.mark.parametrize(
    "filters",
    [
        None,
        [("p", "=", "a b")],
        [("p", "=", "")],
        [("p", "!=", "a b")],
        [("p", "in", ["x/y", "other"])],
        [("p", "not in", ["x/y"])],
        [("n", ">", "9"), ("day", "<", "2026-01-10")],
    ],
    ids=str,
)
def test_partitions(both, filters):
    assert both(lambda t: sorted(t.file_uris(filters)))
    assert both(lambda t: sorted(str(sorted(p.items())) for p in t.partitions(filters)))
    assert both(lambda t: ids(t.to_pyarrow_table(partitions=filters)))


def test_add_actions(both):
    names = ["path", "size_bytes", "modification_time", "num_records"]
    names += ["null_count.x", "min.id", "max.price", "min.at", "max.nest.a", "partition.day"]
    both(lambda t: pa.table(t.get_add_actions(True)).select(names).sort_by("path").to_pylist())
    both(lambda t: t.get_add_actions().column_names)


@pytest.mark.parametrize(
    "arguments, count",
    [
        ({}, 9),
        ({"starting_version": 1, "ending_version": 1}, 4),
        ({"starting_version": 2, "ending_version": 99, "columns": ["id", "_change_type"]}, 1),
        ({"ending_timestamp": "2200-01-01T00:00:00Z"}, 9),
        ({"starting_version": 9, "allow_out_of_range": True}, 0),
    ],
    ids=str,
)
def test_change_feed(both, arguments, count):
    def changes(table):
        rows = pa.table(table.load_cdf(**arguments).read_all()).to_pylist()
        for row in rows:
            # deltalake takes the time that the writer noted, and not the commit file's.
            if "_commit_timestamp" in row:
                row["_commit_timestamp"] = row["_commit_timestamp"].tzinfo
        return sorted(rows, key=lambda row: (row["id"], row["_change_type"]))

    assert len(both(changes)) == count


def test_moving_between_versions(tmp_path):
    for version in range(3):
        lochan.write_deltalake(tmp_path, DATA, mode="append")
        time = MOMENT.timestamp() + version * 60
        os.utime(tmp_path / "_delta_log" / f"{version:020d}.json", (time, time))
    table = lochan.DeltaTable(tmp_path, version=0)
    for target, version in [
        (1, 1),
        (MOMENT, 0),
        ("2026-01-02T04:05:30+01:00", 1),
        ("2200-01-01T00:00:00Z", 2),
    ]:
        table.load_as_version(target)
        assert (table.version(), table.count()) == (version, 4 * version + 4)
    for target in (3, "2001-01-01T00:00:00Z"):
        with pytest.raises(exceptions.DeltaError):
            table.load_as_version(target)

    table.load_as_version(1)
    assert pickle.loads(pickle.dumps(table)).version() == 1
    table.create_checkpoint()
    (tmp_path / "_delta_log" / f"{0:020d}.json").unlink()
    assert deltalake.DeltaTable(tmp_path).count() == 12
    table.update_incremental()
    assert table.version() == 2


def test_modes_of_writing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not lochan.DeltaTable.is_deltatable("t")
    with pytest.raises(exceptions.TableNotFoundError):
        lochan.DeltaTable("t")

    properties = {"delta.logRetentionDuration": "interval 9 days"}
    lochan.write_deltalake("t", DATA, partition_by="p", name="n", configuration=properties)
    assert lochan.DeltaTable.is_deltatable("t")
    metadata = deltalake.DeltaTable("t").metadata()
    assert (metadata.name, metadata.partition_columns) == ("n", ["p"])
    assert metadata.configuration == properties

    table, other = lochan.DeltaTable("t"), pa.table({"id": [5], "p": ["q"], "new": [True]})
    with pytest.raises(exceptions.DeltaError, match="exists"):
        lochan.write_deltalake(table, DATA)
    with pytest.raises(exceptions.SchemaMismatchError, match='schema_mode="merge"'):
        lochan.write_deltalake(table, other, mode="append")
    lochan.write_deltalake(table, other, mode="ignore")
    assert table.version() == 0
    lochan.write_deltalake(table, other, mode="append", schema_mode="merge")
    assert (table.version(), table.count()) == (1, 5)
    lochan.write_deltalake(table.table_uri, other, mode="overwrite", schema_mode="overwrite")
    assert deltalake.DeltaTable("t").to_pyarrow_table() == other


def test_writer_properties(tmp_path):
    bloom = lochan.ColumnProperties(bloom_filter_properties=lochan.BloomFilterProperties(True))
    properties = lochan.WriterProperties(
        compression="ZSTD",
        compression_level=3,
        max_row_group_size=1000,
        column_properties={"a": bloom},
    )
    data = pa.table({"a": range(2500), "b": range(2500)})
    lochan.write_deltalake(tmp_path, data, writer_properties=properties)
    (file,) = lochan.DeltaTable(tmp_path).file_uris()
    metadata = pq.read_metadata(file)
    assert [metadata.row_group(n).num_rows for n in range(metadata.num_row_groups)] == [
        1000,
        1000,
        500,
    ]
    a, b = (metadata.row_group(0).column(n) for n in range(2))
    assert a.compression == "ZSTD"
    assert a.bloom_filter_offset and not b.bloom_filter_offset


@pytest.mark.parametrize(
    "call, error, named",
    [
        (lambda p: lochan.write_deltalake(p, DATA, mode="upsert"), ValueError, "mode"),
        (lambda p: lochan.write_deltalake(p, {"id": [1]}), TypeError, "data"),
        (lambda p: lochan.write_deltalake(p, []), ValueError, "data"),
        (lambda p: lochan.write_deltalake(7, DATA), TypeError, "table_or_uri"),
        (lambda p: lochan.write_deltalake(p, DATA, target_file_size=0), ValueError, "target_file"),
        (lambda p: lochan.write_deltalake(p, DATA, predicate="id = 1"), ValueError, "predicate"),
        (
            lambda p: lochan.WriterProperties(compression="BROTLI", compression_level=12),
            ValueError,
            "BROTLI",
        ),
        (lambda p: lochan.ColumnProperties(encoding="ZIP"), ValueError, "encoding"),
        (lambda p: lochan.BloomFilterProperties(True, fpp=1), ValueError, "fpp"),
        (lambda p: lochan.WriterProperties(compression_level=1), ValueError, "compression_level"),
        (lambda p: lochan.DeltaTable(p, storage_options={"a": "b"}), ValueError, "storage"),
        (lambda p: lochan.DeltaTable(p, version=-1), ValueError, "version"),
        (lambda p: lochan.DeltaTable(p).load_as_version("2026-01-01"), ValueError, "version"),
        (lambda p: lochan.DeltaTable(p).load_cdf(predicate=1), TypeError, "predicate"),
        (lambda p: lochan.DeltaTable(p).delete(True), TypeError, "predicate"),
        (lambda p: lochan.DeltaTable(p).delete(commit_properties={}), TypeError, "commit_prop"),
        (lambda p: lochan.DeltaTable(p).update(), ValueError, "new_values"),
        (lambda p: lochan.DeltaTable(p).update({"id": 1}), TypeError, "updates"),
        (lambda p: lochan.DeltaTable(p).vacuum(dry_run="no"), TypeError, "dry_run"),
        (lambda p: lochan.DeltaTable(p).vacuum(-1), ValueError, "retention_hours"),
        (lambda p: lochan.DeltaTable(p).restore(1.0), TypeError, "target"),
        (lambda p: lochan.DeltaTable(p).merge([1], "true"), TypeError, "source"),
        (lambda p: lochan.DeltaTable(p).merge(DATA, "true").execute(), ValueError, "clause"),
        (
            lambda p: lochan.DeltaTable(p).merge(DATA, "true").when_matched_update(None),
            ValueError,
            "updates",
        ),
        (
            lambda p: lochan.DeltaTable(p).optimize.compact(max_temp_directory_size=-1),
            ValueError,
            "max_temp",
        ),
        (lambda p: lochan.DeltaTable(p).optimize.z_order("id"), TypeError, "columns"),
        (lambda p: lochan.DeltaTable(p).file_uris([("id", "=", "1")]), ValueError, "partition"),
        (lambda p: lochan.DeltaTable(p).to_pandas(columns="id"), TypeError, "columns"),
        (lambda p: lochan.DeltaTable(p).to_pandas(filters="id = 1"), TypeError, "filters"),
        (
            lambda p: lochan.DeltaTable(p).to_pandas(filters=[("id", "~", 1)]),
            ValueError,
            "operator",
        ),
        (lambda p: lochan.sql("SELECT :x", {"x": object()}), TypeError, "params"),
        (lambda p: lochan.connect(memory_limit="lots"), ValueError, "memory_limit"),
    ],
)
def test_wrong_and_unsupported_arguments_are_named(path, call, error, named):
    with pytest.raises(error, match=named):
        call(path)
    assert deltalake.DeltaTable(path).version() == 2
