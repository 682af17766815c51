"""SQL from Python: parameters, results, Arrow input, errors, threads and forks."""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lochan
from lochan.exceptions import DeltaError, DeltaWarning, TableNotFoundError

DATA = pa.table({"id": [1, 2, 3], "name": ["a", None, "ç"]})
ROWS = [(1, "a"), (2, None), (3, "ç")]


def run_python(code, folder):
    done = subprocess.run([sys.executable, "-c", code], cwd=folder, capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def query_data():
    return lochan.sql("SELECT * FROM data ORDER BY id", tables={"data": DATA})


@pytest.mark.parametrize(
    "value, kind",
    [
        (None, "VOID"),
        (True, "BOOLEAN"),
        (-7, "INT"),
        (2**40, "BIGINT"),
        (10**30, "DECIMAL(31,0)"),
        (0.1, "DOUBLE"),
        (float("-inf"), "DOUBLE"),
        (Decimal("-0.00" + "9" * 36), "DECIMAL(38,38)"),
        ("it's \0 \\ :x", "STRING"),
        (b"\0\xff", "BINARY"),
        (date(1, 1, 1), "DATE"),
        (datetime(1969, 12, 31, 23, 59, 59, 999999), "TIMESTAMP_NTZ"),
        (datetime(2026, 1, 1, tzinfo=timezone(timedelta(hours=5.5))), "TIMESTAMP"),
        (np.int64(3), "INT"),
    ],
)
def test_parameters_come_back_as_they_went_in(value, kind):
    result = lochan.sql("SELECT :x AS x", params={"x": value})
    assert (result.columns, result.types) == (["x"], [kind])
    assert result.fetchall() == [(value,)]


def test_nanoseconds_in_a_parameter_are_never_cut():
    whole = np.datetime64("2026-01-01T00:00:00.000001000")
    assert lochan.sql("SELECT :x", {"x": whole}).fetchall() == [(datetime(2026, 1, 1, 0, 0, 0, 1),)]
    for value in (whole + 1, pd.Timestamp(whole + 1)):
        with pytest.raises((TypeError, ValueError), match="params"):
            lochan.sql("SELECT :x", {"x": value})


def test_fetchall_agrees_with_pyarrow():
    count = 10_000
    data = pa.table(
        {
            "tiny": pa.array([n % 100 - 50 for n in range(count)], pa.int8()),
            "single": pa.array([n / 3 for n in range(count)], pa.float32()),
            "flag": [None if n % 7 == 0 else n % 3 == 0 for n in range(count)],
            "nest": [
                {"a": [n, None][: n % 3], "b": {"c": str(n)}} if n % 5 else None
                for n in range(count)
            ],
            "span": [timedelta(microseconds=n) for n in range(count)],
        }
    ).slice(3)
    rows = lochan.sql("SELECT * FROM data", tables={"data": data}).fetchall()
    assert rows == [tuple(row.values()) for row in data.to_pylist()]
    assert lochan.sql("SELECT map('a', 1), map(array(1), 2)").fetchall() == [({"a": 1}, [([1], 2)])]


def test_consumers_of_results():
    assert query_data().to_pyarrow_table() == DATA
    assert query_data().to_pandas().equals(DATA.to_pandas())
    assert query_data().to_polars().rows() == ROWS
    assert pl.DataFrame(query_data()).rows() == ROWS
    assert duckdb.connect().from_arrow(query_data()).fetchall() == ROWS
    assert lochan.sql("SELECT * FROM r", tables={"r": query_data()}).fetchall() == ROWS
    large = pa.schema({"id": pa.int64(), "name": pa.large_string()})
    assert pa.RecordBatchReader.from_stream(query_data(), large).read_all() == DATA.cast(large)


INPUTS = {
    "table": lambda: DATA,
    "batch": lambda: DATA.to_batches()[0],
    "struct array": lambda: DATA.to_struct_array().chunk(0),
    "batches": lambda: DATA.to_batches(1),
    "generator": lambda: (batch for batch in DATA.to_batches(2)),
    "reader": lambda: DATA.to_reader(1),
    "slice": lambda: pa.concat_tables([DATA, DATA]).combine_chunks().slice(3),
    "dictionary": lambda: DATA.set_column(1, "name", DATA["name"].dictionary_encode()),
    "pandas": DATA.to_pandas,
    "polars": lambda: pl.DataFrame(DATA),
    "duckdb": lambda: duckdb.connect().from_arrow(DATA),
    "result": query_data,
}


@pytest.mark.parametrize("form", INPUTS)
def test_forms_of_input(tmp_path, form):
    lochan.write_deltalake(tmp_path, INPUTS[form]())
    assert lochan.DeltaTable(tmp_path).to_pyarrow_table() == DATA
    assert lochan.sql("SELECT * FROM t", tables={"t": INPUTS[form]()}).fetchall() == ROWS


def test_batches_that_differ_are_refused(tmp_path):
    batches = [pa.record_batch({"x": ["a"]}), pa.record_batch({"x": [1]})]
    with pytest.raises(ValueError, match="same schema"):
        lochan.write_deltalake(tmp_path, batches)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("as_reader", [False, True])
@pytest.mark.parametrize("failure", [KeyError("mine"), KeyboardInterrupt()])
def test_an_exception_in_the_input_reaches_the_caller(tmp_path, as_reader, failure):
    def data():
        def batches():
            yield from DATA.to_batches()
            raise failure

        return pa.RecordBatchReader.from_batches(DATA.schema, batches()) if as_reader else batches()

    for action in (
        lambda: lochan.write_deltalake(tmp_path, data()),
        lambda: lochan.sql("SELECT * FROM t", tables={"t": data()}).to_pyarrow_table(),
    ):
        with pytest.raises(type(failure)) as caught:
            action()
        assert caught.value is failure
    assert not list(tmp_path.iterdir())


def test_errors_have_a_class_wherever_they_surface(tmp_path):
    def failing():
        return lochan.sql("SELECT 1 / (id - 3) AS x FROM t", tables={"t": DATA})

    for action in (
        lambda: failing().fetchall(),
        lambda: failing().to_pyarrow_table(),
        lambda: failing().to_polars(),
        lambda: lochan.write_deltalake(tmp_path, failing()),
    ):
        with pytest.raises(DeltaError) as caught:
            action()
        error = pickle.loads(pickle.dumps(caught.value))
        assert (error.error_class, error.sqlstate) == ("DIVIDE_BY_ZERO", "22012")
    with pytest.raises(Exception, match="DIVIDE_BY_ZERO"):
        pa.table(failing())


def test_a_result_is_read_once_and_outlives_its_connection():
    with lochan.connect(threads=2, memory_limit="200MB") as connection:
        result = connection.sql("SELECT * FROM t", tables={"t": DATA})
    gc.collect()
    assert result.fetchall() == ROWS
    with pytest.raises(DeltaError, match="already read"):
        result.to_pyarrow_table()
    with pytest.raises(DeltaError, match="closed"):
        connection.sql("SELECT 1")


def test_connections_keep_views_and_warehouses_apart(tmp_path, monkeypatch):
    connection = lochan.connect(warehouse=tmp_path / "lake")
    assert connection.sql("CREATE TABLE t AS SELECT 1 AS id").fetchall() == []
    connection.sql("CREATE TEMP VIEW v AS SELECT * FROM t")
    assert connection.sql("SELECT * FROM v").fetchall() == [(1,)]

    monkeypatch.chdir(tmp_path)
    with pytest.raises(TableNotFoundError):
        lochan.sql("SELECT * FROM t")
    monkeypatch.setenv("LOCHAN_WAREHOUSE", "lake")
    assert lochan.sql("SELECT * FROM t").fetchall() == [(1,)]


def test_a_table_is_an_input_at_its_own_version(tmp_path):
    lochan.write_deltalake(tmp_path, DATA)
    tables = {"t": lochan.DeltaTable(tmp_path)}
    lochan.write_deltalake(tmp_path, DATA, mode="append")
    for sql in (lochan.sql, lochan.connect().sql):
        assert sql("SELECT count(*) FROM t", tables=tables).fetchall() == [(3,)]


def test_warnings_point_at_the_caller(tmp_path):
    (tmp_path / "old.csv").write_bytes("name\ncafé\n".encode("cp1252"))
    with pytest.warns(DeltaWarning, match="1252") as caught:
        assert lochan.sql(f"SELECT * FROM read_files('{tmp_path}/old.csv')").fetchall() == [
            ("café",)
        ]
    assert caught[0].filename == __file__


@pytest.fixture
def slow_query(tmp_path):
    pq.write_table(pa.table({"n": range(1_000_000)}), tmp_path / "0.parquet")
    for number in range(1, 2000):
        os.link(tmp_path / "0.parquet", tmp_path / f"{number}.parquet")
    return f"SELECT max(CAST(n / 7 AS STRING)) FROM parquet.`{tmp_path}`"


def test_a_signal_handlers_exception_stops_a_query(slow_query):
    def stop(*_):
        raise TimeoutError

    previous = signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        with pytest.raises(TimeoutError):
            lochan.sql(slow_query).fetchall()
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert query_data().fetchall() == ROWS


def test_another_thread_runs_and_can_interrupt(slow_query):
    connection = lochan.connect()
    threading.Timer(0.1, connection.interrupt).start()
    with pytest.raises(DeltaError) as caught:
        connection.sql(slow_query).fetchall()
    assert caught.value.error_class == "CANCELLED"
    assert connection.sql("SELECT 1").fetchall() == [(1,)]


def test_threads_share_a_table(tmp_path):
    lochan.write_deltalake(tmp_path, pd.DataFrame({"id": [-1]}))
    table = lochan.DeltaTable(tmp_path)

    def append(number):
        # NumPy's memory can be released only with the GIL.
        lochan.write_deltalake(table, pa.table({"id": np.array([number])}), mode="append")
        return lochan.sql("SELECT max(id) >= :n FROM t", {"n": number}, {"t": table}).fetchall()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(append, range(24))) == [[(True,)]] * 24
    assert sorted(table.to_pyarrow_table()["id"].to_pylist()) == list(range(-1, 24))


