"""How a request differs from one of another conversation, and whether that will keep happening."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from promptflight.cache import CacheRules, Style
from promptflight.core.change import Cause, Change, ChangeKind, Position, Rate, Source
from promptflight.runtime.diagnosis.blocks import ALIKE, WORTH_CACHING, BlockDiff
from promptflight.runtime.diagnosis.result import Diagnosis, head_changes, partitions
from promptflight.runtime.diagnosis.turn import Family, SentBlocks, Turn
from promptflight.runtime.diagnosis.values import PERSON, ROLE

# An application's own few prompts all show up as it starts. The values of users and requests keep coming.
_MANY_VARIANTS, _START_UP_SECONDS = 5, 300
_COUNTLESS_VARIANTS = 8
_GROWTHS = 2
_GROWING = Cause("the end of a block that only grows", Rate.CALL, Source.REQUEST)
_QUESTION = Cause("the last user turn", Rate.CALL, Source.REQUEST)


def vary_head(diagnosis: Diagnosis, row: SentBlocks, sibling: Turn, rules: CacheRules, at: float) -> None:
    changes, system = head_changes(diagnosis, sibling.head, row)
    is_growing = _keeps_growing(diagnosis, sibling, system)
    same_question = (
        bool(row.keys) and sibling.keys == row.keys and not sibling.is_unanswered and sibling.test == row.test
    )
    if same_question:
        diagnosis.compared = len(row.prompt.blocks)
    for kind in dict.fromkeys(change.cause.kind for change in changes):
        group = [change for change in changes if change.cause.kind is kind and not partitions(change, rules)]
        # Many users open with the same words, so only a shared reply shows that other text is not another user's.
        is_plain = same_question and (kind is not ChangeKind.VALUE or bool(row.last_reply()))
        is_plain |= is_growing and kind is ChangeKind.VALUE
        if group and (is_plain or _will_vary(group[0].cause, diagnosis, row, system, kind, at)):
            diagnosis.changes += _across_conversations(group, diagnosis.family)
    keys = [change for change in changes if partitions(change, rules)]
    if keys and not diagnosis.family.has_conversations and _keeps_varying(diagnosis.family, "partition", at):
        diagnosis.changes += keys


def vary_opening(
    diagnosis: Diagnosis, row: SentBlocks, sibling: tuple[Turn, BlockDiff] | None, rules: CacheRules, at: float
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


def _keeps_growing(diagnosis: Diagnosis, sibling: Turn, comparison: BlockDiff) -> bool:
    diagnosis.turn.growths = sibling.growths + 1 if comparison.has_grown else 0
    return diagnosis.turn.growths >= _GROWTHS


def _will_vary(
    cause: Cause, diagnosis: Diagnosis, row: SentBlocks, shared: BlockDiff, what: Hashable, at: float
) -> bool:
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
