"""Writes docs/rules.md from the pages and examples under rules/checks/."""

import re
from pathlib import Path

from promptflight.output.rule_page import RulePage, read_rule
from promptflight.rule_files import rule_names

FILE = Path(__file__).parents[1] / "docs" / "rules.md"
OPENING = """\
<!-- Generated from rules/checks/ by scripts/write_rule_reference.py. Edit those files, then run it. -->

# Rules

An error is a loss or a rejection that is shown, and a warning one that is likely. A note is real but cheap today.
[Severity](source.md#severity) explains how a finding about the cache gets one. Errors and warnings fail a run, unless
[`fail-on`](reference.md#settings) moves that line. To accept a finding,
[silence it](source.md#silencing-a-finding) or put it in [the baseline](adopting.md#the-baseline).

`promptflight rule NAME` prints a rule with its examples.

| Rule | Finds |
|---|---|
"""


def section(rule: RulePage) -> str:
    body = re.sub(r"(?m)^(?=#+ )", "#", rule.page)
    links = ", ".join(f"[{name}](../rules/checks/{rule.name}/{name})" for name in rule.examples)
    return f"\n{body}\nExamples: {links}\n"


def reference() -> str:
    rules = [read_rule(name) for name in rule_names()]
    rows = (f"| [`{rule.name}`](#{rule.name}) | {rule.summary} |\n" for rule in rules)
    return "".join([OPENING, *rows, *map(section, rules)])


if __name__ == "__main__":
    FILE.write_text(reference(), encoding="utf-8", newline="\n")
