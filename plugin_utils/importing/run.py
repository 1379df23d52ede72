"""Sorting imported steps into tests, and making a run of those.

Steps are repeats of each other only if all that shapes their load is equal.
"""

from __future__ import annotations

import secrets
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from ...module_utils.platform import facts
from ...module_utils.runner import journal
from ...module_utils.runner.workdir import JOURNAL
from ...module_utils.schema.devices import Device, Entry
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.events import End, Event, StepStart
from ...module_utils.schema.inspection import FioFacts
from ...module_utils.schema.layout import Layout
from ...module_utils.schema.survey import EraseMethod, Sectors, Shape, Survey
from .. import collection
from ..campaign.model import Campaign
from ..methods.base import IMPORTED
from ..plan import names
from ..results import caution_rules, recording, store
from ..run import listing
from ..run.folder import RunFolder
from ..run.manifest import DeviceRecord, HostRecord, Manifest
from ..run.test_record import TestRecord
from ..validation.models import Name, validate
from . import files, logs, steps
from .labels import UNKNOWN
from .stated import Stated
from .steps import ImportedStep

_COPIES = "imported"
_LEFT_OUT = "left-out.txt"
_MOST_NAMED, _MOST_REASONS = 5, 10
_LONGEST_NAME = 100
# These options decide whether an I/O waits for the drive, so steps that differ in them are never of one sweep.
_OF_CACHING = ("direct", "buffered", "sync", "fsync", "fdatasync", "sync_file_range", "end_fsync", "fsync_on_close")


class TestKey(NamedTuple):
    """The test that a step belongs to."""

    host: str
    device: str
    workload: str
    repeat: int


def create(paths: list[Path], results_dir: str, run_id: str | None, stated: Stated) -> RunFolder:
    """Make a run of the files in `paths`. All of them are read before anything is written."""
    setup = validate(Name, stated.format_name or UNKNOWN, "--format")
    device = stated.device and validate(Name, stated.device, "--device")
    run = names.run_folder(results_dir, run_id, IMPORTED)
    if run.manifest_path.exists():
        raise LabError(f"{run.path} is a run already; use another --run-id")
    found = files.find(paths)
    read = [step for path in found.outputs for step in _read(path, found, stated)]
    tests = _group_by_test([*read, *logs.attach(read, found, stated)], device)
    if not tests:
        raise LabError("\n".join(["there is nothing of fio's to import", *_left_out(found.left_out, None)]))
    manifest = Manifest(
        run_id=run.path.name,
        nonce=secrets.token_hex(4),
        created=datetime.now(UTC),
        seed=0,
        versions={"ssdlab": collection.VERSION},
        campaign_source=IMPORTED,
        campaign=Campaign.model_validate({"name": IMPORTED, "tests": [{"method": IMPORTED}]}),
        job_templates={},
        changes=list(_left_out(found.left_out, _LEFT_OUT)),
    )
    listing.place_last(manifest, listing.list_dates(run.path.parent))
    _add_rigs(manifest, tests)
    repeats = Counter(place[:3] for place in tests)
    manifest.tests = [
        _record(number, place, repeats[place[:3]], setup, own) for number, (place, own) in enumerate(tests.items(), 1)
    ]
    copies = _copy_sources(run, read)
    for test, own in zip(manifest.tests, tests.values(), strict=True):
        run.raw(test).mkdir(parents=True)
        with (run.raw(test) / JOURNAL).open("w", encoding="utf-8") as stream:
            stream.writelines(map(journal.line_of, _events(test, own, manifest.created.timestamp(), copies)))
        store.write_own_rows(run, manifest, test)
    if found.left_out:
        lines = "".join(f"{path}: {reason}\n" for path, reason in sorted(found.left_out.items()))
        (run.path / _LEFT_OUT).write_text(lines, encoding="utf-8", errors="replace")
    recording.create(run, manifest, {})
    return run


def _read(path: Path, found: files.Found, stated: Stated) -> list[ImportedStep]:
    """Return the steps of a file. Where it breaks off or has a damaged run, those of the other runs still count."""
    read: list[ImportedStep] = []
    damages: list[str] = []
    extent = "only a part"
    try:
        for run in files.runs_in(path, stated.order, damages):
            read += steps.find_steps(run, is_one_device=bool(stated.device))
    except (LabError, OSError) as error:
        damages.append(str(error))
        extent = "only its beginning"
    reasons = "; ".join(list(dict.fromkeys(damages))[:_MOST_NAMED])
    if not read:
        found.leave_out(path, reasons or "it has only status dumps")
    elif damages:
        found.left_out[path] = f"{extent} is imported: {reasons}"
    return read


