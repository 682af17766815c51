"""The files that DELETE, UPDATE and MERGE write, as other engines read them."""

import datetime as dt
import json
import math
from urllib.parse import unquote

import deltalake
import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import lochan
from random_tables import assert_same_rows, random_table
from write_support import actions, read, refused, rows, statistics

VECTORS = {"delta.enableDeletionVectors": "true"}
FEED = {"delta.enableChangeDataFeed": "true"}
TRACKING = {"delta.enableRowTracking": "true"}


def run(path, statement, **tables):
    return lochan.sql(statement.replace("$t", f"delta.`{path}`"), tables=tables)


def select(path, query):
    return [tuple(row.values()) for row in pa.table(run(path, query)).to_pylist()]


def file_of(path, version, kind="add"):
    (action,) = actions(path, version, kind)
    return path / unquote(action["path"])


def chunks(file):
    """For each row group, the bytes of each leaf."""
    data, metadata = file.read_bytes(), pq.read_metadata(file)

    def bytes_of(chunk):
        start = chunk.dictionary_page_offset or chunk.data_page_offset
        return data[start : start + chunk.total_compressed_size]

    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return [
        {c.path_in_schema: bytes_of(c) for c in map(group.column, range(group.num_columns))}
        for group in groups
    ]


def copied(before, after, group=0):
    old, new = chunks(before)[group], chunks(after)[group]
    return {name for name, data in new.items() if data in old.values()}


def events(count=3000):
    return pa.table(
        {
            "id": pa.array(range(count), pa.int64()),
            "text": [f"{i * 7919 % count:080}" if i % 9 else None for i in range(count)],
            "score": [i / 8 for i in range(count)],
            "tags": [[i, None] if i % 5 else None for i in range(count)],
        }
    )


def write_by_deltalake(path, table, **options):
    properties = deltalake.WriterProperties(max_row_group_size=1000, compression="SNAPPY")
    deltalake.write_deltalake(path, table, writer_properties=properties, **options)


def adopt(path, table, file_writer):
    """A table of `table`'s schema, whose one file is written by `file_writer(location)`."""
    deltalake.write_deltalake(path, table)
    log = path / "_delta_log" / f"{0:020}.json"
    file_writer(file_of(path, 0))
    lines = [json.loads(line) for line in log.read_text().split("\n") if line]
    for add in (line["add"] for line in lines if "add" in line):
        add.update(size=file_of(path, 0).stat().st_size, stats=None)
    log.write_text("\n".join(map(json.dumps, lines)))


def test_an_update_encodes_only_what_it_changes(tmp_path):
    write_by_deltalake(tmp_path, events())
    run(tmp_path, "UPDATE $t SET score = -1 WHERE id = 1500")
    before, after = file_of(tmp_path, 0), file_of(tmp_path, 1)
    unchanged = {"id", "text", "tags.list.element"}
    assert [copied(before, after, i) - unchanged for i in range(3)] == [{"score"}, set(), {"score"}]
    assert all(copied(before, after, i) >= unchanged for i in range(3))

    scores = pc.if_else(pc.equal(events()["id"], 1500), -1.0, events()["score"])
    expected = events().set_column(2, "score", scores)
    assert pq.read_table(after).to_pylist() == expected.to_pylist()
    assert_same_rows(read(tmp_path), expected)
    assert duckdb.sql(f"SELECT id FROM '{after}' WHERE score < 0").fetchall() == [(1500,)]
    assert select(tmp_path, "SELECT score FROM $t WHERE id = 2999") == [(2999 / 8,)]
    assert pq.read_metadata(after).row_group(2).column(0).has_column_index

    stats = statistics(actions(tmp_path, 1, "add")[0])
    assert stats["nullCount"] == {"id": 0, "text": 334, "score": 0, "tags": 600}
    assert stats["minValues"] == {"id": 0, "text": "0" * 32, "score": -1}
    assert stats["maxValues"] == {"id": 2999, "text": "0" * 32 + "\x7f", "score": 2999 / 8}


