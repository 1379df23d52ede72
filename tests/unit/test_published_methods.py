"""Each shipped campaign's jobs against the published tables, which are typed out here and not taken from the code."""

import itertools
from typing import NamedTuple

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.devices import Device
from ansible_collections.ssd.lab.plugins.module_utils.schema.layout import Layout
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.compile import PlannedCase
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import load
from ansible_collections.ssd.lab.plugins.plugin_utils.traces import reading
from support import REPO

K, MINUTE, HOUR = 1024, 60, 3600
CAPACITY = 2**40
FILE_SERVER = "512/10:1024/5:2048/5:4096/60:8192/2:16384/4:32768/4:65536/10"
WEB_SERVER = "512/22:1024/15:2048/8:4096/23:8192/15:16384/2:32768/6:65536/7:131072/1:524288/1"
JESD219 = "512/4:1024/1:1536/1:2048/1:2560/1:3072/1:3584/1:4096/67:8192/10:16384/7:32768/3:65536/3"
MIXES = (100, 95, 65, 50, 35, 5, 0)
SIZES = (1024 * K, 128 * K, 64 * K, 32 * K, 16 * K, 8 * K, 4 * K, 512)
# Threads, depth and active range.
PROFILES = {"snia-enterprise": (4, 32, 1), "snia-client": (2, 16, 0.75)}


class Job(NamedTuple):
    """`length` is in seconds, or for a job that ends by size such as `2x`, in capacities."""

    access: str
    read_pct: int
    size: int | str
    threads: int
    depth: int
    length: float | str


FILL = Job("sequential", 0, 128 * K, 1, 32, "1x")
WIPC = FILL._replace(length="2x")


def options(step):
    return dict(line.split("=", 1) for line in step.job_text(["/drive"]).splitlines() if "=" in line)


def job(step):
    """Read from the text that fio gets."""
    given = options(step)
    kind = given["rw"].removeprefix("rand")
    return Job(
        "random" if given["rw"].startswith("rand") else "sequential",
        int(given["rwmixread"]) if kind == "rw" else {"read": 100, "write": 0}[kind],
        given.get("bssplit") or int(given["bs"]),
        int(given["numjobs"]),
        int(given["iodepth"]),
        int(given["runtime"][:-2]) / 1000 if "runtime" in given else f"{int(given['io_size']) / CAPACITY:g}x",
    )


def compiled(campaign, method=None):
    """Each test's phases by name."""
    loaded = load(campaign)
    drive = Device("block", "/dev/drive", CAPACITY, 512), Layout("stock", CAPACITY, 512, "none")
    found = {}
    for item, test in enumerate(loaded.campaign.tests):
        traces = {one.name: reading.scan(one.at(str(REPO / one.file))) for one in test.trace_files()}
        for case in test.cases() if method in (None, test.method) else []:
            assert test.is_shortened() == (campaign == "quick")
            phases = PlannedCase(loaded, item, case, *drive, "libaio", "seed", traces.get(case)).compiled()
            found[case] = {phase.name: phase for phase in phases}
    return found


def outline(phases):
    """In order: each phase's jobs in one round, and its most rounds."""
    return [([job(step) for step in phase.steps], phase.rounds) for phase in phases.values()]


def tracked(phase):
    return [(job(phase.steps[one.slot])[1:5], one.metric) for one in phase.stop_rule.tracked]


def ending(phase):
    return phase.stop_rule.rule, phase.stop_rule.until, phase.stop_rule.after_values


def test_every_shipped_campaign_is_held_here_or_in_test_own_campaigns():
    names = {"quick", "storagereview", "modern", "burst", "replay", "shared-stripe", *PROFILES, "snia-truesystem"}
    names |= {"overprovisioning", "datasheet", "latency-under-load", "hyperscale", "sync-writes", "client"}
    names |= {"placement", "applications", "soak", "qualification"}
    assert {path.stem for path in REPO.glob("campaigns/*.yml")} == names


