"""Turns the differences from an earlier request into `Change`s, each with the rate that the evidence shows."""

from dataclasses import replace

from promptflight.cache import CacheRules
from promptflight.core.change import Change, Rate
from promptflight.core.span import Step
from promptflight.runtime.diagnosis import lineage, siblings
from promptflight.runtime.diagnosis.between import vary_head, vary_opening
from promptflight.runtime.diagnosis.lineage import Link
from promptflight.runtime.diagnosis.memory import Memory
from promptflight.runtime.diagnosis.result import Diagnosis
from promptflight.runtime.diagnosis.turn import SentBlocks, Turn
from promptflight.runtime.diagnosis.within import continue_conversation


def diagnose(
    row: SentBlocks,
    memory: Memory,
    rules: CacheRules,
    model_id: str,
    at: float,
    *,
    is_named: bool,
    earlier: Turn | None,
) -> Diagnosis:
    """`earlier` is the turn that the provider continues, for a request that does not hold its history."""
    turn, known = row.turn(rules), memory.head(row.head.key)
    link = Link(earlier, 0, earlier.count) if earlier else lineage.find_earlier(row, memory, is_named=is_named)
    head_anchors = [] if known else siblings.head_anchors(row)
    opening_anchors = [] if link else siblings.opening_anchors(row)
    sibling = None if link or known else siblings.find_by_head(row, memory, head_anchors)
    relative = known or ((link.turn.head if link else None) or (sibling.head if sibling else None))
    turn.head.family = family = (relative and relative.family) or memory.new_family(model_id)
    turn.anchors = (*lineage.anchors(row, turn, is_named=is_named), *head_anchors, *opening_anchors)
    twin = known or (sibling.head if sibling else None)
    # The time between two tests says nothing of the time between two users.
    at, follows_gap = 0 if row.test else at, family.has_gaps or bool(row.test)
    diagnosis = Diagnosis(turn, family, compared=row.start if relative else 0, twin=twin, follows_gap=follows_gap)
    reply = row.last_reply()
    if reply:
        family.has_follow_ups |= family.last_reply not in (None, row.keys[reply[-1]])
        family.last_reply = row.keys[reply[-1]]
    if link:
        continue_conversation(diagnosis, row, link, rules)
    elif sibling:
        vary_head(diagnosis, row, sibling, rules, at)
    elif known and row.keys and not row.prompt.withheld and not (reply and family.has_follow_ups):
        vary_opening(diagnosis, row, siblings.find_by_opening(row, memory, opening_anchors), rules, at)
    if memory.was_refused_with_other_messages(turn):
        # What looked sure to change has stayed the same. To insist would lock a fixed prompt out for good.
        diagnosis.changes = [change for change in diagnosis.changes if change.position.block >= row.start]
        diagnosis.compared = max(diagnosis.compared, row.start)
    is_broken = any(change.cause.rate is Rate.CALL for change in diagnosis.changes)
    # All that stands ahead of the last reply was sent to get it, also where another guard saw that.
    first_new = max(diagnosis.compared, row.start + reply.start) if is_broken and reply else diagnosis.compared
    diagnosis.new_shares |= dict.fromkeys(range(first_new, len(row.prompt.blocks)), 1)
    diagnosis.changes = [_placed(change, row) for change in diagnosis.changes]
    return diagnosis


def _placed(change: Change, row: SentBlocks) -> Change:
    span = row.prompt.span
    return replace(change, cause=replace(change.cause, trail=(Step(span, "is sent here"),))) if span else change
