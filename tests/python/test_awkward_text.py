"""Text stays text: in names, partition values, requests, terminal output and CSV."""

import csv
import io
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

import deltalake
import pyarrow as pa
import pytest

import lochan
from test_cli_terminal import Terminal

AWKWARD = [
    "a`b",
    "a'b\\",
    'a"b',
    "x`; DROP TABLE t; --",
    "a.b",
    "../../up",
    "..",
    "%2F%s%n",
    "a b+c&d=e?f#g",
    ":p ${x} {0}",
    "<script>1</script>",
    "\x1b[2J\x07\x9b",
    "line\r\nbreak\t",
    "青空\u202e😀",
    "*[a]",
    " edge ",
]


def quoted(name):
    return "`" + name.replace("`", "``") + "`"


@pytest.mark.parametrize("name", AWKWARD)
def test_as_a_name(tmp_path, name):
    path, column = tmp_path / "t", quoted(name)
    rows = pa.table({name: [1, 2, 3], "v": [0, 0, 0]})
    lochan.write_deltalake(
        path,
        rows,
        partition_by=[name],
        configuration={"delta.columnMapping.mode": "name", "delta.enableChangeDataFeed": "true"},
    )
    table = lochan.DeltaTable(path)
    table.alter.add_constraint({"positive": f"{column} > 0"})
    table.update(updates={"v": f"{column} * 10"})
    table.delete(f"{column} = 1")
    source = pa.table({name: [3, 4], "v": [33, 44]})
    merge = table.merge(source, f"t.{column} = s.{column}", source_alias="s", target_alias="t")
    merge.when_matched_update_all().when_not_matched_insert_all().execute()
    table.optimize.compact(partition_filters=[(name, "=", "3")])
    table.create_checkpoint()
    found = lochan.DeltaTable(path).to_pyarrow_table(columns=[name, "v"], filters=[(name, ">", 0)])
    assert sorted(zip(*found.to_pydict().values(), strict=True)) == [(2, 20), (3, 33), (4, 44)]
    result = lochan.sql(f"SELECT :x AS {column}", params={"x": name})
    assert "<script>" not in "".join(x._repr_html_() for x in (table, table.schema(), result))
    assert not set("\x1b\x07\x9b\r\u202e") & set(str(result))
    assert [entry.name for entry in tmp_path.iterdir()] == ["t"]


def test_as_partition_values(tmp_path):
    path = tmp_path / "deep" / "er" / "t"
    rows = pa.table({"p": AWKWARD, "id": range(len(AWKWARD))})
    lochan.write_deltalake(path, rows, partition_by=["p"])
    table = lochan.DeltaTable(path)
    for number, value in enumerate(AWKWARD):
        assert table.to_pyarrow_table(filters=[("p", "=", value)])["id"].to_pylist() == [number]
    table.update(updates={"id": "id"})
    deleted = table.vacuum(0, dry_run=False, enforce_retention_duration=False)
    files = [file for file in tmp_path.rglob("*.parquet") if "_delta_log" not in file.parts]
    assert len(deleted) == len(files) == len(AWKWARD)
    assert {file.parent.parent for file in files} == {path}
    theirs = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(path))
    assert pa.table(theirs.execute("SELECT p FROM t ORDER BY id"))["p"].to_pylist() == AWKWARD


@pytest.mark.parametrize("name", [name for name in AWKWARD if "/" not in name and name != ".."])
def test_as_a_tables_folder(cli, tmp_path, name):
    (tmp_path / "in.csv").write_text("id\n1\n")
    shown = [cli("load", f"./{name}", "in.csv"), cli("history", f"./{name}")]
    shown.append(cli("inspect", f"./{name}", "--html", "page.html"))
    assert lochan.DeltaTable(tmp_path / name).to_pyarrow_table()["id"].to_pylist() == [1]
    next((tmp_path / name).glob("*.parquet")).write_text("x")
    shown.append(cli("verify", "--deep", f"./{name}", status=1))
    assert not set("\x1b\x07\x9b\r\u202e") & set("".join(d.stdout + d.stderr for d in shown))


