"""Finding a campaign, in a file or in an earlier run, and reading it with its job templates."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ...module_utils.schema.errors import LabError
from .. import collection
from ..config.campaign import Campaign
from ..methods.imported import IMPORTED
from ..runs.folder import MANIFEST, RunFolder
from ..runs.manifest import Manifest
from ..validation import lookup, yaml_file
from ..validation.models import validate

DEFAULT_TEMPLATE = "default"


@dataclass(frozen=True)
class Loaded:
    """A campaign with all the files that it names.

    `templates` holds the text of each job template, so that editing one cannot change a run under way.

    `original` is the run that is repeated, if the campaign was read from one. `source` is then its manifest.
    """

    source: str
    campaign: Campaign
    templates: dict[str, str]
    original: Manifest | None = None


def load(name_or_path: str) -> Loaded:
    given = Path(name_or_path).expanduser()
    earlier = RunFolder(given.parent if given.name == MANIFEST else given)
    if earlier.manifest_path.is_file() and (given.name == MANIFEST or "/" in name_or_path):
        return _of_run(earlier)
    try:
        path = lookup.find("campaign", name_or_path, collection.CAMPAIGNS)
    except LabError as error:
        raise LabError(f"lab_campaign: {error}") from None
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
    templates = {}
    for test in campaign.tests:
        template = path.parent / Path(test.job_template).expanduser() if test.job_template else collection.JOB_TEMPLATE
        try:
            templates[test.job_template or DEFAULT_TEMPLATE] = template.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise LabError(f"{path}: job_template: {template} cannot be read: {error}") from None
    return Loaded(str(path), campaign, templates)


def _of_run(run: RunFolder) -> Loaded:
    manifest, source = run.manifest(), str(run.manifest_path)
    campaign = manifest.campaign.model_copy(update={"seed": manifest.seed})
    _check_runnable(campaign, source)
    return Loaded(source, campaign, manifest.job_templates, manifest)


def _check_runnable(campaign: Campaign, source: str) -> None:
    """Refuse what a stored run may have, and a new one may not. The model must accept both."""
    for item, test in enumerate(campaign.tests):
        if test.method == IMPORTED:
            raise LabError(f"{source}: imported results cannot be run")
        if test.max_temperature is not None and not test.telemetry:
            problem = "has a max_temperature, which cannot be watched with `telemetry: false`"
            raise LabError(f"{source}: tests[{item}] {problem}")
