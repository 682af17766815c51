"""The limits of docs/reliability.md. Each process has a cap on its memory and its CPU time."""

import gzip
import json
import resource
import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lochan
from delta_logs import Log, field, metadata, protocol

MB = 1 << 20


@pytest.fixture
def capped(cli):
    """Runs statements. The engine's own limit is out of reach, so it cannot be what refuses."""
    reserves_terabytes = b"__asan_init" in Path(cli.path).read_bytes()

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        if not reserves_terabytes:
            resource.setrlimit(resource.RLIMIT_DATA, (1024 * MB, 1024 * MB))

    def run(sql, status=0):
        flags = "--threads=2", "--memory-limit=64GB", "--format=csv", "--quiet"
        done = cli("sql", *flags, "-f", "-", input=sql, status=status, preexec_fn=cap, timeout=600)
        return done.stderr if status else done.stdout.splitlines()[1:]

    return run


def nested(opening, inner, closing, levels):
    return opening * levels + inner + closing * levels


def in_steps(start, step, steps):
    """Applies an expression of x again and again, which the parser's limits would not allow."""
    names = [f"s{i + 1} AS (SELECT {step} AS x FROM s{i})" for i in range(steps)]
    return f"WITH s0 AS (SELECT {start} AS x), {', '.join(names)} SELECT x FROM s{steps}"


def arrays(levels):
    return nested("ARRAY<", "INT", ">", levels)


# The limit, and the statement that reaches so far.
EDGES = {
    "parentheses": (200, lambda n: "SELECT " + nested("(", "1", ")", n - 2)),
    "operators": (500, lambda n: "SELECT 1" + " + 1" * (n - 1)),
    "a declared type": (99, lambda n: f"CREATE TABLE t{n} (x {arrays(n)}); FROM t{n} SELECT x"),
    "a computed column of a table": (
        99,
        lambda n: (
            f"CREATE TABLE t{n} AS SELECT array(CAST(NULL AS {arrays(n - 1)})) AS x LIMIT 0;"
            f"SELECT * FROM t{n}"
        ),
    ),
    "JSON": (512, lambda n: f"SELECT parse_json('{nested('[', '', ']', n)}')"),
}


@pytest.mark.parametrize(("limit", "statement"), EDGES.values(), ids=EDGES)
def test_at_the_limit_and_just_past_it(capped, limit, statement):
    capped(statement(limit))
    assert f" {limit} " in capped(statement(limit + 1), 1)


BEYOND = {
    "a statement": ("67108864", lambda: "SELECT '" + "x" * (64 * MB) + "'"),
    "a million parentheses": ("200", lambda: "SELECT " + nested("(", "1", ")", 10**6)),
    "subqueries": ("200", lambda: nested("SELECT * FROM (", "SELECT 1", ")", 10**4)),
    "joins": ("600|256 KB|200", lambda: "SELECT 1 FROM range(1)" + " LEFT JOIN range(1)" * 5000),
    "aliases that double": (
        "8388608",
        lambda: (
            "SELECT id AS a0, "
            + ", ".join(f"a{i} + a{i} AS a{i + 1}" for i in range(60))
            + " FROM range(1)"
        ),
    ),
    "WITH queries in one another": ("256|600", lambda: in_steps("1", "x", 1000)),
    "grouping sets": (
        "65536",
        lambda: "SELECT 1 FROM range(1) GROUP BY " + ", ".join(["CUBE(id)"] * 17),
    ),
    "a computed type": ("1000", lambda: in_steps("1", nested("array(", "x", ")", 91), 11)),
    "a type that doubles": ("10000000", lambda: in_steps("1", "struct(x AS a, x AS b)", 60)),
    "a value": ("2 GB", lambda: "SELECT repeat('ab', 1073741824 + int(id)) FROM range(1)"),
    "an array": ("2147483632", lambda: "SELECT sequence(0, 2147483632)"),
}


@pytest.mark.parametrize(("limit", "statement"), BEYOND.values(), ids=BEYOND)
def test_statements_past_a_limit(capped, limit, statement):
    said = capped(statement(), 1).splitlines()[0]
    assert "LIMIT_EXCEEDED" in said and any(form in said for form in limit.split("|")), said


def test_the_columns_of_a_table(capped, tmp_path):
    thousand = ", ".join(f"1 AS f{i}" for i in range(999))
    columns = ", ".join(f"s AS c{i}" for i in range(1000))
    rows = f"SELECT {columns}, 1 AS extra FROM (SELECT struct({thousand}) AS s)"
    said = capped(f"CREATE TABLE delta.`./t` AS {rows}", 1)
    assert "can have 1000000 columns, nested ones included, not 1000001" in said
    assert not (tmp_path / "t").exists()


def test_a_schema_in_the_log(capped, tmp_path):
    def table(levels):
        kind = "long"
        for _ in range(levels):
            kind = {"type": "array", "elementType": kind, "containsNull": True}
        log = Log(tmp_path / f"t{levels}")
        log.commit(protocol(), metadata(field("x", kind)))
        return f"SELECT * FROM {log.name}"

    assert capped(table(99)) == []
    assert "more than 99 levels" in capped(table(100), 1)


