"""Helpers that the tests share."""

import csv
import json
import re
from pathlib import Path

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
    return json.loads(Path(run, "manifest.json").read_text(encoding="utf-8"))


def chart_sources(run):
    """The specification and the data of each chart in its report."""
    return re.findall(
        r'<script type="application/json">(.*?)</script>', Path(run, "report.html").read_text(encoding="utf-8")
    )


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
