"""Generated job files do the same I/O through ssdlab and through bare fio, as a witness below fio sees it.

A third of them each run on a file target, on ext4 and on a raw loop device. Each section has a `nice` value of its
own, by which the witness tells its threads. For other seeds: pytest tests/integration/test_job_files_generated.py
--seeds 0:300
"""

import itertools
import math
import random
import subprocess
from collections import Counter, defaultdict

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import text
from rigs.io_calls import WitnessedFio
from support import MIB
from support.seeds import fio_for_seed, generate_seeds

MEDIA = ("file", "ext4", "raw")
KIB = 1024
CAPACITY = 96 * MIB
# A share that is drawn at random strays further than this many standard errors once in 500 million times.
STANDARD_ERRORS = 6
# fio looks for jobs to start every 100 ms.
LATE_S = 0.35


def pytest_generate_tests(metafunc):
    generate_seeds(metafunc, brief=3)


class JobFile:
    """`sections` have the options of each job as fio will take them, and `files` the text that says so."""

    def __init__(self, seed, medium):
        self._chance, self._medium = random.Random(seed), medium
        self.sections = [self._section(number) for number in range(self._one_of(1, 1, 2, 2, 3))]
        if self._sometimes(0.3, a=1):
            first_wall = next((n for n, one in enumerate(self.sections) if n and "stonewall" in one), None)
            for section in self.sections[1:first_wall]:
                section["startdelay"] = self._one_of("600ms", "800ms")
        shared = ["ioengine=psync", "thread", *self._one_of([], ["lockmem=0", "verify=0"], ["zonemode=none"])]
        self.files = {"common.fio": "\n".join(shared) + "\n"}
        lines = [self._one_of("[global]", "[global-defaults]"), *self._one_of(shared, ["include common.fio"])]
        for number, options in enumerate(self.sections):
            lines += [f"[job{number}]", *(f"{name}={value}" for name, value in options.items())]
        self.files["mine.fio"] = "\n".join(lines) + "\n"

    def _one_of(self, *choices):
        return self._chance.choice(choices)

    def _sometimes(self, share, **options):
        return {name: value for name, value in options.items() if self._chance.random() < share}

    def _section(self, number):
        is_raw = self._medium == "raw"
        pattern = self._one_of("read", "write", "write", "randread", "randwrite", "rw", "randrw", "randrw")
        cache = self._one_of({"direct": 1}, {"buffered": 0}, {}, {"direct": 0})
        is_buffered = not is_raw and cache in ({}, {"direct": 0})
        sizes = [{"bs": "4k"}, {"bs": "$pagesize*4"}, {"bs": "12k"}, {"bs": "8k,16k"}, {"bs": "12k,8k"}, {"bs": ",32k"}]
        sizes += [{"bsrange": "4k-32k"}, {"bsrange": "8k:16k,4k-64k"}, {"bssplit": "4k/30:16k/70,8k/:32k/"}]
        sizes += [{"bs": 2300}, {"bs": "1000,5000"}] * is_buffered
        options = {"nice": number + 1, "rw": pattern, **cache, **self._one_of(*sizes), **self._target(number)}
        if pattern in ("read", "write") and "bs" in options and options["bs"] != ",32k":
            options.update(self._sometimes(0.1, rw=f"{pattern}:8k"))
        options.update(self._sometimes(0.4, numjobs=self._one_of(2, 3, "$ncpus"), stonewall=1))
        options.update(self._sometimes(0.3, rwmixread=self._one_of(10, 70, 90)))
        if "write" in pattern:
            options.update(self._sometimes(0.15, fdatasync=self._one_of(4, 16), end_fsync=1))
        if self._chance.random() < 0.3:
            timing = {"time_based": 1, "runtime": self._one_of("500ms", "700ms"), "rate_iops": self._one_of(200, 400)}
            is_plain = "bs" in options and not (is_buffered and "read" not in pattern)
            ramp = self._sometimes(0.4 * is_plain, ramp_time=self._one_of("200ms", "400ms"))
            # Before 3.42, fio takes `rate_iops` by the least size of a mix, and ssdlab corrects that.
            rate = {} if "bs" in options else {"rate": "2m"}
            return {**options, **{k: v for k, v in timing.items() if not (rate and k == "rate_iops")}, **rate, **ramp}
        return {**options, **self._one_of({}, {}, {"loops": 2}, {"io_size": "256k"}, {"number_ios": 20})}

    def _target(self, number):
        size = self._one_of("1m", "$pagesize*192", "1536k")
        choices = [
            {"size": size},
            {"size": size, "offset": "128k"},
            {"filesize": "1m", "offset": "256k"},
            {"filesize": "1m", "size": "512k"},
            {"size": "1m", "filename": "shared"},
            {"size": size, "filename": f"own{number}", "offset_increment": "2m"},
            {"size": size, "filename_format": f"data{number}.$jobnum"},
            {"size": size, "filename_format": f"one{number}"},
        ]
        several = [{"size": "1536k", "nrfiles": 4}, {"filesize": "384k", "nrfiles": 3}]
        return self._one_of(*choices, *several * (self._medium != "raw"))


