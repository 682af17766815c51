"""The examples of the manual that need a JVM."""

import runpy
from pathlib import Path

import pyspark
import pytest

manual = runpy.run_path(str(Path(__file__).parents[1] / "python" / "manual.py"))


@pytest.mark.parametrize("page", manual["pages_with"]("peers"))
def test_the_examples_run(cli, page):
    jars = Path(pyspark.__file__).parent / "jars"
    manual["run_page"](cli, page, "peers", {"SPARK_JARS": str(jars)})
