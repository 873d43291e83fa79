"""Prompts of which only the sizes are known, so that a forecast can drive the store."""

from collections.abc import Sequence
from typing import NamedTuple

from promptflight.core.estimate import Estimate
from promptflight.core.prompt import Api, Block, Kind, Marker, Prompt, Section


class StatedMessage(NamedTuple):
    name: str
    """Stands for the text: the cache takes messages of one name and role as equal."""
    role: str
    tokens: int
    marker: Marker | None = None


def stated_prompt(messages: Sequence[StatedMessage], automatic: Marker | None = None) -> tuple[Prompt, Estimate]:
    blocks: list[Block] = []
    section = Section.SYSTEM
    for number, message in enumerate(messages):
        if message.role != "system":
            section = Section.MESSAGES
        blocks.append(Block(section, Kind.TEXT, message.name, message.name, message.role, number, message.marker))
    sizes = tuple(message.tokens for message in messages)
    total = sum(sizes)
    estimate = Estimate(total, total, total, total, {"messages": total}, sizes)
    return Prompt(Api.OPENAI_CHAT, None, blocks, automatic=automatic), estimate
