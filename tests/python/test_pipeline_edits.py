"""A pipeline whose text, or whose sources' columns, change between runs."""

import pytest

from lochan.exceptions import DeltaError
from pipeline_support import Lake


@pytest.fixture
def lake(cli):
    lake = Lake(cli)
    lake.sql("CREATE TABLE a (id INT)")
    lake.sql("INSERT INTO a VALUES (1), (2), (3)")
    for name in "b", "c":
        lake.sql(f"CREATE TABLE {name} (id INT)")
    lake.sql("INSERT INTO c VALUES (30)")
    return lake


def unite(lake, *branches):
    query = " UNION ALL ".join(f"SELECT id FROM STREAM {branch}" for branch in branches)
    return lake.define(f"CREATE STREAMING TABLE t AS {query}")


def ids(lake):
    return sorted(row[0] for row in lake.rows("t"))


def complaint(lake, status=1):
    return lake.cli("pipeline", "run", lake.path, "-q", status=status).stderr


def test_streams_keep_their_progress_wherever_they_stand(lake):
    unite(lake, "b", "a").run()
    unite(lake, "a", "b").run()
    assert ids(lake) == [1, 2, 3]
    lake.sql("INSERT INTO b VALUES (20)")
    unite(lake, "c", "b WHERE id > 0", "a").run()
    assert ids(lake) == [1, 2, 3, 20, 30]
    unite(lake, "a").run()
    lake.sql("INSERT INTO c VALUES (31)")
    unite(lake, "c WHERE true", "a").run()
    assert ids(lake) == [1, 2, 3, 20, 30, 31]


def test_a_new_first_branch_on_the_same_table(lake):
    unite(lake, "a WHERE id = 1").run()
    unite(lake, "a WHERE id = 2", "a /* as before */ where ID=1").run()
    assert ids(lake) == [1, 2]
    unite(lake, "a WHERE id = 3", "a WHERE id IN (2, 4)", "a WHERE id = 1")
    assert "both changed and added" in complaint(lake)
    assert lake.plan()["t"]["strategy"] == "blocked"
    unite(lake, "a WHERE id IN (2, 4)", "a WHERE id = 1").run()
    lake.sql("INSERT INTO a VALUES (4)")
    unite(lake, "a WHERE id = 3", "a WHERE id IN (2, 4)", "a WHERE id = 1").run()
    assert ids(lake) == [1, 2, 3, 4]


def test_a_source_is_known_under_another_name(lake):
    lake.land([{"id": 7}])
    unite(lake, "a", "read_files('$IN')", "c").run()
    lake.sql("ALTER TABLE a RENAME TO z")
    unite(lake, "z", "read_files('$IN/*.json')", "c", "b").run()
    unite(lake, "z").run()
    lake.sql("INSERT INTO c VALUES (31)")
    unite(lake, f"delta.`{lake.warehouse}/c`", "read_files('$IN/')", "z").run()
    assert ids(lake) == [1, 2, 3, 7, 30, 31]


def test_a_stream_that_returns_as_two(lake):
    unite(lake, "a", "c").run()
    unite(lake, "a").run()
    assert "brought back" in complaint(unite(lake, "a", "c WHERE id > 0", "c WHERE id < 0"))
    unite(lake, "a", "c WHERE id > 0").run()
    unite(lake, "a", "c WHERE id > 0", "c WHERE id < 0").run()
    assert ids(lake) == [1, 2, 3, 30]


def test_patterns_in_one_folder(lake):
    x, y = (f"read_files('$IN/*{n}.json', schema => 'id INT')" for n in (1, 2))
    lake.land([{"id": 1}])
    lake.land([{"id": 2}])
    unite(lake, x, y).run()
    unite(lake, y, x).run()
    assert ids(lake) == [1, 2]


def test_a_source_that_was_refused_gets_no_others_progress(lake):
    unite(lake, "a").run()
    unite(lake, "c")
    assert "in a new flow" in complaint(lake)
    unite(lake, "a", "c").run()
    assert ids(lake) == [1, 2, 3, 30]


