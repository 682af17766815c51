"""lochan serve, through PyHive and SQLAlchemy."""

import datetime
import shutil
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest
import sqlalchemy
from pyhive import hive
from TCLIService import ttypes
from thrift.Thrift import TType
from thrift.transport.TTransport import TTransportException

from serving import EVERY_TYPE, UNSTORED_TYPES, make_keys, resident_bytes, serve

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
        newer = (datetime.datetime(2024, 3, 1, 4, 5, 6), '{"v":[1.5]}')
        intervals = ("INTERVAL '1 02:03:04' DAY TO SECOND", "INTERVAL '1-2' YEAR TO MONTH")
        nulls = ", ".join(["NULL"] * 19)
        both = f"{EVERY_TYPE}, {UNSTORED_TYPES} UNION ALL SELECT {nulls} ORDER BY i DESC"
        assert rows(db, both) == [plain + nested + newer + intervals, (None,) * 19]
        assert rows(db, "SELECT CAST(X'61FFC3A9EDA080E2' AS STRING)") == [
            ("a\ufffdé" + "\ufffd" * 4,)
        ]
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


@pytest.mark.parametrize("scheme", ["hive", "hive+http"])
def test_sqlalchemy(cli, scheme):
    cli(
        "sql",
        "CREATE SCHEMA empty; CREATE SCHEMA s; CREATE TABLE t AS SELECT 1 id;"
        "CREATE TABLE s.u PARTITIONED BY (p) AS SELECT 2.5 n, 'x' p; CREATE VIEW s.v AS SELECT 1 a",
    )
    with serve(cli) as server, connect(server) as db:
        engine = sqlalchemy.create_engine(f"{scheme}://127.0.0.1:{server.port}/default")
        catalog = sqlalchemy.inspect(engine)
        assert catalog.get_schema_names() == ["default", "empty", "s"]
        assert [catalog.get_table_names(s) for s in (None, "empty", "s")] == [["t"], [], ["u", "v"]]
        assert catalog.has_table("t") and catalog.has_table("u", "s")
        assert not catalog.has_table("u") and not catalog.has_table("t", "missing")
        tables = sqlalchemy.MetaData()
        tables.reflect(engine, schema="s")
        with engine.connect() as connection:
            assert connection.execute(tables.tables["s.u"].select()).all() == [(2.5, "x")]
            shown = connection.execute(sqlalchemy.text("SHOW TABLES")).one()
            assert (shown.namespace, shown.tableName, shown.isTemporary) == ("default", "t", False)
        engine.dispose()
        assert rows(db, "SHOW TABLES") == [("default", "t", False)]
        cursor = db.cursor()
        cursor.execute("show tables in default like '*'")
        assert (len(cursor.description), cursor.fetchall()) == (3, [("default", "t", False)])


def test_what_tools_send_on_connecting(cli):
    cli("sql", "CREATE TABLE t AS SELECT 1 id; CREATE TABLE lost AS SELECT 1 id")
    shutil.rmtree(cli.folder / "lochan-warehouse" / "lost")
    settings = {"spark.sql.crossJoin.enabled": "true", "mapreduce.job.queuename": "reports"}
    with serve(cli) as server, connect(server, configuration=settings) as db:
        for sql in [
            "SET -v",
            "SET hive.exec.dynamic.partition.mode=nonstrict",
            "SET spark.sql.thriftServer.incrementalCollect=true",
            "SET spark.sql.shuffle.partitions",
            "SET CATALOG spark_catalog",
            "CREATE TEMPORARY VIEW t AS SELECT 2 id",
            "DROP VIEW t",
        ]:
            rows(db, sql)
        assert refusal(db, "DROP TABLE t") == "25006"
        assert refusal(db, "SET spark.sql.caseSensitive=true")
        assert rows(db, "SET spark.sql.caseSensitive") == [("spark.sql.caseSensitive", "false")]
        lost, whole = rows(db, "SHOW TABLE EXTENDED LIKE '*'")
        assert "Type: MANAGED" in lost[3] and "Provider: delta" in whole[3]


