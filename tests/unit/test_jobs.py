"""Neither an option nor a template can send I/O, or anything else, where it was not given."""

import subprocess

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils.fio import options, syntax
from support import brief


@pytest.mark.parametrize(
    "option",
    [
        {"filename": "/elsewhere"},
        {"directory": "/elsewhere"},
        {"opendir": "/elsewhere"},
        {"read_iolog": "trace"},
        {"replay_redirect": "/elsewhere"},
        {"exec_prerun": "true"},
        {"ioengine": "exec"},
        {"size": "1T"},
        {"offset": "90%"},
        {"unlink": 1},
        {"include": "other.fio"},
        {"name": "second"},
        {"direct": 0},
        {"write_iolog": "/elsewhere"},
        {"write_lat_log": "../elsewhere"},
        {"description": "x\nfilename=/elsewhere"},
        {"description": "${HOME}"},
        {"rate_iops=1\nfilename": "/elsewhere"},
    ],
)
@pytest.mark.parametrize("level", ["campaign", "test", "workload"])
def test_options_that_are_refused(bench, option, level):
    given = {name: {"fio_options": option} if name == level else {} for name in ("campaign", "test", "workload")}
    workload = {"name": "mine", "read_pct": 0, "block_size": "4k", **given["workload"]}
    with pytest.raises(LabError, match=r"campaign.yml: .*fio_options: .*fio option"):
        bench.plan(brief(workloads=["mine"], **given["test"]), workloads=[workload], **given["campaign"])


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("[job]\nfilename=/elsewhere", "it sets filename=/elsewhere"),
        ("[global]\n filename = {{ required.filename }}:/elsewhere\n[job]", "it sets filename="),
        ("[job]\nsize={{ required.size | int * 2 }}", "it sets size="),
        ("[job]\nrw=trim", "it sets rw=trim"),
        ("[job]\ndirectory=/elsewhere", "not allowed"),
        ("[job]\ninclude other.fio", "forbidden"),
        ("[job]\n[second]", "exactly one job section"),
        ("[globally]", "exactly one job section"),
        ("[job; touch x]", "section name"),
        ("nice=1\n[job]", "before the first section"),
        ("[job]\n;{{ ' ' * 8190 }}filename=/elsewhere", "too long"),
        ("[job]\n{{ nothing }}", "'nothing' is undefined"),
        ("[job]\n{{ required.update(filename='/elsewhere') }}", "cannot be rendered"),
        ("[job]\n{% if %}", "line 2"),
    ],
)
def test_templates_that_are_refused(bench, template, message):
    (bench.home / "own.j2").write_text(template)
    with pytest.raises(LabError, match=r"campaign\.yml: job_template own\.j2: ") as refusal:
        bench.plan(brief(), job_template="own.j2")
    assert message in str(refusal.value)


def test_a_value_that_fio_refuses_is_found_when_planning(bench):
    with pytest.raises(LabError, match=r"refuses the job from .*campaign.yml: tests\[0\].*rate_process"):
        bench.plan(brief(fio_options={"rate_process": "sometimes"}))


def test_an_engines_own_option_is_known_with_the_automatic_engine(bench):
    plan = bench.plan(brief(fio_options={"cmdprio_percentage": 10}))
    assert plan.tests[0].definition.compiled()[-1].steps[0].job_file.options["cmdprio_percentage"] == "10"


def test_every_allowed_option_exists_in_fio(fio):
    printed = [
        subprocess.run([fio, topic], capture_output=True, text=True, check=False).stdout
        for topic in ("--cmdhelp=all", "--enghelp=io_uring", "--enghelp=libaio")
    ]
    listed = {line.split(":")[0].strip() for line in "".join(printed).splitlines()}
    aliases = {
        name
        for name in options.ALLOWED - listed
        if not subprocess.run([fio, f"--cmdhelp={name}"], capture_output=True, check=False).returncode
    }
    # This one came with fio 3.37.
    assert options.ALLOWED - listed - aliases <= {"log_window_value"}


@pytest.mark.parametrize(
    ("setting", "pattern"),
    [
        ({}, "random"),
        ({"data": "reused"}, "reused"),
        ({"fio_options": {"refill_buffers": False}}, "reused"),
        ({"fio_options": {"buffer_compress_percentage": 50}}, "compressible"),
        ({"job_template": "bare.j2"}, "reused"),
    ],
)
def test_data_that_is_not_random_is_labelled_however_it_comes_about(bench, setting, pattern):
    (bench.home / "bare.j2").write_text("[job]")
    (test,) = bench.plan(brief(**setting)).tests
    assert test.record.data == pattern
    assert any(" data: " in warning for warning in test.record.warnings) is (pattern != "random")


@pytest.mark.parametrize(
    ("text", "kb_base", "mix"),
    [
        ("4096/70:65536/30", 1024, {4096: 70, 65536: 30}),
        ("4k/50:8k:16k/", 1024, {4096: 50, 8192: 25, 16384: 25}),
        ("4k/20:4096/20:8k/10", 1024, {4096: 40, 8192: 10}),
        ("4k/60:4KiB/40", 1000, {4000: 60, 4096: 40}),
        ("", 1024, {}),
    ],
)
def test_a_mix_of_sizes_is_read_and_written(text, kb_base, mix):
    assert syntax.parse_size_mix(text, kb_base) == mix
    assert syntax.parse_size_mix(syntax.format_size_mix(mix)) == mix
