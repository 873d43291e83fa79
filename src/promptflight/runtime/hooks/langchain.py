"""A callback handler for LangChain's chat models."""

from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, convert_to_openai_messages
from langchain_core.outputs import LLMResult

from promptflight.core.prompt import Api
from promptflight.core.usage import Usage
from promptflight.runtime.hooks.call import OpenCalls, Outgoing, Watchers


class LangChainCallback(BaseCallbackHandler):
    raise_error = True  # Or LangChain would swallow a refusal.
    run_inline = True  # In the caller's task, so that the calling line is on the stack.

    def __init__(self, watchers: Watchers) -> None:
        self._watchers, self._open = watchers, OpenCalls()

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        self._open.add(run_id, self._watchers.begin(lambda: _outgoing(messages[0], kwargs)))

    def on_llm_new_token(self, token: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if call := self._open.get(run_id):
            call.accepted()
            call.see_text(token if isinstance(token, str) else "")

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        if call := self._open.pop(run_id):
            call.accepted()
            with call.shield:
                if usage := _usage(response):
                    call.finish(usage)
            call.end()

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if call := self._open.pop(run_id):
            call.end()


def _outgoing(messages: list[BaseMessage], details: dict[str, Any]) -> Outgoing:
    settings = details.get("invocation_params") or {}
    model = (details.get("metadata") or {}).get("ls_model_name") or settings.get("model")
    # The converter would join text blocks and lose their cache markers. Our reader takes any provider's blocks.
    converted = [
        {**convert_to_openai_messages([message])[0], **({} if _has_calls(message) else {"content": message.content})}
        for message in messages
    ]
    return Outgoing({**settings, "messages": converted}, Api.OPENAI_CHAT, model)


def _has_calls(message: BaseMessage) -> bool:
    return bool(getattr(message, "tool_calls", None))


def _usage(response: LLMResult) -> Usage | None:
    """LangChain's input includes the cache, and its output the reasoning, for every provider."""
    counts = getattr(getattr(response.generations[0][0], "message", None), "usage_metadata", None)
    if not counts:
        return None
    details = counts.get("input_token_details", {})
    by_ttl = {ttl: tokens for ttl in ("5m", "1h") if (tokens := details.get(f"ephemeral_{ttl}_input_tokens"))}
    read, write = details.get("cache_read") or 0, details.get("cache_creation") or sum(by_ttl.values())
    reasoning = counts.get("output_token_details", {}).get("reasoning") or 0
    fresh, output = counts["input_tokens"] - read - write, counts["output_tokens"] - reasoning
    return Usage(max(0, fresh), read, write, max(0, output), reasoning, by_ttl)
