"""Which cautions apply to which results, and the list that explains each of them once."""

from __future__ import annotations

import string
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ...module_utils.schema import display
from .. import cautions
from ..cautions import Code
from ..results.result import Result
from ..run.test_record import TestRecord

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


class _Traits(NamedTuple):
    """All that decides which of a test's cautions apply to some results."""

    are_any: bool
    only_read: bool
    any_is_unsteady: bool
    any_is_unsaturated: bool

    @classmethod
    def of(cls, results: list[Result]) -> _Traits:
        only_read, is_unsteady, is_unsaturated = bool(results), False, False
        for one in results:
            only_read &= one.load.only_reads
            is_unsteady |= one.steady is False
            is_unsaturated |= one.saturated is False
        return cls(bool(results), only_read, is_unsteady, is_unsaturated)

    def has_lasting_writes(self, method: str) -> bool:
        return method != "burst" and not self.only_read

    def codes_from(self, test: TestRecord) -> tuple[str, ...]:
        return _select(self, tuple(test.cautions), test.method, is_filled=test.is_filled)


@lru_cache(maxsize=1024)
def _select(traits: _Traits, codes: tuple[str, ...], method: str, *, is_filled: bool) -> tuple[str, ...]:
    """Return those of a test's cautions that apply to results with these traits."""
    is_written = traits.has_lasting_writes(method)
    applies: dict[str, bool] = {
        Code.NOT_STEADY: traits.any_is_unsteady,
        Code.NOT_SATURATED: traits.any_is_unsaturated or not is_filled,
    }
    own = (code for code in codes if not traits.are_any or applies.get(code, True))
    return tuple(code for code in own if is_written or not cautions.kind_of(code).needs_writes)


def has_lasting_writes(test: TestRecord, results: list[Result]) -> bool:
    """Tell whether saturation matters to these results. A burst comes before it, and reads do not need it."""
    return _Traits.of(results).has_lasting_writes(test.method)


def cautions_of_test(test: TestRecord, results: list[Result]) -> list[str]:
    """Return the codes of those of a test's cautions that apply to these results of it.

    A load of a matrix can have verdicts of its own, or come before those of its test.
    """
    return list(_Traits.of(results).codes_from(test))


def marks(test: TestRecord, results: list[Result]) -> Marks:
    own = [code for one in results for code in one.cautions]
    return Marks(tuple(dict.fromkeys([*cautions_of_test(test, results), *own])))


def marks_on(*results: Result) -> Marks:
    """Return the cautions on these results, which may be of several tests."""
    each = [marks(one.test, [one]) for one in results]
    return each[0] if len(each) == 1 else Marks.joined(each)


def marks_by_test(results: Iterable[Result]) -> list[tuple[TestRecord, Marks]]:
    """Return each test that these results are of, with the cautions on them."""
    by_test: dict[str, list[Result]] = {}
    for one in results:
        by_test.setdefault(one.test.id, []).append(one)
    return [(own[0].test, marks(own[0].test, own)) for own in by_test.values()]


def is_host_limited(results: Iterable[Result]) -> bool:
    """Tell whether the host may have held any of these results back, so that nothing follows from their order."""
    return any(Code.HOST_CPU in one.cautions for one in results)


@dataclass(frozen=True)
class Explanation:
    """One kind of caution. It has no `letter` if it applies to every result, and so needs no mark beside any."""

    code: str
    letter: str
    title: str
    text: str
    scope: str


def explain(measured: list[tuple[TestRecord, list[Result]]]) -> list[Explanation]:
    """Return the cautions on some tests and their results: those that disqualify first, then those on whole tests."""
    sentences: dict[str, dict[str, None]] = {}
    tests: Counter[str] = Counter()
    reach: Counter[str] = Counter()
    for test, results in measured:
        tests.update(test.cautions)
        reach.update(code for one in results for code in marks_on(one).codes)
        for code, sentence in zip(test.cautions, test.warnings, strict=False):
            sentences.setdefault(code, {})[sentence] = None
    total, letters = sum(len(results) for _, results in measured), iter(string.ascii_letters)
    found = []
    for code in sorted({**tests, **reach}, key=lambda code: not cautions.kind_of(code).disqualifies):
        title = cautions.kind_of(code).words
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
            Explanation(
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


def verdict(found: list[Explanation], *, is_complete: bool) -> tuple[str, str]:
    """Return how far a run can be trusted, as `good`, `warn` or `bad`, and in a sentence."""
    if not is_complete:
        return "bad", "The run is incomplete"
    if any(cautions.kind_of(one.code).disqualifies and not one.letter for one in found):
        return "warn", "These figures are not fit to judge a drive by"
    if found:
        return "warn", f"Read these figures with {display.count(len(found), 'caution')}"
    return "good", "Nothing casts doubt on these figures"
