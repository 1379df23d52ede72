"""The last words of a run."""

from __future__ import annotations

import shlex
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from . import activity, outline
from .folder import RunFolder
from .manifest import Manifest

# The plan's last words. `ssdlab start` waits for them.
RESULTS_GO_TO = "Results go to "


def name_run(run: RunFolder, *, with_campaign: bool) -> list[str]:
    """Return the arguments that tell a playbook which run to work on."""
    values = {"lab_run_id": run.path.name, "lab_results_dir": str(run.path.parent)}
    values.update({"lab_campaign": str(run.path)} if with_campaign else {})
    return [word for name, value in values.items() for word in ("-e", f"{name}={shlex.quote(value)}")]


def limit_to_own_hosts(run: RunFolder) -> list[str]:
    """Return the arguments that keep a resume to the run's hosts, if its last playbook had to be kept from others."""
    last = activity.read_playbook(run)
    if not (last and last.limit):
        return []
    found = outline.read(run)
    own = dict.fromkeys([*(test.host for test in found.tests), *found.missing])
    return ["--limit", last.limit if own.keys() <= set(last.hosts) else ",".join(own)]


def command(run: RunFolder, playbook: str) -> str:
    is_review = playbook == "review"
    words = [*(limit_to_own_hosts(run) if is_review else []), *name_run(run, with_campaign=is_review)]
    return shlex.join(["ansible-playbook", f"ssd.lab.{playbook}", *words])


def left_to_do(run: RunFolder) -> Iterator[str]:
    manifest = run.manifest()
    tests = [test for test in manifest.tests if test.is_over]
    if manifest.merged_from and not manifest.is_complete:
        yield "To complete the run, resume its parts and merge them again."
        return
    if missing := len(manifest.unpublished()):
        yield (
            f"InfluxDB lacks {missing} of {len(tests)} tests. To catch up, set INFLUX_TOKEN and run: "
            f"ssdlab publish {shlex.quote(str(run.path))}"
        )
    if hosts := sorted({host for test in manifest.tests for host in test.left_on}):
        yield (
            f"Some results are still on {', '.join(hosts)}. "
            f"To only fetch them, run with the same inventory: {command(run, 'collect')}"
        )
    if not manifest.is_complete:
        yield f"To run what is missing or did not succeed, run with the same inventory: {command(run, 'review')}"
    if manifest.is_slice:
        yield f"This is one of {manifest.slices} slices. When all have ended, `ssdlab merge` makes one run of them."


def close_and_advise(run: RunFolder) -> str | None:
    """Close the run of a playbook that ends without a verdict, and return words for it if the run is unfinished."""
    run.close()
    manifest = run.manifest()
    if manifest.status != "running":
        return None
    hosts = sorted({host for test in manifest.tests for host in test.left_on})
    state = f"A test goes on running on {', '.join(hosts)}" if hosts else "An erase that has begun goes on"
    return (
        f"The run {manifest.run_id} is unfinished. {state}. With the same inventory,\n"
        f"  resume it:  {command(run, 'review')}\n  or stop it: {command(run, 'stop')}"
    )


@dataclass(frozen=True)
class Failure:
    """Why a playbook fails, and the `hosts` that this is about. There are none if it is about the whole run.

    It `is_verdict` if the lab has done its work, and the drives did not pass. Then no host has gone wrong.
    """

    message: str
    hosts: list[str]
    is_verdict: bool = False


def find_failure(run: RunFolder, hosts: Collection[str]) -> Failure | None:
    """Return None if all tests of these hosts succeeded and the gates passed.

    With --limit, the tests of the others are not this playbook's to answer for.
    """
    manifest = run.manifest()
    tests = [test for test in manifest.tests if test.host in hosts]
    faults = [fault for fault in manifest.faults if fault.host in hosts]
    if bad := [test for test in tests if not test.has_succeeded]:
        others = [test for test in bad if not test.faults]
        word = "are inconclusive" if all(test.is_inconclusive for test in others) else "did not succeed"
        parts = [*map(str, faults), *([f"{len(others)} of {len(tests)} tests {word}"] if others else [])]
        what = "the evidence" if faults else "what they measured"
        reason, blamed = f"{'; '.join(parts)}; {what} is in {run.path}", [test.host for test in bad]
        is_verdict = all(test.is_inconclusive for test in others)
        return _give_verdict(manifest, reason, blamed) if is_verdict else Failure(reason, blamed)
    if absent := [host for host in manifest.absent() if host in hosts]:
        return Failure(f"the run lacks {', '.join(absent)}; what the other hosts measured is in {run.path}", absent)
    counts, total = Counter[str](gate.status for gate in manifest.gates), len(manifest.gates)
    words = {"failed": "failed", "inconclusive": "are inconclusive"}
    outcomes = [f"{counts[status]} of {total} gates {text}" for status, text in words.items() if counts[status]]
    if not outcomes:
        return None
    blamed = [one.host for one in manifest.drive_verdicts if one.status in ("failed", "inconclusive")]
    succeeded = "the tests" if len(tests) == len(manifest.tests) else "the tests of these hosts"
    return _give_verdict(manifest, f"{succeeded} succeeded, and {' and '.join(outcomes)}", blamed)


def _give_verdict(manifest: Manifest, reason: str, hosts: list[str]) -> Failure:
    return Failure(f"Verdict of run {manifest.run_id}: {manifest.verdict} ({reason}).", hosts, is_verdict=True)


def find_uncollected(run: RunFolder, hosts: Collection[str]) -> Failure | None:
    left = sorted({host for test in run.manifest().tests if test.host in hosts for host in test.left_on})
    return Failure(f"a test may still be running on {', '.join(left)}", left) if left else None
