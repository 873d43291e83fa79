"""Asks a provider's count endpoint, through the caller's own SDK client."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import Any

from promptflight.apis.gemini import flatten
from promptflight.apis.values import Fields, present
from promptflight.core.errors import InputError
from promptflight.core.estimate import Estimate
from promptflight.core.prompt import Api, Kind, Prompt, Section

CORRECTION = "provider's correction"

_METHODS = {
    Api.OPENAI_RESPONSES: "responses.input_tokens.count",
    Api.ANTHROPIC: "messages.count_tokens",
    Api.GEMINI: "models.count_tokens",
    Api.BEDROCK_CONVERSE: "count_tokens",
}
_CONVERSE_KEYS = ("messages", "system", "toolConfig", "additionalModelRequestFields")


class Endpoint:
    """Refuses at once what could not be asked, so that the error does not wait for a prompt near a limit."""

    def __init__(self, client: object, request: Fields, prompt: Prompt) -> None:
        self.client, self.request, self.prompt = client, request, prompt
        if prompt.api not in _METHODS:
            raise InputError("Chat Completions has no count endpoint; leave out `client`, or use the Responses API")
        if prompt.model is None:
            raise InputError("a count endpoint needs a model; pass `model=`")
        if any(block.kind is Kind.UNSEEN for block in prompt.blocks):
            raise InputError("asking the provider would use up a generator in the request; pass a list")
        name = ("beta." if "betas" in request else "") + _METHODS[prompt.api]
        try:
            self.method: Callable[..., Any] = attrgetter(name)(client)
        except AttributeError:
            raise InputError(f"the request is for {prompt.api}, but {type(client).__name__} has no `{name}`") from None
        if inspect.iscoroutinefunction(self.method):
            raise InputError("`count` needs a synchronous client")

    def correct(self, estimate: Estimate) -> Estimate:
        """The estimate with the provider's count, and the difference as a part of its own."""
        tokens, rest = self._ask(), 0
        if self._counts_messages_only():
            sizes = zip(self.prompt.blocks, estimate.blocks, strict=True)
            rest = sum(size for block, size in sizes if block.section is not Section.MESSAGES)
        total, error = tokens + rest, rest // 4
        parts = {**estimate.parts, CORRECTION: total - estimate.tokens}
        counted = Estimate(total, total - error, total + error, total + error, parts, estimate.blocks)
        if self.prompt.withheld and self.prompt.withheld[0] not in inspect.signature(self.method).parameters:
            return replace(counted, high=estimate.high, unknown=estimate.unknown)
        return counted

    def _counts_messages_only(self) -> bool:
        """Outside Vertex, google-genai refuses to count a system instruction or tools."""
        return self.prompt.api is Api.GEMINI and not getattr(self.client, "vertexai", False)

    def _ask(self) -> int:
        request, model = self.request, self.prompt.model
        if self.prompt.api is Api.BEDROCK_CONVERSE:
            converse = {key: request[key] for key in _CONVERSE_KEYS if key in request}
            converse["messages"] = _turns(converse.get("messages"), lambda text: [{"text": text}])
            return int(self.method(modelId=model, input={"converse": converse})["inputTokens"])
        if self.prompt.api is Api.GEMINI:
            body = flatten(request)
            config = present(system_instruction=body.get("system_instruction"), tools=body.get("tools"))
            allowed = None if self._counts_messages_only() else config or None
            return int(self.method(model=model, contents=body.get("contents"), config=allowed).total_tokens)
        taken = inspect.signature(self.method).parameters
        arguments = {key: value for key, value in request.items() if key in taken and key != "extra_body"}
        if "messages" in arguments:
            arguments["messages"] = _turns(arguments["messages"], str)
        return int(self.method(**arguments | {"model": model}).input_tokens)


def _turns(messages: object, content: Callable[[str], object]) -> object:
    return [{"role": "user", "content": content(messages)}] if isinstance(messages, str) else messages
