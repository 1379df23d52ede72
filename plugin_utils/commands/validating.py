"""`ssdlab validate`: all that can be checked of a campaign or an inventory without a host."""

from __future__ import annotations

import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...module_utils.schema import display
from ...module_utils.schema.devices import Entry
from ...module_utils.schema.errors import LabError
from ..config import brought_fio, datasheet, firmware, inventory, sharing, slips
from ..influxdb import settings, tags
from ..planning import gate_checks, preflight
from ..planning.loading import load
from ..validation import scalars

# Ansible quotes the lines around a mistake, with their numbers, and one of them may hold a token.
_EXCERPT = re.compile(r"^ *(\d+ .*|\^.*)\n", re.MULTILINE)
_LISTING = f"{__name__.rpartition('.commands.')[0]}.ansible.listing"
_TEXTS = ("lab_campaign", "lab_format", "lab_results_dir", "lab_run_id", "lab_work_dir")


def _consented_entries(devices: object, host: str) -> list[Entry]:
    """Read a host's devices, and refuse a block device that has neither `destroy_data` nor `read_only`.

    Whether a file needs consent depends on who wrote it, which only its host can tell.
    """
    entries = inventory.entries(devices, host)
    for entry in entries:
        if not (entry.file or entry.destroy_data or entry.read_only):
            raise LabError(
                f"host {host}: device {entry.name!r}: testing destroys all data on it; "
                "to allow that, set `destroy_data: true` on it, or `read_only: true` to only read it"
            )
    return entries


PARSERS: dict[str, Callable[[object, str], object]] = {
    "lab_devices": _consented_entries,
    "lab_influxdb": lambda value, host: settings.parse(value, f"host {host}"),
    "lab_tags": tags.parse,
    "lab_share": sharing.parse,
    "lab_rivals": datasheet.rivals,
    "lab_firmware": firmware.parse,
    "lab_fio": brought_fio.parse,
}


def campaign(name_or_path: str) -> str:
    loaded = load(name_or_path)
    for recipe in preflight.recipes(loaded):
        recipe.compiled()
    gate_checks.check_campaign(loaded)
    count = loaded.campaign.tests_of_a_device()
    return f"{loaded.source} is valid: {display.count(count, 'test')} for each device"


def folder() -> str:
    """Check the inventory that ansible.cfg names, and the campaigns that this names in turn."""
    if not Path("ansible.cfg").exists():
        raise LabError("this folder has no ansible.cfg; name a campaign, or an inventory with -i, or run `ssdlab init`")
    listed = _listed("The inventory", [])
    lines = [_checked("The inventory", listed)]
    for name in dict.fromkeys(scalars.text(variables.get("lab_campaign") or "quick") for variables in listed.values()):
        lines.append(f"The campaign {name} is not checked, for its expression" if "{{" in name else campaign(name))
    return "\n".join(lines)


def hosts(path: Path) -> str:
    if not path.exists():
        raise LabError(f"the inventory {path} does not exist")
    return _checked(str(path), _listed(str(path), ["--inventory", str(path.absolute())]))


def _checked(source: str, listed: dict[str, dict[str, Any]]) -> str:
    """Check the `lab_*` variables of an inventory.

    A value with an expression or a vault in it is known only to a playbook.
    """
    later = set()
    for host, variables in listed.items():
        slips.check(variables, host)
        for name in (name for name in _TEXTS if isinstance(variables.get(name), int | float)):
            try:
                scalars.text(variables[name])
            except ValueError as error:
                raise LabError(f"host {host}: {name}: {error}") from None
        for name in (name for name in PARSERS if variables.get(name)):
            if any(mark in json.dumps(variables[name]) for mark in ("{{", "__ansible_vault")):
                later.add(name)
            else:
                PARSERS[name](variables[name], host)
    count = sum(bool(variables.get("lab_devices")) for variables in listed.values())
    if not count:
        raise LabError(f"{source}: no host has lab_devices")
    unchecked = f"; not checked, for their expressions: {', '.join(sorted(later))}" if later else ""
    return f"{source} is valid: {display.count(count, 'host')} with devices{unchecked}"


def _listed(source: str, options: list[str]) -> dict[str, dict[str, Any]]:
    """Ansible itself reads it, in whatever format, with its group_vars."""
    strict = {"ANSIBLE_INVENTORY_UNPARSED_FAILED": "true", "ANSIBLE_DUPLICATE_YAML_DICT_KEY": "error"}
    command = [sys.executable, "-m", _LISTING, "--list", *options]
    done = subprocess.run(
        command, env={**os.environ, **strict}, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise LabError(f"{source}: Ansible cannot read it:\n{_EXCERPT.sub('', done.stderr).strip()}")
    text_again = json.JSONDecoder(object_hook=lambda item: item.get("__ansible_unsafe", scalars.from_json(item)))
    return dict(text_again.decode(done.stdout)["_meta"]["hostvars"])
