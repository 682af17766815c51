"""Modes, partitions, files and statistics of a write, as deltalake sees them."""

import datetime as dt
import math
import random
import resource
import signal
from decimal import Decimal

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lochan
from random_tables import assert_same_rows, random_table
from write_support import actions, append, read, refused, rows, statistics


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t"


@pytest.mark.parametrize("seed", range(200, 230))
def test_deltalake_reads_random_nested_schemas(path, seed):
    table = random_table(seed)
    table = table.append_column("part", pa.array([i % 3 for i in range(len(table))]))
    lochan.write_deltalake(path, table, partition_by=["part"] if seed % 2 else None)
    assert_same_rows(read(path), table)


@pytest.mark.parametrize("seed", range(300, 330))
def test_appending_to_random_nested_tables_of_deltalake(path, seed):
    # deltalake 1.5 overlooks TIMESTAMP_NTZ inside maps, aborts on some sliced arrays, and cannot
    # read its own statistics of the largest decimals.
    table = random_table(seed).append_column("local", pa.array(range(200), pa.timestamp("us")))
    properties = {"delta.dataSkippingNumIndexedCols": "1"}
    deltalake.write_deltalake(path, table.take(list(range(120))), configuration=properties)
    lochan.write_deltalake(path, table.slice(120), mode="append")
    assert_same_rows(lochan.DeltaTable(path).to_pyarrow_table(), table)
    assert_same_rows(read(path), table)


def test_modes(path):
    def write(mode, value):
        lochan.write_deltalake(path, pa.table({"n": [value]}), mode=mode)

    write("ignore", 1)
    write("ignore", 2)
    with refused(path, "DELTA_PATH_EXISTS", str(path)):
        write("error", 3)
    write("append", 4)
    assert rows(path) == [(1,), (4,)]
    write("overwrite", 5)
    assert rows(path) == [(5,)]

    (info,) = actions(path, 2, "commitInfo")
    (add,) = actions(path, 2, "add")
    assert (info["operation"], info["isBlindAppend"]) == ("WRITE", False)
    assert info["operationParameters"] == {"mode": "Overwrite", "partitionBy": "[]"}
    assert {name: int(value) for name, value in info["operationMetrics"].items()} == {
        "numFiles": 1,
        "numOutputRows": 1,
        "numOutputBytes": (path / add["path"]).stat().st_size,
        "numRemovedFiles": 2,
        "numRemovedBytes": sum(remove["size"] for remove in actions(path, 2, "remove")),
    }


def test_no_rows_create_a_table_without_files(path):
    append(path, {"n": pa.array([], pa.int64()), "p": pa.array([], pa.string())}, partition_by="p")
    assert [entry.name for entry in path.iterdir()] == ["_delta_log"]
    assert rows(path) == []


def test_an_append_cannot_change_properties(path):
    settings = {"configuration": {"owner": "sales"}, "name": "orders", "description": "All"}
    append(path, {"n": [1]}, **settings)
    append(path, {"n": [2]}, **settings)
    assert not actions(path, 1, "metaData")
    metadata = deltalake.DeltaTable(path).metadata()
    assert (metadata.name, metadata.description) == ("orders", "All")
    with refused(path, "DELTA_CREATE_TABLE_WITH_DIFFERENT_PROPERTY", "owner", "sales"):
        append(path, {"n": [3]}, configuration={"owner": "billing"})


@pytest.mark.parametrize(
    "values",
    [
        pa.array(["a/b", "a b", "50%", "é=1", "..", "x" * 100, None]),
        pa.array([-128, 0, 127, None], pa.int8()),
        pa.array([True, False, None]),
        pa.array([1.5, -1e300, 5e-324, None]),
        pa.array([Decimal("1.50"), Decimal("0.00"), None], pa.decimal128(20, 2)),
        pa.array([dt.date(1, 1, 1), dt.date(2024, 2, 29), None]),
        pa.array([0, 1_700_000_000_000_001, None], pa.timestamp("us", "UTC")),
        pa.array([0, 1_700_000_000_000_001, None], pa.timestamp("us")),
    ],
    ids=lambda values: str(values.type),
)
def test_partition_values(path, values):
    table = pa.table({"p": pa.concat_arrays([values] * 2), "id": range(2 * len(values))})
    lochan.write_deltalake(path, table, partition_by=["P"])
    assert_same_rows(read(path), table)
    files = list(path.glob("p=*/*.parquet"))
    assert len(files) == len(values)
    assert pq.read_schema(files[0]).names == ["id"]


