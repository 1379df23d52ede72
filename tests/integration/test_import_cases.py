"""Outputs of fio's that are easy to misread, each with its right figures."""

import subprocess

import pytest

from ansible_collections.ssd.lab.plugins.filter.fio_metrics import fio_metrics
from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from support import REPO, read_table

CASES = REPO / "tests/cases"
READS = {"block_size": 4096, "read_pct": 100}
# For each input, some cells of each row of points.csv. A number is right within 0.1%.
EXPECTED = {
    "uneven.json": [{"job": "total", "iops": 86.8}, {"job": "a", "iops": 952.4}, {"job": "b", "iops": 43.42}],
    "wait-for.json": [{"threads": 1, "iops": iops} for iops in (199.6, 197.8, 181.8)],
    "verify.json": [{"iops": 196.2, "read_iops": 0, "read_pct": 0}],
    "unified-both.json": [{"iops": 398.2, "read_iops": 298.9, "write_iops": 99.3, "bytes_per_s": 1_631_000}],
    "appended.json": [{"queue_depth": depth, "iops": iops} for depth, iops in ((1, 99.9), (4, 199.8), (16, 296.6))],
    "folder-suffixes": [{"job": ""}, {"job": "total"}, {"job": "r"}, {"job": "w"}],
    "folder-mixed-formats": [{"queue_depth": 16}, {"queue_depth": 1}],
    "folder-other-json": [{"queue_depth": 16}],
    "group-two-jobs.json": [{"read_pct": 90, "block_size": "", "queue_depth": "", "access": ""}],
    "two-globals.json": [{"read_pct": 0, "block_size": 131072}, {**READS, "queue_depth": ""}],
    "two-jobfiles.json": [{"read_pct": 0, "device": "b.img"}, {**READS, "device": "unknown"}],
    "clients-differ.json": [{"read_pct": "", "block_size": "", "iops": 399.6}, {"block_size": 131072}, READS],
    "rwmix-override.json": [{"read_pct": 10}],
    "pct-random.json": [{"access": "sequential"}],
    "group-two-drives.json": [{"device": "unknown", "threads": 2, "iops": 400.6}],
    "colon-files.json": [{"device": "example-a+example-b"}],
    "nogroup-two-jobs.json": [
        {"job": "total", "block_size": ""},
        {"job": "reader", **READS, "queue_depth": 8, "iops": 897.3},
        {"job": "writer", "block_size": 131072, "queue_depth": 1, "iops": 99.1},
    ],
    "nogroup-two-drives.json": [{"device": "a.img", "iops": 200}, {"device": "b.img", "iops": 597.8}],
    "unlike-repeats": [{"repeat": 1, "engine": "libaio"}, {"repeat": 1, "engine": "psync"}],
    "unlike-mixes": [{"repeat": 1, "read_pct": 100}, {"repeat": 1, "read_pct": 0}],
    "numjobs-unlisted.json": [{"threads": ""}],
    "buffered-default.json": [{"cautions": "cached rate_limit"}],
    "default-bs.json": [READS],
    "bssplit.json": [{"size_mix": "4096/70:65536/30"}],
    "rw-bs.json": [{"size_mix": "4096/50:65536/50", "workload": "random 50/50, 4 KiB reads and 64 KiB writes"}],
    "trim.json": [{"status": "ok", "trim_iops": 198.8}],
    "fio-2.1.json": [{"iops": 5000, "bytes_per_s": 20_480_000, "lat_mean_us": 200}],
    "normal.txt": [{**READS, "iops": 199.6, "queue_depth": 1, "lat_mean_us": 911.49, "cautions": "rounded"}],
    "terse.txt": [
        {"read_iops": 199.4, "write_bytes_per_s": 816_750, "read_lat_mean_us": 999.2, "write_lat_mean_us": 817.6}
    ],
    "normal-json.txt": [{"iops": 199.2, "cautions": "rate_limit"}],
}


@pytest.fixture
def imported(tmp_path):
    def run(*paths, table="points"):
        name = f"run{len(list(tmp_path.glob('results/*')))}"
        assert cli.main(["import", *map(str, paths), "--results-dir", str(tmp_path / "results"), "--run-id", name]) == 0
        return read_table(tmp_path / "results" / name, table)

    return run


@pytest.mark.parametrize("name", EXPECTED)
def test_a_case(name, imported):
    for row, wanted in zip(imported(CASES / name), EXPECTED[name], strict=True):
        for key, value in wanted.items():
            assert row[key] == value if isinstance(value, str) else float(row[key]) == pytest.approx(value, rel=0.001)
        assert not any(words in row["notes"] for words in ("IOPS=", "Starting", "fio-3", "Jobs:"))


@pytest.mark.parametrize(
    ("name", "rates"),
    [
        ("uneven.json", [86.8]),
        ("wait-for.json", [199.6, 197.8, 181.8]),
        ("verify.json", [196.2]),
        ("unified-both.json", [398.2]),
        ("appended.json", [99.9, 199.8, 296.6]),
        ("fio-2.1.json", [5000]),
    ],
)
def test_the_filter_has_the_same_arithmetic(name, rates):
    assert [group["iops"] for group in fio_metrics((CASES / name).read_text())] == pytest.approx(rates, rel=0.001)


def test_a_log_alone_is_intervals(imported):
    rows = imported(CASES / "log_iops.1.log", table="intervals")
    assert [(row["iops"], row["bytes_per_s"], row["lat_mean_us"]) for row in rows] == [
        (iops, "", "") for iops in ("100.0", "104.0", "80.0")
    ]


def test_the_stray_times_of_a_short_log_do_not_change_its_window(imported, tmp_path):
    (log := tmp_path / "a_iops.1.log").write_text("".join(f"{time}, 100, 1, 0, 0\n" for time in (1000, 2002, 2996)))
    assert [(row["duration_s"], row["iops"]) for row in imported(log, table="intervals")] == [("1.0", "100.0")] * 3


