"""What a review does to the devices of each test."""

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.preparation import erasing
from ansible_collections.ssd.lab.plugins.module_utils.schema.survey import EraseMethod, Survey
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import batches
from support import brief
from support.facts import drive


@pytest.mark.parametrize(
    ("offered", "used"), [("discard", "discard"), ("nvme-format-user", "nvme-sanitize-block")], ids=["discard", "purge"]
)
def test_a_drive_that_was_planned_to_be_discarded_gets_no_purge_that_it_offers_later(bench, offered, used):
    def offer(facts):
        drive()(facts)
        facts["devices"]["scratch"]["survey"]["erase_methods"] = [vars(EraseMethod(offered))]

    bench.change_facts = offer
    plan = bench.plan(brief())
    manifest = plan.manifest
    (test,) = manifest.tests
    (device,) = batches.planned_devices(plan.run, manifest, test)
    later = Survey.fixed(
        manifest.device_of(test).survey.shape, [EraseMethod("nvme-sanitize-block"), EraseMethod(offered)]
    )
    assert (test.planned_erase.name, erasing.choose(device.entry, later, device.erase).name) == (offered, used)
