"""Queries whose keys, groups or partitions are larger than memory, and plans that save work."""

import pytest

ROWS = 300_000
LIMIT = ["--memory-limit", "24MB", "--threads", "2"]
WIDE = f"(SELECT id, lpad(id, 100, '0') AS s FROM range({ROWS}))"
MANY = 2_000_000
CASES = {
    "one join key": (
        f"SELECT count(*), count(a.s), count(b.s) FROM (SELECT sign(id) k, s FROM {WIDE}) a "
        f"FULL JOIN (SELECT if(id % 2 = 0, 0, NULL) k, s FROM {WIDE}) b ON a.k = b.k",
        [2 * ROWS - 1, ROWS // 2 + ROWS - 1, ROWS],
    ),
    "a join without an equality": (
        f"SELECT sum(bigint((SELECT s FROM {WIDE} b WHERE b.id > a.id AND b.id < a.id + 2))) "
        f"FROM VALUES 0, {ROWS - 2}, {ROWS} AS a(id)",
        [ROWS],
    ),
    "EXCEPT ALL": (
        f"SELECT count(*), max(s) FROM (SELECT s FROM {WIDE} EXCEPT ALL "
        f"SELECT s FROM {WIDE} WHERE id > 9)",
        [10, "9".zfill(100)],
    ),
    "many copies of one row": (
        f"SELECT count(*) FROM (SELECT 1 FROM range({MANY}) INTERSECT ALL "
        f"SELECT sign(id) FROM range({MANY}) EXCEPT ALL SELECT 1)",
        [MANY - 2],
    ),
    "one group": (
        f"SELECT median(id), mode(greatest(id, 7)), count(DISTINCT id DIV 2, 1) FROM range({MANY})",
        [(MANY - 1) / 2, 7, MANY // 2],
    ),
    "one window partition": (
        "SELECT count_if(bigint(a) = id - 1), max(b) FROM (SELECT id, lag(s) OVER (ORDER BY id) a, "
        "count(s) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING) b "
        f"FROM {WIDE})",
        [ROWS - 1, ROWS],
    ),
}


def only_row(table):
    return [column[0].as_py() for column in table.columns]


@pytest.mark.parametrize(("sql", "row"), CASES.values(), ids=CASES)
def test_larger_than_memory(cli, sql, row):
    names = ", ".join(f"c{i}" for i in range(len(row)))
    assert only_row(cli.query(f"SELECT * FROM ({sql}) AS q({names})", *LIMIT)) == row


@pytest.mark.parametrize("function", ["row_number", "rank", "dense_rank"])
@pytest.mark.parametrize("order", ["id DESC", "hash(id) % 500", "nullif(id % 900, 1) DESC, -id"])
def test_top_ranks_are_those_of_the_whole_window(cli, function, order):
    ranked = (
        f"SELECT * FROM (SELECT id, {function}() OVER (PARTITION BY id % 7 ORDER BY {order}) r "
        "FROM range(50000))"
    )
    top, whole = f"{ranked} WHERE r <= 3 ORDER BY id", f"{ranked} WHERE abs(r) <= 3 ORDER BY id"
    assert "top 3" in cli("sql", f"EXPLAIN {top}").stdout
    assert "top 3" not in cli("sql", f"EXPLAIN {whole}").stdout
    assert cli.query(top, "--set", "lochan.batchRows=500") == cli.query(whole)


def test_an_unused_window_function_is_not_computed(cli):
    sql = "SELECT id FROM (SELECT id, sum(1 / id) OVER (ORDER BY id) FROM range(2))"
    assert cli.query(sql).column(0).to_pylist() == [0, 1]


def test_wide_queries_find_their_columns(cli):
    columns = ", ".join(f"id + {i} AS c{i}" for i in range(200))
    rows = f"(SELECT {columns} FROM range(3))"
    sql = f"SELECT A.C7, sum(b.c199) FROM {rows} a JOIN {rows} b ON a.c0 = b.c0 + 2 GROUP BY a.c7"
    assert only_row(cli.query(sql)) == [9, 199]
    assert (
        "AMBIGUOUS_REFERENCE" in cli("sql", f"SELECT c7 FROM {rows} a, {rows} b", status=1).stderr
    )


def test_a_parameter_can_name_a_table_but_is_never_sql(cli):
    sql = (
        "CREATE TABLE IDENTIFIER(:t) (n INT); INSERT INTO IDENTIFIER('default.' || :t) VALUES (4);"
        "SELECT IDENTIFIER(:c) FROM IDENTIFIER(:t)"
    )
    assert only_row(cli.query(sql, "--param", "t=orders", "--param", "c=n")) == [4]
    done = cli("sql", "SELECT IDENTIFIER(:c) FROM orders", "--param", "c=n + 1", status=1)
    assert "PARSE_SYNTAX_ERROR" in done.stderr
    assert ":c" in cli("sql", "SELECT IDENTIFIER(:c) FROM orders", status=1).stderr


def test_samples_and_normal_numbers_have_their_distribution(cli):
    sql = (
        "SELECT count(*) a, avg(x) b, stddev(x) c FROM (SELECT randn(1) x "
        "FROM (SELECT * FROM range(400000)) TABLESAMPLE (10 PERCENT))"
    )
    assert only_row(cli.query(sql)) == [
        pytest.approx(40000, abs=2000),
        pytest.approx(0, abs=0.05),
        pytest.approx(1, abs=0.05),
    ]


def test_random_neighbours_are_independent(cli):
    sql = (
        "SELECT corr(x, y) FROM (SELECT x, lag(x) OVER (ORDER BY id) y "
        "FROM (SELECT id, rand() x FROM range(40000)))"
    )
    assert only_row(cli.query(sql)) == [pytest.approx(0, abs=0.04)]


@pytest.mark.parametrize("key", ["spark.sql.shuffle.partitions", "spark.sql.adaptive.enabled"])
def test_a_setting_that_only_tunes_spark_warns(cli, key):
    assert "has no effect here" in cli("sql", f"SET {key} = 1; SELECT 1").stderr


@pytest.mark.parametrize("key", ["spark.sql.caseSensitive", "spark.sql.files.ignoreCorruptFiles"])
def test_a_setting_that_would_change_answers_is_refused(cli, key):
    assert "SQL_CONF_NOT_FOUND" in cli("sql", f"SET {key} = true", status=1).stderr


def test_with_queries_that_use_each_other_twice_do_not_double_the_plan(cli):
    steps = (f"c{i + 1} AS (SELECT a FROM c{i} UNION SELECT a + 1 FROM c{i})" for i in range(40))
    sql = f"WITH c0 AS (SELECT 0 a), {', '.join(steps)} SELECT count(*), max(a) FROM c40"
    assert only_row(cli.query(sql, *LIMIT)) == [41, 40]


@pytest.mark.parametrize("properties", ["", "TBLPROPERTIES (delta.enableDeletionVectors = true)"])
@pytest.mark.parametrize("old_width", [1, 256])
def test_wide_rows_merge_within_a_small_limit(cli, properties, old_width):
    text = "repeat(md5(cast({} AS STRING)), {})"
    rows = f"id, {text.format('id', old_width)} AS s FROM range(12000)"
    cli("sql", f"CREATE TABLE t {properties} AS SELECT {rows}")
    rows = f"(id * 7919) % 14009 AS id, {text.format('-id', 256)} AS s FROM range(14009)"
    cli("sql", f"CREATE TABLE s AS SELECT {rows}")
    merge = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    small = "--memory-limit=64MB", "--threads=2"
    cli("sql", *small, f"MERGE INTO t USING s ON t.id = s.id {merge}")
    cli("sql", *small, "UPDATE t SET s = upper(s)")
    same = "SELECT count(*) AS n FROM t JOIN s ON t.id = s.id AND t.s = upper(s.s)"
    assert cli.query(same).to_pylist() == [{"n": 14009}]
