"""How Parquet files are written."""

from __future__ import annotations

from enum import Enum
from typing import Any, Literal

from lochan import _checks, _native
from lochan.exceptions import InvalidArgumentError

_STATISTICS = (None, "PAGE", "CHUNK", "NONE")  # in the order of lochan_statistics
_CHOICES = {None: 0, True: 1, False: 2}  # lochan_choice


def _choice(name: str, value: object) -> int:
    return _CHOICES[None if value is None else _checks.flag(name, value)]


def _word(name: str, value: object, words: Any) -> str:
    text = value.value if isinstance(value, Enum) else value
    return _checks.choice(name, _checks.text(name, text).upper(), words)


class _Record:
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(self) == vars(other)

    def __repr__(self) -> str:
        members = ", ".join(f"{name}={value}" for name, value in vars(self).items())
        return f"{type(self).__name__}({members})"


class Compression(Enum):
    """Parquet's codecs. Spark needs an add-on to read BROTLI."""

    UNCOMPRESSED = "UNCOMPRESSED"
    SNAPPY = "SNAPPY"
    GZIP = "GZIP"
    BROTLI = "BROTLI"
    LZ4 = "LZ4"
    ZSTD = "ZSTD"
    LZ4_RAW = "LZ4_RAW"

    @classmethod
    def from_str(cls, value: str) -> Compression:
        """By name, in any letter case."""
        return cls(_word("compression", value, cls.__members__))

    def get_level_range(self) -> tuple[int, int]:
        """The lowest and the highest level. A codec without levels raises KeyError."""
        return {"GZIP": (1, 10), "BROTLI": (1, 11), "ZSTD": (1, 22)}[self.value]

    def get_default_level(self) -> int:
        """The level that is used when none is given."""
        return {"GZIP": 4, "BROTLI": 1, "ZSTD": 1}[self.value]

    def check_valid_level(self, level: int) -> bool:
        """Raises ValueError for a level that the codec does not have."""
        has_levels = self.value in ("GZIP", "BROTLI", "ZSTD")
        lowest, highest = self.get_level_range() if has_levels else (1, 0)
        if not lowest <= level <= highest:
            raise InvalidArgumentError(
                f"compression_level {level} is not one that {self.value} has"
            )
        return True


class Encoding(Enum):
    """Parquet's encodings. Each but PLAIN is for some types only."""

    PLAIN = "PLAIN"
    RLE = "RLE"
    DELTA_BINARY_PACKED = "DELTA_BINARY_PACKED"
    DELTA_LENGTH_BYTE_ARRAY = "DELTA_LENGTH_BYTE_ARRAY"
    DELTA_BYTE_ARRAY = "DELTA_BYTE_ARRAY"
    BYTE_STREAM_SPLIT = "BYTE_STREAM_SPLIT"

    @classmethod
    def from_str(cls, value: str) -> Encoding:
        """By name, in any letter case."""
        return cls(_word("encoding", value, cls.__members__))


class BloomFilterProperties(_Record):
    """Whether a column gets bloom filters.

    Args:
        fpp: The share of false positives to size them for. Default: 0.01.
        ndv: The distinct values to size them for. Default: those that are written.
    """

    def __init__(
        self,
        set_bloom_filter_enabled: bool | None,
        fpp: float | None = None,
        ndv: int | None = None,
    ) -> None:
        self.set_bloom_filter_enabled, self.fpp, self.ndv = set_bloom_filter_enabled, fpp, ndv
        self._settings()

    def _settings(self) -> tuple[int, float, int]:
        if self.fpp is not None and not isinstance(self.fpp, (int, float)):
            raise _checks.wrong_type("fpp", "a float", self.fpp)
        if self.fpp is not None and not 0 < self.fpp < 1:
            raise InvalidArgumentError(f"fpp must be between 0 and 1, not {self.fpp}")
        is_on = self.set_bloom_filter_enabled
        if is_on is None and (self.fpp or self.ndv):
            is_on = True
        choice = _choice("set_bloom_filter_enabled", is_on)
        return choice, self.fpp or 0.0, _checks.count_or_default("ndv", self.ndv)


