"""Several runs as one, and the settings in which they differ."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import Any

from ...module_utils.schema.errors import LabError
from ..results.conditions import define_workload
from ..results.result import Case, ResultReader
from ..run import differences
from ..run.manifest import Manifest
from ..run.test_record import TestRecord
from .comparability import Aspect, Difference, list_differences_of_conditions


class Merger:
    """Join several runs into one manifest, for a common report.

    In `manifest`, a test's id starts with its run's name, and so does that of a host that several runs have.

    One run stays as it is. `unlike` are the cases whose tests had different settings.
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
        self.readers = list(map(ResultReader, runs))
        self.manifest = runs[0] if len(runs) == 1 else self._merged()
        self.unlike: set[Case] = set()
        self.differences = list(dict.fromkeys(self._differences())) if len(runs) > 1 else []

    def id_of(self, index: int, test_id: str) -> str:
        return test_id if len(self.runs) == 1 else f"{self.names[index]}/{test_id}"

    def place_of(self, test: TestRecord) -> tuple[str, str]:
        """Return the name of its run, and its host's own name."""
        index, own = self._origins[test.id]
        return self.names[index], own.host

    def item_of(self, test: TestRecord) -> int:
        return self._origins[test.id][1].item

    def case_of(self, test: TestRecord) -> Case:
        """Tests are shown together if they measure the same case, for the same time in their runs."""
        index, own = self._origins[test.id]
        return self.readers[index].cases[own.id]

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
        """Hold each run against the first that has the same case, the same drive in it, or the same host."""
        firsts: dict[object, tuple[int, TestRecord]] = {}
        for index, test in self._origins.values():
            case, drive = self.readers[index].cases[test.id], self.readers[index].drives[test.host, test.device]
            comparisons = {
                case: self._compare_settings,
                (case, drive.identity, test.setup): self._compare_conditions,
                test.host: self._compare_hosts,
            }
            for key, compare in comparisons.items():
                first, earlier = firsts.setdefault(key, (index, test))
                if first != index:
                    yield from self._sentences(first, index, compare(first, earlier, index, test))
        for index, run in enumerate(self.runs):
            before, now = self.runs[0].versions["ssdlab"], run.versions["ssdlab"]
            yield from self._sentences(0, index, differences.between(before, now, "the version of ssdlab"))

    def _sentences(self, first: int, index: int, lines: Iterator[str]) -> Iterator[str]:
        return (f"From the run {self.names[first]} to {self.names[index]}, {line}." for line in lines)

    def _list_differences(self, first: int, earlier: TestRecord, index: int, test: TestRecord) -> list[Difference]:
        before, now = self.readers[first].conditions[earlier.id], self.readers[index].conditions[test.id]
        return list_differences_of_conditions(before, now, is_one_model=True)

    def _compare_settings(self, first: int, earlier: TestRecord, index: int, test: TestRecord) -> Iterator[str]:
        """Name what the campaigns ask differently. Charts go by a workload's name, so that must mean the same too."""
        old, new = _define_workloads(self.runs[first], earlier), _define_workloads(self.runs[index], test)
        where = f"{test.case}: "
        lines = [
            line
            for name in old
            if name in new
            for line in differences.between(old[name], new[name], f"{where}workload.{name}")
        ]
        said = {"workload": None} if lines else {}
        for one in self._list_differences(first, earlier, index, test):
            if one.aspect is Aspect.SETTINGS:
                lines += differences.between({**one.before, **said}, {**one.now, **said}, where)
        if lines:
            self.unlike.add(self.readers[index].cases[test.id])
        yield from lines
        yield from differences.between(
            _fills(self.runs[first], earlier), _fills(self.runs[index], test), f"{where}fill"
        )

    def _compare_conditions(self, first: int, earlier: TestRecord, index: int, test: TestRecord) -> Iterator[str]:
        for one in self._list_differences(first, earlier, index, test):
            if one.aspect not in (Aspect.SETTINGS, Aspect.FILL, Aspect.SYSTEM):
                yield from one.sentences(f"{test.device} on {test.host}, {test.setup}: ")

    def _compare_hosts(self, first: int, _: TestRecord, index: int, test: TestRecord) -> Iterator[str]:
        before, now = (
            {**differences.comparable_host(self.runs[one].hosts[test.host]), "memory_bytes": None}
            for one in (first, index)
        )
        return differences.between(before, now, f"{test.host}: ")


def _define_workloads(run: Manifest, test: TestRecord) -> dict[str, object]:
    named = run.method_of(test).named_workloads()
    used = [test.workload] if test.workload in named else named
    return {one.name: define_workload(one, run) for one in run.campaign.workloads if one.name in used}


def _fills(run: Manifest, test: TestRecord) -> str:
    filled = {one.is_filled for one in run.tests if (one.item, one.workload) == (test.item, test.workload)}
    return "on some devices" if len(filled) > 1 else "always" if test.is_filled else "never"
