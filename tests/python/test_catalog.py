"""Schemas, views, tables of files, and dropping, renaming and describing them."""

import ctypes
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable


def rows(cli, sql, *flags):
    return [tuple(row.values()) for row in cli.query(sql, *flags).to_pylist()]


def error(cli, sql):
    return cli("sql", sql, status=1).stderr


@pytest.fixture
def house(tmp_path):
    return tmp_path / "lochan-warehouse"


def test_drop_deletes_a_managed_table_and_leaves_an_external_one(cli, house, tmp_path):
    cli(
        "sql",
        """CREATE TABLE m AS SELECT 1 AS id; CREATE TABLE e LOCATION './e' AS SELECT 2 AS id;
        DROP TABLE m; DROP TABLE e PURGE; DROP TABLE IF EXISTS m; DROP TABLE IF EXISTS no.m""",
    )
    assert rows(cli, "SHOW TABLES") == [] and not (house / "m").exists()
    assert DeltaTable(tmp_path / "e").to_pyarrow_table().to_pylist() == [{"id": 2}]
    cli("sql", "CREATE TABLE m AS SELECT 3 AS other")
    assert DeltaTable(house / "m").to_pyarrow_table().to_pylist() == [{"other": 3}]


def test_a_renamed_table_keeps_its_folder_to_itself(cli):
    cli(
        "sql",
        """CREATE SCHEMA s; CREATE TABLE t AS SELECT 1 AS id; ALTER TABLE t RENAME TO s.old;
        CREATE TABLE t AS SELECT 2 AS id; INSERT INTO t VALUES (3);
        ALTER TABLE s.old RENAME TO u""",
    )
    assert rows(cli, "SELECT sum(id) FROM t") == [(5,)]
    assert rows(cli, "DROP TABLE t; SELECT * FROM s.u") == [(1,)]


def test_a_folder_whose_deletion_was_cut_short_is_not_used_again(cli, house):
    cli("sql", "CREATE TABLE t AS SELECT 1 AS id")
    drop = {"formatVersion": 2, "remove": [{"schema": "default", "name": "t"}], "hold": ["t"]}
    (house / "_lochan" / "catalog" / f"{1:020}.json").write_text(json.dumps(drop))
    assert rows(cli, "CREATE TABLE t (id INT); SELECT count(*) FROM t") == [(0,)]


def test_a_commit_that_landed_after_the_drop_does_not_block_the_name(cli, house):
    cli("sql", "CREATE TABLE t (id INT); INSERT INTO t VALUES (1)")
    commit = house / "t" / "_delta_log" / f"{1:020}.json"
    text = commit.read_text()
    cli("sql", "DROP TABLE t")
    commit.parent.mkdir(parents=True)
    commit.write_text(text)
    assert rows(cli, "CREATE TABLE t AS SELECT 2 AS id; SELECT * FROM t") == [(2,)]


def test_racing_creations_if_not_exists_all_succeed(cli):
    script = "".join(f"CREATE TABLE IF NOT EXISTS t{i} AS SELECT {i} AS id;" for i in range(15))
    racers = [cli.start("sql", "--quiet", script) for _ in range(4)]
    assert [racer.wait() for racer in racers] == [0] * 4
    assert rows(cli, "SELECT * FROM t14") == [(14,)]


@pytest.mark.parametrize("location", ["../out", "/tmp", "", "_lochan", "s.db", "s.db/../.."])
def test_a_managed_location_cannot_lead_out_of_its_place(cli, house, location):
    entry = {"kind": "table", "schema": "default", "name": "t", "managed": True}
    commit = {"formatVersion": 1, "put": [{**entry, "location": location}]}
    (house / "_lochan" / "catalog").mkdir(parents=True)
    (house / "_lochan" / "catalog" / f"{0:020}.json").write_text(json.dumps(commit))
    assert "CATALOG_CORRUPT" in error(cli, "DROP TABLE t")


