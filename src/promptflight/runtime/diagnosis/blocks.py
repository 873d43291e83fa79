"""Compares two runs of blocks that should have been the same."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from promptflight.core.change import Cause, Change, ChangeKind, Position, Rate
from promptflight.runtime.diagnosis.texts import compare
from promptflight.runtime.diagnosis.values import ROLE, cause_of, is_role

ALIKE = 0.5
WORTH_CACHING = 2000
"""Characters: about the lowest minimum of any provider."""
_MOST_COMPARED, _WITNESS = 8, 64
REORDERED = Cause("the order of the same pieces of text", Rate.CALL, kind=ChangeKind.ORDER)
OTHER_TEXT = Cause("a piece of text", Rate.CALL, proven=False)


@dataclass(slots=True)
class BlockDiff:
    changes: list[Change] = field(default_factory=list)
    """In order. A cause is `proven` if its looks alone show that it will change again."""
    new_shares: dict[int, float] = field(default_factory=dict)
    """For each block that differs, the share of it that is new."""
    prefix: int = 0
    """Characters ahead of the first difference."""
    shared: int = 0
    """Characters that both hold, wherever they stand."""
    likeness: float = 1.0
    witness: str = ""
    """A piece from the middle of the longest stretch that both hold behind the first difference."""
    has_grown: bool = False
    """The first block that differs holds all that it held, with more at or near its end."""

    @property
    def is_alike(self) -> bool:
        """Whether they are two versions of one text, or at least share enough to cache."""
        return self.likeness >= ALIKE or self.shared >= 2 * WORTH_CACHING


def compare_blocks(
    old_keys: Sequence[int], old_texts: Sequence[str], keys: Sequence[int], texts: Sequence[str], first: int = 0
) -> BlockDiff:
    """`first` is the index of the new run's first block in its prompt."""
    start = next((i for i, (a, b) in enumerate(zip(old_keys, keys, strict=False)) if a != b), None)
    start = min(len(old_keys), len(keys)) if start is None else start
    result = BlockDiff(prefix=sum(map(len, texts[:start])), shared=sum(map(len, texts)))
    if start == len(old_keys) == len(keys):
        return result
    had, has = set(old_keys), set(keys)
    gone = [text for key, text in zip(old_keys, old_texts, strict=True) if key not in has][:_MOST_COMPARED]
    if start == len(keys) or keys[start] in had:
        cause = REORDERED if sorted(old_keys) == sorted(keys) else OTHER_TEXT
        result.changes.append(Change(cause, Position(first + start)))
    for index in range(start, len(keys)):
        if keys[index] not in had:
            old = gone.pop(0) if gone else ""
            _compare_block(result, old, texts[index], first + index)
    result.witness = _witness(texts, result.changes, first)
    result.likeness = result.shared / max(1, sum(map(len, texts)), sum(map(len, old_texts)))
    return result


def _witness(texts: Sequence[str], changes: Sequence[Change], first: int) -> str:
    stretches = []
    for index in range(changes[0].position.block - first, len(texts)) if changes else ():
        own = [change for change in changes if change.position.block == first + index]
        starts = [change.position.offset + change.length for change in own] or [0]
        stops = [*(change.position.offset for change in own[1:]), len(texts[index])]
        stretches += [(stop - start, index, (start + stop) // 2) for start, stop in zip(starts, stops, strict=True)]
    _, index, middle = max(stretches, default=(0, 0, 0))
    return texts[index][middle : middle + _WITNESS] if stretches else ""


def _compare_block(result: BlockDiff, old: str, new: str, block: int) -> None:
    difference = compare(old, new)
    if not result.changes:
        result.prefix += difference.offset
        tail = old[difference.offset :]
        result.has_grown = (
            len(tail) < min(difference.offset, WORTH_CACHING) and len(new) > len(old) and new.endswith(tail)
        )
    result.shared -= len(new) - difference.shared
    result.new_shares[block] = 1 - difference.shared / len(new) if new else 1
    (_, end), *later = difference.spans
    named = (REORDERED, end) if difference.is_reordered else cause_of(old, new, difference.offset)
    cause, end = named or (ROLE if is_role(new, difference.offset) else OTHER_TEXT, end)
    result.changes.append(Change(cause, Position(block, difference.offset), max(0, end - difference.offset)))
    result.changes += (Change(OTHER_TEXT, Position(block, at), stop - at) for at, stop in later[:_MOST_COMPARED])
