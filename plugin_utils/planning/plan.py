"""A checked plan, and the start of its run."""

from __future__ import annotations

import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ...module_utils import display
from ...module_utils.devices import files
from ...module_utils.lab_error import LabError
from ..inputs.erasing import EraseSettings
from ..jobs import options
from ..jobs.compile import Recipe
from ..results import caveats, departures, recording
from ..results.folder import RunFolder
from ..results.manifest import Manifest, TestRecord
from ..traces import store
from . import estimate, planner
from .estimate import Estimate

_MOST_MEMORY_SHARE = 0.8


@dataclass(frozen=True)
class PlannedTest:
    record: TestRecord
    recipe: Recipe
    estimate: Estimate
    skip: str | None


@dataclass(frozen=True)
class Plan:
    run: RunFolder
    manifest: Manifest
    tests: list[PlannedTest]

    @classmethod
    def checked(cls, run: RunFolder, manifest: Manifest) -> Plan:
        """Render every job and see that the results fit, so that neither can fail after an erase."""
        tests = []
        for record, recipe in zip(manifest.tests, planner.recipes(manifest, manifest.tests), strict=True):
            phases = recipe.compiled()
            record.judging = {phase.name: phase.judging for phase in phases if phase.judging}
            patterns = [options.data_pattern(step.job) for phase in phases for step in phase.steps]
            record.data = next((pattern for pattern in patterns if pattern != "random"), "random")
            record.warnings = caveats.of_test(manifest, record)
            record.departures = departures.of_test(manifest, record)
            cost = estimate.of(recipe)
            _check_memory(manifest, record, cost.memory_bytes)
            skip = planner.skip_reason(recipe)
            tests.append(PlannedTest(record, recipe, Estimate() if skip else cost, skip))
        nearest = next(folder for folder in (run.path, *run.path.parents) if folder.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise LabError(f"lab_results_dir: {nearest} is not a folder that can be written")
        files.check_space({run.path: sum(test.estimate.result_bytes for test in tests)})
        return cls(run, manifest, tests)

    def start(self) -> None:
        recording.create(self.run, self.manifest)
        for path, trace in self.manifest.traces.items():
            store.keep(self.run.path, Path(path), trace)
        for test in self.tests:
            if test.skip:
                recording.skip(self.run, test.record.id, test.recipe.compiled(), test.skip)

    def work_by_host(self) -> dict[str, list[dict[str, Any]]]:
        """What the playbook loops over."""
        work: dict[str, list[dict[str, Any]]] = {}
        for test in (test for test in self.tests if not test.skip):
            record, campaign = test.record, test.recipe.loaded.campaign
            device = self.manifest.device_of(record)
            wanted = next(item for item in campaign.formats if item.name == record.format)
            work.setdefault(record.host, []).append(
                {
                    "id": record.id,
                    "device": asdict(device.entry),
                    "driver": next((item.model_dump() for item in campaign.drivers if item.name == record.driver), {}),
                    "erase": test.recipe.method.model_dump(include=set(EraseSettings.model_fields)),
                    "format": planner.format_for(wanted, test.recipe.method, device.survey).model_dump(),
                }
            )
        return work


def _check_memory(manifest: Manifest, record: TestRecord, needed: int) -> None:
    present = int(manifest.hosts[record.host].platform["memory_bytes"] or 0)
    if present and needed > present * _MOST_MEMORY_SHARE:
        raise LabError(
            f"{record.title}: fio needs about {display.size(needed)} of memory to hold the trace, and the host has "
            f"{display.size(present)}; use a shorter trace, or one depth for each item of `tests`"
        )
