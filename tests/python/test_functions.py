"""Beyond one-line expressions: functions over many rows, refusals, and the reference."""

import base64
import hashlib
import json
import random
import re
import zlib
from datetime import datetime, timezone
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "functions.md"


def select(cli, tmp_path, values, items):
    pq.write_table(pa.table({"n": range(len(values)), "v": values}), tmp_path / "in.parquet")
    return cli.query(f"SELECT {items} FROM parquet.`in.parquet` ORDER BY n").to_pydict()


def test_the_page_lists_exactly_the_functions_that_exist(cli):
    listed = re.findall(r"^\| `(\S+)` \|", PAGE.read_text("utf-8"), re.MULTILINE)
    existing = cli.query("SHOW FUNCTIONS").column(0).to_pylist()
    assert [name.replace("\\|", "|") for name in listed] == existing


def test_digests_and_codecs_agree_with_python(cli, tmp_path):
    values = [random.Random(size).randbytes(size) for size in range(300)]
    items = "md5(v) a, sha2(v, if(n % 2 = 0, 256, 512)) b, crc32(v) c, base64(v) d"
    got = select(cli, tmp_path, values, f"{items}, unbase64(base64(v)) e, unhex(hex(v)) f")
    assert got == {
        "a": [hashlib.md5(v).hexdigest() for v in values],
        "b": [(hashlib.sha512 if len(v) % 2 else hashlib.sha256)(v).hexdigest() for v in values],
        "c": [zlib.crc32(v) for v in values],
        "d": [base64.encodebytes(v).decode().strip().replace("\n", "\r\n") for v in values],
        "e": values,
        "f": values,
    }


def test_a_cut_record_leaves_nothing_behind_for_the_next(cli, tmp_path):
    record = {"a": [{"s": "long enough for the heap", "l": [1, None]}, None], "b": 2}
    text = json.dumps(record)
    values = [value for size in range(1, len(text)) for value in (text[:size], text, None)]
    schema = "STRUCT<a: ARRAY<STRUCT<s: STRING, l: ARRAY<INT>>>, b: INT>"
    got = select(
        cli,
        tmp_path,
        values,
        f"from_json(v, '{schema}') j, CAST(try_parse_json(v) AS {schema}) w, "
        "json_object_keys(v) k, get_json_object(v, '$.a[*].l') p",
    )
    cuts = len(text) - 1
    assert got == {
        "j": [{"a": None, "b": None}, record, None] * cuts,
        "w": [None, record, None] * cuts,
        "k": [None, ["a", "b"], None] * cuts,
        "p": [None, "[1,null]", None] * cuts,
    }


def test_input_file_name(cli, tmp_path):
    (tmp_path / "in").mkdir()
    for rows in (1, 2):
        pq.write_table(pa.table({"n": range(rows)}), tmp_path / "in" / f"{rows}.parquet")
    got = cli.query(
        "SELECT input_file_name() f, count(*) n FROM parquet.`in` GROUP BY 1 ORDER BY 1"
    )
    assert [(Path(row["f"]).name, row["n"]) for row in got.to_pylist()] == [
        ("1.parquet", 1),
        ("2.parquet", 2),
    ]


def test_a_string_is_not_stored_as_a_variant_unasked(cli):
    cli("sql", "CREATE TABLE t (v VARIANT); INSERT INTO t VALUES (parse_json('[1]'))")
    assert "VARIANT" in cli("sql", "INSERT INTO t VALUES ('[2]')", status=1).stderr
    assert cli.query("SELECT v::ARRAY<INT> FROM t").column(0).to_pylist() == [[1]]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("from_json('{}', 'a INT', map('allowComments', 'true'))", "option 'allowComments'"),
        ('from_json(\'{}\', \'{"type": "struct", "fields": []}\')', "schema in JSON"),
        ("from_json('{\"a\": true}', 'a INT', map('mode', 'FAILFAST'))", "does not fit the schema"),
        ("to_csv(struct(1), map('quoteAll', 'maybe'))", "true or false"),
        ("format_number(1, '0.0E0')", "exponent"),
        ("format_string('%tY', 1)", "not supported"),
        ("CAST('1 day' AS INTERVAL)", "only where it is added"),
        ("rand() r, r + 1 FROM range(2) GROUP BY ALL", "since that aggregates"),
        ("approx_top_k(1)", "Spark's function"),
        ("input_file_name()", "named directly in FROM"),
    ],
)
def test_refusals_name_their_cause(cli, expression, cause):
    assert cause in cli("sql", f"SELECT {expression}", status=1).stderr