def test_json_in_the_log(capped, tmp_path):
    log = Log(tmp_path / "t")
    log.commit(protocol(), metadata())
    log.file(1).write_text('{"add":{"path":"x","more":' + nested("[", "", "]", 10**6) + "}}\n")
    assert "more than 512 levels" in capped(f"SELECT * FROM {log.name}", 1)


def structs(levels):
    column = pa.array([1])
    for _ in range(levels):
        column = pa.StructArray.from_arrays([column], ["f"])
    return pa.table({"x": column})


def test_an_arrow_type(tmp_path):
    kind = structs(101).schema
    with pytest.raises(Exception, match="nested over 100 deep"):
        lochan.write_deltalake(tmp_path / "t", pa.RecordBatchReader.from_batches(kind, []))


# ---- Parquet ----

QUERY = "SELECT x IS NULL FROM read_files('in.parquet')"


def test_a_parquet_schema(capped, tmp_path):
    pq.write_table(structs(99), tmp_path / "in.parquet", store_schema=False)
    assert capped(QUERY) == ["false"]
    pq.write_table(structs(100), tmp_path / "in.parquet", store_schema=False)
    assert "more than 99 levels" in capped(QUERY, 1)


def with_footer(tmp_path, footer):
    (tmp_path / "in.parquet").write_bytes(
        b"PAR1" + footer + struct.pack("<I", len(footer)) + b"PAR1"
    )


def test_thrift(capped, tmp_path):
    with_footer(tmp_path, b"\xfc" * 32 + b"\0" * 33)
    assert "more than 32 levels" in capped(QUERY, 1)
    schema_of_billions = b"\x29\xfc\xff\xff\xff\xff\x07"
    with_footer(tmp_path, schema_of_billions)
    assert "the footer is damaged" in capped(QUERY, 1)


def test_a_footer(capped, tmp_path):
    with (tmp_path / "in.parquet").open("wb") as sparse:
        sparse.write(b"PAR1")
        sparse.seek(4 + 2048 * MB)
        sparse.write(struct.pack("<I", 2048 * MB) + b"PAR1")
    assert "the limit is 2 GB" in capped(QUERY, 1)


def varint(value, size):
    return bytes(value >> 7 * i & 127 | (128 if i < size - 1 else 0) for i in range(size))


def write_page_that_claims(path, codec, size):
    """The page is larger than 1 MB, so that its size takes four bytes, and can claim 128 MB."""
    rows = pa.table({"x": ["0" * 2 * MB]})
    pq.write_table(rows, path, compression=codec, use_dictionary=False, write_statistics=False)
    data = bytearray(path.read_bytes())
    assert data[6] == 0x15 and data[10] < 128 <= data[9]
    data[7:11] = varint(2 * size, 4)
    path.write_bytes(data)


@pytest.mark.parametrize(("codec", "growth"), [("snappy", 32), ("lz4", 256), ("gzip", 1040)])
def test_a_page_that_claims_more_than_its_codec_can_pack(capped, tmp_path, codec, growth):
    write_page_that_claims(tmp_path / "in.parquet", codec, 127 * MB)
    assert f"over {growth} bytes in one" in capped(QUERY, 1)


@pytest.mark.parametrize("codec", ["snappy", "lz4", "gzip", "zstd", "brotli"])
def test_a_page_of_zeros_is_read_within_the_memory_limit_only(cli, capped, tmp_path, codec):
    rows = pa.table({"x": [bytes(40 * MB)]})
    pq.write_table(rows, tmp_path / "in.parquet", compression=codec, write_statistics=False)
    query = "SELECT length(x) FROM read_files('in.parquet')"
    assert capped(query) == [str(40 * MB)]
    assert "a limit of 32 MB" in cli("sql", "--memory-limit=32MB", query, status=1).stderr


def test_a_variant(capped, tmp_path):
    def table(levels):
        value = b"\0"
        for _ in range(levels):
            value = b"\x07\x01" + struct.pack("<HH", 0, len(value)) + value
        log = Log(tmp_path / f"t{levels}")
        rows = pa.table({"x": [{"metadata": b"\x01\0\0", "value": value}]})
        add = log.add("f.parquet", rows)
        log.commit(protocol(both=["variantType"]), metadata(field("x", "variant")), add)
        return f"SELECT length(schema_of_variant(x)) > 0 FROM {log.name}"

    assert capped(table(1000)) == ["true"]
    assert "more than 1000 levels" in capped(table(1001), 1)


# ---- CSV and JSON ----


