"""IOPS with the CPU as the limit: under ssdlab and with bare fio, and with and without new data for each write."""

import json
import statistics
import subprocess

from benchmarks import Figure, alternately, fresh, ratio
from rigs import program
from support.bench import Bench

DATA = ("random", "reused")


def run(home, threads, seconds, block_size="4KiB", **settings):
    """Return the bench after some seconds of random writes to the null engine."""
    bench = Bench(fresh(home), program("fio"))
    test = {
        "method": "enterprise",
        "workloads": ["own"],
        "fill": False,
        "precondition": {"duration": seconds, "max_duration": seconds, "interval": "1s", "threads": threads},
        "threads": [1],
        "queue_depths": [1],
        "step": "100ms",
    }
    workloads = [{"name": "own", "block_size": block_size, "read_pct": 0}]
    assert bench.run(test, workloads=workloads, engine="null", telemetry_interval="1s", **settings)[0].status == "ok"
    return bench


def rate(bench, column="iops"):
    return float(bench.rows("points", phase="precondition")[0][column])


def with_and_without(home, threads):
    bench = run(home, threads, 10)
    assert bench.rows("telemetry")
    bare = subprocess.check_output([bench.fio, "--output-format=json", bench.raw("*.fio")[0]])
    return rate(bench) / 1e3, json.loads(bare)["jobs"][0]["write"]["iops"] / 1e3


def ceiling(home, repeats, block_size, column, unit, scale):
    random, reused = alternately(
        repeats, *(lambda data=data: rate(run(home, 1, 3, block_size, data=data), column) / scale for data in DATA)
    )
    return Figure(f"Ceiling of one thread, {block_size} writes", unit, random, "`data: reused`", reused)


def measure(home, repeats):
    for threads in (1, 16):
        ours, bare = zip(*(with_and_without(home, threads) for _ in range(2 * repeats)), strict=True)
        holds = ratio(ours, bare) >= 0.99 or statistics.median(ours) >= min(bare)
        yield Figure(f"Null engine, {threads}T", "kIOPS", ours, "Bare fio", bare, "0.99, or within its range", holds)
    yield ceiling(home, repeats, "4KiB", "iops", "kIOPS", 1e3)
    yield ceiling(home, repeats, "128KiB", "bytes_per_s", "GB/s", 1e9)
