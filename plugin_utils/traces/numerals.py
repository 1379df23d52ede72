"""The numbers of a table as spreadsheets write them: with thousands separators, a decimal comma or an exponent."""

from __future__ import annotations

import re
from decimal import Decimal

_MOST_DIGITS = 20
_NUMBER = re.compile(
    r"(?P<whole>\d{1,20}|[1-9]\d{0,2}(?P<thousands>[,.'\u2019\s])\d{3}(?:(?P=thousands)\d{3}){0,5})"
    r"(?:(?!(?P=thousands))(?P<mark>[.,])(?P<fraction>\d{1,20}))?"
    r"(?P<exponent>[eE][-+]?\d{1,2})?"
)
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_OTHER_MARK = {".": ",", ",": "."}
_MARK_NAMES = {".": "point", ",": "comma"}


class UnclearNumberError(ValueError):
    """A cell holds a number, but the way in which it was saved hides its value."""


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


class Numerals:
    """Read the numbers of one table, which must all have the same decimal mark.

    A number such as 1,234 can be read in two ways. It follows the numbers before it, or else the custom for the
    table's separator. Where there is no such custom, it is refused.
    """

    def __init__(self, separator: str) -> None:
        self._separator = separator
        self._decimal_mark = ""

    def whole(self, text: str, what: str) -> int:
        if text.isdecimal() and len(text) <= _MOST_DIGITS:
            return int(text)
        value = self._read(text, what, is_count=True)
        if value != int(value):
            raise ValueError(
                f"the {what} is not a whole number; if {text.strip()!r} has a thousands separator, save it without"
            )
        return int(value)

    def ticks(self, text: str, tick_ns: int) -> int:
        """Return a timestamp in nanoseconds. It must be written without a fraction, which betrays a larger unit."""
        if text.isdecimal() and len(text) <= _MOST_DIGITS:
            return int(text) * tick_ns
        value = self._read(text, "timestamp", is_count=True)
        if value.as_tuple().exponent:
            raise ValueError("the timestamp is not a whole number")
        return int(value) * tick_ns

    def time(self, text: str, unit_ns: int) -> int:
        """Return a timestamp, which may have a fraction, in nanoseconds."""
        if text.isdecimal() and len(text) <= _MOST_DIGITS:
            return int(text) * unit_ns
        if self._decimal_mark:
            whole, _, fraction = text.partition(self._decimal_mark)
            if whole.isdecimal() and fraction.isdecimal() and len(text) <= _MOST_DIGITS:
                return int(int(whole + fraction) * unit_ns // 10 ** len(fraction))
        numerator, denominator = self._read(text, "timestamp", is_count=False).as_integer_ratio()
        return numerator * unit_ns // denominator

    def _read(self, text: str, what: str, *, is_count: bool) -> Decimal:
        text = text.strip()
        if not (found := _NUMBER.fullmatch(text)):
            raise ValueError(f"the {what} is not a {'whole ' if is_count else ''}number")
        if ambiguous := _AMBIGUOUS.fullmatch(text):
            self._decimal_mark = self._decimal_mark or self._customary_mark(ambiguous, what, is_count=is_count)
            return Decimal(text.replace(ambiguous[1], "." if ambiguous[1] == self._decimal_mark else ""))
        if mark := found["mark"] or _OTHER_MARK.get(found["thousands"]):
            self._decimal_mark = self._decimal_mark or mark
            if mark != self._decimal_mark:
                raise ValueError(
                    f"the {what} {text!r} does not fit the decimal {_MARK_NAMES[self._decimal_mark]} that earlier "
                    "numbers were read with; save the table with one decimal mark and no thousands separators"
                )
        digits = found["whole"].replace(found["thousands"] or "", "")
        value = Decimal(f"{digits}.{found['fraction'] or ''}{found['exponent'] or ''}")
        if int(value.as_tuple().exponent) > 0:
            raise UnclearNumberError(
                f"the {what} {text!r} lacks its last digits, as when a spreadsheet rounds a long number; "
                "use the original file, or save the column with all its digits"
            )
        return value

    def _customary_mark(self, number: re.Match[str], what: str, *, is_count: bool) -> str:
        """Return the decimal mark of a table whose first number with a point or a comma could have either."""
        if number[1] == ("," if self._separator == ";" else "."):
            return number[1]
        if is_count and self._separator == ",":
            return "."
        raise UnclearNumberError(
            f"the {_MARK_NAMES[number[1]]} in the {what} {number[0]!r} could be a thousands separator or a decimal "
            "mark; save the table with commas between its columns, decimal points and no thousands separators"
        )
