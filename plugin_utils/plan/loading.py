"""Finding a campaign, in a file or in an earlier run, and reading it with its job templates."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from ...module_utils.schema.erasure import NONE
from ...module_utils.schema.errors import LabError
from .. import collection
from ..campaign.model import Campaign
from ..fio import job_files, syntax
from ..fio.job_files import JobFilePlan
from ..fio.sections import Surroundings
from ..methods.base import IMPORTED
from ..methods.integrity import INTEGRITY
from ..run.folder import MANIFEST, RunFolder
from ..run.manifest import Manifest
from ..validation import limits, models, yaml_file
from ..validation.models import validate

DEFAULT_TEMPLATE = "default"
_OF_JOB_FILES = (".fio", ".job")


@dataclass(frozen=True)
class LoadedCampaign:
    """A campaign with all the files that it names.

    `templates` holds the text of each job template and job file, so that editing one cannot change a run under way.

    `original` is the run that is repeated, if the campaign was read from one. `source` is then its manifest.
    """

    source: str
    campaign: Campaign
    templates: dict[str, str]
    original: Manifest | None = None

    def read_job_files(self, names: Collection[str], around: Surroundings) -> dict[str, JobFilePlan]:
        """Return the jobs of each of these workloads that has a job file, by its name."""
        own = [one for one in self.campaign.workloads if one.job_file and one.name in names]
        for workload in (one for one in own if (one.name, around) not in self._job_files):
            try:
                text = self.templates[str(workload.job_file)]
                self._job_files[workload.name, around] = job_files.read(text, workload, around)
            except ValueError as error:
                raise LabError(f"{self.source}: {error}") from None
        return {one.name: self._job_files[one.name, around] for one in own}

    @cached_property
    def _job_files(self) -> dict[tuple[str, Surroundings], JobFilePlan]:
        return {}


def load(name_or_path: str) -> LoadedCampaign:
    given = Path(name_or_path).expanduser()
    earlier = RunFolder(given.parent if given.name == MANIFEST else given)
    if earlier.manifest_path.is_file() and (given.name == MANIFEST or "/" in name_or_path):
        return _load_from_run(earlier)
    try:
        path = models.find_file("campaign", name_or_path, collection.CAMPAIGNS)
    except LabError as error:
        raise LabError(f"lab_campaign: {error}") from None
    if path.suffix.lower() in _OF_JOB_FILES:
        raise LabError(
            f"{path} is a job file of fio's, not a campaign. Write a campaign with these two lines:\n"
            f"  workloads: [{{name: mine, job_file: {json.dumps(str(path.absolute()), ensure_ascii=False)}}}]\n"
            "  tests: [{method: matrix, workloads: [mine]}]"
        )
    data = yaml_file.read(path)
    if not isinstance(data, dict):
        raise LabError(f"{path}: a campaign is a mapping with at least the key `tests`")
    campaign = validate(Campaign, {"name": path.stem, **data}, str(path)).resolved()
    _check_runnable(campaign, str(path))
    try:
        campaign = campaign.model_copy(update={"drivers": [driver.located(path.parent) for driver in campaign.drivers]})
    except ValueError as error:
        raise LabError(f"{path}: drivers: {error}") from None
    tests = list(campaign.tests)
    for index, test in enumerate(tests):
        try:
            tests[index] = test.located(path.parent)
        except LabError as error:
            raise LabError(f"{path}: tests[{index}]: {error}") from None
    campaign = campaign.model_copy(update={"tests": tests})
    loaded = LoadedCampaign(str(path), campaign, _templates(campaign, path))
    # A mistake in a job file shows now, also if no test uses it.
    return _with_checks_of_data(loaded, loaded.read_job_files(campaign.all_workloads(), Surroundings()))


def _with_checks_of_data(loaded: LoadedCampaign, files: dict[str, JobFilePlan]) -> LoadedCampaign:
    """Set `verify` for each test with a job file that verifies, unless the campaign has a test of integrity."""
    tests, verifying = list(loaded.campaign.tests), {name for name, found in files.items() if found.verifies}
    if not verifying or any(test.method == INTEGRITY for test in tests):
        return loaded
    for item, test in enumerate(tests):
        if verifying.intersection(test.named_workloads()):
            if test.erase == NONE:
                problem = "its job file has `verify`, and a check of the data would overwrite the saturated drive"
                raise LabError(
                    f"{loaded.source}: tests[{item}]: {problem}; add a test `{{method: integrity}}` for that"
                )
            tests[item] = test.model_copy(update={"verify": True})
    return replace(loaded, campaign=loaded.campaign.model_copy(update={"tests": tests}))


def _templates(campaign: Campaign, path: Path) -> dict[str, str]:
    named = [("job_template", test.job_template) for test in campaign.tests]
    named += [("job_file", workload.job_file) for workload in campaign.workloads if workload.job_file]
    texts = {}
    for key, name in named:
        file = path.parent / Path(name).expanduser() if name else collection.JOB_TEMPLATE
        try:
            text = _read_text(file)
            if key == "job_file":
                text = syntax.with_includes(text, partial(_read_included, file, path.parent))
        except ValueError as error:
            raise LabError(f"{path}: {key}: {error}") from None
        texts[name or DEFAULT_TEMPLATE] = text
    return texts


def _read_text(file: Path) -> str:
    try:
        if not file.is_file():
            raise OSError("there is no such file")
        if file.stat().st_size > limits.YAML_BYTES:
            raise OSError(f"it is larger than {limits.YAML_BYTES // 1024} KiB")
        return file.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise ValueError(f"{file} cannot be read: {error}") from None


def _read_included(job_file: Path, campaigns_folder: Path, name: str) -> str:
    """The run keeps what a job file includes, and may be published, so that must be one of the campaign's own files."""
    file = (job_file.parent / name).resolve()
    if not any(file.is_relative_to(folder.resolve()) for folder in (job_file.parent, campaigns_folder)):
        raise ValueError(f"{job_file} includes {name}, which is neither in its own folder nor in the campaign's")
    try:
        return _read_text(file)
    except ValueError as error:
        raise ValueError(f"{job_file} includes {name}, and {error}") from None


def _load_from_run(run: RunFolder) -> LoadedCampaign:
    manifest, source = run.manifest(), str(run.manifest_path)
    campaign = manifest.campaign.model_copy(update={"seed": manifest.seed})
    _check_runnable(campaign, source)
    return LoadedCampaign(source, campaign, manifest.job_templates, manifest)


def _check_runnable(campaign: Campaign, source: str) -> None:
    """Refuse what a stored run may have, and a new one may not. The model must accept both."""
    for item, test in enumerate(campaign.tests):
        if test.method == IMPORTED:
            raise LabError(f"{source}: imported results cannot be run")
        if test.max_temperature is not None and not test.telemetry:
            problem = "has a max_temperature, which cannot be watched with `telemetry: false`"
            raise LabError(f"{source}: tests[{item}] {problem}")
