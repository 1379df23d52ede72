"""A driver's files on the host: its packages, its DKMS tree and its options."""

from __future__ import annotations

import platform
import re
import shutil
import tarfile
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ...schema.devices import PackageSource
from ...schema.errors import LabError
from ...system import atomic, packages, state, tools
from ...system.kernel_files import read
from ..model import Driver, is_staged, staged_path

_BUILD_TIMEOUT_S = 3600


@dataclass(frozen=True)
class DkmsTree:
    """The sources of a DKMS module, in an archive.

    `depth` is the number of folders above dkms.conf in the archive.
    """

    name: str
    version: str
    depth: int = 0

    @classmethod
    def from_source(cls, source: PackageSource) -> DkmsTree:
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

    def install(self, source: PackageSource) -> None:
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


@dataclass
class Undo:
    """What it takes to take a driver's files out again.

    `packages` maps a name to the version that was there before, if any. `dkms` is a tree's name and version.
    """

    packages: dict[str, str | None] = field(default_factory=dict)
    dkms: list[str] = field(default_factory=list)


def sources(driver: Driver) -> list[PackageSource]:
    """Return the packages for this host's family."""
    if not driver.packages:
        return []
    manager = packages.manager()
    found = [
        source
        for source in driver.packages
        if source.family in (None, manager.family) and (source.name or staged_path(source).suffix == manager.suffix)
    ]
    if not found:
        raise LabError(f"none of the packages of {driver.module} is for the {manager.family} family")
    return found


def unstaged(driver: Driver) -> list[PackageSource]:
    needed = [*sources(driver), *filter(None, [driver.dkms])]
    return [source for source in needed if not source.name and not is_staged(source)]


def pending(driver: Driver) -> tuple[dict[str, str], DkmsTree | None]:
    """Package names with what to install for each, and the tree to build. All sources must be staged."""
    wanted = {}
    for source in sources(driver):
        manager = packages.manager()
        name, version = (source.name, None) if source.name else manager.contents(staged_path(source))
        installed = manager.version(name)
        if installed is None or version not in (None, installed):
            wanted[name] = source.name or str(staged_path(source))
    tree = DkmsTree.from_source(driver.dkms) if driver.dkms else None
    return wanted, tree if tree and not tree.is_installed() else None


def undo_for(driver: Driver) -> Undo:
    wanted, tree = pending(driver)
    before = {name: packages.manager().version(name) for name in wanted}
    return Undo(before, [tree.name, tree.version] if tree and not tree.folder.exists() else [])


def install(driver: Driver) -> None:
    wanted, tree = pending(driver)
    if wanted:
        packages.manager().install(list(wanted.values()))
        # Not every package does this itself.
        tools.run(["depmod"], timeout_s=600)
    if tree and driver.dkms:
        tree.install(driver.dkms)


def uninstall(undo: Undo) -> None:
    if undo.dkms:
        DkmsTree(undo.dkms[0], undo.dkms[1]).remove()
    if undo.packages:
        manager = packages.manager()
        changed = {name: before for name, before in undo.packages.items() if manager.version(name) != before}
        if added := [name for name, before in changed.items() if before is None]:
            manager.remove(added)
        kept = {manager.contents(path): str(path) for path in state.folder("downloads").glob(f"*{manager.suffix}")}
        if replaced := [(name, before) for name, before in changed.items() if before is not None]:
            manager.install([kept.get(package, manager.pin.join(package)) for package in replaced])
        tools.run(["depmod"], timeout_s=600)


def options_path(module: str, *, trial: bool) -> Path:
    """modprobe reads files in the order of their names, and the last value of a parameter holds."""
    return Path("/etc/modprobe.d", f"{'zz-ssdlab-campaign' if trial else 'ssdlab'}-{module}.conf")


def options_text(driver: Driver) -> str | None:
    settings = " ".join(f"{name}={value}" for name, value in driver.parameters.items())
    lines = [f"options {driver.module} {settings}"] if settings else []
    if driver.replaces:
        lines.append(f"blacklist {driver.replaces}")
    return "\n".join(["# Written by ssdlab.", *lines]) if lines else None


def has_options(driver: Driver, *, trial: bool) -> bool:
    return read(options_path(driver.module, trial=trial)) == options_text(driver)


def write_options(path: Path, text: str | None) -> None:
    if text is None:
        path.unlink(missing_ok=True)
    else:
        path.parent.mkdir(exist_ok=True)
        atomic.write_text(path, text + "\n")
