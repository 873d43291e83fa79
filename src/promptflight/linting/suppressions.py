"""`promptflight: ignore[rule] reason` comments, in Python and in templates, and `per-file-ignores`."""

import ast
import io
import re
import tokenize
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from promptflight.config import Config
from promptflight.config.patterns import covers_path
from promptflight.core.finding import Finding, Severity
from promptflight.core.holes import Text
from promptflight.core.prompt import Prompt
from promptflight.core.span import Span
from promptflight.core.wording import suggestion
from promptflight.linting.projects import NONE_NESTED, Nested
from promptflight.rule_files import rule_names
from promptflight.static.naming import relative
from promptflight.static.source.project import Project
from promptflight.static.source.python_file import PythonFile
from promptflight.static.source.reading import UnreadableError
from promptflight.static.source.syntax import child_statements, first_line

_DIRECTIVE = r"promptflight\s*:\s*ignore\b(?:(?:\s*\[|\()(?P<rules>[^\])\n]*)[\])])?"
_IN_PYTHON = re.compile(_DIRECTIVE, re.IGNORECASE)
# Only comments that rendering drops count: Jinja's, and Mustache's and Handlebars'.
_IN_TEMPLATE = re.compile(r"\{(?:#[-+]?|\{!(?:--)?)\s*" + _DIRECTIVE, re.IGNORECASE)
_IN_DATA = re.compile(r"^#\s*" + _DIRECTIVE, re.IGNORECASE)
_DATA_SUFFIXES = (".yaml", ".yml", ".toml")
# As other linters spell it.
_MISSPELT = re.compile(r"#\s*promptflight(?:\s*:\s*|-)(?:disable|noqa|off|skip|allow|ignore)\b", re.IGNORECASE)

_NO_DIRECTIVE = "this comment is not understood, and silences nothing", "write `# promptflight: ignore[rule] reason`"
_SENT = "this is no comment here: it is sent to the model", "remove it, and silence the finding in the code"
_REMOVE_OR_MOVE = "remove it, or move it to a statement that the finding shows"


@dataclass(eq=False)
class Suppression:
    span: Span
    rules: tuple[str, ...]
    """Empty for every rule."""
    lines: range
    used_for: set[str] = field(default_factory=set)
    fault: tuple[str, str] | None = None
    """Why it is void, and the remedy."""


def _rules_of(match: re.Match[str]) -> tuple[str, ...]:
    return tuple(name.lower() for name in re.split(r"[\s,]+", match["rules"] or "") if name)


def _statement_lines(file: PythonFile) -> list[range]:
    """The lines of each simple statement and of each compound one's heading, in order."""
    found = []
    pending = list(child_statements(file.tree))
    while pending:
        node = pending.pop()
        pending += (children := list(child_statements(node)))
        if isinstance(node, ast.stmt):
            body = next((first_line(child) for child in children if isinstance(child, ast.stmt)), None)
            last = max(node.lineno, body - 1) if body else node.end_lineno or node.lineno
            while body and last > node.lineno and file.lines[last - 1].lstrip()[:1] in ("", "#"):
                last -= 1  # Comments under a heading belong to its body.
            found.append(range(first_line(node), last + 1))
    return sorted(found, key=lambda lines: lines.start)


def _in_python(file: PythonFile) -> Iterator[Suppression]:
    text = file.text
    if not (_IN_PYTHON.search(text) or _MISSPELT.search(text)):
        return
    statements = _statement_lines(file)
    try:
        comments = [
            token for token in tokenize.generate_tokens(io.StringIO(text).readline) if token.type == tokenize.COMMENT
        ]
    except (tokenize.TokenError, SyntaxError):
        return
    for comment in comments:
        if match := _IN_PYTHON.search(comment.string):
            line = comment.start[0]
            around = [lines for lines in statements if line in lines]
            lines = next(iter(around or (lines for lines in statements if lines.start > line)), range(line, line + 1))
            first, last = (file.line_span(number).line for number in (lines[0], lines[-1]))
            yield Suppression(file.line_span(line), _rules_of(match), range(first, last + 1))
        elif _MISSPELT.search(comment.string):
            yield Suppression(file.line_span(comment.start[0]), (), range(0), fault=_NO_DIRECTIVE)


