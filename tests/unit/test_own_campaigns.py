"""The campaigns on `matrix` against their sources' tables, which are typed out here by themselves."""

from dataclasses import replace

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.devices import Device
from ansible_collections.ssd.lab.plugins.module_utils.schema.layout import Layout
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import figures
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.compile import PlannedCase, list_loads
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import load
from ansible_collections.ssd.lab.plugins.plugin_utils.results.datasheet_figures import rated_by

K, M, G, TB = 2**10, 2**20, 2**30, 10**12


def definition(campaign, item=0, capacity=TB, engine="libaio"):
    loaded = load(campaign)
    drive = Device("block", "/dev/drive", capacity, 512), Layout("stock", capacity, 512, "none")
    return PlannedCase(loaded, item, loaded.campaign.tests[item].name, *drive, engine, "seed")


def measured(campaign, item=0, capacity=TB):
    """Each measured step, with the options that fio gets for each of its jobs."""
    phases = definition(campaign, item, capacity).compiled()
    for step in (step for phase in phases if phase.name == "measure" for step in phase.steps):
        sections = step.job_text(["/drive"]).split("\n[")
        found = [dict(line.split("=", 1) for line in part.splitlines() if "=" in line) for part in sections]
        yield step, [options for options in found if "rw" in options]


def brief(job):
    return job["rw"], job.get("bssplit") or int(job["bs"]), int(job["numjobs"]), int(job["iodepth"])


def test_overprovisioning():
    assert [item.capacity for item in load("overprovisioning").campaign.formats] == [
        None,
        "95%",
        "90%",
        "80%",
        "70%",
        "60%",
    ]
    assert [phase.name for phase in definition("overprovisioning").planned()] == [
        "fill",
        "grade",
        "precondition",
        "measure",
    ]
    assert [brief(job) for _, (job,) in measured("overprovisioning")] == [("randwrite", 4 * K, 16, 16)]


def test_datasheet_measures_every_figure_that_a_drive_can_claim_after_one_preparation():
    planned = list(list_loads(definition("datasheet")))
    assert [
        key for key, figure in rated_by(None).items() if not any(figure.fits(one.position, one.load) for one in planned)
    ] == []
    names = [phase.name for phase in definition("datasheet").planned()]
    assert names == [
        "fill",
        "measure",
        "settle-1",
        "measure",
        "grade",
        "precondition",
        "measure",
        "settle-2",
        "measure",
    ]


def test_latency_under_load():
    steps = list(measured("latency-under-load"))
    rates = [None, "5%", "10%", "25%", "50%", "75%", "90%", "95%"]
    assert [step.labels.rate for step, _ in steps] == rates * 5
    assert {(step.precision.least_s, step.runtime_s) for step, _ in steps} == {(30, 1800)}
    assert {jobs[-1]["rate_process"] for step, jobs in steps if step.labels.rate} == {"poisson"}
    assert [[brief(job)[:2] for job in jobs] for _, jobs in steps[:: len(rates)]] == [
        *([(kind, 4 * K)] for kind in ("randread", "randwrite", "randrw")),
        *([("randread", 4 * K), (kind, 256 * K)] for kind in ("randwrite", "write")),
    ]


def test_sync_writes():
    found = [
        (*brief(job), *(f"{key}={job[key]}" for key in ("sync", "fsync", "fdatasync") if key in job))
        for _, (job,) in measured("sync-writes")
    ]
    ceph = [("write", 4 * K, threads, 1, "sync=1") for threads in (1, 2, 4, 8, 16)]
    postgresql = [("write", 8 * K, 1, 1, way) for way in ("sync=dsync", "fdatasync=1", "fsync=1", "sync=1")]
    assert found == [*ceph, *postgresql]


def test_placement():
    phases = definition("placement", engine="io_uring_cmd").planned()
    assert [phase.name for phase in phases] == ["fill", "settle-1", "measure", "settle-2", "measure"]
    together, apart = (phase.steps[0].jobs for phase in phases if phase.name == "measure")
    assert [job.placement for job in (*together, *apart)] == [[1], [1], [1], [1], [2], [3]]
    assert [replace(job, placement=[1]) for job in apart] == together
    assert [round(job.range_bytes(TB) / TB, 2) for job in apart] == [0.05, 0.25, 0.7]


def test_client():
    sequential, at_random = [(M, 1, 8), (M, 1, 1), (128 * K, 1, 32)], [(4 * K, 16, 32), (4 * K, 1, 32), (4 * K, 1, 1)]
    expected = {(way, *one) for way in ("read", "write") for one in sequential}
    expected |= {(way, *one) for way in ("randread", "randwrite") for one in at_random}
    assert sorted(brief(job) for _, (job,) in measured("client", capacity=G)) == sorted(expected)
    (fill,) = definition("client", 1).compiled()[0].steps
    assert (fill.labels.block_size, fill.threads, fill.interval_s) == (M, 1, 0.5)


def mix(*shares):
    return ":".join(f"{size * K}/{share}" for size, share in shares)


