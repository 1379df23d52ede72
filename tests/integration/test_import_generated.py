"""Generated jobs, run by real fio. The import of each format agrees with the run's JSON, or says why it cannot.

For other seeds: pytest tests/integration/test_import_generated.py --seeds 0:300
"""

import json
import shutil
from collections import defaultdict
from dataclasses import dataclass

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.importing import run
from ansible_collections.ssd.lab.plugins.plugin_utils.importing.stated import Order, Stated
from support import fio_runs, read_table
from support.fio_runs import DIRECTIONS
from support.seeds import fio_for_seed, generate_seeds


def pytest_generate_tests(metafunc):
    generate_seeds(metafunc, brief=3)


@dataclass
class Truth:
    """The entries of fio's JSON that ran together, with the seconds from the start of the first to that of each."""

    entries: list
    delays: list
    options: list

    def sides(self, *names):
        """A unified entry has only the sum of its directions."""
        keys = [name for name in names if name in self.entries[0]] or ["mixed"]
        return [entry[key] for entry in self.entries for key in keys if entry[key]["io_bytes"]]

    def ios(self, *names):
        return sum(map(ios_of, self.sides(*names)))

    @property
    def seconds(self):
        return max(delay + runtime_s(entry) for entry, delay in zip(self.entries, self.delays, strict=True))

    @property
    def in_flight(self):
        """The I/Os that are under way at the end of a ramp are counted as completed, and not as issued."""
        return sum(abs(side["lat_ns"]["N"] - side["total_ios"]) for side in self.sides(*DIRECTIONS))


def ios_of(side):
    """fio 3.25 times no I/O of a slow job after its ramp."""
    return side["lat_ns"]["N"] or side["total_ios"]


def runtime_s(entry):
    return max(entry[name]["runtime"] for name in (*DIRECTIONS, "mixed") if name in entry) / 1000


def truths(case, document):
    entries = [one for one in document.get("jobs") or document["client_stats"] if one["jobname"] != "All clients"]
    for turn in case.turns:
        own = [entry for entry in entries if entry["jobname"] in turn]
        delays = [float(len(turn) > 1 and "startdelay" in case.sections[entry["jobname"]]) for entry in own]
        yield Truth(own, delays, [case.options(name) for name in turn])


class Imported:
    """The steps that one format gives together with the logs, each with its intervals."""

    def __init__(self, home, form, text, order=None):
        folder = home / f"{form}-{order}"
        shutil.copytree(home / "ran", folder, ignore=shutil.ignore_patterns("job.fio"))
        (folder / "out").write_text(text)
        self.logs = {path.name for path in folder.glob("*.log*")}
        self.steps, self.left_out = [], ""
        try:
            made = run.create([folder], str(home / "results"), folder.name.replace("+", "p"), Stated("d", order=order))
        except LabError as error:
            self.left_out = str(error)
            return
        self.left_out = "".join(path.read_text() for path in made.path.glob("left-out.txt"))
        intervals = defaultdict(list)
        for row in read_table(made.path, "intervals"):
            intervals[row["test"], row["step"]].append(row)
        totals = [row for row in read_table(made.path, "points") if row["job"] in ("", "total")]
        self.steps = [(row, intervals[row["test"], row["step"]]) for row in totals]

    def asks_for(self, words):
        return any(words in row["notes"] for row, _ in self.steps)


