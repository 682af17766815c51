"""Pipelines from the command and from Python: the graph, expectations, triggers and the report."""

import json
import os
import pty
import signal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

import lochan
import stand_in
from browser import open_page
from lochan.exceptions import DeltaError
from pipeline_support import MEDALLION, Lake, bag, check_medallion, wait_until

FILES = "STREAM read_files('$IN', format => 'json', schema => 'id BIGINT, k BIGINT, v BIGINT')"
ONE = "CREATE STREAMING TABLE t AS SELECT * FROM STREAM src;"


@pytest.fixture
def lake(cli):
    return Lake(cli)


@pytest.fixture
def src(lake):
    lake.sql("CREATE TABLE src AS SELECT id, id % 3 AS k FROM range(10)")
    return lake


def records(first, end):
    return [{"id": n, "k": n % 9, "v": n % 50 - 5} for n in range(first, end)]


def test_bronze_silver_gold(cli, lake):
    lake.define(MEDALLION.format(source=FILES)).land(records(0, 100))
    plan = cli("pipeline", "plan", "p.sql").stdout
    assert "incremental: from the new rows of silver" in plan
    assert "recompute: count(DISTINCT v) needs all the rows" in plan
    assert not lake.warehouse.exists()
    assert "quarantined" in cli("pipeline", "run", "p.sql").stderr
    lake.land(records(100, 130))
    counts = cli("pipeline", "run", "p.sql", "--format", "jsonl").stdout.splitlines()
    assert json.loads(counts[1]) == {
        **{"name": "silver", "state": "current", "batches": 1, "rows_written": 22},
        **{"rows_dropped": 3, "rows_quarantined": 5, "rows_late": 0},
    }
    assert [event["event"] for event in lake.run()] == ["start", "end"]
    check_medallion(lake, records(0, 130))
    assert lake.sql("""SELECT sum(rows_checked), sum(rows_failed), count(DISTINCT run_id)
        FROM lochan_event_log WHERE expectation = 'positive'""") == [(130, 15, 2)]


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("CREATE MATERIALIZED VIEW a AS SELECT * FROM b; CREATE TEMPORARY VIEW b AS "
         "SELECT 1 x WHERE EXISTS (SELECT * FROM a)", "a -> b -> a"),
        ("CREATE MATERIALIZED VIEW a AS SELECT * FROM tt", 'Did you mean "t"'),
        ("CREATE MATERIALIZED VIEW a AS SELECT nope FROM t", "nope"),
        ("CREATE MATERIALIZED VIEW a AS SELECT * FROM delta.`nowhere`", "nowhere"),
        ("CREATE MATERIALIZED VIEW T AS SELECT 1 x", "defined twice"),
        ("CREATE MATERIALIZED VIEW a AS SELECT * FROM STREAM t", "reads a STREAM"),
        ("CREATE STREAMING TABLE a AS SELECT * FROM t", "reads no STREAM"),
        ("CREATE STREAMING TABLE a", "no flow goes into it"),
        ("CREATE FLOW f AS INSERT INTO a BY NAME SELECT * FROM STREAM t", "no streaming table"),
        ("CREATE STREAMING TABLE a AS SELECT * FROM STREAM t WITH (nope = 1)", "nope"),
        ("CREATE STREAMING TABLE a AS SELECT * FROM STREAM range(3)", "range"),
        ("CREATE STREAMING TABLE a AS SELECT id FROM src LEFT JOIN STREAM t USING (id)", "outer"),
        ("CREATE STREAMING TABLE a (CONSTRAINT c EXPECT (z > 0)) AS SELECT * FROM STREAM t", "z"),
        ("CREATE STREAMING TABLE a PARTITIONED BY (z) AS SELECT * FROM STREAM t", "z"),
        ("CREATE STREAMING TABLE a TBLPROPERTIES (delta.z = 1) AS SELECT * FROM STREAM t", "a.z"),
        ("CREATE STREAMING TABLE a; APPLY CHANGES INTO a FROM STREAM t KEYS (z) "
         "SEQUENCE BY id", "z"),
        ("CREATE TEMPORARY VIEW v AS SELECT max(timestamp(id)) m FROM STREAM t; CREATE STREAMING "
         "TABLE a AS SELECT * FROM STREAM v WATERMARK m DELAY OF INTERVAL 1 HOUR", "comes after"),
        ("CREATE STREAMING TABLE a AS SELECT * FROM STREAM read_files('${in}/x')", "${in} has no"),
        ("CREATE MATERIALIZED VIEW a AS SELECT ${n} x", "${n} has no value"),
        ("SET spark.sql.parquet.compression.codec = zstd", "--set"),
        ("USE CATALOG main", 'no catalog "main"'),
        ("CREATE STREAMING TABLE a AS SELECT * FROM cloud_files('.')", "do not fit cloud_files"),
        ("CREATE STREAMING TABLE a AS SELECT * FROM STREAM read_files('.', schemaLocation => 's')",
         "leave it out"),
        ("CREATE PRIVATE MATERIALIZED VIEW a LOCATION 'a' AS SELECT 1 x", "private"),
        ("CREATE STREAMING TABLE a; AUTO CDC INTO a FROM STREAM t KEYS (k) APPLY AS TRUNCATE WHEN "
         "k = 1 SEQUENCE BY id STORED AS SCD TYPE 2", "TYPE 2"),
        ("\n-- é\nSET a = 1; CREATE MATERIALIZED VIEW a AS SELECT ${a} x, )", "line 3, column 54"),
        ("DELETE FROM t", "statements of a pipeline"),
    ],
)  # fmt: skip
def test_a_mistake_fails_before_anything_is_written(cli, src, sql, words):
    src.define(ONE + sql)
    assert words in cli("pipeline", "run", "p.sql", status=1).stderr
    assert sorted(os.listdir(src.warehouse)) == ["_lochan", "src"]


