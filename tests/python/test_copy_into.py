"""COPY INTO, and through it the source that reads a folder."""

import gzip
import json
import os
import random
import subprocess
import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

RESCUE = "FORMAT_OPTIONS ('rescuedDataColumn' = 'r')"
MERGE = "COPY_OPTIONS ('mergeSchema' = 'true')"


class Landing:
    def __init__(self, cli):
        self.cli, self.folder, self.table = cli, cli.folder / "in", cli.folder / "t"
        self.folder.mkdir()

    def put(self, name, data, age=100):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(data, pa.Table):
            pq.write_table(data, path)
        else:
            path.write_bytes(data.encode() if isinstance(data, str) else data)
        os.utime(path, (time.time() - age,) * 2)
        return path

    def create(self, columns):
        self.cli("sql", f"CREATE TABLE delta.`t` ({columns})")

    def copy(self, rest, source="'in'", status=0):
        return self.cli(
            "sql", f"COPY INTO delta.`t` FROM {source} FILEFORMAT = {rest}", status=status
        )

    def rows(self):
        return DeltaTable(self.table).to_pyarrow_table().to_pylist()

    def ids(self):
        return sorted(row["id"] for row in self.rows())

    def rescued(self):
        return sorted(
            (json.loads(r["r"]) for r in self.rows() if r["r"]), key=lambda r: r.get("_line", 0)
        )


@pytest.fixture
def landing(cli):
    return Landing(cli)


def test_each_file_is_loaded_once(landing):
    landing.create("id INT, name STRING")
    landing.put("a.csv", "id,name\n1,a\n2,b\n")
    landing.copy("CSV")
    landing.put("deep/b.csv", "name,id\nc,3\n")
    for name in (".hidden.csv", "_SUCCESS", "c.csv.tmp"):
        landing.put(name, "id,name\n9,z\n")
    landing.copy("CSV")
    landing.copy("CSV")
    assert landing.ids() == [1, 2, 3]
    assert DeltaTable(landing.table).version() == 2
    landing.put("a.csv", "id,name\n7,a\n")
    assert "has changed" in landing.copy("CSV").stderr
    landing.copy("CSV FILES = ('a.csv') COPY_OPTIONS ('force' = 'true')")
    assert landing.ids() == [1, 2, 3, 7]


def test_select_pattern_and_folders(landing):
    landing.put("day=2024-01-02/a1.json", '{"id": 1}\n')
    landing.put("day=2024-01-03/b1.json", '{"id": 2}\n')
    landing.put("day=2024-01-03/c1.json", '{"id": 3}\n')
    assert "mergeSchema" in landing.copy("JSON", status=1).stderr
    source = "(SELECT id * 10 id, string(day) day, _metadata.file_name f FROM 'in')"
    landing.copy(f"JSON PATTERN = '*/{{a,b}}?.json' {MERGE}", source)
    assert sorted(tuple(row.values()) for row in landing.rows()) == [
        (10, "2024-01-02", "a1.json"),
        (20, "2024-01-03", "b1.json"),
    ]


def test_a_bad_file_loads_nothing_and_blocks_nothing(landing):
    landing.create("id INT")
    landing.put("a.json", '{"id": 1}\n')
    bad = landing.put("b.json", '{"id": 2}\n{"id": "x"}\n')
    assert f'line 2 of "{bad}"' in landing.copy("JSON", status=1).stderr
    landing.put("b.json", '{"id": 2}\n')
    landing.copy("JSON")
    assert landing.ids() == [1, 2]


def test_a_column_that_first_shows_late_is_added(landing):
    landing.create("id BIGINT")
    lines = [f'{{"id": {i}, "pad": "{"x" * 100}"}}\n' for i in range(30000)]
    landing.put("a.json", "".join(lines) + '{"id": -1, "late": true}\n')
    assert "mergeSchema" in landing.copy("JSON", status=1).stderr
    landing.copy(f"JSON {MERGE}")
    rows = landing.rows()
    assert len(rows) == 30001
    assert [row["id"] for row in rows if row["late"]] == [-1]


