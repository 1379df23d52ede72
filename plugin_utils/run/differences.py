"""What differs between two runs, or between a run and the present."""

from __future__ import annotations

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import zip_longest
from pathlib import PurePath
from typing import Any, TypeGuard

from pydantic import BaseModel

from ...module_utils.schema.devices import Entry
from ..campaign.model import Campaign
from ..methods.settings import CommonSettings
from ..traces.reading import TraceFile
from ..validation.sources import SourceItem
from .manifest import DeviceRecord, HostRecord, Manifest
from .test_record import TestRecord

_LONGEST = 80
# How much of two long values is shown before the place where they part.
_LEAD = 20
_DIGITS_SHOWN = 12
_JINJA_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)


@dataclass(frozen=True)
class _File:
    """A file that is compared by its content. Its `place` only names it in a message.

    A job file or a job template has the `lines` that count, by their numbers.
    """

    kind: str
    place: str
    checksum: str
    lines: dict[int, str] | None = None


@dataclass(frozen=True)
class _Following:
    """A value that follows from another key. Where two such values differ, that key does, and is the one to name."""

    value: object


def between(old: object, new: object, where: str = "") -> Iterator[str]:
    """Yield a sentence for each value that differs between two nested mappings or lists."""
    if isinstance(old, _Following) and isinstance(new, _Following):
        return
    old, new = (one.value if isinstance(one, _Following) else one for one in (old, new))
    if isinstance(old, _File) and isinstance(new, _File):
        yield from _between_files(old, new)
    elif _has_settings(old) and _has_settings(new):
        for key in dict.fromkeys([*old, *new]):
            joint = "" if not where or where.endswith(" ") else "."
            yield from between(old.get(key), new.get(key), f"{where}{joint}{key}")
    elif isinstance(old, list) and isinstance(new, list) and _are_items([*old, *new]):
        yield from _between_items(old, new, where)
    elif old != new:
        yield from _was_and_is(_plain(old), _plain(new), where)


def comparable_campaign(campaign: Campaign, templates: Mapping[str, str], digests: Mapping[str, str]) -> dict[str, Any]:
    """Return a resolved campaign for `between`, with what each of its files holds in place of its path.

    `templates` has the texts of its job templates and job files, and `digests` the SHA-256 of its traces.
    """

    def described(value: object, dumped: Any) -> Any:
        if isinstance(value, list):
            return list(map(described, value, dumped))
        if isinstance(value, SourceItem):
            return _comparable_source(dumped)
        if isinstance(value, TraceFile):
            reading = dumped if isinstance(dumped, dict) else {}
            return {**reading, "file": _File("trace", value.file, f"sha256:{digests[value.file]}")}
        if not isinstance(value, BaseModel):
            return dumped
        found = {key: described(getattr(value, key), one) for key, one in dumped.items()}
        for key in ("job_template", "job_file"):
            if (name := found.get(key, "")) in templates:
                lines = without_comments(templates[name])
                checksum = hashlib.sha256("\n".join(lines.values()).encode()).hexdigest()
                found[key] = _File(key.replace("_", " "), name, checksum, lines)
        return _with_following(found, value, campaign)

    whole: dict[str, Any] = described(campaign, campaign.model_dump(mode="json"))
    return whole


def without_comments(text: str) -> dict[int, str]:
    """Return the lines of a job file or a job template by their numbers, without comments and blank lines."""
    lines = _JINJA_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), text).split("\n")
    found = {}
    for number, line in enumerate(lines, 1):
        setting = re.split("[;#]", line)[0]
        # Jinja runs a statement even in one of fio's comments, and an expression may have these signs in a string.
        if kept := (line if "{%" in line or "{{" in setting else setting).strip():
            found[number] = kept
    return found


