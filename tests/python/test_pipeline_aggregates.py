"""Aggregates and AUTO CDC equal the batch answer, however the rows are cut into batches."""

import random
from datetime import datetime, timezone

import pytest

from lochan.exceptions import DeltaError
from pipeline_support import Lake, bag, is_batch_of

SOURCE = "k INT, s STRING, n BIGINT, d DECIMAL(12, 2), w DECIMAL(38, 18), x DOUBLE, t TIMESTAMP"
EXACT = [
    "SELECT k, count(*) c, count(n) cn, sum(n) sn, avg(n) an, sum(d) sd, avg(d) ad, avg(w) aw "
    "FROM {} GROUP BY k",
    "SELECT count(*) c, sum(k) s, avg(k) a FROM {} WHERE n > 90",
    "SELECT s, k % 2 odd, sum(d) FILTER (WHERE n > 50) s2, count_if(n < 9) c FROM {} GROUP BY ALL "
    "HAVING count(*) > 2",
    "SELECT DISTINCT s FROM {}",
    "SELECT struct(tinyint(k), repeat(s, 20)) a, array(d, NULL) b, count(*) c FROM {} GROUP BY ALL",
    "SELECT if(k = 1, double('nan'), (n - 50) * 0d) z, w > 9 b, count(*) c FROM {} GROUP BY ALL",
    "SELECT k, s, sum(n) n FROM {} GROUP BY ROLLUP (k, s)",
    "SELECT window(t, '1 hour', '30 minutes').start w, count(*) c FROM {} "
    "GROUP BY window(t, '1 hour', '30 minutes')",
    "SELECT k, rank() OVER (ORDER BY sum(n), k) r FROM {} GROUP BY k ORDER BY r LIMIT 3",
    "WITH a AS (SELECT k, n FROM {} JOIN names USING (k)) SELECT k, sum(n) + 1 n FROM a GROUP BY k",
    "SELECT max(c) most FROM (SELECT e, count(*) c FROM {} LATERAL VIEW explode(array(k, n)) AS e "
    "GROUP BY e)",
]
ONE_WAY = [
    "SELECT s, min(n) a, max(d) b, max(t) c, sum(x) d, avg(x) e, min(s) f FROM {} GROUP BY s"
]
RECOMPUTED = {
    "SELECT k, count(DISTINCT s) c FROM {} GROUP BY k": "needs all the rows",
    "SELECT median(n) m FROM {}": "needs all the rows",
    "SELECT count(*) c FROM (SELECT n FROM {} ORDER BY n LIMIT 5)": "LIMIT",
    "SELECT count(*) c FROM {0} a JOIN {0} b USING (k)": "with each other",
    "SELECT sum(r) c FROM (SELECT rank() OVER (ORDER BY n) r FROM {})": "window function",
    "SELECT count(*) c FROM {} FULL JOIN names USING (k)": "FULL JOIN",
    "SELECT count(*) c FROM (SELECT k FROM {} UNION ALL SELECT 1)": "UNION",
    "SELECT count(*) c FROM {0} WHERE n > (SELECT avg(n) FROM {0})": "with each other",
}


def insert(lake, chance):
    def maybe(value):
        return "NULL" if chance.random() < 0.15 else value

    rows = [
        f"({maybe(chance.randrange(5))}, {maybe(repr(chance.choice('abc')))}, "
        f"{maybe(chance.randrange(100))}, {maybe(chance.randrange(9999) / 100)}, "
        f"{chance.randrange(999)}.{chance.randrange(10**18):018}, {chance.randrange(99) / 4}, "
        f"timestamp_seconds({chance.randrange(20000)}))"
        for _ in range(chance.randint(1, 25))
    ]
    lake.sql(f"INSERT INTO src VALUES {', '.join(rows)}")


def source_lake(cli, properties=""):
    lake = Lake(cli)
    lake.sql(f"CREATE TABLE src ({SOURCE}) {properties}")
    lake.sql("CREATE TABLE names AS SELECT int(id) k, string(id) name FROM range(3)")
    return lake


def declare(lake, kind, queries, source):
    lake.define(
        "".join(f"CREATE {kind} t{i} AS {q.format(source)};" for i, q in enumerate(queries))
    )


def run_and_compare(lake, queries):
    """The strategies of each table's batches."""
    events = lake.run()
    for i, query in enumerate(queries):
        lake.assert_equals_query(f"t{i}", query.format("src"))
    return [{e["strategy"] for e in events if is_batch_of(e, f"t{i}")} for i in range(len(queries))]


