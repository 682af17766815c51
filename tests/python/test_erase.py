"""ERASE: the value is nowhere afterwards, and everything else is as it was."""

import itertools
import json
import random
import shutil
from urllib.parse import unquote

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lochan
import upkeep_support
from upkeep_support import Table, crash, failure, resume, sql

t, stop, interrupter = upkeep_support.t, upkeep_support.stop, upkeep_support.interrupter

SECRET = "zz ada@secret"
OTHERS = [1, 2, 4, 6, 8]


def traces(folder, value=SECRET):
    """The files and folders that hold the value in their names, bytes or decoded contents."""
    found = []
    for path in folder.rglob("*"):
        texts = [str(path.relative_to(folder))]
        if path.is_file():
            texts.append(path.read_bytes().decode("latin-1"))
            if texts[-1].startswith("PAR1") and texts[-1].endswith("PAR1"):
                file = pq.ParquetFile(path)
                texts += [repr(file.read().to_pylist()), repr(file.metadata.to_dict())]
        if any(value in unquote(unquote(text)) for text in texts):
            found.append(texts[0])
    return found


def erase(table, more=""):
    return f"ERASE FROM {table} WHERE name = '{SECRET}' TRUNCATE HISTORY {more}"


def populate(table, clauses="", **properties):
    """The secret is live, behind deletion vectors, in removed files, and all over the log."""
    properties = {
        "enableDeletionVectors": "true",
        "enableChangeDataFeed": "true",
        "checkpointInterval": 3,
        **properties,
    }
    table.create("id INT, name STRING, n INT", clauses, **properties)
    table.insert(
        f"(1, 'a', 0), (2, 'b', 0), (3, '{SECRET}', 0)",
        f"(4, 'a', 0), (5, '{SECRET}', 0), (6, 'b', 0)",
        f"(7, '{SECRET}', 0), (8, 'c', 0)",
    )
    sql(f"DELETE FROM {table} WHERE id = 3 AND name = '{SECRET}'")
    sql(f"UPDATE {table} SET n = 1 WHERE name = '{SECRET}' AND id = 5")
    sql(f"UPDATE {table} SET n = 2 WHERE id = 6")
    return table


def check_erased(table):
    assert traces(table.path) == []
    assert table.ids() == OTHERS
    assert sql(f"VERIFY TABLE {table} DEEP") == []


@pytest.mark.parametrize(
    ("clauses", "properties"),
    [
        ("", {}),
        ("PARTITIONED BY (name)", {}),
        ("PARTITIONED BY (name)", {"checkpointPolicy": "v2"}),
        ("", {"enableInCommitTimestamps": "true", "enableRowTracking": "true"}),
        ("PARTITIONED BY (name)", {"enableDeletionVectors": "false"}),
        ("PARTITIONED BY (name)", {"randomizeFilePrefixes": "true"}),
    ],
)
def test_the_value_is_nowhere(t, clauses, properties):
    populate(t, clauses, **properties)
    deltalake.DeltaTable(t.path).compact_logs(1, 4)
    if properties.get("enableDeletionVectors") == "false":
        sql(f"GENERATE symlink_format_manifest FOR TABLE {t}")
    pq.write_table(pa.table({"name": [SECRET]}), t.path / "never-committed.parquet")
    (t.log / ".00000000000000000007.json.1234.tmp").write_text(SECRET)
    (t.path / f"name={SECRET}x").mkdir()
    (t.path / f"name={SECRET}x" / ".gone.parquet.crc").write_text("x")
    rest = sql(f"SELECT * FROM {t} WHERE name <> '{SECRET}' ORDER BY id")
    assert len(traces(t.path)) > 10

    (result,) = sql(erase(t))
    assert (result["num_erased_rows"], result["num_unchecked_files"]) == (2, 0)
    check_erased(t)
    assert sql(f"SELECT * FROM {t} ORDER BY id") == rest
    newest, *older = t.history()
    assert (newest["operation"], newest["operationMetrics"]["numDeletedRows"]) == ("ERASE", "2")
    assert newest["version"] == result["last_lost_version"] + 1
    assert older[-2]["operation"] == "WRITE"
    assert deltalake.DeltaTable(t.path).history()[0]["operation"] == "ERASE"

    t.insert("(9, 'd', 0)", "(10, 'd', 0)", "(11, 'd', 0)")
    changes = sql(f"SELECT id FROM table_changes('{t.path}', {newest['version']})")
    assert [row["id"] for row in changes] == [9, 10, 11]
    sql(f"VACUUM {t}")
    assert traces(t.path) == [] and t.ids() == [*OTHERS, 9, 10, 11]