def test_drop_deletes_nothing_that_it_cannot_account_for(cli, house):
    cli(
        "sql",
        f"""CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2); INSERT INTO t VALUES (3);
        CREATE TABLE alias LOCATION '{house}/t'""",
    )
    assert "default.alias" in error(cli, "DROP TABLE t")
    (house / "t" / "_delta_log" / f"{1:020}.json").write_text("{")
    before = sorted((house / "t").rglob("*"))
    assert "Nothing was dropped" in error(cli, "DROP TABLE alias; DROP TABLE t")
    assert sorted((house / "t").rglob("*")) == before
    shutil.rmtree(house / "t")
    assert rows(cli, "DROP TABLE t; SHOW TABLES") == []


def test_schemas(cli, house):
    cli(
        "sql",
        """CREATE SCHEMA s COMMENT 'first' WITH DBPROPERTIES (a = 1, b = 2); USE s;
        CREATE TABLE t AS SELECT 1 AS id; CREATE VIEW v AS SELECT * FROM t;
        ALTER SCHEMA s SET DBPROPERTIES (a = 3); ALTER SCHEMA s UNSET DBPROPERTIES (b);
        COMMENT ON SCHEMA s IS 'second'""",
    )
    facts = dict(rows(cli, "DESCRIBE SCHEMA EXTENDED s"))
    assert (facts["Comment"], facts["Properties"]) == ("second", "((a,3))")
    assert rows(cli, "USE spark_catalog.s; SELECT current_schema(), id FROM v") == [("s", 1)]
    assert rows(cli, "USE s; SHOW CURRENT SCHEMA") == [("spark_catalog", "s")]
    assert rows(cli, "SHOW TABLES FROM s LIKE 'T*|x'") == [("s", "t", False)]
    assert rows(cli, "SHOW VIEWS IN s") == [("s", "v", False)]
    assert "SCHEMA_NOT_EMPTY" in error(cli, "DROP SCHEMA s")
    assert rows(cli, "DROP SCHEMA s CASCADE; SHOW SCHEMAS") == [("default",)]
    assert not (house / "s.db" / "t").exists()


def test_a_view_means_the_same_to_every_reader(cli, tmp_path):
    cli(
        "sql",
        """CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1 AS id; CREATE TABLE t AS SELECT 2 AS id;
        CREATE TABLE delta.`./near` AS SELECT 3 AS id; USE s; SET TIME ZONE 'Asia/Tokyo';
        CREATE VIEW default.v (a, b COMMENT 'bee', h) AS
        SELECT t.id, near.id, hour(TIMESTAMP '2026-01-01 00:00:00Z') FROM t, delta.`./near` near""",
    )
    (tmp_path / "elsewhere").mkdir()
    elsewhere = type(cli)(tmp_path / "elsewhere")
    query = "CREATE TEMP VIEW t AS SELECT 4 AS id; SELECT default.v.a, b, h FROM v"
    assert rows(elsewhere, query, "--warehouse", "../lochan-warehouse") == [(1, 3, 9)]
    assert rows(cli, "DESCRIBE v")[1] == ("b", "int", "bee")
    assert rows(cli, "CREATE TEMP VIEW w AS SELECT * FROM t; USE s; SELECT * FROM w") == [(2,)]


def test_a_view_keeps_its_columns(cli):
    cli("sql", "CREATE TABLE t AS SELECT 1 AS a, 2 AS b; CREATE VIEW v AS SELECT * FROM t")
    replace = "CREATE OR REPLACE TABLE t AS SELECT {}; SELECT * FROM v"
    assert rows(cli, replace.format("0 AS new, 20L AS b, 10 AS a")) == [(10, 20)]
    assert "1.5" in error(cli, replace.format("1.5 AS a, 2 AS b"))
    assert "INCOMPATIBLE_VIEW_SCHEMA_CHANGE" in error(cli, replace.format("1 AS a"))
    assert rows(cli, "ALTER VIEW v AS SELECT a + 1 FROM t; SELECT * FROM v") == [(2,)]


def test_a_view_of_any_type(cli):
    query = "SELECT NULL AS n, INTERVAL 1 DAY AS i, named_struct('a b', array(map(1, 2.5))) AS s"
    cli("sql", f"CREATE VIEW v AS {query}")
    assert rows(cli, "DESCRIBE v") == rows(cli, f"DESCRIBE QUERY {query}")
    assert rows(cli, "SELECT s.`a b`[0][1] = 2.5, i = INTERVAL 24 HOURS FROM v") == [(True, True)]


