"""The shipped campaign `qualification` on modelled NVMe drives whose media are simulated.

Its steps are shorter, and its queues no deeper than a loop device's. Behind that, Linux starves some I/Os for seconds
at these drives' 2,000 IOPS.
"""

from contextlib import ExitStack

import pytest

from rigs import faulty
from rigs.models.kernel import SimulatedMedium
from rigs.stalling import CAPACITY, StallingDrive
from support import shipped
from support.browser import opened

SOUND = StallingDrive(service_s=0.0005)
MEDIA = {
    "incumbent": SOUND,
    "sound": SOUND,
    "slow": StallingDrive(service_s=0.00075),
    "stalling": StallingDrive(service_s=0.0005, stall_s=1.5, period_s=20),
}
CLAIMED = {"read_iops": 1800, "write_iops": 1800, "mixed_iops": 1800, "read_bandwidth": "180MB/s"}
ON_FIRST_SCREEN = "(one) => one.getBoundingClientRect().bottom <= innerHeight"


def plug(host, name, folder, path):
    host.kernel.spare_media.append(SimulatedMedium(folder / "drive", path, CAPACITY))
    shape = {"total": CAPACITY, "namespaces": [CAPACITY], "sector_size": 4096, "features": ["format"]}
    host.plug("datacentre", serial=name.upper(), model=f"Model {name}", **shape)
    return {"name": name, "serial": name.upper(), "destroy_data": True, "claimed": CLAIMED}


@pytest.mark.long
@pytest.mark.alone
def test_it_passes_a_sound_drive_and_fails_each_bad_one_for_its_own_reason(lab, host):
    (integrity, performance), rest = shipped.campaign("qualification")
    performance["step"] = "4s"
    performance["precondition"].update(max_duration="1min", interval="500ms", threads=4, queue_depth=8)
    for workload in (one for one in rest["workloads"] if one.get("threads") == 16):
        workload.update(threads=4, queue_depth=8)
    lab.campaign(integrity, {**performance, "interval": "250ms"}, **rest)
    with ExitStack() as stack:
        paths = {name: stack.enter_context(one.attached(lab.home / name)) for name, one in MEDIA.items()}
        losing = stack.enter_context(faulty.drive(lab.home / "losing", CAPACITY))
        losing.tell("leaky")
        paths["losing"] = losing.path
        lab.hosts["rig"]["lab_devices"] = [plug(host, name, lab.home / name, path) for name, path in paths.items()]
        played = lab.play()
    print(played.stdout)
    assert played.returncode == 2
    with opened(lab.run / "report.html") as page:
        assert page.locator("#decision").evaluate(ON_FIRST_SCREEN)
        cards = {
            card.locator("h3").inner_text(): card.locator("dt:visible").all_inner_texts()
            for card in page.locator("#decision .card").all()
        }
    assert cards.keys() == {
        "Passed sound on rig",
        *(f"Failed {name} on rig" for name in ("slow", "stalling", "losing")),
    }
    assert cards["Failed slow on rig"] == ["90% of its datasheet", "Speed within 10% of the incumbent"]
    assert cards["Failed stalling on rig"][0] == "No stall over 1 s"
    assert cards["Failed losing on rig"] == ["Keeps its data"]
