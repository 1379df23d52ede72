"""What is particular to a playbook that is a job of AWX or of ansible-runner."""

from __future__ import annotations

import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from ...module_utils.schema.errors import LabError
from ..influxdb.settings import Settings
from ..run import playbook_process
from ..run.folder import RunFolder

# Where a job's own folder is in an execution environment.
_IN_A_CONTAINER = Path("/runner")


def is_thrown_away(folder: Path, variables: Mapping[str, object]) -> bool:
    """Tell whether a folder goes with the job.

    AWX removes the job's own folder, and all of its container but what is mounted there. `ansible-runner worker` sends
    only the artifacts home, and `ansible-runner run` removes nothing.
    """
    if "AWX_ISOLATED_DATA_DIR" not in os.environ:
        return False
    artifacts, place = Path(os.environ["AWX_ISOLATED_DATA_DIR"]).resolve(), folder.resolve()
    own = next((parent.parent for parent in artifacts.parents if parent.name == "artifacts"), artifacts)
    if "awx_job_id" not in variables:
        is_worker = "worker" in playbook_process.read_command_of_starter(os.getppid())
        return is_worker and place.is_relative_to(own) and not place.is_relative_to(artifacts)
    is_mounted = any(parent.is_mount() for parent in (place, *place.parents[:-1]))
    return place.is_relative_to(own) or (own == _IN_A_CONTAINER and not is_mounted)


def check_results_last(folder: Path, variables: Mapping[str, object], database: Settings | None) -> str | None:
    """Refuse a run whose results nothing would keep. Return a warning if only InfluxDB will."""
    if not is_thrown_away(folder, variables):
        return None
    remedy = "Set lab_results_dir to a folder that outlasts the job, such as a volume that is mounted into it"
    if not (database and database.required):
        raise LabError(f"{folder} is thrown away with this job. {remedy}, or have the results kept by lab_influxdb")
    return (
        f"{folder} is thrown away with this job. InfluxDB keeps the results, but not fio's own files, "
        f"and the run cannot be resumed. {remedy}."
    )


def list_artifacts(run: RunFolder, page: Path, variables: Mapping[str, object]) -> dict[str, str]:
    """Return what a later job of a workflow needs to know. A slice gives the id of the whole run, for the merge."""
    manifest = run.manifest()
    places = {"ssdlab_run_dir": str(run.path), "ssdlab_report": str(page)}
    if manifest.influxdb and is_thrown_away(run.path, variables):
        options = (word for key, value in manifest.influxdb for word in (f"--{key}", value) if value)
        places = {"ssdlab_run_dir": "", "ssdlab_report": shlex.join(["ssdlab", "report", manifest.run_id, *options])}
    return {"ssdlab_run_id": manifest.slice_of or manifest.run_id, "ssdlab_verdict": manifest.verdict, **places}