def test_a_delete_copies_the_row_groups_that_lose_no_row(tmp_path):
    write_by_deltalake(tmp_path, events())
    run(tmp_path, "DELETE FROM $t WHERE id BETWEEN 1100 AND 1199")
    before, after = file_of(tmp_path, 0), file_of(tmp_path, 1)
    assert [len(copied(before, after, i)) for i in range(3)] == [4, 0, 4]
    assert pq.read_table(after)["id"].to_pylist() == [*range(1100), *range(1200, 3000)]


def test_a_copied_nan_is_not_hidden_by_its_writers_bounds(tmp_path):
    table = events(10).set_column(2, "score", [[math.nan, *map(float, range(9))]])
    write_by_deltalake(tmp_path, table)
    run(tmp_path, "UPDATE $t SET id = 77 WHERE id = 3")
    assert "score" in copied(file_of(tmp_path, 0), file_of(tmp_path, 1))
    assert "score" not in statistics(actions(tmp_path, 1, "add")[0])["maxValues"]
    assert select(tmp_path, "SELECT id FROM $t WHERE score > 100") == [(0,)]


def test_missing_statistics_are_worked_out(tmp_path):
    options = {"write_statistics": False, "compression": "zstd", "data_page_version": "2.0"}
    adopt(tmp_path, events(), lambda file: pq.write_table(events(), file, **options))
    run(tmp_path, "UPDATE $t SET score = 0 WHERE id = 3")
    assert "id" in copied(file_of(tmp_path, 0), file_of(tmp_path, 1))
    stats = statistics(actions(tmp_path, 1, "add")[0])
    assert (stats["maxValues"]["id"], stats["nullCount"]["text"]) == (2999, 334)
    assert read(tmp_path).num_rows == 3000


def test_a_doubtful_null_count_does_not_become_trusted_by_being_copied(tmp_path):
    source = events(100).append_column("s", [[None if i < 37 else {"x": i} for i in range(100)]])

    def without_the_nulls_of_the_struct(file):
        pq.write_table(source, file)
        counted, missed = b"\x16\x4a\x28", b"\x16\x00\x28"  # null_count, of 37 and of 0
        assert file.read_bytes().count(counted) >= 1
        file.write_bytes(file.read_bytes().replace(counted, missed))

    adopt(tmp_path, source, without_the_nulls_of_the_struct)
    for version in (1, 2):
        run(tmp_path, f"UPDATE $t SET score = -{version} WHERE id = 3")
        assert "s.x" in copied(file_of(tmp_path, 0), file_of(tmp_path, version))
        assert statistics(actions(tmp_path, version, "add")[0])["nullCount"]["s"] == {"x": 37}
    assert select(tmp_path, "SELECT count(*) FROM $t WHERE s.x IS NULL") == [(37,)]


def test_an_unknown_writers_file_is_decoded(tmp_path):
    source = events()

    def by_duckdb(file):
        duckdb.from_arrow(source).write_parquet(str(file))

    adopt(tmp_path, source, by_duckdb)
    run(tmp_path, "UPDATE $t SET score = score WHERE id = 3")
    assert copied(file_of(tmp_path, 0), file_of(tmp_path, 1)) == set()
    assert_same_rows(read(tmp_path), source)


@pytest.mark.parametrize(
    "options",
    [
        {"use_deprecated_int96_timestamps": True},
        {"coerce_timestamps": "ms"},
        {"metadata": {"org.apache.spark.version": "2.4.8"}},
    ],
)
def test_timestamps_that_are_stored_otherwise_are_decoded(tmp_path, options):
    times = [dt.datetime(2020, 1, 1 + i % 28, tzinfo=dt.timezone.utc) for i in range(3000)]
    table = events().append_column("at", pa.array(times, pa.timestamp("us", "UTC")))
    options = dict(options)
    stored = table.replace_schema_metadata(options.pop("metadata", None))
    adopt(tmp_path, table, lambda file: pq.write_table(stored, file, **options))
    run(tmp_path, "UPDATE $t SET score = score WHERE id = 3")
    assert copied(file_of(tmp_path, 0), file_of(tmp_path, 1)) == {"id", "text", "tags.list.element"}
    assert pq.read_table(file_of(tmp_path, 1))["at"].to_pylist() == times