def comparable_entry(entry: Entry) -> dict[str, Any]:
    """Return an item of `lab_devices` for `between`. A vendor's profile is named after its file, so no name counts."""
    found = asdict(entry)
    if driver := found["driver"]:
        driver.update(
            packages=list(map(_comparable_source, driver["packages"])), dkms=_comparable_source(driver["dkms"])
        )
        if windows := driver["windows"]:
            windows["source"] = _comparable_source(windows["source"])
    vendor = found["vendor"] or {}
    for profile in (vendor, vendor.get("windows") or {}):
        for key in ("name", "description"):
            profile.pop(key, None)
    return found


def between_runs(old: Manifest, new: Manifest) -> list[str]:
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


def comparable_host(host: HostRecord) -> dict[str, object]:
    return {**host.platform, "fio": host.fio.version}


def comparable_drive(device: DeviceRecord) -> dict[str, object]:
    """Return the facts of a drive that no format changes.

    A namespace that is made anew gets another WWN, so that counts only without a serial.
    """
    found, survey = device.found, device.survey
    is_fixed = not (survey.resize or survey.resizable_by or survey.presets) and len(survey.sector_formats) < 2
    names = {"serial": found.serial} if found.serial else {"identity": device.key}
    return {**names, "model": found.model, "firmware": found.firmware, "capacity": found.capacity if is_fixed else None}


def _hosts(manifest: Manifest) -> dict[str, object]:
    rigs = {**manifest.clients, **manifest.hosts}
    return {name: {**comparable_host(host), "engine": host.fio.engines} for name, host in rigs.items()}


def _devices(manifest: Manifest) -> dict[str, object]:
    placed = ("driver", "driver_version", "numa_node")
    return {
        f"{device.name} on {device.host}": {
            **comparable_drive(device),
            **{key: getattr(device.found, key) for key in placed},
            "entry": comparable_entry(device.entry),
        }
        for device in manifest.devices
    }


def _tests(manifest: Manifest) -> dict[str, object]:
    def facts(test: TestRecord) -> dict[str, object]:
        prepared = {one.name: {"layout": asdict(one.layout), "erase": one.planned_erase.name} for one in test.prepared}
        return {**prepared, "generators": [one.name for one in test.generators]}

    return {test.id: facts(test) for test in manifest.tests}


def _comparable_source(source: dict[str, Any] | None) -> dict[str, Any] | None:
    """A package with a checksum is the same from any file or URL."""
    if not source or not source["checksum"]:
        return source
    return {"file": _File("package", source["file"] or source["url"], source["checksum"]), "family": source["family"]}


def _with_following(found: dict[str, Any], model: BaseModel, campaign: Campaign) -> dict[str, Any]:
    """Mark the values that a default takes from another key, or a test from its campaign."""
    values = dict(model)
    for key, field in type(model).model_fields.items():
        if field.default_factory_takes_validated_data:
            follows = values[key] == field.get_default(call_default_factory=True, validated_data=values)
        else:
            is_inherited = (
                isinstance(model, CommonSettings) and model is not campaign and key in CommonSettings.model_fields
            )
            follows = is_inherited and values[key] == getattr(campaign, key)
            if is_inherited and key == "fio_options":
                # A test inherits these one by one, and so it also follows the campaign in lacking one.
                found[key] = {name: one for name, one in found[key].items() if campaign.fio_options.get(name) != one}
                follows = False
        if follows:
            found[key] = _Following(found[key])
    return found


def _has_settings(value: object) -> TypeGuard[Mapping[str, object]]:
    """A mapping whose keys are numbers, such as a mix of block sizes, is one value."""
    return isinstance(value, Mapping) and not (value and all(str(key).isdigit() for key in value))


def _are_items(values: list[object]) -> bool:
    return all(isinstance(one, Mapping) for one in values)


def _between_files(old: _File, new: _File) -> Iterator[str]:
    if old.checksum == new.checksum:
        return
    changed = f"the {old.kind} {old.place} has changed" + ("" if old.place == new.place else f" to {new.place}")
    if old.lines is None or new.lines is None:
        before, now = (one.checksum[: one.checksum.index(":") + 1 + _DIGITS_SHOWN] for one in (old, new))
        yield f"{changed}: its checksum was {before} and is {now}"
    else:
        pairs = zip_longest(old.lines.items(), new.lines.items(), fillvalue=(0, None))
        (old_number, was), (number, line) = next((one, other) for one, other in pairs if one[1] != other[1])
        yield from _was_and_is(was, line, f"{changed}: line {number or old_number}")


