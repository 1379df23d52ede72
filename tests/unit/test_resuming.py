"""What a resume takes for the same run, and how it says what is not."""

import json
import shutil
from dataclasses import replace

import pytest

from ansible_collections.ssd.lab.plugins.module_utils.schema.errors import LabError
from ansible_collections.ssd.lab.plugins.plugin_utils import collection
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import inventory
from ansible_collections.ssd.lab.plugins.plugin_utils.plan import batches, resume
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import load
from ansible_collections.ssd.lab.plugins.plugin_utils.run import differences
from support import REPO, shipped

MATRIX, BURST, SWEEP = {"method": "matrix"}, {"method": "burst"}, {"method": "enterprise", "workloads": "4k"}
SPARE = {"name": "spare", "capacity": "80%"}
OWN = {"name": "w", "read_pct": 0, "block_size": "4k"}
FILES = {
    "mine.csv": "1,host,0,Read,8192,4096,1\n2,host,0,Write,0,512,1\n",
    "mine.fio": "[job]\nrw=randread\nbs=4k\n",
    "mine.j2": "[{{ name }}]\nnice=1\n",
    "mine.deb": "a package",
    "mine.yml": "erase: [[tool, '{target}']]\n",
}


def begun(bench, tests, **campaign):
    plan = bench.plan(*tests, **campaign)
    plan.create(bench.loaded, "elsewhere 1 1")
    return plan.run


def refusal(bench, run, source, devices=None):
    """The lines with which a resume is refused."""
    try:
        resume.check_same(run, load(str(source)), {"rig": inventory.entries(devices or bench.devices(), "rig")}, {})
    except LabError as error:
        assert "cannot be resumed" in str(error)  # noqa: PT017
        return [line.strip() for line in str(error).splitlines()[1:]]
    return []


def saved(path, campaign):
    path.write_text(json.dumps(campaign))
    return path