@pytest.mark.parametrize("shape", ["flat", "list", "nulls", "empty", "copied"])
@pytest.mark.parametrize("pages", ["1.0", "2.0"])
def test_a_value_that_only_a_dictionary_has(t, shape, pages):
    """The secret has code 0, which is also what fills up a run of codes."""
    count = {"empty": 0, "copied": 70_000}.get(shape, 5)
    codes = [None if shape == "nulls" or i == 3 else 1 + i % 2 for i in range(count)]
    t.path.mkdir()

    def write(name, codes, categories):
        names = pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), categories)
        lists = pa.ListArray.from_arrays(range(len(codes) + 1), names)
        plain = names.cast(pa.string())
        rows = pa.table({"name": plain, "tags": lists} if shape == "list" else {"name": names})
        if shape == "copied":  # large enough for OPTIMIZE to copy the chunks
            rows = rows.append_column("pad", [[random.randbytes(20) for _ in codes]])
        pq.write_table(rows, t.path / name, compression="none", data_page_version=pages)

    write("hides.parquet", codes, [SECRET, "a", "b"])
    write("shows.parquet", [0, 1], [SECRET, "a"])
    write("clean.parquet", [0, None, 1], ["a", "b"])
    sql(f"CONVERT TO DELTA parquet.`{t.path}`")
    if shape == "copied":
        sql(f"DELETE FROM {t} WHERE name = '{SECRET}'")
        sql(f"OPTIMIZE {t}")
        assert any(SECRET.encode() in file.read_bytes() for file in t.live())
    summary = f"SELECT name, count(*) FROM {t} WHERE NOT name <=> '{SECRET}' GROUP BY 1 ORDER BY 1"
    rest = sql(summary)

    (planned,), (done,) = sql(erase(t, "DRY RUN")), sql(erase(t))
    assert traces(t.path) == [] and sql(summary) == rest
    assert planned["num_rewritten_files"] == done["num_rewritten_files"]
    assert shape == "copied" or t.path / "clean.parquet" in t.live()
    assert sql(erase(t))[0]["num_rewritten_files"] == 0


def test_a_file_with_a_row_group_of_no_rows_and_no_columns(t):
    t.path.mkdir()
    file = t.path / "a.parquet"
    pq.write_table(pa.table({"name": ["a", "b", "c"]}), file)
    one_group, two_groups = b"\x16\x06\x19\x1c", b"\x16\x06\x19\x2c"  # after the count of rows
    empty_group = b"\x19\x0c\x16\x00\x16\x00\x00"
    data = file.read_bytes()
    assert data.count(one_group) == 1
    size = int.from_bytes(data[-8:-4], "little") + len(empty_group)
    data = data[:-8].replace(one_group, two_groups + empty_group)
    file.write_bytes(data + size.to_bytes(4, "little") + b"PAR1")

    sql(f"CONVERT TO DELTA parquet.`{t.path}`")
    assert sql(erase(t))[0]["num_rewritten_files"] == 0
    sql(f"UPDATE {t} SET name = 'd' WHERE name = 'a'")
    assert [row["name"] for row in sql(f"SELECT name FROM {t} ORDER BY 1")] == ["b", "c", "d"]


def test_rows_that_were_deleted_earlier(t):
    populate(t, columnMapping_mode="name")
    sql(f"DELETE FROM {t} WHERE name = '{SECRET}'")
    assert sql(erase(t))[0]["num_erased_rows"] == 0
    check_erased(t)


@pytest.mark.parametrize("writer", [lochan, deltalake])
def test_dictionaries_and_indexes_of_large_files(t, writer):
    """Nothing is compressed, so a value that no row uses would show in the bytes."""
    names = [SECRET if i % 20_000 == 7 else f"name {i % 50}" for i in range(30_000)] + [
        "z"
    ] * 30_000
    data = pa.table({"id": range(60_000), "name": pa.array(names).dictionary_encode()})
    options = writer.WriterProperties(compression="UNCOMPRESSED", max_row_group_size=10_000)
    writer.write_deltalake(t.path, data, writer_properties=options)
    with lochan.connect() as connection:
        connection.sql("SET spark.sql.parquet.compression.codec = uncompressed")
        connection.sql(erase(t))
    assert traces(t.path) == [] and len(t.ids()) == 59_998


