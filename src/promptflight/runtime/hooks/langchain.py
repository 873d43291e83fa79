"""A callback handler for LangChain's chat models."""

from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage, convert_to_openai_messages
from langchain_core.outputs import LLMResult

from promptflight.core.prompt import Api
from promptflight.runtime.hooks import scope
from promptflight.runtime.hooks.call import Outgoing, Watcher
from promptflight.runtime.hooks.callback import OpenCalls


class LangChainCallback(BaseCallbackHandler):
    raise_error = True  # Or LangChain would swallow a refusal.
    run_inline = True  # In the caller's task, so that the calling line is on the stack.

    def __init__(self, watcher: Watcher) -> None:
        self._open = OpenCalls(watcher)

    def on_chat_model_start(
        self, serialized: dict[str, Any], messages: list[list[BaseMessage]], *, run_id: UUID, **kwargs: Any
    ) -> None:
        self._open.begin(run_id, lambda: _outgoing(messages[0], kwargs))

    def on_llm_new_token(self, token: Any, *, run_id: UUID, **kwargs: Any) -> None:
        if call := self._open.get(run_id):
            call.accepted()
            call.text.pieces.append(token if isinstance(token, str) else "")

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **kwargs: Any) -> None:
        if call := self._open.pop(run_id):
            call.accepted()
            message = next((getattr(each, "message", None) for row in response.generations for each in row), None)
            call.finish(message if getattr(message, "usage_metadata", None) else call.text)

    def on_llm_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> None:
        if call := self._open.pop(run_id):
            call.end() if call.text.pieces else call.drop()


def _outgoing(messages: list[BaseMessage], details: dict[str, Any]) -> Outgoing:
    settings = details.get("invocation_params") or {}
    model = (details.get("metadata") or {}).get("ls_model_name") or settings.get("model")
    # The converter would join text blocks and lose their cache markers. Our reader takes any provider's blocks.
    converted = [
        {**convert_to_openai_messages([message])[0], **({} if _has_calls(message) else {"content": message.content})}
        for message in messages
    ]
    return scope.outgoing({**settings, "messages": converted}, Api.OPENAI_CHAT, model)


def _has_calls(message: BaseMessage) -> bool:
    return bool(getattr(message, "tool_calls", None))
