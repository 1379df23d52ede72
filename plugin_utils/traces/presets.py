"""The layouts of published traces, and telling by its first lines which of them a table has."""

from __future__ import annotations

from dataclasses import dataclass

from .table import Table, TableLayout

_SECTOR = 512
_YEAR_2001_NS = 10**18


@dataclass(frozen=True)
class Preset:
    """`name` is for campaigns and `title` for reports. `header` has the usual name of each column.

    The plain numbers of a layout that `has_dates` could be anything, so it is recognised only by such times.
    """

    name: str
    title: str
    header: str
    layout: TableLayout
    has_dates: bool = False
    blank_kind: str | None = None

    def parser(self) -> Table:
        return Table(self.layout, tuple(self.header.split()), self.blank_kind)

    def fits(self, lines: list[bytes], *, is_named: bool) -> bool:
        parse = self.parser()
        try:
            times = [found.time_ns for found in map(parse, lines) if found]
        except ValueError:
            return False
        if is_named or parse.has_usual_header:
            return True
        if not times or (self.has_dates and min(times) < _YEAR_2001_NS):
            return False
        # Only MSR's words for reads and writes tell it from others without the names of its columns.
        return self.name == "msr" or not parse.has_unknown_header


def _layout(**columns: object) -> TableLayout:
    return TableLayout.model_validate(columns)


_IN_SECTORS = {"offset_unit": _SECTOR, "size_unit": _SECTOR}
_DISKSIM = {"time": 1, "disk": 2, "offset": 3, "size": 4, "kind": 5, "read": 1, "write": 0, **_IN_SECTORS}
PRESETS = (
    Preset(
        "msr",
        "MSR Cambridge CSV",
        "Timestamp Hostname DiskNumber Type Offset Size ResponseTime",
        _layout(time=1, time_unit="100ns", disk=[2, 3], kind=4, offset=5, size=6, read="read", write="write"),
    ),
    Preset(
        "alibaba",
        "Alibaba",
        "device_id opcode offset length timestamp",
        _layout(disk=1, kind=2, offset=3, size=4, time=5, time_unit="us", read="r", write="w"),
        has_dates=True,
    ),
    Preset(
        "tencent",
        "Tencent CBS",
        "Timestamp Offset Size IOType VolumeID",
        _layout(time=1, time_unit="s", offset=2, size=3, kind=4, disk=5, read=0, write=1, **_IN_SECTORS),
        has_dates=True,
    ),
    Preset(
        "spc",
        "SPC",
        "ASU LBA Size Opcode Timestamp",
        _layout(disk=1, offset=2, offset_unit=_SECTOR, size=3, kind=4, time=5, time_unit="s", read="r", write="w"),
    ),
    Preset(
        "systor",
        "SYSTOR",
        "Timestamp Response IOType LUN Offset Size",
        _layout(time=1, time_unit="s", kind=3, disk=4, offset=5, size=6, read="r", write="w"),
        has_dates=True,
        blank_kind="unanswered",
    ),
    # DiskSim counts milliseconds with a fraction. The SSD simulators that took its layout count whole nanoseconds.
    Preset("disksim", "DiskSim, in nanoseconds", "time device block size flags", _layout(time_unit="ns", **_DISKSIM)),
    Preset("disksim", "DiskSim, in milliseconds", "time device block size flags", _layout(time_unit="ms", **_DISKSIM)),
    Preset(
        "fiu",
        "FIU",
        "time pid process lba size operation major minor md5",
        _layout(time=1, time_unit="ns", offset=4, size=5, kind=6, disk=[7, 8], read="r", write="w", **_IN_SECTORS),
    ),
    Preset(
        "cloudphysics",
        "CloudPhysics",
        "version time op size lbn",
        # The kinds are SCSI's operation codes, in hexadecimal.
        _layout(
            time=2,
            time_unit="s",
            kind=3,
            size=4,
            offset=5,
            offset_unit=_SECTOR,
            read=["28", "88", "a8", "08"],
            write=["2a", "8a", "aa", "0a"],
        ),
    ),
)
NAMES = tuple(dict.fromkeys(preset.name for preset in PRESETS))
BY_TITLE = {preset.title: preset for preset in PRESETS}


def named(name: str, lines: list[bytes]) -> Preset:
    own = [preset for preset in PRESETS if preset.name == name]
    return next((preset for preset in own if preset.fits(lines, is_named=True)), own[0])


def fitting(lines: list[bytes]) -> list[Preset]:
    """Return the layouts that fit the most of these lines, so that a later mistake is reported as one."""
    for count in (len(lines), 2, 1):
        found = {one.name: one for one in reversed(PRESETS) if one.fits(lines[:count], is_named=False)}
        if found:
            return list(reversed(found.values()))
    return []
