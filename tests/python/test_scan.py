"""The scan over folders of Parquet files, and over tables whose logs are written here."""

import datetime as dt
import json
from decimal import Decimal

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def write(path, columns, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)


def struct(*fields):
    return {"type": "struct", "fields": list(fields)}


def field(name, kind, physical=None, number=None):
    mapping = {"delta.columnMapping.physicalName": physical, "delta.columnMapping.id": number}
    return {"name": name, "type": kind, "nullable": True, "metadata": mapping if physical else {}}


def make_table(folder, fields, data, features=(), properties=None):
    """A table of one data file."""
    write(folder / "data.parquet", data)
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    actions = {
        "protocol": {**protocol, "readerFeatures": features, "writerFeatures": features},
        "metaData": {
            "id": "6f1c0f0e-0000-4000-8000-000000000000",
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps(struct(*fields)),
            "partitionColumns": [],
            "configuration": properties or {},
        },
        "add": {
            "path": "data.parquet",
            "partitionValues": {},
            "size": (folder / "data.parquet").stat().st_size,
            "modificationTime": 1500,
            "dataChange": True,
        },
    }
    (folder / "_delta_log").mkdir()
    lines = (json.dumps({name: action}) + "\n" for name, action in actions.items())
    (folder / "_delta_log" / f"{0:020}.json").write_text("".join(lines))


def rows(cli, sql):
    return [tuple(row.values()) for row in cli.query(sql).to_pylist()]


def test_files_are_united_by_name(cli, tmp_path):
    write(tmp_path / "d/a.parquet", {"id": [1], "s": [{"x": 1}], "late": [None]})
    write(tmp_path / "d/b.parquet", {"late": ["z"], "S": [{"y": "b"}], "ID": [2], "new": [0.5]})
    assert cli.query("SELECT * FROM parquet.`./d`").to_pydict() == {
        "id": [1, 2],
        "s": [{"x": 1, "y": None}, {"x": None, "y": "b"}],
        "late": [None, "z"],
        "new": [None, 0.5],
    }
    assert rows(cli, "SELECT s.y, s IS NULL FROM parquet.`./d` WHERE new IS NULL") == [
        (None, False)
    ]
    write(tmp_path / "d/c.parquet", {"id": ["text"]})
    error = cli("sql", "SELECT * FROM parquet.`./d`", status=1).stderr
    assert all(words in error for words in ["c.parquet", '"id" is STRING', "BIGINT"])


def test_folders_become_typed_columns(cli, tmp_path):
    write(tmp_path / "k=0/n=07/day=2024-01-31/s=a%2Fb/f.parquet", {"id": [1]})
    write(tmp_path / "k=0/n=3000000000/day=__HIVE_DEFAULT_PARTITION__/s=1/f.parquet", {"id": [2]})
    expected = [(1, 7, dt.date(2024, 1, 31), "a/b"), (2, 3000000000, None, "1")]
    assert rows(cli, "SELECT * FROM parquet.`./k=0`") == expected
    assert rows(cli, "SELECT * FROM parquet.`./k=0/n=*` WHERE n > 7") == expected[1:]
    assert rows(cli, "SELECT id FROM parquet.`./k=0` WHERE s = 'a/b' OR id > 5") == [(1,)]
    write(tmp_path / "k=0/other=1/f.parquet", {"id": [3]})
    assert "other=1" in cli("sql", "SELECT * FROM parquet.`./k=0`", status=1).stderr


def test_metadata_describes_the_file_and_the_row(cli, tmp_path):
    make_table(tmp_path / "t", [field("id", "long")], {"id": [5, 6, 7]})
    path = tmp_path / "t/data.parquet"
    time = dt.datetime.fromtimestamp(1.5, dt.timezone.utc)
    [(metadata,)] = rows(cli, "SELECT _metadata FROM delta.`./t` WHERE id = 7")
    assert list(metadata.values()) == [str(path), path.name, path.stat().st_size, time, 2]
    query = "SELECT id FROM delta.`./t` WHERE _metadata.row_index = 1 AND _metadata.file_name = "
    assert rows(cli, query + "'data.parquet'") == [(6,)]
    assert rows(cli, query + "'other.parquet'") == []


@pytest.mark.parametrize(("mode", "expected"), [("name", ({"x": 1}, 9)), ("id", ({"x": 2}, None))])
def test_columns_map_by_name_or_by_id(cli, tmp_path, mode, expected):
    def stored(name, kind, number):
        return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})

    inner = pa.struct([stored("p2", pa.int64(), 8), stored("other", pa.int64(), 2)])
    schema = pa.schema([stored("p1", inner, 1), stored("p3", pa.int64(), 9)])
    make_table(
        tmp_path / "t",
        [field("s", struct(field("x", "long", "p2", 2)), "p1", 1), field("n", "long", "p3", 3)],
        pa.table({"p1": [{"p2": 1, "other": 2}], "p3": [9]}, schema),
        ["columnMapping"],
        {"delta.columnMapping.mode": mode, "delta.columnMapping.maxColumnId": "3"},
    )
    assert rows(cli, f"SELECT * FROM delta.`./t` WHERE s.x = {expected[0]['x']}") == [expected]


