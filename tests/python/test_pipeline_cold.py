"""Aggregates with enough groups that those of the past are left alone."""

import json
import random
import shutil

import pytest

from lochan.exceptions import DeltaError
from pipeline_support import Lake, bag, is_batch_of

KINDS = {"STREAMING TABLE": "STREAM src", "MATERIALIZED VIEW": "src"}
DAILY = "SELECT date(t) day, k, count(*) c, sum(n) s FROM {} GROUP BY ALL"
PARTIAL = [
    DAILY,
    "SELECT k, window, avg(n) a FROM {} GROUP BY k, window(t, '1 day') HAVING sum(n) % 3 > 0",
    "SELECT k, window.end e, count(*) c FROM {} GROUP BY k, window(t, '2 days', '1 day')",
    "SELECT count(*) c, tinyint(d - 100) d, k FROM {} GROUP BY ALL",
    "SELECT b, k, c + 1 c FROM (SELECT k, t::timestamp_ntz b, count(*) c FROM {} GROUP BY ALL)",
    "SELECT date(t) day, k, sum(n) s FROM {} GROUP BY CUBE (date(t), k)",
]
WHOLE = [
    "SELECT date(t) day, k, sum(count(*)) OVER (PARTITION BY k) c FROM {} GROUP BY date(t), k",
    "SELECT string(max(t)) m, string(k) k, string(d) d FROM {} GROUP BY d, k",
    "SELECT max(t) m, string(k) k, count(*) c FROM {} GROUP BY d, string(k)",
    "SELECT d, k, count(*) c FROM {} GROUP BY ALL ORDER BY c DESC, d, k LIMIT 5000",
]


def add_days(lake, first, end, keys=100):
    lake.sql(f"""INSERT INTO src SELECT d.id, timestamp_seconds(d.id * 86400), k.id, d.id + k.id
                 FROM range({first}, {end}) d, range({keys}) k""")


def start(cli, kind, queries, options=""):
    lake = Lake(cli)
    lake.sql("""CREATE TABLE src (d INT, t TIMESTAMP, k INT, n BIGINT)
                TBLPROPERTIES (delta.enableChangeDataFeed = true)""")
    declare(lake, kind, queries, options)
    add_days(lake, 0, 60)
    lake.sql("INSERT INTO src (k, n) VALUES (1, 1)")
    run(lake, queries)
    return lake


def declare(lake, kind, queries, options=""):
    statements = (f"CREATE {kind} t{i} {options} AS {q};" for i, q in enumerate(queries))
    lake.define("".join(statements).replace("{}", KINDS[kind]))


def run(lake, queries):
    """How many rows were written to each table."""
    events = lake.run()
    for i, query in enumerate(queries):
        lake.assert_equals_query(f"t{i}", query.format("src"))
    return [
        sum(event["rows_written"] for event in events if is_batch_of(event, f"t{i}"))
        for i in range(len(queries))
    ]


def states(lake):
    return sorted((lake.warehouse / "t0/_lochan/aggregate").iterdir())


@pytest.mark.parametrize("kind", KINDS)
def test_only_recent_groups_are_written(cli, kind):
    queries = PARTIAL + WHOLE
    lake = start(cli, kind, queries)
    for day in (59, 60):  # an integer is not taken to be rising until it is seen to
        add_days(lake, day, day + 1, keys=30)
        lake.sql("INSERT INTO src (k, n) VALUES (1, 1)")
        written = run(lake, queries)
    assert all(0 < rows < 700 for rows in written[: len(PARTIAL)]), written
    assert all(rows >= 5000 for rows in written[len(PARTIAL) :]), written
    assert bag(lake.rows("t0")) == bag(lake.sql(DAILY.format("src")))


def test_the_first_batch_after_all_rows_is_small(cli):
    lake = start(cli, "MATERIALIZED VIEW", [DAILY])
    add_days(lake, 59, 61)
    assert run(lake, [DAILY]) == [501]


