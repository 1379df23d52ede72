"""The first screen and the first printed page of a report, a comparison and a trend, in Chromium."""

import subprocess

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.report import build, verdict
from rigs import program
from support import nights
from support.browser import opened, serious_violations
from support.constructed import Drive

ON_FIRST_SCREEN = "(one) => one.getBoundingClientRect().bottom <= innerHeight"
HOSTILE = "<img src=x>"


def cards(page):
    assert page.locator("#decision").evaluate(ON_FIRST_SCREEN)
    return [" ".join(text.split()) for text in page.locator("#decision .card").all_inner_texts()]


def test_a_decision_on_many_drives_and_gates_fits_one_screen_and_one_page(tmp_path):
    levels = {"slow": 40_000, "slower": 30_000, "held": 45_000, "sound": 100_000, "fine": 100_000}
    drives = [Drive(name, level=lambda _, n=n: n, cpu_pct=100 if name == "held" else 20) for name, n in levels.items()]
    gates = [{"name": f"{HOSTILE} {number}", "min": 50_000 + number} for number in range(9)]
    run = nights.template(tmp_path, *drives, gates=gates)
    verdict.judge(run)
    build.build([run])
    with opened(run.path / "report.html") as page:
        slow, slower, held, sound = cards(page)
        assert page.locator("#decision h2").inner_text() == "Failed: of 5 drives, 2 failed, 1 inconclusive, 2 passed"
        assert slow.startswith("Failed slow on rig1")
        assert f"{HOSTILE} 0 16T/16Q write: 30,000 IOPS is 0.60 times the limit of 50,000 IOPS" in slower
        assert "To settle it Give the load more threads and CPUs" in held
        assert f"{HOSTILE} 8" in sound
        assert "fine on rig5: passed" in page.locator("#drives + ul").inner_text()
        assert "Shortened method" in page.locator("#decision").inner_text()
        assert serious_violations(page) == []
        printed = subprocess.check_output([program("pdftotext"), "-", "-"], input=page.pdf(format="A4")).decode()
    first, second = (" ".join(one.split()) for one in printed.split("\f")[:2])
    assert ("sound on rig4" in first, "Shortened method" in first) == (True, True)
    assert ("Speed by workload" in first, "To settle it" in second) == (False, False)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Six nights, of which the last three have another firmware and less speed."""
    home = tmp_path_factory.mktemp("history")
    old, new = (nights.template(home / one, Drive("ssd", firmware=one, serial="S1")) for one in ("1.0", "2.0"))
    for day in range(6):
        nights.copy(old if day < 3 else new, home, day, (100_000 if day < 3 else 80_000) + day, judged=False)
    return home / "results"


def test_a_trend_opens_on_what_changed_when_where_and_with_what(history, ssdlab, tmp_path):
    assert ssdlab("trend", "--results-dir", history, "--output", "trend.html")[0] == 0
    with opened(tmp_path / "trend.html") as page:
        (card,) = cards(page)
        assert page.locator("#decision h2").inner_text() == "ssd on rig1 became worse on 2024-01-04"
    assert "in the run night-3" in card
    assert "from 100,001 IOPS to 80,004 IOPS (-20.0%)" in card
    assert 'What else changed The firmware was "1.0" and is "2.0".' in card


def test_a_comparison_opens_in_the_same_way(history, ssdlab):
    assert ssdlab("compare", history / "night-0", history / "night-5")[0] == 0
    with opened(history / "night-5/comparison.html") as page:
        (card,) = cards(page)
        assert page.locator("#decision h2").inner_text().startswith("ssd on rig1 is worse in 1 of 2 figures")
        assert "began on 2024-01-06 at 00:00 UTC, and the other on 2024-01-01" in page.locator(".lead").inner_text()
    assert "80,005 IOPS is 0.80 times that of the earlier run, 100,000 IOPS" in card
    assert 'What else changed The firmware was "1.0" and is "2.0".' in card


def test_a_report_without_gates_says_that_none_were_set(history, ssdlab):
    assert ssdlab("report", history / "night-0")[0] == 0
    with opened(history / "night-0/report.html") as page:
        assert cards(page) == []
        assert page.locator("#decision").inner_text().startswith("No gates were set")
