"""Expressions given to the `deltalake`-shaped methods mean what they mean in that package."""

import math
from datetime import date, datetime, timezone
from decimal import Decimal

import deltalake
import pyarrow as pa
import pytest

import lochan
from lochan.exceptions import DeltaError, NotSupportedError

MOMENT = datetime(2024, 3, 5, 10, 20, 30, 123000)
DATA = pa.table(
    {
        "i": pa.array([7, -7, None], pa.int32()),
        "x": [2.5, -0.5, None],
        "f": pa.array([0.1, 0.2, None], pa.float32()),
        "s": ["Hello wörld", " a\\b ", None],
        "d": [date(2024, 3, 5), date(1999, 12, 26), None],
        "ts": [
            MOMENT.replace(tzinfo=timezone.utc),
            datetime(2000, 1, 1, tzinfo=timezone.utc),
            None,
        ],
        "nt": [MOMENT, MOMENT.replace(microsecond=1), None],
        "m": [Decimal("12.35"), Decimal("-0.05"), None],
        "a": [[1, 2, 3], [], None],
        "st": [{"k": 1}, {"k": None}, None],
        "two words": ["7", "x", None],
    }
)

SAME = r"""
i / 2; i / 2.0; i % 2; -i; i * x; m + 1; m * m; m = 12.35; i ^ 2; i & 3 | 8; i << 2; i >> 1
f / 3; 2 * f; f + i; f * 1.1; s > 5
"two words"; `two words` = 7; "two words" IN (7, 8); i = '7'; 'a\' || s; i || s; s = 'it''s'
a[1]; a[0]; a[-1]; a[9]; st['k']; st.k; [1, i]; make_array(1, 2) || a; array_length(a)
array_has(a, 2); named_struct('a', i)
x::int; CAST(m AS BIGINT); i::text; CAST(x AS VARCHAR); CAST(ts AS STRING); nt::text; d::text
ts::bigint; d::int; CAST(1700000000 AS TIMESTAMP); CAST(1.5 AS DECIMAL); i::double precision
TIMESTAMP '2024-01-01T00:00:00+02:00'; nt > '2024-03-05T11:00:00+02:00'; ts > '2024-03-05'
ts < TIMESTAMP '2024-03-05 10:20:31'; d = '2024-03-05'; d + 1; d - DATE '2024-01-01'
d + INTERVAL '1 day'; ts - INTERVAL '1' HOUR
concat(s, NULL, i); concat(x, ts); concat_ws('-', s, i); upper(s); length(s); octet_length(s)
substr(s, 0, 2); substr(s, -1, 4); substr(s, 2); substring(s FROM 2 FOR 3); left(s, -2)
right(s, -2); right(s, 3); trim(s); trim(s, 'H '); ltrim(s, 'H'); rtrim(s, 'd'); btrim(s, 'Hd')
trim(LEADING 'H' FROM s); strpos(s, 'l'); position('l' IN s); split_part(s, ' ', -1); lpad(s, 3)
rpad(s, 14, 'xy'); repeat(s, 2); replace(s, 'l', 'L'); translate(s, 'lo', '1'); reverse(s); md5(s)
to_hex(i + 248); starts_with(s, 'H'); ends_with(s, 'd'); contains(s, 'w'); ascii(s)
s LIKE 'H%'; s ILIKE 'h_l%'; s LIKE '%\\%'; s ~ '^H'; s !~* '^h'; regexp_like(s, 'l+')
round(x); round(m, 1); round(i, -1); ceil(x); floor(x); floor(m); trunc(x); abs(i); signum(i)
sqrt(abs(x)); ln(x); ln(0.0); log(100); log(2, 8); log2(8); power(i, 2); exp(0)
isnan(x); nanvl(x, 1); nanvl(x, NULL); cbrt(8); degrees(x); atan2(x, 1); cos(0); log10(100); pi()
least(i, 0); ifnull(i, 0); levenshtein(s, 'Hello'); instr(s, 'l'); bit_length(s); char_length(s)
array_element(a, 2); from_unixtime(5); to_timestamp_millis(5); lower(s); (i > 0) IS NOT TRUE
greatest(i, 0, NULL); coalesce(i, 1.5); nullif(i, 7); nvl(s, 'none'); i IS DISTINCT FROM 7
CASE WHEN i > 0 THEN 'up' ELSE 'down' END; i BETWEEN 1 AND 9; i NOT IN (7, NULL)
extract(YEAR FROM d); date_part('dow', d); extract(SECOND FROM ts); extract(EPOCH FROM ts)
date_part('doy', nt); date_part('week', d); date_trunc('month', ts); date_trunc('week', nt)
to_timestamp('2024-01-01T00:00:00Z'); to_timestamp(5); to_timestamp_micros(5); to_unixtime(ts)
to_date('2024-01-02'); make_date(2024, 1, 2); now() > ts; current_date > d
"""

