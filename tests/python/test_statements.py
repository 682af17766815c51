"""CREATE TABLE, INSERT, views, settings and the catalog, read back by deltalake."""

import json
import shutil
import subprocess

import deltalake
import pytest

import lochan


def rows(path, **options):
    table = deltalake.DeltaTable(path, **options).to_pyarrow_table()
    return sorted((tuple(row.values()) for row in table.to_pylist()), key=repr)


def csv(cli, sql, *flags):
    return cli("sql", "--format", "csv", *flags, sql).stdout.splitlines()


def tree(folder):
    return sorted(str(path) for path in folder.rglob("*"))


@pytest.fixture
def table(cli, tmp_path):
    cli(
        "sql",
        "CREATE TABLE t (id INT NOT NULL COMMENT 'key', s STRUCT<a: INT, b: STRING>, day STRING)"
        " USING DELTA PARTITIONED BY (day) COMMENT 'facts'"
        " TBLPROPERTIES ('delta.checkpointInterval' = '3')",
    )
    return tmp_path / "lochan-warehouse" / "t"


def test_create_records_the_definition(cli, table):
    theirs = deltalake.DeltaTable(table)
    assert theirs.metadata().description == "facts"
    assert theirs.metadata().partition_columns == ["day"]
    assert theirs.metadata().configuration == {"delta.checkpointInterval": "3"}
    assert theirs.history()[0]["operation"] == "CREATE TABLE"
    assert [f.nullable for f in theirs.schema().fields] == [False, True, True]
    assert csv(cli, "DESCRIBE t")[1] == "id,int,key"


def test_forms_of_insert(cli, table):
    cli(
        "sql",
        """INSERT INTO t VALUES (1, (10, 'x'), 'mon');
        INSERT INTO t (day, ID) VALUES ('tue', 2);
        INSERT INTO t BY NAME SELECT named_struct('b', 'y', 'a', 30) AS s, 3L AS id;
        INSERT INTO t PARTITION (day = 'wed') SELECT id + 3, s FROM t WHERE id = 1""",
    )
    assert rows(table) == [
        (1, {"a": 10, "b": "x"}, "mon"),
        (2, None, "tue"),
        (3, {"a": 30, "b": "y"}, None),
        (4, {"a": 10, "b": "x"}, "wed"),
    ]
    blind = [commit["isBlindAppend"] for commit in deltalake.DeltaTable(table).history(2)]
    assert blind == [False, True]
    cli("sql", "INSERT OVERWRITE t SELECT id * 10, s, day FROM t WHERE id = 2")
    assert rows(table) == [(20, None, "tue")]
    assert len(rows(table, version=4)) == 4


@pytest.mark.parametrize(
    ("sql", "error", "words"),
    [
        ("INSERT INTO t (id) VALUES (10.75)", "CAST_LOSES_VALUE", "10.75"),
        ("INSERT INTO t (id) VALUES ('ten')", "CAST_INVALID_INPUT", 'column "id"'),
        ("INSERT INTO t (id) VALUES (NULL)", "DELTA_NOT_NULL_CONSTRAINT_VIOLATED", "id"),
        ("INSERT INTO t (id) VALUES (array(1))", "DATATYPE_MISMATCH", "ARRAY<INT>"),
        ("INSERT INTO t VALUES (1)", "INSERT_COLUMN_ARITY_MISMATCH", "3 columns"),
        ("INSERT INTO t (idd) VALUES (1)", "UNRESOLVED_COLUMN.WITH_SUGGESTION", "Did you mean"),
        ("INSERT INTO t (id, id) VALUES (1, 2)", "", "id"),
        ("INSERT INTO t (id) SELECT 9 div (50000 - id) FROM range(99999)", "DIVIDE_BY_ZERO", ""),
        ("INSERT INTO t PARTITION (id = 1) VALUES (NULL, 'x')", "NON_PARTITION_COLUMN", "id"),
        ("INSERT INTO tt VALUES (1)", "TABLE_OR_VIEW_NOT_FOUND", 'Did you mean "t"'),
        ("CREATE TABLE t (a INT)", "TABLE_OR_VIEW_ALREADY_EXISTS", "CREATE OR REPLACE"),
        ("CREATE TABLE u", "INVALID_TABLE_DEFINITION", "columns"),
        ("CREATE TABLE u (a INT) USING PARQUET", "UNSUPPORTED_FEATURE", "parquet"),
        ("CREATE TABLE u AS SELECT 1 div (id - 3) AS a FROM range(9)", "DIVIDE_BY_ZERO", ""),
        ("CREATE TABLE sales.u (a INT)", "SCHEMA_NOT_FOUND", "CREATE SCHEMA sales"),
        ("CREATE TABLE `../u` (a INT)", "INVALID_SCHEMA_OR_RELATION_NAME", "../u"),
        ("CREATE TABLE u (a INT) LOCATION 'lochan-warehouse/t'", "SCHEME_MISMATCH", "columns"),
        ("SELECT * FROM parquet.`lochan-warehouse/t`", "", ""),
        ("SELECT * FROM t VERSION AS OF 'soon'", "INVALID_TIME_TRAVEL_SPEC", "soon"),
        ("SET spark.sql.ansi.enable = true", "SQL_CONF_NOT_FOUND", "spark.sql.ansi.enabled"),
        ("SET TIME ZONE 'Mars/Olympus'", "INVALID_TIMEZONE", "Mars"),
    ],
)
def test_a_refused_statement_changes_nothing(cli, tmp_path, table, sql, error, words):
    before = tree(tmp_path)
    message = cli("sql", sql, status=1).stderr
    assert f"{error}]" in message and words in message
    assert tree(tmp_path) == before


