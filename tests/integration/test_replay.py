"""Replaying traces on real fio."""

import random
import statistics

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from support import MIB

LOGGED = {"write_lat_log": "io", "log_offset": True, "log_unix_epoch": True}


def logged(bench, step):
    """Each I/O as (start in ms, kind, offset, size)."""
    rows = (map(int, line.split(",")[:5]) for log in bench.raw(f"{step}*_lat.*.log") for line in log.open())
    return sorted((ms - ns / 1e6, ("read", "write")[kind], offset, size) for ms, ns, kind, size, offset in rows)


def write_trace(path, names, count, gap_us):
    draw = random.Random(1)
    ios = [
        (index * gap_us, draw.choice(("read", "write")), draw.randrange(2**31) * 512, draw.randint(1, 40) * 512)
        for index in range(count)
    ]
    lines = [f"0 {name} {action}" for name in names for action in ("add", "open")]
    lines += [f"{us} {draw.choice(names)} {kind} {offset} {size}" for us, kind, offset, size in ios]
    path.write_text("\n".join(["fio version 3 iolog", *lines, ""]))
    return ios


def fitted(offset, size, capacity):
    size += -size % 4096
    return min(offset % capacity, capacity - size) // 4096 * 4096, size


def test_every_io_goes_to_the_format_and_none_to_what_the_trace_names(runner, make_loop, capsys):
    runner.device = {"name": "4kn", "path": make_loop(sector_size=4096), "destroy_data": True}
    bystander, absent = runner.home / "bystander", runner.home / "absent"
    bystander.write_bytes(b"mine" * MIB)
    ios = write_trace(runner.home / "<my>.iolog", [bystander, absent], 3000, 100)
    runner.before_start = (runner.home / "<my>.iolog").unlink
    (test,) = runner.run(
        {"method": "replay", "traces": "<my>.iolog"}, formats=[{"name": "half", "capacity": "50%"}], fio_options=LOGGED
    )
    assert test.status == "ok"
    assert (bystander.read_bytes(), absent.exists()) == (b"mine" * MIB, False)
    assert next(runner.home.glob("loop-*.img")).read_bytes()[32 * MIB :] == bytes(32 * MIB)
    expected = sorted((kind, *fitted(offset, size, 32 * MIB)) for _, kind, offset, size in ios)
    for step in ("002", "003"):
        assert sorted(io[1:] for io in logged(runner, step)) == expected
    loads = [(row["phase"], row["queue_depth"], row["unwritten_pct"]) for row in runner.rows("points")]
    assert loads == [("fill", "32", "0.0"), ("measure", "8", "0.0"), ("measure", "48", "0.0")]
    assert cli.main(["report", str(runner.path)]) == 0
    assert "replay <my>" in capsys.readouterr().out
    reads = sum(kind == "read" for _, kind, *_ in ios) / len(ios)
    page = (runner.path / "report.html").read_text()
    for words in (
        "&lt;my&gt; (fio iolog v3)",
        f"{reads:.1%} of the I/Os",
        "20 KiB at most",
        "0.3 s",
        "sizes in the trace",
    ):
        assert words in page


@pytest.mark.throttled
def test_the_depth_is_limited_and_reached(runner, throttle):
    for direction in ("read", "write"):
        throttle.limit(f"{direction}_iops", 1500)
    write_trace(runner.home / "trace", ["x"], 4000, 1)
    runner.run({"method": "replay", "traces": "trace"})
    depths = [float(row["depth_achieved"]) for row in runner.rows("points", phase="measure")]
    assert depths == pytest.approx([8, 48], rel=0.1)


@pytest.mark.throttled
def test_the_recorded_timing_is_kept_without_adding_to_latency(runner):
    ios = write_trace(runner.home / "trace", ["x"], 1500, 2000)
    runner.device["file"] = str(runner.home / "a:b.img")
    (test,) = runner.run({"method": "replay", "traces": "trace", "timing": "recorded"}, fio_options=LOGGED)
    assert test.status == "ok"
    started = {(kind, offset): ms for ms, kind, offset, _ in logged(runner, "002")}
    keys = [(kind, fitted(offset, size, 32 * MIB)[0]) for _, kind, offset, size in ios]
    lags = [started[key] - us / 1000 for key, (us, *_) in zip(keys, ios, strict=True) if keys.count(key) == 1]
    errors = sorted(abs(lag - statistics.median(lags)) for lag in lags)
    print(f"of {len(errors)} I/Os, half within {errors[len(errors) // 2]:.1f} ms, all within {errors[-1]:.1f} ms")
    assert errors[len(errors) * 9 // 10] < 20
    (point,) = runner.rows("points", phase="measure")
    assert round(float(point["iops"]) * float(point["duration_s"])) == len(ios)
    # Completions that waited for a full queue would take 48 gaps.
    assert float(point["lat_p50_us"]) < 10_000
    assert "depth" not in point["notes"]
