"""Runs that were stored before a column was added."""

import csv
import subprocess

import pytest
from influxdb_client import InfluxDBClient
from influxdb_client.client.write_api import SYNCHRONOUS

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import download, settings
from ansible_collections.ssd.lab.plugins.plugin_utils.results import recording, store
from ansible_collections.ssd.lab.plugins.plugin_utils.results.columns import TABLES
from ansible_collections.ssd.lab.plugins.plugin_utils.run import migrations
from ansible_collections.ssd.lab.plugins.plugin_utils.run.folder import RunFolder
from support import REPO, read_table


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The stored run of format 1, opened by a version whose tables all begin with one more column."""
    subprocess.run(["tar", "-xf", REPO / "tests/stored/format-1.tar.xz", "-C", tmp_path], check=True)
    for table, types in TABLES.items():
        monkeypatch.setitem(TABLES, table, {"added": float, **types})
    return RunFolder(tmp_path / "run")


@pytest.mark.parametrize("table", migrations.COLUMNS)
def test_a_later_column_is_empty_and_a_lost_one_is_damage(run, table):
    stored = read_table(run.path, table)
    assert sorted(stored[0]) == sorted(migrations.COLUMNS[table])
    expected = [(None, row["test"]) for row in stored]
    assert [(row["added"], row["test"]) for row in store.read(run, table)] == expected

    with run.table(table).open("w", newline="") as stream:
        writer = csv.DictWriter(stream, [column for column in stored[0] if column != "serial"], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(stored)
    with pytest.raises(LabError, match=f"{table}.csv is damaged.*'serial'"):
        list(store.read(run, table))


def test_a_later_column_is_empty_in_a_run_from_influxdb(run, database):
    with InfluxDBClient(database["url"], database["token"], org="-") as client:
        for line in run.path.with_name("lines.txt").read_bytes().splitlines():
            client.write_api(SYNCHRONOUS).write(database["bucket"], record=line)
    opened = download.download(settings.parse(database, "InfluxDB"), "run", run.path.with_name("opened"))
    for table in TABLES:
        assert [row["added"] for row in store.read(opened, table)] == [None] * len(read_table(run.path, table))


def test_an_older_run_goes_on_with_all_its_rows(run, monkeypatch):
    before = {table: [(row["test"], row["time"]) for row in store.read(run, table)] for table in TABLES}
    with monkeypatch.context() as older:
        for table in TABLES:
            older.setitem(TABLES, table, {column: TABLES[table][column] for column in migrations.COLUMNS[table]})
        with run.editing() as manifest:
            *_, ending, going = manifest.tests
            for test in (ending, going):
                test.in_tables, test.left_on = False, ["rig"]
        for table in TABLES:
            run.table(table).unlink()
        recording.rebuild_tables(run)
        recording.note_collected(run, ending.id, "rig", None, rebooted=False)

    recording.note_collected(run, going.id, "rig", None, rebooted=False)
    assert {table: [(row["test"], row["time"]) for row in store.read(run, table)] for table in TABLES} == before
