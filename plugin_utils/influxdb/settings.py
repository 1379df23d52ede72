"""The inventory variables `lab_influxdb` and `lab_tags`, which are the user's own labels for a run."""

from __future__ import annotations

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr

from ..results.columns import COLUMNS
from ..run.manifest import Destination
from ..validation.models import Name, WithSecret, validate

NO_ORGANISATION = "-"

_MOST = 20
# The tags and fields of the history that are no columns, and the names that Flux gives to columns of its own.
_TAKEN = {*COLUMNS, "campaign", "gate", "number", "passed", "checked", "failures", "kernel", "driver_version"}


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


_TAKEN |= {"result", "table", "run_verdict"}


def _key(name: str) -> str:
    if name.lower() in _TAKEN or name.startswith("_"):
        raise ValueError(
            f"ssdlab or InfluxDB uses the name {name!r} itself; choose another, such as my_{name.strip('_')}"
        )
    return name


def _flag_as_text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool) else value


Tags = Annotated[
    dict[Annotated[Name, AfterValidator(_key)], Annotated[Name, BeforeValidator(_flag_as_text)]],
    Field(max_length=_MOST),
]


def parse_tags(value: object, host: str) -> dict[str, str]:
    found: dict[str, str] = validate(Tags, value, f"host {host}", "lab_tags")
    return found
