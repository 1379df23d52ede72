"""NVMe drives."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from ..disks.block import siblings
from ..disks.unfinished import FORMAT, SANITIZE
from ..platform.linux import sysfs
from ..platform.linux.sysfs import Disk
from ..schema import display
from ..schema.devices import Facts
from ..schema.errors import LabError
from ..schema.nvme import Namespace
from ..schema.survey import EraseMethod, Sectors, Shape, Survey
from . import nvme_cli, nvme_namespaces, waiting
from .access import Access
from .nvme_cli import SANITIZE_LOG, NvmeCli, RejectedError
from .nvme_namespaces import controller_of
from .plain import PlainDrive
from .waiting import CommandStatus

_ERASE_SETTINGS = {"nvme-format-user": 1, "nvme-format-crypto": 2}
_READ_ONLY_WARNING = 8
_POWER_FEATURE = 2
_CACHE_FEATURE = 6
_UNTOLD_CACHE = "the drive does not tell whether its cache is on"

_SANITIZE_ACTIONS = {"nvme-sanitize-block": 2, "nvme-sanitize-crypto": 4}

_EXIT_FAILURE_MODE = 1
# Without this, a drive whose sanitize fails stays unusable until one succeeds.
_ALLOW_UNRESTRICTED_EXIT = 8
_DONE, _RUNNING, _FAILED, _DONE_WITH_DEALLOCATION = range(1, 5)


def hidden(cli: NvmeCli, disk: Disk) -> list[str]:
    """Return the namespaces that have no block device here. They can hold data, or be in use by another host."""
    if cli.identity.may_hide_namespaces:
        return ["namespaces that only another of the drive's controllers may see"]
    seen = [other.device.namespace for other in (disk, *siblings(disk))]
    numbers = cli.allocated() if cli.identity.manages_namespaces else []
    return [f"namespace {number}, which is not attached here" for number in numbers if number not in seen]


class NvmeDrive(PlainDrive):
    HAS_LAYOUT = True

    def survey(self) -> Survey:
        disk = self.access.disk()
        cli = NvmeCli(controller_of(disk))
        no_sanitize = _sanitize_obstacle(cli)
        identity, namespace = cli.identity, cli.namespace(disk.device.namespace)
        waiting.refuse_if_running(FORMAT, _formatting(namespace))
        visible, unseen = siblings(disk), hidden(cli, disk)
        shared = f"it would also reach {unseen[0]}" if unseen else self.access.refusal(visible)
        format_blocked = (shared or _unlike(cli, namespace, visible)) if identity.erase_reaches_all else None
        offered = {
            "nvme-sanitize-block": (identity.sanitizes_block, shared or no_sanitize),
            "nvme-sanitize-crypto": (identity.sanitizes_crypto, shared or no_sanitize),
            "nvme-format-user": (identity.formats, format_blocked),
            "nvme-format-crypto": (identity.formats_crypto, format_blocked),
        }
        methods = [EraseMethod(name, blocked) for name, (supported, blocked) in offered.items() if supported]
        shape = Shape(disk.device.capacity, namespace.sectors, _write_cache(cli))
        neighbours = [*(f"namespace {other.device.namespace}" for other in visible), *unseen]
        survey = replace(
            Survey.fixed(shape, methods + super().survey().erase_methods),
            sector_formats=namespace.formats if identity.formats else [namespace.sectors],
            no_resize=nvme_namespaces.obstacle(self.access.entry, cli, namespace, bool(neighbours)),
            no_sectors="its namespaces share one format" if identity.format_reaches_all and neighbours else None,
            no_cache=_UNTOLD_CACHE if identity.has_write_cache and shape.write_cache is None else shared,
            power_states=identity.working_power_states,
            no_power=shared,
            neighbours=neighbours,
            failure=_failure(cli, disk, has_neighbours=bool(neighbours)),
            indirection_unit=namespace.indirection_unit,
        )
        return _with_capacity(survey, cli, namespace)

    def erase(self, method: str) -> None:
        if method in _SANITIZE_ACTIONS:
            with self._command(reaches_all=True) as (cli, _):
                _sanitize(cli, method, self.access)
        elif method in _ERASE_SETTINGS:
            reaches_all = self._cli().identity.erase_reaches_all
            with self._command(reaches_all=reaches_all) as (cli, number):
                self._format(cli, number, cli.namespace(number).sectors, _ERASE_SETTINGS[method])
        else:
            super().erase(method)

    def progress(self, disk: Disk, work: str) -> CommandStatus | None:
        """After other work than a sanitize, the log's outcome may be an earlier one's, so only "running" counts."""
        cli = NvmeCli(controller_of(disk))
        now = None if work == FORMAT else _sanitize_progress(cli)
        if work == SANITIZE or (now and now.running):
            return now
        return _formatting(cli.namespace(disk.device.namespace))

    def resize(self, capacity: int) -> int:
        return nvme_namespaces.replace(self.access, capacity)

    def set_sectors(self, sectors: Sectors) -> None:
        with self._command(reaches_all=self._cli().identity.format_reaches_all) as (cli, number):
            self._format(cli, number, sectors, 0)
            now = cli.namespace(number)
        expected = (now.blocks * now.sectors.size, now.sectors.size)
        if not self.access.wait_until(lambda disk: (disk.device.capacity, disk.device.sector_size) == expected):
            raise LabError(f"the kernel has not taken up the format {now.sectors}")

    def set_write_cache(self, on: bool) -> None:
        with self._command(reaches_all=True) as (cli, _):
            cli.set_feature(_CACHE_FEATURE, int(on))

    def set_power_state(self, state: int) -> None:
        with self._command(reaches_all=True) as (cli, _):
            # The bits above the state are a hint about the workload, which stays as it is.
            cli.set_feature(_POWER_FEATURE, cli.feature(_POWER_FEATURE) & 0xE0 | state)

    def firmware(self) -> tuple[str | None, str | None]:
        """Ask the drive itself for its model and revision.

        Not every kernel reads the revision again after an update.
        """
        identity = self._cli().identity
        return identity.model, identity.firmware

    def check_firmware_update(self) -> None:
        cli, disk = self._cli(), self.access.disk()
        if not cli.identity.takes_firmware:
            raise LabError("it does not take firmware by NVMe's commands")
        unseen = hidden(cli, disk)
        if refusal := f"it would also reach {unseen[0]}" if unseen else self.access.refusal(siblings(disk)):
            raise LabError(f"a firmware update is refused: {refusal}")

    def update_firmware(self, image: str, slot: int) -> None:
        with self._command(reaches_all=True) as (cli, _):
            cli.update_firmware(image, slot)
        self.access.wait_until(lambda disk: bool(sysfs.controllers(disk.device.serial)))

    def power(self) -> Facts:
        cli = self._cli()
        with suppress(OSError, IndexError):
            state = cli.feature(_POWER_FEATURE) & 0x1F
            return {"power_state": str(state), "power_limit_w": cli.identity.power_limits_w[state] or None}
        return {}

    def unseen(self) -> str | None:
        return next(iter(hidden(self._cli(), self.access.disk())), None)

    def names_for_tools(self, disk: Disk) -> dict[str, object]:
        return {"controller": controller_of(disk).path} if disk.device.protocol == "nvme" else {}

    def _format(self, cli: NvmeCli, number: int | None, sectors: Sectors, erase_setting: int) -> None:
        """The drive answers Format NVM only when it has ended."""
        with waiting.noted(FORMAT, self.access.disk().device):
            cli.format(number, sectors, erase_setting, self.access.limits.timeout_s)

    def _cli(self) -> NvmeCli:
        return NvmeCli(controller_of(self.access.disk()))

    @contextmanager
    def _command(self, *, reaches_all: bool) -> Iterator[tuple[NvmeCli, int | None]]:
        """Lend the controller and the namespace's number, with everything that the command reaches claimed."""
        with self.access.claimed(siblings if reaches_all else lambda _: ()) as claim:
            disk = self.access.disk()
            with nvme_cli.pinned(controller_of(disk)) as cli:
                if reaches_all and (unseen := hidden(cli, disk)):
                    raise LabError(f"it would also reach {unseen[0]}")
                yield cli, claim.device.namespace


