"""As much of a run as says where it stands. That of a thousand hosts is read several times faster than its manifest."""

from __future__ import annotations

from contextlib import suppress
from datetime import datetime

from pydantic import BaseModel, Field, ValidationError

from ..campaign.model import Campaign
from .folder import RunFolder, stamp_of
from .manifest import FORMAT_VERSION, MergedPart
from .test_record import TestOutline


class RunOutline(BaseModel):
    """Its fields are those of a manifest."""

    format_version: int
    run_id: str
    campaign: Campaign
    status: str
    tests_are_copies: bool = False
    stopped: datetime | None = None
    missing: dict[str, str] = Field(default_factory=dict)
    playbooks: list[str] = Field(default_factory=list)
    merged_from: list[MergedPart] = Field(default_factory=list)
    tests: list[TestOutline]

    @property
    def is_unfinished(self) -> bool:
        return not self.stopped and not all(test.is_final for test in self.tests)


class _State(BaseModel):
    latest: TestOutline


def read(run: RunFolder) -> RunOutline:
    """Return a run's outline. Whatever is unusual, such as another format or a change meanwhile, takes the slow way."""
    with suppress(OSError, ValidationError):
        before = stamp_of([run.manifest_path])
        outline = RunOutline.model_validate_json(run.manifest_path.read_bytes())
        if outline.tests_are_copies:
            files = map(run.state.test_file, (test.id for test in outline.tests))
            outline.tests = [_State.model_validate_json(file.read_bytes()).latest for file in files]
        if outline.format_version == FORMAT_VERSION and before == stamp_of([run.manifest_path]):
            return outline
    return RunOutline.model_validate(run.manifest(), from_attributes=True)
