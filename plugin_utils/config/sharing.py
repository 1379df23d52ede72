"""The inventory variable `lab_share`."""

from __future__ import annotations

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, SecretStr, model_validator

from ...module_utils.schema.volumes import SMB_PORT, Share
from ..jobs.workloads import TOTAL
from ..validation.credentials import WithSecret
from ..validation.models import Name, Some, Text, Whole, is_one_line, refuse_repeats
from ..validation.sources import matching

# The name of the generators' sum in the results.


def _password(value: object) -> object:
    if value is None:
        raise ValueError(f"is required, here or in the environment variable {ShareItem.VARIABLE}")
    if not isinstance(value, str) or not value or not is_one_line(value):
        raise ValueError("must be one line of text, in quotes")
    return value


class ShareItem(WithSecret):
    SECRET = "password"
    VARIABLE = "SSDLAB_SHARE_PASSWORD"

    address: Annotated[Text, matching(r"[A-Za-z0-9:][A-Za-z0-9.:-]*", "a host's name or an IP address")]
    clients: Some[Name]
    user: Annotated[Text, matching(r"(\w[\w.-]*\\)?\w[\w.@-]*", "letters, digits and _.@-, after any DOMAIN\\")]
    password: Annotated[SecretStr, BeforeValidator(_password)] = Field(default=None, validate_default=True)
    port: Annotated[Whole, Field(ge=1, le=65535)] = SMB_PORT
    rdma: bool = False

    @model_validator(mode="after")
    def _distinct_clients(self) -> Self:
        refuse_repeats(self.clients, "clients:")
        if TOTAL in self.clients:
            raise ValueError(f"a client cannot be named {TOTAL}, which is their sum in the results")
        return self

    def share(self) -> Share:
        return Share(self.address, self.user, self.port, self.rdma)


def parse(value: object, host: str) -> ShareItem:
    return ShareItem.parse(value, f"host {host}", "lab_share")