def test_progress_from_before_streams_were_on_record(lake):
    unite(lake, "b", "a").run()
    lake.sql("ALTER TABLE t UNSET TBLPROPERTIES ('lochan.pipeline.streams')")
    unite(lake, "a", "b")
    assert "DIFFERENT_DELTA_TABLE" in complaint(lake)
    unite(lake, "b", "a", "c").run()
    assert ids(lake) == [1, 2, 3, 30]


@pytest.mark.parametrize(
    "record, words",
    [('{"format":2}', "newer lochan"), ('{"format":1,"streams":[{}]}', "damaged"), ("", "damaged")],
)
def test_a_record_that_cannot_be_read(lake, record, words):
    unite(lake, "a").run()
    lake.sql(f"ALTER TABLE t SET TBLPROPERTIES ('lochan.pipeline.streams' = '{record}')")
    assert words in complaint(lake)
    lake.run(full_refresh=True)
    assert ids(lake) == [1, 2, 3]


def test_a_renamed_flow_says_that_it_starts_again(lake):
    flow = (
        "CREATE STREAMING TABLE t; CREATE FLOW {} AS INSERT INTO t BY NAME SELECT * FROM STREAM a"
    )
    lake.define(flow.format("old")).run()
    assert 'reads again what the flow "old"' in complaint(lake.define(flow.format("new")), 0)
    assert complaint(lake, 0) == ""


def test_streams_of_a_union_that_gain_a_column(lake):
    lake.define("""
        CREATE STREAMING TABLE x AS SELECT * FROM STREAM read_files('$IN/*[13].json');
        CREATE STREAMING TABLE t AS SELECT * FROM STREAM x
            UNION ALL SELECT * FROM STREAM x WHERE id < 0;
        CREATE STREAMING TABLE u AS SELECT * FROM STREAM read_files('$IN/*[13].json')
            UNION ALL SELECT * FROM STREAM read_files('$IN/*[24].json')""")
    for records in [{"id": 1}, {"id": 2}], [{"id": 3, "more": 5}, {"id": 4, "more": 6}]:
        for record in records:
            lake.land([record])
        lake.run()
    assert lake.sql("SELECT id, more FROM t ORDER BY id") == [(1, None), (3, 5)]
    assert lake.sql("SELECT more FROM u ORDER BY id") == [(None,), (None,), (5,), (6,)]


def cdc(lake, clauses, source="STREAM s"):
    flow = f"CREATE FLOW f AS AUTO CDC INTO t FROM {source} {clauses}"
    return lake.define(f"CREATE STREAMING TABLE t; {flow}")


def test_another_sequence_or_other_keys(lake):
    lake.sql("CREATE TABLE s AS SELECT 1 j, 1 k, 10 early, 1 late, CAST(NULL AS INT) bad")
    with pytest.raises(DeltaError, match="NULL for SEQUENCE BY"):
        cdc(lake, "KEYS (j, k) SEQUENCE BY bad").run()
    cdc(lake, "KEYS (j, k) SEQUENCE BY early").run()
    cdc(lake, "KEYS (K, j) SEQUENCE BY coalesce(Early, 0)").run()
    cdc(lake, "KEYS (j, k) SEQUENCE BY s.early").run()
    lake.sql("INSERT INTO s VALUES (1, 1, 11, 2, NULL)")
    assert "other keys" in complaint(cdc(lake, "KEYS (j, bad) SEQUENCE BY early"))
    words = complaint(cdc(lake, "KEYS (j, k) SEQUENCE BY late"))
    assert "SEQUENCE BY early" in words and "--full-refresh t" in words
    lake.run(full_refresh=True)
    assert lake.rows("t") == [(1, 1, 11, 2, None)]


