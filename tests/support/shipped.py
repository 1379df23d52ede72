"""The shipped campaigns, as the arguments of a bench."""

from ruamel.yaml import YAML

from support import REPO


def campaign(name, **changes):
    """Return its tests, each with the changes, and its other keys."""
    data = YAML(typ="safe").load(REPO / f"campaigns/{name}.yml")
    return [{**test, **changes} for test in data.pop("tests")], data
