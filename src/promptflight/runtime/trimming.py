"""`promptflight.trim`.

It goes through the history as it grew. The cut stays where it is until the messages pass the limit, and then jumps
ahead to leave half of the room free. No later message bears on an earlier jump, so each request keeps the start of the
one before it, whichever process built that.
"""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple, TypeVar

from promptflight.apis import read_request
from promptflight.apis.values import fields, word
from promptflight.config import Config, config_for_call
from promptflight.core.errors import InputError
from promptflight.core.prompt import Api, Block, Kind, Prompt, Section
from promptflight.pricing import Model, resolve_model
from promptflight.runtime.limits import checked_limit
from promptflight.tokens import estimate
from promptflight.tokens.counter import counter_for

Message = TypeVar("Message")

_INDEX = re.compile(r"\w+\[(\d+)\]")
_RESERVE = 24  # Tokens, for the opening of the reply and for what a template adds at the cut.


@dataclass(slots=True)
class _Measured:
    """One message."""

    tokens: int = 0
    roles: set[str] = field(default_factory=set)
    is_system: bool = False


class _Cut(NamedTuple):
    start: int
    """The first message of the run that is kept up to the end."""
    request: range = range(0)
    """For a cut inside a tool loop, the user's message that began it, which is kept too."""


def trim(
    messages: Iterable[Message],
    max_tokens: int,
    model: str | None = None,
    *,
    api: Api | str | None = None,
    config: Config | None = None,
) -> list[Message]:
    """A new list of the opening system messages and the latest turns, with at most `max_tokens` tokens.

    Its start moves rarely and depends on the history alone. No tool call is parted from its result.
    """
    if isinstance(messages, str | bytes | Mapping):
        raise InputError(f"trim takes a list of messages, not a {type(messages).__name__}")
    limit, messages = checked_limit("max_tokens", max_tokens), list(messages)
    if not messages:
        return []
    prompt = read_request(messages, api or _api_of(messages), model)
    measured = _measure(prompt, resolve_model(prompt.model, config_for_call(config)), len(messages))
    first = next((index for index, each in enumerate(measured) if not each.is_system), len(measured))
    totals = list(accumulate((each.tokens for each in measured), initial=0))
    room = limit - _RESERVE - totals[first]

    def size(cut: _Cut, end: int) -> int:
        return totals[end] - totals[cut.start] + totals[cut.request.stop] - totals[cut.request.start]

    cuts, at = _cuts(measured, first), 0
    starts = [cut.start for cut in cuts]
    for end in range(first + 1, len(measured) + 1):
        if _ends_request(measured, end) and size(cuts[at], end) > room:
            later = range(at, max(at + 1, bisect_left(starts, end)))
            at = next((index for index in later if 2 * size(cuts[index], end) <= room), later[-1])
            # The start of a whole turn is the better place, if it does not cost most of what is left.
            turn = next((index for index in range(at, later.stop) if not cuts[index].request), at)
            at = turn if 4 * size(cuts[turn], end) >= room else at
    cut = cuts[at]
    if size(cut, len(measured)) > room:
        least = limit - room + size(cut, len(measured))
        raise InputError(f"the system text and the last turn take up to {least:,} tokens, and max_tokens is {limit:,}")
    return [*messages[:first], *(messages[index] for index in cut.request), *messages[cut.start :]]


def _api_of(messages: Sequence[object]) -> Api | None:
    """A list of Interactions steps has none of the keys by which a request is told."""
    is_steps = any(word(fields(message).get("type")) == "user_input" for message in messages[:2])
    return Api.GEMINI_INTERACTIONS if is_steps else None


def _measure(prompt: Prompt, model: Model, count: int) -> list[_Measured]:
    """Each size is the top of its range, and the same however the history goes on."""
    prompt.settings["reasoning.context"] = "all_turns"
    blocks = prompt.blocks
    # A last block of our own takes the tokens that open the reply.
    prompt.blocks = [*blocks, Block(Section.MESSAGES, Kind.TEXT, "", role="user", message=len(blocks) + count)]
    counter, measured = counter_for(model, prompt.api), [_Measured() for _ in range(count)]
    for block, tokens in zip(blocks, estimate(prompt, model).blocks, strict=False):
        index = _INDEX.match(block.path)
        if index is None or block.kind is Kind.UNSEEN or not block.role:
            raise InputError(f"{block.path} is not a message of an API that promptflight reads")
        is_plain = block.kind is Kind.TEXT
        error = counter.text_error if is_plain else max(counter.text_error, counter.profile.tool_error)
        message = measured[int(index[1])]
        message.tokens += math.ceil(tokens * (1 + error))
        message.roles.add(block.role)
        message.is_system = block.section is not Section.MESSAGES
    return measured


def _ends_request(measured: Sequence[_Measured], end: int) -> bool:
    """Whether the messages up to `end` were once sent as they stand."""
    return end == len(measured) or ("assistant" in measured[end].roles and "assistant" not in measured[end - 1].roles)


def _cuts(measured: Sequence[_Measured], first: int) -> list[_Cut]:
    """The starts of the user's turns, and of the model's turns that follow tool results."""
    cuts, request, before = [_Cut(first)], range(first, first), {"assistant"}
    for index in range(first, len(measured)):
        roles = measured[index].roles
        if roles == {"user"}:
            request = range(index, index + 1)
            if index > first:
                cuts.append(_Cut(index))
        elif "assistant" in roles and "tool" in before and "assistant" not in before:
            cuts.append(_Cut(index, request))
        before = roles
    return cuts
