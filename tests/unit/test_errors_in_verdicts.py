"""What the error of a single result does to gates, comparisons and the report. The runs are constructed."""

import re

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.analysis import comparison, gates
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Results
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.gates import Gate
from ansible_collections.ssd.lab.plugins.plugin_utils.report import rig_time
from support import read_table
from support.constructed import Drive, construct, contents, night

PRECONDITION = {"until": "duration", "duration": "60min", "min_drive_writes": 0.01}
TEST = {"method": "matrix", "read_pcts": 0, "threads": 16, "queue_depths": 16, "precondition": PRECONDITION}
TEST |= {"step": "20min", "fill": True}


def drive(iops, step_noise, name="drive", **more):
    return Drive(name, level=lambda _: iops, step_noise=step_noise, **more)


def status(run, gate, base=None):
    (found,) = gates.judge(run, Results.read([run]), [Gate(**gate)], base).gates
    return found.status, " ".join(found.reasons)


def test_a_limit_within_the_error_is_neither_met_nor_missed(tmp_path):
    run = construct(tmp_path, drive(100_000, 0.04, claimed={"write_iops": "100k"}), test=TEST)
    (row,) = read_table(run.path, "averages")
    assert 1.5 < float(row["iops_error_pct"]) < 6
    found = [status(run, {"min": limit})[0] for limit in ("90k", "99k", "101k", "110k")]
    assert found == ["passed", "inconclusive", "inconclusive", "failed"]
    assert [status(run, {"of_claimed": share})[0] for share in (90, 99, 110)] == ["passed", "inconclusive", "failed"]
    assert [status(run, {"metric": "mean", "max": most})[0] for most in ("2.55ms", "3ms")] == ["inconclusive", "passed"]
    assert "leaves that open" in status(run, {"min": "99k"})[1]


@pytest.mark.parametrize(
    ("iops", "noise", "verdict", "compared"),
    [
        (96_000, 0.002, "failed", "WORSE"),
        (96_000, 0.15, "inconclusive", "too imprecise to tell"),
        (70_000, 0.08, "failed", "WORSE"),
        (100_000, 0.002, "passed", ""),
        (100_000, 0.3, "inconclusive", "too imprecise to tell"),
        (104_000, 0.1, "passed", ""),
        (104_000, 0.002, "passed", "better"),
    ],
)
def test_one_run_tells_a_change_from_noise(tmp_path, iops, noise, verdict, compared):
    base, new = night(tmp_path, 1, drive(100_000, 0.002), test=TEST), night(tmp_path, 2, drive(iops, noise), test=TEST)
    for baseline in (str(base.path), "last-5"):
        assert status(new, {"regression": "3%"}, baseline)[0] == verdict
    table = comparison.compare(Results.read([base]), Results.read([new]), 3, [], every=True).changes
    assert table.rows[0][table.headings.index("Verdict")] == compared


def test_an_imprecise_baseline_is_blamed_and_a_rolling_one_recovers(tmp_path):
    base = night(tmp_path, 1, drive(100_000, 0.3), test=TEST)
    second = night(tmp_path, 2, drive(100_000, 0.002), test=TEST)
    for baseline in (str(base.path), "last-5"):
        verdict, reason = status(second, {"regression": "3%"}, baseline)
        assert (verdict, "measure the baseline" in reason) == ("inconclusive", True)
    later = [night(tmp_path, day, drive(100_000, 0.002), test=TEST) for day in (3, 4)]
    assert status(later[-1], {"regression": "3%"}, "last-5")[0] == "passed"


@pytest.mark.parametrize(("noise", "is_found"), [(0.03, True), (0.2, False)])
def test_a_finding_needs_a_difference_beyond_the_errors(tmp_path, noise, is_found):
    report = contents(construct(tmp_path, drive(100_000, noise), drive(106_000, noise, "other"), test=TEST))
    assert any(one.kind == "Drive against drive" for one in report.findings) == is_found
    (headline,) = report.headline
    assert all(row["error"][0] > 0 for row in headline.rows)


def test_the_report_gives_the_swings_and_where_the_time_went(tmp_path):
    sawtooth = drive(100_000, 0.002, course=lambda minute: 0.7 + minute % 7 / 10, noise=0)
    run = construct(tmp_path, sawtooth, test={**TEST, "step": "1min"})
    (finding,) = (one for one in contents(run).findings if one.kind == "Swings")
    assert re.search(r"from 70,000 to 130,000 IOPS \(-30% to \+30%\), every (7 min|6 min 5. s)", finding.text)
    table = rig_time.table(Results.read([run]))
    cells = dict(zip(table.headings, table.rows[0], strict=True))
    assert [cells[work].split(" (")[0] for work in ("Filling", "Preconditioning", "Measuring")] == [
        "12 min",
        "2 h",
        "1 min",
    ]


@pytest.mark.parametrize(("depth", "share", "is_wrong"), [(9, 1.39, True), (9, 1.02, False), (8, 1.39, False)])
def test_a_depth_that_fio_has_rounded_up_is_a_wrong_label(tmp_path, depth, share, is_wrong):
    test = {"method": "matrix", "read_pcts": 0, "queue_depths": depth, "precondition": False}
    (row,) = read_table(construct(tmp_path, Drive(depth_share=share), test=test).path, "averages")
    assert ("wrong_label" in row["cautions"], "before fio 3.39" in row["notes"]) == (is_wrong, is_wrong)
