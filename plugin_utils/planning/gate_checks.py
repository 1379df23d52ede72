"""Refusing a gate that no result can match, before the run instead of after it."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ...module_utils.schema.devices import Entry
from ...module_utils.schema.errors import LabError
from ..config.gates import FEWEST_DRIVES, LOADS, SELECTORS, Gate
from ..runs.manifest import Manifest
from ..tables import datasheet_figures
from ..tables.columns import Row
from ..validation.models import unknown
from . import loads, preflight
from .loading import Loaded

_SECTOR_SIZES = (512, 4096)
_ANY = Gate(steady=True)


def check_campaign(loaded: Loaded, entries: Mapping[str, list[Entry]] | None = None) -> None:
    """Check the gates against what the campaign measures on any drive, or on those of an inventory."""
    if not loaded.campaign.gates:
        return
    rows = list(_possible_rows(loaded))
    places: list[Row] = [{"host": host, "device": one.name} for host, own in (entries or {}).items() for one in own]
    volumes = {test.volume.name for test in loaded.campaign.tests if test.volume}
    places += [{"host": host, "device": name} for host in entries or {} for name in volumes]
    for index, gate in enumerate(loaded.campaign.gates):
        problem = _mismatch(gate, rows) or _nothing_to_check(gate, rows) or (places and _mismatch(gate, places))
        if problem:
            raise LabError(f"{loaded.source}: gates[{index}] can never match: {problem}")


def check_run(manifest: Manifest, gates: list[Gate], rows: list[Row]) -> None:
    """Check the gates against the `rows` that are planned for a run that has all its hosts."""
    for index, gate in enumerate(gates):
        if problem := _mismatch(gate, rows) or _lacking_drives(gate, manifest, list(filter(gate.selects, rows))):
            raise LabError(f"{manifest.campaign_source}: gates[{index}] can never match: {problem}")


def doomed(gates: list[Gate], rows: list[Row]) -> Iterator[str]:
    """Name the gates that select a step that is skipped."""
    for index, gate in enumerate(gates):
        if gate.has_figures and any(row["skip"] and gate.selects(row) for row in rows):
            yield f"gates[{index}] will fail, because it selects results that are skipped; narrow it to the others."


def _possible_rows(loaded: Loaded) -> Iterator[Row]:
    """Yield the labels of each result that the campaign can give.

    A label that depends on the host, the drive or a trace is left out.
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
        rows = loads.of_recipe(replace(recipe, layout=replace(recipe.layout, sector_size=sector_size)))
        unknowns = ("threads", "read_pct") if test.trace_files() else ()
        for (format_name, driver, origin), row in itertools.product(setups, rows):
            known = {key: value for key, value in row.items() if key not in unknowns}
            yield {**known, "format": format_name, "driver": driver, "origin": origin}


def _mismatch(gate: Gate, rows: list[Row]) -> str | None:
    """Say why the gate matches none of the rows, or return None.

    Each value must match on its own too: a slip in one of two would halve the gate without a word.
    """
    for key in (*SELECTORS, *LOADS):
        for value in getattr(gate, key) or []:
            if not any(map(_ANY.model_copy(update={key: [value]}).selects, rows)):
                known = dict.fromkeys(str(row[key]) for row in rows if row[key] is not None)
                shown = f"{value:g}" if isinstance(value, float) else value
                if key in LOADS and known:
                    return f"no result has the {key} {shown}; choose from {', '.join(known)}"
                return unknown(key, shown, known, "" if known else "the results have none")
    return None if any(map(gate.selects, rows)) else "no result has all that it selects"


def _nothing_to_check(gate: Gate, rows: list[Row]) -> str | None:
    chosen = [row for row in rows if gate.selects(row)]
    if gate.steady and not any(row["is_judged"] for row in chosen):
        return "none of the tests that it selects is judged for steady state"
    if gate.of_claimed is not None and not any(datasheet_figures.keys_for(row, gate.metrics) for row in chosen):
        return "none of the results that it selects is measured as a datasheet's figure is"
    return None


def _lacking_drives(gate: Gate, manifest: Manifest, chosen: list[Row]) -> str | None:
    if gate.of_claimed is not None:
        claims = ((manifest.claims.get(str(row["host"]), {}).get(str(row["device"])), row) for row in chosen)
        figures = (
            getattr(one, key, None) for one, row in claims for key in datasheet_figures.keys_for(row, gate.metrics)
        )
        if not any(figures):
            return "no drive has a `claimed` figure that the selected tests measure"
    if gate.outlier is not None:
        models = {(device.host, device.name): device.found.model or device.name for device in manifest.devices}
        fleets = defaultdict(set)
        for row in chosen:
            place = (str(row["host"]), str(row["device"]))
            fleets[models[place], row["os"]].add(place)
        if max(map(len, fleets.values())) < FEWEST_DRIVES:
            return f"it takes {FEWEST_DRIVES} drives of one model"
    return None
