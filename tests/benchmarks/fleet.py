"""Merging, judging and reporting a run of 1,000 constructed hosts with 8 tests each, beside one of 100."""

import gzip
import itertools
import os
import random
import secrets
import shutil
import time
from dataclasses import replace
from functools import partial

import polars as pl

from ansible_collections.ssd.lab.plugins.module_utils.runner.workdir import JOURNAL
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import stored_steps
from ansible_collections.ssd.lab.plugins.plugin_utils.results import store
from ansible_collections.ssd.lab.plugins.plugin_utils.results.columns import COLUMNS, FIGURES, TABLES
from ansible_collections.ssd.lab.plugins.plugin_utils.run import activity, playbook_process
from ansible_collections.ssd.lab.plugins.plugin_utils.run.activity import HostNote, PlaybookNote, RunnerNote
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from benchmarks import Figure, alternately, fresh, processes, ratio
from benchmarks.report import FORMATS, first_chart_s
from support.constructed import NIGHTLY, Drive, construct
from support.playbooks import TOOLS

TEST = {
    **NIGHTLY,
    "workloads": ["4k", "8k-70-30", "fileserver", "webserver"],
    "precondition": {"duration": "30min", "min_drive_writes": 0.01},
}
GATES = [
    {"metric": "iops", "min": "70k", "workload": "4k"},
    {"metric": ["iops", "p99"], "outlier": "10%"},
    {"steady": True},
]
MODELS = {"Aster 3200": 100_000, "Birch 960": 130_000, "Cedar X4": 160_000}
# These hosts have a drive with such a share of its model's speed.
SLOW_HOSTS, SLOW_SHARE = range(37, 10**6, 100), 0.65
# The speed of any host differs from that of its original by up to this share.
SCATTER = 0.02
SLICES = 10


def originals(home):
    """Return the run whose hosts are copied. It has a sound drive of each model, and then a slow one of each."""

    def drive(model, iops):
        level = {"stock": iops, "high-performance": iops * 1.3}.get
        return Drive("ssd", model=model, firmware="1.0", level=level, course=lambda minute: 2 if minute < 3 else 1)

    run = RunFolder.at(home / "originals/results", "constructed")
    if run.manifest_path.exists():
        return run
    (home / "originals").mkdir(parents=True)
    drives = (drive(model, iops * share) for share in (1, SLOW_SHARE) for model, iops in MODELS.items())
    return construct(home / "originals", *drives, test=TEST, formats=FORMATS, gates=GATES)


