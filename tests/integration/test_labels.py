"""A row says what was done. The witnesses are fio's own output and logs, and the kernel's counters."""

import json
import subprocess
from datetime import datetime

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from rigs import loop, program, wait_for
from support import MIB, brief, chart_sources


def one_step(workload="8k-70-30", **keys):
    loads = {"threads": [1], "queue_depths": [4], "step": "1s", "ramp": 0}
    return {"method": "burst", "workloads": [workload], **loads, **keys}


def test_a_limit_on_the_rate_keeps_the_mix_and_is_named_wherever_the_result_is(runner, memory_device, capsys):
    runner.device = memory_device
    runner.run(one_step(step="2s", fill=False, queue_depths=[2, 4]), fio_options={"rate_iops": 1000})
    row = runner.rows("averages")[-1]
    assert float(row["read_iops"]) / float(row["iops"]) == pytest.approx(0.7, abs=0.03)
    assert float(row["iops"]) < 1050
    assert (row["read_pct"], row["load_options"]) == ("70", "rate_iops=700,300")
    assert cli.main(["report", str(runner.path)]) == 0
    assert "1T/4Q at rate_iops=700,300" in capsys.readouterr().out
    for name in ("report.html", "junit.xml", "summary.md"):
        assert "iops=700,300" in (runner.path / name).read_text()
    assert any("rate limit" in chart for chart in chart_sources(runner.path))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"percentage_random": 0}, "define a workload with `access: sequential`"),
        ({"percentage_sequential": 100}, "define a workload with `access: sequential`"),
        ({"rate_iops": "500,500"}, "would change the mix of a step with 70% reads"),
        ({"rate": "10m,"}, "would change the mix of a step with 70% reads"),
    ],
)
def test_an_option_that_would_contradict_the_labels_is_refused(bench, options, words):
    with pytest.raises(LabError, match=words):
        bench.plan(one_step(), fio_options=options)


@pytest.mark.parametrize(
    ("options", "access", "named"),
    [
        ({"percentage_random": 50}, "mixed", "percentage_random=50"),
        ({"random_distribution": "zipf:1.2"}, "random", "random_distribution=zipf:1.2"),
        ({"thinktime": "1ms", "iodepth_low": 1}, "random", "thinktime=1ms; iodepth_low=1"),
        ({"rate": "10m", "sync": 1}, "random", "rate=7340032,3145728; sync=1"),
        ({"percentage_random": 100, "fsync": 0, "nice": 1}, "random", None),
    ],
)
def test_an_option_that_changes_the_load_changes_the_labels(bench, options, access, named):
    (test,) = bench.plan(one_step(), fio_options=options).tests
    labels = test.definition.compiled()[-1].steps[0].labels
    assert (labels.access, labels.load_options) == (access, named)


def test_a_step_whose_counts_contradict_its_labels_has_a_note(bench):
    """This fio runs other jobs than it is given."""
    edit = "for last; do :; done; sed -i 's/^rwmixread=.*/rwmixread=30/; s/^bs=8192/bs=4096/' \"$last\" 2>/dev/null"
    lying = bench.home / "lying-fio"
    lying.write_text(f'#!/bin/sh\ncase "$*" in *.fio) {edit};; esac\nexec {bench.fio} "$@"\n')
    lying.chmod(0o755)
    bench.fio = str(lying)
    bench.run(one_step(), one_step("fileserver", fill=False, fio_options={"description": "x"}))
    notes = bench.rows("averages")[0]["notes"]
    assert "it is labelled 70% reads, and " in notes
    assert "it is labelled with a mean size of 8,192 bytes, and its I/Os had 4,096" in notes
    assert "mean size" not in bench.rows("averages")[1]["notes"]


@pytest.mark.parametrize("option", [pytest.param("fsync", marks=pytest.mark.long), "fdatasync"])
def test_syncs_have_their_own_latency(runner, memory_device, option):
    runner.device = memory_device
    plain, ramped = (one_step("4k-write", fill=False, interval="250ms", ramp=ramp) for ramp in (0, "1s"))
    runner.run(plain, ramped, one_step("webserver", fill=False, step="200ms"), fio_options={option: 1}, engine="psync")
    exact, after_ramp, reading = runner.rows("averages")
    reported = json.loads(runner.raw("*.json")[0].read_text())["jobs"][0]["sync"]["lat_ns"]
    assert float(exact["sync_lat_mean_us"]) == pytest.approx(reported["mean"] / 1000, rel=1e-4)
    assert float(exact["sync_lat_max_us"]) == pytest.approx(reported["max"] / 1000, rel=1e-4)
    assert float(exact["sync_lat_p99_us"]) == pytest.approx(reported["percentile"]["99.000000"] / 1000, rel=0.02)
    assert "each sync took" in exact["notes"]
    for row in (exact, after_ramp):
        assert float(row["sync_iops"]) == pytest.approx(float(row["write_iops"]), rel=0.05)
        parts = runner.rows("intervals", test=row["test"])
        synced = sum(float(part["sync_iops"] or 0) * float(part["duration_s"]) for part in parts)
        assert synced == pytest.approx(float(row["sync_iops"]) * float(row["duration_s"]), rel=0.01)
    assert (reading["sync_lat_mean_us"], reading["sync_iops"]) == ("", "")


