"""The runner's dealings with whichever system this is."""

import sys

if sys.platform == "win32":
    from . import windows as native
else:
    from . import linux as native

__all__ = ["native"]
