"""What one request suggests will change, with no second request to prove it."""

from datetime import datetime

from promptflight.cache import Layout
from promptflight.core.change import Change, Position, Rate
from promptflight.core.estimate import Estimate
from promptflight.core.prompt import Block, Kind, Prompt, Section
from promptflight.guessing.stamps import find_stamps
from promptflight.pricing import Model

_MOST_PER_BLOCK = 20


def guess_changes(prompt: Prompt, model: Model, estimate: Estimate, at: datetime, first: int = 0) -> list[Change]:
    """Unproven changes from the block `first` on, for a prompt that `mark_turns` has marked.

    A guess in a user's turn rests on that turn being written for reuse, so its blocks become constant.
    """
    layout, blocks = Layout(prompt, model, estimate), prompt.blocks
    changes: list[Change] = []
    for index, block in enumerate(blocks):
        if index >= layout.first_history:
            break  # A stamp in stored history is fixed, and one behind it has nothing reusable to spoil.
        if block.section is not Section.MESSAGES:
            changes += _stamps_in(block, index, at) if index >= first else ()
        elif block.kind is Kind.TEXT and block.role == "user" and not prompt.withheld:
            changes += _in_user_text(layout, index, at)
    return [change for change in changes if change.position.block >= first]


def _stamps_in(block: Block, index: int, at: datetime) -> list[Change]:
    stamps = sorted(find_stamps(block.text, at), key=lambda stamp: -stamp.cause.rate)[:_MOST_PER_BLOCK]
    return [Change(stamp.cause, Position(index, stamp.offset), stamp.length) for stamp in sorted(stamps)]


def _in_user_text(layout: Layout, index: int, at: datetime) -> list[Change]:
    blocks, sizes = layout.blocks, layout.estimate.blocks
    marker = next((place for place in reversed(range(index, len(blocks))) if blocks[place].marker), None)
    if marker is None and any(block.section is Section.SYSTEM for block in blocks):
        return []
    last = len(blocks) - 1 if marker is None else marker
    changes = _stamps_in(blocks[index], index, at)
    if last == len(blocks) - 1:  # Such a marker may just move with the conversation.
        length, later = len(blocks[index].text), sum(sizes[index + 1 :])
        changes = [
            change
            for change in changes
            if later + sizes[index] * (length - change.position.offset) // length >= layout.rules.minimum
        ]
    if changes:
        for block in blocks[: last + 1]:
            block.rate = Rate.CONSTANT
    return changes
