"""Measure the manual's charts on the simulated drive, and write them to docs/. It takes root, and five minutes."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from ansible_collections.ssd.lab.plugins.plugin_utils import cli
from rigs import flash
from support import REPO, shipped
from support.bench import Bench
from support.simulated import BRISK, aim_at

CLIFF = {
    "method": "enterprise",
    "workloads": ["4k-write"],
    "fill": False,
    "precondition": {"duration": "100s", "max_duration": "100s", "interval": "500ms", "threads": 2, "queue_depth": 4},
    "step": "1s",
}
FORMATS = [{"name": "stock"}, {"name": "80% of the capacity", "capacity": "80%"}]


def write(name, title, model, tests, rest):
    with TemporaryDirectory(dir="/var/tmp") as temporary:
        home = Path(temporary)
        bench = Bench(home)
        with flash.served(model, home / "flash") as drive:
            aim_at(bench, drive)
            bench.device["name"] = "simulated drive"
            bench.run(*tests, **rest)
        (home / "style.yml").write_text(f"width: 720\ncharts: ['{title}']")
        assert cli.main(["export", str(bench.path), "--style", str(home / "style.yml"), "--format", "svg"]) == 0
        shutil.copyfile(min(bench.path.glob("charts/*.svg")), REPO / "docs" / name)


if __name__ == "__main__":
    write("chart.svg", "throughput*preconditioning", flash.Flash(0.127, pages=65536), [CLIFF], {"formats": FORMATS})
    sweep = shipped.campaign("overprovisioning", precondition=BRISK, step="2s", ramp="200ms")
    write("overprovisioning.svg", "throughput against over-provisioning", flash.Flash(0.07, pages=16384), *sweep)
