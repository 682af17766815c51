"""What each engine does in each workload.

An engine's function does its imports and other set-up, and returns the work to time: a function, or
the arguments of a process. Only the engine that runs is imported, so the worker stays small.
"""

from __future__ import annotations

import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import queries
import remote
import sparks

COMMAND = Path(os.environ.get("LOCHAN_COMMAND", Path(__file__).parents[1] / "build" / "lochan"))
PARTITIONS = 1000
LISTED_PARTITION = 7
STORE_FILTER = ("store_id", 7)
LOOKUP_FILTER = ("id", 31_337)
COMMITS = 500


@dataclass
class Job:
    source: Path  # the dataset
    target: Path  # the table to write; a copy of the dataset, if the workload changes that
    scale: float


Work = Callable[[], Any] | list[Any]


def read_arrow(folder: Path) -> Any:
    import pyarrow as pa

    return pa.ipc.open_file(pa.OSFile(str(folder / "events.arrow"))).read_all()


def connect_duckdb() -> Any:
    import duckdb

    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    connection = duckdb.connect(config=offline)
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def data_files(table: Path) -> list[str]:
    return sorted(map(str, table.glob("*.parquet")))


def each_package(function: Callable[..., Work], **options: Any) -> dict[str, Callable[[Job], Work]]:
    """For code that is the same in lochan and in deltalake."""

    def prepare(name: str, job: Job) -> Work:
        package = importlib.import_module(name)
        _ = package.DeltaTable, package.write_deltalake  # lochan imports these on first use
        return function(package, job, **options)

    return {name: partial(prepare, name) for name in ("lochan", "deltalake")}


# ---- Writing ----


def write(package: Any, job: Job, partition_by: list[str] | None) -> Work:
    events = read_arrow(job.source)
    return lambda: package.write_deltalake(job.target, events, partition_by=partition_by)


def write_polars(job: Job, partition_by: list[str] | None) -> Work:
    import deltalake  # noqa: F401 (Polars would import it inside the time)
    import polars as pl

    events = pl.DataFrame(read_arrow(job.source)).lazy()
    options = {"partition_by": partition_by} if partition_by else None
    return lambda: events.sink_delta(job.target, delta_write_options=options)


def writers(partition_by: list[str] | None) -> dict[str, Callable[[Job], Work]]:
    polars = partial(write_polars, partition_by=partition_by)
    return {**each_package(write, partition_by=partition_by), "polars": polars}


def load_lochan(job: Job) -> Work:
    return [COMMAND, "load", "--quiet", job.target, *job.source.iterdir()]


def pyarrow_reader(path: Path) -> Callable[[], Any]:
    from pyarrow import csv, json

    if path.suffix == ".jsonl":
        return lambda: json.read_json(path)
    return lambda: csv.read_csv(path, convert_options=csv.ConvertOptions(strings_can_be_null=True))


def polars_reader(path: Path) -> Callable[[], Any]:
    import polars as pl

    if path.suffix == ".jsonl":
        return lambda: pl.read_ndjson(path)
    return lambda: pl.read_csv(path, try_parse_dates=True)


def duckdb_reader(path: Path) -> Callable[[], Any]:
    connection = connect_duckdb()
    return lambda: connection.sql(f"FROM '{path}'")


def load_peer(reader: Callable[[Path], Callable[[], Any]], job: Job) -> Work:
    import deltalake

    read = reader(*job.source.iterdir())
    return lambda: deltalake.write_deltalake(job.target, read())


LOADERS = {
    "lochan": load_lochan,
    "pyarrow": partial(load_peer, pyarrow_reader),
    "polars": partial(load_peer, polars_reader),
    "duckdb": partial(load_peer, duckdb_reader),
}


def commit_count(scale: float) -> int:
    return max(1, round(COMMITS * scale))


def commits(package: Any, job: Job) -> Work:
    import pyarrow.parquet as pq

    row = pq.read_table(data_files(job.source)[0])
    rows = [row.set_column(0, "id", [[n + 1]]) for n in range(commit_count(job.scale))]

    def work() -> None:
        table = package.DeltaTable(job.target)
        for row in rows:
            package.write_deltalake(table, row, mode="append")

    return work


# ---- Changing ----

CHANGED_ROWS = "store_id = 7"
UPSERTS = "_upserts"  # the folder, in a dataset, of the source of its MERGE
MERGE_MEMORY_LIMIT = "128MB"  # a fifth of the events, as Arrow has them


def delete(package: Any, job: Job) -> Work:
    return lambda: package.DeltaTable(job.target).delete(CHANGED_ROWS)


def update(package: Any, job: Job) -> Work:
    updates = {"score": "score + 1"}
    return lambda: package.DeltaTable(job.target).update(updates, predicate=CHANGED_ROWS)


def read_upserts(job: Job) -> Any:
    return read_arrow(job.source / UPSERTS)


def merge(package: Any, job: Job, **options: Any) -> Work:
    source = read_upserts(job)
    return lambda: (
        package.DeltaTable(job.target)
        .merge(source, "t.id = s.id", source_alias="s", target_alias="t", **options)
        .when_matched_update_all()
        .when_not_matched_insert_all()
        .execute()
    )