def test_an_empty_partition_value_is_null(path):
    append(path, {"id": [1, 2], "p": ["", None]}, partition_by="p")
    assert rows(path) == [(1, None), (2, None)]
    schema = pa.schema([("id", pa.int64()), pa.field("p", pa.string(), nullable=False)])
    with refused(path, "DELTA_NOT_NULL_CONSTRAINT_VIOLATED", '"p"'):
        append(path.parent / "u", pa.table({"id": [1], "p": [""]}, schema), partition_by="p")


def test_partitioning_is_the_tables_unless_the_schema_is_overwritten(path):
    data = pa.table({"id": [1], "a": ["x"], "b": ["y"]})
    append(path, data, partition_by=["a", "b"])
    append(path, data)
    assert len(list(path.glob("a=x/b=y/*.parquet"))) == 2
    with refused(path, "DELTA_METADATA_MISMATCH", "(a, b)", "(b, a)"):
        append(path, data, partition_by=["b", "a"])
    lochan.write_deltalake(path, data, mode="overwrite", schema_mode="overwrite", partition_by="b")
    assert deltalake.DeltaTable(path).metadata().partition_columns == ["b"]
    assert rows(path) == [(1, "x", "y")]


def test_files_end_near_the_target_size(path):
    rng = random.Random(1)
    table = pa.table({"id": range(200_000), "text": [str(rng.random()) for _ in range(200_000)]})
    lochan.write_deltalake(path, table, configuration={"delta.targetFileSize": "500kb"})
    lochan.write_deltalake(path, table, mode="append", target_file_size=1_000_000)
    for version, target in enumerate([512_000, 1_000_000]):
        adds = actions(path, version, "add")
        assert len(adds) > 3
        assert all(0.8 * target < add["size"] < 1.2 * target for add in adds[:-1])
        assert pa.concat_tables(pq.read_table(path / add["path"]) for add in adds).equals(table)


def as_statistic(bound, like):
    if isinstance(like, dt.datetime):
        return dt.datetime.fromisoformat(bound.replace("Z", "+00:00")).replace(tzinfo=like.tzinfo)
    if isinstance(like, dt.date):
        return dt.date.fromisoformat(bound)
    return type(like)(bound)


def check_statistics(column, low, high, nulls):
    """Returns how many bounds there were to check."""
    if pa.types.is_struct(column.type):
        return sum(
            check_statistics(child, *((s or {}).get(field.name) for s in (low, high, nulls)))
            for field, child in zip(column.type, column.flatten())
        )
    assert nulls in (None, column.null_count)
    values = column.drop_null().to_pylist()
    numbers = [v for v in values if not (isinstance(v, float) and math.isnan(v))]
    if pa.types.is_float32(column.type):
        low, high = (b and pa.scalar(float(b), pa.float32()).as_py() for b in (low, high))
    if low is not None:
        assert as_statistic(low, values[0]) <= min(numbers)
    if high is not None:
        assert len(numbers) == len(values)
        slack = dt.timedelta(milliseconds=1) if pa.types.is_timestamp(column.type) else None
        assert as_statistic(high, values[0]) >= (max(values) - slack if slack else max(values))
    return (low is not None) + (high is not None)


@pytest.mark.parametrize("seed", range(400, 430))
def test_statistics_in_the_log_are_true(path, seed):
    properties = lochan.WriterProperties(max_row_group_size=30)
    table = random_table(seed, depth=seed % 3)
    lochan.write_deltalake(path, table, target_file_size=8000, writer_properties=properties)
    for add in actions(path, 0, "add"):
        stored, stats = pq.read_table(path / add["path"]), statistics(add)
        assert stats["numRecords"] == len(stored)
        keys = ("minValues", "maxValues", "nullCount")
        assert check_statistics(stored.to_struct_array(), *(stats[key] for key in keys)) >= 2


