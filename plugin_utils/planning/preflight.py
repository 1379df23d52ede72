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

_NOWHERE = Device("file", "/dev/null", capacity=2**42, sector_size=512)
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
    """Return the last job of each phase that users' options or templates shape, keyed by where it comes from."""
    found = {}
    for recipe in recipes(loaded):
        test, name = recipe.method, recipe.workload_name
        recipe.planned()
        own_options = name in test.named_workloads() and loaded.campaign.all_workloads()[name].fio_options
        if test.job_template or test.fio_options or own_options:
            for phase in recipe.compiled():
                origin = f"{loaded.source}: tests[{recipe.item}], workload {name!r}, {phase.name}"
                step = phase.steps[-1]
                if test.engine == "auto":  # Each host chooses its own.
                    step = replace(step, job_file=step.job_file.without_option("ioengine"))
                found[origin] = step.job_text([_NOWHERE.path])
    return found
