"""RESTORE, CLONE, CONVERT TO DELTA, manifests and FSCK."""

import json
import shutil
from datetime import date
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lochan
import upkeep_support
from upkeep_support import UNCHECKED, Table, crash, failure, resume, sql
from write_support import actions, read, statistics

t, stop, interrupter = upkeep_support.t, upkeep_support.stop, upkeep_support.interrupter

# ---- RESTORE ----


TRACK = "ALTER TABLE {t} SET TBLPROPERTIES ('delta.enableRowTracking' = true)"
UNTRACK = "ALTER TABLE {t} DROP FEATURE rowTracking"


@pytest.mark.parametrize(
    "since",
    [
        ["RESTORE {t} TO VERSION AS OF 1"],
        ["RESTORE {t} TO VERSION AS OF 1", TRACK],
        [UNTRACK],
        [UNTRACK, "INSERT INTO {t} VALUES (6)", TRACK],
    ],
)
def test_restore_brings_back_row_ids_after_tracking_was_off(t, since):
    def run(*statements):
        return [lochan.sql(text.format(t=t)).fetchall() for text in statements][-1]

    ids = "SELECT id, _metadata.row_id FROM {t} ORDER BY id"
    run("CREATE TABLE {t} (id INT)", "INSERT INTO {t} VALUES (1), (2), (3)", TRACK)
    before = run("UPDATE {t} SET id = 4 WHERE id = 2", "INSERT INTO {t} VALUES (5)", ids)
    assert run(*since, "RESTORE {t} TO VERSION AS OF 4", ids) == before
    after = run("INSERT INTO {t} SELECT id FROM range(10, 20)", ids)
    assert len({row_id for _, row_id in after}) == len(after) == 14
    assert run("VERIFY TABLE {t} DEEP") == [] and read(t.path).num_rows == 14


def test_restore_brings_back_rows_and_definition(t):
    t.create(enableChangeDataFeed="true").insert(1, 2)
    sql(f"ALTER TABLE {t} ADD CONSTRAINT positive CHECK (id > 0)")
    sql(f"ALTER TABLE {t} DROP CONSTRAINT positive")
    sql(f"ALTER TABLE {t} ADD COLUMN at TIMESTAMP_NTZ")
    sql(f"DELETE FROM {t} WHERE id = 1")
    t.insert("(-1, NULL)")
    protocol = deltalake.DeltaTable(t.path).protocol()

    (result,) = sql(f"RESTORE TABLE {t} TO VERSION AS OF 3")
    assert sorted(read(t.path).to_pylist(), key=str) == [{"id": 1}, {"id": 2}]
    assert deltalake.DeltaTable(t.path).protocol() == protocol
    failure(f"INSERT INTO {t} VALUES (-2)", "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES")
    assert (result["num_restored_files"], result["num_removed_files"]) == (1, 1)
    assert result["table_size_after_restore"] == sum(path.stat().st_size for path in t.live())
    entry = t.history()[0]
    assert (entry["operation"], entry["operationParameters"]) == ("RESTORE", {"version": "3"})
    assert entry["operationMetrics"]["numOfFilesAfterRestore"] == "2"

    sql(f"RESTORE {t} VERSION AS OF 1 OPTIONS (protocolDowngradeAllowed = true)")
    assert deltalake.DeltaTable(t.path).protocol().min_reader_version == 1
    assert t.ids() == [1]


def test_restore_by_time_and_of_deletion_vectors(t):
    t.create(enableDeletionVectors="true", enableInCommitTimestamps="true").insert("(1), (2), (3)")
    sql(f"DELETE FROM {t} WHERE id = 1")
    moment = t.history()[0]["timestamp"].isoformat()
    sql(f"DELETE FROM {t} WHERE id = 2")
    sql(f"RESTORE {t} TO TIMESTAMP AS OF '{moment}'")
    assert t.ids() == [2, 3]
    sql(f"RESTORE {t} TO VERSION AS OF 1")
    assert t.ids() == [1, 2, 3]
    sql(f"RESTORE {t} TO TIMESTAMP AS OF '2999-01-01'")
    failure(f"RESTORE {t} TO VERSION AS OF 5", "DELTA_CANNOT_RESTORE_TABLE_VERSION")
    failure(f"RESTORE {t} TO VERSION AS OF 6", "DELTA_VERSION_NOT_FOUND")


