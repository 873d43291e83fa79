"""Whether a baseline entry may stand for a finding whose identity is no longer the entry's.

A variable may have been renamed, or another release may point at another step of the same way into the prompt.
"""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from promptflight.core.change import Cause, Source
from promptflight.core.finding import Finding
from promptflight.core.span import Span
from promptflight.linting.identity import Identity, cause_digest, code_at, code_digest, without_layout
from promptflight.static.naming import relative, scope_at, source_at
from promptflight.static.source.project import Project

_WORD_OR_SIGN = re.compile(r"\w+|\S")
_MOST_WORDS = 24
"""In one expression."""


class Resemblance:
    def __init__(self, finding: Finding, project: Project) -> None:
        self._finding, self._project = finding, project
        self._way = list(dict.fromkeys(filter(None, (finding.cause_span, *(step.span for step in finding.trail)))))
        self._places = defaultdict[tuple[str, str], list[Span]](list)
        sent = finding.site.span if finding.site else None
        for span in filter(None, (finding.span, *self._way, *(step.span for step in finding.related), sent)):
            self._places[relative(span.path, project.root), scope_at(project, span)].append(span)

    def has_its_cause(self, entry: Identity) -> bool:
        """The finding passes the entry's place, and the entry's cause is written on its way."""
        if (entry.path, entry.scope) not in self._places:
            return False
        causes = [(code, span) for span in self._way for code in self._fragments(span)]
        related, cause = [step.span for step in self._finding.related], self._finding.site and self._finding.site.cause
        if not self._way:
            causes += [(source_at(self._project, span), span) for span in related]
        elif not (isinstance(cause, Cause) and cause.source in (Source.CLOCK, Source.RANDOM)):
            # The cause of a loss behind a request's own values may be given as the text that follows them.
            causes += [(code_at(self._project, span), span) for span in related]
        place = self._project.root / entry.path
        return any(cause_digest(code, span.path, place) == entry.cause for code, span in causes)

    def has_its_code(self, entry: Identity) -> bool:
        spans = self._places.get((entry.path, entry.scope), ())
        return any(code_digest(code) == entry.code for span in spans for code in self._fragments(span))

    def may_be_it_renamed(self, entry: Identity) -> bool:
        """Digests cannot tell a renamed variable from another. They still tell a clock from a random id."""
        span = self._finding.span
        if span is None or relative(span.path, self._project.root) != entry.path:
            return False
        names = set(re.findall(r"\w+", "\n".join(self._project.lines(span.path))))
        is_there = entry.scope == scope_at(self._project, span) or not names.issuperset(re.findall(r"\w+", entry.scope))
        return is_there and self._is_all_variables

    @cached_property
    def _is_all_variables(self) -> bool:
        return all(map(self._starts_with_variable, filter(None, (self._finding.span, self._finding.cause_span))))

    def _starts_with_variable(self, span: Span) -> bool:
        """Outside Python, a finding stands at a template's variable."""
        if span.path.suffix.lower() not in (".py", ".pyw"):
            return True
        name = re.search(r"\w+", code_at(self._project, span))
        return name is not None and name[0] in _variables(self._project, span.path)

    def _fragments(self, span: Span) -> Iterator[str]:
        """Whatever `code_at` may have given for a span on this line."""
        lines = self._project.lines(span.path)
        words = _WORD_OR_SIGN.findall(lines[span.line - 1] if span.line <= len(lines) else "")
        for first in range(len(words)):
            run = words[first : first + _MOST_WORDS]
            run = run[: run.index("(")] if "(" in run else run
            yield from filter(None, (without_layout("".join(run[:end])) for end in range(1, len(run) + 1)))


def _variables(project: Project, path: Path) -> set[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes = list(ast.walk(ast.parse(project.python(path).text)))
    except (SyntaxError, ValueError, RecursionError):
        return set()
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}
