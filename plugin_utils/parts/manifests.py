"""The manifest of a merged run, and what keeps parts from being one run."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from datetime import timedelta
from fnmatch import fnmatchcase
from typing import Any

from ...module_utils.schema import display
from ...module_utils.schema.errors import LabError
from ..run import differences
from ..run.manifest import Manifest, MergedPart

NO_PART_HAS = "no part has the host"


def merge(parts: list[Manifest], run_id: str, slices: int | None) -> Manifest:
    """Return the manifest of the whole, which takes over the parts' records. `slices` is how many parts it has.

    Its `missing` names what it lacks of those, so that it cannot pass.
    """
    problems = [*_find_doubles(parts), *_find_differences(parts, slices)]
    if problems:
        raise LabError(display.listing("these parts are not one run:", problems))
    parts = sorted(parts, key=lambda part: min(part.hosts))
    first = parts[0]
    whole = Manifest(
        run_id=run_id,
        nonce=hashlib.sha256(" ".join(sorted(part.nonce for part in parts)).encode()).hexdigest()[:8],
        # History takes it before its parts, and so knows to leave those out.
        created=min(part.created for part in parts) - timedelta(microseconds=1),
        follows=max((part.follows for part in parts if part.follows), default=None),
        stopped=max((part.stopped for part in parts if part.stopped), default=None),
        shortened=any(part.shortened for part in parts),
        tags={name: value for name, value in first.tags.items() if all(one.tags.get(name) == value for one in parts)},
        rivals=list({rival.name: rival for part in parts for rival in part.rivals}.values()),
        changes=list(dict.fromkeys(_list_changes(parts))),
        merged_from=[MergedPart(run_id=part.run_id, nonce=part.nonce) for part in parts],
        **{key: getattr(first, key) for key in ("seed", "versions", "campaign_source", "campaign", "job_templates")},
        traces=first.traces,
        baseline=first.baseline,
        first_format=min(part.first_format for part in parts),
        influxdb=next((part.influxdb for part in parts if part.influxdb), None),
    )
    for part in parts:
        for key in ("hosts", "clients", "claims"):
            getattr(whole, key).update(getattr(part, key))
        for key in ("devices", "tests", "earlier_attempts"):
            getattr(whole, key).extend(getattr(part, key))
    whole.hosts = dict(sorted(whole.hosts.items()))
    whole.left_out_incumbents = sorted({host for part in parts for host in part.left_out_incumbents} - {*whole.hosts})
    whole.devices.sort(key=lambda one: one.host)
    whole.tests.sort(key=lambda one: one.host)
    for test in whole.attempts:
        test.published = False
    whole.missing = dict(_list_missing(whole, parts, slices or first.slices))
    whole.settle_status()
    return whole


def _find_doubles(parts: list[Manifest]) -> Iterator[str]:
    """A host or a drive that counted twice would have two votes among the drives of its model."""
    seen: set[tuple[str, str]] = set()
    owners: dict[str, Manifest] = {}
    for part in parts:
        if (part.run_id, part.nonce) in seen:
            yield f"the part {part.run_id} is named twice"
            continue
        seen.add((part.run_id, part.nonce))
        doubled = {host for host in part.hosts if f"the host {host}" in owners}
        drives = (one.found for one in part.devices if one.found.serial and not one.members and one.host not in doubled)
        names = [
            *(f"the host {host}" for host in part.hosts),
            *(f"the drive {one.model} {one.serial}" for one in drives),
        ]
        for name in dict.fromkeys(names):
            if (other := owners.setdefault(name, part)) is not part:
                yield f"{name} is in both {other.run_id} and {part.run_id}"


def _find_differences(parts: list[Manifest], slices: int | None) -> Iterator[str]:
    first = parts[0]
    for part in parts:
        if part.merged_from:
            yield f"{part.run_id} was itself merged; name its parts"
        between = f"from {first.run_id} to {part.run_id}, "
        yield from differences.between(_describe_campaign(first), _describe_campaign(part), f"{between}the campaign's ")
        if slices is None:
            yield from differences.between(first.slices, part.slices, f"{between}lab_slices")
    if 1 < (count := slices or first.slices) < len(parts) or (slices == 1 and parts[1:]):
        yield f"there are {len(parts)} parts, and the run has {display.count(count, 'slice')}"


def _describe_campaign(part: Manifest) -> dict[str, Any]:
    digests = {path: trace.sha256 for path, trace in part.traces.items()}
    whole = differences.comparable_campaign(part.campaign.resolved(), part.job_templates, digests)
    return {**whole, **dict.fromkeys(("description", "max_time", "max_written", "seed"))}


def _list_changes(parts: list[Manifest]) -> Iterator[str]:
    for part in parts:
        yield from part.changes
        where = f"From the part {parts[0].run_id} to {part.run_id}, the version of "
        yield from differences.between(parts[0].versions, part.versions, where)


def _list_missing(whole: Manifest, parts: list[Manifest], slices: int) -> Iterator[tuple[str, str]]:
    """Yield the hosts that were out of reach and the slices that are not there, each with the reason."""
    for part in parts:
        own = (*part.hosts, *part.clients)
        yield from ((host, why) for host, why in part.missing.items() if host in own or host not in whole.hosts)
    if len(parts) < slices:
        lacking, present = f"{slices - len(parts)} of the {slices} slices", ", ".join(part.run_id for part in parts)
        yield lacking, f"{lacking}; the run has only {present}"


def note_lacking_hosts(whole: Manifest, parts: list[Manifest], hosts: Sequence[str], without: Sequence[str]) -> None:
    """Name each of the `hosts`, and of the parts' inventories, that no part has. `without` are patterns of names."""
    every = dict.fromkeys([*hosts, *(host for part in parts for host in part.left_out)])
    lacking = [host for host in every if host not in whole.hosts and host not in whole.missing]
    meant = [host for host in lacking if any(fnmatchcase(host, pattern) for pattern in without)]
    whole.missing |= {host: f"{NO_PART_HAS} {host}" for host in lacking if host not in meant}
    if meant:
        whole.changes.append(f"It was merged without {', '.join(meant)}.")
    whole.settle_status()
