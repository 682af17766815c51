"""Delta Lake tables and Spark SQL, with no JVM.

The package has the API of `deltalake`; `sql` and `connect` add SQL, and `lochan.tables` has
Delta-Spark's builders. Each part is imported when it is first used.
"""

TYPE_CHECKING = False  # type checkers take it for true, and importing `typing` takes time
if TYPE_CHECKING:
    from lochan import exceptions
    from lochan._native import VERSION as __version__
    from lochan._options import options
    from lochan.alter import TableFeatures
    from lochan.connection import Connection, connect, sql
    from lochan.pipeline import Pipeline
    from lochan.properties import BloomFilterProperties, ColumnProperties, WriterProperties
    from lochan.query import QueryBuilder
    from lochan.result import Result
    from lochan.schema import DataType, Field, Schema
    from lochan.streaming import for_each_batch, read_stream
    from lochan.table import DeltaTable, Metadata
    from lochan.transaction import CommitProperties, PostCommitHookProperties, Transaction
    from lochan.writer import convert_to_deltalake, load, write_deltalake

__all__ = [
    "BloomFilterProperties",
    "ColumnProperties",
    "CommitProperties",
    "Connection",
    "DataType",
    "DeltaTable",
    "Field",
    "Metadata",
    "Pipeline",
    "PostCommitHookProperties",
    "QueryBuilder",
    "Result",
    "Schema",
    "TableFeatures",
    "Transaction",
    "WriterProperties",
    "__version__",
    "connect",
    "convert_to_deltalake",
    "exceptions",
    "for_each_batch",
    "init_tracing",
    "load",
    "options",
    "read_stream",
    "rust_core_version",
    "sql",
    "write_deltalake",
]

# Each public module, and `_options`, with the names that come from it.
_MODULES = {
    "_options": "options",
    "alter": "TableFeatures",
    "connection": "Connection connect sql",
    "exceptions": "",
    "fs": "",
    "pipeline": "Pipeline",
    "properties": "BloomFilterProperties ColumnProperties WriterProperties",
    "query": "QueryBuilder",
    "result": "Result",
    "schema": "DataType Field Schema",
    "spark": "",
    "streaming": "for_each_batch read_stream",
    "table": "DeltaTable Metadata",
    "tables": "",
    "transaction": "CommitProperties PostCommitHookProperties Transaction",
    "warnings": "",
    "writer": "convert_to_deltalake load write_deltalake",
}


def rust_core_version() -> str:
    """The version of the library behind the package, under the name that `deltalake` has."""
    from lochan._native import VERSION

    return VERSION


def init_tracing(endpoint: str | None = None) -> None:
    """Not supported: lochan sends no traces."""
    from lochan.exceptions import NotSupportedError

    raise NotSupportedError("init_tracing is not supported: lochan sends no traces")


def _find(name: str) -> object:
    from importlib import import_module

    if name == "__version__":
        return rust_core_version()
    for module, names in _MODULES.items():
        if name == module:
            return import_module(f"lochan.{module}")
        if name in names.split():
            globals()[name] = getattr(import_module(f"lochan.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'lochan' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


if not TYPE_CHECKING:  # or a misspelt name would pass the type checker
    __getattr__ = _find
