"""Reads the sightings of all runs into prompts, and keeps each prompt once, in its fullest form."""

import ast
import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from promptflight.apis import read_request
from promptflight.cache import cache_rules
from promptflight.core.errors import InputError
from promptflight.core.holes import holes_of, is_unknown
from promptflight.core.prompt import Kind, Prompt, Section
from promptflight.core.span import Span
from promptflight.static.evaluator.sightings import Certainty, Sighting
from promptflight.static.judging.evidence import Evidence, Facts
from promptflight.static.judging.lowering import Held, Lowering
from promptflight.static.rules import Rules
from promptflight.static.values.types import Items

MAX_VARIANTS = 4


@dataclass(frozen=True, eq=False)
class Seen:
    """One form of a prompt."""

    sighting: Sighting
    request: dict[str, Any]
    marks: frozenset[Hashable]
    unread: tuple[str, ...]
    has_callers: bool

    @property
    def files(self) -> set[Path]:
        return {self.sighting.span.path, *(mark.path for mark in self.marks if isinstance(mark, Span))}

    def prompt(self) -> Prompt | None:
        """None if it turns out to be no request of any API."""
        try:
            prompt = read_request(self.request, self.sighting.api)
        except InputError:
            return None
        prompt.span = self.sighting.span
        return prompt


def blind_spot(seen: Seen, prompt: Prompt) -> str | None:
    """Why the fixed part of a prompt is not all known, if it is not."""
    if seen.unread:
        return seen.unread[0]
    unknown = [
        block
        for block in prompt.blocks
        if is_unknown(block.text) and any(hole.high and not hole.cause for _, hole in holes_of(block.text))
    ]
    if any(block.section is Section.SYSTEM for block in unknown):
        return "its system prompt comes from code that is out of sight"
    if all(block.kind is Kind.UNSEEN for block in prompt.blocks if block.section is not Section.TOOLS):
        return "its messages come from code that is out of sight"
    return None


def lowered(sighting: Sighting, rules: Rules, called: Set[ast.AST]) -> Iterator[Seen]:
    variant, variants, arms = 0, 1, dict[Items, Held]()
    while variant < min(variants, MAX_VARIANTS):
        evidence = Evidence(sighting, Facts(), rules, called)
        # The first pass finds the history and the user's turn, on which the rates in the second depend.
        survey = Lowering(evidence, variant=variant, arms=arms)
        survey.lower(sighting.request)
        evidence.facts.turn = survey.turn
        lowering = Lowering(
            evidence,
            min(sighting.token_limits, default=None),
            variant,
            cache_rules("").max_markers if survey.has_optional_markers and not survey.piles_up_markers else math.inf,
            arms,
            drops_lifetimes=survey.has_optional_markers and survey.markers > 1,
        )
        request = lowering.lower(sighting.request)
        yield Seen(sighting, request, frozenset(lowering.marks), tuple(lowering.unread), sighting.entry in called)
        variant, variants = variant + 1, lowering.variants


def fullest(forms: Iterable[Seen]) -> list[Seen]:
    """Without the forms that are only a part of another, such as a message of a list or a list that is sent."""
    kept: list[Seen] = []
    holding: defaultdict[Hashable, list[Seen]] = defaultdict(list)
    at_site: defaultdict[Span, list[Seen]] = defaultdict(list)
    for seen in sorted(
        forms,
        key=lambda seen: (seen.sighting.certainty, len(seen.marks), _length(seen), bool(seen.unread)),
        reverse=True,
    ):
        if seen.sighting.certainty is Certainty.SENT:
            is_part = any(_repeats(seen, other) for other in at_site[seen.sighting.span])
        else:
            spans = [mark for mark in seen.marks if isinstance(mark, Span)]
            is_part = not spans or any(
                seen.marks <= other.marks for other in min(map(holding.__getitem__, spans), key=len)
            )
        if not is_part:
            kept.append(seen)
            at_site[seen.sighting.span].append(seen)
            for mark in seen.marks:
                holding[mark].append(seen)
    return kept


def _repeats(seen: Seen, other: Seen) -> bool:
    """A call evaluated without its callers shows less than with them, but two callers may send two prompts."""
    if seen.sighting.entry is not other.sighting.entry and seen.has_callers:
        return seen.marks - {"history"} <= other.marks
    return seen.marks == other.marks and seen.request == other.request


def _length(seen: Seen) -> int:
    messages = seen.request.get("messages")
    return len(messages) if isinstance(messages, list) else 0
