"""The commands for campaigns and inventories."""

from __future__ import annotations

import argparse

from ...module_utils.schema.errors import LabError
from .. import collection, starter
from ..config import json_schema
from ..planning.loading import load
from ..validation.models import unknown
from . import validating


def init(arguments: argparse.Namespace) -> str:
    return starter.write(arguments.folder)


def validate(arguments: argparse.Namespace) -> str:
    if not arguments.campaigns and not arguments.inventory:
        return validating.folder()
    return "\n".join([*map(validating.campaign, arguments.campaigns), *map(validating.hosts, arguments.inventory)])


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
    return json_schema.text()
