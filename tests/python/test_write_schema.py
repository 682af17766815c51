"""Schema enforcement and evolution."""

import datetime as dt
import json
from decimal import Decimal

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lochan
from write_support import actions, append, fields, refused, rows


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t"


def create(path, *columns):
    lochan.write_deltalake(path, pa.schema([("id", pa.int64()), *columns]).empty_table())


def required(name, kind):
    return pa.field(name, kind, nullable=False)


def test_columns_match_by_name_and_missing_ones_are_null(path):
    append(path, {"id": [1], "Émile": ["a"], "s": [[{"x": 1, "y": "b"}]], "gone": [True]})
    append(path, {"S": [[{"Y": "c"}, None]], "émile": ["d"], "ID": [2]})
    assert rows(path) == [
        (1, "a", [{"x": 1, "y": "b"}], True),
        (2, "d", [{"x": None, "y": "c"}, None], None),
    ]


def test_odd_names_need_no_column_mapping(path):
    names = ["id", "unit price", "a.b", "größe", "x,y;(z)=1"]
    append(path, {name: [i] for i, name in enumerate(names)}, partition_by="unit price")
    assert [field["name"] for field in fields(path)] == names
    assert rows(path) == [(0, 1, 2, 3, 4)]
    assert actions(path, 0, "protocol") == [{"minReaderVersion": 1, "minWriterVersion": 2}]


def test_a_mismatch_lists_every_difference(path):
    create(path, ("s", pa.struct([("x", pa.int64())])), ("day", pa.date32()))
    extra = {"id": [1], "new": ["a"], "s": [{"x": 1, "y": 2.0}]}
    with refused(path, "DELTA_METADATA_MISMATCH", '"new" (STRING)', '"s.y" (DOUBLE)', '="merge"'):
        append(path, extra)
    for mode in (None, "merge"):
        with refused(path, "DELTA_METADATA_MISMATCH", '"day" is BIGINT', '"s" is', '="overwrite"'):
            append(path, {"id": [1], "day": [20240101], "s": [[1]]}, schema_mode=mode)


def test_the_command_names_its_own_flag(cli, tmp_path, path):
    create(path)
    pq.write_table(pa.table({"id": [1], "new": [2]}), tmp_path / "in.parquet")
    assert "--merge-schema" in cli("load", path, "in.parquet", status=1).stderr
    cli("load", path, "in.parquet", "--merge-schema")
    assert rows(path) == [(1, 2)]


@pytest.mark.parametrize(
    ("kind", "fits", "stored", "misfit", "shown"),
    [
        (pa.int32(), 2**31 - 1, 2**31 - 1, 2**31, "2147483648"),
        (pa.int64(), 10.0, 10, 10.75, "10.75"),
        (pa.float64(), 2**53, 2.0**53, 2**53 + 1, "9007199254740993"),
        (pa.decimal128(4, 1), 0.1, Decimal("0.1"), 0.15, "0.15"),
        (pa.decimal128(4, 1), Decimal("1.50"), Decimal("1.5"), Decimal("1.55"), "1.55"),
        (
            pa.date32(),
            dt.datetime(2024, 1, 2),
            dt.date(2024, 1, 2),
            dt.datetime(2024, 1, 2, 3),
            "03",
        ),
        (pa.list_(pa.int8()), [1, None], [1, None], [1, 300], "300"),
    ],
)
def test_another_type_is_taken_only_where_nothing_is_lost(path, kind, fits, stored, misfit, shown):
    create(path, ("value", kind))
    append(path, {"id": [1, 2], "value": [fits, None]})
    with refused(path, "DELTA_CAST_OVERFLOW_IN_TABLE_WRITE", '"value', shown):
        append(path, {"id": [3, 4], "value": [fits, misfit]})
    assert rows(path) == [(1, stored), (2, None)]


