"""NVMe's admin commands, sent to one controller through nvme-cli.

Each is sent by `admin-passthru` and answered in binary, as the specification lays it out. nvme-cli's own commands
differ from version to version in their names, in what they print, and in whether they honour a timeout.
"""

from __future__ import annotations

import os
import re
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..platform.linux import nvme_ioctl, sysfs
from ..platform.linux.sysfs import Controller
from ..schema.errors import LabError
from ..schema.nvme import IDENTIFY_BYTES, Identity, Namespace, format_index
from ..schema.survey import Sectors
from ..system import tools
from ..system.tools import ToolError

SMART_LOG, SANITIZE_LOG = 0x02, 0x81

_OPCODES = {
    "Get Log Page": nvme_ioctl.GET_LOG_PAGE,
    "Identify": nvme_ioctl.IDENTIFY,
    "Set Features": 0x09,
    "Namespace Management": 0x0D,
    "Firmware Commit": 0x10,
    "Firmware Image Download": 0x11,
    "Namespace Attachment": 0x15,
    "Format NVM": 0x80,
    "Sanitize": 0x84,
}
# What Identify is asked for.
_NAMESPACE, _CONTROLLER, _ALLOCATED_NAMESPACES, _ATTACHED_CONTROLLERS, _GRANULARITY = 0x00, 0x01, 0x10, 0x12, 0x16
_NVM_NAMESPACE = 0x05
_LOG_BYTES = 512
# Statuses of this type come from the kernel or the way to the drive, which may not have seen the command.
_PATH_ERROR = 3
# Sanitize In Progress and Format In Progress.
_AT_WORK = (0x1D, 0x84)
# A drive has taken the firmware, and says which kind of reset will activate it.
_NEEDS_RESET = (0x10B, 0x110, 0x111)
_FIRMWARE_TIMEOUT_S = 900
_SHORT_TIMEOUT_S = 120


class RejectedError(ToolError):
    """The drive answered a command with an error. `status` is its status code, with the type in the byte above."""


