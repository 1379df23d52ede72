"""Erasing a device, and proving it."""

from __future__ import annotations

import time
from dataclasses import replace

from ..disks import block, guard, markers
from ..protocols import base, choice
from ..protocols.access import Access
from ..schema.devices import Caller, Entry
from ..schema.erasure import NONE, Erasure, Request
from ..schema.errors import LabError
from ..schema.survey import OVERWRITE, EraseMethod, Survey
from ..system.background import Tell, silent
from ..system.tools import ToolError
from . import capacity, history, surveying

_LOCKED_AT_BOOT = (
    "A host's firmware often locks a client drive at boot. Suspending the host once, as with "
    "`rtcwake -m mem -s 10`, usually unlocks it."
)


def choose(entry: Entry, survey: Survey, request: Request) -> EraseMethod:
    return _usable(entry, survey, request)[0]


def _usable(entry: Entry, survey: Survey, request: Request) -> list[EraseMethod]:
    """Return the methods to try, in order. A purge is passed over for another, but never quietly for a discard."""
    guard.refuse_if_read_only(entry)
    survey.check_alive()
    name = _asked_for(entry, request)
    offered = [method for method in survey.erase_methods if method.advertised]
    if name == "auto" or (entry.file and name in ("discard", OVERWRITE)):
        candidates = [method for method in offered if method.is_purge] or offered
    else:
        candidates = [method for method in survey.erase_methods if method.name == name]
    names = ", ".join(method.name for method in offered) or "neither a purge nor discard"
    if not candidates:
        problem = f"it offers {names}" if name == "auto" else f"it cannot be erased by {name}: it offers {names}"
        raise LabError(problem if offered else f"{problem}. {_remedy_without_purge(survey)}")
    usable = [method for method in candidates if not method.blocked]
    if not usable:
        others = [method.name for method in offered if not method.blocked]
        remedy = f"To do without, give it `erase: {others[0]}`" if others else _remedy_without_purge(survey)
        raise LabError(f"{candidates[0].name} is refused: {candidates[0].blocked}. {remedy}")
    if request.require_purge and not usable[0].is_purge:
        raise LabError(f"a purge is required, and {usable[0].name} is none; it offers {names}")
    return usable


def _asked_for(entry: Entry, request: Request) -> str:
    return entry.erase or ("auto" if request.method == NONE else request.method)


def _remedy_without_purge(survey: Survey) -> str:
    if any(method.name == "discard" for method in survey.erase_methods):
        return "To test it without a purge, give it `erase: discard`"
    return f"To test it without a purge, give it `erase: {OVERWRITE}`, which writes zeros to all of it"


def erase_all(
    entries: list[Entry], caller: Caller, request: Request, *, dry_run: bool, tell: Tell = silent
) -> list[Erasure]:
    """Erase every device, or none if one is refused."""
    results = []
    accesses = [Access(entry, caller, request.limits, telling(entry, tell)) for entry in entries]
    for access, device in zip(accesses, surveying.check_all(entries, caller)):
        with guard.blaming(access.entry):
            method = choose(access.entry, surveying.survey(access), request)
        results.append(Erasure(access.entry.name, device.path, method.name, method.is_purge, done_on=method.done_on))
    for index, access in enumerate([] if dry_run else accesses):
        with guard.blaming(access.entry):
            test = None
            if request.left and request.keep:
                why_not = history.find_change(access.entry, caller, request.keep, request.left, "the last attempt")
            else:
                test, why_not = history.reusable(access.entry, caller, request)
            if test or (request.left and not why_not):
                unerased = replace(results[index], method=NONE, purge=False, time=time.time())
                results[index] = replace(unerased, reused=test, is_as_left=test is None)
                continue
            with surveying.changing(access) as survey:
                results[index] = replace(erase(access, survey, request), not_reused=why_not)
    return results


def erase(access: Access, survey: Survey, request: Request) -> Erasure:
    """Erase a drive that `surveying.changing` holds.

    If the drive rejects a method, the next one that is allowed is tried.
    """
    methods = _usable(access.entry, survey, request)
    earlier = choice.drive(access).take_preparation()
    if methods[0].done_on:
        if earlier is None:
            raise LabError(f"it has been written since {methods[0].done_on} prepared it")
        return replace(earlier, name=access.entry.name, path=access.disk().device.path)
    if request.whole:
        capacity.grow(access, survey)
    rejected: list[str] = []
    for method in methods:
        try:
            return replace(_erase_by(access, method), rejected=rejected or None)
        except ToolError as error:
            rejected.append(f"{method.name}: {error}")
        except (LabError, OSError) as error:
            if not rejected:
                raise
            raise LabError("; ".join([*rejected, f"{method.name}: {error}"])) from None
    raise LabError(f"it could not be erased. {'; '.join(rejected)}. {_remedy(access, survey, methods)}")


def _remedy(access: Access, survey: Survey, tried: list[EraseMethod]) -> str:
    others = replace(survey, erase_methods=[one for one in survey.erase_methods if one not in tried])
    if purges := [one.name for one in others.erase_methods if one.advertised and one.is_purge and not one.blocked]:
        return f"It also offers `erase: {purges[0]}`"
    if access.entry.file or tried[0].name == OVERWRITE:
        return "No other method is left"
    if any(one.name.startswith(("nvme-", "ata-")) for one in tried):
        return f"{_LOCKED_AT_BOOT} {_remedy_without_purge(others)}"
    return _remedy_without_purge(others)


def _erase_by(access: Access, method: EraseMethod) -> Erasure:
    """Raise ToolError if the drive is known to have stopped without being erased."""
    drive = choice.drive(access)
    with access.claimed() as claim:
        written = markers.write(claim, drive.erased_span(method.name))
        erasure = Erasure(access.entry.name, claim.device.path, method.name, method.is_purge)
    access.tell(f"erasing by {method.name}")
    began = time.monotonic()
    if method.name == OVERWRITE:
        base.overwrite(access)
    else:
        drive.erase(method.name)
    duration_s = round(time.monotonic() - began, 3)
    with access.claimed() as after:
        if left := markers.surviving(after, written):
            raise ToolError(
                f"it reported success, but {left} of the {len(written.offsets)} markers written before it "
                f"are still on {after.device.path}, so it is not erased"
            )
        if after.device.kind == "block":
            block.native.forget_partitions(after.descriptor)
    done = replace(erasure, time=time.time(), duration_s=duration_s)
    return replace(done, capacity=claim.device.capacity, markers=len(written.offsets))


def telling(entry: Entry, tell: Tell) -> Tell:
    return lambda text: tell(f"{entry.name}: {text}")
