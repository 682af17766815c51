"""Constraints, generated and identity columns, defaults and lengths, on every path that writes."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import deltalake
import pyarrow as pa
import pytest

import lochan
from definition_support import Table
from write_support import append, refused

VIOLATED = "DELTA_VIOLATE_CONSTRAINT_WITH_VALUES"


@pytest.fixture
def t(tmp_path):
    return Table(tmp_path / "t")


def test_a_check_holds_on_every_path(t, cli):
    t("CREATE TABLE {t} (id INT, n INT, CONSTRAINT Small CHECK (n < 10))")
    t("INSERT INTO {t} VALUES (1, 1)")
    assert t.properties() == {"delta.constraints.small": "n < 10"} and t.protocol() == (1, 3)
    merge = "MERGE INTO {t} t USING (SELECT %d AS id, 12 AS n) s ON t.id = s.id WHEN "
    for statement in [
        "INSERT INTO {t} VALUES (2, 2), (1, 12)",
        "INSERT OVERWRITE {t} VALUES (1, 12)",
        "UPDATE {t} SET n = 12",
        merge % 1 + "MATCHED THEN UPDATE SET *",
        merge % 2 + "NOT MATCHED THEN INSERT *",
    ]:
        t.refuses(statement, VIOLATED, '"small" (n < 10)', "n = 12")
    with refused(t.path, VIOLATED, "id = 7, n = NULL"):
        append(t.path, {"id": [7]})
    assert "id = 8, n = 99" in cli("load", t.path, "-", input="id,n\n8,99\n", status=1).stderr
    with pytest.raises(Exception, match="failed validation"):
        deltalake.write_deltalake(t.path, pa.table({"id": [1], "n": [12]}), mode="append")
    assert t.rows() == t.peer_rows() == [(1, 1)]


def test_double_quotes_in_stored_constraints(t):
    deltalake.write_deltalake(t.path, pa.table({"Name": ["a"]}))
    deltalake.DeltaTable(t.path).alter.add_constraint({"c": "\"Name\" != 'Tim'"})
    t.refuses("INSERT INTO {t} VALUES ('Tim')", VIOLATED)
    t('ALTER TABLE {t} ADD CONSTRAINT d CHECK (Name != "Name")', "INSERT INTO {t} VALUES ('b')")
    assert t.properties()["delta.constraints.d"] == "Name != 'Name'"
    t.refuses("INSERT INTO {t} VALUES ('Name')", VIOLATED)


def store_constraint(t, text):
    """In the words given, as Spark does."""
    t("ALTER TABLE {t} ADD CONSTRAINT c CHECK (true)")
    metadata = t.latest("metaData")
    metadata["configuration"]["delta.constraints.c"] = text
    commit = t.path / "_delta_log" / f"{t.version + 1:020}.json"
    commit.write_text(json.dumps({"metaData": metadata}))


@pytest.mark.parametrize("text", ['kind <> "name"', '`kind` NOT IN ( "name" )', 'KIND <> "name"'])
def test_a_string_of_sparks_is_not_taken_for_a_column(t, text):
    t("CREATE TABLE {t} (kind STRING, name STRING)")
    store_constraint(t, text)
    t("INSERT INTO {t} VALUES ('same', 'same')")
    t.refuses("INSERT INTO {t} VALUES ('name', 'other')", VIOLATED)


@pytest.mark.parametrize("text", ['"kind" <> "name"', 'kind <> "Alias"'])
def test_quoted_columns_are_not_taken_for_strings(t, text):
    t("CREATE TABLE {t} (kind STRING, name STRING, Alias STRING)")
    store_constraint(t, text)
    t("INSERT INTO {t} VALUES ('name', 'a', 'a'), ('Alias', 'a', 'a')")
    t.refuses("INSERT INTO {t} VALUES ('same', 'same', 'same')", VIOLATED)


def test_invariants_of_another_writer(t):
    invariant = {"delta.invariants": json.dumps({"expression": {"expression": "x > 3"}})}
    deltalake.DeltaTable.create(t.path, pa.schema([pa.field("x", pa.int64(), metadata=invariant)]))
    t("INSERT INTO {t} VALUES (4)")
    t.refuses("INSERT INTO {t} VALUES (3)", VIOLATED, "x = 3")


def test_not_null_shows_the_row(t):
    t("CREATE TABLE {t} (id INT, a ARRAY<STRUCT<x: INT NOT NULL>>)")
    t.refuses(
        "INSERT INTO {t} VALUES (1, array(struct(1), struct(2))), (2, NULL),"
        " (3, array(struct(NULL)))",
        "DELTA_NOT_NULL_CONSTRAINT_VIOLATED",
        "a.element.x",
        "id = 3",
    )


def test_an_empty_partition_value_is_null_to_the_rules(t):
    t(
        """CREATE TABLE {t} (s STRING, p STRING NOT NULL, g STRING GENERATED ALWAYS AS (trim(s)))
        PARTITIONED BY (p, g)""",
        "INSERT INTO {t} VALUES (' ', 'a', '')",
    )
    t.refuses("INSERT INTO {t} (p) VALUES ('b'), ('')", "DELTA_NOT_NULL_CONSTRAINT_VIOLATED")
    t.refuses("UPDATE {t} SET p = ''", "DELTA_NOT_NULL_CONSTRAINT_VIOLATED")
    assert t.rows() == [(" ", "a", None)]


def test_generated_columns(t):
    t(
        """CREATE TABLE {t} (id INT, at TIMESTAMP, twice INT NOT NULL GENERATED ALWAYS AS (id * 2),
        day DATE GENERATED ALWAYS AS (CAST(at AS DATE))) PARTITIONED BY (day)""",
        "INSERT INTO {t} (id, at) VALUES (1, '2024-01-01 10:00')",
        "INSERT INTO {t} VALUES (2, '2024-01-02 10:00', 4, DEFAULT)",
        "UPDATE {t} SET id = 5, at = '2024-03-03 03:00' WHERE id = 1",
    )
    t.refuses("INSERT INTO {t} (id, twice) VALUES (3, 7)", VIOLATED, "id = 3, twice = 7")
    t.refuses("UPDATE {t} SET twice = 0", VIOLATED)
    t.refuses("INSERT INTO {t} (at) VALUES (NULL)", "DELTA_NOT_NULL_CONSTRAINT_VIOLATED")
    expected = [(2, 4, date(2024, 1, 2)), (5, 10, date(2024, 3, 3))]
    assert [(row[0], *row[2:]) for row in t.peer_rows()] == expected
    assert t("SELECT id FROM {t} WHERE at >= '2024-03-01'") == [(5,)]
    assert t.protocol() == (1, 4)


def test_a_narrower_generation_is_stored_with_its_cast(t):
    t("CREATE TABLE {t} (a INT, b BIGINT GENERATED ALWAYS AS (a + 1))")
    assert t.field("b")["metadata"] == {"delta.generationExpression": "CAST(a + 1 AS BIGINT)"}
    deltalake.write_deltalake(t.path, pa.table({"a": [1], "b": [2]}), mode="append")
    assert t.rows() == [(1, 2)]


def test_loading_files_fills_what_they_lack(t, cli):
    t(
        """CREATE TABLE {t} (id BIGINT NOT NULL GENERATED ALWAYS AS IDENTITY, n INT,
        d INT NOT NULL DEFAULT 7, g INT NOT NULL GENERATED ALWAYS AS (n + d))"""
    )
    cli("load", t.path, "-", input="n\n1\n2\n")
    cli("load", t.path, "-", input='{"n": 3, "d": 0}\n')
    assert t.rows() == [(1, 1, 7, 8), (2, 2, 7, 9), (3, 3, 0, 3)]


def test_identity_values_within_a_transaction(t):
    t("CREATE TABLE {t} (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT)")
    insert = "INSERT INTO {t} (n) VALUES (0)"
    t("BEGIN", insert, "TRUNCATE TABLE {t}", insert, insert, "COMMIT", insert)
    assert t.rows() == [(2, 0), (3, 0), (4, 0)] and t.version == 2


def test_a_copy_of_the_rows_takes_no_rules_along(t, tmp_path):
    t(
        """CREATE TABLE {t} (id BIGINT GENERATED ALWAYS AS IDENTITY, a INT DEFAULT 1,
        b INT GENERATED ALWAYS AS (a + 1))""",
        "INSERT INTO {t} (a) VALUES (1)",
    )
    copy = Table(tmp_path / "copy")
    copy(
        f"CREATE TABLE {{t}} AS SELECT * FROM delta.`{t.path}`", "INSERT INTO {t} VALUES (9, 9, 9)"
    )
    assert copy.protocol() == (1, 2)
    lochan.write_deltalake(tmp_path / "other", lochan.DeltaTable(t.path).to_pyarrow_table())
    assert Table(tmp_path / "other").rows() == [(1, 1, 2)]


@pytest.mark.parametrize(
    ("columns", "error_class"),
    [
        ("b SMALLINT GENERATED ALWAYS AS (a)", "DELTA_GENERATED_COLUMNS_EXPR_TYPE_MISMATCH"),
        ("b INT GENERATED ALWAYS AS (b)", "DELTA_INVALID_GENERATED_COLUMN_REFERENCES"),
        ("b INT GENERATED ALWAYS AS (c)", "UNRESOLVED_COLUMN.WITH_SUGGESTION"),
        (
            "b DOUBLE GENERATED ALWAYS AS (rand())",
            "DELTA_NON_DETERMINISTIC_EXPRESSION_IN_GENERATED_COLUMN",
        ),
        ("b INT GENERATED ALWAYS AS IDENTITY", "DELTA_IDENTITY_COLUMNS_UNSUPPORTED_DATA_TYPE"),
        (
            "b BIGINT GENERATED ALWAYS AS IDENTITY (INCREMENT BY 0)",
            "DELTA_IDENTITY_COLUMNS_ILLEGAL_STEP",
        ),
        ("b INT DEFAULT true", "INVALID_DEFAULT_VALUE"),
        ("b INT DEFAULT 1 GENERATED ALWAYS AS (a)", "DUPLICATE_CLAUSES"),
        ("CHECK (a + 1)", "DELTA_NON_BOOLEAN_CHECK_CONSTRAINT"),
        ("PRIMARY KEY (a)", "UNSUPPORTED_FEATURE"),
    ],
)
def test_definitions_that_are_refused(t, columns, error_class):
    t.refuses(f"CREATE TABLE {{t}} (a INT, {columns})", error_class)


def test_identity_values_follow_the_rows(t):
    t(
        """CREATE TABLE {t} (id BIGINT NOT NULL GENERATED ALWAYS AS IDENTITY
        (START WITH 10 INCREMENT BY -2), n BIGINT)""",
        "SET lochan.batchRows = 100",
        "INSERT INTO {t} (n) SELECT id FROM range(1000)",
        "INSERT INTO {t} VALUES (DEFAULT, 1000)",
        "MERGE INTO {t} USING (SELECT 1001 AS m) ON n = m"
        " WHEN NOT MATCHED THEN INSERT (n) VALUES (m)",
    )
    assert t("SELECT count(*), count_if(id = 10 - 2 * n) FROM {t}") == [(1002, 1002)]
    assert t.field("id")["metadata"]["delta.identity.highWaterMark"] == 10 - 2 * 1001
    t.refuses(
        "INSERT INTO {t} VALUES (1, 1)", "DELTA_IDENTITY_COLUMNS_EXPLICIT_INSERT_NOT_SUPPORTED"
    )
    t.refuses("UPDATE {t} SET id = 1", "DELTA_IDENTITY_COLUMNS_UPDATE_NOT_SUPPORTED")


def test_identity_values_run_out(t):
    t(
        f"CREATE TABLE {{t}} (id BIGINT GENERATED ALWAYS AS IDENTITY"
        f" (START WITH {2**63 - 2}), n INT)",
        "INSERT INTO {t} (n) VALUES (1), (2)",
    )
    t.refuses("INSERT INTO {t} (n) VALUES (3)", "ARITHMETIC_OVERFLOW", '"id"')


def test_racing_writers_never_share_an_identity_value(t):
    t("CREATE TABLE {t} (id BIGINT GENERATED ALWAYS AS IDENTITY, n INT)")

    def insert(_):
        Table(t.path)(*["INSERT INTO {t} (n) VALUES (1), (2)"] * 5)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(insert, range(4)))
    assert sorted(row[0] for row in t.rows()) == list(range(1, 41))


def test_sync_identity(t):
    t(
        "CREATE TABLE {t} (id BIGINT GENERATED BY DEFAULT AS IDENTITY (INCREMENT BY 10), n INT)",
        "INSERT INTO {t} VALUES (25, 0), (-7, 0)",
        "ALTER TABLE {t} ALTER COLUMN id SYNC IDENTITY",
        "INSERT INTO {t} (n) VALUES (1)",
        "DELETE FROM {t} WHERE id > 0",
        "ALTER TABLE {t} ALTER COLUMN id SYNC IDENTITY",
        "INSERT INTO {t} (n) VALUES (2)",
    )
    assert t.rows() == [(-7, 0), (51, 2)]
    t.refuses("ALTER TABLE {t} ALTER n SYNC IDENTITY", "DELTA_ALTER_TABLE_NON_IDENTITY_COLUMN")


def test_defaults(t):
    t(
        "CREATE TABLE {t} (id INT, s STRING DEFAULT 'x' NOT NULL, d DATE DEFAULT '2024-01-01')",
        "INSERT INTO {t} (id) VALUES (1)",
        "INSERT INTO {t} VALUES (2, DEFAULT, NULL), (DEFAULT, 'y', DEFAULT)",
        "ALTER TABLE {t} ALTER COLUMN s SET DEFAULT upper('z')",
        "ALTER TABLE {t} ALTER COLUMN d DROP DEFAULT",
        "INSERT INTO {t} SELECT 3, DEFAULT, DEFAULT",
    )
    append(t.path, {"id": [4]})
    day = date(2024, 1, 1)
    assert t.rows() == [
        (1, "x", day),
        (2, "x", None),
        (3, "Z", None),
        (4, "Z", None),
        (None, "y", day),
    ]
    assert "allowColumnDefaults" in t.protocol()
    t.refuses(
        "ALTER TABLE {t} ADD COLUMN e INT DEFAULT 1", "DELTA_OPERATION_NOT_ALLOWED", "SET DEFAULT"
    )


def test_lengths_inside_nested_columns_follow_alterations(t):
    t(
        """CREATE TABLE {t} (s STRUCT<a: CHAR(2), b: ARRAY<VARCHAR(3)>>)
        TBLPROPERTIES ('delta.columnMapping.mode' = 'name')""",
        "INSERT INTO {t} VALUES (('x', array('abc  ')))",
    )
    assert t.rows() == [({"a": "x ", "b": ["abc"]},)]
    too_long = "DELTA_EXCEED_CHAR_VARCHAR_LIMIT"
    t.refuses("UPDATE {t} SET s.b = array('abcd')", too_long, "s.b.element")
    t(
        "ALTER TABLE {t} RENAME COLUMN s.a TO c",
        "ALTER TABLE {t} ALTER COLUMN s.b.element TYPE VARCHAR(4)",
        "ALTER TABLE {t} ADD COLUMN s.d INT FIRST",
    )
    note = t.field("s")["metadata"]["__CHAR_VARCHAR_TYPE_STRING"]
    assert note == "struct<d:int,c:char(2),b:array<varchar(4)>>"
    t.refuses("INSERT INTO {t} VALUES ((1, 'xyz', array('abcd')))", too_long, "s.c")
    t.refuses(
        "ALTER TABLE {t} ALTER COLUMN s.c TYPE VARCHAR(1)",
        "DELTA_UNSUPPORTED_ALTER_TABLE_CHANGE_COL_OP",
    )


def test_stored_expressions_and_predicates_compare_char_as_a_query_does(t):
    t(
        "CREATE TABLE {t} (id INT, c CHAR(4), g BOOLEAN GENERATED ALWAYS AS (c = 'ab'),"
        " CHECK (c IN ('ab', 'cd')))",
        "INSERT INTO {t} (id, c) VALUES (1, 'ab'), (2, 'cd')",
        "INSERT INTO {t} (id, c) REPLACE WHERE c = 'ab' VALUES (3, 'ab')",
    )
    assert t.rows() == [(2, "cd  ", False), (3, "ab  ", True)]
    t.refuses("UPDATE {t} SET c = 'a'", VIOLATED)
    add = "ALTER TABLE {t} ADD CONSTRAINT other CHECK (c <> 'ab')"
    t.refuses(add, "DELTA_NEW_CHECK_CONSTRAINT_VIOLATION", "id = 3")
    assert t("VERIFY TABLE {t} DEEP") == []


LOSES, TOO_LONG = "DELTA_CAST_OVERFLOW_IN_TABLE_WRITE", "DELTA_EXCEED_CHAR_VARCHAR_LIMIT"
PRICES = "SELECT id, if(id = 77, 1.25, 1.00) AS price, if(id = 77, 'abc', 'a') AS v FROM range(200)"
INSERT_NEW = "MERGE INTO {t} USING (" + PRICES + ") s ON false WHEN NOT MATCHED THEN INSERT"


@pytest.mark.parametrize(
    ("statement", "error_class", "words"),
    [
        ("UPDATE {t} SET price = price * 1.1", LOSES, "round(…, 2) or CAST(… AS DECIMAL(10,2))"),
        ("UPDATE {t} SET price = 1 / (price - 1.25)", "DIVIDE_BY_ZERO", ""),
        ("UPDATE {t} SET price = price * 2", VIOLATED, "price = 2.50"),
        ("UPDATE {t} SET v = v || 'x'", TOO_LONG, "'abcx'"),
        (f"{INSERT_NEW} (id, price) VALUES (s.id, s.price * 1.1)", LOSES, "round(…, 2)"),
        (f"INSERT INTO {{t}} SELECT id, price, v || 'x' FROM ({PRICES})", TOO_LONG, "'abcx'"),
        (
            f"INSERT INTO {{t}} SELECT id, price * 1.1, v FROM ({PRICES})",
            "CAST_LOSES_VALUE",
            "round(…, 2)",
        ),
    ],
)
def test_a_value_that_does_not_fit_is_shown_with_its_row(t, statement, error_class, words):
    t("CREATE TABLE {t} (id INT, price DECIMAL(10,2), v VARCHAR(3), CHECK (price <= 2))")
    t(f"INSERT INTO {{t}} {PRICES}")
    t.refuses(statement, error_class, "id = 77", words)


def test_arrow_data_that_does_not_fit_is_shown_with_its_row(t):
    t("CREATE TABLE {t} (n INT, id INT)")
    with refused(t.path, LOSES, "id = 6, n = 2.5"):
        append(t.path, pa.table({"id": [5, 6, 7], "n": [1.0, 2.5, 3.5]}))


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE {t} SET a = rand(), c = 'yy', p = '', g = DEFAULT, l = DEFAULT, e = DEFAULT",
        """MERGE INTO {t} t USING (SELECT 1 AS id) s ON t.id = s.id
        WHEN MATCHED AND s.id = 5 THEN UPDATE SET g = 0, l = 0, e = false
        WHEN MATCHED THEN UPDATE SET a = rand(), c = 'yy', p = ''""",
    ],
)
def test_an_update_generates_from_the_values_that_it_stores(t, statement):
    t(
        """CREATE TABLE {t} (id INT, a DOUBLE, c CHAR(4), p STRING,
        g DOUBLE GENERATED ALWAYS AS (a + id), l INT GENERATED ALWAYS AS (length(c)),
        e BOOLEAN GENERATED ALWAYS AS (p IS NULL)) PARTITIONED BY (p)""",
        "INSERT INTO {t} (id, a, p) VALUES (1, 7, 'p')",
        statement,
    )
    assert t("SELECT a < 1, g = a + 1, l, e FROM {t}") == [(True, True, 4, True)]
    t.refuses(
        "UPDATE {t} SET c = 'longer', l = DEFAULT", "DELTA_EXCEED_CHAR_VARCHAR_LIMIT", "id = 1"
    )


def test_a_default_that_cannot_be_evaluated_fails_only_where_it_is_needed(t):
    t("CREATE TABLE {t} (id INT, who STRING DEFAULT 'x')")
    metadata = t.latest("metaData")
    metadata["schemaString"] = metadata["schemaString"].replace("'x'", "only_in_spark()")
    (t.path / "_delta_log" / f"{1:020}.json").write_text(json.dumps({"metaData": metadata}))
    t("INSERT INTO {t} VALUES (1, 'a'), (2, 'b')", "DELETE FROM {t} WHERE id = 2")
    t("INSERT WITH SCHEMA EVOLUTION INTO {t} SELECT 3, 'c', 0 AS n", "UPDATE {t} SET n = 1")
    t("ALTER TABLE {t} ADD COLUMN m INT")
    for statement in ("INSERT INTO {t} (id) VALUES (4)", "UPDATE {t} SET who = DEFAULT"):
        t.refuses(statement, "UNRESOLVED_ROUTINE", 'the default of column "who"')
    assert t.rows() == [(1, "a", 1, None), (3, "c", 1, None)]
