"""Publishing a million intervals, against influxdb-client with the same lines ready in a file."""

import itertools
import uuid
from datetime import timedelta

from influxdb_client import InfluxDBClient
from influxdb_client.client.write_api import SYNCHRONOUS

import rigs
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import schema
from ansible_collections.ssd.lab.plugins.plugin_utils.results import store
from benchmarks import Figure, fresh, processes, ratio
from rigs import influxdb
from support import brief
from support.bench import Bench
from support.playbooks import TOOLS

COUNT = 1_000_000
BATCH = 5000


def long_run(home, count):
    """A real run, with its first interval repeated a second apart."""
    bench = Bench(fresh(home), rigs.program("fio"))
    bench.run(brief(fill=False))
    run = store.RunFolder(bench.path)
    first = next(store.read(run, "intervals"))
    rows = ({**first, "time": first["time"] - timedelta(seconds=second)} for second in range(count, 0, -1))
    with run.table("intervals").open("w") as stream:
        store.write_header(stream, "intervals")
        store.write_rows(stream, "intervals", rows)
    return run


def into_new_database(server, count, write):
    name = f"db{uuid.uuid4().hex}"
    influxdb.query(server, f"CREATE DATABASE {name}")
    database = {**server, "bucket": f"{name}/autogen"}
    result = write(database)
    assert influxdb.query(database, "SELECT count(iops) FROM ssdlab_interval")[0]["count"] == count
    influxdb.query(server, f"DROP DATABASE {name}")
    return result


def by_ssdlab(server, run, count):
    def write(database):
        options = [f"--{key}={database[key]}" for key in ("url", "org", "bucket")]
        return processes.cost_of([TOOLS / "ssdlab", "publish", run.path, *options], INFLUX_TOKEN=server["token"])

    return into_new_database(server, count, write)


def by_client(server, ready):
    def write(database):
        with (
            InfluxDBClient(server["url"], server["token"], org="-", timeout=60_000) as client,
            ready.open("rb") as lines,
        ):
            while batch := b"".join(itertools.islice(lines, BATCH)):
                client.write_api(SYNCHRONOUS).write(database["bucket"], record=batch)

    return into_new_database(server, COUNT, lambda database: processes.timed(lambda: write(database)))


def measure(home, repeats):
    whole, tenth, ready = long_run(home, COUNT), long_run(home, COUNT // 10), home / "lines"
    with ready.open("w") as stream:
        stream.writelines(schema.row_line("intervals", row) + "\n" for row in store.read(whole, "intervals"))
    pid, server = influxdb.start(home / "influxdb")
    try:
        runs = [
            (by_ssdlab(server, whole, COUNT), by_client(server, ready), by_ssdlab(server, tenth, COUNT // 10))
            for _ in range(repeats)
        ]
    finally:
        rigs.stop(pid, home / "influxdb")
    ours, client, short = zip(*runs, strict=True)
    seconds, holds = [one.seconds for one in ours], ratio([one.seconds for one in ours], client) <= 2
    yield Figure("Publishing a million intervals", "s", seconds, "Ready-made lines", client, "Twice", holds)
    memory, less = ([one.peak_mb for one in costs] for costs in (ours, short))
    yield Figure("Its memory", "MB", memory, "A tenth", less, "Within 20%", ratio(memory, less) <= 1.2)