def test_a_folder_with_schemas_flows_and_views(cli, src):
    (src.folder / "sql").mkdir()
    (src.folder / "sql/notes.txt").write_text("no SQL")
    (src.folder / "sql/a.sql").write_text("""
        CREATE MATERIALIZED VIEW gold.named (n COMMENT 'rows')
            AS SELECT count(*) FROM silver.both""")
    (src.folder / "sql/b.sql").write_text("""
        USE SCHEMA silver;
        CREATE TEMPORARY VIEW high AS SELECT * FROM STREAM default.src WHERE id > int(:least);
        CREATE OR REFRESH STREAMING TABLE both (id BIGINT NOT NULL, k INT, name STRING)
            COMMENT 'all of it' PARTITIONED BY (k) TBLPROPERTIES (tier = 'silver');
        CREATE FLOW one AS INSERT INTO both BY NAME SELECT k, id FROM STREAM(LIVE.high);
        CREATE FLOW two AS INSERT INTO both BY NAME
            SELECT s.id, name FROM STREAM default.src s JOIN (SELECT 1 k, 'x' name) USING (k)
            UNION ALL SELECT -id, 'y' FROM STREAM default.src WHERE id = 4""")
    for flags in ([], [], ["--full-refresh"], []):
        src.sql("INSERT INTO src SELECT max(id) + 1, 1 FROM src")
        cli("pipeline", "run", "sql", "--param", "least=7", *flags)
        wanted = """SELECT id, k, NULL FROM src WHERE id > 7 UNION ALL
            SELECT id, NULL, 'x' FROM src WHERE k = 1 UNION ALL SELECT -4, NULL, 'y'"""
        src.assert_equals_query("silver.both", wanted)
        src.assert_equals_query("gold.named", f"SELECT count(*) FROM ({wanted})")
    metadata = DeltaTable(src.warehouse / "silver.db/both").metadata()
    assert (metadata.description, metadata.partition_columns) == ("all of it", ["k"])
    assert metadata.configuration["tier"] == "silver"
    assert src.sql("DESCRIBE gold.named")[0] == ("n", "bigint", "rows")