def misreadings(form, truth, row):
    """Yield each way in which a row differs from the JSON by more than its format rounds."""
    is_json, seconds, sides = form not in ("normal", "terse"), truth.seconds, truth.sides(*DIRECTIONS)
    # From 3.36 on fio lists when a job really began, which is a little after its delay.
    late = 0.3 / seconds if any(truth.delays) else 0
    rel = late + (0.0001 if is_json else 0.006)
    few = 0.001 + (not is_json) * truth.in_flight / seconds + (form == "terse") * len(sides) * (0.5 + 0.5 / seconds)
    ios, moved = truth.ios(*DIRECTIONS), sum(side["io_bytes"] for side in sides)
    wanted = {
        "iops": (ios / seconds, rel, few),
        "bytes_per_s": (moved / seconds, rel, (form == "terse") * 1024 * len(sides) / seconds),
    }
    if timed := sum(side["lat_ns"]["N"] for side in sides):
        wanted["lat_max_us"] = (max(side["lat_ns"]["max"] for side in sides) / 1000, 0.011, float(form == "terse"))
    if timed and (is_json or not (truth.in_flight or "known only within" in row["notes"])):
        mean_us = sum(side["lat_ns"]["mean"] * side["lat_ns"]["N"] for side in sides) / timed / 1000
        wanted["lat_mean_us"] = (mean_us, 0.006 if form != "terse" else 0.03, 0.001)
    if "read" in truth.entries[0]:
        wanted |= {f"{name}_iops": (truth.ios(name) / seconds, rel, few) for name in DIRECTIONS}
    if len(sides) == 1 and ios > 110:
        listed = sides[0]["lat_ns"].get("percentile") or sides[0]["clat_ns"]["percentile"]
        # Text rounds a percentile up to a whole unit, and chooses a unit that keeps two or more of them.
        wanted["lat_p90_us"] = (listed["90.000000"] / 1000, 0.5 if form == "normal" else 0.02, float(not is_json))
    wanted |= {} if form == "terse" else wanted_syncs(form, truth, rel)
    for column, (value, share, amount) in wanted.items():
        is_below_a_unit = form == "terse" and column == "lat_p90_us" and value < 1
        if not is_below_a_unit and (not row[column] or abs(float(row[column]) - value) > value * share + amount):
            yield f"{column} is {row[column] or 'empty'}, and not {value}"
    yield from mislabellings(form, truth, row)


def wanted_syncs(form, truth, rel):
    """After a ramp, only the histogram of the syncs is without those of the ramp."""
    synced = [entry["sync"]["lat_ns"] for entry in truth.entries if "sync" in entry and entry["sync"]["lat_ns"]["N"]]
    count = sum(sum(one.get("bins", {}).values()) for one in synced)
    if not count:
        return {}
    has_ramp = "ramp_time" in truth.options[0]
    uncounted = 0 if form in ("json+", "all") else len(synced) * 12 if has_ramp else len(synced) * 3
    found = {"sync_iops": (count / truth.seconds, rel, 0.001 + uncounted / truth.seconds)} if count > uncounted else {}
    if not has_ramp and (len(synced) == 1 or form != "normal"):
        found["sync_lat_mean_us"] = (sum(one["mean"] * one["N"] for one in synced) / count / 1000, 0.006, 0.001)
    if len(synced) == 1 and count > 30:
        found["sync_lat_p90_us"] = (synced[0]["percentile"]["90.000000"] / 1000, 0.5 if form == "normal" else 0.02, 0)
    return found


