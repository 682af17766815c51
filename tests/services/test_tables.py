"""What works on a local folder works on every store, and deltalake reads the result."""

import multiprocessing
import os

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lochan
import proxy


def rows(table):
    return sorted(tuple(row.values()) for row in table.to_pylist())


def connect(store, **options):
    return lochan.connect(storage_options=store.options, **options)


STORY = """
CREATE SCHEMA s;
CREATE TABLE s.t (id BIGINT, k STRING, v STRING) PARTITIONED BY (k);
INSERT INTO s.t SELECT id, element_at(array('a b', 'c+d=e', 'f:g/h%', 'é'), int(id % 4) + 1), 'old'
    FROM range(40);
INSERT INTO s.t VALUES (40, 'a b', 'late');
DELETE FROM s.t WHERE id % 10 = 3;
ALTER TABLE s.t SET TBLPROPERTIES ('delta.enableDeletionVectors' = true,
    'delta.enableChangeDataFeed' = true, 'delta.checkpointInterval' = 2);
UPDATE s.t SET v = 'new' WHERE id % 7 = 0;
MERGE INTO s.t t USING (SELECT id * 9 AS id, 'é' AS k, 'merged' AS v FROM range(7)) s
    ON t.id = s.id WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT *;
CREATE TABLE s.changes AS SELECT id, _change_type FROM table_changes('s.t', 5);
CREATE TABLE s.shallow SHALLOW CLONE s.t;
CREATE TABLE s.deep DEEP CLONE s.shallow;
DELETE FROM s.t WHERE id > 5;
RESTORE TABLE s.t TO VERSION AS OF 6;
ANALYZE TABLE s.t COMPUTE STATISTICS;
DROP TABLE s.shallow;
OPTIMIZE s.t;
VACUUM s.t RETAIN 0 HOURS OPTIONS (retentionCheck = false);
ALTER TABLE s.deep RENAME TO s.copy;
SELECT 't' AS source, id, k, v FROM s.t UNION ALL SELECT 'copy', * FROM s.copy
UNION ALL SELECT 'changes', id, _change_type, '' FROM s.changes
"""


def test_a_warehouse_gives_what_a_local_one_does(cli, store, name):
    flags = ["--warehouse", f"{store.root}/{name}", *store.flags()]
    there = cli.query(STORY, *flags)
    here = cli.query(STORY, "--warehouse", "local")
    assert rows(there) == rows(here)
    assert {row[0] for row in rows(there)} == {"t", "copy", "changes"}
    assert rows(cli.query("VERIFY TABLE s.t DEEP", *flags)) == []
    there, here = (cli.query("DESCRIBE HISTORY s.t", *f) for f in (flags, ["--warehouse=local"]))
    assert there["operation"] == here["operation"]


def test_files_are_saved_found_and_loaded(cli, store, name):
    folder, flags = f"{store.root}/{name}", store.flags()
    for file in (
        "in/d=1/a.csv",
        "in/d=2/b.csv",
        "in/_x/d=3/c.csv",
        "p/d=1/a.parquet",
        "p/d=2/b.parquet",
    ):
        cli("sql", "--output", f"{folder}/{file}", "SELECT id FROM range(100000)", *flags)
    cli("load", f"{folder}/t", f"{folder}/in/*/{{a,c}}.csv", *flags)
    sources = [f"read_files('{folder}/in')", f"parquet.`{folder}/p`", f"delta.`{folder}/t`"]
    counts = " UNION ALL ".join(f"SELECT count(*), max(id) FROM {source}" for source in sources)
    assert rows(cli.query(counts, *flags)) == [(100000, 99999), (200000, 99999), (200000, 99999)]
    convert = f"CONVERT TO DELTA parquet.`{folder}/p` PARTITIONED BY (d INT)"
    assert rows(cli.query(f"{convert}; SELECT sum(d) FROM delta.`{folder}/p`", *flags)) == [
        (300000,)
    ]


@pytest.mark.parametrize("kind", ["s3", "azure"])
def test_tables_are_shared_with_deltalake(request, monkeypatch, kind, name):
    store = request.getfixturevalue(kind)
    url, options = f"{store.root}/{name}", {"storage_options": store.options}
    if kind == "azure":  # deltalake lists wrongly unless it knows that this is the emulator
        monkeypatch.setenv("AZURITE_BLOB_STORAGE_URL", f"http://127.0.0.1:{store.port}")
        options["storage_options"] = store.options | {"use_emulator": "true"}
    data = pa.table({"id": [1, 2, 3], "k": ["a b", "c+d=e", "f:g%"]})
    for package in (deltalake, lochan, deltalake, lochan):
        package.write_deltalake(url, data, mode="append", partition_by=["k"], **options)
        package.DeltaTable(url, **options).create_checkpoint()
    for package in (deltalake, lochan):
        assert rows(package.DeltaTable(url, **options).to_pyarrow_table()) == sorted(rows(data) * 4)


def test_a_url_means_what_it_means_to_deltalake(s3, name):
    options = {"storage_options": s3.options}
    deltalake.write_deltalake(f"{s3.root}/{name}/a b é", pa.table({"id": [1]}), **options)
    url = deltalake.DeltaTable(f"{s3.root}/{name}/a b é", **options).table_uri
    lochan.write_deltalake(url, pa.table({"id": [2]}), mode="append", **options)
    ours = lochan.DeltaTable(url, **options)
    assert ours.table_uri == url and rows(ours.to_pyarrow_table()) == [(1,), (2,)]
    with connect(s3) as db:
        assert db.sql(f"SELECT count(*) FROM delta.`{s3.root}/{name}/a b é`").fetchall() == [(2,)]