def test_restore_hands_out_no_id_twice(t):
    columns = "id BIGINT GENERATED ALWAYS AS IDENTITY, n INT"
    t.create(columns, columnMapping_mode="name", enableRowTracking="true")
    for n in (1, 2):
        sql(f"INSERT INTO {t} (n) VALUES ({n})")
    sql(f"ALTER TABLE {t} ADD COLUMN more INT")
    sql(f"RESTORE {t} TO VERSION AS OF 1")
    sql(f"INSERT INTO {t} (n) VALUES (3)")
    found = sql(f"SELECT id, _metadata.row_id FROM {t} ORDER BY id")
    assert found == [{"id": 1, "row_id": 0}, {"id": 3, "row_id": 2}]
    properties = lochan.DeltaTable(t.path).metadata().configuration
    assert properties["delta.columnMapping.maxColumnId"] == "3"


def test_restore_across_the_start_of_row_tracking(t):
    t.create().insert(1, 2)
    sql(f"ALTER TABLE {t} SET TBLPROPERTIES ('delta.enableRowTracking' = 'true')")
    sql(f"DELETE FROM {t} WHERE id = 1")
    for version in (1, 3, 2, 4, 3):
        expected = t.ids(f"VERSION AS OF {version}")
        sql(f"RESTORE {t} TO VERSION AS OF {version}")
        assert t.ids() == expected
    assert sql(f"SELECT count(DISTINCT _metadata.row_id) AS n FROM {t}") == [{"n": 2}]


def test_restore_names_the_files_that_are_gone(t):
    t.create().insert(1, 2)
    lost = t.path / actions(t.path, 1, "add")[0]["path"]
    sql(f"DELETE FROM {t}")
    lost.unlink()
    assert lost.name in failure(f"RESTORE {t} TO VERSION AS OF 2", "DELTA_RESTORE_MISSING_FILES")
    assert len(t.history()) == 4
    with pytest.warns(Warning, match=lost.name):
        sql(f"RESTORE {t} TO VERSION AS OF 2 OPTIONS (ignoreMissingFiles = true)")
    assert t.ids() == [2]


def test_restore_never_undoes_a_commit_that_it_has_not_seen(t, stop):
    t.create().insert(1, 2)
    restorer = stop(f"RESTORE {t} TO VERSION AS OF 1", on="3.json")
    t.insert(3)
    status, said = resume(restorer)
    assert status == 3 and "DELTA_CONCURRENT_WRITE" in said
    assert t.ids() == [1, 2, 3]


# ---- CLONE ----


@pytest.fixture
def source(tmp_path):
    table = Table(tmp_path / "so urce%20 é+(,)")
    table.create("id INT, p STRING", "PARTITIONED BY (p)", enableDeletionVectors="true")
    table.insert("(1, 'a b'), (2, 'a b'), (3, '50%'), (4, NULL)")
    sql(f"DELETE FROM {table} WHERE id = 1")
    return table


def everything(table):
    return sql(f"SELECT * FROM {table} ORDER BY id")


def test_a_shallow_clone_shares_files_and_leaves_its_source_alone(t, source):
    (result,) = sql(f"CREATE TABLE {t} SHALLOW CLONE {source} TBLPROPERTIES (owner = 'me')")
    assert (result["source_num_of_files"], result["num_copied_files"]) == (3, 0)
    assert t.data_files() == set() and everything(t) == everything(source)
    assert all(
        add["path"].startswith(f"file:{t.path.parent}/") for add in actions(t.path, 0, "add")
    )
    ours, theirs = (lochan.DeltaTable(table.path).metadata() for table in (t, source))
    assert ours.id != theirs.id and ours.configuration == theirs.configuration | {"owner": "me"}
    assert t.history()[0]["operationParameters"]["sourceVersion"] == "2"

    before = source.files()
    sql(f"DELETE FROM {t} WHERE id < 4")
    sql(f"VACUUM {t} {UNCHECKED}")
    assert t.ids("AS t") == [4] and source.files() == before


def test_a_deep_clone_stands_alone_and_is_kept_up_cheaply(t, source, tmp_path):
    assert sql(f"CREATE TABLE {t} DEEP CLONE {source}")[0]["num_copied_files"] == 3
    source.insert("(5, 'c')")
    t.insert("(6, 'd')")
    (result,) = sql(f"CREATE OR REPLACE TABLE {t} CLONE {source}")
    assert (result["num_copied_files"], result["num_removed_files"]) == (1, 1)
    next(iter(t.live())).unlink()
    assert sql(f"REPLACE TABLE {t} DEEP CLONE {source}")[0]["num_copied_files"] == 1

    expected = everything(source)
    shutil.rmtree(source.path)
    moved = Table(t.path.rename(tmp_path / "moved"))
    assert everything(moved) == expected and moved.ids() == [2, 3, 4, 5]
    assert sql(f"VERIFY TABLE {moved} DEEP") == []