@pytest.mark.parametrize("kind", ["STREAMING TABLE", "MATERIALIZED VIEW"])
def test_appends(cli, kind):
    lake, chance, queries = source_lake(cli), random.Random(1), EXACT + ONE_WAY
    declare(lake, kind, queries, "STREAM src" if kind == "STREAMING TABLE" else "src")
    assert {row["strategy"] for row in lake.plan().values()} == {"incremental"}
    run_and_compare(lake, queries)
    for step in range(3):
        insert(lake, chance)
        used = run_and_compare(lake, queries)
        assert step == 0 or used == [{"incremental"}] * len(queries)
    lake.sql("OPTIMIZE src")
    assert run_and_compare(lake, queries) == [set()] * len(queries)
    assert len(list((lake.warehouse / "t0/_lochan/aggregate").iterdir())) == 1


@pytest.mark.parametrize("feed", [True, False])
def test_changes(cli, feed):
    lake = source_lake(cli, f"TBLPROPERTIES (delta.enableChangeDataFeed = {feed})")
    chance, queries = random.Random(2), EXACT + ONE_WAY
    declare(lake, "MATERIALIZED VIEW", queries, "src")
    insert(lake, chance)
    run_and_compare(lake, queries)
    for change in ("UPDATE src SET k = k + 1, n = NULL WHERE n < 40", "DELETE FROM src"):
        insert(lake, chance)
        lake.sql(change)
        used = run_and_compare(lake, queries)
        assert all(("recompute" in each) != feed for each in used[: len(EXACT)])
        assert "recompute" in used[-1]


def test_what_cannot_be_incremental(cli):
    lake, chance = source_lake(cli), random.Random(3)
    declare(lake, "MATERIALIZED VIEW", RECOMPUTED, "src")
    for row, reason in zip(lake.plan().values(), RECOMPUTED.values(), strict=True):
        assert (row["strategy"], reason in row["reason"]) == ("recompute", True), row
    for _ in range(2):
        insert(lake, chance)
        run_and_compare(lake, list(RECOMPUTED))
    assert run_and_compare(lake, list(RECOMPUTED)) == [set()] * len(RECOMPUTED)
    for query, reason in RECOMPUTED.items():
        declare(lake, "STREAMING TABLE", [query], "STREAM src")
        with pytest.raises(DeltaError, match=reason):
            lake.plan()


def test_a_view_of_file_names_follows_compaction(cli):
    lake, query = source_lake(cli), "SELECT _metadata.file_name f, count(*) c FROM {} GROUP BY 1"
    declare(lake, "MATERIALIZED VIEW", [query], "src")
    for change in ("INSERT INTO src (k) VALUES (1)",) * 2 + ("OPTIMIZE src",):
        lake.sql(change)
        run_and_compare(lake, [query])


@pytest.mark.parametrize("files", ["aggregate/*.parquet", "streams/*/*/*.json"])
@pytest.mark.parametrize("left", [None, 0, 0.5, "zeros"])
def test_a_view_outlives_what_a_power_cut_takes(cli, files, left):
    lake, chance = source_lake(cli), random.Random(5)
    query = "SELECT k, sum(n) n FROM {} GROUP BY k"
    declare(lake, "MATERIALIZED VIEW", [query], "src")
    for _ in range(2):
        insert(lake, chance)
        lake.run()
    newest = max((lake.warehouse / "t0/_lochan").glob(files))
    whole = newest.read_bytes()
    newest.unlink()
    if left is not None:
        newest.write_bytes(
            bytes(len(whole)) if left == "zeros" else whole[: int(len(whole) * left)]
        )
    for strategy in ("recompute", "incremental"):
        insert(lake, chance)
        assert run_and_compare(lake, [query]) == [{strategy}]


def test_a_view_starts_again_when_it_must(cli):
    lake, chance = source_lake(cli), random.Random(4)
    query = "SELECT name, sum(n) n FROM {} JOIN names USING (k) GROUP BY name"
    declare(lake, "MATERIALIZED VIEW", [query], "src")
    insert(lake, chance)
    lake.run()
    for change in (
        "UPDATE names SET name = 'other' WHERE k = 1",
        "DELETE FROM t0",
        "RESTORE t0 TO VERSION AS OF 1",
        "ALTER TABLE src ADD COLUMN more INT",
        "ERASE FROM t0 WHERE name = 'other' TRUNCATE HISTORY",
        f"DROP TABLE src; CREATE TABLE src ({SOURCE}); INSERT INTO src (k, n) VALUES (1, 1)",
    ):
        lake.sql(change)
        assert run_and_compare(lake, [query]) == [{"recompute"}], change
    for other in ("SELECT DISTINCT s FROM {}", "SELECT n FROM {}", query):
        declare(lake, "MATERIALIZED VIEW", [other], "src")
        run_and_compare(lake, [other])


@pytest.mark.parametrize("test", ["t < now()", "t < current_date", "rand() < 2"])
def test_a_view_that_changes_by_itself(cli, test):
    lake = source_lake(cli).define(
        f"CREATE MATERIALIZED VIEW v AS SELECT count(*) c FROM src WHERE {test}"
    )
    assert lake.strategies("v") == lake.strategies("v") == ["recompute"]


