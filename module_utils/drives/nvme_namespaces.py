"""Resizing an NVMe drive, by replacing its only namespace."""

from __future__ import annotations

import math

from ..devices import block, sysfs
from ..devices.model import Entry
from ..devices.sysfs import Controller, Disk
from ..host.tools import ToolError
from ..lab_error import LabError
from . import nvme_cli
from .access import Access
from .nvme_cli import Namespace, NvmeCli

# The fields of `nvme create-ns`.
Blueprint = dict[str, int]


def controller_of(disk: Disk) -> Controller:
    own = [controller for controller in sysfs.controllers(disk.device.serial) if controller.drive == disk.drive]
    if not own:
        raise LabError(f"{disk.device.path} has no controller that works")
    return next((controller for controller in own if controller.folder == disk.hardware), own[0])


def obstacle(entry: Entry, cli: NvmeCli, has_neighbours: bool) -> str | None:
    if not cli.identity.manages_namespaces or not cli.identity.total_bytes:
        return "it has no namespace management"
    if has_neighbours:
        return "it has other namespaces"
    if entry.serial is None or entry.namespace not in (None, 1):
        return "a new namespace gets a new WWN and may get another number, so name the drive by `serial` alone"
    return None


def grain(cli: NvmeCli, namespace: Namespace) -> int:
    """The step in which the drive wants a namespace's size."""
    listed = cli.read("id-ns-granularity") if cli.identity.tells_granularity else {}
    steps = listed.get("namespace-granularity-list", [])
    index = nvme_cli.format_index(namespace.sectors.code or 0) if listed.get("attributes", 0) & 1 else 0
    sizes = steps[index].values() if index < len(steps) else ()
    return math.lcm(4096, *(int(size) or 1 for size in sizes))


def replace(access: Access, capacity: int) -> None:
    with nvme_cli.pinned(controller_of(access.disk())) as cli:
        with access.claimed() as claim:
            number = claim.device.namespace
            if controller_of(access.disk()) != cli.controller or cli.allocated() != [number]:
                raise LabError("the drive's namespaces have changed")
            old = cli.namespace(number)
            blueprint = _blueprint(old, old.blocks)
            controllers = cli.attached_to(number)
            access.note_absence(namespace=blueprint, controllers=controllers)
            try:
                cli.run("delete-ns", f"--namespace-id={number}", timeout_s=access.limits.timeout_s)
            except ToolError:
                if cli.allocated() == [number]:
                    access.note_absence()
                raise
        cli.run("ns-rescan")
        try:
            _create(access, cli, _blueprint(old, capacity // old.sectors.size), controllers)
        except LabError as error:
            was_created = bool(cli.allocated())
            try:
                _create(access, cli, blueprint, controllers)
            except LabError:
                raise LabError(f"{error}; the device is away, and the playbook ssd.lab.restore tries again") from None
            if not was_created:
                raise ToolError(f"{error}; the namespace is back at its last size") from None


def bring_back(access: Access, namespace: Blueprint, controllers: list[int]) -> None:
    """Finish a replacement that was cut short. Nothing is deleted here."""
    matches = sysfs.controllers(access.entry.serial)
    if len({controller.drive for controller in matches}) != 1:
        raise LabError(f"{'several drives have' if matches else 'no drive has'} serial {access.entry.serial}")
    with nvme_cli.pinned(matches[0]) as cli:
        _create(access, cli, namespace, controllers)


def _blueprint(namespace: Namespace, blocks: int) -> Blueprint:
    code = namespace.sectors.code or 0
    placement = {option: value for option, value in namespace.placement.items() if value}
    return {
        "nsze": blocks,
        "ncap": blocks,
        "flbas": code & 0xFF,
        "dps": code >> 8,
        "nmic": namespace.sharing,
        **placement,
    }


def _create(access: Access, cli: NvmeCli, blueprint: Blueprint, controllers: list[int]) -> None:
    if not cli.allocated():
        options = (f"--{name}={value}" for name, value in blueprint.items())
        cli.run("create-ns", *options, timeout_s=access.limits.timeout_s)
    # The drive picks the number, and not every version prints it.
    numbers = cli.allocated()
    if len(numbers) != 1:
        raise LabError(f"the drive should have one namespace, and has {len(numbers)}")
    for controller in sorted({cli.identity.controller_id, *controllers} - set(cli.attached_to(numbers[0]))):
        cli.run("attach-ns", f"--namespace-id={numbers[0]}", f"--controllers={controller}")
    cli.run("ns-rescan")
    if access.entry.namespace not in (None, *numbers):
        raise block.AbsentError(f"the drive numbered its new namespace {numbers[0]}; remove `namespace` from its entry")
    access.wait_for_return()
