"""The last words of a run."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from ...module_utils.lab_error import LabError
from .folder import RunFolder


def left_to_do(run: RunFolder) -> Iterator[str]:
    manifest = run.manifest()
    if missing := sum(bool(manifest.influxdb) and not test.published for test in manifest.tests):
        yield (
            f"InfluxDB lacks {missing} of {len(manifest.tests)} tests. To catch up, set INFLUX_TOKEN and run: "
            f"ssdlab publish {shlex.quote(str(run.path))}"
        )
    if hosts := sorted({test.host for test in manifest.tests if test.on_host}):
        where = shlex.quote(f"lab_results_dir={shlex.quote(str(run.path.parent))}")
        yield (
            f"Some results are still on {', '.join(hosts)}. To fetch them, run with the same inventory: "
            f"ansible-playbook ssd.lab.collect -e lab_run_id={manifest.run_id} -e {where}"
        )


def require_success(run: RunFolder) -> None:
    manifest = run.manifest()
    if bad := [test for test in manifest.tests if test.status not in ("ok", "skipped")]:
        raise LabError(
            f"{len(bad)} of {len(manifest.tests)} tests did not succeed; what they measured is in {run.path}"
        )
