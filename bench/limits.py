"""Whether time and memory grow in step with the job: each statement at 1x and at 10x.

At 10x there are 10,000 columns, 10,000 partitions in one write, 100,000 commits, and values of
100 MB. Each step is a run of the command that $LOCHAN_COMMAND names, and its answer is checked.
"""

from __future__ import annotations

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from workloads import COMMAND

T = "delta.`./t`"


@dataclass(frozen=True)
class Step:
    """`then` is asked afterwards, outside the measurement. `answer` begins the last line."""

    name: str
    sql: str
    answer: object
    then: str = ""


@dataclass(frozen=True)
class Sample:
    cpu: float
    wall: float
    memory: int


def checkpoint(version: int) -> Step:
    """Makes that version, and no checkpoint for as many commits after it."""
    sql = f"ALTER TABLE {T} SET TBLPROPERTIES ('delta.checkpointInterval' = {version})"
    file = f"parquet.`./t/_delta_log/{version:020}.checkpoint.parquet`"
    return Step("checkpoint", sql, 1, f"SELECT count(metaData) FROM {file}")


def columns(count: int, _: Path) -> Iterator[Step]:
    rows, last = 1000, f"c{count - 1}"
    ids = rows * (rows - 1) // 2
    total = ids + rows * (count - 1)
    values = ", ".join(f"id + {i} AS c{i}" for i in range(count))
    ask = f"SELECT sum({last}) FROM {T}"
    yield Step("write", f"CREATE TABLE {T} AS SELECT {values} FROM range({rows})", total, ask)
    row = ",".join(str(rows - 1 + i) for i in range(count))
    yield Step("read", f"SELECT * FROM {T}", row)
    yield Step("filter", f"SELECT * FROM {T} WHERE {last} = {rows + count - 2}", row)
    yield Step("select three", f"SELECT sum(c0 + c7 + {last}) FROM {T}", 2 * ids + 7 * rows + total)
    yield Step("UPDATE", f"UPDATE {T} SET {last} = {last} + 1 WHERE c0 < 5", total + 5, ask)
    merge = (
        f"MERGE INTO {T} t USING (SELECT * FROM {T} VERSION AS OF 0) s ON t.c0 = s.c0 "
        "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    )
    yield Step("MERGE", merge, total, ask)
    yield Step("append", f"INSERT INTO {T} BY NAME SELECT * FROM {T}", 2 * total, ask)
    yield Step("OPTIMIZE", f"OPTIMIZE {T}", 2 * total, ask)
    alter = (
        f"ALTER TABLE {T} ADD COLUMN extra INT;"
        f"ALTER TABLE {T} SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name');"
        f"ALTER TABLE {T} RENAME COLUMN c1 TO renamed"
    )
    yield Step("ALTER", alter, 2 * (ids + rows), f"SELECT sum(renamed) FROM {T}")
    yield checkpoint(8)


def partitions(count: int, _: Path) -> Iterator[Step]:
    rows = 100 * count
    total = rows * (rows - 1) // 2
    ask = f"SELECT sum(id) FROM {T}"
    query = f"SELECT id, id % {count} AS p FROM range({rows})"
    yield Step("write", f"CREATE TABLE {T} PARTITIONED BY (p) AS {query}", total, ask)
    yield Step("read", ask, total)
    yield Step("UPDATE", f"UPDATE {T} SET id = id + 1 WHERE id < {count}", total + count, ask)
    dynamic = "SET spark.sql.sources.partitionOverwriteMode = dynamic"
    yield Step("overwrite", f"{dynamic}; INSERT OVERWRITE {T} {query}", total, ask)


def write_commits(log: Path, count: int) -> None:
    """Commits 1 to `count`, each adding the file of commit 0 again under another name."""
    lines = (log / f"{0:020}.json").read_text().splitlines()
    (add,) = (action["add"] for action in map(json.loads, lines) if "add" in action)
    first = log.parent / add["path"]
    for version in range(1, count + 1):
        name = f"part-{version}.parquet"
        shutil.copyfile(first, log.parent / name)
        info = {"timestamp": add["modificationTime"], "operation": "WRITE"}
        actions = {"commitInfo": info}, {"add": {**add, "path": name}}
        (log / f"{version:020}.json").write_text("".join(json.dumps(a) + "\n" for a in actions))


def commits(count: int, folder: Path) -> Iterator[Step]:
    """A log with no checkpoint at first, and a file for each commit."""
    ask = f"SELECT sum(id) FROM {T}"
    run(folder, f"CREATE TABLE {T} AS SELECT 1 AS id")
    write_commits(folder / "t" / "_delta_log", count - 1)
    yield Step("read", ask, count)
    yield Step("time travel", f"{ask} VERSION AS OF {count // 2}", count // 2 + 1)
    yield Step("history", f"DESCRIBE HISTORY {T}", 0)
    yield checkpoint(count)
    yield Step("100 appends", f"INSERT INTO {T} VALUES (1);" * 100, count + 100, ask)
    yield Step("VACUUM", f"VACUUM {T}", count + 100, ask)
    yield Step("OPTIMIZE", f"OPTIMIZE {T}", count + 100, ask)


def values(size: int, _: Path) -> Iterator[Step]:
    """Four values, of random hexadecimal digits."""
    pieces = size // 64 // 100
    text = f"concat_ws('', transform(sequence(1, {pieces}), i -> sha2(string(i + id), 256)))"
    size = pieces * 64 * 100
    ask = f"SELECT sum(length(s)) FROM {T}"
    query = f"SELECT id, repeat({text}, 100) AS s FROM range(4)"
    yield Step("write", f"CREATE TABLE {T} AS {query}", 4 * size, ask)
    yield Step("read", ask, 4 * size)
    yield Step("sort", f"SELECT length(s) FROM (SELECT s FROM {T} ORDER BY s)", size)
    yield Step("UPDATE", f"UPDATE {T} SET s = s || 'x' WHERE id = 1", 4 * size + 1, ask)


JOBS: dict[str, tuple[int, Callable[[int, Path], Iterator[Step]]]] = {
    "columns": (1000, columns),
    "partitions": (1000, partitions),
    "commits": (10_000, commits),
    "values": (10_000_000, values),
}


def run(folder: Path, sql: str, under: str = "") -> tuple[Sample, str]:
    """What the statements took, and the last line that they printed."""
    (folder / "step.sql").write_text(sql)
    words = [*shlex.split(under), COMMAND.resolve(), "sql", "-q", "--format=csv", "-f", "step.sql"]
    start, last = time.perf_counter(), ""
    with (folder / "out.csv").open("w+") as output:
        process = subprocess.Popen(words, cwd=folder, stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if status:
            sys.exit(f"this failed: {sql[:200]}")
        output.seek(0)
        for line in output:
            last = line.rstrip("\n")
    return Sample(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss * 1024), last


def measure(job: str, times: int, arguments: argparse.Namespace) -> dict[str, Sample]:
    unit, steps = JOBS[job]
    samples = {}
    with tempfile.TemporaryDirectory(dir=arguments.data, prefix="limits-") as name:
        for step in steps(unit * times, Path(name)):
            under = arguments.under.replace("{}", f"{job}-{step.name.replace(' ', '-')}")
            samples[step.name], last = run(Path(name), step.sql, under)
            if step.then:
                last = run(Path(name), step.then)[1]
            if not f"{last},".startswith(f"{step.answer},"):
                sys.exit(f"{job}, {step.name}: the answer is {last[:100]}, not {step.answer}")
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("jobs", nargs="*", metavar="JOB", help=f"default: all of {', '.join(JOBS)}")
    add("--times", type=int, action="append", help="a size; default: 1 and 10")
    add("--data", type=Path, help="the folder to work in")
    add("--under", default="", metavar="COMMAND", help="such as 'perf record -o /tmp/{}.perf'")
    arguments = parser.parse_args()
    if unknown := {*arguments.jobs} - {*JOBS}:
        parser.error(f"no such job: {', '.join(unknown)}")
    sizes = arguments.times or [1, 10]
    heads = [f"{what} {times}x" for what in ("CPU s", "wall s", "MB") for times in sizes]
    print(f"| job | step | {' | '.join(heads)} |\n| --- | --- |{' ---: |' * len(heads)}")
    for job in arguments.jobs or JOBS:
        runs = [measure(job, times, arguments) for times in sizes]
        for step in runs[0]:
            cells = [f"{samples[step].cpu:.2f}" for samples in runs]
            cells += [f"{samples[step].wall:.2f}" for samples in runs]
            cells += [f"{samples[step].memory / 1e6:.0f}" for samples in runs]
            print(f"| {job} | {step} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
