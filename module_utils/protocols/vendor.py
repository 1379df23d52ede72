"""Drives that are erased and formatted by their maker's tool, as a profile describes. docs/vendors.md has its keys."""

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from ..disks import block, unfinished
from ..disks.block import Disk
from ..disks.saved import WayBack
from ..disks.unfinished import VENDOR_COMMAND
from ..schema.devices import Device, Facts, Lookup, Profile, Readings, VendorCommands
from ..schema.erasure import Erasure
from ..schema.errors import LabError
from ..schema.survey import EraseMethod, Sectors, Survey
from ..system import tools
from ..system.tools import ToolError
from . import waiting
from .access import Access
from .base import DriveControl
from .waiting import CommandStatus

PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
_PCI_VALUES = ("pci_domain", "pci_bus", "pci_slot", "pci_function")
DISK_VALUES = ("device", "serial", "controller", "disk_number", *_PCI_VALUES)
FORMAT_VALUES = ("capacity_bytes", "capacity_gb", "sector_size")

_GB = 10**9

Values = dict[str, object]


def for_this_system(profile: Profile) -> Profile:
    return (profile.windows or profile) if sys.platform == "win32" else profile


def detects(profile: Profile, disk: Disk) -> bool:
    profile = for_this_system(profile)
    subject = f"{disk.device.path} {disk.device.model or ''}"
    return bool(profile.detect and re.search(profile.detect, subject))


