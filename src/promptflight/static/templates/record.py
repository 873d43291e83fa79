"""What one run has learnt about templates."""

import re
from collections.abc import Callable, Hashable, Sequence, Set
from itertools import islice
from pathlib import Path
from typing import TypeVar

from promptflight.core.span import Span, Step
from promptflight.static.source.project import Project
from promptflight.static.templates.slots import Slots
from promptflight.static.templates.source import (
    MAX_TEMPLATE_CHARACTERS,
    BrokenTemplateError,
    FileText,
    Tag,
    TemplateSource,
)
from promptflight.static.values.types import Items, Lit, Str

Tree = TypeVar("Tree")
_MOST_LOCATED = 10_000
_NAME = re.compile(r"[^\W\d][\w.]*")


class TemplateRecord:
    def __init__(self, project: Project) -> None:
        self.slots = Slots({})
        self.rendered: set[Path] = set()
        """The files whose slots were filled."""
        self.families: set[tuple[frozenset[Path], frozenset[Path]]] = set()
        """For each rendering, the files that gave it text, and all that took part."""
        self.results: dict[Path, Str] = {}
        """What each file gave, the last time that it was rendered."""
        self.problems: dict[Path, Step] = {}
        self._project = project
        self._files: dict[Span, FileText] = {}
        self._located: dict[Hashable, TemplateSource] = {}

    def filled(self, spelling: str, parts: Items, origin: Span | None) -> Items:
        """What fills the placeholder spelt so, in the light of the settings."""
        self.rendered.update([origin.path] if origin else ())
        return self.slots.applied(_NAME.findall(spelling)[:1], parts) if self.slots.matter else parts

    def span_of(self, part: Lit, origin: Span, spelling: str, offset: int) -> Span:
        """Where the placeholder at `offset` of `part` is written."""
        if (key := (part, spelling)) not in self._located:
            source = self._located[key] = TemplateSource(Str((part,)), origin)
            tags = [match.span() for match in islice(re.finditer(re.escape(spelling), source.text), _MOST_LOCATED)]
            source.locate(tags, self._files, self._project)
        return self._located[key].span(offset)

    def with_relatives(self, files: Set[Path]) -> frozenset[Path]:
        """`files`, and the templates that shape their prompt and give it no text, as one of only includes does."""
        return frozenset(files).union(*(whole for texts, whole in self.families if texts and texts <= files))

    def parsed(
        self, template: Str, span: Span, parse: Callable[[str], tuple[Tree, Sequence[Tag]]]
    ) -> tuple[Tree, TemplateSource]:
        """Raises BrokenTemplateError, after noting where the fault is."""
        source = TemplateSource(template, span)
        self.rendered.add(source.origin.path)
        try:
            if len(source.text) > MAX_TEMPLATE_CHARACTERS:
                raise BrokenTemplateError(f"it is longer than {MAX_TEMPLATE_CHARACTERS:,} characters")
            tree, tags = parse(source.text)
        except BrokenTemplateError as error:
            source.locate([(error.offset, error.offset + 20)], self._files, self._project)
            where = source.span(error.offset)
            self.problems.setdefault(where.path, Step(Span(*where[:3]), str(error)))
            raise
        if source.others or (key := (source.key, tags)) not in self._located:
            source.locate(tags, self._files, self._project)
            return tree, source if source.others else self._located.setdefault(key, source)
        return tree, self._located[key]
