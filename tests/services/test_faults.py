"""Stores that throttle, stall, lose replies or break their promises."""

import json
import random
import re
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

import deltalake
import pyarrow as pa
import pytest

import lochan
import proxy
import servers

QUICK = {"backoff_config.init_backoff": "5ms", "backoff_config.max_backoff": "50ms"}
LARGE = "SELECT sha2(string(id), 256) AS h FROM range(300000)"  # three parts


def is_commit(exchange):
    return exchange.command in ("PUT", "POST") and re.search(r"\d{20}\.json", exchange.path)


def ids(cli, store, name):
    found = cli.query(f"SELECT id FROM delta.`{store.root}/{name}` ORDER BY id", *store.flags())
    return found["id"].to_pylist()


def keys(s3, name):
    listing = servers.ask_s3(s3.port, "GET", f"/lake?list-type=2&prefix={name}")
    return re.findall(r"<Key>(.*?)</Key>", listing.decode())


def create(cli, store, name):
    cli("sql", f"CREATE TABLE delta.`{store.root}/{name}` AS SELECT 0 AS id", *store.flags())


def insert(cli, store, name, status=0, **options):
    statement = f"INSERT INTO delta.`{store.root}/{name}` VALUES (1)"
    return cli("sql", statement, *store.flags(**QUICK | options), status=status)


# ---- Many writers ----


def faulty(seed, loses_reply=lambda exchange: True):
    chance = random.Random(seed)

    def script(exchange):
        dice = chance.random()
        if dice < 0.05:
            exchange.throttle()
        elif dice < 0.10 and loses_reply(exchange):
            exchange.lose_reply()
        else:
            exchange.forward()

    return script


@pytest.mark.parametrize("has_faults", [False, True], ids=["direct", "faulty"])
def test_eight_writers_lose_and_double_nothing(s3, name, has_faults):
    """Only lochan loses replies to its commits: how deltalake settles those is not under test."""
    url = f"{s3.root}/{name}"
    empty = pa.schema({"writer": pa.int64(), "number": pa.int64()}).empty_table()
    deltalake.write_deltalake(url, empty, storage_options=s3.options)
    script = faulty(1, lambda it: "lochan" in it.fields["user-agent"] or not is_commit(it))
    with proxy.serving(script, s3.port) as server:
        options = json.dumps((s3.via(server.port) if has_faults else s3).options | QUICK)
        program = [sys.executable, servers.HERE / "appender.py"]
        writers = [
            subprocess.Popen([*program, package, url, options, str(number), "25"])
            for number, package in enumerate(["lochan", "deltalake"] * 4)
        ]
        assert [writer.wait() for writer in writers] == [0] * 8
    for package in (deltalake, lochan):
        table = package.DeltaTable(url, storage_options=s3.options)
        found = Counter(
            (row["writer"], row["number"]) for row in table.to_pyarrow_table().to_pylist()
        )
        assert found == Counter((writer, number) for writer in range(8) for number in range(25))
        assert table.version() == 200


# ---- Commits ----


def test_a_commit_whose_reply_is_lost_lands_once(cli, store, name):
    lost = []

    def script(exchange):
        if is_commit(exchange) and not lost:
            lost.append(exchange.path)
            exchange.lose_reply()
        else:
            exchange.forward()

    create(cli, store, name)
    with proxy.serving(script, store.port) as server:
        insert(cli, store.via(server.port), name)
    assert lost and ids(cli, store, name) == [0, 1]


def test_a_rival_may_win_while_the_reply_is_awaited(cli, s3, name):
    held = []

    def script(exchange):
        if is_commit(exchange) and not held:
            held.append(insert(cli, s3, name))
            exchange.hang_up()
        else:
            exchange.forward()

    create(cli, s3, name)
    with proxy.serving(script, s3.port) as server:
        insert(cli, s3.via(server.port), name)
    assert ids(cli, s3, name) == [0, 1, 1]


