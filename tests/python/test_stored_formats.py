"""What earlier builds stored still opens, and what later ones may store is refused by name."""

import os
import shutil
import struct
from pathlib import Path

import pytest

import stand_in

FORMATS = Path(__file__).resolve().parents[1] / "formats"


@pytest.fixture(params=["plain", "sealed"])
def house(request, tmp_path):
    return shutil.copytree(FORMATS / request.param, tmp_path / "lochan-warehouse")


def column(cli, sql):
    return cli.query(sql).column(0).to_pylist()


def replace(file, old, new):
    contents = file.read_bytes()
    assert old in contents
    file.write_bytes(contents.replace(old, new, 1))


def refusal(cli, sql="SELECT * FROM kept"):
    return cli("sql", sql, status=1).stderr


@pytest.mark.parametrize("gone", ["state.json", f"{0:020}.json"])
def test_the_catalog_by_its_commits_and_by_its_state(cli, house, gone):
    (house / "_lochan" / "catalog" / gone).unlink()
    assert column(cli, "SHOW SCHEMAS") == ["default", "shop"]
    assert column(cli, "SELECT n FROM total") == [20]
    assert column(cli, "SELECT name FROM kept WHERE id = 4") == ["row 4"]
    cli("sql", "UPDATE kept SET name = 'x' WHERE id = 4; ALTER TABLE kept RENAME TO moved")
    assert column(cli, "SELECT id FROM moved WHERE name = 'x'") == [4]


def test_a_newer_catalog(cli, house):
    replace(house / "_lochan/catalog/state.json", b'"formatVersion":2', b'"formatVersion":3')
    assert "has catalog format 3" in refusal(cli)


def test_statistics(cli, house):
    query = "SELECT count(*) FROM kept a JOIN kept b USING (id) JOIN kept c USING (id)"
    assert cli("sql", query).stderr == ""
    replace(house / "kept/_lochan/statistics.json", b'"formatVersion":1', b'"formatVersion":2')
    done = cli("sql", "--format=csv", query)
    assert "format of a later release" in done.stderr and done.stdout.split()[1] == "5"
    assert "has statistics format 2" in refusal(
        cli, "ANALYZE TABLE kept COMPUTE STATISTICS FOR ALL COLUMNS"
    )
    assert b'"formatVersion":2' in (house / "kept/_lochan/statistics.json").read_bytes()


def test_erased_commits(cli, house):
    assert column(cli, "SELECT id FROM shop.erased ORDER BY id") == [0, 2]
    assert column(cli, "DESCRIBE HISTORY shop.erased") == [2, 1, 0]
    for _ in range(2):
        assert "DELTA_VERSION_ERASED" in refusal(cli, "SELECT * FROM shop.erased VERSION AS OF 0")
        commit = house / "shop.db" / "old" / "_delta_log" / f"{0:020}.json"
        commit.write_text(commit.read_text().replace('"lochanErased":1', '"lochanErased":2'))


@pytest.mark.parametrize("house", ["sealed"], indirect=True)
@pytest.mark.parametrize(
    "pattern, old, new, damage",
    [
        ("kept/_delta_log/*.json", b'Checksum":"1:', b'Checksum":"2:', b"row 8"),
        ("_lochan/catalog/*16.json", b'Checksum":"1:', b'Checksum":"2:', b'"a"'),
        ("kept/*.parquet", *(struct.pack("<I", n) + b"LOCHSEAL" for n in (1, 2)), b"name"),
    ],
)
def test_checksums_are_checked_and_newer_ones_refused(cli, house, pattern, old, new, damage):
    (file,) = house.glob(pattern)
    replace(file, damage, damage.upper())
    assert "its checksum does not match" in refusal(cli)
    replace(file, old, new)
    assert "has checksum format 2" in refusal(cli)


def test_stream_progress(cli, tmp_path):
    house = shutil.copytree(FORMATS / "streams", tmp_path / "lochan-warehouse")
    run = "pipeline", "run", FORMATS / "pipeline.sql"
    cli("sql", "INSERT INTO source VALUES (10)")
    cli(*run)
    assert column(cli, "SELECT id FROM copied ORDER BY id") == [0, 1, 2, 3, 10]
    assert column(cli, "SELECT n FROM total ORDER BY odd") == [12, 4]
    record = max(house.glob("copied/_lochan/streams/*/*/*.json"))
    replace(record, b'"time":1', b'"time":2')
    assert "STREAM_PROGRESS_DAMAGED" in cli(*run, status=1).stderr
    replace(record, b'"format":1', b'"format":2')
    assert "has format version 2" in cli(*run, status=1).stderr