SAME += r"""
regexp_replace(s, 'l', 'L'); regexp_replace(s, 'l', 'L', 'g'); regexp_replace(s, '$', '!')
regexp_replace(s, '(h)(e)', '\2\1', 'i'); regexp_replace(s, '(l+)', '<$1>${1}0$$', 'gi')
regexp_replace(s, 'x*', '-'); regexp_replace(s, '^l|o', '[$0]'); regexp_replace(s, '\s+', '', 'g')
regexp_replace(s, '\b', '1'); regexp_like(s, 'h', 'i'); initcap(s); initcap('éA_b9c-D'); chr(233)
sha256(s); sha224(s); sha384(s); encode(sha512(s), 'base64'); encode(s, 'hex'); digest(s, 'md5')
digest(s, 'sha256'); decode('6162', 'hex'); decode('YWI', 'base64'); substr_index(s, 'l', 2)
substring_index(s, 'l', -1); find_in_set('b', 'a,b'); iszero(x); asinh(0); trunc(x * 1.2345, 2)
to_char(d, '%Y-%m-%d'); to_char(ts, '%Y%m%dT%H:%M:%S%.3f'); to_char(nt, 'at %R, %-d/%-m%.6f')
date_format(nt, '%d %b %y %B %a %A %j %I %p %F %T %%'); to_date('5/03/2024', '%d/%m/%Y')
to_date('20240305', '%Y%m%d'); to_timestamp('2024-03-05 1:11', '%F %H:%M'); today() > d
to_timestamp_seconds(nt); to_timestamp_millis(ts); to_unixtime('2024-01-01T00:00:00Z')
to_timestamp_seconds(ts); to_timestamp(ts); to_timestamp_micros(ts)
to_local_time(ts); date_bin(INTERVAL '15 minutes', ts); date_part('years', d)
date_bin(INTERVAL '1 day', nt, TIMESTAMP '2031-01-01 06:00:00'); date_part('millisecond', ts)
extract(MICROSECONDS FROM nt); arrow_cast(i, 'Utf8'); arrow_cast(x, 'Int64'); i + int'10'
arrow_cast('2024-01-01T00:00:00', 'Timestamp(Microsecond, None)'); double '1.5'; boolean 'true'
arrow_cast(nt, 'Timestamp(Microsecond, Some("UTC"))'); (x * 1e7)::text; (x * 1e16)::text
(x / 1e4)::text; (x / 1e5)::text; (x * 4e19)::text; (x * 0)::text; (x / 3)::text; f::text
(x * 1e13)::float::text; (x / 1e6)::float::text; ln(x)::text; ln(0.0)::text
array_append(a, 9); array_prepend(9, a); array_concat(a, a); array_distinct([1, NULL, 1, i])
array_remove_all(a, 2); array_sort([3, NULL, i]); array_max(a); array_min(a); array_reverse(a)
empty(a); cardinality(a); array_has_any(a, [1, 9]); array_has_all(a, [1, 2])
array_to_string([s, NULL, 'b'], ',')
"""

SAME += """
sum(i); avg(i); mean(x); min(s); max(d); median(x); count(s); stddev(x); var_pop(x); corr(i, x)
bool_or(i > 0); bit_or(i); covar_pop(i, x); string_agg(s, ',')
"""

REFUSED = """
soundex(s); year(d); regexp_replace(s, '(l)', '$1st'); regexp_replace(s, 'l', s); a::text
regexp_replace(s, 'l', 'L', 's'); to_char(d, '%U'); to_char(d, '%m%b'); to_date(s, '%y')
arrow_cast(i, 'Timestamp(Microsecond, None)'); encode(s, 'utf-8')
transform(a, v -> v); array_agg(i); s + 1
"""


def cases(text):
    return [case.strip() for line in text.splitlines() if line for case in line.split(";")]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("table")
    deltalake.write_deltalake(path, DATA)
    return path


def values(dl, path, expression):
    query = dl.QueryBuilder().register("t", dl.DeltaTable(path))
    found = pa.table(query.execute(f"SELECT {expression} AS v FROM t").read_all())["v"].to_pylist()
    return ["NaN" if isinstance(v, float) and math.isnan(v) else v for v in found]


@pytest.mark.parametrize("expression", cases(SAME))
def test_meaning(path, expression):
    assert values(lochan, path, expression) == values(deltalake, path, expression)


@pytest.mark.parametrize(
    "predicate", ["i < '10'", "i BETWEEN '1' AND '10'", "i = '07'", "f = 0.1", "f > 0.1", "s > 5"]
)
def test_a_change_gives_a_literal_the_type_of_its_column(tmp_path, predicate):
    def left(dl):
        dl.write_deltalake(tmp_path / dl.__name__, DATA.select(["i", "f", "s"]))
        table = dl.DeltaTable(tmp_path / dl.__name__)
        assert table.delete(predicate)["num_deleted_rows"]
        return {*table.to_pyarrow_table()["i"].to_pylist()}

    assert left(lochan) == left(deltalake)


@pytest.mark.parametrize("expression", cases(REFUSED))
def test_what_could_differ_is_refused(path, expression):
    with pytest.raises(NotSupportedError, match="deltalake dialect"):
        values(lochan, path, expression)


