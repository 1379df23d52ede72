"""junit.xml: one test case for each test."""

from __future__ import annotations

from xml.etree import ElementTree as ET

from ..results.manifest import Manifest
from . import summary

_ELEMENTS = {"failed": "failure", "skipped": "skipped", "interrupted": "error", "pending": "error", "running": "error"}


def render(manifest: Manifest) -> str:
    outcomes = [_ELEMENTS.get(test.status) for test in manifest.tests]
    counts = {name: str(outcomes.count(name.removesuffix("s"))) for name in ("failures", "errors", "skipped")}
    root = ET.Element("testsuites")
    suite = ET.SubElement(root, "testsuite", counts, name=summary.title(manifest), tests=str(len(outcomes)))
    for test, outcome in zip(manifest.tests, outcomes, strict=True):
        name = f"{test.method} {test.workload} {test.setup}{test.which_repeat}"
        case = ET.SubElement(suite, "testcase", classname=f"{test.host}.{test.device}", name=name)
        if test.started and test.ended:
            case.set("time", f"{max(0.0, (test.ended - test.started).total_seconds()):.3f}")
        if outcome:
            message = "".join(filter(str.isprintable, (test.reason or test.status).replace("\n", " ")))
            ET.SubElement(case, outcome, message=message)
        if remarks := [*test.warnings, *(f"Departure from SNIA: {departure}" for departure in test.departures)]:
            ET.SubElement(case, "system-out").text = "\n".join(remarks)
    ET.indent(root)
    return ET.tostring(root, encoding="unicode", xml_declaration=True) + "\n"