def test_a_streaming_aggregate_is_not_continued_as_another(cli):
    lake = source_lake(cli)
    for number, call in enumerate(("sum(n)", "sum(k)")):
        insert(lake, random.Random(number))
        declare(lake, "STREAMING TABLE", [f"SELECT s, {call} a FROM {{}} GROUP BY s"], "STREAM src")
        if number:
            with pytest.raises(DeltaError, match="other keys or functions"):
                lake.run()
        lake.run(full_refresh=bool(number))
        lake.assert_equals_query("t0", f"SELECT s, {call} FROM src GROUP BY s")


def test_a_watermark(cli):
    lake = Lake(cli).define("""
        CREATE STREAMING TABLE hours AS SELECT window.start, count(*) n
        FROM STREAM read_files('$IN', format => 'json', schema => 'minute INT')
            WATERMARK timestamp_seconds(minute * 60) AS t DELAY OF INTERVAL 10 MINUTES
        GROUP BY window(t, '1 hour')""")
    late = []
    for minutes in ([5, 130, 1], [119, 120, 3, 125], [121, 200], [189, 190]):
        lake.land({"minute": minute} for minute in minutes)
        late += [event["rows_late"] for event in lake.run() if is_batch_of(event, "hours")]
    assert late == [0, 2, 0, 1]
    hours = [datetime(1970, 1, 1, hour, tzinfo=timezone.utc) for hour in (0, 2, 3)]
    assert sorted(lake.rows("hours")) == list(zip(hours, (2, 4, 2), strict=True))


def versions_of(changes, ignores_nulls, tracked):
    """[key, a, b, start, end] for each version, from all changes in order."""
    versions, current = [], {}
    for change in sorted(changes, key=lambda change: change["seq"]):
        key, seq, old = change["k"], change["seq"], current.pop(change["k"], None)
        new = [key, change["a"], change["b"], seq, None]
        for i in (1, 2):
            if ignores_nulls and old and new[i] is None:
                new[i] = old[i]
        if old and not change["gone"] and all(old[i] == new[i] for i in tracked):
            old[1:3], current[key] = new[1:3], old
            continue
        if old:
            old[4] = seq
        if not change["gone"]:
            versions.append(current.setdefault(key, new))
    return versions


def test_auto_cdc_in_any_order(cli):
    forms = {
        "one": ("", "", False, None),
        "one_filled": ("IGNORE NULL UPDATES", "STORED AS SCD TYPE 1", True, None),
        "two": ("", "STORED AS SCD TYPE 2", False, (1, 2)),
        "two_of_a": ("IGNORE NULL UPDATES", "STORED AS SCD TYPE 2 TRACK HISTORY ON a", True, (1,)),
    }
    sql = """CREATE TEMPORARY VIEW changes AS SELECT * FROM STREAM read_files('$IN',
        format => 'json', schema => 'k INT, a INT, b STRING, seq INT, gone BOOLEAN');"""
    for name, (nulls, storage, _, _) in forms.items():
        sql += f"""CREATE STREAMING TABLE {name};
            APPLY CHANGES INTO live.{name} FROM stream(changes) KEYS (k) {nulls}
            APPLY AS DELETE WHEN gone SEQUENCE BY seq COLUMNS k, a, b {storage};"""
    lake, chance, seen = Lake(cli).define(sql), random.Random(5), []
    pick = chance.choice
    changes = [
        {"k": pick([1, 2, 3, 4, None]), "a": pick([1, 2, None]), "b": pick(["x", "y", None])}
        | {"seq": seq, "gone": chance.random() < 0.2}
        for seq in chance.sample(range(90), 90)
    ]
    for first in range(0, 90, 15):
        batch = changes[first : first + 15]
        seen += batch
        lake.land(batch + chance.sample(seen, 3))
        lake.run()
        for name, (_, _, ignores_nulls, tracked) in forms.items():
            versions = versions_of(seen, ignores_nulls, tracked or ())
            wanted = versions if tracked else [v[:3] for v in versions if v[4] is None]
            assert bag(lake.rows(name)) == bag(map(tuple, wanted)), name
    lake.land([{"k": 1}])
    with pytest.raises(DeltaError, match="NULL for SEQUENCE BY"):
        lake.run()
    lake.sql("DROP TABLE one__cdc_state")
    with pytest.raises(DeltaError, match="one__cdc_state. was dropped"):
        lake.run()


def test_bits_and_truths_come_from_new_rows(cli):
    lake = Lake(cli)
    query = "SELECT bit_or(v), bit_and(v), bit_xor(v), bool_and(v > 3), any(v > 6) FROM bits"
    lake.sql("CREATE TABLE bits AS SELECT 5 v")
    lake.define(f"CREATE MATERIALIZED VIEW m AS {query}").run()
    for value in 3, 15, "NULL":
        lake.sql(f"INSERT INTO bits VALUES ({value})")
        assert lake.strategies("m") == ["incremental"]
        lake.assert_equals_query("m", query)
