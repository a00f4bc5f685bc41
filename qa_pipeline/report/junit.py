"""Decisions as JUnit XML: a suite for each gate, and a case for each rule."""

import re
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from qa_pipeline.core.text import visible
from qa_pipeline.gate.records import RuleResult
from qa_pipeline.report import labels
from qa_pipeline.runs.archive import Run

# A rule that could not be judged is an error, so that CI shows it and tells it from a failure.
_ELEMENTS = {"block": "failure", "inconclusive": "error", "skipped": "skipped"}
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_NOT_IN_XML = re.compile("[\ufffe\uffff]")


def render_junit(runs: Sequence[Run]) -> str:
    root = Element("testsuites", name="qa-pipeline")
    root.extend([_suite(run) for run in runs])
    for element in (root, *root):
        for name, tag in _COUNTS.items():
            element.set(name, str(len(element.findall(f".//{tag}"))))
    indent(root)
    xml = _NOT_IN_XML.sub("\ufffd", visible(tostring(root, encoding="unicode")))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{xml}\n'


def _suite(run: Run) -> Element:
    decision = run.decision
    evidence, ruling = decision.evidence, decision.ruling
    name = f"{labels.title(evidence)} ({evidence.mode} mode)"
    timestamp = f"{evidence.time:%Y-%m-%dT%H:%M:%S}"
    suite = Element("testsuite", name=name, timestamp=timestamp, time="0")
    properties = SubElement(suite, "properties")
    for key, value in {
        "verdict": ruling.verdict,
        "mode": evidence.mode,
        "run_id": evidence.run_id,
        **{str(role): subject.key for role, subject in evidence.subjects.items()},
        "golden_set": evidence.golden_set.key,
        "policy": f"{evidence.design.method}@{evidence.policy_version}",
    }.items():
        SubElement(properties, "property", name=key, value=value)

    rules = list(ruling.rules)
    if ruling.verdict != "pass" and all(rule.status != ruling.verdict for rule in rules):
        # A gate that stopped early must not look green because each of its rules does.
        rules.append(RuleResult(name="verdict", status=ruling.verdict, reason=ruling.headline))
    for rule in rules:
        case = SubElement(suite, "testcase", name=rule.name, classname=name, time="0")
        sentence = f"{rule.status.upper()} {rule.name}: {rule.reason}"
        if tag := _ELEMENTS.get(rule.status):
            SubElement(case, tag, message=rule.reason).text = sentence
        else:
            SubElement(case, "system-out").text = sentence
    notes = (
        ruling.headline,
        labels.mode_note(*evidence.subjects.values()),
        ruling.sensitivity,
        *(f"Warning: {warning}" for warning in decision.warnings),
    )
    SubElement(suite, "system-out").text = "\n".join(filter(None, notes))
    return suite
