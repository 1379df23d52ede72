"""Installing and removing one driver package. Only exit codes and files are read, never translated text."""

from __future__ import annotations

import os
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...schema.drivers import ForWindows, WantedDriver
from ...schema.errors import LabError
from ...system import tools, win32
from ...system.tools import ToolError
from ..model import is_staged, staged_path

_TIMEOUT_S = 3600
_REBOOT_NEEDED, _REBOOT_BEGUN = 3010, 1641
# The check of what is bound afterwards says more than this code.
_NO_DEVICE_TOOK_IT = 259
_NOT_INSTALLED = 1605


@dataclass(frozen=True)
class Driver(ForWindows):
    name: str | None = None

    @classmethod
    def of(cls, wanted: WantedDriver | None) -> Driver | None:
        """Return the part of a driver that is for Windows, if it has one."""
        return cls(**vars(wanted.windows), name=wanted.name) if wanted and wanted.windows else None

    @property
    def title(self) -> str:
        return self.name or self.service


def published() -> set[str]:
    """Return the names under which Windows keeps the packages that it was given."""
    return {path.name.lower() for path in Path(os.environ["SYSTEMROOT"], "INF").glob("oem*.inf")}


def install(driver: Driver) -> bool:
    """Return whether it takes a reboot."""
    package = _package(driver)
    if package.suffix.lower() == ".zip":
        with tempfile.TemporaryDirectory(dir=package.parent) as folder:
            inf = _unpack(package, driver.inf, Path(folder))
            return _run([win32.system_program("pnputil.exe"), "/add-driver", inf, "/install"], _NO_DEVICE_TOOK_IT)
    if package.suffix.lower() == ".msi":
        return _run([win32.system_program("msiexec.exe"), "/i", package, "/qn", "/norestart", *driver.arguments])
    return _run([package, *driver.arguments])


def uninstall(driver: Driver, added: list[str]) -> bool:
    """`added` is what its install published. Installers often leave that behind, and so bound."""
    package, reboots = _package(driver), []
    if package.suffix.lower() == ".msi":
        reboots.append(_run([win32.system_program("msiexec.exe"), "/x", package, "/qn", "/norestart"], _NOT_INSTALLED))
    elif driver.uninstall_arguments:
        reboots.append(_run([package, *driver.uninstall_arguments]))
    for name in sorted(published() & set(added)):
        reboots.append(_run([win32.system_program("pnputil.exe"), "/delete-driver", name, "/uninstall", "/force"]))
    return any(reboots)


def _package(driver: Driver) -> Path:
    if driver.source is None or not is_staged(driver.source):
        raise LabError(f"the package of the driver {driver.title} is missing or does not have its checksum")
    return staged_path(driver.source)


def _unpack(package: Path, inf: str | None, folder: Path) -> Path:
    try:
        with zipfile.ZipFile(package) as archive:
            archive.extractall(folder)
    except zipfile.BadZipFile:
        raise LabError(f"{package.name} is not a zip file") from None
    offered = [path.relative_to(folder).as_posix() for path in sorted(folder.rglob("*.inf"))]
    chosen = [name for name in offered if inf is None or name.lower() == inf.replace("\\", "/").lower()]
    if len(chosen) != 1:
        raise LabError(f"{package.name} holds {', '.join(offered) or 'no INF file'}; name one of them with `inf`")
    return folder / chosen[0]


def _run(command: Sequence[object], harmless: int = 0) -> bool:
    try:
        tools.run(command, timeout_s=_TIMEOUT_S)
    except ToolError as error:
        if error.status not in (_REBOOT_NEEDED, _REBOOT_BEGUN, harmless):
            raise
        return error.status != harmless
    return False
