"""The method `matrix` on real fio, held against fio's log of every I/O and the kernel's counters."""

import json
import subprocess
from collections import Counter

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import download, settings
from rigs import loop
from support import MIB, OF_A_SHORT_RUN, chart_sources, read_table
from support.published import assert_database_equals_tables

LOGGED = {"write_lat_log": "io", "log_offset": 1}
BARE = {"method": "matrix", "fill": False, "precondition": False, "threads": 1, "queue_depths": 4, "ramp": 0}
BRIEF = {"max_duration": "600ms", "interval": "100ms", "threads": 1}
READER = {"name": "reader", "read_pct": 100, "block_size": "4k"}
WRITER = {"name": "writer", "read_pct": 0, "block_size": "64k", "access": "sequential", "threads": 1, "queue_depth": 2}


def logged(bench, step):
    """Each I/O of a step as (direction, bytes, offset)."""
    logs = bench.raw(f"{int(step):03}-*_lat.*.log")
    return [tuple(map(int, line.split(",")[2:5])) for log in logs for line in log.read_text().splitlines()]


def count(row, direction=""):
    return float(row[f"{direction}iops"]) * float(row["duration_s"])


def test_one_preparation_and_then_every_load_in_an_order_that_spoils_none(bench, database, monkeypatch, capsys):
    test = {
        "method": "matrix",
        "access": ["random", "sequential"],
        "block_sizes": ["16k", "4k"],
        "read_pcts": [0, 100],
        "threads": 1,
        "queue_depths": [1, 4],
        "step": "200ms",
        "precondition": BRIEF,
        "settle": {"interval": "100ms", "max_duration": "300ms"},
    }
    gates = [{"steady": True, "workload": "16k-random-write"}]
    (record,) = bench.run(test, gates=gates, fio_options={"rate_iops": 2000})
    assert record.status == "ok"
    steps = [(row["phase"].partition("-")[0], row["workload"]) for row in bench.rows("points")]
    assert list(dict.fromkeys(steps)) == [
        ("fill", "matrix"),
        *(("measure", "16k-sequential-read"), ("measure", "4k-sequential-read")),
        *(("settle", "4k-sequential-write"), ("measure", "4k-sequential-write")),
        *(("settle", "16k-sequential-write"), ("measure", "16k-sequential-write")),
        ("precondition", "4k-write"),
        *(("measure", "16k-random-read"), ("measure", "4k-random-read"), ("measure", "4k-random-write")),
        *(("settle", "16k-random-write"), ("measure", "16k-random-write")),
    ]
    averages = bench.rows("averages")
    assert len({row["load"] for row in averages}) == len(averages) == 16
    verdicts = {row["workload"]: (row["steady"], "not_steady" in row["cautions"]) for row in averages}
    assert verdicts["4k-sequential-read"] == ("", False)
    assert verdicts["4k-random-write"] == (str(record.steady).lower(), False)
    assert verdicts["16k-random-write"] == ("false", True), "three values are too few for the rule"
    assert cli.main(["check", str(bench.path)]) == 1
    assert "16k-random-write, 1T/4Q at rate_iops=2000: not steady" in capsys.readouterr().out

    assert cli.main(["report", str(bench.path)]) == 0
    charts = " ".join(chart_sources(bench.path))
    assert all(
        words in charts for words in ("by block size", "by share of reads", "by depth", "settling", "preconditioning")
    )
    monkeypatch.setenv("INFLUX_TOKEN", database["token"])
    assert cli.main(["publish", str(bench.path), "--url", database["url"], "--bucket", database["bucket"]]) == 0
    assert_database_equals_tables(database, bench.path)
    opened = download.download(settings.parse(database, "InfluxDB"), bench.path.name, bench.home / "opened")
    assert [row["workload"] for row in read_table(opened.path, "averages")] == [row["workload"] for row in averages]