@pytest.mark.parametrize(
    ("stored", "kind", "literal", "expected"),
    [
        (pa.array([-7], pa.int8()), "long", "-7", -7),
        (pa.array([7], pa.int32()), "double", "7", 7.0),
        (pa.array([3.4], pa.float32()), "double", "CAST(3.4 AS FLOAT)", 3.4000000953674316),
        (pa.array([-(2**63)]), "decimal(22,2)", str(-(2**63)), Decimal(-(2**63))),
        (pa.array([Decimal("-1.5")]), "decimal(12,4)", "-1.5", Decimal("-1.5")),
        (pa.array([dt.date(1960, 2, 1)]), "timestamp_ntz", "'1960-02-01'", dt.datetime(1960, 2, 1)),
    ],
)
def test_old_files_widen(cli, tmp_path, stored, kind, literal, expected):
    make_table(tmp_path / "t", [field("x", kind)], {"x": stored}, ["typeWidening", "timestampNtz"])
    assert rows(cli, f"SELECT x FROM delta.`./t` WHERE x = {literal}") == [(expected,)]


@pytest.mark.parametrize(
    ("stored", "kind", "words"),
    [([1.5], "long", "holds DOUBLE"), ([[1]], "long", "holds ARRAY"), ([300], "byte", "not fit")],
)
def test_what_cannot_convert_is_an_error(cli, tmp_path, stored, kind, words):
    make_table(tmp_path / "t", [field("x", kind)], {"x": stored})
    error = cli("sql", "SELECT x FROM delta.`./t`", status=1).stderr
    assert all(part in error for part in ["data.parquet", '"x"', words])


def test_shredded_variants_are_merged(cli, tmp_path):
    def part(kind):
        return pa.struct([("value", pa.binary()), ("typed_value", kind)])

    fields = pa.struct([("n", part(pa.int32())), ("a", part(pa.list_(part(pa.string()))))])
    names = b"\x01\x03\x00\x01\x02\x03nka"
    other_fields = b"\x02\x01\x01\x00\x01\x04"  # {"k": true}
    items = {"typed_value": [{"typed_value": "s"}, {"value": b"\x0c\x05"}, {}]}
    values = [
        {"metadata": names, "value": other_fields, "typed_value": {"n": {"typed_value": 1}}},
        {"metadata": names, "typed_value": {"n": {"value": b"\x00"}, "a": items}},
        {"metadata": names, "value": b"\x09hi"},
        None,
    ]
    stored = pa.array(values, pa.struct([("metadata", pa.binary()), *part(fields)]))
    features = ["variantType", "variantShredding"]
    make_table(tmp_path / "t", [field("v", "variant")], {"v": stored}, features)
    printed = cli("sql", "SELECT v FROM delta.`./t`", "--format", "jsonl").stdout
    assert [json.loads(line).get("v") for line in printed.splitlines()] == [
        {"k": True, "n": 1},
        {"a": ["s", 5, None], "n": None},
        "hi",
        None,
    ]


@pytest.mark.parametrize(
    "shown", ["v", "array(v)", "to_json(v)", "string(array(v))", "to_json(struct(v))"]
)
@pytest.mark.parametrize("form", ["jsonl", "csv", "table"])
def test_a_malformed_variant_is_an_error_where_it_is_shown(cli, tmp_path, shown, form):
    stored = [{"metadata": b"\x01\x00\x00", "value": value} for value in (b"\x0c\x05", b"\x0c")]
    fields = [field("id", "long"), field("v", "variant")]
    make_table(tmp_path / "t", fields, {"id": [1, 2], "v": stored}, ["variantType"])
    query = f"SELECT {shown} AS x FROM delta.`./t`"
    assert "MALFORMED_VARIANT" in cli("sql", query, "--format", form, status=1).stderr
    assert "5" in cli("sql", f"{query} WHERE id = 1", "--format", form).stdout


def test_a_missing_or_resized_file_is_named(cli, tmp_path):
    make_table(tmp_path / "t", [field("id", "long")], {"id": [1]})
    write(tmp_path / "t/data.parquet", {"id": [1, 2, 3]})
    assert 'data.parquet" has' in cli("sql", "SELECT id FROM delta.`./t`", status=1).stderr
    (tmp_path / "t/data.parquet").unlink()
    assert 'data.parquet" is missing' in cli("sql", "SELECT id FROM delta.`./t`", status=1).stderr


def test_the_change_feed_has_recorded_and_derived_rows(cli, tmp_path):
    path = tmp_path / "t"
    deltalake.write_deltalake(
        path,
        pa.table({"id": [1, 2, 3], "p": ["a", "a", "b"]}),
        partition_by=["p"],
        configuration={"delta.enableChangeDataFeed": "true"},
    )
    deltalake.DeltaTable(path).update({"id": "10"}, predicate="id = 1")
    deltalake.DeltaTable(path).delete("p = 'b'")
    feed = "SELECT _commit_version, _change_type, id, p FROM table_changes('./t', 0)"
    expected = [
        (0, "insert", 1, "a"),
        (0, "insert", 2, "a"),
        (0, "insert", 3, "b"),
        (1, "update_postimage", 10, "a"),
        (1, "update_preimage", 1, "a"),
        (2, "delete", 3, "b"),
    ]
    assert sorted(rows(cli, feed)) == expected
    where = " WHERE _change_type IN ('delete', 'update_preimage') AND _commit_version > 0"
    assert sorted(rows(cli, feed + where)) == expected[4:]
