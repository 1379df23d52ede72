"""What each test of a manifest is compiled from."""

from __future__ import annotations

from dataclasses import replace

from ..runs.manifest import Manifest
from ..runs.test_record import TestRecord
from ..runs.volumes import Generator
from .compiling import Recipe
from .loading import Loaded


def of(manifest: Manifest, tests: list[TestRecord]) -> list[Recipe]:
    loaded = Loaded(manifest.campaign_source, manifest.campaign, manifest.job_templates)
    return [
        Recipe(
            loaded,
            test.item,
            test.workload,
            manifest.device_of(test).found,
            test.layout,
            test.engine,
            seed=f"{manifest.seed}/{test.id}",
            trace=manifest.trace_of(test),
            targets=test.volume.design.targets if test.volume else 1,
            is_reused=test.reused is not None,
            no_trims=_no_trims(manifest, test),
            is_read_only=manifest.device_of(test).entry.read_only,
            fio_version=None if test.clients else manifest.rig(test.host).fio.version,
        )
        for test in tests
    ]


def _no_trims(manifest: Manifest, test: TestRecord) -> str | None:
    drives = [manifest.device_of(test, member.name) for member in test.prepared]
    if manifest.hosts[test.host].platform["os"] == "windows":
        return "fio cannot trim under Windows"
    if any(drive.found.kind == "file" for drive in drives) or (test.volume and test.volume.design.filesystem):
        return "a file cannot be trimmed"
    if not all(any(method.name == "discard" for method in drive.survey.erase_methods) for drive in drives):
        return "the device does not take them"
    return None


def of_generator(manifest: Manifest, test: TestRecord, generator: Generator) -> Recipe:
    """Return the test's steps on one generator's share of the targets, with seeds of its own."""
    (whole,) = of(manifest, [test])
    return replace(
        whole,
        device=replace(whole.device, cpus=None) if test.clients else whole.device,
        layout=test.generator_layout,
        engine=generator.engine,
        fio_version=manifest.rig(generator.host).fio.version,
        seed=f"{whole.seed}/{test.generators.index(generator)}",
        targets=whole.targets // len(test.generators),
    )


def skip_reason(recipe: Recipe) -> str | None:
    """Say why a test is skipped, or return None.

    A test whose measured steps are all impossible is not worth an erase.
    """
    reasons = [step.skip for phase in recipe.planned() for step in phase.steps if step.measured]
    return reasons[0] if all(reasons) else None
