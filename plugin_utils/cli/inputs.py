"""The commands for campaigns and inventories."""

from __future__ import annotations

import argparse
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
from .. import collection
from ..campaign import datasheet, inventory, model
from ..campaign import variables as lab_variables
from ..fio.sections import INSTEAD_OF_VERIFY, Surroundings
from ..influxdb import settings
from ..plan import checks
from ..plan.loading import load
from ..validation import yaml_file
from ..validation.models import unknown
from . import starter

# Ansible quotes the lines around a mistake, with their numbers, and one of them may hold a token.
_EXCERPT = re.compile(r"^ *(\d+ .*|\^.*)\n", re.MULTILINE)
_LISTING = f"{__name__.rpartition('.cli.')[0]}.ansible.listing"
_TEXTS = ("lab_campaign", "lab_format", "lab_results_dir", "lab_run_id", "lab_work_dir")


def init(arguments: argparse.Namespace) -> str:
    return starter.write(arguments.folder)


def validate(arguments: argparse.Namespace) -> str:
    if not arguments.campaigns and not arguments.inventory:
        return _validate_folder()
    return "\n".join([*map(_validate_campaign, arguments.campaigns), *map(_validate_hosts, arguments.inventory)])


def campaigns(arguments: argparse.Namespace) -> str:
    shipped = {path.stem: path for path in sorted(collection.CAMPAIGNS.glob("*.yml"))}
    if arguments.name is None:
        width = max(map(len, shipped)) + 2
        lines = (f"{name:{width}}{load(str(path)).campaign.description}" for name, path in shipped.items())
        return "\n".join([*lines, "", "To start from one, run: ssdlab campaigns NAME > campaign.yml"])
    if arguments.name not in shipped:
        raise LabError(unknown("campaign", arguments.name, shipped))
    return shipped[arguments.name].read_text(encoding="utf-8").rstrip()


def schema(_: argparse.Namespace) -> str:
    return model.json_schema_text()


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
    "lab_tags": settings.parse_tags,
    "lab_share": lab_variables.parse_share,
    "lab_power_switch": inventory.parse_host_switch,
    "lab_rivals": datasheet.rivals,
    "lab_firmware": lab_variables.parse_firmware,
    "lab_fio": lab_variables.parse_fio,
}


def _validate_campaign(name_or_path: str) -> str:
    loaded = load(name_or_path)
    for definition in checks.sample_definitions(loaded):
        definition.compiled()
    checks.check_campaign_gates(loaded)
    count = loaded.campaign.tests_of_a_device()
    lines = [f"{loaded.source} is valid: {display.count(count, 'test')} for each device"]
    files = loaded.read_job_files(loaded.campaign.all_workloads(), Surroundings())
    lines += (f"The job file of {name} has `verify`: {INSTEAD_OF_VERIFY}." for name in files if files[name].verifies)
    return "\n".join(lines)


def _validate_folder() -> str:
    """Check the inventory that ansible.cfg names, and the campaigns that this names in turn."""
    if not Path("ansible.cfg").exists():
        raise LabError("this folder has no ansible.cfg; name a campaign, or an inventory with -i, or run `ssdlab init`")
    listed = _listed("The inventory", [])
    lines = [_checked("The inventory", listed)]
    for name in dict.fromkeys(
        yaml_file.scalar_text(variables.get("lab_campaign") or "quick") for variables in listed.values()
    ):
        lines.append(
            f"The campaign {name} is not checked, for its expression" if "{{" in name else _validate_campaign(name)
        )
    return "\n".join(lines)


def _validate_hosts(path: Path) -> str:
    if not path.exists():
        raise LabError(f"the inventory {path} does not exist")
    return _checked(str(path), _listed(str(path), ["--inventory", str(path.absolute())]))


def _checked(source: str, listed: dict[str, dict[str, Any]]) -> str:
    """Check the `lab_*` variables of an inventory.

    A value with an expression or a vault in it is known only to a playbook.
    """
    later = set()
    for host, variables in listed.items():
        lab_variables.check_names(variables, host)
        for name in (name for name in _TEXTS if isinstance(variables.get(name), int | float)):
            try:
                yaml_file.scalar_text(variables[name])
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
    text_again = json.JSONDecoder(object_hook=lambda item: item.get("__ansible_unsafe", yaml_file.from_json(item)))
    return dict(text_again.decode(done.stdout)["_meta"]["hostvars"])