def scratch_files(bench, *sizes):
    files = ({"name": f"d{n}", "file": str(bench.home / f"{n}.img"), "size": size} for n, size in enumerate(sizes))
    bench.device, *bench.more_devices = files


def starts(bench, step):
    return [datetime.fromisoformat(row["time"]).timestamp() for row in bench.rows("points", step=step)]


@pytest.mark.parametrize("count", [6, pytest.param(24, marks=pytest.mark.long)])
def test_tests_that_run_together_start_within_a_second(bench, count):
    scratch_files(bench, *["4MiB"] * count)
    bench.run(one_step("database", fill=False, step="5s"), together=True, fio_options={"rate_iops": 100})
    print(f"{count} tests started within {max(starts(bench, 1)) - min(starts(bench, 1)):.3f} s")
    assert max(starts(bench, 1)) - min(starts(bench, 1)) < 1
    assert {len(row["together"].split(", ")) for row in bench.rows("averages")} == {count - 1}


def test_a_row_names_only_the_devices_that_were_under_load_beside_it(bench):
    """The fills take 0.25 s, 0.25 s and 6 s, so the large device is measured alone."""
    scratch_files(bench, "1MiB", "1MiB", "24MiB")
    bench.run(one_step("4k-write", step="2s"), together=True, fio_options={"rate": "4m"})
    small, _, large = bench.rows("averages")
    assert (small["together"], large["together"]) == ("d1, d2", "")
    assert "none of the other devices was under load" in large["notes"]


def test_the_others_start_although_one_of_them_cannot(bench):
    scratch_files(bench, *["4MiB"] * 3)
    bench.before_start = lambda: (bench.home / "1.img").unlink(missing_ok=True)
    tests = bench.run(one_step("database", fill=False), together=True)
    assert [test.status for test in tests] == ["ok", "failed", "ok"]


def test_a_pause_does_not_count_as_writing(bench, memory_device):
    bench.device = memory_device
    hir = {"method": "snia-hir", "step": "500ms", "round": "1s", "bursts": 20, "idles": ["2s"], "max_rounds": 1}
    before = loop.counters(memory_device["path"])["writes"]
    (test,) = bench.run(hir, max_written="4MiB", fio_options={"rate_iops": 100})
    assert (test.status, test.reason) == ("interrupted", "stopped, because max_written was reached")
    assert (loop.counters(memory_device["path"])["writes"] - before) * 4096 == pytest.approx(4 * MIB, rel=0.2)


def test_sequential_steps_of_a_second_do_not_return_to_the_same_blocks(runner):
    runner.device["size"] = "512MiB"
    stream = {"name": "stream", "read_pct": 0, "block_size": "64k", "access": "sequential"}
    options = {"write_lat_log": "io", "log_offset": True, "rate_iops": 100}
    runner.run(one_step("stream", fill=False, queue_depths=[1, 2, 3, 4]), workloads=[stream], fio_options=options)
    steps = [{int(line.split(",")[4]) for line in log.open()} for log in runner.raw("*_lat.*.log")]
    assert len(steps) == 4
    assert len(set.union(*steps)) == sum(map(len, steps))


@pytest.mark.alone
def test_a_timed_replay_lasts_as_long_as_its_trace(runner):
    lines = [f"{index * 1000} x read {index * 4096} 4096" for index in range(346)]
    (runner.home / "trace").write_text("\n".join(["fio version 3 iolog", "0 x add", "0 x open", *lines, ""]))
    runner.run({"method": "replay", "traces": "trace", "timing": "recorded", "queue_depths": [1, 48]})
    durations = [float(row["duration_s"]) for row in runner.rows("averages")]
    print(durations)
    assert durations == pytest.approx([0.345] * 2, abs=0.06)


SET_BACK = """
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
int clock_gettime(clockid_t clock, struct timespec *now)
{
	int failed = syscall(SYS_clock_gettime, clock, now);
	if (!failed && clock == CLOCK_REALTIME && !access(FLAG, F_OK))
		now->tv_sec -= 3600;
	return failed;
}
"""


def test_a_clock_that_is_set_back_does_not_reorder_a_test(bench, monkeypatch):
    flag, library = bench.home / "set-back", bench.home / "set-back.so"
    build = [program("gcc"), "-shared", "-fPIC", f'-DFLAG="{flag}"', "-o", library, "-xc", "-"]
    subprocess.run(build, input=SET_BACK, text=True, check=True)
    monkeypatch.setenv("LD_PRELOAD", str(library))
    bench.meanwhile = lambda _: (wait_for(lambda: bench.records("interval"), "an interval"), flag.touch())
    bench.run(brief(fill=False, step="2s"), telemetry_interval="200ms")
    elapsed = [float(row["elapsed_s"]) for row in bench.rows("telemetry") if row["elapsed_s"]]
    assert elapsed == sorted(elapsed)
    assert 0 <= elapsed[0] < 2 < elapsed[-1] < 60
