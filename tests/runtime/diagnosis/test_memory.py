import gc
import tracemalloc

import pytest
from guard_support import chat, history, new_guard, prose, rules, stamp

from promptflight.cache import CacheStore
from promptflight.runtime import background
from promptflight.runtime.diagnosis import Memory


@pytest.mark.parametrize("bound", [{"most_turns": 20}, {"most_characters": 40_000}])
def test_memory_stops_growing_and_recent_turns_are_still_compared(bound):
    guard, policy = new_guard(), prose(0, 1100)
    guard._traffic.memory, guard._traffic.store = Memory(**bound), CacheStore(50)

    def held_after(names):
        for name in names:
            for turn in range(2):
                report = guard.check(chat(history(name, turn, 3), stamp(2 * name + turn) + policy))
            assert rules(report) == ["volatile-prefix"]
        background.finish()
        gc.collect()
        ours = tracemalloc.Filter(True, "*/promptflight/runtime/*"), tracemalloc.Filter(True, __file__)
        return sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces(ours).traces)

    guard.check(chat(history(0, 0)))
    tracemalloc.start()
    try:
        early, late = held_after(range(25)), held_after(range(25, 100))
    finally:
        tracemalloc.stop()
    assert late < 1.3 * early
