"""What users write about drives: vendor profiles and drivers."""

import hashlib
import json
from dataclasses import asdict

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import inventory, vendors
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import load

ERASE = [["tool", "{target}"]]
URL = "https://example.com/driver.deb"


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"erase": "nvme-sanitise-block"}, "erase: unknown erase method .* did you mean 'nvme-sanitize-block'"),
        ({"erase": "vendor"}, "name its profile with `vendor`"),
        ({"factory_capacity": 320}, "320 bytes is too small"),
        ({"vendor": "fusionio"}, "vendor: unknown vendor 'fusionio'; did you mean 'fusion-io'"),
        ({"vendor": {"name": "x", "erase": ["tool --erase {target}"]}}, r"erase\[0\]: .* never shell text"),
        ({"vendor": {"name": "x", "erase": [["tool --erase {target}"]]}}, "never shell text"),
        ({"vendor": {"name": "x", "erase": [["/bin/sh", "-c", "tool {target}"]]}}, "never shell text"),
        ({"vendor": {"name": "x", "erase": [["tool", "--all"]]}}, "`tool --all` could reach any drive"),
        ({"vendor": {"name": "x", "erase": [["tool", "{taget}"]]}}, "did you mean 'target'"),
        ({"vendor": {"name": "x", "erase": [["tool", "{target}", True]]}}, "put it in quotes"),
        ({"vendor": {"name": "x", "erase": ERASE, "target": "/dev/fct0"}}, "must depend on the device"),
        ({"vendor": {"name": "x", "erase": ERASE, "target": {"pattern": "fct"}}}, "exactly one group"),
        ({"vendor": {"name": "x", "erase": ERASE, "detach": ERASE}}, "`detach` and `attach` go together"),
        ({"vendor": {"name": "x", "presets": {"fast": ERASE}}}, "needs one named stock"),
        ({"vendor": {"name": "x", "erase": [["cmd.exe", "/c", "tool {target}"]]}}, "never shell text"),
        ({"vendor": {"name": "x", "erase": ERASE, "windows": {"erase": [["tool"]]}}}, "could reach any drive"),
        ({"driver": {"version": "1", "windows": {"service": "a"}}}, "`module` is required"),
        ({"driver": {"windows": {"service": "a", "source": {"file": "a.exe"}}}}, "make it silent"),
        ({"driver": {"windows": {"service": "a", "source": {"file": "a.inf"}}}}, r"\.zip"),
        ({"driver": {"windows": {"service": "a", "source": {"file": "a.msi"}, "inf": "a"}}}, "within a .zip"),
        ({"driver": {"module": "nvme x"}}, "may hold only"),
        ({"driver": {"module": "nvme", "version": 1.10}}, "put it in quotes"),
        ({"driver": {"module": "nvme", "parameters": {"a": "1\ninstall nvme /bin/x"}}}, "may hold only"),
        ({"driver": {"module": "nvme", "packages": "--purge"}}, "may hold only"),
        ({"driver": {"module": "nvme", "packages": {"url": URL}}}, "needs a `checksum`"),
        ({"driver": {"module": "nvme", "packages": {"url": URL, "checksum": "md5:" + "0" * 32}}}, "write it as sha256"),
        ({"driver": {"module": "nvme", "dkms": {"url": "https://a:b@example.com/x"}}}, "holds a password"),
        ({"driver": {"module": "nvme", "dkms": {"file": "absent.tar"}}}, "absent.tar cannot be read"),
    ],
)
def test_a_mistake_in_an_entry(keys, message):
    with pytest.raises(LabError, match=rf"host rig: lab_devices\[0\].*{message}"):
        inventory.entries([{"name": "a", "serial": "S", **keys}], "rig")


@pytest.mark.parametrize("profile", vendors.every(), ids=lambda profile: profile.name)
def test_an_entry_comes_through_the_plan_unchanged(profile):
    """The roles are given what the plan made of it, and validate that again."""
    driver = {"module": "a-b", "parameters": {"on": True}, "packages": ["x", {"url": URL, "checksum": "0" * 64}]}
    item = {"name": "a", "serial": "S", "vendor": profile.name, "driver": driver, "factory_capacity": "1.6TB"}
    (entry,) = inventory.entries([item], "rig")
    assert inventory.entries([json.loads(json.dumps(asdict(entry)))], "rig") == [entry]


def campaign(folder, **keys):
    (folder / "campaign.yml").write_text(json.dumps({"tests": [{"method": "enterprise"}], **keys}))
    return load(str(folder / "campaign.yml")).campaign


def test_a_drivers_file_is_beside_its_campaign_and_must_have_its_checksum(tmp_path):
    (tmp_path / "d.deb").write_bytes(b"package")
    digest = hashlib.sha256(b"package").hexdigest()

    def source(**keys):
        driver = {"name": "d", "module": "a-b", "packages": {"file": "d.deb", **keys}}
        return campaign(tmp_path, drivers=[driver]).drivers[0].packages[0]

    assert source() == source(checksum=f" SHA256: {digest.upper()}")
    assert (source().file, source().checksum) == (str(tmp_path / "d.deb"), f"sha256:{digest}")
    with pytest.raises(LabError, match=f"d.deb has the checksum sha256:{digest}, not sha256:0"):
        source(checksum="0" * 64)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"drivers": [{"module": "nvme"}]}, "each needs a `name`"),
        ({"tests": [{"method": "enterprise", "drivers": ["x"]}]}, "unknown driver 'x'; the campaign lists none"),
        ({"formats": [{"name": "Stock", "capacity": "90%"}]}, "stock means the factory capacity"),
        ({"formats": [{"name": "pi", "protection": 4}]}, "1, 2 or 3"),
    ],
)
def test_a_mistake_in_a_campaign(tmp_path, keys, message):
    with pytest.raises(LabError, match=message):
        campaign(tmp_path, **keys)


def test_a_test_inherits_the_erase_settings(tmp_path):
    tests = [{"method": "enterprise"}, {"method": "enterprise", "require_purge": False}]
    found = campaign(tmp_path, tests=tests, require_purge=True, erase_timeout="1h").tests
    assert [(test.require_purge, test.erase_timeout) for test in found] == [(True, 3600), (False, 3600)]
