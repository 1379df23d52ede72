"""What each host must accept, worked out from the campaign alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TypedDict

from ...module_utils.schema.devices import Device
from ...module_utils.schema.layout import Layout
from ..traces.facts import TraceFacts
from .compiling import Recipe
from .loading import Loaded

_NOWHERE = Device("file", "/dev/null", capacity=2**50, sector_size=512)
_ANY_TRACE = TraceFacts.model_construct(  # type: ignore[call-arg]
    reads=1, writes=1, largest=4096, span_s=1.0, bytes_by_sector={512: 8192, 4096: 8192}
)


class DriverUse(TypedDict):
    """A campaign's `driver`, and the `names` of the devices that are tested with it, or None for all."""

    driver: dict[str, object]
    names: list[str] | None


def engines(loaded: Loaded) -> list[str]:
    return sorted({test.engine for test in loaded.campaign.tests})


def drivers(loaded: Loaded) -> list[DriverUse]:
    found: list[DriverUse] = []
    for driver in loaded.campaign.drivers:
        selections = [test.devices for test in loaded.campaign.tests if driver in loaded.campaign.drivers_of(test)]
        names = None if None in selections else [name for selection in selections for name in selection or []]
        found.append({"driver": driver.model_dump(), "names": names})
    return found


def recipes(loaded: Loaded) -> Iterator[Recipe]:
    """Yield each case of each test, on a large device that is not there."""
    stock = Layout("stock", _NOWHERE.capacity, _NOWHERE.sector_size, "none")
    for item, test in enumerate(loaded.campaign.tests):
        for name in test.cases():
            yield Recipe(loaded, item, name, _NOWHERE, stock, test.engine, seed="trial", trace=_ANY_TRACE)


def jobs(loaded: Loaded) -> dict[str, str]:
    """Return jobs for each host's fio to parse, keyed by where they come from.

    They are the last of each phase, for each set of options that users or their templates give.
    """
    found = {}
    for recipe in recipes(loaded):
        test, planned = recipe.method, recipe.planned()
        given = (
            job.fio_options or (step.workload and job.shape)
            for one in planned
            for step in one.steps
            for job in step.jobs
        )
        if not (test.job_template or test.fio_options or any(given)):
            continue
        for wanted, phase in zip(planned, recipe.compiled(), strict=True):
            pairs = zip(wanted.steps, phase.steps, strict=True)
            by_options = {str([(job.fio_options, job.shape) for job in one.jobs]): (one, step) for one, step in pairs}
            for one, step in by_options.values():
                what = step.labels.load or f"workload {recipe.workload_name!r}"
                # Each host chooses its own engine.
                job_file = step.job_file.without_option("ioengine") if test.engine == "auto" else step.job_file
                if test.engine == "auto" and any(job.shape.get("sync") == "dsync" for job in one.jobs):
                    job_file = job_file.without_option("sync")  # Its value follows from the engine.
                text = replace(step, job_file=job_file).job_text([_NOWHERE.path])
                found[f"{loaded.source}: tests[{recipe.item}], {what}, {phase.name}"] = text
    return found
