"""No step writes more than the plan says, or anywhere else, or counts I/O that the drive did not do."""

import os
import re
import statistics
import time
from dataclasses import replace

import pytest

import rigs
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.datasheet import Datasheet
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import text
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.compile import PlannedCase
from rigs import loop, wait_for
from rigs.models import debian_programs
from support import MIB, read_manifest, recorded
from support.generated import Case, Drive

LOADS = {"method": "matrix", "threads": 1, "queue_depths": 2, "step": "400ms", "ramp": 0}
UNPREPARED = {**LOADS, "fill": False, "precondition": False}
WRITABLE = {"destroy_data": True}
HALF = [{"name": "half", "capacity": "50%"}]


def held_against_the_record(home, test, *, entry=WRITABLE, workloads=(), section=None, files=None):
    """Run a test in half of a drive of 20 MiB, or on all of one that is only read."""
    formats = [{"name": "whole"}] if "read_only" in entry else HALF
    case = Case([Drive(20 * MIB, 512, entry)], {"formats": formats, "workloads": list(workloads), "tests": [test]})
    if section:
        case.sections["own"] = {"job": section}
        case.campaign["workloads"] = [{"name": "own", "job_file": "own.fio"}]
        files = {"own.fio": "".join(["[job]\n", *(f"{name}={value}\n" for name, value in section.items())])}
    for name, content in (files or {}).items():
        (home / name).write_text(content)
    outcome = recorded.run(case, home, rigs.program("fio"))
    assert (outcome.refusal, outcome.faults) == (None, [])
    return outcome.ios


def aimed(bench, make_loop, **entry):
    """The drive is in memory, since a disk's stalls would change the rates and times that are counted on."""
    bench.device = {"name": "loop", "path": make_loop(16 * MIB, in_memory=True), "destroy_data": True, **entry}
    return bench


def written_by(bench, phase):
    return round(sum(float(row["bytes_per_s"]) * float(row["duration_s"]) for row in bench.rows("points", phase=phase)))


@pytest.mark.parametrize("spare", [0, 4096])
def test_a_raw_capacity_without_a_spare_gives_no_graded_writes(bench, make_loop, spare):
    test = {**LOADS, "precondition": {"max_duration": "500ms", "interval": "100ms"}}
    plan = aimed(bench, make_loop, raw_capacity=16 * MIB + spare).plan(test)
    (record,) = bench.run(test)
    assert (record.status, written_by(bench, "grade")) == ("ok", 0)
    assert [row["phase"] for row in bench.rows("points")] == ["fill", "precondition", "measure", "measure"]
    assert "preconditioning is not fast, because `raw_capacity` leaves no spare" in text.describe(plan)


def test_the_plan_states_the_graded_writes(bench, make_loop):
    """Each graded step gets a share of `max_duration`, which is long here, so that only its bytes end it."""
    test = {**LOADS, "precondition": {"max_duration": "10min", "interval": "100ms", "threads": 1}, "read_pcts": 100}
    printed = text.describe(aimed(bench, make_loop, raw_capacity=20 * MIB).plan(test))
    assert "Fills write 16 MiB.\nGraded steps write at most 4 MiB" in printed
    assert re.search(r"plus filling +20.97 MB", printed)
    bench.run(test, max_written="30MiB")
    assert (written_by(bench, "fill"), written_by(bench, "grade")) == (16 * MIB, 4 * MIB)


def test_max_duration_bounds_the_graded_and_the_even_writes_together(bench, make_loop):
    """At this rate, the graded writes alone would take ten seconds."""
    slow = {"name": "slow", "read_pct": 0, "block_size": "4k", "fio_options": {"rate_iops": 100}}
    precondition = {"workload": "slow", "max_duration": "4s", "interval": "2s", "threads": 1, "queue_depth": 1}
    aimed(bench, make_loop, raw_capacity=20 * MIB)
    (record,) = bench.run({**LOADS, "precondition": precondition}, workloads=[slow])
    rows = [*bench.rows("points", phase="grade"), *bench.rows("points", phase="precondition")]
    assert (record.status, record.saturated, len(rows)) == ("ok", False, 5)
    assert 3 < sum(float(row["duration_s"]) for row in rows) < 4.7


