"""The one exception that is meant for users."""

from __future__ import annotations

from typing import Any, TypedDict


class LabError(Exception):
    """A problem whose message names the cause. Shown without a traceback. `details` are for the controller."""

    def __init__(self, message: str, **details: Any) -> None:
        super().__init__(message)
        self.details = details


class Failure(TypedDict):
    msg: str
    details: dict[str, object]


def failure(error: Exception) -> Failure:
    """Return an error as a module's result."""
    return {"msg": str(error), "details": getattr(error, "details", {})}
