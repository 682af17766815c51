"""The cache of remote data gives the same answers as the store, and asks it less."""

import decimal
import os
import re
import stat
import subprocess

import deltalake
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import lochan
import stand_in

TABLE = "delta.`s3://lake/t`"
SUM = f"SELECT sum(v) AS total FROM {TABLE}"
FILES, ROWS = 12, 40_000


@pytest.fixture
def bucket():
    with stand_in.serving() as bucket:
        yield bucket


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LOCHAN_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def put_numbers(bucket, path, seed=1, name="t", rows=ROWS):
    """A table whose files have the same names and sizes for every seed. Returns its sum."""
    path.mkdir()
    numbers = np.random.default_rng(seed).integers(0, 1 << 40, (FILES, rows))
    for number, values in enumerate(numbers):
        file = path / f"part-{number:02}.parquet"
        pq.write_table(pa.table({"v": values}), file, compression="none", use_dictionary=False)
    deltalake.convert_to_deltalake(path)
    bucket.upload(path, name)
    return int(numbers.sum())


@pytest.fixture
def total(bucket, tmp_path):
    return put_numbers(bucket, tmp_path / "t")


def connect(bucket, reader="first", **options):
    return lochan.connect(storage_options=bucket.options(reader, **options))


def flags(bucket):
    return [f"--storage-option={key}={value}" for key, value in bucket.options().items()]


def one(connection, sql=SUM):
    return pa.table(connection.sql(sql))[0][0].as_py()


def hits(connection, sql=SUM):
    """The decoded chunks from memory, from disk, and added."""
    plan = "\n".join(pa.table(connection.sql(f"EXPLAIN ANALYZE {sql}"))[0].to_pylist())
    found = re.search(r"(\d+) hit in memory, (\d+) hit on disk, (\d+) added", plan)
    return tuple(map(int, found.groups()))


def data_reads(bucket):
    sizes = [size for key, size in bucket.reads if "_delta_log" not in key]
    bucket.reads.clear()
    return sizes


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.name != "ledger"]


def size_of(folder):
    return sum(path.stat().st_size for path in entries(folder))


def test_a_warm_scan_fetches_nothing(bucket, folder, total):
    first, second = connect(bucket), connect(bucket)
    first.sql(f"CACHE SELECT * FROM {TABLE}")
    assert sum(data_reads(bucket)) >= FILES * ROWS * 8
    assert hits(first) == (FILES, 0, 0)
    assert data_reads(bucket) == [1] * 8  # a listing vouches for the others
    assert [hits(second) for _ in range(3)] == [(0, FILES, 0), (0, FILES, 0), (FILES, 0, 0)]
    assert one(first) == one(second) == total
    assert {stat.S_IMODE(path.stat().st_mode) for path in folder.rglob("*")} == {0o600, 0o700}
    second.sql("CLEAR CACHE")
    assert not entries(folder)
    assert hits(second) == (0, 0, FILES)


def test_a_large_scan_fills_the_disk_before_the_memory(bucket, folder, tmp_path):
    total, slices = put_numbers(bucket, tmp_path / "t", rows=7 << 16), 7 * FILES
    connection = connect(bucket)
    assert one(connection) == total
    in_memory, on_disk, added = hits(connection)
    assert 0 < on_disk < in_memory and (in_memory + on_disk, added) == (slices, 0)
    assert one(connection) == total
    assert hits(connection) == (slices, 0, 0)


