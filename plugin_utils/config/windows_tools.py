"""Where a Windows host gets its Python and its fio: the variables `lab_windows_python` and `lab_windows_fio`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator

from ..validation.models import validate
from ..validation.sources import SourceItem

PINNED = {
    "python": {
        "url": "https://www.python.org/ftp/python/3.13.12/python-3.13.12-embed-amd64.zip",
        "checksum": "sha256:76f238f606250c87c6beac75dccd35ee99070a13490555936abb6cb64ecce3d0",
    },
    "fio": {
        "url": "https://github.com/axboe/fio/releases/download/fio-3.39/fio-3.39-x64.msi",
        "checksum": "sha256:49be53fb6b9517ce4fc5e26136d7c981df84daa31dd50db66ac3bbb5cb7be63a",
    },
}
_ENDINGS = {"python": (".zip",), "fio": (".msi", ".zip", ".exe")}


@dataclass(frozen=True)
class Tool:
    name: str
    source: SourceItem

    @property
    def folder(self) -> str:
        """Named by its content, so that no tool changes under a test that is running."""
        return f"{self.name}-{str(self.source.checksum).partition(':')[2][:12]}"


def tool(name: str, value: object, host: str) -> Tool:
    """`value` is a source, the path of a file on the controller, or empty for the pinned download."""

    def as_source(data: Any) -> Any:
        return {"file": data} if isinstance(data, str) else data

    def usable(source: SourceItem) -> SourceItem:
        return source.ending_in(*_ENDINGS[name]).located(Path())

    kind: Any = Annotated[SourceItem, BeforeValidator(as_source), AfterValidator(usable)]
    return Tool(name, validate(kind, value or PINNED[name], f"host {host}", f"lab_windows_{name}"))
