"""Vendor profiles: how a maker's tool erases and formats its drives. docs/vendors.md describes the keys."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from ...module_utils.protocols.vendor import DISK_VALUES, FORMAT_VALUES, PLACEHOLDER
from ...module_utils.schema.errors import LabError
from ...module_utils.schema.layout import STOCK
from .. import collection
from ..validation import models, yaml_file
from ..validation.models import Name, Schema, first_mistake, is_one_line, unknown, validate

_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
_WINDOWS_SHELLS = ("cmd", "powershell", "pwsh")


def _command(value: object) -> list[str]:
    if not isinstance(value, list) or not value:
        raise ValueError("a command is a list of arguments, such as [tool, --erase, '{target}'], never shell text")
    value = list(map(yaml_file.spelling, value))
    for word in value:
        if isinstance(word, bool) or not isinstance(word, str | int) or not is_one_line(str(word)):
            raise ValueError(f"the argument {word!r} is not one line of text; put it in quotes")
    program = str(value[0])
    is_shell = (Path(program).name in _SHELLS and "-c" in value) or PureWindowsPath(
        program
    ).stem.lower() in _WINDOWS_SHELLS
    if is_shell or (" " in program and not re.match(r"/|[A-Za-z]:[/\\]", program)):
        raise ValueError("a command is a list of arguments, never shell text")
    return [str(word) for word in value]


def _check_placeholders(texts: Iterable[str], known: tuple[str, ...]) -> set[str]:
    used = {name for text in texts for name in PLACEHOLDER.findall(text)}
    if strangers := used - set(known):
        raise ValueError(unknown("placeholder", min(strangers), known))
    return used


def _compiled(pattern: str, key: str) -> re.Pattern[str]:
    try:
        return re.compile(PLACEHOLDER.sub("x", pattern))
    except re.error as error:
        raise ValueError(f"`{key}` is not a regular expression: {error}") from None


Command = Annotated[list[str], BeforeValidator(_command)]


class TargetLookup(Schema):
    """How to find the tool's own name for a drive.

    `pattern` is searched for in what `command` prints, or else in `text`.
    """

    command: Annotated[list[str], BeforeValidator(lambda value: value and _command(value))] = Field(
        default_factory=list
    )
    text: str = "{device}"
    pattern: str = "^(.+)$"

    PLACEHOLDERS: ClassVar[tuple[str, ...]] = DISK_VALUES

    @model_validator(mode="before")
    @classmethod
    def _plain_text(cls, data: Any) -> Any:
        return {"text": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _names_one_drive(self) -> Self:
        if not _check_placeholders([*(self.command or [self.text]), self.pattern], self.PLACEHOLDERS):
            raise ValueError("it must depend on the device, through a placeholder such as {device} or {serial}")
        if _compiled(self.pattern, "pattern").groups != 1:
            raise ValueError("`pattern` must have exactly one group, around the tool's name for the drive")
        return self


class Answer(TargetLookup):
    """What the tool says of a drive whose target is known."""

    PLACEHOLDERS = ("target", *DISK_VALUES)


class Telemetry(Schema):
    """How to get a drive's readings from the tool.

    Each of the `patterns` has one group, around a number in what `command` prints.
    """

    command: Command
    patterns: dict[
        Literal["temperature_c", "power_w", "wear_pct", "life_pct", "media_errors", "host_bytes", "flash_bytes"], str
    ]
    throttles_at: float | None = None

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if not _check_placeholders(self.command, ("target", *DISK_VALUES)):
            raise ValueError("`command` must name the drive, such as by {target}")
        for name, pattern in self.patterns.items():
            if _compiled(pattern, name).groups != 1:
                raise ValueError(f"the pattern `{name}` must have exactly one group, around the number")
        return self


class ProfileFile(Schema):
    name: Name
    description: str = ""
    detect: str | None = None
    target: TargetLookup = Field(default_factory=TargetLookup)
    answer: str = ""
    detach: list[Command] = Field(default_factory=list)
    attach: list[Command] = Field(default_factory=list)
    erase: list[Command] = Field(default_factory=list)
    resize: list[Command] = Field(default_factory=list)
    overformat: list[Command] = Field(default_factory=list)
    presets: dict[Name, list[Command]] = Field(default_factory=dict)
    sectors: list[Command] = Field(default_factory=list)
    sector_sizes: list[Literal[512, 4096]] = Field(default_factory=list)
    firmware: list[Command] = Field(default_factory=list)
    model: Answer | None = None
    revision: Answer | None = None
    telemetry: Telemetry | None = None
    windows: ProfileFile | None = None

    @model_validator(mode="before")
    @classmethod
    def _windows_inherits(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(data.get("windows"), dict):
            return {**data, "windows": {**data, **data["windows"], "windows": None}}
        return data

    @model_validator(mode="after")
    def _commands_aim_at_the_device(self) -> Self:
        groups = {
            key: getattr(self, key)
            for key in ("detach", "attach", "erase", "resize", "overformat", "sectors", "firmware")
        }
        for key, commands in {**groups, **{f"presets.{name}": group for name, group in self.presets.items()}}.items():
            for command in commands:
                used = _check_placeholders(
                    command, ("target", *DISK_VALUES, *(("image",) if key == "firmware" else FORMAT_VALUES))
                )
                if not used & {"target", "device", "serial", "controller", "disk_number"}:
                    raise ValueError(f"{key}: `{' '.join(command)}` could reach any drive; aim it with {{target}}")
        return self

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        _compiled(self.detect or "", "detect")
        mistakes = {
            "it needs `erase`, `resize`, `presets` or `firmware`": not (
                self.erase or self.resize or self.presets or self.firmware
            ),
            "`detach` and `attach` go together": bool(self.detach) != bool(self.attach),
            "`overformat` needs `resize`": self.overformat and not self.resize,
            f"`presets` needs one named {STOCK}, for the factory capacity": self.presets and STOCK not in self.presets,
            "`sector_sizes` needs `sectors` or `resize`": self.sector_sizes and not (self.sectors or self.resize),
        }
        if mistake := first_mistake(mistakes):
            raise ValueError(mistake)
        return self


def load(name_or_path: str) -> ProfileFile:
    path = models.find_file("vendor", name_or_path, collection.VENDORS)
    data = yaml_file.read(path)
    return validate(ProfileFile, {"name": path.stem, **data} if isinstance(data, dict) else data, str(path))


def every() -> list[ProfileFile]:
    folders = (Path(collection.VENDORS.name), collection.VENDORS)
    return [load(name) for name in sorted({path.stem for folder in folders for path in folder.glob("*.yml")})]


def _named(value: object) -> object:
    value = yaml_file.spelling(value)
    try:
        return load(value.strip()) if isinstance(value, str) else value
    except LabError as error:
        raise ValueError(str(error)) from None


# A profile's name, its path, or the profile itself.
Vendor = Annotated[ProfileFile, BeforeValidator(_named)]
