"""Methods: pure functions from parameters and a device's geometry to phases and steps."""

from __future__ import annotations

from .base import Method
from .burst import Burst
from .enterprise import Enterprise
from .imported import IMPORTED, Imported
from .matrix import MATRIX, Matrix
from .replay import TraceReplay
from .shared import Shared
from .snia.demand import Cbw, Dirth
from .snia.grids import Iops, Latency, Throughput
from .snia.writing import Hir, Wsat, Xsr

METHODS: dict[str, type[Method]] = {
    "enterprise": Enterprise,
    "burst": Burst,
    MATRIX: Matrix,
    "replay": TraceReplay,
    "shared": Shared,
    "snia-iops": Iops,
    "snia-throughput": Throughput,
    "snia-latency": Latency,
    "snia-wsat": Wsat,
    "snia-hir": Hir,
    "snia-xsr": Xsr,
    "snia-cbw": Cbw,
    "snia-dirth": Dirth,
}
# Those that a run's manifest can have.
RECORDED: dict[str, type[Method]] = {**METHODS, IMPORTED: Imported}
