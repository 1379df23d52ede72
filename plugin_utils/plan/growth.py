"""A run that is resumed with further tests, formats, loads or drives, and measures only those."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from ...module_utils.schema.errors import LabError
from ...module_utils.schema.inspection import Rig
from .. import collection
from ..campaign.model import Campaign
from ..methods.base import Method
from ..results import store
from ..run import attempts, differences
from ..run.folder import RunFolder
from ..run.headway import identify_load, is_load
from ..run.manifest import FORMAT_VERSION, Manifest
from ..run.test_record import TestRecord
from ..traces import reading
from ..traces import store as trace_store
from . import expand, names, stored_steps
from .compile import PlannedCase, define_tests
from .loading import LoadedCampaign

Named = TypeVar("Named", bound=Any)

# These keys of a test say which tests there are.
_OF_FURTHER_TESTS = ("formats", "drivers", "devices", "repeats")


class Growth:
    """The run's campaign with all that the `given` one adds to it. Nothing else of the given one is taken over.

    `places` has the new index of each item of the run's `tests`. `compared` are both campaigns, for `differences`.
    """

    def __init__(self, manifest: Manifest, given: LoadedCampaign) -> None:
        self._manifest, self._given = manifest, given
        old, new = manifest.campaign.resolved(), _with_stored_defaults(given, manifest)
        self._digests = {path: trace.sha256 for path, trace in manifest.traces.items()}
        self._present = self._digests | _read_digests(given)
        templates = {**given.templates, **manifest.job_templates}
        self.places = list(range(len(old.tests)))
        grown = old if new is None or given.original else self._add(old, new)
        self.has_grown = grown != old
        self.loaded = LoadedCampaign(given.source, grown, templates if self.has_grown else manifest.job_templates)
        own = differences.comparable_campaign(grown, templates, self._present | self._digests)
        self.compared = own, dict(own) if new is None else self._comparable(new)

    def _comparable(self, new: Campaign) -> dict[str, Any]:
        return differences.comparable_campaign(new, self._given.templates, self._present)

    def _add(self, old: Campaign, new: Campaign) -> Campaign:
        lists = {key: _add_named(getattr(old, key), getattr(new, key)) for key in ("formats", "drivers", "workloads")}
        tests = old.tests
        if places := self._match_tests(old, new):
            self.places, tests = places, list(new.tests)
            for before, place in zip(old.tests, places, strict=True):
                tests[place] = self._add_to_test(before, tests[place])
        return old.model_copy(update={**lists, "tests": tests, "repeats": max(old.repeats, new.repeats)})

    def _match_tests(self, old: Campaign, new: Campaign) -> list[int] | None:
        """Return where each of the run's items stands in the given campaign, or None if any is gone.

        Items that are equal are paired first, then those that are equal once they have grown, and then any of a kind.
        """
        now = self._comparable(new)["tests"]

        def is_equal(test: Method, place: int) -> bool:
            whole = old.model_copy(update={"tests": [test]})
            digests = self._present | self._digests
            (own,) = differences.comparable_campaign(whole, self._manifest.job_templates, digests)["tests"]
            return not any(differences.between(own, now[place]))

        rules: tuple[Callable[[Method, int], bool], ...] = (
            is_equal,
            lambda test, place: is_equal(self._add_to_test(test, new.tests[place]), place),
            lambda *_: True,
        )
        places: dict[int, int] = {}
        for rule in rules:
            for item, test in ((item, test) for item, test in enumerate(old.tests) if item not in places):
                free = (
                    at for at, one in enumerate(new.tests) if one.method == test.method and at not in places.values()
                )
                if (place := next((at for at in free if rule(test, at)), None)) is not None:
                    places[item] = place
        found = [places[item] for item in sorted(places)]
        is_only_reordered = len(new.tests) == len(old.tests) and found != sorted(found)
        return None if len(found) < len(old.tests) or is_only_reordered else found

    def _add_to_test(self, old: Method, new: Method) -> Method:
        of_cases = ["workloads"] if getattr(old, "workloads", None) == old.cases() else []
        keys = (*_OF_FURTHER_TESTS, *old.LOAD_LISTS, *of_cases)
        added = {key: getattr(new, key) for key in keys if _may_have_more(getattr(old, key), getattr(new, key))}
        own = {self._digests[one.file]: one for one in old.trace_files()}
        given = {self._present[one.file]: one for one in new.trace_files()}
        if own.keys() < given.keys():
            added["traces"] = [own.get(digest, one) for digest, one in given.items()]
        return old.model_copy(update=added)


def _may_have_more(old: Any, new: Any) -> bool:
    """A list that is not given stands for all, or for a default. Whether it loses any shows once it is expanded."""
    if isinstance(old, list) and isinstance(new, list):
        return len(new) > len(old) and all(one in new for one in old)
    return old != new if old is None or new is None else bool(new > old)


def _add_named(old: Sequence[Named], new: Sequence[Named]) -> Sequence[Named]:
    own = {one.name: one for one in old}
    return [own.get(one.name, one) for one in new] if own.keys() < {one.name for one in new} else old


def _read_digests(loaded: LoadedCampaign) -> dict[str, str]:
    if loaded.original:
        return {path: trace.sha256 for path, trace in loaded.original.traces.items()}
    paths = {one.file for test in loaded.campaign.tests for one in test.trace_files()}
    return {path: reading.digest(Path(path)) for path in paths}


def _with_stored_defaults(loaded: LoadedCampaign, manifest: Manifest) -> Campaign | None:
    """Return the given campaign as the version that began the run would have read it.

    What ssdlab supplies may differ in a later release, and the run goes on with its own copy. So each setting that a
    test leaves to ssdlab has the value that the run began with, and a shipped campaign has no say at all.
    """
    campaign = loaded.campaign.resolved()
    if (manifest.versions["ssdlab"], manifest.first_format) == (collection.VERSION, FORMAT_VERSION):
        return campaign
    if (
        Path(loaded.source).resolve().parent == collection.CAMPAIGNS.resolve()
        and campaign.name == manifest.campaign.name
    ):
        return None
    tests = list(campaign.tests)
    for index, (before, test) in enumerate(zip(manifest.campaign.tests, tests, strict=False)):
        if before.method == test.method:
            tests[index] = test.model_copy(update={key: old for key, old in before if key not in test.model_fields_set})
    return campaign.model_copy(update={"tests": tests})


def grow(run: RunFolder, manifest: Manifest, given: LoadedCampaign, rigs: Mapping[str, Rig]) -> bool:
    """Add to a manifest what is new in the campaign and on its hosts, and return whether anything is.

    `rigs` are what was found on those of its hosts that were inspected again, with only their further devices.
    """
    growth = Growth(manifest, given)
    hosts = list(manifest.hosts) if growth.has_grown else [host for host in rigs if rigs[host].devices]
    if not hosts:
        return False
    before = manifest.campaign.tests
    changed = {
        place
        for test, place in zip(before, growth.places, strict=True)
        if any(getattr(test, key) != getattr(growth.loaded.campaign.tests[place], key) for key in test.LOAD_LISTS)
    }
    lister = _LoadLister()
    tests = (test for test in manifest.tests if growth.places[test.item] in changed and not test.faults)
    loads = [(test, lister.count(stored_steps.define(run, manifest, test))) for test in tests]
    _take_campaign(manifest, growth)
    for host, rig in rigs.items():
        expand.add_devices(manifest, host, rig)
    further: list[TestRecord] = []
    for host in hosts:
        clients = list(rigs[host].clients) if host in rigs else manifest.clients_of(host)
        further += _expand_again(manifest, growth.loaded, host, clients)
    _add_loads(run, manifest, loads)
    order = {host: place for place, host in enumerate(manifest.hosts)}
    manifest.tests = sorted([*manifest.tests, *further], key=lambda test: order[test.host])
    manifest.shortened = any(test.shortened for test in manifest.tests)
    return True


def keep(run: RunFolder, manifest: Manifest) -> None:
    """Bring the folder of a run that has grown up to date. Call this within `run.editing`."""
    for path, trace in manifest.traces.items():
        if not trace_store.copy_in(run.path, trace).exists():
            trace_store.keep(run.path, Path(path), trace)
    if any(test.superseded and test.has_succeeded for test in manifest.earlier_attempts):
        store.export(run, manifest)


def _take_campaign(manifest: Manifest, growth: Growth) -> None:
    manifest.campaign, manifest.job_templates = growth.loaded.campaign, growth.loaded.templates
    manifest.traces = expand.scan_traces(growth.loaded, manifest.traces)
    for test in manifest.attempts:
        test.item = growth.places[test.item]
        test.repeats = manifest.method_of(test).repeats


def _refuse(manifest: Manifest, problem: str) -> LabError:
    return LabError(f"run {manifest.run_id} cannot grow in this way, since {problem}; or use another lab_run_id")


def _identify_test(test: TestRecord) -> Hashable:
    members = tuple(one.name for one in test.prepared)
    return test.item, test.device, members, test.format, test.driver, test.workload, test.origin, test.repeat


def _expand_again(manifest: Manifest, loaded: LoadedCampaign, host: str, clients: list[str]) -> list[TestRecord]:
    """Return the tests that a host has not had so far. They are numbered after its others."""
    own = {_identify_test(test): test for test in manifest.tests if test.host == host}
    for name in (host, *clients):
        if lacking := {test.engine for test in loaded.campaign.tests} - manifest.rig(name).fio.engines.keys():
            raise _refuse(manifest, f"nothing shows that {name} has the engine {min(lacking)}. Resume it on all hosts")
    every = {_identify_test(test): test for test in expand.expand_host(manifest, loaded, host, clients)}
    if lost := next((test for key, test in own.items() if key not in every), None):
        raise _refuse(manifest, f"it would no longer have the test {lost.title}. Put that back")
    further = [test for key, test in every.items() if key not in own]
    begun = {manifest.batch_of(test): test for test in own.values() if test.started or test.earlier}
    for number, test in enumerate(further, len(own) + 1):
        test.id = names.with_number(test.id, number)
        if other := begun.get(manifest.batch_of(test)):
            raise _refuse(manifest, f"{test.device} would have had to run together with {other.title}. Leave it out")
    return further


class _LoadLister:
    """Count the loads of tests, once for each kind. Each is its key, and its words for a message."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Counter[tuple[str, str]]] = {}

    def count(self, definition: PlannedCase) -> Counter[tuple[str, str]]:
        if definition.kind not in self._known:
            every = (step.labels for phase in definition.compiled() for step in phase.steps if is_load(step.labels))
            self._known[definition.kind] = Counter((identify_load(one), one.describe_load()) for one in every)
        return self._known[definition.kind]


def _add_loads(run: RunFolder, manifest: Manifest, before: list[tuple[TestRecord, Counter[tuple[str, str]]]]) -> None:
    """Have the tests that have further loads compiled anew. One that is over gets another attempt for them."""
    lister, grown = _LoadLister(), []
    for test, old in before:
        new = lister.count(define_tests(manifest, [test])[0])
        if lost := next(iter(old - new), None):
            raise _refuse(manifest, f"{test.title} would no longer have the load {lost[1]}. Put that back")
        if new != old:
            grown.append(test)
    for test in grown:
        if test.left_on:
            raise _refuse(manifest, f"{test.title} is still on its host. Collect it first")
        if test.status == "ok" and not (test.steps or test.earlier):
            raise _refuse(manifest, f"an earlier release measured {test.title}. Add the loads as a further test")
        if test.status == "ok":
            attempts.note_headway(run, manifest, test)
            if not test.own_loads and not test.earlier:
                raise _refuse(manifest, f"{run.raw(test)} lacks the journal with its loads. Put that back")
    attempts.renew(manifest, [test for test in grown if test.is_over])
    for test in map(manifest.test, [test.id for test in grown]):
        test.steps = {}
