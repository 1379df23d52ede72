"""Flash writes before the first measured step, on the simulated drive with real fio, and on its model alone."""

import random
import subprocess

from ansible_collections.ssd.lab.plugins.plugin_utils.methods import precondition
from benchmarks import Figure, fresh
from rigs import CACHE, flash, program
from rigs.flash import PAGE, Flash, Model
from support import simulated
from support.bench import Bench

SPARES = (0.07, 0.127, 0.28)
SEEDS = range(20)
CONDITIONS = {
    "an SLC cache": (0.1, {}),
    "`raw_capacity` 15% low": (0, {"raw_factor": 0.85}),
    "`raw_capacity` 15% high": (0, {"raw_factor": 1.15}),
    "no `raw_capacity`": (0, {"raw_factor": None}),
    "5% noise": (0, {"noise": 0.05}),
    "`fast: false`": (0, {"fast": False}),
}


def served(home, model, raw_factor):
    bench = Bench(fresh(home), program("fio"))
    with flash.served(model, bench.home / "flash") as drive:
        simulated.aim_at(bench, drive, raw_factor)
        (record,) = bench.run(simulated.only_reading())
        return drive.flash_writes(), 100 * record.saturation.average / model.true_iops()


def graded(model, pages, spare):
    model.fill()
    model.write(round(spare * pages), precondition.ZONE_SHARES)


def windows(model, pages, spare, count=20):
    """Ranges that overlap, each written once in a random order, so that the older ones are left less valid."""
    oldest = 1 - 1 / (0.5 / spare + 0.7)
    valid = [*(oldest ** (1 - (index + 0.5) / count) for index in range(count - 1)), 1]
    length, start = pages / sum(valid), 0.0
    for share in valid:
        window = range(round(start), min(pages, round(start + length)))
        model.write_these(random.Random(start).sample(window, len(window)))
        start += length * share


def sprandom(model, pages, spare):
    """The offsets that the newest fio logs with the null engine."""
    options = f"--name=a --ioengine=null --rw=randwrite --bs={PAGE} --size={pages * PAGE} --sprandom=1 --spr_op={spare}"
    command = [program("fio", CACHE / "fio-newest/bin"), *options.split(), "--write_iolog=/dev/stderr"]
    lines = map(str.split, subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines())
    model.write_these([int(words[-2]) // PAGE for words in lines if "write" in words])


def until_level(prepare, drive, told):
    """Flash writes until even writes stay within 3% of their true level. `told` multiplies the spare."""
    model, count, truth = Model(drive), drive.pages // 50, drive.true_iops()
    prepare(model, drive.pages, told * drive.spare / (1 - drive.spare))
    settled = model.flash_writes()
    for _ in range(100):
        if abs(drive.speed * count / model.write(count) / truth - 1) > 0.03:
            settled = model.flash_writes()
    return settled


def measure(home, repeats):
    for spare, raw_factor, most in (*((spare, 1, 4.5) for spare in SPARES), (0.127, None, 8)):
        writes, levels = zip(*(served(home, Flash(spare), raw_factor) for _ in range(repeats)), strict=True)
        name = f"Spare {spare:.1%}" + ("" if raw_factor else ", no `raw_capacity`")
        yield Figure(f"{name}: flash writes", "capacities", writes, target=f"{most}", holds=max(writes) <= most)
        yield Figure("Its level", "% of the truth", levels, target="5%", holds=all(95 <= one <= 105 for one in levels))
    for name, (cache, conditions) in CONDITIONS.items():
        for spare in SPARES:
            outcomes = [simulated.precondition(Flash(spare, cache), seed=seed, **conditions) for seed in SEEDS]
            error = max(abs(outcome.level - 1) for outcome in outcomes)
            title = f"The model with {spare:.1%} and {name}; the level is within {error:.1%}"
            yield Figure(title, "capacities", [one.flash_writes for one in outcomes], target="5%", holds=error <= 0.05)
    for prepare in (graded, windows, sprandom):
        drives = [Flash(spare, pages=262144, block_pages=128) for spare in SPARES]
        right, wrong = (
            [until_level(prepare, one, told) for one in drives for told in tolds] for tolds in ([1], [0.5, 2])
        )
        yield Figure(f"Until level, by {prepare.__name__}", "capacities", right, "told half or twice the spare", wrong)
