"""Outputs and logs as people keep them. Each gives the right figures, or is left out with its reason."""

import gzip
import json
import re
import shutil
import subprocess

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from ansible_collections.ssd.lab.plugins.plugin_utils.report import build
from support import REPO, read_table

CASES = REPO / "tests/cases/imports"
READS = {"iops": 300, "workload": "4 KiB random read"}
PLAIN = re.sub("(?m)^> ", "", (CASES / "quoted.md").read_text())
# For each input and its options, some cells of each step. A number is right within 0.5%.
STEPS = {
    "fdatasync.txt": [
        {
            "sync_lat_mean_us": 1223.2,
            "sync_lat_p99_us": 8979,
            "sync_iops": 199 / 0.247,
            "cautions": "syncs_apart rounded",
        }
    ],
    "fdatasync.json": [{"sync_lat_mean_us": 1097.5, "sync_lat_p99_us": 8028.16, "cautions": "cached syncs_apart"}],
    "two-servers.txt": [{"workload": "4 KiB random read", "threads": "2", "iops": 1000}],
    "two-servers.terse": [{"iops": 1000}],
    "all-clients-only.txt": [{"threads": "2", "iops": 1000}],
    "old-windows_iops.1.log": [{"iops": 115}],
    "lost-carry.txt": [{"iops": 12_971, "workload": "16 KiB sequential write", "threads": "1", "queue_depth": "1"}],
    "kb-base.txt": [{"block_size": "131072"}],
    "slow.terse": [{"iops": 2, "block_size": str(4 * 2**20)}],
    "short.terse": [{"threads": "4", "iops": 790}],
    "short.terse --jobs apart": [{"iops": iops} for iops in (202, 199, 195.6, 202)],
    "quoted.md": [READS],
    "timestamps.txt": [READS],
    "colours.txt": [READS],
    "text-in-json.json": [READS],
    # Its job was limited to 300 IOPS, and made 593 reads in 2.007 s.
    "nested.json": [{**READS, "iops": 295.5}],
    "startdelay.txt": [{"iops": 500}] * 2,
    "startdelay.txt --jobs together": [{"iops": 999}],
    # The heading of its first job, which made 401 reads beside the other's 40 writes, went to the terminal.
    "lost-heading.txt": [{"iops": 440.6, "read_iops": 400.6, "threads": "2", "access": ""}],
    "unified-rates.json": [{"iops": 400.3, "read_pct": ""}],
    "cached.txt": [{"cautions": "cached rounded"}],
    "new-group.txt --jobs together": [{"iops": 1000, "threads": "2"}],
}
# For each input, some cells of each interval of each test. A number is right within 2.5%.
INTERVALS = {
    "slow-ios": [[{"bytes_per_s": 2.1e6}] * 4],
    "max-value": [[{"lat_max_us": longest, "lat_mean_us": ""} for longest in (17_572, 20_762, 17_043, 22_595)]],
    "startdelay": [[{"iops": 200}] * 3 + [{"iops": 300}] * 3],
    "shared-log": [[{"iops": 100}] * 3, [{"iops": 300}] * 3],
    "monotonic": [[{"iops": 200}] * 3],
    # The log's first window includes the start of fio.
    "bandwidth-log": [[{"bytes_per_s": 720_000}] + [{"bytes_per_s": 819_200}] * 5],
    "client-logs": [[{"iops": 1000}] * 3],
    "window-both": [[{"iops": 200, "write_iops": 0}] * 3],
    "old-offset_lat.1.log --log-unit us": [[{"lat_mean_us": 8036}] * 3],
}


@pytest.fixture
def imported(tmp_path, monkeypatch, capsys):
    """Import, without the report, which takes most of the time. Give the steps, their intervals and the complaints."""
    monkeypatch.setattr(build, "build", lambda runs: "")

    def run(path, *options):
        folder = tmp_path / "results" / f"run{len(list(tmp_path.glob('results/*')))}"
        if cli.main(["import", str(path), *options, "--results-dir", str(folder.parent), "--run-id", folder.name]):
            return [], [], capsys.readouterr().err
        steps = [row for row in read_table(folder, "points") if row["job"] in ("", "total")]
        rows = read_table(folder, "intervals")
        intervals = [[row for row in rows if row["test"] == step["test"]] for step in steps]
        return steps, intervals, "".join(path.read_text() for path in folder.glob("left-out.txt"))

    return run


