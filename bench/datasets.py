"""The seeded inputs. Each is made on first need, in a folder of its own, and then kept."""

from __future__ import annotations

import json
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

import deltalake
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

import queries
import remote
from workloads import PARTITIONS, UPSERTS, read_arrow

EVENT_TYPES = ["view", "click", "search", "add_to_cart", "purchase", "refund", "login", "logout"]
START_OF_2026 = 1_767_225_600_000_000


def make_events(rows: int) -> pa.Table:
    random = np.random.default_rng(1)

    def skewed(values: int) -> np.ndarray:
        return (random.random(rows) ** 3 * values).astype(np.int64)

    def pick(words: list[str], nulls: float = 0) -> pa.Array:
        chosen = pa.array(random.integers(0, len(words), rows), mask=random.random(rows) < nulls)
        return pa.array(words).take(chosen)

    ids = np.arange(rows)
    times = START_OF_2026 + ids * 500_000 + random.integers(0, 2_000_000, rows)
    urls = [f"https://shop.example/p/{n % 97}/{n * 7919 % 10**9:09d}" for n in range(300_000)]
    cents = pa.array(random.integers(1, 100_000, rows, np.int32), mask=random.random(rows) < 0.3)
    traces = np.frombuffer(random.bytes(8 * rows).hex().encode(), "S16")
    return pa.table(
        {
            "id": ids,
            "ts": pa.array(times, pa.timestamp("us", "UTC")),
            "user_id": skewed(1_000_000),
            "product_id": skewed(50_000).astype(np.int32),
            "store_id": random.integers(0, 100, rows, np.int32),
            "event_type": pick(EVENT_TYPES),
            "country": pick([a + b for a in "BCDFGKLM" for b in "AEIOU"], nulls=0.02),
            "trace_id": pa.array(traces).cast(pa.string()),
            "url": pick(urls),
            "amount": cents.cast(pa.decimal128(12, 0)).view(pa.decimal128(12, 2)),
            "score": pa.array(random.random(rows), mask=random.random(rows) < 0.05),
            "is_mobile": random.random(rows) < 0.6,
        }
    )


def add_action(number: int) -> str:
    """The log's line for a data file of 1,000 rows, which need not exist."""
    part, first = number % PARTITIONS, number * 1000
    name = f"{number * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:032x}"
    bounds = [
        {"id": first + edge * 999, "score": (number % 89 + edge * 900) / 1000, "name": text}
        for edge, text in enumerate((f"a{name[:8]}", f"z{name[8:16]}"))
    ]
    nulls = {"id": 0, "score": number % 50, "name": 0}
    stats = {"numRecords": 1000, "minValues": bounds[0], "maxValues": bounds[1], "nullCount": nulls}
    add = {
        "path": f"part={part}/part-00000-{name}-c000.snappy.parquet",
        "partitionValues": {"part": str(part)},
        "size": 20_000 + number % 5000,
        "modificationTime": START_OF_2026 // 1000 + number,
        "dataChange": True,
        "stats": json.dumps(stats, separators=(",", ":")),
    }
    return json.dumps({"add": add}, separators=(",", ":"))


