"""The workloads over a slow link: MinIO on loopback, behind a proxy that delays each request."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
DELAY = 0.030
FILES = 200
URL = "s3://lake/remote"  # named as the dataset's folder is
OPTIONS_VARIABLE = "BENCH_STORAGE_OPTIONS"


@contextlib.contextmanager
def serving(dataset: Path) -> Iterator[Any]:
    """Puts a table at URL for the workers started meanwhile. Yields the proxy."""
    subprocess.run([ROOT / "scripts" / "install-services", "minio"], stdout=sys.stderr, check=True)
    sys.path.append(str(ROOT / "tests" / "services"))
    import proxy
    import servers

    with (
        tempfile.TemporaryDirectory(dir=dataset.parent, prefix="minio-") as folder,
        servers.minio(Path(folder)) as store,
        proxy.serving(upstream=store.port, delay=DELAY) as server,
    ):
        for path in sorted(path for path in dataset.rglob("*") if path.is_file()):
            key = urllib.parse.quote(str(path.relative_to(dataset)))
            servers.ask_s3(
                store.port, "PUT", f"{URL.removeprefix('s3:/')}/{key}", path.read_bytes()
            )
        os.environ[OPTIONS_VARIABLE] = json.dumps(store.via(server.port).options)
        yield server


def options() -> dict[str, str]:
    return dict(json.loads(os.environ[OPTIONS_VARIABLE]))


def open_table(package: Any, job: Any) -> Callable[[], Any]:
    return lambda: package.DeltaTable(URL, storage_options=options()).file_uris()


def scan(package: Any, job: Any, equal: tuple[str, int]) -> Callable[[], Any]:
    import pyarrow.dataset
    import pyarrow.parquet  # noqa: F401 (deltalake would import them inside the time)

    filters = [(equal[0], "=", equal[1])]
    return lambda: package.DeltaTable(URL, storage_options=options()).to_pyarrow_table(
        filters=filters
    )


def scan_cached(job: Any, equal: tuple[str, int], command: Path, state: str) -> Callable[[], Any]:
    """The cache is "off", "cold", warm on "disk" from another process, or warm in "memory"."""
    import lochan

    _ = lochan.DeltaTable  # imported on first use
    os.environ["LOCHAN_CACHE_DIR"] = "" if state == "off" else str(job.target.parent / "cache")
    work = scan(lochan, job, equal)
    if state == "disk":
        flags = [f"--storage-option={key}={value}" for key, value in options().items()]
        query = f"CACHE SELECT * FROM delta.`{URL}`"
        subprocess.run([command, "sql", "--quiet", *flags, query], check=True)
    for _ in range(3 if state == "memory" else 0):  # what a large scan decodes starts on the disk
        work()
    return work


def scan_deltalake_sql(job: Any, equal: tuple[str, int]) -> Callable[[], Any]:
    from deltalake import DeltaTable, QueryBuilder

    def work() -> Any:
        tables = QueryBuilder().register("t", DeltaTable(URL, storage_options=options()))
        return tables.execute(f"SELECT * FROM t WHERE {equal[0]} = {equal[1]}").read_all()

    return work


def scan_polars(job: Any, equal: tuple[str, int]) -> Callable[[], Any]:
    import deltalake  # noqa: F401 (Polars would import these inside the time)
    import polars as pl
    import pyarrow  # noqa: F401

    condition = pl.col(equal[0]) == equal[1]
    return lambda: pl.scan_delta(URL, storage_options=options()).filter(condition).collect()
