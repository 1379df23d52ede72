"""Every method, shortened, on real fio."""

import os
import signal
import statistics
from collections import Counter

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from rigs import wait_for
from support import MIB, SHORT_CBW, brief

# A limit on the rate makes rounds steady, unless the machine is very busy.
STEADY = {"rate_iops": 400}
GRID = {"step": "200ms", "read_pcts": [100, 65, 0], "block_sizes": ["64k", "4k", 512], "max_rounds": 8, "threads": 1}


def test_rounds_on_large_sectors_skip_small_blocks_and_average_the_window(runner, make_loop):
    runner.device = {"name": "4kn", "path": make_loop(8 * MIB, 4096), "destroy_data": True}
    (test,) = runner.run({"method": "snia-iops", **GRID}, fio_options=STEADY)
    first, last = test.phase_results["measure"].window
    assert (test.status, last - first) == ("ok", 4)
    assert test.steady or last == 8
    assert list(test.phase_results["measure"].variables) == ["IOPS at 0/100 4 KiB", "IOPS at 65/35 64 KiB"]
    (wipc,) = runner.rows("points", phase="wipc")
    assert float(wipc["drive_writes"]) == pytest.approx(2, rel=0.01)
    points = runner.rows("points", phase="measure")
    assert [(row["round"], row["read_pct"], row["block_size"], row["status"]) for row in points] == [
        (str(number), mix, size, "skipped" if size == "512" else "ok")
        for number in range(1, last + 1)
        for mix in ("100", "65", "0")
        for size in ("65536", "4096", "512")
    ]
    assert len({row["seed"] for row in points}) == len(points)
    assert len(runner.raw("*.fio")) == len(runner.raw("*.json")) == 1 + 6 * last
    assert {row["round"] for row in runner.rows("intervals")} == {row["round"] for row in points}
    averages = runner.rows("averages")
    assert len(averages) == 9
    for average in averages:
        alike = runner.rows("points", phase="measure", read_pct=average["read_pct"], block_size=average["block_size"])
        if average["block_size"] == "512":
            assert {(row["status"], row["iops"]) for row in (average, *alike)} == {("skipped", "")}
            assert "512 bytes is not possible on 4096-byte sectors" in alike[0]["notes"]
            continue
        assert [row["in_result"] for row in alike] == ["false"] * (first - 1) + ["true"] * 5
        assert float(average["iops"]) == pytest.approx(statistics.fmean(float(row["iops"]) for row in alike[-5:]))
        assert float(average["lat_max_us"]) == max(float(row["lat_max_us"]) for row in alike[-5:])
    verdict = test.phase_results["measure"].variables["IOPS at 0/100 4 KiB"]
    assert verdict.average == pytest.approx(float(runner.rows("averages", read_pct=0, block_size=4096)[0]["iops"]))


def test_write_saturation_goes_on_until_its_capacities_and_judges_one_interval_a_round(bench, make_loop):
    bench.device = {"name": "loop", "path": make_loop(4 * MIB, in_memory=True), "destroy_data": True}
    (test,) = bench.run(
        {"method": "snia-wsat", "interval": "200ms", "round": "400ms", "max_duration": "20s", "threads": 1},
        fio_options={"rate_iops": 1200},
    )
    rows = bench.rows("intervals")
    needed = 1 + sum(float(row["drive_writes"]) < 4 for row in rows)
    assert 10 < needed <= len(rows) <= needed + 3
    window = rows[1:needed:2][-5:]
    assert [row for row in rows if row["in_result"] == "true"] == window
    mean = statistics.fmean(float(row["iops"]) for row in window)
    assert (test.verdict.average, float(bench.rows("averages")[0]["iops"])) == pytest.approx((mean, mean))


def test_the_client_profile_keeps_to_its_range_and_cbw_to_its_zones(bench, loop_device):
    bench.device = loop_device
    test = {"method": "snia-cbw", **SHORT_CBW, "profile": "client", "threads": 1, "max_rounds": 1, "round": "1s"}
    bench.run(test, fio_options={"write_iolog": "io"})
    content = next(bench.home.glob("loop-*.img")).read_bytes()
    assert content[48 * MIB :] == bytes(16 * MIB)
    assert bytes(512) not in content[: 48 * MIB]
    wipc, writes = (
        [tuple(map(int, line.split()[-2:])) for line in log.read_text().splitlines() if " write " in line]
        for log in bench.raw("*.io")[:2]
    )
    assert sum(size for _, size in wipc) == 2 * 64 * MIB
    zones = Counter(sum(offset / (48 * MIB) >= edge for edge in (0.05, 0.2)) for offset, _ in writes)
    assert [zones[zone] / len(writes) for zone in range(3)] == pytest.approx(
        [0.5, 0.3, 0.2], abs=2.5 / len(writes) ** 0.5
    )


def test_stopping_in_a_round_keeps_its_points_and_gives_no_average(bench):
    def stop(bench):
        wait_for(lambda: any(record.round == 2 for record in bench.records("step")), "the second round")
        os.kill(bench.pid, signal.SIGTERM)

    bench.meanwhile = stop
    (test,) = bench.run({"method": "snia-cbw", **SHORT_CBW, "prewrite": "2s", "round": "2s"})
    assert (test.status, test.steady) == ("interrupted", None)
    assert [row["status"] for row in bench.rows("points", phase="precondition")][:2] == ["ok", "interrupted"]
    assert {(row["round"], row["status"]) for row in bench.rows("points", phase="measure")} == {("1", "skipped")}
    assert bench.rows("averages", status="ok") == []
    assert cli.main(["report", str(bench.path)]) == 0


def test_repeats_have_an_erase_each_and_their_spread_is_reported(bench, capsys):
    blank = []
    bench.before_start = lambda: blank.append((bench.home / "scratch.img").read_bytes() == bytes(32 * MIB))
    tests = bench.run(brief(), repeats=3)
    assert [(test.repeat, test.status, test.erase.method) for test in tests] == [
        (n, "ok", "truncate") for n in (1, 2, 3)
    ]
    assert blank == [True] * 3
    rows = bench.rows("averages")
    assert [row["repeat"] for row in rows] == ["1", "2", "3"]
    iops = [float(row["iops"]) for row in rows]
    mean = statistics.fmean(iops)
    cells = ["3", *(f"{value:,.0f}" for value in (mean, min(iops), max(iops))), f"{statistics.stdev(iops) / mean:.1%}"]
    assert cli.main(["report", str(bench.path)]) == 0
    assert " ".join(cells) in " ".join(capsys.readouterr().out.split())
    assert "".join(f'<td class="number">{cell}</td>' for cell in cells) in (bench.path / "report.html").read_text()
