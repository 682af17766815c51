"""DELETE, UPDATE and MERGE: what they mean, what they read, and what they refuse."""

import json
import re
from decimal import Decimal

import deltalake
import pyarrow as pa
import pytest

import lochan
from write_support import actions, fields, refused, rows

UPSERT = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
REPEATED = "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE"


class Table:
    """Runs statements in which $t is the table."""

    def __init__(self, path):
        self.path = path
        self.connection = lochan.connect(warehouse=path.parent / "warehouse")

    def __call__(self, sql, params=None, **tables):
        return self.connection.sql(sql.replace("$t", f"delta.`{self.path}`"), params, tables)

    def make(self, columns, values, more=""):
        self(f"CREATE TABLE $t ({columns}) USING DELTA {more}; INSERT INTO $t VALUES {values}")

    def counts(self, sql, params=None, **tables):
        (row,) = self(sql, params, **tables).fetchall()
        return row

    def rows(self):
        return rows(self.path)

    def last(self):
        return deltalake.DeltaTable(self.path).history(1)[0]

    def metrics(self, *names):
        return [int(self.last()["operationMetrics"][name]) for name in names]


@pytest.fixture
def t(tmp_path):
    return Table(tmp_path / "t")


@pytest.fixture
def small(t):
    t.make("id INT, v STRING", "(1, 'a'), (2, 'b'), (3, NULL)")
    return t


# ---- Meaning ----


def test_delete_keeps_rows_whose_condition_is_unknown(small):
    assert small.counts("DELETE FROM $t WHERE v <> :kept", {"kept": "a"}) == (1,)
    assert small.rows() == [(1, "a"), (3, None)]
    assert small.last()["operationParameters"] == {"predicate": "[\"(v != 'a')\"]"}
    assert small.metrics("numDeletedRows", "numCopiedRows", "numRemovedFiles") == [1, 2, 1]
    assert small.counts("DELETE FROM $t") == (2,)
    assert small.rows() == []


def test_a_statement_that_changes_no_row_commits_nothing(small):
    assert small.counts("DELETE FROM $t WHERE id > 7") == (0,)
    assert small.counts("UPDATE $t SET v = 'x' WHERE false") == (0,)
    assert small.counts(f"MERGE INTO $t t USING (TABLE $t LIMIT 0) s ON true {UPSERT}") == (0,) * 4
    assert small.last()["version"] == 1


def test_update_computes_from_the_old_row_and_only_where_it_applies(t):
    t.make("id INT, a INT, b INT", "(1, 10, 0), (2, 20, 5)")
    t("UPDATE $t AS x SET a = b, x.b = x.a DIV b WHERE b <> 0")
    assert t.rows() == [(1, 10, 0), (2, 5, 4)]


def test_a_char_column_equals_a_shorter_constant(t):
    t.make(
        "id INT, c CHAR(3), s STRUCT<w: CHAR(5)>, v STRING",
        "(1, 'é', struct('é'), 'é'), (2, 'b', struct('x'), 'b'), (3, 'c', NULL, 'c')",
    )
    tests = "c = 'é', c = s.w, c = v, c IN ('b     ', NULL), s.w BETWEEN 'a' AND 'x'"
    assert t(f"SELECT {tests} FROM $t WHERE id < 3 ORDER BY id").fetchall() == [
        (True, True, False, None, False),
        (False, False, False, True, True),
    ]
    assert t.counts("DELETE FROM $t WHERE c <> :kept", {"kept": "b"}) == (2,)


def test_names_of_the_catalog_qualify_columns(t):
    t("CREATE SCHEMA shop; CREATE TABLE shop.items AS SELECT 1 AS id, 5 AS n")
    t("UPDATE shop.items SET items.n = shop.items.n + 1 WHERE items.id = 1")
    assert t("TABLE shop.items").fetchall() == [(1, 6)]


