"""Checks before a run: what each host must accept, gates that nothing matches, and phases that are too short."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypedDict

from ...module_utils.precision import least_phase_s
from ...module_utils.schema import display
from ...module_utils.schema.devices import Device, Entry
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.layout import Layout
from ...module_utils.schema.spec import Job, StopRule
from ...module_utils.steady_state import RULES, SATURATED
from ..campaign import figures
from ..campaign.datasheet import Datasheet
from ..campaign.gates import FEWEST_DRIVES, LOADS, SELECTORS, Gate, is_meant_by
from ..methods.base import Method
from ..methods.integrity import Integrity
from ..results import datasheet_figures
from ..results.conditions import Drive
from ..results.result import Result, selectors_of_test
from ..run.manifest import Manifest
from ..run.test_record import TestRecord
from ..traces.reading import TraceFacts
from ..validation.models import unknown
from .compile import PlannedCase, PlannedResult, list_loads
from .loading import LoadedCampaign

_NOWHERE = Device("file", "/dev/null", capacity=2**50, sector_size=512)
_ANY_TRACE = TraceFacts.model_construct(  # type: ignore[call-arg]
    reads=1, writes=1, largest=4096, span_s=1.0, bytes_by_sector={512: 8192, 4096: 8192}
)

_SECTOR_SIZES = (512, 4096)
_ANY = Gate(steady=True)

# Bytes a second over SATA, both ports of 24G SAS, and four lanes of PCIe 5.
_FASTEST_LINK = {"ata": 600e6, "scsi": 4.8e9}
_FASTEST_OTHER = 16e9
_MOST_IOPS = 4e6
# Above this rate of lasting writes, it depends on the drive.
_COMMON_SPEED = 500e6

_SHORTEST_POLL_S = 0.01

# Every datasheet has these.
_MAIN_SPEEDS = ("read_iops", "write_iops", "read_bandwidth", "write_bandwidth")


class DriverUse(TypedDict):
    """A campaign's `driver`, and the `names` of the devices that are tested with it, or None for all."""

    driver: dict[str, object]
    names: list[str] | None


def needed_engines(loaded: LoadedCampaign) -> list[str]:
    return sorted({test.engine for test in loaded.campaign.tests})


def needed_drivers(loaded: LoadedCampaign) -> list[DriverUse]:
    found: list[DriverUse] = []
    for driver in loaded.campaign.drivers:
        selections = [test.devices for test in loaded.campaign.tests if driver in loaded.campaign.drivers_of(test)]
        names = None if None in selections else [name for selection in selections for name in selection or []]
        found.append({"driver": driver.model_dump(), "names": names})
    return found


def sample_definitions(loaded: LoadedCampaign) -> Iterator[PlannedCase]:
    """Yield each case of each test, on a large device that is not there."""
    stock = Layout("stock", _NOWHERE.capacity, _NOWHERE.sector_size, "none")
    for item, test in enumerate(loaded.campaign.tests):
        for name in test.cases():
            yield PlannedCase(loaded, item, name, _NOWHERE, stock, test.engine, "sample", _ANY_TRACE, medium="any")


def sample_jobs(loaded: LoadedCampaign) -> dict[str, str]:
    """Return jobs for each host's fio to parse, keyed by where they come from.

    They are the last of each phase, for each set of options that users or their templates give.
    """
    found = {}
    for definition in sample_definitions(loaded):
        test, planned = definition.method, definition.planned()
        given = (
            job.fio_options or (step.workload and job.shape)
            for one in planned
            for step in one.steps
            for job in step.jobs
        )
        if not (test.job_template or test.fio_options or any(given)):
            continue
        for wanted, phase in zip(planned, definition.compiled(), strict=True):
            pairs = zip(wanted.steps, phase.steps, strict=True)
            by_options = {str([(job.fio_options, job.shape) for job in one.jobs]): (one, step) for one, step in pairs}
            for one, step in by_options.values():
                what = step.labels.load or f"workload {definition.workload_name!r}"
                # Each host chooses its own engine.
                is_open = test.engine in ("auto", "synchronous")
                job_file = step.job_file.without_option("ioengine") if is_open else step.job_file
                if test.polling:  # The plan says whether that engine can poll.
                    job_file = job_file.without_option("hipri")
                if is_open and any(job.shape.get("sync") == "dsync" for job in one.jobs):
                    job_file = job_file.without_option("sync")  # Its value follows from the engine.
                text = replace(step, job_file=job_file).job_text([_NOWHERE.path])
                found[f"{loaded.source}: tests[{definition.item}], {what}, {phase.name}"] = text
    return found