def test_a_changed_declaration(src):
    src.define(ONE).run()
    src.define(ONE.replace(" AS SELECT *", " COMMENT 'c' AS SELECT *, 1 one"))
    src.sql("INSERT INTO src VALUES (10, 1)")
    src.run()
    assert src.sql("SELECT count(*), count(one) FROM t") == [(11, 1)]
    assert src.sql("DESCRIBE DETAIL t")[0][3] == "c"
    for other in ("STREAMING TABLE t PARTITIONED BY (k) AS SELECT * FROM STREAM src",
                  "MATERIALIZED VIEW t AS SELECT * FROM src"):  # fmt: skip
        with pytest.raises(DeltaError, match="is now declared"):
            src.define(f"CREATE {other}").run()
        src.run(full_refresh=["t"])
        src.assert_equals_query("t", "SELECT * FROM src")
    src.define("CREATE MATERIALIZED VIEW t CLUSTER BY (k) AS SELECT * FROM src").run()
    assert (
        src.connection.sql("DESCRIBE DETAIL t").to_pyarrow_table()["clusteringColumns"][0].as_py()
    )


def test_another_table_is_not_taken_over(src):
    with pytest.raises(DeltaError, match="not made by a pipeline"):
        src.define("CREATE MATERIALIZED VIEW src AS SELECT 1 x").run()
    assert len(src.rows("src")) == 10


def test_a_failure_stops_only_its_dependents_until_a_full_refresh(cli, src):
    src.define(f"""{ONE}
        CREATE STREAMING TABLE u (CONSTRAINT c EXPECT (k > 0) ON VIOLATION QUARANTINE)
            AS SELECT * FROM STREAM t;
        CREATE MATERIALIZED VIEW bad AS SELECT count(*) n FROM u_quarantine;
        CREATE STREAMING TABLE other AS SELECT * FROM STREAM src WITH (skipChangeCommits = true)""")
    src.run()
    src.sql("DELETE FROM src WHERE id = 3; INSERT INTO src VALUES (10, 1)")
    complaint = cli("pipeline", "run", "p.sql", "--alert", "cat > alert.json", status=1).stderr
    assert "u was skipped" in complaint and "bad was skipped" in complaint
    assert json.loads((src.folder / "alert.json").read_text())["table_name"] == "t"
    assert (len(src.rows("t")), len(src.rows("other"))) == (10, 11)
    cli("pipeline", "run", "p.sql", "--full-refresh", "t")
    src.assert_equals_query("u", "SELECT * FROM src WHERE k > 0")
    assert (src.rows("bad"), len(src.rows("other"))) == ([(3,)], 11)
    src.sql("RESTORE t TO VERSION AS OF 0")
    assert "refresh" in cli("pipeline", "run", "p.sql", status=1).stderr


def test_expectations_that_fail_and_alert(cli, src):
    def run(rule, status):
        src.define(ONE.replace(" t ", f" t (CONSTRAINT c EXPECT {rule}) "))
        return cli("pipeline", "run", "p.sql", "--alert", "cat >> alerts", status=status).stderr

    assert "id: 9" in run("(id < 9) ON VIOLATION FAIL UPDATE", 1).replace(" =", ":")
    assert "4 of 10 rows" in run("(k > 0) ON VIOLATION QUARANTINE FAIL ABOVE 39.9 PERCENT", 1)
    assert src.rows("t") == src.rows("t_quarantine") == []
    assert "warning" in run("(nullif(k, 0) > 0) WARN ABOVE 10% FAIL ABOVE 40%", 0)
    assert len(src.rows("t")) == 10
    alerts = [json.loads(line) for line in (src.folder / "alerts").read_text().splitlines()]
    assert [a.get("action", a["event"]) for a in alerts] == ["fail", "failure"] * 2 + ["warn"]
    facts = {"table_name": "t", "expectation": "c", "rows_failed": 4, "threshold_percent": 10}
    assert facts.items() <= alerts[-1].items()


