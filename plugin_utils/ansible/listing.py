"""`ansible-inventory --list` as a program whose JSON keeps the spelling of ssdlab's variables."""

from __future__ import annotations

from typing import Any, cast

from ansible.cli.inventory import InventoryCLI
from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader

from ..campaign import variables as lab_variables
from .variables import Spellings


class _Listing(InventoryCLI):
    def dump(self, stuff: dict[str, Any]) -> Any:  # type: ignore[override]
        spellings = Spellings(cast("DataLoader", self.loader))
        for host, variables in stuff["_meta"]["hostvars"].items():
            for name in set(variables).intersection(lab_variables.VARIABLES):
                try:
                    variables[name] = spellings.marked(variables[name])
                except ValueError as error:
                    raise AnsibleError(f"host {host}: {name}: {error}") from None
        return super().dump(stuff)  # type: ignore[no-untyped-call]


if __name__ == "__main__":
    _Listing.cli_executor()  # type: ignore[no-untyped-call]