@pytest.mark.parametrize("name", ["aggregates", "units", "cold"])
def test_streaming_aggregates_go_on(cli, tmp_path, name):
    """A state is known by how its expressions print, so that must not change."""
    shutil.copytree(FORMATS / name, tmp_path / "lochan-warehouse")
    cli("sql", "INSERT INTO source SELECT k, v + 1, d, f, ts, s, list FROM source")
    cli("pipeline", "run", FORMATS / f"{name}.sql")
    for statement in (FORMATS / f"{name}.sql").read_text().split(";")[:-1]:
        head, query = statement.split(" AS", 1)
        query = query.replace("STREAM ", "").replace("WATERMARK ts DELAY OF INTERVAL 1 DAY", "")
        stored, fresh = (
            sorted(cli("sql", "--format", "csv", sql).stdout.splitlines())
            for sql in (f"SELECT * FROM {head.split()[-1]}", query)
        )
        assert stored == fresh and len(stored) > 1


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="the fixture's files lie there")
def test_flows_go_on(cli, tmp_path):
    def rows(sql):
        return cli("sql", "--format", "csv", f"{sql} ORDER BY ALL").stdout.split()[1:]

    shutil.copytree(FORMATS / "flows", tmp_path, dirs_exist_ok=True)
    late = '{"k":1,"v":9,"seq":2}\n{"k":2,"v":21,"seq":3}\n{"k":3,"v":30,"seq":1}\n'
    (tmp_path / "in" / "2.json").write_text(late)
    for file in (tmp_path / "in").iterdir():
        os.utime(file, (1e9, 1e9))
    cli("pipeline", "run", FORMATS / "flows.sql")
    cli("sql", "COPY INTO copied FROM '/proc/self/cwd/in' FILEFORMAT = JSON")
    assert rows("SELECT count(*) FROM copied") == ["6"]
    assert rows("SELECT v FROM checked") == ["9", "10", "20", "21", "30"]
    assert rows("SELECT k FROM checked_quarantine") == ["2"]
    assert rows("SELECT k, v FROM latest") == ["1,10", "3,30"]
    spans = ["1,2,5", "1,5,", "2,1,3", "2,3,5", "3,1,"]
    assert rows("SELECT k, __START_AT, __END_AT FROM spans") == spans
    assert rows("SELECT * FROM seeded") == ["0", "1"]
    assert rows("SELECT * FROM sums") == ["1,19", "2,41", "3,30"]
    assert rows("SELECT DISTINCT strategy FROM lochan_event_log WHERE table_name = 'sums'") == [
        "incremental"
    ]


def test_a_position_in_kinesis(cli, tmp_path, monkeypatch):
    shutil.copytree(FORMATS / "shards", tmp_path / "lochan-warehouse")
    monkeypatch.setenv("AWS_ALLOW_HTTP", "true")
    # The run that was stored took 1, 2 and 3. A drained shard is not asked again, so 9 stays.
    with stand_in.kinesis({"old": [1, 2, 9], "left": [3, 4], "right": [5]}) as server:
        cli("pipeline", "run", FORMATS / "shards.sql", "--param", f"endpoint={server.url}")
    assert column(cli, "SELECT int(n) FROM taken ORDER BY ALL") == [1, 2, 3, 4, 5]


@pytest.mark.skipif(not Path("/proc/self/cwd").exists(), reason="the fixture's files lie there")
def test_streams_are_known_again(cli, tmp_path):
    shutil.copytree(FORMATS / "rosters", tmp_path, dirs_exist_ok=True)
    os.utime(tmp_path / "in" / "1.json", (1e9, 1e9))
    even, odd = (f"SELECT id FROM STREAM source WHERE id % 2 = {n}" for n in (0, 1))
    text = (FORMATS / "rosters.sql").read_text().replace(even, f"{odd} UNION ALL {even}")
    (tmp_path / "p.sql").write_text(text.replace("in',", "in', maxFilesPerTrigger => 5,"))
    cli("pipeline", "run", "p.sql")
    assert column(cli, "SELECT id FROM parts ORDER BY id") == [0, 1, 2, 10]
