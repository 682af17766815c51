"""The command's flags, output and exit statuses."""

import json
import os
import re
import resource
import subprocess
import unicodedata
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

ROOT = Path(__file__).parents[2]


def rows_of(path):
    return DeltaTable(path).to_pyarrow_table().sort_by("id").to_pylist()


@pytest.fixture
def many(tmp_path):
    """A query whose output is far larger than a pipe."""
    pq.write_table(pa.table({"n": range(200_000)}), tmp_path / "many.parquet")
    return "SELECT * FROM parquet.`many.parquet`"


@pytest.mark.parametrize(
    "arguments, named",
    [
        (["vacuum", "./t"], "vacuum"),
        (["sql"], "statements"),
        (["sql", "SELECT", "1"], "statements"),
        (["sql", "SELECT 1", "-f", "x.sql"], "statements"),
        (["sql", "SELECT 1", "--form", "csv"], "--form"),
        (["sql", "SELECT 1", "--format", "xml"], "xml"),
        (["sql", "SELECT 1", "--format"], "--format"),
        (["sql", "SELECT 1", "--format=csv", "--format=table"], "twice"),
        (["sql", "SELECT 1", "--output", "x.xlsx"], "x.xlsx"),
        (["sql", "SELECT 1", "--mode", "append"], "--mode"),
        (["sql", "SELECT 1", "--param", "id"], "NAME=VALUE"),
        (["sql", "SELECT 1", "--threads", "0"], "--threads"),
        (["sql", "SELECT 1", "--memory-limit", "lots"], "lots"),
        (["sql", "SELECT 1", "--set", "no.such.setting=1"], "no.such.setting"),
        (["sql", "SELECT 1", "--quiet=no"], "--quiet"),
        (["load", "./t"], "file"),
        (["load", "./t", "a.csv", "--mode", "upsert"], "upsert"),
        (["load", "./t", "a.csv", "--overwrite-schema"], "--mode overwrite"),
        (["load", "./t", "a.csv", "--partition-by", "a,,b"], "--partition-by"),
        (["history"], "table"),
    ],
)
def test_wrong_usage(cli, tmp_path, arguments, named):
    done = cli(*arguments, status=2)
    assert named in done.stderr
    assert done.stdout == ""
    assert not list(tmp_path.iterdir())


def test_help_and_version(cli):
    assert cli("--version").stdout.startswith("lochan 0.")
    for command, flag in [("sql", "--param"), ("load", "--mode"), ("history", "--limit")]:
        assert command in cli("--help").stdout
        text = cli(command, "--help").stdout
        assert flag in text and "--threads" in text
        assert max(map(len, text.splitlines())) <= 80


def test_formats(cli):
    query = "SELECT * FROM VALUES (1, 'a,b', 2.50), (100, NULL, NULL) AS t(id, name, price)"
    assert cli("sql", query).stdout.splitlines() == [
        "  id | name | price",
        "-----+------+-------",
        "   1 | a,b  |  2.50",
        " 100 | NULL |  NULL",
        "(2 rows)",
    ]
    assert cli("sql", query, "--format=csv").stdout == 'id,name,price\n1,"a,b",2.50\n100,,\n'
    lines = cli("--format", "jsonl", "sql", query).stdout.splitlines()
    assert json.loads(lines[0]) == {"id": 1, "name": "a,b", "price": 2.5}
    assert cli("sql", "SELECT 1 AS a WHERE false").stdout == " a\n---\n(0 rows)\n"


def test_tables_align_and_are_harmless(cli, tmp_path):
    values = ["青空文庫", "e\u0301", "a\tb\nc", "\x1b[2J\x07", "\x9b", "\u202eabc", "😀", ""]
    pq.write_table(pa.table({"\x1b]0;x": values, "n": range(8)}), tmp_path / "odd.parquet")
    lines = cli("sql", "SELECT * FROM parquet.`odd.parquet`").stdout.split("\n")[:-2]

    def width(c):
        return 0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) == "W" else 1

    assert len(lines) == len(values) + 2
    assert len({sum(map(width, line.split("|")[0])) for line in lines if "|" in line}) == 1
    assert all(unicodedata.category(c)[0] != "C" for line in lines for c in line)
    assert r"a\tb\nc" in lines[4] and r"\x1b[2J\x07" in lines[5]


