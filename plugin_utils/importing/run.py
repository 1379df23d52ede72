"""Imported steps as the tests of a run."""

from __future__ import annotations

import secrets
import shutil
from collections import Counter
from collections.abc import Iterator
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
from . import files, grouping, log_owners, steps
from .grouping import Place
from .labels import UNKNOWN
from .steps import Step

_COPIES = "imported"
_LEFT_OUT = "left-out.txt"
_MOST_NAMED, _MOST_REASONS = 5, 10
_LABELS = ("job", "threads", "queue_depth", "block_size", "size_mix", "read_pct", "load_options", "status")


def create(
    paths: list[Path], results_dir: str, run_id: str | None, device: str | None, format_name: str | None
) -> RunFolder:
    """Make a run of the files in `paths`. All of them are read before anything is written."""
    setup, device = validate(Name, format_name or UNKNOWN, "--format"), device and validate(Name, device, "--device")
    run = names.run_folder(results_dir, run_id, IMPORTED)
    if run.manifest_path.exists():
        raise LabError(f"{run.path} is a run already; use another --run-id")
    found = files.find(paths)
    read = [step for path in found.outputs for step in _read(path, found, is_one_device=bool(device))]
    tests = grouping.by_test([*read, *log_owners.attach(read, found)], device)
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
    _add_rigs(manifest, tests)
    repeats = Counter(place[:3] for place in tests)
    manifest.tests = [
        _record(number, place, repeats[place[:3]], setup, own) for number, (place, own) in enumerate(tests.items(), 1)
    ]
    copies = _copy_sources(run, read)
    for test, own in zip(manifest.tests, tests.values(), strict=True):
        _write_journal(run.raw(test), own, manifest.created.timestamp(), copies)
    if found.left_out:
        lines = "".join(f"{path}: {reason}\n" for path, reason in sorted(found.left_out.items()))
        (run.path / _LEFT_OUT).write_text(lines, encoding="utf-8", errors="replace")
    changes.create(run, manifest, {})
    return run


def _read(path: Path, found: files.Found, *, is_one_device: bool) -> list[Step]:
    """Return the steps of a file. Where it breaks off, those of the runs before that still count."""
    read: list[Step] = []
    try:
        for run in files.runs_in(path):
            read += steps.of(run, is_one_device=is_one_device)
    except (LabError, OSError) as error:
        if read:
            found.left_out[path] = f"only its beginning is imported: {error}"
        else:
            found.leave_out(path, str(error))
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


def _add_rigs(manifest: Manifest, tests: dict[Place, list[Step]]) -> None:
    """Add the hosts and the devices. A capacity and a sector size of 0 stand for unknown ones, and reach no table."""
    by_host: dict[str, list[Step]] = {}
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


def _record(number: int, place: Place, repeats: int, setup: str, own: list[Step]) -> TestRecord:
    bad = next((step for step in own if step.row["status"] != "ok"), None)
    times = [datetime.fromtimestamp(step.time, UTC) for step in own if step.time]
    test = TestRecord(
        id=names.test_id(place.host, number, place.device, place.workload),
        **place._asdict(),
        format=setup,
        method=IMPORTED,
        item=0,
        repeats=repeats,
        layout=Layout(setup, 0, 0, "none"),
        engine=str(own[0].row.get("engine") or UNKNOWN),
        shortened=False,
        planned_erase=EraseMethod(UNKNOWN),
        status="failed" if bad else "ok",
        reason=bad and f"{bad.source.name}: {bad.row['notes']}",
        started=min(times, default=None),
        in_tables=True,
    )
    test.warn_of([caveats.IMPORTED, *([caveats.ROUNDED] if any(step.is_rounded for step in own) else [])])
    return test


def _copy_sources(run: RunFolder, read: list[Step]) -> dict[Path, str]:
    """Keep a copy of each output, and return where it is in the run's folder."""
    sources = enumerate(dict.fromkeys(step.source for step in read), 1)
    copies = {source: f"{_COPIES}/{number:03}-{names.slug(source.name)}" for number, source in sources}
    (run.path / _COPIES).mkdir(parents=True, exist_ok=True)
    for source, copy in copies.items():
        shutil.copyfile(source, run.path / copy)
    return copies


def _write_journal(folder: Path, own: list[Step], now: float, copies: dict[Path, str]) -> None:
    """Write the rows as they are. `elapsed_s` runs on from one step's intervals to the next one's."""
    folder.mkdir(parents=True)
    offset_s = 0.0
    with (folder / JOURNAL).open("w", encoding="utf-8") as stream:
        for number, step in enumerate(own, 1):
            place: Cells = {"phase": "measure", "round": 1, "step": number}
            for row in step.rows:
                known = {name: value for name, value in row.items() if value is not None}
                stream.write(journal.line_of(Imported(step.time or now, place | known, source=copies.get(step.source))))
            place |= {name: step.row.get(name) for name in _LABELS}
            end_s = 0.0
            for row in step.intervals:
                end_s = float(str(row["elapsed_s"]))
                cells = {**place, **row, "elapsed_s": round(offset_s + end_s, 3)}
                stream.write(journal.line_of(Imported((step.time or now) + end_s, cells, is_interval=True)))
            offset_s += end_s
