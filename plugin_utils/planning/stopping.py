"""Ending a run before its time."""

from __future__ import annotations

import time
from collections.abc import Callable
from datetime import UTC, datetime

from ...module_utils.schema.errors import LabError
from ..runs import playbook_process
from ..runs.folder import RunFolder
from ..runs.manifest import Manifest
from . import resuming

_POLL_S = 0.5


def only_unfinished(results_dir: str) -> RunFolder:
    runs = [run for run, _ in resuming.unfinished(results_dir)]
    if len(runs) != 1:
        names = ", ".join(run.path.name for run in runs)
        found = f"several unfinished runs ({names})" if runs else "no unfinished run"
        raise LabError(f"{results_dir} has {found}; name the one to stop with lab_run_id")
    return runs[0]


def stop(run: RunFolder, process: str, say: Callable[[str], None]) -> Manifest:
    """Tell the run's playbook to stop, wait for it to end, and make the run that of `process`."""
    run.manifest()
    with run.editing() as manifest:
        if manifest.status == "running":
            manifest.stopped = datetime.now(UTC)
            run.stop_path.touch()
    last = manifest.playbooks[-1]
    if pid := playbook_process.living_pid(last):
        say(f"Waiting for the run's playbook (process {pid}) to end. An erase that is under way is finished first.")
    while playbook_process.living_pid(last):
        time.sleep(_POLL_S)
    with run.editing() as manifest:
        resuming.check_free(manifest)
        manifest.playbooks.append(process)
        manifest.missing = {host: manifest.missing[host] for host in manifest.absent()}
    return manifest
