"""History, queries and dashboards on InfluxDB 1.8 and 2.7, and on a stand-in for 3."""

import json
import re
import runpy
import time

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import live, publish, settings
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb.live import Outage
from ansible_collections.ssd.lab.plugins.plugin_utils.report import verdict
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording, store
from rigs import free_port, influxdb, influxdb3
from support import REPO, grafana, read_table
from support.constructed import NIGHTLY, Drive, construct, night
from support.nights import copy, template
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
        gates = [{"name": "fast", "metric": "iops", "min": "95k", "accept": "unwritten_reads"}]
        runs.append(construct(home, drive, test=NIGHTLY, run_id=f"night-{day}", began=began, tags=TAGS, gates=gates))
        verdict.judge(runs[-1])
    return runs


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


def publish_with_a_live_interval(runs, database, ssdlab, options):
    for run in runs:
        assert ssdlab("publish", run.path, *options(database))[0] == 0
    rows = [{**row, "temperature_c": 50.0, "drive_writes": 0.5} for row in store.read(runs[-1], "intervals")]
    last = [row for row in rows if row["time"] == rows[-1]["time"]]
    live.send(settings.parse(database, "test"), Outage(runs[-1], pytest.fail), last)


def assert_every_panel_has_its_data(database):
    picks = {"run": "night-5", "load": LOAD}
    for rule in grafana.RULES:
        found = {}
        for name in (path.stem for path in REPO.glob("dashboards/*.json")):
            board = grafana.Dashboard(name.removeprefix("ssdlab-"), database, rule, **picks)
            found |= {f"{name}: {title}": board.rows(title) for title in board.panels}
            found |= {f"{name}: ${key}": [{"value": one} for one in own] for key, own in board.options.items()}
        assert set(found) == set(PANELS)
        for name, (column, expected) in PANELS.items():
            values = rounded(row[column] for row in found[name])
            # An hour's mean of noisy intervals can be cut anywhere.
            if name in ("ssdlab-run: Throughput", "ssdlab-run: Maximum latency") and values:
                assert list(values) == pytest.approx([*expected] * len(values), rel=0.02), (rule, name)
            else:
                assert values == expected, (rule, name)


def manual_for(database):
    text = (REPO / "docs/influxdb.md").read_text().replace("my-run", "night-5").replace("'nightly'", "'campaign'")
    return text.replace('"nightly"', '"campaign"').replace('"ssdlab")', f'"{database["bucket"].split("/")[0]}")')


def assert_every_statement_of_the_manual_has_its_data(database):
    statements = re.findall(r"^SELECT .*?;", manual_for(database), re.M | re.S)
    for statement, (column, expected) in zip(statements, STATEMENTS, strict=True):
        assert rounded(row[column] for row in influxdb.query(database, statement)) == expected, statement


def test_the_history_the_manuals_queries_and_every_panel(tmp_path, either_influxdb, ssdlab, options):
    database, runs = either_influxdb, nights(tmp_path)
    publish_with_a_live_interval(runs, database, ssdlab, options)
    before = influxdb.query(database, "SELECT * FROM /ssdlab/")
    assert ssdlab("publish", "latest", *options(database))[0] == 0
    assert influxdb.query(database, "SELECT * FROM /ssdlab/") == before
    assert_every_panel_has_its_data(database)
    assert_every_statement_of_the_manual_has_its_data(database)
    scripts = re.findall(r"^from\(bucket.*?(?=\n\n|\n```)", manual_for(database), re.M | re.S)
    for script, expected in zip(scripts, SCRIPTS, strict=True):
        assert rounded(float(row["_value"]) for row in influxdb.flux(database, script)) == expected, script
    assert_database_equals_tables(database, runs[-1].path)
    results = influxdb.query(database, "SELECT * FROM ssdlab_result")
    assert (len(results), {(row["model"], row["rig room"]) for row in results}) == (12, {(MODEL, TAGS["rig room"])})
    assert len(influxdb.query(database, "SHOW SERIES FROM ssdlab_result")) == 4
    assert_trend_and_report_are_those_of_the_folders(ssdlab, options(database), tmp_path)


@pytest.mark.parametrize("check", [assert_every_statement_of_the_manual_has_its_data, assert_every_panel_has_its_data])
def test_on_version_3_queries_need_no_tag_that_the_rows_lack(tmp_path, database, ssdlab, options, check):
    with influxdb3.served(database, name="ssdlab") as server:
        publish_with_a_live_interval(nights(tmp_path), server.settings, ssdlab, options)
        for condition in ("job =~ /^$/", "job !~ /./", "job = ''"):
            statement = f"SELECT iops FROM ssdlab_average WHERE {condition}"
            assert [len(influxdb.query(one, statement)) for one in (database, server.settings)] == [12, 0]
        check(server.settings)