def test_messages_and_reports_pass_no_control_character(cli, tmp_path):
    x = "\x1b[2J\x9b\x07\u202e"
    (tmp_path / f"{x}.csv").write_text(f"a,{x}\n1,2\n3,4,5\n")
    (tmp_path / f"{x}.sql").write_text(f"CREATE MATERIALIZED VIEW m AS SELECT int('{x}') AS n")
    mapped = f"TBLPROPERTIES ('{x}' = '{x}', 'delta.columnMapping.mode' = 'name')"
    statements = [
        f"CREATE TABLE t (`{x}` STRING COMMENT '{x}') {mapped}; DESCRIBE EXTENDED t",
        f"INSERT INTO t VALUES ('{x}'); SELECT *, array(*), struct(*) FROM t",
        f"DELETE FROM t WHERE `{x}` = '{x}'; DESCRIBE HISTORY t",
        "SHOW CREATE TABLE t",
        "EXPLAIN SELECT * FROM t",
        f"SELECT `{x}`",
        f"SELECT raise_error('{x}')",
        f"CREATE TABLE `{x}` (a INT)",
    ]
    others = [x], ["sql", "-f", x], ["load", "./u", f"{x}.csv"], ["pipeline", "run", f"{x}.sql"]
    for words in *(["sql", statement] for statement in statements), *others:
        done = cli(*words, status=None)
        shown = done.stdout + done.stderr
        assert "[2J" in shown and not set("\x1b\x9b\x07\u202e") & set(shown), words


def test_verify_escapes_what_the_log_names(cli, tmp_path):
    cli("sql", "CREATE TABLE delta.`./t` AS SELECT 1 AS id")
    (tmp_path / "t" / "_delta_log" / f"{1:020}.json").write_text(
        '{"add":{"path":"%1B[2J.parquet","partitionValues":{},"size":9,"dataChange":true}}\n'
    )
    assert r"\x1b[2J.parquet" in cli("verify", "./t", status=1).stdout


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_terminal_gets_no_control_character(cli, form):
    arguments = "sql", f"--format={form}", "SELECT :x AS x", "--param", "x=\x1b[2J\x9b end"
    with Terminal(cli, *arguments) as terminal:
        shown = terminal.expect(" end")
    assert r"[2J\u009b" in shown and "\x1b[2J" not in shown
    assert "\x9b" in cli(*arguments).stdout


def test_formulas_in_csv(cli, tmp_path):
    run = ["=1+1", "+A1", "-2", "@SUM(A1)", "\tx", "\rx", " =1", "\n=1", "＝1", '=a,"b"']
    plain = ["a=b", "", "a;=1", "'x"]
    lochan.write_deltalake(tmp_path / "t", pa.table({"s": run + plain}))
    query = "SELECT s AS `=s`, -1 AS n FROM delta.`./t`"

    def cells(text):
        return list(csv.reader(io.StringIO(text, newline="")))

    def expected(mark):
        return [[mark + "=s", "n"], *([s, "-1"] for s in [mark + s for s in run] + plain)]

    assert cells(cli("sql", "--format=csv", query).stdout) == expected("")
    setting = "lochan.csv.escapeFormulas=true"
    assert cells(cli("sql", "--format=csv", "--set", setting, query).stdout) == expected("'")
    cli("sql", f"SET {setting}; {query}", "-o", "out.csv")
    assert cells((tmp_path / "out.csv").read_bytes().decode()) == expected("'")


def test_formulas_in_values_that_are_not_strings(cli):
    query = """SELECT X'F800' a, X'00' b, array('=1') c, parse_json('"=1"') d, -1.5 e"""
    done = cli("sql", "--format=csv", "--set", "lochan.csv.escapeFormulas=true", query)
    assert list(csv.reader(done.stdout.splitlines()))[1] == [
        "'+AA=",
        "AA==",
        '["=1"]',
        '"=1"',
        "-1.5",
    ]


def test_urls_and_headers(cli):
    seen = []

    class Bucket(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append((self.path, self.headers))
            self.send_error(403)

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    folder = "a b+c&d=e%2F\r\nX-Extra: 1青"
    with HTTPServer(("127.0.0.1", 0), Bucket) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        options = {
            "endpoint": f"http://127.0.0.1:{server.server_port}",
            "allow_http": "true",
            "region": "us-east-1",
            "access_key_id": "id",
            "secret_access_key": "secret",
            "session_token": "token\r\nX-Extra: 1",
            "user_agent": "agent\r\nX-Extra: 1",
        }
        flags = [f"--storage-option={key}={value}" for key, value in options.items()]
        cli("history", f"s3://bucket/{folder}", *flags, status=1)
        server.shutdown()
    assert seen
    for target, headers in seen:
        assert "X-Extra" not in headers and headers["User-Agent"] == "agent"
        url = urlsplit(target)
        assert folder + "/_delta_log" in unquote(url.path) + dict(parse_qsl(url.query)).get(
            "prefix", ""
        )