def test_a_dictionary_that_every_row_group_repeats(t):
    names = pa.array([SECRET] + ["z"] * 299_999).dictionary_encode()
    t.path.mkdir()
    data = pa.table({"id": range(len(names)), "name": names})
    options = {"compression": "none", "row_group_size": 150_000, "store_schema": False}
    pq.write_table(data, t.path / "a.parquet", **options)
    sql(f"CONVERT TO DELTA parquet.`{t.path}`")
    with lochan.connect() as connection:
        connection.sql("SET spark.sql.parquet.compression.codec = uncompressed")
        connection.sql(erase(t))
    (file,) = t.live()
    assert SECRET.encode() not in file.read_bytes()
    assert pq.read_metadata(file).num_rows == 299_999


def test_keys_from_elsewhere(t):
    populate(t)
    statement = f"ERASE FROM {t} WHERE name IN (SELECT name FROM requests) TRUNCATE HISTORY"
    for more in ("DRY RUN", ""):
        done = lochan.sql(f"{statement} {more}", tables={"requests": pa.table({"name": [SECRET]})})
        assert done.fetchall()[0][0] == 2
    check_erased(t)
    itself = f"ERASE FROM {t} WHERE id = (SELECT max(id) FROM {t}) TRUNCATE HISTORY"
    failure(itself, "UNSUPPORTED_FEATURE")
    random = f"ERASE FROM {t} WHERE rand() < 0.5 TRUNCATE HISTORY"
    failure(random, "DELTA_NON_DETERMINISTIC_FUNCTION_NOT_SUPPORTED")
    assert t.ids() == OTHERS


def test_row_ids_stay(t):
    populate(t, enableRowTracking="true")
    query = f"SELECT id, _metadata.row_id FROM {t} WHERE name <> '{SECRET}' ORDER BY id"
    before = sql(query)
    sql(erase(t))
    assert sql(query) == before


def test_a_dry_run_spells_out_the_cost(t, cli):
    populate(t)
    before = t.files()
    done = cli("sql", erase(t, "DRY RUN"), "--format", "jsonl")
    planned = json.loads(done.stdout)
    assert t.files() == before
    assert "time travel" in done.stderr and "versions 0 to 6" in done.stderr
    (result,) = sql(erase(t))
    for column in ("num_erased_rows", "num_rewritten_files", "first_lost_version"):
        assert planned[column] == result[column]


def test_old_versions_fail_rather_than_look_empty(t):
    populate(t)
    held = lochan.DeltaTable(t.path, version=2)
    last = sql(erase(t))[0]["last_lost_version"]
    for version in range(last + 1):
        failure(f"SELECT * FROM {t} VERSION AS OF {version}", "DELTA_VERSION_ERASED")
        with pytest.raises(Exception, match=r"(?i)metadata|feature|version"):
            deltalake.DeltaTable(t.path, version=version).to_pyarrow_table()
    failure(f"RESTORE {t} TO VERSION AS OF 2", "DELTA_VERSION_ERASED")
    failure(f"SELECT * FROM table_changes('{t.path}', 1)", "DELTA_VERSION_ERASED")
    with pytest.raises(Exception, match="ERASE"):
        held.to_pyarrow_table()
    held.update_incremental()
    assert sorted(held.to_pyarrow_table()["id"].to_pylist()) == OTHERS


def test_refusals_change_nothing(t):
    populate(t)
    failure(f"ERASE FROM {t} WHERE nam = 1 TRUNCATE HISTORY", "UNRESOLVED_COLUMN.WITH_SUGGESTION")
    sql(f"ALTER TABLE {t} SET TBLPROPERTIES ('delta.appendOnly' = 'true')")
    before = t.files()
    assert "TRUNCATE HISTORY" in failure(f"ERASE FROM {t} WHERE id = 1", "PARSE_SYNTAX_ERROR")
    failure(f"ERASE FROM {t} TRUNCATE HISTORY", "PARSE_SYNTAX_ERROR")
    failure(erase(t), "DELTA_CANNOT_MODIFY_APPEND_ONLY")
    assert t.files() == before


