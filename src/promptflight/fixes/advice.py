"""The few lines to write for a finding, as `rules/advice.toml` states them. This takes no time to import."""

import ast
import warnings
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from promptflight.core.finding import Finding, Severity
from promptflight.core.span import Span
from promptflight.rule_files import RULES, read_toml

if TYPE_CHECKING:
    from promptflight.core.site import Site

Library = Mapping[str, Any]


@cache
def _libraries() -> list[Library]:
    return list(read_toml(RULES / "advice.toml")["libraries"])


class Advice:
    def __init__(self, unsaved: Mapping[Path, list[str]]) -> None:
        self._unsaved = unsaved
        self._tree = cache(self._parsed)

    def example(self, finding: Finding) -> str:
        """Empty if there is none. A note gets one only where it is about a marker, which is quickly added."""
        site = finding.site
        if site is None or (finding.severity is Severity.NOTE and finding.rule != "missing-breakpoint"):
            return ""
        if not (cases := _cases(finding, site)) or (library := self._library(finding, site)) is None:
            return ""
        endings = ["-trailer"] * bool(site.trailer) + [f"-{site.cache_style}", ""]
        keys = [case + ending for case in cases for ending in endings]
        rows = [library, *(row for row in _libraries() if library.get("like") in row.get("apis", ()))]
        return next((str(row[key]).rstrip() for row in rows for key in keys if key in row), "")

    def _library(self, finding: Finding, site: "Site") -> Library | None:
        called = f".{self._called_at(site.span)}"
        spans = (site.span, *filter(None, [finding.span]), *(step.span for step in finding.related))

        def likely() -> Iterator[Library]:
            yield from (
                row for row in _libraries() if any(called.endswith(f".{each}") for each in row.get("calls", ()))
            )
            for path in dict.fromkeys(span.path for span in spans):
                modules = [module for module in self._imports(path) if not _is_beside(path, module)]
                for row in _libraries():
                    if any(
                        f"{module}.".startswith(f"{each}.") for module in modules for each in row.get("imports", ())
                    ):
                        yield row
            yield from (row for row in _libraries() if site.api in row.get("apis", ()))

        return next(likely(), None)

    def _called_at(self, span: Span) -> str:
        calls = (node for node in ast.walk(self._tree(span.path)) if isinstance(node, ast.Call))
        at = (call for call in calls if (call.lineno, call.end_lineno) == (span.line, span.end_line))
        return next((ast.unparse(call.func) for call in at), "")

    def _imports(self, path: Path) -> Iterator[str]:
        for node in ast.walk(self._tree(path)):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                yield node.module

    def _parsed(self, path: Path) -> ast.Module:
        try:
            source = "\n".join(self._unsaved[path]) if path in self._unsaved else path.read_bytes()
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(source if path.suffix.lower() in (".py", ".pyw") else "")
        except (OSError, SyntaxError, ValueError, RecursionError):
            return ast.parse("")


def _is_beside(path: Path, module: str) -> bool:
    """A project's own package may have a library's name, such as `agents`."""
    return any((folder / module.partition(".")[0] / "__init__.py").is_file() for folder in path.parents[:3])


def _cases(finding: Finding, site: "Site") -> tuple[str, ...]:
    """The closest first. What caches a history caches the text ahead of it too."""
    if finding.rule == "uncached-instructions":
        return ("instructions",)
    if finding.rule == "missing-breakpoint":
        if not site.has_history:
            return "prefix", "history"
        return ("stored-history", "history") if site.ends_in_a_fresh_value else ("history",)
    if finding.rule in ("volatile-prefix", "misplaced-breakpoint") and site.is_in_system:
        return ("per-call",) if site.is_per_call else ("per-conversation",)
    return ()
