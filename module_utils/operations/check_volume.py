"""Checking that a host can build and serve its volumes, or that a client can reach them."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..preparation import toolset
from ..schema.volumes import Design, Share
from ..volumes.native import Client, Server, client, server, storage
from .call import Call, Result, lacking


@dataclass(frozen=True)
class Options:
    """The volumes and the share that a host must be able to have.

    `side` is `server` or `client` where there is a `share`.
    """

    designs: list[Design] = field(default_factory=list)
    side: str | None = None
    share: Share | None = None
    install: bool = False


def run(call: Call) -> Result:
    options = call.read(Options)
    side: Client | Server = server if options.side == "server" else client
    programs = [name for design in options.designs for name in storage.programs(design)]
    programs = list(dict.fromkeys([*programs, *(side.PROGRAMS if options.share else [])]))
    packages = toolset.installable(toolset.missing(set(), more=programs)) if options.install else []
    if not packages:
        toolset.require(None, programs)
    if options.share:
        side.check(options.share)
    return lacking(packages)