L2 = mix((4, 28), (8, 9), (16, 8), (32, 9), (64, 11), (128, 35))
MYROCKS = mix((4, 8), (8, 68), (16, 12), (128, 12))
FLEAF = mix((4, 58), (8, 18), (16, 8), (32, 7), (64, 5), (128, 3), (256, 1))
SEARCH = mix((4, 16), (8, 50), (16, 12), (32, 8), (64, 6), (128, 4), (256, 4))
# For 1 TB. A reader is its size, threads, depth, random percentage and MiB/s for each thread. The other jobs are their
# kind, size, threads, depth, random percentage, and their burst with its pause in microseconds.
FIOSYNTH = {
    "l2r6": [
        (L2, 1, 13, 65, 76),
        *(("randwrite", 512 * K, 1, 1, 25, 128, 1164800), ("randwrite", 512 * K, 1, 1, 25, 160, 2329600)),
        *(("trim", 64 * M, 1, 10, 100, 10, 11648000), ("trim", 2 * G, 1, 1, 100, 1, 27300000)),
    ],
    "l2r9": [
        (L2, 1, 13, 65, 76),
        *(("randwrite", 512 * K, 1, 1, 25, 128, 873600), ("randwrite", 512 * K, 1, 1, 25, 160, 1747200)),
        *(("trim", 64 * M, 1, 10, 100, 10, 8736000), ("trim", 2 * G, 1, 1, 100, 1, 20475000)),
    ],
    "myrocks": [
        (MYROCKS, 1, 20, 100, 231),
        *(("randwrite", size * K, 1, 1, 33, ios, 79352) for size, ios in ((4, 32), (32, 32), (64, 64))),
        *(("randwrite", 512 * K, 1, 1, 25, 42, 364000), ("trim", M, 1, 3, 100, 3, 131040000)),
        *(("trim", size * M, 1, 1, 100, 5, 4804800) for size in (8, 16)),
    ],
    "fleaf": [
        (FLEAF, 3, 10, 100, 118),
        *(("randwrite", 512 * K, 1, 1, 2, 25, 87360), ("trim", 2300 * M, 1, 1, 100, 3, 69160000)),
    ],
    "b-cache": [
        (4 * K, 1, 13, 94, 319),
        *(("randread", 128 * K, 1, 1, 94, 600, 17472000), ("randwrite", 128 * K, 1, 1, 10, 3000, 39312000)),
        *(("randwrite", 2 * M, 1, 1, 10, 32, pause) for pause in (465920, 7280000)),
    ],
    "search-lm": [
        (SEARCH, 1, 32, 100, 2612),
        *(("randread", SEARCH, 5, 50, 100, 256, 163800), ("randwrite", 512 * K, 1, 1, 2, 150, 5460000)),
        *(("trim", 64 * M, 1, 1, 100, 15, 27300000), ("trim", G, 1, 1, 100, 3, 27300000)),
    ],
}
# MiB/s of reads, writes and trims; then milliseconds of reads at four places in the tail, and of writes at three.
TARGETS = {
    "l2r6": (68, 72, 117, 1.5, 2.5, 5, 10, 8, 15, 20),
    "l2r9": (68, 93, 156, 1.5, 2.5, 8, 10, 10, 15, 20),
    "myrocks": (210, 101, 22, 1.5, 2.5, 8.5, 15, 8, 15, 20),
    "fleaf": (320, 87, 89, 1.5, 2.5, 10, 15, 12, 15, 25),
    "b-cache": (164, 96, None, 1, 2, 15, 20, 15, 20, 30),
    "search-lm": (2550, 12, 130, 1.5, 5, 15, 20, 15, 20, 25),
}


@pytest.mark.parametrize(("capacity", "factor"), [(TB, 1), (3840 * 10**9, 3.8)])
def test_hyperscale_is_scaled_by_capacity(capacity, factor):
    steps = [*measured("hyperscale", 0, capacity), *measured("hyperscale", 1, capacity)]
    assert {step.labels.workload: step.runtime_s for step, _ in steps} == {
        name: 1200 if name in ("b-cache", "search-lm") else 3600 for name in FIOSYNTH
    }
    for step, (reader, *others) in steps:
        (size, threads, depth, randomness, rate), *bursts = FIOSYNTH[step.labels.workload]
        times = 1 if step.labels.workload == "search-lm" else factor
        assert brief(reader) == ("randread", size, threads, int(depth * times))
        assert int(reader.get("percentage_random", 100)) == randomness
        assert int(reader["rate"].split(",")[0]) == pytest.approx(rate * times * M, rel=1e-4)
        found = {
            (*brief(job), int(job.get("percentage_random", 100)), int(job["thinktime_blocks"]), job["thinktime"])
            for job in others
        }
        assert found == {(*job, f"{round(pause / times)}us") for *job, pause in bursts}


def test_hyperscales_trims_and_targets():
    sizes = [4 * K, 64 * K, *(M << power for power in range(12)), 3 * G]
    assert [brief(job) for _, (job,) in measured("hyperscale", 2)] == [("randtrim", size, 1, 1) for size in sizes]
    metrics = (
        *("read_bandwidth", "write_bandwidth", "trim_bandwidth", "read_p99", "read_p9999", "read_p999999"),
        *("read_max", "write_p9999", "write_p999999", "write_max"),
    )
    found = {
        (
            name,
            gate.metrics[0],
            figures.amount(gate.metrics[0], gate.min or gate.max) / (M if gate.min else 1000),
            gate.per_tb,
        )
        for gate in load("hyperscale").campaign.gates
        for name in gate.workload
    }
    assert found == {
        (name, metric, limit, "bandwidth" in metric and name != "search-lm")
        for name, limits in TARGETS.items()
        for metric, limit in zip(metrics, limits, strict=True)
        if limit
    }
