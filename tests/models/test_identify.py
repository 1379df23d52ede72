"""ssdlab reads an NVMe drive's data as nvme-cli does. The models cannot vouch for that, since they are ours too."""

import json
import random
import re
import struct

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.codec import decode
from ansible_collections.ssd.lab.plugins.module_utils.schema.inspection import Discovered
from ansible_collections.ssd.lab.plugins.module_utils.schema.nvme import Identity, Namespace
from ansible_collections.ssd.lab.plugins.plugin_utils.ansible import drive_list
from rigs.models import nvme_pages
from rigs.models.nvme_pages import page

SEEDS = range(12)


def decoded_by_nvme_cli(host, drive, command):
    return json.loads(host.sh(f"nvme {command} {drive.path.removesuffix('n1')} --output-format=json"))


def test_random_controllers(host, monkeypatch):
    drive = host.plug("datacentre")
    for seed in SEEDS:
        data = bytearray(random.Random(seed).randbytes(4096))
        data[4:72] = "SERIAL".ljust(20).encode() + "A model".ljust(40).encode() + b"REV 1   "
        # Names, a small count of power states, and capacities that JSON can hold.
        data[112:128], data[768:1024], data[263] = bytes(16), bytes(256), 3
        data[286:296] = data[302:312] = bytes(10)
        monkeypatch.setattr(nvme_pages, "controller", lambda _, data=data: bytes(data))
        ours, theirs = Identity.parse(bytes(data)), decoded_by_nvme_cli(host, drive, "id-ctrl")
        assert (ours.serial, ours.model, ours.firmware) == tuple(theirs[key].strip() for key in ("sn", "mn", "fr"))
        assert (ours.controller_id, ours.total_bytes, ours.unallocated_bytes) == tuple(
            int(theirs[key]) for key in ("cntlid", "tnvmcap", "unvmcap")
        )
        bits = {
            "oacs": (None, ours.formats, ours.takes_firmware, ours.manages_namespaces),
            "fna": (ours.format_reaches_all,),
            "sanicap": (ours.sanitizes_crypto, ours.sanitizes_block),
            "vwc": (ours.has_write_cache,),
        }
        for key, flags in bits.items():
            assert all(flag in (None, bool(theirs[key] >> bit & 1)) for bit, flag in enumerate(flags)), key
        assert ours.tells_granularity == bool(theirs["ctratt"] >> 7 & 1)
        assert ours.firmware_piece_bytes == 4096 * (theirs["fwug"] % 255 or 1)
        assert len(ours.power_limits_w) == len(theirs["psds"])


def test_random_namespaces(host, monkeypatch):
    drive = host.plug("datacentre")
    for seed in SEEDS:
        data = bytearray(random.Random(seed).randbytes(4096))
        # nvme-cli prints large numbers as negative ones.
        data[7] = data[95] = 0
        data[25], data[26], data[384:] = 15, seed, bytes(4096 - 384)
        monkeypatch.setattr(nvme_pages, "namespace", lambda _, data=data: bytes(data))
        ours, theirs = Namespace.parse(bytes(data)), decoded_by_nvme_cli(host, drive, "id-ns --namespace-id=1")
        in_use = theirs["lbafs"][seed]
        assert (ours.blocks, ours.sharing, ours.ana_group, ours.nvm_set, ours.endurance_group) == tuple(
            theirs[key] for key in ("nsze", "nmic", "anagrpid", "nvmsetid", "endgid")
        )
        assert (ours.sectors.size, ours.sectors.metadata) == (2 ** in_use["ds"], in_use["ms"])
        assert ours.sectors.protection == theirs["dps"] & 7
        assert ours.format_left_pct == max(0, theirs["fpi"] - 0x80)


@pytest.mark.parametrize(
    ("nsfeat", "npwg", "npwa", "unit"),
    [(0x10, 31, 31, 16384), (0x20, 127, 127, 65536), (0x10, 31, 7, 4096), (0, 31, 31, None), (0x10, 0, 0, None)],
)
def test_a_drives_word_for_its_indirection_unit(host, drives, monkeypatch, nsfeat, npwg, npwa, unit):
    drive, usual = host.plug("datacentre"), nvme_pages.namespace

    def with_the_unit(space):
        data = bytearray(usual(space))
        data[24], data[64:68] = nsfeat, struct.pack("<HH", npwg, npwa)
        return bytes(data)

    monkeypatch.setattr(nvme_pages, "namespace", with_the_unit)
    theirs = decoded_by_nvme_cli(host, drive, "id-ns --namespace-id=1")
    assert (theirs["nsfeat"], theirs.get("npwg", npwg), theirs.get("npwa", npwa)) == (nsfeat, npwg, npwa)
    (found,) = drives.discover()
    assert found["survey"]["indirection_unit"] == unit
    listed = drive_list.describe("rig", [decode(Discovered, found)])
    assert re.findall(r"an indirection unit of (\d+) KiB", listed) == ([str(unit // 1024)] if unit else [])


def test_the_fastest_sector_format_comes_first_and_metadata_is_placed_as_the_drive_allows():
    # Each is a metadata size, a power of two for the data size, and a rank.
    layouts = {0: (0, 12, 2), 1: (64, 12, 0), 2: (8, 9, 1), 17: (0, 12, 0)}
    formats = [(128 + 4 * index, 131 + 4 * index, bytes([ms, 0, ds, rp])) for index, (ms, ds, rp) in layouts.items()]

    def parsed(flbas, dps):
        return Namespace.parse(page(4096, (25, 29, bytes([17, flbas, 1, 0x11, dps])), *formats))

    found = parsed(flbas=1, dps=0)
    assert str(found.sectors) == "4096+64"
    assert parsed(flbas=0x10, dps=8).sectors in found.formats
    assert [(str(item), item.code) for item in found.formats] == [
        ("4096", 0x21),
        ("512+8 with protection type 1", 0x112),
        ("4096", 0),
    ]
