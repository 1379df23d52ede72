"""Writing to the database and asking it for rows, in the way that its version needs, and explaining its refusals."""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cached_property
from http import HTTPStatus
from typing import Any, cast

import urllib3
from influxdb_client.client.influxdb_client import InfluxDBClient
from influxdb_client.rest import ApiException
from influxdb_client.service.write_service import WriteService
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import HTTPError, MaxRetryError

from ...module_utils.schema.errors import LabError
from ..results.columns import COLUMNS, Row
from .settings import NO_ORGANISATION, Settings

_LONGEST_PAUSE_S = 60
# How servers that take no empty write say so, after they have checked the token and the bucket.
_NO_POINTS = ("writing requires points", "empty")

_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
# InfluxDB's times end in 2262.
ALL_TIME = (_EPOCH, datetime(2262, 1, 1, tzinfo=UTC))
# InfluxDB 3 keeps a file for each ten minutes.
_SHORTEST_SPAN = timedelta(minutes=10)

Span = tuple[datetime, datetime]


def reply_text(body: bytes | str | None, settings: Settings) -> str:
    """Return the words of a reply, on one line and without the token."""
    text = body.decode(errors="replace") if isinstance(body, bytes) else body or ""
    try:
        reply = json.loads(text)
        text = str(reply.get("message") or reply["error"])
    except (ValueError, KeyError, AttributeError):
        pass
    token = settings.token.get_secret_value()
    return " ".join((text.replace(token, "<token>") if token else text).split())[:300]


def refusal(settings: Settings, verb: str, status: int, words: str) -> str:
    """Explain a refusal to `verb` the bucket, given its HTTP status and the server's own words."""
    cause = ""
    if status == HTTPStatus.UNAUTHORIZED:
        cause = "it refused the token "
    elif status == HTTPStatus.FORBIDDEN:
        cause = f"the token has no permission to {verb} this bucket "
    elif "organization" in words and settings.org == NO_ORGANISATION:
        cause = "it needs an organisation; give `org` in lab_influxdb, or --org "
    elif "organization" in words:
        cause = f"it has no organisation {settings.org!r} that the token may see "
    elif "not found" in words and any(word in words for word in ("bucket", "database")):
        cause = f"it has no such bucket, or the token may not {verb} it "
    elif status == HTTPStatus.NOT_FOUND:
        cause = "it has no such bucket or organisation, or the URL is wrong "
    return f"{settings.title}: {cause}(HTTP {status}: {words})"


# Synchronous writes with checked replies. The client's default, batching, drops failures silently.


class _Retry(Retry):
    def get_retry_after(self, response: BaseHTTPResponse) -> float | None:
        """Limit the pause that a server asks for.

        A server that asks for an hour's pause must not hold up the next test.
        """
        pause = super().get_retry_after(response)
        return pause and min(pause, _LONGEST_PAUSE_S)


class RefusalError(LabError):
    def __init__(self, message: str, status: int, said: str) -> None:
        super().__init__(message)
        self.status = status
        self.said = said


