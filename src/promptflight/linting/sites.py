"""Tells a finding what a fix needs to know of its request."""

from dataclasses import replace
from itertools import takewhile

from promptflight.cache.layout import is_history, is_unseen
from promptflight.cache.rules import rules_for
from promptflight.checks.subject import Subject
from promptflight.core.change import Rate, Source
from promptflight.core.finding import Finding
from promptflight.core.holes import holes_of
from promptflight.core.prompt import Block, Kind, Section
from promptflight.core.site import Site


def with_site(finding: Finding, subject: Subject) -> Finding:
    prompt, blocks = subject.prompt, subject.prompt.blocks
    if prompt.span is None or not blocks:
        return finding
    rules = rules_for(prompt, subject.model.cache_id)
    here = [change for change in subject.changes if change.span == finding.span and change.setting is None]
    # Several values may enter at one call of `join` or `format`.
    change = next((change for change in here if change.cause.what in finding.title), None)
    fixed = list(takewhile(_is_fixed, blocks[:-1] if blocks[-1].role == "user" else blocks))
    turns = [block for block in blocks if block.section is Section.MESSAGES]
    has_history = not turns or any(is_history(block) or is_unseen(block) for block in turns)
    trailing = [hole.cause for block in prompt.trailer for _, hole in holes_of(block.text)]
    changing = {cause for cause in trailing if cause is None or cause.rate > Rate.HOURLY}
    in_trailer = next(iter(changing), None) if finding.rule == "uncached-instructions" else None
    site = Site(
        prompt.api,
        prompt.span,
        rules.style.value if rules.sources else "",
        change.cause if change else in_trailer,
        is_in_system=change is not None and blocks[change.position.block].section is Section.SYSTEM,
        has_history=has_history,
        is_automatic=prompt.automatic is not None,
        marked_in_system=tuple(block.path for block in blocks if block.marker and block.section is Section.SYSTEM),
        marked_in_turns=tuple(block.path for block in turns if block.marker),
        last_fixed=next((block.path for block in reversed(fixed) if block.kind in (Kind.TEXT, Kind.TOOL)), None),
        trailer=next(iter(rules.trailer.get(prompt.api, ())), None),
        is_in_trailer=in_trailer is not None,
        can_open_with_trailer=len(changing) < 2 and None not in changing and not prompt.withheld,
        needs_turns_as_sent=has_history and prompt.api in rules.edited_prefix,
        ends_in_a_fresh_value=any(
            hole.cause and hole.cause.source in (Source.CLOCK, Source.RANDOM) for _, hole in holes_of(blocks[-1].text)
        ),
    )
    return replace(finding, site=site)


def _is_fixed(block: Block) -> bool:
    is_steady = all(hole.cause and hole.cause.rate <= Rate.HOURLY for _, hole in holes_of(block.text))
    return (
        is_steady and block.rate <= Rate.HOURLY and block.kind in (Kind.TEXT, Kind.TOOL, Kind.BUILTIN_TOOL, Kind.SCHEMA)
    )
