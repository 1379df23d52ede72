"""Finding a campaign, and reading it with its job templates."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ...module_utils.lab_error import LabError
from .. import collection
from ..inputs import yaml_file
from ..inputs.validation import unknown, validate
from .model import Campaign

DEFAULT_TEMPLATE = "default"


@dataclass(frozen=True)
class Loaded:
    """`templates` holds the text of each job template, so that editing one cannot change a run under way."""

    source: str
    campaign: Campaign
    templates: dict[str, str]


def load(name_or_path: str) -> Loaded:
    path = _find(name_or_path)
    data = yaml_file.read(path)
    if not isinstance(data, dict):
        raise LabError(f"{path}: a campaign is a mapping with at least the key `tests`")
    campaign = validate(Campaign, {"name": path.stem, **data}, str(path)).resolved()
    templates = {}
    for test in campaign.tests:
        template = path.parent / Path(test.job_template).expanduser() if test.job_template else collection.JOB_TEMPLATE
        try:
            templates[test.job_template or DEFAULT_TEMPLATE] = template.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise LabError(f"{path}: job_template: {template} cannot be read: {error}") from None
    return Loaded(str(path), campaign, templates)


def _find(name_or_path: str) -> Path:
    given = Path(name_or_path).expanduser()
    named = [folder / f"{name_or_path}.yml" for folder in (Path("campaigns"), collection.CAMPAIGNS)]
    for path in (given, *named):
        if path.is_file():
            return path
    if given.suffix or len(given.parts) > 1:
        raise LabError(f"lab_campaign: the file {given.absolute()} does not exist")
    known = sorted({path.stem for candidate in named for path in candidate.parent.glob("*.yml")})
    raise LabError(f"lab_campaign: {unknown('campaign', name_or_path, known)}")
