"""The schema of a Delta table, and its types."""

from __future__ import annotations

import json as _json
import re
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any, TypeAlias, TypeVar, cast

from lochan import _arrow, _checks, _display
from lochan._quoting import quote
from lochan.exceptions import InvalidArgumentError

__all__ = ["ArrayType", "DataType", "Field", "MapType", "PrimitiveType", "Schema", "StructType"]

_Method = TypeVar("_Method", bound=Callable[..., Any])
_Node = TypeVar("_Node", bound="_SchemaNode")

# Each type's Arrow format and its name in SQL.
_PRIMITIVES = {
    "void": ("n", "VOID"),
    "boolean": ("b", "BOOLEAN"),
    "byte": ("c", "TINYINT"),
    "short": ("s", "SMALLINT"),
    "integer": ("i", "INT"),
    "long": ("l", "BIGINT"),
    "float": ("f", "FLOAT"),
    "double": ("g", "DOUBLE"),
    "date": ("tdD", "DATE"),
    "timestamp": ("tsu:UTC", "TIMESTAMP"),
    "timestamp_ntz": ("tsu:", "TIMESTAMP_NTZ"),
    "string": ("u", "STRING"),
    "binary": ("z", "BINARY"),
    "variant": ("+s", "VARIANT"),
}
_BY_FORMAT = {
    **{arrow: name for name, (arrow, _) in _PRIMITIVES.items()},
    **{"C": "byte", "S": "short", "I": "integer", "L": "long", "e": "float", "tdm": "date"},
    **{"U": "string", "vu": "string", "Z": "binary", "vz": "binary", "w": "binary"},
}
_EXTENSION, _EXTENSION_NAME = "ARROW:extension:", "ARROW:extension:name"
_VARIANT_MARK = _EXTENSION_NAME.encode(), b"arrow.parquet.variant"
# Another writer may have left these, but they need a fixed size, which no type of a table has.
_FIXED_SIZE_MARKS = "arrow.uuid", "arrow.fixed_shape_tensor", "arrow.variable_shape_tensor"
# Arrow's metadata is all text, but other engines need these as numbers and booleans.
_JSON_KEYS = "delta.identity.", "delta.columnMapping.id"


def _or_json(method: _Method) -> _Method:
    """Lets the text be passed as `json` too."""

    @wraps(method)
    def call(cls: Any, *args: Any, **keywords: Any) -> Any:
        given = [keywords.pop("json")] if "json" in keywords else []
        return method(cls, *args, *given, **keywords)

    return cast(_Method, call)


class _SchemaNode:
    def to_json(self) -> str:
        """As in Delta's log."""
        return _json.dumps(self._describe(), separators=(",", ":"), ensure_ascii=False)

    @classmethod
    @_or_json
    def from_json(cls: type[_Node], type_json: str) -> _Node:
        """The reverse of `to_json`."""
        return cls._parse(type_json)

    @classmethod
    def _parse(cls: type[_Node], json: str) -> _Node:
        try:
            node = cls._build(_json.loads(json))
        except (KeyError, TypeError, _json.JSONDecodeError):
            node = None
        if not isinstance(node, cls):
            raise InvalidArgumentError(f"json does not describe a {cls.__name__}: {json}")
        return node

    @classmethod
    def from_arrow(cls: type[_Node], data_type: _arrow.SchemaExportable) -> _Node:
        """The type that a table would store this Arrow type as."""
        node = _type_of(_arrow.Field.of("data_type", data_type))
        if not isinstance(node, cls):
            raise InvalidArgumentError(f"data_type is {node!r}, which is no {cls.__name__}")
        return node

    def to_arrow(self) -> Any:
        """The same in Arrow: pyarrow's object, if that is installed."""
        return _arrow.export_field(self._arrow(large=False)).type

    def __arrow_c_schema__(self) -> object:
        return self._arrow(large=False).__arrow_c_schema__()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _SchemaNode) and self._describe() == other._describe()

    @classmethod
    def _build(cls, described: Any) -> _SchemaNode:
        return _build_type(described)

    def _describe(self) -> Any:
        raise NotImplementedError

    def _arrow(self, large: bool) -> _arrow.Field:
        raise NotImplementedError

    def _sql(self) -> str:
        raise NotImplementedError


