"""A vendor profile that has been validated. docs/vendors.md describes its keys."""

from __future__ import annotations

from dataclasses import dataclass, field

Commands = list[list[str]]


@dataclass(frozen=True)
class Lookup:
    """How to find a name in what a tool prints.

    `pattern` is searched for in what `command` prints, or else in `text`.
    """

    command: list[str]
    text: str
    pattern: str


@dataclass(frozen=True)
class Readings:
    """How to get a drive's readings from its maker's tool.

    Each of the `patterns` has one group, around a number in what `command` prints.
    """

    command: list[str]
    patterns: dict[str, str]
    throttles_at: float | None = None


@dataclass(frozen=True)
class Profile:
    name: str
    target: Lookup
    description: str = ""
    detect: str | None = None
    answer: str = ""
    detach: Commands = field(default_factory=list)
    attach: Commands = field(default_factory=list)
    erase: Commands = field(default_factory=list)
    resize: Commands = field(default_factory=list)
    overformat: Commands = field(default_factory=list)
    presets: dict[str, Commands] = field(default_factory=dict)
    sectors: Commands = field(default_factory=list)
    sector_sizes: list[int] = field(default_factory=list)
    firmware: Commands = field(default_factory=list)
    model: Lookup | None = None
    revision: Lookup | None = None
    telemetry: Readings | None = None
    windows: Profile | None = None
