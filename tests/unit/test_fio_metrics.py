import json
import statistics
import subprocess

import pytest
from ansible.errors import AnsibleFilterError

from ansible_collections.ssd.lab.plugins.filter.fio_metrics import fio_metrics
from support import REPO

SAMPLES = REPO.parent / "shared/samples"


def test_outputs_from_other_projects():
    if not SAMPLES.is_dir():
        pytest.skip(f"other projects' fio outputs are not part of this one, and {SAMPLES} is absent")
    expected = json.loads((SAMPLES / "expected.json").read_text())["files"]
    assert expected
    for name, groups in expected.items():
        found = fio_metrics((SAMPLES / name).read_text(encoding="utf-8"))
        for group, wanted in zip(found, groups, strict=True):
            assert group["status"] == wanted.pop("status"), name
            # The expected bandwidth is fio's own, which old versions round down to a KiB a second.
            for key, value in wanted.items():
                assert group[key] == pytest.approx(value, rel=0.005, abs=1024 if key == "bytes_per_s" else 0), name


@pytest.fixture
def output(fio, tmp_path):
    def run(*options, form="json+"):
        common = ["--filename=data", "--size=4M", "--direct=1", "--ioengine=libaio", f"--output-format={form}"]
        return subprocess.run(
            [fio, *common, *options], cwd=tmp_path, capture_output=True, text=True, check=False
        ).stdout

    return run


def test_jobs_that_ran_together_are_pooled_by_io_count(output, tmp_path):
    jobs = ["--name=a", "--rw=randread", "--name=b", "--rw=write", "--bs=256k", "--name=c", "--stonewall"]
    together, alone = fio_metrics(output("--lat_percentiles=1", "--write_lat_log=io", *jobs))
    lines = [line for job in (1, 2) for line in (tmp_path / f"io_lat.{job}.log").read_text().splitlines()]
    latencies = sorted(int(line.split(",")[1]) / 1000 for line in lines)
    assert len(latencies) == 1024 + 16
    assert (together["status"], together["warnings"]) == ("ok", [])
    assert together["lat_mean_us"] == pytest.approx(statistics.fmean(latencies), rel=0.001)
    assert together["lat_stddev_us"] == pytest.approx(statistics.stdev(latencies), rel=0.001)
    assert together["lat_p99_us"] == pytest.approx(latencies[1029], rel=0.01)
    assert together["iops"] == pytest.approx(together["read"]["iops"] + together["write"]["iops"])
    assert (alone["write"]["iops"], alone["write"]["lat_mean_us"]) == (0, None)


def test_percentiles_without_a_histogram(output):
    (mixed,) = fio_metrics(output("--name=a", "--rw=randrw", form="json"))
    assert mixed["lat_p99_us"] is None
    assert mixed["read"]["lat_p99_us"] > 0
    assert mixed["read"]["lat_p99999_us"] is None
    assert "completion latency" in mixed["warnings"][0]


def test_text_and_status_dumps_around_the_totals(output):
    timed = ["--time_based", "--runtime=1500ms", "--status-interval=1", "--rate_iops=100"]
    text = output("--name=a", "--ioengine=psync", "--iodepth=4", *timed)
    assert text.count('"fio version"') >= 2
    (group,) = fio_metrics("\ufeffnote {not json}\n" + text.replace("\n", "\r\n"))
    assert (group["status"], group["warnings"][0]) == ("ok", "note {not json}")
    totals = json.JSONDecoder().raw_decode(text[text.rindex("\n{") + 1 :])[0]["jobs"][0]["read"]
    assert group["iops"] == pytest.approx(totals["total_ios"] / totals["runtime"] * 1000, rel=0.001)


def test_latency_that_was_not_measured_is_not_zero(output):
    (group,) = fio_metrics(output("--name=a", "--gtod_reduce=1"))
    assert group["iops"] > 0
    assert {group[name] for name in group if name.startswith("lat_")} == {None}


@pytest.mark.parametrize(
    ("options", "reason"),
    [(["--bs=100", "--rw=write"], "error 22"), (["--exec_prerun=false"], "no reads or writes")],
)
def test_a_failed_job_has_no_figures(output, options, reason):
    (group,) = fio_metrics(output("--name=a", *options))
    assert (group["status"], group["iops"], group["read"]["iops"]) == ("failed", None, None)
    assert reason in group["warnings"][0]


def test_a_run_that_was_cut_short_is_not_ok(output):
    text = output("--name=a", "--time_based=1", "--runtime=200ms")
    assert fio_metrics(text)[0]["status"] == "ok"
    assert fio_metrics(text.replace('"200ms"', '"1m"'))[0]["status"] == "interrupted"
    assert fio_metrics("fio: terminating on signal 2\n" + text)[0]["status"] == "interrupted"
    with pytest.raises(AnsibleFilterError, match="cut short"):
        fio_metrics(text[: len(text) // 2])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no JSON"),
        ("fio: oops", "It said: fio: oops"),
        ('{"a": 1}', "no jobs"),
        ('{"jobs": [{}]}', "not laid out"),
        ({}, "as text"),
    ],
)
def test_what_is_not_fio_output(text, message):
    with pytest.raises(AnsibleFilterError, match=message):
        fio_metrics(text)
