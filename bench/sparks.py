"""Delta-Spark and Sail, which both run Spark SQL through a SparkSession, as peers.

Starting a session is outside the time. So is a first run of the same work by Delta-Spark, which
lets the JVM compile it.
"""

from __future__ import annotations

import os
import runpy
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import queries

PEERS = Path(__file__).resolve().parents[1] / "tests" / "peers"
# They must outlive the work. The worker adds a JVM's CPU time and memory to its own.
servers: list[Any] = []
jvms: list[int] = []


def delta_spark_settings(cores: int) -> dict[str, str]:
    """With Spark's own defaults for its compilers, which the tests do without."""
    return runpy.run_path(str(PEERS / "delta_spark.py"))["delta_settings"]() | {
        "spark.driver.extraJavaOptions": "",
        "spark.executor.extraJavaOptions": "",
        "spark.sql.codegen.wholeStage": "true",
        "spark.sql.shuffle.partitions": str(cores),
        "spark.databricks.delta.snapshotPartitions": str(cores),
    }


def start_delta_spark() -> Any:
    cores = len(os.sched_getaffinity(0))
    servers.append(folder := tempfile.TemporaryDirectory())
    settings = delta_spark_settings(cores) | {"spark.driver.memory": "6g"}
    start = runpy.run_path(str(PEERS / "delta_spark.py"))["start"]
    spark = start(Path(folder.name), f"local[{cores}]", settings)
    jvms.append(spark.sparkContext._gateway.proc.pid)
    return spark


def start_sail() -> Any:
    from pysail.spark import SparkConnectServer
    from pyspark.sql import SparkSession

    os.environ["RUST_LOG"] = "error"
    servers.append(server := SparkConnectServer(ip="127.0.0.1"))
    server.start(background=True)
    builder = SparkSession.builder.config("spark.sql.session.timeZone", "UTC")
    spark = builder.remote(f"sc://127.0.0.1:{server.listening_address[1]}").getOrCreate()
    spark.sql("SELECT 1").collect()
    return spark


SESSIONS = {"sail": start_sail, "delta-spark": start_delta_spark}


def runner(engine: str, folder: Path) -> queries.Runner:
    spark = SESSIONS[engine]()
    for table in queries.tables(folder):
        spark.read.format("delta").load(str(table)).createOrReplaceTempView(table.name)
    return lambda text: spark.sql(text).toArrow()


def query(engine: str, name: str, job: Any) -> Callable[[], Any]:
    work = queries.timed(name, lambda folder: runner(engine, folder), job)
    if jvms:
        work()
    return work


def change(engine: str, statement: str, upserts: Callable[[Any], Any], job: Any) -> Any:
    """`statement` calls the table {} and the source of a MERGE s."""
    spark = SESSIONS[engine]()
    if statement.startswith("MERGE"):
        spark.createDataFrame(upserts(job)).createOrReplaceTempView("s")

    def run(table: Path) -> None:
        spark.sql(statement.format(f"delta.`{table}`")).collect()

    if jvms:
        run(shutil.copytree(job.target, rehearsal := job.target.with_name("rehearsal")))
        shutil.rmtree(rehearsal)
        os.sync()
    return lambda: run(job.target)
