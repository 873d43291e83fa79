"""Finds a request of another conversation that was built from the same prompt."""

from promptflight.runtime.diagnosis.blocks import WORTH_CACHING, BlockDiff, compare_blocks
from promptflight.runtime.diagnosis.heads import likeness
from promptflight.runtime.diagnosis.memory import Memory
from promptflight.runtime.diagnosis.texts import sketch
from promptflight.runtime.diagnosis.turn import SentBlocks, Turn

_CANDIDATES = 4


def head_anchors(row: SentBlocks) -> list[int]:
    head = row.head
    marks = [hash(tuple(head.system)), *sketch(max(head.system_texts, key=len))] if head.system else []
    if head.tools:
        marks.append(hash(frozenset(head.tool_names)))
    return [hash((row.model, mark)) for mark in (*marks, row.prompt.span)]


def opening_anchors(row: SentBlocks) -> list[int]:
    longest = max((block.text for block in row.prompt.blocks[row.start :]), key=len, default="")
    marks = (*sketch(longest), row.prompt.span) if len(longest) >= WORTH_CACHING else ()
    return [hash((row.head.key, mark)) for mark in marks]


def find_by_head(row: SentBlocks, memory: Memory, anchors: list[int]) -> Turn | None:
    new = row.head
    ranked = [(likeness(turn.head, new), turn) for turn in memory.anchored(anchors, _CANDIDATES)]
    related = [
        (rank, turn)
        for rank, turn in ranked
        if (rank[0] if new.system or turn.head.system else not set(new.tool_names).isdisjoint(turn.head.tool_names))
    ]
    return max(related, key=lambda pair: pair[0])[1] if related else None


def find_by_opening(row: SentBlocks, memory: Memory, anchors: list[int]) -> tuple[Turn, BlockDiff] | None:
    """Among the requests with the same head, compare with the one whose messages are most like these."""
    texts = [block.text for block in row.prompt.blocks[row.start :]]
    # The last anchor is the calling line. Those that share only that are as a rule unrelated, and slow to compare.
    turns = memory.anchored(anchors[:-1], _CANDIDATES) or memory.anchored(anchors[-1:], 1)[:1]
    found = ((turn, compare_blocks(turn.keys, turn.texts, row.keys, texts, row.start)) for turn in turns)
    alike = (pair for pair in found if pair[1].is_alike or pair[1].has_grown)
    return max(alike, key=lambda pair: pair[1].prefix, default=None)
