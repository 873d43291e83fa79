"""The severity of a finding about the cache. One that fails a commit is a proof in three parts:

1. Something changes between two calls that would otherwise share the text.
2. Something worth caching is lost by that.
3. The path on which it happens runs under the project's own defaults.

The weakest part decides. A clock ahead of 2,000 fixed tokens that are sent to a model is an error. If no send is found,
it is a warning. Behind an option that is off it is a note, and on a model with no cache it is nothing.

Doubts add up. A change that is only inferred needs a loss that is plain, and a loss that is only presumed, as that of a
history of unknown size is, needs a cache that is known to be in use.
"""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from promptflight.cache import Benefit, Layout, Loss, Style, why_no_saving
from promptflight.cache.layout import is_history, is_request_value
from promptflight.checks.fixed_text import has_fixed_text_behind
from promptflight.core.change import Cause, Change, ChangeKind, Rate, Source
from promptflight.core.finding import Severity
from promptflight.core.holes import holes_of
from promptflight.core.prompt import Block, Section
from promptflight.core.wording import counted

HOW_OFTEN = {
    Rate.CONSTANT: "rarely",
    Rate.DEPLOYMENT: "with each deployment",
    Rate.DAILY: "every day",
    Rate.HOURLY: "every hour",
    Rate.PROCESS: "with each process",
    Rate.CONVERSATION: "with each user or conversation",
    Rate.CALL: "on every call",
}
_BY_VALUE = (ChangeKind.VALUE, ChangeKind.TOOL_SET)
_SENT_AGAIN = "the next turn sends the history again"
_SHARE_OF_A_SPLIT = 0.25
"""Of the cache minimum. Less than this behind a value is a closing line, which nobody would move."""
_A_PARAGRAPH = 100
"""Tokens."""
_MARGIN_OF_A_GUESS = 1.25
"""Times the cache minimum. An inferred change, ahead of text that only just counts, is two doubts."""
_WORTH_A_GUESS = 2_000
"""Tokens. Where nothing shows the change, or the call, a smaller stake is seldom worth anyone's time to look."""


class Standing(IntEnum):
    FALSE = 0
    OPEN = 1
    """Unknown, or small."""
    LIKELY = 2
    SHOWN = 3


class Part(NamedTuple):
    standing: Standing
    why: str


class Proof(NamedTuple):
    change: Part
    loss: Part
    path: Part

    @property
    def weakest(self) -> Part:
        return min(self, key=lambda part: part.standing)

    @property
    def severity(self) -> Severity | None:
        return (None, Severity.NOTE, Severity.WARNING, Severity.ERROR)[self.weakest.standing]


def prove(layout: Layout, change: Change, loss: Loss, changes: Sequence[Change]) -> Proof:
    lost = _what_is_lost(layout, change, loss, changes)
    cause = change.cause
    is_inferred = not (cause.proven or cause.source is Source.CLOCK)
    if not cause.is_weak and (is_inferred or _is_in_a_turn(layout, change)):
        lost = _unless_lost_already(lost, change, changes)
    proof = proof_of(layout, cause, lost)
    return proof if _needs_no_exact_path(cause) else _unless_path_is_guessed(proof, cause)


def prove_for_history(layout: Layout, change: Change, loss: Loss, changes: Sequence[Change]) -> Proof:
    """For a change to the history itself, which loses all of it from there on."""
    is_cached = loss.start.block < loss.end and layout.estimate.high >= layout.rules.minimum
    lost = _loss_of_history(layout) if is_cached else Part(Standing.FALSE, "too little follows it")
    proof = proof_of(layout, change.cause, _unless_lost_already(lost, change, changes) if loss.unbounded else lost)
    if not change.cause.is_sent and not any(block.section is Section.SYSTEM for block in layout.blocks):
        return _in_doubt(proof, "these messages have no system prompt, and no call was seen to send them")
    return _unless_path_is_guessed(proof, change.cause)


def _needs_no_exact_path(cause: Cause) -> bool:
    """A clock, or a caller's value ahead of long text, costs whichever other branches run."""
    is_a_callers = cause.is_weak and cause.source is Source.REQUEST
    return cause.kind is ChangeKind.VALUE and (cause.source is Source.CLOCK or is_a_callers)


def _unless_path_is_guessed(proof: Proof, cause: Cause) -> Proof:
    why = "so many tests on its way could not be decided that this combination of branches may never run"
    return _in_doubt(proof, why) if cause.has_many_branches else proof


def _in_doubt(proof: Proof, why: str) -> Proof:
    return proof._replace(path=min(proof.path, Part(Standing.OPEN, why), key=lambda part: part.standing))


