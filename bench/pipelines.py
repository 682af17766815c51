"""Measures pipelines, checks their answers, and prints a Markdown table. Run it on a quiet machine.

$LOCHAN_COMMAND names the command to measure; the Python package is the one built beside it.
"""

from __future__ import annotations

import argparse
import contextlib
import os
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from threading import Thread
from typing import Any

import polars as pl
import pyarrow as pa

from datasets import Datasets

ROOT = Path(__file__).resolve().parents[1]
COMMAND = Path(os.environ.get("LOCHAN_COMMAND", ROOT / "build" / "lochan")).resolve()
runpy.run_path(str(ROOT / "tests" / "python" / "offline.py"))["shut_out_the_cloud"]()
sys.path.insert(0, str(COMMAND.parent / "python"))

import lochan  # noqa: E402

SCHEMA = (
    "id BIGINT, ts TIMESTAMP, user_id BIGINT, product_id INT, store_id INT, event_type STRING, "
    "country STRING, trace_id STRING, url STRING, amount DECIMAL(12, 2), score DOUBLE, "
    "is_mobile BOOLEAN"
)
VALID = "country IS NOT NULL"
SILVER = "SELECT *, date(ts) AS day FROM {}"
GOLD = (
    "SELECT day, country, event_type, count(*) AS events, sum(amount) AS revenue, "
    "avg(amount) AS mean, max(score) AS best FROM {} GROUP BY day, country, event_type"
)
USERS = "SELECT user_id, count(*) AS events, sum(amount) AS revenue FROM {} GROUP BY user_id"
COPY = "CREATE STREAMING TABLE sink AS SELECT * FROM STREAM source"

Figures = Iterator[tuple[str, str, str]]


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def prepare(folder: Path, sql: str) -> tuple[lochan.Connection, list[str]]:
    """A connection to a new warehouse, and the command that runs the pipeline there."""
    folder.mkdir(exist_ok=True)
    (folder / "p.sql").write_text(sql)
    words = [COMMAND, "pipeline", "run", folder / "p.sql", "-q", "--warehouse", folder]
    return lochan.connect(warehouse=folder), [*map(str, words)]


