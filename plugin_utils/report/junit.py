"""junit.xml: one test case for each test, and one for each gate."""

from __future__ import annotations

from xml.etree import ElementTree as ET

from ..analysis import summary
from ..runs.manifest import GateResult, Manifest

_ELEMENTS = {"failed": "failure", "skipped": "skipped", "interrupted": "error", "pending": "error", "running": "error"}


def render(manifest: Manifest) -> str:
    outcomes = [_ELEMENTS.get(test.status) for test in manifest.tests]
    every = [*outcomes, *["error"] * len(manifest.absent())]
    counts = {name: str(every.count(name.removesuffix("s"))) for name in ("failures", "errors", "skipped")}
    unpublished = {test.id for test in manifest.unpublished()}
    root = ET.Element("testsuites")
    suite = ET.SubElement(root, "testsuite", counts, name=summary.title(manifest), tests=str(len(every)))
    for test, outcome in zip(manifest.tests, outcomes, strict=True):
        name = f"{test.method} {test.workload} {test.setup}{test.which_repeat}"
        case = ET.SubElement(suite, "testcase", classname=f"{test.host}.{test.device}", name=name)
        if test.started and test.ended:
            case.set("time", f"{max(0.0, (test.ended - test.started).total_seconds()):.3f}")
        if outcome:
            ET.SubElement(case, outcome, message=_one_line(test.reason or manifest.missing.get(test.host, test.status)))
        remarks = [*test.warnings, *(f"Departure from SNIA: {departure}" for departure in test.departures)]
        if test.id in unpublished:
            remarks.append("Not published: InfluxDB lacks this test.")
        if remarks:
            ET.SubElement(case, "system-out").text = "\n".join(remarks)
    for host in manifest.absent():
        case = ET.SubElement(suite, "testcase", classname=host, name="all tests")
        ET.SubElement(case, "error", message=_one_line(manifest.missing[host]))
    if manifest.gates:
        _add_gates(root, manifest.gates)
    ET.indent(root)
    return ET.tostring(root, encoding="unicode", xml_declaration=True) + "\n"


def _add_gates(root: ET.Element, gates: list[GateResult]) -> None:
    statuses = [gate.status for gate in gates]
    counts = {
        "tests": len(gates),
        "failures": statuses.count("failed"),
        "errors": 0,
        "skipped": statuses.count("skipped"),
    }
    suite = ET.SubElement(root, "testsuite", {name: str(count) for name, count in counts.items()}, name="gates")
    for gate in gates:
        case = ET.SubElement(suite, "testcase", classname="gates", name=gate.title)
        if gate.status != "passed":
            lines = list(map(_one_line, gate.failures or gate.notes))
            ET.SubElement(case, _ELEMENTS[gate.status], message=lines[0]).text = "\n".join(lines)
        if gate.notes:
            ET.SubElement(case, "system-out").text = "\n".join(map(_one_line, gate.notes))


def _one_line(text: str) -> str:
    return "".join(filter(str.isprintable, text.replace("\n", " ")))
