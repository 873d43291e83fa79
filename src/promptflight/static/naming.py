"""Names for places and prompts that stay the same when lines move."""

import ast
import os
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from promptflight.config.patterns import SEPARATOR, covers_prompt
from promptflight.config.settings import Config
from promptflight.core.holes import Text
from promptflight.core.prompt import Prompt, Section
from promptflight.core.span import Span
from promptflight.static.analysis import Analysis, FoundPrompt
from promptflight.static.caching.results import kept
from promptflight.static.caching.store import Store, opened
from promptflight.static.source.project import BYTES_OF_TREES, Project
from promptflight.static.source.syntax import last_name

_MODULE = "<module>"


def relative(path: Path, root: Path) -> str:
    return Path(os.path.relpath(path, root)).as_posix() if path.drive == root.drive else path.as_posix()


def scope_at(project: Project, span: Span) -> str:
    """The dotted name of the function, class or constant that holds a place. Empty outside Python."""
    if not project.is_script(span.path):
        return ""
    file = project.python(span.path)
    line = file.script_line(span.line)
    inner = file.definition_at(line)
    nodes = [each.node for each in inner.outwards()][::-1] if inner else []
    names = [node.name for node in nodes]
    if not nodes or isinstance(nodes[-1], ast.ClassDef):
        names += _assigned_at(nodes[-1].body if nodes else file.tree.body, line)
    return ".".join(names) or _MODULE


def _assigned_at(body: Sequence[ast.stmt], line: int) -> list[str]:
    index = bisect_right(body, line, key=lambda node: node.lineno)
    node = body[index - 1] if index else None
    if not isinstance(node, ast.Assign | ast.AnnAssign) or line > (node.end_lineno or 0):
        return []
    name = last_name(node.targets[0] if isinstance(node, ast.Assign) else node.target)
    return [name] if name else []


@dataclass(frozen=True)
class NamedPrompt:
    found: FoundPrompt
    span: Span
    name: str
    """`path::scope`, then `#2` for a second call there, then `@TEXT` where one call sends several prompts."""
    patterns: tuple[str, ...]
    """Those of `[prompts]` that cover it."""

    def settings(self, config: Config) -> Config:
        """`config`, with the budget that holds for this prompt as the only one."""
        budget = config.budget
        for pattern in self.patterns:
            budget = budget.overlaid(config.prompts[pattern])
        return config.replaced(budget=budget) if self.patterns else config


def named_prompts(analysis: Analysis, config: Config) -> list[NamedPrompt]:
    """The forms of one prompt, such as those of two branches, share a name."""
    with opened() as store:
        return list(_named(analysis, config, cache(partial(_kept_scope, store, analysis.project))))


def _kept_scope(store: Store, project: Project, span: Span) -> str:
    """That spares the parsing of each file in which some of a prompt is written."""
    if not project.is_script(span.path):
        return ""
    project.forget_trees_past(BYTES_OF_TREES)
    place = span.path.suffix.lower(), project.content(span.path), span.line
    return kept(store, partial(scope_at, project, span), None, "scope", *place)


def _named(analysis: Analysis, config: Config, scope_of: Callable[[Span], str]) -> Iterator[NamedPrompt]:
    project, sites = analysis.project, defaultdict[Span, list[FoundPrompt]](list)
    for found in analysis.prompts:
        if found.prompt.span:
            sites[found.prompt.span].append(found)
    calls = Counter[tuple[str, str]]()
    for span in sorted(sites, key=lambda span: span[:3]):
        path, scope = relative(span.path, project.root), scope_of(span)
        calls[path, scope] += 1
        call = scope + (f"#{calls[path, scope]}" if calls[path, scope] > 1 else "")
        sources = [_sources(found.prompt, scope_of) for found in sites[span]]
        shared = set.intersection(*map(set, sources))
        for found, own in zip(sites[span], sources, strict=True):
            label = next((f"@{source}" for source in own if source not in shared), "")
            # A run over some files may not see the other prompts of this call, so patterns do not depend on them.
            names = [each + source for each in (scope, call) for source in ("", *(f"@{source}" for source in own))]
            patterns = tuple(
                pattern
                for pattern in config.prompts
                if covers_prompt(pattern, path, names, (relative(file, project.root) for file in found.files))
            )
            yield NamedPrompt(found, span, f"{path}{SEPARATOR}{call}{label}" if call else path, patterns)


def source_at(project: Project, span: Span) -> str:
    """The name of the constant, function, class or file in which some text is written."""
    return _source(span, scope_at(project, span))


def _source(span: Span, scope: str) -> str:
    return span.path.name if scope in ("", _MODULE) else scope.partition(".")[0]


def _sources(prompt: Prompt, scope_of: Callable[[Span], str]) -> list[str]:
    """Where its instructions are written, longest first. The messages count only if nothing stands ahead of them."""
    blocks = [
        block for block in (*prompt.trailer, *prompt.blocks) if block.section is not Section.MESSAGES and block.text
    ] or prompt.blocks
    lengths = Counter[Span]()
    for text in (block.text for block in blocks if isinstance(block.text, Text) and block.text.origins):
        ends = [offset for offset, _ in text.origins[1:]] + [len(text)]
        for (start, span), end in zip(text.origins, ends, strict=True):
            lengths[span] += end - start
    return list(dict.fromkeys(_source(span, scope_of(span)) for span, _ in lengths.most_common()))
