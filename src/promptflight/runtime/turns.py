"""Tells a live request's history from its last turn."""

from promptflight.core.change import Rate
from promptflight.core.prompt import Prompt, Section


def mark_turns(prompt: Prompt) -> None:
    """Set `Block.rate`: history up to the model's last reply, and behind it the turn that is sent for the first time.

    With no reply yet, only the last message is that turn: those ahead of it are there to be reused.
    """
    blocks = prompt.blocks
    reply = next((index for index in reversed(range(len(blocks))) if blocks[index].role == "assistant"), -1)
    is_prefill = reply == len(blocks) - 1
    while is_prefill and reply >= 0 and blocks[reply].message == blocks[-1].message:
        reply -= 1
    if is_prefill:
        reply = next((index for index in range(reply, -1, -1) if blocks[index].role == "assistant"), -1)
    for index, block in enumerate(blocks):
        if block.section is not Section.MESSAGES:
            continue
        if index <= reply:
            block.rate = Rate.CONVERSATION
        elif reply >= 0 or is_prefill or block.message == blocks[-1].message:
            block.rate = Rate.CALL