class ColumnProperties(_Record):
    """How one column is written.

    Args:
        dictionary_enabled: Whether it may have a dictionary, which it gets where that is smaller.
        statistics_enabled: Whether Parquet has its bounds for each "PAGE" (the default), only for
            each "CHUNK", or "NONE". The table's log has them either way.
        encoding: One of `Encoding` that suits its type, in place of a dictionary.
    """

    def __init__(
        self,
        dictionary_enabled: bool | None = None,
        statistics_enabled: Literal["NONE", "CHUNK", "PAGE"] | None = None,
        bloom_filter_properties: BloomFilterProperties | None = None,
        encoding: str | None = None,
    ) -> None:
        self.dictionary_enabled, self.statistics_enabled = dictionary_enabled, statistics_enabled
        self.bloom_filter_properties, self.encoding = bloom_filter_properties, encoding
        self._settings(None)

    def _settings(self, name: str | None) -> _native.ColumnOptions:
        dictionary, level = self.dictionary_enabled, self.statistics_enabled
        if self.encoding is not None:
            if dictionary:
                raise InvalidArgumentError(
                    "dictionary_enabled=True and encoding exclude each other"
                )
            Encoding.from_str(self.encoding)
            dictionary = False
        word = level and _word("statistics_enabled", level, _STATISTICS[1:])
        bloom = self.bloom_filter_properties or BloomFilterProperties(None)
        return (
            name,
            _choice("dictionary_enabled", dictionary),
            _STATISTICS.index(word),
            *_checks.instance("bloom_filter_properties", bloom, BloomFilterProperties)._settings(),
        )


class WriterProperties(_Record):
    """How the files of one change are made.

    Args:
        data_page_size_limit: The most bytes in a page, before compression.
        dictionary_page_size_limit: A column that would need a larger dictionary gets none.
        data_page_row_count_limit: The most rows in a page.
        write_batch_size: The most rows by which a page may pass those limits. It never does.
        max_row_group_size: The most rows in a row group.
        compression: "SNAPPY", "ZSTD", "GZIP", "BROTLI", "LZ4_RAW" (or "LZ4") or "UNCOMPRESSED".
            Default: the table's property, else "SNAPPY".
        compression_level: From 1 to 22 for "ZSTD", to 11 for "BROTLI", and to 10 for "GZIP".
        statistics_truncate_length: The most bytes in a string's bound in a Parquet file.
        default_column_properties: For what `column_properties` leaves open.
        column_properties: By column name.
    """

    def __init__(
        self,
        data_page_size_limit: int | None = None,
        dictionary_page_size_limit: int | None = None,
        data_page_row_count_limit: int | None = None,
        write_batch_size: int | None = None,
        max_row_group_size: int | None = None,
        compression: str | None = None,
        compression_level: int | None = None,
        statistics_truncate_length: int | None = None,
        default_column_properties: ColumnProperties | None = None,
        column_properties: dict[str, ColumnProperties] | None = None,
    ) -> None:
        self.data_page_size_limit = data_page_size_limit
        self.dictionary_page_size_limit = dictionary_page_size_limit
        self.data_page_row_count_limit = data_page_row_count_limit
        self.write_batch_size = write_batch_size
        self.max_row_group_size = max_row_group_size
        self.compression = compression
        self.compression_level = compression_level
        self.statistics_truncate_length = statistics_truncate_length
        self.default_column_properties = default_column_properties
        self.column_properties = column_properties
        self._options()

    def _count(self, name: str) -> int:
        return _checks.count_or_default(name, getattr(self, name))

    def _options(self) -> _native.Write:
        codec = None if self.compression is None else Compression.from_str(self.compression).value
        level = self._count("compression_level")
        if level and codec is None:
            raise InvalidArgumentError("compression_level needs compression")
        if level:
            Compression(codec).check_valid_level(level)
        self._count("write_batch_size")
        columns: list[tuple[str | None, Any]] = [
            *_checks.items("column_properties", self.column_properties)
        ]
        if self.default_column_properties is not None:
            columns.insert(0, (None, self.default_column_properties))
        return {
            "compression": codec,
            "compression_level": level,
            "row_group_rows": self._count("max_row_group_size"),
            "page_rows": self._count("data_page_row_count_limit"),
            "page_bytes": self._count("data_page_size_limit"),
            "dictionary_bytes": self._count("dictionary_page_size_limit"),
            "bound_bytes": self._count("statistics_truncate_length"),
            "columns": tuple(
                _checks.instance("each column's properties", given, ColumnProperties)._settings(
                    name
                )
                for name, given in columns
            ),
            "encodings": tuple(
                (name, Encoding.from_str(given.encoding).value)
                for name, given in columns
                if given.encoding is not None
            ),
        }
