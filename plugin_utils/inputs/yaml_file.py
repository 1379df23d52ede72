"""Reading YAML as data: no templating, no tags, and no key given twice."""

from __future__ import annotations

from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from ...module_utils.lab_error import LabError


def read(path: Path) -> object:
    try:
        # From bytes, the parser itself recognises UTF-16 and byte-order marks.
        return YAML(typ="safe", pure=True).load(path.read_bytes())
    except OSError as error:
        raise LabError(f"{path}: {error.strerror}") from None
    except MarkedYAMLError as error:
        line = f" line {error.problem_mark.line + 1}:" if error.problem_mark else ""
        raise LabError(f"{path}:{line} not valid YAML: {error.problem}") from None
    except (YAMLError, ValueError, RecursionError) as error:
        raise LabError(f"{path}: not valid YAML in UTF-8 or UTF-16: {str(error).splitlines()[0]}") from None
