"""The manual's examples, links and lists agree with the product."""

import re
import runpy

import pytest
from ruamel.yaml import YAML

from ansible_collections.ssd.lab.plugins.module_utils.schema.survey import ERASE_METHODS, RESIZE_METHODS
from ansible_collections.ssd.lab.plugins.plugin_utils.campaign import vendors
from ansible_collections.ssd.lab.plugins.plugin_utils.cautions import Code
from ansible_collections.ssd.lab.plugins.plugin_utils.cli import inputs
from ansible_collections.ssd.lab.plugins.plugin_utils.influxdb import schema
from ansible_collections.ssd.lab.plugins.plugin_utils.plan.loading import load
from ansible_collections.ssd.lab.plugins.plugin_utils.report.style import Publication
from ansible_collections.ssd.lab.plugins.plugin_utils.results.columns import IDENTITY, TABLES
from support import REPO
from support.playbooks import TOOLS, finish

PAGES = [REPO / "README.md", *sorted(REPO.glob("docs/*.md"))]
EXAMPLES = [
    *(block for page in PAGES for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.DOTALL)),
    *(path.read_text() for path in sorted(REPO.glob("inventories/*/hosts.yml"))),
]


def lab_variables(node):
    for key, value in node.items():
        if key.startswith("lab_"):
            yield key, value
        elif isinstance(value, dict):
            yield from lab_variables(value)


@pytest.mark.parametrize("text", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_is_valid(text, tmp_path):
    path = tmp_path / "example.yml"
    path.write_text(text)
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/mine.fio").write_text("[mine]\nrw=randread\niodepth=${DEPTH}\n")
    data = YAML(typ="safe").load(text)
    if isinstance(data, list):
        checked = finish([TOOLS / "ansible-playbook", "--syntax-check", path])
        assert checked.returncode == 0, checked.stdout
    elif "tests" in data:
        assert load(str(path)).campaign.tests
    elif "series" in data:
        assert Publication.read(path).charts
    elif "erase" in data:
        assert vendors.load(str(path)).erase
    else:
        assert [inputs.PARSERS[name](value, "example") for name, value in lab_variables(data)]


@pytest.mark.parametrize(
    "page", [*PAGES, *sorted(REPO.glob("docs/guides/*.md")), REPO / "CONTRIBUTING.md"], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]


def test_every_method_and_profile_has_its_evidence():
    methods, profiles = [*ERASE_METHODS, *RESIZE_METHODS], [profile.name for profile in vendors.every()]
    for page, names in {"devices": methods, "vendors": profiles, "evidence": methods + profiles}.items():
        text = (REPO / f"docs/{page}.md").read_text()
        assert [name for name in names if not re.search(rf"^\|[^|]*`{name}`", text, re.MULTILINE)] == [], page


def test_the_lists_follow_from_the_code():
    page = runpy.run_path(str(REPO / "scripts/reference.py"))["page"]
    assert (REPO / "docs/lists.md").read_text() == page(), "run scripts/reference.py"


def test_every_caution_is_documented():
    text = (REPO / "docs/results.md").read_text()
    assert [code for code in Code if f"`{code}`" not in text] == []


@pytest.mark.parametrize("role", sorted(REPO.glob("roles/*")), ids=lambda role: role.name)
def test_a_roles_readme_follows_from_its_specs(role):
    readme = runpy.run_path(str(REPO / "scripts/role_readmes.py"))["readme"]
    assert (role / "README.md").read_text() == readme(role), "run scripts/role_readmes.py"


def test_the_influxdb_schema_is_documented():
    text = (REPO / "docs/influxdb.md").read_text()
    assert all(f"`{tag}`" in text for tag in IDENTITY)
    fields = {name: kind for name, kind in {**TABLES["points"], **TABLES["averages"]}.items() if name not in IDENTITY}
    for word, kind in (("String", str), ("Boolean", bool), ("Integer", int)):
        cells = re.search(rf"^\| {word} \|(.*)\|(.*)\|$", text, re.MULTILINE).groups()
        for cell, types in zip(cells, (fields, schema.VERDICT_FIELDS), strict=True):
            assert set(re.findall(r"`(\w+)`", cell)) == {name for name in types if types[name] is kind}