class PrimitiveType(_SchemaNode):
    """A type with no parts, by its name in the log: "long", "string", "decimal(10,2)"."""

    def __init__(self, data_type: str) -> None:
        self.type = _checks.text("data_type", data_type).replace(" ", "")
        if self.type not in _PRIMITIVES and not self._decimal():
            raise InvalidArgumentError(f"data_type is not a Delta type: {data_type!r}")

    def __repr__(self) -> str:
        return f'PrimitiveType("{self.type}")'

    def _decimal(self) -> tuple[int, int] | None:
        match = re.fullmatch(r"decimal\((\d+),(\d+)\)", self.type)
        if not match or not int(match[2]) <= int(match[1]) or not 1 <= int(match[1]) <= 38:
            return None
        return int(match[1]), int(match[2])

    def _describe(self) -> Any:
        return self.type

    def _arrow(self, large: bool) -> _arrow.Field:
        if self.type == "variant":
            parts = [Field(name, "binary", nullable=False) for name in ("metadata", "value")]
            return _arrow.Field(
                "+s", StructType(parts)._arrow(large).fields, metadata=[_VARIANT_MARK]
            )
        if decimal := self._decimal():
            return _arrow.Field("d:{},{}".format(*decimal))
        arrow = _PRIMITIVES[self.type][0]
        return _arrow.Field(arrow.upper() if large and arrow in ("u", "z") else arrow)

    def _sql(self) -> str:
        return self.type.upper() if self._decimal() else _PRIMITIVES[self.type][1]


class ArrayType(_SchemaNode):
    """A list of values of one type."""

    type = "array"

    def __init__(self, element_type: DataType | str, contains_null: bool = True) -> None:
        self.element_type = _as_type("element_type", element_type)
        self.contains_null = contains_null

    def __repr__(self) -> str:
        return f"ArrayType({self.element_type!r}, contains_null={self.contains_null})"

    def _describe(self) -> Any:
        element = self.element_type._describe()
        return {"type": "array", "elementType": element, "containsNull": self.contains_null}

    def _arrow(self, large: bool) -> _arrow.Field:
        element = Field("element", self.element_type, self.contains_null)._arrow(large)
        return _arrow.Field("+L" if large else "+l", [element])

    def _sql(self) -> str:
        return f"ARRAY<{self.element_type._sql()}>"


class MapType(_SchemaNode):
    """Values by key."""

    type = "map"

    def __init__(
        self, key_type: DataType | str, value_type: DataType | str, value_contains_null: bool = True
    ) -> None:
        self.key_type = _as_type("key_type", key_type)
        self.value_type = _as_type("value_type", value_type)
        self.value_contains_null = value_contains_null

    def __repr__(self) -> str:
        nulls = f"value_contains_null={self.value_contains_null}"
        return f"MapType({self.key_type!r}, {self.value_type!r}, {nulls})"

    def _describe(self) -> Any:
        return {
            "type": "map",
            "keyType": self.key_type._describe(),
            "valueType": self.value_type._describe(),
            "valueContainsNull": self.value_contains_null,
        }

    def _arrow(self, large: bool) -> _arrow.Field:
        key = Field("key", self.key_type, nullable=False)
        value = Field("value", self.value_type, self.value_contains_null)
        entries = Field("entries", StructType([key, value]), nullable=False)
        return _arrow.Field("+m", [entries._arrow(large)])

    def _sql(self) -> str:
        return f"MAP<{self.key_type._sql()}, {self.value_type._sql()}>"


