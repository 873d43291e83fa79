"""Puts a prompt in the order in which its model reads it. A reader knows only the order of its API."""

from promptflight.cache.rules import cache_rules
from promptflight.core.prompt import Prompt
from promptflight.pricing import Model


def arrange(prompt: Prompt, model: Model) -> None:
    """Call it before the prompt is counted, and before any position in it is taken. A second call changes nothing."""
    if keys := cache_rules(model.cache_id).trailer.get(prompt.api):
        blocks, prompt.blocks = prompt.blocks, []
        for block in blocks:
            (prompt.trailer if block.path.partition("[")[0] in keys else prompt.blocks).append(block)