def test_the_plan_counts_a_rate_limited_load_at_its_rate(bench):
    paced = {"name": "paced", "read_pct": 50, "block_size": "4k", "rate": "2MB/s"}
    plan = bench.plan({**UNPREPARED, "workloads": "paced", "step": "1h"}, workloads=[paced])
    plan.manifest.claims = {"rig": {"scratch": Datasheet(write_iops="100k", write_bandwidth="2GB/s", endurance="1TB")}}
    printed = text.describe(plan)
    assert "and 3.6 GB are written to it" in printed
    assert "Endurance of scratch on rig: 0.36% of 1 TB" in printed
    assert "Rate-limited loads write up to 3.6 GB at their rates." in printed
    assert "at 100 MB/s" not in printed


@pytest.mark.parametrize("options", [{"thinktime": "1min"}, {"rate": "10MiB/s"}])
def test_a_limit_that_only_fio_can_read_is_planned_as_none(bench, options):
    assert "Timed steps write at least" in text.describe(bench.plan(UNPREPARED, fio_options=options))


@pytest.mark.parametrize(("version", "is_kept"), [("3.35", False), ("3.36", True)])
def test_a_fio_that_can_hang_in_a_spin_is_not_given_one(bench, version, is_kept):
    bench.change_facts = lambda facts: facts["fio"].update(version=version)
    (test,) = bench.plan(UNPREPARED, fio_options={"thinktime": "2ms", "thinktime_spin": "100us"}).tests
    assert ("thinktime_spin" in test.definition.compiled()[0].steps[0].job_file.options) == is_kept


def test_the_forecast_gives_a_rate_limited_fill_its_time(bench):
    plan = bench.plan({**UNPREPARED, "fill": True, "read_pcts": 100}, fio_options={"rate": "32k"})
    plan.manifest.claims = {"rig": {"scratch": Datasheet(write_iops="100k", write_bandwidth="2GB/s")}}
    assert "takes about 17 min 4 s without erases" in text.describe(plan)


@pytest.mark.parametrize(
    "section",
    [
        {"rw": "write", "bs": 3 * MIB},
        {"rw": "trim", "bs": 3 * MIB, "time_based": 1, "runtime": "300ms"},
        {"rw": "randwrite", "bssplit": "4096/50:65536/50"},
    ],
    ids=["writes", "trims", "a mix without time"],
)
def test_a_job_file_keeps_to_its_format_and_its_sizes(tmp_path, section):
    assert held_against_the_record(tmp_path, {**UNPREPARED, "workloads": "own"}, section=section)


def test_a_job_that_would_be_over_within_its_ramp_has_its_latency_measured(bench):
    (bench.home / "own.fio").write_text("[job]\nrw=randwrite\nnumber_ios=30\nramp_time=10s\n")
    bench.run({**UNPREPARED, "workloads": "own"}, workloads=[{"name": "own", "job_file": "own.fio"}])
    (row,) = bench.rows("averages")
    assert (row["status"], bool(row["lat_mean_us"])) == ("ok", True)
    assert "the ramp was left out" in row["notes"]


@pytest.mark.parametrize(
    "keys",
    [
        {"block_size": MIB, "fio_options": {"percentage_random": 10}},
        {"block_size": 196608, "range": ["10%", "45.5%"], "fio_options": {"percentage_random": 10}},
        {"block_size": {"4096": 50, "6144": 50}},
    ],
    ids=["partly sequential", "in a range", "sizes that are no multiples of the least"],
)
def test_a_workload_keeps_to_its_range_and_its_sizes(tmp_path, keys):
    workloads = [{"name": "own", "read_pct": 0, **keys}]
    assert held_against_the_record(tmp_path, {**UNPREPARED, "workloads": "own"}, workloads=workloads)


def test_a_sequential_step_that_goes_on_from_the_last_keeps_to_its_format(tmp_path):
    workloads = [{"name": "own", "read_pct": 0, "block_size": 196608, "access": "sequential"}]
    test = {**UNPREPARED, "workloads": "own", "queue_depths": [1, 2, 3], "step": "200ms"}
    assert held_against_the_record(tmp_path, test, workloads=workloads)


def test_a_job_that_trims_runs_although_fixed_buffers_are_asked_for(tmp_path):
    workloads = [{"name": "own", "trim": True, "block_size": 65536, "fio_options": {"fixedbufs": 1}}]
    test = {**UNPREPARED, "workloads": "own", "engine": "io_uring"}
    assert held_against_the_record(tmp_path, test, workloads=workloads)