def test_subqueries_and_with(small):
    other = pa.table({"id": [1, 3, 3], "n": [10, 30, 31]})
    small(
        "UPDATE $t t SET v = (SELECT max(n) FROM o WHERE o.id = t.id)"
        " WHERE EXISTS (SELECT * FROM o WHERE o.id = t.id)",
        o=other,
    )
    assert small.rows() == [(1, "10"), (2, "b"), (3, "31")]
    assert small.counts("DELETE FROM $t WHERE id NOT IN (SELECT CAST(NULL AS INT))") == (0,)
    small("WITH m AS (SELECT max(id) AS top FROM $t) DELETE FROM $t WHERE id = (TABLE m)")
    small(
        """WITH s AS (SELECT id + 1 AS id, 'new' AS v FROM $t)
        MERGE INTO $t t USING s ON t.id = s.id AND t.id IN (SELECT id FROM s)
        WHEN MATCHED AND t.id < (SELECT max(id) FROM s) THEN UPDATE SET v = (SELECT count(*) FROM s)
        WHEN NOT MATCHED THEN INSERT *"""
    )
    assert small.rows() == [(1, "10"), (2, "2"), (3, "new")]


def test_nested_fields_and_structs_by_name(t):
    t.make(
        "id INT, s STRUCT<a: INT, n: STRUCT<x: INT, y: STRING>>,"
        " l ARRAY<STRUCT<p: INT, q: STRING>>",
        "(1, (1, (2, 'y')), NULL), (2, NULL, NULL)",
    )
    t("UPDATE $t SET s.n.x = id * 100, l = array(named_struct('Q', 7, 'p', '8'))")
    items = [{"p": 8, "q": "7"}]
    assert t.rows() == [
        (1, {"a": 1, "n": {"x": 100, "y": "y"}}, items),
        (2, {"a": None, "n": {"x": 200, "y": None}}, items),
    ]


def test_the_first_clause_that_holds_acts(t):
    t.make("id INT, v STRING", "(1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e'), (6, 'f')")
    counts = t.counts(
        """MERGE INTO $t t USING VALUES (1, 1), (2, 2), (3, NULL), (7, 1), (8, 2), (8, 3), (9, 9)
        AS s(id, n) ON t.id = s.id
        WHEN MATCHED AND n = 1 THEN DELETE
        WHEN MATCHED AND n >= 1 THEN UPDATE SET v = 10 DIV (n - 1)
        WHEN NOT MATCHED BY TARGET AND n = 1 THEN INSERT (id) VALUES (id)
        WHEN NOT MATCHED AND n < 5 THEN INSERT VALUES (id, n)
        WHEN NOT MATCHED BY SOURCE AND id = 4 THEN UPDATE SET v = upper(v)
        WHEN NOT MATCHED BY SOURCE AND v = 'e' THEN DELETE"""
    )
    assert counts == (7, 2, 2, 3)
    assert t.rows() == [(2, "10"), (3, "c"), (4, "D"), (6, "f"), (7, None), (8, "2"), (8, "3")]
    parameters = t.last()["operationParameters"]
    assert json.loads(parameters["predicate"]) == ["t.id = s.id"]
    assert json.loads(parameters["matchedPredicates"]) == [
        {"predicate": "n = 1", "actionType": "delete"},
        {"predicate": "n >= 1", "actionType": "update"},
    ]
    kinds = ["MatchedUpdated", "MatchedDeleted", "NotMatchedBySourceUpdated", "Copied"]
    assert t.metrics("numSourceRows", *(f"numTargetRows{k}" for k in kinds)) == [7, 1, 1, 1, 2]


def test_star_goes_by_name_and_except_leaves_columns_out(t):
    t.make("id INT, a STRING, b STRING", "(1, 'a', 'b')")
    source = pa.table({"A": ["x", "y"], "ignored": [0, 0], "id": [1, 2]})
    t(
        "MERGE INTO $t t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET * EXCEPT (b)"
        " WHEN NOT MATCHED THEN INSERT * EXCEPT (b, a)",
        s=source,
    )
    assert t.rows() == [(1, "x", "b"), (2, None, None)]


def test_defaults_generated_and_identity_columns(t):
    t(
        """CREATE TABLE $t (id INT, d STRING DEFAULT 'usual', g INT GENERATED ALWAYS AS (id * 2),
            n BIGINT GENERATED ALWAYS AS IDENTITY) USING DELTA
            TBLPROPERTIES ('delta.feature.allowColumnDefaults' = 'supported');
        INSERT INTO $t (id, d) VALUES (1, 'one'), (2, 'two');
        MERGE INTO $t t USING VALUES 1, 2, 3 AS s(id) ON t.id = s.id
        WHEN MATCHED AND t.id = 1 THEN UPDATE SET id = 10, g = 20, d = DEFAULT
        WHEN MATCHED THEN UPDATE SET id = 20
        WHEN NOT MATCHED THEN INSERT (id, g) VALUES (id, DEFAULT);
        UPDATE $t SET id = 4, g = DEFAULT WHERE id = 3;
        MERGE INTO $t USING (SELECT 5 AS id, 'five' AS d) ON false WHEN NOT MATCHED THEN INSERT *"""
    )
    found = t("SELECT id, d, g FROM $t ORDER BY id").fetchall()
    assert found == [(4, "usual", 8), (5, "five", 10), (10, "usual", 20), (20, "two", 40)]
    assert t("SELECT count(DISTINCT n) FROM $t").fetchall() == [(4,)]
    for value in "7", "DEFAULT":
        with refused(t.path, "DELTA_IDENTITY_COLUMNS_UPDATE_NOT_SUPPORTED"):
            t(f"UPDATE $t SET n = {value}")


