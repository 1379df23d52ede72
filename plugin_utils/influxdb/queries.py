"""Asking the database for a run's rows."""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from typing import Any

import urllib3

from ...module_utils.schema.errors import LabError
from ..tables.columns import Row
from .settings import Settings

_EPOCH = datetime.fromtimestamp(0, UTC)


class QueryRefusedError(LabError):
    """The server answered, but not with rows. A token may be allowed only to write."""


class Reader:
    """Ask for rows in InfluxQL, which all versions of the server take."""

    def __init__(self, settings: Settings, *, retries: int = 2, timeout_s: float = 120) -> None:
        self.name = f"InfluxDB at {settings.url}, bucket {settings.bucket!r}"
        self._settings = settings
        self._pool = urllib3.PoolManager(ca_certs=settings.ca_file, timeout=timeout_s, retries=retries)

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
            raise QueryRefusedError(f"{self.name}: it refused the token")
        if reply.status != HTTPStatus.OK:
            raise QueryRefusedError(
                f"{self.name}: it refused a query, with HTTP {reply.status}; check the URL and the bucket"
            )
        return reply.data

    def _series(self, line: bytes) -> list[dict[str, Any]]:
        try:
            (result,) = json.loads(line)["results"]
        except (ValueError, KeyError, TypeError):
            raise LabError(f"{self.name}: the reply is not InfluxDB's; check the URL") from None
        if "error" in result:
            raise QueryRefusedError(f"{self.name}: {result['error']}")
        return list(result.get("series", []))