UPSERT = "ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
STATEMENTS = {
    delete: f"DELETE FROM {{}} WHERE {CHANGED_ROWS}",
    update: f"UPDATE {{}} SET score = score + 1 WHERE {CHANGED_ROWS}",
    merge: f"MERGE INTO {{}} t USING s {UPSERT}",
}


def merge_under_limit(job: Job) -> Work:
    """Half of the source's rows match."""
    source = f"SELECT id * 2 AS id, * EXCEPT (id) FROM delta.`{job.source}`"
    statement = f"MERGE INTO delta.`{job.target}` t USING ({source}) s {UPSERT}"
    return [COMMAND, "sql", "--memory-limit", MERGE_MEMORY_LIMIT, statement]


def copy_and_sync(job: Job) -> Work:
    """The least that rewriting a table's files can take, if they are to outlast a power cut."""

    def copy(source: str) -> None:
        with open(source, "rb") as old, open(job.target / Path(source).name, "wb", 0) as new:
            while os.copy_file_range(old.fileno(), new.fileno(), 1 << 23):
                os.fdatasync(new.fileno())

    def work() -> list[str]:
        with ThreadPoolExecutor() as pool:
            list(pool.map(copy, data_files(job.source)))
        return [str(sum(map(os.path.getsize, data_files(job.target))))]

    job.target.mkdir()
    return work


def compact(package: Any, job: Job) -> Work:
    return lambda: package.DeltaTable(job.target).optimize.compact()


def zorder(package: Any, job: Job) -> Work:
    return lambda: package.DeltaTable(job.target).optimize.z_order(["user_id", "product_id"])


# ---- Reading ----

Filter = tuple[str, int] | None


def where(equal: Filter) -> str:
    return f" WHERE {equal[0]} = {equal[1]}" if equal else ""


def scan(package: Any, job: Job, equal: Filter) -> Work:
    import pyarrow.dataset
    import pyarrow.parquet  # noqa: F401 (deltalake would import them inside the time)

    filters = [(equal[0], "=", equal[1])] if equal else None
    return lambda: package.DeltaTable(job.source).to_pyarrow_table(filters=filters)


def scan_deltalake_sql(job: Job, equal: Filter) -> Work:
    from deltalake import DeltaTable, QueryBuilder

    query = f"SELECT * FROM t{where(equal)}"
    return lambda: QueryBuilder().register("t", DeltaTable(job.source)).execute(query).read_all()


def scan_polars(job: Job, equal: Filter) -> Work:
    import deltalake  # noqa: F401 (Polars would import these inside the time)
    import polars as pl
    import pyarrow  # noqa: F401

    conditions = [pl.col(equal[0]) == equal[1]] if equal else [True]
    return lambda: pl.scan_delta(str(job.source)).filter(*conditions).collect()


def scan_duckdb(job: Job, equal: Filter) -> Work:
    import pyarrow  # noqa: F401 (DuckDB would import it inside the time)

    connection = connect_duckdb()
    connection.execute("SET preserve_insertion_order = false")
    query = f"FROM read_parquet({data_files(job.source)}){where(equal)}"
    return lambda: connection.sql(query).to_arrow_table()


def scan_pyarrow(job: Job, equal: Filter) -> Work:
    import pyarrow.dataset as ds

    files = data_files(job.source)
    condition = ds.field(equal[0]) == equal[1] if equal else None
    return lambda: ds.dataset(files).to_table(filter=condition)


def scanners(equal: Filter) -> dict[str, Callable[[Job], Work]]:
    others = {
        "deltalake-sql": scan_deltalake_sql,
        "polars": scan_polars,
        "duckdb": scan_duckdb,
        "pyarrow": scan_pyarrow,
    }
    return each_package(scan, equal=equal) | {n: partial(f, equal=equal) for n, f in others.items()}


CACHED_SCANNERS = {
    f"cache-{state}": partial(remote.scan_cached, equal=STORE_FILTER, command=COMMAND, state=state)
    for state in ("off", "cold", "disk", "memory")
}
REMOTE_SCANNERS = {
    **each_package(remote.scan, equal=STORE_FILTER),
    "deltalake-sql": partial(remote.scan_deltalake_sql, equal=STORE_FILTER),
    "polars": partial(remote.scan_polars, equal=STORE_FILTER),
}


def query_lochan(select: str, condition: str, job: Job) -> Work:
    query = f"SELECT {select} FROM delta.`{job.source}` {condition}"
    return [COMMAND, "sql", "--format", "csv", query]


def count_in_python(program: str, job: Job) -> Work:
    code = program.format(table=repr(str(job.source)), files=data_files(job.source))
    return [sys.executable, "-c", code]


