"""Tells a request's history from its last turn."""

from promptflight.core.change import Rate
from promptflight.core.prompt import Prompt, Section


def mark_turns(prompt: Prompt) -> None:
    """Set `Block.rate`: history up to the model's last reply, and behind it the turn that is sent for the first time.

    With no reply yet, only the last message is that turn: those ahead of it are there to be reused.
    """
    blocks = prompt.blocks
    # A request that ends with the model's own words has only begun a reply for it.
    asked = next((index for index in reversed(range(len(blocks))) if blocks[index].role != "assistant"), 0)
    reply = next((index for index in reversed(range(asked)) if blocks[index].role == "assistant"), -1)
    messages, history = Section.MESSAGES, Rate.CONVERSATION
    for index, block in enumerate(blocks):
        if block.section is not messages:
            continue
        if index <= reply:
            block.rate = history
        elif reply >= 0 or block.message >= blocks[asked].message:
            block.rate = Rate.CALL