@pytest.mark.throttled
def test_each_job_keeps_to_its_range_and_rate_and_the_kernel_sees_the_trims(runner, make_loop, capsys):
    path = make_loop(in_memory=True)
    runner.device = {"name": "loop", "path": path, "destroy_data": True}
    jobs = [
        {**READER, "read_pct": 70, "rate": "3k", "threads": 2, "range": ["25%", "50%"]},
        {**WRITER, "rate": "20MB/s", "range": ["50%", "90%"]},
        {"name": "trimmer", "trim": True, "block_size": "256k", "queue_depth": 1, "range": ["90%", "100%"]},
    ]
    jobs[2]["burst"] = {"ios": 5, "pause": "400ms"}
    before = []
    runner.before_start = lambda: before.append(loop.discarded_bytes(path))
    test = {**BARE, "workloads": "all", "step": "3s", "interval": "1s", "fill": True}
    gates = [{"job": "writer", "metric": "bandwidth", "min": "19MB/s", "max": "21MB/s", "accept": OF_A_SHORT_RUN}]
    assert (
        runner.run(test, workloads=[{"name": "all", "jobs": jobs}], fio_options=LOGGED, gates=gates)[0].status == "ok"
    )
    rows = {row["job"]: row for row in runner.rows("averages")}
    ios = logged(runner, rows["total"]["step"])
    for job, size, (first, end) in (
        ("reader", 4096, (25, 50)),
        ("writer", 65536, (50, 90)),
        ("trimmer", 2**18, (90, 100)),
    ):
        offsets = [offset for _, length, offset in ios if length == size]
        assert 0.64 * MIB * first <= min(offsets) <= max(offsets) <= 0.64 * MIB * end - size
        assert count(rows[job]) == pytest.approx(len(offsets), rel=0.01)
    sides = Counter(side for side, length, _ in ios if length == 4096)
    assert (sides[0] / 3, sides[1] / 3) == pytest.approx((2100, 900), rel=0.03)
    assert sum(length for _, length, _ in ios if length == 65536) / 3 == pytest.approx(20e6, rel=0.03)
    assert (float(rows["reader"]["offered_iops"]), rows["reader"]["arrival"]) == (3000, "even")
    trims = sum(side == 2 for side, _, _ in ios)
    assert trims in (35, 40)
    assert loop.discarded_bytes(path) - before[0] == trims * 2**18
    assert count(rows["total"], "trim_") == pytest.approx(trims, rel=0.02)
    assert sum(count(row, "trim_") for row in runner.rows("intervals", job="trimmer")) == pytest.approx(trims, abs=0.1)
    assert float(rows["trimmer"]["trim_lat_mean_us"]) > 0
    assert (rows["reader"]["unwritten_pct"], float(rows["trimmer"]["unwritten_pct"]) > 50) == ("0.0", True)
    assert "fell_behind" not in rows["total"]["cautions"]
    assert cli.main(["check", str(runner.path)]) == 0
    assert "on 1 result" in capsys.readouterr().out


def test_reads_of_a_trimmed_range_are_noted_and_a_file_skips_the_trims(bench, loop_device):
    sections = "[trim]\nrw=trim\nbs=1m\nsize=50%\n[read]\nstonewall\nrw=randread\nruntime=200ms\ntime_based"
    (bench.home / "mine.fio").write_text(sections)
    campaign = {"workloads": [{"name": "mine", "job_file": "mine.fio"}]}
    test = {**BARE, "workloads": "mine", "fill": True}
    bench.run(test, **campaign)
    trim, read = bench.rows("averages")
    assert (trim["status"], trim["notes"], trim["trim_iops"]) == (
        "skipped",
        "it has trims, and a file cannot be trimmed",
        "",
    )
    assert float(read["unwritten_pct"]) == 0
    bench.device = loop_device
    bench.run(test, **campaign)
    trim, read = bench.rows("averages")
    assert (trim["status"], "unwritten_reads" in read["cautions"]) == ("ok", True)
    assert float(read["unwritten_pct"]) == pytest.approx(50, abs=1)


@pytest.mark.throttled
@pytest.mark.parametrize("arrival", [pytest.param("even", marks=pytest.mark.long), "poisson"])
def test_rates_are_shares_of_the_measured_peak_and_one_beyond_it_is_noted(runner, throttle, arrival):
    throttle.limit("write_iops", 4000)
    test = {**BARE, "read_pcts": 0, "rates": ["25%", "50%", "8k"], "arrival": arrival, "step": "3s", "ramp": "300ms"}
    assert runner.run(test, fio_options=LOGGED)[0].status == "ok"
    peak, *paced, beyond = runner.rows("averages")
    assert (peak["rate"], peak["offered_iops"], beyond["rate"]) == ("", "", "8000 IOPS")
    for row, share in zip(paced, (0.25, 0.5), strict=True):
        offered = float(row["offered_iops"])
        assert offered == pytest.approx(share * float(peak["iops"]), rel=0.005)
        # Three standard deviations of a Poisson count.
        chance = 3 / (offered * 3) ** 0.5 if arrival == "poisson" else 0
        assert len(logged(runner, row["step"])) / 3 == pytest.approx(offered, rel=max(0.03, chance))
        assert (row["arrival"], row["cautions"]) == (arrival, "")
    assert "fell_behind" in beyond["cautions"]
    assert cli.main(["report", str(runner.path)]) == 0
    assert "99% response time against load" in " ".join(chart_sources(runner.path))


def test_a_reader_is_also_measured_without_its_neighbours(bench):
    workloads = [{"name": "pair", "jobs": [{**READER, "name": "$(touch x); <b>"}, WRITER]}]
    assert bench.run({**BARE, "workloads": "pair", "step": "300ms"}, workloads=workloads)[0].status == "ok"
    alone, *together = bench.rows("points")
    assert (alone["phase"], alone["job"], float(alone["write_iops"])) == ("alone", "", 0)
    assert [row["job"] for row in together] == [row["job"] for row in bench.rows("averages")]
    assert [row["job"] for row in together] == ["total", "$(touch x); <b>", "writer"]
    assert "touch" not in "".join(line for job in bench.raw("*.fio") for line in job.read_text().splitlines()[1:])
    assert cli.main(["report", str(bench.path)]) == 0
    assert "alone and beside" in " ".join(chart_sources(bench.path))