def check_campaign_gates(loaded: LoadedCampaign, entries: Mapping[str, list[Entry]] | None = None) -> None:
    """Check the gates against what the campaign measures on any drive, or on those of an inventory."""
    if not loaded.campaign.gates:
        return
    possible = list(_possible_results(loaded))
    volumes = {test.volume.name for test in loaded.campaign.tests if test.volume}
    places = [
        {"host": host, "device": name}
        for host, own in (entries or {}).items()
        for name in (*(one.name for one in own), *volumes)
    ]
    for index, gate in enumerate(loaded.campaign.gates):
        if places and not gate.device and all(gate.is_incumbent(**place) for place in places):
            raise LabError(
                f"{loaded.source}: {gate.incumbent} is the incumbent, and no other device is there to be judged"
            )
        if gate.is_about_tests:
            problem = _mismatch_of_tests(gate, list(_possible_tests(loaded, gate)))
        else:
            problem = _mismatch(gate, [one.selectors for one in possible])
            problem = problem or _nothing_to_check(gate, _select(gate, possible))
        if problem := problem or (_mismatch(gate, places) or _lacking_rival(gate, places) if places else None):
            raise LabError(f"{loaded.source}: gates[{index}] can never match: {problem}")


def check_run_gates(manifest: Manifest, gates: list[Gate], planned: list[PlannedResult]) -> None:
    """Check the gates against the results that are planned for a run that has all its hosts."""
    for index, gate in enumerate(gates):
        if gate.is_about_tests:
            tests = (test for test in manifest.tests if _can_give(gate, manifest.method_of(test)))
            problem = _mismatch_of_tests(gate, list(map(_selectors_of_whole, tests)))
        else:
            problem = _mismatch(gate, [one.selectors for one in planned])
        problem = problem or _lacking_rival(gate, [one.selectors for one in planned])
        if not problem and gate.incumbent and gate.of_claimed is not None:
            _check_candidates(manifest, gates, gate, _select(gate, planned))
            continue
        if problem := problem or _lacking_drives(gate, manifest, _select(gate, planned)):
            raise LabError(f"{manifest.campaign_source}: gates[{index}] can never match: {problem}")


def _check_candidates(manifest: Manifest, gates: list[Gate], gate: Gate, chosen: list[PlannedResult]) -> None:
    """Refuse a candidate whose speed would be held against nothing. The `gate` is on the claims."""
    if lacks := find_unjudged_speeds(manifest, gates, gate, chosen):
        (host, device), lack = next(iter(lacks.items()))
        raise LabError(
            f"{manifest.campaign_source}: {device} on {host} has nothing to judge {lack} by. "
            f"Give it its datasheet's figures as `claimed`, or add the drive that it would replace, "
            f"with the name {gate.incumbent}"
        )


def find_unjudged_speeds(
    manifest: Manifest, gates: list[Gate], gate: Gate, chosen: Sequence[Result | PlannedResult]
) -> dict[tuple[str, str], str]:
    """Name for each drive the main speeds that it neither claims nor has held against the incumbent.

    The `gate` is on the claims, and has `chosen` these results.
    """
    comparing = [one for one in gates if one.is_against_incumbent and has_incumbent(manifest, one)]
    compared = {_place(result) for result in chosen if any(one.selects(result.selectors) for one in comparing)}
    measured: dict[tuple[str, str], set[str]] = {}
    for result in (result for result in chosen if _place(result) not in compared):
        keys = datasheet_figures.keys_for(_claims_of(manifest, result), result.position, result.load, gate.metrics)
        measured.setdefault(_place(result), set()).update(keys)
    lacks = {}
    for (host, device), own in measured.items():
        claimed = {key for key in own if getattr(manifest.claims.get(host, {}).get(device), key, None)}
        if not claimed:
            lacks[host, device] = "its speed"
        elif lacking := [key for key in _MAIN_SPEEDS if key in own - claimed]:
            lacks[host, device] = f"its {', '.join(lacking)}"
    return lacks


def has_incumbent(manifest: Manifest, gate: Gate) -> bool:
    return any(gate.is_incumbent(test.host, test.device) for test in manifest.tests)


def holds_test(gate: Gate, manifest: Manifest, test: TestRecord) -> bool:
    """Tell whether a gate on the figures of whole tests applies to this one."""
    return _can_give(gate, manifest.method_of(test)) and gate.selects(_selectors_of_whole(test))


def _can_give(gate: Gate, method: Method) -> bool:
    return gate.metrics[0] not in figures.OF_CYCLES or (isinstance(method, Integrity) and bool(method.interruptions))


def _selectors_of_whole(test: TestRecord) -> dict[str, object]:
    return {**selectors_of_test(test), "method": test.method, "workload": test.workload}


def _mismatch_of_tests(gate: Gate, candidates: Sequence[Mapping[str, object]]) -> str | None:
    return _mismatch(gate, candidates) if candidates else f"{gate.metrics[0]} takes a test with `interruptions`"