def _formatting(namespace: Namespace) -> CommandStatus | None:
    left = namespace.format_left_pct
    return CommandStatus(running=True, share=1 - left / 100) if left else None


def _write_cache(cli: NvmeCli) -> bool | None:
    with suppress(OSError):
        return bool(cli.feature(_CACHE_FEATURE) & 1) if cli.identity.has_write_cache else None
    return None


def _failure(cli: NvmeCli, disk: Disk, *, has_neighbours: bool) -> str | None:
    """Say what shows that the drive has failed, or return None.

    A drive that has lost its mapping shows a token namespace, and yet has nothing left to allocate.
    """
    identity, capacity = cli.identity, disk.device.capacity
    if not has_neighbours and not identity.unallocated_bytes and capacity < identity.total_bytes // 100:
        return f"it shows only {display.size(capacity)} of its {display.decimal_size(identity.total_bytes)}"
    with suppress(RejectedError):
        if cli.log(nvme_cli.SMART_LOG)[0] & _READ_ONLY_WARNING:
            return "its SMART log says that it has become read-only"
    return None


def _unlike(cli: NvmeCli, namespace: Namespace, others: list[Disk]) -> str | None:
    if not cli.identity.format_reaches_all:
        return None
    for other in others:
        if cli.namespace(other.device.namespace).sectors != namespace.sectors:
            return f"it would change the sector format of {other.device.path}"
    return None


