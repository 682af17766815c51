"""lochan serve, through PyHive and SQLAlchemy."""

import datetime
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest
import sqlalchemy
from pyhive import hive
from TCLIService import ttypes
from thrift.transport.TTransport import TTransportException

from serving import EVERY_TYPE, serve

pytestmark = pytest.mark.filterwarnings("ignore")
ENDLESS = "SELECT max(hash(id)) FROM range(1000000000000000)"


def connect(server, **options):
    return closing(hive.connect("127.0.0.1", server.port, **options))


def rows(connection, sql):
    with closing(connection.cursor()) as cursor:
        cursor.execute(sql)
        return cursor.fetchall()


def refusal(connection, sql):
    with pytest.raises(hive.OperationalError) as caught:
        rows(connection, sql)
    return caught.value.args[0].status.sqlState


@pytest.mark.parametrize("options", [{}, {"auth": "NOSASL"}, {"scheme": "http"}])
def test_every_type_on_every_transport(cli, options):
    with serve(cli) as server, connect(server, **options) as db:
        moment = datetime.datetime(2024, 2, 29, 1, 2, 3, 500000)
        plain = (True, 1, 2, 3, 4, 0.1, 0.5, Decimal("12.30"), "é", b"\0\xff", "2024-02-29", moment)
        nested = ("[1,null]", '{"k":"v"}', '{"p":1}')
        both = f"{EVERY_TYPE} UNION ALL SELECT {', '.join(['NULL'] * 15)} ORDER BY i DESC"
        assert rows(db, both) == [plain + nested, (None,) * 15]
        assert rows(db, "SELECT nullif(id % 7, 0), NULL FROM range(20000)") == [
            (i % 7 or None, None) for i in range(20000)
        ]
        assert refusal(db, "SELECT * FROM missing") == "42P01"


def test_browsing(cli):
    cli("sql", "CREATE TABLE t (id INT, n DECIMAL(5, 2)); CREATE VIEW v AS SELECT id FROM t")
    with serve(cli) as server, connect(server) as db:

        def ask(call, **fields):
            request = getattr(ttypes, f"T{call}Req")(sessionHandle=db.sessionHandle, **fields)
            answer = getattr(db.client, call)(request)
            assert answer.status.statusCode == 0, answer.status
            cursor = db.cursor()
            cursor._operationHandle, cursor._state = answer.operationHandle, cursor._STATE_RUNNING
            return cursor.fetchall()

        assert ask("GetCatalogs") == [("spark_catalog",)]
        assert ask("GetSchemas") == [("default", "spark_catalog")]
        assert [row[2:4] for row in ask("GetTables")] == [("t", "TABLE"), ("v", "VIEW")]
        assert [row[2] for row in ask("GetTables", tableTypes=["VIEW"])] == ["v"]
        assert ask("GetTableTypes") == [("TABLE",), ("VIEW",)]
        assert [row[3:7] for row in ask("GetColumns", tableName="T")] == [
            ("id", 4, "INT", 10),
            ("n", 3, "DECIMAL(5,2)", 5),
        ]
        assert ("BIGINT", -5) in [row[:2] for row in ask("GetTypeInfo")]
        assert [row[2] for row in ask("GetFunctions", functionName="uppe_")] == ["upper"]
        assert ask("GetPrimaryKeys") == ask("GetCrossReference") == []

        engine = sqlalchemy.create_engine(f"hive://127.0.0.1:{server.port}/default")
        assert sqlalchemy.inspect(engine).get_schema_names() == ["default"]
        assert [c["name"] for c in sqlalchemy.inspect(engine).get_columns("t")] == ["id", "n"]
        with engine.connect() as connection:
            assert connection.scalar(sqlalchemy.text("SELECT count(*) FROM v")) == 0
        engine.dispose()


def test_read_only_by_default(cli):
    cli("sql", "CREATE TABLE t AS SELECT 1 id")
    changes = ["INSERT INTO t VALUES (2)", "DROP TABLE t", "VACUUM t", "CREATE SCHEMA s"]
    with serve(cli) as server, connect(server) as db:
        for sql in [*changes, "EXPLAIN ANALYZE DELETE FROM t", "SELECT 1; TRUNCATE TABLE t"]:
            assert refusal(db, sql) == "25006", sql
        assert rows(db, "SELECT * FROM t") == [(1,)]


