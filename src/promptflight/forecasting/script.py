"""A conversation as sizes alone."""

from dataclasses import dataclass
from itertools import accumulate, groupby
from statistics import mean
from typing import NamedTuple

from promptflight.core.errors import InputError
from promptflight.core.estimate import Estimate
from promptflight.core.prompt import Prompt, Section


class ScriptedTurn(NamedTuple):
    first: int
    end: int
    """Its own messages, which follow the last reply, are `first` up to `end`."""
    output: int
    alone: int
    """The tokens that it sends behind the head when it has no history."""


@dataclass(frozen=True, slots=True)
class Script:
    head: int
    """The tokens that open every request: tools and system text."""
    ahead: tuple[int, ...]
    """The tokens ahead of each message, then those of them all. The head is not among them."""
    turns: tuple[ScriptedTurn, ...]
    trailer: int = 0
    """The tokens that close every request, and are never cached."""

    def tokens(self, start: int, end: int) -> int:
        return self.ahead[end] - self.ahead[start]


def even_script(turns: int, system: int, per_turn: int, output: int) -> Script:
    """Turn k sends `system + (k - 1) * per_turn`, so `system` holds the first question."""
    reply = min(output, per_turn)
    messages = [0, *(reply, per_turn - reply) * (turns - 1)]
    ahead = tuple(accumulate(messages, initial=0))
    return Script(system, ahead, tuple(ScriptedTurn(2 * index, 2 * index + 1, output, 0) for index in range(turns)))


def saved_script(prompt: Prompt, estimate: Estimate, turns: int | None, output: int | None) -> Script:
    """Each reply ends a turn. Turns past the saved ones are of their mean size."""
    sized = list(zip(prompt.blocks, estimate.blocks, strict=True))
    head = sum(tokens for block, tokens in sized if block.section is not Section.MESSAGES)
    said = [(block, tokens) for block, tokens in sized if block.section is Section.MESSAGES]
    messages: list[int] = []
    found: list[ScriptedTurn] = []
    for is_reply, run in groupby(said, key=lambda pair: pair[0].role == "assistant"):
        sizes = [sum(size for _, size in same) for _, same in groupby(run, key=lambda pair: pair[0].message)]
        if not is_reply:
            found.append(ScriptedTurn(len(messages), len(messages) + len(sizes), 0, sum(sizes)))
            messages += sizes
        else:
            messages.append(sum(sizes))
            if found:
                found[-1] = found[-1]._replace(output=messages[-1])
    replies = [turn.output for turn in found if turn.output]
    if not found or (output is None and not replies):
        raise InputError("the conversation needs a user's message, and either a reply or a given output size")
    reply = round(mean(replies)) if output is None else output
    question = round(mean(turn.alone for turn in found[1:] or found))
    if found[-1].end == len(messages):
        found[-1] = found[-1]._replace(output=reply)
        messages.append(reply)
    while len(found) < (turns or 0):
        found.append(ScriptedTurn(len(messages), len(messages) + 1, reply, question))
        messages += [question, reply]
    return Script(head, tuple(accumulate(messages, initial=0)), tuple(found[:turns]))
