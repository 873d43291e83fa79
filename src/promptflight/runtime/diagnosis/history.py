"""What became of the messages that an earlier turn sent."""

from typing import NamedTuple

from promptflight.core.change import Cause, Change, ChangeKind, Position, Rate, Source
from promptflight.core.wording import counted
from promptflight.runtime.diagnosis.blocks import compare_blocks
from promptflight.runtime.diagnosis.lineage import Link
from promptflight.runtime.diagnosis.turn import SentBlocks

_KEPT_BY_AN_EDIT = 0.7  # A history that keeps less of its text has been compacted.


class Rewrite(NamedTuple):
    change: Change
    may_be_rare: bool
    """It looks like a compaction, or is weakly shown, so it counts only when it comes again soon."""


def rewrite_of(row: SentBlocks, link: Link, turns: int) -> Rewrite | None:
    """`turns` lie between the two. Over several, one large cut looks just like a small one on each."""
    old, kept = link.turn, link.kept
    if kept == old.count:
        return None
    is_last_turn = kept >= old.last_reply_end > 0
    if is_last_turn and (old.first_entry is None or old.first_entry < kept):
        return None  # Changing text belongs in the last turn, unless every entry that holds the history holds it too.
    old_end, end = link.matches[0][:2] if link.matches else (old.count, link.end)
    removed, inserted, block = old_end - kept, end - kept, row.start + kept
    if link.matches and not is_last_turn and (removed > inserted + 1 or (removed and not inserted and not kept)):
        cause = _of_history(f"the start of the history ({counted(removed, 'block')} dropped)", ChangeKind.DROPPED_HEAD)
        holds_its_length = turns == 1 and not inserted and removed <= len(row.keys) - link.end
        return Rewrite(Change(cause, Position(block)), not holds_its_length)
    texts = [block.text for block in row.prompt.blocks[block : row.start + end]]
    stretch = compare_blocks(old.keys[kept:old_end], old.texts[kept:old_end], row.keys[kept:end], texts, block)
    first = stretch.changes[0]
    if not kept and first.cause.proven and link.matched == old.count - 1:
        return Rewrite(first, False)  # The opening message serves as a system prompt.
    how = "removed" if not inserted else "inserted" if not removed else "rewritten"
    what = f"{first.cause.what} in an earlier message" if first.cause.proven else f"an earlier message ({how})"
    size = sum(len(block.text) for block in row.prompt.blocks[row.start : row.start + link.end])
    shrank = size < _KEPT_BY_AN_EDIT * sum(map(len, old.texts))
    change = Change(_of_history(what, ChangeKind.EDIT), first.position, first.length)
    return Rewrite(change, shrank or is_last_turn or not (link.matches or first.cause.proven))


def _of_history(what: str, kind: ChangeKind) -> Cause:
    return Cause(what, Rate.CALL, Source.HISTORY, kind)
