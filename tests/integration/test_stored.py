"""What each format version stored still opens. An archive in tests/stored is never changed; a new format adds one.

It has the folder of a short review of a file, `run`, and the lines that were sent to InfluxDB, `lines.txt`.
An archive whose name ends in `interrupted` has a review whose playbook was killed during its second test, and in `work`
what that test's runner left on the host.
"""

import json
import shutil
import subprocess

import pytest
from influxdb_client import InfluxDBClient
from influxdb_client.client.write_api import SYNCHRONOUS

from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis import trust
from ansible_collections.ssd.lab.plugins.plugin_utils.analysis.results import Results
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import download, settings
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from ansible_collections.ssd.lab.plugins.plugin_utils.run.manifest import FORMAT_VERSION
from rigs import influxdb
from support import OF_A_SHORT_RUN, REPO, chart_sources, read_manifest, read_table
from support.published import assert_database_equals_tables

RENAMED = {"judging": "stop_rules", "judgements": "phase_results"}
# A database is not told what is true only of the folder, and the last was true only of one playbook.
NOT_KEPT = ("rows", "published", "prepared_by")
MEASUREMENTS = ("point", "interval", "average", "telemetry", "histogram", "verdict")


def unpack(name, home):
    subprocess.run(["tar", "-xf", REPO / f"tests/stored/{name}.tar.xz", "-C", home], check=True)
    return home / "run"


def move_into(lab, run):
    """Make it as if the run had been this lab's."""
    manifest = run / "manifest.json"
    manifest.write_text(manifest.read_text().replace("/var/tmp/lab", str(lab.home)))
    lab.hosts["rig"]["lab_devices"][0]["size"] = "4MiB"


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    return unpack(f"format-{request.param}", tmp_path)


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def interrupted(request, tmp_path):
    return unpack(f"format-{request.param}-interrupted", tmp_path)


@pytest.fixture
def with_lines(stored, database, monkeypatch):
    """Give the database what was sent to it then, and return the options that name it."""
    with InfluxDBClient(database["url"], database["token"], org="-") as client:
        for line in stored.with_name("lines.txt").read_bytes().splitlines():
            client.write_api(SYNCHRONOUS).write(database["bucket"], record=line)
    monkeypatch.setenv("INFLUX_TOKEN", database["token"])
    return ["--url", database["url"], "--bucket", database["bucket"]]


def ssdlab(*arguments):
    return cli.main(list(map(str, arguments)))


def part_like(now, then):
    """`now`, without the keys that were added since."""
    if isinstance(then, dict):
        return {key: part_like(now[RENAMED.get(key, key)], value) for key, value in then.items()}
    if isinstance(then, list):
        return [part_like(*pair) for pair in zip(now, then, strict=True)]
    return now


def values(run, table):
    """Whole numbers have two spellings."""
    return [{column: cell.removesuffix(".0") for column, cell in row.items()} for row in read_table(run, table)]


def assert_whole(opened, stored):
    tables = [path.stem for path in stored.glob("*.csv")]
    assert len(tables) >= 5
    for table in tables:
        rows = values(stored, table)
        assert rows
        assert part_like(values(opened, table), rows) == rows
    tests = [{key: one[key] for key in one if key not in NOT_KEPT} for one in read_manifest(stored)["tests"]]
    assert part_like(RunFolder(opened).manifest().model_dump(mode="json")["tests"], tests) == tests
    assert cli.main(["report", str(opened)]) == 0
    assert len(chart_sources(opened)) >= len(tests)


def test_a_folder_opens_and_its_journals_give_its_tables(stored):
    opened = shutil.copytree(stored, stored.with_name("opened"))
    assert cli.main(["tables", str(opened)]) == 0
    assert_whole(opened, stored)


def test_a_database_opens(stored, database, with_lines):
    opened = download.download(settings.parse(database, "InfluxDB"), "run", stored.with_name("opened"))
    assert_whole(opened.path, stored)
    assert shown_cautions(opened.path) == shown_cautions(stored)


def shown_cautions(run):
    results = Results.read([RunFolder(run)])
    return [str(trust.marks(test, results.points[test.id])).split(", ") for test in results.manifest.tests]


