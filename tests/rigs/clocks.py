"""A wall clock that is wrong. Under libfaketime, Python's timers fail or hang."""

import subprocess
from pathlib import Path

from rigs import program


def thirty_seconds_ahead(folder):
    """Return a library for LD_PRELOAD."""
    library = folder / "ahead.so"
    subprocess.run(
        [program("gcc"), "-shared", "-fPIC", "-o", library, Path(__file__).with_name("clock_ahead.c")], check=True
    )
    return library
