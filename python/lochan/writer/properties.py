"""`lochan.properties`, where `deltalake` has it."""

from lochan.properties import (
    BloomFilterProperties,
    ColumnProperties,
    Compression,
    Encoding,
    WriterProperties,
)

__all__ = [
    "BloomFilterProperties",
    "ColumnProperties",
    "Compression",
    "Encoding",
    "WriterProperties",
]
