"""Home-made rendering: `re.sub` with a function, over placeholders such as `{{name}}`.

The user's pattern is never run, as it might not end. Only its delimiters are read from it.
"""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from promptflight.static.library import Model, formatting, strings
from promptflight.static.values.concrete import number_of
from promptflight.static.values.merging import each
from promptflight.static.values.text import literal, text_of
from promptflight.static.values.types import Call, Func, Items, Modelled, Native, Str, Value

if TYPE_CHECKING:
    from promptflight.static.evaluator.machine import Evaluator

_SIGNS = r"(?:\\[^\w\s]|[{}<>%@#:~!&=_-]){%d,8}"
_BLANKS = r"(?:(?:\\s| )[*?])?"
_SHAPE = re.compile(
    rf"({_SIGNS.replace('%d', '1')}){_BLANKS}\((?:\?P<\w+>)?(?!\?)(.{{1,80}})\){_BLANKS}({_SIGNS.replace('%d', '0')})"
)


@dataclass(eq=False)
class _Match(Modelled):
    match: re.Match[str]

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        if name == "groups":
            return ev.new_list((literal(self.match[1]),), "tuple")
        is_whole = not call.args or number_of(call.args[0]) == 0
        return literal(self.match[0 if is_whole else 1]) if name in ("group", "__getitem__") else None


@dataclass(eq=False)
class _Pattern(Modelled):
    slots: re.Pattern[str]

    def call_method(self, ev: "Evaluator", name: str, call: Call) -> Value | None:
        function, text = call.get(0, "repl"), call.get(1, "string")
        if name != "sub" or text is None or not isinstance(function, Func | Native):
            return text if name == "sub" else None

        def fill(match: re.Match[str]) -> Items:
            return formatting.field(ev, ev.call(function, Call([_Match(match)], {}, call.span)))

        slots = formatting.by_pattern(self.slots, fill)
        return each(text, lambda one: formatting.filled(ev, one, slots, call.span) if isinstance(one, Str) else one)


def _compile(ev: "Evaluator", call: Call) -> _Pattern | None:
    shape = _SHAPE.fullmatch(text_of(call.get(0, "pattern")) or "")
    if shape is None or not re.search(r"\\w|\[|\.[*+]", shape[2]):
        return None
    opening, closing = (re.escape(re.sub(r"\\(.)", r"\1", sinks)) for sinks in (shape[1], shape[3]))
    blanks = " {0,8}" if closing and re.search(r"\\s| |\[\^|\.[*+]", shape[0]) else ""
    letters = r"[\w.]" if re.search(r"\.|\[\^", shape[2]) and closing else r"\w"
    name = (
        "[A-Z][A-Z0-9_]{0,80}" if re.fullmatch(r"(\[[A-Z0-9_-]+\][*+]?)+", shape[2]) else rf"[^\W\d]{letters}{{0,80}}"
    )
    return _Pattern(re.compile(f"{opening}{blanks}({name}){blanks}{closing}"))


def _substitute(ev: "Evaluator", call: Call) -> Value | None:
    first = call.get(0, "pattern")
    pattern = first if isinstance(first, _Pattern) else _compile(ev, call)
    if pattern is None or not isinstance(call.get(1, "repl"), Func | Native):
        return strings.MODELS["re.sub"](ev, call)
    return pattern.call_method(ev, "sub", Call(call.args[1:], call.kwargs, call.span))


MODELS: dict[str, Model] = {"re.compile": _compile, "re.sub": _substitute}
