"""The generator of campaigns draws from the whole schema. A new key fails here until it is drawn, or left out by name."""

import itertools
import json

import pytest

from ansible_collections.ssd.lab.plugins.plugin_utils.jobs import options
from ansible_collections.ssd.lab.plugins.plugin_utils.methods import METHODS
from support import REPO, generated

# A loop device has no driver, presets, power states or thermometer, and no stripe or share is built on it.
NEED_OTHER_RIGS = {"drivers", "preset", "power_state", "max_temperature", "chunk", "file_size", "filesystem", "files"}
# These say how to judge, what to install, and how to read a trace.
NOT_OF_THE_LOAD = {"Gate", "DriverItem", "WindowsDriver", "SourceItem", "TraceFile", "TableLayout"}
# These need what not every host has, such as polled queues, NUMA nodes or a newer fio.
OPTIONS_LEFT_OUT = """
    hipri sqthread_poll sqthread_poll_cpu force_async nowait userspace_reap cmdprio cmdprio_class cmdprio_percentage
    cpumask numa_cpu_nodes numa_mem_policy write_hint mem_align percentage_sequential dedupe_mode
    dedupe_working_set_percentage thinktime_blocks_type thinktime_iotime write_iolog log_entries log_max_value log_prio
    log_window_value
"""


@pytest.fixture(scope="module")
def campaigns():
    return [case.campaign for case in itertools.islice(generated.cases(0), 3000)]


def keys_in(value):
    if isinstance(value, dict):
        return {*value, *(key for one in value.values() for key in keys_in(one))}
    return {key for one in value for key in keys_in(one)} if isinstance(value, list) else set()


def test_every_method_is_drawn(campaigns):
    assert {test["method"] for campaign in campaigns for test in campaign["tests"]} == set(METHODS)


def test_every_key_of_a_campaign_is_drawn(campaigns):
    schema = json.loads((REPO / "docs/campaign.schema.json").read_text())
    parts = [schema, *(part for name, part in schema["$defs"].items() if name not in NOT_OF_THE_LOAD)]
    known = {key for part in parts for form in part.get("anyOf", [part]) for key in form.get("properties", {})}
    assert known - keys_in(campaigns) == NEED_OTHER_RIGS


def test_every_allowed_option_is_drawn():
    assert options.ALLOWED - keys_in(list(generated.OPTIONS)) == set(OPTIONS_LEFT_OUT.split())