class NvmeCli:
    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.identity = self.identify()
        if self.identity.serial != controller.serial:
            raise LabError(f"{controller.path} is no longer the controller of the drive {controller.serial}")

    def identify(self) -> Identity:
        return Identity.parse(self._identify(_CONTROLLER))

    def namespace(self, number: int | None) -> Namespace:
        return Namespace.parse(self._identify(_NAMESPACE, number))

    def storage_tag_mask(self, number: int | None) -> int:
        """Return the namespace's LBSTM, which begins the NVM command set's own Identify Namespace."""
        if not self.identity.has_storage_tags:
            return 0
        return int.from_bytes(self._identify(_NVM_NAMESPACE, number)[:8], "little")

    def allocated(self) -> list[int]:
        """Return the numbers of all namespaces, also of those that are attached to another controller or to none."""
        return [number for (number,) in struct.iter_unpack("<I", self._identify(_ALLOCATED_NAMESPACES)) if number]

    def attached_to(self, number: int | None) -> list[int]:
        count, *controllers = struct.unpack("<2048H", self._identify(_ATTACHED_CONTROLLERS, number))
        return controllers[:count]

    def granularity_list(self) -> bytes:
        return self._identify(_GRANULARITY)

    def log(self, number: int) -> bytes:
        cdw10 = number | (_LOG_BYTES // 4 - 1) << 16
        return self._admin("Get Log Page", nvme_ioctl.ALL_NAMESPACES, cdw10, read=_LOG_BYTES)

    def feature(self, number: int, cdw11: int = 0) -> int:
        """Return a feature's current value. Not every nvme-cli prints the result of a command that it passes on."""
        with open(self.controller.path, "rb", buffering=0) as node:
            return nvme_ioctl.ask(node.fileno(), nvme_ioctl.GET_FEATURES, cdw10=number, cdw11=cdw11)[0]

    def set_feature(self, number: int, value: int) -> None:
        self._admin("Set Features", 0, number, value)

    def sanitize(self, cdw10: int) -> None:
        self._admin("Sanitize", 0, cdw10)

    def format(self, number: int | None, sectors: Sectors, erase_setting: int, timeout_s: float) -> None:
        flbas, dps = (sectors.code or 0) & 0xFF, (sectors.code or 0) >> 8
        # The low bits of the format's index and the place of metadata lie as they do in FLBAS.
        cdw10 = flbas & 0x1F | (dps & 0xF) << 5 | erase_setting << 9 | format_index(flbas) >> 4 << 12
        self._admin("Format NVM", number, cdw10, timeout_s=timeout_s)
        self.rescan()

    def delete_namespace(self, number: int | None, timeout_s: float) -> None:
        self._admin("Namespace Management", number, 1, timeout_s=timeout_s)

    def create_namespace(self, page: bytes, timeout_s: float) -> None:
        self._admin("Namespace Management", 0, 0, write=page, timeout_s=timeout_s)

    def attach_namespace(self, number: int, controller_id: int, timeout_s: float) -> None:
        controllers = struct.pack("<2H", 1, controller_id).ljust(IDENTIFY_BYTES, b"\0")
        self._admin("Namespace Attachment", number, 0, write=controllers, timeout_s=timeout_s)

    def rescan(self) -> None:
        tools.run(["nvme", "ns-rescan", self.controller.path])

    def update_firmware(self, image: str, slot: int) -> None:
        """Every drive can activate an image at its next reset, and only some without one. Slot 0 is its own choice."""
        data, size = Path(image).read_bytes(), self.identity.firmware_piece_bytes
        if not data or len(data) % 4:
            raise LabError(f"the image has {len(data):,} bytes, and NVMe firmware comes in whole words of 4 bytes")
        for first in range(0, len(data), size):
            piece = data[first : first + size]
            self._admin("Firmware Image Download", 0, len(piece) // 4 - 1, first // 4, write=piece)
        try:
            self._admin("Firmware Commit", 0, slot | 1 << 3, timeout_s=_FIRMWARE_TIMEOUT_S)
        except RejectedError as error:
            if error.status not in _NEEDS_RESET:
                raise
        tools.run(["nvme", "reset", self.controller.path], timeout_s=_FIRMWARE_TIMEOUT_S, changes=True)

    def _identify(self, subject: int, number: int | None = 0) -> bytes:
        return self._admin("Identify", number, subject, read=IDENTIFY_BYTES)

    def _admin(
        self,
        name: str,
        namespace: int | None,
        cdw10: int,
        cdw11: int = 0,
        *,
        read: int = 0,
        write: bytes = b"",
        timeout_s: float = _SHORT_TIMEOUT_S,
    ) -> bytes:
        """Send one command, and return the `read` bytes of its answer.

        The kernel resets a controller whose command outlasts its timeout, so every command carries its own.
        """
        purpose = f"{name} on {self.controller.path}"
        words = [
            *("nvme", "admin-passthru", self.controller.path, f"--opcode={_OPCODES[name]:#04x}"),
            *(f"--namespace-id={namespace}", f"--cdw10={cdw10:#x}", f"--cdw11={cdw11:#x}"),
            f"--timeout={min(round(timeout_s * 1000), 2**31 - 1)}",
        ]
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            if read:
                words += ["--read", f"--data-len={read}", "--raw-binary"]
            elif write:
                file.write(write)
                words += ["--write", f"--data-len={len(write)}", f"--input-file={file.name}"]
            try:
                answer = tools.run_binary(words, purpose=purpose, timeout_s=timeout_s + 5, changes=not read)
            except ToolError as error:
                raise _understood(error, name) from None
        if read and len(answer) != read:
            raise LabError(f"nvme-cli gave {len(answer):,} bytes for {purpose}, and {read:,} were asked for")
        return answer


@contextmanager
def pinned(controller: Controller) -> Iterator[NvmeCli]:
    """While a controller is open, its name cannot pass to another."""
    descriptor = os.open(controller.path, os.O_RDONLY)
    try:
        if (
            controller not in sysfs.controllers(controller.serial)
            or sysfs.node_number(os.fstat(descriptor)) != controller.number
        ):
            raise LabError(f"{controller.path} is no longer the controller of the drive {controller.serial}")
        yield NvmeCli(controller)
    finally:
        os.close(descriptor)


def _understood(error: ToolError, name: str) -> LabError:
    """Tell the drive's own rejection from a failure after which the drive may still be at work, such as a timeout."""
    found = re.search(r"NVMe status: ?(.*)\((0x[0-9a-fA-F]+)\)", str(error))
    if found is None or int(found[2], 16) >> 8 & 7 == _PATH_ERROR:
        return LabError(str(error))
    status = int(found[2], 16) & 0x7FF
    message = f"the drive rejected {name} with the status {status:#x} ({found[1].strip()})"
    return LabError(message) if status in _AT_WORK else RejectedError(message, status)
