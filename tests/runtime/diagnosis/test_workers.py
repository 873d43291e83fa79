"""Conversations whose turns go to several guards."""

import random
from datetime import timedelta

import pytest
from guard_support import OLD_GPT, POLICY, START, chat, claude, history, new_guard, prose, stamp

from promptflight import trim

SHAPES = [claude, chat, lambda messages, system=POLICY: chat(messages, system, OLD_GPT)]


def served(build, workers, *, seed=0, named=False, in_turn=False):
    """The totals of 6 chats of 30 turns, each a minute and a half after the last."""
    rng, guards = random.Random(seed), [new_guard() for _ in range(workers)]
    chats = [history(name, 29, 60) for name in range(6)]
    for turn in range(30):
        for name, messages in enumerate(chats):
            guard = guards[(turn + name) % workers] if in_turn else rng.choice(guards)
            at = START + timedelta(seconds=90 * turn + name)
            guard.check(build(messages[: 2 * turn + 1], 6 * turn + name), at=at, conversation=name if named else None)
    return sum(guard.totals for guard in guards)


def compacted(messages):
    cut = max(0, len(messages) // 12 * 12 - 4)
    return [{"role": "user", "content": prose(messages[cut]["content"], 30)}] * bool(cut) + messages[cut:]


HEALTHY = {
    "whole": lambda messages: messages,
    "cut every fourth turn": lambda messages: messages[max(0, len(messages) // 8 * 8 - 8) :],
    "cut every fifth turn": lambda messages: messages[max(0, len(messages) // 10 * 10 - 4) :],
    "compacted": compacted,
    "trim": lambda messages: trim(messages, 1600),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("kept", HEALTHY)
@pytest.mark.parametrize(
    "spread",
    [{"workers": 4}, {"workers": 4, "in_turn": True}, {"workers": 16}, {"workers": 8, "named": True, "seed": 1}],
)
def test_healthy_chats_raise_nothing(shape, kept, spread):
    totals = served(lambda messages, _: shape(HEALTHY[kept](messages)), **spread)
    assert (totals.findings, totals.wasted) == ({}, 0)


@pytest.mark.parametrize(
    ("build", "rule", "share"),
    [
        (lambda messages, call: claude(messages, stamp(call) + POLICY), "volatile-prefix", 0.9),
        (lambda messages, _: claude(messages[-21:]), "sliding-window", 0.6),
    ],
)
def test_four_workers_find_most_of_the_waste_that_one_does(build, rule, share):
    one, four = served(build, 1), served(build, 4)
    assert set(four.findings) == {rule}
    assert share * float(one.wasted) < four.wasted < 1.2 * float(one.wasted)
