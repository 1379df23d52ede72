"""nvme-cli 1.10 to 2.x, aimed at one controller. Options are spelled out, because the short ones have changed."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ..devices import sysfs
from ..devices.survey import PROTECTION_BYTES, Sectors
from ..devices.sysfs import Controller
from ..host import tools
from ..lab_error import LabError
from .nvme_identity import Identity

_EXTENDED_METADATA = 0x10
_FIRMWARE_TIMEOUT_S = 900


@dataclass(frozen=True)
class Namespace:
    """What ssdlab needs of Identify Namespace. A format's `code` is FLBAS, with DPS in the byte above."""

    blocks: int
    sectors: Sectors
    formats: list[Sectors]
    sharing: int
    placement: dict[str, int]

    @classmethod
    def parse(cls, data: dict[str, Any]) -> Namespace:
        def sectors(flbas: int, dps: int) -> Sectors:
            layout = data["lbafs"][format_index(flbas)]
            # Drives differ in what they say of the place of metadata that is not there.
            flbas, dps = flbas if layout["ms"] else flbas & ~_EXTENDED_METADATA, dps if dps & 7 else 0
            return Sectors(2 ** layout["ds"], dps & 7, layout["ms"], flbas | dps << 8)

        # Linux takes metadata in a buffer of its own, and inline only if it is all protection information.
        inline = 0 if data["mc"] & 2 else _EXTENDED_METADATA
        position = 0 if data["dpc"] & 0x10 else 8
        formats = []
        for index, layout in sorted(enumerate(data["lbafs"]), key=lambda item: item[1]["rp"]):
            flbas = index & 0xF | index >> 4 << 5
            if layout["ds"] in (9, 12) and not layout["ms"]:
                formats.append(sectors(flbas, 0))
            elif layout["ds"] in (9, 12) and layout["ms"] == PROTECTION_BYTES:
                kinds = (kind for kind in (1, 2, 3) if data["dpc"] >> (kind - 1) & 1)
                formats += [sectors(flbas | inline, kind | position) for kind in kinds]
        placement = {option: data.get(key, 0) for option, key in (("anagrp-id", "anagrpid"), ("nvmset-id", "nvmsetid"))}
        return cls(data["nsze"], sectors(data["flbas"], data["dps"]), formats, data["nmic"], placement)


def _numbers(printed: str) -> list[int]:
    return [int(number, 16) for number in re.findall(r"\]:(?:0x)?([0-9a-f]+)", printed)]


def format_index(flbas: int) -> int:
    return flbas & 0xF | (flbas >> 5 & 3) << 4


class NvmeCli:
    def __init__(self, controller: Controller) -> None:
        self.controller = controller
        self.identity = Identity.parse(self.read("id-ctrl"))
        if self.identity.serial != controller.serial:
            raise LabError(f"{controller.path} is no longer the controller of the drive {controller.serial}")

    def run(self, command: str, *options: str, timeout_s: float = 120) -> str:
        return tools.run(["nvme", command, self.controller.path, *options], timeout_s=timeout_s)

    def read(self, command: str, *options: str) -> dict[str, Any]:
        printed = self.run(command, *options, "--output-format=json")
        try:
            return dict(json.JSONDecoder(strict=False).raw_decode(printed[printed.index("{") :])[0])
        except ValueError:
            raise LabError(f"`nvme {command}` printed no JSON: {printed[:100]!r}") from None

    def namespace(self, number: int | None) -> Namespace:
        return Namespace.parse(self.read("id-ns", f"--namespace-id={number}"))

    def allocated(self) -> list[int]:
        """Also those that are attached to another controller, or to none. Version 1.x has no JSON for it."""
        return _numbers(self.run("list-ns", "--all"))

    def attached_to(self, number: int | None) -> list[int]:
        return _numbers(self.run("list-ctrl", f"--namespace-id={number}"))

    def feature(self, number: int) -> int:
        printed = self.run("get-feature", f"--feature-id={number}")
        value = re.search(r"value: ?(?:0x)?([0-9a-f]+)", printed)
        if value is None:
            raise LabError(f"`nvme get-feature` printed no value: {printed[:100]!r}")
        return int(value[1], 16)

    def update_firmware(self, image: str, slot: int) -> None:
        """Every drive can activate an image at its next reset, and only some without one. Slot 0 is its own choice."""
        grains = self.read("id-ctrl").get("fwug", 0)
        piece = 4096 * (grains if 0 < grains < 255 else 1)
        self.run("fw-download", f"--fw={image}", f"--xfer={piece}", timeout_s=_FIRMWARE_TIMEOUT_S)
        try:
            self.run("fw-commit", f"--slot={slot}", "--action=1", timeout_s=_FIRMWARE_TIMEOUT_S)
        except tools.ToolError as error:
            # A drive may answer that the image needs a reset, which some versions take for a failure.
            if not re.search(r"requires.*reset", f"{error} {error.printed}", re.IGNORECASE):
                raise
        self.run("reset", timeout_s=_FIRMWARE_TIMEOUT_S)

    def format(self, number: int | None, sectors: Sectors, erase_setting: int, timeout_s: float) -> None:
        """Every setting is passed: what is left out would be reset. `--force` only skips a pause and a weaker guard."""
        flbas, dps = (sectors.code or 0) & 0xFF, (sectors.code or 0) >> 8
        options = {
            "namespace-id": number,
            "ses": erase_setting,
            "lbaf": format_index(flbas),
            "ms": flbas >> 4 & 1,
            "pi": dps & 7,
            "pil": dps >> 3 & 1,
            "timeout": min(round(timeout_s * 1000), 2**31 - 1),
        }
        words = [f"--{name}={value}" for name, value in options.items()]
        try:
            self.run("format", *words, "--force", timeout_s=timeout_s + 5)
        except tools.ToolError as error:
            # Version 1.12 goes on to ask the controller for its partitions, and fails at that.
            if "Success formatting" not in error.printed:
                raise
        self.run("ns-rescan")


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
