"""Warnings. Those that lochan gives are `DeltaWarning`s."""

from lochan.exceptions import DeltaWarning

__all__ = ["DeltaWarning", "ExperimentalWarning"]


class ExperimentalWarning(Warning):
    """Never given. It is here for scripts that filter it."""
