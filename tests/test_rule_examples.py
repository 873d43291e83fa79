"""Every rule's bad and good examples do what their names say."""

import json
import shutil
from datetime import datetime

import pytest

import promptflight
from promptflight.config import load_config
from promptflight.linting.run import lint
from promptflight.rule_files import RULES, rule_names

EXAMPLES = sorted(path for path in RULES.glob("checks/*/*") if path.name.startswith(("bad", "good")))


def findings_of(example):
    config = load_config(example.parent)
    if example.suffix != ".jsonl":
        return lint([example], config, example.parent).findings
    guard = promptflight.Guard(on_finding="ignore", config=config)
    calls = map(json.loads, example.read_text().splitlines())
    reports = [guard.check(call["request"], at=datetime.fromisoformat(call["at"])) for call in calls]
    return [finding for report in reports for finding in report.findings]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_example(example, tmp_path):
    rule = example.parent.name
    findings = findings_of(shutil.copytree(example.parent, tmp_path / rule) / example.name)
    if example.name.startswith("bad"):
        assert rule in {finding.rule for finding in findings}
    else:
        assert [finding for finding in findings if finding.rule == rule or finding.severity != "note"] == []


@pytest.mark.parametrize("rule", rule_names())
def test_every_rule_has_its_page_and_examples(rule):
    page = (RULES / "checks" / rule / "rule.md").read_text()
    assert page.startswith(f"# {rule}\n")
    assert all(f"\n## {heading}\n" in page for heading in ("What it finds", "Why it costs money", "How to fix it"))
    assert {path.name[:3] for path in EXAMPLES if path.parent.name == rule} == {"bad", "goo"}
