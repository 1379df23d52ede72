"""A test's settings for fio."""

from __future__ import annotations

from typing import Literal

from pydantic import Field

from ..validation.models import Schema
from .options import FioOptions

# Only engines that do their I/O on the named file, or none at all.
Engine = Literal["auto", "io_uring", "libaio", "windowsaio", "posixaio", "psync", "pvsync2", "sync", "null"]


class JobSettings(Schema):
    engine: Engine = "auto"
    data: Literal["random", "reused"] = "random"
    fio_options: FioOptions = Field(default_factory=dict)
    job_template: str | None = None
