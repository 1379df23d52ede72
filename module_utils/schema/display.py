"""Sizes, counts and durations as people read them."""

from __future__ import annotations


def size(amount: float) -> str:
    """Write a small or round binary size in binary units, and any other in decimal units as on a drive's label."""
    for unit, factor in (("TiB", 2**40), ("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if factor <= amount < factor * 10_000 and amount % factor == 0:
            return f"{amount // factor:.0f} {unit}"
    return decimal_size(amount)


def decimal_size(amount: float) -> str:
    """Write a size in decimal units, as suits sizes that stand side by side."""
    for unit, factor in (("PB", 10**15), ("TB", 10**12), ("GB", 10**9), ("MB", 10**6)):
        if amount >= factor:
            return f"{amount / factor:.4g} {unit}"
    return f"{amount:,.0f} bytes"


def listing(heading: str, lines: list[str], most: int = 20) -> str:
    """Return a heading with the first few lines indented under it."""
    more = [f"and {len(lines) - most:,} more"] if lines[most:] else []
    return "\n  ".join([heading, *lines[:most], *more])


def count(number: int, noun: str) -> str:
    """Write a number with its noun, whose plural ends in s."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{seconds:.3g} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min" + (f" {rest} s" if rest else "")
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h" + (f" {minutes} min" if minutes else "")
