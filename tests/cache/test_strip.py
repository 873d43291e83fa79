from guard_support import GPT, POLICY, chat, claude, history

from promptflight import Config
from promptflight.apis import read_request
from promptflight.cache import Break, Layout, strip_of
from promptflight.core.change import Cause, Change, Position, Rate
from promptflight.core.holes import Hole, Text
from promptflight.guessing.turns import mark_turns
from promptflight.pricing import resolve_model
from promptflight.tokens import estimate

CLOCK = Cause("the time", Rate.CALL)
AT_THE_CLOCK = Break(Position(0, 6))


def strip(request, *changes, read=0, broken=None):
    prompt = read_request(request)
    mark_turns(prompt)
    model = resolve_model(prompt.model, Config())
    size = estimate(prompt, model)
    drawn = strip_of(Layout(prompt, model, size), [*changes, *prompt.changes_in_holes()], read, broken)
    assert drawn.tokens == size.tokens
    return drawn


def test_a_healthy_prompt_has_breakpoints_and_no_break():
    drawn = strip(chat(history("a", 5), model=GPT))
    assert [stretch.label for stretch in drawn.stretches] == ["system", "history", "new turn"]
    assert (drawn.breakpoints, drawn.breaks_at) == ((1, 3), None)
    assert not any(stretch.quote for stretch in drawn.stretches)


def test_a_changing_value_is_cut_out_of_its_block_whether_it_is_seen_or_a_hole():
    live = strip(
        claude(history("a", 1), f"It is 12:00. {POLICY}"), Change(CLOCK, Position(0, 6), 5), broken=AT_THE_CLOCK
    )
    static = strip(claude(history("a", 1), Text(f"It is . {POLICY}", [(6, Hole(CLOCK, 2))])), broken=AT_THE_CLOCK)
    for drawn in (live, static):
        assert [stretch.rate for stretch in drawn.stretches[:3]] == [Rate.CONSTANT, Rate.CALL, Rate.CONSTANT]
        assert drawn.breaks_at == 1
    assert static.stretches[1].is_open and not live.stretches[1].is_open


def test_a_break_with_no_change_stands_where_the_reading_ends():
    drawn = strip(chat(history("a", 5), model=GPT), read=1000, broken=Break())
    assert (drawn.read, drawn.breaks_at, drawn.tokens_ahead(1), drawn.breakpoints) == (1, 1, 1000, (2, 4))