def mislabellings(form, truth, row):
    """A label is right or empty, and that of a single section is not empty where its format has the options."""
    servers = len({entry.get("hostname") for entry in truth.entries})
    right = {
        "threads": {servers * sum(own.get("numjobs", 1) for own in truth.options)},
        "queue_depth": {own.get("iodepth", 1) for own in truth.options},
        "access": {"random" if own["rw"].startswith("rand") else "sequential" for own in truth.options} | {"mixed"},
        "block_size": {size_of(own) for own in truth.options},
    }
    if None in right["block_size"] or len(truth.options) > 1:
        # Where nothing lists the sizes, a few I/Os can have the mean of a usual one.
        right["block_size"].add(sum(side["io_bytes"] for side in truth.sides(*DIRECTIONS)) // truth.ios(*DIRECTIONS))
    is_listed = form != "terse" and len(truth.options) == 1 and "wrong options" not in row["notes"]
    for column, values in right.items():
        if row[column] not in map(str, values) and (row[column] or (is_listed and None not in values)):
            yield f"{column} is {row[column] or 'empty'}, and not one of {values}"


def size_of(options):
    base = options.get("kb_base", 1024)
    factor = {"k": base, "m": base**2}.get(options["bs"][-1], 1)
    return None if "bssplit" in options else int(options["bs"].rstrip("km")) * factor


def misfit_intervals(truth, rows):
    """Yield each way in which intervals differ from what the jobs did. Their rates are even, but for stalls."""
    ends = [float(row["elapsed_s"]) for row in rows]
    covered_s = sum(float(row["duration_s"]) for row in rows)
    if covered_s > truth.seconds + 0.3 or max(ends) - min(ends) > truth.seconds + 0.3:
        yield f"the intervals cover {covered_s} s of {truth.seconds}"
    sides, threads = truth.sides(*DIRECTIONS), 6 * len(truth.options)
    totals = {"iops": truth.ios(*DIRECTIONS), "bytes_per_s": sum(side["io_bytes"] for side in sides)}
    # The time that has no interval can have had all the jobs at their full rates.
    for column, total in totals.items():
        if rows[0][column]:
            logged, slack = sum(float(row[column]) * float(row["duration_s"]) for row in rows), threads / totals["iops"]
            rate = sum(
                (ios_of(side) if column == "iops" else side["io_bytes"]) * 1000 / side["runtime"] for side in sides
            )
            least = total * (0.9 - slack) - 1.5 * rate * max(0, truth.seconds - covered_s)
            if not least <= logged <= total * (1.06 + slack):
                yield f"the intervals have {logged} in {column}, and the jobs {total}"
    longest_us = max(side["lat_ns"]["max"] for side in sides) / 1000
    latencies = [float(row[column]) for row in rows for column in ("lat_mean_us", "lat_max_us") if row[column]]
    if (
        latencies
        and not min(side["lat_ns"]["min"] for side in sides) / 1001
        <= min(latencies)
        <= max(latencies)
        <= longest_us * 1.001
    ):
        yield f"the intervals' latencies are from {min(latencies)} to {max(latencies)} us"
    shared = truth.options[0]
    has_maxima = shared.get("log_window_value", shared.get("log_max_value")) in (1, "max") and "log_avg_msec" in shared
    if has_maxima and any(row["lat_mean_us"] for row in rows) and totals["iops"] > 10 * threads * len(rows):
        yield "maxima are given as means"


def faults_of(form, imported, wanted):
    """Return the faults of the steps, each compared with the truth that it is nearest to."""
    if len(imported.steps) != len(wanted):
        return [f"it has {len(imported.steps)} steps, and not {len(wanted)}"]
    found, left = [], list(imported.steps)
    for truth in wanted:
        row, intervals = step = min(left, key=lambda step, truth=truth: len(list(misreadings(form, truth, step[0]))))
        left.remove(step)
        found += [*misreadings(form, truth, row), *(misfit_intervals(truth, intervals) if intervals else ())]
    return found


def judge(case, wanted, form, text, home):
    """Return the faults of one format, and how its import went."""
    imported = Imported(home, form, text)
    print(form, imported.left_out, sep="\n")
    has_trims = any("trim" in own["rw"] for own in case.sections.values())
    hides_trims = "--terse-version=3" in case.arguments and case.shared.get("unified_rw_reporting") != 1
    if form == "terse" and has_trims and hides_trims:
        return [] if "trims" in imported.left_out or imported.asks_for("trims") else ["its trims are lost"], "no trims"
    faults, outcome = faults_of(form, imported, wanted), "agrees"
    has_starts = form not in ("normal", "terse") and "job_start" in wanted[0].entries[0]
    if faults and not has_starts and imported.asks_for("--jobs"):
        is_even = not any(any(truth.delays) for truth in wanted)
        order = Order.TOGETHER if len(wanted) == 1 else Order.APART if max(map(len, case.turns)) == 1 else None
        if not order or not is_even:
            return [], "notes an order that no option states"
        imported = Imported(home, form, text, order)
        faults, outcome = faults_of(form, imported, wanted), "agrees with --jobs"
    if not any(intervals for _, intervals in imported.steps):
        faults += [f"{name} is lost" for name in imported.logs if name not in imported.left_out]
    return faults, outcome + (", with intervals" if any(intervals for _, intervals in imported.steps) else "")


def test_each_format_of_a_generated_run_agrees_with_its_json(seed, tmp_path, record_property):
    fio = fio_for_seed(seed)
    case = fio_runs.draw(seed, fio_runs.version_of(fio))
    print(fio, case.arguments, f"{case.servers} servers", case.job_file, sep="\n")
    (tmp_path / "ran").mkdir()
    printed = fio_runs.run(case, fio, tmp_path / "ran")
    wanted, faults = list(truths(case, json.loads(printed["json+"]))), []
    for form, text in printed.items():
        own, outcome = judge(case, wanted, form, text, tmp_path)
        record_property(form, outcome)
        faults += [f"{form}: {fault}" for fault in own]
    assert not faults, "\n".join(faults)