def test_clones_of_clones_versions_and_names(t, source, cli):
    sql(f"CREATE TABLE {t} SHALLOW CLONE {source}")
    cli("sql", f"CREATE TABLE a DEEP CLONE {t}; CREATE TABLE IF NOT EXISTS a CLONE missing")
    cli("sql", f"CREATE TABLE b SHALLOW CLONE {source} VERSION AS OF 1 LOCATION 'elsewhere'")
    assert cli.query("SELECT id FROM a ORDER BY id")["id"].to_pylist() == [2, 3, 4]
    assert cli.query("SELECT id FROM b").num_rows == 4
    assert (cli.folder / "elsewhere" / "_delta_log").exists()


def test_a_clone_keeps_mapping_and_clustering_but_no_row_ids(t, tmp_path):
    features = {"columnMapping_mode": "name", "enableRowTracking": "true"}
    t.create("n INT, m INT", "CLUSTER BY (n)", **features).insert("(1, 0), (2, 0)", "(3, 0)")
    sql(f"ALTER TABLE {t} RENAME COLUMN n TO id")
    sql(f"UPDATE {t} SET m = 1 WHERE id = 1")
    clone = Table(tmp_path / "clone")
    sql(f"CREATE TABLE {clone} SHALLOW CLONE {t}")
    assert everything(clone) == everything(t)
    assert sql(f"DESCRIBE DETAIL {clone}")[0]["clusteringColumns"] == ["id"]
    assert sql(f"SELECT count(DISTINCT _metadata.row_id) AS n FROM {clone}") == [{"n": 3}]


def test_clones_that_are_refused(t, source, tmp_path):
    failure(f"REPLACE TABLE {t} CLONE {source}", "TABLE_OR_VIEW_NOT_FOUND")
    failure(f"CREATE TABLE {t} CLONE parquet.`{source.path}`", "DELTA_CLONE_UNSUPPORTED_SOURCE")
    t.create().insert(9)
    failure(f"CREATE TABLE {t} CLONE {source}", "TABLE_OR_VIEW_ALREADY_EXISTS")
    replace = f"CREATE OR REPLACE TABLE {t}"
    failure(f"{replace} SHALLOW CLONE {source}", "DELTA_UNSUPPORTED_NON_EMPTY_CLONE")
    (tmp_path / "alias").symlink_to(t.path)
    same = "DELTA_UNSUPPORTED_CLONE_REPLACE_SAME_TABLE"
    failure(f"{replace} CLONE delta.`{tmp_path}/alias`", same)
    before = t.files()
    lost = next(source.path.rglob("part-*"))
    lost.unlink()
    assert lost.name in failure(f"{replace} CLONE {source}", "PATH_NOT_FOUND")
    assert t.files() == before and t.ids() == [9]


def test_deep_clones_that_race_or_crash(t, source, stop):
    statement = f"CREATE TABLE {t} DEEP CLONE {source}"
    crash(stop(statement, on="0.json"))
    loser = stop(statement, on="0.json")
    sql(statement)
    assert resume(loser)[0] == 3
    assert t.ids() == [2, 3, 4]


# ---- CONVERT ----


def put(folder, name, **columns):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), folder / name)


