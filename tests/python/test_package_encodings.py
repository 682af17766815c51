"""The codecs and encodings that only `WriterProperties` asks for, as other engines read them."""

import random
from decimal import Decimal

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lochan
from lochan import ColumnProperties, WriterProperties


def column(kind, make):
    """With runs of NULLs longer than a page, runs of one value, and random stretches."""
    chance = random.Random(1)
    values = [None] * 450 + [make(chance)] * 300
    values += [None if chance.random() < 0.1 else make(chance) for _ in range(1051)]
    return pa.array(values, kind)


def integers(bits):
    top = 2 ** (bits - 1)
    return lambda r: r.choice([-top, top - 1, r.randrange(-top, top), 0, 1])


def text(chance):
    return "a long common start "[: chance.randrange(21)] + "é" * chance.randrange(3)


COLUMNS = {
    "flag": column(pa.bool_(), lambda r: r.random() < 0.8),
    "int": column(pa.int32(), integers(32)),
    "long": column(pa.int64(), integers(64)),
    "near": column(pa.int64(), lambda r: 10**12 + r.randrange(100)),
    "list": column(pa.list_(pa.int16()), lambda r: [r.randrange(9), None][: r.randrange(3)]),
    "float": column(pa.float32(), lambda r: r.random()),
    "double": column(pa.float64(), lambda r: r.random()),
    "wide": column(pa.decimal128(25, 0), lambda r: Decimal(r.randrange(-(10**9), 10**24))),
    "text": column(pa.string(), text),
}


def write(path, data, **properties):
    lochan.write_deltalake(path, data, writer_properties=WriterProperties(**properties))
    (file,) = lochan.DeltaTable(path).file_uris()
    query = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path))
    theirs = pa.table(query.execute("SELECT * FROM t").read_all())
    for found in (pq.read_table(file), theirs, lochan.DeltaTable(path).to_pyarrow_table()):
        assert found.to_pydict() == data.to_pydict()
    group = pq.read_metadata(file).row_group(0)
    return [group.column(i) for i in range(group.num_columns)]


@pytest.mark.parametrize(
    "encoding, names",
    [
        ("RLE", "flag"),
        ("DELTA_BINARY_PACKED", "int long near list"),
        ("DELTA_LENGTH_BYTE_ARRAY", "text"),
        ("DELTA_BYTE_ARRAY", "text wide"),
        ("BYTE_STREAM_SPLIT", "int long float double wide"),
    ],
)
def test_encodings(tmp_path, encoding, names):
    data = pa.table({name: COLUMNS[name] for name in names.split()} | {"own": COLUMNS["text"]})
    *chunks, own = write(
        tmp_path,
        data,
        data_page_row_count_limit=300,
        default_column_properties=ColumnProperties(encoding=encoding),
        column_properties={"own": ColumnProperties(encoding="plain")},
    )
    assert all({*chunk.encodings} == {encoding, "RLE"} for chunk in chunks)
    assert {*own.encodings} == {"PLAIN", "RLE"}


def test_an_encoding_must_suit_its_column(tmp_path):
    packed = {"text": ColumnProperties(encoding="DELTA_BINARY_PACKED")}
    with pytest.raises(ValueError, match='not for column "text"'):
        write(tmp_path / "t", pa.table(COLUMNS), column_properties=packed)
    assert not lochan.DeltaTable.is_deltatable(tmp_path / "t")


@pytest.mark.parametrize("level", [None, 5])
def test_brotli(tmp_path, level):
    chunks = write(tmp_path, pa.table(COLUMNS), compression="BROTLI", compression_level=level)
    assert {chunk.compression for chunk in chunks} == {"BROTLI"}
