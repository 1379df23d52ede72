"""A model of a SCSI disk, on one path or on several, and the kernel's SG_IO in front of it."""

import errno
import struct
from dataclasses import dataclass
from string import ascii_lowercase

_SG_IO = 0x2285
_CHECK_CONDITION, _DRIVER_SENSE = 2, 8
# Each is a sense key, an additional sense code and its qualifier.
INVALID_OPCODE, INVALID_FIELD = (5, 0x20, 0), (5, 0x24, 0)
# Each is an operation code and a service action.
_LISTED = {"format": (0x04, None), "sanitize-block": (0x48, 2), "sanitize-crypto": (0x48, 3)}


class SenseError(Exception):
    """The command ends with CHECK CONDITION, and with descriptors in its sense data if they follow the codes."""


def require(condition, sense):
    if not condition:
        raise SenseError(*sense)


@dataclass
class ScsiModel:
    """drives.yml explains the fields."""

    kernel: object
    serial: str
    model: str
    firmware: str
    total: int
    features: list
    vendor: str = "ATA"
    paths: int = 1
    temperature: int | None = None

    def __post_init__(self):
        self.changes = []
        self.medium = self.kernel.medium(self.total)
        twins = [self.kernel.twin(self.medium) for _ in range(1, self.paths)]
        self.nodes = [self._add_path(medium) for medium in (self.medium, *twins)]
        self.path = self.nodes[0]

    def _add_path(self, medium):
        address = f"{medium.number}:0:0:0"
        name = "sdm" + "".join(ascii_lowercase[int(digit)] for digit in str(medium.number))
        folder = self.kernel.card(medium.number, "mpt3sas") / f"host{medium.number}" / address
        self.kernel.attributes(
            folder,
            vendor=self.vendor.ljust(8),
            model=self.model[:16].ljust(16),
            rev=self.firmware[-4:],
            state="running",
            wwid=f"naa.5000{self.medium.number:012x}",
            vpd_pg80=struct.pack(">2BH", 0, 0x80, len(self.serial)) + self.serial.encode(),
            **self._pages(),
        )
        self.kernel.attributes(folder / "scsi_disk" / address, cache_type="write back")
        self.kernel.show_disk(name, folder, medium, self._ioctl, discards="discard" in self.features)
        return f"/dev/{name}"

    def _pages(self):
        return {}

    def _ioctl(self, request, argument, memory):
        """The offsets are those of struct sg_io_hdr."""
        if request != _SG_IO:
            return -errno.ENOTTY
        cdb_length, sense_room, length, data, cdb, sense_address = struct.unpack(
            "<8x2B2xI3Q", memory.read(argument, 40)
        )
        answer, sense = b"", b""
        try:
            answer = (self._execute(memory.read(cdb, cdb_length), lambda: memory.read(data, length)) or b"")[:length]
        except SenseError as error:
            key, code, qualifier, *descriptors = error.args
            sense = bytes([0x72, key, code, qualifier, 0, 0, 0, sum(map(len, descriptors))]) + b"".join(descriptors)
        sense = sense[:sense_room]
        memory.write(data, answer)
        memory.write(sense_address, sense)
        failed = bool(sense)
        outcome = (_CHECK_CONDITION * failed, failed, 0, len(sense), 0, _DRIVER_SENSE * failed, length - len(answer))
        memory.write(argument + 64, struct.pack("<4B2Hi2I", *outcome, 0, failed))
        return 0

    def _execute(self, cdb, _sent):
        opcode = cdb[0]
        if opcode == 0x00:
            return None
        if opcode == 0x12:
            require(not cdb[1] & 1, INVALID_FIELD)
            names = self.vendor.ljust(8) + self.model[:16].ljust(16) + self.firmware[-4:].ljust(4)
            return bytes([0, 0, 6, 2, 31, 0, 0, 2]) + names.encode()
        if opcode == 0x9E:
            return struct.pack(">QI20x", self.total // 512 - 1, 512)
        if opcode == 0x4D:
            require(cdb[2] & 0x3F == 0x0D and self.temperature is not None, INVALID_FIELD)
            return bytes([0x0D, 0, 0, 12, 0, 0, 3, 2, 0, self.temperature, 0, 1, 3, 2, 0, 70])
        if opcode == 0xA3:
            require("lists-commands" in self.features, INVALID_OPCODE)
            listed = [codes for name, codes in _LISTED.items() if name in self.features]
            rows = [struct.pack(">BxHxBH", code, action or 0, action is not None, 10) for code, action in listed]
            return struct.pack(">I", 8 * len(rows)) + b"".join(rows)
        self.changes.append({0x04: "format", 0x48: "sanitize"}.get(opcode, hex(opcode)))
        require(opcode == 0x48 and "lists-commands" in self.features, INVALID_OPCODE)
        require({2: "sanitize-block", 3: "sanitize-crypto"}.get(cdb[1] & 0x1F) in self.features, INVALID_FIELD)
        return self.medium.wipe()
