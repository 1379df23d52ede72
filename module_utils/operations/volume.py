"""Building a test's volume and sharing it, or taking it down."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from ..schema.volumes import Order
from ..volumes import building
from ..volumes.made import Made
from .call import Call, Result, changed


@dataclass(frozen=True)
class Options:
    """The volume that is to be built.

    Without an `order`, the volume that the devices are in is taken down.
    """

    order: Order | None = None
    password: str = ""


def run(call: Call) -> Result:
    options = call.read(Options)
    if (order := options.order) is None:
        return changed(building.take_down(call.entries, call.caller, dry_run=call.dry_run))
    made = Made(order.token, order.name, order.design, call.entries)
    design = building.build(made, call.caller, order.generators, order.share, options.password)
    return changed([f"build the volume {made.name}"], design=asdict(design))