def commit(table: Path, version: int, files: Iterable[int]) -> Path:
    path = table / "_delta_log" / f"{version:020d}.json"
    info = {"timestamp": START_OF_2026 // 1000 + version, "operation": "WRITE"}
    with path.open("w") as out:
        print(json.dumps({"commitInfo": info}), file=out)
        out.writelines(add_action(number) + "\n" for number in files)
    return path


def start_log(table: Path) -> None:
    """Version 0, with the one file that is real: the row whose id is -1."""
    row = pa.table(
        {"id": [-1], "score": [0.5], "name": ["real"], "part": pa.array([0], pa.int32())}
    )
    deltalake.write_deltalake(table, row, partition_by=["part"])


def checkpointed_log(table: Path, files: int) -> None:
    """A checkpoint at version 1, and 9 later commits of 10 files."""
    start_log(table)
    bulk = commit(table, 1, range(files))
    deltalake.DeltaTable(table).create_checkpoint()
    bulk.unlink()
    (table / "_delta_log" / f"{0:020d}.json").unlink()
    commit(table, 1, [])  # as large as the checkpoint, and never read
    for version in range(2, 11):
        commit(table, version, range(files + version * 10, files + version * 10 + 10))


class Datasets:
    """A dataset is the method `_make_<name>`, which fills a folder."""

    def __init__(self, folder: Path, scale: float) -> None:
        self.folder = folder / f"scale-{scale:g}"
        self.scale = scale

    def get(self, name: str) -> Path:
        path = self.folder / name
        if not path.exists():
            print(f"making {path}", file=sys.stderr)
            partial = path.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir(parents=True)
            getattr(self, f"_make_{name}")(partial)
            partial.rename(path)
        return path

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def events(self, rows: int = 5_000_000) -> pa.Table:
        """The first `rows` events, before scaling."""
        return read_arrow(self.get("arrow")).slice(0, self.scaled(rows))

    def _make_arrow(self, folder: Path) -> None:
        events = make_events(self.scaled(5_000_000))
        with pa.ipc.new_file(folder / "events.arrow", events.schema) as out:
            out.write_table(events, max_chunksize=128 * 1024)

    def _make_csv(self, folder: Path) -> None:
        options = pyarrow.csv.WriteOptions(quoting_style="none")
        pyarrow.csv.write_csv(self.events(2_000_000), folder / "events.csv", options)

    def _make_huge_csv(self, folder: Path) -> None:
        header, body = (self.get("csv") / "events.csv").read_bytes().split(b"\n", 1)
        with (folder / "events.csv").open("wb") as out:
            out.write(header + b"\n")
            while out.tell() < self.scaled(5 * 10**9):
                out.write(body)

    def _make_jsonl(self, folder: Path) -> None:
        frame = pl.DataFrame(self.events(1_000_000)).with_columns(pl.col("amount").cast(pl.Float64))
        frame.write_ndjson(folder / "events.jsonl")

    def _make_table(self, folder: Path) -> None:
        deltalake.write_deltalake(folder, self.events())

    def _make_table_2m(self, folder: Path) -> None:
        deltalake.write_deltalake(folder, self.events(2_000_000))

    def _make_star(self, folder: Path) -> None:
        queries.make_star(folder, self.events())

    def _make_tpch(self, folder: Path) -> None:
        queries.make_tpch(folder, self.scale)

    def _make_one_row(self, folder: Path) -> None:
        deltalake.write_deltalake(folder, self.events().slice(0, 1))

    def _make_many_files(self, folder: Path) -> None:
        self._write_in_files(folder, self.scaled(1000))

    def _make_remote(self, folder: Path) -> None:
        """Its last checkpoint is followed by nine commits, which change no file."""
        self._write_in_files(folder, remote.FILES)
        table = deltalake.DeltaTable(folder)
        table.create_checkpoint()
        for number in range(9):
            table.alter.set_table_description(f"events {number}")

    def _make_changed(self, folder: Path) -> None:
        shutil.copytree(self.get("table"), folder, dirs_exist_ok=True)
        self._write_upserts(folder, self.scaled(50_000), share=1)

    def _make_changed_dv(self, folder: Path) -> None:
        shutil.copytree(self.get("changed"), folder, dirs_exist_ok=True)
        properties = {"delta.enableDeletionVectors": "true"}
        deltalake.DeltaTable(folder).alter.set_table_properties(properties)

    def _make_recent(self, folder: Path) -> None:
        self._write_in_files(folder, 100)
        self._write_upserts(folder, self.scaled(10_000), share=0.02)

    def _write_upserts(self, folder: Path, count: int, share: float) -> None:
        """Other values for `count` ids in the last `share` of the events, and as many new ids."""
        events, random = self.events(), np.random.default_rng(2)
        old = len(events) - 1 - random.choice(round(len(events) * share), count, replace=False)
        ids = np.concatenate([old, len(events) + np.arange(count)])
        upserts = events.take(random.choice(len(events), len(ids))).set_column(0, "id", [ids])
        (folder / UPSERTS).mkdir()
        with pa.ipc.new_file(folder / UPSERTS / "events.arrow", upserts.schema) as out:
            out.write_table(upserts)

    def _write_in_files(self, folder: Path, files: int) -> None:
        events = self.events()
        rows = -(-len(events) // files)
        deltalake.write_deltalake(folder, events.slice(0, rows))
        table = deltalake.DeltaTable(folder)
        for first in range(rows, len(events), rows):
            deltalake.write_deltalake(table, events.slice(first, rows), mode="append")

    def _make_json_log(self, folder: Path) -> None:
        start_log(folder)
        for version in range(1, self.scaled(2000)):
            commit(folder, version, range(version * 10 - 10, version * 10))

    def _make_log_1k(self, folder: Path) -> None:
        checkpointed_log(folder, 1000)

    def _make_log_1m(self, folder: Path) -> None:
        checkpointed_log(folder, self.scaled(1_000_000))

    def _make_files_1m(self, folder: Path) -> None:
        """The files exist: those of a partition are links to one, of one row."""
        start_log(folder)
        row = pa.table({"id": [0], "score": [0.5], "name": ["linked"]})
        with commit(folder, 1, []).open("a") as log:
            for number in range(self.scaled(1_000_000)):
                action = json.loads(add_action(number))
                path = folder / action["add"]["path"]
                original = path.with_name("_original")
                if number < PARTITIONS:
                    path.parent.mkdir(exist_ok=True)
                    pq.write_table(row, original)
                path.hardlink_to(original)
                stats = json.loads(action["add"]["stats"]) | {"numRecords": 1}
                action["add"] |= {"size": path.stat().st_size, "stats": json.dumps(stats)}
                print(json.dumps(action), file=log)
        deltalake.DeltaTable(folder).create_checkpoint()
        commit(folder, 1, [])

    def _make_log_10m(self, folder: Path) -> None:
        """The smaller log, with its checkpoint's files nine more times under other names."""
        shutil.copytree(self.get("log_1m"), folder, dirs_exist_ok=True)
        (checkpoint,) = folder.glob("_delta_log/*.checkpoint.parquet")
        actions = pq.read_table(checkpoint)
        is_real = pc.match_substring(pc.struct_field(actions["add"], "stats"), '"real"')
        adds = actions.filter(pc.invert(is_real)).combine_chunks()
        add = adds["add"].chunk(0)
        with pq.ParquetWriter(checkpoint, actions.schema) as out:
            out.write_table(actions)
            for copy in range(1, 10):
                paths = pc.replace_substring(add.field("path"), "part-00000", f"part-{copy:05d}")
                parts = [paths if f.name == "path" else add.field(f.name) for f in add.type]
                renamed = pa.StructArray.from_arrays(parts, fields=list(add.type))
                index = adds.schema.get_field_index("add")
                out.write_table(adds.set_column(index, adds.field(index), renamed))
        pointer = {"version": 1, "size": len(actions) + 9 * len(adds)}
        (folder / "_delta_log" / "_last_checkpoint").write_text(json.dumps(pointer))
