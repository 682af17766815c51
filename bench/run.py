"""Times lochan against its peers, checks every answer, and prints Markdown tables.

$LOCHAN_COMMAND names the command to measure; the Python package is the one built beside it.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import runpy
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import answers
import chart
import queries
import remote
import report
from datasets import Datasets
from report import Sample
from workloads import WORKLOADS

HERE = Path(__file__).resolve().parent
runpy.run_path(str(HERE.parent / "tests" / "python" / "offline.py"))["shut_out_the_cloud"]()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"default: all of {', '.join(WORKLOADS)}")
    add("--engine", action="append", help="only this engine; may be repeated")
    add("--scale", type=float, default=1, help="a factor on the size of the data")
    add("--runs", type=int, default=3, help="of each engine; the median is reported")
    add("--data", type=Path, default=HERE / "data", help="the folder that keeps the inputs")
    add("--chart", type=Path, metavar="FILE", help="also draw the ratios, as SVG")
    add("--unchecked", action="store_true", help="do not check the answers")
    add("--under", default="", metavar="COMMAND", help="run each worker under, say, 'perf record'")
    arguments = parser.parse_args()
    engines = {engine for workload in WORKLOADS.values() for engine in workload.engines}
    if unknown := {*arguments.workloads} - {*WORKLOADS} | {*(arguments.engine or ())} - engines:
        parser.error(f"no such workload or engine: {', '.join(unknown)}")
    if arguments.runs < 1 or arguments.scale <= 0:
        parser.error("--runs and --scale must be above 0")
    return arguments


def files_under(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def warm(folder: Path) -> None:
    for path in files_under(folder):
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass


def run_once(
    name: str, engine: str, data: Datasets, expected: Any, options: argparse.Namespace
) -> Sample | None:
    source = data.get(WORKLOADS[name].dataset)
    with tempfile.TemporaryDirectory(dir=data.folder, prefix="run-") as scratch:
        target = Path(scratch) / "table"
        if WORKLOADS[name].changes_dataset:
            shutil.copytree(source, target)
        before = set(files_under(target))
        os.sync()  # or this run's fsync would pay for the last run's writes

        worker = [sys.executable, HERE / "worker.py", name, engine, source, target, str(data.scale)]
        done = subprocess.run([*shlex.split(options.under), *worker], stdout=subprocess.PIPE)
        if done.returncode:
            return None
        written = sum(path.stat().st_size for path in set(files_under(target)) - before)
        sample = Sample(**json.loads(done.stdout.splitlines()[-1]), written=written)
        found = expected if options.unchecked else answers.found(name, target, sample.value)
        if not queries.agree(found, expected):
            print(f"{name}: {engine} gave {found}, not {expected}", file=sys.stderr)
            return None
        return sample


def median_of(samples: list[Sample | None]) -> Sample | None:
    if None in samples:
        return None
    return Sample(
        **{
            field: statistics.median_low(getattr(sample, field) or 0 for sample in samples)
            for field in vars(samples[0])
        }
    )


def measure(name: str, data: Datasets, options: argparse.Namespace) -> dict[str, Sample | None]:
    engines = [e for e in WORKLOADS[name].engines if e in (options.engine or [e])]
    expected = None if options.unchecked else answers.expected(name, data)
    warm(data.get(WORKLOADS[name].dataset))
    samples: dict[str, list[Sample | None]] = {engine: [] for engine in engines}
    is_remote = WORKLOADS[name].dataset == "remote"
    with remote.serving(data.get("remote")) if is_remote else contextlib.nullcontext() as link:
        # Delta-Spark takes minutes, and is never near the best peer.
        for engine in engines + [e for e in engines if e != "delta-spark"] * (options.runs - 1):
            sample = run_once(name, engine, data, expected, options)
            samples[engine].append(sample)
            outcome = report.seconds(sample.wall) if sample else "failed"
            if link:
                if sample:
                    sample.round_trips = link.round_trips()
                outcome += f", {len(link.trips)} requests, {link.round_trips()} in sequence"
                link.trips.clear()
            print(f"{name}, {engine}: {outcome}", file=sys.stderr)
    return {engine: median_of(samples[engine]) for engine in engines}


def main() -> int:
    options = parse_arguments()
    data = Datasets(options.data.resolve(), options.scale)
    results = {name: measure(name, data, options) for name in options.workloads or WORKLOADS}
    print(report.markdown(results, options.scale, options.runs))
    if options.chart:
        options.chart.write_text(chart.svg(report.least_ratios(results)))
    return 0 if all(all(samples.values()) for samples in results.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
