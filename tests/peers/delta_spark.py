"""Spark with Delta Lake. Run this file once to fetch the jars; sessions then need no network."""

import os
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

JARS = Path(sys.prefix) / "share" / f"delta-spark-{version('delta-spark')}"
# The session is too short for the optimizing compiler to pay.
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=128m -XX:+UseSerialGC"


def fetch_jars():
    """From Maven Central, by the Ivy that Spark ships."""
    (ivy,) = (Path(pyspark.__file__).parent / "jars").glob("ivy-*.jar")
    spark_series = ".".join(version("pyspark").split(".")[:2])
    artifacts = (f"delta-spark_{spark_series}_2.13", "delta-storage")
    with tempfile.TemporaryDirectory() as cache:
        for artifact in artifacts:
            command = ["java", "-jar", ivy, "-error", "-cache", cache, "-notransitive"]
            command += ["-dependency", "io.delta", artifact, version("delta-spark")]
            command += ["-confs", "master", "-retrieve", f"{JARS}/[artifact].[ext]"]
            subprocess.run(command, check=True)


def delta_settings():
    jars = os.pathsep.join(sorted(map(str, JARS.glob("*.jar"))))
    assert jars, f"no jars in {JARS}; run {__file__}"
    return {
        "spark.driver.extraClassPath": jars,
        "spark.executor.extraClassPath": jars,
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    }


def start_cluster(folder, more=None, megabytes=1024):
    """Two executor processes of one core each, without Delta's jars unless `more` adds them."""
    os.environ.update(SPARK_HOME=str(Path(pyspark.__file__).parent), SPARK_SCALA_VERSION="2.13")
    settings = {
        "spark.executor.memory": f"{megabytes}m",
        "spark.executor.extraJavaOptions": QUICK_JVM,
        "spark.executorEnv.PYTHONPATH": os.environ["PYTHONPATH"],
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
        "spark.sql.shuffle.partitions": "2",
    }
    return start(folder, f"local-cluster[2,1,{megabytes}]", settings | (more or {}))


def start(folder, master="local[2]", more=None):
    """A small session on loopback, which keeps its own files in `folder`."""
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.extraJavaOptions": QUICK_JVM,
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(folder),
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.codegen.wholeStage": "false",
        "spark.databricks.delta.snapshotPartitions": "1",
    }
    settings |= delta_settings() if more is None else more
    session = SparkSession.builder.master(master).config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("ERROR")
    return session


if __name__ == "__main__":
    fetch_jars()