def test_what_it_cannot_reach_is_told(t, tmp_path, cli):
    populate(t)
    clone = Table(tmp_path / "clone")
    sql(f"CREATE TABLE {clone} SHALLOW CLONE {t}")
    (clone.path / "_backup").mkdir()
    (clone.path / "_backup" / "notes").write_text("mine")
    before = t.files()
    said = cli("sql", erase(clone)).stderr
    assert "outside its folder" in said and "_backup/notes" in said
    assert t.files() == before and traces(clone.path) == []
    assert clone.ids("AS t") == OTHERS


@pytest.mark.parametrize("clauses", ["", "PARTITIONED BY (name)"])
def test_a_crash_at_every_step(tmp_path, stop, clauses):
    original = populate(Table(tmp_path / "original"), clauses)
    states = [original.ids(f"VERSION AS OF {version}") for version in range(7)]
    for step in itertools.count(1):
        table = Table(shutil.copytree(original.path, tmp_path / str(step)))
        process = stop(erase(table), at=step)
        if not process:
            break
        crash(process)
        assert table.ids() in (states[-1], OTHERS)
        for version, state in enumerate(states):
            try:
                assert table.ids(f"VERSION AS OF {version}") == state
            except lochan.exceptions.DeltaError as error:
                assert error.error_class == "DELTA_VERSION_ERASED"
        sql(erase(table))
        check_erased(table)
    assert step > 25


@pytest.mark.parametrize(
    "statement",
    ["INSERT INTO {} VALUES (9, 'd', 0)", "INSERT INTO {0} SELECT 9, 'd', max(n) FROM {0}"],
)
def test_a_stalled_writer_loses_nothing_silently(t, stop, statement):
    populate(t)
    writer = stop(statement.format(t), on="7.json")
    sql(erase(t))
    status, _ = resume(writer)
    assert t.ids() == OTHERS + [9] * (status == 0)
    assert traces(t.path) == [] and sql(f"VERIFY TABLE {t}") == []


def test_a_stalled_writer_whose_file_was_swept_does_not_commit_it(t, stop):
    t.create("id INT, name STRING").insert("(1, 'a')")
    writer = stop(f"INSERT INTO {t} VALUES (2, 'b')", on="2.json")
    before = t.data_files()
    sql(erase(t))
    assert len(before - t.data_files()) == 1
    status, _ = resume(writer)
    assert t.ids() == [1] + [2] * (status == 0)


def test_no_emptied_version_is_free(t):
    populate(t, enableDeletionVectors="false", enableChangeDataFeed="false")
    stalled = deltalake.DeltaTable(t.path)
    last = sql(erase(t))[0]["last_lost_version"]
    assert all(t.commit_file(version).exists() for version in range(last + 1))
    row = pa.table({"id": pa.array([9], pa.int32()), "name": ["d"], "n": pa.array([0], pa.int32())})
    with pytest.raises(deltalake.exceptions.DeltaError):
        deltalake.write_deltalake(stalled, row, mode="append")
    assert t.ids() == OTHERS


def test_a_restore_in_between_is_erased_too(t, stop):
    populate(t)
    eraser = stop(erase(t), on="9.json")
    sql(f"RESTORE {t} TO VERSION AS OF 6")
    assert resume(eraser)[0] == 0
    check_erased(t)


def test_writers_after_the_fence_keep_their_rows(t, stop):
    populate(t, "PARTITIONED BY (name)")
    eraser = stop(erase(t), on=".checkpoint.parquet")
    failure(f"RESTORE {t} TO VERSION AS OF 6", "DELTA_CANNOT_RESTORE_TABLE_VERSION")
    held = lochan.DeltaTable(t.path)
    t.insert("(9, 'd', 0)", "(10, 'd', 0)", "(11, 'd', 0)")
    assert resume(eraser)[0] == 0
    assert sorted(held.to_pyarrow_table()["id"].to_pylist()) == OTHERS
    assert traces(t.path) == [] and t.ids() == [*OTHERS, 9, 10, 11]