def test_tables_of_files(cli, tmp_path):
    for day in (1, 2):
        (tmp_path / "p" / f"day={day}").mkdir(parents=True)
        pq.write_table(pa.table({"id": [day * 10]}), tmp_path / "p" / f"day={day}" / "f.parquet")
    (tmp_path / "c").mkdir()
    (tmp_path / "c" / "1.csv").write_text("id;name\n1;a\n")
    (tmp_path / "bare.csv").write_text("x,1\ny,2\n")
    (tmp_path / "j.json").write_text('{"id": 1, "tags": ["a"]}\n')
    cli(
        "sql",
        """CREATE TABLE p USING parquet LOCATION 'p';
        CREATE EXTERNAL TABLE q (id INT) USING PARQUET PARTITIONED BY (day STRING) LOCATION 'p';
        CREATE TABLE c (id INT, name STRING) USING CSV OPTIONS (path 'c', header true, sep ';');
        CREATE TABLE bare USING CSV LOCATION 'bare.csv';
        CREATE TABLE j USING JSON LOCATION 'j.json'""",
    )
    (tmp_path / "c" / "2.csv").write_text("name;id\nb;2\n")
    assert rows(cli, "SELECT id, _metadata.file_name FROM p WHERE day = 2") == [(20, "f.parquet")]
    assert rows(cli, "SELECT * FROM q ORDER BY id") == [(10, "1"), (20, "2")]
    assert rows(cli, "SELECT * FROM c ORDER BY id") == [(1, "a"), (2, "b")]
    assert rows(cli, "SELECT _c0, _c1 FROM bare") == [("x", "1"), ("y", "2")]
    assert rows(cli, "SELECT tags[0] FROM j") == [("a",)]
    assert "only be queried" in error(cli, "INSERT INTO c VALUES (3, 'c')")
    assert "only be queried" in cli("load", "c", "c/1.csv", status=1).stderr
    cli("sql", "COMMENT ON TABLE c IS 'Names'; ALTER TABLE c SET TBLPROPERTIES (a = 1, b = 2)")
    assert rows(cli, "ALTER TABLE c UNSET TBLPROPERTIES (a); SHOW TBLPROPERTIES c") == [("b", "2")]
    assert "COMMENT 'Names'" in rows(cli, "SHOW CREATE TABLE c")[0][0]
    cli("sql", "DROP TABLE c")
    assert len(list((tmp_path / "c").iterdir())) == 2


@pytest.mark.parametrize(
    "creation",
    [
        """TABLE t (id BIGINT GENERATED BY DEFAULT AS IDENTITY (START WITH 5 INCREMENT BY 2),
        `a b` VARCHAR(3) NOT NULL COMMENT 'it\\'s', n INT DEFAULT 7,
        s STRUCT<x: INT NOT NULL COMMENT 'x', y: ARRAY<CHAR(2)>>,
        twice INT GENERATED ALWAYS AS (n * 2),
        CONSTRAINT small CHECK (n < 10)) PARTITIONED BY (n) COMMENT 'c' TBLPROPERTIES
        ('delta.columnMapping.mode' = 'name', 'delta.feature.allowColumnDefaults' = 'supported')""",
        """TABLE t (a INT, s STRUCT<b: INT>) CLUSTER BY (a, s.b)
        TBLPROPERTIES (delta.enableRowTracking = true, delta.enableInCommitTimestamps = true)""",
        "TABLE t (a INT) USING CSV OPTIONS (header true) LOCATION 'f.csv'",
        "VIEW t (a COMMENT 'x') COMMENT 'c' TBLPROPERTIES (k = 'v') AS SELECT 1",
    ],
)
def test_show_create_makes_the_same_again(cli, tmp_path, creation):
    (tmp_path / "f.csv").write_text("a\n1\n")
    [(shown,)] = rows(cli, f"CREATE {creation}; SHOW CREATE TABLE t")
    described = rows(cli, "DESCRIBE t")
    assert rows(cli, f"{shown}; SHOW CREATE TABLE t", "--warehouse", "other") == [(shown,)]
    assert rows(cli, "DESCRIBE t", "--warehouse", "other") == described
    for word in ("IDENTITY", "DEFAULT 7", "CHECK", "CLUSTER BY (a, s.b)", "header", "NOT NULL"):
        assert (word in shown) == (word in creation)


