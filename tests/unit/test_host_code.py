"""What crosses to a host: values as JSON, and the code of each operation."""

import ast
import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest
from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.testing import patch_module_args

import rigs
from ansible_collections.ssd.lab.plugins.module_utils.operations import registry
from ansible_collections.ssd.lab.plugins.module_utils.schema.codec import decode
from ansible_collections.ssd.lab.plugins.module_utils.schema.erasure import Limits, Request
from ansible_collections.ssd.lab.plugins.module_utils.schema.layout import Layout
from ansible_collections.ssd.lab.plugins.module_utils.schema.survey import Sectors, Shape, Survey
from ansible_collections.ssd.lab.plugins.modules import linux_call
from support import REPO

HOST_CODE = REPO / "module_utils"


def test_nested_values_come_back_from_json_as_they_were():
    survey = Survey.fixed(Shape(2**40, Sectors(4096, 1, 8), write_cache=False), [])
    request = Request("none", keep=Layout("stock", 2**30, 512, "none"), limits=Limits(1, 2))
    for value in (survey, request):
        assert decode(type(value), json.loads(json.dumps(asdict(value)))) == value


def test_a_missing_or_unset_field_has_its_default_and_an_unknown_key_is_ignored():
    assert decode(Request, {"method": None, "limits": {"stall_s": 5}, "later": 1}) == Request(limits=Limits(stall_s=5))


@pytest.mark.parametrize("data", [{"capacity": 1}, {"capacity": 1, "sectors": 512}, {"capacity": 1, "sectors": []}, []])
def test_data_of_another_shape_is_refused(data):
    with pytest.raises(TypeError):
        decode(Shape, data)


def test_the_oldest_python_reads_the_options_of_every_operation():
    oldest = rigs.CACHE / "python-oldest/bin/python"
    if not oldest.exists():
        raise rigs.UnavailableError("Python 3.9 is not installed; `make test` does that with micromamba")
    program = """
import dataclasses, sys
from module_utils.operations import registry
from module_utils.schema import codec
for name in registry.OPERATIONS:
    kinds = vars(sys.modules[registry.find(name).__module__]).values()
    own = [kind for kind in kinds if dataclasses.is_dataclass(kind) and kind.__name__.endswith(("Options", "Settings"))]
    print(min(len(codec._field_decoders(kind)) for kind in own))
"""
    printed = subprocess.check_output([oldest, "-B", "-c", program], cwd=REPO, text=True)
    assert [int(count) > 0 for count in printed.split()] == [True] * len(registry.OPERATIONS) != []


def shipped(path, found):
    """Add the files that Ansible sends with this one: all that an import statement names, in any branch."""
    found.add(path)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.level:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for other in (one.with_suffix(".py") for one in (base, *(base / alias.name for alias in node.names))):
                if other.exists() and other not in found:
                    shipped(other, found)
    return found


def test_a_linux_host_is_sent_every_operation_and_no_code_for_windows():
    files = [path.relative_to(HOST_CODE) for path in shipped(HOST_CODE / "operations/registry.py", set())]
    assert {Path(f"operations/{file}.py") for file, _ in registry.OPERATIONS.values()} <= set(files)
    assert not [file for file in files if {"windows", "windows.py"} & set(file.parts)]


@pytest.mark.parametrize(
    ("operation", "needless"), [("erase", {"runner", "volumes", "drivers"}), ("runner", {"protocols", "disks"})]
)
def test_a_call_compiles_no_code_that_it_does_not_need(operation, needless):
    program = (
        f"import sys, module_utils.operations.registry as registry; registry.find({operation!r}); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=REPO, text=True).split()
    packages = {name.split(".")[1] for name in loaded if name.startswith("module_utils.")}
    assert "schema" in packages
    assert not packages & needless


def test_a_password_reaches_neither_the_hosts_log_nor_the_reply(monkeypatch, capsys):
    logged = []
    monkeypatch.setattr(AnsibleModule, "log", lambda _, text, log_args: logged.append(f"{text} {log_args}"))
    request = json.dumps({"format": {"name": "stock"}, "password": "open sesame"})
    with patch_module_args({"operation": "provisioned", "request": request}), pytest.raises(SystemExit):
        linux_call.main()
    reply = capsys.readouterr().out
    assert (json.loads(reply)["due"], "operation=provisioned" in logged[0]) == ([], True)
    assert "sesame" not in f"{reply} {logged}"
