"""Bringing a run back from the database, into a folder like its own without raw/."""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from pathlib import Path
from typing import Any

import urllib3

from ...module_utils.lab_error import LabError
from ..planning import names
from ..results import tables
from ..results.columns import TABLES, Row
from ..results.folder import RunFolder
from ..results.manifest import Manifest
from ..results.records import TestRecord
from . import manifests, schema
from .settings import Settings

_EPOCH = datetime.fromtimestamp(0, UTC)
_TIMEOUT_S = 120


def download(settings: Settings, run_id: str, into: Path) -> RunFolder:
    names.check_run_id(run_id)
    reader, run = _Reader(settings), RunFolder.at(into, run_id)
    stored = list(reader.select(manifests.MEASUREMENT, run=run_id))
    if not stored:
        raise LabError(f"{reader.name} has no run {run_id}; a run gets there whole at its end, or by `ssdlab publish`")
    manifest = manifests.parse(stored, f"{reader.name}, run {run_id}")
    whole = {(row["test"], row["attempt"]) for row in reader.select(schema.VERDICTS, run=run_id)}
    tests = [test for test in manifest.tests if test.in_tables]
    for test in (test for test in tests if (test.id, str(test.attempt)) not in whole):
        if test.is_final:
            raise LabError(f"{reader.name} lacks the test {test.id} of the run {run_id}; publish the run again")
        test.in_tables = False
    run.path.mkdir(parents=True, exist_ok=True)
    for table in TABLES:
        with run.table(table).open("w", encoding="utf-8", newline="") as stream:
            tables.write_header(stream, table)
            for test in (test for test in tests if test.in_tables):
                tables.write_rows(stream, table, _rows(reader, manifest, test, table))
    run.save(manifest)
    return run


def _rows(reader: _Reader, manifest: Manifest, test: TestRecord, table: str) -> list[Row]:
    """Names come from the manifest, since a tag does not keep every character."""
    rows: list[Row] = []
    for stored in reader.select(schema.MEASUREMENTS[table], run=manifest.run_id, test=test.id, attempt=test.attempt):
        given = ((name, kind, stored.get(name)) for name, kind in TABLES[table].items())
        typed = {
            name: value if kind is datetime else kind(value) for name, kind, value in given if value not in (None, "")
        }
        rows.append({**typed, **manifest.identity_of(test)})
    seats = {generator.name: seat for seat, generator in enumerate(test.generators, 1)}
    by_step = table != "telemetry"
    return sorted(
        rows,
        key=lambda row: (
            seats.get(str(row.get("generator")), 0),
            row.get("step", 0) if by_step else 0,
            row["time"],
            row.get("bin", 0),
        ),
    )


class _Reader:
    """By InfluxQL, which all versions of the server take."""

    def __init__(self, settings: Settings) -> None:
        self.name = f"InfluxDB at {settings.url}, bucket {settings.bucket!r}"
        self._settings = settings
        self._pool = urllib3.PoolManager(ca_certs=settings.ca_file, timeout=_TIMEOUT_S, retries=2)

    def select(self, measurement: str, **tags: object) -> Iterator[Row]:
        statement = f"SELECT * FROM {measurement} WHERE " + " AND ".join(f'"{name}" = ${name}' for name in tags)
        for line in self._ask(statement, {name: str(value) for name, value in tags.items()}).splitlines():
            for series in self._series(line):
                for values in series["values"]:
                    row = dict(zip(series["columns"], values, strict=True))
                    yield {**row, "time": _EPOCH + timedelta(microseconds=row["time"])}

    def _ask(self, statement: str, parameters: dict[str, str]) -> bytes:
        settings = self._settings
        database, _, policy = settings.bucket.partition("/")
        fields = {"q": statement, "params": json.dumps(parameters), "db": database, "rp": policy}
        headers = {"Authorization": f"Token {settings.token.get_secret_value()}", "Accept": "application/json"}
        try:
            url = f"{settings.url}/query"
            reply = self._pool.request("GET", url, fields={**fields, "epoch": "u", "chunked": "true"}, headers=headers)
        except urllib3.exceptions.HTTPError:
            raise LabError(f"{self.name}: it cannot be reached") from None
        if reply.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise LabError(f"{self.name}: it refused the token")
        if reply.status != HTTPStatus.OK:
            raise LabError(f"{self.name}: it refused a query, with HTTP {reply.status}; check the URL and the bucket")
        return reply.data

    def _series(self, line: bytes) -> list[dict[str, Any]]:
        try:
            (result,) = json.loads(line)["results"]
        except (ValueError, KeyError, TypeError):
            raise LabError(f"{self.name}: the reply is not InfluxDB's; check the URL") from None
        if "error" in result:
            raise LabError(f"{self.name}: {result['error']}")
        return list(result.get("series", []))
