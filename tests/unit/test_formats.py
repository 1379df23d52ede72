"""What a format means on a drive, and which erase it gets."""

from dataclasses import replace

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.preparation import erasing
from ansible_collections.ssd.lab.plugins.module_utils.schema import layout
from ansible_collections.ssd.lab.plugins.module_utils.schema.devices import Entry
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.layout import Format
from ansible_collections.ssd.lab.plugins.module_utils.schema.survey import EraseMethod, Sectors, Shape, Survey

GB = 10**9
DUO = Entry("duo", raw_capacity=400 * GB)


def drive(holds=320 * GB, cache=None, **fields):
    return replace(Survey.fixed(Shape(holds, Sectors(512), cache), []), **fields)


RESIZED = {"holds": 300 * GB, "factory_capacity": 320 * GB}
GROWS = {**RESIZED, "full_capacity": 320 * GB, "resize": "namespace"}


def figures(wanted, survey, entry=DUO):
    found = layout.resolve(wanted, entry, survey)
    return found.capacity, found.mechanism, found.overprovisioning_of_raw_pct, found.overprovisioning_of_usable_pct


@pytest.mark.parametrize("way", [{"capacity_pct": 80}, {"capacity_bytes": 256 * GB}, {"overprovisioning_pct": 36}])
def test_the_published_high_performance_format_whatever_size_the_drive_arrives_in(way):
    wanted = Format("hp", **way)
    assert figures(wanted, drive()) == figures(wanted, drive(**RESIZED)) == (256 * GB, "restricted range", 36, 56.25)
    assert figures(wanted, drive(**GROWS)) == (256 * GB, "namespace", 36, 56.25)


def test_stock_is_the_factory_capacity():
    assert figures(Format("stock"), drive()) == figures(Format("stock"), drive(**GROWS)) == (320 * GB, "none", 20, 25)
    assert figures(Format("stock"), drive(), Entry("duo"))[2:] == (None, None)


def test_a_size_is_rounded_down_to_the_drives_unit():
    assert figures(Format("f", capacity_pct=80), drive(**GROWS, grain=2**30))[0] == 238 * 2**30


def test_above_stock_up_to_the_raw_capacity():
    survey = drive(factory_capacity=320 * GB, resize="vendor", above_factory=True)
    assert figures(Format("f", capacity_pct=112), survey)[:2] == (358_400_000_000, "vendor")
    with pytest.raises(LabError, match="needs 416 GB, but the device holds 400 GB"):
        figures(Format("f", capacity_pct=130), survey)


def test_a_preset_holds_on_the_drives_that_have_it():
    wanted = Format("hp", capacity_pct=80, preset="fast")
    assert layout.resolve(wanted, DUO, drive(factory_capacity=320 * GB, presets=["stock", "fast"])).preset == "fast"
    assert layout.resolve(wanted, DUO, drive()).mechanism == "restricted range"


def test_what_a_format_leaves_out_is_as_the_drive_was_first_found():
    original = Shape(320 * GB, Sectors(512), write_cache=True)
    survey = drive(shape=Shape(320 * GB, Sectors(4096, 1, 8), False), original=original)
    found = layout.resolve(Format("stock"), DUO, survey)
    assert (found.sector_size, found.protection, found.write_cache) == (512, 0, True)


@pytest.mark.parametrize(
    ("wanted", "survey", "entry", "message"),
    [
        (Format("f", capacity_bytes=321 * GB), drive(), DUO, "needs 321 GB, but the device holds 320 GB"),
        (Format("f", overprovisioning_pct=7), drive(), DUO, "needs 372 GB"),
        (Format("f", overprovisioning_pct=36), drive(), Entry("x"), "needs `raw_capacity`"),
        (Format("f"), drive(), Entry("x", raw_capacity=300 * GB), "raw_capacity, 300 GB, is less"),
        (Format("stock"), drive(**RESIZED, no_resize="why"), DUO, "300 GB of its factory capacity of 320 GB.*: why"),
        (Format("stock"), drive(resize="vendor"), DUO, "give it `factory_capacity`"),
        (Format("f", sector_size=4096), drive(), DUO, "sectors of 4096, and the device offers only 512"),
        (Format("f", protection=1), drive(), DUO, "512 with protection type 1, and the device offers only 512"),
        (Format("f", sector_size=4096), drive(sector_formats=[Sectors(4096)], no_sectors="why"), DUO, "be set: why"),
        (Format("f", write_cache=True), drive(), DUO, "no volatile write cache"),
        (Format("f", write_cache=False), drive(cache=True, no_cache="why"), DUO, "cannot be switched: why"),
        (Format("f", preset="fast"), drive(), DUO, "needs the preset 'fast', and the device has none"),
    ],
)
def test_formats_that_do_not_fit(wanted, survey, entry, message):
    with pytest.raises(LabError, match=message):
        layout.resolve(wanted, entry, survey)


SANITIZE, FORMAT, DISCARD = map(EraseMethod, ("nvme-sanitize-block", "nvme-format-user", "discard"))


def chosen(methods, own=None, **request):
    return erasing.choose(Entry("x", erase=own), drive(erase_methods=methods), erasing.Request(**request)).name


def test_auto_takes_the_strongest_erase_that_may_run():
    assert chosen([SANITIZE, FORMAT, DISCARD]) == SANITIZE.name
    assert chosen([replace(SANITIZE, blocked="why"), FORMAT, DISCARD]) == FORMAT.name
    assert chosen([replace(SANITIZE, advertised=False), DISCARD]) == "discard"
    assert chosen([replace(SANITIZE, advertised=False), DISCARD], method=SANITIZE.name) == SANITIZE.name
    assert chosen([SANITIZE, FORMAT, DISCARD], own="discard", method=FORMAT.name) == "discard"


@pytest.mark.parametrize(
    ("methods", "request_", "message"),
    [
        ([replace(FORMAT, blocked="why"), DISCARD], {}, "refused: why. To do without, give it `erase: discard`"),
        ([DISCARD], {"require_purge": True}, "a purge is required, and discard is none"),
        (
            [FORMAT, DISCARD],
            {"method": SANITIZE.name},
            "cannot be erased by nvme-sanitize-block: it offers nvme-format",
        ),
        ([], {}, "neither a purge nor discard"),
    ],
)
def test_erases_that_are_refused(methods, request_, message):
    with pytest.raises(LabError, match=message):
        chosen(methods, **request_)