def test_json_is_rescued_with_its_line(landing):
    landing.create("id INT, tags ARRAY<INT>, r STRING")
    good = [b'{"id": %d, "tags": [%d]}' % (i, i) for i in range(40000)]
    bad = {
        0: b"garbage",
        5: b'{"id": 5, "tags": [1, 2',
        6: b'{"id": 6, "id": 6}',
        9000: '{"id": 9, "é": "'.encode() + b'\xff"}',
        39999: b"17",
    }
    odd = {7: b'{"id": "x", "tags": [7]}', 30000: b'{"id": 30000, "tags": 3, "new": {"a": 1}}'}
    path = landing.put(
        "a.json", b"\n".join({**dict(enumerate(good)), **bad, **odd}.values()) + b"\n"
    )
    landing.copy(f"JSON {RESCUE}")
    rows, rescued = landing.rows(), {r.pop("_line") - 1: r for r in landing.rescued()}
    assert len(rows) == len(good)
    assert all(row["tags"] == [row["id"]] for row in rows if not row["r"])
    assert rescued.keys() == {*bad, *odd}
    for line, text in bad.items():
        assert rescued[line]["_corrupt_record"] == text.decode(errors="replace")
    assert rescued[7] == {"id": "x", "_file_path": str(path)}
    assert rescued[30000] == {"tags": 3, "new": {"a": 1}, "_file_path": str(path)}


def test_csv_is_rescued_with_its_line(landing):
    landing.create("id INT, name STRING, r STRING")
    text = 'id,name,new\n1,"a\nb",\n2,b,c,d\nx,c,\n4,d,e\n5,"open,\n6,f,\n7,"g",\n'
    landing.put("a.csv", text.replace("\n", "\r\n"))
    landing.copy(f"CSV {RESCUE}")
    assert sorted(row["id"] for row in landing.rows() if row["id"]) == [1, 4, 6, 7]
    found = [
        (r["_line"], r.get("_corrupt_record") or r.get("id") or r["new"]) for r in landing.rescued()
    ]
    assert found == [(4, "2,b,c,d"), (5, "x"), (6, "e"), (7, '5,"open,')]


def test_a_damaged_file_is_noted_and_taken_once_it_is_whole(landing):
    landing.create("id INT, r STRING")
    whole = gzip.compress(b'{"id": 2}\n' * 3)
    landing.put("a.json", '{"id": 1}\n')
    cut = landing.put("b.json.gz", whole[:-12])
    landing.copy(f"JSON {RESCUE}")
    assert [r["_file_path"] for r in landing.rescued()] == [str(cut)]
    landing.put("b.json.gz", whole)
    landing.copy(f"JSON {RESCUE}")
    assert sorted(row["id"] or 0 for row in landing.rows()) == [0, 1, 2, 2, 2]


def test_parquet_text_and_binary(landing):
    landing.create("id INT, r STRING")
    landing.put("a.parquet", pa.table({"id": [1, 2**40], "new": ["x", None]}))
    landing.copy(f"PARQUET {RESCUE}")
    assert [(r.get("new"), r.get("id")) for r in landing.rescued()] == [("x", None), (None, 2**40)]
    landing.put("t/a.txt", "one\r\n\nthree")
    landing.copy(f"TEXT {MERGE}", "'in/t'")
    assert [r["value"] for r in landing.rows() if r["value"] is not None] == ["one", "", "three"]
    landing.put("b/a.bin", b"\0\xff")
    landing.copy(f"BINARYFILE {MERGE}", "'in/b'")
    assert [(r["length"], r["content"]) for r in landing.rows() if r["path"]] == [(2, b"\0\xff")]


def test_a_file_being_written_is_left(landing):
    landing.create("id INT")
    with landing.put("a.json", '{"id": 1}\n').open("a") as file:
        landing.put("b.json", '{"id": 3}\n{"id', age=1)
        landing.copy("JSON")
        assert landing.ids() == []
        file.write('{"id": 2}\n')
    landing.put("b.json", '{"id": 3}\n{"id": 4}\n', age=0)
    landing.copy("JSON")
    assert landing.ids() == [1, 2, 3, 4]


def test_rollbacks_are_noticed(landing):
    landing.create("id INT")
    for i in (1, 2):
        landing.put(f"{i}.csv", f"id\n{i}\n")
        landing.copy("CSV")
    landing.cli("sql", "DELETE FROM delta.`t`; RESTORE delta.`t` TO VERSION AS OF 2")
    landing.copy("CSV")
    landing.cli("sql", "CREATE TABLE delta.`c` DEEP CLONE delta.`t`")
    assert (
        "clone"
        in landing.cli("sql", "COPY INTO delta.`c` FROM 'in' FILEFORMAT = CSV", status=1).stderr
    )
    landing.cli("sql", "RESTORE delta.`t` TO VERSION AS OF 1")
    assert "STREAM_SINK_ROLLED_BACK" in landing.copy("CSV", status=1).stderr
    landing.cli("sql", "CREATE OR REPLACE TABLE delta.`t` (id INT)")
    landing.copy("CSV")
    landing.copy("CSV")
    assert landing.ids() == [1, 2]