@pytest.mark.parametrize(
    "predicate",
    ["i = 7) OR (true", "i = 0; DELETE FROM lochan_target", "", "i = 0 /*", ":lochan_e0"],
)
def test_an_expression_stays_one_expression(path, predicate):
    with pytest.raises(DeltaError, match="PARSE_SYNTAX_ERROR|UNBOUND_SQL_PARAMETER"):
        lochan.DeltaTable(path).delete(predicate)
    assert lochan.DeltaTable(path).version() == 0


@pytest.mark.parametrize(
    "query",
    ["SELECT s, i FROM t ORDER BY 2", "SELECT i > 0, count(*) FROM t GROUP BY 1 ORDER BY 1"],
)
def test_a_number_stands_for_a_column(path, query):
    def rows(dl):
        found = dl.QueryBuilder().register("t", dl.DeltaTable(path)).execute(query).read_all()
        return [column.to_pylist() for column in pa.table(found).columns]

    assert rows(lochan) == rows(deltalake)


@pytest.mark.parametrize(
    "column, value",
    [("f", "t.f * 1.1"), ("f", "t.i / 3.0"), ("m", "t.m * 3.0 + 0.1"), ("m", "t.m - 12.3")]
    + [("s", "t.ts"), ("s", "t.x * 1e7"), ("s", None)],
)
def test_what_an_assignment_stores(tmp_path, column, value):
    def stored(dl):
        dl.write_deltalake(tmp_path / dl.__name__, DATA)
        table = dl.DeltaTable(tmp_path / dl.__name__)
        merge = table.merge(pa.table({"i": DATA["i"], "s": DATA["nt"]}), "s.i = t.i", "s", "t")
        if value:
            merge.when_matched_update({column: value}).execute()
        else:
            merge.when_matched_update_all().execute()
        return table.to_pyarrow_table().sort_by("i")[column].to_pylist()

    assert stored(lochan) == stored(deltalake)


@pytest.mark.parametrize(
    "updates", [{"m": "m * 1.1"}, {"f": "f * 1e300"}, {"f": "0.123456789012"}, {"i": "i * 1.1"}]
)
def test_an_assignment_drops_no_digit_of_the_callers(tmp_path, updates):
    lochan.write_deltalake(tmp_path, DATA)
    with pytest.raises(DeltaError, match="DELTA_CAST_OVERFLOW_IN_TABLE_WRITE"):
        lochan.DeltaTable(tmp_path).update(updates)


def test_a_comment_or_an_or_reaches_no_further(tmp_path):
    lochan.write_deltalake(tmp_path, DATA.select(["i", "s"]))
    table = lochan.DeltaTable(tmp_path)
    table.update({"s": "'a' -- comment"}, predicate="i = 7")
    table.update(new_values={"s": "'); --\\"}, predicate="i = -7")
    assert sorted(table.to_pyarrow_table()["s"].drop_null().to_pylist()) == ["'); --\\", "a"]


@pytest.mark.parametrize(
    "check, stored",
    [
        ("i > -10", "i > -10"),
        ("\"two words\" <> 'a\\'", "`two words` <> 'a\\\\'"),
        ("i / 2 IN (3, -3)", None),
        ("initcap(s) <> regexp_replace(s, '(l)', '$1') AND to_char(d, '%Y') > int'1000'", None),
    ],
)
def test_constraints_are_stored_as_spark_sql(tmp_path, check, stored):
    lochan.write_deltalake(tmp_path, DATA.slice(0, 2))
    table = lochan.DeltaTable(tmp_path)
    table.alter.add_constraint({"c": check})
    text = table.metadata().configuration["delta.constraints.c"]
    assert text == (stored or text)
    assert lochan.sql(f"SELECT bool_and({text}) FROM t", tables={"t": table}).fetchall() == [
        (True,)
    ]


def test_a_stored_constraint_in_double_quotes_names_its_column(tmp_path):
    deltalake.write_deltalake(tmp_path, pa.table({"Full Name": ["Ann"]}))
    deltalake.DeltaTable(tmp_path).alter.add_constraint({"c": "\"Full Name\" != 'Tim'"})
    lochan.write_deltalake(tmp_path, pa.table({"Full Name": ["Bo"]}), mode="append")
    with pytest.raises(DeltaError, match="Tim"):
        lochan.write_deltalake(tmp_path, pa.table({"Full Name": ["Tim"]}), mode="append")


@pytest.mark.parametrize(
    "items",
    [
        "count(*), count(DISTINCT i), sum(x), max(t.i) + 1, round(avg(x * 1.50), 2), 1.0",
        "i, \"two words\", upper(s) || 'a', CAST(x AS INT), i > 1 AND true",
    ],
)
def test_columns_without_an_alias_have_the_same_names(path, items):
    def names(dl):
        query = dl.QueryBuilder().register("t", dl.DeltaTable(path))
        return query.execute(f"SELECT {items} FROM t").schema.names

    assert names(lochan) == names(deltalake)