def test_the_codes_of_cautions_are_found_from_sentences_that_have_none(tmp_path):
    run = unpack("format-1", tmp_path)
    found = shown_cautions(run)
    assert {"shortened method", "file target", "not saturated"} <= set(found[0])
    assert "replay timing" in found[2]
    assert ssdlab("tables", run) == 0
    assert shown_cautions(run) == found


def test_a_run_is_exported_and_checked(stored, capsys):
    assert ssdlab("export", stored, "--format", "csv") == 0
    assert len(list(stored.glob("charts/*.csv"))) >= 4
    assert ssdlab("check", stored) == 0
    assert "Run run: passed" in capsys.readouterr().out


def test_a_table_that_was_cut_is_noticed_with_or_without_the_journals(stored, capsys):
    averages = stored / "averages.csv"
    averages.write_text("".join(averages.read_text().splitlines(keepends=True)[:-1]))
    assert ssdlab("check", stored) == 2
    shutil.rmtree(stored / "raw")
    assert ssdlab("check", stored) == 2
    assert capsys.readouterr().err.count("averages.csv is damaged") == 2


def test_publishing_again_doubles_no_point(stored, database, with_lines):
    def counts():
        return [len(influxdb.query(database, f"SELECT * FROM ssdlab_{name}")) for name in MEASUREMENTS]

    before = counts()
    assert all(before)
    assert ssdlab("publish", stored, *with_lines) == 0
    assert counts() == before
    assert ssdlab("tables", stored) == ssdlab("publish", stored, *with_lines) == 0
    assert counts() == before
    assert_database_equals_tables(database, stored)


@pytest.mark.long
def test_a_run_is_repeated_and_is_the_baseline_of_its_repeat(lab, capsys):
    stored = unpack("format-1", lab.home)
    move_into(lab, stored)
    lab.variables.update(lab_campaign=str(stored), lab_run_id="again")
    played = lab.play()
    assert played.returncode == 0, played.stdout
    again = lab.home / "results/again"

    def loads(run):
        return [[row[key] for key in ("test", "step", "seed", "queue_depth")] for row in read_table(run, "points")]

    assert loads(again) == loads(stored)
    gate = {"metric": "iops", "regression": "99%", "accept": OF_A_SHORT_RUN}
    lab.campaign(*read_manifest(again)["campaign"]["tests"][:1], gates=[gate])
    assert ssdlab("check", again, "--baseline", stored, "--campaign", lab.home / "campaign.yml") == 0
    assert "of the baseline, on 6 results" in capsys.readouterr().out
    assert ssdlab("compare", stored, again, "--all") == 0
    assert "8k-70-30" in capsys.readouterr().out


def test_an_interrupted_run_opens_as_it_is(interrupted, capsys):
    stored = {path: path.read_bytes() for path in interrupted.rglob("*") if path.is_file()}
    assert (ssdlab("report", interrupted), ssdlab("watch", interrupted, "--once")) == (0, 0)
    assert "1/3" in capsys.readouterr().out
    assert ssdlab("check", interrupted) == 2
    assert {path: path.read_bytes() for path in stored} == stored
    before = [row for row in values(interrupted, "intervals") if row["status"] != "running"]
    assert ssdlab("tables", interrupted) == 0
    assert part_like(values(interrupted, "intervals"), before) == before


@pytest.mark.slow
def test_an_interrupted_run_is_resumed(lab, interrupted, database):
    finished = [row for row in values(interrupted, "intervals") if row["status"] != "running"]
    lab.run.parent.mkdir()
    interrupted.rename(lab.run)
    move_into(lab, lab.run)
    lab.variables.update(lab_campaign=str(lab.run), lab_influxdb=database)
    played = lab.play()
    assert played.returncode == 0, played.stdout

    manifest = json.loads((lab.run / "manifest.json").read_text())
    assert [(test["status"], test["attempt"]) for test in manifest["tests"]] == [("ok", 1), ("ok", 2), ("ok", 1)]
    first = [row for row in values(lab.run, "intervals") if row["test"] == manifest["tests"][0]["id"]]
    assert part_like(first, finished) == finished
    collected = read_table(lab.run, "points", test=manifest["tests"][1]["id"], attempt=1)
    assert [row["status"] for row in collected] == ["interrupted"] * 3 + ["skipped"] * 2
    assert not list(lab.home.glob("work/runs/*"))
    assert_database_equals_tables(database, lab.run)