def test_a_test_of_snia_can_have_a_volume(bench):
    (test,) = bench.plan({"method": "snia-xsr", "volume": "jbod"}).tests
    assert (test.record.device, test.record.shortened) == ("jbod", False)


def test_a_trace_of_reads_is_replayed_on_a_read_only_drive(tmp_path):
    trace = "fio version 2 iolog\nx add\nx open\nx read 0 4096\nx read 8192 4096\n"
    test = {"method": "replay", "traces": "reads.iolog", "queue_depths": 1}
    assert held_against_the_record(tmp_path, test, entry={"read_only": True}, files={"reads.iolog": trace}) == 2


@pytest.mark.parametrize("option", [{"random_distribution": "zipf:0.2"}, {"random_generator": "lfsr"}])
def test_offsets_that_fio_draws_as_blocks_reach_all_of_the_range(bench, option):
    own = {"name": "own", "read_pct": 100, "block_size": "16k"}
    options = {**option, "write_lat_log": "io", "log_offset": 1}
    bench.run({**UNPREPARED, "workloads": "own", "fill": True}, workloads=[{**own, "fio_options": options}])
    offsets = [int(line.split(",")[4]) for line in bench.raw("*measure*io_lat.1.log")[0].read_text().splitlines()]
    assert max(offsets) > 24 * MIB
    assert bench.rows("averages")[0]["align"] == "16384"


@pytest.mark.parametrize("left", [0, 8 * MIB])
def test_a_drive_that_shrinks_between_two_reads_of_the_last_step_fails_its_test(runner, make_loop, left):
    def shrink(bench):
        wait_for(lambda: bench.records("interval"), "an interval")
        loop.shrink(bench.device["path"], left)

    aimed(runner, make_loop).meanwhile = shrink
    test = {**UNPREPARED, "read_pcts": 100, "queue_depths": 1, "rates": 2, "step": "8s", "interval": "200ms"}
    (record,) = runner.run(test)
    assert record.status == "failed"
    assert record.reason.startswith("the drive shrank from 16,777,216 to" if left else "the drive vanished")
    assert not runner.rows("averages", status="ok")
    assert sum(float(row["duration_s"]) for row in runner.rows("intervals")) < 6


def test_a_scratch_file_that_is_cut_short_under_reads_fails_its_test(bench):
    def cut(bench):
        wait_for(lambda: any(step.phase == "measure" for step in bench.records("step")), "the reads")
        time.sleep(0.2)
        os.truncate(bench.device["file"], 0)

    bench.meanwhile = cut
    (record,) = bench.run({**UNPREPARED, "fill": True, "read_pcts": 100, "rates": 5, "step": "3s"})
    assert (record.status, record.reason.partition(";")[0]) == ("failed", "the drive vanished from the host")


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("s/^io_size=.*/loops=100000/", "and the plan allows 33,554,432; that ended step 001-fill"),
        ("s/^runtime=.*/runtime=1h/", "fio went on past the 0.4 s that the plan allows; that ended step 002-measure"),
    ],
    ids=["bytes", "time"],
)
def test_the_runner_ends_a_fio_that_goes_past_the_bound_of_its_step(bench, mistake, words):
    """The real fio is given another job than the one that was planned, as a fault of ours might give it."""
    script = bench.home / "wayward-fio"
    edit = f'for job; do :; done\ncase "$*" in *prerun*) sed -i "{mistake}" "$job";; esac'
    script.write_text(f'#!/bin/sh\n{edit}\nexec {bench.fio} "$@"\n')
    script.chmod(0o755)
    bench.fio = str(script)
    (record,) = bench.run({**UNPREPARED, "fill": {"interval": "200ms"}, "read_pcts": 0}, max_time="15s")
    assert record.status == "failed"
    assert words in record.reason


def test_the_runner_refuses_a_job_without_a_bound(bench, monkeypatch):
    job = PlannedCase._job
    monkeypatch.setattr(PlannedCase, "_job", lambda *given: replace(job(*given), most_s=None))
    (record,) = bench.run(UNPREPARED)
    assert (record.status, bench.rows("points")) == ("failed", [])
    assert "has no bound in time or in bytes" in record.reason