def test_files_that_come_later_grow_and_break(lake):
    (lake.folder / "in").mkdir()
    sql = """CREATE STREAMING TABLE raw AS SELECT * FROM STREAM read_files('$IN', format => 'json');
        CREATE STREAMING TABLE clean (
            CONSTRAINT parsed EXPECT (_rescued_data IS NULL) ON VIOLATION QUARANTINE
        ) AS SELECT * FROM STREAM raw;"""
    with pytest.warns(Warning, match="was not made"):
        lake.define(sql).run()
    lake.land([{"a": 1}])
    lake.run()
    lake.land([{"a": 2, "b": "x"}, "{broken"])
    lake.define(sql + "CREATE MATERIALIZED VIEW v AS SELECT a, b FROM clean").run()
    assert bag(lake.rows("v")) == bag([(1, None), (2, "x")])
    ((rescued,),) = lake.sql("SELECT _rescued_data FROM clean_quarantine")
    assert "000002.json" in rescued


@pytest.mark.parametrize("trigger", ["continuous", "100ms"])
def test_triggers_and_sigterm(lake, trigger):
    def has_reached_the_end(last):
        try:
            return lake.sql("SELECT max(id) FROM latest") == [(last,)]
        except DeltaError:
            return False

    lake.define(MEDALLION.format(source=FILES)).land(records(0, 20))
    with lake.start("--trigger", trigger) as runner:
        try:
            for end in (20, 40, 60):
                wait_until(lambda end=end: has_reached_the_end(end - 1))
                lake.land(records(end, end + 20))
        finally:
            runner.send_signal(signal.SIGTERM)
        assert runner.wait(60) == 130
    assert lake.sql("SELECT error_class FROM lochan_event_log WHERE event = 'end'") == [
        ("CANCELLED",)
    ]
    lake.run()
    check_medallion(lake, records(0, 80))


def test_a_listener_can_end_a_run(src):
    def listen(event):
        if event["event"] == "batch":
            raise KeyError(event["rows_written"])

    with pytest.raises(KeyError, match="10"):
        src.define(ONE).pipeline().run("continuous", on_event=listen)
    with pytest.raises(DeltaError, match="trigger must be"):
        src.pipeline().run("sometimes")


@pytest.mark.parametrize(
    "words", ["", "run", "go p.sql", "run p.sql t", "run p.sql --trigger 5", "plan p.sql --alert x"]
)
def test_wrong_usage(cli, words):
    cli("pipeline", *words.split(), status=2)


def test_the_live_table(cli, src):
    ours, theirs = pty.openpty()
    src.define(ONE)
    environment = {**os.environ, "TERM": "xterm"}
    assert cli.start("pipeline", "run", "p.sql", stderr=theirs, env=environment).wait(120) == 0
    shown = os.read(ours, 1 << 16).decode()
    os.close(ours), os.close(theirs)
    assert "running" in shown and "\x1b[A" in shown
    assert shown.splitlines()[-1].split()[:4] == ["t", "current", "1", "10"]


def test_the_report(cli, lake):
    sql = MEDALLION.format(source=FILES).replace("not_seven", "`<b>seven`")
    lake.define(sql.replace("QUARANTINE", "QUARANTINE WARN ABOVE 1 PERCENT")).land(records(0, 100))
    assert "never" in cli("pipeline", "report", "p.sql").stdout
    cli("pipeline", "run", "p.sql")
    cli("pipeline", "report", "p.sql", "--html", "report.html")
    page = open_page(lake.folder / "report.html")
    assert {"silver_quarantine", "100 rows", "<b>seven", "10.00%", "done"} <= {
        text.strip() for text in page.texts
    }
    assert "path" in page.tags and not {"b", "script"} & {*page.tags}
    assert not {"src", "href"} & page.attributes


