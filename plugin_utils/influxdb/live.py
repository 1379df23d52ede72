"""Sending the intervals of a running test. They are a courtesy: the test's rows come whole at its end."""

from __future__ import annotations

from ...module_utils.schema.errors import LabError
from ..tables.columns import Row
from .outage import TIMEOUT_S, Outage
from .settings import Settings

_MOST_ROWS = 2000


def send(settings: Settings, outage: Outage, rows: list[Row]) -> None:
    from . import queries, schema, writer  # noqa: PLC0415 - slow, and a short test never gets here

    if not outage.is_resting:
        try:
            queries.Reader(settings, retries=0, timeout_s=TIMEOUT_S).check_bucket()
            with writer.connect(settings, retries=0, timeout_s=TIMEOUT_S) as connection:
                connection.write([schema.live_line(row) for row in rows[-_MOST_ROWS:]])
        except LabError as error:
            outage.note(error)
