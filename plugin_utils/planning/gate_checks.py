"""Refusing a gate that no result can match, before the run instead of after it."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ...module_utils.schema.devices import Entry
from ...module_utils.schema.errors import LabError
from ..config.gates import FEWEST_DRIVES, LOADS, SELECTORS, Gate
from ..runs.manifest import Manifest
from ..tables import datasheet_figures
from ..tables.conditions import Drive
from ..tables.result import Result
from ..validation.models import unknown
from . import loads, preflight
from .loading import Loaded
from .loads import PlannedResult

_SECTOR_SIZES = (512, 4096)
_ANY = Gate(steady=True)


def check_campaign(loaded: Loaded, entries: Mapping[str, list[Entry]] | None = None) -> None:
    """Check the gates against what the campaign measures on any drive, or on those of an inventory."""
    if not loaded.campaign.gates:
        return
    possible = list(_possible_results(loaded))
    volumes = {test.volume.name for test in loaded.campaign.tests if test.volume}
    places = [
        {"host": host, "device": name}
        for host, own in (entries or {}).items()
        for name in (*(one.name for one in own), *volumes)
    ]
    for index, gate in enumerate(loaded.campaign.gates):
        problem = _mismatch(gate, [one.selectors for one in possible]) or _nothing_to_check(
            gate, _select(gate, possible)
        )
        if problem := problem or (_mismatch(gate, places) if places else None):
            raise LabError(f"{loaded.source}: gates[{index}] can never match: {problem}")


def check_run(manifest: Manifest, gates: list[Gate], planned: list[PlannedResult]) -> None:
    """Check the gates against the results that are planned for a run that has all its hosts."""
    for index, gate in enumerate(gates):
        problem = _mismatch(gate, [one.selectors for one in planned])
        if problem := problem or _lacking_drives(gate, manifest, _select(gate, planned)):
            raise LabError(f"{manifest.campaign_source}: gates[{index}] can never match: {problem}")


def doomed(gates: list[Gate], planned: list[PlannedResult]) -> Iterator[str]:
    """Name the gates that select a step that is skipped."""
    for index, gate in enumerate(gates):
        if gate.has_figures and any(one.skip for one in _select(gate, planned)):
            yield f"gates[{index}] will fail, because it selects results that are skipped; narrow it to the others."


def has_claim(manifest: Manifest, gate: Gate, result: Result | PlannedResult) -> bool:
    """Tell whether the result's drive claims a figure of the gate's that is measured under its load."""
    host, device = _place(result)
    claimed = manifest.claims.get(host, {}).get(device)
    keys = datasheet_figures.keys_for(result.position, result.load, gate.metrics)
    return any(getattr(claimed, key, None) for key in keys)


def _place(result: Result | PlannedResult) -> tuple[str, str]:
    return str(result.selectors["host"]), str(result.selectors["device"])


def _select(gate: Gate, planned: list[PlannedResult]) -> list[PlannedResult]:
    return [one for one in planned if gate.selects(one.selectors)]


def _possible_results(loaded: Loaded) -> Iterator[PlannedResult]:
    """Yield each result that the campaign can give.

    A selector that depends on the host, the drive or a trace is left out.
    """
    campaign = loaded.campaign
    for recipe, sector_size in itertools.product(preflight.recipes(loaded), _SECTOR_SIZES):
        test = recipe.method
        origins: Sequence[str | None] = test.driven_from() or [None]
        setups = itertools.product(
            [item.name for item in campaign.formats_of(test)],
            [driver.name for driver in campaign.drivers_of(test)] or [None],
            origins,
        )
        planned = loads.of_recipe(replace(recipe, layout=replace(recipe.layout, sector_size=sector_size)))
        unknowns = ("threads", "read_pct") if test.trace_files() else ()
        for (format_name, driver, origin), one in itertools.product(setups, planned):
            known = {key: value for key, value in one.selectors.items() if key not in unknowns}
            yield replace(one, selectors={**known, "format": format_name, "driver": driver, "origin": origin})


def _mismatch(gate: Gate, candidates: Sequence[Mapping[str, object]]) -> str | None:
    """Say why the gate matches none of these selectors, or return None.

    Each value must match on its own too: a slip in one of two would halve the gate without a word.
    """
    for key in (*SELECTORS, *LOADS):
        for value in getattr(gate, key) or []:
            if not any(map(_ANY.model_copy(update={key: [value]}).selects, candidates)):
                known = dict.fromkeys(str(one[key]) for one in candidates if one[key] is not None)
                shown = f"{value:g}" if isinstance(value, float) else value
                if key in LOADS and known:
                    return f"no result has the {key} {shown}; choose from {', '.join(known)}"
                return unknown(key, shown, known, "" if known else "the results have none")
    return None if any(map(gate.selects, candidates)) else "no result has all that it selects"


def _nothing_to_check(gate: Gate, chosen: list[PlannedResult]) -> str | None:
    if gate.steady and not any(one.is_judged for one in chosen):
        return "none of the tests that it selects is judged for steady state"
    claimable = (datasheet_figures.keys_for(one.position, one.load, gate.metrics) for one in chosen)
    if gate.of_claimed is not None and not any(claimable):
        return "none of the results that it selects is measured as a datasheet's figure is"
    return None


def _lacking_drives(gate: Gate, manifest: Manifest, chosen: list[PlannedResult]) -> str | None:
    if gate.of_claimed is not None and not any(has_claim(manifest, gate, one) for one in chosen):
        return "no drive has a `claimed` figure that the selected tests measure"
    if gate.outlier is not None:
        places = set(map(_place, chosen))
        drives = (Drive.from_record(one) for one in manifest.devices if (one.host, one.name) in places)
        fleets = Counter((drive.model_or_name, manifest.hosts[drive.host].platform["os"]) for drive in drives)
        if max(fleets.values()) < FEWEST_DRIVES:
            return f"it takes {FEWEST_DRIVES} drives of one model"
    return None
