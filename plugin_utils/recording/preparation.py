"""What the roles before `workload` did to a host's devices, and what of it holds for a test."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...module_utils.schema import display, layout
from ...module_utils.schema.codec import decode
from ...module_utils.schema.erasure import Erasure
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.layout import Layout
from ...module_utils.schema.survey import Survey
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..runs.volumes import Conditions, Member


@dataclass(frozen=True)
class Preparation:
    """What has been done to each device, by its name. `driver` names the campaign's driver that is in place."""

    erasures: dict[str, Erasure] = field(default_factory=dict)
    layouts: dict[str, Layout] = field(default_factory=dict)
    conditions: dict[str, Conditions] = field(default_factory=dict)
    driver: str | None = None

    @classmethod
    def of(cls, results: list[dict[str, Any]], driver: str | None = None) -> Preparation:
        """Gather what was done to a host's devices.

        Each of the `results` has what the roles returned: the devices `erased` and `formatted`, and `conditions`.
        """
        return cls(
            {item["name"]: decode(Erasure, item) for one in results for item in one.get("erased", [])},
            {item["name"]: Layout(**item["layout"]) for one in results for item in one.get("formatted", [])},
            {name: found for one in results for name, found in one.get("conditions", {}).items()},
            driver or None,
        )

    def check_driver(self, test: TestRecord) -> None:
        if test.driver and test.driver != self.driver:
            raise LabError(
                f"the driver {test.driver} is not in place; run the driver role with it as driver_trial first"
            )

    def record(self, manifest: Manifest, test: TestRecord) -> None:
        """Put what was read back from the device in place of what was planned."""
        members = [self.member(manifest, test, planned) for planned in test.prepared]
        erasures = [member.erase for member in members if member.erase]
        test.erase = min(erasures, key=lambda erasure: erasure.purge) if len(erasures) == len(members) else None
        if test.volume:
            test.volume.members = members
            test.layout = test.volume.layout()
        else:
            test.layout, test.conditions = members[0].layout, members[0].conditions

    def member(self, manifest: Manifest, test: TestRecord, planned: Member) -> Member:
        """Return one of a test's devices as it has been prepared."""
        name = planned.name
        erase, formatted = self.erasures.get(name), self.layouts.get(name)
        if formatted and formatted.name == test.format and test.driver is None:
            _check_capacity(planned, formatted, manifest.device_of(test, name).survey)
        # An erase prepares one test: the next finds the device used.
        used = (one.erase for other in manifest.attempts if other.host == test.host for one in other.prepared)
        if not formatted or formatted.name != test.format:
            formatted = layout.unformatted(planned.layout, manifest.device_of(test, name).survey)
        found = {
            "layout": formatted,
            "erase": None if erase in used else erase,
            "conditions": self.conditions.get(name, {}),
        }
        return planned.model_copy(update=found)


def _check_capacity(planned: Member, formatted: Layout, survey: Survey) -> None:
    """Refuse a drive that has changed its capacity by itself. A resize, or other sectors, can change it as planned."""
    sectors = survey.shape.sectors
    keeps_its_sectors = (formatted.sector_size, formatted.protection) == (sectors.size, sectors.protection)
    is_fixed = keeps_its_sectors and not (survey.resize or survey.presets)
    if is_fixed and not layout.is_near(formatted.capacity, planned.layout.capacity, survey):
        now, before = (display.size(one.capacity) for one in (formatted, planned.layout))
        raise LabError(
            f"device {planned.name!r}: the format {formatted.name!r} comes to {now} now, and was planned with "
            f"{before}; give the drive its capacity back, or start another run"
        )