@pytest.fixture
def written(tmp_path):
    def write(text, name="out"):
        (path := tmp_path / "in" / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    return write


def assert_cells(rows, wanted, rel=0.005):
    for row, cells in zip(rows, wanted, strict=True):
        for key, value in cells.items():
            assert row[key] == value if isinstance(value, str) else float(row[key]) == pytest.approx(value, rel=rel)


@pytest.mark.parametrize("case", STEPS)
def test_the_steps_of_a_case(case, imported):
    name, *options = case.split()
    steps, _, left_out = imported(CASES / name, *options)
    assert_cells(steps, STEPS[case])
    assert not left_out


@pytest.mark.parametrize("case", INTERVALS)
def test_the_intervals_of_a_case(case, imported):
    name, *options = case.split()
    _, intervals, left_out = imported(CASES / name, *options)
    for rows, wanted in zip(intervals, INTERVALS[case], strict=True):
        assert_cells(rows, wanted, rel=0.025)
    assert not left_out


@pytest.mark.parametrize(
    ("name", "count", "words"),
    [
        ("client-half", 1, "l_iops.log.s1: the logs of some of the threads that ran with it are missing"),
        ("trim.terse", 0, "version 3 has no figures of trims"),
        ("old-offset_lat.1.log", 0, "--log-unit"),
    ],
)
def test_a_case_that_is_left_out(name, count, words, imported):
    steps, intervals, left_out = imported(CASES / name)
    assert (len(steps), any(intervals)) == (count, False)
    assert words in left_out


def test_groups_whose_order_the_text_does_not_show_name_the_option(imported):
    steps, _, _ = imported(CASES / "new-group.txt")
    assert ["--jobs together" in step["notes"] for step in steps] == [True, True]


def behind(prefix, text):
    return "".join(f"{prefix.format(number)}{line}\n" for number, line in enumerate(text.splitlines(), 8))


NESTED = json.dumps(json.loads((CASES / "nested.json").read_text())[0]["raw"]["result"], indent=2)
WRAPPINGS = {
    "syslog": lambda text: behind("Jan  4 10:11:{:02} lab-1 fio[812]: ", text),
    "kernel": lambda text: behind("[{:5}.250] ", text),
    "line numbers": lambda text: behind("{}: ", text),
    "comment": lambda text: behind("# ", text),
    "quoted twice": lambda text: f"It said:\n{behind('> ', text)}And before:\n{behind('> > ', text)}",
    "ansible": lambda text: "ok: [a] => " + json.dumps({"stdout": text, "stdout_lines": text.splitlines()}, indent=4),
    "docker": lambda text: "".join(json.dumps({"log": line}) + "\n" for line in text.splitlines(keepends=True)),
}


@pytest.mark.parametrize("text", [PLAIN, NESTED], ids=["text", "json"])
@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_a_wrapped_output_gives_the_clean_result(wrapping, text, imported, written):
    steps, _, left_out = imported(written(WRAPPINGS[wrapping](text)))
    assert_cells(steps, STEPS["quoted.md" if text is PLAIN else "nested.json"])
    assert not left_out


def test_the_interleaved_lines_of_two_hosts_are_kept_apart(imported, written):
    lines = zip(PLAIN.splitlines(), (CASES / "lost-carry.txt").read_text().splitlines() + [""] * 9, strict=False)
    steps, _, _ = imported(written("".join(f"node1: {one}\nnode2: {other}\n" for one, other in lines)))
    assert_cells(steps, [{**READS, "host": "node1"}, {"iops": 12_971, "host": "node2"}])


def test_the_interleaved_lines_of_two_tasks_are_kept_apart(imported, written):
    lines = zip(PLAIN.splitlines(), (CASES / "lost-carry.txt").read_text().splitlines() + [""] * 9, strict=False)
    steps, _, left_out = imported(written("".join(f" 1: {one}\n10: {other}\n" for one, other in lines)))
    assert_cells(steps, [{**READS, "host": "task-1"}, {"iops": 12_971, "host": "task-10"}])
    assert not left_out


def test_a_compressed_output_is_named_as_such(imported, written):
    (path := written("", "out.gz")).write_bytes(gzip.compress(PLAIN.encode()))
    for given in (path, path.parent):
        assert "compressed with gzip" in imported(given)[2]


def test_reads_that_do_not_fit_the_writes_are_no_verification(imported, written):
    """Where both jobs have one name, only the counts show that a heading is missing."""
    (step,), _, _ = imported(written((CASES / "lost-heading.txt").read_text().replace("w: (g=0)", "r: (g=0)")))
    assert_cells([step], STEPS["lost-heading.txt"])
    assert "not taken for verification" in step["notes"]


@pytest.mark.parametrize(
    ("old", "new"),
    [("merge=0/", "merge=826981/"), ("rw=randread", "rw=read"), ("ios=4285/48, merge=0/211", "ios=0/0, merge=0/0")],
    ids=["merges", "read-ahead", "no counters"],
)
def test_few_ios_of_a_disk_are_not_always_evidence_of_a_cache(old, new, imported, written):
    (step,), _, _ = imported(written((CASES / "cached.txt").read_text().replace(old, new)))
    assert "cached" not in step["cautions"]


def test_sync_percentiles_that_cannot_be_pooled_are_explained(imported):
    (step,), _, _ = imported(CASES / "syncs-of-two.txt")
    assert not step["sync_lat_p50_us"]
    assert "group_reporting or with --output-format=json+" in step["notes"]


@pytest.fixture
def printed(fio, tmp_path):
    def run(form, *options):
        job = ["--name=a", "--size=1m", "--filename=data", "--rate_iops=2000", *options]
        return subprocess.check_output([fio, f"--output-format={form}", *job], cwd=tmp_path, text=True)

    return run


def test_reads_that_fit_the_writes_are_verification_in_text(printed, imported, written):
    options = ["--rw=write", "--verify=crc32c", "--numjobs=2", "--offset_increment=1m", "--group_reporting"]
    (step,), _, _ = imported(written(printed("normal", *options)))
    assert "the 512 reads that verified its writes are left out" in step["notes"]


@pytest.mark.parametrize(("option", "tests"), [("--sync=1", 2), ("--size=512k", 1)])
def test_a_sweep_has_one_way_of_caching(option, tests, printed, imported, written):
    written(printed("json", "--rw=write", "--size=64k", option), "one.json")
    steps, _, _ = imported(written(printed("json", "--rw=write", "--numjobs=2"), "two.json").parent)
    assert (len(steps), len({step["test"] for step in steps})) == (2, tests)


def test_a_run_of_the_same_name_and_time_with_other_bytes_is_another(printed, imported, written):
    document = json.loads(printed("json", "--ioengine=null"))
    document["jobs"][0]["jobname"] = re.search(r"(\S+): \(groupid", PLAIN)[1]
    document["jobs"][0]["read"]["runtime"] = 2001
    steps, _, _ = imported(written(f"{json.dumps(document, indent=2)}\n{PLAIN}"))
    assert sorted(round(float(step["iops"]) * 2.001) for step in steps) == [256, 600]


@pytest.mark.parametrize(
    ("pattern", "sizes", "label"),
    [
        ("randread", "4k-64k", "4096-65536"),
        ("randrw", "4k:16k,4k-16k", "4096-16384"),
        ("randrw", "4k-16k,8k-32k", "4096-16384,8192-32768"),
    ],
)
def test_a_range_of_sizes_is_labelled_in_bytes(pattern, sizes, label, printed, imported, written):
    (step,), _, _ = imported(written(printed("json", "--ioengine=null", f"--rw={pattern}", f"--bsrange={sizes}")))
    assert step["load_options"] == f"rate_iops=2000; bsrange={label}"


TWO_JOBS = (CASES / "startdelay.txt").read_text()
SECOND_JOB = slice(TWO_JOBS.index("b: (groupid"), TWO_JOBS.index("\nRun status"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (repr(PLAIN), "inside a string with escaped line ends"),
        (PLAIN.replace("total=600", "total=900"), "900 issued I/Os do not fit"),
        (PLAIN.replace("/2001msec", "/3001msec"), "its bandwidth and its time do not make its bytes"),
        (PLAIN.replace("  read: IOPS", "**read: IOPS"), "has no line for them"),
        (TWO_JOBS.replace(TWO_JOBS[SECOND_JOB], ""), "do not add up to the READ of group 0"),
        (TWO_JOBS[: SECOND_JOB.start], "cut short after 1 of its 2 threads"),
        ((CASES / "all-clients-only.txt").read_text().replace("groupid=0", "groupid=1"), "one after another"),
        ((CASES / "slow.terse").read_text().splitlines()[0], "lacks some of the lines"),
        ((CASES / "short.terse").read_text()[:-500], "may be only a part of their run"),
    ],
    ids=lambda value: value if len(value) < 60 else "",
)
def test_an_output_that_contradicts_itself_is_refused(text, words, imported, written):
    steps, _, complaint = imported(written(text))
    assert not steps
    assert words in complaint


def test_syncs_that_an_output_does_not_time_are_noted(imported, written):
    text = (CASES / "fdatasync.txt").read_text()
    (step,), _, _ = imported(written(text[: text.index("  fsync/")] + text[text.index("  cpu ") :]))
    assert "fio made syncs" in step["notes"]


def test_the_latencies_of_another_run_are_not_taken(imported, written):
    written("1000, 5000, 0, 0, 0\n2000, 5000, 0, 0, 0\n", "a_iops.1.log")
    written("1000, 500, 0, 0, 0\n2000, 700, 0, 0, 0\n", "a_lat.1.log")
    _, intervals, left_out = imported(written(PLAIN).parent)
    assert intervals == [[]]
    assert "a_lat.1.log" in left_out


def test_a_damaged_run_leaves_the_others_of_its_file(imported, written):
    steps, _, left_out = imported(written(TWO_JOBS[: SECOND_JOB.start] + PLAIN))
    assert_cells(steps, [READS])
    assert "only a part is imported" in left_out


@pytest.fixture
def with_log(written):
    """The output of 800 reads in 4 s, whose options name a log with windows of 1 s."""

    def write(windows):
        shutil.copy(CASES / "monotonic/out.json", written("", "out.json"))
        return written("".join(f"{time}, {iops}, 0, 0, 0\n" for time, iops in windows), "a_iops.1.log").parent

    return write


@pytest.mark.parametrize(
    ("windows", "rates"),
    [
        ([(1000, 200), (3000, 200), (4000, 200)], [200] * 4),
        ([(1000, 200), (3000, 400), (4000, 200)], [200, 0, 400, 200]),
        ([(1000, 300), (2000, 200)], [300, 200]),
    ],
    ids=["late", "pause", "lost end"],
)
def test_an_interval_is_without_io_only_if_the_total_shows_a_pause(windows, rates, imported, with_log):
    _, (rows,), _ = imported(with_log(windows))
    assert [float(row["iops"]) for row in rows] == rates


@pytest.mark.parametrize(
    ("windows", "words"),
    [
        ([(time, 300) for time in (1000, 2000, 3000, 4000)], "sums to 1,200 I/Os read, and its job has 800"),
        ([(1000, 200)], "sums to 200 I/Os"),
        ([(time, 100) for time in range(1000, 9000, 1000)], "covers 8 s, and its job ran for 4.001 s"),
    ],
    ids=["too much", "cut short", "too long"],
)
def test_a_log_that_does_not_fit_its_job_is_left_out(windows, words, imported, with_log):
    _, intervals, left_out = imported(with_log(windows))
    assert intervals == [[]]
    assert words in left_out


@pytest.mark.parametrize(
    ("name", "text", "options", "wanted"),
    [
        ("a_iops.log", (CASES / "shared-log/a_iops.log").read_text(), "--jobs apart", [{"iops": 100}, {"iops": 300}]),
        ("a_iops.log", (CASES / "shared-log/a_iops.log").read_text(), "--jobs together", [{"iops": 400}]),
        ("a_bw.1.log", "500, 900, 0, 4096\n1000, 900, 0, 4096\n", "--log-lines mean", [{"bytes_per_s": 921_600}]),
        ("a_bw.1.log", "500, 900, 0, 4096\n1000, 900, 0, 4096\n", "--log-lines io", [{"bytes_per_s": 8192}]),
    ],
    ids=["apart", "together", "mean", "io"],
)
def test_a_log_alone_asks_for_what_it_does_not_say(name, text, options, wanted, imported, written):
    steps, _, complaint = imported(log := written(text, name))
    assert not steps
    assert options.split()[0] in complaint
    assert_cells(imported(log, *options.split())[0], wanted, rel=0.01)
