"""Values and schemas keep their meaning between Python's libraries and lochan."""

import math

import numpy
import pandas
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lochan
from lochan import DeltaTable, Schema

FLOATS = pa.table({"id": [1, 2, 3], "f": pa.array([0.1, math.nan, None], pa.float32())})


@pytest.mark.parametrize(
    "condition",
    [
        ("f", "in", [0.1]),
        ("f", "not in", [0.1]),
        ("f", "<", numpy.float32("nan")),
        ("f", "<=", pa.scalar(math.nan)),
        ("F", ">", 0),
    ],
)
def test_filters_on_floats_mean_what_they_do_in_pyarrow(tmp_path, condition):
    lochan.write_deltalake(tmp_path, FLOATS)
    wanted = FLOATS.filter(pq.filters_to_expression([("f", *condition[1:])]))
    assert DeltaTable(tmp_path).to_pyarrow_table(filters=[condition])["id"] == wanted["id"]


def test_missing_values_of_pandas_are_null():
    rows = lochan.sql("SELECT :a, :b", {"a": pandas.NaT, "b": pandas.NA})
    assert rows.fetchall() == [(None, None)]


def test_a_date_beyond_pythons_does_not_pass_for_a_number():
    with pytest.raises(TypeError, match="datetime64"):
        lochan.sql("SELECT :a", {"a": numpy.datetime64("12000-01-01")})


def test_a_schema_survives_the_way_through_arrow(tmp_path):
    lochan.sql(
        f"CREATE TABLE delta.`{tmp_path}` (id BIGINT GENERATED ALWAYS AS IDENTITY, v VARIANT, "
        "a ARRAY<VARIANT> COMMENT '7') TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
    )
    schema = DeltaTable(tmp_path).schema()
    assert Schema.from_arrow(schema.to_arrow()) == schema


def test_a_dictionary_column_keeps_its_comment(tmp_path):
    field = pa.field("a", pa.dictionary(pa.int8(), pa.string()), metadata={"comment": "x"})
    table = DeltaTable.create(tmp_path, pa.schema([field]))
    assert table.schema().fields[0].metadata == {"comment": "x"}


@pytest.mark.parametrize("own", ["true", "false"])
def test_options_leave_a_connections_own_setting(own):
    connection = lochan.connect()
    connection.sql(f"SET lochan.truncateNanoseconds = {own}")
    times = pa.table({"t": pa.array([1001], pa.timestamp("ns"))})
    with lochan.options(truncate_nanoseconds=True):
        rows = connection.sql("SELECT t FROM times", tables={"times": times})
    assert rows.fetchall()[0][0].microsecond == 1
    assert connection.sql("SET lochan.truncateNanoseconds").fetchall()[0][1] == own


def test_fields_of_one_name_are_all_kept():
    ((same, other),) = lochan.sql("SELECT array(named_struct('a', 1, 'a', 2)), struct(1 AS a)")
    assert same == [[("a", 1), ("a", 2)]] and other == {"a": 1}
    twice = pa.table({"m": pa.array([[("k", 1), ("k", 2)]], pa.map_(pa.string(), pa.int8()))})
    assert lochan.sql("TABLE t", tables={"t": twice}).fetchall() == [([("k", 1), ("k", 2)],)]


def test_scan_speaks_the_dialect_of_deltalake(tmp_path):
    lochan.write_deltalake(tmp_path, FLOATS)
    table = DeltaTable(tmp_path)
    assert table.scan().read_all().shape == (3, 2)
    assert table.scan(["id"], '"id" / 2 = 1').read_all().to_pydict() == {"id": [2, 3]}
