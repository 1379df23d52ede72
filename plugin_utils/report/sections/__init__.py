"""The report's section for each method."""

from __future__ import annotations

from collections.abc import Callable

from . import demand, grids, matrix, replay, shared, sweeps, writing
from .group import Block, Group

SECTIONS: dict[str, Callable[[Group], list[Block]]] = {
    "enterprise": sweeps.enterprise,
    "burst": sweeps.burst,
    "matrix": matrix.section,
    "imported": sweeps.imported,
    "replay": replay.section,
    "shared": shared.section,
    "snia-iops": grids.iops,
    "snia-throughput": grids.throughput,
    "snia-latency": grids.latency,
    "snia-wsat": writing.wsat,
    "snia-hir": writing.hir,
    "snia-xsr": writing.xsr,
    "snia-cbw": demand.section,
    "snia-dirth": demand.section,
}
