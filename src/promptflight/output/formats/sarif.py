"""SARIF 2.1.0, with what GitHub code scanning needs."""

import re
from importlib.metadata import version
from urllib.parse import quote

from promptflight.core.finding import Finding, Severity
from promptflight.core.lint_result import LintResult
from promptflight.core.span import Span, Step
from promptflight.output.documents import write_json
from promptflight.output.repository import place_of, repository_path
from promptflight.output.rule_page import read_rule
from promptflight.output.terminal import Terminal
from promptflight.rule_files import rule_names

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def write(result: LintResult, terminal: Terminal, *, verbose: bool) -> None:
    driver = {"name": "promptflight", "version": version("promptflight"), "rules": list(map(_rule, rule_names()))}
    blind_spots = [
        {"level": Severity.NOTE, "message": _message(f"{kind}: {label}."), "locations": [_location(span)]}
        for kind, steps in (("Partly resolved", result.partly_resolved), ("Not checked", result.unused_texts))
        for span, label in steps
    ]
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": blind_spots}],
        "columnKind": "unicodeCodePoints",
        "results": list(map(_result, result.findings)),
    }
    write_json({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, terminal)


def _rule(name: str) -> dict[str, object]:
    rule = read_rule(name)
    return {
        "id": name,
        "name": name.title().replace("-", ""),
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.summary},
        "help": {"text": rule.page, "markdown": rule.page},
        "properties": {"tags": ["performance"]},
    }


def _result(finding: Finding) -> dict[str, object]:
    stakes = {
        "tokensAtStake": finding.tokens_at_stake,
        "dollarsPer1000Calls": finding.dollars_per_1000_calls,
        "dollarsPerMonth": finding.dollars_per_month,
    }
    flow = {"threadFlows": [{"locations": [{"location": _step(step)} for step in finding.trail]}]}
    return {
        "ruleId": finding.rule,
        "ruleIndex": rule_names().index(finding.rule),
        "level": finding.severity,
        "message": _message(finding.message),
        "locations": [_location(place_of(finding))],
        "relatedLocations": [{"id": number, **_step(step)} for number, step in enumerate(finding.related, 1)],
        **({"codeFlows": [flow]} if finding.trail else {}),
        "partialFingerprints": {"promptflight/v1": finding.fingerprint},
        "properties": {key: value for key, value in stakes.items() if value is not None},
    }


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text, brackets make links and braces make placeholders."""
    return {"text": re.sub(r"[\\\[\]]", r"\\\g<0>", text).replace("{", "{{").replace("}", "}}")}


def _step(step: Step) -> dict[str, object]:
    return _location(step.span) | ({"message": _message(step.label)} if step.label else {})


def _location(span: Span) -> dict[str, object]:
    region = {
        "startLine": span.line,
        "startColumn": span.column,
        "endLine": span.end_line,
        "endColumn": span.end_column,
    }
    return {
        "physicalLocation": {
            "artifactLocation": {
                "uri": quote(repository_path(span.path), errors="surrogateescape"),
                "uriBaseId": "%SRCROOT%",
            },
            "region": {key: number for key, number in region.items() if number},
        }
    }
