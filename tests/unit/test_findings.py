"""Each finding and warning, where it must fire and where not. The data is constructed from published figures."""

import re

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.analysis import summary
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Results
from ansible_collections.ssd.lab.plugins.plugin_utils.report import build
from support.constructed import TEST, Drive, construct, contents

TWO_FORMATS = {"formats": [{"name": "stock"}, {"name": "high-performance", "capacity": "80%"}]}
SAME_SIZE = {"formats": [{"name": "stock"}, {"name": "uncached", "capacity": "100%"}]}
IODRIVE = {"stock": 41_500, "high-performance": 90_000}.get


def hot(minute):
    return {"temperature_c": 79 if minute > 200 else 60, "throttled": minute > 200}


FINDINGS = {
    "a burst that falls": (
        "Burst and steady level",
        [Drive(level=IODRIVE, course=lambda minute: 257 / 41.5 if minute < 120 else 1)],
        {},
        r"starts at 25\d,\d{3} IOPS, holds that for 2 h, and falls to 41,\d{3} \(16% of that\). It settles after 2 h\.",
    ),
    "a drive that climbs": (
        "Burst and steady level",
        [Drive(level=lambda _: 120_000, course=lambda minute: min(1, 0.65 + minute / 300))],
        {},
        r"starts at 78,\d{3} IOPS.* climbs to 1[12]\d,\d{3} .* settles after 1 h 1\d min",
    ),
    "a drive that keeps falling": (
        "Burst and steady level",
        [Drive(course=lambda minute: 1 - minute / 400)],
        {},
        "had not settled by the end",
    ),
    "spare flash": (
        "Over-provisioning",
        [Drive(level=IODRIVE)],
        TWO_FORMATS,
        r"at 16T/16Q, .* gives up 20% of the capacity \(64 GB\) and beats .*: 90,000 IOPS against 41,500, 117% more",
    ),
    "a poor driver": (
        "Windows against Linux",
        [Drive("R4", level=lambda _: 7_600), Drive("R4", "windows", level=lambda _: 57_000)],
        {},
        r"\(Windows\), stock” differs from .*\(Linux\), stock”: 57,000 IOPS against 7,600, 650% more",
    ),
    "a faster model": (
        "Drive against drive",
        [Drive("a"), Drive("b", level=lambda _: 110_000)],
        {},
        "“b, stock” beats “a, stock”: 110,000 IOPS against 100,000, 10% more",
    ),
    "a weak drive of its model": (
        "Drive against drive",
        [Drive(), Drive(), Drive(level=lambda _: 80_000)],
        {},
        "“drive on rig3, stock” falls behind the median of its model: 80,000 IOPS against 100,000, 20% less",
    ),
    "a knee": (
        "The best depth",
        [Drive(scaling=lambda depth: min(1, depth / 64))],
        {},
        r"is best at depth 64 .*100,000 IOPS, 100% of its peak, at 0.640 ms. At 256, latency is 4.0 times that",
    ),
    "broken scaling": (
        "Throughput that falls with depth",
        [Drive(scaling=lambda depth: min(depth / 16, 16 / depth))],
        {},
        r"falls by 94%, from 100,000 IOPS at depth 16 .* to 6,250 at depth 256 \(16T/16Q\)",
    ),
    "recurring peaks": (
        "Stalls",
        [Drive(peak_us=lambda minute: 1e6 * (minute % 30 == 0))],
        {},
        "stalls in 12 of 376 intervals, typically for 1 s and 30 min apart",
    ),
    "one long stall": (
        "Stalls",
        [Drive(peak_us=lambda minute: 40e6 * (minute == 90))],
        {},
        "stalls for 40 s, until about 1 h 30 min into the step “precondition”",
    ),
    "heat": (
        "Thermal throttling",
        [Drive(sample=hot, course=lambda minute: 0.5 if minute >= 200 else 1)],
        {},
        r"throttles for about 2 h 56 min, first 3 h 20 min into the test, at up to 79 °C. "
        r"It has (99|100),\d{3} IOPS just before, and (49|50),\d{3} then",
    ),
}
NEAR_MISSES = {
    "a small burst": ([Drive(course=lambda minute: 1.15 if minute < 30 else 1)], {}),
    "a gain within the noise": (
        [Drive(level={"stock": 90_000, "high-performance": 100_000}.get, noise=0.15)],
        TWO_FORMATS,
    ),
    "a loss with more spare flash": ([Drive(level={"stock": 90_000, "high-performance": 50_000}.get)], TWO_FORMATS),
    "reads with more spare flash": (
        [Drive(level=IODRIVE)],
        {**TWO_FORMATS, "test": {**TEST, "workloads": ["webserver"]}},
    ),
    "a file with a cliff and a gain": (
        [Drive(level=IODRIVE, course=lambda minute: 1 + (minute < 60), kind="file")],
        TWO_FORMATS,
    ),
    "models within the noise": ([Drive("a", noise=0.15), Drive("b", level=lambda _: 110_000, noise=0.15)], {}),
    "formats of one size": ([Drive()], SAME_SIZE),
    "other models on the two systems": ([Drive("a"), Drive("b", "windows")], {}),
    "one model twice on Linux": ([Drive(), Drive(level=lambda _: 70_000)], {}),
    "two short stalls": ([Drive(peak_us=lambda minute: 1e6 * (minute in (50, 90)))], {}),
    "a slow drive's long maxima": ([Drive(level=lambda _: 2_000)], {}),
    "heat without throttling": ([Drive(sample=lambda _: {"temperature_c": 79, "throttled": False})], {}),
}