COUNT_PROGRAMS = {
    "deltalake": "import deltalake; print(deltalake.DeltaTable({table}).count())",
    "polars": "import polars as p; print(p.scan_delta({table}).select(p.len()).collect().item())",
    "duckdb": "import duckdb; print(duckdb.read_parquet({files}).count('*').fetchall()[0][0])",
    "pyarrow": "import pyarrow.dataset as d; print(d.dataset({files}).count_rows())",
}
COUNTERS = {
    "lochan": partial(query_lochan, "count(*)", ""),
    **{name: partial(count_in_python, program) for name, program in COUNT_PROGRAMS.items()},
}


# ---- The log ----


def list_partition(package: Any, job: Job) -> Work:
    filters = [("part", "=", str(LISTED_PARTITION))]
    return lambda: package.DeltaTable(job.source).file_uris(filters)


def checkpoint(package: Any, job: Job) -> Work:
    return lambda: package.DeltaTable(job.target).create_checkpoint()


def median_append(job: Job) -> Work:
    import pyarrow as pa

    import lochan

    row = pa.table({"id": [-2], "score": [0.5], "name": ["new"], "part": pa.array([0], pa.int32())})

    def seconds() -> float:
        start = time.perf_counter()
        lochan.write_deltalake(job.target, row, mode="append")
        return time.perf_counter() - start

    return lambda: statistics.median(seconds() for _ in range(APPENDS))


APPENDS = 27


def query_engines(name: str) -> dict[str, Callable[[Job], Work]]:
    runners = {
        "lochan": queries.lochan_runner,
        "duckdb": partial(queries.duckdb_runner, connect_duckdb),
        "deltalake-sql": queries.deltalake_runner,
    }
    engines = {engine: partial(queries.timed, name, runner) for engine, runner in runners.items()}
    return engines | {engine: partial(sparks.query, engine, name) for engine in sparks.SESSIONS}


@dataclass
class Workload:
    dataset: str
    engines: dict[str, Callable[[Job], Work]]
    # What is checked: the rows, file names or text that the work gives, or the table that it wrote.
    gives: Literal["rows", "files", "text", "table", "log", "results"]
    bar: float | None = None
    changes_dataset: bool = False


def change(dataset: str, function: Callable[..., Work], bar: float, **options: Any) -> Workload:
    engines = each_package(function, **options)
    for engine in sparks.SESSIONS if function in STATEMENTS else ():
        engines[engine] = partial(sparks.change, engine, STATEMENTS[function], read_upserts)
    return Workload(dataset, engines, "table", bar, changes_dataset=True)


WORKLOADS = {
    "write": Workload("arrow", writers(None), "table", 2.5),
    "write_partitioned": Workload("arrow", writers(["store_id"]), "table", 2.5),
    "load_csv": Workload("csv", LOADERS, "table", 2.5),
    "load_jsonl": Workload("jsonl", LOADERS, "table", 2.5),
    "commits": Workload("one_row", each_package(commits), "table", 4, changes_dataset=True),
    "scan": Workload("table", scanners(None), "rows", 1.2),
    "scan_filter": Workload("table", scanners(STORE_FILTER), "rows", 1),
    "lookup": Workload("many_files", scanners(LOOKUP_FILTER), "rows", 5),
    "open_1m": Workload("log_1m", each_package(list_partition), "files", 8),
    "open_json": Workload("json_log", each_package(list_partition), "files", 4),
    "checkpoint_1m": Workload("log_1m", each_package(checkpoint), "log", 2, changes_dataset=True),
    "remote_open": Workload("remote", each_package(remote.open_table), "files", 1),
    "remote_scan_filter": Workload("remote", REMOTE_SCANNERS, "rows", 1.5),
    "remote_scan_cached": Workload("remote", CACHED_SCANNERS, "rows"),
    "delete": change("changed", delete, 3),
    "update": change("changed", update, 6),
    "disk_floor": Workload("changed", {"copy": copy_and_sync}, "text"),
    "merge": change("changed", merge, 4),
    "delete_dv": change("changed_dv", delete, 15),
    "update_dv": change("changed_dv", update, 12),
    "merge_dv": change("changed_dv", merge, 15),
    "merge_recent": change("recent", merge, 2, streamed_exec=False),
    "compact": change("many_files", compact, 2.5),
    "zorder": change("table_2m", zorder, 2.5),
    "cold_start": Workload("table", COUNTERS, "text", 10),
    "groupby": Workload("star", query_engines("groupby"), "results", 1),
    "star_join": Workload("star", query_engines("star_join"), "results", 1),
    "tpch": Workload("tpch", query_engines("tpch"), "results", 1),
    # For the limits, which have no peers.
    "load_5gb": Workload("huge_csv", {"lochan": load_lochan}, "log"),
    "filter_10m": Workload(
        "log_10m", {"lochan": partial(query_lochan, "name", "WHERE id = -1")}, "text"
    ),
    "merge_5x": Workload("table", {"lochan": merge_under_limit}, "table", changes_dataset=True),
    "append_1k": Workload("log_1k", {"lochan": median_append}, "log", changes_dataset=True),
    "append_1m": Workload("log_1m", {"lochan": median_append}, "log", changes_dataset=True),
}