def test_a_commit_that_meets_another_under_way_is_sent_again(cli, s3, name):
    """Amazon's 409 does not say that the object exists, and MinIO never sends it."""
    commits = []

    def script(exchange):
        commits.extend([exchange.path] if is_commit(exchange) else [])
        if is_commit(exchange) and len(commits) == 1:
            exchange.reply(409, body="<Error><Code>ConditionalRequestConflict</Code></Error>")
        else:
            exchange.forward()

    create(cli, s3, name)
    with proxy.serving(script, s3.port) as server:
        insert(cli, s3.via(server.port), name)
    assert commits == [commits[0]] * 2 and ids(cli, s3, name) == [0, 1]


@pytest.mark.parametrize("lands", [True, False])
def test_an_unknown_outcome_is_told_and_keeps_the_files(cli, s3, name, lands):
    is_down = threading.Event()

    def script(exchange):
        if is_commit(exchange) and not is_down.is_set():
            is_down.set()
            exchange.lose_reply() if lands else exchange.hang_up()
        elif is_down.is_set() and exchange.command in ("GET", "PUT", "HEAD"):
            exchange.throttle()  # deleting would still work
        else:
            exchange.forward()

    create(cli, s3, name)
    with proxy.serving(script, s3.port) as server:
        done = insert(cli, s3.via(server.port), name, status=4)
    assert "may or may not" in done.stderr
    assert sum(key.endswith(".parquet") for key in keys(s3, name)) == 2
    assert ids(cli, s3, name) == [0, 1][: 1 + lands]


def test_a_store_that_ignores_conditions_is_not_written(cli, s3, name):
    def script(exchange):
        exchange.fields.pop("if-none-match", None)
        if exchange.command == "PUT":
            exchange.fields = servers.sign_s3("PUT", exchange.path, exchange.fields)
        exchange.forward()

    create(cli, s3, name)
    before = keys(s3, name)
    with proxy.serving(script, s3.port) as server:
        careless = s3.via(server.port)
        assert "ignores conditional writes" in insert(cli, careless, name, status=1).stderr
        assert keys(s3, name) == before and ids(cli, careless, name) == [0]
        insert(cli, careless, name, AWS_S3_ALLOW_UNSAFE_RENAME="true")
    assert ids(cli, s3, name) == [0, 1]


def test_a_store_that_refuses_conditions_is_not_written(cli, s3, name):
    def script(exchange):
        if "if-none-match" in exchange.fields:
            exchange.reply(501)
        else:
            exchange.forward()

    create(cli, s3, name)
    with proxy.serving(script, s3.port) as server:
        error = insert(cli, s3.via(server.port), name, status=1).stderr
    assert "does not implement conditional writes" in error and ids(cli, s3, name) == [0]


def test_a_lock_that_lochan_does_not_take_stops_it(cli, s3, name):
    create(cli, s3, name)
    assert "no such lock" in insert(cli, s3, name, 1, AWS_S3_LOCKING_PROVIDER="dynamodb").stderr


# ---- Retries ----

