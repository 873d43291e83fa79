"""Lowers a prompt site once for each of its forms."""

import math
from collections.abc import Callable, Iterator

from promptflight.cache import cache_rules
from promptflight.core.holes import holes_in
from promptflight.core.span import Span
from promptflight.static.evaluator.prompt_sites import PromptSite
from promptflight.static.judging.conversations import Uncovered
from promptflight.static.judging.evidence import Evidence, Facts
from promptflight.static.judging.forms import Form
from promptflight.static.judging.lowering import Held, Lowering
from promptflight.static.rules import Rules
from promptflight.static.values.types import Items

MAX_VARIANTS = 4


def lowered(
    site: PromptSite, rules: Rules, uncovered: Callable[[Lowering], Uncovered | None] = lambda _: None
) -> Iterator[Form]:
    """`uncovered` gives that field of a lowering, from a first pass."""
    variant, variants, has_options, arms = 0, 1, False, dict[Items, Held]()
    while variant < min(variants, MAX_VARIANTS) + has_options:
        evidence, follows_options = Evidence(site, Facts(), rules), variant == min(variants, MAX_VARIANTS)
        start = Lowering(
            evidence, variant=0 if follows_options else variant, arms=arms, follows_options=follows_options
        )
        # The first pass finds the history and the user's turn, on which the rates in the second depend.
        start.lower(site.request)
        evidence.facts.turn = start.turn
        lowering = Lowering(
            evidence,
            min(site.token_limits, default=None),
            start.variant,
            cache_rules("").max_markers if start.has_optional_markers and not start.piles_up_markers else math.inf,
            arms,
            drops_lifetimes=start.has_optional_markers and start.markers > 1,
            follows_options=follows_options,
            only_if=start.only_if,
            uncovered=uncovered(start) if evidence.facts.histories else None,
        )
        request = lowering.lower(site.request)
        marks = frozenset(lowering.marks)
        steps = (step.span for hole in holes_in(request) if hole.cause for step in hole.cause.trail)
        files = frozenset(span.path for span in (site.span, *marks, *steps) if isinstance(span, Span))
        unread = (*lowering.unread, *filter(None, [site.unread]))
        yield Form(site.span, site.api, site.certainty, request, marks, unread, files, site.is_model_guessed)
        if not follows_options:
            variants, has_options = lowering.variants, has_options or lowering.has_options
        variant += 1
