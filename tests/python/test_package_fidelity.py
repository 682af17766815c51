"""Values that a frame's own export, an extension type or a filter could lose on the way."""

import uuid
from datetime import datetime, timezone
from decimal import Decimal

import deltalake
import numpy
import pandas
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import lochan
from lochan import DeltaTable, exceptions, write_deltalake
from lochan.warnings import DeltaWarning

MOMENT = datetime(2026, 1, 2, tzinfo=timezone.utc)


def keyed(start, step=1):
    keys = pandas.RangeIndex(start, start + 2 * step, step, name="k")
    return pandas.DataFrame({"v": ["a", "b"]}, keys)


def column(path, name):
    return sorted(deltalake.DeltaTable(path).to_pyarrow_table()[name].to_pylist())


def test_a_named_range_index_is_a_column(tmp_path):
    write_deltalake(tmp_path, keyed(17, 900), mode="append")
    write_deltalake(DeltaTable(tmp_path), keyed(1), mode="append")
    write_deltalake(tmp_path, map(keyed, (3, 5)), mode="append")
    DeltaTable(tmp_path).merge(
        keyed(6), "source.k = target.k"
    ).when_not_matched_insert_all().execute()
    assert column(tmp_path, "k") == [1, 2, 3, 4, 5, 6, 7, 17, 917]
    assert lochan.sql("FROM t SELECT k", tables={"t": keyed(8)}).fetchall() == [(8,), (9,)]
    for frame, names in [(keyed(0).rename_axis(None), ["v"]), (keyed(0).assign(k=1), ["v", "k"])]:
        assert list(lochan.sql("SELECT * FROM t", tables={"t": frame}).columns) == names


def test_a_table_without_the_index_still_takes_the_frame(tmp_path):
    deltalake.write_deltalake(tmp_path, keyed(1))
    for table in (tmp_path, DeltaTable(tmp_path)):
        with pytest.warns(DeltaWarning, match="index 'k' is not written"):
            write_deltalake(table, keyed(1), mode="append")
    assert column(tmp_path, "v") == [*"aaabbb"]
    write_deltalake(tmp_path, keyed(5), mode="overwrite", schema_mode="merge")
    assert column(tmp_path, "k") == [5, 6]


def test_python_objects_in_polars_are_refused(tmp_path):
    frame = pl.DataFrame({"u": pl.Series([uuid.UUID(int=5)], dtype=pl.Object)})
    for data in (frame, frame.lazy(), [frame]):
        with pytest.raises(exceptions.InvalidArgumentError, match=r"'u' .* Python objects"):
            write_deltalake(tmp_path, data)
    assert not DeltaTable.is_deltatable(tmp_path)
    for data in (frame.with_columns(n=1), frame.with_columns(n=1).lazy()):
        with pytest.warns(DeltaWarning, match=r"'u' .* is left out"):
            assert lochan.sql("SELECT * FROM t", tables={"t": data}).fetchall() == [(1,)]


def test_periods_stay_periods(tmp_path):
    months = pandas.DataFrame({"p": pandas.period_range("2024-01", periods=2, freq="M")})
    write_deltalake(tmp_path, months[:1])
    write_deltalake(tmp_path, months[1:], mode="append")
    days = pandas.DataFrame({"p": months["p"].dt.asfreq("D")})
    for schema_mode in (None, "merge"):
        with pytest.raises(exceptions.SchemaMismatchError, match="periods of"):
            write_deltalake(tmp_path, days, mode="append", schema_mode=schema_mode)
    for package in (lochan, deltalake):
        assert sorted(package.DeltaTable(tmp_path).to_pandas()["p"]) == list(months["p"])
    table = DeltaTable(tmp_path)
    assert table.schema() == lochan.Schema.from_arrow(pa.table(months).schema)
    assert table.to_pyarrow_table(filters=pc.field("p").is_valid()).num_rows == 2
    write_deltalake(table, days, mode="overwrite", schema_mode="overwrite")
    assert list(table.to_pandas()["p"]) == list(days["p"])


