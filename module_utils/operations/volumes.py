"""The operations on volumes and their shares."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

from ..preparation import toolset
from ..schema.volumes import Design, Order, Share
from ..volumes import building
from ..volumes.native import Client, Server, client, server, storage
from ..volumes.record import VolumeParts
from .call import Call, Reply, changed, lacking


@dataclass(frozen=True)
class CheckVolumeOptions:
    """The volumes and the share that a host must be able to have.

    `side` is `server` or `client` where there is a `share`.
    """

    designs: list[Design] = field(default_factory=list)
    side: str | None = None
    share: Share | None = None
    install: bool = False


def check_volume(call: Call) -> Reply:
    """Check that a host can build and serve its volumes, or that a client can reach them."""
    options = call.read(CheckVolumeOptions)
    side: Client | Server = server if options.side == "server" else client
    programs = [name for design in options.designs for name in storage.programs(design)]
    programs = list(dict.fromkeys([*programs, *(side.PROGRAMS if options.share else [])]))
    packages = toolset.installable(toolset.missing(set(), more=programs)) if options.install else []
    if not packages:
        toolset.require(None, programs)
    if options.share:
        side.check(options.share)
    return lacking(packages)


@dataclass(frozen=True)
class VolumeOptions:
    """The volume that is to be built.

    Without an `order`, the volume that the devices are in is taken down.
    """

    order: Order | None = None
    password: str = ""


def build_or_take_down(call: Call) -> Reply:
    """Build a test's volume and share it, or take it down."""
    options = call.read(VolumeOptions)
    if (order := options.order) is None:
        return changed(building.take_down(call.entries, call.caller, dry_run=call.dry_run))
    made = VolumeParts(order.token, order.name, order.design, call.entries)
    design = building.build(made, call.caller, order.generators, order.share, options.password)
    return changed([f"build the volume {made.name}"], design=asdict(design))
