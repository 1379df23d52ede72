"""Imported steps as the tests of a run."""

from __future__ import annotations

import secrets
import shutil
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from ...module_utils.platform import facts
from ...module_utils.runner import journal
from ...module_utils.runner.folder import JOURNAL
from ...module_utils.schema.devices import Device, Entry
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.events import Cells, Imported
from ...module_utils.schema.inspection import FioFacts
from ...module_utils.schema.layout import Layout
from ...module_utils.schema.survey import EraseMethod, Sectors, Shape, Survey
from .. import collection
from ..config.campaign import Campaign
from ..methods.imported import IMPORTED
from ..planning import names
from ..recording import changes
from ..runs.folder import RunFolder
from ..runs.manifest import DeviceRecord, HostRecord, Manifest
from ..runs.test_record import TestRecord
from ..tables import caveats
from ..validation.models import Name, validate
from . import files, steps
from .steps import UNKNOWN, Step

# A host, a device, a workload and a repeat.
Key = tuple[str, str, str, int]


def create(
    paths: list[Path], results_dir: str, run_id: str | None, device: str | None, format_name: str | None
) -> RunFolder:
    """Every file is read before anything is written."""
    found = [step for path in files.find(paths) for step in steps.of(path, files.read(path))]
    run = names.run_folder(results_dir, run_id, IMPORTED)
    if run.manifest_path.exists():
        raise LabError(f"{run.path} is a run already; use another --run-id")
    campaign = Campaign.model_validate({"name": IMPORTED, "tests": [{"method": IMPORTED}]})
    manifest = Manifest(
        run_id=run.path.name,
        nonce=secrets.token_hex(4),
        created=datetime.now(UTC),
        seed=0,
        versions={"ssdlab": collection.VERSION},
        campaign_source=IMPORTED,
        campaign=campaign,
        job_templates={},
    )
    setup = validate(Name, format_name or UNKNOWN, "--format")
    tests = _by_test(found, device and validate(Name, device, "--device"))
    for number, (key, own) in enumerate(tests.items(), 1):
        _add(manifest, number, key, setup, own)
    run.path.mkdir(parents=True, exist_ok=True)
    for test, own in zip(manifest.tests, tests.values(), strict=True):
        _write(run.raw(test), own, manifest.created.timestamp())
    changes.create(run, manifest, {})
    return run


def _by_test(found: list[Step], device: str | None) -> dict[Key, list[Step]]:
    """Group the steps into tests. A load that comes again is a repeat."""
    seen: Counter[object] = Counter()
    tests: dict[Key, list[Step]] = {}
    for step in sorted(found, key=lambda step: step.time or 0):
        test = (_name(step.host), device or _name(step.device), _name(step.workload))
        seen[load := (test, step.row["threads"], step.row["queue_depth"])] += 1
        tests.setdefault((*test, seen[load]), []).append(step)
    return {key: sorted(tests[key], key=_by_load) for key in sorted(tests)}


def _by_load(step: Step) -> tuple[int, int]:
    return int(str(step.row["threads"] or 0)), int(str(step.row["queue_depth"] or 0))


def _name(text: str) -> str:
    return "".join(filter(str.isprintable, text))[:100].strip().rstrip("\\ ") or UNKNOWN


def _add(manifest: Manifest, number: int, key: Key, setup: str, own: list[Step]) -> None:
    """Add a test to the manifest, with its host and its device.

    A capacity and a sector size of 0 stand for unknown ones, and reach no table.
    """
    host, device, workload, repeat = key
    fio = FioFacts(path="", version=", ".join(dict.fromkeys(step.version for step in own)), engines={})
    platform = {**dict.fromkeys(facts.gather()), "os": own[0].system}
    record = manifest.hosts.setdefault(host, HostRecord(platform=platform, python="", work_dir="", fio=fio))
    record.fio = replace(fio, version=", ".join(dict.fromkeys(f"{record.fio.version}, {fio.version}".split(", "))))
    if any(step.system != record.platform["os"] for step in own):
        record.platform["os"] = None
    if not any((one.host, one.name) == (host, device) for one in manifest.devices):
        target, survey = Device(UNKNOWN, own[0].target or UNKNOWN, 0, 0), Survey.fixed(Shape(0, Sectors(0)), [])
        manifest.devices.append(DeviceRecord(host=host, name=device, entry=Entry(device), found=target, survey=survey))
    bad = next((step for step in own if step.row["status"] != "ok"), None)
    times = [datetime.fromtimestamp(step.time, UTC) for step in own if step.time]
    test = TestRecord(
        id=names.test_id(host, number, device, workload),
        host=host,
        device=device,
        format=setup,
        method=IMPORTED,
        workload=workload,
        item=0,
        repeat=repeat,
        layout=Layout(setup, 0, 0, "none"),
        engine=str(own[0].row["engine"] or UNKNOWN),
        shortened=False,
        planned_erase=EraseMethod(UNKNOWN),
        status="failed" if bad else "ok",
        reason=bad and f"{bad.source.name}: {bad.row['notes']}",
        started=min(times, default=None),
        in_tables=True,
    )
    test.warn_of([caveats.IMPORTED])
    manifest.tests.append(test)
    for other in manifest.tests:
        if (other.host, other.device, other.workload) == key[:3]:
            other.repeats = repeat


def _write(folder: Path, own: list[Step], now: float) -> None:
    """Write an imported test's folder.

    The journal has the rows as they are, and a copy of each file stands beside it.
    """
    folder.mkdir(parents=True)
    with (folder / JOURNAL).open("w", encoding="utf-8") as stream:
        for number, step in enumerate(own, 1):
            shutil.copyfile(step.source, folder / f"{number:03}-{names.slug(step.source.stem)}.json")
            place: Cells = {"phase": "measure", "round": 1, "step": number}
            stream.write(journal.line_of(Imported(step.time or now, {**place, **step.row})))
