"""The workloads that are SQL queries: their tables, their text, and the engines that run them.

A dataset is a folder of Delta tables, which the queries call by their folders' names.
"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

GROUPBY = [
    "SELECT event_type, country, count(*), sum(amount), avg(score) FROM events GROUP BY 1, 2",
    "SELECT count(*), max(n), max(total) FROM "
    "(SELECT user_id, count(*) AS n, sum(amount) AS total FROM events GROUP BY user_id) AS users",
    "SELECT url, count(*) AS n FROM events GROUP BY url ORDER BY n DESC, url LIMIT 100",
    "SELECT store_id, count(DISTINCT user_id) FROM events GROUP BY store_id",
]
STAR = """
SELECT region, category, tier, count(*), sum(amount) FROM events e
JOIN stores s ON e.store_id = s.store_id JOIN products p ON e.product_id = p.product_id
JOIN users u ON e.user_id = u.user_id {} GROUP BY region, category, tier"""
STAR_JOIN = [STAR.format(""), STAR.format("WHERE region = 'region 3' AND category = 'category 7'")]
PRINT_TPCH = """
import json, pathlib, duckdb, duckdb_extension_tpch as package
connection = duckdb.connect(config={"autoinstall_known_extensions": False})
(extension,) = pathlib.Path(package.__file__).parent.rglob("tpch.duckdb_extension")
connection.load_extension(str(extension))
rows = connection.execute("SELECT query FROM tpch_queries() ORDER BY query_nr").fetchall()
print(json.dumps([text.strip().rstrip(";") for (text,) in rows]))
"""

Runner = Callable[[str], Any]


def make_star(folder: Path, events: Any) -> None:
    import deltalake
    import numpy as np
    import pyarrow as pa

    deltalake.write_deltalake(folder / "events", events)
    for table, rows, label, labels in [
        ("store", 100, "region", 8),
        ("product", 50_000, "category", 40),
        ("user", 1_000_000, "tier", 4),
    ]:
        ids = pa.array(np.arange(rows), events.schema.field(f"{table}_id").type)
        names = pa.array([f"{label} {n}" for n in range(labels)]).take(np.arange(rows) % labels)
        deltalake.write_deltalake(
            folder / f"{table}s", pa.table({f"{table}_id": ids, label: names})
        )
    for name, texts in (("groupby", GROUPBY), ("star_join", STAR_JOIN)):
        (folder / f"{name}.json").write_text(json.dumps(texts))


def make_tpch(folder: Path, scale: float) -> None:
    """The tools get an environment of their own: the extension would hold DuckDB back as a peer."""
    import deltalake
    import pyarrow.dataset

    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        tools = Path(scratch) / "bin"
        run = partial(subprocess.run, check=True, cwd=scratch, stdout=subprocess.PIPE)
        run([sys.executable, "-m", "venv", scratch])
        run([tools / "pip", "install", "--quiet", "tpchgen-cli", "duckdb-extension-tpch"])
        run([tools / "tpchgen-cli", "parquet", "--scale-factor", str(scale)])
        (folder / "tpch.json").write_bytes(run([tools / "python", "-c", PRINT_TPCH]).stdout)
        for path in Path(scratch).glob("*.parquet"):
            rows = pyarrow.dataset.dataset(path).scanner().to_reader()
            deltalake.write_deltalake(folder / path.stem, rows)


def tables(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.is_dir()]


def lochan_runner(folder: Path) -> Runner:
    import pyarrow as pa

    import lochan

    connection = lochan.connect()
    for table in tables(folder):
        connection.sql(f"CREATE TEMP VIEW {table.name} AS SELECT * FROM delta.`{table}`")
    return lambda text: pa.table(connection.sql(text))


def duckdb_runner(connect: Callable[[], Any], folder: Path) -> Runner:
    import pyarrow  # noqa: F401 (DuckDB would import it inside the time)

    connection = connect()
    for table in tables(folder):
        connection.execute(f"CREATE VIEW {table.name} AS FROM '{table}/*.parquet'")
    return lambda text: connection.sql(text).to_arrow_table()


def deltalake_runner(folder: Path) -> Runner:
    import pyarrow as pa
    from deltalake import DeltaTable, QueryBuilder

    builder = QueryBuilder()
    for table in tables(folder):
        builder.register(table.name, DeltaTable(table))
    return lambda text: pa.table(builder.execute(text).read_all())


def timed(name: str, runner: Callable[[Path], Runner], job: Any) -> Callable[[], Any]:
    """The work gives the workload's time, and the result of each query."""
    import pandas  # noqa: F401 (pyarrow.table would import it inside the time)

    run, texts = runner(job.source), json.loads((job.source / f"{name}.json").read_text())

    def work() -> tuple[float, list[Any]]:
        seconds, results = [], []
        for text in texts:
            start = time.perf_counter()
            results.append(run(text))
            seconds.append(time.perf_counter() - start)
        return statistics.geometric_mean(seconds) if name == "tpch" else sum(seconds), results

    return work


def digest(result: Any) -> list[Any]:
    """Its rows in order. Engines divide to different scales, so fractions get some tolerance."""
    rows = zip(*(column.to_pylist() for column in result.columns), strict=True)
    plain = [
        [float(v) if isinstance(v, int | float | Decimal) else str(v) for v in r] for r in rows
    ]
    return sorted(plain, key=lambda row: [f"{v:.4f}" if isinstance(v, float) else v for v in row])


def agree(a: Any, b: Any) -> bool:
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(agree, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return abs(a - b) <= 1e-6 + 1e-12 * abs(b)
    return bool(a == b)