class Field(_SchemaNode):
    """A column, or a member of a struct."""

    def __init__(
        self,
        name: str,
        type: DataType | str,
        nullable: bool = True,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.name = _checks.text("name", name)
        self.type = _as_type("type", type)
        self.nullable = _checks.flag("nullable", nullable)
        self.metadata = dict(_checks.items("metadata", metadata))

    def __repr__(self) -> str:
        metadata = f", metadata={self.metadata}" if self.metadata else ""
        return f"Field({self.name}, {self.type!r}, nullable={self.nullable}{metadata})"

    @classmethod
    @_or_json
    def from_json(cls, field_json: str) -> Field:
        """The reverse of `to_json`."""
        return cls._parse(field_json)

    @classmethod
    def from_arrow(cls, field: _arrow.SchemaExportable) -> Field:
        """The field that a table would store this Arrow field as."""
        return _field_of(_arrow.Field.of("field", field))

    def to_arrow(self) -> Any:
        """The same in Arrow: pyarrow's field, if that is installed."""
        return _arrow.export_field(self._arrow(large=False))

    @classmethod
    def _build(cls, described: Any) -> Field:
        kind = _build_type(described["type"])
        return cls(
            described["name"], kind, described.get("nullable", True), described.get("metadata")
        )

    def _describe(self) -> Any:
        return {
            "name": self.name,
            "type": self.type._describe(),
            "nullable": self.nullable,
            "metadata": self.metadata,
        }

    def _arrow(self, large: bool) -> _arrow.Field:
        mark = self.metadata.get(_EXTENSION_NAME)
        fits = mark not in _FIXED_SIZE_MARKS
        kind = self.type._arrow(large and not (mark and fits))  # an extension has one layout
        metadata = [
            (key.encode(), (value if isinstance(value, str) else _json.dumps(value)).encode())
            for key, value in self.metadata.items()
            if fits or key != _EXTENSION_NAME
        ]
        metadata += kind.metadata.items()
        return _arrow.Field(kind.format, kind.fields, self.name, self.nullable, metadata)

    def _sql(self) -> str:
        return f"{quote(self.name)} {self.type._sql()}"


class StructType(_SchemaNode):
    """Named fields."""

    type = "struct"

    def __init__(self, fields: list[Field]) -> None:
        self.fields = [_checks.instance("each of fields", field, Field) for field in fields]

    def __repr__(self) -> str:
        return f"{self.__class__.__name__}({self.fields!r})"

    @classmethod
    def _build(cls, described: Any) -> StructType:
        return cls([Field._build(field) for field in described["fields"]])

    def _describe(self) -> Any:
        return {"type": "struct", "fields": [field._describe() for field in self.fields]}

    def _arrow(self, large: bool) -> _arrow.Field:
        return _arrow.Field("+s", [field._arrow(large) for field in self.fields])

    def _sql(self) -> str:
        return f"STRUCT<{', '.join(field._sql() for field in self.fields)}>"

    def _find(self, name: str) -> Field | None:
        """In any letter case, as names are in a table."""
        return next((field for field in self.fields if field.name.lower() == name.lower()), None)


class Schema(StructType):
    """The columns of a table."""

    @property
    def invariants(self) -> list[tuple[str, str]]:
        """The path of each field that has an invariant, with its SQL."""
        return list(_invariants(self, ""))

    @classmethod
    @_or_json
    def from_json(cls, schema_json: str) -> Schema:
        """The reverse of `to_json`."""
        return cls._parse(schema_json)

    @classmethod
    def from_arrow(cls, data_type: _arrow.SchemaExportable) -> Schema:
        """The schema that a table would store rows of this Arrow schema under."""
        return cls(StructType.from_arrow(data_type).fields)

    def to_arrow(self, as_large_types: bool = False) -> Any:
        """The same in Arrow, with 64-bit offsets if `as_large_types`: pyarrow's, if installed."""
        return _arrow.export_schema(self._arrow(as_large_types))

    def json(self) -> dict[str, Any]:
        """What `to_json` gives, parsed."""
        described: dict[str, Any] = _json.loads(self.to_json())
        return described

    def _repr_html_(self) -> str:
        return _display.columns((f.name, f.type._sql(), f.nullable) for f in self.fields)


DataType: TypeAlias = PrimitiveType | ArrayType | MapType | StructType


def _invariants(struct: StructType, prefix: str) -> Iterator[tuple[str, str]]:
    for field in struct.fields:
        if stored := field.metadata.get("delta.invariants"):
            yield prefix + field.name, _json.loads(stored)["expression"]["expression"]
        if isinstance(field.type, StructType):
            yield from _invariants(field.type, f"{prefix}{field.name}.")


def _as_type(name: str, value: DataType | str) -> DataType:
    if isinstance(value, str):
        return PrimitiveType(value)
    if not isinstance(value, DataType):
        raise _checks.wrong_type(name, "a Delta type or its name", value)
    return value


def _build_type(described: Any) -> DataType:
    if isinstance(described, str):
        return PrimitiveType(described)
    if described["type"] == "array":
        return ArrayType(_build_type(described["elementType"]), described["containsNull"])
    if described["type"] == "map":
        key, value = _build_type(described["keyType"]), _build_type(described["valueType"])
        return MapType(key, value, described["valueContainsNull"])
    if described["type"] == "udt":
        return _build_type(described["sqlType"])
    return StructType._build(described)


def _field_of(field: _arrow.Field) -> Field:
    metadata = {key.decode(): value.decode() for key, value in field.metadata.items()}
    keeps_mark = metadata.get(_EXTENSION_NAME) == "pandas.period"  # it alone has the unit
    kept = {
        key: _json.loads(value) if key.startswith(_JSON_KEYS) else value
        for key, value in metadata.items()
        if keeps_mark or not key.startswith(_EXTENSION)
    }
    return Field(field.name, _type_of(field), field.nullable, kept)


def _type_of(field: _arrow.Field) -> DataType:
    code, _, parameters = field.format.partition(":")
    parts = field.fields
    if field.dictionary or code == "+r":
        return _type_of(field.dictionary or parts[1])
    if _VARIANT_MARK in field.metadata.items():
        return PrimitiveType("variant")
    if code == "+s":
        return StructType([_field_of(part) for part in parts])
    if code in ("+l", "+L", "+vl", "+vL", "+w"):
        return ArrayType(_type_of(parts[0]), parts[0].nullable)
    if code == "+m":
        key, value = parts[0].fields
        return MapType(_type_of(key), _type_of(value), value.nullable)
    if code == "d":
        return PrimitiveType("decimal({},{})".format(*parameters.split(",")))
    if code.startswith("ts"):
        return PrimitiveType("timestamp" if parameters else "timestamp_ntz")
    if code not in _BY_FORMAT:
        raise InvalidArgumentError(
            f'Delta has no type for {field.name!r}, of Arrow format "{code}"'
        )
    return PrimitiveType(_BY_FORMAT[code])


def _as_schema(name: str, value: Schema | _arrow.SchemaExportable) -> Schema:
    return value if isinstance(value, Schema) else Schema.from_arrow(_arrow.Field.of(name, value))
