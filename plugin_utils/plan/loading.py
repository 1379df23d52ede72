"""Finding a campaign, in a file or in an earlier run, and reading it with its job templates."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...module_utils.schema.errors import LabError
from .. import collection
from ..campaign.model import Campaign
from ..fio import job_files
from ..fio.job_files import JobFilePlan
from ..methods.base import IMPORTED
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

    @cached_property
    def job_files(self) -> dict[str, JobFilePlan]:
        """Return the jobs of each workload that has a job file, by its name."""
        try:
            return {
                workload.name: job_files.read(self.templates[workload.job_file], workload)
                for workload in self.campaign.workloads
                if workload.job_file
            }
        except ValueError as error:
            raise LabError(f"{self.source}: {error}") from None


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
    _ = loaded.job_files  # A mistake in one shows now, also if no test uses it.
    return loaded


def _templates(campaign: Campaign, path: Path) -> dict[str, str]:
    named = [("job_template", test.job_template) for test in campaign.tests]
    named += [("job_file", workload.job_file) for workload in campaign.workloads if workload.job_file]
    texts = {}
    for key, name in named:
        file = path.parent / Path(name).expanduser() if name else collection.JOB_TEMPLATE
        try:
            if not file.is_file() or file.stat().st_size > limits.YAML_BYTES:
                problem = (
                    f"it is larger than {limits.YAML_BYTES // 1024} KiB" if file.is_file() else "there is no such file"
                )
                raise LabError(f"{path}: {key}: {file} cannot be read: {problem}")
            texts[name or DEFAULT_TEMPLATE] = file.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise LabError(f"{path}: {key}: {file} cannot be read: {error}") from None
    return texts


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
