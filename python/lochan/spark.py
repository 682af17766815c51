"""A data source for PySpark 4.1 or later, `format("lochan")`. docs/spark.md has its options.

Spark makes each of these objects in one process and unpickles it in others, so they hold plain
values only. Credentials are in the registered class, never in the options, which Spark shows.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pyspark.sql.datasource import DataSource

from lochan import _checks
from lochan._spark_io import Access, Options
from lochan._spark_read import PushingReader, Reader, StreamReader, columns_of
from lochan._spark_write import StreamWriter, Writer

if TYPE_CHECKING:
    from pyspark.sql import SparkSession
    from pyspark.sql.types import StructType

__all__ = ["register"]


def register(
    spark: SparkSession,
    *,
    storage_options: Mapping[str, str] | None = None,
    warehouse: str | os.PathLike[str] | None = None,
) -> None:
    """Adds `format("lochan")` to a session. Call it again to change what it was given.

    Args:
        storage_options: For every table. Without them each process uses its own environment.
        warehouse: Where the option `table` finds names. Default: `$LOCHAN_WAREHOUSE`, else
            `./lochan-warehouse`.
    """
    folder = warehouse or os.environ.get("LOCHAN_WAREHOUSE") or "lochan-warehouse"
    folder = _checks.location("warehouse", folder)
    try:
        slots = spark.sparkContext.defaultParallelism
    except (AttributeError, NotImplementedError):  # Spark Connect
        slots = 1
    access = Access(
        _checks.pairs("storage_options", storage_options),
        folder if "://" in folder else os.path.abspath(folder),
        spark.conf.get("spark.sql.session.timeZone") or "UTC",
        slots,
    )

    class Registered(_Source):  # a local class is pickled with what it holds
        _access = access

    spark.dataSource.register(Registered)


class _Source(DataSource):
    _access: Access
    _version: int | None = None  # that whose schema Spark was given

    @classmethod
    def name(cls) -> str:
        return "lochan"

    def _options(self) -> Options:
        return Options(self.options, self._access)

    def schema(self) -> str:
        columns, self._version = columns_of(self._options())
        return columns

    def reader(self, schema: StructType) -> Reader:
        options = self._options()
        kind = PushingReader if options.flag("pushFilters") else Reader
        return kind(options, schema, self._version)

    def streamReader(self, schema: StructType) -> Any:
        return StreamReader(self._options(), schema)

    def writer(self, schema: StructType, overwrite: bool) -> Writer:
        return Writer(self._options(), schema, overwrite)

    def streamWriter(self, schema: StructType, overwrite: bool) -> StreamWriter:
        return StreamWriter(self._options(), schema, overwrite)