def test_random_values_are_drawn_once(t):
    t(
        "CREATE TABLE $t TBLPROPERTIES (delta.enableChangeDataFeed = true)"
        " AS SELECT id, 0D AS x FROM range(500)"
    )
    counts = t.counts(
        "MERGE INTO $t t USING (SELECT id, rand() AS x FROM range(1000) WHERE rand() < 0.5) s"
        f" ON t.id = s.id {UPSERT}"
    )
    changed = t("SELECT id, x FROM $t WHERE x > 0 ORDER BY id").fetchall()
    assert [counts[0]] == [len(changed)] == t.metrics("numSourceRows")
    feed = f"table_changes('{t.path}', 1) WHERE _change_type <> 'update_preimage'"
    assert t(f"SELECT id, x FROM {feed} ORDER BY id").fetchall() == changed


# ---- Schema evolution ----


@pytest.mark.parametrize(
    "start",
    [
        "MERGE WITH SCHEMA EVOLUTION",
        "SET spark.databricks.delta.schema.autoMerge.enabled = true; MERGE",
    ],
)
def test_evolution_adds_columns_and_fields_and_keeps_those_of_the_target(t, start):
    t.make(
        "id INT, own STRING, s STRUCT<a: INT, kept: INT>, m MAP<STRING, ARRAY<STRUCT<x: INT>>>",
        "(1, 'o', (1, 2), NULL), (2, 'p', (3, 4), map('k', array(named_struct('x', 1))))",
    )
    t(
        f"""{start} INTO $t t USING (
            SELECT id, id * 1.5 AS extra, named_struct('b', 'new', 'a', 9) AS s,
                map('k', array(named_struct('y', true, 'x', 5))) AS m FROM VALUES 1, 3 AS v(id)) u
        ON t.id = u.id {UPSERT}"""
    )
    assert [field["name"] for field in fields(t.path)] == ["id", "own", "s", "m", "extra"]
    new = [("k", [{"x": 5, "y": True}])]
    assert t.rows() == [
        (1, "o", {"a": 9, "kept": 2, "b": "new"}, new, Decimal("1.5")),
        (2, "p", {"a": 3, "kept": 4, "b": None}, [("k", [{"x": 1, "y": None}])], None),
        (3, None, {"a": 9, "kept": None, "b": "new"}, new, Decimal("4.5")),
    ]


def test_evolution_adds_only_what_is_assigned(t):
    t.make("id INT, s STRUCT<a: INT>", "(1, named_struct('a', 1)), (2, named_struct('a', 2))")
    t(
        """MERGE WITH SCHEMA EVOLUTION INTO $t t
        USING (SELECT 1L AS id, 'x' AS used, 'y' AS unused, named_struct('b', 2, 'c', 3) AS s) u
        ON t.id = u.id WHEN MATCHED THEN UPDATE SET t.used = u.used, s.b = u.s.b, id = u.id
        WHEN NOT MATCHED BY SOURCE THEN UPDATE SET id = 5"""
    )
    assert t.rows() == [(1, {"a": 1, "b": 2}, "x"), (5, {"a": 2, "b": None}, None)]
    assert fields(t.path)[0]["type"] == "integer"


# ---- Bad input ----


def merge(clauses, source="SELECT 1 AS id, 2 AS n", start="MERGE"):
    return f"{start} INTO $t t USING ({source}) u ON t.id = u.id {clauses}"


