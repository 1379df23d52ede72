"""The last release, as a baseline. It runs from the repository's history, on today's libraries."""

import io
import json
import os
import subprocess
import sys
import tarfile

from benchmarks import fresh
from rigs import UnavailableError
from support import REPO

COMMIT = "b57fd13"
# Prints the figures of one of the release's own benchmarks.
FIGURES = """
import contextlib, importlib, io, json, pathlib, sys
home, name, repeats = sys.argv[1:]
with contextlib.redirect_stdout(io.StringIO()):
    found = list(importlib.import_module(f"benchmarks.{name}").measure(pathlib.Path(home), int(repeats)))
print(json.dumps({figure.name: figure.values for figure in found}))
"""


def run(home, program, *arguments):
    """The JSON that a program prints last, with the release's code and test support. It gets an empty folder first."""
    packed = subprocess.run(["git", "archive", COMMIT], cwd=REPO, capture_output=True, check=False)
    if packed.returncode:
        raise UnavailableError(f"this checkout lacks the commit {COMMIT}")
    tree = fresh(home)
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as archive:
        archive.extractall(tree, filter="tar")
    environment = {**os.environ, "PYTHONPATH": f"{tree}/collections:{tree}/tests"}
    command = [sys.executable, "-P", "-c", program, fresh(home), *map(str, arguments)]
    printed = subprocess.run(command, cwd=tree, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return json.loads(printed.splitlines()[-1])


def figures(home, name, repeats):
    """The values of the release's benchmark of this name, by the names of its figures."""
    return run(home, FIGURES, name, repeats)