def proof_of(layout: Layout, cause: Cause, loss: Part) -> Proof:
    """For a check that knows better what is lost."""
    if loss.standing and (why := why_no_saving(layout.model)):
        loss = Part(Standing.FALSE if layout.benefit is Benefit.NONE else Standing.OPEN, why)
    return Proof(_how_it_changes(cause), loss, _where_it_runs(cause))


def _is_state(cause: Cause) -> bool:
    """State is rewritten now and then, where a clock never stands still."""
    return cause.source is Source.OTHER and cause.rate is Rate.CALL and not cause.proven and not cause.is_weak


def how_often(cause: Cause) -> str:
    within_a_conversation = "between calls" if _is_state(cause) else cause.period
    return (cause.rate is Rate.CALL and within_a_conversation) or HOW_OFTEN[cause.rate]


def _how_it_changes(cause: Cause) -> Part:
    often = how_often(cause)
    if cause.rate <= Rate.DAILY:
        return Part(Standing.OPEN if cause.rate is Rate.DAILY else Standing.FALSE, f"it changes only {often}")
    is_inferred = cause.source is Source.OTHER and (cause.is_weak or (not cause.proven and cause.kind in _BY_VALUE))
    if is_inferred and cause.rate is not Rate.CALL:
        return Part(Standing.OPEN, "whether it differs between the calls that share this text is not known")
    if cause.is_weak and cause.source is Source.OTHER and cause.kind is ChangeKind.TOOL_SET:
        return Part(Standing.OPEN, "whether it differs between two calls that both succeed is not known")
    if cause.is_weak:
        return Part(Standing.LIKELY, f"it may change {often}, though nothing shows that it does")
    if not cause.proven:
        return Part(Standing.LIKELY, f"it appears to change {often}")
    if cause.kind is not ChangeKind.VALUE and cause.rate is Rate.CALL:
        return Part(Standing.LIKELY, "it changes between calls, though not always between any two")
    return Part(Standing.SHOWN if cause.rate is Rate.CALL else Standing.LIKELY, f"it changes {often}")


def _where_it_runs(cause: Cause) -> Part:
    if cause.only_if:
        return Part(Standing.OPEN, f"this happens only if {cause.only_if}")
    if not cause.is_sent:
        return Part(Standing.LIKELY, "the prompt is built under the defaults, but the call that sends it was not found")
    return Part(Standing.SHOWN, "the request is sent under the project's defaults")


def _what_is_lost(layout: Layout, change: Change, loss: Loss, changes: Sequence[Change]) -> Part:
    cause, minimum = change.cause, layout.rules.worth_caching
    if loss.start.block >= loss.end:
        return Part(Standing.FALSE, "nothing from there on is cached")
    has_turns = layout.first_history < len(layout.blocks)
    if _is_state(cause) and cause.kind is ChangeKind.VALUE and not has_turns and loss.behind >= minimum:
        return Part(Standing.OPEN, "it changes between turns, and this prompt is not seen to have any")
    if (
        _is_state(cause)
        and layout.rules.style is Style.MARKERS
        and not layout.breakpoints
        and not layout.prompt.has_unseen_keys
    ):
        return Part(Standing.OPEN, "this model caches nothing until a marker is set")
    if (tokens := _fixed_tokens(layout, change, loss, changes)) >= minimum:
        needed = max(_MARGIN_OF_A_GUESS * minimum, _WORTH_A_GUESS * (not (cause.is_sent and cause.proven)))
        is_a_guess = (
            cause.is_weak or (not cause.proven and cause.kind is ChangeKind.ORDER) or _is_in_a_turn(layout, change)
        )
        if is_a_guess and tokens < needed:
            return Part(Standing.OPEN, f"only {counted(tokens, 'token')} are at stake, and the loss is not certain")
        return Part(Standing.SHOWN, f"{counted(tokens, 'known token')} could be cached, and the minimum is {minimum:,}")
    is_sure = cause.source in (Source.CLOCK, Source.RANDOM) and not cause.is_weak and cause.kind is ChangeKind.VALUE
    may_be_long = layout.estimate.high >= layout.rules.minimum
    block = layout.blocks[loss.start.block]
    if loss.history and (may_be_long or is_sure) and cause.rate is Rate.CALL and not cause.is_weak:
        if block.section is Section.MESSAGES and cause.kind is ChangeKind.VALUE and not (cause.is_sent or is_sure):
            return Part(Standing.OPEN, "it is in a turn, and no call was seen to send later turns behind it")
        if cause.proven and cause.source is Source.OTHER:  # Such as a count, which seldom stands there by oversight.
            return _loss_of_history(layout)
        return Part(Standing.SHOWN if may_be_long else Standing.LIKELY, _SENT_AGAIN)
    if cause.kind is ChangeKind.ORDER and loss.unbounded and _is_marked(layout.blocks[loss.start.block : loss.end]):
        return Part(Standing.LIKELY, "it is marked for caching, so it is expected to be long enough")
    heads_fixed_text = (
        change.setting is None
        and block.section is not Section.MESSAGES
        and has_fixed_text_behind(layout, change, changes)
    )
    is_fresh = cause.rate > Rate.DAILY if cause.source is Source.CLOCK else cause.rate is Rate.CALL and cause.is_sent
    if (
        heads_fixed_text
        and is_sure
        and is_fresh
        and not _change_ahead(change, changes)
        and _is_worth_moving(layout, change, loss)
    ):
        return Part(Standing.LIKELY, "the fixed text behind it can never be cached, however long it grows")
    if cause.kind is ChangeKind.ORDER and block.section is Section.TOOLS and loss.unbounded:
        standing = Standing.LIKELY if cause.proven and not cause.is_sent else Standing.OPEN
        return Part(standing, "the tools head the prompt, and how much follows them is not known")
    if loss.history and may_be_long and cause.rate is not Rate.CONVERSATION:
        return Part(Standing.OPEN, "only the history stands behind it")
    opens = layout.steady_ahead(loss.start, cause.rate) < loss.behind
    if heads_fixed_text and (is_sure or (opens and is_request_value(change))):
        small = f"the {counted(loss.behind, 'token')} known to follow it are under the cache minimum of {minimum:,}"
        return Part(Standing.OPEN, f"{small}, so this starts to cost when they grow")
    return Part(Standing.FALSE, "too little follows it")


