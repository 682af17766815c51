"""Bad input gets one error that says where it is, and changes nothing."""

import gzip

import pyarrow as pa
import pytest

from text_support import load, options, refused

SCHEMA = "id INT NOT NULL, qty BIGINT, price DECIMAL(5,2), day DATE, note STRING"
HEAD = 'id,qty,price,day,note\r\n1,1,1,2024-01-31,"two\r\n""lines"""\r\n'
FIRST = '{"id": 1, "note": "two\\nlines"}\n'


@pytest.fixture
def orders(cli):
    load(cli, HEAD, "--schema", SCHEMA)
    return cli


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("2,10.75,,,", ['"10.75"', '"qty"', "not a whole number"]),
        ("2147483648,,,,", ['"2147483648"', '"id"', "out of range"]),
        ("2,,1.005,,", ['"1.005"', '"price"', "too many decimals"]),
        ("2,,1000,,", ['"1000"', '"price"', "DECIMAL(5,2)"]),
        ("2,NA,,,", ['"NA"', '"qty"', "nullValue=NA"]),
        ('2,"1,234",,,', ['"1,234"', '"qty"', "decimalSeparator"]),
        ("2,,,2023-02-29,", ['"2023-02-29"', '"day"']),
        ("2,,,2024-01-31 10:00,", ['"day"', "time of day"]),
        ("2,,,01/02/2024,", ['"01/02/2024"', '"day"', "dateFormat"]),
        (",1,,,", ['"id"', "NOT NULL"]),
        ("2,1,1", ["3 fields instead of 5", '"day"', "2,1,1"]),
        ("2,,,,x,surplus", ["6 fields instead of 5", '"surplus"']),
        ('2,,,,"open\n3,,,,', ['"note"', "never closed"]),
        ('2,,,,"a"b', ['"note"', '"a"b', "misplaced quote"]),
        ("2,,,,é\udcc3(", ['"note"', r"é\xC3(", "UTF-8"]),
    ],
)
def test_bad_row(orders, row, words):
    error = refused(orders, (HEAD + row + "\n").encode(errors="surrogateescape"))
    for word in ["line 4 of", "bad.csv", *words]:
        assert word in error


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ('{"id": 2, "qty": 10.75}', ['"10.75"', '"qty"']),
        ('{"id": 2, "qty": [1]}', ['"[1]"', '"qty"']),
        ('{"id": 2, "day": "so\\u00f6n"}', ['"soön"', '"day"']),
        ('{"id": null}', ['"id"', "NOT NULL"]),
        ('{"qty": 1}', ['"id"', "NOT NULL"]),
        ('{"id": 2, "colour": "red"}', ['"colour"', "--merge-schema"]),
        ('{"id": 2, "ID": 3}', ["twice"]),
        ('{"id": 2,}', ["invalid JSON"]),
        ('{"id": 2', ["invalid JSON"]),
        ('{"id": 2, "note": "\\ud800"}', ["surrogate"]),
        ("7", ["expected an object"]),
        ('{"id": 2, "note": "é\udcc3("}', ['"note"', r"é\xC3(", "UTF-8"]),
    ],
)
def test_bad_record(orders, record, words):
    contents = (FIRST + record + "\n" + FIRST).encode(errors="surrogateescape")
    error = refused(orders, contents, name="bad.jsonl")
    for word in ["line 2 of", "bad.jsonl", *words]:
        assert word in error


def test_a_mismatch_shows_both_sides_and_the_flag(orders):
    error = refused(orders, "id,quantity,colour,price,day,note\n1,2,red,,,\n")
    for word in ["bad.csv", '"quantity", "colour"', '"qty"', "--merge-schema"]:
        assert word in error


@pytest.mark.parametrize(
    ("pattern", "sound", "contradictory"),
    [("HH:MM", "10:01", "10:05"), ("HH:mm a", "15:00 PM", "03:00 PM")],
)
def test_a_time_whose_parts_contradict_each_other(cli, pattern, sound, contradictory):
    flags = ["--schema", "t TIMESTAMP", *options(timestampFormat=f"yyyy-MM-dd {pattern}")]
    assert load(cli, f"t\n2024-01-15 {sound}\n", *flags)[0].num_rows == 1
    assert contradictory in refused(cli, f"t\n2024-01-15 {contradictory}\n", *flags)


def test_a_failed_export_does_not_empty_the_table(orders):
    assert "is empty" in refused(orders, "\r\n", "--mode", "overwrite")


@pytest.mark.parametrize("pack", [bytes, lambda data: gzip.compress(data, 1)])
def test_a_late_error_has_its_line(orders, pack):
    contents = HEAD + '1,1,1,,"a\nb"\n' * 300_000 + "1,oops,,,\n"
    assert "line 600004 of" in refused(orders, pack(contents.encode()))


PACKED = gzip.compress(b"a,b\n" + b"1,2\n" * 1000)


@pytest.mark.parametrize(
    ("name", "contents", "words"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", "a,b,A\n1,2,3\n", 'both named "A"'),
        ("a.csv", "a,b\n1,2,3\n4,5,6\n", "line 2"),
        ("a.csv", "name\nLee, Ann\nDoe, Jo\n", "line 2"),
        ("a.csv", "a,b,c,\n1,2,3,\n1,3,\n1,2,3,\n", "line 3"),
        ("a.csv", "a,b\nx,y\n".encode("utf-16")[:-1], "UTF-16"),
        ("a.csv", b"\xef\xbb\xbfa,b\n\xe9,1\n", "UTF-8"),
        ("a.csv", b"a,b\n\x81,1\n", "encoding"),
        ("a.csv", b"PK\3\4\0\0", "spreadsheet"),
        ("a.csv", "<!DOCTYPE html>\n<p>Not found\n", "web page"),
        ("a.csv", b"\x7fELF\2\1\1" + bytes(64), "text file"),
        ("a.csv.gz", PACKED[:-5], "ends too early"),
        ("a.csv.gz", PACKED[:-8] + bytes(8), "damaged"),
        ("a.csv.zst", pa.compress(b"a,b\n1,2\n", "zstd", asbytes=True)[:-1], "ends too early"),
        ("a.json", '[{"a": 1},\n{"a": 2}\n', "ends too early"),
        ("a.json", '{"a":' * 10_000, "nesting"),
    ],
    ids=lambda value: None if isinstance(value, str) and len(value) < 40 else "",
)
def test_bad_file(cli, name, contents, words):
    error = refused(cli, contents, name=name)
    assert name in error
    assert words in error


@pytest.mark.parametrize(
    ("named", "words"),
    [
        ({"delimter": ";"}, "Did you mean delimiter?"),
        ({"header": "maybe"}, "true or false"),
        ({"sep": "::"}, "one ASCII character"),
        ({"mode": "PERMISSIVE"}, "FAILFAST"),
        ({"dateFormat": "yyyy-mm-dd"}, "mm is minutes"),
        ({"dateFormat": "YYYY-MM-dd"}, "letter Y"),
        ({"encoding": "klingon"}, "klingon"),
        ({"format": "json", "sep": ";"}, "is for CSV"),
    ],
)
def test_bad_option(cli, named, words):
    done = cli("load", "./t", "-", *options(**named), input="a,b\n1,2\n", status=None)
    assert done.returncode in (1, 2)
    assert words in done.stderr
