"""Whether real fixed text follows a changing value, or only the scraps that any last line has."""

import re
from collections.abc import Sequence

from promptflight.cache import Layout
from promptflight.cache.layout import is_void
from promptflight.core.change import Change, ChangeKind, Rate
from promptflight.core.holes import holes_of
from promptflight.core.prompt import Kind, Section

_CHANGING, _UNKNOWN = "\ue000", "\ue001"  # Private-use characters stand for the values.
_SCRAPS_AT_MOST = 4000
_OWN_SENTENCE = re.compile(r"[^\n]{0,160}?(?:[.!?。](?=\s|$)|\n|$)")
_SENTENCE_END = re.compile(r"\n|(?<=[.!?。])\s+")
_TAG = re.compile(r"</?[\w:-]+(?:\s[^<>\n]{0,80})?/?>|\[/[\w -]+\]")
_HEADING = re.compile(r"^(#|\*\*|\[|[=-]{2})|[:：]\W*$")  # noqa: RUF001 - the colon of CJK text
_LABEL_LENGTH = 80


def has_fixed_text_behind(layout: Layout, change: Change, changes: Sequence[Change]) -> bool:
    text = _text_behind(layout, change, changes)
    if text is None:
        return True
    if own := _OWN_SENTENCE.match(text):
        text = text[own.end() :]
    # Where little stands ahead of the value, an unknown text on a line of its own is likely to be the instructions.
    opens = layout.steady_ahead(change.position, change.cause.rate) < layout.rules.minimum
    introduces = True  # A heading at the very end introduces the next message.
    for piece in reversed(_SENTENCE_END.split(_TAG.sub("", text))):
        piece = piece.strip()
        is_short = len(piece) <= _LABEL_LENGTH
        if opens and set(piece) == {_UNKNOWN}:
            return True
        if is_short and (_CHANGING in piece or _UNKNOWN in piece):
            introduces = True
        elif any(map(str.isalnum, piece)) and not (is_short and introduces and _HEADING.search(piece)):
            return True
    return False


def _text_behind(layout: Layout, change: Change, changes: Sequence[Change]) -> str | None:
    """The text behind the value, with a mark for each other value. None when it is surely more than scraps."""
    pieces = []
    last_turn = layout.blocks[-1].message
    for (index, start), _ in layout.reusable(change):
        block = layout.blocks[index]
        if block.section is Section.MESSAGES and (index >= layout.first_history or block.message == last_turn):
            break
        if block.rate >= change.cause.rate or is_void(block):
            continue
        is_later_tool = block.kind in (Kind.TOOL, Kind.BUILTIN_TOOL) and index > change.position.block
        if is_later_tool or len(block.text) - start > _SCRAPS_AT_MOST:
            return None
        if block.kind in (Kind.TOOL, Kind.SCHEMA):  # The rest of its JSON is the value's own line.
            pieces.append("")
            continue
        values = [
            (other.position.offset, other.length, _CHANGING)
            for other in changes
            if other.position.block == index and other.setting is None and other.cause.rate > Rate.DEPLOYMENT
            if other.cause.kind is ChangeKind.VALUE
        ]
        mark = _UNKNOWN if block.section is Section.SYSTEM else _CHANGING
        values += [
            (offset, 0, mark)
            for offset, hole in holes_of(block.text)
            if hole.high and (hole.cause is None or hole.cause.rate <= Rate.DEPLOYMENT)
        ]
        text = ""
        for offset, length, stand_in in sorted(values):
            if offset >= start:
                text, start = text + block.text[start:offset] + stand_in, offset + length
        pieces.append(text + block.text[start:])
    return "\n".join(pieces)