def declared_bytes(options):
    """What each thread is to move in each loop, by fio's manual."""
    sizes = {"1m": MIB, "$pagesize*192": 768 * KIB, **{f"{n}k": n * KIB for n in (256, 384, 512, 1536)}, None: 0}
    files = (
        (sizes[options["filesize"]] - sizes[options.get("offset")]) * options.get("nrfiles", 1)
        if "filesize" in options
        else 0
    )
    return sizes[options.get("io_size")] or sizes[options.get("size")] or files


def by_section(calls):
    found = defaultdict(list)
    for call in calls:
        found[call.nice - 1].append(call)
    return found


def footprint(calls):
    """The pieces of 512 bytes that these calls have touched, each with its file."""
    ios = (call for call in calls if call.size)
    return {(io.file, piece) for io in ios for piece in range(io.offset // 512, -(-(io.offset + io.size) // 512))}


def compare_section(options, ours, bare, medium):
    """Yield what differs between the calls of one section, apart from what the plan says."""
    threads = len({call.thread for call in bare})
    if len({call.thread for call in ours}) != threads:
        yield f"it has {len({call.thread for call in ours})} threads, and not {threads}"
    own_ios, bare_ios = ([call for call in calls if call.size] for calls in (ours, bare))
    if {io.is_direct for io in own_ios} != ({1} if medium == "raw" else {io.is_direct for io in bare_ios}):
        yield "only one of them is direct"
    yield from compare_amounts(options, own_ios, bare_ios, threads)
    yield from compare_syncs(ours, bare)
    if medium == "ext4" and len({io.file for io in own_ios}) != len({io.file for io in bare_ios}):
        yield f"it has {len({io.file for io in own_ios})} files, and not {len({io.file for io in bare_ios})}"


def compare_amounts(options, own_ios, bare_ios, threads):
    is_mix, is_timed = options["rw"] in ("rw", "randrw"), "time_based" in options
    # A range is cut to whole blocks, and fio lets the last one reach past it.
    edges = threads * options.get("loops", 1) * options.get("nrfiles", 1) * (1 + (":" in options["rw"]))
    # With sizes by direction, fio's map ends a random job early. The plan says so, and ssdlab moves its whole size.
    has_a_map = "rand" in options["rw"] and not is_timed
    ends_early = has_a_map and any("," in str(options.get(name)) for name in ("bs", "bsrange", "bssplit"))
    for kind in ("read", "write"):
        own, theirs = ([io.size for io in ios if io.kind == kind] for ios in (own_ios, bare_ios))
        chance = STANDARD_ERRORS * math.sqrt(len(own) + len(theirs)) * (is_mix or "bs" not in options)
        late = len(theirs) * 0.15 + 2 * threads if is_timed else 0
        if (len(theirs) - len(own) if ends_early else abs(len(own) - len(theirs))) > edges + chance + late:
            yield f"it has {len(own)} {kind}s, and not {len(theirs)}"
        if "bs" in options and own and theirs and set(own) != set(theirs):
            yield f"its {kind}s have the sizes {set(own)}, and not {set(theirs)}"
        if min(len(own), len(theirs)) >= 10:
            error = (
                STANDARD_ERRORS
                * (max(theirs + own) - min(theirs + own))
                / 2
                * math.sqrt(1 / len(own) + 1 / len(theirs))
            )
            if abs(sum(own) / len(own) - sum(theirs) / len(theirs)) > error:
                yield f"its {kind}s have a mean of {sum(own) / len(own):.0f}, and not {sum(theirs) / len(theirs):.0f}"
    largest = max(io.size for io in own_ios + bare_ios)
    if not is_timed and "number_ios" not in options:
        own, theirs = (sum(io.size for io in ios) for ios in (own_ios, bare_ios))
        if ends_early:
            theirs = threads * options.get("loops", 1) * declared_bytes(options)
        if abs(own - theirs) > edges * largest * (1 + is_mix):
            yield f"it moves {own:,} bytes, and not {theirs:,}"
        own, theirs = (len(footprint(ios)) * 512 for ios in (own_ios, bare_ios))
        is_exact = "rand" not in options["rw"] and not is_mix
        if not ends_early and abs(own - theirs) > edges * largest + (0 if is_exact else theirs * 0.35):
            yield f"it touches {own:,} different bytes, and not {theirs:,}"


def compare_syncs(ours, bare):
    own, theirs = (Counter(call.kind for call in calls) for calls in (ours, bare))
    if abs(own["fdatasync"] / max(1, own["write"]) - theirs["fdatasync"] / max(1, theirs["write"])) > 0.06:
        yield f"it has {own['fdatasync']} fdatasyncs, and not {theirs['fdatasync']}"
    must_end_with_a_sync = theirs["fsync"] or (own["write"] and not ours[0].is_direct)
    if must_end_with_a_sync:
        lasts = {call.thread: call.kind for call in ours}.values()
        if not set(lasts) <= {"fsync", "fdatasync"}:
            yield "a thread does not end with a sync"


def compare_stages(sections, ours, bare):
    """Yield what differs in when sections run, and in whether those that run together meet on their files."""
    stage_of = list(itertools.accumulate("stonewall" in one and n > 0 for n, one in enumerate(sections)))
    for first, second in itertools.combinations(range(len(sections)), 2):
        if stage_of[first] != stage_of[second]:
            if ours[first][-1].time > ours[second][0].time:
                yield f"job{second} begins before job{first} has ended"
            continue
        own, theirs = (calls[second][0].time - calls[first][0].time for calls in (ours, bare))
        if abs(own - theirs) > LATE_S:
            yield f"job{second} begins {own:.2f} s after job{first}, and not {theirs:.2f} s"
        share_a_file = {io.file for io in bare[first]} & {io.file for io in bare[second]}
        if not share_a_file and footprint(ours[first]) & footprint(ours[second]):
            yield f"job{first} and job{second} meet on the device, and have files of their own in fio"


def test_a_generated_job_file_does_what_bare_fio_does(seed, bench, make_loop):
    medium = MEDIA[seed // 3 % 3 if seed >= 3 else seed]
    job_file, fio = JobFile(seed, medium), WitnessedFio(fio_for_seed(seed), bench.home)
    print(medium, job_file.files["mine.fio"], sep="\n")
    for name, content in job_file.files.items():
        (bench.home / name).write_text(content)
    (folder := bench.home / "bare").mkdir()
    done = subprocess.run([fio.path, "../mine.fio"], cwd=folder, capture_output=True, text=True, check=False)
    bare = by_section(fio.take_calls())

    bench.fio = fio.path
    if medium == "file":
        bench.device["size"] = CAPACITY
    else:
        bench.device = {"name": "loop", "path": make_loop(CAPACITY, in_memory=True), "destroy_data": True}
    test = {"method": "matrix", "workloads": "mine", "precondition": False, "fill": False, "engine": "psync"}
    test.update({"filesystem": "ext4"} if medium == "ext4" else {})
    workloads = [{"name": "mine", "job_file": "mine.fio"}]
    try:
        print(text.describe(bench.plan(test, workloads=workloads)))
    except LabError as error:
        if "crashes on a mix with a rate" in str(error):
            pytest.skip(str(error))
        raise
    if "rate_ddir: Assertion" in done.stderr:
        pytest.skip("bare fio before 3.36 crashes on a mix with a rate and several files")
    assert done.returncode == 0, done.stdout + done.stderr
    (record,) = bench.run(test, workloads=workloads)
    assert (record.status, record.reason) == ("ok", None)
    ours = by_section(fio.take_calls())

    assert sorted(ours) == sorted(bare) == list(range(len(job_file.sections)))
    faults = [
        f"job{number}: {fault}"
        for number, options in enumerate(job_file.sections)
        for fault in compare_section(options, ours[number], bare[number], medium)
    ]
    faults += compare_stages(job_file.sections, ours, bare)
    for row in (row for row in bench.rows("points", phase="measure") if row["job"] != "total"):
        if "wrong_label" in row["cautions"]:
            faults.append(f"{row['load']}: {row['notes']}")
    assert not faults, "\n".join(faults)
    reported = sum(
        float(row["bytes_per_s"]) * float(row["duration_s"])
        for row in bench.rows("points", phase="measure")
        if row["job"] in ("", "total")
    )
    seen = sum(call.size for calls in ours.values() for call in calls)
    has_a_ramp = any("ramp_time" in one for one in job_file.sections)
    assert reported <= seen * 1.001 if has_a_ramp else reported == pytest.approx(seen, rel=0.001)
