"""The examples of the manual that use a Spark cluster, with a folder in place of their bucket."""

import runpy
from pathlib import Path

import pytest

import lochan

manual = runpy.run_path(str(Path(__file__).parents[1] / "python" / "manual.py"))


@pytest.mark.parametrize("page", manual["pages_with"]("cluster"))
def test_the_examples_run(cluster, tmp_path, page):
    lochan.sql(
        f"CREATE TABLE delta.`{tmp_path}/orders` AS SELECT 1 AS id, DATE '2026-01-05' AS day"
    )
    names = {"lochan": lochan, "spark": cluster}
    try:
        for block in manual["blocks_of"](page):
            if "cluster" in block.words:
                code = block.text.replace("s3://lake", str(tmp_path))
                exec(code.replace('"progress"', f'"{tmp_path}/progress"'), names)
        for query in cluster.streams.active:
            query.processAllAvailable()
    finally:
        for query in cluster.streams.active:
            query.stop()
    for log in tmp_path.glob("*/_delta_log"):
        assert lochan.DeltaTable(log.parent).count() == 1
