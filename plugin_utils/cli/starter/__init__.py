"""`ssdlab init`: the files that a lab of one's own starts from."""

from __future__ import annotations

import shutil
from pathlib import Path

from ....module_utils.schema.errors import LabError

FILES = ("ansible.cfg", "inventory.yml", "campaign.yml")


def write(folder: Path) -> str:
    if taken := [name for name in FILES if (folder / name).exists() or (folder / name).is_symlink()]:
        raise LabError(f"{folder.absolute()} has {' and '.join(taken)} already, so nothing was written")
    folder.mkdir(parents=True, exist_ok=True)
    for name in FILES:
        shutil.copyfile(Path(__file__).with_name(name), folder / name)
    return f"Wrote {', '.join(FILES)} in {folder.absolute()}. There, run: ansible-playbook ssd.lab.review"
