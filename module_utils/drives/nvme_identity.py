"""What an NVMe controller says of itself."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Identity:
    """What ssdlab needs of Identify Controller."""

    serial: str
    controller_id: int
    formats: bool
    formats_crypto: bool
    format_reaches_all: bool
    erase_reaches_all: bool
    sanitizes_block: bool
    sanitizes_crypto: bool
    manages_namespaces: bool
    tells_granularity: bool
    may_hide_namespaces: bool
    has_write_cache: bool
    total_bytes: int
    unallocated_bytes: int
    power_limits_w: list[float]

    @classmethod
    def parse(cls, data: dict[str, Any]) -> Identity:
        oacs, fna, sanicap = data["oacs"], data["fna"], data.get("sanicap", 0)
        return cls(
            serial=data["sn"].strip(),
            controller_id=data["cntlid"],
            formats=bool(oacs & 2),
            formats_crypto=bool(oacs & 2 and fna & 4),
            format_reaches_all=bool(fna & 1),
            erase_reaches_all=bool(fna & 3),
            sanitizes_block=bool(sanicap & 2),
            sanitizes_crypto=bool(sanicap & 1),
            manages_namespaces=bool(oacs & 8),
            tells_granularity=bool(data.get("ctratt", 0) & 0x80),
            may_hide_namespaces=bool(data["cmic"] & 2 and not oacs & 8 and data["nn"] > 1),
            has_write_cache=bool(data["vwc"] & 1),
            # A float, a string or an integer, by version.
            total_bytes=int(data["tnvmcap"]),
            unallocated_bytes=int(data["unvmcap"]),
            power_limits_w=[
                state["max_power"] / (10_000 if state.get("max_power_scale", state.get("flags", 0)) & 1 else 100)
                for state in data.get("psds", [])
            ],
        )
