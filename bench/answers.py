"""The right answer to each workload, and what an engine gave, in forms that can be compared."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import deltalake
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

import queries
import workloads
from datasets import Datasets

# Engines infer different types from text, so each column is brought to one.
DIGEST = """
SELECT count(*), sum(hash(
    id::BIGINT, epoch_us(ts::TIMESTAMPTZ), user_id::BIGINT, product_id::BIGINT, store_id::BIGINT,
    event_type, country, trace_id, url, amount::DECIMAL(12, 2), score::DOUBLE, is_mobile::BOOLEAN
))::VARCHAR FROM events"""


def digest_rows(events: Any) -> list[Any]:
    """Of every value of every row, in any order of rows."""
    connection = workloads.connect_duckdb()
    connection.register("events", pa.table(events))
    return list(connection.execute(DIGEST).fetchone())


def digest_files(paths: Iterable[str]) -> list[Any]:
    names = sorted("/".join(path.rsplit("/", 2)[-2:]) for path in paths)
    return [len(names), hashlib.sha256("\n".join(names).encode()).hexdigest()]


def logged_rows(table: Path) -> int:
    actions = pa.table(deltalake.DeltaTable(table).get_add_actions())
    return pc.sum(actions["num_records"]).as_py()


def only_from_new_checkpoint(table: Path) -> list[Any]:
    """Deletes all else from the log, so that the files can come from nowhere else."""
    last = max(table.glob("_delta_log/0*.json"))
    for path in table.glob("_delta_log/0*"):
        if path.name[:20] < last.name[:20]:
            path.unlink()
    return [digest_files(deltalake.DeltaTable(table).file_uris()), logged_rows(table)]


def upserted(events: pa.Table, source: pa.Table) -> pa.Table:
    return pa.concat_tables(
        [events.filter(pc.invert(pc.is_in(events["id"], source["id"]))), source]
    )


def read_table(path: Path) -> pa.Table:
    """deltalake decodes deletion vectors, but its scans refuse them or misplace them."""
    table = deltalake.DeltaTable(path)
    if "deletionVectors" not in (table.protocol().reader_features or ()):
        return table.to_pyarrow_table()
    vectors = pa.table(table.deletion_vectors())
    names = (Path(file).name for file in vectors["filepath"].to_pylist())
    kept = dict(zip(names, vectors["selection_vector"]))
    files = {Path(file).name: pq.read_table(file) for file in table.file_uris()}
    parts = [
        rows.filter(kept[name].values) if name in kept else rows for name, rows in files.items()
    ]
    return pa.concat_tables(part.cast(parts[0].schema) for part in parts)


def expected(name: str, data: Datasets) -> Any:
    source = data.get(workloads.WORKLOADS[name].dataset)
    match name:
        case "write" | "write_partitioned" | "scan":
            return digest_rows(data.events())
        case "load_csv":
            return digest_rows(data.events(2_000_000))
        case "load_jsonl":
            return digest_rows(data.events(1_000_000))
        case "commits":
            ids = range(workloads.commit_count(data.scale) + 1)
            return digest_rows(data.events().take([0] * len(ids)).set_column(0, "id", [list(ids)]))
        case "delete" | "delete_dv":
            return digest_rows(data.events().filter(pc.field("store_id") != 7))
        case "update" | "update_dv":
            events = data.events()
            score = pc.add(events["score"], pc.equal(events["store_id"], 7).cast(pa.float64()))
            return digest_rows(events.drop_columns("score").append_column("score", score))
        case "merge" | "merge_dv" | "merge_recent":
            upserts = workloads.read_arrow(source / workloads.UPSERTS)
            return digest_rows(upserted(data.events(), upserts))
        case "merge_5x":
            events = data.events()
            doubled = events.set_column(0, "id", pc.multiply(events["id"], 2))
            return digest_rows(upserted(events, doubled))
        case "compact":
            return digest_rows(data.events())
        case "zorder":
            return digest_rows(data.events(2_000_000))
        case "remote_open":
            return digest_files(deltalake.DeltaTable(source).file_uris())
        case "scan_filter" | "remote_scan_filter" | "remote_scan_cached" | "lookup":
            column, value = workloads.LOOKUP_FILTER if name == "lookup" else workloads.STORE_FILTER
            return digest_rows(data.events().filter(pc.field(column) == value))
        case "open_1m" | "open_json":
            folder = f"/part={workloads.LISTED_PARTITION}/"
            return digest_files(p for p in deltalake.DeltaTable(source).file_uris() if folder in p)
        case "checkpoint_1m":
            return [digest_files(deltalake.DeltaTable(source).file_uris()), logged_rows(source)]
        case "groupby" | "star_join" | "tpch":
            job = workloads.Job(source, source, data.scale)
            _, results = workloads.WORKLOADS[name].engines["duckdb"](job)()
            return list(map(queries.digest, results))
        case "cold_start":
            return [str(data.scaled(5_000_000))]
        case "disk_floor":
            return [str(sum(file.stat().st_size for file in source.glob("*.parquet")))]
        case "load_5gb":
            with (source / "events.csv").open("rb") as file:
                return sum(part.count(b"\n") for part in iter(lambda: file.read(1 << 24), b"")) - 1
        case "filter_10m":
            return ["real"]
        case "append_1k" | "append_1m":
            return logged_rows(source) + workloads.APPENDS
    raise KeyError(name)


def found(name: str, target: Path, value: Any) -> Any:
    """What a run gave: the worker's value, or the table that it wrote as deltalake reads it."""
    match workloads.WORKLOADS[name].gives:
        case "table":
            return digest_rows(read_table(target))
        case "log":
            return (
                only_from_new_checkpoint(target) if name == "checkpoint_1m" else logged_rows(target)
            )
    return value
