"""One run of one engine, in a process of its own. It prints its measurements as a line of JSON.

Usage: worker.py WORKLOAD ENGINE DATASET TARGET SCALE
"""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import queries
import sparks
from workloads import COMMAND, WORKLOADS, Job


def resident(field: str, process: int | str = "self") -> int:
    status = Path(f"/proc/{process}/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+) kB", status)[0]) * 1024


def cpu_seconds(process: int) -> float:
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def cpu_so_far() -> float:
    return time.process_time() + sum(map(cpu_seconds, sparks.jvms))


def measure_call(work: Callable[[], Any]) -> tuple[dict[str, Any], Any]:
    """The memory is what the work adds, at its peak, to the imports and the input. A JVM counts
    whole, since it keeps what it has once had."""
    imported = set(sys.modules)
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    memory, cpu, wall = resident("VmRSS"), cpu_so_far(), time.perf_counter()
    value = work()
    wall, cpu = time.perf_counter() - wall, cpu_so_far() - cpu
    if late := {"numpy", "pandas", "pyarrow", "pyarrow.dataset"} & (sys.modules.keys() - imported):
        print(f"imported inside the time: {', '.join(late)}", file=sys.stderr)
    peak = sum(resident("VmHWM", process) for process in ("self", *sparks.jvms))
    return {"wall": wall, "cpu": cpu, "memory": peak - memory}, value


def measure_process(arguments: list[Any]) -> tuple[dict[str, Any], list[str]]:
    """The memory is never less than this worker's, from which Linux starts a child's count."""
    start = time.perf_counter()
    process = subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    if status:
        sys.exit(f"{arguments[0]} ended with status {os.waitstatus_to_exitcode(status)}")
    cpu = usage.ru_utime + usage.ru_stime
    return {"wall": wall, "cpu": cpu, "memory": usage.ru_maxrss * 1024}, output.splitlines()[-1:]


def main(name: str, engine: str, source: str, target: str, scale: str) -> None:
    sys.path.insert(0, str(COMMAND.parent / "python"))
    workload = WORKLOADS[name]
    work = workload.engines[engine](Job(Path(source), Path(target), float(scale)))
    sample, value = measure_process(work) if isinstance(work, list) else measure_call(work)

    if workload.gives == "table":  # which is checked itself, whatever the call returned
        value = None
    if workload.gives == "results":
        sample["wall"], value = value[0], list(map(queries.digest, value[1]))
    if workload.gives in ("rows", "files"):
        import answers

        value = (
            answers.digest_rows(value) if workload.gives == "rows" else answers.digest_files(value)
        )
    print(json.dumps({**sample, "value": value}))


if __name__ == "__main__":
    main(*sys.argv[1:])