def test_every_type_and_selection(bucket, folder, tmp_path):
    count, random = 140_000, np.random.default_rng(1)
    ids = np.arange(count)

    def holed(values):
        return pc.if_else(random.random(count) < 0.2, None, values)

    texts = pa.array(random.integers(-(1 << 62), 1 << 62, count)).cast(pa.string())
    words = pa.array(["", "a", "a rather longer word"]).take(ids % 3)
    offsets = pa.array(np.minimum(np.arange(count + 1) // 3 * 2, count), pa.int32())
    data = pa.table(
        {
            "id": ids,
            "wide": holed(random.integers(-(1 << 63), (1 << 63) - 1, count)),
            "tiny": holed(random.integers(-128, 128, count, np.int8)),
            "same": holed(np.full(count, -7, np.int32)),
            "none": pa.nulls(count, pa.int32()),
            "flag": holed(ids % 5 == 0),
            "real": holed(random.normal(size=count)),
            "big": holed(pa.array([decimal.Decimal(10**25), decimal.Decimal(-1)]).take(ids % 2)),
            "text": holed(texts),
            "even": pc.utf8_lpad(texts, 24),
            "word": holed(words),
            "list": pa.ListArray.from_arrays(offsets, holed(words)),
            "pair": pa.StructArray.from_arrays(
                [holed(ids), texts], ["a", "b"], mask=pa.array(ids % 7 == 0)
            ),
        }
    )
    deltalake.write_deltalake(tmp_path / "t", data)
    bucket.upload(tmp_path / "t", "t")
    questions = {
        "id BETWEEN 70000 AND 70010": (ids >= 70_000) & (ids <= 70_010),
        "id % 997 = 1": ids % 997 == 1,
        "true": ids >= 0,
    }
    for connection in (connect(bucket), connect(bucket)):
        for condition, mask in questions.items():
            found = pa.table(connection.sql(f"SELECT * FROM {TABLE} WHERE {condition}"))
            assert found.cast(data.schema).equals(data.filter(mask))
        assert one(connection, f"SELECT sum(pair.a) FROM {TABLE}") == (
            pc.sum(pc.struct_field(data["pair"], "a")).as_py()
        )
    assert hits(connect(bucket), f"SELECT * FROM {TABLE}") == (0, 3 * data.num_columns, 0)


def test_an_equality_needs_no_dictionary_page(bucket, folder, tmp_path):
    ids = np.arange(100_000)
    deltalake.write_deltalake(tmp_path / "t", pa.table({"k": ids % 100, "id": ids * 7919}))
    bucket.upload(tmp_path / "t", "t")
    connect(bucket).sql(f"CACHE SELECT * FROM {TABLE}")
    bucket.reads.clear()
    assert one(connect(bucket), f"SELECT count(id) FROM {TABLE} WHERE k = 7") == 1000
    assert data_reads(bucket) == [1]


def test_ranges_of_a_text_file(bucket, folder):
    query = "SELECT sum(_c0) FROM csv.`s3://lake/v.csv`"
    for start in (100_000, 200_000):
        bucket.objects["v.csv"] = "\n".join(map(str, range(start, start + 300_000))).encode()
        assert one(connect(bucket), query) == sum(range(start, start + 300_000))
        assert sum(data_reads(bucket)) >= len(bucket.objects["v.csv"])
        assert one(connect(bucket), query) == sum(range(start, start + 300_000))
        assert sum(data_reads(bucket)) < 1_000_000


@pytest.mark.parametrize("keeps_log", [False, True])
def test_a_table_made_again_with_the_same_names(bucket, folder, total, tmp_path, keeps_log):
    connection, old = connect(bucket), dict(bucket.objects)
    assert one(connection) == one(connection) == total
    new_total = put_numbers(bucket, tmp_path / "again", seed=2)
    for key, contents in old.items():
        if "_delta_log" not in key:
            assert len(bucket.objects[key]) == len(contents)
        elif keeps_log:
            bucket.objects[key] = contents
    assert one(connection) == one(connect(bucket)) == new_total != total


def test_only_what_the_reader_may_open(bucket, folder, total):
    connection = connect(bucket)
    assert one(connection) == total

    def is_refused(connection):
        with pytest.raises(Exception, match="STORE_ACCESS_DENIED|AccessDenied"):
            one(connection)

    for closed in [key for key in bucket.objects if key.endswith(".parquet")]:
        bucket.refuses = lambda reader, key, closed=closed: key == closed
        is_refused(connect(bucket, f"reader{closed[-10:-8]}"))
        is_refused(connect(bucket, cache_access_ttl="0s"))
    bucket.refuses = lambda reader, key: bool(key) and key.endswith(".parquet")
    is_refused(connection)


@pytest.mark.parametrize("harm", ["flip", "cut", "empty"])
def test_damaged_entries_are_fetched_again(bucket, folder, total, harm):
    assert one(connect(bucket)) == total
    for path in entries(folder):
        old = path.read_bytes()
        flipped = old[:-9] + bytes([old[-9] ^ 1]) + old[-8:]
        path.write_bytes({"flip": flipped, "cut": old[:-1], "empty": b""}[harm])
    assert one(connect(bucket)) == total
    assert hits(connect(bucket)) == (0, FILES, 0)


def test_the_least_recently_used_go(bucket, folder, total, tmp_path, monkeypatch):
    monkeypatch.setenv("LOCHAN_CACHE_LIMIT", "13MB")
    others = [SUM.replace("lake/t", f"lake/{name}") for name in "uv"]
    for name in "uv":
        put_numbers(bucket, tmp_path / name, name=name)
    for query in (SUM, others[0], SUM, others[1]):
        assert one(connect(bucket), query) == total
        assert size_of(folder) <= 13 << 20
        for path in entries(folder):
            os.utime(path, (0, path.stat().st_mtime - 100))
    assert hits(connect(bucket)) == (0, FILES, 0)
    assert hits(connect(bucket), others[0])[2] > 0


def test_processes_share_a_small_cache(cli, bucket, folder, total, monkeypatch):
    monkeypatch.setenv("LOCHAN_CACHE_LIMIT", "4MB")
    command = ["sql", "--format=csv", *flags(bucket), f"{SUM}; CLEAR CACHE; {SUM}; {SUM}"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    for process in [cli.start(*command, **output) for _ in range(4)]:
        assert set(process.communicate()[0].split()) == {"total", str(total)}
    assert size_of(folder) <= 4 << 20


@pytest.mark.parametrize("trouble", ["could not make the folder", "format version 2"])
def test_a_cache_that_cannot_be_written(cli, bucket, folder, total, trouble):
    if "version" in trouble:
        (folder / f"lochan-{os.geteuid()}").mkdir(parents=True)
        (folder / f"lochan-{os.geteuid()}" / "ledger").write_text("lochan cache 2 0\n")
    else:
        folder.write_text("a file")
    done = cli("sql", "--format=csv", *flags(bucket), SUM)
    assert done.stdout.split() == ["total", str(total)]
    assert done.stderr.count("warning") == 1 and trouble in done.stderr


def test_a_small_memory_limit(bucket, folder, total):
    with lochan.connect(threads=1, memory_limit="12MB", storage_options=bucket.options()) as small:
        assert one(small) == total
        assert one(small, f"SELECT count(DISTINCT v) FROM {TABLE}") == FILES * ROWS
        assert hits(small)[0] < FILES


@pytest.mark.parametrize("how", ["ERASE FROM t WHERE id = 5 TRUNCATE HISTORY", "DROP TABLE t"])
def test_purging(bucket, folder, total, how):
    def holds_secret():
        return any(b"5 is private" in path.read_bytes() for path in entries(folder))

    connection = lochan.connect("s3://lake/w", storage_options=bucket.options())
    connection.sql(
        "CREATE TABLE t AS SELECT id, if(id = 5, '5 is private', md5(string(id))) AS s "
        "FROM range(30000); CACHE SELECT * FROM t"
    )
    assert one(connection) == total and holds_secret()
    connection.sql(how)
    assert not holds_secret()
    assert hits(connect(bucket)) == (0, FILES, 0)


def test_dropping_an_external_table(bucket, folder, total):
    connection = lochan.connect("s3://lake/w", storage_options=bucket.options())
    connection.sql("CREATE TABLE t LOCATION 's3://lake/t'; CACHE SELECT * FROM t; DROP TABLE t")
    assert hits(connection) == (0, 0, FILES)


def test_settings(cli, bucket, total, tmp_path):
    assert "no cache folder is set" in cli("sql", *flags(bucket), f"CACHE {SUM}").stderr
    assert "too small" in cli("sql", "--cache-limit=1MB", "SELECT 1", status=None).stderr
    assert "local path" in cli("sql", "--cache-dir=s3://lake/c", "SELECT 1", status=None).stderr
    cli("sql", "--cache-dir=c", "--cache-limit=1GB", *flags(bucket), f"CACHE {SUM}")
    options = {"storage_options": bucket.options(), "cache_limit": "1GB"}
    assert hits(lochan.connect(cache_dir=tmp_path / "c", **options)) == (0, FILES, 0)
