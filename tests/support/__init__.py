"""Helpers that the tests share."""

import csv
import json
import re
from pathlib import Path

import yaml

REPO = Path(__file__).resolve().parents[2]
MIB = 2**20
SHORT_CBW = {
    **dict.fromkeys(("step", "round", "prewrite", "histogram_prewrite", "histogram"), "200ms"),
    "threads": [2, 1],
    "queue_depths": [4, 1],
    "max_rounds": 5,
    "latency_limit": "1s",
}


def read_table(run, name, **wanted):
    """A table's rows as text, read without ssdlab's own reader."""
    with Path(run, f"{name}.csv").open(encoding="utf-8", newline="") as stream:
        return [row for row in csv.DictReader(stream) if all(row[key] == str(value) for key, value in wanted.items())]


def read_manifest(run):
    """The manifest with each test's present state, read without ssdlab's own reader."""
    path = Path(run, "manifest.json")
    manifest = json.loads(text := path.read_text(encoding="utf-8"))
    if manifest.get("tests_are_copies"):
        try:
            states = [json.loads(Path(run, f"state/tests/{one['id']}.json").read_bytes()) for one in manifest["tests"]]
        except (FileNotFoundError, ValueError):
            if path.read_text(encoding="utf-8") == text:
                raise
            return read_manifest(run)
        manifest["tests"] = [state["latest"] for state in states]
        manifest["earlier_attempts"] = [test for state in states for test in state["earlier"]]
    return manifest


def chart_sources(run):
    """The specification and the data of each chart in its report."""
    return re.findall(
        r'<script type="application/json">(.*?)</script>', Path(run, "report.html").read_text(encoding="utf-8")
    )


# The cautions that come and go in a run of seconds on a busy machine, for a gate to accept.
OF_A_SHORT_RUN = ["not_steady", "not_saturated", "pause_before", "host_cpu", "low_depth", "fell_behind"]


def brief(**overrides):
    """A campaign's test that is over in about a second and a half."""
    return {
        "method": "enterprise",
        "workloads": ["8k-70-30"],
        "precondition": {"duration": "600ms", "max_duration": "600ms", "interval": "100ms", "threads": 2},
        "threads": [2],
        "queue_depths": [4],
        "step": "500ms",
        **overrides,
    }


def applications(**settings):
    """Return the shipped campaign's test and its other keys, with a shorter log and shorter steps."""
    campaign = yaml.safe_load((REPO / "campaigns/applications.yml").read_text())
    (test,) = campaign.pop("tests")
    campaign["workloads"][0]["file_size"] = "1MiB"
    return {**test, "step": "500ms"}, {**campaign, **settings}
