"""Turns the differences from an earlier request into `Change`s, each with the rate that the evidence shows."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

from promptflight.cache import CacheRules, Style
from promptflight.core.change import Cause, Change, ChangeKind, Position, Rate, Source
from promptflight.core.span import Step
from promptflight.runtime.diagnosis import lineage, siblings
from promptflight.runtime.diagnosis.blocks import ALIKE, WORTH_CACHING, Comparison
from promptflight.runtime.diagnosis.heads import compare_system, setting_changes, tool_changes
from promptflight.runtime.diagnosis.history import rewrite_of
from promptflight.runtime.diagnosis.lineage import Link
from promptflight.runtime.diagnosis.memory import Memory
from promptflight.runtime.diagnosis.turn import Family, Head, Row, Turn
from promptflight.runtime.diagnosis.values import PERSON, ROLE

_SOON = 3  # Turns. What comes again within them is no rare event.
# An application's own few prompts all show up as it starts. The values of users and requests keep coming.
_MANY_VARIANTS, _START_UP_SECONDS = 5, 300
_COUNTLESS_VARIANTS = 8
_GROWTHS = 2
_GROWING = Cause("the end of a block that only grows", Rate.CALL, Source.REQUEST)
_QUESTION = Cause("the last user turn", Rate.CALL, Source.REQUEST)


@dataclass(slots=True)
class Diagnosis:
    turn: Turn
    """What to remember of the request, if it is sent."""
    family: Family
    earlier: Turn | None = None
    """The last turn of its conversation."""
    extends: bool = False
    """It holds all of that turn unchanged."""
    supersedes: bool = False
    """No later request should build on that turn."""
    changes: list[Change] = field(default_factory=list)
    new_shares: dict[int, float] = field(default_factory=dict)
    """For each block that an earlier request did not hold as it is, the share of it that is new."""
    compared: int = 0
    """The blocks ahead of this one were compared with an earlier request's, so nothing need be guessed of them."""
    twin: Head | None = None
    """An earlier head whose system text is a version of this one's."""
    follows_gap: bool = False
    """Requests that this guard did not see may have come just before it."""
    turns: int = 1
    """How many turns it is on from `earlier`."""


