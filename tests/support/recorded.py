"""Running a generated campaign on drives that record every I/O, and holding the plan and the rows against that record.

What is allowed follows from the campaign as it was drawn, and from the plan as it is printed.
"""

import json
import math
import re
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.cli import inputs
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import text
from ansible_collections.ssd.lab.plugins.plugin_utils.report import build
from rigs import recorder
from rigs.recorder import LARGEST_WHOLE_IO
from support import generated
from support.bench import Bench

DIRECTIONS = ("read", "write", "trim")
_BYTES = {"bytes": 1, "MB": 10**6, "GB": 10**9, "TB": 10**12, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
_SECONDS = {"s": 1, "min": 60, "h": 3600}
# The plan gives sizes to four digits.
_ROUNDING = 1.001
# What a busy host may add to a step, for its start and for the I/Os in flight at its end.
_LATE_S = 2.0
# A share that is drawn at random strays further than this many standard errors once in 500 million times.
_STANDARD_ERRORS = 6
# The blocks that are read to recognise a drive that a test with `erase: none` has left saturated.
_FINGERPRINT = 64


def valid_case(seed, home):
    """Write the seed's first draw that `validate` takes into a folder, and return it."""
    for case in generated.cases(seed):
        for name, content in {**case.files, "campaign.yml": json.dumps(case.campaign)}.items():
            (home / name).write_text(content)
        try:
            inputs._validate_campaign(str(home / "campaign.yml"))
        except LabError:
            continue
        return case
    raise AssertionError


class RecordedBench(Bench):
    """A bench whose drives' records say when an erase begins and when a runner starts."""

    def __init__(self, home, fio, drives, recorders):
        super().__init__(home, recorder.marking_fio(fio, recorders, home / "marking-fio"))
        self._recorders = {f"drive{number}": one for number, one in enumerate(recorders)}
        self.device, *self.more_devices = (
            {"name": name, "path": one.path, **drive.entry}
            for (name, one), drive in zip(self._recorders.items(), drives, strict=True)
        )

    def _prepare(self, entry, request, wanted):
        self._recorders[entry.name].mark("erase")
        prepared = super()._prepare(entry, request, wanted)
        self._recorders[entry.name].mark("prepared")
        return prepared


@dataclass
class Outcome:
    """`refusal` is why the plan was refused. `faults` has a sentence for each thing that does not hold."""

    refusal: str | None = None
    faults: list[str] = field(default_factory=list)
    ios: int = 0


def run(case, home, fio):
    with ExitStack() as stack:
        recorders = [
            stack.enter_context(recorder.recording(home / f"drive{number}", drive.capacity, drive.sector_size))
            for number, drive in enumerate(case.drives)
        ]
        bench = RecordedBench(home, fio, case.drives, recorders)
        campaign = {key: value for key, value in case.campaign.items() if key != "tests"}
        try:
            plan = bench.plan(*case.campaign["tests"], **campaign)
        except LabError as error:
            changed = [io for one in recorders for part in one.stretches() for io in part.ios if io.kind != "read"]
            return Outcome(str(error), ["a refused plan changed a drive"] if changed else [])
        printed = text.describe(plan)
        print(printed)
        tests = bench.run(*case.campaign["tests"], **campaign)
        records = [one.stretches() for one in recorders]
    build.build([type(plan.run)(bench.path)])
    steps = _steps(case, bench, tests, records)
    faults = [f"{test.id} is {test.status}: {test.reason}" for test in tests if not test.has_succeeded]
    faults += _outside_the_steps(case, records)
    faults += [f"{step.name}: {fault}" for step in steps for fault in step.faults()]
    faults += _beyond_the_plan(printed, steps)
    faults += _wrong_passes(case, tests, records, printed)
    return Outcome(None, faults, sum(len(step.ios) for step in steps))


def _wrong_passes(case, tests, records, printed):
    """The passes of `integrity` and `verify` stay in their format, and write what the plan and their records say."""
    written = 0
    for number, (drive, record) in enumerate(zip(case.drives, records, strict=True)):
        own = [test for test in tests if test.integrity and f"drive{number}" in [one.name for one in test.prepared]]
        for test, stretch in zip(own, [one for one in record if one.mark == "passes"], strict=True):
            written += sum(io.size for io in stretch.ios if io.kind == "write")
            if max(io.end for io in stretch.ios) > _format_bytes(case, test.format, drive):
                yield f"the passes of {test.id} left their format"
    if written != (
        recorded := sum(one.written_bytes for test in tests if test.integrity for one in test.integrity.passes)
    ):
        yield f"passes wrote {written:,} bytes, and their records say {recorded:,}"
    stated = re.search(r"(?m)^Passes that check the data write ([\d.,]+) (\w+)", printed)
    if written > (float(stated[1].replace(",", "")) * _BYTES[stated[2]] * _ROUNDING if stated else 0):
        yield f"passes wrote {written:,} bytes, which is more than the plan states"


def _outside_the_steps(case, records):
    for drive, record in zip(case.drives, records, strict=True):
        for stretch in record:
            is_allowed = not drive.entry.get("read_only") and stretch.mark.endswith(("erase", ".fio", "passes"))
            if not is_allowed and any(io.kind != "read" for io in stretch.ios):
                yield f"a drive was changed after the mark {stretch.mark!r}"


def _steps(case, bench, tests, records):
    points, found = bench.rows("points"), {}
    for drive, record in zip(case.drives, records, strict=True):
        for stretch, following in zip(record, [*record[1:], None], strict=True):
            if not stretch.mark.endswith(".fio"):
                continue
            path, ios = Path(stretch.mark), stretch.ios
            (test,) = (test for test in tests if re.search(rf"/{re.escape(test.folder)}\b(?!-attempt)", stretch.mark))
            number = str(int(path.name.partition("-")[0]))
            if not following.mark.endswith(".fio") and _ends_with_a_fingerprint(ios):
                ios = _without_probe(ios[:-_FINGERPRINT], record)
            own = [row for row in points if (row["test"], row["step"]) == (test.id, number)]
            kept = [one.read_text() for one in bench.path.glob(f"raw/{test.folder}/**/{path.name}")]
            assert kept or not own, f"{path.name} was not kept"
            rows = [row for row in own if row["generator"] in ("", "total")]
            step = found.setdefault((test.id, number), RecordedStep(case, test, path.stem, rows, "".join(kept)))
            step.take(drive, ios, stretch.time)
    return list(found.values())


def _without_probe(ios, record):
    """The guard has blkid look at a drive before the fingerprint is taken, as it did before the first step."""
    probe = [(io.kind, io.offset, io.size) for io in next(one for one in record if one.mark == "prepared").ios]
    last = [(io.kind, io.offset, io.size) for io in ios[-len(probe) :]]
    return ios[
        : len(ios)
        - next(count for count in range(len(last), -1, -1) if last[len(last) - count :] == probe[len(probe) - count :])
    ]


def _ends_with_a_fingerprint(ios):
    last = ios[-_FINGERPRINT:]
    gaps = {after.offset - before.offset for before, after in zip(last, last[1:], strict=False)}  # noqa: RUF007
    is_even = len(last) == _FINGERPRINT and last[0].offset == 0 and 4096 < min(gaps) >= max(gaps) - 4096
    return is_even and all((io.kind, io.size) == ("read", 4096) for io in last)


class RecordedStep:
    """What the drives saw of one step. A step of a surplus round has no `rows` and no `job_file`."""

    def __init__(self, case, test, name, rows, job_file):
        self.name = f"{test.id}, step {name}"
        self.ios, self.seconds, self._strays = [], 0.0, []
        self._case, self._test = case, test
        self._item = case.campaign["tests"][test.item]
        self._total = rows[0] if rows else None
        self._jobs = rows[1:] or rows
        self._job_file = job_file

    def take(self, drive, ios, released):
        capacity = _format_bytes(self._case, self._test.format, drive)
        if self._test.volume:
            capacity = min(_format_bytes(self._case, self._test.format, one) for one in self._members())
        ranges = [self._range(row, capacity) for row in self._jobs] or [(DIRECTIONS, 0, capacity)]
        for io in ios:
            if not any(io.kind in kinds and start <= io.offset and io.end <= end for kinds, start, end in ranges):
                place = "its format" if io.end > capacity else "its job's range"
                self._strays.append(f"a {io.kind} from {io.offset:,} to {io.end:,} left {place}, {ranges}")
        self.ios += ios
        self.seconds = max([self.seconds, *(io.time - released for io in ios[-1:])])

    def _members(self):
        names = {member.name for member in self._test.prepared}
        return [drive for number, drive in enumerate(self._case.drives) if f"drive{number}" in names]

    @property
    def written(self):
        return sum(io.size for io in self.ios if io.kind == "write")

    @property
    def is_timed(self):
        return "time_based=1" in self._job_file or not self._job_file

    @property
    def has_a_time_limit(self):
        """Tell whether each of its jobs has one. The plan counts that of graded writes in their preconditioning's."""
        return self._job_file.count("\nruntime=") == len(self._jobs) > 0

    @property
    def ramp_s(self):
        return max(map(int, re.findall(r"ramp_time=(\d+)ms", self._job_file)), default=0) / 1000

    @property
    def has_known_rates(self):
        """Tell whether it is timed throughout, and each job that writes has a rate that the campaign gives."""
        sections = [one for one in re.split(r"(?m)^\[", self._job_file)[1:] if re.search(r"(?m)^rw=\w*(write|rw)", one)]
        is_limited = (re.search(r"(?m)^rate(_iops)?=", one) and "time_based=1" in one for one in sections)
        return bool(sections) and all(is_limited) and not self._total["rate"].endswith("%")

    @property
    def leeway_bytes(self):
        """Return what Poisson arrivals can add to a rate by chance."""
        writes = [io.size for io in self.ios if io.kind == "write"]
        largest = max([0, *(size for row in self._jobs for size in _sizes(row))])
        return _STANDARD_ERRORS * math.sqrt(len(writes)) * largest if "poisson" in self._job_file else 0

    def faults(self):
        yield from self._strays[:1]
        if self._total and self._total["status"] == "ok":
            for direction in DIRECTIONS:
                yield from self._wrong_counts(direction, [io for io in self.ios if io.kind == direction])
            for row in self._jobs:
                yield from self._wrong_mix(row)
            if self.seconds > self.ramp_s + float(self._total["duration_s"]) + _LATE_S and "replay" not in self.name:
                yield f"the drive was busy for {self.seconds:.2f} s, and the row says {self._total['duration_s']}"

    def _range(self, row, capacity):
        """Return the kinds of I/O that a row's job may do, and from where to where."""
        name, read_pct = row["workload"], row["read_pct"]
        kinds = {"": ["trim"], "0": ["write"], "100": ["read"]}.get(read_pct, ["read", "write"])
        kinds = ["read", "write"] if row["access"] == "trace" else kinds
        if self._item["method"].startswith("snia-"):
            usual = "75%" if self._item.get("profile") == "client" else "100%"
            return kinds, 0, _place(self._item.get("active_range", usual), capacity)
        workload = next((one for one in self._case.campaign["workloads"] if one["name"] == name), {})
        if sections := self._case.sections.get(name):
            return kinds, *_range_of_section(sections[self._job_name(row, sections)], capacity)
        jobs = {job["name"]: job for job in workload.get("jobs", [])}
        start, end = (jobs[self._job_name(row, jobs)] if jobs else workload).get("range", (0, "100%"))
        return kinds, _place(start, capacity), min(capacity, _place(end, capacity))

    @staticmethod
    def _job_name(row, names):
        """A job that runs by itself has its name in the words of its load, unless it is the only one."""
        return row["job"] or next((name for name in names if name in row["load"]), next(iter(names)))

    def _wrong_counts(self, direction, ios):
        """A ramp's I/Os reach the drive and no row, so with a ramp the rows can only have fewer."""
        sizes = [size for row in self._jobs for size in _sizes(row)]
        seen = {"bytes_per_s": sum(io.size for io in ios)}
        if max(sizes, default=0) <= LARGEST_WHOLE_IO:
            seen["iops"] = len(ios)
        for column, amount in seen.items():
            for rows in ([self._total], self._jobs):
                claimed = sum(float(row[f"{direction}_{column}"] or 0) * float(row["duration_s"]) for row in rows)
                error = claimed - amount
                if (error if self.ramp_s else abs(error)) > 0.01 + amount * 1e-4:
                    yield f"{direction}_{column} comes to {claimed:,.1f} in all, and the drive saw {amount:,}"

    def _wrong_mix(self, row):
        """Hold a job's sizes and read share against the I/Os that can only be its own."""
        kinds = self._range(row, 1)[0]
        others = {kind for other in self._jobs if other is not row for kind in self._range(other, 1)[0]}
        shares = _sizes(row)
        if others & set(kinds) or not shares or max(shares) > LARGEST_WHOLE_IO:
            return
        ios = [io for io in self.ios if io.kind in kinds]
        counts = Counter(io.size for io in ios)
        if "cut some I/Os of the mix short" in row["notes"]:
            if longer := [size for size in counts if not min(shares) <= size <= max(shares)]:
                yield f"the drive saw I/Os of {longer} bytes, and the row has {shares}"
            return
        if strange := set(counts) - set(shares):
            yield f"the drive saw I/Os of {sorted(strange)} bytes, and the row has {shares}"
        # Near the end of its range, a thread has room for only the smaller sizes. On a drive, that is next to nothing.
        room = min(map(int, re.findall(r"(?m)^size=(\d+)", self._job_file))) / len(self._test.prepared)
        passes = sum(io.size for io in ios) / room + len(self._test.prepared)
        is_in_order = row["access"] != "random" or "random_distribution" in row["load_options"]
        edge = max(shares) / room + is_in_order * passes * max(shares) / min(shares) / max(1, len(ios))
        for size, share in shares.items():
            if _strays(counts[size], len(ios), share, int(row["threads"]), edge):
                yield f"{counts[size]} of {len(ios)} I/Os had {size} bytes, and the row has {shares}"
        reads = sum(io.kind == "read" for io in ios)
        # A job file's own limits are for each direction, as they are to fio. Its row then says that its mix is off.
        is_excused = row["workload"] in self._case.sections and "rate" in row["load_options"]
        is_off = row["read_pct"] and _strays(reads, len(ios), int(row["read_pct"]) / 100, int(row["threads"]), 0.025)
        if is_off and not (is_excused and "wrong_label" in row["cautions"]):
            yield f"{reads} of {len(ios)} I/Os were reads, and the row has {row['read_pct']}%"


def _strays(count, total, share, threads, allowed_share):
    """Each thread begins with an I/O of each direction, and again after its ramp, whatever its rate."""
    chance = _STANDARD_ERRORS * math.sqrt(total * share * (1 - share))
    return abs(count - total * share) > chance + total * allowed_share + 4 * threads


def _sizes(row):
    """Return a row's sizes with their shares. A replay has none."""
    mix = row["size_mix"] or (row["block_size"] and f"{row['block_size']}/100")
    return {int(size): int(share) / 100 for size, share in (part.split("/") for part in mix.split(":") if part)}


def _place(typed, capacity):
    if str(typed).endswith("%"):
        return capacity * Fraction(typed[:-1]) // 100
    return 7_000_000 if typed == "7MB" else typed


def _format_bytes(case, name, drive):
    """A format that is smaller than its drive is whole pages."""
    (wanted,) = (one for one in case.campaign["formats"] if one["name"] == name)
    if "overprovisioning" in wanted:
        exact = _place(f"{100 - int(wanted['overprovisioning'][:-1])}%", drive.entry["raw_capacity"])
    else:
        exact = _place(wanted.get("capacity", "100%"), drive.capacity)
    return exact if exact == drive.capacity else exact // 4096 * 4096


def _range_of_section(options, capacity):
    """Return the bytes that a job file gives to all threads of a section. Its start moves up to a whole page.

    A section that has all its places in bytes gets regions in place of files, which lie wherever there is room.
    `test_job_files_generated.py` holds those against bare fio.
    """
    has_a_share = any("%" in str(options.get(name)) for name in ("size", "offset", "offset_increment"))
    if "size" in options and not has_a_share and "trim" not in options["rw"]:
        return 0, capacity
    start, stride = (_place(options.get(name, 0), capacity) for name in ("offset", "offset_increment"))
    last_start = math.ceil(start / 4096) * 4096 + stride * (options.get("numjobs", 1) - 1)
    return start, min(capacity, last_start + _place(options.get("size", "100%"), capacity))


def _beyond_the_plan(printed, steps):
    stated = re.findall(r"(?m)^([A-Z][\w -]+?) writes? (?:at most |up to )?([\d.,]+) (\w+)", printed)
    amounts = {what: float(number.replace(",", "")) * _BYTES[unit] * _ROUNDING for what, number, unit in stated}
    at_rates = amounts.pop("Rate-limited loads", 0)
    amounts.pop("Passes that check the data", None)
    written = sum(step.written for step in steps if not step.is_timed and not step.ramp_s)
    if written > sum(amounts.values()):
        yield f"steps that end by size wrote {written:,} bytes, and the plan states {amounts}"
    limited = [step for step in steps if step.has_known_rates]
    if (written := sum(step.written - step.leeway_bytes for step in limited)) > at_rates:
        yield f"steps with a rate wrote {written:,.0f} bytes or more, and the plan states {at_rates:,.0f}"
    # The table has a row for each test, which ends in its duration.
    spans = re.findall(r"(?m)^rig .*?  (?:[\d. a-z]+ to )?((?:[\d.]+ (?:s|min|h) ?)+)(?:,|  |$)", printed)
    allowed_s = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(r"([\d.]+) (\w+)", " ".join(spans)))
    timed = [step for step in steps if step.has_a_time_limit]
    if (seconds := sum(step.seconds - _LATE_S for step in timed)) > allowed_s:
        yield f"timed steps took {seconds:.1f} s or more, and the plan states {allowed_s:.1f} s"
