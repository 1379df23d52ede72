"""SAS and other SCSI drives, through sg3_utils."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..disks.unfinished import FORMAT, SANITIZE
from ..platform.linux.sysfs import Disk
from ..schema.survey import PROTECTION_BYTES, EraseMethod, Sectors, Shape, Survey
from ..system import command_log, tools
from ..system.kernel_files import read
from ..system.tools import ToolError
from . import waiting
from .plain import PlainDrive
from .waiting import CommandStatus

_SANITIZE = {"scsi-sanitize-block": ("--block", "block"), "scsi-sanitize-crypto": ("--crypto", "cryptographic")}
_PROTECTION_OPTIONS = {0: ("--fmtpinfo=0",), 1: ("--fmtpinfo=2",), 2: ("--fmtpinfo=3",), 3: ("--fmtpinfo=3", "--pfu=1")}
# The exit status of sg3_utils for news from the drive, such as a reset. The drive reports each once, before its state.
_UNIT_ATTENTION, _MOST_ATTENTIONS = 6, 4
# The additional sense codes, in the words of sg3_utils. Their exit statuses differ from version to version.
_IN_PROGRESS = re.compile("(format|sanitize) in progress")
_FAILED = re.compile("(Sanitize|Format) command failed|Medium format corrupted")
# sg3_utils 1.46 exits with 0 when a command times out or is lost on the way, and only prints this.
_UNANSWERED = re.compile("test unit ready: (transport|scsi status):")


class ScsiDrive(PlainDrive):
    HAS_LAYOUT = True

    def survey(self) -> Survey:
        disk, plain = self.access.disk(), super().survey()
        path = disk.device.path
        if running := _IN_PROGRESS.search(_why_not_ready(path) or ""):
            waiting.refuse_if_running(running[1], CommandStatus(running=True, share=_share(path)))
        # Empty for a drive that does not list its commands.
        commands = tools.run(["sg_opcodes", "--no-inquiry", path], check=False)
        methods = [
            EraseMethod(name, advertised=bool(commands.strip()))
            for name, (_, word) in _SANITIZE.items()
            if not commands.strip() or f"Sanitize, {word} erase" in commands
        ]
        # RAID volumes and USB bridges list no commands either, and may do anything or nothing for FORMAT UNIT.
        if not commands.strip() or "format unit" in commands.lower():
            methods.append(EraseMethod("scsi-format", advertised=bool(commands.strip())))
        kinds = (0, 1, 2, 3) if "Protect=1" in tools.run(["sg_inq", path], check=False) else (0,)
        cache = read(_settings(disk) / "cache_type")
        shape = Shape(disk.device.capacity, _sectors(disk), cache.startswith("write back") if cache else None)
        return replace(
            Survey.fixed(shape, methods + plain.erase_methods),
            resize="scsi",
            # A drive cannot be asked which sizes it takes.
            sector_formats=[_format(size, kind) for size in (512, 4096) for kind in kinds],
        )

    def erase(self, method: str) -> None:
        if method in _SANITIZE:
            self._sanitize(_SANITIZE[method][0])
        elif method == "scsi-format":
            self.set_sectors(_sectors(self.access.disk()))
        else:
            super().erase(method)

    def progress(self, disk: Disk, work: str) -> CommandStatus:
        """The work has ended when the drive is ready, or says that it failed. Any other answer may hide its state."""
        reason = _why_not_ready(disk.device.path)
        if reason is None or _FAILED.search(reason):
            return CommandStatus(running=False, has_failed=reason is not None)
        return CommandStatus(running=True, share=_share(disk.device.path))

    def find_factory_capacity(self) -> int | None:
        """Grow the drive as far as it goes, and return that capacity.

        A drive that rejects this has not been resized either.
        """
        with suppress(ToolError):
            self._set_count(-1)
        return self.access.disk().device.capacity

    def resize(self, capacity: int) -> int:
        self._set_count(capacity // self.access.disk().device.sector_size)
        return capacity

    def set_sectors(self, sectors: Sectors) -> None:
        options = ("--format", "--quick", "--early", f"--size={sectors.size}", *_PROTECTION_OPTIONS[sectors.protection])
        with self.access.claimed() as claim:
            with self._at_work(FORMAT, claim.device):
                tools.run(["sg_format", *options, claim.device.path], changes=True)
            self._rescan()

    def set_write_cache(self, on: bool) -> None:
        """Switch the cache through the kernel, which must know whether to send flushes."""
        with self.access.claimed():
            for path in self.access.disk().paths:
                command_log.write_attribute(_settings(path) / "cache_type", "write back" if on else "write through")

    def _sanitize(self, option: str) -> None:
        with self.access.claimed() as claim:
            try:
                with self._at_work(SANITIZE, claim.device):
                    tools.run(["sg_sanitize", option, "--ause", "--quick", "--early", claim.device.path], changes=True)
            except waiting.WorkFailedError:
                tools.run(["sg_sanitize", "--fail", "--quick", "--wait", claim.device.path], check=False, changes=True)
                raise

    def _set_count(self, count: int) -> None:
        with self.access.claimed() as claim:
            needs_long = count >= 2**32 or claim.device.capacity // claim.device.sector_size >= 2**32
            options = ["--resize", f"--count={count}", *(["--long"] if needs_long else [])]
            tools.run(["sg_format", *options, claim.device.path], changes=True)
            self._rescan()

    def _rescan(self) -> None:
        """Have the kernel read the geometry again.

        That is done before the claim ends, so that nothing uses the old one.
        """
        for path in self.access.disk().paths:
            command_log.write_attribute(path.hardware / "rescan", "1")


def _why_not_ready(path: str) -> str | None:
    """Return what sg_turs says of a drive that is not ready, or None if it is ready."""
    for _ in range(_MOST_ATTENTIONS):
        status, said = tools.ask(["sg_turs", "--verbose", path])
        if status != _UNIT_ATTENTION:
            break
    return said if status or _UNANSWERED.search(said) else None


def _share(path: str) -> float | None:
    found = re.search(r"([\d.]+)% done", tools.run(["sg_requests", "--progress", path], check=False))
    return float(found[1]) / 100 if found else None


def _settings(disk: Disk) -> Path:
    return disk.hardware / "scsi_disk" / disk.hardware.name


def _format(size: int, protection: int) -> Sectors:
    return Sectors(size, protection, PROTECTION_BYTES if protection else 0)


def _sectors(disk: Disk) -> Sectors:
    printed = tools.run(["sg_readcap", "--16", disk.device.path], check=False)
    protected = re.search(r"prot_en=1, p_type=(\d)", printed)
    return _format(disk.device.sector_size, int(protected[1]) + 1 if protected else 0)
