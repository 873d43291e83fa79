"""Adds up a prompt's text and framing."""

import math

from promptflight.core.estimate import Estimate
from promptflight.core.holes import holes_of
from promptflight.core.prompt import Prompt
from promptflight.pricing import Model
from promptflight.tokens.memo import Memo
from promptflight.tokens.vocabulary import encoding, pieces

_TEXTS: Memo[str, int] = Memo(lambda text: sum(len(encoding("o200k_base").encode_ordinary(p)) for p in pieces(text)))


def count_text(text: str, model: Model) -> int:
    return _TEXTS.get(text)


def estimate(prompt: Prompt, model: Model) -> Estimate:
    """The usual approximation: 4 tokens a message and 3 for the reply."""
    parts, blocks, unknown = {"framing": 3}, [], list(prompt.withheld)
    message, room = -1, 0
    for block in prompt.blocks:
        holes = [hole for _, hole in holes_of(block.text)]
        size = count_text(block.text, model) + sum(hole.low for hole in holes)
        room += sum(int(hole.high) - hole.low for hole in holes if hole.high < math.inf)
        unknown += [block.path] * any(hole.high == math.inf for hole in holes)
        frame, message = 4 * (block.message != message), block.message
        parts[block.path] = parts.get(block.path, 0) + size
        parts["framing"] += frame
        blocks.append(size + frame)
    tokens = sum(parts.values())
    high = math.inf if unknown else tokens + room
    return Estimate(tokens, tokens, high, tokens + room, parts, tuple(blocks), tuple(unknown))
