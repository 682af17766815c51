"""Measurements as Markdown."""

from __future__ import annotations

import os
import re
import subprocess
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from sparks import SESSIONS
from workloads import COMMAND, MERGE_MEMORY_LIMIT, WORKLOADS

MEMORY_LIMIT = 500 * 10**6


@dataclass
class Sample:
    wall: float
    cpu: float
    memory: float
    written: float
    value: Any
    round_trips: int = 0  # in sequence, over the slow link


# By workload and engine. None stands for an engine that failed or gave a wrong answer.
Results = dict[str, dict[str, Sample | None]]


def seconds(value: float) -> str:
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"


def megabytes(value: float) -> str:
    return f"{value / 1e6:,.{0 if value >= 1e7 else 1}f} MB" if value else ""


def table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if rows else ""


def setting(scale: float, runs: int) -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[:1]
    ours = subprocess.check_output([COMMAND, "--version"], text=True).strip()
    packages = "deltalake polars duckdb pyarrow pysail delta-spark pyspark".split()
    peers = ", ".join(f"{package} {version(package)}" for package in packages)
    cores = " of ".join([f"{len(os.sched_getaffinity(0))} cores", *processor])
    return f"{ours}, {peers}; {cores}; scale {scale:g}; medians of {runs}."


def ratios_of(samples: dict[str, Sample | None]) -> dict[str, float]:
    """Each other engine's time over lochan's."""
    ours = samples.get("lochan")
    return {e: s.wall / ours.wall for e, s in samples.items() if ours and s and e != "lochan"}


def best_peer(samples: dict[str, Sample | None]) -> str | None:
    """Of those that the bars were set against."""
    found = {e: ratio for e, ratio in ratios_of(samples).items() if e not in SESSIONS}
    return min(found, key=found.__getitem__, default=None)


def ratios(results: Results) -> list[list[str]]:
    rows = []
    for name, samples in results.items():
        if best := best_peer(samples):
            found, bar = ratios_of(samples), WORKLOADS[name].bar
            figures = [f"{found[best]:.2f}", f"{bar:g}", verdict(found[best] >= bar)]
            others = [f"{found[engine]:.1f}" if engine in found else "" for engine in SESSIONS]
            rows.append([f"`{name}`", seconds(samples["lochan"].wall), best, *figures, *others])
    return rows


def least_ratios(results: Results) -> list[tuple[str, float]]:
    found = {name: ratios_of(samples) for name, samples in results.items()}
    return [(name, min(each.values())) for name, each in found.items() if each]


def verdict(is_met: bool) -> str:
    return "yes" if is_met else "**no**"


def limits(results: Results) -> list[list[str]]:
    ours = {name: samples.get("lochan") for name, samples in results.items()}
    rows = []
    for name in ("load_5gb", "filter_10m"):
        if sample := ours.get(name):
            figures = [megabytes(sample.memory), megabytes(MEMORY_LIMIT)]
            rows.append([f"`{name}`, peak memory", *figures, verdict(sample.memory < MEMORY_LIMIT)])
    if sample := ours.get("merge_5x"):
        most = 1.3 * int(MERGE_MEMORY_LIMIT.removesuffix("MB")) * 2**20
        figures = [megabytes(sample.memory), megabytes(most), verdict(sample.memory <= most)]
        rows.append([f"`merge_5x`, peak memory under a limit of {MERGE_MEMORY_LIMIT}", *figures])
    if (sample := ours.get("update")) and (floor := results.get("disk_floor", {}).get("copy")):
        ratio = sample.wall / floor.wall
        figure = f"{seconds(sample.wall)} / {seconds(floor.wall)} = {ratio:.2f}"
        rows.append(["`update` / `disk_floor`", figure, "1.5", verdict(ratio <= 1.5)])
    if sample := ours.get("remote_open"):
        trips = sample.round_trips
        rows.append(["`remote_open`, round trips", str(trips), "5", verdict(trips <= 5)])
    cached = results.get("remote_scan_cached", {})
    for state in ("disk", "memory"):
        if (cold := cached.get("cache-cold")) and (warm := cached.get(f"cache-{state}")):
            ratio = cold.wall / warm.wall
            figure = f"{seconds(cold.wall)} / {seconds(warm.wall)} = {ratio:.2f}"
            check = f"`remote_scan_cached`, cold / warm from {state}"
            rows.append([check, figure, "at least 5", verdict(ratio >= 5)])
    if (small := ours.get("append_1k")) and (large := ours.get("append_1m")):
        ratio = large.value / small.value
        figure = f"{seconds(large.value)} / {seconds(small.value)} = {ratio:.2f}"
        rows.append(["`append_1m` / `append_1k`, median append", figure, "2", verdict(ratio < 2)])
    return rows


def details(results: Results) -> list[list[str]]:
    def figures(s: Sample | None) -> list[str]:
        if s is None:
            return ["**failed**", "", "", ""]
        return [seconds(s.wall), seconds(s.cpu), megabytes(s.memory), megabytes(s.written)]

    return [
        [f"`{name}`", engine, *figures(sample)]
        for name, samples in results.items()
        for engine, sample in samples.items()
    ]


def markdown(results: Results, scale: float, runs: int) -> str:
    parts = [
        setting(scale, runs),
        table(
            ["workload", "lochan", "best peer", "ratio", "bar", "met", *SESSIONS], ratios(results)
        ),
        table(["check", "measured", "limit", "met"], limits(results)),
        table(["workload", "engine", "wall", "CPU", "peak memory", "written"], details(results)),
    ]
    return "\n\n".join(filter(None, parts))