def _between_items(old: list[Any], new: list[Any], where: str) -> Iterator[str]:
    """Compare tests, formats and the like. If any was added, removed or moved, one sentence lists them all."""
    before, now = ([_settings(item) for item in items] for items in (old, new))
    is_reordered = before != now and Counter(map(repr, before)) == Counter(map(repr, now))
    in_place = len(old) == len(new) and all(
        _title(one) == _title(other) or own == others or ("file" in one and own not in now and others not in before)
        for one, other, own, others in zip(old, new, before, now, strict=True)
    )
    if in_place and not is_reordered:
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from between(*pair, f"{where}[{index}]")
    else:
        titles = _distinct_titles([*old, *new])
        yield from _was_and_is(titles[: len(old)], titles[len(old) :], where)


def _title(item: Mapping[str, Any]) -> str:
    if isinstance(file := item.get("file"), _File):
        return PurePath(file.place).name
    return str(item.get("method") or item.get("name") or "item")


def _distinct_titles(items: list[Any]) -> list[str]:
    """Name each item. Those of one name also get as many of their settings as it takes to tell them apart."""
    titles, settings = list(map(_title, items)), [_settings(item) for item in items]
    for title in set(titles):
        alike = [index for index, item in enumerate(items) if _title(item) == title]
        marks: list[tuple[str, ...]] = [() for _ in alike]
        for key in dict.fromkeys(key for index in alike for key in settings[index]):
            own = (f"{key} {settings[index].get(key, 'not set')}" for index in alike)
            longer = [(*mark, one) for mark, one in zip(marks, own, strict=True)]
            marks = longer if len(set(longer)) > len(set(marks)) else marks
        for index, mark in zip(alike, marks, strict=True):
            titles[index] += f" ({', '.join(mark)})" if mark else ""
    return titles


def _settings(value: object, key: str = "") -> dict[str, str]:
    """Return the settings of an item by their paths, as text without quotes. Each file is its checksum."""
    if isinstance(value, _Following) or value is None:
        return {}
    if _has_settings(value):
        inner = [(f"{key}.{name}".lstrip("."), one) for name, one in value.items()]
    elif isinstance(value, list) and _are_items(value):
        inner = [(f"{key}[{index}]", one) for index, one in enumerate(value)]
    else:
        return {key: value.checksum if isinstance(value, _File) else _text(value).replace('"', "")}
    return {path: text for name, one in inner for path, text in _settings(one, name).items()}


def _plain(value: object) -> object:
    """Return a value as a message shows it."""
    if isinstance(value, _Following):
        return _plain(value.value)
    if isinstance(value, Mapping):
        return {key: _plain(one) for key, one in value.items() if one is not None}
    if isinstance(value, list):
        return list(map(_plain, value))
    return value.place if isinstance(value, _File) else value


def _text(value: object) -> str:
    return "not set" if value is None else json.dumps(value, ensure_ascii=False)


def _was_and_is(old: object, new: object, where: str) -> Iterator[str]:
    """Of long values, show the part around the first place at which they differ."""
    texts = [_text(old), _text(new)]
    if texts[0] == texts[1]:
        return
    shared = next(place for place, (one, other) in enumerate(zip_longest(*texts)) if one != other)
    if max(map(len, texts)) > _LONGEST and shared > 2 * _LEAD:
        start = texts[0].rfind(" ", shared - 2 * _LEAD, shared - _LEAD) + 1 or shared - _LEAD
        texts = [f"...{text[start:]}" for text in texts]
    before, now = (text if len(text) <= _LONGEST else f"{text[: _LONGEST - 3]}..." for text in texts)
    yield f"{where} was {before} and is {now}"