def test_shared_stripe():
    (test,) = load("shared-stripe").campaign.tests
    assert (test.volume.layout, test.volume.file_size, test.origins) == ("stripe", 50 * 10**9, ["local", "remote"])
    sweep = [Job("random", 70, 8 * K, *load, 60) for load in itertools.product((2, 4, 8, 16), repeat=2)]
    assert outline(compiled("shared-stripe")["8k-70-30"]) == [
        ([FILL], 1),
        ([Job("random", 70, 8 * K, 16, 16, 6 * HOUR)], 1),
        (sweep, 1),
    ]


@pytest.mark.parametrize(
    ("campaign", "least", "most", "step"), [("storagereview", 6 * HOUR, 12 * HOUR, 60), ("quick", 4, 6, 1)]
)
def test_enterprise(campaign, least, most, step):
    formats = [(item.name, item.capacity) for item in load(campaign).campaign.formats]
    assert formats == [("stock", None), ("high-performance", "80%")]
    sweep = list(itertools.product((2, 4, 8, 16), repeat=2))
    published = {
        "4k": (4 * K, 0, [(0, 16, 16), (100, 16, 16)]),
        "8k-70-30": (8 * K, 70, [(70, *load) for load in sweep]),
        "fileserver": (FILE_SERVER, 80, [(80, *load) for load in sweep]),
        "webserver": (WEB_SERVER, 0, [(100, *load) for load in sweep]),
    }
    tests = compiled(campaign)
    assert list(tests) == list(published)[: 2 if campaign == "quick" else None]
    for phases, (size, before, loads) in zip(tests.values(), published.values(), strict=False):
        measured = [Job("random", read, size, threads, depth, step) for read, threads, depth in loads]
        fill = [] if campaign == "quick" else [([FILL], 1)]
        assert outline(phases) == [*fill, ([Job("random", before, size, 16, 16, most)], 1), (measured, 1)]
        stop_rule = phases["precondition"].stop_rule
        assert (stop_rule.rule, stop_rule.until, stop_rule.after_s, stop_rule.min_drive_writes) == (
            "snia",
            ["saturated"],
            least,
            4,
        )
        assert {step.ramp_s for step in phases["measure"].steps} == {min(5, step / 10)}


def test_the_defaults_of_enterprise_are_the_published_method(tmp_path):
    (tmp_path / "bare.yml").write_text("tests: [{method: enterprise}]")
    assert compiled(str(tmp_path / "bare.yml")) == compiled("storagereview")


def test_modern():
    sweep = list(itertools.product((1, 4, 16), (1, 4, 16, 32, 64, 128)))
    expected = [(4 * K, (0, 100)), (8 * K, [70]), (FILE_SERVER, [80]), (WEB_SERVER, [100])]
    for phases, (size, reads) in zip(compiled("modern").values(), expected, strict=True):
        measured = [Job("random", read, size, *load, 60) for read in reads for load in sweep]
        assert len(phases.pop("grade").steps) == 4
        assert outline(phases) == [([FILL], 1), ([Job("random", 0, size, 16, 16, 72 * HOUR)], 1), (measured, 1)]
        assert (phases["precondition"].stop_rule.until, phases["precondition"].stop_rule.after_s) == (["saturated"], 0)


def test_burst():
    depths = (1, 2, 4, 8, 16, 32, 64, 128)
    published = {
        "2m-sequential": ("sequential", (100, 0), 2048 * K, [4]),
        "2m-random": ("random", (100, 0), 2048 * K, [4]),
        "4k": ("random", (100, 0), 4 * K, depths[:7]),
        "database": ("random", [67], 8 * K, depths),
        "fileserver": ("random", [80], FILE_SERVER, depths),
        "webserver": ("random", [100], WEB_SERVER, depths),
        "workstation": ("random", [80], 8 * K, depths),
    }
    tests = compiled("burst")
    assert list(tests) == list(published)
    for name, (access, reads, size, sweep) in published.items():
        measured = [Job(access, read, size, 4, depth, 60) for read in reads for depth in sweep]
        assert outline(tests[name]) == [([FILL], 1), (measured, 1)]
        randomness = {options(step).get("percentage_random") for step in tests[name]["measure"].steps}
        assert randomness == {"80" if name == "workstation" else None}


