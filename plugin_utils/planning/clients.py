"""Which hosts need volumes, and which clients drive them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TypedDict

from ...module_utils.schema.devices import Entry
from ...module_utils.schema.errors import LabError
from ..config import sharing
from ..methods.shared import REMOTE
from ..validation.models import first_mistake, unknown
from .loading import Loaded


class Needs(TypedDict):
    volumes: list[dict[str, object]]
    clients: list[str]


def needs(
    loaded: Loaded, entries: Mapping[str, list[Entry]], shares: Mapping[str, object], known: Collection[str]
) -> dict[str, Needs]:
    """Return the `volumes` and `clients` of each host that has any.

    `shares` is their `lab_share`, and `known` all hosts.
    """
    found: dict[str, Needs] = {}
    servers: dict[str, str] = {}
    for host, own in entries.items():
        names = {entry.name for entry in own}
        tests = [test for test in loaded.campaign.tests if test.volume and names.intersection(test.devices or names)]
        is_shared = shares.get(host) and any(REMOTE in test.driven_from() for test in tests)
        clients = sharing.parse(shares[host], host).clients if is_shared else []
        for client in clients:
            problems = {
                unknown("host", client, known): client not in known,
                f"{client} has devices to test itself, and one load would disturb the other": client in entries,
                f"{client} is a client of {servers.get(client)} too; take turns with --limit": client in servers,
            }
            if problem := first_mistake(problems):
                raise LabError(f"host {host}: lab_share.clients: {problem}")
            servers[client] = host
        if tests:
            found[host] = {"volumes": [test.volume.model_dump() for test in tests if test.volume], "clients": clients}
    return found