def test_results_dropped_half_read_hang_nothing(tmp_path):
    code = """if True:
        import lochan, numpy, pyarrow
        def start():
            batches = (pyarrow.record_batch({"n": numpy.arange(50_000)}) for _ in range(1000))
            rows = iter(lochan.sql("SELECT n + 1 FROM t", tables={"t": batches}))
            assert next(rows) == (1,)
            return rows
        for _ in range(20):
            start()
        kept_until_exit = start()
        print("done")"""
    assert run_python(code, tmp_path) == "done\n"


def test_after_a_fork(tmp_path):
    code = """if True:
        import lochan, os, sys
        lochan.sql("CREATE TABLE delta.`./t` AS SELECT 1 AS id")
        table = lochan.DeltaTable("t")
        unread = lochan.sql("SELECT * FROM delta.`./t`")
        for child in (2, 3):
            if not os.fork():
                lochan.write_deltalake(table, lochan.sql(f"SELECT {child} AS id"), mode="append")
                sys.exit(table.count() != child)
            assert os.wait()[1] == 0
        print(unread.fetchall(), lochan.sql("SELECT sum(id) FROM delta.`./t`").fetchall())"""
    assert run_python(code, tmp_path) == "[(1,)] [(6,)]\n"


def test_nothing_else_is_imported(tmp_path):
    code = """if True:
        import sys
        before = set(sys.modules)
        import lochan
        lochan.sql("SELECT 1.5, DATE '2026-01-01'").fetchall()
        print({m.split(".")[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"""
    assert run_python(code, tmp_path) == "{'lochan'}\n"


