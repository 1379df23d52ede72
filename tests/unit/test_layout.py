"""Rules of the tree that nothing else would notice being broken."""

import ast
import sys
from pathlib import Path

import ansible.module_utils
from ruamel.yaml import YAML

from ansible_collections.ssd.lab.plugins.plugin_utils import collection
from support import REPO
from support.playbooks import TOOLS, finish


def imported(folder):
    """Return the top-level packages that a file, or the files of a folder, import by name."""
    paths = [REPO / folder] if Path(folder).suffix == ".py" else (REPO / folder).rglob("*.py")
    nodes = [node for path in paths for node in ast.walk(ast.parse(path.read_text()))]
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {name.partition(".")[0] for name in names}


def test_host_code_needs_only_the_standard_library_and_no_library_code_needs_ansible():
    assert imported("module_utils") <= sys.stdlib_module_names
    for path in (REPO / "plugin_utils").iterdir():
        assert ("ansible" in imported(path)) == (path.name == "ansible"), path
    assert "ansible_collections" not in imported("plugin_utils")


def test_module_utils_shadows_nothing_of_ansibles():
    """Beside review.yml, a file of the same name takes the place of Ansible's own in every module."""
    theirs = {path.stem for path in Path(ansible.module_utils.__file__).parent.iterdir()}
    assert {path.stem for path in (REPO / "module_utils").iterdir()} & theirs <= {"__init__", "__pycache__"}


def test_one_version():
    assert YAML(typ="safe").load(collection.ROOT / "galaxy.yml")["version"] == collection.VERSION


def test_ansible_doc_reads_every_plugin_and_role():
    for kind, folder in (("module", "library"), ("filter", "filter_plugins"), ("role", "roles")):
        names = [f"ssd.lab.{path.stem}" for path in (REPO / folder).glob("[a-z]*")]
        shown = finish([TOOLS / "ansible-doc", "--json", "--type", kind, *names])
        assert shown.returncode == 0
        assert all(f'"{name}": {{' in shown.stdout for name in names), shown.stdout[:2000]
