"""Runs made of what fio printed elsewhere."""

import json
import re
import subprocess

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from rigs import free_port, influxdb, listens, program, wait_for
from support import REPO, chart_sources, read_manifest, read_table

SAMPLES = REPO.parent / "shared/samples"
CASES = REPO / "tests/cases"
NOT_IN_THE_JOURNAL = (
    "consistency_pct",
    "run",
    "test",
    "host",
    "os",
    "device",
    "format",
    "method",
    "workload",
    "repeat",
    "attempt",
    "time",
    "in_result",
)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fio(*options):
    common = [
        "--name=job",
        "--ioengine=null",
        "--size=8m",
        "--filename=nvme0n1",
        "--group_reporting",
        "--output-format=json+",
    ]
    return subprocess.check_output([program("fio"), *common, *options], text=True)


def test_the_samples_import_with_their_expected_values(tmp_path):
    if not SAMPLES.is_dir():
        pytest.skip("../shared/samples is absent")
    for number, (name, groups) in enumerate(json.loads((SAMPLES / "expected.json").read_text())["files"].items()):
        assert cli.main(["import", str(SAMPLES / name), "--run-id", f"r{number}"]) == 0
        rows = sorted(read_table(f"results/r{number}", "points"), key=lambda row: row["time"])
        assert [row["status"] for row in rows] == [group.pop("status") for group in groups], name
        for row, group in zip(rows, groups, strict=True):
            for key, value in group.items():
                assert float(row[key]) == pytest.approx(value, rel=0.005, abs=1024 if key == "bytes_per_s" else 0), name
            assert bool(row["iops"]) == bool(group)
            assert {row[key] for key in ("serial", "firmware", "capacity_bytes", "steady", "shortened")} == {""}
    assert cli.main(["report", *(f"r{one}" for one in range(number + 1))]) == 0


def test_a_folder_like_bench_fios_is_reported_compared_and_published(tmp_path, database, monkeypatch, capsys):
    folder = tmp_path / "bench/nvme0n1/4k"
    folder.mkdir(parents=True)
    for depth, encoding in ((1, "utf-8"), (4, "utf-16"), (16, "utf-8-sig")):
        printed = fio("--rw=randrw", "--rwmixread=70", "--bs=4k", f"--iodepth={depth}", "--numjobs=2")
        (folder / f"randrw-{depth}-2.json").write_bytes(
            f"fio: a remark\n{printed}done\n".replace("\n", "\r\n").encode(encoding)
        )
    for run_id in ("old", "new"):
        assert cli.main(["import", "bench", "--run-id", run_id]) == 0
    run = tmp_path / "results/old"
    labels = ("device", "workload", "threads", "queue_depth", "block_size", "read_pct", "access", "os", "format")
    assert [[row[key] for key in labels] for row in read_table(run, "averages")] == [
        ["nvme0n1", "4 KiB random 70/30", "2", depth, "4096", "70", "random", "", "unknown"]
        for depth in ("1", "4", "16")
    ]
    assert all("Caution: imported" in chart for chart in chart_sources(run))
    before = (run / "points.csv").read_bytes()
    assert cli.main(["tables", "old"]) == 0
    assert (run / "points.csv").read_bytes() == before
    assert cli.main(["compare", "old", "new"]) == 0
    assert "+0.0%" in capsys.readouterr().out
    monkeypatch.setenv("INFLUX_TOKEN", database["token"])
    assert cli.main(["publish", "old", "--url", database["url"], "--bucket", database["bucket"]]) == 0
    stored = influxdb.query(database, "SELECT iops FROM ssdlab_average")
    assert sorted(row["iops"] for row in stored) == sorted(float(row["iops"]) for row in read_table(run, "averages"))
    assert cli.main(["import", "bench", "--run-id", "old"]) == 1


