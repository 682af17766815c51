"""Spark stores CHAR values as they are given and pads them when it reads. Such a table must behave
as one whose values were padded on their way in."""

import json

import deltalake
import pyarrow as pa
import pytest

import lochan
from definition_support import Table

CREATE = """CREATE TABLE {t} (id BIGINT, c CHAR(4), s STRUCT<n: BIGINT, a: CHAR(3)>,
    l ARRAY<CHAR(2)>, m MAP<CHAR(2), CHAR(2)>, v VARCHAR(4), p CHAR(3)) PARTITIONED BY (p)
    TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')"""
# Each list is a write. Once padded, "a" lies above "a\tb", the greatest stored value of its file.
WRITES = [["a"], ["a", "a\tb"], ["é", "éé", None], ["", "b", "full"], ["a   ", "b"] * 600]
EVERYTHING = "SELECT to_json(struct(*)) FROM {t}"


def rows_of(number, texts):
    def cut(size):
        return [text and text[:size] for text in texts]

    ids = [number * 10_000 + i for i in range(len(texts))]
    pairs = [[("k", text)] for text in cut(2)]
    return pa.table(
        {
            "id": ids,
            "c": texts,
            "s": [{"n": n, "a": a} for n, a in zip(ids, cut(3), strict=True)],
            "l": [[text, "x"] for text in cut(2)],
            "m": pa.array(pairs, pa.map_(pa.string(), pa.string())),
            "v": texts,
            "p": [["p", "p  ", "q"][number % 3]] * len(texts),
        }
    )


@pytest.fixture
def twins(tmp_path):
    """`deltalake` takes a CHAR for any string, and so stores what Spark would."""
    short, padded = Table(tmp_path / "short"), Table(tmp_path / "padded")
    for table, engine in [(short, deltalake), (padded, lochan)]:
        table(CREATE)
        for number, texts in enumerate(WRITES):
            engine.write_deltalake(table.path, rows_of(number, texts), mode="append")
    assert "a" in deltalake.DeltaTable(short.path).to_pyarrow_table()["c"].to_pylist()
    return short, padded


def agree(twins, query):
    found, expected = (sorted(t(query.replace("{path}", str(t.path))), key=repr) for t in twins)
    assert found == expected, query
    return found


def test_queries_see_padded_values(twins):
    agree(twins, EVERYTHING)
    first = json.loads(twins[0](EVERYTHING + " WHERE id = 0")[0][0])
    assert first == {
        **{"id": 0, "c": "a   ", "s": {"n": 0, "a": "a  "}, "l": ["a ", "x "]},
        **{"m": {"k ": "a "}, "v": "a", "p": "p  "},
    }
    for query in [
        "SELECT s.a FROM {t}",
        "SELECT m['k '], l[0] FROM {t}",
        "SELECT c, p, count(*) FROM {t} GROUP BY ALL",
        "SELECT min(c), max(c), min(p), max(s.a) FROM {t}",
        "SELECT id FROM {t} ORDER BY c DESC, id LIMIT 3",
        "SELECT id FROM {t} JOIN (VALUES ('a   '), ('é   ')) AS k(text) ON c = text",
        "SELECT c, s.a, p FROM table_changes('{path}', 1)",
    ]:
        assert agree(twins, query)


def test_no_file_or_row_is_skipped_for_being_short(twins):
    tests = [
        "= 'a'",
        "= 'a  '",
        "= 'é'",
        "= ''",
        "> 'a\\tb'",
        ">= 'a'",
        "< 'a'",
        "<= 'a'",
        "!= 'a'",
    ]
    tests += ["IN ('a', 'b')", "NOT IN ('a', 'b')", "LIKE 'a %'", "LIKE '% '", "IS NULL"]
    for column in ["c", "s.a"]:
        for test in tests:
            assert agree(twins, f"SELECT id FROM {{t}} WHERE {column} {test}"), test
    for test in ["p = 'p'", "p > 'p'", "length(p) = 3", "p = 'q' OR id = 0"]:
        assert agree(twins, "SELECT id FROM {t} WHERE " + test)
    for table in twins:
        handle = lochan.DeltaTable(table.path)
        assert handle.to_pyarrow_table([("p", "=", "q")]).num_rows == 3
        assert handle.to_pyarrow_table(filters=[("c", "=", "é   ")]).num_rows == 1


@pytest.mark.parametrize(
    "condition",
    [
        "c = lower('É')",
        "c = 'é' || ''",
        "c IN (CAST('é' AS CHAR(4)), 'z')",
        "equal_null(c, 'é')",
        "CASE c WHEN 'a' THEN false WHEN 'é' THEN true END",
        "CASE s.a WHEN 'é' THEN 1 ELSE 0 END = 1",
        "exists(array(1), x -> c = 'é')",
        "c = 'é' AND exists(array('x'), c -> c = 'x')",
        "EXISTS (SELECT 1 FROM range(1) WHERE c = 'é')",
    ],
)
def test_any_constant_is_padded(twins, condition):
    assert agree(twins, "SELECT id FROM {t} WHERE " + condition) == [(20_000,)]
    assert agree(twins, "DELETE FROM {t} WHERE " + condition) == [(1,)]


