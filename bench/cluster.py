"""Measures `executor=` on two executor processes of Spark, and prints a Markdown table.

Run it on a quiet machine. $LOCHAN_COMMAND names the command to measure; the Python package is the
one built beside it.
"""

from __future__ import annotations

import argparse
import os
import runpy
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import answers
import sparks
from datasets import PARTITIONS, Datasets
from worker import measure_call, resident

ROOT = Path(__file__).resolve().parents[1]
COMMAND = Path(os.environ.get("LOCHAN_COMMAND", ROOT / "build" / "lochan")).resolve()
runpy.run_path(str(ROOT / "tests" / "python" / "offline.py"))["shut_out_the_cloud"]()
sys.path.insert(0, str(COMMAND.parent / "python"))
os.environ["PYTHONPATH"] = str(COMMAND.parent / "python")

import lochan  # noqa: E402

Figures = Iterator[tuple[str, str, str]]
OPTIMIZE = {
    "compact": ("many_files", "OPTIMIZE delta.`{}`"),
    "zorder": ("table_2m", "OPTIMIZE delta.`{}` ZORDER BY (user_id, product_id)"),
}


def start(folder: Path) -> Any:
    peers = runpy.run_path(str(sparks.PEERS / "delta_spark.py"))
    return peers["start_cluster"](folder, sparks.delta_spark_settings(2), 4096)


def timed_on_copy(source: Path, folder: Path, work: Callable[[Path], object]) -> tuple[float, Path]:
    table = Path(tempfile.mkdtemp(dir=folder)) / "table"
    shutil.copytree(source, table)
    os.sync()
    began = time.perf_counter()
    work(table)
    return time.perf_counter() - began, table


def against_delta_spark(name: str, spark: Any, data: Datasets, folder: Path) -> Figures:
    dataset, statement = OPTIMIZE[name]
    engines = {
        "lochan": lambda table: lochan.sql(statement.format(table), executor=spark),
        "Delta-Spark": lambda table: spark.sql(statement.format(table)).collect(),
    }
    source, expected = data.get(dataset), answers.expected(name, data)
    times: dict[str, list[float]] = {engine: [] for engine in engines}
    for _ in range(4):
        for engine, work in engines.items():
            seconds, table = timed_on_copy(source, folder, work)
            assert answers.found(name, table, None) == expected
            shutil.rmtree(table)
            times[engine].append(seconds)
    ours, theirs = (statistics.median(runs[1:]) for runs in times.values())  # the first warms up
    yield f"`{name}`: {ours:.2f} s against {theirs:.1f} s", f"{theirs / ours:.1f}x", "3x or more"


def costs(spark: Any, data: Datasets, folder: Path) -> Figures:
    """With two rows in each file, only the fixed costs are left."""

    def delete(files: int, executor: Any, slots: int = 2) -> float:
        source = Path(tempfile.mkdtemp(dir=folder))
        lochan.sql(
            f"CREATE TABLE delta.`{source}` PARTITIONED BY (p)"
            f" AS SELECT id % {files} AS p, id FROM range({2 * files})"
        )
        statement = f"DELETE FROM delta.`{{}}` WHERE id < {files}"

        def work(table: Path) -> None:
            lochan.sql(statement.format(table), executor=executor)

        # The cluster is said to be larger, so that each file becomes a task.
        with mock.patch.object(type(spark.sparkContext), "defaultParallelism", slots):
            return statistics.median(timed_on_copy(source, folder, work)[0] for _ in range(3))

    alone, one, many = delete(1, None), delete(1, spark), delete(101, spark, 101)
    yield "a one-file DELETE and its commit, in one process", f"{alone * 1000:.0f} ms", ""
    yield "the same as a Spark job of one task", f"{one * 1000:.0f} ms", ""
    yield "a slot's time for each further task", f"{(many - one) * 2 * 1000 / 100:.0f} ms", ""


def million_files(spark: Any, data: Datasets, folder: Path) -> Figures:
    """Compaction, which holds the most: every file is listed, sent and removed."""
    source, table = data.get("files_1m"), folder / "table"
    shutil.copytree(source / "_delta_log", table / "_delta_log")
    for partition in source.glob("part=*"):
        (table / partition.name).symlink_to(partition)
    query = f"SELECT count(*) FROM delta.`{table}`"
    (rows,) = lochan.sql(query).fetchall()[0]
    jvm = spark.sparkContext._gateway.proc.pid
    jvm_before = resident("VmHWM", jvm)
    send, peaks = spark.sparkContext.parallelize, []

    def note_and_send(*arguments: Any) -> Any:
        peaks.append(resident("VmHWM"))
        return send(*arguments)

    try:
        with mock.patch.object(spark.sparkContext, "parallelize", note_and_send):
            work = partial(lochan.sql, f"OPTIMIZE delta.`{table}`", executor=spark)
            sample, _ = measure_call(work)
        peak, growth = resident("VmHWM"), resident("VmHWM", jvm) - jvm_before
        assert lochan.sql(f"{query} WHERE score + 1 > 0").fetchall() == [(rows,)]
        assert len(lochan.DeltaTable(table).file_uris()) == PARTITIONS
    finally:
        for file in source.glob("part=*/*.c0*"):
            file.unlink()
    name = f"compacting {rows:,} files in {sample['wall']:.0f} s"
    yield f"{name}: the driver's peak in planning", f"{peaks[-1] / 2**20:.0f} MB", "under 1 GB"
    yield "and with the commit", f"{peak / 2**20:.0f} MB", ""
    yield "what its JVM grew by", f"{growth / 2**20:.0f} MB", ""
    yield "the driver's CPU for each file", f"{sample['cpu'] / rows * 1e6:.1f} µs", ""


def main() -> None:
    parts: dict[str, Callable[[Any, Datasets, Path], Figures]] = {
        "million_files": million_files,  # first, before the others have made the driver grow
        **{name: partial(against_delta_spark, name) for name in OPTIMIZE},
        "costs": costs,
    }
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"default: all of {', '.join(parts)}")
    add("--scale", type=float, default=1, help="a factor on the rows and the files")
    add("--data", type=Path, default=ROOT / "bench" / "data", help="keeps the inputs")
    arguments = parser.parse_args()
    if unknown := {*arguments.parts} - {*parts}:
        parser.error(f"no such part: {', '.join(unknown)}")
    data = Datasets(arguments.data.resolve(), arguments.scale)
    data.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=data.folder) as folder, start(Path(folder)) as spark:
        print("| measure | result | bar |\n| --- | --- | --- |")
        for name in arguments.parts or parts:
            for figures in parts[name](spark, data, Path(folder)):
                print("|", " | ".join(figures), "|", flush=True)


if __name__ == "__main__":
    main()
