"""What a user stored with release 0.1.0 still matches the findings and prompts that remain."""

import json
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest
from ci_support import document, edit

from promptflight.config import load_config
from promptflight.linting.baseline import BaselineMatch, read_baseline
from promptflight.linting.run import Baseline, lint
from promptflight.static.source.project import Project

RELEASED = Path(__file__).with_name("released")
BASELINE = Path(".promptflight-baseline.json")


@pytest.fixture(autouse=True)
def root(files):
    written = tomllib.loads((RELEASED / "project.toml").read_text())
    return files({**written, BASELINE.name: (RELEASED / "baseline.json").read_text()})


def lost_entries():
    """Those that are called gone while a finding of their rule still touches their file."""
    lines, findings = BASELINE.read_text().split("\n"), document("check")["findings"]
    stale = [json.loads(lines[each["line"] - 1].rstrip(",")) for each in findings if each["path"] == BASELINE.name]
    reported = {(each["rule"], place["path"]) for each in findings for place in (each, *each["related"])}
    return [entry for entry in stale if (entry["rule"], entry["path"]) in reported]


def test_the_baseline_still_holds_its_findings():
    assert lost_entries() == []
    assert document("check")["summary"]["baselined"] >= 12


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("counter.py", "number", "attempt"),
        ("order.py", "name", "entry"),
        ("order.py", "TOPICS", "SUBJECTS"),
        ("window.py", "turns", "history"),
        ("route.py", "found", "passages"),
        ("unmarked.py", "client", "claude"),
    ],
)
def test_it_survives_a_renamed_variable(name, old, new):
    held = document("check")["summary"]["baselined"]
    Path(name).write_text(Path(name).read_text().replace(old, new))
    assert (lost_entries(), document("check")["summary"]["baselined"]) == ([], held)


def test_it_survives_a_function_and_its_variable_renamed_at_once():
    Path("counter.py").write_text(Path("counter.py").read_text().replace("number", "attempt"))
    edit("counter.py", "def refine", "def polish")
    assert lost_entries() == []


def test_it_holds_wherever_on_its_way_a_finding_is_placed(root):
    project, entries = Project(root, list(root.rglob("*.*"))), read_baseline(root)
    findings = lint([root], load_config(root), root, baseline=Baseline.IGNORE).findings
    held = [
        each.findings[0]
        for each in BaselineMatch(findings, entries, project, set(project.paths)).occurrences
        if each.entry
    ]
    moved = [
        replace(finding, span=step.span, cause_span=made.span)
        for finding in held
        for step in (*finding.trail, *finding.related)
        for made in finding.trail
    ]
    assert len(moved) > 40
    for finding in moved:
        assert BaselineMatch([finding], entries, project, set(project.paths)).occurrences[0].entry, finding


def test_the_settings_still_apply():
    findings = document("check", "--no-baseline")["findings"]
    assert not [each for each in findings if each["path"].startswith(("legacy/", "vendor/", "promptflight.toml"))]
    assert [each["path"] for each in findings if each["rule"] == "over-budget"] == ["budgeted/app.py"]
    [budgeted] = document("list", "budgeted")["prompts"]
    assert budgeted["dollars_per_month"] == budgeted["dollars_per_1000_calls"] > 0


def test_a_budget_for_each_name_still_covers_its_prompt():
    names = json.loads((RELEASED / "names.json").read_text())
    budgets = (f'[prompts."{name}"]\ncalls-per-month = {number}\n' for number, name in enumerate(names, 1))
    Path("promptflight.toml").write_text('model = "gpt-4.1"\n[aliases]\ndesk-prod = "gpt-4.1"\n' + "".join(budgets))
    covered = {
        (each["path"], round(each["dollars_per_month"] / each["dollars_per_1000_calls"] * 1000))
        for each in document("list")["prompts"]
        if each["dollars_per_month"]
    }
    assert covered == {(path, number) for number, (path, _) in enumerate(names.values(), 1)}