def test_a_variable_selects_exactly_its_values_however_awkward(tmp_path, either_influxdb, ssdlab, options):
    """Each awkward name has a twin that it would match too, if it were taken for a regular expression."""
    levels = {"980 (PRO) [1\\/2] 'a' \"b\"": 10_000, "1.9+": 20_000, "1x99": 30_000, MODEL: 40_000}
    drives = [Drive(f"d{at}", model=model, level=lambda _, at=at: at) for model, at in levels.items()]
    campaign, workload = "2024/q1 (Bob's) [x]", "7/3 (it's) a+b"
    own = [{"name": workload, "read_pct": 0, "block_size": "4k"}]
    common = {"test": {**NIGHTLY, "workloads": [workload], "threads": 16, "queue_depths": 16}, "workloads": own}
    common |= {"began": time.time() - 3600, "gates": [{"name": "fast", "metric": "iops", "min": "5k"}]}
    twin = Drive("twin", model="1.9+", level=lambda _: 1000)
    for run_id, name, members in (("1.0", campaign, drives), ("1x0", "2024/q1 Bob's x", [twin])):
        verdict.judge(run := construct(tmp_path, *members, run_id=run_id, name=name, **common))
        assert ssdlab("publish", run.path, *options(either_influxdb))[0] == 0
    models = list(levels)
    for rule in grafana.RULES:
        for picked in (grafana.ALL, models[:2], *models, *([one] for one in models)):
            board = grafana.Dashboard("history", either_influxdb, rule, campaign=campaign, model=picked)
            assert (board.options["workload"], board.options["load"]) == ([workload], [LOAD])
            shown = models if picked == grafana.ALL else [picked] if isinstance(picked, str) else picked
            assert [title for title in board.panels if not board.rows(title)] == []
            assert {row["model"]: row["median"] for row in board.rows("Throughput")} == {
                model: levels[model] for model in shown
            }, (rule, picked)
            assert [row["passed"] for row in board.rows("Gates")] == [True]
        results = grafana.Dashboard("run", either_influxdb, rule, run="1.0").rows("Results")
        assert sorted(row["iops"] for row in results) == list(levels.values())


@pytest.mark.parametrize("version", ["1.8", "3"])
def test_the_panels_count_a_step_of_several_jobs_once(tmp_path, database, ssdlab, options, version):
    jobs = [{"name": name, "read_pct": 0, "block_size": "4k"} for name in ("first", "second")]
    test = {"method": "matrix", "precondition": False, "workloads": ["pair"], "threads": 8, "queue_depths": 16}
    run = construct(tmp_path, Drive(), test=test, workloads=[{"name": "pair", "jobs": jobs}], began=time.time() - 3600)
    assert [float(row["iops"]) for row in read_table(run.path, "averages")] == [100_000, 50_000, 50_000]
    with influxdb3.served(database, name="ssdlab") as server:
        asked = server.settings if version == "3" else database
        publish_with_a_live_interval([run], asked, ssdlab, options)
        finished, running = (grafana.Dashboard(name, asked, "11 on") for name in ("run", "running"))
        assert [row["iops"] for row in finished.rows("Results")] == [100_000]
        assert {row["mean"] for board in (finished, running) for row in board.rows("Throughput")} == {100_000}


def test_the_panels_find_rows_that_were_published_without_is_total(database):
    began = time.time_ns() - 3600 * 10**9
    rows = {"step=1": 7, "step=2,job=total": 8, "step=2,job=reader": 3, "step=3,generator=local-1": 4}
    lines = [f'ssdlab_average,run=old,{tags} iops={iops},status="ok" {began}' for tags, iops in rows.items()]
    lines.append(f'ssdlab_verdict,run=old status="ok" {began}')
    influxdb.send(database, f"api/v2/write?bucket={database['bucket']}", "\n".join(lines).encode())
    assert sorted(row["iops"] for row in grafana.Dashboard("run", database, "11 on").rows("Results")) == [7, 8]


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


def test_a_rolling_baseline_and_an_acceptance_need_no_folder(tmp_path, either_influxdb, ssdlab, options):
    gates = [{"metric": ["iops", "temperature_c"], "regression": "3%"}]
    original, words = template(tmp_path / "original", Drive(), gates=gates), options(either_influxdb)
    for day, iops in enumerate((200, 200, 100)):
        run = copy(original, tmp_path / str(day), day, iops, judged=False)
        assert ssdlab("publish", run.path, *words)[0] == 0
    assert run.manifest().gates[0].counts == {"failed": 1, "passed": 1}
    assert ssdlab("check", "night-2", *words)[0] == 1
    later = copy(original, tmp_path / "3", 3, 100, judged=False)
    assert ssdlab("check", later.path, *words)[0] == 1
    assert ssdlab("accept", "latest", *words)[1].startswith("Rolling baselines now begin with night-2.")
    status, printed = ssdlab("check", later.path, "--baseline", "last-5", *words)
    assert (status, "accepted night-2 as the new level" in printed) == (0, True), printed
    away = options({**either_influxdb, "url": f"http://127.0.0.1:{free_port()}"})
    status, printed = ssdlab("check", later.path, "--baseline", "last-5", *away)
    assert (status, "The history in the database cannot be read: InfluxDB at" in printed) == (1, True), printed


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
                recording.renew_tests(run, manifest, [manifest.tests[0].id])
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
        settings.parse_tags(given, "rig")