def test_describing(cli, house):
    cli(
        "sql",
        """CREATE TABLE t (id DECIMAL(5, 2) NOT NULL COMMENT 'key', day INT) PARTITIONED BY (day)
        COMMENT 'facts' TBLPROPERTIES (owner.team = 'a');
        INSERT INTO t VALUES (1, 9), (2, 8), (3, 9);
        CREATE VIEW v AS SELECT day FROM t""",
    )
    facts = {row[0]: row[1] for row in rows(cli, "DESCRIBE EXTENDED t")}
    assert (facts["Type"], facts["Provider"], facts["Comment"]) == ("MANAGED", "delta", "facts")
    assert facts["Location"] == str(house / "t") and "owner.team=a" in facts["Table Properties"]
    assert dict(rows(cli, "DESCRIBE t id"))["comment"] == "key"
    assert rows(cli, "SHOW COLUMNS IN t") == [("id",), ("day",)]
    assert rows(cli, "SHOW TBLPROPERTIES t ('owner.team')") == [("owner.team", "a")]
    assert rows(cli, "SHOW PARTITIONS t") == [(8,), (9,)]
    assert " |-- day: int" in rows(cli, "SHOW TABLE EXTENDED LIKE 'v'")[0][3]
    assert rows(
        cli,
        """SELECT table_name, table_type, column_name, ordinal_position, is_nullable, data_type,
        numeric_scale, partition_index FROM information_schema.tables
        JOIN information_schema.columns USING (table_schema, table_name) ORDER BY 1, 4""",
    ) == [
        ("t", "MANAGED", "id", 1, "NO", "DECIMAL", 2, None),
        ("t", "MANAGED", "day", 2, "YES", "INT", None, 0),
        ("v", "VIEW", "day", 1, "YES", "INT", None, None),
    ]
    assert rows(cli, "SELECT view_definition FROM information_schema.views") == [
        ("SELECT day FROM t",)
    ]
    shutil.rmtree(house / "t")
    assert "default.t" in cli("sql", "SELECT * FROM information_schema.columns").stderr


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("DROP TABLE v", "WRONG_COMMAND_FOR_OBJECT_TYPE"),
        ("DROP VIEW t", "WRONG_COMMAND_FOR_OBJECT_TYPE"),
        ("CREATE OR REPLACE VIEW t AS SELECT 1", "WRONG_COMMAND_FOR_OBJECT_TYPE"),
        ("DROP TABLE tt", 'Did you mean "t"'),
        ("DROP TABLE delta.`lochan-warehouse/t`", "is a path"),
        ("DROP SCHEMA default CASCADE", "cannot be dropped"),
        ("ALTER TABLE t RENAME TO v", "TABLE_OR_VIEW_ALREADY_EXISTS"),
        ("ALTER TABLE t RENAME TO no.t", "SCHEMA_NOT_FOUND"),
        ("ALTER TABLE t RENAME TO `../t`", "INVALID_SCHEMA_OR_RELATION_NAME"),
        ("CREATE SCHEMA `..`", "INVALID_SCHEMA_OR_RELATION_NAME"),
        ("CREATE SCHEMA s LOCATION '/'", "UNSUPPORTED_FEATURE"),
        ("USE no", "SCHEMA_NOT_FOUND"),
        ("INSERT INTO v VALUES (1)", "EXPECT_TABLE_NOT_VIEW"),
        ("SELECT * FROM v VERSION AS OF 0", "EXPECT_TABLE_NOT_VIEW"),
        ("CREATE VIEW v AS SELECT 1", "TABLE_OR_VIEW_ALREADY_EXISTS"),
        ("CREATE VIEW w AS SELECT 1 AS a, 2 AS A", "COLUMN_ALREADY_EXISTS"),
        ("CREATE OR REPLACE VIEW v AS SELECT * FROM v", "RECURSIVE_VIEW"),
        ("CREATE TEMP VIEW x AS SELECT 1; CREATE VIEW w AS TABLE x", "INVALID_TEMP_OBJ_REFERENCE"),
        ("CREATE TABLE f USING csv LOCATION 'missing'", "missing"),
        ("SELECT * FROM information_schema.nothing", "TABLE_OR_VIEW_NOT_FOUND"),
    ],
)
def test_refusals(cli, statement, cause):
    cli("sql", "CREATE TABLE t AS SELECT 1 AS id; CREATE VIEW v AS SELECT * FROM t")
    assert cause in error(cli, statement)
    assert rows(cli, "SELECT * FROM v") == [(1,)] and len(rows(cli, "SHOW TABLES")) == 2


