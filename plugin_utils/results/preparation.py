"""What the roles before `workload` did to a host's devices, and what of it holds for a test."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ...module_utils.devices import layout
from ...module_utils.devices.layout import Layout
from ...module_utils.lab_error import LabError
from ...module_utils.preparation.erase import Erasure
from .manifest import Conditions, Manifest, TestRecord


@dataclass(frozen=True)
class Preparation:
    """By device name. `driver` is the name of the campaign's driver that is in place."""

    erasures: dict[str, Erasure] = field(default_factory=dict)
    layouts: dict[str, Layout] = field(default_factory=dict)
    conditions: dict[str, Conditions] = field(default_factory=dict)
    driver: str | None = None

    @classmethod
    def of(
        cls,
        erased: list[dict[str, Any]],
        formatted: list[dict[str, Any]],
        conditions: dict[str, Conditions],
        driver: str | None = None,
    ) -> Preparation:
        """From the roles' results."""
        erasures = {item["name"]: Erasure(**item) for item in erased}
        return cls(erasures, {item["name"]: Layout(**item["layout"]) for item in formatted}, conditions, driver or None)

    def record(self, manifest: Manifest, test: TestRecord) -> None:
        """Put what was read back from the device in place of what was planned."""
        if test.driver and test.driver != self.driver:
            raise LabError(
                f"the driver {test.driver} is not in place; run the driver role with it as driver_trial first"
            )
        erase = self.erasures.get(test.device)
        # An erase prepares one test: the next finds the device used.
        is_fresh = not any(other.host == test.host and other.erase == erase for other in manifest.tests)
        test.erase = erase if is_fresh else None
        formatted = self.layouts.get(test.device)
        if formatted and formatted.name == test.format:
            test.layout = formatted
        else:
            test.layout = layout.unformatted(test.layout, manifest.device_of(test).survey)
        test.conditions = self.conditions.get(test.device, {})