def test_catalog_only_by_default(cli):
    (cli.folder / "a.csv").write_text("id\n7\n")
    cli(
        "sql",
        "CREATE TABLE delta.`./p` AS SELECT 1 id; CREATE TABLE t AS SELECT 1 id;"
        "CREATE VIEW shared AS SELECT * FROM delta.`./p`;"
        "CREATE TABLE f (id INT) USING csv OPTIONS (header 'true') LOCATION 'a.csv'",
    )
    with serve(cli, "--allow-writes") as server, connect(server) as db:
        for sql in [
            *(f"SELECT * FROM {kind}.`./p`" for kind in ("delta", "parquet", "csv", "json")),
            "SELECT * FROM read_files('a.csv')",
            "SELECT * FROM table_changes('./p', 0)",
            "SELECT * FROM table_changes_by_path('./p', 0)",
            "DESCRIBE HISTORY './p'",
            "CREATE TABLE u LOCATION './p'",
            "CREATE TABLE u USING csv OPTIONS (path 'a.csv')",
            "CREATE TABLE u LIKE delta.`./p`",
            "CREATE TABLE u SHALLOW CLONE delta.`./p`",
            "CREATE TABLE u DEEP CLONE t LOCATION './q'",
            "CONVERT TO DELTA parquet.`./p`",
            "COPY INTO t FROM 'a.csv' FILEFORMAT = CSV",
            "VACUUM './p'",
            "CREATE VIEW u AS SELECT * FROM delta.`./p`",
            "CREATE TEMPORARY VIEW u AS SELECT * FROM delta.`./p`",
            "ALTER VIEW shared AS SELECT * FROM read_files('a.csv')",
            "SET lochan.storage.aws_region = x",
            "SET spark.databricks.delta.retentionDurationCheck.enabled = false",
        ]:
            assert refusal(db, sql) == "42501", sql
        rows(db, "CREATE VIEW own AS SELECT * FROM shared UNION ALL SELECT * FROM f")
        assert rows(db, "RESET; SELECT * FROM own ORDER BY id") == [(1,), (7,)]
    with serve(cli, "--allow-paths", "--allow-settings") as server, connect(server) as db:
        assert rows(db, "SET lochan.batchRows = 9; SELECT * FROM read_files('a.csv')") == [(7,)]


