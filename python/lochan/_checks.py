"""Checks of arguments. Each error names the argument."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterable, Mapping
from typing import TypeVar

from lochan.exceptions import InvalidArgumentError

T = TypeVar("T")


def wrong_type(name: str, wanted: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {wanted}, not {type(value).__name__}")


def is_from(value: object, module: str, kind: str) -> bool:
    """As isinstance, without importing a package that the caller has not."""
    return isinstance(value, getattr(sys.modules.get(module), kind, ()))


def text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise wrong_type(name, "a str", value)
    if "\0" in value:
        raise InvalidArgumentError(f"{name} must not hold a NUL character")
    return value


def integer(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise wrong_type(name, "an int", value)
    number: int = value.__index__()
    if not least <= number < 2**63:
        raise InvalidArgumentError(f"{name} must be from {least} to 2**63 - 1, not {number}")
    return number


def optional_text(name: str, value: object) -> str | None:
    return None if value is None else text(name, value)


def flag(name: str, value: object) -> bool:
    """Anything is true or false to Python, but dry_run="no" must not pass for either."""
    if isinstance(value, (str, bytes)) or value not in (True, False):
        raise wrong_type(name, "a bool", value)
    return bool(value)


def instance(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise wrong_type(name, f"a {kind.__name__}", value)
    return value


def count_or_default(name: str, value: object) -> int:
    """A positive number, or for None the 0 that asks the library for its default."""
    return 0 if value is None else integer(name, value, 1)


def choice(name: str, value: T, choices: Collection[T]) -> T:
    if value not in list(choices):
        listed = ", ".join(map(repr, choices))
        raise InvalidArgumentError(f"{name} must be one of {listed}, not {value!r}")
    return value


def names(name: str, value: object) -> tuple[str, ...] | None:
    if value is None:
        return None
    if isinstance(value, (str, bytes, dict)) or not isinstance(value, Iterable):
        raise wrong_type(name, "a list of str", value)
    return tuple(text(f"each of {name}", item) for item in value)


def location(name: str, value: object) -> str:
    """A path or URL, with a slash in it so that it is never taken for a name in the warehouse."""
    if not isinstance(value, (str, os.PathLike)):
        raise wrong_type(name, "a str or a path", value)
    path = os.path.expanduser(text(name, os.fsdecode(value)))
    if not path:
        raise InvalidArgumentError(f"{name} must not be empty")
    return path if "/" in path else f"./{path}"


def items(name: str, value: Mapping[str, T] | None) -> list[tuple[str, T]]:
    if value is None:
        return []
    if not isinstance(value, Mapping):
        raise wrong_type(name, "a dict", value)
    return [(text(f"each key of {name}", key), item) for key, item in value.items()]


def pairs(name: str, value: Mapping[str, str | None] | None) -> tuple[tuple[str, str], ...]:
    """Without the entries that are None."""
    given = items(name, value)
    return tuple((key, text(f"{name}[{key!r}]", item)) for key, item in given if item is not None)
