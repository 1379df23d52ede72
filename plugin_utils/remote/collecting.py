"""Waiting for tests on a host, and moving their files to the results folder."""

from __future__ import annotations

from ...module_utils.schema.errors import LabError
from ..recording import changes
from ..runs import journals
from ..runs.folder import RunFolder
from . import following
from .following import Host, RemoteTest


def collect(run: RunFolder, test_id: str, host: Host) -> None:
    """If this fails, what was copied so far still reaches the tables. The host's copy goes last."""
    manifest = run.part_for(run.host_of(test_id))
    test = manifest.test(test_id)
    remotes = RemoteTest.all_of(run, manifest, test, host)
    others = [one for one in map(manifest.test, test.together) if one.left_on and not journals.has_ended(run.raw(one))]
    try:
        # Its rows say which of the others ran beside it, which takes their whole journals.
        following.follow(run, [one for other in others for one in RemoteTest.all_of(run, manifest, other, host)])
        # Generators would wait in vain for one that never started.
        gone = following.follow(run, remotes, stop=not all(generator.started for generator in test.generators))
        present = [one for one in remotes if one not in gone]
        for one in present:
            one.fetch_raw()
    except LabError:
        if host.name == test.left_on[-1]:
            changes.conclude(run, test_id)
        raise
    why = next((one.why_unfinished() for one in present if one.rebooted or one.live.end is None), None)
    rebooted = any(one.rebooted for one in present)
    changes.note_collected(run, test_id, host.name, why, rebooted=rebooted)
    for one in present:
        one.remove()
    run.close_if_over(test.host)
    if gone:
        raise LabError(f"{gone[0].folder} is not on the host")
