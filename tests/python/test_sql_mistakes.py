"""What a slip in a query is told, and that nothing is suggested without cause."""

import pytest


@pytest.mark.parametrize(
    ("sql", "meant"),
    [
        ("selec 1", "SELECT"),
        ("SELECT id form range(1)", "FROM"),
        ("SELECT id FROM range(1) wher id > 0", "WHERE"),
        ("SELECT id FROM range(1) r gruop BY id", "GROUP"),
        ("SELECT id FROM range(1) limt 1", "LIMIT"),
        ("WITH recent AS (SELECT 1) SELECT * FROM recnt", '"recent"'),
        ("CREATE TEMPORARY VIEW orders AS SELECT 1; SELECT * FROM ordrs", '"orders"'),
    ],
)
def test_a_near_name_is_suggested(cli, sql, meant):
    assert f"Did you mean {meant}?" in cli("sql", sql, status=1).stderr


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM orders)",
        "SELECT 1 a b",
        "WITH recent AS (SELECT * FROM missing) SELECT * FROM recent",
    ],
)
def test_nothing_is_near(cli, sql):
    assert "Did you mean" not in cli("sql", sql, status=1).stderr


def test_an_aggregate_cannot_take_a_lambda_variable(cli):
    sql = "SELECT transform(array(1), id -> sum(id)) FROM range(3)"
    assert "sum cannot take a lambda or its variables" in cli("sql", sql, status=1).stderr


def test_a_boolean_equals_a_number_only_with_ansi_mode_off(cli):
    sql = "SELECT b = 1, b = 0.0, 2 = b, b <=> 1, b != 1L FROM VALUES (true), (false), (NULL) t(b)"
    assert "DATATYPE_MISMATCH" in cli("sql", sql, status=1).stderr
    done = cli("sql", sql, "--set", "spark.sql.ansi.enabled=false", "--format", "csv")
    rows = ["true,false,false,true,false", "false,true,false,false,true", ",,,false,"]
    assert done.stdout.splitlines()[1:] == rows


PEOPLE = "CREATE TABLE orders AS SELECT 1 AS `Order ID`, 'a' AS `E-Mail`, 'Tim' AS name;"


@pytest.mark.parametrize(
    ("sql", "hint"),
    [
        ("SELECT Order ID FROM orders", "Did you mean `Order ID`? Such a name needs the backticks"),
        ("SELECT e-mail FROM orders", "Did you mean `E-Mail`?"),
        ("SELECT t.name FROM orders a, orders b", "Did you mean `a`.`name` or `b`.`name`?"),
        ("SELECT * FROM ./orders", "delta.`./orders`"),
        ("SELECT * FROM 'in.csv'", "read_files("),
        ("SELECT * FROM january.csv", "read_files('january.csv')"),
        ("DROP TABLE orders; SELECT * FROM orders", "This warehouse is empty"),
        ("ALTER TABLE orders RENAME name TO n", None),
    ],
)
def test_a_habit_from_another_dialect(cli, sql, hint):
    cli("sql", PEOPLE)
    error = cli("sql", sql, status=1).stderr
    assert hint in error.partition("hint:")[2] if hint else "hint:" not in error


@pytest.mark.parametrize(
    ("sql", "warnings"),
    [
        ('SELECT "name", "Order ID" AS id FROM orders', 2),
        ('SELECT count("name") FROM orders', 1),
        ("""SELECT * FROM orders WHERE "name" IN ('Tim') ORDER BY "e-mail" """, 2),
        ("""DELETE FROM orders WHERE "name" != 'Tim'""", 1),
        ("""UPDATE orders SET name = 'x' WHERE "name" IS NULL""", 1),
        ("""SELECT 'name', "other", map("name", 1) FROM orders WHERE `E-Mail` = "name" """, 0),
    ],
)
def test_a_string_that_looks_like_a_column(cli, sql, warnings):
    assert cli("sql", PEOPLE + sql).stderr.count("is a string, as in Spark") == warnings
