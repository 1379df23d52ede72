"""The parts of preparing a host that each system has its own way of."""

import sys

if sys.platform == "win32":
    from ..windows import drivers
    from ..windows import power as tuning
else:
    from ..drivers import switch as drivers
    from . import tuning

__all__ = ["drivers", "tuning"]
