"""History, queries and dashboards on InfluxDB 1.8 and 2.7, and on a stand-in for 3."""

import json
import re
import runpy
import time

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import live, publish, settings, tags
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb.outage import Outage
from ansible_collections.ssd.lab.plugins.plugin_utils.recording import attempts
from ansible_collections.ssd.lab.plugins.plugin_utils.report import build
from ansible_collections.ssd.lab.plugins.plugin_utils.tables import csv_files
from rigs import influxdb, influxdb3
from support import REPO, read_table
from support.constructed import NIGHTLY, Drive, construct, night
from support.published import assert_database_equals_tables

MODEL = 'Model, "A"=1/\\ é'
TAGS = {"rig room": "a,b c='d' ${x}"}
LOAD = "16T/16Q write"


@pytest.fixture
def options(monkeypatch):
    def of(database):
        monkeypatch.setenv("INFLUX_TOKEN", database["token"])
        return [word for key in ("url", "org", "bucket") if key in database for word in (f"--{key}", database[key])]

    return of


def nights(home):
    """Six nights, an hour before this time of day. The last three have another firmware, which is slower."""
    runs = []
    for day in range(6):
        level, firmware = (90_000, "2.0") if day >= 3 else (100_000, "1.0")
        drive = Drive(model=MODEL, firmware=firmware, level=lambda _, iops=level + day: iops)
        drive.sample = lambda _: {"temperature_c": 50, "host_cpu_pct": 10}
        began = time.time() - 3600 - (5 - day) * 86_400
        gates = [{"name": "fast", "metric": "iops", "min": "95k"}]
        runs.append(construct(home, drive, test=NIGHTLY, run_id=f"night-{day}", began=began, tags=TAGS, gates=gates))
        build.judge(runs[-1])
    return runs


def panels():
    boards = {path.stem: json.loads(path.read_text()) for path in REPO.glob("dashboards/*.json")}
    for name, board in boards.items():
        yield from ((f"{name}: {panel['title']}", panel["targets"][0]["query"]) for panel in board["panels"])
        yield from ((f"{name}: ${one['name']}", one["query"]) for one in board["templating"]["list"][1:])


def as_grafana_sends_it(query):
    chosen = {"campaign": "campaign", "model": MODEL, "workload": "4k", "load": LOAD}
    for name, value in chosen.items():
        query = query.replace(f"${name}", re.sub(r"[\\^$*+?.()|[\]{}/]", r"\\\g<0>", value))
    return query.replace("$run", "night-5").replace("$timeFilter", "time >= now() - 7d").replace("$__interval", "1h")


# For each panel, the column to look at, and the values that it must have, to three digits.
RATE = {90_000}
PANELS = {
    "ssdlab-running: Throughput": ("mean", RATE),
    "ssdlab-running: Bandwidth": ("mean", {369e6}),
    "ssdlab-running: Average latency": ("mean", {2840}),
    "ssdlab-running: Maximum latency": ("max", {28_400}),
    "ssdlab-running: Temperature": ("max", {50}),
    "ssdlab-running: Capacities written": ("max", {0.5}),
    "ssdlab-running: Tests that are over": ("status", {"ok"}),
    "ssdlab-running: $run": ("value", {"night-5"}),
    "ssdlab-run: Gates": ("status", {"failed"}),
    "ssdlab-run: Tests": ("test", {"rig1/01-drive-stock-4k"}),
    "ssdlab-run: Results": ("read_pct", {"0", "100"}),
    "ssdlab-run: Throughput": ("mean", RATE),
    "ssdlab-run: Maximum latency": ("max", {28_400}),
    "ssdlab-run: Temperature": ("max", {50}),
    "ssdlab-run: CPU of the host": ("max", {10}),
    "ssdlab-run: $run": ("value", {f"night-{day}" for day in range(6)}),
    "ssdlab-history: Throughput": ("median", {90_000, 100_000}),
    "ssdlab-history: Bandwidth": ("median", {369e6, 410e6}),
    "ssdlab-history: Average latency": ("median", {2840, 2560}),
    "ssdlab-history: 99% latency": ("median", {7110, 6400}),
    "ssdlab-history: By model and firmware": ("firmware", {"1.0", "2.0"}),
    "ssdlab-history: Gates": ("passed", {True, False}),
    "ssdlab-history: $campaign": ("value", {"campaign"}),
    "ssdlab-history: $model": ("value", {MODEL}),
    "ssdlab-history: $workload": ("value", {"4k"}),
    "ssdlab-history: $load": ("value", {LOAD, "16T/16Q read"}),
}
# The same for the manual's queries, in their order.
STATEMENTS = [
    ("median", {7110, 6400}),
    ("run", {"night-3", "night-4", "night-5"}),
    ("mean", RATE),
    ("iops", RATE),
    ("max", {50}),
]
SCRIPTS = [{7110, 6400}, RATE, RATE, {50, 10}]