@pytest.mark.parametrize(
    ("rows", "count"),
    [
        ("SELECT c FROM {t} UNION ALL SELECT c FROM {t}", 2),
        ("SELECT c FROM {t} UNION SELECT c FROM {t}", 1),
        ("SELECT c FROM {t} INTERSECT SELECT c FROM {t}", 1),
        ("SELECT c FROM {t} EXCEPT ALL SELECT c FROM {t} WHERE id = 0", 1),
        ("SELECT c FROM {t} EXCEPT SELECT 'b'", 1),
        ("SELECT DISTINCT c FROM {t}", 1),
        ("SELECT c, c AS z FROM {t} GROUP BY c HAVING z = 'é'", 1),
        ("SELECT c, count(*) FROM {t} GROUP BY c", 1),
        ("SELECT c, count(*) FROM {t} GROUP BY ROLLUP (c)", 1),
        ("WITH w AS (SELECT id, c, rand() FROM {t}) SELECT b.c FROM w JOIN w b USING (id)", 1),
        ("SELECT v AS c FROM {t} UNION ALL SELECT c FROM {t}", 1),  # no CHAR, so only v matches
    ],
)
def test_a_char_stays_one_through_a_query(twins, rows, count):
    assert len(agree(twins, f"SELECT c FROM ({rows}) WHERE c = 'é'")) == count


def test_keys_of_a_map_must_differ_once_padded(twins):
    for change in ["INSERT INTO {t} (m) VALUES (%s)", "UPDATE {t} SET m = %s"]:
        twins[1].refuses(change % "map('k', 'a', 'k ', 'b')", "DUPLICATED_MAP_KEY", '"m"')


def test_an_update_stores_values_padded(twins):
    for table in twins:
        table("UPDATE {t} SET c = c", "ALTER TABLE {t} ALTER COLUMN c TYPE STRING")
    assert agree(twins, "SELECT DISTINCT length(c) FROM {t} WHERE c IS NOT NULL") == [(4,)]


MERGE = "MERGE INTO {t} t USING (SELECT 'a   ' AS c) s ON t.c = s.c WHEN MATCHED THEN "
CHANGES = [
    "DELETE FROM {t} WHERE c = 'a'",
    "DELETE FROM {t} WHERE c != 'a'",
    "DELETE FROM {t} WHERE p = 'p'",
    "UPDATE {t} SET id = length(c) + length(s.a) + length(p) WHERE s.a = 'a'",
    "UPDATE {t} SET s.n = 0, p = 'r' WHERE c = 'b'",
    MERGE + "UPDATE SET v = t.c",
    MERGE + "DELETE",
    "INSERT INTO {t} REPLACE WHERE c = 'a' SELECT * FROM {t} WHERE id = 0",
    "INSERT OVERWRITE {t} PARTITION (p = 'q') SELECT * EXCEPT (p) FROM {t} WHERE id = 0",
]


@pytest.mark.parametrize("vectors", ["false", "true"])
@pytest.mark.parametrize("change", CHANGES)
def test_changes_reach_short_values(twins, change, vectors):
    before = agree(twins, EVERYTHING)
    for table in twins:
        table(f"ALTER TABLE {{t}} SET TBLPROPERTIES ('delta.enableDeletionVectors' = '{vectors}')")
        table(change)
    assert agree(twins, EVERYTHING) != before
    version = twins[0].version
    agree(twins, f"SELECT id, c, s.a, p, _change_type FROM table_changes('{{path}}', {version})")


@pytest.mark.parametrize(
    "on",
    [
        "t.c = s.c",
        "s.c <=> t.c AND t.s.a = s.c",
        "t.p = 'p' AND t.c = s.c",
        "(t.c, t.s.a) = (s.c, s.c)",
        "(s.c, 1) = (t.c, 1L)",
    ],
)
def test_an_upsert_finds_its_keys_again(twins, on):
    upsert = f"""MERGE INTO {{t}} t USING (VALUES ('a'), ('new     ')) AS s(c) ON {on}
        WHEN MATCHED THEN UPDATE SET v = 'seen'
        WHEN NOT MATCHED THEN INSERT (c, s, p) VALUES (s.c, struct(0 AS n, s.c AS a), 'p')"""
    for table in twins:
        assert [table(upsert)[0][1:] for _ in range(2)] == [(602, 0, 1), (603, 0, 0)]


def test_a_key_that_is_too_long_is_not_cut_to_match(twins):
    for table in twins:
        merge = "MERGE INTO {t} t USING (SELECT 'fuller' AS c) s ON t.c = s.c"
        assert table(merge + " WHEN MATCHED THEN DELETE") == [(0, 0, 0, 0)]


def test_both_spellings_are_one_partition(twins):
    for table in twins:
        table("OPTIMIZE {t}")
        assert len(lochan.DeltaTable(table.path).file_uris()) == 2
    agree(twins, EVERYTHING)


def test_a_dynamic_overwrite_replaces_both_spellings(twins):
    for table in twins:
        table("SET spark.sql.sources.partitionOverwriteMode = dynamic")
        table("INSERT OVERWRITE {t} SELECT * FROM {t} WHERE id = 0")
    assert len(agree(twins, EVERYTHING)) == 4


def test_constraints_hold_for_short_values(twins, cli):
    short, _ = twins
    short("ALTER TABLE {t} ADD CONSTRAINT four CHECK (c IS NULL OR length(c) = 4)")
    broken = "ALTER TABLE {t} ADD CONSTRAINT no CHECK (c IS NULL OR c != 'é')"
    short.refuses(broken, "DELTA_NEW_CHECK_CONSTRAINT_VIOLATION", "id = 20000")
    cli("verify", "--deep", short.path)
