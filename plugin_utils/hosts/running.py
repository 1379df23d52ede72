"""Running one planned test on its host, and collecting it."""

from __future__ import annotations

import base64
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...module_utils.lab_error import LabError
from ...module_utils.runner.spec import Spec
from ..inputs.validation import unknown
from ..jobs.compile import Recipe
from ..planning import estimate, planner
from ..results import recording
from ..results.folder import RunFolder
from ..results.manifest import Manifest, TestRecord
from ..results.preparation import Preparation
from ..traces import store
from . import zipapp
from .progress import Progress
from .remote import GoneError, RemoteTest, Shell


@dataclass(frozen=True)
class Host:
    """What Ansible lends: a shell on the host, the `runner` module, and the terminal."""

    name: str
    shell: Shell
    start_runner: Callable[[dict[str, Any]], object]
    say: Callable[[str], None]


def select(manifest: Manifest, host: str, test_ids: list[str] | None) -> list[TestRecord]:
    """The named tests of a host, or all of them."""
    own = {test.id: test for test in manifest.tests if test.host == host}
    for test_id in test_ids or []:
        if test_id not in own:
            raise LabError(f"run {manifest.run_id}: {unknown('test', test_id, own)}")
    return [own[test_id] for test_id in test_ids or own]


def run_test(
    run: RunFolder, test_id: str, host: Host, prepared: Preparation, process: str | None, patience_s: float
) -> None:
    """Return when the test has ended well, and raise LabError if it has not."""
    manifest = recording.begin(run, test_id, prepared)
    test = manifest.test(test_id)
    device = manifest.device_of(test)
    (recipe,) = planner.recipes(manifest, [test])
    fio = manifest.hosts[host.name].fio.path
    spec = Spec(fio, device.entry, device.found.path, test.layout, recipe.compiled(), process)
    cost = estimate.of(recipe)
    own = select(manifest, host.name, None)
    shortened = ", shortened" if test.shortened else ""
    host.say(f"[{own.index(test) + 1}/{len(own)}] {test.title}{shortened}: {cost.duration()}")
    remote = RemoteTest(run, manifest, test, host.shell, patience_s)
    inputs = _pack_inputs(run.path, recipe, run.raw(test_id) / "input.zip")
    recording.note_on_host(run, test_id)
    program = base64.b64encode(zipapp.build("runner.main")).decode()
    host.start_runner({"folder": str(remote.folder), "program": program, "spec": spec.to_json(), "inputs": inputs})
    progress = Progress(test.title, host.say)
    remote.follow(progress.take)
    if progress.end is None:
        raise LabError("the runner ended without finishing the test: it was killed, or its host went down")
    if progress.end["status"] != "ok":
        raise LabError(progress.end["reason"])


def _pack_inputs(run: Path, recipe: Recipe, target: Path) -> str | None:
    if recipe.trace is None:
        return None
    replays = [step.replay for phase in recipe.planned() for step in phase.steps if step.replay]
    store.pack(run, recipe.trace, replays, recipe.layout, target)
    return str(target)


def collect_test(run: RunFolder, test_id: str, host: Host, patience_s: float) -> None:
    """Wait for the test, and move its files here. If that fails, what was copied so far still reaches the tables."""
    manifest = run.manifest()
    remote = RemoteTest(run, manifest, manifest.test(test_id), host.shell, patience_s)
    on_host = True
    try:
        remote.follow(lambda _: None)
        remote.fetch_raw()
        on_host = False
    except GoneError:
        on_host = False
        raise
    finally:
        recording.conclude(run, test_id, on_host=on_host)
    remote.remove()