def test_the_output_of_a_client_of_two_servers_is_their_total(tmp_path):
    (tmp_path / "job.fio").write_text("[global]\nioengine=null\nsize=8m\n[job]\nrw=randread\nbs=8k\nrate_iops=1000\n")
    ports, servers = [free_port(), free_port()], []
    try:
        for port in ports:
            servers.append(
                subprocess.Popen([program("fio"), f"--server=ip:127.0.0.1,{port}"], stdout=subprocess.DEVNULL)
            )
            wait_for(lambda port=port: listens(port), "fio's server")
        clients = [word for port in ports for word in (f"--client=ip:127.0.0.1,{port}", "job.fio")]
        subprocess.run(
            [program("fio"), "--output-format=json+", "--output=both.json", *clients], check=True, timeout=60
        )
    finally:
        for server in servers:
            server.kill()
            server.wait()
    assert cli.main(["import", "both.json", "--run-id", "run", "--device", "pair"]) == 0
    (row,) = read_table("results/run", "points")
    printed = (tmp_path / "both.json").read_text()
    first, second, _ = (one["read"] for one in json.loads(printed[printed.index("{") :])["client_stats"])
    assert (row["device"], row["block_size"], first["total_ios"], second["total_ios"]) == ("pair", "8192", 1024, 1024)
    assert float(row["iops"]) == pytest.approx(2048_000 / max(first["runtime"], second["runtime"]), rel=0.001)
    assert read_manifest("results/run")["status"] == "ok"


@pytest.mark.parametrize(
    ("keep", "words"),
    [(0, "bad.json: it is empty"), (900, "bad.json: fio's JSON is cut short"), (None, "over the limit")],
)
def test_a_bad_file_is_named_and_nothing_is_written(tmp_path, capsys, keep, words):
    printed = fio("--rw=read")
    (tmp_path / "good.json").write_text(printed)
    with (tmp_path / "bad.json").open("w") as stream:
        stream.write(printed)
        stream.truncate(2**30 if keep is None else keep)
    assert cli.main(["import", "good.json", "bad.json"]) == 1
    assert words in capsys.readouterr().err
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize("number", ["NaN", "Infinity", "1e999"])
def test_a_figure_that_is_not_finite_is_refused(tmp_path, capsys, number):
    (tmp_path / "bad.json").write_text(re.sub(r'"iops" : [\d.]+', f'"iops" : {number}', fio("--rw=read")))
    assert cli.main(["import", "bad.json"]) == 1
    assert f"bad.json: the JSON has {number} where" in capsys.readouterr().err


def test_an_import_writes_the_events_of_a_runner(tmp_path):
    assert cli.main(["import", str(CASES / "nogroup-two-jobs.json"), str(CASES / "log_iops.1.log")]) == 0
    journals = [path.read_text().splitlines() for path in tmp_path.glob("results/*/raw/*/*/journal.jsonl")]
    assert sorted([json.loads(line)["kind"] for line in lines] for lines in journals) == [
        ["step", "interval", "interval", "interval", "point", "end"],
        ["step", "point", "point", "point", "end"],
    ]


@pytest.mark.parametrize("version", [1, 2])
def test_the_journal_of_a_stored_import_gives_the_rows_that_it_holds(tmp_path, version):
    stored = (CASES / f"import-format-{version}.jsonl").read_text()
    assert cli.main(["import", str(CASES / "default-bs.json"), "--run-id", "run"]) == 0
    (journal,) = tmp_path.glob("results/run/raw/*/*/journal.jsonl")
    journal.write_text(stored)
    assert cli.main(["tables", "run"]) == 0
    lines = list(map(json.loads, stored.splitlines()))
    for table in ("points", "averages", "intervals"):
        own = [line.get("row", line) for line in lines if line.get("is_interval", False) == (table == "intervals")]
        for row, held in zip(read_table("results/run", table), own, strict=True):
            filled = {name: cell for name, cell in row.items() if cell and name not in NOT_IN_THE_JOURNAL}
            wanted = {name: str(held[name]) for name in row if held.get(name) is not None and name != "time"}
            assert filled == ({**wanted, "cautions": "see_notes"} if version == 1 else wanted)


def test_jobs_keep_a_row_each_whatever_their_names(tmp_path):
    jobs = (["--name=a", "--bs=4k"], ["--name=a", "--bs=8k"], ["--name=a 1", "--bs=16k"])
    common = ["--ioengine=null", "--size=1m", "--filename=nvme0n1", "--time_based", "--runtime=50ms"]
    command = [program("fio"), "--output-format=json", "--output=out.json", *common]
    subprocess.run([*command, *(word for job in jobs for word in job)], check=True)
    assert cli.main(["import", "out.json", "--run-id", "run"]) == 0
    assert sorted(row["block_size"] for row in read_table("results/run", "points")) == ["", "16384", "4096", "8192"]