@pytest.mark.parametrize("kind", [1, 2])
@pytest.mark.parametrize("deletes", ["'delete'", "'delete', 'update_preimage'"])
def test_auto_cdc_from_a_change_feed(lake, kind, deletes):
    lake.sql("CREATE TABLE s (id INT, v STRING) TBLPROPERTIES (delta.enableChangeDataFeed = true)")
    cdc(
        lake,
        f"KEYS (id) APPLY AS DELETE WHEN _change_type IN ({deletes}) SEQUENCE BY _commit_version "
        f"COLUMNS id, v STORED AS SCD TYPE {kind}",
        "STREAM s WITH (readChangeFeed = true)",
    )
    for change in (
        "INSERT INTO s VALUES (1, 'a'), (2, 'b'), (3, 'c')",
        "UPDATE s SET v = 'z' WHERE id = 1",
        "INSERT OVERWRITE s VALUES (1, 'k'), (3, 'c'), (4, 'd')",
        "DELETE FROM s WHERE id = 3",
    ):
        lake.sql(change)
        lake.run()
        current = "SELECT id, v FROM t" + " WHERE __END_AT IS NULL" * (kind == 2)
        lake.assert_equals_query("s", current)


def test_declared_columns_that_change(lake):
    def declare(columns, query="id"):
        return lake.define(f"CREATE STREAMING TABLE t ({columns}) AS SELECT {query} FROM STREAM a")

    assert '"id", which is not declared' in complaint(declare("number INT"))
    assert not (lake.warehouse / "t").exists()
    declare("id INT").run()
    assert "declared as BIGINT, but stays INT" in complaint(declare("id BIGINT"), 0)
    with pytest.raises(DeltaError, match="not declared"):
        declare("number INT").run(full_refresh=True)
    assert ids(lake) == [1, 2, 3]
    lake.sql("INSERT INTO a VALUES (5)")
    assert "--full-refresh t" in complaint(declare("id INT", "id / 2 AS id"))


def test_a_new_not_null_does_not_stop_the_table(lake):
    table = "CREATE STREAMING TABLE t (id INT{}) AS SELECT id{} FROM STREAM a"
    lake.define(table.format("", "")).run()
    lake.define(table.format(" NOT NULL, more INT NOT NULL", ", id more"))
    for number in 4, 5:
        lake.sql(f"INSERT INTO a VALUES ({number})")
        assert complaint(lake, 0).count("declared NOT NULL, but takes NULL") == 2
    assert ids(lake) == [1, 2, 3, 4, 5]
    lake.run(full_refresh=True)
    assert complaint(lake, 0) == ""


def test_a_hint_for_a_type_that_is_known(lake):
    table = "CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files('$IN'{})"
    lake.land([{"id": 1}])
    lake.define(table.format("")).run()
    lake.define(table.format(", schemaHints => 'id DOUBLE'"))
    assert "given as DOUBLE, but stays BIGINT" in complaint(lake, 0)
    lake.run(full_refresh=True)
    assert complaint(lake, 0) == ""


@pytest.mark.parametrize("clauses", ["", "IGNORE NULL UPDATES", "STORED AS SCD TYPE 2"])
def test_auto_cdc_of_columns_that_gain_fields(lake, clauses):
    cdc(lake, f"KEYS (k) SEQUENCE BY n {clauses}", "STREAM read_files('$IN')")
    for n, more in enumerate([{}, {"b": 2}, {}]):
        value = {"a": n, **more}
        lake.land([{"k": n, "n": 1, "s": value, "l": [value]}, {"k": 5, "n": n, "s": value}])
        lake.run()
    assert lake.sql("SELECT k, s.b, l[0].b FROM t WHERE k < 5 AND s.b > 0") == [(1, 2, 2)]
    assert lake.sql("SELECT s.a, s.b FROM t WHERE k = 5 ORDER BY n DESC LIMIT 1") == [(2, None)]


@pytest.mark.parametrize("is_first_batch", [True, False])
def test_text_in_parquet_where_numbers_were(cli, lake, is_first_batch):
    (lake.folder / "in").mkdir()
    lake.define("CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files('$IN')")
    cli("sql", "SELECT 1 id, 10 v", "-o", "in/1.parquet")
    if not is_first_batch:
        lake.run()
    cli("sql", "SELECT * FROM VALUES (2, 'n/a'), (3, '30') AS r(id, v)", "-o", "in/2.parquet")
    lake.run()
    rows = lake.sql("SELECT id, v, get_json_object(_rescued_data, '$.v') FROM t ORDER BY id")
    assert rows == [(1, 10, None), (2, None, "n/a"), (3, 30, None)]