@pytest.mark.parametrize(
    "never",
    [
        "rand() BETWEEN 0.6 AND 0.4",
        "bigint(int(rand() * 9)) BETWEEN 6 AND 4",
        "nullif(int(rand() * 2), 0) = 0",
        "int(rand() * 2) NOT IN (id * 0, id * 0 + 1, 7)",
        "exists(array(id), x -> x + rand() BETWEEN x + 0.6 AND x + 0.4)",
    ],
)
def test_a_random_operand_is_drawn_once(cli, never):
    sql = f"SELECT count_if({never}), count_if(NOT ({never})) > 0 FROM range(500)"
    assert [column[0].as_py() for column in cli.query(sql).columns] == [0, True]


def test_groups_are_ordered_by_the_random_values_that_they_show(cli):
    sql = "SELECT id * 0 + rand() AS r FROM range(99) GROUP BY id ORDER BY r"
    shown = cli.query(sql)["r"].to_pylist()
    assert shown == sorted(shown)
    sql = "SELECT count(*) * rand() AS r FROM range(999) GROUP BY id HAVING r < 0.5 ORDER BY r"
    shown = cli.query(sql)["r"].to_pylist()
    assert shown == sorted(shown)
    assert 0.4 < shown[-1] < 0.5
    sql = "SELECT int(rand() * 2) AS k FROM range(99) GROUP BY k HAVING k > 0"
    assert cli.query(sql)["k"].to_pylist() == [1]


def test_short_zone_names_are_those_of_the_zone_files(cli):
    source = (ROOT / "src/expr/functions/zone_names.c").read_text()
    for year, listed in re.findall(r'(\d{4}),\s+"([^}]+)"\}', source):
        first = int(datetime(int(year), 1, 1, tzinfo=timezone.utc).timestamp())
        seconds = range(first, 2_300_000_000, 50 * 86400)
        times = f"range({seconds.start}, {seconds.stop}, {seconds.step})"
        for region in re.findall(r"[\w/]+", listed):
            sql = f"SET TIME ZONE '{region}'; SELECT from_unixtime(id, 'z') AS z FROM {times}"
            expected = [datetime.fromtimestamp(at, ZoneInfo(region)).tzname() for at in seconds]
            assert cli.query(sql)["z"].to_pylist() == expected, region
    assert region == "Pacific/Auckland"


@pytest.mark.parametrize(
    ("zone", "pattern", "year", "shown"),
    [
        ("+1", "z zzzz VV", 2024, "+01:00 +01:00 +01:00"),
        ("-00:00", "z VV", 2024, "Z Z"),
        ("GMT", "z zz zzz", 2024, "GMT GMT GMT"),
        ("Europe/London", "z", 1970, None),
        ("Europe/London", "zzzz", 2024, None),
        ("Asia/Kathmandu", "z", 2024, None),
    ],
)
def test_zone_names_outside_the_list(cli, zone, pattern, year, shown):
    sql = f"SET TIME ZONE '{zone}'; SELECT date_format('{year}-01-15', '{pattern}')"
    if shown:
        assert cli.query(sql).column(0).to_pylist() == [shown]
    else:
        assert f"name for {zone}" in cli("sql", sql, status=1).stderr


def test_arrays_as_sets_agree_with_python(cli, tmp_path):
    rng = random.Random(1)
    words = [None, *(f"a word too long to be inline {i}" for i in range(40))]
    pairs = [[rng.choices(words, k=rng.randrange(40)) for _ in "ab"] for _ in range(200)]
    items = (
        "array_except(v[0], v[1]) e, array_intersect(v[0], v[1]) i, arrays_overlap(v[0], v[1]) o"
    )
    found = select(cli, tmp_path, pairs, items)
    assert found["e"] == [[x for x in dict.fromkeys(a) if x not in b] for a, b in pairs]
    assert found["i"] == [[x for x in dict.fromkeys(a) if x in b] for a, b in pairs]
    for (a, b), overlap in zip(pairs, found["o"], strict=True):
        unknown = None if a and b and None in a + b else False
        assert overlap is (True if set(a) & set(b) - {None} else unknown)


