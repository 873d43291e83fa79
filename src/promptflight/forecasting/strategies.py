"""What each strategy sends on each turn."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from promptflight.core.wording import counted
from promptflight.forecasting.script import Script


@dataclass(frozen=True, slots=True)
class ContextLimits:
    window: int
    """Messages."""
    compact_at: int
    summary: int


class Sent(NamedTuple):
    """What follows the head in one turn's request."""

    tokens: int
    opening: int = 0
    """Equal for requests whose messages begin alike, so that the later one extends the earlier."""
    summarised: int = 0
    """The tokens of history that a call ahead of this one reads, to write a summary."""


class Strategy(NamedTuple):
    name: str
    sends: Callable[[Script, ContextLimits], Iterator[Sent]]
    caches: bool
    description: str
    forgets: Callable[[ContextLimits], str] = lambda limits: "nothing"
    is_choice: bool = True
    """False for those that are there only to compare with."""
    is_busted: bool = False


def _alone(script: Script, limits: ContextLimits) -> Iterator[Sent]:
    return (Sent(turn.alone, turn.first) for turn in script.turns)


def _whole(script: Script, limits: ContextLimits) -> Iterator[Sent]:
    return (Sent(script.tokens(0, turn.end)) for turn in script.turns)


def _window(script: Script, limits: ContextLimits) -> Iterator[Sent]:
    for turn in script.turns:
        start = max(0, turn.end - limits.window)
        yield Sent(script.tokens(start, turn.end), script.ahead[start])


def _compacted(script: Script, limits: ContextLimits) -> Iterator[Sent]:
    start = summary = 0
    for turn in script.turns:
        history, own = summary + script.tokens(start, turn.first), script.tokens(turn.first, turn.end)
        if script.head + history + own > limits.compact_at and history > limits.summary:
            start, summary = turn.first, limits.summary
            yield Sent(summary + own, start, history)
        else:
            yield Sent(history + own, start)


def _older_messages(limits: ContextLimits) -> str:
    return f"all but the last {counted(limits.window, 'message')}"


def _detail(limits: ContextLimits) -> str:
    return f"what a {limits.summary:,}-token summary of {limits.compact_at:,} tokens leaves out"


STRATEGIES = (
    Strategy("no-history", _alone, False, "each question alone", lambda _: "every earlier turn", is_choice=False),
    Strategy("uncached", _whole, False, "the whole history, with no cache"),
    Strategy("cached", _whole, True, "the whole history behind a stable prefix"),
    Strategy("busted", _whole, True, "the whole history behind a changing value", is_choice=False, is_busted=True),
    Strategy("window", _window, False, "the last messages, with no cache", _older_messages),
    Strategy("window-cached", _window, True, "the last messages, with the cache on", _older_messages),
    Strategy("compacted", _compacted, True, "cached, and summarised at a size", _detail),
)