def test_a_codec_that_the_table_asks_for_is_not_copied_around(tmp_path):
    write_by_deltalake(tmp_path, events())
    run(tmp_path, "ALTER TABLE $t SET TBLPROPERTIES ('delta.parquet.compression.codec' = 'zstd')")
    run(tmp_path, "UPDATE $t SET score = 0 WHERE id = 3")
    group = pq.read_metadata(file_of(tmp_path, 2)).row_group(0)
    assert {group.column(i).compression for i in range(4)} == {"ZSTD"}


def test_bloom_filters_are_carried_along(tmp_path):
    table = events().set_column(0, "id", [range(0, 6000, 2)])
    lochan.write_deltalake(tmp_path, table, configuration={"lochan.bloomFilterColumns": "id"})
    run(tmp_path, "UPDATE $t SET score = 0 WHERE id = 4")
    probe = (
        f"SELECT bloom_filter_excludes FROM parquet_bloom_probe('{file_of(tmp_path, 1)}', 'id', "
    )
    assert [duckdb.sql(f"{probe}{key})").fetchall()[0][0] for key in (500, 501)] == [False, True]


def write_without_statistics(path, table):
    """deltalake fails on the bounds of large decimals, and on slices of nested columns."""
    configuration = {"delta.dataSkippingStatsColumns": "id"}
    deltalake.write_deltalake(path, table.combine_chunks(), configuration=configuration)
    run(path, "ALTER TABLE $t UNSET TBLPROPERTIES ('delta.dataSkippingStatsColumns')")


@pytest.mark.parametrize("writer", [lochan.write_deltalake, write_without_statistics])
@pytest.mark.parametrize("seed", range(12))
def test_random_schemas(tmp_path, writer, seed):
    table = random_table(seed)
    writer(tmp_path, table)
    version = len(list(tmp_path.glob("_delta_log/*.json")))
    run(tmp_path, "UPDATE $t SET id = id + 1000 WHERE id % 7 = 0")
    ids = [i if i % 7 else i + 1000 for i in range(len(table))]
    expected = table.set_column(0, "id", [ids])
    assert_same_rows(pq.read_table(file_of(tmp_path, version)), expected)
    assert_same_rows(run(tmp_path, "SELECT * FROM $t"), expected)

    lochan.write_deltalake(tmp_path / "fresh", expected)
    (spliced,), (fresh,) = actions(tmp_path, version, "add"), actions(tmp_path / "fresh", 0, "add")
    assert statistics(spliced) == statistics(fresh)


def test_mapped_renamed_dropped_added_and_widened_columns(tmp_path):
    run(
        tmp_path,
        """CREATE TABLE $t (id INT, n INT, s STRUCT<a: STRING, secret: STRING>, gone STRING,
                            v VARIANT, at TIMESTAMP_NTZ)
           TBLPROPERTIES ('delta.columnMapping.mode' = 'id', 'delta.enableTypeWidening' = 'true');
           INSERT INTO $t SELECT id, id, struct('a', 'hush'), 'hush', parse_json('[1]'),
                                 TIMESTAMP_NTZ '2020-01-01 10:00:00' FROM range(3);
           ALTER TABLE $t DROP COLUMNS (gone, s.secret);
           ALTER TABLE $t RENAME COLUMN n TO wide;
           ALTER TABLE $t ALTER COLUMN wide TYPE BIGINT;
           ALTER TABLE $t ADD COLUMN extra STRING;
           UPDATE $t SET extra = 'new' WHERE id = 1""",
    )
    assert select(tmp_path, "SELECT id, wide, s.a, to_json(v), hour(at), extra FROM $t") == [
        (i, i, "a", "[1]", 10, "new" if i == 1 else None) for i in range(3)
    ]
    after = file_of(tmp_path, 6)
    assert len(copied(file_of(tmp_path, 1), after)) == 5
    assert b"hush" not in after.read_bytes()
    schema = pq.read_schema(after)
    assert schema.types[1] == pa.int64()
    assert [int(field.metadata[b"PARQUET:field_id"]) for field in schema] == [1, 2, 3, 7, 8, 9]