def test_properties_choose_the_columns_with_statistics(path):
    data = {"a": [1], "b": [{"x": 2, "y": 3}], "c": [4]}
    append(path, data, configuration={"delta.dataSkippingStatsColumns": "b.y,c"})
    assert statistics(actions(path, 0, "add")[0])["minValues"] == {"b": {"y": 3}, "c": 4}


@pytest.mark.parametrize(
    ("key", "value", "error_class"),
    [
        ("lochan.bloomFilterColumns", "nope", "DELTA_CANNOT_CREATE_BLOOM_FILTER_NON_EXISTING_COL"),
        ("lochan.bloomFilterColumns", "p", "DELTA_UNSUPPORTED_PARTITION_COLUMN_IN_BLOOM_FILTER"),
        ("delta.targetFileSize", "large", "INVALID_OPTION"),
    ],
)
def test_bad_file_settings(path, key, value, error_class):
    with refused(path, error_class, f'"{value}"'):
        append(path, {"n": [1], "p": [2]}, partition_by="p", configuration={key: value})


def test_a_source_that_fails_late_leaves_nothing(path):
    batch = pa.record_batch({"id": range(50_000)})

    def batches():
        yield from [batch] * 20
        raise ValueError("the source broke")

    path.mkdir()
    reader = pa.RecordBatchReader.from_batches(batch.schema, batches())
    with pytest.raises(Exception, match="the source broke"):
        lochan.write_deltalake(path, reader, target_file_size=100_000)
    assert list(path.iterdir()) == []


@pytest.mark.parametrize("flags", [[], ["--partition-by", "p"]])
def test_a_full_disk_leaves_nothing(cli, tmp_path, flags):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    ids = range(100_000)
    pq.write_table(pa.table({"id": ids, "p": [min(i, 5) for i in ids]}), tmp_path / "large.parquet")
    pq.write_table(pa.table({"id": [1], "p": [1]}), tmp_path / "small.parquet")
    for _ in ("a new table", "an existing one"):
        before = sorted(tmp_path.rglob("*"))
        done = cli("load", "lake/t", "large.parquet", *flags, status=1, preexec_fn=limit_file_size)
        assert "File too large" in done.stderr
        assert sorted(tmp_path.rglob("*")) == before
        cli("load", "lake/t", "small.parquet", *flags)


def test_deltalake_deletes_from_any_partition_that_we_wrote(path):
    values = [f"a{chr(code)}b" for code in [*range(1, 128), 0xE9]]
    append(
        path, {"p q": values * 2, "n": [0] * len(values) + [1] * len(values)}, partition_by=["p q"]
    )
    deltalake.DeltaTable(str(path)).delete("n = 0")
    assert rows(path) == [(value, 1) for value in values]


@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO {} SELECT id, string(b), NULL, b FROM {}",
        "UPDATE {} SET s = concat('x', b)",
        "UPDATE {} SET s = string(array(b)) WHERE id = 1",
        "UPDATE {} SET s = variant_get(CAST(b AS VARIANT), '$', 'string')",
        "UPDATE {} SET m = map(1, named_struct('s', string(b)))",
        "UPDATE {} SET m = CAST(map(1, struct(b)) AS MAP<INT, STRUCT<s: STRING>>)",
    ],
)
def test_a_string_that_could_not_be_read_again_is_not_written(path, change):
    name = f"delta.`{path}`"
    lochan.sql(
        f"CREATE TABLE {name} (id BIGINT, s STRING, m MAP<INT, STRUCT<s: STRING>>, b BINARY);"
        f"INSERT INTO {name} (id, b) SELECT id, if(id = 1, X'61FF', X'C3A9') FROM range(20000)"
    )
    with refused(path, "INVALID_UTF8_STRING", "0xFF"):
        lochan.connect().sql(change.format(name, name))
    lochan.connect().sql(f"UPDATE {name} SET s = string(b) WHERE id != 1")
    assert set(read(path)["s"].to_pylist()) == {"é", None}
