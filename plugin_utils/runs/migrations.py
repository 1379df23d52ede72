"""Reading what was stored in results formats 1 and 2, in today's terms. Nothing here changes a stored run.

Format 1 has sentences without codes, so the codes are found here from the sentences that it could have.
Both formats keep all tests in the manifest, as a run of format 3 does that is not under way.
Neither has compiled steps, which its unfinished tests get when it is resumed.
"""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from ...module_utils.schema.devices import Device
from .cautions import Code

# The columns that the tables of every stored run have. Never add to them, since older runs lack a later column.
_PHASE = (
    *("run", "test", "host", "os", "device", "serial", "firmware", "format", "driver", "method", "workload"),
    *("origin", "generator", "phase", "repeat", "attempt", "time"),
)
_STEP = (*_PHASE, "step", "threads", "queue_depth", "block_size", "read_pct")
_LATENCIES = ("mean", "max", "stddev", "p50", "p90", "p95", "p99", "p999", "p9999", "p99999")
_FIGURES = ("iops", "bytes_per_s", *(f"lat_{name}_us" for name in _LATENCIES))
_MEASUREMENT = (
    *_STEP,
    *("size_mix", "status", "shortened", "steady", "saturated", "together", "duration_s", "drive_writes"),
    *(direction + figure for direction in ("", "read_", "write_") for figure in _FIGURES),
    *("lat_mean_rw_avg_us", "lat_stddev_rw_avg_us"),
)
_RESULT = (
    *_MEASUREMENT,
    *("depth_achieved", "cpu_pct", "host_cpu_pct", "unwritten_pct", "idle_s", "start_spread_ms", "transport"),
    *("engine", "data", "access", "align", "capacity_bytes", "notes"),
)
COLUMNS = {
    "points": (*_RESULT, "round", "in_result", "elapsed_s", "seed"),
    "intervals": (*_MEASUREMENT, "round", "in_result", "elapsed_s"),
    "averages": (*_RESULT, "window_start", "window_end"),
    "telemetry": (
        *_PHASE,
        *("drive", "elapsed_s", "duration_s", "temperature_c", "throttled", "power_w", "wear_pct", "media_errors"),
        *("critical_warning", "host_bytes_written", "flash_bytes_written", "write_amplification"),
        *("host_cpu_pct", "host_memory_pct"),
    ),
    "histograms": (*_STEP, "round", "bin", "latency_us", "ios"),
}

_NOTES = {
    "the depth achieved": Code.LOW_DEPTH,
    "the host may be the limit": Code.HOST_CPU,
    "was still unwritten": Code.UNWRITTEN_READS,
    "was idle for": Code.PAUSE_BEFORE,
    "may have started": Code.NOT_IN_STEP,
    "the replay": Code.REPLAY_TIMING,
    "was not direct": Code.CACHED,
}


def upgrade_manifest(manifest: dict[str, Any]) -> None:
    """Change the JSON of a manifest in place, if it is of an older format."""
    manifest.setdefault("first_format", manifest["format_version"])
    if manifest["format_version"] == 1:
        _manifest_1_to_2(manifest)
    if manifest["format_version"] == 2:
        _manifest_2_to_3(manifest)


def _manifest_1_to_2(manifest: dict[str, Any]) -> None:
    manifest["format_version"] = 2
    for test in (*manifest.get("tests", []), *manifest.get("earlier_attempts", [])):
        test["stop_rules"] = test.pop("judging", {})
        test["phase_results"] = test.pop("judgements", {})
        first_words = (re.split("[:,]", warning)[0] for warning in test.get("warnings", []))
        test["cautions"] = [words.lower().replace("'", "").replace(" ", "_") for words in first_words]


def _manifest_2_to_3(manifest: dict[str, Any]) -> None:
    manifest["format_version"] = 3
    manifest.setdefault("table_bytes", manifest.pop("format_1_table_bytes", {}))


def drive_as_recorded(now: Device, recorded: Device) -> Device:
    """Return a drive as its run recorded it, if the two differ only in the length of their names.

    An older run may know a SATA drive only by SCSI's fields: 16 characters of its model, and 4 of its firmware.
    """
    model, firmware = now.model or "", now.firmware or ""
    is_cut = recorded.model == model[:16].strip() and recorded.firmware == (firmware[4:].strip() or firmware)
    return replace(now, model=recorded.model, firmware=recorded.firmware) if now.protocol == "ata" and is_cut else now


def upgrade_event(event: dict[str, Any]) -> None:
    """Change the JSON of a journal's line in place, if it is of format 1.

    A line is recognised by what it lacks. The manifest cannot say, because a runner of the last release may still be
    writing when its run is resumed.
    """
    if event["kind"] == "step" and "skipped" not in event:
        event["skipped"] = "lateness_ms" not in event
    elif event["kind"] == "verdict" and "result" not in event:
        event["result"] = dict(event)
    elif event["kind"] == "imported" and "row" not in event:
        row = {column: value for column, value in event.items() if column not in ("kind", "time")}
        event["row"] = {**row, "cautions": cautions_of(row["notes"])}


def cautions_of(notes: object) -> str | None:
    """Return the column `cautions` of a row that was stored without it."""
    if not notes:
        return None
    return " ".join(code for words, code in _NOTES.items() if words in str(notes)) or Code.SEE_NOTES.value