def _is_worth_moving(layout: Layout, change: Change, loss: Loss) -> bool:
    """A few lines behind a value count only if the request is sent, and nothing unknown may differ ahead of it."""
    if loss.unbounded and layout.steady_ahead(change.position, change.cause.rate) < _A_PARAGRAPH:
        return True  # The instructions are not ahead of it, so they are the unknown text behind it.
    blocks = enumerate(layout.blocks[: change.position.block + 1])
    holes = ((index, offset) for index, block in blocks for offset, hole in holes_of(block.text) if hole.high)
    return loss.behind >= _A_PARAGRAPH or (change.cause.is_sent and all(at >= change.position for at in holes))


def _loss_of_history(layout: Layout) -> Part:
    """A short history is cheaper to send anew than a long one is to read from the cache, and may be meant to be."""
    if not math.isinf(layout.estimate.high) or layout.prompt.automatic or _is_marked(layout.blocks):
        return Part(Standing.SHOWN, _SENT_AGAIN)
    if layout.estimate.tokens < layout.rules.worth_caching:
        return Part(Standing.OPEN, "nothing shows that this prompt grows long enough to be cached")
    return Part(Standing.SHOWN, _SENT_AGAIN)


def _unless_lost_already(lost: Part, change: Change, changes: Sequence[Change]) -> Part:
    if lost.standing > Standing.OPEN and (earlier := _change_ahead(change, changes)):
        return Part(Standing.OPEN, f"mending it saves nothing while {earlier.what} stands ahead of it")
    return lost


def _fixed_tokens(layout: Layout, change: Change, loss: Loss, changes: Sequence[Change]) -> int:
    """A value that splits the fixed text loses both sides, if neither is long enough to be cached alone."""
    if change.cause.kind is not ChangeKind.VALUE or change.setting is not None:
        return loss.tokens
    minimum, ahead = layout.rules.worth_caching, layout.steady_ahead(loss.start, change.cause.rate)
    share = _SHARE_OF_A_SPLIT * (2 if change.cause.is_weak else 1)
    is_split = change.cause.proven and ahead < minimum and loss.behind >= share * minimum
    return loss.behind + ahead * (is_split and loss.behind < minimum and not _change_ahead(change, changes))


def _is_in_a_turn(layout: Layout, change: Change) -> bool:
    """In source, in a message that no history follows. Such a one is expected to differ from call to call."""
    index = change.position.block
    is_a_turn = layout.blocks[index].section is Section.MESSAGES and not any(map(is_history, layout.blocks[index:]))
    return is_a_turn and change.setting is None and bool(holes_of(layout.blocks[index].text))


def _is_marked(blocks: Sequence[Block]) -> bool:
    return any(block.marker for block in blocks)


def _change_ahead(change: Change, changes: Sequence[Change]) -> Cause | None:
    """The first value that changes at least as often, and loses all that this change does."""
    ahead = (other.cause for other in changes if other.position < change.position and other.setting is None)
    values = (cause for cause in ahead if cause.kind is ChangeKind.VALUE and not (cause.is_weak or cause.only_if))
    return next((cause for cause in values if cause.rate >= change.cause.rate), None)