def json_files(data: Datasets) -> Path:
    folder = data.folder / "landing"
    if not folder.exists():
        frame = pl.DataFrame(data.events()).with_columns(pl.col("amount").cast(pl.Float64))
        partial = folder.with_suffix(".partial")
        partial.mkdir(exist_ok=True)
        for number, part in enumerate(frame.iter_slices(-(-len(frame) // 20))):
            part.write_ndjson(partial / f"{number:02}.json")
        partial.rename(folder)
    return folder


def throughput(data: Datasets, folder: Path, spark_python: str) -> Figures:
    files = json_files(data)
    sql = f"""
        CREATE STREAMING TABLE bronze AS
            SELECT * FROM STREAM read_files('{files}', format => 'json', schema => '{SCHEMA}');
        CREATE STREAMING TABLE silver (CONSTRAINT valid EXPECT ({VALID}) ON VIOLATION DROP ROW)
            AS {SILVER.format("STREAM bronze")};
        CREATE MATERIALIZED VIEW gold AS {GOLD.format("silver")}"""
    times = []
    for number in range(3):
        connection, command = prepare(folder / f"ours-{number}", sql)
        times.append(seconds_of(lambda: subprocess.run(command, check=True)))  # noqa: B023
    ours = statistics.median(times)
    yield "bronze, silver and gold", f"{ours:.2f} s", ""
    if not spark_python:
        return
    script = [spark_python, str(ROOT / "bench" / "pipelines_spark.py"), str(files), str(folder)]
    script += [SCHEMA, f"{SILVER} WHERE {VALID}", GOLD]
    theirs = float(subprocess.run(script, check=True, stdout=subprocess.PIPE).stdout.split()[-1])
    query = "SELECT * FROM {} ORDER BY day, country, event_type"
    tables = ("gold", f"delta.`{folder}/timed/gold`")
    answers = [connection.sql(query.format(table)).fetchall() for table in tables]
    assert answers[0] == answers[1] != []
    yield f"against a warm Spark's {theirs:.1f} s", f"{theirs / ours:.1f}x", "5x or more"


@contextlib.contextmanager
def running(command: list[str]) -> Iterator[int]:
    with subprocess.Popen([*command, "--trigger", "continuous"], stderr=subprocess.DEVNULL) as run:
        try:
            yield run.pid
        finally:
            run.terminate()


def commit_file(table: Path, version: int) -> Path:
    return table / "_delta_log" / f"{version:020}.json"


def await_file(path: Path) -> None:
    end = time.monotonic() + 60
    while not path.exists():
        assert time.monotonic() < end, f"{path} did not come"
        time.sleep(0.0001)


def cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident_bytes(process: int) -> tuple[int, int]:
    """Its own, and those of the files that it has mapped."""
    _, total, mapped, *_ = map(int, Path(f"/proc/{process}/statm").read_text().split())
    return (total - mapped) * os.sysconf("SC_PAGESIZE"), mapped * os.sysconf("SC_PAGESIZE")


def feed(connection: lochan.Connection, folder: Path, batch: int) -> float:
    """Commits 100 rows, and gives the seconds from that commit's appearing to the sink's. The
    times of files are too coarse for that, so both are watched for."""
    insert = Thread(
        target=connection.sql, args=[f"INSERT INTO source SELECT id, {batch} FROM range(100)"]
    )
    insert.start()
    await_file(commit_file(folder / "source", batch))
    seconds = seconds_of(lambda: await_file(commit_file(folder / "sink", batch)))
    insert.join()
    return seconds


def continuous(data: Datasets, folder: Path, _: str) -> Figures:
    batches, idle = max(200, data.scaled(10_000)), 10
    connection, command = prepare(folder, COPY)
    connection.sql("CREATE TABLE source (id BIGINT, batch INT)")
    with running(command) as process:
        await_file(commit_file(folder / "sink", 0))
        delays = [feed(connection, folder, batch) for batch in range(1, 101)]
        time.sleep(6)  # past the first commit of the event log
        (own, code), before = resident_bytes(process), cpu_seconds(process)
        time.sleep(idle)
        busy = (cpu_seconds(process) - before) / idle
        delays += [feed(connection, folder, batch) for batch in range(101, batches + 1)]
        time.sleep(6)
        own_later, code_later = resident_bytes(process)
    # Code that the kernel has evicted meanwhile must not hide any growth.
    early, late = own + code, own_later + max(code, code_later)
    counts = "SELECT count(*), count(DISTINCT id, batch) FROM sink"
    assert connection.sql(counts).fetchall() == [(batches * 100, batches * 100)]
    first, last = statistics.median(delays[:100]), statistics.median(delays[-100:])
    yield "median from commit to commit", f"{first * 1000:.1f} ms", "under 50 ms"
    yield "of a core when idle", f"{busy:.2%}", "under 1%"
    yield f"median after {batches:,} batches", f"{last / first:.2f}x", "1.5x or less"
    yield f"memory then, from {early / 2**20:.0f} MB", f"{late / early:.3f}x", "1.1x or less"


def time_refreshes(events: pa.Table, folder: Path, query: str) -> list[list[tuple[float, float]]]:
    """Runs that compute the view anew, that follow new rows, and that follow rows of every day."""
    gold = query.format("silver")
    connection, _command = prepare(folder, f"CREATE MATERIALIZED VIEW gold AS {gold}")
    connection.sql(f"CREATE TABLE silver AS {SILVER.format('e')}", tables={"e": events})
    pipeline, count = lochan.Pipeline(folder / "p.sql", connection), len(events) // 1000

    def measure(rows: pa.Table, anew: bool = False) -> tuple[float, float]:
        """The seconds of a run, and of those the part that updates the view."""
        log: dict[str, dict[str, Any]] = {}

        def note(event: dict[str, Any]) -> None:
            log[event["event"]] = {**event, "clock": time.perf_counter()}

        connection.sql(f"INSERT INTO silver {SILVER.format('e')}", tables={"e": rows})
        seconds = seconds_of(lambda: pipeline.run(full_refresh=anew, on_event=note))
        assert log["batch"]["strategy"] == ("recompute" if anew else "incremental")
        return seconds, log["end"]["clock"] - log["start"]["clock"]

    pipeline.run()
    latest, scattered = events.slice(len(events) - count), events[::1000]
    anew = [measure(latest, anew=True) for _ in range(9)]
    after, late = ([measure(rows) for _ in range(9)] for rows in (latest, scattered))
    assert not connection.sql(f"SELECT * FROM gold EXCEPT {gold}").fetchall()
    return [anew, after, late]


def refresh(data: Datasets, folder: Path, _: str) -> Figures:
    anew, after, late = time_refreshes(data.events(), folder / "days", GOLD)
    users = time_refreshes(data.events(), folder / "users", USERS)
    for scope, both, index, bar in (
        ("with planning and the event log", (anew, after), 0, "20x or more"),
        ("the view alone", (anew, after), 1, "20x or more"),
        ("the view alone, the first time", (anew, after[:1]), 1, ""),
        ("the view alone, if they belong to every day", (anew, late), 1, ""),
        ("a view by user_id alone", (users[0], users[1]), 1, ""),
    ):
        whole, part = (statistics.median(run[index] for run in runs) for runs in both)
        name = f"0.1% new rows, {scope}: {part * 1000:.1f} ms, against {whole * 1000:.0f} ms anew"
        yield name, f"{whole / part:.1f}x", bar


def main() -> None:
    parts = {part.__name__: part for part in (throughput, refresh, continuous)}
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"default: all of {', '.join(parts)}")
    add("--scale", type=float, default=1, help="a factor on the rows and the batches")
    add("--data", type=Path, default=ROOT / "bench" / "data", help="keeps the inputs")
    add("--spark", default="", metavar="PYTHON", help="one that has Delta-Spark, to compare with")
    arguments = parser.parse_args()
    if unknown := {*arguments.parts} - {*parts}:
        parser.error(f"no such part: {', '.join(unknown)}")
    data = Datasets(arguments.data.resolve(), arguments.scale)
    data.folder.mkdir(parents=True, exist_ok=True)
    print("| measure | result | bar |\n| --- | --- | --- |")
    for name in arguments.parts or parts:
        with tempfile.TemporaryDirectory(dir=data.folder) as folder:
            for figures in parts[name](data, Path(folder), arguments.spark):
                print("|", " | ".join(figures), "|", flush=True)


if __name__ == "__main__":
    main()