def _in_template(path: Path, text: str) -> Iterator[Suppression]:
    """A comment holds for its own line and the next one that is not blank. A YAML comment holds for the file."""
    lines = text.split("\n") if _IN_PYTHON.search(text) else []
    for number, line in enumerate(lines, 1):
        if match := _IN_TEMPLATE.search(line):
            following = next((at for at in range(number, len(lines)) if lines[at].strip()), number) + 1
            last = number if line[: match.start()].strip() else following
            yield Suppression(Span(path, number, match.start() + 1), _rules_of(match), range(number, last + 1))
        elif path.suffix.lower() in _DATA_SUFFIXES and (match := _IN_DATA.search(line)):
            yield Suppression(Span(path, number), _rules_of(match), range(1, len(lines) + 1))


def _sending_comments(prompts: Iterable[Prompt]) -> set[Path]:
    """The files from which a directive reaches the model."""
    texts = (block.text for prompt in prompts for block in prompt.blocks if isinstance(block.text, Text))
    return {
        text.origins[max(0, bisect_right(text.origins, match.start(), key=lambda origin: origin[0]) - 1)][1].path
        for text in texts
        if text.origins and "romptflight" in text
        for match in _IN_PYTHON.finditer(text)
    }


class Suppressions:
    def __init__(
        self, project: Project, config: Config, prompts: Iterable[Prompt] = (), nested: Nested = NONE_NESTED
    ) -> None:
        self._nested = nested
        self._project, self._config, self._sending = project, config, _sending_comments(prompts)
        self.used_settings: set[tuple[str, str]] = set()
        """Each pattern of `per-file-ignores` with each rule that it has silenced."""
        self._by_path: dict[Path, list[Suppression]] = {}

    def in_file(self, path: Path) -> list[Suppression]:
        if path not in self._by_path:
            try:
                if self._project.is_script(path):
                    file = self._project.python(path)
                    found = (
                        [*_in_python(file), *self._in_text(path, file.text)]
                        if b"promptflight" in file.data.lower()
                        else []
                    )
                else:
                    found = self._in_text(path, self._project.read_text(path))
            except UnreadableError:
                found = []
            self._by_path[path] = found
        return self._by_path[path]

    def _in_text(self, path: Path, text: str) -> list[Suppression]:
        found = list(_in_template(path, text))
        return [replace(each, lines=range(0), fault=_SENT) for each in found] if path in self._sending else found

    def is_ignored_by_path(self, finding: Finding) -> bool:
        """Only the finding's own place counts: new code that uses an old helper is still checked."""
        if not finding.span:
            return False
        owner = self._nested.owner(finding.span.path)
        config = self._nested.settings_at(finding.span.path, self._config)
        path = relative(finding.span.path, owner or self._project.root)
        used = {
            (pattern, finding.rule)
            for pattern, rules in config.per_file_ignores.items()
            if finding.rule in rules and covers_path(pattern, path)
        }
        self.used_settings |= set() if owner else used
        return bool(used)

    def silence(self, finding: Finding) -> bool:
        is_silenced = self.is_ignored_by_path(finding)
        for span in filter(None, (finding.span, *(step.span for step in finding.related))):
            for suppression in self.in_file(span.path):
                if span.line in suppression.lines and (not suppression.rules or finding.rule in suppression.rules):
                    suppression.used_for.add(finding.rule)
                    is_silenced = True
        return is_silenced

    def unused(self, path: Path) -> Iterator[Finding]:
        for suppression in self.in_file(path):
            for title, remedy in self._faults(suppression):
                yield Finding("unused-ignore", Severity.NOTE, title, remedy=remedy, span=suppression.span)

    def _faults(self, suppression: Suppression) -> Iterator[tuple[str, str]]:
        """A comment for a rule that did not run may well be needed."""
        enables = self._config.enables
        if suppression.fault:
            yield suppression.fault
            return
        if not suppression.rules and not suppression.used_for and all(map(enables, rule_names())):
            yield "this comment silences no finding", _REMOVE_OR_MOVE
        for rule in suppression.rules:
            if rule not in rule_names():
                yield f"this comment names the unknown rule {rule!r}", suggestion(rule, rule_names())
            elif enables(rule) and rule not in suppression.used_for:
                yield f"this comment silences no {rule} finding", _REMOVE_OR_MOVE
