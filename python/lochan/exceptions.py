"""What lochan raises and warns with."""

__all__ = [
    "CommitFailedError",
    "CommitOutcomeUnknownError",
    "ConcurrentAppendException",
    "ConcurrentDeleteDeleteException",
    "ConcurrentDeleteReadException",
    "ConcurrentTransactionException",
    "ConcurrentWriteException",
    "DeltaConcurrentModificationException",
    "DeltaError",
    "DeltaProtocolError",
    "DeltaWarning",
    "InvalidArgumentError",
    "MetadataChangedException",
    "NotSupportedError",
    "ProtocolChangedException",
    "SchemaMismatchError",
    "TableNotFoundError",
]


class DeltaError(Exception):
    """Any failure of lochan's. Branch on the type or on `error_class`, not on the text."""

    error_class: str = "INTERNAL_ERROR"
    """A stable name for the cause; Spark's or Delta's where they have one."""
    sqlstate: str = "XX000"
    detail: str = ""
    hint: str = ""


class TableNotFoundError(DeltaError):
    """There is no such table."""


class CommitFailedError(DeltaError):
    """Another writer got there first. Nothing was committed, so it is safe to try again."""


# The conflicts have Delta-Spark's names.
DeltaConcurrentModificationException = CommitFailedError


class ConcurrentAppendException(CommitFailedError):
    """Another writer added rows that this change should have read."""


class ConcurrentDeleteReadException(CommitFailedError):
    """Another writer removed a file that this change read."""


class ConcurrentDeleteDeleteException(CommitFailedError):
    """Another writer removed a file that this change removes."""


class ConcurrentTransactionException(CommitFailedError):
    """Another writer committed under the same app id."""


class ConcurrentWriteException(CommitFailedError):
    """Another writer committed, and this change could not go on after it."""


class MetadataChangedException(CommitFailedError):
    """Another writer changed the table's schema or properties."""


class ProtocolChangedException(CommitFailedError):
    """Another writer changed the table's protocol, or created the table."""


class CommitOutcomeUnknownError(DeltaError):
    """The commit may or may not have landed. Look at the history before trying again."""


class DeltaProtocolError(DeltaError):
    """The table needs a protocol version or a feature that lochan does not have."""


class SchemaMismatchError(DeltaError):
    """The data's columns differ from the table's."""


class InvalidArgumentError(DeltaError, ValueError):
    """An argument or option has a wrong value."""

    error_class = "INVALID_ARGUMENT"
    sqlstate = "22023"


class NotSupportedError(DeltaError, NotImplementedError):
    """The request is valid, but not implemented."""

    error_class = "UNSUPPORTED_FEATURE"
    sqlstate = "0A000"


class DeltaWarning(UserWarning):
    """The work goes on, but something deserves a look."""
