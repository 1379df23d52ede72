"""What each format version stored still opens. An archive in tests/stored is never changed; a new format adds one.

It has the folder of a short review of a file, `run`, and the lines that were sent to InfluxDB, `lines.txt`.
"""

import shutil
import subprocess

import pytest
from influxdb_client import InfluxDBClient
from influxdb_client.client.write_api import SYNCHRONOUS

from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import reader, settings
from ansible_collections.ssd.lab.plugins.plugin_utils.runs.folder import RunFolder
from ansible_collections.ssd.lab.plugins.plugin_utils.runs.manifest import FORMAT_VERSION
from support import REPO, chart_sources, read_manifest, read_table


@pytest.fixture(params=range(1, FORMAT_VERSION + 1))
def stored(request, tmp_path):
    subprocess.run(["tar", "-xf", REPO / f"tests/stored/format-{request.param}.tar.xz", "-C", tmp_path], check=True)
    return tmp_path / "run"


def part_like(now, then):
    """`now`, without the keys that were added since."""
    if isinstance(then, dict):
        return {key: part_like(now[key], value) for key, value in then.items()}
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
    tests = read_manifest(stored)["tests"]
    assert part_like(RunFolder(opened).manifest().model_dump(mode="json")["tests"], tests) == tests
    assert cli.main(["report", str(opened)]) == 0
    assert len(chart_sources(opened)) >= len(tests)


def test_a_folder_opens_and_its_journals_give_its_tables(stored):
    opened = shutil.copytree(stored, stored.with_name("opened"))
    assert cli.main(["tables", str(opened)]) == 0
    assert_whole(opened, stored)


def test_a_database_opens(stored, database):
    with InfluxDBClient(database["url"], database["token"], org="-") as client:
        for line in stored.with_name("lines.txt").read_bytes().splitlines():
            client.write_api(SYNCHRONOUS).write(database["bucket"], record=line)
    opened = reader.download(settings.parse(database, "InfluxDB"), "run", stored.with_name("opened"))
    assert_whole(opened.path, stored)