def test_convert_finds_partitions_and_statistics(t):
    put(t.path, "day=2024-01-01/zip=01234/a b.parquet", id=[1, 2], s=[{"x": 1.5}, None])
    put(t.path, "day=2024-01-02/zip=99999/b.parquet", id=[3], more=["m"])
    put(t.path, "day=__HIVE_DEFAULT_PARTITION__/zip=5/c%20.parquet", id=[4])
    put(t.path, "_temporary/0/d.parquet", id=[5])
    (t.path / "_SUCCESS").touch()
    before = t.files()

    sql(f"CONVERT TO DELTA parquet.`{t.path}`")
    assert t.data_files() == before
    found = sorted(read(t.path).to_pylist(), key=lambda row: row["id"])
    assert found == everything(t) and len(found) == 4
    first = {"id": 1, "s": {"x": 1.5}, "more": None, "day": date(2024, 1, 1), "zip": "01234"}
    assert found[0] == first and found[3]["day"] is None
    assert statistics(actions(t.path, 0, "add")[0]) == {
        "numRecords": 2,
        "minValues": {"id": 1, "s": {"x": 1.5}},
        "maxValues": {"id": 2, "s": {"x": 1.5}},
        "nullCount": {"id": 0, "s": {"x": 1}, "more": 2},
    }
    sql(f"CONVERT TO DELTA parquet.`{t.path}`")
    (entry,) = t.history()
    assert entry["operationMetrics"] == {"numConvertedFiles": "3"}
    assert json.loads(entry["operationParameters"]["partitionedBy"]) == ["day", "zip"]
    sql(f"DELETE FROM {t} WHERE id IN (1, 4)")
    sql(f"VACUUM {t} {UNCHECKED}")
    assert t.ids("AS t") == [2, 3] and sql(f"VERIFY TABLE {t} DEEP") == []


def test_convert_with_a_given_partitioning(t):
    put(t.path, "p=7/a.parquet", id=[1])
    convert = f"CONVERT TO DELTA parquet.`{t.path}`"
    wrong = "DELTA_UNEXPECTED_PARTITION_COLUMN_FROM_FILE_NAME"
    failure(f"{convert} PARTITIONED BY (q INT)", wrong)
    many = "DELTA_UNEXPECTED_NUM_PARTITION_COLUMNS_FROM_FILE_NAME"
    failure(f"{convert} PARTITIONED BY (p INT, q INT)", many)
    assert "'7'" in failure(f"{convert} PARTITIONED BY (p DATE)", "CAST_INVALID_INPUT")
    sql(f"{convert} NO STATISTICS PARTITIONED BY (p STRING)")
    assert read(t.path).to_pylist() == [{"id": 1, "p": "7"}]
    assert not actions(t.path, 0, "add")[0].get("stats")


def test_convert_of_a_named_table(t, cli):
    put(t.path, "p=7/a.parquet", id=[1, 2])
    cli("sql", f"CREATE TABLE n (id BIGINT, p STRING) USING parquet LOCATION '{t.path}'")
    cli("sql", "CONVERT TO DELTA n; DELETE FROM n WHERE id = 1")
    assert cli.query("SELECT * FROM n").to_pylist() == [{"id": 2, "p": "7"}]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda path: (path / "odd.csv").write_text("id\n1\n"),
        lambda path: put(path, "odd.parquet", id=["text"]),
        lambda path: put(path, "odd=1/b.parquet", id=[2]),
        lambda path: Table(path / "odd").create(),
    ],
)
def test_convert_refuses_what_is_not_one_parquet_table(t, cli, spoil):
    put(t.path, "a.parquet", id=[1])
    spoil(t.path)
    assert "odd" in cli("sql", f"CONVERT TO DELTA parquet.`{t.path}`", status=1).stderr
    assert not t.log.exists() and (t.path / "a.parquet").exists()


# ---- Manifests ----


def manifests(table):
    root = table.path / "_symlink_format_manifest"
    return {
        str(file.parent.relative_to(root)): {
            Path(line.removeprefix("file:")) for line in file.read_text().splitlines()
        }
        for file in root.rglob("manifest")
    }


def check_manifests(table, *folders):
    found = manifests(table)
    assert set(found) == set(folders)
    listed = [path for paths in found.values() for path in paths]
    rows = sum(pq.ParquetFile(path).metadata.num_rows for path in listed)
    assert len(listed) == len(table.live()) and rows == len(table.ids())


def test_generate(t):
    t.create()
    sql(f"GENERATE symlink_format_manifest FOR TABLE {t}")
    assert manifests(t) == {".": set()}
    t.insert(1, 2)
    sql(f"GENERATE symlink_format_manifest FOR TABLE {t}")
    assert manifests(t) == {".": t.live()}
    failure(f"GENERATE other FOR TABLE {t}", "PARSE_SYNTAX_ERROR")