class Writer:
    def __init__(self, settings: Settings, service: WriteService) -> None:
        self._settings = settings
        self._service = service

    def check(self) -> None:
        """Prove the URL, token and bucket with a write of no points."""
        try:
            self._post(b"")
        except RefusalError as refusal:
            if refusal.status != HTTPStatus.BAD_REQUEST or not any(words in refusal.said for words in _NO_POINTS):
                raise

    def write(self, lines: list[str]) -> None:
        try:
            self._post("\n".join(lines).encode())
        except RefusalError as refusal:
            if refusal.status != HTTPStatus.REQUEST_ENTITY_TOO_LARGE or len(lines) == 1:
                raise
            self.write(lines[: len(lines) // 2])
            self.write(lines[len(lines) // 2 :])

    def _post(self, body: bytes) -> None:
        settings = self._settings
        try:
            _, status, _ = self._service.post_write_with_http_info(
                settings.org, settings.bucket, body, precision="ns", content_type="text/plain; charset=utf-8"
            )
        except ApiException as error:
            said = reply_text(error.body or error.reason, settings)
            raise RefusalError(refusal(settings, "write to", error.status, said), error.status, said) from None
        except (HTTPError, OSError) as error:
            raise unreachable(settings, error) from None
        if status != HTTPStatus.NO_CONTENT:
            raise LabError(f"{settings.title}: the reply, HTTP {status}, is not InfluxDB's; check the URL")


def unreachable(settings: Settings, error: Exception) -> LabError:
    cause = error.reason if isinstance(error, MaxRetryError) else error
    return LabError(f"{settings.title}: it cannot be reached ({reply_text(_cause(cause), settings)})")


@contextmanager
def connect(settings: Settings, *, retries: int = 4, backoff_s: float = 1.0, timeout_s: int = 30) -> Iterator[Writer]:
    policy = _Retry(
        total=retries,
        backoff_factor=backoff_s,
        allowed_methods=None,
        status_forcelist=(HTTPStatus.TOO_MANY_REQUESTS, *range(500, 600)),
        raise_on_status=False,
    )
    token = settings.token.get_secret_value()
    client = InfluxDBClient(
        settings.url, token, org=settings.org, timeout=timeout_s * 1000, retries=policy, ssl_ca_cert=settings.ca_file
    )
    with client:
        yield Writer(settings, WriteService(client.api_client))


def _cause(error: BaseException | None) -> str:
    root = error.__cause__ if error else None
    return root.strerror if isinstance(root, OSError) and root.strerror else str(error)


class QueryRefusedError(LabError):
    """The server answered, but not with rows. A token may be allowed only to write."""


def time_of(row: Row) -> datetime:
    """Return the time of a row that a `Reader` has selected."""
    return cast("datetime", row["time"])


class Reader:
    def __init__(self, settings: Settings, *, retries: int = 2, timeout_s: float = 120) -> None:
        self.name = settings.title
        self._settings, self._timeout_s = settings, timeout_s
        self._pool = urllib3.PoolManager(ca_certs=settings.ca_file, timeout=timeout_s, retries=retries)

    @cached_property
    def _ping(self) -> urllib3.BaseHTTPResponse:
        return self._get("ping", {})

    @property
    def _is_version_3(self) -> bool:
        """Tell version 3 by its ping, which has a body or is refused to the token.

        The versions before answer without a body, and not every build of theirs tells its number. Any other reply is
        from a proxy that passes no pings on.
        """
        return self._ping.status in (HTTPStatus.OK, HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)

    @property
    def replaces_points(self) -> bool:
        """Tell whether the server promises that a line replaces an earlier one with the same tags and time."""
        return not self._is_version_3 and "cloud" not in self._ping.headers.get("X-Influxdb-Build", "").lower()

    @cached_property
    def _needs_flux(self) -> bool:
        """On version 2, InfluxQL reads the token's own organisation, and only Flux can be told another."""
        has_organisation = self._settings.org != NO_ORGANISATION and not self._is_version_3
        return has_organisation and self._get("api/v2/setup", {}).status == HTTPStatus.OK

    def check_bucket(self) -> None:
        """Refuse a database that version 3 lacks, since any write would create it. Core has room for five."""
        try:
            if self._is_version_3:
                list(self.select("ssdlab_verdict", {}, (_EPOCH, _EPOCH)))
        except QueryRefusedError as error:
            if "database not found" in str(error).lower():
                raise LabError(f"{self.name}: it has no such database; create it, or correct the name") from None

    def select(
        self, measurement: str, tags: Mapping[str, object], span: Span = ALL_TIME, columns: Collection[str] = ()
    ) -> Iterator[Row]:
        """Yield the rows that have these tags within a span of time, with all their columns or some."""
        if self._needs_flux:
            yield from self._by_flux(measurement, tags, span, columns)
            return
        try:
            results = self._ask(_statement(measurement, tags, span, columns))
        except QueryRefusedError as error:
            # InfluxDB 3 Core refuses a query whose span has too many files.
            if "file limit" not in str(error) or span[1] - span[0] < _SHORTEST_SPAN:
                raise
            middle = span[0] + (span[1] - span[0]) / 2
            for half in ((span[0], middle), (middle + _MICROSECOND, span[1])):
                yield from self.select(measurement, tags, half, columns)
            return
        for series in (series for result in results for series in result.get("series") or []):
            for values in series.get("values") or []:
                row = dict(zip(series["columns"], values, strict=True))
                row["time"] = _EPOCH + row["time"] * _MICROSECOND
                yield row

    def _get(self, path: str, fields: dict[str, str]) -> urllib3.BaseHTTPResponse:
        settings = self._settings
        headers = {"Authorization": f"Token {settings.token.get_secret_value()}", "Accept": "application/json"}
        try:
            return self._pool.request("GET", f"{settings.url}/{path}", fields=fields, headers=headers)
        except urllib3.exceptions.HTTPError as error:
            raise unreachable(settings, error) from None

    def _ask(self, statement: str) -> list[dict[str, Any]]:
        settings = self._settings
        database, _, policy = (settings.bucket, "", "") if self._is_version_3 else settings.bucket.partition("/")
        fields = {"q": statement, "db": database, **({"rp": policy} if policy else {}), "epoch": "u", "chunked": "true"}
        reply = self._get("query", fields)
        if reply.status != HTTPStatus.OK:
            raise QueryRefusedError(refusal(settings, "read", reply.status, reply_text(reply.data, settings)))
        try:
            results = [result for chunk in _chunks(reply.data.decode()) for result in chunk["results"]]
        except (ValueError, KeyError, TypeError):
            raise LabError(f"{self.name}: the reply is not InfluxDB's; check the URL") from None
        if errors := [result["error"] for result in results if "error" in result]:
            raise QueryRefusedError(refusal(settings, "read", reply.status, reply_text(errors[0], settings)))
        return results

    def _by_flux(
        self, measurement: str, tags: Mapping[str, object], span: Span, columns: Collection[str]
    ) -> Iterator[Row]:
        settings = self._settings
        token, timeout_ms = settings.token.get_secret_value(), int(self._timeout_s * 1000)
        try:
            with InfluxDBClient(settings.url, token, timeout=timeout_ms, ssl_ca_cert=settings.ca_file) as client:
                script = _script(settings.bucket, measurement, tags, span, columns)
                for record in client.query_api().query_stream(script, org=settings.org):
                    yield {**record.values, "time": record["_time"].replace(tzinfo=UTC)}
        except ApiException as error:
            said = reply_text(error.body or error.reason, settings)
            raise QueryRefusedError(refusal(settings, "read", error.status, said)) from None
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise unreachable(settings, error) from None


def _chunks(text: str) -> Iterator[Any]:
    """Yield each JSON object of a reply. Some versions put no line break between them."""
    decoder, position = json.JSONDecoder(), 0
    while position < len(text):
        if text[position].isspace():
            position += 1
        else:
            chunk, position = decoder.raw_decode(text, position)
            yield chunk


def _statement(measurement: str, tags: Mapping[str, object], span: Span, columns: Collection[str]) -> str:
    """Return a query in InfluxQL. Its values are literals, since some versions of 3 ignore parameters."""
    escaped = {name: str(value).replace("\\", "\\\\").replace("'", "\\'") for name, value in tags.items()}
    start, end = ((time - _EPOCH) // _MICROSECOND * 1000 for time in span)
    conditions = [*(f"\"{name}\" = '{value}'" for name, value in escaped.items()), f"time >= {start}", f"time <= {end}"]
    wanted = ", ".join(f'"{name}"' for name in columns) or "*"
    return f"SELECT {wanted} FROM {measurement} WHERE {' AND '.join(conditions)}"


def _script(bucket: str, measurement: str, tags: Mapping[str, object], span: Span, columns: Collection[str]) -> str:
    def literal(value: object) -> str:
        return '"' + str(value).replace("\\", "\\\\").replace('"', '\\"').replace("${", "\\${") + '"'

    conditions = [
        f"r[{literal(name)}] == {literal(value)}" for name, value in {"_measurement": measurement, **tags}.items()
    ]
    if fields := [f"r._field == {literal(name)}" for name in columns if COLUMNS[name].place != "tag"]:
        conditions.append(f"({' or '.join(fields)})")
    return (
        f"from(bucket: {literal(bucket)})"
        f" |> range(start: {span[0].isoformat()}, stop: {(span[1] + _MICROSECOND).isoformat()})"
        f" |> filter(fn: (r) => {' and '.join(conditions)})"
        ' |> pivot(rowKey: ["_time"], columnKey: ["_field"], valueColumn: "_value")'
        ' |> drop(columns: ["_start", "_stop", "_measurement"])'
        " |> group()"
    )
