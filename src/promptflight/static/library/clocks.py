"""A clock changes as often as the finest unit that is taken from it."""

import re
from collections.abc import Hashable
from typing import TYPE_CHECKING

from promptflight.core.change import Rate, Source
from promptflight.static.library import Model, sources
from promptflight.static.values.concrete import number_of
from promptflight.static.values.merging import options_of
from promptflight.static.values.sequences import taint_of
from promptflight.static.values.taint import Taint
from promptflight.static.values.text import text_of
from promptflight.static.values.types import Call, Unknown, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_LONGEST_TIME = 40
_NAME_OF_A_RUN = re.compile(r"%Y%m%d[_-]?%H%M[%\w-]*")
"""A time with no separators is not there to be read. It names a run or a file, which is made once."""
_SECONDS = {Rate.DAILY: 86_400, Rate.HOURLY: 3_600}


def is_clock(taint: Taint | None) -> bool:
    return taint is not None and taint.cause.source is Source.CLOCK


def _at_most(taint: Taint, rate: Rate) -> Taint | None:
    if rate <= Rate.DEPLOYMENT:
        return None
    slowed = taint.slowed(rate)
    return slowed.but(what="today's date") if rate is Rate.DAILY else slowed


def member_taint(ev: "Evaluator", taint: Taint, name: str) -> Taint | None:
    rate = next((rate for rate, names in ev.rules.clock.members.items() if name in names), None)
    return _at_most(taint, rate) if rate is not None and is_clock(taint) else taint


def formatted(ev: "Evaluator", taint: Taint, pattern: Value) -> Unknown:
    """A time put into text by a `strftime` format, or by one in the style of `YYYY-MM-DD`."""
    texts = [text for option in options_of(pattern) if (text := text_of(option)) is not None]
    if not texts:
        return Unknown("", taint.but(proven=False), high=_LONGEST_TIME)
    text = " ".join(texts)
    clock, used = ev.rules.clock, set(re.findall(r"%[-_0^#:]?(.)", text))
    table, minutes = clock.directives, clock.minute_directives
    if not used:
        table, minutes, used = clock.tokens, clock.minute_tokens, set(re.sub(r"\[.*?\]", "", text))
    rate = max((rate for rate, letters in table.items() if not used.isdisjoint(letters)), default=Rate.CONSTANT)
    if _NAME_OF_A_RUN.fullmatch(text) and taint.parameter is None:
        stamp = taint.slowed(Rate.CONVERSATION).but(what="a time stamp in a name", proven=False, is_weak=True)
        return Unknown("", stamp, high=len(text) + _LONGEST_TIME)
    is_number_format = re.fullmatch(r"[\d.,_<>^]*[fdeg]?", text) is not None
    if rate is Rate.CALL and used.intersection(table[rate]) <= set(minutes):
        taint = taint.but(period="every minute")
    return Unknown("", taint if is_number_format else _at_most(taint, rate), high=len(text) + _LONGEST_TIME)


def cut_to(ev: "Evaluator", taint: Taint | None, length: float) -> Taint | None:
    rates = [rate for rate, longest in ev.rules.clock.iso_lengths.items() if length <= longest]
    return _at_most(taint, min(rates)) if taint and rates and is_clock(taint) else taint


def piece_of(split: Unknown, index: Hashable) -> Unknown | None:
    """The date, as in `.split("T")[0]`."""
    if split.taint and is_clock(split.taint) and index == 0 and split.path.endswith(".split(date)"):
        return Unknown("", _at_most(split.taint, Rate.DAILY), high=_LONGEST_TIME)
    return None


def divided(taint: Taint | None, divisor: float) -> Taint | None:
    """Seconds, rounded down to hours or days."""
    rates = [rate for rate, seconds in _SECONDS.items() if divisor >= seconds]
    return _at_most(taint, min(rates)) if taint and rates and is_clock(taint) else taint


def call_method(ev: "Evaluator", clock: Unknown, name: str, call: Call) -> Value | None:
    taint = clock.taint
    assert taint is not None
    if name in ev.rules.clock.formatters and (pattern := call.get(0, "format", "fmt")):
        return formatted(ev, taint, pattern)
    if name == "split" and text_of(call.get(0)) != "." and not clock.path.endswith("ctime()"):
        return Unknown(f"{clock.path}.split(date)", taint)
    zeroed = {key for key, value in call.kwargs.items() if number_of(value) is not None}
    if name == "replace" and {"minute", "second"} <= zeroed:
        return Unknown(clock.path, _at_most(taint, Rate.DAILY if "hour" in zeroed else Rate.HOURLY))
    if name == "isoformat":
        is_hourly = text_of(call.get(None, "timespec")) == "hours"
        return Unknown("", _at_most(taint, Rate.HOURLY) if is_hourly else taint, high=_LONGEST_TIME)
    return None


def _strftime(ev: "Evaluator", call: Call) -> Value | None:
    now = ev.rules.source_called("time.time", True)
    if not call.args or now is None:
        return None
    taint = taint_of(call.args[1]) if len(call.args) > 1 else sources.taint_from(ev, now, call.span)
    return formatted(ev, taint, call.args[0]) if taint and is_clock(taint) else None


def _unbound_strftime(ev: "Evaluator", call: Call) -> Value | None:
    return _strftime(ev, Call(call.args[::-1], {}, call.span)) if len(call.args) == 2 else None


MODELS: dict[str, Model] = {"time.strftime": _strftime, "datetime.datetime.strftime": _unbound_strftime}