def test_replay():
    fill, measure = compiled("replay")["synthetic-mail"].values()
    assert [job(step) for step in fill.steps] == [FILL]
    loads = [(options(step)["iodepth"], step.threads, step.labels.read_pct, step.lead_s) for step in measure.steps]
    assert loads == [("8", 1, 95, 0), ("48", 1, 95, 0)]


@pytest.mark.parametrize("campaign", PROFILES)
class TestSnia:
    def test_the_tests_and_their_conditions(self, campaign):
        tests = load(campaign).campaign.tests
        names = ["iops", "throughput", "latency", "wsat", "hir", "xsr", "cbw", "dirth"]
        assert [test.method for test in tests] == [f"snia-{name}" for name in names]
        assert {(test.preferred_write_cache(), *test.departures()) for test in tests} == {(campaign == "snia-client",)}
        for test in tests:
            phases = [phase for one in compiled(campaign, test.method).values() for phase in one.values()]
            for given in (options(step) for phase in phases for step in phase.steps):
                assert int(given["size"]) == CAPACITY * PROFILES[campaign][2]
                is_stamped = given["rw"] in ("write", "randwrite") and int(given["bs"]) >= 64 * 1024
                assert (given["scramble_buffers" if is_stamped else "refill_buffers"], given.get("ramp_time")) == (
                    "1",
                    None,
                )

    def test_iops(self, campaign):
        load = PROFILES[campaign][:2]
        (phases,) = compiled(campaign, "snia-iops").values()
        steps = [Job("random", mix, size, *load, 60) for mix in MIXES for size in SIZES]
        assert outline(phases) == [([WIPC], 1), (steps, 25)]
        cells = [(0, 4 * K), (65, 64 * K), (100, 1024 * K)]
        assert tracked(phases["measure"]) == [((*cell, *load), "iops") for cell in cells]
        assert ending(phases["measure"]) == ("snia", ["steady"], 1)

    def test_throughput(self, campaign):
        for phases, size in zip(compiled(campaign, "snia-throughput").values(), (1024 * K, 128 * K), strict=True):
            assert outline(phases) == [([WIPC], 1), ([Job("sequential", mix, size, 1, 32, 60) for mix in (100, 0)], 25)]
            assert tracked(phases["measure"]) == [((0, size, 1, 32), "bytes_per_s")]

    def test_latency(self, campaign):
        (phases,) = compiled(campaign, "snia-latency").values()
        steps = [Job("random", mix, size, 1, 1, 60) for mix in (100, 65, 0) for size in (8 * K, 4 * K, 512)]
        assert outline(phases) == [([WIPC], 1), (steps, 25), ([Job("random", 0, 4 * K, 1, 1, 20 * MINUTE)], 1)]
        assert tracked(phases["measure"]) == [((0, 4 * K, 1, 1), "lat_mean_us")]

    def test_wsat(self, campaign):
        (phases,) = compiled(campaign, "snia-wsat").values()
        assert outline(phases) == [([Job("random", 0, 4 * K, *PROFILES[campaign][:2], 24 * HOUR)], 1)]
        stop_rule = phases["measure"].stop_rule
        assert (stop_rule.until, stop_rule.drive_writes, stop_rule.every) == (["written"], 4, 31)
        assert phases["measure"].steps[0].interval_s == 60

    def test_hir(self, campaign):
        (phases,) = compiled(campaign, "snia-hir").values()
        long, short = (Job("random", 0, 4 * K, *PROFILES[campaign][:2], seconds) for seconds in (30 * MINUTE, 5))
        assert outline(phases) == [([long], 25), *[([short], 360), ([short._replace(length=360 * 5)], 1)] * 5]
        steps = [phase.steps[0] for phase in phases.values()]
        assert [step.idle_after_s for step in steps] == [0, 5, 0, 10, 0, 15, 0, 25, 0, 50, 0]
        assert {step.interval_s for step in steps[1:]} == {5}
        assert [phase.stop_rule and ending(phase) for phase in phases.values()] == [
            ("snia", ["steady"], 1),
            *[None] * 10,
        ]

    def test_xsr(self, campaign):
        (phases,) = compiled(campaign, "snia-xsr").values()
        stream = ([Job("sequential", 0, 1024 * K, 1, 32, 8 * HOUR)], 1)
        assert outline(phases) == [stream, ([Job("random", 0, 8 * K, 1, 32, 6 * HOUR)], 1), stream]
        assert [ending(phase) for phase in phases.values()] == [(None, [], 0)] * 3

    @pytest.mark.parametrize(
        ("method", "size", "mix", "zones"),
        [("snia-cbw", JESD219, 40, "zoned:50/5:30/15:20/80"), ("snia-dirth", 8 * K, 70, None)],
    )
    def test_cbw_and_dirth(self, campaign, method, size, mix, zones):
        (phases,) = compiled(campaign, method).values()
        loads = list(itertools.product((32, 16, 8, 6, 4, 2, 1), repeat=2))

        def writes(minutes):
            return [Job("random", 0, size, 32, 32, minutes * MINUTE)]

        def sweep(minutes):
            return [Job("random", mix, size, *load, minutes * MINUTE) for load in loads]

        histograms = [(steps, 1) for point in (sweep(10), sweep(10)[-1:], sweep(10)) for steps in (writes(60), point)]
        assert outline(phases) == [([WIPC], 1), (writes(30), 25), (writes(5) + sweep(1), 25), *histograms]
        assert tracked(phases["measure"]) == [((mix, size, 32, 32), "iops")]
        for point, share in (("max", 1), ("mid", 0.5)):
            choice = phases[f"histogram-{point}"].choice
            assert (choice.share, choice.latency_limit_us) == (share, 5000)
            assert [job(phases["measure"].steps[slot]) for slot in choice.slots] == sweep(1)
            assert job(phases["measure"].steps[choice.base_slot])[3:5] == (1, 1)
        given = [options(step) for phase in list(phases.values())[1:] for step in phase.steps]
        assert {(one.get("random_distribution"), one["blockalign"]) for one in given} == {(zones, "4096")}