def _possible_tests(loaded: LoadedCampaign, gate: Gate) -> Iterator[dict[str, object]]:
    for test in (test for test in loaded.campaign.tests if _can_give(gate, test)):
        for setup, workload in itertools.product(_list_setups(loaded, test), test.cases()):
            yield {**setup, "method": test.method, "workload": workload}


def _list_setups(loaded: LoadedCampaign, test: Method) -> list[dict[str, object]]:
    """Return the selectors of each format, driver and origin that a test has."""
    origins: Sequence[str | None] = test.driven_from() or [None]
    formats = [item.name for item in loaded.campaign.formats_of(test)]
    drivers = [driver.name for driver in loaded.campaign.drivers_of(test)] or [None]
    keys = ("format", "driver", "origin")
    return [dict(zip(keys, setup, strict=True)) for setup in itertools.product(formats, drivers, origins)]


def has_claim(manifest: Manifest, gate: Gate, result: Result | PlannedResult) -> bool:
    """Tell whether the result's drive claims a figure of the gate's that is measured under its load."""
    claimed = _claims_of(manifest, result)
    keys = datasheet_figures.keys_for(claimed, result.position, result.load, gate.metrics)
    return any(getattr(claimed, key, None) for key in keys)


def _claims_of(manifest: Manifest, result: Result | PlannedResult) -> Datasheet | None:
    host, device = _place(result)
    return manifest.claims.get(host, {}).get(device)


def _place(result: Result | PlannedResult) -> tuple[str, str]:
    return str(result.selectors["host"]), str(result.selectors["device"])


def _select(gate: Gate, planned: list[PlannedResult]) -> list[PlannedResult]:
    return [one for one in planned if gate.selects(one.selectors)]


def _possible_results(loaded: LoadedCampaign) -> Iterator[PlannedResult]:
    """Yield each result that the campaign can give.

    A selector that depends on the host, the drive or a trace is left out.
    """
    for definition, sector_size in itertools.product(sample_definitions(loaded), _SECTOR_SIZES):
        test = definition.method
        planned = list_loads(replace(definition, layout=replace(definition.layout, sector_size=sector_size)))
        unknowns = ("threads", "read_pct") if test.trace_files() else ()
        for setup, one in itertools.product(_list_setups(loaded, test), planned):
            known = {key: value for key, value in one.selectors.items() if key not in unknowns}
            yield replace(one, selectors={**known, **setup})


def _mismatch(gate: Gate, candidates: Sequence[Mapping[str, object]]) -> str | None:
    """Say why the gate matches none of these selectors, or return None.

    Each value must match on its own too: a slip in one of two would halve the gate without a word.
    """
    for key in (*SELECTORS, *LOADS):
        for value in getattr(gate, key) or []:
            if not any(map(_ANY.model_copy(update={key: [value]}).selects, candidates)):
                known = dict.fromkeys(str(one[key]) for one in candidates if one[key] is not None)
                shown = f"{value:g}" if isinstance(value, float) else value
                if key in LOADS and known:
                    return f"no result has the {key} {shown}; choose from {', '.join(known)}"
                return unknown(key, shown, known, "" if known else "the results have none")
    return None if any(map(gate.selects, candidates)) else "no result has all that it selects"


def _lacking_rival(gate: Gate, candidates: Sequence[Mapping[str, object]]) -> str | None:
    """Say why `against` leaves nothing to compare among these selectors, or return None."""
    if not gate.against:
        return None
    is_rival = [is_meant_by(gate.against, str(one["host"]), str(one["device"])) for one in candidates]
    if not any(is_rival) and gate.is_against_incumbent:
        return None
    if not any(is_rival):
        return unknown("device", gate.against, dict.fromkeys(str(one["device"]) for one in candidates))
    others = (one for one, is_it in zip(candidates, is_rival, strict=True) if not is_it)
    return None if any(map(gate.selects, others)) else f"it selects no other device than {gate.against}"


def _nothing_to_check(gate: Gate, chosen: list[PlannedResult]) -> str | None:
    if gate.steady and not any(one.is_judged for one in chosen):
        return "none of the tests that it selects is judged for steady state"
    # Some drive may be rated at the size that a load has.
    rated = ((Datasheet.rating_all_at(one.load.block_size), one) for one in chosen)
    claimable = (datasheet_figures.keys_for(sheet, one.position, one.load, gate.metrics) for sheet, one in rated)
    if gate.of_claimed is not None and not any(claimable):
        return "none of the results that it selects is measured as a datasheet's figure is"
    return None


