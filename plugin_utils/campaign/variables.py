"""ssdlab's variables beside `lab_devices`: misspelt names, fio, firmware, shares and the tools for Windows.

A name that is almost ssdlab's is refused, because Ansible would ignore it, and the default would apply in silence.
"""

from __future__ import annotations

import difflib
import re
import shutil
import urllib.request
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from ...module_utils.schema.devices import Entry
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.volumes import SMB_PORT, Share
from ..fio.workloads import TOTAL
from ..validation.models import (
    Name,
    Schema,
    Some,
    Text,
    Whole,
    WithSecret,
    is_one_line,
    refuse_repeats,
    unknown,
    validate,
)
from ..validation.sources import SourceItem, matching

_PREFIX = "lab"
_LEAST_LIKENESS = 0.8
VARIABLES = (
    "lab_allow_reboot",
    "lab_baseline",
    "lab_campaign",
    "lab_cpu_governor",
    "lab_devices",
    "lab_erase_again",
    "lab_fio",
    "lab_firmware",
    "lab_format",
    "lab_influxdb",
    "lab_install_tools",
    "lab_io_scheduler",
    "lab_power_plan",
    "lab_power_switch",
    "lab_prepare",
    "lab_reboot_timeout_s",
    "lab_reconnect_s",
    "lab_restarts",
    "lab_restore",
    "lab_results_dir",
    "lab_rivals",
    "lab_run_id",
    "lab_share",
    "lab_slices",
    "lab_tags",
    "lab_update_firmware",
    "lab_windows_fio",
    "lab_windows_python",
    "lab_work_dir",
)
_BY_LETTERS = {name.replace("_", ""): name for name in VARIABLES}

_TIMEOUT_S = 120

PINNED_TOOLS = {
    "python": {
        "url": "https://www.python.org/ftp/python/3.13.12/python-3.13.12-embed-amd64.zip",
        "checksum": "sha256:76f238f606250c87c6beac75dccd35ee99070a13490555936abb6cb64ecce3d0",
    },
    "fio": {
        "url": "https://github.com/axboe/fio/releases/download/fio-3.39/fio-3.39-x64.msi",
        "checksum": "sha256:49be53fb6b9517ce4fc5e26136d7c981df84daa31dd50db66ac3bbb5cb7be63a",
    },
}
_ENDINGS = {"python": (".zip",), "fio": (".msi", ".zip", ".exe")}


def check_names(names: Iterable[str], host: str) -> None:
    """Refuse the first of a host's variables that is a near miss."""
    for name in names:
        if name not in VARIABLES and (meant := _meant_by(name)):
            raise LabError(
                f"host {host}: ssdlab has no variable {name}; did you mean {meant}? "
                "If it is a variable of your own, give it a name that is less alike."
            )


def _meant_by(name: str) -> str | None:
    letters = re.sub(r"[\W_]", "", name.lower())
    if sorted(letters[: len(_PREFIX)]) != sorted(_PREFIX):
        return None
    for known, meant in _BY_LETTERS.items():
        if sorted(known) == sorted(letters):
            return meant
    # Without the separator, the name merely begins like ours, as `label_format` does.
    if not re.match(rf"{_PREFIX}[\W_]", name.lower()):
        return None
    stems = [known.removeprefix(_PREFIX) for known in _BY_LETTERS]
    nearest = difflib.get_close_matches(letters.removeprefix(_PREFIX), stems, n=1, cutoff=_LEAST_LIKENESS)
    return _BY_LETTERS[_PREFIX + nearest[0]] if nearest else None


def parse_slices(value: object, host: str) -> int:
    kind: Any = Annotated[Whole, Field(ge=1)]
    return int(validate(kind, value, f"host {host}", "lab_slices"))


def parse_fio(value: object, host: str) -> Path | None:
    """Return the file on the controller that is to be brought, or None if the host has its own fio."""
    if isinstance(value, str):
        return None
    if not isinstance(value, dict) or list(value) != ["file"] or not isinstance(value["file"], str):
        raise LabError(f"host {host}: lab_fio is a name or path on the host, or {{file: PATH}}")
    return Path(value["file"]).expanduser().absolute()


