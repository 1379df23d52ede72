"""Holding an NVMe drive in a power state, and giving it its own back.

The state is no part of a drive's shape, because an idle drive may leave it by itself.
"""

from __future__ import annotations

from ..disks import saved
from ..protocols import choice
from ..protocols.access import Access
from ..schema.errors import LabError
from ..schema.survey import Survey
from . import surveying


def is_pending(access: Access, survey: Survey, wanted: int | None) -> bool:
    goal = _original(access) if wanted is None else wanted
    return goal is not None and _present(access, survey) != goal


def set_state(access: Access, survey: Survey, wanted: int | None) -> None:
    """Without a `wanted` state, return to the one that ssdlab found. The drive's layout must have been saved."""
    original = _original(access)
    goal = original if wanted is None else wanted
    if goal is None:
        return
    if original is None:
        # A drive that sleeps does not tell which state it would wake in, and it starts in state 0.
        surveying.remember(access.entry, power_state=_present(access, survey) or 0)
    choice.drive(access).set_power_state(goal)
    if (state := _present(access, survey)) not in (goal, None):
        raise LabError(f"it is still in power state {state}, although setting state {goal} reported success")
    if wanted is None:
        surveying.remember(access.entry, power_state=None)


def _original(access: Access) -> int | None:
    record = saved.find(access.entry)
    return record.power_state if record else None


def _present(access: Access, survey: Survey) -> int | None:
    """Return the drive's state, or None while it sleeps in one that takes no I/O."""
    state = choice.drive(access).power().get("power_state")
    if state is None:
        raise LabError("it does not tell its power state")
    return int(str(state)) if int(str(state)) in survey.power_states else None
