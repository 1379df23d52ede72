"""What each host's fio must accept, worked out from the campaign alone."""

from __future__ import annotations

from ...module_utils.devices import layout
from ...module_utils.devices.model import Device, Entry
from ..campaigns.load import Loaded
from ..jobs.compile import Recipe

_NOWHERE = Device("file", "/dev/null", capacity=2**42, sector_size=512, erase_method=None)


def engines(loaded: Loaded) -> list[str]:
    return sorted({test.engine for test in loaded.campaign.tests})


def jobs(loaded: Loaded) -> dict[str, str]:
    """The last job of each phase that users' options or templates shape, keyed by where it comes from."""
    stock = layout.resolve(layout.Format("stock"), Entry("trial"), _NOWHERE)
    found = {}
    for item, test in enumerate(loaded.campaign.tests):
        for name in test.workloads:
            recipe = Recipe(loaded, item, name, _NOWHERE, stock, test.engine, seed="trial")
            if test.job_template or test.fio_options or recipe.workload.fio_options:
                for phase in recipe.compiled():
                    found[f"{loaded.source}: tests[{item}], workload {name!r}, {phase.name}"] = phase.steps[-1].job
    return found
