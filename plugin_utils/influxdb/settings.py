"""The inventory variable `lab_influxdb`."""

from __future__ import annotations

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, SecretStr

from ..runs.manifest import Destination
from ..validation.credentials import WithSecret
from ..validation.models import Name

NO_ORGANISATION = "-"


def _url(value: str) -> str:
    parts = urlsplit(value.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must look like http://localhost:8086")
    if "@" in parts.netloc or parts.query:
        raise ValueError("must hold no password or query, since it is stored with the results; use `token`")
    return parts.geturl().rstrip("/")


def _token(value: SecretStr) -> SecretStr:
    token = value.get_secret_value().strip()
    # An HTTP library would quote the whole header in its complaint.
    if not (token.isascii() and token.isprintable()):
        raise ValueError("must be one line of ASCII")
    return SecretStr(token)


class Settings(WithSecret):
    SECRET = "token"
    # InfluxDB's own command line reads it too.
    VARIABLE = "INFLUX_TOKEN"

    url: Annotated[str, AfterValidator(_url)]
    org: Name = NO_ORGANISATION
    bucket: Name
    token: Annotated[SecretStr, AfterValidator(_token)] = SecretStr("")
    ca_file: str | None = None
    required: bool = True

    @property
    def title(self) -> str:
        return f"InfluxDB at {self.url}, bucket {self.bucket!r}"

    def destination(self) -> Destination:
        return Destination(url=self.url, org=self.org, bucket=self.bucket)


def parse(value: object, source: str, root: str = "lab_influxdb") -> Settings:
    return Settings.parse(value, source, root)
