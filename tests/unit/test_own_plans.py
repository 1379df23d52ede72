"""Matrices, jobs and job files, as far as they show without running them."""

import json
import math
import random
import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.job_file import Pace
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.model import Campaign
from ansible_collections.ssd.lab.plugins.plugin_utils.fio import options
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import checks, text
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import load

JOB = {"name": "w", "read_pct": 0, "block_size": "4k"}
SEVEN = """
formats: [{name: stock}, {name: spare, capacity: 80%}]
workloads:
  - {name: journal, read_pct: 0, block_size: 4k, access: sequential, sync: fdatasync}
  - name: read-under-write
    jobs:
      - {name: reader, read_pct: 100, block_size: 4k}
      - {name: writer, read_pct: 0, block_size: 128k, access: sequential, threads: 1, rate: 200MB/s, range: [0%, 90%]}
tests:
  - method: matrix
    workloads: [4k, 8k-70-30, fileserver, webserver, 2m-sequential, journal, read-under-write]
    rates: [50%, 20k, 500MB/s]
"""


def loaded(folder, *, job_file=None, **campaign):
    if job_file is not None:
        (folder / "mine.fio").write_text(job_file)
        campaign = {"workloads": [{"name": "w", "job_file": "mine.fio", "variables": {"N": 2}}], **campaign}
    tests = [{"method": "matrix", "workloads": "w", "fill": False, "precondition": False}]
    (folder / "campaign.yml").write_text(json.dumps({"tests": tests, **campaign}))
    return load(str(folder / "campaign.yml"))


def steps(campaign):
    return [
        step
        for definition in checks.sample_definitions(campaign)
        for phase in definition.compiled()
        for step in phase.steps
    ]


def test_seven_workloads_are_one_test_for_each_drive_and_format(bench):
    (bench.home / "seven.yml").write_text(SEVEN)
    campaign = load(str(bench.home / "seven.yml")).campaign
    stored = campaign.model_dump(mode="json")
    assert Campaign.model_validate(stored).model_dump(mode="json") == stored
    bench.more_devices = [{**bench.device, "name": "other", "file": str(bench.home / "other.img")}]
    plan = bench.plan(*stored["tests"], formats=stored["formats"], workloads=stored["workloads"])
    places = [(test.record.device, test.record.format) for test in plan.tests]
    assert places == [("scratch", "stock"), ("scratch", "spare"), ("other", "stock"), ("other", "spare")]
    names = [phase.name for phase in plan.tests[0].definition.planned()]
    assert (names.count("fill"), names.count("precondition")) == (1, 1)
    paced = [step for phase in plan.tests[0].definition.compiled() for step in phase.steps if step.labels.rate]
    offered = [[job.labels.offered_iops for job in step.jobs] for step in paced if len(step.jobs) > 1]
    writer = pytest.approx(200e6 / 2**17)
    assert offered == [[None, writer], [20_000, writer], [pytest.approx(500e6 / 4096), writer]]


@pytest.mark.parametrize(
    ("campaign", "words"),
    [
        ({"workloads": [{**JOB, "block_size": ["4k", "8k"]}]}, "`block_size` takes one value here.*`block_sizes`"),
        ({"workloads": [{**JOB, "iodepth": 4}]}, "`iodepth` is fio's name; use `queue_depth`$"),
        ({"workloads": [{**JOB, "rw": "read"}]}, "use `access` and `read_pct`$"),
        ({"tests": [{"method": "matrix", "bs": "4k"}]}, "use `block_sizes`$"),
        ({"tests": [{"method": "enterprise", "numjobs": 4}]}, "use `threads`$"),
        ({"tests": [{"method": "matrix", "block_size": "4k"}]}, "did you mean 'block_sizes'"),
        ({"workloads": [{**JOB, "range": ["50%", "50%"]}]}, "`range` is empty"),
        ({"workloads": [{**JOB, "range": [0, 90]}]}, "could be a percentage or bytes"),
        ({"workloads": [{**JOB, "range": "90%"}]}, r"range: must be a start and an end"),
        ({"workloads": [{**JOB, "rate": "50%"}]}, "go in `rates`"),
        ({"workloads": [{**JOB, "read_pct": 100, "sync": "fsync"}]}, "`sync` is for a job that writes"),
        ({"workloads": [{**JOB, "jobs": [JOB]}]}, "`read_pct`, `block_size` must be given in each of its `jobs`"),
        ({"workloads": [{"name": "w", "jobs": [JOB, {**JOB, "name": "Total"}]}]}, "the name of their sum"),
        ({"workloads": [{"name": "w", "jobs": [JOB]}], "tests": [{"method": "burst", "workloads": "w"}]}, "matrix"),
        ({"workloads": [{**JOB, "burst": {"ios": 1, "pause": "20min"}}]}, "a longer `watchdog`"),
        ({"tests": [{"method": "matrix", "rates": [0.5]}]}, "could mean 50% or IOPS"),
        (
            {"tests": [{"method": "matrix", "read_pcts": [*range(60)], "threads": [*range(1, 51)], "rates": "1%"}]},
            "6,000 loads.*list fewer `read_pcts`",
        ),
    ],
)
def test_bad_input_gets_one_message_that_names_the_key(tmp_path, campaign, words):
    with pytest.raises(LabError, match=words) as refusal:
        steps(loaded(tmp_path, **campaign))
    assert "\n" not in str(refusal.value)