def test_text_must_parse_and_binary_must_be_text(path):
    create(path, ("s", pa.string()))
    append(path, {"id": ["7"], "s": [b"ok"]})
    with refused(path, "DELTA_METADATA_MISMATCH", '"id"', "seven"):
        append(path, {"id": ["seven"]})
    with refused(path, "DELTA_CAST_OVERFLOW_IN_TABLE_WRITE", '"s"'):
        append(path, {"s": [b"\xff"]})
    assert rows(path) == [(7, "ok")]


def test_not_null(path):
    inner = pa.struct([required("x", pa.int64()), ("y", pa.int64())])
    elements = pa.list_(required("element", pa.int64()))
    create(path, required("n", pa.int64()), ("s", inner), ("a", elements))
    append(path, {"id": [1, 2], "n": [1, 2], "s": [None, {"x": 1}], "a": [[1], None]})
    for name, columns in {
        "n": {"n": [1, None]},
        "s.x": {"n": [1, 2, 3], "s": [None, {"x": 1}, {"x": None}]},
        "a.element": {"n": [1], "a": [[1, None]]},
    }.items():
        with refused(path, "DELTA_NOT_NULL_CONSTRAINT_VIOLATED", f'"{name}"'):
            append(path, columns)
    with refused(path, "DELTA_METADATA_MISMATCH", '"n" (BIGINT NOT NULL) is missing'):
        append(path, {"id": [1]})


def test_duplicate_names(path):
    twice = pa.table([[1], [2]], names=["id", "ID"])
    with refused(path, "DELTA_DUPLICATE_COLUMNS_FOUND"):
        append(path, twice)
    create(path)
    with refused(path, "DELTA_DUPLICATE_COLUMNS_FOUND", '"ID"'):
        append(path, twice)
    with refused(path, "DELTA_DUPLICATE_COLUMNS_FOUND"):
        append(path, pa.table([[1], [2]], names=["new", "NEW"]), schema_mode="merge")


def test_merge_reaches_into_structs_arrays_and_maps(path):
    def map_of(value):
        return pa.array([[("k", value)]], pa.map_(pa.string(), pa.array([value]).type))

    append(path, {"id": [1], "a": [[{"x": 1}]], "m": map_of({"x": 1})})
    new = pa.table({"new": [True], "M": map_of({"y": "b"}), "A": [[{"y": 2, "X": 3}]], "id": [2]})
    append(path, new.cast(new.schema.set(0, required("new", pa.bool_()))), schema_mode="merge")
    # deltalake's own engine cannot add a field to the structs of an old file's arrays.
    found = deltalake.DeltaTable(path).to_pyarrow_table().to_pylist()
    assert sorted(tuple(row.values()) for row in found) == [
        (1, [{"x": 1, "y": None}], [("k", {"x": 1, "y": None})], None),
        (2, [{"x": 3, "y": 2}], [("k", {"x": None, "y": "b"})], True),
    ]
    append(path, new, schema_mode="merge")
    assert not actions(path, 2, "metaData")


def test_merge_widens_small_integers_only(path):
    append(path, {"id": [1], "n": pa.array([1], pa.int8())})
    append(path, {"id": [2], "n": pa.array([70_000], pa.int32())}, schema_mode="merge")
    append(path, {"id": [3], "n": pa.array([3], pa.int64())}, schema_mode="merge")
    assert fields(path)[1]["type"] == "integer"
    assert rows(path) == [(1, 1), (2, 70_000), (3, 3)]


def test_overwriting_keeps_the_schema_unless_asked(path):
    append(path, {"id": [1], "p": ["x"], "q": [2]}, partition_by=["p", "q"])
    other = pa.table({"name": ["a"], "q": ["b"]})
    with refused(path, "DELTA_METADATA_MISMATCH", '"name"'):
        lochan.write_deltalake(path, other, mode="overwrite")
    lochan.write_deltalake(path, other, mode="overwrite", schema_mode="overwrite")
    assert rows(path) == [("a", "b")]
    assert deltalake.DeltaTable(path).metadata().partition_columns == ["q"]


