"""Reads the sightings of all runs into prompts, and keeps each prompt once, in its fullest form."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from promptflight.apis import read_request
from promptflight.cache import cache_rules
from promptflight.core.errors import InputError
from promptflight.core.holes import holes_of, is_unknown
from promptflight.core.prompt import Api, Kind, Prompt, Section
from promptflight.core.span import Span
from promptflight.static.evaluator.sightings import Certainty, Sighting
from promptflight.static.judging.evidence import Evidence, Facts
from promptflight.static.judging.lowering import Held, Lowering
from promptflight.static.nomination.guide import Place
from promptflight.static.rules import Rules
from promptflight.static.values.types import Items

MAX_VARIANTS = 4


@dataclass(frozen=True, eq=False)
class Form:
    """One form of a prompt, as plain data."""

    span: Span
    api: Api | None
    certainty: Certainty
    request: dict[str, Any]
    marks: frozenset[Span | str]
    """Where its texts and its changing values are made, and whether it has a history."""
    unread: tuple[str, ...]
    files: frozenset[Path]
    """Those that it is made from."""
    entry: Place | None = None
    has_callers: bool = False
    guess_of: Span | None = None
    """Set if no code was seen to run the framework's object that is made there."""

    def prompt(self) -> Prompt | None:
        """None if it turns out to be no request of any API."""
        try:
            prompt = read_request(self.request, self.api)
        except InputError:
            return None
        prompt.span = self.span
        return prompt


def blind_spot(seen: Form, prompt: Prompt) -> str | None:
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


def lowered(
    sighting: Sighting, rules: Rules, is_unmarked: Callable[[Lowering], bool] = lambda _: False
) -> Iterator[Form]:
    """`is_unmarked` says, from a first pass, whether the history is known to grow without a cache marker."""
    variant, variants, has_options, arms = 0, 1, False, dict[Items, Held]()
    while variant < min(variants, MAX_VARIANTS) + has_options:
        evidence, follows_options = Evidence(sighting, Facts(), rules), variant == min(variants, MAX_VARIANTS)
        start = Lowering(
            evidence, variant=0 if follows_options else variant, arms=arms, follows_options=follows_options
        )
        # The first pass finds the history and the user's turn, on which the rates in the second depend.
        start.lower(sighting.request)
        evidence.facts.turn = start.turn
        lowering = Lowering(
            evidence,
            min(sighting.token_limits, default=None),
            start.variant,
            cache_rules("").max_markers if start.has_optional_markers and not start.piles_up_markers else math.inf,
            arms,
            drops_lifetimes=start.has_optional_markers and start.markers > 1,
            follows_options=follows_options,
            only_if=start.only_if,
            is_unmarked=bool(evidence.facts.histories) and is_unmarked(start),
        )
        request = lowering.lower(sighting.request)
        marks = frozenset(lowering.marks)
        files = frozenset([sighting.span.path, *(mark.path for mark in marks if isinstance(mark, Span))])
        unread = (*lowering.unread, *filter(None, [sighting.unread]))
        yield Form(sighting.span, sighting.api, sighting.certainty, request, marks, unread, files)
        if not follows_options:
            variants, has_options = lowering.variants, has_options or lowering.has_options
        variant += 1


def fullest(forms: Iterable[Form]) -> list[Form]:
    """Without the forms that are only a part of another, such as a message of a list or a list that is sent."""
    kept: list[Form] = []
    holding: defaultdict[Hashable, list[Form]] = defaultdict(list)
    at_site: defaultdict[Span, list[Form]] = defaultdict(list)
    for seen in sorted(
        forms,
        key=lambda seen: (seen.certainty, len(seen.marks), _length(seen), bool(seen.unread)),
        reverse=True,
    ):
        if seen.certainty is Certainty.SENT:
            is_part = any(_repeats(seen, other) for other in at_site[seen.span])
        else:
            spans = [mark for mark in seen.marks if isinstance(mark, Span)]
            is_part = not spans or any(
                seen.marks <= other.marks for other in min(map(holding.__getitem__, spans), key=len)
            )
        if not is_part:
            kept.append(seen)
            at_site[seen.span].append(seen)
            for mark in seen.marks:
                holding[mark].append(seen)
    return kept


def _repeats(seen: Form, other: Form) -> bool:
    """A call evaluated without its callers shows less than with them, but two callers may send two prompts."""
    if seen.entry != other.entry and seen.has_callers:
        return seen.marks - {"history"} <= other.marks
    return seen.marks == other.marks and seen.request == other.request


def _length(seen: Form) -> int:
    messages = seen.request.get("messages")
    return len(messages) if isinstance(messages, list) else 0
