"""Write each role's README from its argument specs and defaults: python scripts/role_readmes.py"""

from __future__ import annotations

import json
import re
from pathlib import Path

from ruamel.yaml import YAML

ROLES = Path(__file__).resolve().parents[1] / "roles"


def readme(role: Path) -> str:
    """Return the page of one role. A default that follows from other variables is in the option's description."""
    yaml = YAML(typ="safe")
    spec = yaml.load(role / "meta/argument_specs.yml")["argument_specs"]["main"]
    defaults = yaml.load(role / "defaults/main.yml")
    lines = [
        f"# ssd.lab.{role.name}",
        "",
        "<!-- scripts/role_readmes.py writes this page from meta/argument_specs.yml and defaults/main.yml. -->",
        "",
        f"{spec['short_description']}.",
        "",
        *spec["description"],
        "",
        "| Variable | Type | Default | Meaning |",
        "|---|---|---|---|",
    ]
    for name, option in spec["options"].items():
        default = "Required" if option.get("required") else f"`{json.dumps(defaults[name])}`"
        shown = "" if "{{" in default else default
        lines.append(f"| `{name}` | {option['type']} | {shown} | {option['description']} |")
    return re.sub(r"\b[CV]\(([^)]*)\)", r"`\1`", "\n".join(lines)) + "\n"


if __name__ == "__main__":
    for folder in ROLES.iterdir():
        (folder / "README.md").write_text(readme(folder), encoding="utf-8")
