"""What a job file comes to in the plan, on each kind of target."""

import re
import shutil

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.cli import inputs
from ansible_collections.ssd.lab.plugins.plugin_utils.fio import syntax
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import text
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import load
from support import MIB, REPO

CASES = REPO / "tests/cases/job-files"
TEST = {"method": "matrix", "workloads": "mine", "precondition": False, "fill": False}
WORKLOADS = [{"name": "mine", "job_file": "mine.fio"}]


def validate(folder, *more_tests):
    tests = ", ".join(["{method: matrix, workloads: [mine]}", *more_tests])
    (folder / "own.yml").write_text(f"workloads: [{{name: mine, job_file: mine.fio}}]\ntests: [{tests}]")
    return inputs._validate_campaign(str(folder / "own.yml"))


def plan(bench, job_file, **keys):
    """Return the printed plan, and the options of each job of each measured step."""
    (bench.home / "mine.fio").write_text(job_file)
    planned = bench.plan({**TEST, **keys}, workloads=WORKLOADS)
    steps = [step for phase in planned.tests[0].definition.compiled() for step in phase.steps if step.labels.measured]
    return text.describe(planned), [step.job_file.options_by_job for step in steps]


@pytest.mark.parametrize(
    "name", ["verify-off", "lockmem", "filename-format", "sizes-by-direction", "size-range", "small-synced-writes"]
)
def test_an_ordinary_job_file_is_valid(tmp_path, name):
    shutil.copy(CASES / f"{name}.fio", tmp_path / "mine.fio")
    assert "is valid" in validate(tmp_path)


def test_arithmetic_that_fio_would_not_do_is_refused_with_the_form_that_it_does(tmp_path):
    shutil.copy(CASES / "keywords.fio", tmp_path / "mine.fio")
    with pytest.raises(LabError, match=r"line 7: io_size: .*arithmetic only with one of its keywords.*\(4\*16m\)"):
        validate(tmp_path)


def test_keywords_are_the_hosts_own(bench):
    bench.change_facts = lambda facts: facts["platform"].update(cpu_threads=3, memory_bytes=2048 * MIB)
    _, [[job]] = plan(
        bench, "[a]\nnumjobs=$ncpus\nbs=$pagesize*2\nsize=$mb_memory*1024\nio_size=(4*16m)\nruntime=(2*1m)"
    )
    wanted = {"numjobs": "3", "bs": "8192", "size": str(2 * MIB), "io_size": str(64 * MIB), "runtime": "120000ms"}
    assert {name: job[name] for name in wanted} == wanted


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("size", "(1g/4)", str(2**28)),
        ("size", "(7/2*4k)", "12288"),
        ("bs", "(2^12),(2*4k)", "4096,8192"),
        ("size", "$mb_memory*0.5", "500"),
        ("runtime", "(60*2)", "120"),
        ("runtime", "(1m+30s)", "90000000us"),
        ("description", "a (b)", "a (b)"),
    ],
)
def test_fios_arithmetic(name, typed, value):
    assert syntax.evaluated(name, typed, {"mb_memory": 1000}) == value


def test_a_file_that_verifies_has_the_data_checked_and_gets_the_line_for_a_thorough_test(bench):
    printed, [[job]] = plan(bench, "[a]\nrw=write\nverify=crc32c\nverify_fatal=1")
    assert "verify" not in job
    assert "line 3: verify=crc32c is replaced" in printed
    assert "Passes that check the data write" in printed
    (line,) = re.findall(r"add `- (.*?)`", validate(bench.home))
    assert "is valid" in validate(bench.home, line)
    assert not load(str(bench.home / "own.yml")).campaign.tests[0].verify


def test_included_lines_are_kept_with_the_run_and_named_by_their_own_file(bench):
    (bench.home / "common.fio").write_text("\nbs=16k\ninclude deeper.fio\n")
    (bench.home / "deeper.fio").write_text("lockmem=1g")
    printed, [[job]] = plan(bench, "[global]\ninclude common.fio ; shared\n[a]\nunlink=1")
    assert job["bs"] == "16384"
    assert "line 2 (common.fio, line 3) (deeper.fio, line 1): lockmem=1g is ignored" in printed
    assert "line 4: unlink=1 is ignored" in printed
    assert "lockmem=1g" in bench.loaded.templates["mine.fio"]


@pytest.mark.parametrize(
    ("name", "words"),
    [("../outside.fio", "neither in its own folder"), ("absent.fio", "no such file"), ("mine.fio", "include itself")],
)
def test_an_include_that_cannot_be_followed(tmp_path, name, words):
    (tmp_path / "outside.fio").write_text("bs=4k")
    (folder := tmp_path / "campaign").mkdir()
    (folder / "mine.fio").write_text(f"[a]\ninclude {name}")
    with pytest.raises(LabError, match=words):
        validate(folder)


