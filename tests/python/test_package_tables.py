"""`lochan.tables`, the builders of Delta-Spark."""

import warnings

import pyarrow as pa
import pytest

import lochan
from lochan import exceptions
from lochan.tables import DeltaTable

DATA = pa.table({"id": [1, 2, 3], "v": ["a", "b", "c"], "p": [0, 0, 1]})
SOURCE = pa.table({"id": [1, 2, 8, 9], "v": ["A", "B", "H", "I"], "p": [0, 0, 1, 1]})


@pytest.fixture
def table(tmp_path):
    lochan.write_deltalake(tmp_path, DATA, partition_by="p")
    return DeltaTable.forPath(tmp_path)


def values(table):
    return {row[0]: row[1] for row in table.toDF()}


def test_finding_tables(tmp_path, table):
    assert DeltaTable.isDeltaTable(None, str(tmp_path))
    assert not DeltaTable.isDeltaTable(tmp_path / "none")
    with lochan.connect(tmp_path / "lake") as connection:
        connection.sql("CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1 AS id, 'a' AS v")
        named = DeltaTable.forName(connection, "s.t")
        assert values(named) == {1: "a"}
        named.update(set={"v": "'b'"})
        assert values(named) == {1: "b"}
        with pytest.raises(exceptions.TableNotFoundError):
            DeltaTable.forName(connection, "s.other")


def test_expressions_are_spark_sql(table):
    table.alias("t").update('t.v = "a"', {"v": "string(id / 2)"})
    table.delete("id = 2")
    assert values(table) == {1: "0.5", 3: "c"}
    table.delete()
    assert values(table) == {}


def test_upsert(table):
    source = lochan.sql("SELECT * FROM s", tables={"s": SOURCE}).alias("new")
    merge = table.alias("old").merge(source, "old.id = new.id")
    counts = merge.whenMatchedUpdateAll().whenNotMatchedInsertAll().execute()
    assert counts.fetchall() == [(4, 2, 0, 2)]
    assert values(table) == {1: "A", 2: "B", 3: "c", 8: "H", 9: "I"}


def test_every_clause(table):
    (
        table.merge(SOURCE.append_column("e", [[1, 2, 3, 4]]), "target.id = s.id", sourceAlias="s")
        .withSchemaEvolution()
        .whenMatchedDelete("s.id = 1")
        .whenMatchedUpdate(set={"v": "s.v || target.v", "e": "s.e"})
        .whenNotMatchedInsert("s.id = 8", {"id": "s.id", "v": "'new'"})
        .whenNotMatchedBySourceDelete("id = 0")
        .whenNotMatchedBySourceUpdate(set={"v": "'old'"})
        .execute()
    )
    assert sorted(table.toDF()) == [(2, "Bb", 0, 2), (3, "old", 1, None), (8, "new", None, None)]


def test_a_table_as_its_own_source(table):
    merge = table.alias("a").merge(table.alias("b"), "a.id = b.id + 1")
    merge.whenMatchedUpdate(set={"v": "b.v"}).execute()
    assert values(table) == {1: "a", 2: "a", 3: "b"}


def test_a_change_after_reading_never_loses_an_update(tmp_path, table):
    values(table)
    lochan.DeltaTable(tmp_path).update({"v": "'rival'"})
    with pytest.raises(exceptions.DeltaConcurrentModificationException, match="toDF"):
        table.update("id = 1", {"v": "'mine'"})
    values(table)
    table.update("id = 1", {"v": "'mine'"})
    lochan.DeltaTable(tmp_path).update({"v": "v || '!'"})
    table.delete("id = 3")
    assert values(table) == {1: "mine!", 2: "rival!"}


def test_a_later_change_warns_before_it_may_lose_an_update(tmp_path, table):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        values(table)
        for key in (1, 2, 3):
            table.update(f"id = {key}", {"v": "'mine'"})
            lochan.write_deltalake(tmp_path, SOURCE.slice(3), mode="append")
        lochan.DeltaTable(tmp_path).update({"v": "'rival'"})
        with pytest.raises(exceptions.DeltaWarning, match="toDF"):
            table.merge(SOURCE, "target.id = source.id").whenMatchedUpdateAll().execute()
        assert values(DeltaTable.forPath(tmp_path))[1] == "rival"
    with pytest.warns(exceptions.DeltaWarning) as given:
        table.update("id = 1", {"v": "'mine'"})
        table.update("id = 2", {"v": "'mine'"})
    assert [warning.filename for warning in given] == [__file__]
    assert values(table) == {1: "mine", 2: "mine", 3: "rival", 9: "rival"}


def test_appends_and_upkeep_after_reading_are_no_conflict(tmp_path, table):
    values(table)
    lochan.write_deltalake(tmp_path, SOURCE.slice(2), mode="append")
    table.optimize().executeCompaction()
    table.delete("id IN (3, 8)")
    assert values(table) == {1: "a", 2: "b", 9: "I"}


def test_inside_a_transaction(tmp_path, table):
    with lochan.connect() as connection:
        own = DeltaTable.forPath(connection, tmp_path)
        connection.sql("BEGIN")
        own.delete("id > 1")
        assert connection.in_transaction and (len(values(own)), len(values(table))) == (1, 3)
        connection.sql("COMMIT")
    assert values(table) == {1: "a"}


def test_upkeep(tmp_path, table):
    lochan.write_deltalake(tmp_path, DATA, mode="append")
    ((_, metrics),) = table.optimize().where("p = 0").executeCompaction()
    assert (metrics["numFilesRemoved"], metrics["numFilesAdded"]) == (2, 1)
    table.optimize().executeZOrderBy("id", "v")
    assert table.detail().to_pyarrow_table()["numFiles"].to_pylist() == [2]
    table.restoreToVersion(0)
    assert len(table.toDF().fetchall()) == 3
    table.restoreToTimestamp("2200-01-01")
    table.generate("symlink_format_manifest")
    assert (tmp_path / "_symlink_format_manifest").is_dir()
    operations = table.history().to_pyarrow_table()["operation"].to_pylist()
    assert operations[-5:] == ["RESTORE", "OPTIMIZE", "OPTIMIZE", "WRITE", "WRITE"]
    with pytest.raises(exceptions.DeltaError, match="RETENTION"):
        table.vacuum(0.5)
    table.vacuum()
    assert table.history(1).to_pyarrow_table()["operation"].to_pylist() == ["VACUUM END"]