FAULTS = {
    "429": lambda exchange: exchange.reply(429),
    "500": lambda exchange: exchange.reply(500),
    "reset": proxy.Exchange.hang_up,
    "lost": proxy.Exchange.lose_reply,
    "cut": lambda exchange: exchange.reply(*exchange.ask_upstream(), cut_at=9),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_every_request_may_fail_once(cli, s3, name, fault):
    seen = set()

    def script(exchange):
        request = (exchange.command, exchange.path, exchange.fields.get("range"))
        is_new = request not in seen
        seen.add(request)
        FAULTS[fault](exchange) if is_new else exchange.forward()

    table, digest = f"delta.`{s3.root}/{name}`", "SELECT count(*), sum(crc32(h)) FROM"
    with proxy.serving(script, s3.port) as server:
        flags = s3.via(server.port).flags(**QUICK)
        found = cli.query(f"CREATE TABLE {table} AS {LARGE}; {digest} {table}", *flags)
    assert found == cli.query(f"{digest} ({LARGE})")
    assert any("partNumber=3" in trip.target for trip in server.trips)


def test_a_stall_is_given_up_and_tried_again(cli, s3, name):
    stalled, over = [], threading.Event()

    def script(exchange):
        if exchange.path.endswith(".parquet") and not stalled:
            stalled.append(exchange)
            over.wait()
        exchange.forward()

    create(cli, s3, name)
    with proxy.serving(script, s3.port) as server:
        slow = s3.via(server.port)
        slow.options["timeout"] = "1s"
        assert ids(cli, slow, name) == [0] and stalled
        over.set()


def test_retries_end_at_the_deadline(cli, s3, name):
    with proxy.serving(proxy.Exchange.throttle) as server:
        done = insert(cli, s3.via(server.port), name, 1, retry_timeout="300ms", max_retries=10**6)
    assert "STORE_UNAVAILABLE" in done.stderr and "SlowDown" in done.stderr
    assert len(server.trips) > 3


def test_an_interrupt_ends_a_wait(cli, s3, name):
    over = threading.Event()
    with proxy.serving(lambda exchange: over.wait()) as server:
        flags = s3.via(server.port).flags(timeout="1h")
        process = cli.start("sql", f"SELECT * FROM delta.`{s3.root}/{name}`", *flags)
        while not server.trips:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) in (130, -signal.SIGINT)
        over.set()


def test_a_failed_upload_is_aborted(cli, s3, name):
    def script(exchange):
        if "partNumber=2" in exchange.path:
            exchange.reply(400, body="<Error><Code>BadDigest</Code></Error>")
        else:
            exchange.forward()

    with proxy.serving(script, s3.port) as server:
        statement = f"CREATE TABLE delta.`{s3.root}/{name}` AS {LARGE}"
        done = cli("sql", statement, *s3.via(server.port).flags(), status=1)
    assert "BadDigest" in done.stderr and keys(s3, name) == []
    (part,) = {trip.target for trip in server.trips if "partNumber=1" in trip.target}
    with pytest.raises(OSError, match="404"):
        servers.ask_s3(s3.port, "GET", part.replace("partNumber=1&", ""))


# ---- Mistakes ----


@pytest.mark.parametrize(
    ("kind", "bucket", "changes", "words"),
    [
        ("s3", "lake", {"AWS_SECRET_ACCESS_KEY": "wrong-secret"}, "STORE_CREDENTIALS"),
        ("s3", "lake", {"AWS_ACCESS_KEY_ID": "wrong-secret"}, "InvalidAccessKeyId"),
        ("s3", "lake", {"AWS_REGION": "eu-west-3"}, "not in the region eu-west-3"),
        ("s3", "lake", {"AWS_SKIP_SIGNATURE": "true"}, "carried no credentials"),
        ("s3", "lake", {"AWS_ALLOW_HTTP": None}, "needs the storage option allow_http"),
        ("s3", "lake", {"allowed_hosts": "localhost"}, "not among the allowed_hosts"),
        ("s3", "lake", {"aws_bucket": "pond"}, 'name the bucket "pond"'),
        ("s3", "pond", {}, 'no bucket "pond"'),
        ("azure", "lake", {"azure_storage_account_key": "d3Jvbmc="}, "STORE_CREDENTIALS"),
        ("azure", "lake", {"azure_storage_account_key": "wrong-secret"}, "is not base64"),
        ("azure", "pond", {}, 'no container "pond"'),
        ("gcs", "pond", {}, 'no bucket "pond"'),
    ],
)
def test_a_mistake_is_named_at_once(request, cli, name, kind, bucket, changes, words):
    store = request.getfixturevalue(kind)
    with proxy.serving(upstream=store.port) as server:
        wrong = store.via(server.port)
        wrong.root = wrong.root.replace("lake", bucket)
        done = insert(cli, wrong, name, 1, **changes)
    assert words in done.stderr and "wrong-secret" not in done.stderr
    assert len(server.trips) <= 2