def test_users_tls_and_other_addresses(cli):
    cli("passwd", "users", "reader", input="s3cret\n")
    assert "s3cret" not in (cli.folder / "users").read_text()
    make = "openssl req -x509 -newkey ed25519 -nodes -keyout key -out cert -subj /CN=test"
    subprocess.run(
        [*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=cli.folder, check=True
    )
    users, tls = ["--users", "users"], ["--tls-certificate", "cert", "--tls-key", "key"]
    for flags in [], users, tls:  # an address kept for documentation, which no machine has
        assert "not a loopback" in cli("serve", "--host", "192.0.2.1", *flags, status=2).stderr
    with serve(cli, *users) as server:
        with connect(server, auth="LDAP", username="reader", password="s3cret") as db:
            assert rows(db, "SELECT 1") == [(1,)]
        with pytest.raises(TTransportException, match="wrong user or password"):
            connect(server, auth="LDAP", username="reader", password="other")
        with pytest.raises(Exception, match="needs a password"):
            connect(server, auth="NOSASL")
    with serve(cli, *users, *tls) as server:

        def over_https(password):
            transport = hive.thrift.transport.THttpClient.THttpClient(
                f"https://127.0.0.1:{server.port}/cliservice",
                ssl_context=ssl.create_default_context(cafile=cli.folder / "cert"),
            )
            hive.Connection._set_authorization_header(transport, "reader", password)
            return closing(hive.connect(thrift_transport=transport))

        with over_https("s3cret") as db:
            assert rows(db, "SELECT 1") == [(1,)]
        with pytest.raises((EOFError, TTransportException)):
            over_https("other")


def test_cancel_and_limits(cli):
    flags = "--query-timeout", 2, "--stall-timeout", 2, "--max-frame-size", "1KB"
    with serve(cli, *flags) as server, connect(server) as db:
        stalled, cancelled = db.cursor(), db.cursor()
        stalled.execute("SELECT * FROM range(100000000)")
        cancelled.execute(ENDLESS, async_=True)
        cancelled.cancel()
        while (state := cancelled.poll().operationState) == ttypes.TOperationState.RUNNING_STATE:
            pass
        assert state == ttypes.TOperationState.CANCELED_STATE
        assert stalled.fetchone() == (0,)
        assert refusal(db, ENDLESS) == "HYT00"
        call = b"\x80\1\0\1\0\0\0\1a\0\0\0\0"
        for junk in b"\xff", call + b"\x0b\0\1\0\0\x10\0", call + b"\x0c\0\1" * 99, b"\x80":
            with socket.create_connection(("127.0.0.1", server.port), timeout=30) as peer:
                peer.sendall(junk)
                assert peer.recv(1) == b""
        with pytest.raises(hive.OperationalError, match="stalled"):
            stalled.fetchall()
        assert rows(db, "SELECT 1") == [(1,)]


def test_a_vanished_client_frees_its_place_and_sigterm_drains(cli):
    with serve(cli, "--max-connections", 1, "--drain-timeout", 600) as server:
        lost = hive.connect("127.0.0.1", server.port)
        lost.client.ExecuteStatement(
            ttypes.TExecuteStatementReq(lost.sessionHandle, ENDLESS, runAsync=True)
        )
        with pytest.raises((TTransportException, OSError)):
            connect(server)
        lost._transport.close()
        time.sleep(1)
        with connect(server) as db, closing(db.cursor()) as cursor:
            cursor.execute("SELECT * FROM range(20000)")
            server.terminate()
            next(line for line in server.stderr if "draining" in line)
            assert refusal(db, "SELECT 1") == "57P01"
            assert len(cursor.fetchall()) == 20000
        assert server.wait(60) == 0


def test_fifty_clients_during_writes(cli):
    cli("sql", "CREATE TABLE t AS VALUES (1), (-1)")
    with serve(cli, "--allow-writes") as server:

        def client(number):
            with connect(server) as db:
                if number % 10 == 0:
                    rows(db, "INSERT INTO t VALUES (5), (-5)")
                return [rows(db, "SELECT sum(col1) FROM t") for _ in range(2)]

        with ThreadPoolExecutor(50) as pool:
            assert list(pool.map(client, range(50))) == [[[(0,)]] * 2] * 50
    assert cli.query("SELECT * FROM t").num_rows == 12


def test_five_million_rows_in_flat_memory(cli):
    flags = "--threads", 2, "--memory-limit", "32MB"
    with serve(cli, *flags) as server, connect(server) as db:
        cursor = db.cursor()
        cursor.execute("SELECT id FROM range(5000000)")
        request = ttypes.TFetchResultsReq(cursor._operationHandle, 0, 100000)
        total, sizes = 0, []
        while ids := db.client.FetchResults(request).results.columns[0].i64Val.values:
            total += sum(ids)
            sizes.append(int(Path(f"/proc/{server.pid}/statm").read_text().split()[1]) * 4096)
        assert total == sum(range(5000000))
        print("resident bytes:", sizes[10], max(sizes))
        if b"__asan_init" not in Path(cli.path).read_bytes():  # which holds on to freed memory
            assert max(sizes) - sizes[10] < 16 << 20


def test_no_other_route_leaves_the_warehouse(cli):
    cli("sql", "CREATE TABLE t AS SELECT 1 id")
    outside = cli.folder / "outside"
    with serve(cli, "--allow-writes") as server, connect(server) as db:
        for sql in [
            f"CREATE TABLE u USING delta OPTIONS (path '{outside}') AS SELECT 1 id",
            f"CREATE SCHEMA s LOCATION '{outside}'",
            f"ALTER TABLE t SET LOCATION '{outside}'",
            f"ALTER TABLE t SET TBLPROPERTIES ('location' = '{outside}')",
            f"INSERT INTO delta.`{outside}` VALUES (1)",
            "CREATE TABLE `../outside` AS SELECT 1 id",
            "SET TIME ZONE '../zoneinfo/Europe/Oslo'",
        ]:
            assert refusal(db, sql), sql
        with pytest.raises(hive.OperationalError, match="may not set"):
            connect(server, configuration={"lochan.storage.aws_region": "x"})
    assert not outside.exists()