def constructed(home, hosts, run_id="fleet", first=0):
    """Return a finished run that has not been judged, of so many hosts from the number `first` on.

    A host is the same in every run. Its rows have figures of its own, and its journals are links to its original's.
    """
    source, run = originals(home), RunFolder.at(home / "results", run_id)
    manifest = source.manifest()
    parts = list(manifest.parts().values())
    manifest = manifest.model_copy(update={"run_id": run_id, "nonce": secrets.token_hex(len(manifest.nonce) // 2)})
    manifest.hosts, manifest.claims, manifest.devices, manifest.tests = {}, {}, [], []
    shutil.copytree(source.path / stored_steps.FOLDER, run.path / stored_steps.FOLDER)
    copies = []
    for number in range(first, first + hosts):
        part = parts[number % len(MODELS) + len(MODELS) * (number in SLOW_HOSTS)]
        (device,), host, serial = part.devices, f"host{number:04}", f"S{number:06}"
        manifest.hosts[host] = part.hosts[device.host]
        own = {"entry": replace(device.entry, serial=serial), "found": replace(device.found, serial=serial)}
        manifest.devices.append(device.model_copy(update={**own, "host": host, "key": device.key and serial}))
        factor = random.Random(number).uniform(1 - SCATTER, 1 + SCATTER)
        for original in part.tests:
            test = original.model_copy(update={"host": host, "id": original.id.replace(device.host, host, 1)})
            manifest.tests.append(test)
            copies.append({"original": original.id, "test": test.id, "host": host, "serial": serial, "factor": factor})
            (run.raw(test) / "rows").mkdir(parents=True)
            os.link(source.raw(original) / JOURNAL, run.raw(test) / JOURNAL)
    for table in TABLES:
        copy_rows(source, run, manifest, table, pl.DataFrame(copies).with_columns(run=pl.lit(run_id)))
    run.save(manifest)
    return run


def copy_rows(source, run, manifest, table, copies):
    """Write one of the run's tables, and each test's part of it. Rates grow by a copy's factor, and times shrink."""
    rows = pl.read_csv(source.table(table), infer_schema=False).rename({"test": "original"})
    rows = copies.join(rows, on="original", maintain_order="left_right")
    scaled = (
        (pl.col(name).cast(float) * pl.col("factor") ** (-1 if COLUMNS[name].unit == "µs" else 1)).round(3)
        for name in FIGURES
        if name in TABLES[table]
    )
    rows.with_columns(scaled).select(list(TABLES[table])).write_csv(run.table(table))
    with run.table(table).open("rb") as lines:
        header = next(lines)
        for test in (test for test in manifest.tests if test.rows[table]):
            text = b"".join([header, *itertools.islice(lines, test.rows[table])])
            store.own_rows_path(run, test, table).write_bytes(gzip.compress(text, compresslevel=1))


def ssdlab_that_fails(*words):
    """The slow drives fail their gates."""
    return processes.cost_of(["sh", "-c", '"$@"; test $? = 1', "sh", TOOLS / "ssdlab", *words])


def merge_and_report(parts):
    run = RunFolder(parts[0].path.with_name("fleet"))
    shutil.rmtree(run.path, ignore_errors=True)
    cost = ssdlab_that_fails("merge", *(one.path for one in parts), "--run-id=fleet", "--results-dir", run.path.parent)
    check, page = ssdlab_that_fails("check", run.path), run.path / "report.html"
    return cost.seconds, cost.peak_mb, page.stat().st_size / processes.MB, first_chart_s(page), check.seconds


def put_under_way(run):
    """Have each host be in its fifth test, under a playbook that is alive."""
    process, now = playbook_process.token(os.getpid()), time.time()
    with run.editing() as manifest:
        manifest.playbooks, manifest.merged_from = [process], []
        for number, test in enumerate(manifest.tests):
            if number % 8 >= 4:
                test.status, test.left_on = ("running", [test.host]) if number % 8 == 4 else ("pending", [])
    activity.begin(run, PlaybookNote(process=process, time=now, inventories=[], hosts=list(manifest.hosts)))
    for test in manifest.tests[4::8]:
        runner = RunnerNote(test=test.id, phase="measure", time=now, time_left=list(test.costs.values()))
        note = HostNote(process=process, task="workload", began=now, time=now, heard=now, runners={"": runner})
        (run.path / f".activity/hosts/{test.host}.json").write_text(note.model_dump_json())


def slices(home, hosts):
    each = hosts // SLICES
    return [constructed(home, each, f"part-{number}", number * each) for number in range(SLICES)]


def measure(home, repeats):
    fleets = [slices(fresh(home), hosts) for hosts in (1000, 100)]
    results = alternately(repeats, *(partial(merge_and_report, parts) for parts in fleets))
    limits = [
        ("Merging, judging and reporting 1,000 hosts: time", "s", 120),
        ("Merging, judging and reporting 1,000 hosts: memory", "MB", 2000),
        ("Report of 1,000 hosts: file", "MB", 15),
        ("Report of 1,000 hosts: first chart", "s", 2),
        ("Checking 1,000 hosts that have been judged", "s", 30),
    ]
    for index, (name, unit, limit) in enumerate(limits):
        values, baseline = ([one[index] for one in each] for each in results)
        holds = max(values) < limit and ratio(values, baseline) <= 10
        yield Figure(name, unit, values, "100 hosts", baseline, f"{limit:,} {unit}", holds)
    homes = [parts[0].path.parent for parts in fleets]
    for one in homes:
        put_under_way(RunFolder(one / "fleet"))
    commands = ([TOOLS / "ssdlab", "status", "--results-dir", one] for one in homes)
    costs = alternately(3 * repeats, *(partial(processes.cost_of, command) for command in commands))
    values, baseline = ([one.seconds for one in each] for each in costs)
    yield Figure("Status of 1,000 hosts at work", "s", values, "100 hosts", baseline, "2 s", max(values) < 2)
