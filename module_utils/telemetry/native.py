"""This system's sensors."""

import sys

if sys.platform == "win32":
    from ..windows import sensors as native
else:
    from . import linux as native

__all__ = ["native"]