def test_errors_are_harmless(cli):
    message = cli("sql", "SELECT CAST(:x AS INT)", "--param", "x=\x1b[2J", status=1).stderr
    assert message.startswith("error [CAST_INVALID_INPUT]: ")
    assert "\x1b" not in message


def test_a_long_table_has_every_row(cli, many):
    lines = cli("sql", many).stdout.splitlines()
    assert [int(line) for line in lines if line.strip().isdigit()] == list(range(200_000))
    assert lines[-1] == "(200,000 rows)"


def test_sources_of_statements(cli, tmp_path):
    script = "-- a comment\nSELECT :a AS x; SELECT length(';') AS y; -- the end\n"
    (tmp_path / "s.sql").write_text(script, "utf-8-sig")
    flags = ["--format", "csv", "--param", "a=it's=1"]
    for arguments in (["sql", script], ["sql", "-f", "s.sql"], ["sql", "-f", "-"], []):
        assert cli(*arguments, *flags, input=script).stdout == "x\nit's=1\ny\n1\n"
    assert "missing.sql" in cli("sql", "-f", "missing.sql", status=1).stderr
    assert cli(input="").stdout == ""


def test_output_takes_the_last_result(cli, tmp_path):
    done = cli("sql", "SELECT 1 AS a; SELECT 2 AS b;\n-- end", "-o", "out.csv", "--format", "csv")
    assert done.stdout == "a\n1\n"
    assert (tmp_path / "out.csv").read_text() == "b\n2\n"
    cli("sql", "SELECT 1 / 0", "--output", "out.csv", status=1)
    assert (tmp_path / "out.csv").read_text() == "b\n2\n"
    assert "no file" in cli("sql", "CREATE TEMP VIEW v AS SELECT 1", "-o", "none.csv").stderr
    assert os.listdir(tmp_path) == ["out.csv"]


def test_a_script_stops_at_its_first_error_and_says_what_stands(cli, tmp_path):
    script = """CREATE TABLE delta.`./t` AS SELECT 1 AS id;
        SELECT nothing; INSERT INTO delta.`./t` VALUES (2)"""
    assert "already made 1 commit" in cli("sql", script, status=1).stderr
    assert rows_of(tmp_path / "t") == [{"id": 1}]


def test_load_and_history(cli, tmp_path):
    table = "./it`s a table"
    done = cli("load", table, "-", "--partition-by", "a, b", input="id,a,b\n1,x,y\n2,x,z\n")
    assert done.stdout == ""
    assert "created" in done.stderr.lower() and str(tmp_path) in done.stderr
    assert "committed version 0" in done.stderr and "2 rows in 2 files" in done.stderr
    assert DeltaTable(tmp_path / table).metadata().partition_columns == ["a", "b"]

    wider = "id,a,b,c\n3,x,y,new\n"
    assert "--merge-schema" in cli("load", table, "-", input=wider, status=1).stderr
    assert cli("load", table, "-", "--merge-schema", "--quiet", input=wider).stderr == ""
    assert "as it was" in cli("load", table, "-", "--mode", "ignore", input=wider).stderr
    cli("load", table, "-", "--mode", "error", input=wider, status=1)
    assert [row["c"] for row in rows_of(tmp_path / table)] == [None, None, "new"]

    assert "operationMetrics" in cli("history", table).stdout
    lines = cli("history", table, "--format", "jsonl").stdout.splitlines()
    assert [json.loads(line)["version"] for line in lines] == [1, 0]
    assert cli("history", table, "--limit", "1").stdout.endswith("(1 row)\n")
    assert "DELTA_MISSING_DELTA_TABLE" in cli("history", "./nothing", status=1).stderr


def test_load_with_a_schema_and_options(cli, tmp_path):
    cli("load", "./t", "-", input="x\n1\n")
    flags = ["--mode", "overwrite", "--overwrite-schema", "--schema", "id SMALLINT, name STRING"]
    cli("load", "./t", "-", *flags, "--option", "sep=~", input="id~name\n7~8\n")
    assert rows_of(tmp_path / "t") == [{"id": 7, "name": "8"}]


def test_a_name_without_a_slash_is_in_the_warehouse(cli, tmp_path):
    assert "lake" in cli("load", "orders", "-", "--warehouse", "lake", input="id\n1\n").stderr
    environment = {**os.environ, "LOCHAN_WAREHOUSE": "lake"}
    assert cli("history", "orders", env=environment).stdout.endswith("(1 row)\n")
    cli("history", "orders", status=1)
    assert os.listdir(tmp_path) == ["lake"]


