"""A driver, in a campaign's `drivers` or in a device's entry."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ...module_utils.schema.codec import decode
from ...module_utils.schema.devices import WantedDriver
from ..validation import yaml_file
from ..validation.models import Name, Schema, Text, first_mistake
from ..validation.sources import SourceItem, matching


def _parameter(value: object) -> object:
    """A whole number is written as the kernel shows it, in decimal."""
    typed = yaml_file.spelling(value)
    if isinstance(value, int) and re.match(r"[-+]?0[0-9_]", str(typed)):
        raise ValueError(f"the kernel reads {typed} as octal; leave out the zero in front, or put it in quotes")
    return str(int(value)) if isinstance(value, int) else typed


# The kernel reads - in a module's or a parameter's name as _.
Word = Annotated[
    Text, matching(r"\w[\w-]*", "letters, digits, _ and -"), AfterValidator(lambda word: word.replace("-", "_"))
]
Parameter = Annotated[str, BeforeValidator(_parameter), matching(r"[\w.,:+/-]+", "letters, digits and _.,:+/-")]


class WindowsDriver(Schema):
    service: Annotated[Text, matching(r"[\w.-]+", "letters, digits and _.-")]
    version: Text | None = None
    source: SourceItem | None = None
    inf: Text | None = None
    arguments: list[Text] = Field(default_factory=list)
    uninstall_arguments: list[Text] = Field(default_factory=list)

    @model_validator(mode="after")
    def _keys_fit_the_source(self) -> Self:
        ending = self.source.ending_in(".zip", ".msi", ".exe").ending if self.source else None
        mistakes = {
            "`inf` names a file within a .zip `source`": self.inf and ending != ".zip",
            "`arguments` are for an .msi or .exe `source`": self.arguments and ending not in (".msi", ".exe"),
            "`uninstall_arguments` are for an .exe `source`": self.uninstall_arguments and ending != ".exe",
            "an .exe needs the `arguments` that make it silent, or it waits for a click": (
                ending == ".exe" and not self.arguments
            ),
            "`arguments` for an .msi cannot hold spaces or quotes": (
                ending == ".msi" and set("".join(self.arguments)) & set(' "')
            ),
        }
        if mistake := first_mistake(mistakes):
            raise ValueError(mistake)
        return self


class DriverItem(Schema):
    """A driver as a campaign or an inventory describes it.

    `windows` is for Windows hosts, and the other keys but `name` for Linux.
    """

    name: Name | None = None
    module: Word | None = None
    version: Text | None = None
    parameters: dict[Word, Parameter] = Field(default_factory=dict)
    packages: Annotated[
        list[SourceItem], BeforeValidator(lambda value: value if isinstance(value, list) else [value])
    ] = Field(default_factory=list)
    dkms: SourceItem | None = None
    replaces: Word | None = None
    windows: WindowsDriver | None = None

    @model_validator(mode="after")
    def _sources_fit(self) -> Self:
        has_linux_keys = self.version or self.parameters or self.packages or self.dkms or self.replaces
        if self.module is None and (has_linux_keys or not self.windows):
            raise ValueError("`module` is required, unless the driver has only a `windows` section")
        for source in self.packages:
            if not source.name and source.ending not in (".deb", ".rpm"):
                raise ValueError(f"packages: {source.file or source.url} must end in .deb or .rpm")
        if self.dkms and self.dkms.name:
            raise ValueError("`dkms` takes the `file` or `url` of a source archive; list a DKMS package in `packages`")
        if self.replaces and self.replaces == self.module:
            raise ValueError("`replaces` is for a module of another name")
        return self

    def located(self, folder: Path) -> Self:
        packages = [source.located(folder) for source in self.packages]
        windows = self.windows
        if windows and windows.source:
            windows = windows.model_copy(update={"source": windows.source.located(folder)})
        dkms = self.dkms and self.dkms.located(folder)
        return self.model_copy(update={"packages": packages, "dkms": dkms, "windows": windows})

    def is_for(self, system: str) -> bool:
        return bool(self.windows if system == "windows" else self.module)

    def wanted(self) -> WantedDriver:
        return decode(WantedDriver, self.model_dump())


# Its files are relative to the working folder.
LocatedDriver = Annotated[DriverItem, AfterValidator(lambda driver: driver.located(Path()))]
