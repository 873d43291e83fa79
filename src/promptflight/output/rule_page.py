"""What `promptflight rule` shows."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from promptflight.output.terminal import Terminal
from promptflight.rule_files import RULES

_LONGEST_EXAMPLE_LINE = 200  # Recorded requests hold whole prompts on one line.


@dataclass(frozen=True, slots=True)
class RulePage:
    name: str
    summary: str
    page: str
    """Markdown."""
    examples: dict[str, str]
    """By file name."""


def read_rule(name: str) -> RulePage:
    folder = RULES / "checks" / name
    page = (folder / "rule.md").read_text(encoding="utf-8")
    files = [path for pattern in ("bad*.*", "good*.*", "*.toml") for path in sorted(folder.glob(pattern))]
    summary = " ".join(page.split("\n\n")[1].split())
    return RulePage(name, summary, page, {path.name: path.read_text(encoding="utf-8") for path in files})


def write_rule_list(pages: Sequence[RulePage], terminal: Terminal) -> None:
    width = max(len(page.name) for page in pages) + 2
    for page in pages:
        terminal.paragraph(page.summary, (page.name.ljust(width), "strong"))


def write_rule(page: RulePage, terminal: Terminal) -> None:
    for line in page.page.splitlines():
        terminal.line((line, "strong" if re.match("#+ ", line) else ""))
    for name, text in page.examples.items():
        terminal.line()
        terminal.line((f"## Example: {name}", "strong"))
        terminal.line()
        for line in text.splitlines():
            terminal.line("    ", line[:_LONGEST_EXAMPLE_LINE], " ..." if len(line) > _LONGEST_EXAMPLE_LINE else "")
