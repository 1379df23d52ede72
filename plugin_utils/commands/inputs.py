"""The commands for campaigns and inventories."""

from __future__ import annotations

import argparse

from ...module_utils.schema.errors import LabError
from .. import starter
from ..config import json_schema
from . import validating


def init(arguments: argparse.Namespace) -> str:
    return starter.write(arguments.folder)


def validate(arguments: argparse.Namespace) -> str:
    if not arguments.campaigns and not arguments.inventory:
        raise LabError("name a campaign, or an inventory with -i")
    return "\n".join([*map(validating.campaign, arguments.campaigns), *map(validating.hosts, arguments.inventory)])


def schema(_: argparse.Namespace) -> str:
    return json_schema.text()
