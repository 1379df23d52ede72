"""What crosses to a host: values as JSON, and the code of each module."""

import ast
import json
import subprocess
from dataclasses import asdict

import pytest

import rigs
from ansible_collections.ssd.lab.plugins.module_utils.schema.codec import decode
from ansible_collections.ssd.lab.plugins.module_utils.schema.erasure import Limits, Request
from ansible_collections.ssd.lab.plugins.module_utils.schema.layout import Layout
from ansible_collections.ssd.lab.plugins.module_utils.schema.survey import Sectors, Shape, Survey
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
    names = [path.stem.removeprefix("host_") for path in REPO.glob("library/host_*.py")]
    program = """
import importlib, sys
from module_utils.schema import codec
for name in sys.argv[1:]:
    print(len(codec._field_decoders(importlib.import_module(f"module_utils.operations.{name}").Options)))
"""
    printed = subprocess.check_output([oldest, "-B", "-c", program, *names], cwd=REPO, text=True)
    assert [int(count) > 0 for count in printed.split()] == [True] * len(names) != []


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


@pytest.mark.parametrize(
    ("operation", "needless"),
    [
        ("reserve", {"protocols", "runner"}),
        ("erase", {"runner", "volumes", "drivers"}),
        ("runner", {"protocols", "disks"}),
    ],
)
def test_a_module_is_sent_without_the_code_that_it_does_not_need(operation, needless):
    files = [path.relative_to(HOST_CODE) for path in shipped(HOST_CODE / f"operations/{operation}.py", set())]
    print(operation, len(files))
    assert "schema" in {file.parts[0] for file in files}
    assert not [file for file in files if file.parts[0] in needless or {"windows", "windows.py"} & set(file.parts)]
