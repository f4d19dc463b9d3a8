"""JUnit XML: a test for each run, which fails on the findings that fail the gate."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import BinaryIO
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from rotscope.gate import Gate, broken_checks
from rotscope.output.terminal import printable
from rotscope_analyzers.report import Finding, RunReport, SourceError

_NOT_IN_XML = dict.fromkeys((0xFFFE, 0xFFFF), "\ufffd")


def write(
    runs: Iterable[RunReport], errors: Sequence[SourceError], gate: Gate, file: BinaryIO
) -> None:
    """Write the XML. `errors` is read after the runs, since it grows as they are made."""
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="rotscope")
    for run in runs:
        case = _add(suite, "testcase", classname=run.source, name=f"{run.id} {run.task}".strip())
        if broken := broken_checks(run):
            _add(case, "error", message=broken[0])
        elif found := gate.failures(run):
            failure = _add(case, "failure", message=found[0].summary, type=found[0].kind)
            failure.text = "\n".join(_safe(line) for each in found for line in _lines(each))
        elif run.verdict == "unknown":
            _add(case, "skipped", message=run.headline)
    for error in errors:
        _add(
            _add(suite, "testcase", classname=error.source, name="read"),
            "error",
            message=error.message,
        )
    counted = {"tests": "*", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {name: str(len(suite.findall(path))) for name, path in counted.items()}
    indent(root)
    ElementTree(root).write(file, "utf-8", xml_declaration=True)
    file.write(b"\n")


def _lines(finding: Finding) -> list[str]:
    return [
        f"Turn {finding.turn}, {finding.detector} [{finding.fingerprint}]: {finding.summary}",
        *(f"  turn {each.turn}, {each.label}: {each.quote}" for each in finding.evidence),
        f"  Do: {finding.advice}",
    ]


def _add(parent: Element, tag: str, **attributes: str) -> Element:
    return SubElement(parent, tag, {name: _safe(text) for name, text in attributes.items()})


def _safe(text: str) -> str:
    return printable(text).translate(_NOT_IN_XML)