MISTAKES = [
    ("UPDATE $t SET nmae = 'x'", "UNRESOLVED_COLUMN.WITH_SUGGESTION", "nmae", "name"),
    ("UPDATE $t SET _metadata = NULL", "UNRESOLVED_COLUMN.WITH_SUGGESTION", "_metadata"),
    ("UPDATE $t SET s.z = 1", "FIELD_NOT_FOUND", '"z"'),
    ("UPDATE $t SET id = 1, ID = 2", "DELTA_CONFLICT_SET_COLUMN", '"id"'),
    ("UPDATE $t SET s = NULL, s.a = 2", "DELTA_CONFLICT_SET_COLUMN", '"s"'),
    ("UPDATE $t SET name.x = 1", "INVALID_EXTRACT_BASE_FIELD_TYPE", "STRING"),
    (
        "UPDATE $t SET s = named_struct('a', 1, 'z', 2)",
        "DELTA_UPDATE_SCHEMA_MISMATCH_EXPRESSION",
        '"z"',
    ),
    ("UPDATE $t SET id = array(1)", "DATATYPE_MISMATCH.CAST_WITHOUT_SUGGESTION", "ARRAY<INT>"),
    ("UPDATE $t SET id = id + 0.75", "DELTA_CAST_OVERFLOW_IN_TABLE_WRITE", "1.75", '"id"'),
    ("UPDATE $t SET s.a = 3000000000", "DELTA_CAST_OVERFLOW_IN_TABLE_WRITE", "3000000000", "s.a"),
    ("UPDATE $t SET id = name", "CAST_INVALID_INPUT", "'ann'"),
    ("UPDATE $t SET id = NULL", "DELTA_NOT_NULL_CONSTRAINT_VIOLATED", "id"),
    ("UPDATE $t SET id = max(id)", "UNSUPPORTED_EXPR_FOR_OPERATOR"),
    ("DELETE FROM $t WHERE id = max(id)", "DELTA_AGGREGATION_NOT_SUPPORTED"),
    ("UPDATE $t SET id = rank() OVER (ORDER BY id)", "WINDOW_FUNCTION_NOT_ALLOWED"),
    ("DELETE FROM $t WHERE id", "DATATYPE_MISMATCH.UNEXPECTED_INPUT_TYPE", "BOOLEAN"),
    ("DELETE FROM $t VERSION AS OF 0", "UNSUPPORTED_FEATURE"),
    ("DELETE FROM $t WHERE id = 1 LIMIT 1", "PARSE_SYNTAX_ERROR"),
    (merge(""), "MERGE_WITHOUT_WHEN"),
    (merge("WHEN MATCHED THEN DELETE " * 2), "NON_LAST_MATCHED_CLAUSE_OMIT_CONDITION"),
    (merge("WHEN MATCHED THEN UPDATE SET *"), "DELTA_MERGE_UNRESOLVED_EXPRESSION", '"name"'),
    (merge("WHEN MATCHED THEN UPDATE SET n = u.n"), "DELTA_MERGE_UNRESOLVED_EXPRESSION"),
    (merge("WHEN MATCHED THEN UPDATE SET name = id"), "AMBIGUOUS_REFERENCE"),
    (merge("WHEN NOT MATCHED THEN INSERT (id) VALUES (t.id)"), "DELTA_MERGE_UNRESOLVED_EXPRESSION"),
    (
        merge("WHEN NOT MATCHED BY SOURCE AND n > 0 THEN DELETE"),
        "DELTA_MERGE_UNRESOLVED_EXPRESSION",
    ),
    (
        merge("WHEN NOT MATCHED THEN INSERT (id, id) VALUES (1, 2)"),
        "DELTA_DUPLICATE_COLUMNS_ON_INSERT",
    ),
    (merge("WHEN NOT MATCHED THEN INSERT (id) VALUES (1, 2)"), "MERGE_INSERT_VALUE_COUNT_MISMATCH"),
    (
        merge("WHEN NOT MATCHED THEN INSERT (s.a) VALUES (1)"),
        "DELTA_UNSUPPORTED_NESTED_FIELD_IN_OPERATION",
    ),
    (
        merge("AND rand() < 2 WHEN MATCHED THEN DELETE"),
        "DELTA_NON_DETERMINISTIC_FUNCTION_NOT_SUPPORTED",
    ),
    (
        merge("WHEN MATCHED AND n = 0 THEN DELETE", "SELECT 1 AS id, id AS n FROM range(2)"),
        REPEATED,
        "id",
        "1",
    ),
]


