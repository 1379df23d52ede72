"""Several runs as one, and the settings in which they differ."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ...module_utils.schema.errors import LabError
from ..config.campaign import Campaign
from ..runs import differences
from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord

# These only say which tests there are, or what is watched meanwhile.
_NO_SETTINGS = (
    "workloads",
    "traces",
    "formats",
    "drivers",
    "devices",
    "repeats",
    "origins",
    "watchdog",
    "max_temperature",
    "telemetry",
    "telemetry_interval",
    "verify",
    "erase_timeout",
    "erase_stall",
)


class Merger:
    """Join several runs into one manifest, for a common report.

    In `manifest`, a test's id starts with its run's name, and so does that of a host that several runs have.

    One run stays as it is. `unlike` are the groups whose tests had different settings.
    """

    def __init__(self, runs: list[Manifest]) -> None:
        if len({(run.run_id, run.nonce) for run in runs}) < len(runs):
            raise LabError("one run is named twice")
        ids = Counter(run.run_id for run in runs)
        self.runs = runs
        self.names = [
            f"{run.run_id} #{number}" if ids[run.run_id] > 1 else run.run_id for number, run in enumerate(runs, 1)
        ]
        self._shared = Counter(host for run in runs for host in {*run.hosts, *run.clients, *run.missing})
        self._origins = {
            self.id_of(index, test.id): (index, test) for index, run in enumerate(runs) for test in run.tests
        }
        self._items = [items_by_case(run) for run in runs]
        self.manifest = runs[0] if len(runs) == 1 else self._merged()
        self.unlike: set[tuple[str, int]] = set()
        self.differences = list(dict.fromkeys(self._differences())) if len(runs) > 1 else []

    def id_of(self, index: int, test_id: str) -> str:
        return test_id if len(self.runs) == 1 else f"{self.names[index]}/{test_id}"

    def place_of(self, test: TestRecord) -> tuple[str, str]:
        """Return the name of its run, and its host's own name."""
        index, own = self._origins[test.id]
        return self.names[index], own.host

    def item_of(self, test: TestRecord) -> int:
        return self._origins[test.id][1].item

    def group_of(self, test: TestRecord) -> tuple[str, int]:
        """Tests are compared if they measure the same case, for the same time in their runs."""
        index, own = self._origins[test.id]
        return own.case, self._items[index][own.case].index(own.item)

    def _merged(self) -> Manifest:
        names = " and ".join(dict.fromkeys(run.campaign.name for run in self.runs))
        first = {key: getattr(self.runs[0], key) for key in ("nonce", "created", "seed", "versions", "campaign_source")}
        campaign = self.runs[0].campaign.model_copy(update={"name": names, "description": "", "tests": []})
        whole = Manifest(run_id=" and ".join(self.names), campaign=campaign, job_templates={}, **first)
        for index, run in enumerate(self.runs):
            self._add(whole, index, run.model_copy(deep=True))
        whole.rivals = list({rival.name: rival for run in self.runs for rival in run.rivals}.values())
        whole.shortened = any(run.shortened for run in self.runs)
        return whole

    def _add(self, whole: Manifest, index: int, run: Manifest) -> None:
        def host(name: str) -> str:
            return f"{name} ({self.names[index]})" if self._shared[name] > 1 else name

        for test in run.attempts:
            test.id, test.item = self.id_of(index, test.id), test.item + len(whole.campaign.tests)
            test.together = [self.id_of(index, other) for other in test.together]
        placed: list[Any] = [*run.attempts, *run.devices, *(one for test in run.attempts for one in test.generators)]
        for one in placed:
            one.host = host(one.host)
        for key in ("hosts", "clients", "missing", "claims"):
            getattr(whole, key).update({host(name): value for name, value in getattr(run, key).items()})
        for key in ("tests", "earlier_attempts", "devices", "changes"):
            getattr(whole, key).extend(getattr(run, key))
        for item in run.campaign.tests:
            traces = [one.at(f"{index}/{one.file}") for one in item.trace_files()]
            whole.campaign.tests.append(item.model_copy(update={"traces": traces}) if traces else item)
        whole.traces.update({f"{index}/{path}": trace for path, trace in run.traces.items()})

    def _differences(self) -> Iterator[str]:
        firsts: dict[object, tuple[int, Any]] = {}
        campaigns = [run.campaign.resolved() for run in self.runs]
        for test_id, (index, test) in self._origins.items():
            run, group = self.runs[index], self.group_of(test.model_copy(update={"id": test_id}))
            sides: dict[object, tuple[str, Any]] = {
                group: (f"{test.case}: ", settings_of(run, campaigns[index], test)),
                (group, "fill"): (f"{test.case}: ", {"fill": _fills(run, test)}),
                test.host: (f"{test.host}: ", {**differences.of_host(run.hosts[test.host]), "memory_bytes": None}),
                None: ("the version of ", {"ssdlab": run.versions["ssdlab"]}),
            }
            for key, (where, facts) in sides.items():
                first, before = firsts.setdefault(key, (index, facts))
                if first == index:
                    continue
                for line in differences.between(before, facts, where):
                    if key == group:
                        self.unlike.add(group)
                    yield f"From the run {self.names[first]} to {self.names[index]}, {line}."


def items_by_case(run: Manifest) -> dict[str, list[int]]:
    """Return, for each case, the items of the campaign's `tests` that measure it."""
    found: dict[str, set[int]] = {}
    for test in run.tests:
        found.setdefault(test.case, set()).add(test.item)
    return {case: sorted(items) for case, items in found.items()}


def settings_of(run: Manifest, campaign: Campaign, test: TestRecord) -> dict[str, object]:
    """Return what a test's settings mean: with the defaults of those that its version did not write."""
    method, trace = campaign.tests[test.item], run.trace_of(test)
    item = method.model_dump(mode="json", exclude=set(_NO_SETTINGS))
    if "fill" in item:
        # Whether it fills can depend on the device, so that is compared for each pair of tests.
        del item["fill"]["when"]
    used = (test.workload,) if test.workload in method.named_workloads() else method.named_workloads()
    own = [one for one in campaign.workloads if one.name in used]
    return {
        **item,
        "workload": {one.name: one.model_dump(mode="json") for one in own},
        "job_files": [run.job_templates.get(one.job_file) for one in own if one.job_file],
        "trace": trace and trace.model_dump(mode="json", include={"sha256", "format", "action", "layout", "span_s"}),
        "job_template": run.job_templates.get(method.job_template or ""),
    }


def _fills(run: Manifest, test: TestRecord) -> str:
    filled = {one.is_filled for one in run.tests if (one.item, one.workload) == (test.item, test.workload)}
    return "on some devices" if len(filled) > 1 else "always" if test.is_filled else "never"