@pytest.mark.parametrize(("heading", "drives", "campaign", "words"), FINDINGS.values(), ids=FINDINGS)
def test_a_finding_has_its_figures_and_its_chart(tmp_path, heading, drives, campaign, words):
    report = contents(construct(tmp_path, *drives, **campaign))
    (finding,) = (one for one in report.findings if one.kind == heading)
    assert re.search(words, finding.text), finding.text
    assert id(finding.chart) in report.anchors()


@pytest.mark.parametrize(("drives", "campaign"), NEAR_MISSES.values(), ids=NEAR_MISSES)
def test_nothing_is_found(tmp_path, drives, campaign):
    assert contents(construct(tmp_path, *drives, **campaign)).findings == []


def test_a_small_dip_at_the_deepest_load_is_no_fall(tmp_path):
    report = contents(construct(tmp_path, Drive(scaling=lambda depth: 0.93 if depth == 256 else min(1, depth / 128))))
    assert [one.kind for one in report.findings] == ["The best depth"]


BRIEF = {**TEST, "precondition": {"duration": "20min", "max_duration": "20min"}}
WARNINGS = {
    "none": (Drive(), TEST, []),
    "drift": (Drive(course=lambda minute: 1 - minute / 400), TEST, ["not saturated"]),
    "level swings": (Drive(course=lambda minute: 1 + minute % 2), TEST, []),
    "growing swings": (
        Drive(course=lambda minute: 1 + minute % 2 * minute / 99),
        TEST,
        ["not steady", "not saturated"],
    ),
    "discard": (Drive(purge=False), TEST, ["no purge"]),
    "little written": (
        Drive(level=lambda _: 200_000),
        BRIEF,
        ["shortened method", "not saturated", "unwritten reads"],
    ),
    "lost depth": (Drive(depth_share=0.5), TEST, ["low depth"]),
    "nearly the depth": (Drive(depth_share=0.95), TEST, []),
    "a busy thread": (Drive(cpu_pct=98), TEST, ["host CPU"]),
    "a busy host": (Drive(sample=lambda _: {"host_cpu_pct": 97}), TEST, ["host CPU"]),
    "a host with room": (Drive(sample=lambda _: {"host_cpu_pct": 80}), TEST, []),
    "a narrow link": (Drive(link="8.0 GT/s x2"), TEST, ["slow link"]),
    "heat": (Drive(sample=hot), TEST, ["throttled"]),
}