@pytest.mark.parametrize("writer", [lochan, deltalake])
def test_canonical_extension_types_can_be_read(tmp_path, writer):
    tensor = pa.FixedShapeTensorArray.from_numpy_ndarray(numpy.arange(4).reshape(1, 2, 2))
    data = {"u": pa.array([b"x" * 16], pa.uuid()), "t": tensor, "j": pa.array(["{}"], pa.json_())}
    writer.write_deltalake(tmp_path, pa.table(data))
    table = DeltaTable(tmp_path)
    datasets = [table.to_pyarrow_dataset(as_large_types=large) for large in (False, True)]
    for rows in [table.to_pyarrow_table(), *(dataset.to_table() for dataset in datasets)]:
        assert rows.to_pylist() == [{"u": b"x" * 16, "t": [0, 1, 2, 3], "j": "{}"}]


@pytest.mark.parametrize(
    ("stored", "given"),
    [
        (MOMENT, 1_700_000_000),
        (1, MOMENT),
        ([{"a": 1, "b": MOMENT}], [{"b": 5, "a": 1}]),
    ],
)
def test_a_number_for_a_time_in_a_merge_is_a_warning(tmp_path, stored, given):
    write_deltalake(tmp_path, pa.table({"id": [1], "v": [stored]}))
    merger = DeltaTable(tmp_path).merge(
        pa.table({"id": [2], "v": [given]}), "s.id = t.id", "s", "t"
    )
    with pytest.warns(DeltaWarning, match="counts seconds"):
        merger.when_not_matched_insert_all().execute()
    assert sorted(column(tmp_path, "id")) == [1, 2]


def test_an_update_names_the_unit_of_a_time(tmp_path):
    write_deltalake(tmp_path, pa.table({"at": [MOMENT], "n": [1000]}))
    table = DeltaTable(tmp_path)
    with pytest.warns(DeltaWarning, match="counts seconds"):
        table.update({"at": "n"})
    assert column(tmp_path, "at") == [datetime.fromtimestamp(1000, timezone.utc)]
    table.update({"at": "to_timestamp_millis(n)", "n": "to_unixtime(at)"})
    assert column(tmp_path, "at") == [datetime.fromtimestamp(1, timezone.utc)]
    assert column(tmp_path, "n") == [1000]


def test_a_null_struct_has_no_null_in_a_required_field(tmp_path):
    value = {"b": True, "n": 7, "m": Decimal("1.5"), "s": "x", "l": [1], "in": {"at": MOMENT}}

    def required(kind):
        if not pa.types.is_struct(kind):
            return kind
        return pa.struct([pa.field(field.name, required(field.type), False) for field in kind])

    values = [value, None] * 5
    data = pa.table({"v": pa.array(values, required(pa.scalar(value).type))})
    write_deltalake(tmp_path, data, configuration={"delta.enableChangeDataFeed": "true"})
    table = DeltaTable(tmp_path)
    for rows in (table.to_pyarrow_table().cast(data.schema), table.load_cdf().read_all()):
        rows.validate(full=True)
        assert rows["v"].to_pylist() == values


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("table")
    data = {"id": [0, 1, 2], "p": ["a", "b", None], "n": [2**53, 2**53 + 1, None]}
    data["f"] = pa.array([0.1, 1, None], pa.float32())
    write_deltalake(path, pa.table(data), partition_by="p")
    return DeltaTable(path)


def ids(rows):
    return sorted(rows["id"].to_pylist())


@pytest.mark.parametrize(
    "arguments",
    [
        {"filters": [("p", "in", pandas.Series(["a", None]))]},
        {"filters": [("p", "not in", pandas.Series(["a", None]).unique())]},
        {"filters": [("f", "in", pandas.Series([1, None]))]},
        {"partitions": [("p", "not in", [])]},
    ],
)
def test_sets_in_filters(table, arguments):
    theirs = deltalake.DeltaTable(table.table_uri).to_pyarrow_table(**arguments)
    assert ids(table.to_pyarrow_table(**arguments)) == ids(theirs)


def test_a_whole_float_finds_one_integer(table):
    assert ids(table.to_pyarrow_table(filters=[("n", "in", [2.0**53])])) == [0]


def test_a_dataset_keeps_the_partitions_that_it_was_given(table):
    wanted = ["a"]
    given = (wanted, iter(wanted))
    datasets = [table.to_pyarrow_dataset([("p", "in", values)]) for values in given]
    wanted[0] = "b"
    assert [ids(dataset.to_table()) for dataset in datasets] == [[0], [0]]


def test_rows_without_columns_are_counted(table):
    for condition, count in [(pc.field("id") > 0, 2), (pc.scalar(True), 3)]:
        assert table.to_pyarrow_table(columns=[], filters=condition).shape == (count, 0)