def test_replace_and_if_not_exists(cli, table):
    cli("sql", "INSERT INTO t (id) VALUES (1); CREATE TABLE IF NOT EXISTS t AS SELECT 'no' AS x")
    assert rows(table) == [(1, None, None)]
    cli("sql", "CREATE OR REPLACE TABLE t AS SELECT id * 1.5 AS x FROM t")
    assert [float(x) for (x,) in rows(table)] == [1.5]
    assert deltalake.DeltaTable(table).metadata().partition_columns == []
    assert csv(cli, "SELECT id FROM t VERSION AS OF 1") == ["id", "1"]


def test_views_are_bound_at_each_use(cli, table):
    script = """CREATE TEMPORARY VIEW v (n) AS SELECT count(*) FROM t;
        CREATE TEMPORARY VIEW w AS SELECT v.n + 1 AS m FROM v;
        INSERT INTO t (id) VALUES (1), (2); SELECT * FROM w"""
    assert csv(cli, script) == ["m", "3"]
    loop = "; CREATE OR REPLACE TEMPORARY VIEW v AS SELECT m AS n FROM w"
    assert "RECURSIVE_VIEW" in cli("sql", script + loop, status=1).stderr
    assert "NOT_FOUND" in cli("sql", script + "; DROP VIEW v; SELECT * FROM w", status=1).stderr


def test_settings_apply_to_later_statements(cli, table):
    query = "SELECT CAST(TIMESTAMP '2024-07-01 12:00:00Z' AS STRING) AS t, CAST('x' AS INT) AS n"
    settings = "SET TIME ZONE 'Asia/Tokyo'; SET spark.sql.ansi.enabled = FALSE; "
    assert csv(cli, settings + query) == ["t,n", "2024-07-01 21:00:00,"]
    assert "CAST_INVALID_INPUT" in cli("sql", settings + "RESET; " + query, status=1).stderr
    codec = "spark.sql.parquet.compression.codec=zstd"
    cli("sql", "--set", codec, "INSERT INTO t (id) VALUES (1)")
    assert len(list(table.rglob("*.zstd.parquet"))) == 1


def test_the_warehouse_can_be_moved(cli, tmp_path):
    cli(
        "sql",
        """CREATE SCHEMA Sales; CREATE TABLE sales.Orders AS SELECT 1 AS id;
        CREATE TABLE delta.`./outside` AS SELECT 2 AS id;
        CREATE TABLE linked USING DELTA LOCATION 'outside'""",
    )
    shutil.move(tmp_path / "lochan-warehouse", tmp_path / "moved")
    query = "SELECT orders.id FROM SALES.orders UNION ALL SELECT id FROM default.linked"
    assert csv(cli, query, "--warehouse", "moved") == ["id", "1", "2"]
    assert csv(cli, "SHOW TABLES IN sales", "--warehouse", "moved")[1:] == ["sales,orders,false"]
    assert csv(cli, "SHOW SCHEMAS", "--warehouse", "moved")[1:] == ["default", "sales"]
    assert csv(cli, "SHOW TABLES")[1:] == [] and not (tmp_path / "lochan-warehouse").exists()


def test_the_catalogs_stored_format(cli, tmp_path):
    log = tmp_path / "lochan-warehouse" / "_lochan" / "catalog"
    log.mkdir(parents=True)
    cli("sql", "CREATE TABLE delta.`lochan-warehouse/s.db/t` AS SELECT 7 AS id")
    entries = [
        {"kind": "schema", "name": "s", "comment": "unknown keys are ignored"},
        {"kind": "table", "schema": "s", "name": "t", "location": "s.db/t", "managed": True},
    ]
    (log / f"{0:020}.json").write_text(json.dumps({"formatVersion": 1, "put": entries}))
    assert csv(cli, "SELECT * FROM s.t") == ["id", "7"]

    for version, text, error in [
        (1, '{"formatVersion": 3}', "CATALOG_FORMAT_TOO_NEW"),
        (1, '{"formatVersion": 1, "put": [{"kind": "table"}]}', "CATALOG_CORRUPT"),
        (2, '{"formatVersion": 1}', "gap"),
    ]:
        commit = log / f"{version:020}.json"
        commit.write_text(text)
        assert error in cli("sql", "SELECT * FROM s.t", status=1).stderr
        commit.unlink()