@pytest.mark.parametrize("format", ["table", "csv"])
def test_a_failed_write_to_standard_output_is_an_error(cli, format):
    with open("/dev/full", "w") as full:
        process = cli.start(
            "sql", "SELECT 1", "--format", format, stdout=full, stderr=subprocess.PIPE
        )
    assert b"standard output: No space left" in process.communicate()[1]
    assert process.returncode == 1


@pytest.mark.parametrize("format", ["table", "csv"])
def test_a_closed_pipe_is_quiet_and_skips_no_statement(cli, tmp_path, many, format):
    script = f"{many}; CREATE TABLE delta.`./t` AS SELECT 1 AS id"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with cli.start("sql", script, "--format", format, "--quiet", **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0
    assert rows_of(tmp_path / "t") == [{"id": 1}]


def test_a_file_size_limit_is_an_error(cli, tmp_path, many):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    assert "too large" in cli("load", "./t", "many.parquet", status=1, preexec_fn=limit).stderr
    assert os.listdir(tmp_path) == ["many.parquet"]


def test_the_demo(cli, tmp_path):
    environment = {**os.environ, "LOCHAN_COMMAND": cli.path}
    command = [ROOT / "examples/demo.sh", tmp_path / "demo"]
    done = subprocess.run(command, env=environment, capture_output=True, check=True)
    for fact in (b"march-wrong.csv", b"line 3", b"quantity", b"10.75"):
        assert fact in done.stderr
    quarantine = DeltaTable(tmp_path / "demo" / "warehouse" / "orders_quarantine")
    assert sorted(quarantine.to_pyarrow_table()["order_id"].to_pylist()) == [3, 8]
    table = DeltaTable(tmp_path / "demo" / "orders")
    assert table.version() == 1
    assert sorted(table.to_pyarrow_table()["order_id"].to_pylist()) == list(range(1001, 1014))


def test_the_notice_of_a_commit_counts_rows_only_for_a_write(cli):
    steps = [
        ("CREATE TABLE t AS SELECT id FROM range(9)", "9 rows in 1 file"),
        ("DELETE FROM t WHERE id = 1", "DELETE; added 1 file; removed 1 file"),
        (
            "ALTER TABLE t SET TBLPROPERTIES (delta.enableDeletionVectors = true)",
            "SET TBLPROPERTIES",
        ),
        ("DELETE FROM t WHERE id = 2", "DELETE; set 1 deletion vector"),
        ("INSERT OVERWRITE t VALUES (1)", "1 row in 1 file, in place of 1 file"),
    ]
    notices = cli("sql", ";".join(statement for statement, _ in steps)).stderr
    said = re.findall(r'committed version .*": (.*)', re.sub(r", [\d.]+ \w*(B|bytes)", "", notices))
    assert said == [notice for _, notice in steps]


def test_a_newcomers_slips(cli):
    (cli.folder / "a.csv").write_text("id,mail\n1,x\n")
    assert cli("help", "load").stdout == cli("load", "--help").stdout
    assert "lochan sql 'restore …'" in cli("restore", "orders", status=2).stderr
    assert "lochan sql 'SELECT …'" in cli("SELECT 1", status=2).stderr
    assert "the table first" in cli("load", "a.csv", "orders", status=2).stderr
    cli("load", "orders", "a.csv")
    renamed = cli("load", "orders", "-", input="id,email\n2,y\n", status=1).stderr
    assert "hint: If a column was renamed" in renamed


def test_the_history_is_brief_for_people(cli):
    cli("sql", "CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2); OPTIMIZE t")
    cli("sql", "DELETE FROM t WHERE id = 1; RESTORE t TO VERSION AS OF 2")
    restore, delete, optimize, insert = cli("history", "t").stdout.splitlines()[2:6]
    assert "numRestoredFiles -> 1" in restore and "numRemovedFiles -> 2" in optimize
    assert delete.endswith("{numDeletedRows -> 1}") and insert.endswith("{numOutputRows -> 1}")
    assert "numCopiedRows" in cli("history", "t", "--format", "csv").stdout


def test_a_format_where_no_rows_are_printed(cli):
    assert "no effect" in cli("passwd", "users", "me", "--format=csv", input="s3cret\n").stderr
    assert (cli.folder / "users").read_text().startswith("me")
    assert "no effect" in cli("serve", "--format=csv", "--port=none", status=2).stderr