@pytest.mark.parametrize(("drive", "test", "tags"), WARNINGS.values(), ids=WARNINGS)
def test_a_warning_stands_beside_the_numbers_and_in_their_chart(tmp_path, drive, test, tags):
    run = construct(tmp_path, drive, test=test)
    table = summary.table(Results.read([run]), with_warnings=True)
    row = dict(zip(table.headings, *table.rows, strict=True))
    shown = {row["Steady"], row["Saturated"], *str(row.get("Warnings", "")).split(", ")} - {"yes", ""}
    assert shown == set(tags)
    chart = next(chart for chart in contents(run).charts if chart.title.subtitle.endswith("measured steps"))
    alone = " ".join(chart.whole_spec()["title"]["subtitle"])
    assert [tag for tag in tags if f"{tag} (" not in alone and tag != "unwritten reads"] == []
    assert ("(" in alone) == bool(tags)


def test_no_caution_about_saturation_stands_on_reads_or_on_a_burst(tmp_path):
    run = construct(tmp_path, Drive(claimed={"write_iops": "140k"}), test={**BRIEF, "workloads": ["4k"]})
    tails = {chart.title.text: str(chart.title.cautions) for chart in contents(run).charts}
    assert "not saturated" in tails["4 KiB random writes: tail latency"]
    assert "not saturated" not in tails["4 KiB random reads: tail latency"]
    burst = {"method": "burst", "workloads": ["4k"]}
    run = construct(tmp_path, Drive(claimed={"write_iops": "140k"}), test=burst, run_id="burst")
    assert "not saturated" not in build.build([run]).lower()
    page = (run.path / "report.html").read_text()
    assert "not saturated" not in page.lower()
    assert "only a burst, which does not count" in page


def test_claims_stand_beside_what_was_measured_and_rivals_are_marked(tmp_path):
    drive = Drive("SN150", level=lambda _: 133_000, claimed={"write_iops": "140k", "read_bandwidth": "3 GB/s"})
    rival = {"name": "Rival", "claimed": {"write_iops": 175000}}
    run = construct(tmp_path, drive, test={**TEST, "workloads": ["4k"]}, rivals=[rival])
    section = contents(run).sections[0]
    assert [(*row[:4], *row[5:7]) for row in section.blocks[1].rows] == [
        ("Random 4 KiB writes (IOPS)", "SN150, stock", "140,000", "133,000", "95%", "4k, 16T/16Q"),
        ("Random 4 KiB writes (IOPS)", "Rival (datasheet only)", "175,000", "", "", "datasheet only"),
        ("Sequential reads (MB/s)", "SN150, stock", "3,000", "", "", "no test measures it"),
    ]
    assert [(row["series"], row["y"], row["guide"]) for row in section.charts[0].rows] == [
        ("SN150, stock", [133_000], False),
        ("SN150, stock, claimed", [140_000], True),
        ("Rival (datasheet only)", [175_000], True),
    ]


@pytest.mark.parametrize(("cpu_pcts", "has_leader"), [((20, 20), True), ((99, 20), False), ((20, 99), False)])
def test_a_result_that_the_host_limited_names_no_leader(tmp_path, cpu_pcts, has_leader):
    drives = [Drive("a", cpu_pct=cpu_pcts[0]), Drive("b", level=lambda _: 110_000, cpu_pct=cpu_pcts[1])]
    page = contents(construct(tmp_path, *drives))
    (first,) = page.headline
    assert any("fastest" in str(row["text"]) for row in first.rows) is has_leader
    assert any(row["leads"] for row in first.rows) is has_leader
    assert any(one.kind == "Drive against drive" for one in page.findings) is has_leader
