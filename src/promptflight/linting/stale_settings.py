"""Settings that name files or prompts, and no longer do anything. Only a run over the whole project can tell."""

from collections.abc import Iterator, Set
from pathlib import Path

from promptflight.config import Config
from promptflight.core.finding import Finding, Severity
from promptflight.core.span import Span
from promptflight.static.source.project import Project


def stale_settings(
    config: Config, file: Path, project: Project, used_ignores: Set[tuple[str, str]], used_budgets: Set[str]
) -> Iterator[Finding]:
    def note(rule: str, pattern: str, title: str, remedy: str) -> Finding:
        places = (project.locate(Span(file, 1), f"{quote}{pattern}{quote}") for quote in ('"', "'", ""))
        span = next((place for place in places if place.end_line), Span(file, 1))
        return Finding(rule, Severity.NOTE, title, remedy=remedy, span=span)

    for pattern, rules in config.per_file_ignores.items():
        for rule in filter(config.enables, rules):
            if (pattern, rule) not in used_ignores:
                title = f"per-file-ignores silences no {rule} finding in {pattern!r}"
                yield note("unused-ignore", pattern, title, "remove it")
    for pattern in config.prompts:
        if pattern not in used_budgets:
            title = f"the budget for {pattern!r} was not checked, because it covers no prompt"
            yield note("over-budget", pattern, title, "take a name from `promptflight list`, or remove it")