def test_the_property_keeps_manifests_current(t):
    null = "p=__HIVE_DEFAULT_PARTITION__"
    t.create("id INT, p STRING", "PARTITIONED BY (p)").insert("(1, 'a b/c'), (2, NULL)")
    key = "delta.compatibility.symlinkFormatManifest.enabled"
    sql(f"ALTER TABLE {t} SET TBLPROPERTIES ('{key}' = 'true')")
    check_manifests(t, "p=a b%2Fc", null)
    t.insert("(3, 'x'), (4, NULL)")
    check_manifests(t, "p=a b%2Fc", null, "p=x")
    sql(f"UPDATE {t} SET p = 'x' WHERE id = 1")
    check_manifests(t, null, "p=x")
    sql(f"RESTORE {t} TO VERSION AS OF 2")
    check_manifests(t, "p=a b%2Fc", null)
    vectors = f"ALTER TABLE {t} SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"
    failure(vectors, "DELTA_VIOLATE_TABLE_PROPERTY_VALIDATION_FAILED")


def test_a_slow_writer_leaves_no_stale_manifest(t, stop):
    t.create(compatibility_symlinkFormatManifest_enabled="true")
    slow = stop(f"INSERT INTO {t} VALUES (1)", on="/manifest")
    t.insert(2)
    assert resume(slow)[0] == 0
    assert manifests(t) == {".": t.live()}


def test_no_manifest_that_would_give_wrong_rows(t, source):
    generate = "GENERATE symlink_format_manifest FOR TABLE"
    failure(f"{generate} {source}", "DELTA_UNSUPPORTED_GENERATE_WITH_DELETION_VECTORS")
    t.create(columnMapping_mode="name")
    failure(f"{generate} {t}", "DELTA_UNSUPPORTED_MANIFEST_GENERATION_WITH_COLUMN_MAPPING")
    assert manifests(t) == manifests(source) == {}


# ---- FSCK, and random prefixes ----


def test_fsck(t):
    t.create(enableDeletionVectors="true").insert(1, 2, "(3), (4)")
    sql(f"DELETE FROM {t} WHERE id = 3")
    assert sql(f"FSCK REPAIR TABLE {t}") == [] and len(t.history()) == 5
    lost = actions(t.path, 1, "add")[0]["path"]
    (t.path / lost).unlink()
    (vector,) = t.path.rglob("deletion_vector_*")
    vector.unlink()

    found = sql(f"FSCK REPAIR TABLE {t} DRY RUN")
    assert list(found[0].values()) == [lost, True, None, False]
    assert list(found[1].values())[1:] == [False, str(vector.relative_to(t.path)), True]
    assert len(t.history()) == 5
    assert sql(f"FSCK REPAIR TABLE {t}") == found
    assert t.history()[0]["operation"] == "FSCK" and t.ids() == [2]


def test_random_prefixes(t):
    properties = {"randomizeFilePrefixes": "true", "randomPrefixLength": 5}
    t.create("id INT, p INT", "PARTITIONED BY (p)", **properties).insert("(1, 1), (2, 2)")
    assert [len(path.parent.name) for path in t.live()] == [5, 5]
    sql(f"DELETE FROM {t} WHERE p = 1")
    sql(f"VACUUM {t} {UNCHECKED}")
    assert t.ids() == [2] and len(list(t.path.iterdir())) == 2


def test_files_that_are_taken_over_unread_get_no_constraint(t, tmp_path):
    t.create().insert(1)
    clone = f"CREATE TABLE delta.`{tmp_path}/c` SHALLOW CLONE {t}"
    failure(f"{clone} TBLPROPERTIES ('delta.constraints.c' = 'id < 0')", "UNSUPPORTED_FEATURE")
    (tmp_path / "p").mkdir()
    pq.write_table(pa.table({"id": [1]}), tmp_path / "p" / "a.parquet")
    with pytest.raises(NotImplementedError, match="ADD CONSTRAINT"):
        lochan.convert_to_deltalake(tmp_path / "p", configuration={"delta.constraints.c": "id < 0"})
    assert not (tmp_path / "c").exists() and not (tmp_path / "p" / "_delta_log").exists()


@pytest.mark.parametrize("other", [{"S": [[{"x": 2}]]}, {"s": [[{"X": 2}]]}])
def test_convert_warns_of_names_that_differ_in_letter_case(tmp_path, other):
    pq.write_table(pa.table({"s": [[{"x": 1}]]}), tmp_path / "a.parquet")
    pq.write_table(pa.table(other), tmp_path / "b.parquet")
    with pytest.warns(match="in another letter case"):
        lochan.sql(f"CONVERT TO DELTA parquet.`{tmp_path}`")
    assert lochan.sql(f"SELECT sum(s[0].x) FROM delta.`{tmp_path}`").fetchall() == [(3,)]
