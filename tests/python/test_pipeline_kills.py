"""Exactly once, whoever dies when. $LOCHAN_KILLS sets how many runners are killed in each test."""

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from pipeline_support import Lake, survive_kills


@pytest.mark.parametrize("runners", [1, 2])
def test_files(cli, runners):
    lake = Lake(cli)
    source = """STREAM read_files('$IN', format => 'json', maxFilesPerTrigger => 3,
        schema => 'id BIGINT, k BIGINT, v BIGINT')"""
    survive_kills(lake, source, lake.land, runners)


@pytest.mark.parametrize("runners", [1, 2])
def test_a_delta_table(cli, runners):
    def produce(records):
        write_deltalake(cli.folder / "in", pa.Table.from_pylist(records), mode="append")

    survive_kills(Lake(cli), "STREAM delta.`$IN` WITH (maxFilesPerTrigger = 3)", produce, runners)
