"""What the C extension calls to report an error, a warning, a notice or progress."""

from __future__ import annotations

import sys
import warnings
from typing import TYPE_CHECKING

from lochan import _options, exceptions

if TYPE_CHECKING:
    from types import FrameType

_BY_CLASS: dict[str, type[exceptions.DeltaError]] = {
    "DELTA_MISSING_DELTA_TABLE": exceptions.TableNotFoundError,
    "TABLE_OR_VIEW_NOT_FOUND": exceptions.TableNotFoundError,
    "DELTA_INVALID_PROTOCOL_VERSION": exceptions.DeltaProtocolError,
    "DELTA_PATH_BASED_ACCESS_TO_CATALOG_MANAGED_TABLE_BLOCKED": exceptions.DeltaProtocolError,
    "DELTA_UNSUPPORTED_FEATURES_FOR_READ": exceptions.DeltaProtocolError,
    "DELTA_UNSUPPORTED_FEATURES_FOR_WRITE": exceptions.DeltaProtocolError,
    "DELTA_CONCURRENT_APPEND": exceptions.ConcurrentAppendException,
    "DELTA_CONCURRENT_DELETE_DELETE": exceptions.ConcurrentDeleteDeleteException,
    "DELTA_CONCURRENT_DELETE_READ": exceptions.ConcurrentDeleteReadException,
    "DELTA_CONCURRENT_TRANSACTION": exceptions.ConcurrentTransactionException,
    "DELTA_CONCURRENT_WRITE": exceptions.ConcurrentWriteException,
    "DELTA_METADATA_CHANGED": exceptions.MetadataChangedException,
    "DELTA_PROTOCOL_CHANGED": exceptions.ProtocolChangedException,
}

# The keys are values of lochan_status.
_BY_STATUS: dict[int, type[exceptions.DeltaError]] = {
    1: exceptions.InvalidArgumentError,
    4: exceptions.SchemaMismatchError,
    7: exceptions.NotSupportedError,
    11: exceptions.CommitFailedError,
    12: exceptions.CommitOutcomeUnknownError,
}


def _decode(text: bytes) -> str:
    """Messages quote file names and values, which need not be UTF-8."""
    return text.decode(errors="backslashreplace")


def make_error(
    status: int, error_class: str, sqlstate: str, message: bytes, detail: bytes, hint: bytes
) -> exceptions.DeltaError:
    if error_class == "TABLE_OR_VIEW_NOT_FOUND" and b"Did you mean" not in hint:
        hint = (hint + b' A frame is passed to sql as tables={"name": frame}.').lstrip()
    lines = [f"[{error_class}] {_decode(message)}"]
    lines += [
        f"{name}: {_decode(text)}" for name, text in (("detail", detail), ("hint", hint)) if text
    ]
    kind = _BY_CLASS.get(error_class.partition(".")[0]) or _BY_STATUS.get(
        status, exceptions.DeltaError
    )
    error = kind("\n".join(lines))
    error.error_class, error.sqlstate = error_class, sqlstate
    error.detail, error.hint = _decode(detail), _decode(hint)
    return error


def callers_level() -> int:
    """The `stacklevel` of the nearest line outside the package, for the function that asks."""
    level = 1
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").startswith("lochan."):
        level += 1
        frame = frame.f_back
    return level


def warn(message: bytes) -> None:
    warnings.warn(_decode(message), exceptions.DeltaWarning, stacklevel=callers_level())


def notice(message: bytes) -> None:
    # A program that has not imported logging is not listening.
    if logging := sys.modules.get("logging"):
        logging.getLogger("lochan").info("%s", _decode(message))


def progress(done: int, total: int) -> None:
    if callback := _options.current().progress:
        callback(done, total)
