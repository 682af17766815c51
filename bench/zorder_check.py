"""How many files a lookup skips after ZORDER BY, and the peak under a memory limit.

Usage: zorder_check.py FOLDER [--rows N] [--files N]
The table, of connection records with skewed addresses, is made in FOLDER. The memory limit is a
tenth of its size on disk.
"""

from __future__ import annotations

import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable

from tpch_check import COMMAND, run

PROBES = 200


def address(salt: int) -> str:
    """One of a million addresses. The commonest is in a hundredth of the rows."""
    host = f"hash(int(pow(pmod(xxhash64(id, {salt}), 1e9) / 1e9, 3) * 1e6), {salt})"
    return f"concat_ws('.', {', '.join(f'{host} >> {bits} & 255' for bits in (0, 8, 16, 24))})"


def read_files(table: Path) -> list[dict[str, Any]]:
    return pa.table(DeltaTable(table).get_add_actions(flatten=True)).to_pylist()


def skipped(files: list[dict[str, Any]], point: dict[str, str]) -> float:
    def holds(file: dict[str, Any]) -> bool:
        return all(file[f"min.{k}"] <= value <= file[f"max.{k}"] for k, value in point.items())

    return 1 - sum(map(holds, files)) / len(files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--files", type=int, default=200)
    options = parser.parse_args()
    table = f"delta.`{options.folder.resolve()}`"
    create = f"""CREATE TABLE {table} AS SELECT timestamp_seconds(id) AS ts,
        {address(1)} AS source, {address(2)} AS destination, hash(id) & 65535 AS port,
        hex(xxhash64(id)) AS session FROM range({options.rows})"""
    subprocess.run([COMMAND, "sql", "--quiet", create], check=True)
    size = sum(file["size_bytes"] for file in read_files(options.folder))
    flags = [f"--set=spark.databricks.delta.optimize.maxFileSize={size // options.files + 1}"]
    flags += ["--memory-limit", f"{size // 10}"]
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "result.parquet"
        every = options.rows // PROBES
        run(f"SELECT source, destination FROM {table} WHERE bigint(ts) % {every} = 0", output, [])
        probes = pq.read_table(output).to_pylist()
        seconds, peak = run(f"OPTIMIZE {table} ZORDER BY (source, destination)", output, flags)
    files = read_files(options.folder)
    print(f"{size / 1e6:.0f} MB into {len(files)} files in {seconds:.1f} s")
    print(f"peak {peak / 1e6:.0f} MB, {peak / (size // 10):.2f} times the limit")
    for names in (["source", "destination"], ["source"], ["destination"]):
        shares = [skipped(files, {name: probe[name] for name in names}) for probe in probes]
        mean, least = statistics.mean(shares), min(shares)
        print(f"by {' and '.join(names)}: skips {mean:.1%}, and at least {least:.1%}")


if __name__ == "__main__":
    main()
