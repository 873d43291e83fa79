"""The findings that touch a project's open files, as `check` reports them when those files are named."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types

from promptflight.core.finding import Finding, Severity
from promptflight.core.lint_result import LintResult
from promptflight.core.span import Span, Step
from promptflight.linting.projects import ProjectScope
from promptflight.linting.run import lint
from promptflight.server.places import Ranges
from promptflight.server.snapshot import Snapshot

SOURCE = "promptflight"
_SEVERITIES = {
    Severity.ERROR: types.DiagnosticSeverity.Error,
    Severity.WARNING: types.DiagnosticSeverity.Warning,
    Severity.NOTE: types.DiagnosticSeverity.Information,
}


class Marked(NamedTuple):
    """A diagnostic in a file."""

    uri: str
    diagnostic: types.Diagnostic
    finding: Finding | None = None


def lint_scope(snapshot: Snapshot, scope: ProjectScope, contents: Mapping[Path, bytes]) -> LintResult:
    return lint(scope.paths, scope.config, scope.root, config_file=snapshot.config_file, unsaved=contents)


def diagnose(snapshot: Snapshot, root: Path) -> list[Marked]:
    scope, places = snapshot.scope(root), Ranges(snapshot)
    findings = lint_scope(snapshot, scope, snapshot.unsaved(root)).findings if scope.paths else ()
    return [marked for finding in findings for marked in _marks(finding, snapshot, places)]


def not_checked(snapshot: Snapshot, paths: Iterable[Path], reason: str) -> list[Marked]:
    """Without these, a mistake in the settings would look like a clean project."""
    locations = map(Ranges(snapshot).location, (Span(path, 1) for path in paths))
    message, severity = f"This file was not checked: {reason}", types.DiagnosticSeverity.Error
    return [Marked(at.uri, types.Diagnostic(at.range, message, severity, source=SOURCE)) for at in locations]


def _marks(finding: Finding, snapshot: Snapshot, places: Ranges) -> Iterator[Marked]:
    """A cause in another open file is marked there too, as that is where it is being typed."""
    assert finding.span
    spans, cause = [finding.span], finding.cause_span
    if cause and cause.path != finding.span.path and cause.path in snapshot.files:
        spans.append(cause)
    for span in spans:
        steps = [*finding.trail, *finding.related, Step(finding.span, finding.label or finding.title)]
        labels = {step.span: step.label for step in steps if step.span != span}
        location = places.location(span)
        diagnostic = types.Diagnostic(
            location.range,
            finding.message,
            _SEVERITIES[finding.severity],
            code=finding.rule,
            source=SOURCE,
            related_information=[
                types.DiagnosticRelatedInformation(places.location(at), label) for at, label in labels.items()
            ],
        )
        yield Marked(location.uri, diagnostic, finding)
