"""What the manifest holds of a test's volume and its generators."""

from __future__ import annotations

from dataclasses import replace

from pydantic import BaseModel, Field

from ...module_utils.schema import display
from ...module_utils.schema.devices import Facts
from ...module_utils.schema.erasure import Erasure
from ...module_utils.schema.layout import Layout
from ...module_utils.schema.survey import EraseMethod
from ...module_utils.schema.volumes import STRIPE, Design, Share

Conditions = Facts


class Member(BaseModel):
    """A device as one test has it prepared. `layout` is as planned, and as read back once the test has started."""

    name: str
    layout: Layout
    planned_erase: EraseMethod
    erase: Erasure | None = None
    conditions: Conditions = Field(default_factory=dict)


class Generator(BaseModel):
    """One of several runners that load a volume together. `transport` is `local`, `TCP` or `RDMA`."""

    name: str
    host: str
    engine: str
    started: bool = False
    transport: str | None = None


class VolumeRecord(BaseModel):
    design: Design
    members: list[Member]
    share: Share | None = None

    def fit_to_members(self) -> None:
        """Have the volume take as much of each member as the smallest has."""
        smallest, grain = min(member.layout.capacity for member in self.members), self.design.chunk or 4096
        self.design = replace(self.design, member_bytes=smallest // grain * grain)

    def layout(self) -> Layout:
        layouts = [member.layout for member in self.members]
        caches = {layout.write_cache for layout in layouts}
        return Layout(
            name=layouts[0].name,
            capacity=self.design.targets * self.design.target_bytes,
            sector_size=max(layout.sector_size for layout in layouts),
            mechanism="none",
            factory_capacity=sum(layout.factory_capacity or layout.capacity for layout in layouts),
            write_cache=caches.pop() if len(caches) == 1 else None,
        )

    def describe(self) -> str:
        design, names = self.design, ", ".join(member.name for member in self.members)
        shape = f"a stripe of {names} in chunks of {display.size(design.chunk or 0)}"
        files = f"{display.count(design.files, 'file')} of {display.size(design.file_size)}"
        return (shape if design.layout == STRIPE else f"{names} side by side") + (
            f", with {files} on {design.filesystem}" if design.filesystem else ", raw"
        )