def _left_out(left_out: dict[Path, str], listing: str | None) -> Iterator[str]:
    """Yield a sentence for each reason, with the first few files that it applies to."""
    by_reason: dict[str, list[str]] = {}
    for path, reason in sorted(left_out.items()):
        by_reason.setdefault(reason, []).append(str(path).encode(errors="replace").decode())
    for reason, own in list(by_reason.items())[:_MOST_REASONS]:
        more = f" and {len(own) - _MOST_NAMED:,} more" if len(own) > _MOST_NAMED else ""
        yield f"Left out {', '.join(own[:_MOST_NAMED])}{more}: {reason}."
    if listing and (len(by_reason) > _MOST_REASONS or any(len(own) > _MOST_NAMED for own in by_reason.values())):
        yield f"{listing} in the run's folder names all {len(left_out):,} files that were left out."


def _group_by_test(steps: list[ImportedStep], device: str | None) -> dict[TestKey, list[ImportedStep]]:
    """Return the tests in the order of their names, each with its steps from the lightest load on."""
    steps = sorted(steps, key=lambda step: step.time or 0)
    devices = _device_names(steps)
    telling = _telling_options(steps, device)
    given = _Names()
    seen: Counter[object] = Counter()
    tests: dict[TestKey, list[ImportedStep]] = defaultdict(list)
    for step in steps:
        where = (_name(step.host), device or devices[step.targets])
        variant = tuple((option, (step.settings or {}).get(option)) for option in telling[step.workload])
        key: tuple[object, ...] = (step.workload, variant)
        words = [step.workload, *(f"{option}={value}" for option, value in variant if value is not None)]
        seen[load := (where, key, _depth(step), step.settings is None)] += 1
        repeat = seen[load]
        taken = seen[where, key, _depth(step), step.settings is not None]
        # Where fio does not list a step's options, nothing shows that it repeats another.
        if step.settings is None and (repeat > 1 or taken):
            key, words, repeat = (*key, repeat), [*words, f"from {step.source.name}"], 1
        elif step.settings is not None and taken:
            key, words = (*key, "listed"), [*words, "with its options"]
        tests[TestKey(*where, given.assign(key, ", ".join(words)), repeat)].append(step)
    return {place: sorted(tests[place], key=_depth) for place in sorted(tests)}


def _depth(step: ImportedStep) -> tuple[int, int]:
    return step.total.labels.threads, step.total.labels.queue_depth or 0


def _telling_options(steps: list[ImportedStep], device: str | None) -> dict[str, list[str]]:
    """Return for each workload the options that tell its tests on one device apart.

    Those of caching always do. Others, such as a size, may change along a sweep, and so they count only where steps of
    the same threads and depth differ in them.
    """
    first_caching: dict[object, dict[str, tuple[str, str]]] = {}
    firsts: dict[object, dict[str, str]] = {}
    telling: dict[str, set[str]] = {step.workload: set() for step in steps}
    for step in steps:
        if step.settings is not None:
            first = firsts.setdefault((step.host, device or step.targets, step.workload, _depth(step)), step.settings)
            telling[step.workload] |= {option for option, _ in first.items() ^ step.settings.items()}
            own = _caching(step.settings)
            other = first_caching.setdefault((step.host, device or step.targets, step.workload), own)
            differing = set(own.values()) ^ set(other.values())
            telling[step.workload] |= {key for key, setting in (*own.items(), *other.items()) if setting in differing}
    return {workload: sorted(options) for workload, options in telling.items()}


def _caching(settings: dict[str, str]) -> dict[str, tuple[str, str]]:
    """Return the option and the value of each setting of caching. Among unlike jobs, a key begins with a job's name."""
    options = {key: key.rpartition(" ")[2] for key in settings}
    return {key: (option, settings[key]) for key, option in options.items() if option in _OF_CACHING}


def _device_names(steps: list[ImportedStep]) -> dict[tuple[str, ...], str]:
    """Name each device by the last part of its path, or by all of it where that is needed to tell it from another."""
    short = {step.targets: "+".join(PureWindowsPath(path).name or path for path in step.targets) for step in steps}
    counts, given = Counter(short.values()), _Names()
    return {
        targets: given.assign(targets, name if counts[name] == 1 else "+".join(targets))
        for targets, name in short.items()
    }


