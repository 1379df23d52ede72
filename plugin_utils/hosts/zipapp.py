"""Packing the host-side code as one program."""

from __future__ import annotations

import io
import zipfile

from .. import collection

_PACKAGE = "ssdlab_host"


def build() -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__main__.py", f"from {_PACKAGE}.runner.main import main\n\nmain()\n")
        for source in sorted(collection.HOST_CODE.rglob("*.py")):
            archive.writestr(f"{_PACKAGE}/{source.relative_to(collection.HOST_CODE).as_posix()}", source.read_bytes())
    return packed.getvalue()