def rounded(values):
    return {float(f"{one:.3g}") if type(one) in (int, float) else one for one in values if one is not None}


def test_the_history_the_manuals_queries_and_every_panel(tmp_path, either_influxdb, ssdlab, options):
    database, runs = either_influxdb, nights(tmp_path)
    for run in runs:
        assert ssdlab("publish", run.path, *options(database))[0] == 0
    rows = [{**row, "temperature_c": 50.0, "drive_writes": 0.5} for row in csv_files.read(runs[-1], "intervals")]
    live.send(settings.parse(database, "test"), Outage(runs[-1], pytest.fail), rows[-1:])
    before = influxdb.query(database, "SELECT * FROM /ssdlab/")
    assert ssdlab("publish", "latest", *options(database))[0] == 0
    assert influxdb.query(database, "SELECT * FROM /ssdlab/") == before
    assert_database_equals_tables(database, runs[-1].path)
    results = influxdb.query(database, "SELECT * FROM ssdlab_result")
    assert (len(results), {(row["model"], row["rig room"]) for row in results}) == (12, {(MODEL, TAGS["rig room"])})
    assert len(influxdb.query(database, "SHOW SERIES FROM ssdlab_result")) == 4

    assert set(dict(panels())) == set(PANELS)
    for name, query in panels():
        column, expected = PANELS[name]
        found = rounded(row[column] for row in influxdb.query(database, as_grafana_sends_it(query)))
        # An hour's mean of noisy intervals can be cut anywhere.
        is_mean = name == "ssdlab-run: Throughput" or name == "ssdlab-run: Maximum latency"
        assert found == expected or (is_mean and found and all(abs(one / min(expected) - 1) < 0.02 for one in found)), (
            name
        )
    manual = (REPO / "docs/influxdb.md").read_text().replace("my-run", "night-5").replace("'nightly'", "'campaign'")
    manual = manual.replace('"nightly"', '"campaign"').replace('"ssdlab")', f'"{database["bucket"].split("/")[0]}")')
    for statement, (column, expected) in zip(re.findall(r"^SELECT .*?;", manual, re.M | re.S), STATEMENTS, strict=True):
        assert rounded(row[column] for row in influxdb.query(database, statement)) == expected, statement
    for script, expected in zip(
        re.findall(r"^from\(bucket.*?(?=\n\n|\n```)", manual, re.M | re.S), SCRIPTS, strict=True
    ):
        assert rounded(float(row["_value"]) for row in influxdb.flux(database, script)) == expected, script

    assert_trend_and_report_are_those_of_the_folders(ssdlab, options(database), tmp_path)


def assert_trend_and_report_are_those_of_the_folders(ssdlab, options, home):
    assert (
        ssdlab("trend", "--json", "folders.json")[0] == ssdlab("report", "night-5", "--output", "folder.html")[0] == 0
    )
    (home / "results").rename(home / "elsewhere")
    assert ssdlab("trend", "--json", "database.json", *options)[0] == ssdlab("report", "latest", *options)[0] == 0
    changes = json.loads((home / "database.json").read_text())
    assert changes == json.loads((home / "folders.json").read_text())
    assert [(one["run"], round(one["change"], 2)) for one in changes if one["metric"] == "iops"] == [
        ("night-3", -0.1)
    ] * 2
    assert (home / "report.html").read_text().splitlines() == (home / "folder.html").read_text().splitlines()


