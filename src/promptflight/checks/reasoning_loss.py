"""What a changed prefix does beyond missing the cache, on models that tie their reasoning to what came before it."""

from promptflight.cache import Layout
from promptflight.cache.layout import is_history, is_unseen
from promptflight.core.change import Change, Rate
from promptflight.core.prompt import Kind

_ASKS_TO_DROP = "thinking.block_binding.prefix_mismatch_behavior"
_OUTCOMES = {
    "rejected": "the API may reject the request with a 400",
    "drops-reasoning": "the API drops that reasoning, which can make answers worse and longer",
}


def reasoning_loss(layout: Layout, change: Change) -> str:
    """A sentence for the finding on a change within a conversation. Empty if it puts no reasoning at stake."""
    prompt = layout.prompt
    outcome = layout.rules.edited_prefix.get(prompt.api)
    if outcome is None or change.setting is not None or change.cause.rate is Rate.CONVERSATION:
        return ""
    if prompt.settings.get(_ASKS_TO_DROP) == "drop_block":
        outcome = "drops-reasoning"
    behind = layout.blocks[change.position.block :]
    tied = f"{layout.model.id} ties reasoning to the text ahead of it"
    if reasoning := next((block for block in behind[1:] if block.kind is Kind.THINKING), None):
        return f"{tied}, and {reasoning.path} is sent back behind this change, so {_OUTCOMES[outcome]}"
    if any(is_history(block) and is_unseen(block) for block in behind):
        return f"{tied}, so if the history sends reasoning back, {_OUTCOMES[outcome]}"
    return ""
