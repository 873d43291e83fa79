"""What the provider takes out of a prompt before its model reads it. The request still holds all of it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from promptflight.apis.rendering import to_json
from promptflight.apis.values import Fields, fields, items
from promptflight.core.estimate import Estimate
from promptflight.core.prompt import Api, Block, Kind, Prompt, Section
from promptflight.tokens.shortening import edits, shortening

# The provider's own wording is not published.
_PLACEHOLDER = "[This tool result was cleared to save context.]"

Replaced = dict[int, Block]
"""What the model reads in place of a block, by its index."""


class Clearing(NamedTuple):
    replaced: Replaced
    ceiling: int
    """How far the prompt may have grown again since it was last cleared."""
    is_likely: bool


def ignored(prompt: Prompt) -> Replaced:
    """What is surely not read: messages ahead of a compaction, cleared system messages and cleared thinking."""
    blocks = prompt.blocks
    indexes = (*_compacted(prompt), *_cleared_messages(blocks), *_cleared_thinking(prompt))
    return {index: _nothing(blocks[index]) for index in indexes}


def _nothing(block: Block) -> Block:
    return replace(block, kind=Kind.UNSEEN, text="", data={})


def _compacted(prompt: Prompt) -> Iterator[int]:
    blocks = prompt.blocks
    summaries = (index for index, block in enumerate(blocks) if block.data.get("type") == "compaction")
    last = max(summaries, default=0)
    # Of the items ahead of a compaction, OpenAI's own compacted history keeps what the user wrote.
    kept = ("user", "system") if prompt.api is Api.OPENAI_RESPONSES else ()
    return (at for at in range(last) if blocks[at].section is Section.MESSAGES and blocks[at].role not in kept)


def _cleared_messages(blocks: Sequence[Block]) -> Iterator[int]:
    last_user = max((block.message for block in blocks if block.role in ("user", "tool")), default=-1)
    passing = {block.message for block in blocks if block.data.get("clear_at") == "next_user_message"}
    return (index for index, block in enumerate(blocks) if block.message in passing and block.message < last_user)


def _cleared_thinking(prompt: Prompt) -> Iterator[int]:
    rule, blocks = shortening().clears_thinking, prompt.blocks
    for _, edit in edits(prompt, rule.type):
        if (keep := _amount(edit.get("keep"), rule.keep)) is None:
            continue
        answers = {block.message for block in blocks if block.role == "tool"}
        turns, turn = {}, -1
        for index, block in enumerate(blocks):
            if block.role == "user" and block.message not in answers:
                turn = block.message
            elif block.kind is Kind.THINKING:
                turns[index] = turn
        kept = sorted(set(turns.values()), reverse=True)[:keep]
        yield from (index for index, turn in turns.items() if turn not in kept)


def _amount(setting: object, default: int) -> int | None:
    """The `value` of a setting. None for one that has none, such as "all"."""
    value = default if setting is None else fields(setting).get("value")
    return max(0, value) if isinstance(value, int) else None


def cleared_results(prompt: Prompt, whole: Estimate) -> Clearing | None:
    """The most that the provider clears of a prompt of this size. None if it surely clears nothing."""
    rule, blocks = shortening().clears_results, prompt.blocks
    edit = next((edit for _, edit in edits(prompt, rule.type)), None)
    if edit is None:
        return None
    calls = [index for index, block in enumerate(blocks) if block.kind is Kind.TOOL_CALL]
    trigger = _amount(edit.get("trigger"), rule.trigger) or 0
    by_uses = fields(edit.get("trigger")).get("type") == "tool_uses"
    if (len(calls) if by_uses else whole.known_high) <= trigger:
        return None
    old = calls[: max(0, len(calls) - (_amount(edit.get("keep"), rule.keep) or 0))]
    replaced = _without_uses(blocks, old, edit)
    freed = sum(whole.blocks[index] for index in replaced)
    if not replaced or freed < (least := _amount(edit.get("clear_at_least"), 0) or 0) / 2:
        return None
    is_sure = not by_uses and freed >= 2 * least
    is_likely = (by_uses or whole.tokens > trigger) and freed >= least
    return Clearing(replaced, trigger if is_sure else whole.known_high, is_likely)


def _without_uses(blocks: Sequence[Block], calls: Sequence[int], edit: Fields) -> Replaced:
    excluded, inputs = items(edit.get("exclude_tools")), edit.get("clear_tool_inputs")
    replaced, ids = {}, set()
    for index in calls:
        call = blocks[index]
        if (name := call.data.get("name")) not in excluded:
            ids.add(call.data.get("id"))
            if inputs is True or name in items(inputs):
                replaced[index] = replace(call, text=to_json({"name": name, "arguments": {}}))
    is_cleared = False
    for index, block in enumerate(blocks):
        if "nested" not in block.data:
            is_cleared = block.kind is Kind.TOOL_RESULT and block.data.get("id") in ids
        if is_cleared:
            replaced[index] = _nothing(block) if "nested" in block.data else replace(block, text=_PLACEHOLDER)
    return replaced
