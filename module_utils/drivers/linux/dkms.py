"""Drivers that DKMS builds from an archive of their source."""

from __future__ import annotations

import platform
import re
import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ...schema.drivers import Source
from ...schema.errors import LabError
from ...system import packages, tools
from ..model import staged_path

_BUILD_TIMEOUT_S = 3600


@dataclass(frozen=True)
class Tree:
    """The sources of a DKMS module, in an archive.

    `depth` is the number of folders above dkms.conf in the archive.
    """

    name: str
    version: str
    depth: int = 0

    @classmethod
    def of(cls, source: Source) -> Tree:
        origin = source.file or source.url
        try:
            with tarfile.open(staged_path(source)) as archive:
                found = [member for member in archive if PurePosixPath(member.name).name == "dkms.conf"]
                member = min(found, key=lambda member: member.name.count("/"), default=None)
                stream = archive.extractfile(member) if member else None
                text = stream.read().decode(errors="replace") if stream else ""
        except tarfile.TarError:
            raise LabError(f"{origin} is not a tar archive") from None
        name, version = (
            re.search(rf"^PACKAGE_{key}=[\"']?(\w[\w.+~-]*)[\"']?\s*$", text, re.M) for key in ("NAME", "VERSION")
        )
        if not (member and name and version):
            raise LabError(f"{origin} has no dkms.conf with a plain PACKAGE_NAME and PACKAGE_VERSION")
        return cls(name[1], version[1], member.name.count("/"))

    @property
    def folder(self) -> Path:
        return Path("/usr/src", f"{self.name}-{self.version}")

    def is_installed(self) -> bool:
        return bool(tools.find("dkms")) and ": installed" in self._dkms("status", "-k", platform.release())

    def install(self, source: Source) -> None:
        _install_build_tools()
        if not self.folder.exists():
            self.folder.mkdir()
            unpack = ["tar", "--extract", "--no-same-owner", f"--strip-components={self.depth}"]
            tools.run([*unpack, "--directory", self.folder, "--file", staged_path(source)])
        try:
            self._dkms("install", "--force")
        except LabError as error:
            log = Path("/var/lib/dkms", self.name, self.version, "build/make.log")
            lines = log.read_text(errors="replace").splitlines() if log.exists() else []
            raise LabError(" ".join([str(error), *[line for line in lines if "error" in line][:2]])) from None

    def remove(self) -> None:
        if self._dkms("status").strip():
            self._dkms("remove", "--all")
        shutil.rmtree(self.folder, ignore_errors=True)

    def _dkms(self, action: str, *options: str) -> str:
        return tools.run(["dkms", action, "-m", self.name, "-v", self.version, *options], timeout_s=_BUILD_TIMEOUT_S)


def _install_build_tools() -> None:
    needed = [] if tools.find("dkms") else ["dkms"]
    if not Path("/lib/modules", platform.release(), "build").exists():
        prefix = "linux-headers" if packages.manager().family == "debian" else "kernel-devel"
        needed.append(f"{prefix}-{platform.release()}")
    if needed:
        packages.manager().install(needed)
