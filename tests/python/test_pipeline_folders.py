"""Landing folders that go and come back, and what a run says of the rows that it cannot take."""

import contextlib
import shutil

import pytest

from pipeline_support import Lake, wait_until

INFERRED = "STREAM read_files('$IN', format => 'json')"
DECLARED = "STREAM read_files('$IN', format => 'json', schema => 'id BIGINT')"
TABLES = """
CREATE STREAMING TABLE bronze AS SELECT id FROM {};
CREATE STREAMING TABLE silver AS SELECT id FROM STREAM bronze;
"""


@pytest.fixture
def lake(cli):
    return Lake(cli)


@contextlib.contextmanager
def running(lake, trigger):
    """A run, and a function that waits for something while the run must go on."""
    with (lake.folder / "said").open("w") as log:
        process = lake.cli.start("pipeline", "run", lake.path, "--trigger", trigger, stderr=log)

    def wait(condition):
        wait_until(lambda: condition() or process.poll() is not None)
        assert process.poll() is None, said(lake)

    try:
        yield wait
    finally:
        process.terminate()
        process.communicate()


def said(lake):
    return (lake.folder / "said").read_text()


def has_missed_folder(lake):
    return "is tried again: [PATH_NOT_FOUND]" in said(lake)


def ids(lake, table):
    if table not in [row[1] for row in lake.sql("SHOW TABLES")]:
        return None
    return [row[0] for row in lake.sql(f"SELECT id FROM {table} ORDER BY id")]


@pytest.mark.parametrize("trigger", ["continuous", "50ms"])
@pytest.mark.parametrize("source", [INFERRED, DECLARED], ids=["inferred", "declared"])
@pytest.mark.parametrize("goes", ["during the run", "between runs"])
def test_a_folder_that_is_made_again(lake, trigger, source, goes):
    lake.define(TABLES.format(source)).land([{"id": 1}])
    if goes == "between runs":
        lake.run()
        shutil.rmtree(lake.folder / "in")
    with running(lake, trigger) as wait:
        wait(lambda: ids(lake, "silver") == [1])
        shutil.rmtree(lake.folder / "in", ignore_errors=True)
        wait(lambda: has_missed_folder(lake))
        lake.land([{"id": 2}])
        wait(lambda: ids(lake, "silver") == [1, 2])
        lake.land([{"id": 3}])
        wait(lambda: ids(lake, "silver") == [1, 2, 3])


def test_a_view_of_such_a_folder(lake):
    lake.define("CREATE MATERIALIZED VIEW v AS SELECT id FROM read_files('$IN')").land([{"id": 1}])
    with running(lake, "50ms") as wait:
        wait(lambda: ids(lake, "v") == [1])
        shutil.rmtree(lake.folder / "in")
        wait(lambda: has_missed_folder(lake))
        lake.land([{"id": 2}])
        wait(lambda: ids(lake, "v") == [2])


@pytest.mark.parametrize("trigger", ["continuous", "50ms"])
@pytest.mark.parametrize("source", [INFERRED, DECLARED], ids=["inferred", "declared"])
@pytest.mark.parametrize("beside", ["", f"{DECLARED} UNION ALL SELECT id FROM "], ids=len)
def test_a_folder_that_never_was(lake, trigger, source, beside):
    lake.define(TABLES.format(beside + source.replace("$IN", "typo"))).land([{"id": 1}])
    error = lake.cli("pipeline", "run", lake.path, "--trigger", trigger, status=1).stderr
    assert "PATH_NOT_FOUND" in error and f'no file or folder "{lake.folder}/typo"' in error


def test_a_single_run_does_not_wait_for_it(lake):
    lake.define(TABLES.format(INFERRED)).land([{"id": 1}])
    lake.run()
    shutil.rmtree(lake.folder / "in")
    assert "PATH_NOT_FOUND" in lake.cli("pipeline", "run", lake.path, status=1).stderr


@pytest.mark.parametrize("source", [INFERRED, DECLARED], ids=["inferred", "declared"])
def test_nothing_is_emptied_for_a_missing_folder(lake, source):
    lake.define(TABLES.format(source)).land([{"id": 1}])
    lake.run()
    shutil.rmtree(lake.folder / "in")
    error = lake.cli("pipeline", "run", lake.path, "--full-refresh", status=1).stderr
    assert "PATH_NOT_FOUND" in error and "Nothing was emptied" in error
    assert ids(lake, "bronze") == ids(lake, "silver") == [1]


def test_a_run_that_goes_on_says_why_a_table_does_not(lake):
    other = f"CREATE STREAMING TABLE other AS SELECT * FROM {DECLARED.replace('$IN', 'typo')}"
    lake.define(TABLES.format(DECLARED) + other).land([{"id": 1}])
    with running(lake, "continuous") as wait:
        wait(lambda: "not tried again in this run: [PATH_NOT_FOUND] other: " in said(lake))
        wait(lambda: ids(lake, "silver") == [1])


def test_each_file_that_is_overwritten_is_warned_of(lake):
    lake.define(TABLES.format(DECLARED))
    for number in range(3):
        lake.land([{"id": number}])
    with running(lake, "continuous") as wait:
        wait(lambda: ids(lake, "silver") == [0, 1, 2])
        lake.landed = 0
        for name in "000001.json", "000002.json":
            lake.land([{"id": 99}])
            wait(lambda name=name: f'{name}" has changed since' in said(lake))
    assert said(lake).count("has changed since") == 2
    assert "one of 2 such files" in lake.cli("pipeline", "run", lake.path).stderr
    assert ids(lake, "silver") == [0, 1, 2]


@pytest.mark.parametrize(
    ("query", "warns"),
    [
        ("SELECT id FROM {}", True),
        ("SELECT count(*) AS n FROM {}", True),
        ("SELECT id FROM STREAM raw", True),
        ("SELECT * FROM {}", False),
        ("SELECT * FROM STREAM raw", False),
        ("SELECT * EXCEPT (_rescued_data) FROM {}", False),
        ("SELECT id FROM {} WHERE _rescued_data IS NULL", False),
    ],
)
@pytest.mark.parametrize("bad", ['{"id": 2,', '{"id": "two"}'])
def test_what_is_rescued_and_then_left_out(lake, query, warns, bad):
    view = f"CREATE TEMPORARY VIEW raw AS SELECT * FROM {INFERRED};"
    lake.define(f"{view} CREATE STREAMING TABLE t AS {query.format(INFERRED)}").land([{"id": 1}])
    assert "warning" not in lake.cli("pipeline", "run", lake.path).stderr
    lake.land([bad])
    lake.land([bad])
    warnings = lake.cli("pipeline", "run", lake.path).stderr
    assert warnings.count('.json" has records or values that do not fit') == warns
