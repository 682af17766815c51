"""Times writes, scans and changes on data of other shapes than `events`, and on one core.

Every step works on a table that the same engine wrote. What lochan leaves is read by deltalake.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import runpy
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import deltalake
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

import report
from datasets import make_events
from workloads import CHANGED_ROWS, COMMAND, read_arrow

HERE = Path(__file__).resolve().parent
runpy.run_path(str(HERE.parent / "tests" / "python" / "offline.py"))["shut_out_the_cloud"]()
sys.path.insert(0, str(COMMAND.parent / "python"))

import lochan  # noqa: E402

_ = lochan.DeltaTable, lochan.write_deltalake  # it imports these on first use

RANDOM = np.random.default_rng(1)
WORDS = pa.array([f"w{number:x}" * (1 + number % 3) for number in range(5000)])


def column(kind: int, rows: int, nulls: float = 0) -> pa.Array:
    mask = RANDOM.random(rows) < nulls if nulls else None
    if kind % 4 == 3:
        return pa.array(RANDOM.random(rows), mask=mask)
    numbers = pa.array(RANDOM.integers(0, (100, 10**9, len(WORDS))[kind % 4], rows), mask=mask)
    return WORDS.take(numbers) if kind % 4 == 2 else numbers


def offsets(rows: int, longest: int) -> Any:
    return np.concatenate([[0], np.cumsum(RANDOM.integers(0, longest + 1, rows))]).astype(np.int32)


def wide() -> dict[str, Any]:
    return {f"c{i}": column(i, 50_000) for i in range(400)}


def sparse() -> dict[str, Any]:
    return {f"c{i}": column(i, 1_000_000, nulls=0.95) for i in range(40)}


def long_strings() -> dict[str, Any]:
    at = offsets(60_000, 600)
    return {"text": pc.binary_join(pa.ListArray.from_arrays(at, column(2, at[-1])), " ")}


def nested() -> dict[str, Any]:
    def struct(rows: int) -> pa.Array:
        return pa.StructArray.from_arrays([column(i, rows, 0.1) for i in range(4)], list("abcd"))

    rows = 1_000_000
    at = offsets(rows, 6)
    keys = WORDS.take(np.arange(at[-1]) % 50)
    return {
        "record": struct(rows),
        "items": pa.ListArray.from_arrays(at, struct(at[-1])),
        "tags": pa.MapArray.from_arrays(at, keys, column(0, at[-1])),
    }


def events() -> dict[str, Any]:
    table = make_events(5_000_000).drop_columns(["id", "store_id", "score"])
    return dict(zip(table.column_names, table.columns))


SHAPES = {shape.__name__: shape for shape in (wide, nested, long_strings, sparse, events)}


def make_rows(shape: str, times: int) -> pa.Table:
    payload = pa.concat_tables([pa.table(SHAPES[shape]())] * times)
    count = len(payload)
    own = {"id": np.arange(count), "store_id": column(0, count), "score": column(3, count)}
    return pa.table(own | dict(zip(payload.column_names, payload.columns)))


def steps(package: Any, rows: pa.Table, path: Path) -> dict[str, Callable[[], object]]:
    def scan() -> object:  # Polars is the best peer at this
        if package is deltalake:
            return pl.scan_delta(str(path)).collect()
        return package.DeltaTable(path).to_pyarrow_table()

    def merge() -> object:
        merger = package.DeltaTable(path).merge(upserts, "t.id = s.id", "s", "t")
        return merger.when_matched_update_all().when_not_matched_insert_all().execute()

    count = min(len(rows) // 50, len(rows.to_batches()[0]))
    upserts = rows.slice(0, count).set_column(0, "id", [np.arange(count) * 100])
    return {
        "write": lambda: package.write_deltalake(path, rows),
        "scan": scan,
        "update": lambda: package.DeltaTable(path).update(
            {"score": "score + 1"}, predicate=CHANGED_ROWS
        ),
        "merge": merge,
        "delete": lambda: package.DeltaTable(path).delete(CHANGED_ROWS),
    }


def time_steps(engine: str, folder: Path) -> dict[str, float]:
    if engine == "one":
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    package, seconds = deltalake if engine == "peer" else lochan, {}
    shutil.rmtree(folder / engine, ignore_errors=True)
    for name, step in steps(package, read_arrow(folder), folder / engine).items():
        os.sync()
        start = time.perf_counter()
        step()
        seconds[name] = time.perf_counter() - start
    return seconds


def run(engine: str, folder: Path) -> dict[str, float]:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(time_steps, (engine, folder))


def read(path: Path) -> pa.Table:
    return deltalake.DeltaTable(path).to_pyarrow_dataset().to_table().sort_by("id")


def measure(shape: str, options: argparse.Namespace, folder: Path) -> list[list[str]]:
    rows = make_rows(shape, options.times)
    with pa.ipc.new_file(folder / "events.arrow", rows.schema) as file:
        file.write_table(rows)
    names = ["all"] if options.alone else ["all", "one", "peer"]
    runs = [{name: run(name, folder) for name in names} for _ in range(options.runs)]
    if not options.alone and not read(folder / "all").equals(read(folder / "peer")):
        sys.exit(f"{shape}: lochan and deltalake left different rows")
    lines = []
    for step in runs[0]["all"]:
        took = {name: statistics.median(each[name][step] for each in runs) for name in names}
        ratios = [f"{took[n] / took['all']:.1f}" if n in took else "" for n in ("peer", "one")]
        lines.append([shape, step, report.seconds(took["all"]), *ratios])
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("shapes", nargs="*", metavar="SHAPE", help=f"default: all of {', '.join(SHAPES)}")
    add("--times", type=int, default=1, help="repeat the rows so often")
    add("--runs", type=int, default=3, help="of each engine; the median is reported")
    add("--alone", action="store_true", help="only lochan, on all cores, and unchecked")
    options = parser.parse_args()
    if unknown := {*options.shapes} - {*SHAPES}:
        parser.error(f"no such shape: {', '.join(unknown)}")
    lines = []
    for shape in options.shapes or SHAPES:
        with tempfile.TemporaryDirectory() as folder:
            lines += measure(shape, options, Path(folder))
    print(report.table(["shape", "step", "lochan", "peer / lochan", "one core / all"], lines))


if __name__ == "__main__":
    main()
