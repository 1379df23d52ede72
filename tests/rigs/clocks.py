"""A wall clock that is wrong. Under libfaketime, Python's timers fail or hang."""

from rigs import build_library


def thirty_seconds_ahead(folder):
    """Return a library for LD_PRELOAD."""
    return build_library("clock_ahead", folder)


def set_back_by_a_file(folder):
    """Return a library for LD_PRELOAD. It sets the clock back by $CLOCK_BEHIND once the file $CLOCK_IS_SET exists."""
    return build_library("clock_set", folder)