@pytest.mark.parametrize(
    ("keys", "test", "words"),
    [
        ({"sync": "fdatasync"}, {"rates": 100, "arrival": "poisson"}, "crashes on Poisson arrivals with fdatasync"),
        ({"fio_options": {"rate_iops": 100, "rate_process": "poisson", "fsync": 4}}, {}, "Poisson arrivals with fsync"),
        (
            {"fio_options": {"rate": "1k", "rate_process": "poisson"}},
            {},
            "unless each thread may do one write a second",
        ),
        ({"fio_options": {"rate": "1m", "rate_iops": 100}}, {}, "either rate or rate_iops"),
        ({"fio_options": {"random_distribution": "zoned_abs:50/1g:50/1g"}}, {}, "zones .* reach to 2 GiB"),
        ({"block_size": 512, "fio_options": {"random_distribution": "zipf:1.2"}}, {}, "give the workload `align: 512`"),
    ],
)
def test_a_load_that_fio_cannot_run_is_refused_while_planning(bench, keys, test, words):
    own = {"name": "own", "read_pct": 0, "block_size": "4k", **keys}
    with pytest.raises(LabError, match=words):
        bench.plan({**UNPREPARED, "workloads": "own", **test}, workloads=[own])


def test_poisson_arrivals_with_syncs_are_planned_for_a_fio_that_can_run_them(bench):
    bench.change_facts = lambda facts: facts["fio"].update(version="3.42")
    own = {"name": "own", "read_pct": 0, "block_size": "4k", "sync": "fdatasync"}
    plan = bench.plan({**UNPREPARED, "workloads": "own", "rates": 100, "arrival": "poisson"}, workloads=[own])
    assert plan.tests[0].estimate.most_steps == 1


def test_the_oldest_fio_gives_a_mix_of_sizes_its_poisson_rate(bench, make_loop):
    aimed(bench, make_loop).fio = str(debian_programs("bullseye") / "fio")
    load = {"workloads": "fileserver", "rates": 400, "arrival": "poisson", "step": "2s", "interval": "200ms"}
    assert bench.run({**UNPREPARED, **load})[0].status == "ok"
    # A pause of the machine at the step's end would be in the average, and is only one of the intervals.
    assert statistics.median(float(row["iops"]) for row in bench.rows("intervals")) == pytest.approx(400, rel=0.25)


def test_a_mix_of_sizes_runs_at_its_rate_iops(runner, make_loop):
    aimed(runner, make_loop).run({**UNPREPARED, "workloads": "webserver", "step": "2s"}, fio_options={"rate_iops": 500})
    (row,) = runner.rows("averages")
    assert (float(row["iops"]), row["load_options"]) == (pytest.approx(500, rel=0.4), "rate_iops=500")


def test_max_written_does_not_wait_for_the_first_interval(bench, make_loop):
    test = {**UNPREPARED, "read_pcts": 0, "step": "20s", "interval": "20s", "ramp": "5s"}
    before = loop.counters(aimed(bench, make_loop).device["path"])["writes"]
    (record,) = bench.run(test, max_written="4MiB", fio_options={"rate_iops": 500})
    assert record.limit == "max_written"
    assert (loop.counters(bench.device["path"])["writes"] - before) * 4096 < 8 * MIB


@pytest.mark.slow
def test_a_drive_whose_capacity_has_changed_since_the_plan_is_not_tested(lab, loop_device):
    lab.hosts["rig"] = lab.local_host(loop_device)
    backing = next(lab.home.glob("loop-*.img"))
    grow = f'case "$*" in *prerun*) truncate -s 256M {backing}; losetup -c {loop_device["path"]};; esac'
    lab.variables["lab_fio"] = lab.script("fio", f'{grow}\nexec {rigs.program("fio")} "$@"')
    lab.campaign({**UNPREPARED, "read_pcts": 0}, formats=HALF, repeats=2)
    assert lab.play().returncode == 2
    first, second = read_manifest(lab.run)["tests"]
    assert (first["status"], second["status"]) == ("ok", "failed")
    assert "comes to 128 MiB now, and was planned with 32 MiB" in second["reason"]


def test_a_write_hint_is_either_given_to_the_kernel_or_refused_while_planning(runner, make_loop):
    """Which of the two it is depends on the versions of fio and of Linux."""
    try:
        (record,) = aimed(runner, make_loop).run(UNPREPARED, fio_options={"write_hint": "short"})
        outcome = record.status
    except LabError as error:
        outcome = str(error)
    assert outcome == "ok" or "cannot give this kernel the write_hint=short" in outcome
