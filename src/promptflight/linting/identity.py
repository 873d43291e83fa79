"""What tells one finding from another across edits."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from promptflight.core.finding import Finding
from promptflight.core.span import Span
from promptflight.static.naming import relative, scope_at, source_at
from promptflight.static.source.project import Project

_LAYOUT = re.compile(r"""[\s"',]+""")  # What a formatter may change.


class Identity(NamedTuple):
    path: str
    scope: str
    rule: str
    code: str
    """A digest of the code at the finding's place."""
    cause: str
    """A digest of the code that makes the cause or, with no cause, of the name of the text; and of its file."""


def identify(finding: Finding, project: Project) -> Identity:
    assert finding.span
    cause = code_digest("")
    if origin := finding.cause_span or next((step.span for step in finding.related), None):
        code = (code_at if finding.cause_span else source_at)(project, origin)
        cause = cause_digest(code, origin.path, finding.span.path)
    path, scope = relative(finding.span.path, project.root), scope_at(project, finding.span)
    return Identity(path, scope, finding.rule, code_digest(code_at(project, finding.span)), cause)


def code_digest(code: str) -> str:
    return _digest(code, 8)


def cause_digest(code: str, origin: Path, place: Path) -> str:
    return code_digest(code if origin == place else code + relative(origin, place.parent))


def with_fingerprints(findings: Iterable[Finding], project: Project) -> Iterator[Finding]:
    seen = Counter[Identity]()
    for finding in findings:
        identity = identify(finding, project)
        seen[identity] += 1
        yield replace(finding, fingerprint=_digest(repr((*identity, seen[identity])), 32))


def code_at(project: Project, span: Span) -> str:
    """The first line of a span. In a call that is only what is called, so that its arguments may be edited."""
    lines = project.lines(span.path)
    line = lines[span.line - 1] if span.line <= len(lines) else ""
    end = span.end_column - 1 if span.end_column and span.end_line == span.line else None
    return without_layout(line[span.column - 1 : end]).partition("(")[0]


def without_layout(code: str) -> str:
    return _LAYOUT.sub("", code)


def _digest(text: str, length: int) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:length]
