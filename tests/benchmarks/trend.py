"""`ssdlab trend`, and a gate with a rolling baseline, over a year of nightly runs of 24 drives."""

import json
import random
import shutil
from datetime import datetime, timedelta

import polars as pl

from benchmarks import Figure, alternately, fresh, processes
from support.constructed import NIGHTLY, Drive, construct
from support.playbooks import TOOLS

FIGURES = pl.col("iops", "bytes_per_s", "lat_p99_us")


def nights(first, results, count):
    """Copy a run for each night, with 1.5% of noise. The copies have no intervals, so none can be read."""
    manifest, averages = json.loads(first.manifest_path.read_text()), pl.read_csv(first.path / "averages.csv")
    began, draw = datetime.fromisoformat(manifest["created"]), random.Random(1)
    for day in range(count):
        folder, time = results / f"night-{day}", (began + timedelta(days=day)).isoformat()
        folder.mkdir()
        own = {"run_id": folder.name, "created": time, "tests": [{**one, "started": time} for one in manifest["tests"]]}
        (folder / "manifest.json").write_text(json.dumps({**manifest, **own}))
        noise = pl.Series([draw.gauss(1, 0.015) for _ in range(averages.height)])
        averages.with_columns(FIGURES * noise, run=pl.lit(folder.name)).write_csv(folder / "averages.csv")
    return results


def trend(results):
    cost = processes.cost_of([TOOLS / "ssdlab", "trend", "--results-dir", results, "--output", results / "trend.html"])
    assert f"{len(list(results.glob('night-*')))} runs" in (results / "trend.html").read_text()
    return cost.seconds, cost.peak_mb


def rolling_gate(first, results):
    """Judge the speed and the 99% latency of every result of the last night."""
    last = max(results.glob("night-*"), key=lambda folder: int(folder.name.removeprefix("night-")))
    for table in ("points", "intervals", "telemetry", "histograms"):
        shutil.copy(first.table(table), last)
    gates = results / "gates.yml"
    gates.write_text("{tests: [{method: matrix}], gates: [{metric: [iops, p99], regression: 10%}]}")
    cost = processes.cost_of([TOOLS / "ssdlab", "check", last, "--baseline", "last-5", "--campaign", gates])
    assert "on 864 results" in (last / "summary.md").read_text()
    return cost.seconds


def measure(home, repeats):
    drives = [Drive(f"drive{number}", model="M") for number in range(24)]
    first = construct(fresh(home), *drives, test={**NIGHTLY, "workloads": ["4k", "8k-70-30"]})
    year, tenth = (nights(first, fresh(home), count) for count in (365, 36))
    runs = alternately(repeats, lambda: trend(year), lambda: trend(tenth))
    for index, (name, unit, limit) in enumerate([("time", "s", 30), ("memory", "MB", 1000)]):
        values, baseline = ([one[index] for one in each] for each in runs)
        holds = max(values) < limit
        yield Figure(f"Trend of 365 runs: {name}", unit, values, "36 runs", baseline, f"{limit:,} {unit}", holds)
    values, baseline = alternately(repeats, lambda: rolling_gate(first, year), lambda: rolling_gate(first, tenth))
    yield Figure("A rolling baseline of 365 runs", "s", values, "36 runs", baseline, "30 s", max(values) < 30)
