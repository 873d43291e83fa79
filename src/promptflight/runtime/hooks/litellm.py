"""A callback for `litellm.callbacks`."""

import inspect
from collections.abc import Mapping
from typing import Any
from uuid import uuid4

import litellm
from litellm.integrations.custom_logger import CustomLogger

from promptflight.core.prompt import Api
from promptflight.runtime.hooks import scope
from promptflight.runtime.hooks.call import Outgoing, Watcher, ending_with
from promptflight.runtime.hooks.callback import OpenCalls

_CALL_ID = "litellm_call_id"
_CALL_TYPES = {"completion", "acompletion", "responses", "aresponses", "anthropic_messages"}


class LiteLLMCallback(CustomLogger):
    """LiteLLM swallows what a logging callback raises. Only its async deployment hook can stop a call."""

    def __init__(self, watcher: Watcher, *, may_refuse: bool) -> None:
        super().__init__()
        self.identity = id(self)  # LiteLLM keeps one of the callbacks whose class and public attributes are equal.
        self._may_refuse, self._open = may_refuse, OpenCalls(watcher)

    def completion(self, **kwargs: Any) -> Any:
        """`litellm.completion`, for a guard that must be able to refuse the call."""
        self._begin(kwargs.setdefault(_CALL_ID, str(uuid4())), scope.outgoing(kwargs, Api.OPENAI_CHAT))
        return litellm.completion(**kwargs)

    async def async_pre_call_deployment_hook(self, kwargs: dict[str, Any], call_type: Any) -> None:
        if self._may_refuse and getattr(call_type, "value", None) in _CALL_TYPES:
            given = kwargs.get("litellm_logging_obj")  # It also holds what was passed by position.
            is_chat = call_type.value == "acompletion"
            request = {"messages": getattr(given, "messages", None), **kwargs} if is_chat else kwargs
            model = kwargs.get("model") or getattr(given, "model", None)
            self._begin(kwargs.get(_CALL_ID), scope.outgoing(request, Api.OPENAI_CHAT if is_chat else None, model))

    def log_pre_api_call(self, model: str, messages: object, kwargs: Mapping[str, Any]) -> None:
        if kwargs.get("call_type") in _CALL_TYPES and not self._open.get(kwargs.get(_CALL_ID)):
            sent = (kwargs.get("additional_args") or {}).get("complete_input_dict")
            request = sent if isinstance(sent, dict) else {**kwargs.get("optional_params", {}), "messages": messages}
            host = kwargs.get("custom_llm_provider")
            name = model if not host or model.startswith(f"{host}/") else f"{host}/{model}"
            api = Api.ANTHROPIC if host == "anthropic" and request is sent else None
            self._begin(kwargs.get(_CALL_ID), scope.outgoing(request, api, name)._replace(may_refuse=False))
        if kwargs.get("stream") and (call := self._open.get(kwargs.get(_CALL_ID))) and (owner := _owner_of(kwargs)):
            ending_with(owner, call.end)

    def log_success_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        call = self._open.pop(kwargs.get(_CALL_ID))
        if call and not kwargs.get("cache_hit"):  # An answer from LiteLLM's own cache is not billed.
            call.finish(response_obj)

    def log_failure_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        if call := self._open.pop(kwargs.get(_CALL_ID)):
            call.end() if kwargs.get("completion_start_time") else call.drop()

    async def async_log_success_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        self.log_success_event(kwargs, response_obj, start_time, end_time)

    async def async_log_failure_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        self.log_failure_event(kwargs, response_obj, start_time, end_time)

    def _begin(self, call_id: str | None, outgoing: Outgoing) -> None:
        if call := self._open.begin(call_id, lambda: outgoing):
            call.accepted()  # LiteLLM reports success in the background, maybe after the next request has left.


def _owner_of(details: object) -> object:
    """LiteLLM tells no callback of an abandoned stream. But its record of the call, which calls us, dies with it."""
    frame = inspect.currentframe()
    frame = frame.f_back.f_back if frame and frame.f_back else None
    owner = frame.f_locals.get("self") if frame else None
    return owner if getattr(owner, "model_call_details", None) is details else None