class VendorDrive(DriveControl):
    """What the profile lacks is left to `native`, the drive's own commands."""

    HAS_LAYOUT = True

    def __init__(self, access: Access, native: DriveControl, profile: Profile) -> None:
        super().__init__(access)
        self._native = native
        self._profile = for_this_system(profile)

    def survey(self) -> Survey:
        profile, entry, disk = self._profile, self.access.entry, self.access.disk()
        for tool in sorted({command[0] for command in _commands(profile)}):
            if not tools.find(tool):
                raise LabError(f"{tool}, which the vendor profile {profile.name} needs, is not installed")
        blocked = self._unseen() or self.access.refusal(self._reached(disk))
        survey = self._native.survey()
        if profile.erase:
            survey = replace(
                survey,
                erase_methods=sorted(
                    [EraseMethod("vendor", blocked), *survey.erase_methods], key=lambda method: not method.done_on
                ),
            )
        # Only the layout of the device under test is saved, so no other may be reformatted with it.
        shared = self._unseen() or next(
            (f"it shares its card with {other.device.path}" for other in self._reached(disk)), None
        )
        if profile.sector_sizes and len(survey.sector_formats) < 2:
            survey = replace(survey, sector_formats=list(map(Sectors, profile.sector_sizes)), no_sectors=shared)
        if entry.resize not in ("auto", "vendor") or not (profile.resize or profile.presets):
            return survey
        if shared:
            return replace(survey, resize=None, no_resize=shared, full_capacity=survey.shape.capacity)
        return replace(
            survey,
            resize="vendor" if profile.resize else None,
            no_resize=None if profile.resize else "its tool has only presets",
            full_capacity=entry.factory_capacity or survey.factory_capacity or survey.shape.capacity,
            above_factory=bool(profile.overformat),
            grain=4096,
            slack=_GB // 2 if any("{capacity_gb}" in " ".join(command) for command in profile.resize) else 0,
            presets=list(profile.presets),
        )

    def erased_span(self, method: str) -> int:
        return self._native.erased_span(method)

    def erase(self, method: str) -> None:
        if method == "vendor":
            self._run(self._profile.erase)
        else:
            self._native.erase(method)

    def progress(self, disk: Disk, work: str) -> CommandStatus | None:
        return self._native.progress(disk, work)

    def take_preparation(self) -> Erasure | None:
        return self._native.take_preparation()

    def keep_size(self) -> None:
        self._native.keep_size()

    def resize(self, capacity: int) -> int:
        survey = self.survey()
        if survey.resize != "vendor":
            return self._native.resize(capacity)
        is_above = capacity > survey.full_capacity + survey.slack
        commands = self._profile.overformat if is_above and survey.above_factory else self._profile.resize
        self._run(commands, capacity=capacity)
        return capacity

    def set_preset(self, preset: str) -> None:
        self._run(self._profile.presets[preset])

    def set_sectors(self, sectors: Sectors) -> None:
        if len(self._native.survey().sector_formats) < 2:
            self._run(self._profile.sectors or self._profile.resize, sector_size=sectors.size)
        else:
            self._native.set_sectors(sectors)

    def set_write_cache(self, on: bool) -> None:
        self._native.set_write_cache(on)

    def set_power_state(self, state: int) -> None:
        self._native.set_power_state(state)

    def power(self) -> Facts:
        return self._native.power()

    def firmware(self) -> tuple[str | None, str | None]:
        model, revision = self._native.firmware()
        disk = self.access.disk()
        if self._profile.model:
            model = self._look_up(self._profile.model, disk, self._target(disk))
        if self._profile.revision:
            revision = self._look_up(self._profile.revision, disk, self._target(disk))
        return model, revision

    def check_firmware_update(self) -> None:
        if not self._profile.firmware:
            self._native.check_firmware_update()
        elif refusal := self._unseen() or self.access.refusal(self._reached(self.access.disk())):
            raise LabError(f"a firmware update is refused: {refusal}")

    def update_firmware(self, image: str, slot: int) -> None:
        if self._profile.firmware:
            self._run(self._profile.firmware, image=image)
        else:
            self._native.update_firmware(image, slot)

    def telemetry(self) -> Readings | None:
        """Return the profile's section on readings, with its command aimed at this drive."""
        if not (section := self._profile.telemetry):
            return None
        disk = self.access.disk()
        values = {**self._values(disk), "target": self._target(disk)}
        return replace(section, command=[_fill(word, values) for word in section.command])

    def _run(
        self, commands: VendorCommands, *, capacity: int | None = None, sector_size: int | None = None, image: str = ""
    ) -> None:
        # These tools refuse a device that is open, so the claim ends just before the first of them starts.
        with self.access.claimed(self._reached) as claim:
            disk = self.access.disk()
            if unseen := self._unseen():
                raise LabError(unseen)
            devices = [one.device for one in (disk, *self._reached(disk)) if one is disk or not one.device.namespace]
            capacity = capacity or claim.device.capacity
            values: Values = {
                **self._values(disk),
                "target": self._target(disk),
                "image": image,
                "capacity_bytes": capacity,
                "capacity_gb": round(capacity / _GB),
                "sector_size": sector_size or claim.device.sector_size,
            }
        detach, work, attach = (
            [[_fill(word, values) for word in command] for command in group]
            for group in (self._profile.detach, commands, self._profile.attach)
        )
        self.access.note_absence(WayBack(attach=attach))
        try:
            for command in detach:
                self._execute(command)
            for command in work:
                self._work(command, devices)
        except LabError:
            if not unfinished.find(disk.device):
                with suppress(LabError):
                    bring_back(self.access, attach)
            raise
        bring_back(self.access, attach)

    def _work(self, command: list[str], devices: list[Device]) -> None:
        """Run a command that erases or formats, and wait for a drive that works on after the tool has returned.

        A card that is detached cannot be asked, so there the tool's own exit is the end of the work.
        """
        with waiting.noted(VENDOR_COMMAND, *devices):
            if self._profile.detach or self._profile.attach:
                self._execute(command)
                return
            with waiting.followed(self.access, VENDOR_COMMAND, self.progress):
                try:
                    self._execute(command)
                finally:
                    if not self.access.wait_until(lambda _: True):
                        raise LabError(f"the device did not come back after `{' '.join(command)}`")

    def _execute(self, command: list[str]) -> None:
        try:
            tools.run(command, timeout_s=self.access.limits.timeout_s, answer=self._profile.answer, changes=True)
        except ToolError as error:
            if error.status < 0:
                raise LabError(f"{error}; it was killed, and the drive may still be at work") from None
            raise

    def _target(self, disk: Disk) -> str:
        """Return the tool's own name for the drive. Such numbers change, so it is looked up for every command."""
        return self._look_up(self._profile.target, disk)

    def _look_up(self, lookup: Lookup, disk: Disk, target: str | None = None) -> str:
        values = {**self._values(disk), "target": target}
        command = [_fill(word, values) for word in lookup.command]
        text = tools.run(command) if command else _fill(lookup.text, values)
        found = set(re.findall(_fill(lookup.pattern, values, re.escape), text, re.MULTILINE))
        if len(found) != 1:
            source = f"`{' '.join(command)}`" if command else repr(text)
            raise LabError(f"{source} gives {len(found)} names for {disk.device.path}, and one is needed")
        return str(found.pop())

    def _reached(self, disk: Disk) -> list[Disk]:
        """Return the other disks that a command of the tool changes.

        A card can show as several disks, which its tool takes as one.
        """
        target, card = self._target(disk), block.native.card(disk)
        found = block.siblings(disk)
        for other in block.native.disks():
            is_alike = detects(self._profile, other) or (card and block.native.card(other) == card)
            if is_alike and other.number != disk.number and other not in found:
                with suppress(LabError):
                    if self._target(other) == target:
                        found.append(other)
        return found

    def _unseen(self) -> str | None:
        unseen = self._native.unseen()
        return unseen and f"it would also reach {unseen}"

    def _values(self, disk: Disk) -> Values:
        card = block.native.card(disk)
        address = [f"{int(part, 16):02x}" for part in re.split(r"[:.]", card)] if card else []
        return {
            **dict.fromkeys(DISK_VALUES),
            "device": disk.device.path,
            "serial": disk.device.serial,
            **dict(zip(_PCI_VALUES, address)),
            **self._native.names_for_tools(disk),
        }


def bring_back(access: Access, attach: VendorCommands) -> None:
    for command in attach:
        tools.run(command, timeout_s=access.limits.timeout_s, changes=True)
    if access.wait_until(lambda _: True):
        block.native.rescan(access.disk())
    access.wait_for_return()


def _commands(profile: Profile) -> Iterator[list[str]]:
    groups = (
        getattr(profile, key) for key in ("detach", "attach", "erase", "resize", "overformat", "sectors", "firmware")
    )
    for group in (*groups, *profile.presets.values(), [profile.target.command]):
        yield from filter(None, group)


def _fill(template: str, values: Values, escape: Callable[[str], str] = str) -> str:
    def value(found: re.Match[str]) -> str:
        if values[found[1]] is None:
            remedy = "; give the profile a `windows` section" if sys.platform == "win32" else ""
            raise LabError(f"the vendor profile needs {found[0]}, which {values['device']} does not have{remedy}")
        return escape(str(values[found[1]]))

    return PLACEHOLDER.sub(value, template)
