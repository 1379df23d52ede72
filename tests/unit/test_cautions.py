"""The registry of cautions."""

import re

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.cautions import REGISTRY, Code, Effect, Figure, kind_of
from support import REPO


def test_every_code_has_an_entry():
    assert list(REGISTRY) == list(Code)


@pytest.mark.parametrize(
    ("code", "on_speed", "on_latency"),
    [
        ("not_saturated", Effect.FLATTERS, Effect.FLATTERS),
        ("host_cpu", Effect.UNDERSTATES, Effect.UNDERSTATES),
        ("fell_behind", Effect.DESCRIBES, Effect.FLATTERS),
        ("low_depth", Effect.UNDERSTATES, Effect.FLATTERS),
        ("reused", Effect.DESCRIBES, Effect.DESCRIBES),
        ("from_a_later_version", Effect.EITHER, Effect.EITHER),
    ],
)
def test_a_caution_says_what_it_does_to_each_figure(code, on_speed, on_latency):
    kind = kind_of(code)
    assert (kind.effect_on(Figure.SPEED), kind.effect_on(Figure.LATENCY)) == (on_speed, on_latency)


def test_the_manual_says_when_each_code_is_raised_and_knows_no_others():
    section = (REPO / "docs/results.md").read_text().partition("## When not to trust a figure")[2].partition("\n## ")[0]
    first_cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", " ".join(first_cells))) == set(Code)