def test_a_file_that_several_stages_have_keeps_its_region_and_the_others_use_the_same_room_again(bench):
    job_file = "[global]\nsize=4m\nrw=write\n[a]\nnumjobs=2\n[log]\nfilename=log\n[b]\nstonewall\n[again]\nfilename=log"
    _, steps = plan(bench, job_file)
    assert [[int(job.get("offset", 0)) // MIB for job in jobs] for jobs in steps] == [[4, 0], [4, 0]]
    assert steps[0][0]["offset_increment"] == str(4 * MIB)


def test_threads_share_a_region_if_the_format_has_no_room_for_more_and_the_plan_says_so(bench):
    printed, [[job]] = plan(bench, "[a]\nsize=16m\nnumjobs=4")
    assert job["offset_increment"] == "0"
    assert "so the threads shared one" in printed


def test_a_job_without_a_size_has_the_whole_device_as_with_a_filename_on_the_command_line(bench):
    _, [[job]] = plan(bench, "[a]\nnumjobs=4\nrw=randread")
    assert (job["size"], job["offset_increment"]) == (str(32 * MIB), "0")


def test_a_delay_counts_from_fios_own_start_and_exitall_ends_all_with_the_first(bench):
    job_file = "[global]\ntime_based\nruntime=10\n[a]\n[b]\nstonewall\nexitall\n[c]\nstartdelay=13\nramp_time=1"
    _, [_, [first, late]] = plan(bench, job_file)
    assert "startdelay" not in first
    assert (late["startdelay"], late["ramp_time"], late["runtime"]) == ("3000ms", "1000ms", "6000ms")


def test_an_option_of_another_engine_is_left_out_and_the_plan_says_so(bench):
    printed, [[job]] = plan(bench, "[a]\nioengine=libaio\ndirect=1\nuserspace_reap", engine="psync")
    assert "userspace_reap" not in job
    assert "userspace_reap had no effect" in printed


@pytest.mark.parametrize("line", ["bs=2300", "nrfiles=2"])
def test_what_needs_a_file_system_is_refused_on_a_raw_device(bench, loop_device, line):
    bench.device = loop_device
    with pytest.raises(LabError, match=r"line 3: .*needs a file system.*`filesystem: auto`"):
        plan(bench, f"[a]\nsize=1m\n{line}")


@pytest.mark.parametrize("keys", [{"buffered": True}, {"file_size": "1MiB", "files": 2}])
def test_a_workload_that_needs_a_file_system_is_refused_on_a_raw_device(bench, loop_device, keys):
    bench.device = loop_device
    with pytest.raises(LabError, match=r"mine has .*needs a file system"):
        bench.plan(TEST, workloads=[{"name": "mine", "read_pct": 0, "block_size": "4k", **keys}])


@pytest.mark.parametrize(
    ("filesystem", "words"),
    [
        ({"type": "ext4", "mkfs": "-J device=/dev/other"}, "forbidden option 'device'"),
        ({"type": "ext4", "mkfs": "-E offset=4096"}, "forbidden option 'offset'"),
        ({"type": "ext4", "mkfs": "-E discard"}, "forbidden option 'discard'"),
        ({"type": "ext4", "mkfs": "-d /home"}, "option -d not recognized"),
        ({"type": "ext4", "mkfs": "-b 4096 /dev/other"}, "is no option"),
        ({"type": "xfs", "mkfs": "-l logdev=/dev/other"}, "forbidden option 'logdev'"),
        ({"type": "xfs", "mkfs": ["-d", "su=64k,name=/dev/other"]}, "forbidden option 'name'"),
        ({"type": "xfs", "mkfs": "-d size=1p"}, "forbidden option 'size'"),
        ({"type": "xfs", "mount": "noatime,logdev=/dev/other"}, "forbidden option 'logdev'"),
        ({"type": "ext4", "mount": "journal_path=/dev/other"}, "forbidden option 'journal_path'"),
        ({"type": "ext4", "mount": "bind"}, "forbidden option 'bind'"),
        ({"mount": "discard"}, "need `type: ext4` or `type: xfs`"),
        ("xfs", "it is a file"),
    ],
)
def test_a_file_system_that_could_reach_further_than_its_drive_is_refused(bench, filesystem, words):
    with pytest.raises(LabError, match=re.escape(words)):
        bench.plan({"method": "matrix", "filesystem": filesystem})


def test_a_file_system_is_not_made_on_a_drive_whose_state_is_to_be_kept(bench):
    with pytest.raises(LabError, match="`erase: none` cannot go with a `filesystem`"):
        bench.plan({"method": "matrix", "filesystem": "auto", "erase": "none"})


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        ("rw=randrw:8\nrwmixread=100", {"rw": "randread:8"}),
        ("rw=randread:8\npercentage_random=0", {"rw": "read"}),
        ("kb_base=1000\nbs=4096\nrate=1m,2Mi", {"rate": "1000000,2097152"}),
        ("rw=randread\nruntime=1\ntime_based", {"norandommap": "0", "invalidate": "1"}),
    ],
)
def test_options_keep_their_meaning_beside_each_other(bench, lines, wanted):
    _, [[job]] = plan(bench, f"[a]\n{lines}")
    assert {name: job[name] for name in wanted} == wanted


@pytest.mark.parametrize(("second", "start_mib"), [("4m", 4), ("2m", 6)])
def test_sections_move_only_if_their_offsets_do_not_keep_them_apart(bench, second, start_mib):
    printed, [[_, job]] = plan(bench, f"[global]\nsize=4m\n[a]\n[b]\noffset={second}")
    assert (int(job["offset"]), "a region apart from the others" in printed) == (start_mib * MIB, start_mib == 6)


@pytest.mark.parametrize(
    ("writer", "reader", "is_laid_out"),
    [("", "stonewall", False), ("", "", True), ("size=1m", "stonewall", True), ("runtime=1", "stonewall", True)],
)
def test_a_file_is_laid_out_unless_an_earlier_step_writes_all_of_it(bench, loop_device, writer, reader, is_laid_out):
    bench.device = loop_device
    (bench.home / "mine.fio").write_text(f"[global]\nfilename=f\nsize=8m\n[w]\nrw=write\n{writer}\n[r]\n{reader}")
    (test,) = bench.plan({**TEST, "filesystem": "ext4"}, workloads=WORKLOADS).tests
    assert ("lay-out" in [phase.name for phase in test.definition.compiled()]) is is_laid_out
