"""The peer of pipelines.py: three streams in Spark, run once to warm up and once timed.

Usage: pipelines_spark.py FILES FOLDER SCHEMA SILVER_QUERY GOLD_QUERY
"""

from __future__ import annotations

import os
import runpy
import sys
import time
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

PEERS = Path(__file__).resolve().parents[1] / "tests" / "peers"


def start(folder: Path) -> Any:
    jars = runpy.run_path(str(PEERS / "delta_spark.py"))["JARS"].glob("*.jar")
    cores = len(os.sched_getaffinity(0))
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1")
    settings: dict[str, Any] = {
        "spark.driver.extraClassPath": os.pathsep.join(map(str, jars)),
        "spark.driver.memory": "3g",
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.sql.warehouse.dir": str(folder / "spark"),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": cores,
        "spark.databricks.delta.snapshotPartitions": cores,
    }
    return SparkSession.builder.master(f"local[{cores}]").config(map=settings).getOrCreate()


def run(spark: Any, files: str, folder: Path, schema: str, silver: str, gold: str) -> None:
    def drain(rows: Any, name: str, mode: str) -> str:
        writer = rows.writeStream.format("delta").outputMode(mode).trigger(availableNow=True)
        writer.option("checkpointLocation", str(folder / f"{name}-progress"))
        writer.start(str(folder / name)).awaitTermination()
        spark.readStream.format("delta").load(str(folder / name)).createOrReplaceTempView(name)
        return name

    source = drain(spark.readStream.schema(schema).json(files), "bronze", "append")
    source = drain(spark.sql(silver.format(source)), "silver", "append")
    drain(spark.sql(gold.format(source)), "gold", "complete")


def main() -> None:
    files, folder, *texts = sys.argv[1:]
    spark = start(Path(folder))
    run(spark, files, Path(folder) / "warm", *texts)
    began = time.perf_counter()
    run(spark, files, Path(folder) / "timed", *texts)
    print(time.perf_counter() - began)
    spark.stop()


if __name__ == "__main__":
    main()
