"""The examples of the manual that need an object store."""

import runpy
from pathlib import Path

import pytest

import servers

manual = runpy.run_path(str(Path(__file__).parents[1] / "python" / "manual.py"))


@pytest.mark.parametrize("page", manual["pages_with"]("services"))
def test_the_examples_run(cli, s3, azure, name, page):
    environment = s3.options | {key.upper(): value for key, value in azure.options.items()}
    replace = {
        "://lake/": f"://lake/{name}/",
        "localhost:9000": f"127.0.0.1:{s3.port}",
        "my-key-id": servers.S3_KEY_ID,
        "my-secret": servers.S3_SECRET,
        "acme": servers.AZURE_ACCOUNT,
    }
    manual["run_page"](cli, page, "services", environment, replace)