class FirmwareItem(Schema):
    model: Text
    revision: Text
    source: SourceItem
    slot: Annotated[Whole, Field(ge=0, le=7)] = 0
    devices: Some[Name] | None = None

    @model_validator(mode="after")
    def _has_a_checksum(self) -> Self:
        if not self.source.checksum:
            raise ValueError("`source` needs a `file` or a `url`, and its `checksum`")
        return self

    def drives(self, entries: list[Entry], host: str) -> list[Entry]:
        own = {entry.name: entry for entry in entries if not entry.file}
        if name := next((name for name in self.devices or [] if name not in own), None):
            raise LabError(
                f"host {host}: lab_firmware.devices: {unknown('drive', name, own, '' if own else 'it has none')}"
            )
        return [own[name] for name in dict.fromkeys(self.devices or own)]

    def fetched(self, scratch: Path) -> str:
        """Return the image's path on the controller, with its checksum verified."""
        source = self.source
        try:
            if source.url:
                with (
                    urllib.request.urlopen(source.url, timeout=_TIMEOUT_S) as reply,
                    (scratch / "image").open("wb") as copy,
                ):
                    shutil.copyfileobj(reply, copy)
                source = source.model_copy(update={"file": str(scratch / "image")})
            return str(source.located(Path()).file)
        except (OSError, ValueError) as error:
            raise LabError(f"lab_firmware.source: {self.source.url or 'the image'}: {error}") from None


def parse_firmware(value: object, host: str) -> FirmwareItem:
    return validate(FirmwareItem, value, f"host {host}", "lab_firmware")


# The name of the generators' sum in the results.


def _password(value: object) -> object:
    if value is None:
        raise ValueError(f"is required, here or in the environment variable {ShareItem.VARIABLE}")
    if not isinstance(value, str) or not value or not is_one_line(value):
        raise ValueError("must be one line of text, in quotes")
    return value


class ShareItem(WithSecret):
    SECRET = "password"
    VARIABLE = "SSDLAB_SHARE_PASSWORD"

    address: Annotated[Text, matching(r"[A-Za-z0-9:][A-Za-z0-9.:-]*", "a host's name or an IP address")]
    clients: Some[Name]
    user: Annotated[Text, matching(r"(\w[\w.-]*\\)?\w[\w.@-]*", "letters, digits and _.@-, after any DOMAIN\\")]
    password: Annotated[SecretStr, BeforeValidator(_password)] = Field(default=None, validate_default=True)
    port: Annotated[Whole, Field(ge=1, le=65535)] = SMB_PORT
    rdma: bool = False

    @model_validator(mode="after")
    def _distinct_clients(self) -> Self:
        refuse_repeats(self.clients, "clients:")
        if TOTAL in self.clients:
            raise ValueError(f"a client cannot be named {TOTAL}, which is their sum in the results")
        return self

    def share(self) -> Share:
        return Share(self.address, self.user, self.port, self.rdma)


def parse_share(value: object, host: str) -> ShareItem:
    return ShareItem.parse(value, f"host {host}", "lab_share")


@dataclass(frozen=True)
class WindowsTool:
    name: str
    source: SourceItem

    @property
    def folder(self) -> str:
        """Named by its content, so that no tool changes under a test that is running."""
        return f"{self.name}-{str(self.source.checksum).partition(':')[2][:12]}"


def parse_windows_tool(name: str, value: object, host: str) -> WindowsTool:
    """`value` is a source, the path of a file on the controller, or empty for the pinned download."""

    def as_source(data: Any) -> Any:
        return {"file": data} if isinstance(data, str) else data

    def usable(source: SourceItem) -> SourceItem:
        return source.ending_in(*_ENDINGS[name]).located(Path())

    kind: Any = Annotated[SourceItem, BeforeValidator(as_source), AfterValidator(usable)]
    return WindowsTool(name, validate(kind, value or PINNED_TOOLS[name], f"host {host}", f"lab_windows_{name}"))
