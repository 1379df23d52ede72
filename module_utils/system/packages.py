"""Packages, on the Debian and Red Hat families."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..schema.errors import LabError
from . import tools
from .kernel_files import read

_TIMEOUT_S = 3600
_FAMILIES = {"debian": "debian", "ubuntu": "debian", "rhel": "redhat", "fedora": "redhat", "centos": "redhat"}


@dataclass(frozen=True)
class Manager:
    """The commands of one family's package manager.

    `query` prints an installed package's version, and `describe` a file's name and version.
    """

    family: str
    suffix: str
    program: tuple[str, ...]
    query: tuple[str, ...]
    describe: tuple[str, ...]
    pin: str

    def version(self, name: str) -> str | None:
        found = re.search(r"^installed (\S+)", tools.run([*self.query, name], check=False), re.MULTILINE)
        return found[1] if found else None

    def contents(self, file: Path) -> tuple[str, str]:
        name, version = tools.run([*self.describe, file]).split()
        return name, version

    def install(self, packages: Sequence[str]) -> None:
        """Install packages, given by their names or by the full paths of their files."""
        if self.family == "debian" and not all(package.startswith("/") for package in packages):
            # One unreachable repository does not mean that the packages cannot be had.
            tools.run([*self.program, "update"], timeout_s=_TIMEOUT_S, check=False)
        options = ("--allow-downgrades", "--no-install-recommends", "--no-remove") if self.family == "debian" else ()
        tools.run([*self.program, "install", *options, *packages], timeout_s=_TIMEOUT_S)

    def remove(self, names: Sequence[str]) -> None:
        """Unlike apt and dnf, these refuse if another package would have to go too."""
        command = ("dpkg", "--purge") if self.family == "debian" else ("rpm", "--erase")
        tools.run([*command, *names], timeout_s=_TIMEOUT_S)


_MANAGERS = {
    "debian": Manager(
        family="debian",
        suffix=".deb",
        program=("apt-get", "--yes", "--quiet", "--option=DPkg::Lock::Timeout=300"),
        query=("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Version}\n"),
        describe=("dpkg-deb", "--show"),
        pin="=",
    ),
    "redhat": Manager(
        family="redhat",
        suffix=".rpm",
        program=("dnf", "--assumeyes", "--quiet"),
        query=("rpm", "--query", "--queryformat=installed %{VERSION}-%{RELEASE}\n"),
        describe=("rpm", "--query", "--queryformat=%{NAME} %{VERSION}-%{RELEASE}", "--package"),
        pin="-",
    ),
}


def manager() -> Manager:
    lines = re.findall(r"^ID(?:_LIKE)?=(.*)", read(Path("/etc/os-release")) or "", re.MULTILINE)
    names = re.findall(r"[\w.-]+", " ".join(lines))
    for name in names:
        if name in _FAMILIES:
            return _MANAGERS[_FAMILIES[name]]
    raise LabError(f"ssdlab installs packages on the Debian and Red Hat families, and this is {' '.join(names[:1])}")
