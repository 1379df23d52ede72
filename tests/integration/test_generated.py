"""Generated campaigns, with real fio on drives that record every I/O. `make test-generated` runs many."""

import json

import pytest

import rigs
from rigs.models import debian_programs
from support import recorded

pytestmark = pytest.mark.slow


def fio_for(seed):
    """Every fourth campaign has the newest fio, every fourth the oldest, and the others the system's."""
    if seed % 4 == 1:
        return rigs.newest_fio()
    return str(debian_programs("bullseye") / "fio") if seed % 4 == 3 else rigs.program("fio")


def test_a_generated_campaign_holds(campaign_seed, tmp_path, record_property):
    case = recorded.valid_case(campaign_seed, tmp_path)
    print(json.dumps(case.campaign), *case.drives, *case.files.values(), sep="\n")
    outcome = recorded.run(case, tmp_path, fio_for(campaign_seed))
    record_property("campaign ran", outcome.refusal is None)
    print(f"Refused: {outcome.refusal}" if outcome.refusal else f"The drives saw {outcome.ios:,} I/Os")
    assert not outcome.faults, "\n".join(outcome.faults)
