"""Readings from logs and tools that are laid out here as their specifications say, and the alarms that follow."""

import struct

import pytest

from ansible_collections.ssd.lab.plugins.module_utils import telemetry
from ansible_collections.ssd.lab.plugins.module_utils.schema.devices import Readings
from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.module_utils.schema.events import Sample
from ansible_collections.ssd.lab.plugins.module_utils.schema.nvme import Logs
from ansible_collections.ssd.lab.plugins.module_utils.telemetry import DriveReadings
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import datasheet, vendors

OCP_GUID = 0xAFD514C97C6F4F9CA4F2BFEA2810AFC5


class Nvme:
    def __init__(self, has_ocp=True):
        self.state = {
            "warning": 0,
            "kelvin": 313,
            "units": 10**6,
            "errors": 2,
            "throttled_s": 9,
            "flash": 2**70,
            "level": 0,
        }
        self.has_ocp, self.asked = has_ocp, []

    def page(self, number):
        state, page = self.state, bytearray(512)
        self.asked.append(number)
        if number == 2:
            struct.pack_into(
                "<BH2xB42xQ104xQ56xI12xI",
                page,
                0,
                *(state["warning"], state["kelvin"], 7),
                *(state[key] for key in ("units", "errors", "throttled_s")),
                2 << 16 | 1250,
            )
        else:
            page[:16], page[97] = state["flash"].to_bytes(16, "little"), state["level"]
            page[496:] = (OCP_GUID * self.has_ocp).to_bytes(16, "little")
        return bytes(page)


def second_sample(nvme, max_temperature=None, **changes):
    drive = DriveReadings("d", [Logs(nvme.page).read], max_temperature)
    assert drive.sample(Sample(0))[1] is None, "what a drive had before the test is no alarm"
    nvme.state.update(changes)
    sample, alarm = drive.sample(Sample(0))
    readings = {name: value for name, value in vars(sample).items() if name not in ("time", "drive")}
    return {name: value for name, value in readings.items() if value is not None}, alarm


def test_readings_and_write_amplification():
    fields, alarm = second_sample(Nvme(), units=10**6 + 1000, flash=2**70 + 1_280_000_000)
    assert alarm is None
    assert fields == {
        "temperature_c": 40,
        "power_w": 12.5,
        "wear_pct": 7,
        "media_errors": 2,
        "critical_warning": 0,
        "host_bytes_written": 512_000_000,
        "flash_bytes_written": 1_280_000_000,
        "write_amplification": 2.5,
        "throttled": False,
    }


def test_another_makers_log_is_not_taken_for_ocps_and_is_asked_for_once():
    nvme = Nvme(has_ocp=False)
    fields, _ = second_sample(nvme, units=10**7)
    assert not {"flash_bytes_written", "write_amplification"} & set(fields)
    assert nvme.asked == [2, 0xC0, 2]


@pytest.mark.parametrize("change", [{"throttled_s": 12}, {"level": 1}])
def test_throttling(change):
    assert second_sample(Nvme(), **change)[0]["throttled"] is True


@pytest.mark.parametrize(
    ("change", "alarm"),
    [
        ({"kelvin": 343}, None),
        ({"kelvin": 344}, ("interrupted", "stopped, because d reached 71 °C and max_temperature is 70 °C")),
        (
            {"warning": 4},
            ("interrupted", "stopped, because d gave the critical SMART warning 0x04: its reliability is degraded"),
        ),
        ({"errors": 3}, ("failed", "d reported 1 new media error")),
    ],
)
def test_alarms(change, alarm):
    assert second_sample(Nvme(), 70, **change)[1] == alarm


def test_a_vendors_tool():
    section = Readings(**vendors.load("fusion-io").telemetry.model_dump())
    printed = "\tPCIe Bus power: avg 21.50W max 24.9W\n\tInternal temperature: 78.25 degC, max 79 degC\n"
    printed += "\tRated PBW: 5.00 PB, 97.50% remaining\n\t   Physical bytes written: 1,234,567\n"
    expected = {
        "temperature_c": 78.25,
        "power_w": 21.5,
        "wear_pct": 2.5,
        "flash_bytes": 1234567,
        "throttle_level": True,
    }
    assert telemetry.parse_vendor_output(printed, section) == expected
    assert telemetry.parse_vendor_output("Internal temperature: ... degC", section) == {}


def test_claims_keep_their_units_apart_and_survive_the_manifest():
    given = {
        "read_bandwidth": "3000 MB/s",
        "write_bandwidth": "1000MiB/s",
        "read_iops": "1.5M",
        "read_latency": "0.08ms",
    }
    parsed = datasheet.Datasheet(**given)
    assert [getattr(parsed, key) for key in given] == [3e9, 1000 * 2**20, 1.5e6, 80]
    assert datasheet.Datasheet.model_validate_json(parsed.model_dump_json()) == parsed


@pytest.mark.parametrize(
    "given", [{"read_bandwidth": 3000}, {"read_bandwidth": "6Gb/s"}, {"read_latency": 80}, {"read_iops": "1,400"}]
)
def test_a_claim_that_could_mean_two_things_is_refused(given):
    with pytest.raises(LabError, match=f"{next(iter(given))}.*write it like"):
        datasheet.rivals([{"name": "r", "claimed": given}], "rig")