def test_true_systems_variant():
    def rounds(method):
        tests = compiled("snia-truesystem", method).values()
        assert {ending(phases["measure"])[::2] for phases in tests} == {("band", 25)}
        return [outline(phases) for phases in tests]

    def after_wipc(access, mixes, sizes, threads, depth):
        return [([WIPC], 1), ([Job(access, mix, size, threads, depth, 60) for mix in mixes for size in sizes], 25)]

    assert rounds("snia-iops") == [after_wipc("random", MIXES, SIZES[:-1], 16, 16)]
    assert rounds("snia-throughput") == [after_wipc("sequential", (100, 0), [size * K], 1, 128) for size in (1024, 128)]
    assert rounds("snia-latency") == [after_wipc("random", (100, 65, 0), (8 * K, 4 * K), 1, depth) for depth in (1, 32)]
    (wsat,) = compiled("snia-truesystem", "snia-wsat").values()
    assert outline(wsat) == [([Job("random", 0, 4 * K, 4, 32, 600 * MINUTE)], 1)]
    assert (*ending(wsat["measure"])[:2], wsat["measure"].stop_rule.every) == ("band", [], 1)
    (hir,) = compiled("snia-truesystem", "snia-hir").values()
    assert "saturated" in hir["precondition"].stop_rule.until
    bursts = [
        (step.runtime_s, step.idle_after_s) for phase in hir.values() for step in phase.steps if step.idle_after_s
    ]
    assert bursts == [(5, idle) for idle in (5, 10, 15, 25, 50)]
    assert len(load("snia-truesystem").campaign.tests) == 6
