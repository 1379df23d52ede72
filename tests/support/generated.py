"""Campaigns that nobody thought of: drawn from a seed, from the whole schema, and short enough to run in seconds.

A draw may be one that `validate` refuses. Sizes and values lean towards the odd and the extreme.
"""

import random
from dataclasses import dataclass, field

from support import MIB

KIB = 1024
SIZES = (512, 1536, 4096, 4096, 4096, 6144, 8192, 8192, 12288, 16384, 65536, 128 * KIB, 192 * KIB, MIB, 3 * MIB)
BUILT_IN = ("4k", "4k-write", "8k-70-30", "fileserver", "webserver", "database", "workstation", "cbw", "2m-random")
RATES = (1, "0.5 IOPS", 20, 200, 333, "1k", "1MB/s", "20MB/s")
# Each set of options is drawn as a whole, since some options mean nothing without another.
OPTIONS = (
    *({"percentage_random": share} for share in (1, 10, 50, 99, "10,90")),
    *({"random_distribution": kind} for kind in ("zipf:1.2", "pareto:0.3", "normal:20", "zoned:60/10:40/90")),
    {"random_distribution": "zoned_abs:60/1m:40/2m"},
    *({"random_generator": kind} for kind in ("lfsr", "tausworthe")),
    {"norandommap": 0},
    {"norandommap": 0, "softrandommap": 1},
    *({"rate_iops": limit} for limit in (100, 2000, "300,100", ",200", "100:200")),
    {"rate": "2m"},
    {"rate_iops": 400, "rate_process": "poisson"},
    {"rate_iops": 400, "rate_process": "poisson", "fsync": 4},
    {"rate": "1m", "rate_process": "poisson"},
    {"rate_iops": 200, "rate_ignore_thinktime": 1, "thinktime": "1ms"},
    {"rate_min": 1, "rate_cycle": 60000},
    {"rate_iops_min": 1, "rate_cycle": 60000},
    {"thinktime": "2ms", "thinktime_blocks": 4, "thinktime_spin": "100us"},
    {"fsync": 1},
    {"fdatasync": 8},
    {"sync": 1},
    {"end_fsync": 1},
    {"iodepth_batch": 4, "iodepth_batch_complete": 1},
    {"iodepth_batch_submit": 2, "iodepth_batch_complete_min": 1, "iodepth_batch_complete_max": 4},
    {"iodepth_low": 1},
    {"serialize_overlap": 1},
    {"zero_buffers": 1},
    {"refill_buffers": 0, "scramble_buffers": 0},
    {"buffer_compress_percentage": 50, "buffer_compress_chunk": "4k"},
    {"dedupe_percentage": 30},
    {"write_iops_log": "io", "log_avg_msec": 50},
    {"write_lat_log": "io", "log_offset": 1, "per_job_logs": 0},
    {"write_bw_log": "io", "log_unix_epoch": 1},
    {"write_hist_log": "io", "log_hist_msec": 100, "log_hist_coarseness": 2},
    {"cpus_allowed": 0, "cpus_allowed_policy": "split"},
    {"nice": 1, "prio": 4, "prioclass": 2},
    {"invalidate": 1, "fadvise_hint": 0, "disk_util": 0},
    {"iomem_align": "4k", "clocksource": "clock_gettime"},
    {"percentile_list": "50:99", "description": "any text", "max_latency": "60s"},
    {"fixedbufs": 1, "registerfiles": 1},
    {"nonvectored": 1, "force_async": 2},
    {"sqthread_poll": 1, "sqthread_poll_cpu": 0, "registerfiles": 1},
    {"userspace_reap": 1},
    {"cmdprio_percentage": 50, "cmdprio_class": 2, "cmdprio": 3},
    {"cpumask": 1, "mem_align": "4k"},
    {"write_hint": "short"},
    {"dedupe_percentage": 30, "dedupe_mode": "working_set", "dedupe_working_set_percentage": 5},
    {"thinktime": "5ms", "thinktime_blocks_type": "issue", "thinktime_iotime": "20ms"},
    {"write_iolog": "io"},
    {"write_lat_log": "io", "log_avg_msec": 20, "log_max_value": 1, "log_prio": 1, "log_entries": 2048},
)
TEMPLATE = """[{{ name }}]
{% for option, value in {**required, **options}.items() %}
{{ option }}={{ value }}
{% endfor %}
"""


