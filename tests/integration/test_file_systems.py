"""Job files and workloads on files and under file systems, held against a witness below fio and the kernel's counts."""

import os
import shutil
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE, Popen

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.plan import text
from rigs import loop, program
from rigs.io_calls import WitnessedFio
from support import MIB, REPO, applications

TEST = {"method": "matrix", "workloads": "mine", "precondition": False, "engine": "psync", "fio_options": {"nice": 1}}


def run_case(bench, name=None, *, job_file=None, **keys):
    """Return the printed plan, the rows, and the calls of a job file."""
    if name:
        shutil.copy(REPO / f"tests/cases/job-files/{name}.fio", bench.home / "mine.fio")
    else:
        (bench.home / "mine.fio").write_text(job_file)
    fio = WitnessedFio(bench.fio, bench.home)
    bench.fio, test = fio.path, {**TEST, "fio_options": {}, **keys}
    workloads = [{"name": "mine", "job_file": "mine.fio", "fio_options": {"nice": 1}}]
    printed = text.describe(bench.plan(test, workloads=workloads))
    (record,) = bench.run(test, workloads=workloads)
    assert (record.status, record.reason) == ("ok", None)
    return printed, bench.rows("averages"), fio.take_calls()


def total(row, column):
    return float(row[column]) * float(row["duration_s"])


def drive(make_loop, size=96 * MIB, **keys):
    return {"name": "candidate", "path": make_loop(size, **keys), "destroy_data": True}


def test_a_copy_of_the_mount_in_another_namespace_does_not_keep_the_drive(bench, make_loop):
    bench.device = drive(make_loop)
    with ExitStack() as stack:

        def start_a_container():
            command = [program("unshare"), "--mount", "--propagation=private", "sh", "-c", "echo; read line"]
            stack.enter_context(Popen(command, stdin=PIPE, stdout=PIPE)).stdout.readline()

        bench.before_start = start_a_container
        run_case(bench, "small-synced-writes", filesystem="ext4")
        os.close(os.open(bench.device["path"], os.O_RDONLY | os.O_EXCL))


def test_threads_that_had_a_file_each_get_a_region_each(bench):
    bench.device["size"] = "80MiB"
    printed, _, calls = run_case(bench, "own-files")
    firsts = {call.thread: call.offset for call in reversed(calls) if call.size}
    assert sorted(firsts.values()) == [number * 8 * MIB for number in range(8)]
    assert len({call.offset for call in calls if call.size}) == 8 * 128
    assert "each of its 8 threads has a region" in printed


def test_any_section_that_begins_with_global_is_no_job(bench):
    _, [row], calls = run_case(bench, "global-defaults")
    assert (row["block_size"], row["read_pct"], row["access"]) == ("8192", "0", "random")
    assert {(call.kind, call.size) for call in calls} == {("write", 8192), ("fsync", 0)}


def test_a_filesize_includes_the_offset(bench):
    _, _, calls = run_case(bench, "filesize-offset")
    assert [call.offset for call in calls] == list(range(4 * MIB, 8 * MIB, 65536))


def test_a_mix_with_one_rate_for_both_directions_is_labelled_as_it_runs(bench):
    printed, [row], calls = run_case(bench, "mix-with-rate")
    reads, writes = (sum(call.kind == kind for call in calls) for kind in ("read", "write"))
    assert reads == pytest.approx(writes, rel=0.05)
    assert (row["read_pct"], "wrong_label" in row["cautions"]) == ("50", False)
    assert "it does 50% reads and not 90%" in printed


@pytest.mark.alone
def test_a_late_neighbour_starts_late_and_has_its_own_time(runner):
    _, [both, reader, writer], calls = run_case(runner, "late-neighbour")
    first_write = next(call for call in calls if call.kind == "write")
    assert first_write.time - calls[0].time == pytest.approx(2, abs=0.2)
    assert [float(row["iops"]) for row in (both, reader, writer)] == pytest.approx([250, 200, 100], rel=0.05)
    assert (reader["timing"], writer["timing"]) == ("response", "response")
    writes = [float(row["iops"]) for row in runner.rows("intervals", job="writer")]
    assert (writes[0], writes[3]) == (0, pytest.approx(100, rel=0.15))