def write_bomb(path, head, filler, megabytes):
    """Both formats allow one frame after another."""
    pack = gzip.compress if path.suffix == ".gz" else lambda b: pa.compress(b, "zstd", asbytes=True)
    path.write_bytes(pack(head) + pack(filler * (MB // len(filler))) * megabytes)


@pytest.mark.parametrize("suffix", ["gz", "zst"])
@pytest.mark.parametrize(
    ("name", "head", "limit"),
    [
        ("in.csv", b"a,b\n" + b"1,x\n" * 99 + b'2,"', "longer than 128 MB"),
        ("in.csv", b'"', "first 64 MB"),
        ("in.jsonl", b'{"a":1}\n{"b":"', "longer than 128 MB"),
    ],
    ids=["csv", "header", "json"],
)
def test_a_record_of_gigabytes(capped, tmp_path, name, head, limit, suffix):
    write_bomb(tmp_path / f"{name}.{suffix}", head, b"x", 4096)
    assert limit in capped(f"SELECT * FROM read_files('{name}.{suffix}')", 1)


def test_a_compressed_file_is_never_held_whole(cli, tmp_path):
    write_bomb(tmp_path / "in.csv.zst", b"a\n", b"x" * 1023 + b"\n", 128)
    query = "SELECT count(a) AS n FROM read_files('in.csv.zst', header => true)"
    assert cli.query(query, "--memory-limit=32MB", "--threads=2")["n"].to_pylist() == [128 * 1024]


def test_a_zstd_window(capped, tmp_path):
    def frame(window_bits):
        text = b"a\n1\n"
        block = struct.pack("<I", len(text) << 3 | 1)[:3] + text
        return b"\x28\xb5\x2f\xfd\0" + bytes([window_bits - 10 << 3]) + block

    (tmp_path / "in.csv.zst").write_bytes(frame(27))
    assert capped("SELECT * FROM read_files('in.csv.zst')") == ["1"]
    (tmp_path / "in.csv.zst").write_bytes(frame(28))
    assert "more than 128 MB" in capped("SELECT * FROM read_files('in.csv.zst')", 1)


TEXTS = {
    "CSV columns": (20000, "csv", lambda n: ",".join(f"c{i}" for i in range(n)) + "\n" + "1," * n),
    "JSON keys": (20000, "jsonl", lambda n: json.dumps({f"c{i}": 1 for i in range(n)})),
    "JSON levels": (50, "jsonl", lambda n: nested('{"a":', "1", "}", n)),
}


@pytest.mark.parametrize(("limit", "suffix", "text"), TEXTS.values(), ids=TEXTS)
def test_what_is_inferred(capped, tmp_path, limit, suffix, text):
    query = f"SELECT count(*) FROM read_files('in.{suffix}')"
    (tmp_path / f"in.{suffix}").write_text(text(limit).rstrip(","))
    assert capped(query) == ["1"]
    (tmp_path / f"in.{suffix}").write_text(text(limit + 1).rstrip(","))
    assert f"more than {limit} " in capped(query, 1)


# ---- Below the limits ----


def test_statements_on_ten_thousand_columns_fit_the_caps(capped):
    names = [f"c{i}" for i in range(10_000)]
    backwards = ", ".join(reversed(names)).upper()
    statements = [
        "CREATE TABLE t (k INT) TBLPROPERTIES ('delta.columnMapping.mode' = 'name')",
        f"ALTER TABLE t ADD COLUMNS ({', '.join(f'{name} INT' for name in names)})",
        f"INSERT INTO t ({backwards}, k) VALUES ({', '.join(map(str, range(10_001)))})",
        f"UPDATE t SET {', '.join(f'{name} = {name} + 1' for name in names)}",
        "MERGE INTO t USING t s ON t.k = -s.k WHEN NOT MATCHED THEN INSERT *",
        "SELECT count(*), sum(C0), sum(c9999) FROM t a NATURAL JOIN t b",
    ]
    assert capped(";".join(statements))[-1] == "4,40000,4"


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("CREATE TABLE u ({columns}, C70 INT)", "`C70` is listed twice"),
        ("CREATE TABLE u AS SELECT *, 1 AS C70 FROM t", '"c70" and "C70"'),
        ("CREATE VIEW u AS SELECT *, 1 AS C70 FROM t", 'two columns called "C70"'),
        ("CREATE TEMPORARY VIEW u AS SELECT *, 1 AS C70 FROM t", 'two columns called "C70"'),
        ("ALTER TABLE t ADD COLUMNS (x INT FIRST, y INT, X INT)", "FIELD_ALREADY_EXISTS"),
        ("UPDATE t SET c70 = 1, c3 = 2, C70 = 3", "is set twice"),
        ("SELECT {names}, x FROM (SELECT *, 1 AS x, 2 AS X FROM t)", "AMBIGUOUS_REFERENCE"),
        ("SELECT s.c70 FROM (SELECT struct(*, 1 AS C70) AS s FROM t)", "more than one field"),
    ],
)
def test_a_name_used_twice_is_noticed_among_many(capped, statement, error):
    names = [f"c{i}" for i in range(100)]
    columns = ", ".join(f"{name} INT" for name in names)
    statement = statement.format(columns=columns, names=", ".join(names))
    assert error in capped(f"CREATE TABLE t ({columns}); {statement}", 1)