@pytest.mark.parametrize(
    "kind, options",
    [
        ("STREAMING TABLE", ""),
        ("MATERIALIZED VIEW", ""),
        ("MATERIALIZED VIEW", "TBLPROPERTIES (delta.enableDeletionVectors = true)"),
        ("STREAMING TABLE", "TBLPROPERTIES (delta.columnMapping.mode = 'name')"),
    ],
)
def test_late_rows_and_changes(cli, kind, options):
    queries, chance, today = PARTIAL[:4], random.Random(kind + options), 60
    lake, most_states = start(cli, kind, queries, options), 0
    for step in range(9):
        add_days(lake, today, today := today + chance.choice([1, 25]))
        late = chance.randrange(today)
        if step % 3 == 2:
            add_days(lake, late, late + 1, keys=120)
        if step == 4:
            lake.sql("OPTIMIZE t0")
        if step in (3, 7) and kind == "MATERIALIZED VIEW":
            lake.sql(f"UPDATE src SET t = NULL, n = 7 WHERE d = {late} AND k < 9")
            lake.sql(f"DELETE FROM src WHERE d = {late + 1}")
        run(lake, queries)
        most_states = max(most_states, len(states(lake)))
    assert most_states > 2
    add_days(lake, -1, 0)
    run(lake, queries)
    assert len(states(lake)) == 1


def test_a_partitioned_table_and_its_change_feed(cli):
    options = "PARTITIONED BY (day) TBLPROPERTIES (delta.enableChangeDataFeed = true)"
    lake = start(cli, "MATERIALIZED VIEW", [DAILY], options)
    total = "SELECT k, sum(s) s FROM t0 GROUP BY k"
    lake.define(f"{lake.path.read_text()} CREATE MATERIALIZED VIEW total AS {total}").run()
    for day in (59, 3, 60):
        add_days(lake, day, day + 1)
        assert lake.strategies("total") == ["incremental"]
        lake.assert_equals_query("t0", DAILY.format("src"))
        lake.assert_equals_query("total", total)


@pytest.mark.parametrize("kind", KINDS)
def test_old_rows_follow_a_change_of_the_table_or_the_query(cli, kind):
    lake = start(cli, kind, [DAILY])
    lake.sql("UPDATE t0 SET c = 0 WHERE day = '1970-01-02'")
    inner = f"FROM ({DAILY})"
    for query in (DAILY, f"SELECT day, k, -c c, s {inner}", f"SELECT string(day) day, k {inner}"):
        declare(lake, kind, [query])
        for _ in range(2):
            add_days(lake, 59, 60)
            run(lake, [query])


def test_the_earliest_time_that_there_is(cli):
    lake = start(cli, "MATERIALIZED VIEW", [DAILY])
    query = f"SELECT if(d < 0, timestamp_micros({-(2**63)}), t) t, k, count(*) c FROM src"
    lake.define(f"CREATE MATERIALIZED VIEW v AS {query} GROUP BY ALL").run()
    add_days(lake, -1, 0, keys=7000)
    assert lake.strategies("v") == ["incremental"]
    assert lake.sql("SELECT sum(c) FROM v") == [(13001,)]


def test_expectations_see_all_rows(cli):
    lake = start(cli, "MATERIALIZED VIEW", [DAILY], "(CONSTRAINT some EXPECT (s > 0))")
    add_days(lake, 59, 60)
    counts = [(e["rows_checked"], e["rows_failed"]) for e in lake.run() if "rows_failed" in e]
    assert counts == [(6001, 1)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_that_was_recorded_but_not_committed(cli, kind, tmp_path_factory):
    lake, copy = start(cli, kind, [DAILY]), tmp_path_factory.mktemp("copy")
    log = lake.warehouse / "t0/_delta_log"
    for first, end in ((59, 90), (89, 91), (20, 21)):
        add_days(lake, first, end)
        known = set(log.iterdir())
        shutil.copytree(states(lake)[0].parent, copy, dirs_exist_ok=True)
        lake.run()
        for file in set(log.iterdir()) - known:
            file.unlink()
        shutil.copytree(copy, states(lake)[0].parent, dirs_exist_ok=True)
        lake = Lake(cli)
        assert run(lake, [DAILY])[0] > 9000
    add_days(lake, 90, 91)
    run(lake, [DAILY])


@pytest.mark.parametrize("kind", KINDS)
def test_a_cold_part_that_is_lost(cli, kind):
    lake = start(cli, kind, [DAILY])
    record = max((lake.warehouse / "t0/_lochan/streams").glob("*/*/*.json"))
    memo = json.loads(json.loads(record.read_text())["state"])
    assert memo["formatVersion"] == 2
    (states(lake)[0].parent / memo["cold"][0]["file"]).unlink()
    add_days(lake, 3, 4)
    if kind == "MATERIALIZED VIEW":
        assert run(lake, [DAILY]) == [6001]
    else:
        with pytest.raises(DeltaError, match="erased or deleted"):
            lake.run()
