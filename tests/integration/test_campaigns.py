"""The campaigns on `matrix`, shortened, on real fio."""

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from ansible_collections.ssd.lab.plugins.plugin_utils.report import verdict
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from support import MIB, OF_A_SHORT_RUN, chart_sources, read_manifest, shipped

SHORT = {"step": "300ms", "ramp": 0, "interval": "100ms", "settle": False}
BRIEF = {"precondition": {"max_duration": "500ms", "interval": "100ms"}}

pytestmark = pytest.mark.long


def aim(bench, path, **keys):
    bench.device = {"name": "loop", "path": path, "destroy_data": True, **keys}


@pytest.mark.parametrize(
    ("name", "changes", "size", "results", "charts"),
    [
        ("datasheet", BRIEF, 64, 7, ["by workload"]),
        ("latency-under-load", BRIEF, 64, 72, ["latency against load", "Rate of the other jobs"]),
        ("sync-writes", {}, 64, 9, ["latency of syncs", "ceph-journal, by depth"]),
        ("soak", {**BRIEF, "step": "2s"}, 64, 1, ["maximum latency against time"]),
        ("client", {}, 1100, 13, ["seq1m-q8t1-read", "rnd4k-q32t16-write"]),
    ],
)
def test_a_campaign_runs_and_has_its_charts(bench, make_loop, name, changes, size, results, charts):
    aim(bench, make_loop(size * MIB, in_memory=True))
    tests, rest = shipped.campaign(name, **SHORT | changes)
    assert {record.status for record in bench.run(*tests, **rest)} == {"ok"}
    assert [row["status"] for row in bench.rows("averages")] == ["ok"] * results
    assert cli.main(["report", str(bench.path)]) == 0
    drawn = " ".join(chart_sources(bench.path))
    assert [words for words in charts if words not in drawn] == []


def test_hyperscale_runs_and_its_gates_are_scaled(bench, make_loop):
    aim(bench, make_loop(2 * 10**11))
    tests, rest = shipped.campaign("hyperscale", **{**SHORT, "step": "1s"}, fill=False, precondition=False)
    tests[2]["step"] = "200ms"
    rest["gates"] += [
        {"name": "met", "workload": "myrocks", "metric": "read_bandwidth", "min": "100MiB/s", "per_tb": True},
        {"name": "missed", "workload": "myrocks", "metric": "read_bandwidth", "min": "300MiB/s", "per_tb": True},
        {"name": "few", "workload": "fleaf", "metric": "write_p99.9999", "max": "1us"},
    ]
    for gate in rest["gates"][-3:]:
        gate["accept"] = [*OF_A_SHORT_RUN, "unwritten_reads", "unwritten_trims"]
    assert {record.status for record in bench.run(*tests, **rest)} == {"ok"}
    assert {row["status"] for row in bench.rows("averages")} == {"ok"}
    verdict.judge(RunFolder(bench.path))
    assert cli.main(["report", str(bench.path)]) == 0
    assert "bandwidth of trims" in " ".join(chart_sources(bench.path))
    *own, met, missed, few = read_manifest(bench.path)["gates"]
    assert not [line for gate in own for line in gate["doubts"] if "not measured" in line or "unwritten_trims" in line]
    assert (met["status"], missed["status"]) == ("passed", "failed")
    assert missed["failures"][0].endswith("MB/s on 0.2 TB")
    assert few["failures"][0].endswith("the maximum of under a million I/Os")
