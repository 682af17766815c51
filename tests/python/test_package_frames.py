"""Tables as pyarrow Datasets and Polars frames, and results without any Arrow package."""

import math
import os
import pickle
import subprocess
import sys
from datetime import date, datetime, timezone
from decimal import Decimal

import duckdb
import pandas
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pytest

import lochan
from lochan import DeltaTable, exceptions

MOMENT = datetime(2026, 1, 2, tzinfo=timezone.utc)
DATA = pa.table(
    {
        "id": range(6),
        "p": ["a", "a", "b", "b", None, None],
        "x": [0.5, math.nan, None, 2.5, -1.0, 9.0],
        "the day": [date(2026, 1, n + 1) for n in range(6)],
        "at": [MOMENT.replace(hour=n) for n in range(6)],
        "m": [Decimal(n) / 4 for n in range(1, 7)],
        "s": [{"k": n} for n in range(6)],
    }
)
FEATURES = {
    "plain": {},
    "deletion vectors": {"delta.enableDeletionVectors": "true"},
    "column mapping": {"delta.columnMapping.mode": "name"},
}
LIVE = DATA.filter(pc.field("id") != 3)


def make(path, features):
    lochan.write_deltalake(path, DATA, partition_by="p", configuration=FEATURES[features])
    DeltaTable(path).delete("id = 3")
    return DeltaTable(path)


@pytest.fixture(scope="module", params=FEATURES)
def table(request, tmp_path_factory):
    return make(tmp_path_factory.mktemp("table"), request.param)


def ids(rows):
    return sorted(pa.table(rows)["id"].to_pylist())


ARROW_FILTERS = [
    pc.field("id") >= 2,
    pc.scalar(2) > pc.field("id"),
    pc.field("id") > 1.5,
    (pc.field("p") == "a") | pc.field("p").is_null(),
    (pc.field("p") != "a") & (pc.field("id") * 2 > 3),
    (pc.field("p") == "a") | (pc.field("id") * 2 > 8),
    ~(pc.field("x") > 1),
    pc.field("x") != 0.5,
    pc.field("x").is_null(nan_is_null=True),
    pc.field("p").isin(["b", None]),
    pc.field("id").isin([]),
    pc.field("the day") < date(2026, 1, 3),
    pc.field("at") >= MOMENT.replace(hour=4),
    pc.field("m") == Decimal("0.50"),
    pc.field("s", "k") == 4,
    pc.field(0) == 4,
]


@pytest.mark.parametrize("filter", ARROW_FILTERS, ids=lambda filter: " ".join(str(filter).split()))
def test_pyarrow_filters(table, filter):
    expected = ids(LIVE.filter(filter))
    assert ids(table.to_pyarrow_dataset().to_table(["id"], filter)) == expected
    assert ids(table.to_pyarrow_table(columns=["id"], filters=filter)) == expected


def test_every_way_into_a_dataset(table, tmp_path):
    dataset, big = table.to_pyarrow_dataset(), pc.field("id") > 1
    assert dataset.schema == DATA.schema
    assert (dataset.count_rows(), dataset.count_rows(big), len(dataset.head(2))) == (5, 3, 2)
    assert ids(dataset.to_table({"id": pc.field("s", "k") * 2})) == [0, 2, 4, 8, 10]
    narrowed = pickle.loads(pickle.dumps(dataset.filter(big)))
    assert ids(narrowed.to_table(filter=pc.field("id") < 5)) == [2, 4]
    assert ids(table.to_pyarrow_dataset([("p", "=", "b")]).to_table()) == [2]
    # These three do not go through our scanner.
    assert ids(ds.Scanner.from_dataset(dataset, filter=big).to_table()) == [2, 4, 5]
    assert dataset.sort_by("id").to_table()["p"] == LIVE["p"]
    ds.write_dataset(dataset, tmp_path, format="parquet")
    assert ids(ds.dataset(tmp_path).to_table()) == ids(LIVE)

    assert duckdb.sql("SELECT sum(id) FROM dataset WHERE p = 'b' OR id = 5").fetchall() == [(7,)]
    assert ids(pl.scan_pyarrow_dataset(dataset).filter(pl.col("id") > 2).collect()) == [4, 5]


def test_pyarrow_reads_the_files_itself_only_where_that_is_right(tmp_path):
    for features in ("deletion vectors", "column mapping"):
        with pytest.raises(exceptions.NotSupportedError, match="filesystem"):
            make(tmp_path / features, features).to_pyarrow_table(filesystem=str(tmp_path))


POLARS_FILTERS = [
    pl.col("id") >= 2,
    pl.lit(2) > pl.col("id"),
    pl.col("id") > 1.5,
    (pl.col("p") == "a") | pl.col("p").is_null(),
    (pl.col("p") == "a") | (pl.col("id") * 2 > 8),
    pl.col("p").is_not_null() & (pl.col("id") % 2 == 0),
    pl.col("x") > 1,
    pl.col("x") == math.nan,
    pl.col("p").is_in(["b", None], nulls_equal=True),
    pl.col("p").ne_missing("a"),
    pl.col("the day").is_between(date(2026, 1, 2), date(2026, 1, 5), closed="left"),
    pl.col("at") >= MOMENT.replace(hour=4),
    pl.col("s").struct.field("k") == 4,
]