def _lacking_drives(gate: Gate, manifest: Manifest, chosen: list[PlannedResult]) -> str | None:
    if gate.of_claimed is not None and not any(has_claim(manifest, gate, one) for one in chosen):
        return "no drive has a `claimed` figure that the selected tests measure"
    if gate.outlier is not None:
        places = set(map(_place, chosen))
        drives = (Drive.from_record(one) for one in manifest.devices if (one.host, one.name) in places)
        fleets = Counter((drive.model_or_name, manifest.hosts[drive.host].platform["os"]) for drive in drives)
        if max(fleets.values()) < FEWEST_DRIVES:
            return f"it takes {FEWEST_DRIVES} drives of one model"
    return None


def warn_of_short_phases(test: TestRecord, definition: PlannedCase) -> Iterator[str]:
    for phase, compiled in zip(definition.planned(), definition.compiled(), strict=True):
        if stop_rule := phase.stop_rule:
            step, jobs = phase.steps[stop_rule.tracked[0].slot], compiled.steps[stop_rule.tracked[0].slot].jobs
            key = (
                "settle.max_duration" if stop_rule.of_one_load else "max_duration" if stop_rule.every else "max_rounds"
            )
            values = step.known_s / step.interval_s / stop_rule.every if stop_rule.every else phase.rounds
            if stop_rule.rule and round(values, 6) < (window := RULES[stop_rule.rule].window):
                unit = "intervals" if stop_rule.every == 1 else "rounds"
                yield f"The campaign's tests[{test.item}] cannot become steady: {key} is under {window} {unit}."
            if stop_rule.precision and step.known_s < (least_s := least_phase_s(stop_rule)):
                yield f"The campaign's tests[{test.item}] cannot settle: {key} is under {display.duration(least_s)}."
            if SATURATED in stop_rule.until and (
                problem := _shortfall(step.known_s * phase.rounds, jobs[0], stop_rule, definition)
            ):
                yield f"{test.device} on {test.host}, {test.setup}, {test.case}: {key} {problem}."


def can_saturate(definition: PlannedCase) -> bool:
    """Tell whether the test judges saturation, and has the time to write enough for that on the fastest drive."""
    for phase, compiled in zip(definition.planned(), definition.compiled(), strict=True):
        if (stop_rule := phase.stop_rule) and stop_rule.min_drive_writes:
            slot = stop_rule.tracked[0].slot
            seconds, writer = phase.steps[slot].known_s * phase.rounds, compiled.steps[slot].jobs[0]
            # The other steps of a round write too.
            needed = _bytes_to_saturate(stop_rule, writer, definition)
            if phase.steps[1:] or needed <= seconds * _fastest(writer, definition):
                return True
    return False


def _bytes_to_saturate(stop_rule: StopRule, writer: Job, definition: PlannedCase) -> float:
    capacities = stop_rule.fast_drive_writes or stop_rule.min_drive_writes or 0
    return capacities * definition.layout.capacity / writer.labels.unit_wear


def _fastest(writer: Job, definition: PlannedCase) -> float:
    """Return the most bytes that a job could write in a second."""
    link = _FASTEST_LINK.get(definition.device.protocol or "", _FASTEST_OTHER)
    fastest = min(link, _MOST_IOPS * writer.mean_block_size)
    return min(fastest * (100 - (writer.labels.read_pct or 0)) / 100, writer.rate_limit("write"))


def _shortfall(seconds: float, writer: Job, stop_rule: StopRule, definition: PlannedCase) -> str | None:
    whole, ceiling, size = (
        _bytes_to_saturate(stop_rule, writer, definition),
        _fastest(writer, definition),
        writer.mean_block_size,
    )
    capacities, needed = whole / definition.layout.capacity, whole / seconds
    demand = (
        f"writing {capacities:.3g} capacities in {display.duration(seconds)} takes "
        f"{display.decimal_size(needed)}/s of writes, or {needed / size:,.0f} write IOPS"
    )
    if needed > ceiling:
        return f"cannot be enough to saturate it: {demand}, and the limit is {display.decimal_size(ceiling)}/s"
    return f"may be too little to saturate it: {demand}" if needed > _COMMON_SPEED else None


def warn_of_ansible_settings(hosts: int, forks: int, poll_interval_s: float) -> Iterator[str]:
    if forks < hosts:
        yield (
            f"Only {forks} of the {hosts} hosts can run at once, because each takes a fork for as long as its test "
            f"lasts. Add --forks {hosts}, or set `forks = {hosts}` under [defaults] in ansible.cfg."
        )
    if poll_interval_s < _SHORTEST_POLL_S:
        yield (
            f"Ansible polls every {poll_interval_s * 1000:g} ms, which keeps a core of the controller busy for the "
            "whole run. Set `internal_poll_interval = 0.05` under [defaults] in ansible.cfg."
        )