def test_void_is_not_stored_and_can_take_a_type(path):
    with pytest.warns(lochan.exceptions.DeltaWarning, match="VOID") as warned:
        append(path, {"id": [1], "v": [None], "s": [{"x": 1, "v": None}]})
    assert [str(warning.message).split()[1] for warning in warned] == ['"v"', '"s"']
    (file,) = path.glob("*.parquet")
    assert pq.read_table(file).to_pylist() == [{"id": 1, "s": {"x": 1}}]
    with refused(path, "DELTA_METADATA_MISMATCH", '"v"', '="merge"'):
        append(path, {"v": ["a"]})
    append(path, {"id": [2], "v": ["a"], "s": [{"v": 5}]}, schema_mode="merge")
    assert rows(path) == [(1, None, {"x": 1, "v": None}), (2, "a", {"x": None, "v": 5})]


@pytest.mark.parametrize(
    ("columns", "error_class"),
    [
        ({"id": [1], "v": [[None]]}, "DELTA_COMPLEX_TYPE_COLUMN_CONTAINS_NULL_TYPE"),
        ({"id": [1], "v": [{"x": None}]}, "DELTA_COMPLEX_TYPE_COLUMN_CONTAINS_NULL_TYPE"),
        ({"v": [None]}, "DELTA_NON_PARTITION_COLUMN_ABSENT"),
        ({"id": [1], "v": [dt.timedelta(days=1)]}, "DELTA_UNSUPPORTED_DATA_TYPES"),
    ],
)
def test_what_delta_cannot_store(path, columns, error_class):
    with refused(path, error_class):
        append(path, columns)


def test_char_and_varchar(path):
    def noted(name, kind, note):
        return pa.field(name, kind, metadata={"__CHAR_VARCHAR_TYPE_STRING": note})

    inner = pa.struct([("d", pa.decimal128(5, 2)), ("a", pa.list_(pa.string()))])
    create(
        path,
        noted("v", pa.string(), "varchar(3)"),
        noted("c", pa.string(), "char(3)"),
        noted("s", inner, "struct<d:decimal(5,2),a:array<varchar(1)>>"),
    )
    append(
        path, {"id": [1, 2], "v": ["ééé", "ab    "], "c": ["é", None], "s": [{"a": ["x"]}, None]}
    )
    assert rows(path) == [(1, "ééé", "é  ", {"d": None, "a": ["x"]}), (2, "ab ", None, None)]
    with refused(path, "DELTA_EXCEED_CHAR_VARCHAR_LIMIT", '"v"', "VARCHAR(3)", "abcd"):
        append(path, {"v": ["abcd"]})
    with refused(path, "DELTA_EXCEED_CHAR_VARCHAR_LIMIT", '"s.a.element"'):
        append(path, {"s": [{"a": ["xy"]}]})


def test_column_mapping_writes_physical_names_and_ids(path):
    data = {"id": [1], "p": ["x"], "s": [{"x": 2}]}
    append(path, data, partition_by="p", configuration={"delta.columnMapping.mode": "name"})
    mapped = json.loads(actions(path, 0, "metaData")[0]["schemaString"])["fields"][0]["metadata"]
    (file,) = path.rglob("part-*.parquet")
    stored = pq.read_schema(file).field(0)
    assert stored.name == mapped["delta.columnMapping.physicalName"]
    assert int(stored.metadata[b"PARQUET:field_id"]) == mapped["delta.columnMapping.id"]
    assert rows(path) == [(1, "x", {"x": 2})]


def test_an_insert_that_brings_in_void_warns_once(cli):
    insert = "INSERT WITH SCHEMA EVOLUTION INTO t SELECT 2 AS id, NULL AS v;"
    done = cli("sql", "CREATE TABLE t AS SELECT 1 AS id;" + insert * 2)
    assert done.stderr.count("NULLs without a type") == 1