def diagnose(
    row: Row, memory: Memory, rules: CacheRules, model_id: str, at: float, *, is_named: bool, earlier: Turn | None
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
    diagnosis = Diagnosis(turn, family, compared=row.start if relative else 0, twin=twin, follows_gap=family.has_gaps)
    reply = row.last_reply()
    if reply:
        family.has_follow_ups |= family.last_reply not in (None, row.keys[reply[-1]])
        family.last_reply = row.keys[reply[-1]]
    if link:
        _continue(diagnosis, row, link, rules)
    elif sibling:
        _vary_head(diagnosis, row, sibling, rules, at)
    elif known and row.keys and not row.prompt.withheld and not (reply and family.has_follow_ups):
        _vary_opening(diagnosis, row, siblings.find_by_opening(row, memory, opening_anchors), rules, at)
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


def _continue(diagnosis: Diagnosis, row: Row, link: Link, rules: CacheRules) -> None:
    earlier, turn = link.turn, diagnosis.turn
    is_retry = earlier.key == turn.key
    family, turns = diagnosis.family, _turns_between(row, link, diagnosis.family)
    turn.number, turn.last_changed = earlier.number + (0 if is_retry else turns), earlier.last_changed
    diagnosis.follows_gap = family.has_gaps if is_retry or (link.is_weak and not row.last_reply()) else turns > 1
    diagnosis.turns, family.has_gaps = turns, family.has_gaps or turns > 1
    diagnosis.earlier, diagnosis.compared = earlier, row.start + link.end
    diagnosis.extends = earlier.head.key == row.head.key and link.kept == earlier.count
    diagnosis.supersedes = not is_retry and not link.is_weak
    if diagnosis.extends:
        diagnosis.family.is_continued |= not is_retry
        return
    changes, system = _head_changes(diagnosis, earlier.head, row)
    diagnosis.twin = diagnosis.twin or (earlier.head if system.is_alike else None)
    if link.is_weak:
        is_intact = link.kept == earlier.count
        changes = [
            change for change in changes if change.cause.proven or (is_intact and not _partitions(change, rules))
        ]
    repeats = {kind: _count_repeat(diagnosis, kind, turns) for kind in {change.cause.kind for change in changes}}
    if system.likeness < ALIKE and not system.changes[0].cause.proven and repeats.get(ChangeKind.VALUE, 0) < 2:
        diagnosis.supersedes = False
        return  # Another prompt takes over the conversation, unless one does on every turn.
    diagnosis.changes = [_proven(change) if repeats[change.cause.kind] else change for change in changes]
    if rewrite := rewrite_of(row, link, turns):
        had = set(earlier.keys)
        diagnosis.new_shares |= {row.start + index: 1 for index in range(link.end) if row.keys[index] not in had}
        # One count for both kinds: a history that is rewritten often is the fault, in whatever way.
        if _count_repeat(diagnosis, ChangeKind.EDIT, turns) or not (rewrite.may_be_rare or link.is_weak):
            if rewrite.change.cause.kind is ChangeKind.DROPPED_HEAD:
                family.recurring.add(ChangeKind.EDIT)
            diagnosis.changes.append(rewrite.change)
        elif rewrite.may_be_rare:  # A compaction may put its summary in the system text.
            diagnosis.changes = [
                change
                for change in diagnosis.changes
                if change.cause.proven or change.cause.kind is not ChangeKind.VALUE
            ]


def _head_changes(diagnosis: Diagnosis, old: Head, row: Row) -> tuple[list[Change], Comparison]:
    system = compare_system(old, row.head, row.system_start)
    had = set(old.tools)
    diagnosis.new_shares |= system.new_shares
    diagnosis.new_shares |= {
        block: 1 for block, key in zip(row.tool_blocks, row.head.tools, strict=True) if key not in had
    }
    changes = [*setting_changes(old, row.head), *tool_changes(old, row), *system.changes]
    return [change for change in changes if change.position.block < len(row.prompt.blocks)], system


def _turns_between(row: Row, link: Link, family: Family) -> int:
    """1 for the next turn. Each reply that is new to us was the answer to a request."""
    if link.is_by_name:
        return _SOON + 1 if family.has_gaps else 1
    return 1 if row.prompt.withheld else max(1, row.replies_from(link.end))


def _count_repeat(diagnosis: Diagnosis, kind: ChangeKind, turns: int) -> int:
    """Note a change within the last `turns`, and say how many are sure to have come in close succession before it.

    Only the dates that spread the changes the widest count, so a gap never makes rare ones look frequent.
    """
    turn, family = diagnosis.turn, diagnosis.family
    first, repeats = turn.last_changed.get(kind, (0, 0))
    if repeats and turn.number - first <= _SOON * repeats:
        family.recurring.add(kind)
    else:
        first, repeats = turn.number - turns + 1, 0
    turn.last_changed = {**turn.last_changed, kind: (first, repeats + 1)}
    return max(repeats, turns > 1 and kind in family.recurring)


def _proven(change: Change) -> Change:
    return replace(change, cause=replace(change.cause, proven=True))


def _vary_head(diagnosis: Diagnosis, row: Row, sibling: Turn, rules: CacheRules, at: float) -> None:
    changes, system = _head_changes(diagnosis, sibling.head, row)
    is_growing = _keeps_growing(diagnosis, sibling, system)
    same_question = (
        bool(row.keys) and sibling.keys == row.keys and not sibling.is_unanswered and sibling.test == row.test
    )
    if same_question:
        diagnosis.compared = len(row.prompt.blocks)
    for kind in dict.fromkeys(change.cause.kind for change in changes):
        group = [change for change in changes if change.cause.kind is kind and not _partitions(change, rules)]
        # Many users open with the same words, so only a shared reply shows that other text is not another user's.
        is_plain = same_question and (kind is not ChangeKind.VALUE or bool(row.last_reply()))
        is_plain |= is_growing and kind is ChangeKind.VALUE
        if group and (is_plain or _will_vary(group[0].cause, diagnosis, row, system, kind, at)):
            diagnosis.changes += _across_conversations(group, diagnosis.family)
    keys = [change for change in changes if _partitions(change, rules)]
    if keys and not diagnosis.family.has_conversations and _keeps_varying(diagnosis.family, "partition", at):
        diagnosis.changes += keys


def _vary_opening(
    diagnosis: Diagnosis, row: Row, sibling: tuple[Turn, Comparison] | None, rules: CacheRules, at: float
) -> None:
    """The head is known, and the messages continue nothing."""
    blocks, family, messages = row.prompt.blocks, diagnosis.family, sibling[1] if sibling else None
    changes = [change for change in messages.changes if change.position.block < len(blocks)] if messages else []
    if messages:
        diagnosis.compared = len(blocks)
        diagnosis.new_shares |= messages.new_shares
    if sibling and changes and _keeps_growing(diagnosis, *sibling) and rules.style is not Style.STEPS:
        diagnosis.changes.append(replace(changes[0], cause=_GROWING))
        for block in blocks[row.start : changes[0].position.block + 1]:
            block.rate = Rate.CONSTANT
        return
    if messages and changes and messages.shared - messages.prefix >= WORTH_CACHING:
        if _will_vary(changes[0].cause, diagnosis, row, messages, "opening", at):
            diagnosis.changes += _across_conversations(changes, family)
    elif not family.has_conversations and _keeps_varying(family, "question", at):
        # Nobody ever follows up, so an entry that holds the question is written in vain.
        diagnosis.changes.append(Change(_QUESTION, changes[0].position if changes else Position(len(blocks) - 1)))
    if messages and diagnosis.changes:
        for index in range(row.start, len(blocks)):
            is_new = messages.new_shares.get(index, 0) > 1 - ALIKE
            blocks[index].rate = Rate.CALL if is_new else Rate.CONSTANT


def _partitions(change: Change, rules: CacheRules) -> bool:
    rule = rules.setting(change.setting) if change.setting else None
    return rule is not None and rule.partitions


def _keeps_growing(diagnosis: Diagnosis, sibling: Turn, comparison: Comparison) -> bool:
    diagnosis.turn.growths = sibling.growths + 1 if comparison.has_grown else 0
    return diagnosis.turn.growths >= _GROWTHS


def _will_vary(cause: Cause, diagnosis: Diagnosis, row: Row, shared: Comparison, what: Hashable, at: float) -> bool:
    """Whether a difference between two conversations comes from more than an application's own few prompts."""
    family, is_value = diagnosis.family, cause.kind is ChangeKind.VALUE
    if cause.proven or cause.what == PERSON.what:
        return True
    # Retrieved documents overlap now here and now there. Only text that they all share could be put first.
    witness = family.witnesses.get(what)
    if is_value and (witness is None or not any(witness in block.text for block in row.prompt.blocks)):
        family.witnesses[what] = shared.witness
        family.variants.pop(what, None)
    if _keeps_varying(family, what, at):
        return True
    return is_value and cause.what != ROLE.what and family.variants[what][0] >= _COUNTLESS_VARIANTS


def _keeps_varying(family: Family, what: Hashable, at: float) -> bool:
    count, since = family.variants.get(what, (1, at))
    family.variants[what] = (count + 1, since)
    return count + 1 >= _MANY_VARIANTS and at - since >= _START_UP_SECONDS


def _across_conversations(changes: Iterable[Change], family: Family) -> list[Change]:
    """A value that a conversation was seen to keep changes only from one conversation to the next."""
    most = Rate.CONVERSATION if family.is_continued else Rate.CALL
    return [replace(change, cause=replace(change.cause, rate=min(change.cause.rate, most))) for change in changes]


def _placed(change: Change, row: Row) -> Change:
    span = row.prompt.span
    return replace(change, cause=replace(change.cause, trail=(Step(span, "is sent here"),))) if span else change
