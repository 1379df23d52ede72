"""What differs between two runs, or between a run and the present."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict

from .manifest import DeviceRecord, HostRecord, Manifest
from .test_record import TestRecord

_LONGEST = 80


def between(old: object, new: object, where: str = "") -> Iterator[str]:
    """Yield a sentence for each value that differs between two nested mappings or lists."""
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in dict.fromkeys([*old, *new]):
            joint = "" if not where or where.endswith(" ") else "."
            yield from between(old.get(key), new.get(key), f"{where}{joint}{key}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new) and old and isinstance(old[0], dict):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from between(*pair, f"{where}[{index}]")
    elif old != new:
        yield f"{where} was {_shown(old)} and is {_shown(new)}"


def of_runs(old: Manifest, new: Manifest) -> list[str]:
    """List the differences between two runs, as far as the plan shows them.

    A test's conditions are known only when it starts.
    """
    found = list(between(old.versions, new.versions, "the version of "))
    for kind, before, now in (
        ("host", _hosts(old), _hosts(new)),
        ("device", _devices(old), _devices(new)),
        ("test", _tests(old), _tests(new)),
    ):
        found += [f"the {kind} {name} is left out" for name in before if name not in now]
        found += [f"the {kind} {name} is new" for name in now if name not in before]
        found += [line for name in now if name in before for line in between(before[name], now[name], f"{name}: ")]
    return found


def of_host(host: HostRecord) -> dict[str, object]:
    return {**host.platform, "fio": host.fio.version}


def of_drive(device: DeviceRecord) -> dict[str, object]:
    """Return the facts of a drive that no format changes.

    A namespace that is made anew gets another WWN, so that counts only without a serial.
    """
    found, survey = device.found, device.survey
    is_fixed = not (survey.resize or survey.resizable_by or survey.presets) and len(survey.sector_formats) < 2
    names = {"serial": found.serial} if found.serial else {"identity": device.key}
    return {**names, "model": found.model, "firmware": found.firmware, "capacity": found.capacity if is_fixed else None}


def _hosts(manifest: Manifest) -> dict[str, object]:
    rigs = {**manifest.clients, **manifest.hosts}
    return {name: {**of_host(host), "engine": host.fio.engines} for name, host in rigs.items()}


def _devices(manifest: Manifest) -> dict[str, object]:
    placed = ("driver", "driver_version", "numa_node")
    return {
        f"{device.name} on {device.host}": {
            **of_drive(device),
            **{key: getattr(device.found, key) for key in placed},
            "entry": asdict(device.entry),
        }
        for device in manifest.devices
    }


def _tests(manifest: Manifest) -> dict[str, object]:
    def facts(test: TestRecord) -> dict[str, object]:
        prepared = {one.name: {"layout": asdict(one.layout), "erase": one.planned_erase.name} for one in test.prepared}
        return {**prepared, "generators": [one.name for one in test.generators]}

    return {test.id: facts(test) for test in manifest.tests}


def _shown(value: object) -> str:
    text = "not set" if value is None else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST - 3]}..."
