"""Each server starts when a test first needs it, and stops when the run ends."""

import runpy
import uuid
from pathlib import Path

import pytest

import servers

shared = runpy.run_path(str(Path(__file__).parents[1] / "python" / "conftest.py"))
cli = shared["cli"]


def server_fixture(start):
    @pytest.fixture(scope="session")
    def fixture(tmp_path_factory):
        with start(tmp_path_factory.mktemp(start.__name__)) as store:
            yield store

    return fixture


s3 = server_fixture(servers.minio)
azure = server_fixture(servers.azurite)
gcs = server_fixture(servers.fake_gcs)
hdfs = server_fixture(servers.hadoop)


@pytest.fixture(params=["s3", "azure", "gcs", "hdfs"])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def name():
    """A folder that no other test uses."""
    return uuid.uuid4().hex


@pytest.fixture
def build_folder():
    return shared["COMMAND"].parent
