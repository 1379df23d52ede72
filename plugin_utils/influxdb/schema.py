"""Rows as lines of InfluxDB's protocol. docs/influxdb.md describes the schema."""

from __future__ import annotations

from datetime import datetime

from influxdb_client.client.write.point import Point

from ..results.columns import IDENTITY, TABLES, TAGS, Row
from ..results.manifest import Manifest, TestRecord
from . import manifests

MEASUREMENTS = {
    "points": "ssdlab_point",
    "intervals": "ssdlab_interval",
    "averages": "ssdlab_average",
    "telemetry": "ssdlab_telemetry",
    "histograms": "ssdlab_histogram",
}
LIVE = "ssdlab_live"
VERDICTS = "ssdlab_verdict"
VERDICT_FIELDS: dict[str, type] = {
    **dict.fromkeys(("status", "reason", "warnings", "departures", "rule", "erase_method"), str),
    **dict.fromkeys(("shortened", "steady", "saturated", "purge", "superseded"), bool),
    **dict.fromkeys(("window_start", "window_end", "capacity_bytes", "format_version"), int),
    **dict.fromkeys(("average", "range_excursion", "slope_excursion", "drive_writes"), float),
}
_TAGS = frozenset((*TAGS, "part"))
# Written even when empty: a test that is collected again must be able to take back its earlier words.
_ALWAYS_WRITTEN = ("notes", "reason", "warnings")


def row_line(table: str, row: Row) -> str:
    return _line(MEASUREMENTS[table], row, TABLES[table])


def live_line(row: Row) -> str:
    return _line(LIVE, row, {**TABLES["intervals"], "temperature_c": float})


def manifest_lines(manifest: Manifest) -> list[str]:
    types = {"run": str, "part": int, "parts": int, "text": str}
    return [_line(manifests.MEASUREMENT, row, types) for row in manifests.rows(manifest)]


def verdict_line(manifest: Manifest, test: TestRecord) -> str:
    row: Row = {
        **manifest.identity_of(test),
        **(vars(test.verdict) if test.verdict else {}),
        "time": test.started or manifest.created,
        "status": test.status,
        "superseded": test.superseded,
        "reason": test.reason,
        "warnings": " ".join(test.warnings),
        "departures": " ".join(test.departures) or None,
        "saturated": test.saturated,
        "drive_writes": test.saturation.drive_writes if test.saturation else None,
        "shortened": test.shortened,
        "erase_method": test.erase.method if test.erase else None,
        "purge": test.erase.purge if test.erase else None,
        "capacity_bytes": test.layout.capacity,
        "format_version": manifest.format_version,
    }
    return _line(VERDICTS, row, {**IDENTITY, **VERDICT_FIELDS})


def _line(measurement: str, row: Row, types: dict[str, type]) -> str:
    point = Point(measurement).time(row["time"])
    for column, kind in types.items():
        value = row.get(column)
        if column in _ALWAYS_WRITTEN:
            point.field(column, " ".join(str(value or "").splitlines()))
        elif value is not None and column in _TAGS:
            point.tag(column, value)
        elif value is not None and kind is not datetime:
            # The first value written fixes a field's type for good.
            point.field(column, kind(value))
    return str(point.to_line_protocol())
