"""`lab_fio`, which names a fio on the host or brings one from the controller."""

from __future__ import annotations

from pathlib import Path

from ...module_utils.schema.errors import LabError


def parse(value: object, host: str) -> Path | None:
    """Return the file on the controller that is to be brought, or None if the host has its own fio."""
    if isinstance(value, str):
        return None
    if not isinstance(value, dict) or list(value) != ["file"] or not isinstance(value["file"], str):
        raise LabError(f"host {host}: lab_fio is a name or path on the host, or {{file: PATH}}")
    return Path(value["file"]).expanduser().absolute()
