"""One run of the linter over files."""

from collections.abc import Sequence
from pathlib import Path

from promptflight.config import Config
from promptflight.core.finding import Finding
from promptflight.core.lint_result import LintResult
from promptflight.core.span import Span, Step
from promptflight.knowledge import rule_names
from promptflight.static.analysis import Analysis, analyse
from promptflight.static.judging.findings import findings_of, one_per_cause, unreadable
from promptflight.static.judging.shared_helpers import SoundUses
from promptflight.static.suppressions import Suppressions


def lint(paths: Sequence[Path], config: Config, root: Path) -> LintResult:
    """Report every finding that touches `paths`, wherever in the project under `root` its prompt is built."""
    analysis = analyse(paths, config, root)
    suppressions, sound_uses = Suppressions(analysis.project), SoundUses()
    findings = list(map(unreadable, analysis.unreadable)) if config.enables("unreadable-file") else []
    for found in analysis.prompts:
        sound_uses.note(found.prompt, own := findings_of(found.prompt, config))
        findings += [finding for finding in own if not analysis.targets.isdisjoint(found.files | _paths(finding))]
    findings = [sound_uses.spare(finding) for finding in findings if not suppressions.silence(finding)]
    if config.enables("unused-ignore"):
        enabled = set(filter(config.enables, rule_names()))
        findings += [finding for path in sorted(analysis.read) for finding in suppressions.unused(path, enabled)]
    sites = _sites(analysis)
    partly_resolved = [*(Step(span, reason) for span, reason in sites.items() if reason), *analysis.cut_short]
    return LintResult(
        tuple(one_per_cause(findings)),
        len(analysis.read),
        len(sites),
        tuple(sorted(partly_resolved, key=lambda step: step.span[:3])),
    )


def _paths(finding: Finding) -> set[Path]:
    return {span.path for span in (finding.span, *(step.span for step in finding.related)) if span}


def _sites(analysis: Analysis) -> dict[Span, str | None]:
    """Where prompts are sent or built, each with what keeps us from seeing all of it."""
    sites: dict[Span, str | None] = {}
    for found in analysis.prompts:
        if found.prompt.span and not analysis.targets.isdisjoint(found.files):
            sites[found.prompt.span] = sites.get(found.prompt.span) or found.blind_spot
    return sites
