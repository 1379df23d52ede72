"""What every kind of drive can be asked, and the file that stands in for one."""

from __future__ import annotations

import mmap
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager

from ..disks import block, files
from ..disks.block import Disk
from ..schema.devices import Device, Facts
from ..schema.erasure import Erasure
from ..schema.errors import LabError
from ..schema.survey import EraseMethod, Sectors, Shape, Survey
from ..system import command_log
from . import waiting
from .access import Access
from .waiting import CommandStatus

_BLOCK_BYTES = 8 * 2**20


class DriveControl(ABC):
    """Methods that change something claim the device for each command. The caller checks their effect."""

    # Whether ssdlab can change something of it that has to be restored.
    HAS_LAYOUT = False

    def __init__(self, access: Access) -> None:
        self.access = access

    @abstractmethod
    def survey(self) -> Survey: ...

    @abstractmethod
    def erase(self, method: str) -> None: ...

    def progress(self, disk: Disk, work: str) -> CommandStatus | None:
        """Ask the drive how far that kind of work has come, and change nothing. Return None if it does not tell."""
        return None

    def aftermath(self, disk: Disk, work: str, ended: CommandStatus) -> str | None:
        """Say what the user has to mend after work whose end ssdlab did not wait for, or return None."""
        return f"it failed. {waiting.REVIVAL}" if ended.has_failed and not block.native.is_readable(disk) else None

    def erased_span(self, method: str) -> int:
        return self.access.disk().device.capacity

    def take_preparation(self) -> Erasure | None:
        """Return the erase that another system did, if that still holds. It is told only once."""
        return None

    def unseen(self) -> str | None:
        """Return what a command for the whole drive would reach, although the host has no disk for it."""
        return None

    def names_for_tools(self, disk: Disk) -> dict[str, object]:
        """Return the placeholders of a vendor profile that only this kind of drive has."""
        return {}

    def find_factory_capacity(self) -> int | None:
        """Return the factory capacity of a drive that shows it only by growing to it."""
        return None

    def resize(self, capacity: int) -> int:
        """Return the capacity that the drive accepted, which may be a little less than the one asked for."""
        raise LabError("it cannot be resized")

    def keep_size(self) -> None:
        """Make the capacity outlast a loss of power."""
        raise LabError("it cannot be told to keep its size")

    def set_preset(self, preset: str) -> None:
        raise LabError("it has no presets")

    def set_sectors(self, sectors: Sectors) -> None:
        raise LabError("its sector format cannot be changed")

    def set_write_cache(self, on: bool) -> None:
        raise LabError("it has no write cache to switch")

    def set_power_state(self, state: int) -> None:
        raise LabError("it has no power states")

    def firmware(self) -> tuple[str | None, str | None]:
        """Return the drive's model, and the revision that it runs."""
        block.native.look_again()
        device = self.access.disk().device
        return device.model, device.firmware

    def check_firmware_update(self) -> None:
        raise LabError("its firmware can only be updated by a vendor profile with `firmware`, or for NVMe under Linux")

    def update_firmware(self, image: str, slot: int) -> None:
        self.check_firmware_update()

    def power(self) -> Facts:
        return {}

    @contextmanager
    def _at_work(self, work: str, device: Device) -> Iterator[None]:
        """Let the block start a sanitize or a format, and wait until that is known to have ended."""
        with waiting.noted(work, device), waiting.followed(self.access, work, self.progress):
            yield


class FileDrive(DriveControl):
    def survey(self) -> Survey:
        device = files.resolve(self.access.entry)
        return Survey.fixed(Shape(device.capacity, Sectors(device.sector_size)), [EraseMethod("truncate")])

    def erased_span(self, method: str) -> int:
        return self.access.entry.size or 0

    def erase(self, method: str) -> None:
        with self.access.claimed() as claim:
            files.native.set_size(claim.descriptor, 0)
            files.resize(claim.descriptor, claim.device)


def overwrite(access: Access) -> None:
    """This takes as long as one sequential fill. It has no time limit, since every write shows that it goes on."""
    with access.claimed() as claim, files.native.direct(claim.descriptor), mmap.mmap(-1, _BLOCK_BYTES) as zeros:
        capacity, written, told = claim.device.capacity, 0, None
        with command_log.system_call("write", claim.device.path, f"{capacity} bytes of zeros"):
            os.lseek(claim.descriptor, 0, os.SEEK_SET)
            while written < capacity:
                if (percent := 100 * written // capacity) != told:
                    access.tell(f"the overwrite is at {percent}%")
                    told = percent
                with memoryview(zeros)[: capacity - written] as block:
                    written += os.write(claim.descriptor, block)
            os.fsync(claim.descriptor)
