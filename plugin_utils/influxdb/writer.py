"""Synchronous writes with checked replies. The client's default, batching, drops failures silently."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from influxdb_client.client.influxdb_client import InfluxDBClient
from influxdb_client.rest import ApiException
from influxdb_client.service.write_service import WriteService
from urllib3 import BaseHTTPResponse, Retry
from urllib3.exceptions import HTTPError, MaxRetryError

from ...module_utils.schema.errors import LabError
from . import advice
from .settings import Settings

_LONGEST_PAUSE_S = 60
# How servers that take no empty write say so, after they have checked the token and the bucket.
_NO_POINTS = ("writing requires points", "empty")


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
            said = advice.said(error.body or error.reason, settings)
            raise RefusalError(advice.refusal(settings, "write to", error.status, said), error.status, said) from None
        except (HTTPError, OSError) as error:
            raise unreachable(settings, error) from None
        if status != HTTPStatus.NO_CONTENT:
            raise LabError(f"{settings.title}: the reply, HTTP {status}, is not InfluxDB's; check the URL")


def unreachable(settings: Settings, error: Exception) -> LabError:
    cause = error.reason if isinstance(error, MaxRetryError) else error
    return LabError(f"{settings.title}: it cannot be reached ({advice.said(_cause(cause), settings)})")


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
