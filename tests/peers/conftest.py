"""One Spark session for the whole run, beside the fixtures of tests/python."""

import runpy
from pathlib import Path

import pytest

import delta_spark

cli = runpy.run_path(str(Path(__file__).parents[1] / "python" / "conftest.py"))["cli"]


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    session = delta_spark.start(tmp_path_factory.mktemp("spark"))
    yield session
    session.stop()


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """A process has one JVM, so the tests that use this, test_cluster_*.py, run by themselves."""
    session = delta_spark.start_cluster(tmp_path_factory.mktemp("cluster"))
    yield session
    session.stop()