@pytest.mark.parametrize(
    "item",
    [
        "count(*) OVER (PARTITION BY id <= (SELECT id FROM least)) AS n FROM a",
        "count(*) OVER w AS n FROM a WINDOW w AS (ORDER BY id <= (SELECT id FROM least))",
        "percentile_cont(0.5) WITHIN GROUP (ORDER BY id * (SELECT id FROM least)) AS n FROM a",
    ],
)
def test_a_table_that_only_a_window_or_an_order_reads_comes_first(lake, item):
    lake.sql("CREATE TABLE a AS SELECT * FROM range(2, 5)")
    lake.define(f"""CREATE MATERIALIZED VIEW m AS SELECT {item};
        CREATE MATERIALIZED VIEW least AS SELECT min(id) AS id FROM a""").run()
    lake.assert_equals_query("m", f"SELECT {item}")


def test_either_name_of_the_change_feed(lake):
    lake.sql("CREATE TABLE a AS SELECT 1 AS id")
    lake.define("""
        CREATE STREAMING TABLE b TBLPROPERTIES (delta.enableChangeDataFeed = true)
        AS SELECT * FROM STREAM a;
        CREATE STREAMING TABLE c
        AS SELECT id, _change_type AS kind FROM STREAM b WITH (readChangeData = true)""").run()
    assert lake.rows("c") == [(1, "insert")]


def of_files(lake, options):
    files = f"read_files('$IN', format => 'json', {options})"
    return lake.define(f"CREATE STREAMING TABLE t AS SELECT id FROM STREAM {files}")


def test_first_files_without_columns_hold_nothing_up(lake):
    for lines in ([""], ["{}"], [" "], [{"id": 1}], [""], [{"id": 2}]):
        lake.land(lines)
    of_files(lake, "maxFilesPerTrigger => 1").run()
    assert bag(lake.rows("t")) == bag([(None,), (1,), (2,)])


def test_no_file_of_a_folder_that_was_empty_counts_as_existing(lake):
    (lake.folder / "in").mkdir()
    of_files(lake, "includeExistingFiles => false")
    with pytest.warns(match="a later run skips the files"):
        lake.run()

    def on_event(event):
        if event["event"] == "start":
            lake.land([{"id": 1}])

    lake.pipeline().run(on_event=on_event)
    assert lake.rows("t") == [(1,)]


@pytest.mark.parametrize("is_remote", [False, True])
def test_only_real_tables_inside_a_folder_are_left_out(lake, is_remote):
    folder = lake.folder / "in"
    lochan.write_deltalake(folder / "table", pa.table({"id": [9]}))
    (folder / "plain").mkdir()
    (folder / "plain" / "_delta_log_notes.txt").write_text("none")
    pq.write_table(pa.table({"id": [1]}), folder / "plain" / "a.parquet")
    with stand_in.serving() as bucket:
        bucket.upload(folder, "in")
        source = "s3://lake/in" if is_remote else folder
        lake.define(f"""CREATE STREAMING TABLE t
            AS SELECT id FROM STREAM read_files('{source}', format => 'parquet')""")
        connection = lochan.connect(warehouse=lake.warehouse, storage_options=bucket.options())
        lochan.Pipeline(lake.path, connection).run()
    assert lake.rows("t") == [(1,)]


@pytest.mark.parametrize("format", ["table", "csv", "jsonl"])
def test_a_blocked_plan_fails_in_every_format(cli, src, format):
    src.define("CREATE OR REFRESH STREAMING TABLE t AS SELECT * FROM STREAM src").run()
    assert cli("pipeline", "plan", "p.sql", "--format", format).stdout
    src.sql("DROP TABLE t; CREATE TABLE t AS SELECT 1 AS other")
    done = cli("pipeline", "plan", "p.sql", "--format", format, status=1)
    assert "blocked" in done.stdout and "PIPELINE_BLOCKED" in done.stderr
