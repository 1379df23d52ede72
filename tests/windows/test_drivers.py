"""Driver packages, with stand-ins for pnputil, msiexec and an installer."""

import shutil
import zipfile

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign.drivers import DriverItem
from rigs.windows import BUILT
from support.modules import given

pytestmark = pytest.mark.long

DRIVE = given("drive", serial="LABEL1")
REMOVAL = ["pnputil", "/delete-driver", "oem7.inf", "/uninstall", "/force"]


@pytest.fixture
def staged(wine, windows, tmp_path):
    """Makes a campaign's driver, and brings its package to where the host asks for it."""
    wine.add_disk("LABEL1")
    with zipfile.ZipFile(tmp_path / "maker.zip", "w") as archive:
        for folder in ("x64", "x86"):
            archive.writestr(f"{folder}/maker {folder}.inf", "makernvme 3.0")
    (tmp_path / "maker.msi").write_text("makernvme 3.0")
    shutil.copy(BUILT / "tool.exe", tmp_path / "setup.exe")

    def stage(file, **keys):
        section = {"service": "MakerNvme", "version": "3.0", "source": {"file": file}, **keys}
        driver = DriverItem(name="maker", windows=section).located(tmp_path).model_dump()
        (needed,) = windows.driver(DRIVE, driver, check=True)["files"]
        wine.path(needed["dest"]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(needed["src"], wine.path(needed["dest"]))
        return driver

    return stage


@pytest.mark.parametrize(
    ("file", "keys", "calls"),
    [
        (
            "maker.zip",
            {"inf": r"x64\maker x64.inf"},
            [["pnputil", "/add-driver", "maker x64.inf", "/install"], REMOVAL],
        ),
        ("maker.msi", {"arguments": ["FAST=1"]}, [["msiexec", "/i", "FAST=1"], ["msiexec", "/x"]]),
        (
            "setup.exe",
            {"arguments": ["/s", "a & b"], "uninstall_arguments": ["/remove"]},
            [["setup", "/s", "a & b"], ["setup", "/remove"]],
        ),
    ],
)
def test_a_campaigns_driver_is_installed_once_and_taken_out_again(wine, windows, staged, file, keys, calls):
    driver = staged(file, **keys)
    assert windows.driver(DRIVE, driver)["changes"] == ["install maker"]
    assert not windows.driver(DRIVE, driver)["changed"]
    in_box = {"name": "in-box", "windows": {"service": "stornvme"}}
    assert windows.driver(DRIVE, in_box)["changes"] == ["take out the driver maker"]
    assert wine.calls() == calls


@pytest.mark.parametrize(
    ("status", "keys", "message"),
    [
        (259, {}, "is bound to stornvme, not to MakerNvme"),
        (0, {"version": "3.1"}, "is bound to version 3.0 of MakerNvme, not 3.1"),
        (3010, {}, "Windows needs a reboot to finish this: install maker. Reboot the host, or allow that"),
        (5, {}, r"pnputil.exe /add-driver .* failed with status 5"),
        (0, {"inf": None}, r"holds x64/maker x64.inf, x86/maker x86.inf; name one of them with `inf`"),
    ],
)
def test_a_driver_that_does_not_take_the_drive_fails(wine, windows, staged, status, keys, message):
    driver = staged("maker.zip", **{"inf": "x64/maker x64.inf", **keys})
    wine.set(driver_status=status)
    with pytest.raises(LabError, match=message):
        windows.driver(DRIVE, driver)


@pytest.mark.parametrize("status", [3010, 1641])
def test_a_reboot_is_asked_for_and_the_driver_is_checked_after_it(wine, windows, staged, status):
    driver = staged("maker.msi")
    wine.set(driver_status=status)
    assert windows.driver(DRIVE, driver, may_reboot=True)["reboot"]
    trial = DriverItem(**driver).model_dump()
    with pytest.raises(LabError, match="is bound to stornvme"):
        windows.call("driver", DRIVE, trial=trial, may_reboot=True, rebooted=True)
    assert len(wine.calls()) == 1


def test_no_driver_changes_under_another_run(wine, windows, staged):
    driver = staged("maker.msi")
    wine.add_disk("OTHER")
    windows.call("reserve", given("other", serial="OTHER"), run_id="first")
    windows.process = "elsewhere 2 2"
    with pytest.raises(LabError, match="the run first is under way"):
        windows.driver(DRIVE, driver)
    assert wine.calls() == []