def test_a_job_file_as_a_campaign_gets_the_two_lines_that_work(tmp_path):
    (tmp_path / "a b.fio").write_text("[job]\nrw=randread")
    with pytest.raises(LabError) as refusal:
        load(str(tmp_path / "a b.fio"))
    (tmp_path / "campaign.yml").write_text("\n".join(str(refusal.value).splitlines()[1:]))
    assert steps(load(str(tmp_path / "campaign.yml")))[-1].labels.workload == "mine"


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("exec_prerun=true", "cannot run commands"),
        ("filename=/dev/b", "second target"),
        ("directory=/a:/b", "second target"),
        ("filename=/dev/a:/dev/b", "second target"),
        ("opendir=/a", "files that ssdlab has not made"),
        ("ioengine=external:/x.so", "plain block I/O"),
        ("zonemode=zbd", "neither label zones"),
        ("rw=trimwrite", "cannot label the pattern"),
        ("rw=read:-8k", "not a whole number"),
        ("buffer_pattern='/etc/passwd'", "one number, or one word"),
        ("size=(1g/4k)", "another meaning"),
        ("size=(9^9^9)", "cannot be calculated"),
        ("iodepth=${HOME}", "has no value"),
        ("write_bw_log=/etc/x", "plain name"),
    ],
)
def test_a_job_file_is_refused_with_its_line(tmp_path, line, words):
    with pytest.raises(LabError, match=f"mine.fio: line 4: .*{words}"):
        loaded(tmp_path, job_file=f"[first]\nfilename=/dev/a\n[second]\n{line}")


def test_the_plan_lists_what_a_job_file_loses_and_refuses_what_does_not_fit(bench, loop_device):
    bench.device = loop_device
    campaign = {"workloads": [{"name": "w", "job_file": "mine.fio"}]}
    (bench.home / "mine.fio").write_text("[a]\nfilename=/dev/theirs\ndirect=0\nstartdelay=3\niodepth=8\nsize=32m")
    printed = text.describe(bench.plan({"method": "matrix", "workloads": "w"}, **campaign))
    listed = [
        "filename=/dev/theirs is replaced",
        "direct=0 is replaced",
        "startdelay=3 is shortened by 3 s",
        "iodepth=8 is ignored",
    ]
    assert re.findall(r"line \d: (.*? is [\w ]+):", printed) == listed
    (bench.home / "mine.fio").write_text("\n[a]\noffset=1m\nsize=64m")
    with pytest.raises(LabError, match=r"mine\.fio: line 2: the job reaches to 65 MiB; the format holds 64 MiB"):
        bench.plan({"method": "matrix", "workloads": "w"}, **campaign)


NAMES = "rw bs bssplit bsrange ba size offset offset_increment io_size numjobs iodepth runtime time_based ramp_time"
NAMES += " stonewall filename directory ioengine thinktime rate loops write_lat_log percentage_random wait_for kb_base"
NAMES += " nrfiles filesize startdelay direct"
VALUES = ["4k", "1m", "50%", "0", "2", "${N}", "${X}", "randrw", "trim", "randread", "4k/50:8k/", ",8k,", "/dev/a", "a"]
LINES = st.one_of(
    st.sampled_from(["[a]", "[a]", "[global]", "[b c]", "[$(x)]", "[total]", "stonewall", "time_based", "; note"]),
    st.builds("{}={}".format, st.sampled_from(NAMES.split()), st.sampled_from(VALUES)),
    st.builds("{}={}".format, st.sampled_from(NAMES.split()), st.text("0123456789km%,:/-${}\r\x0b\0=[]", max_size=9)),
)


@settings(
    derandomize=True, deadline=None, max_examples=600, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(lines=st.lists(LINES, max_size=6))
def test_a_job_file_gives_a_message_or_jobs_that_stay_on_their_target(tmp_path, lines):
    try:
        found = steps(loaded(tmp_path, job_file="\n".join(["[job]", *lines])))
    except LabError as error:
        assert "mine.fio" in str(error) or "tests[0]" in str(error)  # noqa: PT017
        return
    for step in found:
        for section in re.split(r"^\[[\w.-]+\]$", step.job_text(["/given"]), flags=re.MULTILINE)[1:]:
            job = dict(line.split("=", 1) for line in section.splitlines() if line and not line.startswith(";"))
            assert job["filename"] == "/given"
            assert set(job) - options.ALLOWED <= OWN
            reach = int(job.get("offset", 0)) + int(job["offset_increment"]) * (int(job["numjobs"]) - 1)
            assert 0 < int(job["size"]) <= 2**50 - reach


OWN = {
    *("filename", "allow_file_create", "ioengine", "direct", "rw", "rwmixread", "bs", "bssplit", "blockalign", "size"),
    *("offset", "offset_increment", "io_size", "loops", "numjobs", "iodepth", "time_based", "runtime", "ramp_time"),
    *("randrepeat", "randseed", "thread", "group_reporting", "new_group", "exitall_on_error", "lat_percentiles"),
    *("clat_percentiles", "buffered", "bsrange", "startdelay"),
}


@pytest.mark.parametrize("iops", [2.5, 700, 20_000, 150_000])
def test_the_offered_rate_of_poisson_arrivals_allows_for_fios_rounding(iops):
    """The gaps are drawn as in fio's `usec_for_io`."""
    value, offered = Pace(1, 100, 6144, 4096, is_poisson=True).limit(iops)
    draw = random.Random(1)
    gaps = [int(10**6 // (int(value) // 4096) * -math.log(1 - draw.random())) for _ in range(200_000)]
    assert len(gaps) / sum(gaps) * 1e6 == pytest.approx(offered, rel=0.01)
    assert offered == pytest.approx(iops, rel=0.21 if iops < 10 else 0.08 if iops > 1e5 else 0.02)
