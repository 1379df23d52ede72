"""What summaries, charts and comparisons say of loads with a rate. The runs are constructed."""

import pytest
import yaml

from ansible_collections.ssd.lab.plugins.plugin_utils.analysis import comparison, summary, words
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Results
from support.constructed import Drive, contents, night

READS = {"method": "matrix", "precondition": False, "read_pcts": [100], "threads": [1], "queue_depths": [256]}


def rated(home, day=0, level=1000, *, cpu_pct=20, **test):
    return night(home, day, Drive(level=lambda _: level, cpu_pct=cpu_pct, noise=0), test=[{**READS, **test}])


@pytest.mark.parametrize(("rates", "shown"), [(["20%", "80%", "5k"], "80%"), (["50%", "9k"], "50%")])
def test_the_summary_has_the_peak_and_the_highest_rate_that_was_kept(tmp_path, rates, shown):
    results = Results.read([rated(tmp_path, rates=rates)])
    loads = [words.name(one) for one in summary.headlines_with_rates(results, results.manifest.tests[0])]
    assert loads == ["4k-random-read, 1T/256Q", f"4k-random-read, 1T/256Q, at {shown}"]
    printed = summary.text(results)
    assert loads[1] in printed
    assert "further cautions for 1 result: fell behind." in printed


def test_the_chart_of_a_tail_has_the_cautions_of_its_result(tmp_path):
    found = contents(rated(tmp_path, rates=["50%"], cpu_pct=99))
    (paced,) = (one for one in found.charts if "tail" in one.title.text)
    assert ("tail response time" in paced.title.text, "at 50%" in paced.title.subtitle) == (True, True)
    assert {"host" in note for note in paced.rows[0]["note"]} == {True}


@pytest.mark.parametrize(("step", "verdict"), [("5s", ""), ("10min", "WORSE")])
def test_a_count_of_poisson_arrivals_that_differs_by_chance_is_no_loss(tmp_path, step, verdict):
    runs = [
        rated(tmp_path, day, level, rates=[200], arrival="poisson", step=step) for day, level in enumerate((999, 195))
    ]
    found = comparison.compare(*(Results.read([run]) for run in runs), 1, [], every=True)
    (row,) = (row for row in found.changes.rows if row[2] == "IOPS" and "at 200" in row[1])
    assert (row[5], row[7]) == ("-2.5%", verdict)
    assert any("latency is the response time" in one for one in found.remarks)


@pytest.mark.parametrize(
    ("threads", "rate", "arrival", "status"),
    [(64, 64, "even", 1), (64, 64, "poisson", 0), (64, 6400, "even", 0), (1, 16, "even", 0)],
)
def test_threads_that_meet_the_drive_seldom_and_together_pass_no_limit(
    tmp_path, ssdlab, threads, rate, arrival, status
):
    test = {**READS, "threads": [threads], "queue_depths": [4], "rates": [rate], "arrival": arrival}
    night(tmp_path, 0, Drive(), test=[test], gates=[{"metric": "p99", "max": "1000s", "rate": rate}])
    found, printed = ssdlab("check", "night-0")
    assert (found, "in_groups" in printed) == (status, bool(status)), printed


def test_a_comparison_by_fios_latency_says_so(tmp_path):
    sides = (Results.read([rated(tmp_path, day, rates=[200])], keeps_fios=True) for day in (0, 1))
    assert "latency is fio's own on both sides" in comparison.compare(*sides, 5, [], every=False).text()


def test_the_page_of_a_comparison_has_the_marks_that_it_explains(tmp_path, ssdlab):
    for day in (0, 1):
        run = rated(tmp_path, day, rates=[200, "5k"])
    ssdlab("compare", "night-0", "night-1")
    assert 'href="#caution-fell_behind"' in (run.path / "comparison.html").read_text()


def test_gates_that_were_set_in_another_latency_are_refused(tmp_path, ssdlab):
    rated(tmp_path, rates=[200])
    path = tmp_path / "other.yml"
    path.write_text(yaml.safe_dump({"latency": "fio", "tests": [READS], "gates": [{"metric": "p99", "max": "1s"}]}))
    status, printed = ssdlab("check", "night-0", "--campaign", str(path))
    assert (status, "the run was made with `latency: response`" in printed) == (2, True), printed


def test_gates_that_name_no_latency_take_the_runs(tmp_path, ssdlab):
    night(tmp_path, 0, Drive(), test=[{**READS, "rates": [200]}], latency="fio")
    path = tmp_path / "other.yml"
    path.write_text(yaml.safe_dump({"tests": [READS], "gates": [{"metric": "p99", "max": "1000s"}]}))
    status, printed = ssdlab("check", "night-0", "--campaign", str(path))
    assert status == 0, printed