def test_a_few_percentiles_are_what_sorting_gives(cli):
    with_nans = "if(id % 4 = 0, double('NaN'), hash(id))"
    for shape in ["id", "-id", "id % 3", "abs(id - 2000)", "hash(id)", with_nans]:
        few, many = "array(0, 0.3, 0.5, 1)", "array(0, 0.3, 0.5, 1, 1)"
        sql = f"SELECT percentile({shape}, {{}}) p FROM range(4001) GROUP BY int(ln(id + 1))"
        both = [
            cli.query(f"SELECT string(slice(p, 1, 4)) FROM ({sql.format(f)}) ORDER BY 1")
            for f in (few, many)
        ]
        assert both[0].equals(both[1]), shape


def test_a_grouping_key_of_zero_has_no_sign(cli):
    keys = "SELECT DISTINCT z, float(z), array(struct(z, 'a')) FROM VALUES -0D, 0D, NULL AS t(z)"
    shown = cli.query(f"SELECT string(struct(*)) FROM ({keys}) ORDER BY 1").column(0).to_pylist()
    assert shown == ["{0.0, 0.0, [{0.0, a}]}", "{null, null, [{null, a}]}"]


def test_classes_of_characters_agree_with_python(cli, tmp_path):
    rng = random.Random(1)
    letters = ["a", "7", " ", "_", "é", "日", "😀", "\r\n", "\n"]
    values = ["".join(rng.choices(letters, k=rng.randrange(12))) for _ in range(200)]
    patterns = [r"\D", r"\W+", r"\S{2}", r"\s\w", r"[\W_]", r"(?<=\S)\d", r"[^\s\d]+?\D"]
    items = ", ".join(f"regexp_replace(v, r'{p}', '<$0>') c{i}" for i, p in enumerate(patterns))
    assert list(select(cli, tmp_path, values, items).values()) == [
        [re.sub(pattern, r"<\g<0>>", value, flags=re.ASCII) for value in values]
        for pattern in patterns
    ]


def test_encryption_draws_a_vector_for_each_row(cli):
    key = "'sixteen byte key'"
    for mode, distinct in [("GCM", 50), ("CBC", 50), ("ECB", 1)]:
        sql = (
            f"SELECT count(DISTINCT c), count_if(aes_decrypt(c, {key}, '{mode}') = 'same') "
            f"FROM (SELECT aes_encrypt('same', {key}, '{mode}') c FROM range(50))"
        )
        assert [column[0].as_py() for column in cli.query(sql).columns] == [distinct, 50]


def test_a_temporary_view_keeps_the_settings_that_it_was_made_under(cli):
    sql = """
        SET TIME ZONE 'America/New_York'; SET spark.sql.ansi.enabled = false;
        CREATE TEMPORARY VIEW v AS SELECT hour(timestamp_seconds(id)) h, int('x') n FROM range(1);
        SET TIME ZONE 'UTC'; SET spark.sql.ansi.enabled = true;
        SELECT *, hour(timestamp_seconds(0)) own FROM v
    """
    assert cli.query(sql).to_pylist() == [{"h": 19, "n": None, "own": 0}]


def test_an_interval_from_text_in_a_stored_expression(cli):
    cli(
        "sql",
        "CREATE TABLE t (d DATE, s STRING, e DATE GENERATED ALWAYS AS (d - s::INTERVAL));"
        "INSERT INTO t (d, s) VALUES ('2024-03-31', '1 month 1 day'), ('2024-03-31', 'soon')",
    )
    assert cli.query("SELECT string(e) e FROM t ORDER BY s")["e"].to_pylist() == [
        "2024-02-28",
        None,
    ]
    plan = cli("sql", "EXPLAIN SELECT d - s::INTERVAL FROM t", "--format", "csv").stdout
    assert "(d - CAST(s AS INTERVAL))" in plan