@pytest.mark.parametrize(("sync", "has_figures"), [("fdatasync", True), ("o_dsync", False)])
def test_sync_writes_and_too_few_ios_for_six_nines(runner, memory_device, sync, has_figures):
    runner.device = memory_device
    workloads = [{"name": "journal", "read_pct": 0, "block_size": "4k", "access": "sequential", "sync": sync}]
    (test,) = runner.run({**BARE, "workloads": "journal", "queue_depths": 1, "step": "500ms"}, workloads=workloads)
    (row,) = runner.rows("averages")
    assert (test.status, bool(row["sync_lat_p99_us"]), row["lat_p999999_us"]) == ("ok", has_figures, "")
    assert row["load_options"] == {"fdatasync": "fdatasync=1", "o_dsync": "sync=dsync"}[sync]


def test_six_nines_of_over_a_million_ios(bench):
    (bench.home / "many.fio").write_text("[many]\nrw=read\nio_size=4400m\nbs=4k")
    bench.run({**BARE, "workloads": "many"}, workloads=[{"name": "many", "job_file": "many.fio"}], engine="null")
    (row,) = bench.rows("averages")
    assert float(row["lat_p99999_us"]) <= float(row["lat_p999999_us"]) <= float(row["lat_max_us"])


JOB_FILE = """; As people write them.
[global]
ioengine=libaio
direct=1 ; a comment
filename=${TARGET}
size=8m

[first]
readwrite=randrw
rwmixread=70
bssplit=4k/50:16k/
iodepth=${DEPTH}
numjobs=2
number_ios=600

[beside it]
rw=write
blocksize=64K
offset=16m
size=4m
offset_increment=4m
numjobs=2
loops=3

[global]
bs=8k
[later]
stonewall
rw=randread
io_size=3m
"""


def test_a_job_file_gives_the_ios_that_bare_fio_does(runner):
    (runner.home / "mine.fio").write_bytes(b"\xef\xbb\xbf" + JOB_FILE.replace("\n", "\r\n").encode())
    workloads = [{"name": "mine", "job_file": "mine.fio", "variables": {"DEPTH": 4}}]
    assert runner.run({**BARE, "workloads": "mine"}, workloads=workloads)[0].status == "ok"
    (runner.home / "bare.fio").write_text(JOB_FILE)
    given = {"TARGET": runner.device["file"], "DEPTH": "4"}
    printed = subprocess.check_output([runner.fio, "--output-format=json", "bare.fio"], cwd=runner.home, env=given)
    bare = json.loads(printed[printed.index(b"{") :])["jobs"]
    ours = [job for path in runner.raw("*measure*.json") for job in json.loads(path.read_text())["jobs"]]
    rows = [row for row in runner.rows("averages") if row["job"] != "total"]
    assert sorted(row["job"] for row in rows) == ["", "beside it", "first"]

    def totals(jobs):
        sides = [[job[side] for job in jobs] for side in ("read", "write")]
        return [sum(one[key] for one in side) for side in sides for key in ("total_ios", "io_bytes")]

    first, beside, later = (
        totals([job for job in bare if job["jobname"] == name]) for name in ("first", "beside it", "later")
    )
    assert (totals(ours[1:2]), totals(ours[2:])) == (beside, later) == ([0, 0, 384, 24 * MIB], [384, 3 * MIB, 0, 0])
    reads, read_bytes, writes, written = totals(ours[:1])
    assert reads + writes == first[0] + first[2] == 1200
    # Both draw the direction and the size of each I/O at random, so this allows five standard errors.
    assert reads == pytest.approx(first[0], abs=5 * (2 * 1200 * 0.21) ** 0.5)
    assert read_bytes + written == pytest.approx(first[1] + first[3], abs=5 * 6144 * (2 * 1200) ** 0.5)


def test_precise_steps_wait_for_a_gates_percentile_and_not_for_a_job_that_pauses(bench):
    jobs = [
        {"name": "reader", "read_pct": 100, "block_size": "4k", "rate": 500},
        {"name": "writer", "read_pct": 0, "block_size": "4k", "burst": {"ios": 20, "pause": "70ms"}},
    ]
    test = {"method": "matrix", "workloads": "pair", "threads": 1, "queue_depths": 1, "precondition": False}
    test.update(alone=False, step={"precision": "20%", "min": "1s", "max": "1min"})
    gate = {"metric": "p99.9", "max": "60s", "job": "reader"}
    (record,) = bench.run(test, workloads={"name": "pair", "jobs": jobs}, gates=gate)
    (reader,) = bench.rows("averages", job="reader")
    assert (record.status, record.shortened, "imprecise" in reader["cautions"]) == ("ok", False, False)
    assert (2 <= float(reader["duration_s"]) < 30, float(reader["iops_error_pct"]) <= 20) == (True, True)
    assert reader["lat_p999_us"]