def test_the_dashboards_are_what_the_sdk_builds(ssdlab, tmp_path):
    assert ssdlab("dashboards")[0] == 0
    built = runpy.run_path(str(REPO / "scripts/make_dashboards.py"))["texts"]()
    assert {path.name: path.read_text() for path in tmp_path.glob("dashboards/*")} == built, "run that script"


@pytest.mark.long
def test_version_2_reads_the_organisation_that_is_named_and_explains_a_refusal(tmp_path, bucket, ssdlab, options):
    other = influxdb.api(bucket, "orgs", name=f"other {bucket['bucket']}")
    made = influxdb.api(bucket, "buckets", name=bucket["bucket"], orgID=other["id"])
    theirs, run = {**bucket, "org": other["name"]}, night(tmp_path, 0, Drive())
    assert ssdlab("publish", run.path, *options(theirs))[0] == 0
    run.path.rename(tmp_path / "elsewhere")
    assert ssdlab("report", "night-0", *options(theirs))[0] == 0
    assert "has no run night-0" in ssdlab("report", "night-0", *options(bucket))[1]
    reading = [{"action": "read", "resource": {"type": "buckets", "id": made["id"], "orgID": other["id"]}}]
    token = influxdb.api(bucket, "authorizations", orgID=other["id"], permissions=reading)["token"]
    for change, words in [
        ({"token": token}, "the token has no permission to write to this bucket"),
        ({"org": "absent"}, "it has no organisation 'absent'"),
        ({"org": "-"}, "it needs an organisation"),
        ({"bucket": "absent"}, "it has no such bucket"),
    ]:
        assert words in ssdlab("publish", "elsewhere", *options({**theirs, **change}))[1]


def test_version_3_is_read_within_its_limit_on_files(tmp_path, database, ssdlab, options):
    with influxdb3.served(database, file_limit=2) as server:
        for run in nights(tmp_path):
            assert ssdlab("publish", run.path, *options(server.settings))[0] == 0
        assert_trend_and_report_are_those_of_the_folders(ssdlab, options(server.settings), tmp_path)


def test_on_version_3_no_point_is_replaced_and_no_database_is_created(tmp_path, database, ssdlab, options):
    run = night(tmp_path, 0, Drive(), Drive("other"))
    with run.editing() as manifest:
        manifest.tests[0].status = "failed"
    with influxdb3.served(database) as server:
        mistyped = {**server.settings, "bucket": "sdlab"}
        with pytest.raises(LabError, match="it has no such database"):
            publish.check(settings.parse(mistyped, "test"), run.manifest(), retries=0)
        assert ssdlab("publish", run.path, *options(mistyped))[0] == 1
        assert server.databases == {"ssdlab/autogen"}
        for _ in range(2):
            assert ssdlab("publish", run.path, *options(server.settings))[0] == 0
            assert ssdlab("report", "night-0", *options(server.settings))[0] == ssdlab("report", run.path)[0] == 0
            assert (tmp_path / "report.html").read_text() == (run.path / "report.html").read_text()
            with run.editing() as manifest:
                manifest.hand_to("elsewhere 1 2")
                attempts.renew(run, manifest, [manifest.tests[0].id])
        assert len(read_table(run.path, "averages", status="interrupted")) == 2
        assert server.changed == []
    assert {row["device"] for row in influxdb.query(database, "SELECT * FROM ssdlab_average WHERE status = 'ok'")} == {
        "other"
    }


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"Firmware": "x"}, "uses the name 'Firmware' itself"),
        ({"time": "x"}, "uses the name 'time' itself"),
        ({"_field": "x"}, "such as my_field"),
        ({"build": 1.10}, "put it in quotes"),
        ({"build": "a\nb"}, "one line"),
        (["build"], "must be a mapping"),
    ],
)
def test_a_tag_that_cannot_be_kept_is_refused(given, words):
    with pytest.raises(LabError, match=words):
        tags.parse(given, "rig")