def test_wide_rows_come_in_smaller_pages(cli):
    with serve(cli) as server, connect(server) as db:
        found = rows(db, "SELECT id, repeat('x', 100000) FROM range(200)")
        assert found == [(i, "x" * 100000) for i in range(200)]


def test_update_counts(cli):
    class Status:  # PyHive's own was made before the protocol had the count
        thrift_spec = ttypes.TGetOperationStatusResp.thrift_spec[:11]
        thrift_spec += (None,) * (11 - len(thrift_spec)) + ((11, TType.I64, "count", None, None),)
        count = None

    with serve(cli, "--allow-writes") as server, connect(server) as db:
        for sql, count in [
            ("CREATE TABLE t (id BIGINT)", None),
            ("INSERT INTO t SELECT * FROM range(10)", 10),
            ("UPDATE t SET id = -1 WHERE id < 3", 3),
            ("DELETE FROM t WHERE id = 99", 0),
            ("MERGE INTO t USING range(5) s ON t.id = s.id WHEN MATCHED THEN DELETE", 2),
            ("SELECT 7L num_affected_rows", None),
        ]:
            cursor, status, wire = db.cursor(), Status(), db.client._iprot
            cursor.execute(sql)
            db.client.send_GetOperationStatus(
                ttypes.TGetOperationStatusReq(cursor._operationHandle)
            )
            wire.readMessageBegin()
            wire.readFieldBegin()
            wire.readStruct(status, status.thrift_spec)
            wire.readFieldBegin()
            assert status.count == count, sql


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
    users, tls = ["--users", "users"], make_keys(cli.folder)
    for flags in [], users, tls:  # an address kept for documentation, which no machine has
        assert "not a loopback" in cli("serve", "--host", "192.0.2.1", *flags, status=2).stderr
    with serve(cli, *users) as server:
        with connect(server, auth="LDAP", username="reader", password="s3cret") as db:
            assert rows(db, "SELECT 1") == [(1,)]
        with pytest.raises(TTransportException, match="wrong user or password"):
            connect(server, auth="LDAP", username="reader", password="other")
        with pytest.raises(Exception, match="needs a password"):
            connect(server, auth="NOSASL")
        assert 'from 127.0.0.1: a wrong password for "reader"' in server.stderr.readline()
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
        cli("passwd", "users", "reader", input="other\n")
        with over_https("other") as db:
            assert rows(db, "SELECT 1") == [(1,)]
        with pytest.raises((EOFError, TTransportException)):
            over_https("s3cret")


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


def test_sigterm_drains_a_client_that_connects_for_each_request(cli):
    with serve(cli, "--drain-timeout", 600) as server:
        with connect(server, scheme="http") as db, closing(db.cursor()) as cursor:
            cursor.execute("SELECT * FROM range(5000)")
            server.terminate()
            next(line for line in server.stderr if "draining" in line)
            assert cursor.fetchmany(4500) == [(i,) for i in range(4500)]
            with pytest.raises(hive.OperationalError, match="shutting down"):
                connect(server, scheme="http")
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
            sizes.append(resident_bytes(server))
        assert total == sum(range(5000000))
        print("resident bytes:", sizes[10], max(sizes))
        if b"san_init" not in Path(cli.path).read_bytes():  # sanitizers hold on to freed memory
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


def test_asking_about_one_table_opens_no_other(cli):
    cli("sql", "CREATE TABLE t AS SELECT 1 id; CREATE TABLE lost AS SELECT 1 id")
    shutil.rmtree(cli.folder / "lochan-warehouse" / "lost")
    with serve(cli) as server, connect(server) as db:
        for pattern, warns in ("T", False), ("%t", True):
            cursor = db.cursor()
            answer = db.client.GetColumns(
                ttypes.TGetColumnsReq(db.sessionHandle, tableName=pattern)
            )
            cursor._operationHandle, cursor._state = answer.operationHandle, cursor._STATE_RUNNING
            assert bool(cursor.fetch_logs()) == warns
            assert [row[2:4] for row in cursor.fetchall()] == [("t", "id")]
        either = "FROM information_schema.columns WHERE table_name = 'x' OR column_name = 'id'"
        assert rows(db, f"SELECT table_name {either}") == [("t",)]