def _with_capacity(survey: Survey, cli: NvmeCli, namespace: Namespace) -> Survey:
    """Add the factory capacity and the way to resize, for a namespace that has the drive to itself."""
    identity, sectors = cli.identity, namespace.sectors
    if survey.neighbours or not identity.manages_namespaces or not identity.total_bytes:
        return survey
    grain = nvme_namespaces.grain(cli, namespace)
    block_bytes = sectors.size + sectors.metadata
    # The total need not be a multiple of the grain.
    room = identity.total_bytes // block_bytes * sectors.size
    full = survey.shape.capacity if identity.is_filled_by(namespace.blocks * block_bytes, grain) else room
    if survey.no_resize:
        return replace(survey, factory_capacity=full)
    return replace(survey, factory_capacity=full, full_capacity=full, resize="namespace", grain=grain)


# NVMe Sanitize. The command returns at once, and only the drive's log tells how it went.


def _sanitize_progress(cli: NvmeCli) -> CommandStatus | None:
    """Return what the drive's log says of its last sanitize, or None if it names none or an unknown state."""
    if not (cli.identity.sanitizes_block or cli.identity.sanitizes_crypto):
        return None
    done, status = struct.unpack_from("<2H", cli.log(SANITIZE_LOG))
    state = status & 7
    if state == _RUNNING:
        return CommandStatus(running=True, share=done / 65536)
    if state in (_DONE, _FAILED, _DONE_WITH_DEALLOCATION):
        return CommandStatus(running=False, has_failed=state == _FAILED)
    return None


def _sanitize_obstacle(cli: NvmeCli) -> str | None:
    """Return why a sanitize could not be followed. While one runs, the drive takes no I/O, and that is an error."""
    try:
        waiting.refuse_if_running(SANITIZE, _sanitize_progress(cli))
    except RejectedError:
        return "the drive does not give its sanitize log, so the end of a sanitize could not be seen"
    return None


def _sanitize(cli: NvmeCli, method: str, access: Access) -> None:
    try:
        with waiting.noted(SANITIZE, access.disk().device):
            cli.sanitize(_SANITIZE_ACTIONS[method] | _ALLOW_UNRESTRICTED_EXIT)
            waiting.until_done(access, SANITIZE, lambda *_: _sanitize_progress(cli))
    except waiting.WorkFailedError:
        with suppress(LabError):
            cli.sanitize(_EXIT_FAILURE_MODE)
        raise