@pytest.mark.parametrize(
    ("before", "now", "line"),
    [
        ({"tests": [BURST, MATRIX]}, {"tests": [MATRIX]}, 'tests was ["burst", "matrix"] and is ["matrix"]'),
        (
            {"tests": [BURST, MATRIX]},
            {"tests": [MATRIX, BURST]},
            'tests was ["burst", "matrix"] and is ["matrix", "burst"]',
        ),
        ({}, {"tests": [SWEEP]}, 'tests was ["matrix"] and is ["enterprise"]'),
        (
            {"tests": [MATRIX, {**MATRIX, "step": 5}]},
            {"tests": [{**MATRIX, "step": 5}, MATRIX]},
            'tests was ["matrix (step 60.0)", "matrix (step 5.0)"] and is ["matrix (step 5.0)", "matrix (step 60.0)"]',
        ),
        ({"formats": ["stock", SPARE]}, {"formats": ["stock"]}, 'formats was ["stock", "spare"] and is ["stock"]'),
        (
            {"formats": ["stock", SPARE]},
            {"formats": [SPARE, "stock"]},
            'formats was ["stock", "spare"] and is ["spare", "stock"]',
        ),
        (
            {"formats": [SPARE]},
            {"formats": [{**SPARE, "capacity": "70%"}]},
            'formats[0].capacity was "80%" and is "70%"',
        ),
        ({}, {"tests": [{**MATRIX, "threads": [2, 8]}]}, "tests[0].threads was [4] and is [2, 8]"),
        (
            {"tests": [{**MATRIX, "threads": [*range(1, 32)]}]},
            {"tests": [{**MATRIX, "threads": [*range(1, 31)]}]},
            "tests[0].threads was ...25, 26, 27, 28, 29, 30, 31] and is ...25, 26, 27, 28, 29, 30]",
        ),
        ({}, {"tests": [{**MATRIX, "step": "500ms"}]}, "tests[0].step was 60.0 and is 0.5"),
        (
            {"tests": [{**SWEEP, "precondition": {"duration": 60}}]},
            {"tests": [{**SWEEP, "precondition": {"duration": 90}}]},
            "tests[0].precondition.duration was 60.0 and is 90.0",
        ),
        (
            {"tests": [{"method": "snia-iops"}]},
            {"tests": [{"method": "snia-iops", "profile": "client"}]},
            'tests[0].profile was "enterprise" and is "client"',
        ),
        ({"tests": [MATRIX, BURST], "repeats": 2}, {"repeats": 1}, "repeats was 2 and is 1"),
        ({"tests": [MATRIX, BURST]}, {"fio_options": {"nice": 1}}, 'fio_options.nice was not set and is "1"'),
        ({"repeats": 2}, {"tests": [{**MATRIX, "repeats": 1}]}, "tests[0].repeats was 2 and is 1"),
        (
            {"workloads": [OWN]},
            {"workloads": [{**OWN, "block_size": "8k"}]},
            'workloads[0].block_size was {"4096": 100} and is {"8192": 100}',
        ),
        ({"name": "one"}, {"name": "other"}, 'name was "one" and is "other"'),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_one_change_is_one_line_with_both_values(bench, before, now, line):
    before = {"tests": [MATRIX], **before}
    run = begun(bench, **before)
    assert refusal(bench, run, bench.home / "campaign.yml") == []
    assert refusal(bench, run, saved(bench.home / "campaign.yml", {**before, **now})) == [f"the campaign's {line}"]


@pytest.mark.parametrize("earlier", [{"first_format": 1}, {"versions": {"ssdlab": "0.0.1"}}], ids=["format", "version"])
def test_after_an_upgrade_a_run_keeps_the_defaults_and_the_shipped_campaign_that_it_began_with(bench, earlier):
    (test,), rest = shipped.campaign("modern")
    slow = {**test, "precondition": {**test["precondition"], "fast": False}}
    modern, own = begun(bench, [slow], **rest), begun(bench, [{**SWEEP, "fill": {"when": "files"}}])
    source = saved(bench.home / "campaign.yml", {"tests": [SWEEP]})
    assert "fast was false and is true" in refusal(bench, modern, REPO / "campaigns/modern.yml")[0]
    assert "fill.when" in refusal(bench, own, source)[0]
    for run in (modern, own):
        with run.editing() as manifest:
            vars(manifest).update(earlier)
    assert refusal(bench, modern, REPO / "campaigns/modern.yml") == refusal(bench, own, source) == []

    assert refusal(bench, modern, REPO / "campaigns/burst.yml")
    assert "fast" in refusal(bench, modern, saved(bench.home / "modern.yml", {"tests": [test], **rest}))[0]
    assert "fill.when" in refusal(bench, own, saved(source, {"tests": [{**SWEEP, "fill": {"when": "never"}}]}))[0]


def test_a_further_device_is_taken_and_one_that_is_gone_is_named(bench):
    run, source = begun(bench, [MATRIX]), bench.home / "campaign.yml"
    other = {**bench.device, "name": "other", "file": str(bench.home / "other.img")}
    assert refusal(bench, run, source, [bench.device, other]) == []
    assert refusal(bench, run, source, [other]) == ['rig: lab_devices was ["scratch"] and is ["other"]']


def test_a_campaign_may_have_more_repeats(bench):
    run = begun(bench, [MATRIX, BURST])
    assert refusal(bench, run, saved(bench.home / "campaign.yml", {"tests": [MATRIX, BURST], "repeats": 2})) == []


def test_ssdlab_may_be_installed_anew_in_another_folder(bench, monkeypatch):
    monkeypatch.chdir(bench.home)
    run, source = begun(bench, [{"method": "replay"}]), bench.home / "campaign.yml"
    monkeypatch.setattr(collection, "TRACES", shutil.copytree(collection.TRACES, bench.home / "installed/traces"))
    assert refusal(bench, run, source) == []
    template = bench.home / "installed/job.fio.j2"
    template.write_text(f"; A later version\n{collection.JOB_TEMPLATE.read_text()}")
    monkeypatch.setattr(collection, "JOB_TEMPLATE", template)
    assert refusal(bench, run, source) == []


def with_files(folder, stem):
    """Write the files under that name, and return a campaign that uses them."""
    folder.mkdir(exist_ok=True)
    for name, text in FILES.items():
        (folder / name).with_stem(stem).write_text(text)
    return {
        "job_template": f"{stem}.j2",
        "workloads": [{"name": "w", "job_file": f"{stem}.fio"}],
        "drivers": [{"name": "new", "module": "nvme", "packages": [{"file": f"{stem}.deb"}]}],
        "tests": [{"method": "replay", "traces": f"{stem}.csv"}, {**MATRIX, "workloads": "w"}],
    }


def test_files_may_move_and_get_other_names(bench):
    run = begun(bench, **with_files(bench.home, "mine"))
    moved = saved(bench.home / "moved/renamed.yaml", with_files(bench.home / "moved", "other"))
    for name in FILES:
        (bench.home / name).unlink()
    assert refusal(bench, run, moved) == []
    (line,) = refusal(bench, run, run.path)
    assert line.startswith(f"the driver new: {bench.home}/mine.deb cannot be read")
    with run.editing() as manifest:
        resume.follow_moves(manifest, run, load(str(moved)), {})
    assert refusal(bench, run, run.path) == []
    (package,) = batches.describe(run.manifest(), manifest.tests[:1])["driver"]["packages"]
    assert package["file"] == str(bench.home / "moved/other.deb")


@pytest.mark.parametrize("folder", ["", "moved"], ids=["in place", "moved"])
@pytest.mark.parametrize(
    ("name", "old", "new", "kind", "end"),
    [
        ("mine.csv", "8192", "4096", "trace", ": its checksum was sha256:"),
        ("mine.deb", "a ", "another ", "package", ": its checksum was sha256:"),
        ("mine.fio", "4k", "8k", "job file", ': line 3 was "bs=4k" and is "bs=8k"'),
        ("mine.j2", "=1", "=2", "job template", ': line 2 was "nice=1" and is "nice=2"'),
    ],
)
def test_a_changed_file_is_refused_by_name(bench, folder, name, old, new, kind, end):
    run, folder = begun(bench, **with_files(bench.home, "mine")), bench.home / folder
    campaign = with_files(folder, "mine")
    (folder / name).write_text(FILES[name].replace(old, new))
    (line,) = refusal(bench, run, saved(folder / "campaign.yml", campaign))
    assert line.startswith(f"the {kind} ")
    assert f"{name} has changed" in line
    assert end in line


def test_comments_and_blank_lines_are_no_change(bench):
    run, source = begun(bench, **with_files(bench.home, "mine")), bench.home / "campaign.yml"
    job_file, template = (
        "; Reads\n\n[job]\n  rw=randread  # all\nbs=4k\n",
        "{# Two\nlines #}\n[{{ name }}]\n\n; {{ phase }}\n",
    )
    (bench.home / "mine.fio").write_text(job_file)
    (bench.home / "mine.j2").write_text(f"{template}nice=1\n")
    assert refusal(bench, run, source) == []
    (bench.home / "mine.fio").write_text(job_file.replace("bs=4k", "; bs=4k"))
    (bench.home / "mine.j2").write_text(f"{template}; {{% set name = 'other' %}}\nnice=1\n")
    assert sorted(refusal(bench, run, source)) == [
        'the job file mine.fio has changed: line 3 was "bs=4k" and is not set',
        """the job template mine.j2 has changed: line 6 was "nice=1" and is "; {% set name = 'other' %}\"""",
    ]


def test_a_drives_package_and_profile_may_move_and_must_not_change(bench):
    def drive(folder, stem):
        driver = {"module": "nvme", "packages": [{"file": str(folder / f"{stem}.deb")}]}
        return [{"name": "scratch", "serial": "S", "vendor": str(folder / f"{stem}.yml"), "driver": driver}]

    run, source, moved = begun(bench, [MATRIX]), bench.home / "campaign.yml", bench.home / "moved"
    with_files(bench.home, "mine")
    with_files(moved, "other")
    with run.editing() as manifest:
        (manifest.devices[0].entry,) = inventory.entries(drive(bench.home, "mine"), "rig")
    assert refusal(bench, run, source, drive(moved, "other")) == []

    (entry,), repeat = inventory.entries(drive(moved, "other"), "rig"), run.manifest()
    repeat.devices[0].entry = entry
    assert differences.between_runs(manifest, repeat) == []
    resume.follow_moves(manifest, run, bench.loaded, {"rig": [entry]})
    assert manifest.devices[0].entry == replace(entry, vendor=replace(entry.vendor, name="mine"))

    (moved / "other.yml").write_text("erase: [[tool, --fast, '{target}']]\n")
    (moved / "other.deb").write_text("another package")
    profile, package = refusal(bench, run, source, drive(moved, "other"))
    assert profile == 'rig: scratch.vendor.erase was [["tool", "{target}"]] and is [["tool", "--fast", "{target}"]]'
    assert package.startswith(f"the package {bench.home}/mine.deb has changed to {moved}/other.deb: its checksum")
