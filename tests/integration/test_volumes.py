"""Devices side by side, and several generators on them."""

import os
import signal
from datetime import datetime

import pytest

from rigs import loop, wait_for
from rigs.clocks import thirty_seconds_ahead
from support import MIB, brief

FIXED = {"duration": "1s", "interval": "500ms", "threads": 1, "queue_depth": 2}


def shared(**overrides):
    loads = {"fixed": FIXED, "threads": [1], "queue_depths": [1, 2, 4], "step": "1s", "ramp": 0, "fill": False}
    return {"method": "shared", "volume": "jbod", "origins": ["local"], **loads, **overrides}


def logged(bench, pattern):
    """Each I/O's time in ms, latency in ns, and offset."""
    lines = (line.split(",") for log in bench.raw(pattern) for line in log.read_text().splitlines())
    return [(int(cells[0]), int(cells[1]), int(cells[4])) for cells in lines]


@pytest.fixture
def bench(bench):
    bench.more_devices = [{"name": "second", "file": str(bench.home / "second.img"), "size": "48MiB"}]
    return bench


def test_a_jbod_spreads_the_load_evenly_over_the_same_range_of_each_member(bench, make_loop):
    paths = [make_loop(32 * MIB), make_loop(64 * MIB)]
    bench.device, *bench.more_devices = (
        {"name": f"d{n}", "path": p, "destroy_data": True} for n, p in enumerate(paths)
    )
    before = [loop.counters(path)["writes"] for path in paths]
    (test,) = bench.run(brief(volume="jbod", workloads=["4k"], fill=True, step="1s"))
    assert (test.status, test.device, test.layout.capacity) == ("ok", "jbod", 64 * MIB)
    assert [member.erase.method for member in test.volume.members] == ["discard"] * 2
    first, second = (loop.counters(path)["writes"] - earlier for path, earlier in zip(paths, before, strict=True))
    assert first == pytest.approx(second, rel=0.05)
    with open(paths[0], "rb") as small, open(paths[1], "rb") as large:
        blocks = [[any(block) for block in iter(lambda one=one: one.read(4096), b"")] for one in (small, large)]
    assert blocks[0] == [True] * 8192
    assert blocks[1] == [True] * 8192 + [False] * 8192


def test_the_total_of_generators_is_that_of_all_their_ios(bench, make_loop):
    bench.device, *bench.more_devices = (
        {"name": name, "path": make_loop(32 * MIB, in_memory=True), "destroy_data": True} for name in ("one", "two")
    )
    (test,) = bench.run(shared(), fio_options={"write_lat_log": "io", "log_offset": 1, "rate_iops": 700})
    assert (test.status, test.reason) == ("ok", None)
    rows = bench.rows("points", step=4)
    assert [(row["generator"], row["threads"], row["transport"]) for row in rows] == [
        ("total", "2", "local"),
        ("local-1", "1", "local"),
        ("local-2", "1", "local"),
    ]
    total, *parts = rows
    assert float(total["iops"]) == pytest.approx(sum(float(row["iops"]) for row in parts), rel=1e-4)
    latencies = sorted(latency / 1000 for _, latency, _ in logged(bench, "generator-*/004-*_lat.*.log"))
    assert float(total["lat_mean_us"]) == pytest.approx(sum(latencies) / len(latencies), rel=0.001)
    assert float(total["lat_max_us"]) == pytest.approx(latencies[-1], rel=0.01)
    rank = round(len(latencies) * 0.99)
    assert latencies[rank - 2] * 0.99 <= float(total["lat_p99_us"]) <= latencies[rank + 1] * 1.01
    assert len(bench.rows("intervals", phase="fixed", generator="total")) == 2


@pytest.mark.alone
def test_generators_whose_clocks_differ_by_30_seconds_start_in_step(bench, monkeypatch):
    """fio keeps the true clock, and its log of each I/O is the witness."""
    library = thirty_seconds_ahead(bench.home)
    bench.fio = str(bench.home / "fio")
    (bench.home / "fio").write_text('#!/bin/sh\nunset LD_PRELOAD\nexec fio "$@"\n')
    (bench.home / "fio").chmod(0o755)
    bench.meanwhile = lambda _: monkeypatch.setenv("LD_PRELOAD", str(library))
    options = {"write_lat_log": "io", "log_offset": 1, "log_unix_epoch": 1, "rate_iops": 1000}
    (test,) = bench.run(shared(), fio_options=options)
    assert (test.status, test.reason) == ("ok", None)
    apart_ms = []
    for step in range(1, 5):
        total, *parts = bench.rows("points", step=step)
        first, second = (datetime.fromisoformat(row["time"]) for row in parts)
        assert (second - first).total_seconds() == pytest.approx(30, abs=0.05)
        began = [min(logged(bench, f"generator-{seat}/{step:03}-*_lat.*.log"))[0] for seat in (1, 2)]
        apart_ms.append(abs(began[0] - began[1]))
        assert float(total["start_spread_ms"]) < 50
    print(f"first I/Os apart, in ms: {apart_ms}")
    assert max(apart_ms) < 50


def test_if_a_generator_dies_the_other_stops_and_the_total_is_failed(bench):
    def kill_the_second(bench):
        if bench.on_host.name.endswith("-2"):
            wait_for(lambda: len(bench.records("interval")) >= 2, "two intervals")
            os.kill(bench.pid, signal.SIGKILL)

    bench.meanwhile = kill_the_second
    (test,) = bench.run(shared(fixed={**FIXED, "duration": "5min"}, watchdog="3s"), fio_options={"rate_iops": 300})
    assert test.status == "failed"
    assert "local-2 did not finish" in test.reason
    assert not bench.rows("points", generator="total", status="ok")
    assert not [row for row in bench.rows("points", generator="total") if row["iops"]]
    assert bench.rows("intervals", generator="local-1")