def test_mistakes_are_named_and_leave_nothing(t):
    t.make("id INT NOT NULL, name STRING, s STRUCT<a: INT>", "(1, 'ann', NULL)")
    for sql, error_class, *words in MISTAKES:
        print(sql)
        with refused(t.path, error_class, *words):
            t(sql)


def test_repeated_source_keys(small):
    twice = "MERGE INTO $t t USING VALUES (2, 'x'), (2, 'y'), (9, 'z') AS s(id, v) ON t.id = s.id"
    with refused(small.path, REPEATED, "id", "2"):
        small(f"{twice} {UPSERT}")
    assert small.counts(f"{twice} WHEN NOT MATCHED THEN INSERT *") == (1, 0, 0, 1)
    assert small.counts(f"{twice} WHEN MATCHED THEN DELETE") == (2, 0, 2, 0)
    assert small.rows() == [(1, "a"), (3, None)]


def test_an_append_only_table_takes_only_inserts(t):
    t.make("id INT", "(1)", "TBLPROPERTIES (delta.appendOnly = true)")
    for sql in "DELETE FROM $t", "DELETE FROM $t WHERE id = 9", "UPDATE $t SET id = 2":
        with refused(t.path, "DELTA_CANNOT_MODIFY_APPEND_ONLY"):
            t(sql)
    assert t.counts(merge("WHEN NOT MATCHED THEN INSERT *", "SELECT 2 AS id")) == (1, 0, 0, 1)


# ---- What is read and written ----


@pytest.fixture
def ten_files(t):
    """File n has the ids from n * 10,000, and their names."""
    for n in range(10):
        ids = range(n * 10_000, (n + 1) * 10_000)
        data = pa.table({"id": ids, "name": [f"k{i:06}" for i in ids], "n": [n] * len(ids)})
        lochan.write_deltalake(t.path, data, mode="append")
    return t


def damage_all_but(path, *versions):
    for version in range(deltalake.DeltaTable(path).version() + 1):
        for add in actions(path, version, "add") if version not in versions else []:
            (path / add["path"]).write_bytes(b"unreadable")


def test_a_partition_delete_reads_no_data(t):
    t.make("id INT, p INT", "(1, 1), (2, 1), (3, 2), (4, NULL)", "PARTITIONED BY (p)")
    damage_all_but(t.path)
    assert t.counts("DELETE FROM $t WHERE p + 1 = 2 OR p IS NULL") == (3,)
    assert t.metrics("numRemovedFiles", "numAddedFiles") == [2, 0]


@pytest.mark.parametrize(
    ("on", "ids", "setting"),
    [
        ("t.id = s.id", [15_000, 85_000], "RESET"),
        ("s.name = t.name", [15_000, 85_000], "RESET"),
        ("t.id <=> s.id OR t.name = s.name", [15_000, 85_000], "RESET"),
        ("t.id = s.id", [*range(10_000, 20_000), 85_000], "RESET"),
        ("t.id = s.id", [85_000, *range(10_000, 20_000, 3)], "SET lochan.forceSpill = true"),
    ],
)
def test_merge_reads_only_files_that_its_keys_can_reach(ten_files, on, ids, setting):
    damage_all_but(ten_files.path, 1, 8)
    ids = [*ids, 200_000]
    source = pa.table({"id": ids, "name": [f"k{i:06}" for i in ids], "n": [-1] * len(ids)})
    counts = ten_files.counts(f"{setting}; MERGE INTO $t t USING s ON {on} {UPSERT}", s=source)
    assert counts == (len(ids), len(ids) - 1, 0, 1)
    assert ten_files.metrics("numTargetFilesBeforeSkipping", "numTargetFilesAfterSkipping") == [
        10,
        2,
    ]


def test_text_keys_that_are_too_many_to_list_skip_by_their_bounds(ten_files):
    damage_all_but(ten_files.path, 3, 4)
    assert ten_files.counts(
        "SET lochan.forceSpill = true; SET lochan.batchRows = 16; MERGE INTO $t t"
        " USING (SELECT 'k0' || id AS name FROM range(49999, 30000, -200)) s ON t.name = s.name"
        " WHEN MATCHED THEN DELETE"
    ) == (100, 0, 100, 0)


def test_ranges_and_unmatched_clauses_skip_files_too(ten_files):
    damage_all_but(ten_files.path, 2, 7)
    assert ten_files.counts(
        "MERGE INTO $t t USING VALUES (20000, 20009) AS s(low, high) ON t.id BETWEEN low AND high"
        " WHEN MATCHED THEN UPDATE SET n = -1 WHEN NOT MATCHED BY SOURCE AND n = 7 THEN DELETE"
    ) == (10_010, 10, 10_000, 0)