def _name(text: str, length: int = _LONGEST_NAME) -> str:
    return "".join(filter(str.isprintable, text))[:length].strip().rstrip("\\ ") or UNKNOWN


class _Names:
    """Give different things different names, with a number where their words are the same."""

    def __init__(self) -> None:
        self._given: dict[object, str] = {}
        self._counts: Counter[str] = Counter()

    def assign(self, key: object, words: str) -> str:
        if key not in self._given:
            self._counts[name := _name(words, _LONGEST_NAME - 10)] += 1
            self._given[key] = name if self._counts[name] == 1 else f"{name} #{self._counts[name]}"
        return self._given[key]


def _add_rigs(manifest: Manifest, tests: dict[TestKey, list[ImportedStep]]) -> None:
    """Add the hosts and the devices. A capacity and a sector size of 0 stand for unknown ones, and reach no table."""
    by_host: dict[str, list[ImportedStep]] = {}
    targets: dict[tuple[str, str], str] = {}
    for place, own in tests.items():
        by_host.setdefault(place.host, []).extend(own)
        targets.setdefault((place.host, place.device), ":".join(own[0].targets) or UNKNOWN)
    blank = dict.fromkeys(facts.gather())
    for host, own in by_host.items():
        fio = FioFacts(path="", version=", ".join(dict.fromkeys(step.version for step in own)), engines={})
        systems = {step.system for step in own} - {None}
        platform = {**blank, "os": systems.pop() if len(systems) == 1 else None}
        manifest.hosts[host] = HostRecord(platform=platform, python="", work_dir="", fio=fio)
    for (host, name), path in targets.items():
        device, survey = Device(UNKNOWN, path, 0, 0), Survey.fixed(Shape(0, Sectors(0)), [])
        manifest.devices.append(DeviceRecord(host=host, name=name, entry=Entry(name), found=device, survey=survey))


def _record(number: int, place: TestKey, repeats: int, setup: str, own: list[ImportedStep]) -> TestRecord:
    bad = next((step for step in own if step.total.point.status != "ok"), None)
    times = [datetime.fromtimestamp(step.time, UTC) for step in own if step.time]
    test = TestRecord(
        id=names.test_id(place.host, number, place.device, place.workload),
        **place._asdict(),
        format=setup,
        method=IMPORTED,
        item=0,
        repeats=repeats,
        layout=Layout(setup, 0, 0, "none"),
        engine=own[0].total.labels.engine or UNKNOWN,
        shortened=False,
        planned_erase=EraseMethod(UNKNOWN),
        status="failed" if bad else "ok",
        reason=bad and f"{bad.source.name}: {'; '.join(bad.total.point.notes)}",
        started=min(times, default=None),
        in_tables=True,
    )
    test.warn_of(caution_rules.assess_import(is_rounded=any(step.is_rounded for step in own)))
    return test


def _copy_sources(run: RunFolder, read: list[ImportedStep]) -> dict[Path, str]:
    """Keep a copy of each output, and return where it is in the run's folder."""
    sources = enumerate(dict.fromkeys(step.source for step in read), 1)
    copies = {source: f"{_COPIES}/{number:03}-{names.slug(source.name)}" for number, source in sources}
    (run.path / _COPIES).mkdir(parents=True, exist_ok=True)
    for source, copy in copies.items():
        shutil.copyfile(source, run.path / copy)
    return copies


def _events(test: TestRecord, own: list[ImportedStep], now: float, copies: dict[Path, str]) -> Iterator[Event]:
    """Yield the journal of a test. `elapsed_s` runs on from one step's intervals to the next one's."""
    offset_s, end = 0.0, now
    for number, step in enumerate(own, 1):
        start, jobs = step.time or now, {name: job.labels for name, job in step.jobs.items()}
        yield StepStart(
            time=start,
            step=number,
            phase="measure",
            round=1,
            slot=number,
            labels=step.total.labels,
            jobs=jobs or None,
            source=copies.get(step.source),
            together=step.together,
        )
        for interval in step.intervals:
            elapsed_s = round(offset_s + interval.elapsed_s, 3)
            yield replace(interval, time=start + interval.elapsed_s, step=number, elapsed_s=elapsed_s)
        offset_s += step.intervals[-1].elapsed_s if step.intervals else 0
        end = start + (step.total.point.duration_s or 0)
        for name, outcome in [(None, step.total), *step.jobs.items()]:
            yield replace(outcome.point, time=end, step=number, job=name)
    yield End(end, "ok" if test.status == "ok" else "failed", test.reason)
