"""Seeded jobs for fio, which it runs with all its output formats and logs at once."""

import json
import random
import re
import socket
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from rigs import free_port, wait_for

DIRECTIONS = ("read", "write", "trim")


@dataclass
class Case:
    """`turns` has the names of the sections that overlap in time, in their order."""

    shared: dict
    sections: dict
    turns: list
    servers: int
    arguments: list

    def options(self, name):
        return self.shared | self.sections[name]

    @property
    def job_file(self):
        sections = {"global": self.shared, **self.sections}
        return "".join(
            f"[{name}]\n" + "".join(f"{key}\n" if value is None else f"{key}={value}\n" for key, value in own.items())
            for name, own in sections.items()
        )


def version_of(fio):
    return tuple(map(int, re.findall(r"\d+", subprocess.check_output([fio, "--version"], text=True))[:2]))


def draw(seed, version):
    dice = random.Random(seed)
    engine = dice.choice(["null", "null", "psync", "libaio"])
    shared = {"ioengine": engine, "filename": "data", "size": "16m", "time_based": None}
    shared |= {"direct": 1, "iodepth": dice.choice([1, 4])} if engine == "libaio" else {}
    shared |= _some(dice, group_reporting=(0.35, [None, 1]), lat_percentiles=(0.3, [1]), ramp_time=(0.15, ["200ms"]))
    shared |= _some(dice, kb_base=(0.25 * (engine != "libaio"), [1000]), unit_base=(0.1, [1]))
    shared |= _some(dice, unified_rw_reporting=(0.1, [1, "both"] if version >= (3, 27) else [1]))
    shared |= _draw_logs(dice, version)
    sections = {name: _draw_load(dice, engine) for name in "abc"[: dice.choice([1, 1, 2, 2, 2, 3])]}
    turns = _draw_order(dice, shared, sections)
    servers = dice.choice([0, 0, 0, 0, 1, 2, 2])
    # The client of fio 3.25 crashes while it prints the total of syncs.
    servers *= version > (3, 25) or not any("sync" in option for own in sections.values() for option in own)
    arguments = [f"--terse-version={dice.choice([3, 3, 4, 5])}"]
    arguments += ["--bandwidth-log"] if not servers and dice.random() < 0.15 else []
    return Case(shared, sections, turns, servers, arguments)


def _some(dice, **options):
    """Return each option by its chance, with one of its values."""
    return {name: dice.choice(values) for name, (chance, values) in options.items() if dice.random() < chance}


def _draw_logs(dice, version):
    name = dice.choice(["l", "a", "seq-read"])
    logs = {f"write_{kind}_log": name for kind in ("bw", "iops", "lat") if dice.random() < 0.7}
    logs |= _some(dice, log_avg_msec=(0.7, [100, 200, 250]), per_job_logs=(0.25, [0]), log_offset=(0.2, [1]))
    if version >= (3, 37):
        logs |= _some(dice, log_window_value=(0.4, ["max", "both"]))
    else:
        logs |= _some(dice, log_max_value=(0.2, [1]))
    if version >= (3, 30) and dice.random() < 0.15:
        return logs | {"log_alternate_epoch": 1, "log_alternate_epoch_clock_id": 1}
    return logs | _some(dice, log_unix_epoch=(0.15, [1]), log_prio=(0.15 * (version >= (3, 29)), [1]))


def _draw_load(dice, engine):
    patterns = ["read", "randread", "write", "randwrite", "rw", "randrw"]
    pattern = dice.choice(patterns + ["randtrim", "trimwrite"] * (engine == "null"))
    rate = dice.choice([2, 5, 40, 300, 300, 1100] + [12_980] * (engine == "null"))
    sizes = ["4k", "8k", "12k", "64k"] + ["2300"] * (engine != "libaio") + ["128k", "1m"] * (engine == "null")
    load = {"rw": pattern, "bs": dice.choice(sizes), "rate_iops": rate, "runtime": f"{dice.choice([400, 700, 1100])}ms"}
    load |= _some(dice, numjobs=(0.35 * (rate < 2000), [2, 3]), rwmixread=(0.6 * pattern.endswith("rw"), [30, 70]))
    if "trim" not in pattern:
        load |= _some(dice, bssplit=(0.1, ["4k/50:16k/50"]))
    if pattern.endswith(("write", "rw")) and "trim" not in pattern and dice.random() < 0.45:
        load |= {dice.choice(["fsync", "fdatasync"]): dice.choice([1, 4]), "rate_iops": min(rate, 300)}
    return load


def _draw_order(dice, shared, sections):
    """Give the later sections their place in time. Those of one reported group begin at once."""
    first, *later = sections
    turns = [[first]]
    ways = ["stonewall", "stonewall", "new_group", "beside"]
    if len(later) == 1 and "group_reporting" not in shared:
        ways += ["after a delay", "in the middle", "wait_for"]
    for name in later:
        way = dice.choice(ways)
        if way in ("stonewall", "new_group"):
            sections[name][way] = dice.choice([None, 1])
        elif way == "wait_for":
            sections[name]["wait_for"] = first
        elif way != "beside":
            sections[first]["runtime"] = "400ms" if way == "after a delay" else "1800ms"
            sections[name]["startdelay"] = "1500ms" if way == "after a delay" else "1000ms"
        if way in ("stonewall", "wait_for", "after a delay"):
            turns.append([])
        turns[-1].append(name)
    return turns


def run(case, fio, folder):
    """Return what fio printed in each format. Its logs are in the folder.

    fio has no way to print JSON both with and without its histograms, so the second is made from the first.
    """
    (folder / "job.fio").write_text(case.job_file)
    (folder / "data").write_bytes(bytes(2**24 if case.shared["ioengine"] != "null" else 0))
    with ExitStack() as stack:
        addresses = [stack.enter_context(_server(fio, folder, number)) for number in range(1, case.servers + 1)]
        jobs = [word for address in addresses for word in (f"--client={address}", "job.fio")] or ["job.fio"]
        command = [fio, "--output-format=normal,terse,json+", *case.arguments, *jobs]
        printed = subprocess.run(command, cwd=folder, check=True, timeout=60, stdout=subprocess.PIPE, text=True).stdout
    (folder / "data").unlink()
    begin = printed.index('{\n  "fio version"')
    document, end = json.JSONDecoder().raw_decode(printed, begin)
    lines = (printed[:begin] + printed[end:]).splitlines(keepends=True)
    return {
        "json+": printed[begin:end],
        "json": json.dumps(_without_bins(document), indent=2),
        "normal": "".join(line for line in lines if ";fio-" not in line),
        "terse": "".join(line for line in lines if ";fio-" in line),
        "all": printed,
    }


def _without_bins(value):
    if isinstance(value, dict):
        return {key: _without_bins(item) for key, item in value.items() if key != "bins"}
    return list(map(_without_bins, value)) if isinstance(value, list) else value


@contextmanager
def _server(fio, folder, number):
    """Each has a loopback address of its own, since a client names the logs by it."""
    host, port = f"127.0.0.{number}", free_port()

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex((host, port)) == 0

    with subprocess.Popen([fio, f"--server=ip:{host},{port}"], cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            wait_for(listens, "fio's server")
            yield f"ip:{host},{port}"
        finally:
            server.kill()
