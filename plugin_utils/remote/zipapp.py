"""Packing the host-side code as one program."""

from __future__ import annotations

import io
import zipfile

from .. import collection

_PACKAGE = "ssdlab_host"


def build(entry: str) -> bytes:
    """`entry` is the module with its `main`. The same code gives the same bytes."""
    sources = sorted(path for pattern in ("*.py", "*.ps1") for path in collection.HOST_CODE.rglob(pattern))
    files = {f"{_PACKAGE}/{path.relative_to(collection.HOST_CODE).as_posix()}": path.read_bytes() for path in sources}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in {"__main__.py": f"from {_PACKAGE}.{entry} import main\n\nmain()\n".encode(), **files}.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
