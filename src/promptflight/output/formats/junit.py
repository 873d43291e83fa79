"""JUnit XML. An error or a warning is a failed test, and a note is a skipped one."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from promptflight.core.finding import Severity
from promptflight.core.lint_result import LintResult
from promptflight.output.repository import place_of, repository_path, story
from promptflight.output.terminal import Terminal

_NOT_XML = {0xFFFE: r"\ufffe", 0xFFFF: r"\uffff"}


def write(result: LintResult, terminal: Terminal, *, verbose: bool) -> None:
    def text(value: str) -> str:
        return terminal.visible(value).translate(_NOT_XML)

    notes = sum(finding.severity is Severity.NOTE for finding in result.findings)
    counts = {"tests": len(result.findings) or 1, "failures": len(result.findings) - notes, "errors": 0}
    totals = {"name": "promptflight"} | {key: str(count) for key, count in counts.items()}
    report = Element("testsuites", totals)
    suite = SubElement(report, "testsuite", totals, skipped=str(notes))
    for finding in result.findings:
        span = place_of(finding)
        path, name = text(repository_path(span.path)), f"{finding.rule} at {span.line}:{span.column}"
        case = SubElement(suite, "testcase", name=name, classname=path, file=path, line=str(span.line))
        outcome = SubElement(case, "skipped" if finding.severity is Severity.NOTE else "failure")
        outcome.attrib |= {"message": text(finding.title), "type": finding.severity.value}
        outcome.text = "\n".join(map(text, story(finding)))
    if not result.findings:  # Some services fail a report that holds no test.
        SubElement(suite, "testcase", name="no findings", classname="promptflight")
    indent(report)
    terminal.line('<?xml version="1.0" encoding="UTF-8"?>')
    for line in tostring(report, "us-ascii").decode().split("\n"):
        terminal.line(line)
