"""NVMe commands that only read, sent through Linux's own ioctl where nvme-cli will not do."""

from __future__ import annotations

import errno
import fcntl
import struct

from ...system import command_log, pages

IDENTIFY, GET_LOG_PAGE, GET_FEATURES = 0x06, 0x02, 0x0A
ALL_NAMESPACES = 0xFFFFFFFF

_ADMIN_COMMAND = 0xC0484E41
# struct nvme_passthru_cmd, with its fields opcode, nsid, addr, data_len, cdw10, cdw11, cdw14 and result.
_COMMAND = struct.Struct("<B3xI16xQ4x3I8xI8xI")


def ask(
    descriptor: int, opcode: int, *, namespace: int = 0, cdw10: int, cdw11: int = 0, cdw14: int = 0, length: int = 0
) -> tuple[int, bytes]:
    """Return the command's result and `length` bytes of data, or raise OSError."""
    words = ("ioctl", "NVME_IOCTL_ADMIN_CMD", f"opcode={opcode:#04x}", f"nsid={namespace}", f"cdw10={cdw10:#x}")
    with pages.allocated(length) as (buffer, address), command_log.system_call(*words, changes=False) as outcome:
        request = bytearray(_COMMAND.pack(opcode, namespace, address if length else 0, length, cdw10, cdw11, cdw14, 0))
        outcome.status = fcntl.ioctl(descriptor, _ADMIN_COMMAND, request)
        result: int = _COMMAND.unpack(request)[-1]
        outcome.output = f"result={result:#x}"
        data = buffer[:length]
    if outcome.status:
        raise OSError(errno.EIO, f"the drive rejected the command with the status {outcome.status:#x}")
    return result, data
