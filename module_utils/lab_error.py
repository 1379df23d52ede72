"""The one exception that is meant for users."""

from __future__ import annotations


class LabError(Exception):
    """A problem whose message names the cause. Shown without a traceback."""
