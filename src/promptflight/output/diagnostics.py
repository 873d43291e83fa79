"""Errors and warnings in full, each with an excerpt of its source."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from promptflight.core.finding import Finding
from promptflight.fixes.advice import Advice
from promptflight.output.excerpt import Excerpts, Mark
from promptflight.output.terminal import Terminal


def write_diagnostics(
    findings: Iterable[Finding], unsaved: Mapping[Path, list[str]], terminal: Terminal, *, verbose: bool = False
) -> None:
    excerpts = Excerpts(terminal, unsaved)
    advice, shown = Advice(unsaved), set[str]()
    for finding in findings:
        example = advice.example(finding)
        _write_finding(finding, excerpts, terminal, verbose, "" if example in shown else example)
        shown.add(example)


def _write_finding(finding: Finding, excerpts: Excerpts, terminal: Terminal, verbose: bool, example: str) -> None:
    terminal.line((f"{finding.severity}[{finding.rule}]", finding.severity), (f": {finding.title}", "strong"))
    marks = [Mark(finding.span, finding.label, "^", finding.severity)] if finding.span else []
    marks += [
        Mark(step.span, step.label, "-", "frame") for step in finding.related if step != (finding.span, finding.label)
    ]
    bullet = (" " * excerpts.write(marks) + " = ", "frame")
    for detail in finding.details:
        terminal.paragraph(detail, bullet, ("note", "strong"), ": ")
    for sentence in finding.proof if verbose else ():
        terminal.paragraph(sentence, bullet, ("why", "strong"), ": ")
    terminal.paragraph(finding.remedy, bullet, ("help", "strong"), ": ")
    for line in example.splitlines():
        terminal.line(" " * (len(bullet[0]) + len("help: ")), (line, "good"))
    terminal.line()
