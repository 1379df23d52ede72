"""Methods: pure functions from parameters and a device's geometry to phases and steps."""

from __future__ import annotations

from .base import Method
from .enterprise import Enterprise

METHODS: dict[str, type[Method]] = {"enterprise": Enterprise}
