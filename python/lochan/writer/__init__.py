"""Writing to a Delta table."""

from lochan.properties import BloomFilterProperties, ColumnProperties, WriterProperties
from lochan.writer.convert_to import convert_to_deltalake
from lochan.writer.loading import load
from lochan.writer.writer import write_deltalake

__all__ = [
    "BloomFilterProperties",
    "ColumnProperties",
    "WriterProperties",
    "convert_to_deltalake",
    "load",
    "write_deltalake",
]