def test_racing_changes_and_the_summary(cli, house):
    cli("sql", "CREATE VIEW prize AS SELECT 1")
    scripts = [
        "".join(f"CREATE VIEW v{racer}_{i} AS SELECT {i}; " for i in range(10))
        + f"DROP VIEW v{racer}_0; ALTER VIEW prize RENAME TO won{racer}"
        for racer in range(4)
    ]
    racers = [cli.start("sql", "--quiet", script) for script in scripts]
    assert sorted(racer.wait() for racer in racers) == [0, 1, 1, 1]
    views = rows(cli, "SHOW VIEWS")
    state = house / "_lochan" / "catalog" / "state.json"
    assert len(views) == 37 and json.loads(state.read_text())["nextVersion"] >= 16
    state.write_text("{")
    assert rows(cli, "SHOW VIEWS") == views


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE TABLE t (id INT)",
        "CREATE OR REPLACE TABLE t AS SELECT 2 AS id",
        "CREATE OR REPLACE TABLE t CLONE other",
    ],
)
def test_taking_over_a_table_in_a_managed_folder_is_a_warning(cli, house, statement):
    made = cli("sql", f"CREATE TABLE other (id INT); CREATE TABLE delta.`{house}/t` (id INT)")
    assert "warning" not in made.stderr
    assert "deleted by DROP TABLE" in cli("sql", statement).stderr
    assert "warning" not in cli("sql", "CREATE OR REPLACE TABLE t (id INT)").stderr


def test_creating_a_table_among_other_files_is_a_warning(cli, tmp_path):
    (tmp_path / "data" / "day=1").mkdir(parents=True)
    pq.write_table(pa.table({"id": [1]}), tmp_path / "data" / "day=1" / "a.parquet")
    said = cli("sql", "CREATE TABLE t (id BIGINT) LOCATION './data'").stderr
    assert "day=1/a.parquet" in said and "VACUUM will delete" in said


def test_creating_a_table_beside_a_folder_that_cannot_be_read(cli, tmp_path):
    def obey_modes():  # as root does not: PR_CAPBSET_DROP of CAP_DAC_OVERRIDE and _READ_SEARCH
        for capability in 1, 2:
            prctl(24, ctypes.c_ulong(capability))

    prctl = ctypes.CDLL(None).prctl
    (tmp_path / "disk" / "lost+found").mkdir(mode=0, parents=True)
    cli("sql", "CREATE TABLE t LOCATION './disk' AS SELECT 1 id", preexec_fn=obey_modes)
    (tmp_path / "disk" / "lost+found").rmdir()
    assert cli.query("SELECT * FROM t").to_pylist() == [{"id": 1}]


def test_drop_spares_an_external_table_that_is_reached_through_a_link(cli, house, tmp_path):
    cli("sql", "CREATE TABLE m AS SELECT 1 AS id; CREATE TABLE m2 AS SELECT 2 AS id")
    (tmp_path / "link").symlink_to(house)
    cli("sql", "CREATE TABLE e LOCATION './link/m2'; DROP TABLE m")
    assert 'the files of "default.e" too' in error(cli, "DROP TABLE m2")
    assert rows(cli, "SELECT * FROM e") == [(2,)]