def test_racing_loads_make_each_table_once(cli, tmp_path):
    (tmp_path / "a.csv").write_text("id\n1\n")
    racers = [cli.start("load", f"t{i % 3}", "a.csv", stderr=subprocess.PIPE) for i in range(12)]
    messages = [racer.communicate()[1] for racer in racers]
    assert [racer.returncode for racer in racers] == [0] * 12, messages
    assert len(csv(cli, "SHOW TABLES")) == 4
    assert all(rows(tmp_path / "lochan-warehouse" / f"t{i}") == [(1,)] * 4 for i in range(3))


def test_load_leaves_an_existing_table_alone_when_told_to(cli, tmp_path, table):
    (tmp_path / "other.csv").write_text("x\n1\n")
    before = tree(tmp_path)
    cli("load", "t", "other.csv", "--mode", "ignore")
    assert "already exists" in cli("load", "t", "other.csv", "--mode", "error", status=1).stderr
    assert tree(tmp_path) == before


def test_empty_input_overwrites_nothing(cli, table):
    cli("sql", "INSERT INTO t (id) VALUES (1)")
    assert "EMPTY_INPUT" in cli("load", "t", "-", "--mode", "overwrite", status=1).stderr
    assert len(rows(table)) == 1
    cli("sql", "INSERT OVERWRITE t SELECT * FROM t LIMIT 0")
    assert rows(table) == []


def test_analyze_guides_the_order_of_joins(cli, tmp_path):
    """The log cannot tell that `a.x` matches everything in `b`, and `a.y` one row of `c`."""
    cli(
        "sql",
        """CREATE TABLE a AS SELECT 'same' AS x, string(id) AS y, array(id) AS z FROM range(2000);
        CREATE TABLE b AS SELECT 'same' AS x FROM range(300);
        CREATE TABLE c AS SELECT string(id) AS y FROM range(5000)""",
    )
    query = "SELECT count(*) FROM a JOIN b USING (x) JOIN c USING (y)"

    def first_key():
        joins = [line for line in csv(cli, f"EXPLAIN {query}") if "oin" in line]
        return "x" if "(x = x)" in joins[-1] else "y"

    assert first_key() == "x"
    cli("sql", "; ".join(f"ANALYZE TABLE {name} COMPUTE STATISTICS" for name in "abc"))
    assert first_key() == "y"

    stored = tmp_path / "lochan-warehouse" / "a" / "_lochan" / "statistics.json"
    cli("sql", "ANALYZE TABLE a COMPUTE STATISTICS FOR COLUMNS X")
    columns = json.loads(stored.read_text())["columns"]
    assert columns.keys() == {"x", "y"} and columns["x"] == {"rows": 2000, "distinct": 1}
    assert columns["y"]["distinct"] == pytest.approx(2000, rel=0.15)
    assert len(rows(stored.parents[1])) == 2000

    stored.write_text('{"formatVersion": 2}')
    done = cli("sql", "--format", "csv", query)
    assert done.stdout.split()[1] == "600000" and "later release" in done.stderr
    assert (
        "ARRAY" in cli("sql", "ANALYZE TABLE a COMPUTE STATISTICS FOR COLUMNS z", status=1).stderr
    )


def test_a_column_called_default_comes_before_the_keyword(cli):
    sql = """CREATE TABLE loans (id INT, failed INT DEFAULT 7)
        TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported');
        INSERT INTO loans SELECT id, default FROM VALUES (1, 0) AS s (id, default);
        WITH s AS (SELECT 2 AS id, 1 AS default) INSERT INTO loans SELECT id, DEFAULT FROM s;
        WITH s AS (SELECT 3 AS id LIMIT 1) INSERT INTO loans SELECT id, DEFAULT FROM s;
        SELECT * FROM loans ORDER BY id"""
    assert csv(cli, sql)[-3:] == ["1,0", "2,1", "3,7"]


def test_a_struct_for_a_listed_column_goes_by_position_if_it_has_other_names(cli, table):
    sql = """INSERT INTO t (s, id) VALUES ((1, 'x'), 1);
        INSERT INTO t (s, id) VALUES (named_struct('b', 'y', 'a', 2), 2);
        SELECT s.* FROM t ORDER BY id"""
    assert csv(cli, sql)[-2:] == ["1,x", "2,y"]


@pytest.mark.parametrize(
    "sql", ["DESCRIBE HISTORY t", "DESCRIBE DETAIL t", "ANALYZE TABLE t COMPUTE STATISTICS"]
)
def test_a_temporary_view_hides_a_table(table, tmp_path, sql):
    with lochan.connect(warehouse=tmp_path / "lochan-warehouse") as connection:
        connection.sql(sql)
        connection.sql("CREATE TEMPORARY VIEW t AS SELECT 1 AS a")
        with pytest.raises(lochan.exceptions.DeltaError, match="is a view"):
            connection.sql(sql)