def test_a_table_made_again_is_not_mistaken_for_the_old(s3, name):
    with connect(s3, warehouse=f"{s3.root}/{name}") as db, connect(s3) as other:
        url = f"{s3.root}/{name}/t"
        for value in (1, 2):
            db.sql(f"CREATE TABLE t AS SELECT {value} AS id")
            assert other.sql(f"SELECT id FROM delta.`{url}`").fetchall() == [(value,)]
            db.sql("DROP TABLE t")


def test_a_transaction_of_several_statements(cli, s3, name):
    table = f"delta.`{s3.root}/{name}`"
    script = f"""
        CREATE TABLE {table} AS SELECT 1 AS id;
        BEGIN; INSERT INTO {table} VALUES (2); UPDATE {table} SET id = id * 10; COMMIT;
        BEGIN; DELETE FROM {table}; ROLLBACK;
        SELECT id FROM {table}"""
    assert rows(cli.query(script, *s3.flags())) == [(10,), (20,)]


def test_large_files_pass_through_little_memory(cli, s3, name):
    table, flags = f"delta.`{s3.root}/{name}`", [*s3.flags(), "--memory-limit=64MB"]
    source = "SELECT id, id % 3 AS k, sha2(string(id), 256) AS h FROM range(600000)"
    cli("sql", f"CREATE TABLE {table} PARTITIONED BY (k) AS {source}", *flags)
    digest = "SELECT count(*), sum(crc32(h) * k) FROM"
    assert cli.query(f"{digest} {table}", *flags) == cli.query(f"{digest} ({source})")


def append_in_child(url, options):
    lochan.write_deltalake(
        url, pa.table({"id": [os.getpid()]}), mode="append", storage_options=options
    )


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_child_of_a_fork_goes_on(s3, name):
    url = f"{s3.root}/{name}"
    append_in_child(url, s3.options)
    child = multiprocessing.get_context("fork").Process(
        target=append_in_child, args=(url, s3.options)
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0
    found = lochan.DeltaTable(url, storage_options=s3.options).to_pyarrow_table()
    assert rows(found) == sorted([(os.getpid(),), (child.pid,)])


# ---- Over a slow link. Round trips are counted, not timed. ----

DELAY = 0.25  # long enough that a busy machine does not make one wave of requests look like two


def test_opening_takes_few_round_trips(cli, s3, name):
    table = f"delta.`{s3.root}/{name}`"
    script = f"CREATE TABLE {table} (id INT) TBLPROPERTIES ('delta.checkpointInterval' = 10);"
    cli("sql", script + f"INSERT INTO {table} VALUES (1);" * 19, *s3.flags())
    with proxy.serving(upstream=s3.port, delay=DELAY) as server:
        opened = lochan.DeltaTable(f"{s3.root}/{name}", storage_options=s3.via(server.port).options)
        assert len(opened.file_uris()) == 19
    assert server.round_trips() <= 5
    assert len(server.trips) == len({trip.target for trip in server.trips})
    assert any("start-after=" in trip.target for trip in server.trips)


def test_files_and_deletion_vectors_are_fetched_side_by_side(cli, s3, name):
    table = f"delta.`{s3.root}/{name}`"
    cli(
        "sql",
        f"CREATE TABLE {table} PARTITIONED BY (k)"
        " TBLPROPERTIES ('delta.enableDeletionVectors' = true)"
        " AS SELECT id, id % 30 AS k, md5(string(id)) AS h FROM range(300000);"
        f"DELETE FROM {table} WHERE id < 30",
        *s3.flags(),
    )
    with proxy.serving(upstream=s3.port, delay=DELAY) as server:
        found = cli.query(f"SELECT count(h) FROM {table}", *s3.via(server.port).flags())
    assert rows(found) == [(299970,)]
    assert server.round_trips() <= 10
    assert len(server.trips) <= 30 * 3 + 8


def test_a_lookup_fetches_only_its_pages(cli, s3, name, tmp_path):
    ids = pa.array(range(2_000_000))
    options = {"compression": "none", "use_dictionary": False, "write_page_index": True}
    pq.write_table(
        pa.table({"id": ids}), tmp_path / "a.parquet", row_group_size=len(ids), **options
    )
    fetched = []

    def serve(exchange):
        first, last = map(int, exchange.fields["range"].removeprefix("bytes=").split("-"))
        whole = (tmp_path / "a.parquet").read_bytes()
        part = whole[first : last + 1]
        fetched.append(len(part))
        place = f"bytes {first}-{first + len(part) - 1}/{len(whole)}"
        exchange.reply(206, {"content-range": place}, part)

    with proxy.serving(serve) as server:
        query = f"SELECT id FROM parquet.`{server.url}/a.parquet?signed` WHERE id = 1234567"
        assert rows(cli.query(query, "--storage-option=allow_http=true")) == [(1234567,)]
    assert sum(fetched) < (tmp_path / "a.parquet").stat().st_size / 3