def test_a_merge_that_only_inserts_rewrites_nothing(small):
    small(merge("WHEN NOT MATCHED THEN INSERT *", "SELECT id, 'n' AS v FROM range(5)"))
    assert (len(actions(small.path, 2, "add")), actions(small.path, 2, "remove")) == (1, [])
    assert [row[0] for row in small.rows()] == [0, 1, 2, 3, 4]


def test_explain_shows_what_would_be_read_and_changes_nothing(ten_files):
    sql = merge("WHEN MATCHED AND u.n > 0 THEN UPDATE SET n = u.n")
    plan = "\n".join(line for (line,) in ten_files(f"EXPLAIN ANALYZE {sql}").fetchall())
    assert "when matched and u.n > 0 then update; sets n" in plan
    assert "files: 1 read, 9 skipped" in plan
    assert re.search(r"Scan delta.* \[id, \w+\]", plan)
    assert "DELETE of delta." in ten_files("EXPLAIN DELETE FROM $t").fetchall()[0][0]
    assert ten_files.last()["version"] == 9


# ---- Rivals ----


def with_rival(data, rival):
    """A stream that lets a rival commit while it is being read."""

    def batches():
        yield from data.to_batches()
        rival()

    return pa.RecordBatchReader.from_batches(data.schema, batches())


def test_a_merge_runs_again_with_the_stream_that_it_has_read(small):
    source = pa.table({"id": [7, 8], "v": ["ours"] * 2})
    rival = Table(small.path)
    stream = with_rival(source, lambda: rival("INSERT INTO $t VALUES (7, 'theirs')"))
    assert small.counts(f"MERGE INTO $t t USING s ON t.id = s.id {UPSERT}", s=stream) == (
        2,
        1,
        0,
        1,
    )
    assert small.rows()[3:] == [(7, "ours"), (8, "ours")]
    assert small.last()["readVersion"] == 2


def test_a_stream_that_was_kept_without_a_column_that_is_now_needed(small):
    source = pa.table({"id": [7], "v": ["ours"], "late": [1]})
    stream = with_rival(source, lambda: Table(small.path)("ALTER TABLE $t ADD COLUMN late BIGINT"))
    with pytest.raises(lochan.exceptions.CommitFailedError) as caught:
        small(f"MERGE INTO $t t USING s ON t.id = s.id {UPSERT}", s=stream)
    assert caught.value.error_class == "DELTA_METADATA_CHANGED"
    assert len(small.rows()) == 3


def test_a_rival_outside_the_keys_is_no_conflict(small):
    source = pa.table({"id": [10, 30], "v": ["ours"] * 2})
    rival = Table(small.path)
    stream = with_rival(source, lambda: rival("INSERT INTO $t VALUES (20, 'theirs')"))
    small(f"MERGE INTO $t t USING s ON t.id = s.id {UPSERT}", s=stream)
    assert (small.last()["version"], small.last()["readVersion"]) == (3, 1)


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE $t SET v = (SELECT count(*) FROM $t) WHERE id = 1 AND id IN (TABLE s)",
        "MERGE INTO $t t USING (SELECT id, (SELECT count(*) FROM $t) AS v FROM s) u ON t.id = u.id "
        + UPSERT,
    ],
)
def test_reading_the_table_in_a_subquery_counts_as_a_read(small, sql):
    rival = Table(small.path)
    small(
        sql, s=with_rival(pa.table({"id": [1]}), lambda: rival("INSERT INTO $t VALUES (50, 'x')"))
    )
    assert small.rows()[0] == (1, "4")


def test_a_merge_larger_than_memory(t):
    wide = "SELECT id {}, repeat(md5(string(id)), 4) AS text, {} AS n FROM range(200000)"
    t(f"CREATE TABLE $t AS {wide.format('', 0)}")
    t.connection = lochan.connect(threads=2, memory_limit="24MB")
    counts = t.counts(merge(UPSERT, wide.format("* 2 AS id", 1)))
    assert counts == (200_000, 100_000, 0, 100_000)
    assert t("SELECT count(DISTINCT id), count(*), sum(n) FROM $t").fetchall() == [
        (300_000, 300_000, 200_000)
    ]
