"""Nightly runs that are copies of one constructed run, each with its own speeds and cautions."""

import json
import shutil
from datetime import UTC, datetime, timedelta

import polars as pl

from ansible_collections.ssd.lab.plugins.plugin_utils.report import verdict
from ansible_collections.ssd.lab.plugins.plugin_utils.run import listing
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from support.constructed import TEST, construct

# A test that leaves no doubt: the drive is filled, steady and saturated, and its only load writes.
SOUND = {**TEST, "workloads": ["4k-write"], "threads": 16, "queue_depths": 16, "fill": True, "step": "1min"}
SOUND["precondition"] = {"duration": "30min", "min_drive_writes": 0.01}
FIRST_NIGHT = datetime(2024, 1, 1, tzinfo=UTC)


def template(home, *drives, test=SOUND, **campaign):
    home.mkdir(parents=True, exist_ok=True)
    return construct(home, *drives, test=test, **campaign)


def copy(original, home, day, iops, cautions=None, *, baseline="last-5", judged=True, **fields):
    """`iops` and `cautions` are by device, or else for all. `fields` replace those of the manifest."""
    run = RunFolder(home / f"results/night-{day}")
    shutil.copytree(original.path, run.path, ignore=shutil.ignore_patterns("raw", "steps"))
    manifest = json.loads(run.manifest_path.read_text())
    created = (FIRST_NIGHT + timedelta(days=day)).isoformat()
    manifest.update(run_id=run.path.name, nonce=f"{day:08}", created=created, baseline=baseline)
    for test in manifest["tests"]:
        test["started"] = created
    run.manifest_path.write_text(json.dumps({**manifest, **fields}))
    with run.editing() as stored:
        listing.place_last(stored, listing.list_dates(run.path.parent))
    averages = pl.read_csv(run.table("averages"), infer_schema=False)

    def by_device(given):
        return pl.Series([given.get(one) if isinstance(given, dict) else given for one in averages["device"]])

    codes = by_device(cautions).cast(pl.String)
    averages.with_columns(iops=by_device(iops), cautions=codes, notes=codes).write_csv(run.table("averages"))
    if judged:
        verdict.judge(run)
    return run