def test_what_is_left_out_is_named(imported, tmp_path, capsys):
    (folder := tmp_path / "old").mkdir()
    whole = (CASES / "appended.json").read_text()
    for name, text in {
        "smart.json": '{"a": 1}',
        "cut.json": whole[:900],
        "late.json": whole[:-900],
        "none": "",
    }.items():
        (folder / name).write_text(text)
    assert [row["queue_depth"] for row in imported(folder)] == ["1", "4"]
    printed, listed = capsys.readouterr().out, (tmp_path / "results/run0/left-out.txt").read_text()
    for words in (
        "smart.json: it holds no",
        "cut.json: fio's JSON is cut",
        "late.json: only its beg",
        "none: it is empty",
    ):
        assert words in printed
        assert words in listed


def number(cell):
    return float(cell) if cell else -1


@pytest.fixture
def run_fio(fio, tmp_path):
    def run(formats, *options):
        common = ["--size=8m", "--direct=1", "--ioengine=libaio", "--filename=data", "--time_based", "--runtime=1300ms"]
        return subprocess.check_output([fio, f"--output-format={formats}", *common, *options], cwd=tmp_path, text=True)

    return run


@pytest.mark.parametrize(
    "options",
    [
        ["--name=a", "--rw=randrw", "--rwmixread=70", "--bs=8k", "--iodepth=4", "--rate_iops=2100,900"],
        ["--name=a", "--rw=write", "--bs=128k", "--numjobs=3", "--rate_iops=60", "--terse-version=5"],
        [
            "--name=a",
            "--rw=randrw",
            "--numjobs=2",
            "--group_reporting",
            "--unified_rw_reporting=1",
            "--terse-version=4",
        ],
    ],
    ids=["mixed", "clones", "unified"],
)
def test_json_terse_and_text_agree_within_their_rounding(run_fio, imported, tmp_path, options):
    printed = run_fio("normal,terse,json", *options)
    begin, end = printed.index("\n{") + 1, printed.index("\n}\n") + 3
    lines = (printed[:begin] + printed[end:]).splitlines(keepends=True)
    texts = {"all": printed, "json": printed[begin:end]}
    texts |= {
        name: "".join(line for line in lines if (";fio-" in line) == (name == "terse")) for name in ("terse", "text")
    }
    rows = {}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
        (rows[name],) = imported(tmp_path / name)
    exact = rows.pop("json")
    for name, row in rows.items():
        for column in (
            side + one for side in ("", "read_", "write_") for one in ("iops", "bytes_per_s", "lat_mean_us")
        ):
            assert number(row[column]) == pytest.approx(number(exact[column]), rel=0.006)
        assert number(row["read_lat_p99_us"]) == pytest.approx(number(exact["read_lat_p99_us"]), rel=0.1, abs=1)
        assert (row["block_size"], "rounded" in row["cautions"]) == (exact["block_size"], name != "all")
    assert [rows["text"][key] for key in ("threads", "queue_depth")] == [
        exact[key] for key in ("threads", "queue_depth")
    ]


@pytest.mark.parametrize("form", ["json", "normal"])
def test_status_dumps_are_no_runs_and_appended_runs_are(run_fio, imported, tmp_path, form):
    runs = (run_fio(form, "--name=a", "--rate_iops=100", "--status-interval=400ms") for _ in range(2))
    (tmp_path / "out").write_text("".join(runs))
    assert [float(row["duration_s"]) >= 1.3 for row in imported(tmp_path / "out")] == [True, True]


@pytest.mark.parametrize("longer", ["lat.1", "iops.2"])
def test_a_last_window_that_only_some_logs_have_is_no_interval(imported, tmp_path, longer):
    (tmp_path / "out").mkdir()
    for name in ("iops.1", "iops.2", "lat.1", "lat.2"):
        times = range(500, 2001 if name == longer else 1501, 500)
        (tmp_path / f"out/mine_{name}.log").write_text("".join(f"{time}, 300, 0, 0, 0\n" for time in times))
    assert [float(row["iops"]) for row in imported(tmp_path / "out", table="intervals")] == [600] * 3


@pytest.mark.parametrize("window_ms", [0, 500])
def test_a_jobs_logs_are_its_intervals(run_fio, imported, tmp_path, window_ms):
    (tmp_path / "out").mkdir()
    logs = [f"--write_{kind}_log=out/mine" for kind in ("bw", "iops", "lat")]
    job = [
        "--name=a",
        "--ioengine=null",
        "--rw=randrw",
        "--rate_iops=300,100",
        "--numjobs=2",
        "--runtime=2",
        f"--log_avg_msec={window_ms}",
    ]
    (tmp_path / "out/a.json").write_text(run_fio("json", *job, *logs))
    (point,), rows = imported(tmp_path / "out"), imported(tmp_path / "out", table="intervals")
    assert {(row["test"], row["threads"]) for row in rows} == {(point["test"], "2")}
    assert sum(float(row["duration_s"]) for row in rows) >= 1.5
    if not window_ms:
        lines = [line.split(",") for log in tmp_path.glob("out/mine_lat.*") for line in log.open()]
        first = [int(cells[1]) / 1000 for cells in lines if int(cells[0]) <= 1000]
        assert [float(rows[0][key]) for key in ("iops", "lat_mean_us", "lat_max_us")] == pytest.approx(
            [len(first), sum(first) / len(first), max(first)], rel=0.001
        )
    for column in ("iops", "read_iops", "write_bytes_per_s"):
        assert sum(float(row[column]) for row in rows) / len(rows) == pytest.approx(float(point[column]), rel=0.25)
