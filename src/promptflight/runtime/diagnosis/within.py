"""How a request differs from the earlier turn of its own conversation."""

from dataclasses import replace

from promptflight.cache import CacheRules
from promptflight.core.change import Change, ChangeKind
from promptflight.runtime.diagnosis.blocks import ALIKE
from promptflight.runtime.diagnosis.history import rewrite_of
from promptflight.runtime.diagnosis.lineage import Link
from promptflight.runtime.diagnosis.result import Diagnosis, head_changes, partitions
from promptflight.runtime.diagnosis.turn import Family, SentBlocks

_SOON = 3  # Turns. What comes again within them is no rare event.


def continue_conversation(diagnosis: Diagnosis, row: SentBlocks, link: Link, rules: CacheRules) -> None:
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
    changes, system = head_changes(diagnosis, earlier.head, row)
    diagnosis.twin = diagnosis.twin or (earlier.head if system.is_alike else None)
    if link.is_weak:
        is_intact = link.kept == earlier.count
        changes = [change for change in changes if change.cause.proven or (is_intact and not partitions(change, rules))]
    repeats = {kind: _count_repeat(diagnosis, link, kind) for kind in {change.cause.kind for change in changes}}
    if system.likeness < ALIKE and not system.changes[0].cause.proven and repeats.get(ChangeKind.VALUE, 0) < 2:
        diagnosis.supersedes = False
        return  # Another prompt takes over the conversation, unless one does on every turn.
    diagnosis.changes = [_proven(change) if repeats[change.cause.kind] else change for change in changes]
    if rewrite := rewrite_of(row, link, turns):
        had = set(earlier.keys)
        diagnosis.new_shares |= {row.start + index: 1 for index in range(link.end) if row.keys[index] not in had}
        # One count for both kinds: a history that is rewritten often is the fault, in whatever way.
        if _count_repeat(diagnosis, link, ChangeKind.EDIT) or not (rewrite.may_be_rare or link.is_weak):
            if rewrite.change.cause.kind is ChangeKind.DROPPED_HEAD:
                family.recurring.add(ChangeKind.EDIT)
            diagnosis.changes.append(rewrite.change)
        elif rewrite.may_be_rare:  # A compaction may put its summary in the system text.
            diagnosis.changes = [
                change
                for change in diagnosis.changes
                if change.cause.proven or change.cause.kind is not ChangeKind.VALUE
            ]


def _turns_between(row: SentBlocks, link: Link, family: Family) -> int:
    """1 for the next turn. Each reply that is new to us was the answer to a request."""
    if link.is_by_name:
        return _SOON + 1 if family.has_gaps or family.is_continued else 1
    return 1 if row.prompt.withheld else max(1, row.replies_from(link.end))


def _count_repeat(diagnosis: Diagnosis, link: Link, kind: ChangeKind) -> int:
    """Note a change since the linked turn, and say how many are sure to have come in close succession before it.

    Only the dates that spread the changes the widest count, so a gap never makes rare ones look frequent.
    """
    turn, family, turns = diagnosis.turn, diagnosis.family, diagnosis.turns
    run = (kind, link.is_by_name)  # By a name alone the distance is a guess, so it proves nothing of other turns.
    first, repeats = turn.last_changed.get(run, (0, 0))
    if not repeats or turn.number - first > _SOON * repeats:
        first, repeats = turn.number - turns + 1, 0
    elif not link.is_by_name:
        family.recurring.add(kind)
    turn.last_changed = {**turn.last_changed, run: (first, repeats + 1)}
    return max(repeats, turns > 1 and kind in family.recurring)


def _proven(change: Change) -> Change:
    return replace(change, cause=replace(change.cause, proven=True))
