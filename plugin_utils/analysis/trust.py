"""Which cautions apply to which results, and the list that explains each of them once."""

from __future__ import annotations

import string
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from ...module_utils.schema import display
from ..runs import cautions
from ..runs.cautions import Code
from ..runs.test_record import TestRecord
from ..tables.columns import Row

# With these, the figures describe something else than a drive under the published method.
_DISQUALIFYING = (Code.NULL_ENGINE, Code.FILE_TARGET, Code.SHORTENED_METHOD)
_MOST_SENTENCES = 2


@dataclass(frozen=True)
class Marks:
    """The codes of the cautions on some figures. A page refers to each by its letter, and plain text by its words."""

    codes: tuple[str, ...] = ()

    def __str__(self) -> str:
        return ", ".join(cautions.words(self.codes))

    def __bool__(self) -> bool:
        return bool(self.codes)

    @classmethod
    def joined(cls, each: Iterable[Marks]) -> Marks:
        return cls(tuple(dict.fromkeys(code for marks in each for code in marks.codes)))


def is_about_saturation(test: TestRecord, rows: list[Row]) -> bool:
    """Tell whether saturation matters to these results. A burst comes before it, and reads do not need it."""
    return test.method != "burst" and not (rows and all(row.get("read_pct") == 100 for row in rows))


def of_test(test: TestRecord, rows: list[Row]) -> list[str]:
    """Return the codes of those of a test's cautions that apply to these results of it."""
    return [code for code in test.cautions if code != Code.NOT_SATURATED or is_about_saturation(test, rows)]


def _of_rows(rows: Iterable[Row]) -> list[str]:
    return [code for row in rows for code in str(row["cautions"] or "").split()]


def marks(test: TestRecord, rows: list[Row]) -> Marks:
    return Marks(tuple(dict.fromkeys([*of_test(test, rows), *_of_rows(rows)])))


@dataclass(frozen=True)
class Entry:
    """One kind of caution. It has no `letter` if it applies to every result, and so needs no mark beside any."""

    code: str
    letter: str
    title: str
    text: str
    scope: str


def entries(measured: list[tuple[TestRecord, list[Row]]]) -> list[Entry]:
    """Return the cautions on some tests and their results: those that disqualify first, then those on whole tests."""
    sentences: dict[str, dict[str, None]] = {}
    tests: Counter[str] = Counter()
    reach: Counter[str] = Counter()
    for test, rows in measured:
        tests.update(test.cautions)
        reach.update(code for row in rows for code in marks(test, [row]).codes)
        for code, sentence in zip(test.cautions, test.warnings, strict=False):
            sentences.setdefault(code, {})[sentence] = None
    total, letters = sum(len(rows) for _, rows in measured), iter(string.ascii_letters)
    found = []
    for code in sorted({**tests, **reach}, key=lambda code: code not in _DISQUALIFYING):
        title = cautions.words([code])[0]
        is_everywhere = reach[code] == total
        scope = (
            f"{tests[code]} of {len(measured)} tests"
            if not total
            else f"{reach[code]} of {display.count(total, 'result')}"
        )
        text = (
            " ".join(map(_without_title, list(sentences.get(code, ()))[:_MOST_SENTENCES]))
            or f"{cautions.clause(code)}."
        )
        found.append(
            Entry(
                code,
                "" if is_everywhere else next(letters, "*"),
                title[0].upper() + title[1:],
                text,
                "" if is_everywhere else scope,
            )
        )
    return found


def _without_title(sentence: str) -> str:
    title, _, rest = sentence.partition(": ")
    return rest if rest and "," not in title else sentence


def verdict(found: list[Entry], *, is_complete: bool) -> tuple[str, str]:
    """Return how far a run can be trusted, as `good`, `warn` or `bad`, and in a sentence."""
    if not is_complete:
        return "bad", "The run is incomplete"
    if any(one.code in _DISQUALIFYING and not one.letter for one in found):
        return "warn", "These figures are not fit to judge a drive by"
    if found:
        return "warn", f"Read these figures with {display.count(len(found), 'caution')}"
    return "good", "Nothing casts doubt on these figures"