@pytest.mark.parametrize("filter", POLARS_FILTERS, ids=str)
def test_polars_filters(table, filter):
    found = table.to_polars().filter(filter).select("id").collect()
    assert ids(found) == ids(pl.DataFrame(LIVE).filter(filter))


def test_a_lazy_frame(table):
    frame = table.to_polars()
    assert frame.collect().sort("id").equals(pl.DataFrame(LIVE))
    assert (frame.select(pl.len()).collect().item(), frame.head(2).collect().height) == (5, 2)
    assert frame.filter(pl.col("id") > 2).head(1).collect()["id"][0] in (4, 5)
    assert frame.filter(pl.col("id") > 99).collect().schema == frame.collect_schema()


@pytest.mark.parametrize("features", FEATURES)
def test_files_that_a_filter_rules_out_are_not_opened(tmp_path, features):
    table = make(tmp_path, features)
    for file in table.file_uris([("p", "in", ["a", ""])]):
        os.remove(file)
    dataset, frame = table.to_pyarrow_dataset(), table.to_polars()
    for filter in (pc.field("p") == "b", pc.field("id").isin([2, 3])):
        assert ids(dataset.to_table(filter=filter)) == [2]
        assert ids(table.to_pyarrow_table(filters=filter)) == [2]
    for filter in (pl.col("p").is_in(["b"]), pl.col("the day") == date(2026, 1, 3)):
        assert ids(frame.filter(filter).collect()) == [2]
    assert duckdb.sql("SELECT id FROM dataset WHERE id BETWEEN 2 AND 3").fetchall() == [(2,)]
    with pytest.raises(OSError, match="parquet"):
        dataset.to_table()


def test_columns_that_are_not_asked_for_are_not_read(tmp_path):
    lochan.write_deltalake(tmp_path, pa.table({"id": range(500), "text": ["needle"] * 500}))
    (file,) = tmp_path.glob("*.parquet")
    file.write_bytes(file.read_bytes().replace(b"needle", b"broken", 1))
    table = DeltaTable(tmp_path)
    assert len(table.to_pyarrow_dataset().to_table(["id"], pc.field("id") * 2 < 10)) == 5
    assert table.to_polars().select(pl.col("id").max()).collect().item() == 499
    with pytest.raises(exceptions.DeltaError, match="checksum"):
        table.to_pyarrow_table()


def test_deletion_vectors(tmp_path):
    import deltalake

    ours = make(tmp_path / "a b", "deletion vectors").deletion_vectors().read_all()
    theirs = pa.table(deltalake.DeltaTable(tmp_path / "a b").deletion_vectors().read_all())
    assert ours.to_pylist() == theirs.to_pylist()
    assert ours["selection_vector"].to_pylist() == [[True, False]]


@pytest.mark.parametrize(
    "form",
    [
        lambda: pl.DataFrame({"id": [1, 2]}).lazy(),
        lambda: (pandas.DataFrame({"id": [n]}) for n in (1, 2)),
        lambda: [pa.table({"id": [1]}), pa.record_batch({"id": [2]})],
        lambda: ds.dataset(pa.table({"id": [1, 2]})),
        lambda: duckdb.sql("SELECT * FROM range(1, 3) t(id)"),
    ],
)
def test_more_forms_of_input(tmp_path, form):
    lochan.write_deltalake(tmp_path / "t", form())
    lochan.write_deltalake(tmp_path / "copy", DeltaTable(tmp_path / "t"))
    merge = DeltaTable(tmp_path / "copy").merge(form(), "target.id = source.id")
    assert merge.when_matched_delete().execute()["num_target_rows_deleted"] == 2


WITHOUT_PYARROW = """
import sys
sys.modules["pyarrow"] = None
import lochan, polars

rows = lochan.sql("SELECT id, array(id) AS l FROM range(3)")
lochan.write_deltalake("t", rows, configuration={"delta.enableChangeDataFeed": "true"})
table = lochan.DeltaTable("t")
table.delete("id = 1")

actions = table.get_add_actions(flatten=True)
assert (actions.num_rows, actions["num_records"].to_pylist()) == (1, [2])
assert actions.column("max.id")[0].as_py() == 2 and "path" in actions.column_names
assert polars.DataFrame(actions).height == polars.DataFrame(actions).height == 1
assert polars.Series(actions["min.id"]).to_list() == [0]

assert table.load_cdf(1).read_all().to_pydict()["_change_type"] == ["delete"]
query = lochan.QueryBuilder().register("t", table)
assert [b.to_pylist() for b in query.execute("SELECT l FROM t WHERE id = 2")] == [[{"l": [2]}]]
lochan.write_deltalake("copy", query.execute("SELECT * FROM t").read_all().to_batches())

schema = table.schema().to_arrow()
assert schema.names == ["id", "l"] and lochan.Schema.from_arrow(schema) == table.schema()
assert table.to_polars().filter(polars.col("id") > 0).collect().rows() == [(2, [2])]
"""


def test_without_pyarrow(tmp_path):
    subprocess.run([sys.executable, "-c", WITHOUT_PYARROW], cwd=tmp_path, check=True)