@dataclass(frozen=True)
class Drive:
    """`entry` has the keys of its item in `lab_devices`, apart from its name and path."""

    capacity: int
    sector_size: int
    entry: dict


@dataclass
class Case:
    """`files` are the job files, templates and traces that the campaign names.

    `sections` has the options of each section of each job file, by its workload's name and its own.
    """

    drives: list[Drive]
    campaign: dict = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    sections: dict[str, dict[str, dict]] = field(default_factory=dict)


def cases(seed):
    """Yield the seed's draws, without end."""
    chance = random.Random(seed)
    while True:
        yield Drawing(chance).case()


class Drawing:
    def __init__(self, chance):
        self._chance = chance
        self._one_of = lambda *values: chance.choice(values)
        self._workloads = []
        self._case = Case([])
        self._has_rates = chance.random() < 0.3
        self._only_reads = chance.random() < 0.06

    def case(self):
        methods = [self._matrix] * 14 + [self._enterprise] * 4 + [self._burst, self._replay, self._shared] * 2
        methods += [
            self._grid,
            self._grid,
            self._throughput,
            self._wsat,
            self._hir,
            self._xsr,
            self._demand,
            self._integrity,
        ]
        tests = [self._chance.choice(methods)() for _ in range(self._one_of(1, 1, 1, 1, 1, 2))]
        tests = [{**self._settings(0.04), **self._sometimes(0.3, small_blocks="round_up"), **test} for test in tests]
        self._case.drives = [self._drive()]
        if not self._only_reads and self._chance.random() < 0.08:
            self._case.drives.append(self._drive())
            tests[0].update(self._one_of({"together": True}, {"volume": "jbod"}, {"devices": ["drive1"]}))
        formats = [self._format(number) for number in range(self._one_of(1, 1, 1, 1, 1, 1, 1, 2))]
        tests[0].update(self._sometimes(0.1, formats=[formats[0]["name"]]))
        self._case.campaign = {
            "name": "generated",
            "seed": self._chance.randrange(2**31),
            "formats": formats,
            "workloads": self._workloads,
            "tests": tests,
            **self._settings(0.04),
            **self._sometimes(0.05, description="Drawn at random.", max_time="1h", max_written="100GB"),
            **self._sometimes(0.2, gates=[self._one_of({"metric": "p99", "max": "10s"}, {"metric": "iops", "min": 1})]),
        }
        return self._case

    def _sometimes(self, share, **keys):
        """Return each of the keys with this chance."""
        return {key: value for key, value in keys.items() if self._chance.random() < share}

    def _some(self, values, most=2):
        return self._chance.sample(sorted(set(values)), self._one_of(1, 1, most))

    def _drive(self):
        sector_size = self._one_of(512, 512, 512, 4096)
        capacity = self._one_of(8, 12, 16, 20) * MIB + self._one_of(0, 0, 1, 7, 257) * sector_size
        if self._only_reads:
            return Drive(capacity, sector_size, {"read_only": True})
        raw = capacity + self._one_of(0, 0, 4096, capacity // 14, capacity // 4, capacity)
        claimed = {"write_iops": "5k", "write_bandwidth": "100MB/s", "endurance": "1TB"}
        entry = {**self._sometimes(0.6, raw_capacity=raw), **self._sometimes(0.2, claimed=claimed)}
        entry.update(self._sometimes(0.15, indirection_unit=self._one_of("16k", "64k")))
        return Drive(capacity, sector_size, {"destroy_data": True, **entry})

    def _format(self, number):
        if self._only_reads or self._chance.random() < 0.3:
            return {"name": f"whole{number}"}
        capacities = ({"capacity": amount} for amount in ("50%", "50%", "80%", "33.3%", "99.9%", "7MB", 5 * MIB + 512))
        has_raw = all("raw_capacity" in drive.entry for drive in self._case.drives)
        size = self._one_of(*capacities, *[{"overprovisioning": "55%"}] * has_raw)
        return {"name": f"part{number}", **size, **self._sometimes(0.03, sector_size=512, protection=False)}

    def _settings(self, share):
        template = self._sometimes(share, job_template="template.j2")
        if template:
            lines = "".join(f"{name}={value}\n" for name, value in self._chance.choice(OPTIONS).items())
            self._case.files["template.j2"] = TEMPLATE + lines
        return {
            **template,
            **self._sometimes(3 * share, engine=self._one_of("libaio", "io_uring", "psync", "pvsync2", "posixaio")),
            **self._sometimes(2 * share, fio_options=self._chance.choice(OPTIONS)),
            **self._sometimes(share, data="reused", telemetry=False, telemetry_interval="100ms", watchdog="2min"),
            **self._sometimes(share, erase=self._one_of("none", "none", "discard", "overwrite")),
            **self._sometimes(share / 2, verify=True, repeats=2, erase_timeout="1min", erase_stall="1min"),
            **self._sometimes(share / 2, require_purge=False, latency="fio", align_to_unit=False),
        }

    def _span(self):
        return self._one_of("100ms", "150ms", "200ms", "333ms")

    def _read_pct(self):
        return 100 if self._only_reads else self._one_of(0, 0, 0, 1, 30, 50, 70, 99, 100, 100)

    def _load(self):
        return {"threads": self._one_of(1, 1, 2, 3), "queue_depth": self._one_of(1, 2, 4, 7)}

    def _loads(self):
        return {"threads": [self._one_of(1, 1, 2, 3)], "queue_depths": self._some((1, 2, 4, 7))}

    def _sweep(self):
        step = {"step": self._span(), "ramp": self._one_of(0, 0, 0, "50ms")}
        return {**step, **self._loads(), **self._sometimes(0.3, interval="100ms")}

    def _fill(self):
        load = self._sometimes(0.5, **self._load(), block_size=self._chance.choice(SIZES[2:]), passes=2, interval="1s")
        return self._one_of(True, True, False, "auto", load, {"when": self._one_of("always", "files", "never"), **load})

    def _block_size(self):
        if self._chance.random() < 0.75:
            return self._chance.choice(SIZES)
        first = self._one_of(1, 20, 50, 90)
        return dict(zip(map(str, self._chance.sample(sorted(set(SIZES)), 2)), (first, 100 - first), strict=True))

    def _pattern(self):
        """The keys that every method takes in a workload."""
        found = {"read_pct": self._read_pct(), "block_size": self._block_size()}
        found.update(self._sometimes(0.3, access="sequential", fio_options=self._chance.choice(OPTIONS)))
        found.update(self._sometimes(0.2, align=self._one_of(512, 8192, 12288, 65536, MIB)))
        if found["read_pct"] < 100:
            found.update(self._sometimes(0.15, sync=self._one_of("fsync", "fdatasync", "o_sync", "o_dsync")))
        return found

    def _job(self):
        job = self._pattern()
        if not self._only_reads and self._chance.random() < 0.15:
            job = {"trim": True, **{key: job[key] for key in job if key not in ("read_pct", "sync")}}
        starts, ends = ("0%", "10%", "33.3%", MIB, MIB + 4096 + 512), ("45.5%", "90%", "100%", 4 * MIB + 512)
        return {
            **job,
            **self._sometimes(0.3, **self._load(), rate=self._chance.choice(RATES)),
            **self._sometimes(0.45, range=[self._chance.choice(starts), self._chance.choice(ends)]),
            **self._sometimes(0.1, burst={"ios": self._one_of(1, 10), "pause": self._one_of("1ms", "80ms", "1s")}),
        }

    def _define(self, keys):
        self._workloads.append({"name": f"own{len(self._workloads)}", **keys})
        return self._workloads[-1]["name"]

    def _plain_workload(self):
        if self._chance.random() < 0.4 and not self._only_reads:
            return self._one_of(*BUILT_IN, "2m-sequential")
        return self._define({**self._pattern(), **self._sometimes(0.05, rated_as="write_iops")})

    def _any_workload(self):
        return self._one_of(self._plain_workload, self._one_job, self._jobs, self._job_file, self._job_file)()

    def _one_job(self):
        return self._define({**self._job(), **self._sometimes(0.1, per_tb=True)})

    def _jobs(self):
        return self._define({"jobs": [{"name": f"job{n}", **self._job()} for n in range(self._one_of(1, 2, 2, 3))]})

    def _job_file(self):
        """A section that would take minutes to move its bytes is given a time or a number of I/Os."""
        name = f"own{len(self._workloads)}"
        sections = {f"section{number}": self._section() for number in range(self._one_of(1, 1, 2, 3))}
        for options in sections.values():
            is_small = options.get("bs", 0) < 4096
            if "runtime" not in options and (
                self._has_rates or is_small or {"rate", "rate_iops", "thinktime"} & {*options}
            ):
                options.update(self._one_of({"runtime": self._span()}, {"number_ios": 2 if self._has_rates else 20}))
        lines = ["[global]", "ioengine=libaio", "iodepth=${DEPTH}"]
        for title, options in sections.items():
            lines += [f"[{title}]", *(f"{option}={value}" for option, value in options.items())]
        self._case.files[f"{name}.fio"], self._case.sections[name] = "\n".join(lines), sections
        return self._define({"job_file": f"{name}.fio", "variables": {"DEPTH": self._one_of(1, 4)}})

    def _section(self):
        writing = ("write", "write", "randwrite", "rw", "randrw", "trim", "randtrim")
        size, timed = self._block_size(), {"time_based": 1, "runtime": self._span()}
        is_mix = isinstance(size, dict)
        return {
            "rw": self._one_of("read", "randread", *(() if self._only_reads else writing)),
            **({"bssplit": ":".join(f"{one}/{share}" for one, share in size.items())} if is_mix else {"bs": size}),
            **self._one_of(timed, timed, {**timed, "ramp_time": "50ms"}, {}, {}, {"runtime": self._span()}),
            **self._sometimes(0.4, size=self._one_of("25%", "33%", MIB, 2 * MIB + 512, 4_000_000), stonewall=1),
            **self._sometimes(0.25, offset=self._one_of("10%", MIB, MIB + 512), numjobs=self._one_of(2, 3)),
            **self._sometimes(0.2, offset_increment=self._one_of("10%", MIB, 12288), rwmixread=self._one_of(0, 10, 70)),
            **self._sometimes(0.12, io_size=self._one_of("50%", "200%", 100_000, 5 * MIB), loops=2),
            **self._sometimes(0.08, number_ios=self._one_of(1, 100), ba=self._one_of(512, 65536), ramp_time="50ms"),
            **(self._chance.choice(OPTIONS) if self._chance.random() < 0.25 else {}),
        }

    def _precondition(self):
        until = self._one_of(
            {"until": "saturated"},
            {"until": "saturated", "fast": True},
            {"until": "saturated", "min_drive_writes": 0.05},
            {"until": "duration", "duration": "200ms", "rule": self._one_of("saturated", "snia", "band")},
        )
        timing = {"max_duration": self._one_of("300ms", "600ms", "1s", "2s"), "interval": "100ms"}
        return {**until, **timing, **self._load(), **self._sometimes(0.2, read_pct=self._one_of(0, 50))}

    def _matrix(self):
        test = {"method": "matrix", "name": f"matrix{len(self._workloads)}", **self._sweep(), "fill": self._fill()}
        if self._chance.random() < 0.25:
            test.update(access=self._some(("random", "sequential")), block_sizes=[self._chance.choice(SIZES)])
            test.update(read_pcts=sorted({self._read_pct(), self._read_pct()}))
        else:
            test.update(workloads=sorted({self._any_workload() for _ in range(self._one_of(1, 1, 2))}))
        own = {**self._precondition(), **({"workload": self._plain_workload()} if self._chance.random() < 0.3 else {})}
        return {
            **test,
            "precondition": self._one_of(False, own),
            "settle": self._one_of(False, {"interval": "100ms", "max_duration": "200ms"}),
            **self._sometimes(self._has_rates, rates=[self._one_of("50%", "50%", "0.01%", "100%", *RATES)]),
            **self._sometimes(0.4, arrival="poisson"),
            **self._sometimes(0.3, alone=False),
            **self._sometimes(0.15, step={"precision": self._one_of("0.1%", "50%"), "min": "100ms", "max": "1200ms"}),
        }

    def _enterprise(self):
        test = {"method": "enterprise", "workloads": [self._plain_workload()], **self._sweep(), "fill": self._fill()}
        return {**test, "precondition": self._precondition(), **self._sometimes(0.3, sweep_4k=True)}

    def _burst(self):
        return {"method": "burst", "workloads": [self._plain_workload()], **self._sweep(), "fill": self._fill()}

    def _integrity(self):
        keys = self._sometimes(0.5, drive_writes=self._one_of(0.01, 0.3, 1.5), queue_depth=self._one_of(1, 7, 64))
        return {"method": "integrity", **keys, **self._sometimes(0.2, load_time="1s", ready_timeout="1min")}

    def _shared(self):
        fixed = {"duration": "300ms", "interval": "100ms", **self._load(), **self._sometimes(0.3, min_drive_writes=1)}
        volume = {"layout": "jbod", "name": "both"}
        return {
            **self._burst(),
            "method": "shared",
            "volume": volume,
            "origins": "local",
            "generators": 1,
            "fixed": fixed,
        }

    def _replay(self):
        lines = ["time,op,offset,size"]
        for number in range(self._one_of(1, 7, 300)):
            kind = "R" if self._only_reads else self._one_of("R", "W")
            offset = self._one_of(0, self._chance.randrange(2**24), self._chance.randrange(2**40), 8 * MIB - 512)
            lines.append(f"{number},{kind},{offset},{self._one_of(1, 1000, *SIZES[:-2])}")
        name = f"trace{len(self._case.files)}.csv"
        self._case.files[name] = "\n".join(lines)
        columns = {"time": "time", "time_unit": "ms", "kind": "op", "read": "R", "write": "W"}
        return {
            "method": "replay",
            "traces": [{"file": name, "format": {**columns, "offset": "offset", "size": "size"}}],
            "queue_depths": self._some((1, 3, 8)),
            "fill": self._fill(),
            **self._sometimes(0.25, timing="recorded", align=self._one_of(512, 12288, MIB), interval="100ms"),
        }

    def _snia(self, method, **keys):
        ranges = self._sometimes(0.4, profile="client", active_range=self._one_of("25%", "33.3%", "99%"))
        return {"method": method, **ranges, **self._sometimes(0.2, min_drive_writes=0.1, write_cache=False), **keys}

    def _rounds(self):
        judged = self._sometimes(0.3, rule="band", until="saturated", min_rounds=1)
        return {"step": self._span(), "max_rounds": self._one_of(1, 2), **judged}

    def _grid(self):
        cells = {"read_pcts": [self._read_pct()], "block_sizes": self._some(SIZES), **self._load()}
        test = self._snia("snia-iops", **self._rounds(), **cells, wipc=self._fill())
        return self._one_of(test, {**test, "method": "snia-latency", "histogram": self._one_of(0, "100ms")})

    def _throughput(self):
        load = {"block_sizes": [self._chance.choice(SIZES)], **self._load()}
        return self._snia("snia-throughput", **self._rounds(), **load, wipc=self._fill())

    def _wsat(self):
        timing = {"interval": "100ms", "round": self._one_of("100ms", "200ms"), "max_duration": "700ms"}
        ending = {"until": self._one_of("written", "steady", "saturated", "time"), "drive_writes": 0.1, "rule": "band"}
        return self._snia("snia-wsat", workloads=[self._plain_workload()], **timing, **ending, **self._load())

    def _hir(self):
        bursts = {"bursts": self._one_of(1, 2), "round": "200ms", "idles": ["100ms"], **self._load()}
        return self._snia("snia-hir", workloads=[self._plain_workload()], **self._rounds(), **bursts)

    def _xsr(self):
        return self._snia("snia-xsr", sequential_duration=self._span(), random_duration=self._span(), **self._load())

    def _demand(self):
        spans = dict.fromkeys(("round", "prewrite", "histogram_prewrite", "histogram"), "100ms")
        keys = {**self._rounds(), **self._loads(), **spans, "max_rounds": 1, "wipc": self._fill()}
        method, limit = self._one_of("snia-cbw", "snia-dirth"), self._one_of("1ms", "1s")
        return self._snia(method, workloads=[self._plain_workload()], latency_limit=limit, **keys)