def test_erased_rows_stay_erased(landing):
    landing.create("id INT")
    landing.put("a.csv", "id\n1\n2\n")
    landing.copy("CSV")
    landing.cli("sql", "ERASE FROM delta.`t` WHERE id = 2 TRUNCATE HISTORY")
    landing.put("b.csv", "id\n3\n")
    landing.copy("CSV")
    assert landing.ids() == [1, 3]


def test_records_are_compacted_versioned_and_name_no_file(landing):
    landing.create("id INT")
    for i in range(40):
        landing.put(f"secret{i}.csv", f"id\n{i}\n")
    one = "COPY INTO delta.`t` FROM 'in' FILEFORMAT = CSV FILES = ('secret{}.csv');"
    landing.cli("sql", "".join(one.format(i) for i in range(39)))
    landing.copy("CSV")
    assert landing.ids() == list(range(40))
    records = sorted((landing.table / "_lochan").rglob("*.json"))
    assert len(records) < 12
    assert not any("secret" in path.read_text() for path in records)
    records[-1].write_text(records[-1].read_text().replace('"format":1', '"format":2'))
    assert "newer lochan" in landing.copy("CSV", status=1).stderr
    records[-1].unlink()
    assert "STREAM_PROGRESS_DAMAGED" in landing.copy("CSV", status=1).stderr


def test_kills_and_rivals(landing):
    landing.create("id INT")
    chance, sql = random.Random(1), "COPY INTO delta.`t` FROM 'in' FILEFORMAT = CSV"
    start = time.monotonic()
    landing.copy("CSV")
    span = (time.monotonic() - start) * 4
    for i in range(60):
        landing.put(f"{i}.csv", f"id\n{i}\n")
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        runners = [landing.cli.start("sql", sql, **quiet) for _ in range(2)]
        time.sleep(chance.random() * span)
        for runner in runners[: 1 + i % 2]:
            runner.kill()
        for runner in runners:
            errors = runner.communicate()[1]
            assert runner.returncode in (0, -9), errors
    landing.copy("CSV")
    assert landing.ids() == list(range(60))


def test_validate_loads_nothing(landing):
    landing.create("id INT, CONSTRAINT small CHECK (id < 70)")
    landing.put("a.csv", "id\n" + "".join(f"{n}\n" for n in range(71)))
    before = sorted(landing.table.rglob("*"))
    assert "small" in landing.copy("CSV VALIDATE ALL", status=1).stderr
    for count, shown in (70, 50), (2, 2):
        sql = f"COPY INTO delta.`t` FROM 'in' FILEFORMAT = CSV VALIDATE {count} ROWS"
        lines = landing.cli("sql", "--format", "csv", sql).stdout.split()
        assert lines == ["id", *map(str, range(shown))]
    assert sorted(landing.table.rglob("*")) == before
    landing.put("a.csv", "id\n1\n")
    landing.copy("CSV")
    assert "1" not in landing.copy("CSV VALIDATE").stdout
    assert landing.ids() == [1]


def test_columns_by_position(landing):
    def copy(name, text, how, source="'in'", rest="", status=0):
        landing.put(name, text)
        sql = f"COPY INTO delta.`t` {how} FROM {source} FILEFORMAT = CSV {rest}"
        return landing.cli("sql", sql, status=status).stderr

    landing.create("id INT, twice INT GENERATED ALWAYS AS (id * 2), name STRING")
    copy("a.csv", "1,1.50\n", "BY POSITION")
    copy("b.csv", "x,y\n007,2\n", "(name, id)", rest="FORMAT_OPTIONS ('skipRows' = '1')")
    assert "fills 2" in copy("c.csv", "n\n3\n", "BY POSITION", "(SELECT n FROM 'in')", status=1)
    assert "header" in copy(
        "c.csv", "n\n3\n", "(id)", rest="FORMAT_OPTIONS (header true)", status=1
    )
    copy("c.csv", "n\n3\n", "(id)", "(SELECT n FROM 'in')")
    rows = sorted(tuple(row.values()) for row in landing.rows())
    assert rows == [(1, 2, "1.50"), (2, 4, "007"), (3, 6, None)]