# ---- Deletion vectors ----


def live_ids(path):
    """By deltalake's reading of the vectors. Its own scan applies them to the wrong batches."""
    table = deltalake.DeltaTable(path)
    vectors = pa.table(table.deletion_vectors()).to_pylist()
    kept = {unquote(v["filepath"]).removeprefix("file://"): v["selection_vector"] for v in vectors}
    ids = []
    for file in table.file_uris():
        column = pq.ParquetFile(file).read()["id"]
        ids += (column.filter(kept[file]) if file in kept else column).to_pylist()
    return sorted(ids)


def test_deletion_vectors_add_up_and_share_a_file(tmp_path):
    count = 300_000
    table = pa.table({"id": pa.array(range(count)), "part": [i // 290_000 for i in range(count)]})
    deltalake.write_deltalake(tmp_path, table, partition_by="part", configuration=VECTORS)
    conditions = ["id % 1000 = 1", "id BETWEEN 70000 AND 140000", "id > 200000 AND id % 3 = 0"]
    for version, condition in enumerate(conditions, 1):
        run(tmp_path, f"DELETE FROM $t WHERE {condition}")
        assert len(list(tmp_path.glob("deletion_vector_*.bin"))) == version
        query = (
            f"SELECT id FROM range({count}) t(id) WHERE NOT ({' OR '.join(conditions[:version])})"
        )
        expected = [row[0] for row in duckdb.sql(query).fetchall()]
        assert live_ids(tmp_path) == expected
    assert len(list(tmp_path.rglob("*.parquet"))) == 2
    assert all(statistics(add)["tightBounds"] is False for add in actions(tmp_path, 3, "add"))


def test_a_file_goes_with_its_last_row_and_a_large_one_with_most(tmp_path):
    lochan.write_deltalake(tmp_path, pa.table({"id": range(100_000)}), configuration=VECTORS)
    run(tmp_path, "DELETE FROM $t WHERE id % 2 = 0")
    run(tmp_path, "DELETE FROM $t WHERE id > 10")
    assert pq.read_table(file_of(tmp_path, 2))["id"].to_pylist() == [1, 3, 5, 7, 9]
    run(tmp_path, "DELETE FROM $t WHERE id > 2; DELETE FROM $t WHERE id % 2 = 1")
    assert actions(tmp_path, 3, "add")[0]["deletionVector"]["cardinality"] == 4
    assert (actions(tmp_path, 4, "add"), rows(tmp_path)) == ([], [])


# ---- Partitions, change data and row ids ----


def small(path, configuration):
    table = pa.table({"id": range(6), "part": ["a", "b c", None] * 2, "n": [0] * 6})
    lochan.write_deltalake(path, table, partition_by="part", configuration=configuration)


MERGE = """MERGE INTO $t t USING (VALUES (0, 'x'), (1, 'b c'), (2, 'a'), (9, 'y')) s(id, part)
           ON t.id = s.id WHEN MATCHED AND s.id = 0 THEN DELETE
           WHEN MATCHED THEN UPDATE SET part = s.part, n = 1
           WHEN NOT MATCHED THEN INSERT (id, part) VALUES (s.id, s.part)"""


@pytest.mark.parametrize("vectors", [{}, VECTORS])
def test_change_data_holds_every_change(tmp_path, vectors):
    small(tmp_path, FEED | vectors)
    run(tmp_path, MERGE)
    assert rows(tmp_path) == [
        *[(1, "b c", 1), (2, "a", 1), (3, "a", 0), (4, "b c", 0), (5, None, 0), (9, "y", None)]
    ]
    assert all(cdc["path"].startswith("_change_data/part=") for cdc in actions(tmp_path, 1, "cdc"))
    feed = pa.table(deltalake.DeltaTable(tmp_path).load_cdf(starting_version=1).read_all())
    assert {
        tuple(r.values()) for r in feed.select(["id", "part", "n", "_change_type"]).to_pylist()
    } == {
        (0, "a", 0, "delete"),
        (1, "b c", 0, "update_preimage"),
        (1, "b c", 1, "update_postimage"),
        (2, None, 0, "update_preimage"),
        (2, "a", 1, "update_postimage"),
        (9, "y", None, "insert"),
    }
    assert feed.num_rows == 6


@pytest.mark.parametrize(("vectors", "condition"), [({}, "part = 'a'"), (VECTORS, "id % 3 = 0")])
def test_deletes_that_the_log_shows_need_no_change_data(tmp_path, vectors, condition):
    small(tmp_path, FEED | vectors)
    run(tmp_path, f"DELETE FROM $t WHERE {condition}")
    assert actions(tmp_path, 1, "cdc") == []
    query = f"SELECT id, _change_type FROM table_changes('{tmp_path}', 1) ORDER BY id"
    assert select(tmp_path, query) == [(0, "delete"), (3, "delete")]


@pytest.mark.parametrize("vectors", [{}, VECTORS])
def test_rows_keep_their_ids(tmp_path, vectors):
    small(tmp_path, TRACKING | vectors)
    query = "SELECT id, _metadata.row_id, _metadata.row_commit_version FROM $t ORDER BY id"
    ids = {id: row_id for id, row_id, _ in select(tmp_path, query)}
    assert sorted(ids.values()) == [*range(6)]
    run(tmp_path, MERGE + "; UPDATE $t SET n = 2 WHERE id = 4")
    *old, new = select(tmp_path, query)
    assert old == [(1, ids[1], 1), (2, ids[2], 1), (3, ids[3], 0), (4, ids[4], 2), (5, ids[5], 0)]
    assert new[1] >= 6
    assert select(tmp_path, f"SELECT id FROM $t WHERE _metadata.row_id = {ids[4]}") == [(4,)]
    assert actions(tmp_path, 2, "commitInfo")[0]["tags"]["delta.rowTracking.preserved"] == "true"


def test_only_a_table_that_tracks_rows_has_row_ids(tmp_path):
    small(tmp_path, {})
    with pytest.raises(lochan.exceptions.DeltaError, match="row_id"):
        run(tmp_path, "SELECT _metadata.row_id FROM $t")


def test_a_generated_partition_column_moves_its_row(tmp_path):
    run(
        tmp_path,
        """CREATE TABLE $t (id INT, a INT, b INT, total INT GENERATED ALWAYS AS (a + b))
           PARTITIONED BY (total);
           INSERT INTO $t (id, a, b) VALUES (1, 1, 1), (2, 2, 0), (3, 0, 2);
           UPDATE $t SET a = 2 WHERE id < 3""",
    )
    assert rows(tmp_path) == [(1, 2, 1, 3), (2, 2, 0, 2), (3, 0, 2, 2)]


def test_random_prefixes_replace_partition_folders(tmp_path):
    small(tmp_path, {"delta.randomizeFilePrefixes": "true", "delta.randomPrefixLength": "5"})
    run(tmp_path, "UPDATE $t SET n = 1 WHERE id = 1")
    assert {len(file.parent.name) for file in tmp_path.rglob("part-*.parquet")} == {5}
    assert rows(tmp_path)[1] == (1, "b c", 1)


# ---- Failures ----


@pytest.mark.parametrize("vectors", [{}, VECTORS])
def test_a_failure_in_the_last_file_leaves_nothing(tmp_path, vectors):
    path = tmp_path / "t"
    table = pa.table({"id": range(600), "part": [i // 2 for i in range(600)], "n": [0] * 600})
    lochan.write_deltalake(path, table, partition_by="part", configuration=FEED | vectors)
    run(path, "ALTER TABLE $t ADD CONSTRAINT small CHECK (id + n < 600)")
    with refused(path, "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES", "small", "599"):
        run(path, "UPDATE $t SET n = 1 WHERE id % 2 = 1")
    merge = """MERGE INTO $t t USING (SELECT id FROM range(600) UNION ALL SELECT 598) s
               ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = -1"""
    with refused(path, "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE", "id = 598"):
        run(path, merge)