@pytest.mark.alone
def test_a_job_has_no_intervals_while_it_is_in_a_longer_ramp_than_the_others(bench):
    job_file = "[global]\ndirect=1\ntime_based\nrate_iops=200\n[a]\nruntime=2\n[b]\nramp_time=1\nruntime=1\nrw=write"
    _, [_, first, second], calls = run_case(bench, job_file=job_file, interval="500ms")
    assert sum(call.kind == "write" for call in calls) == pytest.approx(400, rel=0.05)
    assert [total(row, "iops") for row in (first, second)] == pytest.approx([400, 200], rel=0.05)
    assert [round(float(row["elapsed_s"]), 1) for row in bench.rows("intervals", job="b")] == [1.5, 2.0]


@pytest.mark.parametrize("filesystem", [None, "ext4"])
def test_small_synced_writes(bench, make_loop, filesystem):
    if filesystem:
        bench.device = drive(make_loop, sector_size=4096)
    _, [row], calls = run_case(bench, "small-synced-writes", filesystem=filesystem)
    assert [(call.size, call.is_direct) for call in calls if call.size] == [(2300, 0)] * 911
    assert total(row, "sync_iops") == pytest.approx(911, abs=2)
    assert float(row["sync_lat_mean_us"]) > 0
    assert "buffered=1" in row["load_options"]
    if filesystem:  # Each sync takes a whole block of the file, and the journal's.
        assert total(row, "drive_write_bytes_per_s") > 911 * 4096


@pytest.mark.parametrize(
    ("filesystem", "shown"),
    [
        ({"type": "ext4", "mkfs": "-O ^has_journal -E stride=4", "mount": "discard"}, ("ext4", "discard", "noatime")),
        ({"type": "xfs", "mkfs": "-d agcount=2", "mount": "discard, logbsize=64k"}, ("xfs", "logbsize=64k", "discard")),
    ],
    ids=["ext4", "xfs"],
)
def test_applications_on_one_drive(bench, make_loop, filesystem, shown):
    program(f"mkfs.{filesystem['type']}")
    if filesystem["type"] not in Path("/proc/filesystems").read_text():
        pytest.skip(f"this kernel has no {filesystem['type']}")
    bench.device = drive(make_loop, 320 * MIB, in_memory=True)
    path, seen = bench.device["path"], {}
    bench.before_start = lambda: seen.update(
        mounts=Path("/proc/mounts").read_text(), discarded=loop.discarded_bytes(path)
    )
    test, campaign = applications(filesystem=filesystem)
    (record,) = bench.run(test, **campaign)
    assert (record.status, record.reason, record.device) == ("ok", None, "candidate")
    (mount,) = (line for line in seen["mounts"].splitlines() if line.startswith(f"{path} "))
    assert all(word in mount for word in shown)
    # ext4 frees a few blocks of each file's extent tree as its extents merge. The smallest file has 1 MiB.
    assert loop.discarded_bytes(path) - seen["discarded"] < MIB / 2
    assert f"{path} " not in Path("/proc/mounts").read_text()

    rows = {(row["load"].partition(",")[0], row["job"]): row for row in bench.rows("averages")}
    assert {row["filesystem"].partition(" ")[0] for row in rows.values()} == {filesystem["type"]}
    written, read = rows["checkpoint write", ""], rows["checkpoint read", ""]
    size = total(written, "bytes_per_s")
    assert size == pytest.approx(total(read, "bytes_per_s"), rel=1e-3)
    assert size > 32 * MIB
    # All would fit in the page cache.
    assert total(written, "drive_write_bytes_per_s") == pytest.approx(size, rel=0.03)
    assert total(read, "drive_read_bytes_per_s") == pytest.approx(size, rel=0.03)
    assert ("buffered_writes" in written["cautions"], "were cut to" in written["notes"]) == (True, True)
    assert not {"cached", "unwritten_reads"} & {code for row in rows.values() for code in row["cautions"].split()}
    assert (written["engine"], float(rows["etcd-log", ""]["sync_lat_p99_us"]) > 0) == ("psync", True)


