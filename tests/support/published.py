"""Comparing InfluxDB with the tables."""

from datetime import UTC, datetime, timedelta

from rigs import influxdb
from support import read_manifest, read_table

_TOLD_BY = ("test", "attempt", "step", "generator", "job")


def assert_database_equals_tables(settings, run):
    manifest = read_manifest(run)
    selection = f"WHERE run = '{manifest['run_id']}'"
    for table in ("points", "intervals", "averages"):
        measurement = f"ssdlab_{table.removesuffix('s')}"
        rows = read_table(run, table)
        stored = influxdb.query(settings, f"SELECT * FROM {measurement} {selection}")
        by_key = {(*(row.get(tag) or "" for tag in _TOLD_BY), row["time"]): row for row in stored}
        assert len(stored) == len(by_key) == len(rows) > 0
        for row in rows:
            since_epoch = datetime.fromisoformat(row.pop("time")) - datetime.fromtimestamp(0, UTC)
            found = by_key[*(row[tag] for tag in _TOLD_BY), since_epoch // timedelta(microseconds=1)]
            assert {key for key, value in found.items() if value is not None} <= {*row, "time", "is_total"}
            assert found["is_total"] == ({row["generator"], row["job"]} <= {"", "total"})
            for column, cell in row.items():
                assert _same(cell, found.get(column)), (table, column, cell, found.get(column))
    for table, measurement in (("telemetry", "ssdlab_telemetry"), ("histograms", "ssdlab_histogram")):
        assert len(influxdb.query(settings, f"SELECT * FROM {measurement} {selection}")) == len(read_table(run, table))
    verdicts = influxdb.query(settings, f"SELECT * FROM ssdlab_verdict {selection}")
    assert sorted(
        (row["test"], row["attempt"], row["status"], row["superseded"], row.get("steady")) for row in verdicts
    ) == sorted(
        (
            test["id"],
            str(test["attempt"]),
            test["status"],
            test["superseded"],
            test["verdict"] and test["verdict"]["steady"],
        )
        for test in (*manifest["tests"], *manifest["earlier_attempts"])
    )


def _same(cell, value):
    if isinstance(value, bool):
        return cell == str(value).lower()
    if isinstance(value, int | float):
        return float(cell) == value
    return cell.removeprefix("'") == (value or "")