def test_importing_loads_nothing_until_it_is_used():
    code = "import sys; before = {*sys.modules}; import lochan; print({*sys.modules} - before)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "{'lochan'}\n"
    assert {*lochan.__all__} <= {*dir(lochan)} and all(getattr(lochan, n) for n in lochan.__all__)


def test_progress_is_told_at_the_end_and_can_cancel(tmp_path):
    seen = []
    lochan.write_deltalake(tmp_path, pa.table({"id": range(1000)}))
    table = lochan.DeltaTable(tmp_path)
    for work in (table.to_pyarrow_table, lambda: table.delete("id % 2 = 0")):
        with lochan.options(progress=lambda *figures: seen.append(figures)):
            work()
        assert seen.pop()[0] > 0
        seen.clear()
    table.to_pyarrow_table()
    assert not seen

    with lochan.options(progress=lambda done, total: 1 / 0), pytest.raises(ZeroDivisionError):
        lochan.sql("SELECT sum(hash(id)) FROM range(1000000000000)").fetchall()


def test_a_notebook_shows_text_and_takes_no_rows(tmp_path):
    result = lochan.sql("SELECT id, '<b>' AS `<i>` FROM range(30)")
    page = result._repr_html_()
    assert page == result._repr_html_() and "&lt;b&gt;" in page and "&lt;i&gt;" in page
    assert page.count("<tr>") == 21
    lochan.write_deltalake(tmp_path, result, name="<script>")
    table = lochan.DeltaTable(tmp_path)
    assert table.count() == 30 and result._repr_html_() is None
    assert "&lt;script&gt;" in table._repr_html_() and "BIGINT" in table.schema()._repr_html_()


CYCLES = """
import os, sys, lochan

def resident_after(cycles):
    for _ in range(cycles):
        with lochan.sql("SELECT * FROM t", tables={"t": lochan.DeltaTable(sys.argv[1])}) as rows:
            assert len(rows.fetchall()) == 3
    with open("/proc/self/statm") as figures:
        return int(figures.read().split()[1]) * os.sysconf("SC_PAGE_SIZE"), os.listdir("/dev/fd")

(before, files_before), (after, files_after) = resident_after(1000), resident_after(10_000)
assert after - before < 1 << 20 and files_after == files_before, (before, after)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_opening_reading_and_closing_does_not_grow_the_process(tmp_path):
    lochan.write_deltalake(tmp_path, pa.table({"id": [1, 2, 3]}))
    subprocess.run([sys.executable, "-c", CYCLES, tmp_path], check=True)


def test_printing_a_result_shows_rows_and_keeps_them():
    result = lochan.sql("SELECT id, if(id = 0, NULL, 'a\\u001bb') AS text FROM range(30)")
    lines = str(result).splitlines()
    assert lines[:4] == ["id | text", "---+-------", "0  | NULL", "1  | a\\x1bb"]
    assert lines[-1] == "(the first 20 rows)" and len(result.fetchall()) == 30
    assert str(result) == repr(result)


def test_a_frame_is_not_found_by_its_variable(tmp_path):
    with pytest.raises(lochan.exceptions.TableNotFoundError, match="tables="):
        lochan.connect(tmp_path).sql("SELECT * FROM frame")