def test_io_that_stays_in_the_cache_is_marked_and_files_are_written_before_they_are_read(bench, make_loop):
    bench.device = drive(make_loop, in_memory=True)
    small = {"block_size": "4k", "buffered": True, "file_size": "256KiB", "files": 3, "threads": 2, "queue_depth": 1}
    workloads = [{"name": "reads", "read_pct": 100, **small}, {"name": "writes", "read_pct": 0, **small}]
    test = {**TEST, "workloads": ["reads", "writes"], "step": "300ms", "ramp": 0, "filesystem": "ext4"}
    # fio drops the cache at the end of each round of its files, which a skewed load does not come to.
    assert bench.run(test, workloads=workloads, fio_options={"random_distribution": "zipf:1.2"})[0].status == "ok"
    (laid_out,) = bench.rows("points", phase="lay-out")
    assert total(laid_out, "write_bytes_per_s") == pytest.approx(6 * 256 * 1024, rel=1e-3)
    for row, side in zip(bench.rows("averages"), ("read", "write"), strict=True):
        assert 0 < float(row[f"drive_{side}_bytes_per_s"]) < float(row["bytes_per_s"]) * 0.9
        assert "cached" in row["cautions"].split()
        assert "unwritten_reads" not in row["cautions"]


@pytest.mark.throttled
def test_the_last_sync_counts_in_the_time_of_its_own_job_and_not_in_its_neighbours(bench, make_loop):
    bench.device = drive(make_loop, in_memory=True)
    job_file = (
        "[global]\ntime_based\nruntime=500ms\n[reader]\ndirect=1\nrw=randread\nrate_iops=400\n"
        "[writer]\nrw=write\nbs=1m\nsize=32m\nrate=16m"
    )
    with loop.throttled(bench.device["path"]) as throttle:
        bench.fio = throttle.wrap(bench.fio, bench.home / "throttled-fio")
        throttle.limit("write_bps", 4 * MIB)
        _, [_, reader, writer], _ = run_case(bench, job_file=job_file, filesystem="ext4", fill=False)
    assert float(writer["bytes_per_s"]) == pytest.approx(3.3 * MIB, rel=0.2)
    assert float(reader["iops"]) == pytest.approx(400, rel=0.1)


def test_a_direct_neighbour_does_not_hide_a_reader_that_the_cache_serves(bench, make_loop):
    bench.device = drive(make_loop, in_memory=True)
    cached = {"name": "cached", "block_size": "4k", "buffered": True, "rate": 1000, "file_size": "64KiB"}
    jobs = [
        {"read_pct": 100, "threads": 1, "queue_depth": 1, **one}
        for one in ({"name": "direct", "block_size": "128k"}, cached)
    ]
    test = {**TEST, "step": "500ms", "ramp": 0, "alone": False, "filesystem": "ext4"}
    bench.run(test, workloads=[{"name": "mine", "jobs": jobs}])
    marked = {row["job"] for row in bench.rows("averages") if "cached" in row["cautions"].split()}
    assert marked == {"total", "cached"}


def test_exitall_ends_a_timed_neighbour_with_a_job_that_ends_by_size(runner):
    job_file = "[global]\ndirect=1\nrate_iops=200\nexitall\n[a]\nnumber_ios=100\n[b]\nrw=write\ntime_based\nruntime=60"
    _, [_, first, second], _ = run_case(runner, job_file=job_file)
    assert total(first, "iops") == pytest.approx(100, abs=0.1)
    assert 0.4 < float(second["duration_s"]) < 10


def test_files_that_are_one_region_are_synced_as_often_as_they_would_be_closed(bench):
    _, [row], calls = run_case(bench, job_file="[a]\nrw=write\nnrfiles=20\nfilesize=16k\nfsync_on_close=1")
    assert sum(call.kind == "fsync" for call in calls) == 20
    assert "syncs_apart" in row["cautions"]
