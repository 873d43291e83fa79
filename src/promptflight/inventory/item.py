"""The figures of one prompt."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from promptflight.cache import Layout
from promptflight.cache.steady import SteadyTraffic
from promptflight.checks.sizes import Nearness, standing, upper_end
from promptflight.checks.subject import Subject
from promptflight.config.patterns import SEPARATOR
from promptflight.core.holes import Hole, Text, holes_of
from promptflight.core.prompt import Block, Kind, Section
from promptflight.core.span import Span
from promptflight.core.usage import Usage
from promptflight.pricing import price, service_of
from promptflight.tokens.estimator import FRAMING, SETTINGS_PROMPT, TOOL_PROMPT

_ATTACHMENTS = (Kind.IMAGE, Kind.DOCUMENT, Kind.AUDIO, Kind.VIDEO)


class Limit(NamedTuple):
    kind: str
    """`tier` or `window`."""
    tokens: int
    headroom: int
    standing: Nearness


@dataclass(frozen=True, eq=False)
class Item:
    """Token figures are of the known part: what fills a slot comes on top."""

    name: str
    span: Span
    subject: Subject
    blind_spot: str | None
    other_forms: tuple[Subject, ...] = ()
    """The smaller prompts that other branches send under the same name."""

    @property
    def layout(self) -> Layout:
        return self.subject.layout

    @cached_property
    def traffic(self) -> SteadyTraffic:
        return SteadyTraffic(self.layout, self.subject.changes)

    @property
    def call(self) -> str:
        """The name of the call that sends it, which may send others too."""
        path, separator, name = self.name.rpartition(SEPARATOR)
        return path + separator + name.partition("@")[0] if separator else self.name

    @property
    def model(self) -> str | None:
        return self.subject.model.name

    @property
    def tokens(self) -> int:
        return self.subject.estimate.tokens

    @property
    def tools(self) -> int:
        return self._tokens_in({block.path for block in self.layout.blocks if block.section is Section.TOOLS})

    @property
    def framing(self) -> int:
        return self._tokens_in({FRAMING, TOOL_PROMPT, SETTINGS_PROMPT})

    @property
    def attachments(self) -> int:
        """A document that is given as text counts as text."""
        blocks = self.layout.blocks
        return self._tokens_in({block.path for block in blocks if block.kind in _ATTACHMENTS and not block.text})

    @property
    def fixed_text(self) -> int:
        return self.tokens - self.tools - self.attachments - self.framing

    @cached_property
    def texts(self) -> list[Span]:
        """The runs of lines in which its fixed text is written, by file and line."""
        blocks = (block for block in self._blocks if block.section is not Section.TOOLS)
        runs: list[Span] = []
        for path, line, end in sorted({lines for block in blocks for lines in _written_lines(block.text)}):
            if runs and runs[-1].path == path and line <= (last := runs[-1].end_line or 0) + 1:
                runs[-1] = runs[-1]._replace(end_line=max(last, end))
            else:
                runs.append(Span(path, line, end_line=end))
        return runs

    @cached_property
    def slots(self) -> list[Hole]:
        return [hole for block in self._blocks for _, hole in holes_of(block.text) if hole.high]

    @property
    def slot_tokens(self) -> float:
        """The most that they hold, which is infinite unless the code bounds each."""
        return sum(hole.high for hole in self.slots)

    @property
    def uncached_cost(self) -> Decimal | None:
        """Of the input of 1,000 calls."""
        return self._price(Usage(self.tokens))

    @cached_property
    def cost(self) -> Decimal | None:
        """Of the input of 1,000 calls with a warm cache, or with none if its use is unknown."""
        return self._price(self.traffic.use.usage) if self.traffic.use else self.uncached_cost

    @property
    def monthly_cost(self) -> Decimal | None:
        return self.subject.config.budget.monthly(self.cost)

    @cached_property
    def limits(self) -> list[Limit]:
        """The price thresholds, lowest first, then the window."""
        model = self.subject.model
        limits = [("tier", tier.above) for tier in model.tiers_in(self._service)]
        limits += [("window", model.input_limit)] if model.input_limit else []
        return [Limit(kind, at, at - upper_end(self.subject), standing(self.subject, at)) for kind, at in limits]

    @property
    def next_limit(self) -> Limit | None:
        threshold = self.subject.model.next_threshold(self.subject.estimate.low, self._service)
        return next((limit for limit in self.limits if threshold in (None, limit.tokens)), None)

    @property
    def _blocks(self) -> list[Block]:
        return self.layout.blocks + self.layout.prompt.trailer

    @property
    def _service(self) -> str:
        return service_of(self.subject.prompt.settings)

    def _tokens_in(self, parts: set[str]) -> int:
        return sum(self.subject.estimate.parts.get(part, 0) for part in parts)

    def _price(self, usage: Usage) -> Decimal | None:
        cost = price(usage, self.subject.model, self._service)
        return cost.total * 1000 if cost else None


def _written_lines(text: str) -> Iterator[tuple[Path, int, int]]:
    origins = text.origins if isinstance(text, Text) else ()
    ends = [offset for offset, _ in origins[1:]] + [len(text)]
    for (start, span), end in zip(origins, ends, strict=False):
        if piece := text[start:end].rstrip():
            yield span.path, span.line, span.end_line or span.line + piece.count("\n")
